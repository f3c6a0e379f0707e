//! Threading an operation over a select or a phi, where it comes to the same thing whichever value is chosen.
//!
//! ```text
//! (c ? 4 : 8) & 3   =>   0
//! ```

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, Inst, Opcode, Value};
use sloyd_rules::Op;

use super::Simplifier;
use crate::expr::Expr;

impl Simplifier<'_, '_> {
    /// `expr` has two operands.
    pub(super) fn thread(self, expr: &Expr) -> Option<Value> {
        if matches!(expr.op, Op::Inst(Opcode::Add | Opcode::Sub | Opcode::Xor)) {
            return None;
        }
        let function = self.facts.function;
        let find = |opcode| expr.operands().iter().find_map(|&operand| function.as_op(operand, opcode));
        let expr = expr.with_flags(expr.flags & Flags::FAST);
        find(Opcode::Select)
            .and_then(|select| self.over_select(expr, select))
            .or_else(|| self.over_phi(expr, find(Opcode::Phi)?))
    }

    fn over_select(self, expr: Expr, select: Inst) -> Option<Value> {
        let facts = self.facts;
        let cx = self.facts.function.cx;
        let [condition, x, y] = facts.operands_of(select.into(), Opcode::Select)?;
        let with = |arm: Value| expr.map(|operand| if operand == select { arm } else { operand });
        let simplified = |arm: Value, outcome: bool| {
            let is_condition = matches!(expr.op, Op::Compare(_))
                && Expr::of(facts.function, condition).is_some_and(|test| {
                    [Some(test), test.commuted()]
                        .into_iter()
                        .flatten()
                        .any(|test| test.with_flags(expr.flags) == with(arm))
                });
            if is_condition {
                Some(cx.splat(expr.ty, sloyd_ir::Const::bool(outcome)).into())
            } else {
                self.expr(with(arm))
            }
        };
        let first = simplified(x, true)?;
        let second = simplified(y, false)?;
        if first == second || facts.is_poison(first) {
            Some(second)
        } else if facts.is_poison(second) {
            Some(first)
        } else if (first, second) == (x, y) && facts.flags(select.into()).is_empty() {
            Some(select.into())
        } else {
            self.expr(Expr::new(Op::Inst(Opcode::Select), expr.ty, &[condition, first, second]))
        }
    }

    fn over_phi(self, expr: Expr, phi: Inst) -> Option<Value> {
        let function = self.facts.function;
        if self.nesting > 2
            || !expr.operands().iter().all(|&operand| operand == phi || self.is_available_at_phi(operand, phi))
        {
            return None;
        }
        let mut common = None;
        for (value, from) in function.incoming(phi).filter(|&(value, _)| value != phi) {
            let result = self.expr_at(
                function.terminator(from)?,
                expr.map(|operand| if operand == phi { value } else { operand }),
            )?;
            if *common.get_or_insert(result) != result {
                return None;
            }
        }
        common.filter(|&common| self.is_available_at_phi(common, phi))
    }
}
