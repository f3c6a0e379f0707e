//! Instructions other than calls. The reader checks what it needs to work out a result's type; the verifier, the rest.

use sloyd_ir::{
    Access, Align, Block, Detail, Flags, Inst, OpClass, Opcode, Ordering, Position, Predicate, RmwOp, SyncScope,
    TailKind, Type,
};

use super::Result;
use super::function::BodyParser;

/// An instruction's type, flags and detail. Its operands are in the parser.
pub(super) type Parts = (Type, Flags, Detail);

const NO_RESULT: Parts = (Type::VOID, Flags::empty(), Detail::None);

impl BodyParser<'_, '_> {
    #[inline(never)]
    pub(super) fn instruction(&mut self, block: Block) -> Result<Inst> {
        let (start, word) = (self.at, self.word());
        let (opcode, tail) = match Opcode::from_name(word) {
            Some(opcode) => (opcode, TailKind::None),
            None => match TailKind::from_name(word) {
                Some(tail) if tail != TailKind::None => (self.expect_word("call").map(|()| Opcode::Call)?, tail),
                _ => return self.fail_at(start, "expected an instruction"),
            },
        };
        self.operands.clear();
        let takes_keywords = !matches!(opcode, Opcode::Load | Opcode::Store | Opcode::Br | Opcode::Alloca);
        let flags = if takes_keywords { self.flags(opcode) } else { Flags::empty() };
        let (ty, more_flags, detail) = match opcode {
            Opcode::Phi => return self.phi(block, flags),
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.call(opcode, tail, start)?,
            Opcode::Load | Opcode::Store | Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw => {
                self.access(opcode, start)?
            }
            Opcode::Alloca => self.alloca(start)?,
            Opcode::LandingPad | Opcode::CatchPad | Opcode::CleanupPad | Opcode::CatchSwitch => self.pad(opcode)?,
            _ if opcode.is_terminator() => self.terminator(opcode).map(|()| NO_RESULT)?,
            _ => self.computation(opcode, start).map(|(ty, detail)| (ty, Flags::empty(), detail))?,
        };
        Ok(self.editor.insert(Position::End(block), opcode, ty, &self.operands, flags | more_flags, detail))
    }

    /// `<type> <value>`, which becomes the next operand.
    #[inline]
    pub(super) fn operand(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand_of(ty).map(|()| ty)
    }

    #[inline]
    pub(super) fn operand_of(&mut self, ty: Type) -> Result<()> {
        let value = self.value(ty)?;
        self.operands.push(value);
        Ok(())
    }

    #[inline]
    fn next_operand(&mut self) -> Result<Type> {
        self.expect(b',')?;
        self.operand()
    }

    /// `label %block`
    #[inline]
    pub(super) fn target(&mut self) -> Result<()> {
        self.expect_word("label")?;
        self.operand_of(Type::LABEL)
    }

    #[inline]
    fn next_target(&mut self) -> Result<()> {
        self.expect(b',')?;
        self.target()
    }

    pub(super) fn target_list(&mut self) -> Result<()> {
        self.expect(b'[')?;
        self.list(b']', Self::target)
    }

    /// Takes a comma, unless attachments follow it.
    #[inline]
    fn more(&mut self) -> bool {
        let before = self.at;
        let found = self.eat(b',') && self.peek() != b'!';
        if !found {
            self.at = before;
        }
        found
    }

    fn terminator(&mut self, opcode: Opcode) -> Result<()> {
        match opcode {
            Opcode::Ret => match self.result_type()? {
                Type::VOID => Ok(()),
                ty => self.operand_of(ty),
            },
            Opcode::Br if self.eat_word("label") => self.operand_of(Type::LABEL),
            Opcode::Br => {
                self.operand()?;
                self.next_target()?;
                self.next_target()
            }
            Opcode::Switch => {
                self.operand()?;
                self.next_target()?;
                self.expect(b'[')?;
                while !self.eat(b']') {
                    self.operand()?;
                    self.next_target()?;
                }
                Ok(())
            }
            Opcode::IndirectBr => {
                self.operand()?;
                self.expect(b',')?;
                self.target_list()
            }
            Opcode::Resume => self.operand().map(drop),
            Opcode::CleanupRet | Opcode::CatchRet => {
                self.expect_word("from")?;
                self.operand_of(Type::TOKEN)?;
                if opcode == Opcode::CleanupRet {
                    self.unwind_target().map(drop)
                } else {
                    self.expect_word("to").and_then(|()| self.target())
                }
            }
            _ => Ok(()),
        }
    }

    /// Returns whether it names a block, and not the caller.
    fn unwind_target(&mut self) -> Result<bool> {
        self.expect_word("unwind")?;
        if self.eat_word("to") { self.expect_word("caller").map(|()| false) } else { self.target().map(|()| true) }
    }

    fn pad(&mut self, opcode: Opcode) -> Result<Parts> {
        if opcode == Opcode::LandingPad {
            let ty = self.ty()?;
            let flags = if self.eat_word("cleanup") { Flags::CLEANUP } else { Flags::empty() };
            loop {
                let (start, is_filter) = (self.at, self.eat_word("filter"));
                if !is_filter && !self.eat_word("catch") {
                    return Ok((ty, flags, Detail::None));
                }
                if self.operand()?.is_array() != is_filter {
                    return self.fail_at(start, "a filter takes an array, and a catch does not");
                }
            }
        }
        self.expect_word("within")?;
        self.operand_of(Type::TOKEN)?;
        if opcode != Opcode::CatchSwitch {
            self.expect(b'[')?;
            self.list(b']', |parser| parser.operand().map(drop))?;
            return Ok((Type::TOKEN, Flags::empty(), Detail::None));
        }
        self.target_list()?;
        let has_unwind = self.unwind_target()?;
        self.operands[1..].rotate_right(usize::from(has_unwind));
        Ok((Type::TOKEN, Flags::empty(), Detail::CatchSwitch { has_unwind }))
    }

    fn phi(&mut self, block: Block, flags: Flags) -> Result<Inst> {
        let ty = self.ty()?;
        let phi = self.editor.insert(Position::End(block), Opcode::Phi, ty, &[], flags, Detail::None);
        let mut more = self.peek() == b'[';
        while more {
            self.expect(b'[')?;
            let value = self.value(ty)?;
            self.expect(b',')?;
            let Some(from) = self.value(Type::LABEL)?.as_block() else { return self.expected("a block") };
            self.expect(b']')?;
            self.editor.push_incoming(phi, value, from);
            more = self.more();
        }
        Ok(phi)
    }

    fn computation(&mut self, opcode: Opcode, start: usize) -> Result<(Type, Detail)> {
        let cx = self.cx;
        if opcode == Opcode::GetElementPtr {
            let source = self.ty()?;
            let mut result = self.next_operand()?;
            while self.more() {
                result = cx.gep_result_type([result, self.operand()?].into_iter());
            }
            return Ok((result, Detail::Gep(source)));
        }
        if opcode.is_compare() {
            let predicate = self.expect_keyword("a predicate", |word| Predicate::from_name(opcode, word))?;
            let ty = self.operand()?;
            self.expect(b',')?;
            self.operand_of(ty)?;
            return Ok((cx.with_scalar(ty, Type::I1), Detail::Compare(predicate)));
        }
        let first = self.operand()?;
        let ty = match (opcode.class(), opcode) {
            (OpClass::IntBinary | OpClass::FloatBinary, _) => {
                self.expect(b',').and_then(|()| self.operand_of(first)).map(|()| first)?
            }
            (OpClass::Cast, _) => self.cast_target(opcode, first, start)?,
            (_, Opcode::Select) => self.next_operand().and_then(|ty| self.next_operand().map(|_| ty))?,
            (_, Opcode::VaArg) => self.expect(b',').and_then(|()| self.ty())?,
            (_, Opcode::ExtractElement) => self.next_operand().map(|_| cx.scalar_type(first))?,
            (_, Opcode::InsertElement) => self.next_operand().and_then(|_| self.next_operand()).map(|_| first)?,
            (_, Opcode::ShuffleVector) => {
                self.next_operand()?;
                self.expect(b',')?;
                let (start, mask) = (self.at, self.typed_constant()?);
                let (ty, mask) = self.shuffle_mask(first, mask, start)?;
                return Ok((ty, Detail::Indices(cx.index_list(&mask))));
            }
            (_, Opcode::ExtractValue | Opcode::InsertValue) => {
                if opcode == Opcode::InsertValue {
                    self.next_operand()?;
                }
                let mut indices = smallvec::SmallVec::<[u32; 4]>::new();
                while self.more() {
                    indices.push(self.number()?);
                }
                let Some(element) = cx.extracted_type(first, &indices).filter(|_| !indices.is_empty()) else {
                    return self.fail_at(start, format!("these indices name no element of '{}'", self.show(first)));
                };
                return Ok((
                    if opcode == Opcode::InsertValue { first } else { element },
                    Detail::Indices(cx.index_list(&indices)),
                ));
            }
            _ => first,
        };
        Ok((ty, Detail::None))
    }

    #[inline]
    fn flag(&mut self, word: &str, flag: Flags) -> Flags {
        if self.peek() == word.as_bytes()[0] && self.eat_word(word) { flag } else { Flags::empty() }
    }

    fn alloca(&mut self, start: usize) -> Result<Parts> {
        let flags = self.flag("inalloca", Flags::INALLOCA) | self.flag("swifterror", Flags::SWIFTERROR);
        let (ty, mut align, mut space) = (self.ty()?, None, None);
        while space.is_none() && self.more() {
            if align.is_none() && self.eat_word("align") {
                align = Some(self.alignment()?);
            } else if let found @ Some(_) = self.address_space()? {
                space = found;
            } else if align.is_none() && self.operands.is_empty() {
                self.operand()?;
            } else {
                return self.expected("an address space or an attachment");
            }
        }
        if self.operands.is_empty() {
            self.operands.push(self.parser.cx.int_of(Type::I32, 1).into());
        }
        let Some(align) = align.or_else(|| self.cx.preferred_align(ty)) else {
            return self.fail_at(start, "this type has no size");
        };
        Ok((Type::ptr(space.unwrap_or(0)), flags, Detail::Alloca(ty, align)))
    }

    fn ordering(&mut self) -> Result<Ordering> {
        self.expect_keyword("an atomic ordering", Ordering::from_name)
    }

    fn scope(&mut self) -> Result<SyncScope> {
        if !self.eat_word("syncscope") {
            return Ok(SyncScope::SYSTEM);
        }
        let (start, name) = (self.at, self.parenthesized(|parser| parser.string())?);
        self.cx.sync_scope(&name).map_or_else(|| self.fail_at(start, "a module can have at most 256 scopes"), Ok)
    }

    fn access(&mut self, opcode: Opcode, start: usize) -> Result<Parts> {
        let cx = self.cx;
        let is_plain = matches!(opcode, Opcode::Load | Opcode::Store);
        let is_atomic = !is_plain || self.eat_word("atomic");
        let mut flags = if opcode == Opcode::CmpXchg { self.flag("weak", Flags::WEAK) } else { Flags::empty() };
        flags |= self.flag("volatile", Flags::VOLATILE);
        let operation = if opcode == Opcode::AtomicRmw {
            flags |= self.flag("elementwise", Flags::ELEMENTWISE);
            self.expect_keyword("an atomic operation", RmwOp::from_name)?
        } else {
            RmwOp::Xchg
        };
        if flags.contains(Flags::ELEMENTWISE) || matches!(operation, RmwOp::FMaximumNum | RmwOp::FMinimumNum) {
            cx.note_llvm_23();
        }
        let accessed = match opcode {
            Opcode::Load => self.ty().and_then(|ty| self.next_operand().map(|_| ty))?,
            Opcode::Store => self.operand().and_then(|ty| self.next_operand().map(|_| ty))?,
            Opcode::AtomicRmw => self.operand().and_then(|_| self.next_operand())?,
            Opcode::CmpXchg => self.operand().and_then(|_| self.next_operand()).and_then(|_| self.next_operand())?,
            _ => Type::I8,
        };
        let (scope, ordering) =
            if is_atomic { (self.scope()?, self.ordering()?) } else { (SyncScope::SYSTEM, Ordering::NotAtomic) };
        let failure = if opcode == Opcode::CmpXchg { self.ordering()? } else { ordering };
        let align = match opcode != Opcode::Fence && self.more() {
            true => Some(self.expect_word("align").and_then(|()| self.alignment())?),
            false if is_plain && is_atomic => return self.fail_at(start, "an atomic access must state its alignment"),
            false if is_plain => cx.abi_align(accessed),
            false => cx.store_size(accessed).and_then(|size| Align::new(size.min)),
        };
        let Some(align) = align else {
            return self.fail_at(start, format!("'{}' cannot be accessed so", self.show(accessed)));
        };
        let access = Access { align, ordering, scope };
        Ok(match opcode {
            Opcode::Load => (accessed, flags, Detail::Access(access)),
            Opcode::AtomicRmw => (accessed, flags, Detail::Rmw(access, operation)),
            Opcode::CmpXchg => (cx.struct_type(&[accessed, Type::I1], false), flags, Detail::CmpXchg(access, failure)),
            _ => (Type::VOID, flags, Detail::Access(access)),
        })
    }
}
