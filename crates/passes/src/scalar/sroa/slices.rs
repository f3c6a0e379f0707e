//! Slices: which bytes of an alloca each instruction reads or writes, found by a walk over the uses of its address.

use std::ops::Range;

use sloyd_analysis::{MemIntrinsic, Pointers};
use sloyd_ir::{Function, Inst, Intrinsic, Opcode, Type, Use, Value};
use smallvec::{SmallVec, smallvec};

use super::unfold_geps::is_unfoldable;

/// How many uses are followed behind one phi or select.
const MAX_CHOICE_USES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SliceKind {
    Load(Type),
    Store(Type),
    Memset,
    CopyIn,
    CopyOut,
    /// This operand of a phi or a select, through whose result the bytes may be loaded or stored.
    Choice(usize),
}

#[derive(Clone)]
pub struct Slice {
    pub bytes: Range<u64>,
    pub inst: Inst,
    pub kind: SliceKind,
    /// The type as which it accesses memory, if it has one.
    pub ty: Option<Type>,
    /// Whether only its address may change: it is volatile or atomic, copies from the alloca to itself, goes through a
    /// choice, or has a length that is unknown or runs past the end.
    pub is_fixed: bool,
}

impl Slice {
    pub fn writes(&self) -> bool {
        matches!(self.kind, SliceKind::Store(_) | SliceKind::Memset | SliceKind::CopyIn)
    }

    /// Whether it can be done in parts.
    pub fn is_splittable(&self) -> bool {
        !self.is_fixed && self.ty.is_none_or(|ty| ty.int_width().is_some_and(|width| width.is_multiple_of(8)))
    }

    /// Which of its instruction's operands is the address.
    pub fn pointer_operand(&self) -> usize {
        match self.kind {
            SliceKind::Load(_) | SliceKind::Memset | SliceKind::CopyIn => 0,
            SliceKind::Store(_) | SliceKind::CopyOut => 1,
            SliceKind::Choice(index) => index,
        }
    }
}

#[derive(Default)]
pub struct AllocaSlices {
    size: u64,
    /// By their first byte, unless the address escapes.
    pub slices: Vec<Slice>,
    /// Accesses of no bytes of the alloca.
    pub dead_accesses: SmallVec<[Inst; 2]>,
    pub lifetime_markers: SmallVec<[Inst; 4]>,
    pub assumptions: SmallVec<[Use; 2]>,
    /// Addresses in the alloca, each after the one that it is made from.
    pub addresses: SmallVec<[Inst; 8]>,
    /// Phis and selects that may give such an address.
    pub choices: SmallVec<[Inst; 2]>,
    /// Whether the bytes that are accessed through some choice are unknown.
    has_opaque_choice: bool,
    /// Addresses that become constant by being moved into a phi or a select. Their uses have not been followed.
    pub unfoldable_geps: SmallVec<[Inst; 2]>,
    /// Whether a call reads through an address, and keeps no copy of it.
    pub is_read_by_call: bool,
    /// Whether anything else is done with one.
    pub escapes: bool,
}

impl AllocaSlices {
    pub fn of(function: Function<'_>, alloca: Inst, size: u64) -> Self {
        let mut all = Self { size, ..Self::default() };
        let mut pending: SmallVec<[(Inst, i64); 8]> = smallvec![(alloca, 0)];
        while let Some((pointer, offset)) = pending.pop() {
            for slot in function.uses(pointer) {
                let user = function.user(slot);
                let Some(step) = constant_step(function, slot) else {
                    all.escapes |= !all.add_use(function, slot, offset);
                    continue;
                };
                // A choice has a use for each of its options.
                if !is_choice(function, user) || !all.addresses.contains(&user) {
                    all.addresses.push(user);
                    match offset.checked_add(step) {
                        Some(further) => pending.push((user, further)),
                        None => all.escapes = true,
                    }
                }
            }
        }
        if all.escapes && !all.slices.iter().any(|slice| slice.ty.is_some_and(|ty| ty.is_aggregate())) {
            return all;
        }
        all.slices.sort_unstable_by_key(|slice| (slice.inst, slice.pointer_operand()));
        for of_one_inst in all.slices.chunk_by_mut(|a, b| a.inst == b.inst) {
            if let [target, source] = of_one_inst {
                target.is_fixed = true;
                source.is_fixed = true;
            }
        }
        all.dead_accesses.sort_unstable();
        all.dead_accesses.dedup();
        let is_also_slice = |dead: &Inst| all.slices.binary_search_by_key(dead, |slice| slice.inst).is_ok();
        all.escapes |= all.dead_accesses.iter().any(is_also_slice);
        all.slices.sort_by_key(|slice| slice.bytes.start);
        all
    }

    /// Whether the slices are all the accesses, apart from calls that only read.
    pub fn is_complete(&self) -> bool {
        !self.escapes && !self.has_opaque_choice && self.unfoldable_geps.is_empty()
    }

    /// Records a use of the address at this offset. False if the address escapes by it.
    fn add_use(&mut self, function: Function<'_>, slot: Use, offset: i64) -> bool {
        let inst = function.user(slot);
        let index = function.operand_index(slot);
        match (function[inst].opcode, function.intrinsic(inst)) {
            (Opcode::Load | Opcode::Store, _) => {
                let Some((ty, length)) = accessed_type(function, slot) else { return false };
                let kind = if index == 0 { SliceKind::Load(ty) } else { SliceKind::Store(ty) };
                let is_fixed = !function.is_simple_access(inst);
                return self.add_slice(offset, length, Slice { bytes: 0..0, inst, kind, ty: Some(ty), is_fixed });
            }
            (Opcode::Phi | Opcode::Select, _) => {
                if !self.choices.contains(&inst) {
                    self.choices.push(inst);
                }
                let is_lost = self.escapes || self.has_opaque_choice && self.unfoldable_geps.is_empty();
                let is_understood = !is_lost
                    && self.widest_access_through(function, inst).is_some_and(|(ty, length)| {
                        let kind = SliceKind::Choice(index);
                        self.add_slice(offset, length, Slice { bytes: 0..0, inst, kind, ty: Some(ty), is_fixed: true })
                    });
                self.has_opaque_choice |= !is_understood;
                return self.choices.len() <= MAX_CHOICE_USES;
            }
            (Opcode::GetElementPtr, _) if index == 0 && is_unfoldable(function, inst) => {
                self.unfoldable_geps.push(inst)
            }
            (Opcode::Call, Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) => self.lifetime_markers.push(inst),
            (Opcode::Call, Some(Intrinsic::Assume)) => self.assumptions.push(slot),
            (Opcode::Call | Opcode::Invoke, None) => {
                self.is_read_by_call = true;
                let call = function.call(inst).expect("a call");
                return call.keeps_no_copy(index) && !call.access_through(index).writes();
            }
            _ => {
                let Some(transfer) = MemIntrinsic::of(function, inst) else { return false };
                let kind = match index {
                    0 if transfer.kind == Intrinsic::Memset => SliceKind::Memset,
                    0 => SliceKind::CopyIn,
                    1 => SliceKind::CopyOut,
                    _ => return false,
                };
                let length = function.as_u64(transfer.length);
                let is_fixed = transfer.is_volatile || length.is_none();
                return self.add_slice(
                    offset,
                    length.unwrap_or(u64::MAX),
                    Slice { bytes: 0..0, inst, kind, ty: None, is_fixed },
                );
            }
        }
        true
    }

    /// Gives `slice` its bytes. False if it has none of the alloca's, and yet cannot be removed.
    fn add_slice(&mut self, offset: i64, length: u64, mut slice: Slice) -> bool {
        let Some(start) = u64::try_from(offset).ok().filter(|&start| start < self.size && length > 0) else {
            if !slice.is_fixed {
                self.dead_accesses.push(slice.inst);
            }
            return !slice.is_fixed;
        };
        let room = self.size - start;
        slice.bytes = start..start + length.min(room);
        slice.is_fixed |= length > room;
        self.slices.push(slice);
        true
    }

    /// The type and the size of the widest load or store through a phi or a select, if it has no other use.
    fn widest_access_through(&mut self, function: Function<'_>, choice: Inst) -> Option<(Type, u64)> {
        let mut widest: Option<(Type, u64)> = None;
        let mut pointers: SmallVec<[Inst; 4]> = smallvec![choice];
        let mut next = 0;
        let mut uses_left = MAX_CHOICE_USES;
        while let Some(&pointer) = pointers.get(next) {
            next += 1;
            for slot in function.uses(pointer) {
                uses_left = uses_left.checked_sub(1)?;
                let user = function.user(slot);
                if function[user].opcode == Opcode::GetElementPtr && is_unfoldable(function, user) {
                    self.unfoldable_geps.push(user);
                } else if is_choice(function, user) || constant_step(function, slot) == Some(0) {
                    if !pointers.contains(&user) {
                        pointers.push(user);
                    }
                } else {
                    let (ty, length) = accessed_type(function, slot)?;
                    if widest.is_none_or(|(_, most)| length > most) {
                        widest = Some((ty, length));
                    }
                }
            }
        }
        widest
    }
}

/// The type and the size of the load or the store whose address this is.
fn accessed_type(function: Function<'_>, address: Use) -> Option<(Type, u64)> {
    let inst = function.user(address);
    let ty = match (function[inst].opcode, function.operand_index(address)) {
        (Opcode::Load, _) => function[inst].ty,
        (Opcode::Store, 1) => function.type_of(function.operand(inst, 0)),
        _ => return None,
    };
    Some((ty, function.cx.store_size(super::scalable::fixed_form(function, ty)?)?.fixed()?))
}

pub fn is_choice(function: Function<'_>, inst: Inst) -> bool {
    matches!(function[inst].opcode, Opcode::Phi | Opcode::Select)
}

/// The values that a phi or a select chooses among.
pub fn options(function: Function<'_>, choice: Inst) -> &[Value] {
    &function.body.operands(choice)[usize::from(function[choice].opcode == Opcode::Select)..]
}

/// The value that is the only option of a phi or a select.
pub fn sole_option(function: Function<'_>, choice: Value) -> Option<Value> {
    let choice = choice.as_inst().filter(|&inst| is_choice(function, inst))?;
    let (&first, others) = options(function, choice).split_first()?;
    others.iter().all(|&other| other == first).then_some(first)
}

/// How many bytes past a pointer the address lies that this use makes of it.
fn constant_step(function: Function<'_>, pointer: Use) -> Option<i64> {
    let user = function.user(pointer);
    match function[user].opcode {
        _ if !function[user].ty.is_ptr() => None,
        Opcode::BitCast | Opcode::AddrSpaceCast => Some(0),
        Opcode::Phi | Opcode::Select => sole_option(function, user.into()).map(|_| 0),
        Opcode::GetElementPtr => function.constant_offset(&function.as_gep(user.into())?),
        _ => None,
    }
}
