//! Runs rules: walks the decision tree for the cases that have an expression's shape, then tries each in order.

mod bind;
mod choices;
mod evaluate;
mod instantiate;
mod query;

use sloyd_analysis::{Facts, Inspect, uniform_lane};
use sloyd_ir::{Const, ConstKind, Function, Value};
use sloyd_rules::{Candidate, Edge, Goal, MAX_POSITIONS, Op, TreeNode};
use smallvec::SmallVec;

pub use bind::Match;
pub use query::{Memo, is_min_max_pattern, should_retype};

use crate::Options;
use crate::expr::Expr;

/// Gives `accept` each case that applies to `expr`, in order, until it takes one. `inst` is the instruction that
/// computes `expr`, if there is one.
pub fn find<'o, T>(
    options: &'o Options,
    goal: Goal,
    (facts, memo): (Facts<'_>, &Memo),
    (expr, inst): (&Expr, Option<Value>),
    mut accept: impl FnMut(&Match<'o, '_>) -> Option<T>,
) -> Option<T> {
    // Such rules only choose among results that the source could have, so they may choose for undef too.
    let only_chooses = goal == Goal::Simplify || matches!(expr.op, Op::Compare(_) | Op::Inst(sloyd_ir::Opcode::Select));
    let on_truths = facts.int_width(expr.operands()[expr.op.subject()]) == Some(1);
    let only_chooses = only_chooses || expr.op == Op::Inst(sloyd_ir::Opcode::And) && on_truths;
    let facts = if only_chooses { facts.with_consistent_undef() } else { facts };
    options.tables().find_map(|table| {
        let tree = table.tree(goal, on_truths, expr.op)?;
        let mut walk = Walk::new(facts.function, expr);
        walk.enter(tree, expr, 0, 1);
        let candidates = &mut walk.found[..];
        candidates.sort_unstable();
        let mut attempt = Match::new(table.case(candidates.first()?.case()), facts, memo, *expr, inst);
        candidates.iter().find_map(|&candidate| {
            if !attempt.try_case(table.case(candidate.case()), candidate) {
                return None;
            }
            accept(&attempt)
        })
    })
}

/// A walk over all the paths of a tree that an expression fits.
struct Walk<'a> {
    function: Function<'a>,
    /// The values still to be read, the next one last.
    pending: [Value; MAX_POSITIONS],
    /// The value at each position of the current path.
    seen: [Value; MAX_POSITIONS],
    found: SmallVec<[Candidate; 32]>,
}

impl<'a> Walk<'a> {
    #[inline]
    fn new(function: Function<'a>, root: &Expr) -> Self {
        let filler = [root.operands()[0]; MAX_POSITIONS];
        Self { function, pending: filler, seen: filler, found: SmallVec::new() }
    }

    #[inline]
    fn enter(&mut self, node: TreeNode<'_>, expr: &Expr, pending: usize, position: usize) {
        for (slot, &operand) in self.pending[pending..].iter_mut().zip(expr.operands().iter().rev()) {
            *slot = operand;
        }
        self.visit(node, pending + expr.operands().len(), position);
    }

    /// Leaves the first `pending` values as it found them.
    fn visit(&mut self, node: TreeNode<'_>, pending: usize, position: usize) {
        let Some(rest) = pending.checked_sub(1) else {
            for candidate in node.candidates() {
                self.found.push(candidate);
            }
            return;
        };
        let value = self.pending[rest];
        self.seen[position] = value;
        for (edge, child) in node.edges() {
            if edge.is_op() {
                if let Some(expr) = Expr::matchable(self.function, value)
                    && let Some(child) = node.follow(Edge::op(expr.op))
                {
                    self.enter(child, &expr, rest, position + 1);
                }
                break;
            }
            if self.fits(edge, value) {
                self.visit(child(), rest, position + 1);
            }
        }
        self.pending[rest] = value;
    }

    #[inline]
    fn fits(&self, edge: Edge, value: Value) -> bool {
        if edge == Edge::ANY {
            return true;
        }
        let cx = self.function.cx;
        let small = value.as_const().and_then(Const::as_small_int).map(|(_, number)| number);
        match (edge, value.as_const()) {
            (Edge::ZERO, _) if small.is_some() => small == Some(0),
            (Edge::ALL_ONES, _) if small.is_some() => small == Some(-1),
            (Edge::POISON | Edge::UNDEF, _) if small.is_some() => false,
            (Edge::CONSTANT, Some(_)) | (Edge::NOT_CONSTANT, None) => true,
            (Edge::UNARY, None) => query::is_unary(self.function, value),
            // A vector whose lanes differ is left for the case itself to judge.
            (Edge::SIGNED_MIN, Some(_)) => self.function.int(value).is_none_or(|int| int.is_signed_min()),
            (Edge::POWER_OF_TWO, Some(_)) => self.function.int(value).is_none_or(|int| int.is_power_of_two()),
            (Edge::ZERO, Some(_)) => self.function.is_zero(value),
            (Edge::ONE, Some(_)) => self.function.int(value).is_some_and(|int| int.is_one()),
            (Edge::ALL_ONES, Some(_)) => self.function.is_all_ones(value),
            (Edge::POISON, Some(constant)) => cx.is_poison(constant),
            (Edge::UNDEF, Some(constant)) => {
                !constant.is_inline()
                    && uniform_lane(cx, constant).is_some_and(|lane| matches!(cx.const_kind(lane), ConstKind::Undef))
            }
            _ => edge.repeats().is_some_and(|position| self.seen[position] == value),
        }
    }
}
