//! Whether two values are known not to be equal, as `x` and `x + 1` are.

use sloyd_ir::{Flags, Int, Opcode, Predicate, Value};

use super::Facts;
use crate::Inspect;

impl Facts<'_> {
    /// Whether two integers or pointers are unequal.
    pub fn differ(self, a: Value, b: Value) -> bool {
        if a == b {
            return false;
        }
        if self.is_zero(a) || self.is_zero(b) {
            return self.is_nonzero(if self.is_zero(a) { b } else { a });
        }
        let by_bits = || {
            let right = self.known_bits(b);
            !right.is_unknown() && right.both(&self.known_bits(a)).is_contradictory()
        };
        self.differ_by_structure(a, b) || self.int_width(a).is_some() && by_bits() || self.are_settled_apart(a, b)
    }

    pub(super) fn are_settled_apart(self, a: Value, b: Value) -> bool {
        !a.is_const() && !b.is_const() && self.settled_comparison(Predicate::Ne, a, b) == Some(true)
    }

    pub(super) fn differ_by_structure(self, a: Value, b: Value) -> bool {
        let Some(facts) = self.deeper() else { return false };
        facts.moves_away(a, b)
            || facts.moves_away(b, a)
            || facts.through_injection(a, b).is_some_and(|(a, b)| facts.differ(a, b))
            || [(a, b), (b, a)].into_iter().any(|(choice, other)| {
                let arms = self.operands_of(choice, Opcode::Select);
                self.depth < 2 && arms.is_some_and(|[_, x, y]| facts.differ(x, other) && facts.differ(y, other))
            })
    }

    /// Whether `result` is an operation on `base` that cannot leave it as it is.
    fn moves_away(self, result: Value, base: Value) -> bool {
        let Some(opcode) = self.opcode(result).filter(|opcode| opcode.is_binary()) else { return false };
        let (Some(other), flags) = (self.other_operand(result, opcode, base), self.flags(result)) else { return false };
        let scales = |identity: i64| {
            let changes = self.int(other).is_some_and(|by| by != Int::from_i64(by.width(), identity));
            flags.intersects(Flags::NO_WRAP) && changes && self.is_nonzero(base)
        };
        let moves = match opcode {
            Opcode::Add | Opcode::Sub | Opcode::Xor => self.is_nonzero(other),
            Opcode::Or => flags.contains(Flags::DISJOINT) && self.is_nonzero(other),
            Opcode::Mul => scales(1),
            Opcode::Shl => scales(0),
            Opcode::LShr | Opcode::UDiv => {
                let least = u32::from(opcode == Opcode::UDiv);
                self.int(other).is_some_and(|by| by.active_bits() > least) && self.is_nonzero(base)
            }
            _ => false,
        };
        moves && self.is_stable(base)
    }

    /// The `x` and `y` of `f(x)` and `f(y)`, where `f` gives different results for different operands.
    fn through_injection(self, a: Value, b: Value) -> Option<(Value, Value)> {
        let opcode = self.opcode(a).filter(|&opcode| self.opcode(b) == Some(opcode))?;
        let left = self.function.body.operands(a.as_inst()?);
        let right = self.function.body.operands(b.as_inst()?);
        let is_exact = (self.flags(a) & self.flags(b)).intersects(Flags::NO_WRAP | Flags::EXACT | Flags::DISJOINT);
        let apart = |shared: usize, other: usize| {
            if left[shared] != right[other] || !self.is_stable(left[shared]) {
                return None;
            }
            Some((left[1 - shared], right[1 - other]))
        };
        match opcode {
            Opcode::ZExt | Opcode::SExt => {
                Some((left[0], right[0])).filter(|&(x, y)| self.function.type_of(x) == self.function.type_of(y))
            }
            Opcode::Or if !is_exact => None,
            Opcode::Add | Opcode::Xor | Opcode::Or => apart(0, 0).or(apart(1, 1)).or(apart(0, 1)).or(apart(1, 0)),
            Opcode::Sub => apart(0, 0).or(apart(1, 1)),
            Opcode::Mul if is_exact && self.is_nonzero(left[1]) => apart(1, 1),
            Opcode::Shl | Opcode::LShr | Opcode::AShr if is_exact => apart(1, 1),
            _ => None,
        }
    }
}
