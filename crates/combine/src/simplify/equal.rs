//! Operations whose operands are equal because of a condition.

use sloyd_analysis::{Inspect, KnownBits};
use sloyd_ir::{Flags, Opcode, Predicate, Value};

use super::Simplifier;
use crate::expr::Expr;

impl Simplifier<'_, '_> {
    /// `x - y` and its like, behind a branch on `x == y`.
    pub(super) fn with_equal_operands(self, opcode: Opcode, expr: &Expr) -> Option<Value> {
        let (facts, function, &[left, right]) = (self.facts, self.facts.function, expr.operands()) else { return None };
        let is_shared = |value: Value| !value.is_const() && !function.has_one_use(value);
        if matches!(opcode, Opcode::Add | Opcode::Mul | Opcode::Shl)
            || left == right
            || !is_shared(right)
            || !is_shared(left)
        {
            return None;
        }
        let settles = |user| {
            let (predicate, a, b) = facts.as_icmp(user).filter(|(predicate, ..)| predicate.is_equality())?;
            (a == left || b == left)
                .then(|| facts.settled_outcome(user))?
                .filter(|&holds| holds == (predicate == Predicate::Eq))
        };
        function.users(right).take(8).find_map(|user| settles(user.into()))?;
        self.binary(opcode, right, right)
    }

    /// A choice between `x` and `x` with some bits set or cleared, where one outcome shows that they are so already.
    pub(super) fn select_by_bits(self, expr: &Expr) -> Option<Value> {
        let (facts, &[condition, if_true, if_false]) = (self.facts, expr.operands()) else { return None };
        [(if_true, if_false), (if_false, if_true)].into_iter().find_map(|(plain, masked)| {
            let opcode = facts.opcode(masked).filter(|opcode| matches!(opcode, Opcode::And | Opcode::Or))?;
            let constant =
                facts.other_operand(masked, opcode, plain).filter(|&constant| facts.is_well_defined(constant))?;
            let mask = facts.int(constant)?;
            [(true, if_false), (false, if_true)].into_iter().find_map(|(outcome, other)| {
                let mut known = KnownBits::unknown(mask.width());
                facts.learn_bits(plain, condition, outcome, &mut known);
                let agree = if opcode == Opcode::And {
                    mask.or(&known.zeros).is_all_ones()
                } else {
                    mask.is_subset_of(&known.ones)
                };
                if agree && (other == plain || !facts.flags(masked).contains(Flags::DISJOINT)) {
                    Some(other)
                } else {
                    None
                }
            })
        })
    }
}
