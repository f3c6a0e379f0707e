//! Whether a value is a power of two.
//!
//! A bounded walk up the operands, through those operations that keep it one: `1 << x` is, and so is its `zext`.

use sloyd_ir::{AttrKind, ConstKind, Flags, Inst, Int, Intrinsic, Opcode, Value};

use super::Facts;
use crate::{Inspect, Range};

impl Facts<'_> {
    /// Whether an integer has exactly one bit set, or with `or_zero` at most one.
    pub fn is_pow2(self, value: Value, or_zero: bool) -> bool {
        let cx = self.function.cx;
        let fits = |int: Int| int.is_power_of_two() || or_zero && int.is_zero();
        match value.as_const().map(|constant| cx.const_kind(constant)) {
            Some(ConstKind::Aggregate(lanes)) => {
                lanes.iter().all(|&lane| cx.is_poison(lane) || cx.as_int(lane).is_some_and(fits))
            }
            Some(_) => self.int(value).is_some_and(fits),
            None => {
                let mut found = or_zero && self.width(value) == 1;
                self.for_each_condition(value, |test, outcome| {
                    found = found || self.counts_one_bit(value, test, outcome, or_zero)
                });
                found
                    || value
                        .as_inst()
                        .zip(self.deeper())
                        .is_some_and(|(inst, facts)| facts.is_pow2_instruction(inst, or_zero))
            }
        }
    }

    fn counts_one_bit(self, value: Value, test: Value, outcome: bool, or_zero: bool) -> bool {
        let counts = self.as_icmp(test).and_then(|(predicate, count, bound)| {
            self.as_intrinsic(count).filter(|&call| call == (Intrinsic::Ctpop, &[value][..]))?;
            Range::satisfying(if outcome { predicate } else { predicate.inverse() }, &self.int(bound)?)
        });
        counts.is_some_and(|counts| {
            counts.last().is_one() && (counts.first().is_one() || or_zero && counts.first().is_zero())
        })
    }

    fn is_pow2_instruction(self, inst: Inst, or_zero: bool) -> bool {
        let data = &self.function[inst];
        let operands = self.function.body.operands(inst);
        let of = |index: usize| self.is_pow2(operands[index], or_zero);
        let keeps_bit = or_zero || data.flags.intersects(Flags::NO_WRAP | Flags::EXACT);
        let first_is = |test: fn(&Int) -> bool| self.int(operands[0]).is_some_and(|first| test(&first));
        match data.opcode {
            Opcode::ZExt => of(0),
            Opcode::Trunc => or_zero && of(0),
            Opcode::Shl => first_is(Int::is_one) || keeps_bit && of(0),
            Opcode::LShr => first_is(Int::is_signed_min) || keeps_bit && of(0),
            Opcode::UDiv => data.flags.contains(Flags::EXACT) && of(0),
            Opcode::Mul => keeps_bit && of(1) && of(0),
            Opcode::And => {
                let is_lowest_bit = |a: usize, b: usize| {
                    self.as_neg(operands[a]) == Some(operands[b])
                        && self.is_stable(operands[b])
                        && (or_zero || self.is_nonzero(operands[b]))
                };
                or_zero && (of(1) || of(0)) || is_lowest_bit(0, 1) || is_lowest_bit(1, 0)
            }
            Opcode::Add => {
                let is_mask =
                    self.operands_of(operands[0], Opcode::LShr).is_some_and(|[ones, _]| self.is_all_ones(ones));
                is_mask
                    && (or_zero || data.flags.contains(Flags::NUW))
                    && self.int(operands[1]).is_some_and(|int| int.is_one())
            }
            Opcode::Select => of(1) && of(2),
            Opcode::Phi => self.is_pow2_phi(inst, or_zero),
            Opcode::Call => match self.function.intrinsic(inst) {
                Some(Intrinsic::Umin | Intrinsic::Umax | Intrinsic::Smin | Intrinsic::Smax) => of(1) && of(0),
                Some(Intrinsic::Bswap | Intrinsic::Bitreverse) => of(0),
                Some(Intrinsic::Fshl | Intrinsic::Fshr) => {
                    operands[0] == operands[1] && self.is_stable(operands[0]) && of(0)
                }
                Some(Intrinsic::Vscale) => self.function.has_attr(AttrKind::VScaleRange),
                _ => false,
            },
            _ => false,
        }
    }

    fn is_pow2_phi(self, phi: Inst, or_zero: bool) -> bool {
        let by_induction = self.recurrence(phi).is_some_and(|(start, from, step, amount)| {
            let keeps_bit = or_zero || !self.function[step].flags.is_empty();
            let is_positive = self.int(start).is_some_and(|start| start.is_positive());
            let stays = match self.function[step].opcode {
                Opcode::Shl | Opcode::LShr => true,
                Opcode::AShr => is_positive,
                Opcode::SDiv => {
                    is_positive && self.int(amount).is_some_and(|by| by.is_power_of_two() && by.is_positive())
                }
                Opcode::Mul | Opcode::UDiv => self.at(step).is_pow2(amount, false),
                _ => false,
            };
            keeps_bit && stays && self.leaving(from).is_pow2(start, or_zero)
        });
        by_induction
            || self.depth < super::MAX_DEPTH && self.all_incoming(phi, |facts, value| facts.is_pow2(value, or_zero))
    }
}
