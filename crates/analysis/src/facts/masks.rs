//! Whether the set bits of an integer are all below its clear ones, or all above.

use sloyd_ir::{ConstKind, Inst, Int, Intrinsic, Opcode, Value};

use super::Facts;
use crate::Inspect;

impl Facts<'_> {
    /// Whether an integer is like `0b0011`, or if `high` like `0b1100`. Zero and all ones are both.
    pub fn is_mask(self, value: Value, high: bool) -> bool {
        let cx = self.function.cx;
        let fits =
            |int: Int| Some(if high { int.not() } else { int }).is_some_and(|low| low.is_zero() || low.is_mask());
        match value.as_const().map(|constant| cx.const_kind(constant)) {
            Some(ConstKind::Aggregate(lanes)) => {
                lanes.iter().all(|&lane| cx.is_poison(lane) || cx.as_int(lane).is_some_and(fits))
            }
            Some(_) => self.int(value).is_some_and(fits),
            None => {
                value.as_inst().zip(self.deeper()).is_some_and(|(inst, facts)| facts.is_mask_instruction(inst, high))
            }
        }
    }

    fn is_mask_instruction(self, inst: Inst, high: bool) -> bool {
        let operands = self.function.body.operands(inst);
        let of = |index: usize| self.is_mask(operands[index], high);
        // `x ^ (x - 1)` reaches up to the lowest set bit of `x`; `x ^ -x` and `x | -x` reach down to it.
        let meets_lowest_bit = || {
            [(operands[0], operands[1]), (operands[1], operands[0])].into_iter().any(|(base, other)| {
                let decrements = || self.with_constant(other, Opcode::Add).filter(|(_, by)| by.is_all_ones());
                let source = if high { self.as_neg(other) } else { decrements().map(|(source, _)| source) };
                source == Some(base) && self.is_stable(base)
            })
        };
        match self.function[inst].opcode {
            Opcode::ZExt | Opcode::LShr => !high && of(0),
            Opcode::Shl => high && of(0),
            Opcode::SExt | Opcode::AShr => of(0),
            Opcode::And => of(1) && of(0),
            Opcode::Or => high && meets_lowest_bit() || of(1) && of(0),
            Opcode::Xor if self.is_all_ones(operands[1]) => self.is_mask(operands[0], !high),
            Opcode::Xor => meets_lowest_bit(),
            Opcode::Add => !high && self.is_all_ones(operands[1]) && self.is_pow2(operands[0], true),
            Opcode::Sub => high && self.is_zero(operands[0]) && self.is_pow2(operands[1], true),
            Opcode::Select => of(1) && of(2),
            Opcode::Call => match self.function.intrinsic(inst) {
                Some(Intrinsic::Umin | Intrinsic::Umax | Intrinsic::Smin | Intrinsic::Smax) => of(1) && of(0),
                Some(Intrinsic::Bitreverse) => self.is_mask(operands[0], !high),
                _ => false,
            },
            _ => false,
        }
    }
}
