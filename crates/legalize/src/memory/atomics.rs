//! Atomic accesses that the processor lacks: loops around `cmpxchg`, and for what is too wide or misaligned for that, the
//! generic functions of libatomic, which take their values in memory.

use sloyd_ir::{Access, Detail, Flags, Inst, Intrinsic, Opcode, Ordering, Predicate, RmwOp, Type};
use smallvec::smallvec;

use super::Place;
use crate::driver::Legalizer;
use crate::legal::has_rmw;
use crate::value::{Val, Vals};

/// The strongest ordering that a failed `cmpxchg` may have, given that on success.
fn on_failure(ordering: Ordering) -> Ordering {
    match ordering {
        Ordering::Release | Ordering::Unordered => Ordering::Monotonic,
        Ordering::AcqRel => Ordering::Acquire,
        other => other,
    }
}

impl Legalizer<'_, '_> {
    /// The integer or pointer as which a type is accessed.
    fn atomic_type(&self, ty: Type) -> Type {
        if ty.is_ptr() { ty } else { Type::int(self.total_bits(ty)) }
    }

    /// Refuses an atomic access that neither the processor nor libatomic can make.
    pub fn check_atomic(&self, inst: Inst) -> Result<(), String> {
        let editor = self.editor();
        let function = editor.function();
        let (Some(access), Some(pointer)) = (function.access(inst), function.accessed_pointer(inst)) else {
            return Ok(());
        };
        if function[inst].flags.contains(Flags::ELEMENTWISE) {
            return Err("an elementwise `atomicrmw`".into());
        }
        let ty = match function[inst].opcode {
            Opcode::Load => function[inst].ty,
            Opcode::Store => function.type_of(function.operand(inst, 0)),
            _ => function.type_of(function.operand(inst, 1)),
        };
        if access.is_atomic()
            && function.type_of(pointer) != Type::PTR
            && !self.has_compare_exchange(self.atomic_type(ty), access)
        {
            return Err("an atomic access in another address space that needs libatomic".into());
        }
        Ok(())
    }

    /// The bits of a value as another type, where either may be a vector of pointers.
    fn reinterpret(&self, value: Val, to: Type) -> Val {
        let addresses = |ty: Type| self.with_bits(ty, self.bits(ty));
        if value.ty != to && self.cx.scalar_type(value.ty).is_ptr() {
            self.bitcast(self.cast(Opcode::PtrToInt, value, addresses(value.ty)), to)
        } else if value.ty != to && self.cx.scalar_type(to).is_ptr() {
            self.cast(Opcode::IntToPtr, self.bitcast(value, addresses(to)), to)
        } else {
            self.bitcast(value, to)
        }
    }

    /// Calls `__atomic_*` with the size, the pointer, these slots, and the orderings as C numbers them.
    fn call_atomic(&self, name: &str, result: Type, ty: Type, places: &[Val], orderings: &[Ordering]) -> Val {
        let mut arguments: Vals = smallvec![self.int(Type::I64, i64::from(self.total_bits(ty) / 8))];
        arguments.extend_from_slice(places);
        for ordering in orderings {
            let number = match ordering {
                Ordering::Acquire => 2,
                Ordering::Release => 3,
                Ordering::AcqRel => 4,
                Ordering::SeqCst => 5,
                _ => 0,
            };
            arguments.push(self.int(Type::I32, number));
        }
        self.call_library(name, result, &arguments)
    }

    pub fn atomic_load(&self, ty: Type, pointer: Val, access: Access, flags: Flags) -> Val {
        let bits = self.atomic_type(ty);
        let loaded = if self.is_legal_move(bits, access) {
            self.emit(Opcode::Load, bits, &[pointer], flags, Detail::Access(access))
        } else if self.has_compare_exchange(bits, access) {
            let access = Access { ordering: access.ordering.max(Ordering::Monotonic), ..access };
            self.compare_exchange(&[pointer, self.zero(bits), self.zero(bits)], access, access.ordering, flags).0
        } else {
            let slot = self.slot_for(bits);
            self.call_atomic("__atomic_load", Type::VOID, bits, &[pointer, slot.pointer], &[access.ordering]);
            self.load(bits, slot)
        };
        self.reinterpret(loaded, ty)
    }

    pub fn atomic_store(&self, value: Val, pointer: Val, access: Access, flags: Flags) {
        let bits = self.reinterpret(value, self.atomic_type(value.ty));
        if self.is_legal_move(bits.ty, access) {
            self.emit(Opcode::Store, Type::VOID, &[bits, pointer], flags, Detail::Access(access));
        } else if self.has_compare_exchange(bits.ty, access) {
            let access = Access { ordering: access.ordering.max(Ordering::Monotonic), ..access };
            self.atomic_rmw(RmwOp::Xchg, pointer, bits, access, flags, true);
        } else {
            self.call_atomic(
                "__atomic_store",
                Type::VOID,
                bits.ty,
                &[pointer, self.spill(bits).pointer],
                &[access.ordering],
            );
        }
    }

    /// The old value, and whether the new one was stored. `operands` are those of `cmpxchg`.
    pub fn compare_exchange(&self, operands: &[Val], access: Access, failure: Ordering, flags: Flags) -> (Val, Val) {
        let ty = operands[1].ty;
        if self.has_compare_exchange(ty, access) {
            let pair = self.cx.struct_type(&[ty, Type::I1], false);
            let result = self.emit(Opcode::CmpXchg, pair, operands, flags, Detail::CmpXchg(access, failure));
            return (self.part(result, 0), self.part(result, 1));
        }
        let (expected, new) = (self.spill(operands[1]), self.spill(operands[2]));
        let places = [operands[0], expected.pointer, new.pointer];
        let has_stored =
            self.call_atomic("__atomic_compare_exchange", Type::I1, ty, &places, &[access.ordering, failure]);
        (self.load(ty, expected), has_stored)
    }

    pub fn atomic_rmw(
        &self,
        operation: RmwOp,
        pointer: Val,
        value: Val,
        access: Access,
        flags: Flags,
        is_unused: bool,
    ) -> Val {
        let (ty, bits) = (value.ty, self.atomic_type(value.ty));
        let is_legal = self.is_legal_access(bits, access);
        if is_legal && has_rmw(operation, is_unused) {
            let operands = [pointer, self.reinterpret(value, bits)];
            return self
                .reinterpret(self.emit(Opcode::AtomicRmw, bits, &operands, flags, Detail::Rmw(access, operation)), ty);
        }
        // The first value is only a guess, so it may be torn.
        let guess = match is_legal {
            true => self.atomic_load(bits, pointer, Access { ordering: Ordering::Monotonic, ..access }, Flags::empty()),
            false => self.freeze(self.load(bits, Place::new(pointer, access.align, Flags::empty()))),
        };
        let last = self.repeat(&[guess], |state| {
            let new = self.reinterpret(self.modified(operation, self.reinterpret(state[0], ty), value), bits);
            let (found, has_stored) =
                self.compare_exchange(&[pointer, state[0], new], access, on_failure(access.ordering), flags);
            (smallvec![found], self.not(has_stored))
        });
        self.reinterpret(last[0], ty)
    }

    /// What an `atomicrmw` stores.
    fn modified(&self, operation: RmwOp, old: Val, value: Val) -> Val {
        let is_at_least = || self.compare(Predicate::Uge, old, value);
        match operation {
            RmwOp::Xchg => value,
            RmwOp::Add => self.add(old, value),
            RmwOp::Sub => self.sub(old, value),
            RmwOp::And => self.and(old, value),
            RmwOp::Nand => self.not(self.and(old, value)),
            RmwOp::Or => self.or(old, value),
            RmwOp::Xor => self.xor(old, value),
            RmwOp::Max => self.smax(old, value),
            RmwOp::Min => self.smin(old, value),
            RmwOp::UMax => self.binary(Intrinsic::Umax, old, value),
            RmwOp::UMin => self.umin(old, value),
            RmwOp::FAdd => self.fadd(old, value),
            RmwOp::FSub => self.fsub(old, value),
            RmwOp::FMax => self.binary(Intrinsic::Maxnum, old, value),
            RmwOp::FMin => self.binary(Intrinsic::Minnum, old, value),
            RmwOp::FMaximum => self.binary(Intrinsic::Maximum, old, value),
            RmwOp::FMinimum => self.binary(Intrinsic::Minimum, old, value),
            RmwOp::FMaximumNum => self.binary(Intrinsic::Maximumnum, old, value),
            RmwOp::FMinimumNum => self.binary(Intrinsic::Minimumnum, old, value),
            RmwOp::UIncWrap => self.select(is_at_least(), 0, self.add(old, 1)),
            RmwOp::UDecWrap => self.umin(self.sub(old, 1), value),
            RmwOp::USubCond => self.select(is_at_least(), self.sub(old, value), old),
            RmwOp::USubSat => self.binary(Intrinsic::UsubSat, old, value),
        }
    }
}
