//! Integer operations that the processor lacks, and integers of widths that it lacks.

mod bits;
mod division;
mod expand;
mod limbs;
mod promote;

use sloyd_ir::{Flags, Intrinsic, Opcode, Type};

use crate::build::Op;
use crate::driver::Legalizer;
use crate::forms::{Form, I128};
use crate::value::Val;

impl Legalizer<'_, '_> {
    /// Lowers an operation that is no cast. Vectors come here once they are in single registers, promoted, or masks.
    pub fn lower_integer(&self, op: Op, flags: Flags, ty: Type, operands: &[Val]) -> Val {
        let from = operands[0].ty;
        let lowered = match self.form(from) {
            _ if self.bits(from) == 1 => self.on_booleans(op, flags, ty, operands),
            Form::Promoted(lane) => self.in_wider_type(op, flags, ty, operands, self.cx.with_scalar(from, lane)),
            _ if matches!(op, Op::Inst(opcode) if opcode.is_int_division()) => Some(self.divide(op, flags, operands)),
            Form::Limbs => self.on_limbs(op, operands),
            _ if from == I128 => self.on_limbs(op, operands),
            _ if (from == Type::I8 || from == Type::I16) && is_bit_count(op) => {
                self.in_wider_type(op, flags, ty, operands, Type::I32)
            }
            _ => None,
        };
        match (lowered, op) {
            (Some(result), _) => result,
            (None, Op::Intrinsic(intrinsic)) => self.expand_integer(intrinsic, ty, operands),
            (None, _) => unreachable!("{op:?} is lowered at every type"),
        }
    }

    /// On one bit, arithmetic is logic.
    fn on_booleans(&self, op: Op, flags: Flags, ty: Type, operands: &[Val]) -> Option<Val> {
        use Intrinsic::{Smax, Smin, Umax, Umin};
        use sloyd_ir::Predicate::{Eq, Ne};
        let opcode = match op {
            Op::Inst(Opcode::And | Opcode::Mul) | Op::Intrinsic(Umin | Smax) => Opcode::And,
            Op::Inst(Opcode::Or) | Op::Intrinsic(Umax | Smin) => Opcode::Or,
            Op::Inst(Opcode::Xor | Opcode::Add | Opcode::Sub) | Op::Compare(Ne) => Opcode::Xor,
            Op::Compare(Eq) => return Some(self.not(self.xor(operands[0], operands[1]))),
            _ => return self.in_wider_type(op, flags, ty, operands, self.with_bits(ty, 8)),
        };
        let (left, right) = (operands[0], operands[1]);
        Some(if ty.is_vector() { self.combine_masks(opcode, left, right) } else { self.binary(opcode, left, right) })
    }
}

fn is_bit_count(op: Op) -> bool {
    matches!(op, Op::Intrinsic(Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop))
}
