//! Sign bits: how many leading bits of an integer are copies of its sign. `sext i8 %x to i32` has at least 25.

use sloyd_ir::{ConstKind, Inst, Intrinsic, Opcode, Value};

use super::Facts;
use crate::Inspect;

impl Facts<'_> {
    /// At least 1.
    pub fn sign_bits(self, value: Value) -> u32 {
        match self.structural_sign_bits(value) {
            all if all == self.width(value) => all,
            some => some.max(self.known_bits(value).sign_bits()),
        }
    }

    /// Those that follow from how the value is made. Its known bits may show more.
    pub fn structural_sign_bits(self, value: Value) -> u32 {
        let cx = self.function.cx;
        let found = match value.as_const().map(|constant| cx.const_kind(constant)) {
            Some(ConstKind::Aggregate(lanes)) => {
                let defined = lanes.iter().filter(|&&lane| !cx.is_poison(lane));
                defined.map(|&lane| cx.as_int(lane).map_or(1, |int| int.sign_bits())).min()
            }
            Some(_) => self.int(value).map(|int| int.sign_bits()),
            None => value.as_inst().zip(self.deeper()).and_then(|(inst, facts)| facts.instruction_sign_bits(inst)),
        };
        found.unwrap_or(1).clamp(1, self.width(value))
    }

    fn instruction_sign_bits(self, inst: Inst) -> Option<u32> {
        let operands = self.function.body.operands(inst);
        let width = self.int_width(inst.into())?;
        let of = |index: usize| self.sign_bits(operands[index]);
        let least = |a: usize, b: usize| Some(of(b)).filter(|&bits| bits > 1).map(|bits| bits.min(of(a)));
        let amount = || self.int(operands[1]).map(|amount| amount.clamp_to(width));
        match self.function[inst].opcode {
            Opcode::SExt => Some(width - self.width(operands[0]) + of(0)),
            Opcode::Trunc => of(0).checked_sub(self.width(operands[0]) - width),
            Opcode::AShr => Some(of(0) + amount().unwrap_or(0)),
            Opcode::Shl => amount().and_then(|amount| of(0).checked_sub(amount)),
            Opcode::SDiv => self.int(operands[1]).filter(|by| by.is_positive()).map(|by| of(0) + by.active_bits() - 1),
            Opcode::SRem => {
                let divisor = self.int(operands[1]).filter(|by| by.is_positive());
                Some(of(0).max(divisor.map_or(1, |by| by.add_i64(-1).leading_zeros())))
            }
            Opcode::And | Opcode::Or | Opcode::Xor => least(0, 1),
            Opcode::Select => least(1, 2),
            // Negating or decrementing a number that is not negative carries nothing into its sign bits.
            Opcode::Sub if self.is_zero(operands[0]) => self.small_step_sign_bits(operands[1]),
            Opcode::Add if self.is_all_ones(operands[1]) => self.small_step_sign_bits(operands[0]),
            Opcode::Add | Opcode::Sub => least(0, 1).map(|bits| bits - 1),
            Opcode::Mul => Some(of(1)).filter(|&bits| bits > 1).and_then(|bits| (bits + of(0)).checked_sub(width + 1)),
            Opcode::Phi if operands.len() <= 4 && self.depth < super::MAX_DEPTH => {
                self.function.incoming(inst).map(|(value, from)| self.leaving(from).sign_bits(value)).min()
            }
            Opcode::ExtractElement => Some(of(0)),
            // The parts of a lane that is all sign bits are so too.
            Opcode::BitCast => self
                .int_width(operands[0])
                .filter(|&whole| whole.is_multiple_of(width) && of(0) == whole)
                .map(|_| width),
            Opcode::Call => match self.function.intrinsic(inst)? {
                Intrinsic::Abs => Some(of(0) - 1),
                Intrinsic::Scmp | Intrinsic::Ucmp => Some(width - 1),
                Intrinsic::Smin | Intrinsic::Smax => {
                    let (low, high) = self.range(inst.into()).bounds(true);
                    Some(low.sign_bits().min(high.sign_bits()).max(least(0, 1).unwrap_or(1)))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn small_step_sign_bits(self, operand: Value) -> Option<u32> {
        let known = self.known_bits(operand);
        let bits = self.structural_sign_bits(operand).max(known.sign_bits());
        Some(if known.umax().active_bits() <= 1 && known.width() > 1 {
            known.width()
        } else {
            bits - u32::from(!known.is_non_negative())
        })
    }
}
