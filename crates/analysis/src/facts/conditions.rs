//! Dominating conditions: finds the tests of a value whose outcome a branch or an assumption has settled.
//!
//! The walk goes from the value to its tests, and from each test to the branches on it, so it does not depend on the
//! depth of the dominator tree.

use sloyd_ir::{Block, Inst, Intrinsic, Opcode, Value};

use super::Facts;
use crate::{Effects, Inspect};

/// Only this many of a condition's uses are looked at.
const MAX_USES: usize = 48;
/// How far ahead an assumption may stand.
const MAX_DISTANCE: usize = 15;

impl Facts<'_> {
    /// Calls `visit` with each settled test that may be of `value`, or of simple arithmetic on it, and its outcome.
    #[inline]
    pub(super) fn for_each_condition(self, value: Value, mut visit: impl FnMut(Value, bool)) {
        let Some(context) = self.context else { return };
        let body = self.function.body;
        for test in self.analyses.tests(self.function).of(value) {
            // What acts on a test comes after it, so most tests are ruled out by their place alone.
            let is_above =
                !body.is_erased(test) && self.dominators().dominates(body.block_of(test), body.block_of(context));
            if is_above && let Some(outcome) = self.settled(test.into(), context, 0) {
                visit(test.into(), outcome);
            }
        }
    }

    /// False if no branch and no assumption can say anything of the value here.
    #[inline]
    pub fn is_tested(self, value: Value) -> bool {
        self.context.is_some() && self.analyses.tests(self.function).of(value).next().is_some()
    }

    /// The outcome of a condition that a dominating branch or an assumption has tested.
    pub fn settled_outcome(self, condition: Value) -> Option<bool> {
        self.settled(condition, self.context?, 0)
    }

    fn settled(self, condition: Value, context: Inst, depth: u32) -> Option<bool> {
        let body = self.function.body;
        body.users(condition).take(MAX_USES).find_map(|user| match body[user].opcode {
            Opcode::Br => self.edge_taken(user, body.block_of(context)),
            Opcode::Call if self.function.intrinsic(user) == Some(Intrinsic::Assume) => {
                (body.operand(user, 0) == condition && self.assumption_holds(user, context)).then_some(true)
            }
            Opcode::Xor if depth < 4 && self.as_not(user.into()).is_some() => {
                self.settled(user.into(), context, depth + 1).map(|outcome| !outcome)
            }
            Opcode::And | Opcode::Or | Opcode::Select if depth < 4 => {
                let decisive = self.as_logical(user.into())?.0 == Opcode::And;
                self.settled(user.into(), context, depth + 1).filter(|&outcome| outcome == decisive)
            }
            _ => None,
        })
    }

    /// The way that a conditional branch went, if all paths to `block` take the same edge of it.
    fn edge_taken(self, branch: Inst, block: Block) -> Option<bool> {
        let body = self.function.body;
        let (from, &[_, if_true, if_false]) = (body.block_of(branch), body.operands(branch)) else { return None };
        if from == block || if_true == if_false {
            return None;
        }
        let leads_here =
            |target: Value| target.as_block().is_some_and(|to| self.dominators().edge_dominates(body, from, to, block));
        if leads_here(if_true) { Some(true) } else { leads_here(if_false).then_some(false) }
    }

    /// The condition of the branch that is the only way from `from` to `to`, and its outcome on that edge.
    pub fn edge_condition(self, from: Block, to: Block) -> Option<(Value, bool)> {
        let [condition, if_true, if_false] = self.operands_of(self.function.terminator(from)?.into(), Opcode::Br)?;
        (if_true != if_false).then_some((condition, if_true == to))
    }

    /// Whether a call of `llvm.assume` has run, or is bound to, whenever `context` does. An assumption says nothing
    /// to the code that exists only to compute it, which it would otherwise prove true and remove.
    pub fn assumption_holds(self, assume: Inst, context: Inst) -> bool {
        let body = self.function.body;
        if body.block_of(assume) != body.block_of(context) {
            return self.dominators().dominates(body.block_of(assume), body.block_of(context));
        }
        if body.comes_before(assume, context) {
            return true;
        }
        let mut ahead = std::iter::successors(Some(context), |&inst| body.next(inst)).take(MAX_DISTANCE + 1);
        let stop = ahead.find(|&inst| inst == assume || !self.function.always_continues(inst));
        assume != context
            && stop == Some(assume)
            && body.operand(assume, 0) != context
            && !self.only_feeds(context, assume, 0)
    }

    fn only_feeds(self, inst: Inst, assume: Inst, depth: u32) -> bool {
        let body = self.function.body;
        let feeds = |user| user == assume || depth < 6 && self.only_feeds(user, assume, depth + 1);
        !body.is_unused(inst) && body.users(inst).all(feeds)
    }

    /// Calls `visit` with the inputs of each operand bundle with this tag that a valid assumption has about `value`.
    pub(super) fn for_each_assumed(self, value: Value, tag: &str, mut visit: impl FnMut(&[Value])) {
        let (Some(context), function) = (self.context, self.function) else { return };
        for user in self.analyses.tests(function).of(value).filter(|&test| !function.is_erased(test)) {
            if function.intrinsic(user) == Some(Intrinsic::Assume) && self.assumption_holds(user, context) {
                let bundles = function.call(user).into_iter().flat_map(|call| call.bundles());
                for (name, inputs) in bundles {
                    if function.cx.bytes(name) == tag.as_bytes() && inputs.first() == Some(&value) {
                        visit(inputs);
                    }
                }
            }
        }
    }
}
