//! One call of the library: its arguments, how its result is used, and ways to build what stands for it.

use std::ops::{Deref, DerefMut};

use sloyd_analysis::{Inspect, Library};
use sloyd_ir::{
    Align, Arch, Attr, AttrKind, AttrList, Const, Flags, Global, GlobalKind, Inst, Int, Intrinsic, Linkage, Opcode,
    Predicate, Type, UnnamedAddr, Value, Variable,
};
use sloyd_target::{LibFunc, int_type, size_type};
use smallvec::SmallVec;

use super::text;
use crate::combiner::Combiner;

/// It dereferences to the combiner, which builds just before the call.
pub struct Site<'s, 'e, 'a> {
    combiner: &'s mut Combiner<'e, 'a>,
    pub inst: Inst,
    pub callee: LibFunc,
    pub args: SmallVec<[Value; 6]>,
    pub ty: Type,
}

impl<'e, 'a> Deref for Site<'_, 'e, 'a> {
    type Target = Combiner<'e, 'a>;

    fn deref(&self) -> &Self::Target {
        self.combiner
    }
}

impl DerefMut for Site<'_, '_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.combiner
    }
}

impl<'s, 'e, 'a> Site<'s, 'e, 'a> {
    pub fn new(combiner: &'s mut Combiner<'e, 'a>, inst: Inst, callee: LibFunc) -> Self {
        let args = combiner.function().call(inst).expect("a call").args.into();
        let ty = combiner[inst].ty;
        Self { combiner, inst, callee, args, ty }
    }

    pub fn count(&self, index: usize) -> Option<u64> {
        self.function().as_u64(*self.args.get(index)?)
    }

    /// An argument that is a constant `int`, as the `unsigned char` that the library takes it for.
    pub fn character(&self, index: usize) -> Option<u8> {
        self.function().as_int(self.args[index]).map(|value| value.low_u64() as u8)
    }

    pub fn bytes(&self, index: usize) -> Option<Vec<u8>> {
        text::bytes(self.function(), self.args[index])
    }

    pub fn string(&self, index: usize) -> Option<Vec<u8>> {
        text::string(self.function(), *self.args.get(index)?)
    }

    /// The length of the string at an argument, if that is known. The call is told that the string lies there.
    pub fn measure(&mut self, index: usize) -> Option<u64> {
        let length = text::length(self.function(), self.args[index], 1)?;
        self.combiner.promise_extent(self.inst, index, length + 1);
        Some(length)
    }

    pub fn accesses(&mut self, indices: &[usize]) {
        self.combiner.promise_access(self.inst, indices, 1);
    }

    /// Whether the count at `size` is surely not zero, so that the call accesses something through these arguments.
    pub fn accesses_unless_empty(&mut self, indices: &[usize], size: usize) -> bool {
        let is_nonzero = self.facts().is_nonzero(self.args[size]);
        if is_nonzero {
            self.accesses(indices);
        }
        is_nonzero
    }

    pub fn accesses_all(&mut self, indices: &[usize], size: usize) {
        self.combiner.promise_sized_access(self.inst, indices, self.args[size]);
    }

    pub fn is_ignored(&self) -> bool {
        self.is_unused(self.inst)
    }

    /// Whether the result is used, and only to ask whether it equals `other`.
    pub fn is_only_compared_with(&self, other: Value) -> bool {
        let function = self.function();
        let is_test = |user: Inst| {
            function
                .as_icmp(user.into())
                .is_some_and(|(predicate, a, b)| predicate.is_equality() && (a == other) != (b == other))
        };
        !self.is_ignored() && function.users(self.inst).all(is_test)
    }

    /// Replaces those tests, given whether the two are equal. What it gives stands for the result, now unused.
    pub fn answer_tests(&mut self, is_equal: Value) -> Value {
        let tests: SmallVec<[Inst; 4]> = self.users(self.inst).collect();
        for test in tests {
            let answer = if self.predicate(test) == Some(Predicate::Eq) { is_equal } else { self.build_not(is_equal) };
            self.replace(test, answer);
        }
        self.zero()
    }

    pub fn zero(&self) -> Value {
        if self.ty == Type::VOID { Const::FALSE.into() } else { self.cx.zero(self.ty).into() }
    }

    /// A number of the result's type.
    pub fn number(&self, value: i64) -> Value {
        self.cx.int_of(self.ty, value).into()
    }

    pub fn size(&self, value: u64) -> Value {
        self.cx.int_of(size_type(self.cx), value as i64).into()
    }

    pub fn int(&self, value: u8) -> Value {
        self.cx.int_of(int_type(self.cx), value.into()).into()
    }

    pub fn byte(&self, value: u8) -> Value {
        self.cx.int(Int::new(8, value.into())).into()
    }

    /// An `int` argument as the character that it stands for.
    pub fn build_character(&mut self, index: usize) -> Value {
        self.combiner.build_resize(self.args[index], Type::I8, false)
    }

    pub fn load_byte(&mut self, pointer: Value) -> Value {
        self.load(Type::I8, pointer, Align::ONE).into()
    }

    pub fn store_terminator(&mut self, pointer: Value, offset: u64) {
        let end = self.advance(pointer, offset);
        let zero = self.byte(0);
        self.store(zero, end, Align::ONE);
    }

    pub fn advance(&mut self, pointer: Value, bytes: u64) -> Value {
        self.build_offset(pointer, bytes as i64, Flags::GEP)
    }

    pub fn advance_by(&mut self, pointer: Value, bytes: Value) -> Value {
        self.build_gep(Type::I8, Flags::INBOUNDS | Flags::NUSW, pointer, &[bytes])
    }

    pub fn choose(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        match self.function().as_u64(condition) {
            Some(known) => [if_false, if_true][known as usize],
            None => self.select(condition, if_true, if_false).into(),
        }
    }

    /// `a && b`, where `b` may be poison unless `a` holds.
    pub fn both(&mut self, a: Value, b: Value) -> Value {
        self.choose(a, b, Const::FALSE.into())
    }

    /// A call of `llvm.memcpy`, `llvm.memmove` or `llvm.memset`.
    pub fn transfer(&mut self, intrinsic: Intrinsic, target: Value, source: Value, length: Value) -> Inst {
        let call = self.call_intrinsic(intrinsic, Type::VOID, &[target, source, length, Const::FALSE.into()]);
        let unaligned = self.cx.attr_set([Attr::align(Align::ONE)]);
        let pointers = if intrinsic == Intrinsic::Memset { 1 } else { 2 };
        self.update_call(call, |info| {
            for index in 0..pointers {
                info.attrs.set_param(index, unaligned);
            }
        });
        self.inherit_tail(call);
        call
    }

    pub fn copy(&mut self, target: Value, source: Value, bytes: u64) -> Inst {
        let length = self.cx.int_of(self.cx.index_type(self.type_of(target)).expect("a pointer"), bytes as i64);
        self.transfer(Intrinsic::Memcpy, target, source, length.into())
    }

    /// Tells a new call what this one says of its first few arguments, which the two share.
    pub fn pass_on_promises(&mut self, to: Inst, count: usize) {
        use AttrKind::*;
        let cx = self.cx;
        let old = self.function().call(self.inst).expect("a call").info.attrs.clone();
        let is_kept = |attr: &&Attr| {
            matches!(attr.kind(), Some(Align | NonNull | NoUndef | NoAlias | Dereferenceable | DereferenceableOrNull))
        };
        self.update_call(to, |info| {
            for index in 0..count {
                let all =
                    cx.attrs(info.attrs.param(index)).iter().chain(cx.attrs(old.param(index)).iter().filter(is_kept));
                info.attrs.set_param(index, cx.attr_set(all.cloned()));
            }
        });
    }

    fn inherit_tail(&mut self, call: Inst) {
        let tail = self.function().call(self.inst).expect("a call").info.tail;
        self.update_call(call, |info| info.tail = tail);
    }

    fn callable_type(&self, callee: LibFunc) -> Option<Type> {
        let pointer = self.args.iter().map(|&arg| self.type_of(arg)).find(|ty| ty.is_ptr())?;
        let is_uniform = self.args.iter().map(|&arg| self.type_of(arg)).all(|ty| !ty.is_ptr() || ty == pointer);
        let found = self.function().callable_type(callee, pointer)?;
        if is_uniform { Some(found) } else { None }
    }

    pub fn can_call(&self, callee: LibFunc) -> bool {
        self.callable_type(callee).is_some()
    }

    /// A call of another library function, if there can be one.
    pub fn call_library(&mut self, callee: LibFunc, args: &[Value]) -> Option<Value> {
        let ty = self.callable_type(callee)?;
        let attrs = declared_attributes(self, callee, ty);
        let id = sloyd_transform::declare_library_function(self, callee, ty, attrs);
        let call = self.call(id, args);
        self.inherit_tail(call);
        self.set_name(call, callee.name());
        Some(call.into())
    }

    /// A new constant with these bytes, in the address space that `like` points into.
    pub fn new_constant(&mut self, bytes: Vec<u8>, like: Value) -> Value {
        let cx = self.cx;
        let contents = self.cx.byte_array(bytes);
        let variable = Variable { initializer: Some(contents), constant: true, ..Variable::default() };
        let global = Global {
            linkage: Linkage::Private,
            unnamed_addr: Some(UnnamedAddr::Global),
            align: Some(Align::ONE),
            address_space: self.type_of(like).address_space().unwrap_or_default(),
            ..Global::new(Some(cx.symbol("str")), cx.const_type(contents), GlobalKind::Variable(variable))
        };
        cx.address_of(self.add_global(global)).into()
    }

    pub fn build_is(&mut self, value: Value, predicate: Predicate, number: u64) -> Value {
        let number = self.cx.int_of(self.type_of(value), number as i64);
        self.build_compare(predicate, value, number.into())
    }

    pub fn build_or(&mut self, a: Value, b: Value) -> Value {
        self.build_binary(Opcode::Or, Flags::empty(), a, b)
    }
}

/// Some targets pass an `int` extended to a whole register, and a declaration must say so.
fn declared_attributes(site: &Site<'_, '_, '_>, callee: LibFunc, ty: Type) -> AttrList {
    let cx = site.cx;
    let mut attrs = AttrList::default();
    let is_wide = cx.layout().pointer(0).bits == 64;
    let extends = matches!(cx.triple.arch(), Arch::PowerPc | Arch::RiscV) && is_wide
        || cx.triple.arch() == Arch::Mips
        || matches!(cx.triple.arch_name(), "s390x" | "systemz" | "sparcv9" | "sparc64" | "loongarch64");
    let is_output = callee.name().ends_with("printf")
        || matches!(callee, LibFunc::Putchar | LibFunc::Puts | LibFunc::Fputc | LibFunc::Fputs | LibFunc::Fwrite);
    let of = |ty: Type| {
        let kinds = [(AttrKind::SExt, extends && ty == Type::I32), (AttrKind::NoUndef, is_output)];
        cx.attr_set(kinds.into_iter().filter(|&(_, holds)| holds).map(|(kind, _)| Attr::Flag(kind)))
    };
    let signature = cx.signature(ty);
    attrs.result = of(signature.result);
    for (index, &param) in signature.params.iter().enumerate() {
        attrs.set_param(index, of(param));
    }
    attrs
}
