//! Decides integer comparisons: by ranges and known bits, by the structure of the operands (`x & y <=u x`), and by
//! dominating conditions.

use sloyd_ir::{Flags, Inst, Int, Intrinsic, Opcode, Predicate, Value};

use super::Facts;
use crate::{Inspect, KnownBits, Range};

impl Facts<'_> {
    /// The outcome of an integer comparison, where it is always the same. Each operand comes with its known bits.
    pub fn compare_known(
        self,
        predicate: Predicate,
        left: (Value, &KnownBits),
        right: (Value, &KnownBits),
    ) -> Option<bool> {
        let by_bits = || {
            if predicate.is_equality() && left.1.both(right.1).is_contradictory() {
                return Some(predicate == Predicate::Ne);
            }
            let range = |known| Range::from_known_bits(known, predicate.is_signed());
            if left.1.is_unknown() && right.1.is_unknown() {
                return None;
            }
            range(left.1).compare(predicate, &range(right.1))
        };
        let by_ranges = || {
            let ranges = self.int_width(left.0).map(|_| (self.range(left.0), self.range(right.0)))?;
            if ranges.0.is_full() {
                return None;
            }
            ranges.0.compare(predicate, &ranges.1)
        };
        by_bits()
            .or_else(by_ranges)
            .or_else(|| self.compare_with_zero(predicate, left, right.0))
            .or_else(|| self.compare_by_structure(predicate, left.0, right.0))
    }

    fn compare_with_zero(
        self,
        predicate: Predicate,
        (value, known): (Value, &KnownBits),
        bound: Value,
    ) -> Option<bool> {
        use Predicate::*;
        let is_one = || known.width() > 1 && self.int(bound).is_some_and(|bound| bound.is_one());
        let if_nonzero = match predicate {
            Eq | Ule | Ne | Ugt if self.is_zero(bound) => matches!(predicate, Ne | Ugt),
            Uge | Ult if is_one() => predicate == Uge,
            Sgt | Sle if known.is_non_negative() && self.is_zero(bound) => predicate == Sgt,
            Slt | Sge if known.is_non_negative() && is_one() => predicate == Sge,
            _ => return None,
        };
        self.is_nonzero(value).then_some(if_nonzero)
    }

    /// Decides a comparison by how one operand is made from the other, or by a settled comparison of them.
    pub fn compare_by_structure(self, predicate: Predicate, left: Value, right: Value) -> Option<bool> {
        let outcome = self.settled_comparison(predicate, left, right);
        if outcome.is_some() || right.is_const() && self.opcode(left) != Some(Opcode::Select) {
            return outcome;
        }
        if predicate.is_equality() {
            let is_below = |a, b| self.is_less(a, b, false, true) || self.is_less(a, b, true, true);
            let differ = self.differ_by_structure(left, right) || is_below(left, right) || is_below(right, left);
            return differ.then_some(predicate == Predicate::Ne);
        }
        let holds = |predicate| self.is_ordered(predicate, left, right);
        if holds(predicate) { Some(true) } else { holds(predicate.inverse()).then_some(false) }
    }

    /// The outcome of a comparison that follows from a dominating branch or an assumption.
    pub(super) fn settled_comparison(self, predicate: Predicate, left: Value, right: Value) -> Option<bool> {
        let mut outcome = None;
        for operand in [left, right].into_iter().filter(|operand| !operand.is_const()) {
            self.for_each_condition(operand, |test, holds| {
                outcome = outcome.or_else(|| self.implies_comparison(test, holds, (predicate, left, right)));
            });
        }
        outcome
    }

    /// The outcome of a condition that a dominating branch or an assumption has tested, or implies.
    pub fn dominated_outcome(self, condition: Value) -> Option<bool> {
        // A comparison that stands in this block has been asked already.
        let is_remote =
            |test: Inst| self.context.is_some_and(|at| self.function.block_of(at) != self.function.block_of(test));
        self.settled_outcome(condition).or_else(|| {
            let (predicate, left, right) = self.as_icmp(condition)?;
            if !condition.as_inst().is_some_and(is_remote) {
                return None;
            }
            self.settled_comparison(predicate, left, right)
        })
    }

    pub(super) fn is_ordered(self, predicate: Predicate, left: Value, right: Value) -> bool {
        use Predicate::*;
        let signed = predicate.is_signed();
        let strict = matches!(predicate, Ult | Slt | Ugt | Sgt);
        match predicate {
            Ult | Ule | Slt | Sle => self.is_less(left, right, signed, strict),
            Ugt | Uge | Sgt | Sge => self.is_less(right, left, signed, strict),
            _ => false,
        }
    }

    /// Whether `low < high`, or without `strict` whether `low <= high`, by a short chain of operations that each
    /// only lower the one or raise the other.
    fn is_less(self, low: Value, high: Value, signed: bool, strict: bool) -> bool {
        if let (Some(low), Some(high)) = (self.int(low), self.int(high)) {
            let order = if signed { low.cmp_signed(&high) } else { low.cmp_unsigned(&high) };
            return order.is_lt() || !strict && order.is_eq();
        }
        if low == high {
            return !strict && self.is_stable(low);
        }
        if let Some((base, order)) = self.compare_offsets(low, high, signed) {
            return (order.is_lt() || !strict && order.is_eq()) && self.is_stable(base);
        }
        let Some(facts) = self.deeper().and_then(Self::deeper).and_then(Self::deeper) else { return false };
        let below = |above, gap: bool| facts.is_less(above, high, signed, strict && !gap);
        let above = |below, gap: bool| facts.is_less(low, below, signed, strict && !gap);
        facts.any_upper_bound(low, signed, below) || facts.any_lower_bound(high, signed, above)
    }

    /// For `base + a` and `base + b` that do not wrap: the base, and how `a` compares with `b`.
    fn compare_offsets(self, a: Value, b: Value, signed: bool) -> Option<(Value, std::cmp::Ordering)> {
        let split = |value| {
            let no_wrap = self.flags(value).intersects(Flags::DISJOINT | if signed { Flags::NSW } else { Flags::NUW });
            let parts = self.with_constant(value, Opcode::Add).or_else(|| self.with_constant(value, Opcode::Or));
            match parts {
                Some(parts) if no_wrap => parts,
                _ => (value, Int::zero(self.width(value))),
            }
        };
        let ((base, a), (other, b)) = (split(a), split(b));
        if base != other {
            return None;
        }
        Some((base, if signed { a.cmp_signed(&b) } else { a.cmp_unsigned(&b) }))
    }

    /// Whether `holds` of an operand that is no less than `value`. It is also told if that one is strictly greater.
    fn any_upper_bound(self, value: Value, signed: bool, holds: impl Fn(Value, bool) -> bool) -> bool {
        let Some(inst) = value.as_inst() else { return false };
        let data = &self.function[inst];
        let operands = self.function.body.operands(inst);
        let (first, second) = (|| holds(operands[0], false), || holds(operands[1], false));
        match (data.opcode, self.function.intrinsic(inst), signed) {
            (Opcode::And, _, false) | (_, Some(Intrinsic::Umin), false) | (_, Some(Intrinsic::Smin), true) => {
                first() || second()
            }
            (opcode @ (Opcode::LShr | Opcode::UDiv), _, false) => {
                let shrinks =
                    self.int(operands[1]).is_some_and(|by| by.active_bits() > u32::from(opcode == Opcode::UDiv));
                first() || shrinks && holds(operands[0], true) && self.is_nonzero(operands[0])
            }
            (_, Some(Intrinsic::UsubSat), false) => first(),
            (Opcode::URem, _, false) => holds(operands[1], true) || first(),
            (Opcode::URem, _, true) => holds(operands[1], true) && self.is_non_negative(operands[1]),
            (Opcode::Sub, _, false) => data.flags.contains(Flags::NUW) && first(),
            (Opcode::Sub, _, true) => data.flags.contains(Flags::NSW) && first() && self.is_non_negative(operands[1]),
            (Opcode::And, _, true) => first() && self.known_bits(operands[1]).is_negative(),
            _ => false,
        }
    }

    fn any_lower_bound(self, value: Value, signed: bool, holds: impl Fn(Value, bool) -> bool) -> bool {
        let Some(inst) = value.as_inst() else { return false };
        let data = &self.function[inst];
        let operands = self.function.body.operands(inst);
        let either = || holds(operands[0], false) || holds(operands[1], false);
        let raised = |base: usize| holds(operands[base], false) && self.is_non_negative(operands[1 - base]);
        match (data.opcode, self.function.intrinsic(inst), signed) {
            (Opcode::Or, _, false) | (_, Some(Intrinsic::Umax | Intrinsic::UaddSat), false) => either(),
            (_, Some(Intrinsic::Smax), true) => either(),
            (Opcode::Add, _, false) => data.flags.contains(Flags::NUW) && either(),
            (Opcode::Mul, _, false) => {
                let scaled = |base: usize| holds(operands[base], false) && self.is_nonzero(operands[1 - base]);
                data.flags.contains(Flags::NUW) && (scaled(0) || scaled(1))
            }
            (Opcode::Shl, _, false) => data.flags.contains(Flags::NUW) && holds(operands[0], false),
            (Opcode::Add, _, true) => data.flags.contains(Flags::NSW) && (raised(0) || raised(1)),
            (Opcode::Or, _, true) => raised(0) || raised(1),
            _ => false,
        }
    }
}
