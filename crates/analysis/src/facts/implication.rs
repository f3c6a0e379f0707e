//! Implied conditions: whether the outcome of one condition decides another.
//!
//! `x < 5` implies `x < 9` by ranges, and `a < b` implies `a != b` by the predicates alone.

use sloyd_ir::{Flags, Opcode, Predicate, Value};

use super::Facts;
use crate::{Inspect, Range};

type Comparison = (Predicate, Value, Value);

/// The ways in which two operands can compare that a predicate accepts, as a set of bits. For integers there are five:
/// equal, and less or greater as unsigned numbers combined with less or greater as signed ones.
fn outcomes(predicate: Predicate) -> u8 {
    use Predicate::*;
    match predicate {
        Eq => 0b00001,
        Ult => 0b00110,
        Ugt => 0b11000,
        Slt => 0b01010,
        Sgt => 0b10100,
        Ne | Ule | Uge | Sle | Sge => 0b11111 ^ outcomes(predicate.inverse()),
        float => float as u8,
    }
}

impl Facts<'_> {
    /// The outcome of `consequence` wherever `premise` has the outcome `holds`. An undef value that they share is
    /// taken to be the same in both.
    pub fn implies(self, premise: Value, holds: bool, consequence: Value) -> Option<bool> {
        if premise == consequence {
            return Some(holds);
        }
        if self.function.type_of(premise) != self.function.type_of(consequence) {
            return None;
        }
        let facts = self.deeper()?;
        if let Some(inner) = self.as_not(consequence) {
            return facts.implies(premise, holds, inner).map(|outcome| !outcome);
        }
        if let Some(inner) = self.as_not(premise) {
            return facts.implies(inner, !holds, consequence);
        }
        if let Some((opcode, left, right)) = self.as_logical(premise)
            && holds == (opcode == Opcode::And)
            && let Some(outcome) =
                facts.implies(left, holds, consequence).or_else(|| facts.implies(right, holds, consequence))
        {
            return Some(outcome);
        }
        if let Some((opcode, left, right)) = self.as_logical(consequence) {
            let decisive = opcode == Opcode::Or;
            let outcomes = [left, right].map(|side| facts.implies(premise, holds, side));
            return if outcomes.contains(&Some(decisive)) { Some(decisive) } else { outcomes[0].and(outcomes[1]) };
        }
        facts.implies_comparison(premise, holds, self.as_test(consequence)?)
    }

    /// A condition as a comparison, in its plainest form.
    fn as_test(self, condition: Value) -> Option<Comparison> {
        let Some((predicate, left, right)) = self.as_compare(condition) else {
            let [source] = self.operands_of(condition, Opcode::Trunc)?;
            if !self.flags(condition).intersects(Flags::NO_WRAP) {
                return None;
            }
            return Some((Predicate::Ne, source, self.function.cx.zero(self.function.type_of(source)).into()));
        };
        Some((predicate, left, right))
    }

    /// `x - y == 0` as `x == y`.
    fn without_difference(self, (predicate, left, right): Comparison) -> Option<Comparison> {
        let [a, b] = self.operands_of(left, Opcode::Sub)?;
        if predicate.is_equality() && self.is_zero(right) { Some((predicate, a, b)) } else { None }
    }

    /// Like [`Self::implies`], for a premise that is itself a comparison.
    pub fn implies_comparison(self, premise: Value, holds: bool, consequence: Comparison) -> Option<bool> {
        let (predicate, left, right) = self.as_test(premise)?;
        let known = (if holds { predicate } else { predicate.inverse() }, left, right);
        if predicate.is_float() != consequence.0.is_float()
            || self.function.type_of(left) != self.function.type_of(consequence.1)
        {
            return None;
        }
        let facts = self.with_consistent_undef();
        let by_operands = || match (self.without_difference(known), self.without_difference(consequence)) {
            (None, None) => None,
            (plain, asked) => facts.decide(plain.unwrap_or(known), asked.unwrap_or(consequence)),
        };
        facts.decide(known, consequence).or_else(by_operands).or_else(|| {
            let is_both = self.flags(premise).contains(Flags::SAMESIGN) && known.0.is_unsigned();
            if !is_both {
                return None;
            }
            facts.decide((known.0.to_signed(), left, right), consequence)
        })
    }

    fn decide(self, known: Comparison, (asked, left, right): Comparison) -> Option<bool> {
        let swapped = (known.0.swapped(), known.2, known.1);
        if let Some((predicate, ..)) = [known, swapped].into_iter().find(|&(_, a, b)| (a, b) == (left, right)) {
            let (possible, accepted) = (outcomes(predicate), outcomes(asked));
            if possible & !accepted == 0 || possible & accepted == 0 {
                return Some(possible & !accepted == 0);
            }
        }
        if asked.is_float() {
            return self.decide_floats(known, (asked, left, right));
        }
        let by_ranges = |known| self.decide_by_ranges(known, (asked, left, right));
        by_ranges(known).or_else(|| by_ranges(swapped)).or_else(|| {
            let follows =
                |asked| [known, swapped].into_iter().any(|known| self.follows_by_order(known, (asked, left, right)));
            if follows(asked) { Some(true) } else { follows(asked.inverse()).then_some(false) }
        })
    }

    /// Where both compare one float with a constant. Two constants cut the numbers into five parts, and NaN is a sixth.
    fn decide_floats(self, known: Comparison, asked: Comparison) -> Option<bool> {
        use Predicate::{FOeq, FOgt, FOlt, FUno};
        if known.1 != asked.1 || !self.keeps_subnormals() {
            return None;
        }
        let (first, second) = (self.float(known.2)?, self.float(asked.2)?);
        let [before, after] = match [FOlt, FOgt].map(|order| first.compare(order, second)) {
            [true, _] => [FOlt, FOgt],
            [_, true] => [FOgt, FOlt],
            _ => return None,
        };
        let parts = [(before, before), (FOeq, before), (after, before), (after, FOeq), (after, after), (FUno, FUno)];
        let accepts = |predicate, outcome| outcomes(predicate) & outcomes(outcome) != 0;
        let mut verdicts = parts.iter().filter(|part| accepts(known.0, part.0)).map(|part| accepts(asked.0, part.1));
        let verdict = verdicts.next()?;
        verdicts.all(|other| other == verdict).then_some(verdict)
    }

    /// Where both are about the same value, give or take a constant, and at least one has a constant bound.
    fn decide_by_ranges(self, known: Comparison, asked: Comparison) -> Option<bool> {
        let split = |value| self.with_constant(value, Opcode::Add).map_or((value, None), |(base, by)| (base, Some(by)));
        let ((base, known_offset), (other, asked_offset)) = (split(known.1), split(asked.1));
        if base != other && known.1 != other
            || self.int_width(base).is_none()
            || !known.2.is_const() && !asked.2.is_const()
        {
            return None;
        }
        let mut range = Range::allowed_by(known.0, &self.range(known.2))?;
        if let Some(offset) = known_offset
            && base == other
        {
            let reachable =
                Range::full(offset.width()).binary(Opcode::Add, self.flags(known.1), &Range::single(offset.clone()));
            range = range.refined(&reachable).offset(&offset.neg());
        }
        let shifted = |offset| range.binary(Opcode::Add, self.flags(asked.1), &Range::single(offset));
        asked_offset.map_or(range.clone(), shifted).compare(asked.0, &self.range(asked.2))
    }

    /// From `a < b` follows `c < d` if `c <= a` and `b <= d`.
    fn follows_by_order(self, (known, a, b): Comparison, (asked, c, d): Comparison) -> bool {
        use Predicate::*;
        let towards = match known {
            Ult | Ule => Ule,
            Ugt | Uge => Uge,
            Slt | Sle => Sle,
            Sgt | Sge => Sge,
            _ => return false,
        };
        let is_no_further = |near, far| near == far || self.is_ordered(towards, near, far);
        outcomes(known) & !outcomes(asked) == 0
            && (a == c || b == d || !d.is_const())
            && is_no_further(c, a)
            && is_no_further(b, d)
    }
}
