//! Recognizing calls of the C library.

use sloyd_ir::{Attr, AttrSet, CallingConv, Context, Function, Inst, Opcode, TailKind, Type};
use sloyd_target::LibFunc;

pub trait Library: Copy {
    /// The library function that a `call` or `invoke` calls, if it may be treated as that.
    fn library_function(self, inst: Inst) -> Option<LibFunc>;
    /// The type with which a new call of a library function may be made, where its pointers are like `pointer`.
    fn callable_type(self, function: LibFunc, pointer: Type) -> Option<Type>;
}

/// Whether these attributes of a function say that `name` is not the library's.
pub fn disables_builtin(cx: &Context, attrs: AttrSet, name: &str) -> bool {
    let is_disabled = |attr: &Attr| {
        matches!(*attr, Attr::String(key, _)
            if cx.bytes(key) == b"no-builtins" || cx.bytes(key).strip_prefix(b"no-builtin-") == Some(name.as_bytes()))
    };
    cx.attrs(attrs).iter().any(is_disabled)
}

impl Library for Function<'_> {
    fn library_function(self, inst: Inst) -> Option<LibFunc> {
        let call = self.call(inst)?;
        let callee = call.direct_callee()?;
        let function = LibFunc::of(self.cx, callee)?;
        let is_ordinary = call.info.convention == CallingConv::C
            && call.info.tail != TailKind::MustTail
            && call.info.bundles.is_empty()
            && self[inst].opcode != Opcode::CallBr;
        let is_disabled = disables_builtin(self.cx, self.header().attrs.function, function.name());
        if call.may_be_builtin() && is_ordinary && !is_disabled { Some(function) } else { None }
    }

    fn callable_type(self, function: LibFunc, pointer: Type) -> Option<Type> {
        let cx = self.cx;
        if disables_builtin(cx, self.header().attrs.function, function.name()) {
            return None;
        }
        let ty = function.function_type(cx, pointer)?;
        let is_callable = match cx.find_global(function.name()) {
            // A function that implements one of the library's with another must not come to call itself.
            Some(id) => {
                let global = cx.global(id);
                let is_plain = global.as_function().is_some_and(|header| header.convention == CallingConv::C);
                is_plain && global.value_type == ty && LibFunc::of(cx, id).is_some() && id != self.id
            }
            None => {
                let registers = cx.module_flag("NumRegisterParameters").and_then(|flag| cx.md_int(flag));
                function.surely_exists(&cx.triple) && registers.is_none_or(|count| count.is_zero())
            }
        };
        is_callable.then_some(ty)
    }
}
