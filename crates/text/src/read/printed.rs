//! A shortcut for the commonest instructions, where they are written just as the printer writes them.
//!
//! It changes nothing until it has read a whole instruction, and gives up on anything unusual or wrong. The full
//! grammar then reads the same text again, so all errors come from there.

use sloyd_ir::{Access, Align, Block, Detail, Flags, Inst, Opcode, Position, Predicate, Type, Value};
use smallvec::SmallVec;

use super::cursor::{Name, name_end};
use super::function::BodyParser;
use crate::digits::short_number;

/// A position of its own, which stays in a register. It skips no blanks.
struct Line<'r, 'p, 'a> {
    source: &'a [u8],
    at: usize,
    parser: &'r BodyParser<'p, 'a>,
}

impl BodyParser<'_, '_> {
    #[inline]
    pub(super) fn printed_instruction(&mut self, block: Block) -> Option<Inst> {
        let mut line = Line { source: self.source, at: self.at, parser: self };
        let mut operands = SmallVec::<[Value; 4]>::new();
        let (opcode, ty, flags, detail) = line.instruction(&mut operands)?;
        let end = line.end()?;
        self.move_to(end);
        Some(self.editor.insert(Position::End(block), opcode, ty, &operands, flags, detail))
    }
}

impl<'a> Line<'_, '_, 'a> {
    #[inline(always)]
    fn instruction(&mut self, operands: &mut SmallVec<[Value; 4]>) -> Option<(Opcode, Type, Flags, Detail)> {
        let (cx, plain) = (self.parser.cx, Flags::empty());
        if self.eat("load ") {
            let ty = self.ty()?;
            self.expect(", ptr ")?;
            operands.push(self.value(Type::PTR)?);
            Some((Opcode::Load, ty, plain, Detail::Access(Access::plain(self.align()?))))
        } else if self.eat("store ") {
            operands.push(self.typed_value()?.1);
            self.expect(", ptr ")?;
            operands.push(self.value(Type::PTR)?);
            Some((Opcode::Store, Type::VOID, plain, Detail::Access(Access::plain(self.align()?))))
        } else if self.eat("getelementptr inbounds ") {
            let flags = Flags::from_keyword(b"inbounds")? | if self.eat("nuw ") { Flags::NUW } else { plain };
            let source = self.ty()?;
            self.expect(", ptr ")?;
            operands.push(self.value(Type::PTR)?);
            while self.end().is_none() {
                self.expect(", ")?;
                operands.push(self.typed_value().filter(|(ty, _)| ty.is_int())?.1);
            }
            Some((Opcode::GetElementPtr, Type::PTR, flags, Detail::Gep(source)))
        } else if self.eat("alloca ") {
            operands.push(cx.int_of(Type::I32, 1).into());
            Some((Opcode::Alloca, Type::PTR, plain, Detail::Alloca(self.ty()?, self.align()?)))
        } else if self.eat("icmp ") {
            let length = if self.byte(2) == b' ' { 2 } else { 3 };
            let predicate = Predicate::from_name(Opcode::ICmp, self.source.get(self.at..self.at + length)?)?;
            self.at += length;
            self.expect(" ")?;
            let (ty, left) = self.typed_value()?;
            self.expect(", ")?;
            operands.push(left);
            operands.push(self.value(ty)?);
            Some((Opcode::ICmp, cx.with_scalar(ty, Type::I1), plain, Detail::Compare(predicate)))
        } else {
            None
        }
    }

    #[inline(always)]
    fn byte(&self, ahead: usize) -> u8 {
        self.source.get(self.at + ahead).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn is_at(&self, text: &str) -> bool {
        self.source.get(self.at..self.at + text.len()) == Some(text.as_bytes())
    }

    #[inline(always)]
    fn eat(&mut self, text: &str) -> bool {
        let found = self.is_at(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    #[inline(always)]
    fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    /// The position, if attachments or another instruction start there. A comma on a later line would go on with this.
    #[inline(always)]
    fn end(&self) -> Option<usize> {
        let starts_line = self.is_at("\n  ") & ((self.byte(3) == b'%') | self.byte(3).is_ascii_lowercase());
        (self.is_at(", !") | starts_line | self.is_at("\n    #")).then_some(self.at)
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u32> {
        let number;
        (self.at, number) = short_number(self.source, self.at)?;
        Some(number)
    }

    #[inline(always)]
    fn align(&mut self) -> Option<Align> {
        self.expect(", align ")?;
        Align::new(self.number()?.into())
    }

    /// What follows a `%`.
    #[inline(always)]
    fn name(&mut self) -> Option<Name<'a>> {
        if self.byte(0).is_ascii_digit() {
            return self.number().map(Name::Number);
        }
        let start = self.at;
        if self.eat("\"") {
            self.at += memchr::memchr2(b'"', b'\\', &self.source[self.at..])?;
            return self.expect("\"").map(|()| Name::Text(self.source[start + 1..self.at - 1].into()));
        }
        self.at = name_end(self.source, start);
        (self.at > start).then(|| Name::Text(self.source[start..self.at].into()))
    }

    /// The callers take only a comma, or a space and a value, after it, so a longer type is not cut short.
    #[inline(always)]
    fn ty(&mut self) -> Option<Type> {
        if self.eat("ptr") {
            Some(Type::PTR)
        } else if self.eat("i") {
            self.number().filter(|width| (1..=Type::MAX_INT_WIDTH).contains(width)).map(Type::int)
        } else {
            self.expect("%")?;
            let is_plain = |ty: &Type| ty.is_struct();
            self.parser.tables.types.get(&self.name()?).filter(is_plain)
        }
    }

    #[inline(always)]
    fn value(&mut self, ty: Type) -> Option<Value> {
        if self.eat("%") {
            self.parser.local(&self.name()?, ty)
        } else if ty.is_int() {
            Some(self.parser.cx.int_of(ty, self.number()?.into()).into())
        } else {
            (ty.is_ptr() && self.eat("null")).then(|| self.parser.cx.zero(ty).into())
        }
    }

    #[inline(always)]
    fn typed_value(&mut self) -> Option<(Type, Value)> {
        let ty = self.ty()?;
        self.expect(" ")?;
        Some((ty, self.value(ty)?))
    }
}

/// Two spaces after the opcode keep an instruction from the shortcut.
#[test]
fn reads_what_the_full_grammar_reads() {
    #[rustfmt::skip]
    const PARTS: [&str; 32] = [
        "", " ", ",", "\n  ", "\n  , align 2", " ; note\n", "*", " (i8)", " addrspace(1)", "ptr", "i0", "i1", "i99999999", "%", "%0",
        "%1", "%9", "%s", "%\"s\"", "%\"\\73\"", "%v", "%n", "null", "3", "300", "-1", "0x", "12345678", "nuw ", "volatile ", "ult",
        ", !x !{}",
    ];
    let lines = [
        "%r = load |i32|, ptr |%0|, align |4|",
        "store |i8| |%n|, ptr |%0|, align |1|",
        "%r = getelementptr |inbounds ||%s|, ptr |%0|, |i64| |1|, |i32| |0|",
        "%r = alloca |%s|, align |8|",
        "%r = icmp |eq| |i8| |%n|, |7|",
        "%r = icmp |ne| |ptr| |%0|, |null|",
    ];
    let read = |line: &str| {
        let source = format!(
            "%s = type {{ i8 }}\n%v = type <2 x i8>\ndefine void @f(ptr %0, i8 %n) {{\n  {line}\n  ret void\n}}"
        );
        crate::parse(source).map(|module| crate::print_to_string(&module)).map_err(|error| error.message)
    };
    for pieces in lines.map(|line| line.split('|').collect::<Vec<_>>()) {
        assert!(read(&pieces.concat()).is_ok());
        for (place, part) in (1..pieces.len()).flat_map(|place| PARTS.map(|part| (place, part))) {
            for kept in ["", pieces[place]] {
                let rest = [&pieces[1..place], &[kept, part], &pieces[place + 1..]].concat().concat();
                assert_eq!(read(&[pieces[0], &rest].concat()), read(&[pieces[0], " ", &rest].concat()), "{rest}");
            }
        }
    }
}
