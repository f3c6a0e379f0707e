//! `call`, `invoke` and `callbr`.

use sloyd_ir::{
    Bundle, CallInfo, Detail, Flags, FunctionHeader, Global, GlobalId, GlobalKind, InlineAsm, IntrinsicInfo, Opcode,
    TailKind, Type, Value,
};
use smallvec::SmallVec;

use super::function::BodyParser;
use super::instructions::Parts;
use super::{Deferred, Name, Result};

/// A callee comes before the arguments that give its type.
enum Callee<'a> {
    Value(Value),
    Asm(InlineAsm),
    Undeclared(Name<'a>, usize),
}

impl<'a> BodyParser<'_, 'a> {
    pub(super) fn call(&mut self, opcode: Opcode, tail: TailKind, start: usize) -> Result<Parts> {
        let cx = self.cx;
        let mut info = CallInfo { tail, convention: self.calling_convention()?, ..CallInfo::new(Type::VOID) };
        info.attrs.result = self.value_attributes()?;
        let space = self.address_space()?.unwrap_or(cx.layout().program_address_space);
        let written = self.result_type()?;
        let callee = self.callee(Type::ptr(space))?;
        let types = self.arguments(&mut info)?;
        info.function_type = self.callee_type(written, &types, &callee, start)?;
        info.attrs.function = self.function_attributes()?;
        if self.eat(b'[') {
            info.bundles = self.bundles()?;
        }
        let inputs = self.operands.len();
        if opcode != Opcode::Call {
            self.expect_word("to")?;
            self.target()?;
            if opcode == Opcode::Invoke {
                self.expect_word("unwind").and_then(|()| self.target())?
            } else {
                self.target_list()?
            }
        }
        info.targets = (self.operands.len() - inputs) as u32;
        let function_type = info.function_type;
        let callee = match callee {
            Callee::Value(value) => value,
            Callee::Asm(asm) => cx.inline_asm(InlineAsm { function_type, ..asm }).into(),
            Callee::Undeclared(name, start) => cx.address_of(self.declare(name, function_type, start)?).into(),
        };
        self.operands.push(callee);
        let site = *self.call_sites.entry(info).or_insert_with_key(|info| cx.call_site(info.clone()));
        Ok((cx.signature(function_type).result, Flags::empty(), Detail::Call(site)))
    }

    fn callee(&mut self, ty: Type) -> Result<Callee<'a>> {
        let start = self.at;
        if self.eat_word("asm") {
            let [side_effects, align_stack, intel_dialect, can_unwind] =
                ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
            let text = self.cx.symbol(self.string()?);
            self.expect(b',')?;
            let constraints = self.cx.symbol(self.string()?);
            return Ok(Callee::Asm(InlineAsm {
                function_type: Type::VOID,
                text,
                constraints,
                side_effects,
                align_stack,
                intel_dialect,
                can_unwind,
            }));
        }
        self.value(ty).map(Callee::Value).or_else(|error| {
            self.at = start;
            match self.name(b'@') {
                Ok(Name::Text(name)) if name.starts_with(b"llvm.") => Ok(Callee::Undeclared(Name::Text(name), start)),
                _ => Err(error),
            }
        })
    }

    /// Declares an intrinsic that is used without a declaration. One of an older form is left to the upgrade.
    fn declare(&mut self, name: Name<'a>, function_type: Type, start: usize) -> Result<GlobalId> {
        let (cx, text) = (self.cx, name.to_string());
        let older = || {
            let kind = GlobalKind::Function(FunctionHeader::default());
            sloyd_ir::can_upgrade(cx, text.as_bytes(), function_type)
                .then(|| Global::new(Some(cx.symbol(&text)), function_type, kind))
        };
        let info = IntrinsicInfo::lookup(text.as_bytes());
        let Some(declaration) = info.and_then(|info| info.declaration(cx, function_type)).or_else(older) else {
            return self.fail_at(start, format!("'@{name}' is not declared, and is no intrinsic of this type"));
        };
        let id = self.editor.add_global(declaration);
        self.deferred.push((start, Deferred::Undeclared(id, name.detached())));
        Ok(id)
    }

    fn arguments(&mut self, info: &mut CallInfo) -> Result<SmallVec<[Type; 8]>> {
        let mut types = SmallVec::new();
        self.expect(b'(')?;
        self.list(b')', |parser| {
            let forwards = info.tail == TailKind::MustTail && parser.editor.function().signature().variadic;
            if forwards && parser.eat_word("...") {
                return if parser.peek() == b')' { Ok(()) } else { parser.expected("')'") };
            }
            let ty = parser.ty()?;
            if ty != Type::METADATA {
                info.attrs.set_param(types.len(), parser.value_attributes()?);
            }
            types.push(ty);
            parser.operand_of(ty)?;
            if forwards && parser.peek() == b')' {
                parser.expected("'...', to pass the variable arguments on")
            } else {
                Ok(())
            }
        })?;
        Ok(types)
    }

    /// The function type of a call that states either all of it or only its result.
    fn callee_type(&self, written: Type, args: &[Type], callee: &Callee<'_>, start: usize) -> Result<Type> {
        let cx = self.cx;
        if written.is_function() {
            let signature = cx.signature(written);
            let fits =
                if signature.variadic { args.starts_with(&signature.params) } else { *args == *signature.params };
            return if fits {
                Ok(written)
            } else {
                self.fail_at(start, format!("the arguments do not fit '{}'", self.show(written)))
            };
        }
        // Usually the callee's own type is the one, which saves interning it.
        if let Callee::Value(value) = callee
            && let Some(global) = value.as_const().and_then(|callee| cx.as_global(callee)).map(|id| cx.global(id))
            && global.value_type.is_function()
            && let signature = cx.signature(global.value_type)
            && (signature.result, &*signature.params, signature.variadic) == (written, args, false)
        {
            return Ok(global.value_type);
        }
        self.checked_function_type(written, args, false, start)
    }

    fn bundles(&mut self) -> Result<Box<[Bundle]>> {
        let mut bundles = Vec::new();
        while bundles.is_empty() || self.eat(b',') {
            let (tag, before) = (self.cx.symbol(self.string()?), self.operands.len());
            self.expect(b'(')?;
            self.list(b')', |parser| parser.operand().map(drop))?;
            bundles.push(Bundle { tag, inputs: (self.operands.len() - before) as u32 });
        }
        self.expect(b']').map(|()| bundles.into())
    }
}
