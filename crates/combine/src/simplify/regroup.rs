//! Operations that simplify once their terms are grouped another way.

use sloyd_analysis::Inspect;
use sloyd_ir::{Opcode, Value};

use super::Simplifier;
use crate::expr::Expr;

impl Simplifier<'_, '_> {
    pub(super) fn regroup(self, opcode: Opcode, expr: &Expr) -> Option<Value> {
        let (left, right) = (expr.operands()[0], expr.operands()[1]);
        let either_way = |fold: &dyn Fn(Value, Value) -> Option<Value>| fold(left, right).or_else(|| fold(right, left));
        match opcode {
            _ if self.nesting > 2 => None,
            Opcode::Sub => self.regroup_difference(left, right),
            _ if !opcode.is_commutative() => None,
            _ => either_way(&|inner, other| self.reassociate(opcode, inner, other)).or_else(|| {
                let over: &[Opcode] = match opcode {
                    Opcode::And => &[Opcode::Or, Opcode::Xor],
                    Opcode::Or => &[Opcode::And],
                    Opcode::Mul => &[Opcode::Add],
                    _ => &[],
                };
                over.iter().find_map(|&over| either_way(&|inner, other| self.distribute(opcode, over, inner, other)))
            }),
        }
    }

    /// `(a op b) op c`, where `c` simplifies with one of the others and the result with the rest.
    fn reassociate(self, opcode: Opcode, inner: Value, c: Value) -> Option<Value> {
        let [a, b] = self.facts.operands_of(inner, opcode)?;
        [(a, b), (b, a)].into_iter().find_map(|(kept, joined)| match self.binary(opcode, joined, c)? {
            same if same == joined => Some(inner),
            value => self.binary(opcode, kept, value),
        })
    }

    /// `(a over b) op c`, as `(a op c) over (b op c)`. That uses `c` twice, so it must not be undef.
    fn distribute(self, opcode: Opcode, over: Opcode, inner: Value, c: Value) -> Option<Value> {
        let [a, b] = self.facts.operands_of(inner, over)?;
        if c.is_const() && !self.facts.is_not_undef(c) {
            return None;
        }
        let (left, right) = (self.binary(opcode, a, c)?, self.binary(opcode, b, c)?);
        if (left, right) == (a, b) || (left, right) == (b, a) { Some(inner) } else { self.binary(over, left, right) }
    }

    fn regroup_difference(self, left: Value, right: Value) -> Option<Value> {
        use Opcode::{Add, Sub};
        let parts = |value, opcode| self.facts.operands_of(value, opcode).into_iter();
        let either_order = |value| parts(value, Add).flat_map(|[a, b]| [(a, b), (b, a)]);
        (either_order(left).find_map(|(a, b)| self.binary(Add, a, self.binary(Sub, b, right)?)))
            .or_else(|| either_order(right).find_map(|(a, b)| self.binary(Sub, self.binary(Sub, left, a)?, b)))
            .or_else(|| parts(right, Sub).find_map(|[a, b]| self.binary(Add, self.binary(Sub, left, a)?, b)))
    }
}
