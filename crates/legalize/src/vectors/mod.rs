//! Lane-wise operations on vectors: split into registers, or where there is no better way, unrolled into scalars.

mod idioms;
mod intrinsics;
mod lanes;
mod masked;
mod masks;
mod shifts;
mod shuffle;

use sloyd_ir::{Detail, Flags, Opcode, Type};

pub use idioms::Idiom;

use crate::build::Op;
use crate::driver::Legalizer;
use crate::floats::math_function;
use crate::forms::Form;
use crate::value::{Val, Vals};

impl Legalizer<'_, '_> {
    /// Lowers what is special to vectors. It leaves promoted elements, and operations on single registers, to the
    /// expansions that scalars have too.
    pub fn lower_vector(&self, op: Op, flags: Flags, ty: Type, operands: &[Val]) -> Option<Val> {
        let first = operands[0];
        let (from, to) = (self.form(first.ty), self.form(ty));
        if from == Form::Scalars || to == Form::Scalars || self.is_done_by_lane(op, ty, operands) {
            return Some(self.unroll(op, flags, ty, operands));
        }
        match (op, from, to) {
            (Op::Inst(opcode @ (Opcode::ZExt | Opcode::SExt)), Form::Mask, _) => {
                Some(self.extend_mask(opcode, first, ty))
            }
            (Op::Inst(Opcode::Trunc), _, Form::Mask) => Some(self.truncate_to_mask(first, ty)),

            (_, Form::Promoted(_) | Form::Mask, _) | (_, _, Form::Promoted(_)) => None,
            (Op::Inst(_) | Op::Intrinsic(_), _, Form::Mask) => None,
            (Op::Inst(Opcode::Trunc), Form::Registers(_), _) if self.part_count(first.ty) > 1 => {
                Some(self.truncate_registers(flags, first, ty))
            }
            (_, Form::Registers(_), _) | (_, _, Form::Registers(_)) => Some(self.split(op, flags, ty, operands)),
            (Op::Compare(_), ..) => {
                let (comparison, lanes) =
                    (self.emit_op(op, flags, ty, operands), self.with_bits(ty, self.bits(first.ty)));
                Some(self.mask(self.emit(Opcode::SExt, lanes, &[comparison], Flags::empty(), Detail::None)))
            }
            (Op::Inst(opcode), ..) if opcode.is_shift() => Some(self.shift_lanes(opcode, first, operands[1])),
            _ => None,
        }
    }

    /// Whether the operation will end as one for each lane. That is found before padding adds lanes, which would waste
    /// calls or divide by zero.
    fn is_done_by_lane(&self, op: Op, ty: Type, operands: &[Val]) -> bool {
        match op {
            Op::Inst(opcode) if opcode.is_int_division() => {
                !self.divides_vectors(operands[1]) || self.bits(ty) > 32 && !self.is_in_registers(ty)
            }
            Op::Intrinsic(sloyd_ir::Intrinsic::Round) if self.is_in_registers(ty) => {
                self.is_done_by_lane(sloyd_ir::Intrinsic::Trunc.into(), ty, operands)
            }
            _ if math_function(op).is_none() || self.bits(operands[0].ty) == 16 => false,
            _ if operands[0].ty != ty || !self.is_in_registers(ty) => true,
            _ => !self.is_native(op, self.register_type(ty), &[self.zero(self.register_type(ty))]),
        }
    }

    pub fn unroll(&self, op: Op, flags: Flags, ty: Type, operands: &[Val]) -> Val {
        let lane = |lane: u32| {
            let scalars: Vals = operands.iter().map(|&operand| self.extract(operand, lane)).collect();
            self.apply(op, flags, self.cx.scalar_type(ty), &scalars)
        };
        self.pack(&(0..self.lane_count(ty)).map(lane).collect::<Vals>())
    }

    /// Does an operation on as many lanes at a time as its widest type has in a register.
    fn split(&self, op: Op, flags: Flags, ty: Type, operands: &[Val]) -> Val {
        let count = self.lane_count(ty);
        let lanes = self.register_lanes(self.bits(ty).max(self.bits(operands[0].ty)), count);
        let piece = |start: u32| {
            let pieces: Vals = operands.iter().map(|&operand| self.subvector(operand, start, lanes)).collect();
            self.apply(op, flags, self.with_lanes(ty, lanes), &pieces)
        };
        self.concatenate(&(0..count).step_by(lanes as usize).map(piece).collect::<Vals>(), count)
    }

    /// Halves the lanes step by step, so that each step packs two registers into one.
    fn truncate_registers(&self, mut flags: Flags, mut value: Val, to: Type) -> Val {
        let halved = self.with_bits(to, self.bits(value.ty) / 2);
        // Packing is cheapest for lanes that are known to fit. Clearing them once serves both steps.
        if flags.is_empty() && (self.bits(value.ty), self.bits(to)) == (32, 8) {
            (value, flags) = (self.and(value, 0xff), Flags::NUW);
        }
        let fits_signed = if halved != to && flags.contains(Flags::NUW) { Flags::NSW } else { flags };
        let packed = self.split(Opcode::Trunc.into(), fits_signed, halved, &[value]);
        self.apply(Opcode::Trunc.into(), flags, to, &[packed])
    }

    pub fn register_type(&self, ty: Type) -> Type {
        self.with_lanes(ty, self.register_lanes(self.bits(ty), self.lane_count(ty)))
    }

    pub fn registers(&self, value: Val) -> Vals {
        if self.is_legal(value.ty) { [value][..].into() } else { self.parts(value) }
    }

    pub fn join_registers(&self, ty: Type, registers: &[Val]) -> Val {
        if self.is_legal(ty) { registers[0] } else { self.join(ty, registers) }
    }
}
