//! Loads and stores: when they are allowed, and what they do to memory.

use sloyd_ir::{Align, AttrKind, Inst, MemoryKind, Type, Value};
use sloyd_semantics::Bits;

use super::lane::{Lane, block, block_number};
use super::memory::{Contents, Entry, Pointer};
use super::{Forbids, Machine, Modelled, shape};
use crate::term::Term;

/// A copy of at most this many bytes reads them at once.
const SHORT_COPY: u64 = 32;

/// Some bytes that are read or written where `condition` holds.
#[derive(Clone)]
pub(super) struct AccessRecord {
    pub condition: Term,
    pub pointer: Pointer,
    pub length: Term,
    pub writes: bool,
}

impl Machine<'_, '_> {
    /// A lane of pointer type `ty`, as memory sees it.
    pub(super) fn pointer(&self, lane: &Lane, ty: Type) -> Modelled<Pointer> {
        let space = self.function.cx.scalar_type(ty).address_space().unwrap_or(0);
        let address = lane.bits.trunc(self.index_width(space)?);
        let null_is_valid = space != 0 || self.frame().has_attr(AttrKind::NullPointerIsValid);
        Ok(Pointer { address, block: lane.block.clone(), origin: lane.origin.clone(), null_is_valid })
    }

    /// An operand that is accessed where `condition` holds, and must then be well defined.
    pub(super) fn pointer_operand(&mut self, value: Value, condition: &Term) -> Modelled<Pointer> {
        let lane = self.scalar_operand(value)?;
        let lane = self.well_defined_if(condition, &lane);
        self.pointer(&lane, self.function.type_of(value))
    }

    /// Whether the bytes belong to a live object.
    pub(super) fn is_dereferenceable(&mut self, condition: &Term, pointer: &Pointer, length: &Term) -> Term {
        let is_unknown = pointer.block.equals(&block_number(block::NONE));
        let reason = "reaching memory through a pointer made from an integer is not modelled";
        // An undef pointer has no block either, but then the behaviour is undefined already.
        self.caveat(&condition.and(&is_unknown).and(&self.fault.not()), Forbids::Both, reason);
        let is_alive = self.reader().is_alive(&pointer.block);
        is_unknown.or(&self.out.memory.is_in_bounds(pointer, length).and(&is_alive))
    }

    /// Makes the behaviour undefined unless the access is allowed.
    pub(super) fn check_access(&mut self, access: AccessRecord, align: Align) {
        let AccessRecord { condition, pointer, length, writes } = &access;
        let is_constant = self.out.memory.is_constant(&pointer.block);
        let is_valid =
            self.is_dereferenceable(condition, pointer, length).and(&self.out.memory.is_aligned(pointer, align));
        let is_refused = if *writes {
            is_constant.or(&self.is_forbidden(pointer, true))
        } else {
            self.is_untouchable(pointer).and(&is_constant.not())
        };
        self.undefined_if(&condition.and(&is_valid.not().or(&is_refused)));
        if !*writes {
            self.check_read_types(&access);
        }
        // A call that has a model has attributes too.
        if let Some(call) = self.current.and_then(|inst| self.function.call(inst)) {
            let allowed = call.memory_effects().at(MemoryKind::Arguments);
            if *writes && !allowed.writes() {
                self.undefined_if(condition);
            } else if !*writes && !allowed.reads() {
                self.caveat(condition, Forbids::Both, "a read that the call's own `memory` forbids is not modelled");
            }
        }
        self.record_access(AccessRecord { condition: self.reached().and(condition), ..access });
    }

    /// Where, outside its own blocks, the innermost frame has stored pointers that it must not capture.
    pub(super) fn stored_uncapturable_pointers(&self) -> Vec<Pointer> {
        let frame = self.frame();
        let is_uncapturable = |byte: &Lane| !self.must_not_capture(frame, &byte.origin, false).is_false();
        let places = self.out.memory.log[frame.start..].iter().filter_map(|entry| match entry {
            Entry::Write { to, contents: Contents::Bytes(bytes), .. }
                if !self.is_own_block(frame, &to.block).is_true() =>
            {
                Some(to.offset(bytes.iter().position(is_uncapturable)? as u64))
            }
            _ => None,
        });
        places.collect()
    }

    /// Changes the version of memory, if a call could see the block.
    pub(super) fn touch(&mut self, block: &Term, change: &[&Term]) {
        if !self.out.memory.object(block).is_some_and(|object| object.is_private) {
            let arguments: Vec<_> = [&self.path.version, block].into_iter().chain(change.iter().copied()).collect();
            self.path.version = Term::function("version", self.path.version.width(), &arguments);
        }
    }

    pub(super) fn write(&mut self, condition: &Term, to: &Pointer, length: &Term, contents: Contents) {
        let guard = self.path.condition.and(condition);
        let (bytes, source) = match &contents {
            Contents::Bytes(bytes) => (&bytes[..], None),
            Contents::Fill(byte) => (std::slice::from_ref(byte), None),
            Contents::Copy(from) => (&[][..], Some(from)),
        };
        let mut held: Vec<_> = bytes.iter().map(|byte| &byte.block).collect();
        held.dedup();
        held.iter().for_each(|block| self.out.memory.link(&guard, &to.block, block));
        if let Some(from) = source {
            self.out.memory.copy_links(&guard, &to.block, &from.block);
            held.push(&from.block);
        }
        let data = bytes.iter().flat_map(|byte| [&byte.bits, &byte.poison]).chain(source.map(|from| &from.address));
        self.touch(
            &to.block,
            &[condition, &to.address, length].into_iter().chain(held).chain(data).collect::<Vec<_>>(),
        );
        let tags = self.current_tags();
        self.out.memory.log.push(Entry::Write { guard, to: to.clone(), length: length.clone(), contents, tags });
    }

    /// For each frame that may not look at this memory, the moment at which it started and the condition that it may not.
    fn frames_denied_reading(&self, from: &Pointer) -> Vec<(usize, Term)> {
        let mut denied = Vec::new();
        for frame in &self.frames {
            let is_outside = self.is_outside_effects(frame, from, false);
            let condition = is_outside.and_then(|| self.out.memory.is_constant(&from.block).not());
            if !condition.is_false() {
                denied.push((frame.start, condition));
            }
        }
        denied
    }

    /// A function whose attributes do not let it read some memory finds poison there, until it has written it.
    pub(super) fn read(&mut self, from: &Pointer, length: u64) -> Modelled<Vec<Lane>> {
        let denied = self.frames_denied_reading(from);
        let mut reader = self.reader();
        let mut bytes = Vec::new();
        for offset in 0..length {
            let address = from.offset(offset).address;
            let mut byte = reader.byte(&from.block, &address)?;
            for (start, condition) in &denied {
                byte = byte.poison_if(&condition.and(&reader.is_written_since(*start, &from.block, &address).not()));
            }
            bytes.push(byte);
        }
        Ok(bytes)
    }

    /// Copies bytes that are known to be accessible.
    pub(super) fn copy(&mut self, to: &Pointer, from: &Pointer, length: &Term) -> Modelled<()> {
        let contents = match length.known().map(|length| length.low_u64()) {
            Some(0) => return Ok(()),
            Some(length @ ..=SHORT_COPY) => Contents::Bytes(self.read(from, length)?),
            _ => {
                let is_denied = Term::any(self.frames_denied_reading(from).into_iter().map(|(_, condition)| condition));
                let reason = "a long copy of memory that the function may not read is not modelled";
                self.caveat(&is_denied.and(&length.is_zero().not()), Forbids::Both, reason);
                Contents::Copy(from.clone())
            }
        };
        self.write(&Term::truth(true), to, length, contents);
        Ok(())
    }

    fn checked_length(
        &mut self,
        condition: &Term,
        pointer: &Pointer,
        ty: Type,
        align: Align,
        writes: bool,
    ) -> Modelled<u64> {
        shape::lane_types(self.function.cx, ty)?;
        let size = shape::store_size(self.function.cx, ty)?;
        let length = self.object_size(size, pointer.address.width())?;
        if size > 0 {
            self.check_access(
                AccessRecord { condition: condition.clone(), pointer: pointer.clone(), length, writes },
                align,
            );
        }
        Ok(size)
    }

    pub(super) fn load(&mut self, condition: &Term, from: &Pointer, ty: Type, align: Align) -> Modelled<Vec<Lane>> {
        let length = self.checked_length(condition, from, ty, align, false)?;
        let bytes = self.read(from, length)?;
        let lanes = self.value_of(ty, &bytes)?;
        Ok(self.out.chooser.use_again(&lanes))
    }

    pub(super) fn store(
        &mut self,
        condition: &Term,
        to: &Pointer,
        (ty, lanes): (Type, &[Lane]),
        align: Align,
    ) -> Modelled<()> {
        let length = self.checked_length(condition, to, ty, align, true)?;
        if length > 0 {
            let bytes = self.bytes_of(ty, lanes)?;
            self.write(condition, to, &to.address.like(length as i64), Contents::Bytes(bytes));
        }
        Ok(())
    }

    fn alignment(&self, inst: Inst) -> Align {
        self.function.access(inst).map_or(Align::ONE, |access| access.align)
    }

    pub(super) fn load_instruction(&mut self, inst: Inst) -> Modelled<Vec<Lane>> {
        let (always, ty) = (Term::truth(true), self.function[inst].ty);
        let from = self.pointer_operand(self.function.operand(inst, 0), &always)?;
        let lanes = self.load(&always, &from, ty, self.alignment(inst))?;
        self.apply_metadata(lanes, inst)
    }

    pub(super) fn store_instruction(&mut self, inst: Inst) -> Modelled<Vec<Lane>> {
        let (always, value) = (Term::truth(true), self.function.operand(inst, 0));
        let lanes = self.operand(value)?;
        let to = self.pointer_operand(self.function.operand(inst, 1), &always)?;
        self.store(&always, &to, (self.function.type_of(value), &lanes), self.alignment(inst))?;
        Ok(Vec::new())
    }
}

/// Whether two ranges of bytes, of one address width, have one in common.
pub(super) fn overlap((p, p_length): (&Pointer, &Term), (q, q_length): (&Pointer, &Term)) -> Term {
    let meet = || q.address.sub(&p.address).ult(p_length).or(&p.address.sub(&q.address).ult(q_length));
    p.block.equals(&q.block).and_then(meet)
}
