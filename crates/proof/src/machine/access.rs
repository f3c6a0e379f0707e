//! Loads and stores: when they are allowed, and what they do to memory.

use sloyd_ir::{Align, AttrKind, Inst, MemoryLocation, ModRef, Type, Value};
use sloyd_semantics::Bits;

use super::lane::{Lane, NO_ORIGIN, UNKNOWN_ORIGIN, block, block_number, is_local, origin_number};
use super::memory::{Contents, Entry, Pointer};
use super::{Forbids, Machine, Modelled, shape};
use crate::term::Term;

/// A copy of at most this many bytes reads them at once.
const SHORT_COPY: u64 = 32;
/// `noalias` is checked for each pair of accesses, so for no more than this.
const MOST_ACCESSES: usize = 64;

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
        let (address, null_is_valid) = (lane.bits.trunc(self.index_width(space)?), self.function.null_is_valid(space));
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
        let is_forbidden = self.is_forbidden(pointer, *writes);
        let is_refused = if *writes { is_constant.or(&is_forbidden) } else { is_forbidden.and(&is_constant.not()) };
        self.undefined_if(&condition.and(&is_valid.not().or(&is_refused)));
        self.accesses.push(AccessRecord { condition: self.reached().and(condition), ..access });
    }

    /// Whether the attributes of the function or of its arguments rule the access out.
    pub(super) fn is_forbidden(&self, pointer: &Pointer, writes: bool) -> Term {
        let cx = self.function.cx;
        let denies = |location| {
            let access: ModRef = cx.memory_attr(self.function.header().attrs.function).at(location);
            Term::truth(if writes { !access.writes() } else { !access.reads() })
        };
        let (arguments, other) = (denies(MemoryLocation::Arguments), denies(MemoryLocation::Other));
        let is_from = |origin| pointer.origin.equals(&origin_number(origin));
        let outer = is_from(UNKNOWN_ORIGIN).select(&arguments.and(&other), &other).and(&is_local(&pointer.block).not());
        let by_function = is_from(NO_ORIGIN).or(&is_from(UNKNOWN_ORIGIN)).select(&outer, &arguments);
        let only_other = if writes { AttrKind::ReadOnly } else { AttrKind::WriteOnly };
        by_function.or(&self.is_from_argument(&pointer.origin, |set| {
            cx.has_attr(set, AttrKind::ReadNone) || cx.has_attr(set, only_other)
        }))
    }

    /// Memory that is written through a `noalias` argument is reached in no other way.
    pub(super) fn check_no_alias(&mut self) {
        let cx = self.function.cx;
        let is_exclusive = |access: &AccessRecord| {
            self.is_from_argument(&access.pointer.origin, |set| cx.has_attr(set, AttrKind::NoAlias))
        };
        let exclusive: Vec<_> = self.accesses.iter().map(is_exclusive).collect();
        if exclusive.iter().all(Term::is_false) {
            return;
        }
        self.path.condition = Term::truth(true);
        self.path.is_running = Term::truth(true);
        if self.accesses.len() > MOST_ACCESSES {
            return self.ignore_promise("`noalias` among so many accesses");
        }
        if !self.out.calls.is_empty() {
            self.doubt("what `noalias` says of calls is not modelled");
        }
        let accesses = std::mem::take(&mut self.accesses);
        for (a, is_exclusive) in accesses.iter().zip(exclusive) {
            for b in accesses.iter().filter(|b| (a.writes || b.writes) && a.length.width() == b.length.width()) {
                let (p, q) = (&a.pointer, &b.pointer);
                let is_other = p.origin.differs(&q.origin).and(&q.origin.differs(&origin_number(UNKNOWN_ORIGIN)));
                let both = Term::all([is_exclusive.clone(), is_other, a.condition.clone(), b.condition.clone()]);
                self.undefined_if(&both.and_then(|| overlap((p, &a.length), (q, &b.length))));
            }
        }
    }

    /// Where pointers that must not be captured have been stored.
    pub(super) fn stored_uncapturable_pointers(&self) -> Vec<Pointer> {
        let places = self.out.memory.log.iter().filter_map(|entry| match entry {
            Entry::Write { to, contents: Contents::Bytes(bytes), .. } if !is_local(&to.block).is_true() => {
                let offset = bytes.iter().position(|byte| !self.must_not_capture(&byte.origin, false).is_false())?;
                Some(to.offset(offset as u64))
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
        self.out.memory.log.push(Entry::Write { guard, to: to.clone(), length: length.clone(), contents });
    }

    pub(super) fn read(&mut self, from: &Pointer, length: u64) -> Modelled<Vec<Lane>> {
        let mut reader = self.reader();
        (0..length).map(|offset| reader.byte(&from.block, &from.offset(offset).address)).collect()
    }

    /// Copies bytes that are known to be accessible.
    pub(super) fn copy(&mut self, to: &Pointer, from: &Pointer, length: &Term) -> Modelled<()> {
        let contents = match length.known().map(|length| length.low_u64()) {
            Some(0) => return Ok(()),
            Some(length @ ..=SHORT_COPY) => Contents::Bytes(self.read(from, length)?),
            _ => Contents::Copy(from.clone()),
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
