//! Which bytes of a slot each instruction reads or writes.

use std::ops::Range;

use sloyd_analysis::{MemIntrinsic, Pointers};
use sloyd_ir::{Function, Inst, Intrinsic, Opcode, Type, Use, Value};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Load(Type),
    Store(Type),
    Fill,
    CopyIn,
    CopyOut,
}

#[derive(Clone)]
pub struct Slice {
    pub bytes: Range<u64>,
    pub inst: Inst,
    pub kind: Kind,
    /// A volatile or atomic access, or a copy from the slot to itself. Only its address may change.
    pub is_fixed: bool,
}

impl Slice {
    pub fn ty(&self) -> Option<Type> {
        if let Kind::Load(ty) | Kind::Store(ty) = self.kind { Some(ty) } else { None }
    }

    pub fn writes(&self) -> bool {
        matches!(self.kind, Kind::Store(_) | Kind::Fill | Kind::CopyIn)
    }

    /// Whether it can be done piece by piece.
    pub fn is_divisible(&self) -> bool {
        !self.is_fixed && self.ty().is_none_or(|ty| ty.int_width().is_some_and(|width| width.is_multiple_of(8)))
    }
}

#[derive(Default)]
pub struct Usage {
    /// By their first byte.
    pub slices: Vec<Slice>,
    /// Accesses of no bytes of the slot.
    pub idle: SmallVec<[Inst; 2]>,
    pub markers: SmallVec<[Inst; 4]>,
    pub assumptions: SmallVec<[Use; 2]>,
    /// Addresses in the slot, each after the one that it is made from.
    pub addresses: SmallVec<[Inst; 8]>,
    /// Phis and selects that may give such an address.
    pub choices: SmallVec<[Inst; 2]>,
    /// Whether a call reads through one, and keeps no copy of it.
    pub is_lent: bool,
    /// Whether anything else is done with one.
    pub escapes: bool,
}

impl Usage {
    pub fn of(function: Function<'_>, alloca: Inst, size: u64) -> Self {
        let mut usage = Self::default();
        let mut pending: SmallVec<[(Inst, i64); 8]> = smallvec![(alloca, 0)];
        while let Some((pointer, offset)) = pending.pop() {
            let known = usage.choices.len();
            for slot in function.uses(pointer) {
                let user = function.user(slot);
                match step(function, user, pointer.into()).and_then(|step| offset.checked_add(step)) {
                    Some(further) => {
                        usage.addresses.push(user);
                        pending.push((user, further));
                    }
                    None => usage.escapes |= usage.add(function, slot, offset, size).is_none(),
                }
            }
            for choice in usage.choices.drain(known..).collect::<SmallVec<[Inst; 2]>>() {
                if sole_option(function, choice.into()).is_some() {
                    usage.addresses.push(choice);
                    pending.push((choice, offset));
                } else {
                    usage.choices.push(choice);
                }
            }
        }
        usage.slices.sort_unstable_by_key(|slice| slice.inst);
        for ends in usage.slices.chunk_by_mut(|a, b| a.inst == b.inst).filter(|ends| ends.len() > 1) {
            ends.iter_mut().for_each(|end| end.is_fixed = true);
        }
        usage.escapes |=
            usage.idle.iter().any(|idle| usage.slices.binary_search_by_key(idle, |slice| slice.inst).is_ok());
        usage.slices.sort_by_key(|slice| slice.bytes.start);
        usage
    }

    fn add(&mut self, function: Function<'_>, slot: Use, offset: i64, size: u64) -> Option<()> {
        let (inst, index) = (function.user(slot), function.operand_index(slot));
        let of_type = |ty: Type| function.cx.store_size(super::scalable::fixed_form(function, ty)?)?.fixed();
        let (kind, length, is_fixed) = match (function[inst].opcode, function.intrinsic(inst)) {
            (Opcode::Load, _) => {
                (Kind::Load(function[inst].ty), of_type(function[inst].ty)?, !function.is_simple_access(inst))
            }
            (Opcode::Store, _) if index == 1 => {
                let ty = function.type_of(function.operand(inst, 0));
                (Kind::Store(ty), of_type(ty)?, !function.is_simple_access(inst))
            }
            (Opcode::Phi | Opcode::Select, _) => {
                self.choices.extend(Some(inst).filter(|choice| !self.choices.contains(choice)));
                return Some(());
            }
            (Opcode::Call, Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) => {
                self.markers.push(inst);
                return Some(());
            }
            (Opcode::Call, Some(Intrinsic::Assume)) => {
                self.assumptions.push(slot);
                return Some(());
            }
            (Opcode::Call | Opcode::Invoke, None) => {
                self.is_lent = true;
                return function
                    .call(inst)
                    .filter(|call| call.keeps_no_copy(index) && !call.access_through(index).writes())
                    .map(drop);
            }
            _ => {
                let transfer = MemIntrinsic::of(function, inst).filter(|_| index < 2)?;
                let kind =
                    if transfer.kind == Intrinsic::Memset { Kind::Fill } else { [Kind::CopyIn, Kind::CopyOut][index] };
                (kind, function.as_u64(transfer.length)?, transfer.is_volatile)
            }
        };
        match u64::try_from(offset).ok().filter(|&start| start < size && length > 0) {
            Some(start) if length <= size - start => {
                self.slices.push(Slice { bytes: start..start + length, inst, kind, is_fixed })
            }
            None if !is_fixed && !self.idle.contains(&inst) => self.idle.push(inst),
            _ => return None,
        }
        Some(())
    }
}

/// The value that is the only option of a phi or a select.
pub fn sole_option(function: Function<'_>, choice: Value) -> Option<Value> {
    let choice = choice.as_inst().filter(|&inst| matches!(function[inst].opcode, Opcode::Phi | Opcode::Select))?;
    let (&first, others) =
        function.operands(choice)[usize::from(function[choice].opcode == Opcode::Select)..].split_first()?;
    others.iter().all(|&other| other == first).then_some(first)
}

/// How many bytes past `pointer` the address lies that `user` makes of it.
fn step(function: Function<'_>, user: Inst, pointer: Value) -> Option<i64> {
    match function[user].opcode {
        _ if !function[user].ty.is_ptr() => None,
        Opcode::BitCast | Opcode::AddrSpaceCast => Some(0),
        Opcode::GetElementPtr => {
            function.constant_offset(&function.as_gep(user.into()).filter(|gep| gep.base == pointer)?)
        }
        _ => None,
    }
}
