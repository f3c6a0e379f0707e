//! Exit tests that exit counts decide, or make invariant.
//!
//! ```text
//! for (i = n; i != 0; i--)               ok = n - 1 < length;
//!     if (!(i - 1 < length)) fail();  =>  for (i = n; i != 0; i--) if (!ok) fail();
//! ```

use rustc_hash::FxHashSet;
use sloyd_analysis::Inspect;
use sloyd_analysis::cfg::{conditional_branch, terminator_of};
use sloyd_analysis::scev::{Point, Scev};
use sloyd_ir::{Block, Const, Inst, Opcode, Predicate, Value};

use super::Rewriter;

/// A conditional branch out of this loop, not of an inner one, that every iteration passes.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub block: Block,
    pub branch: Inst,
    /// The outcome of its condition that leaves.
    pub leaves_on: bool,
}

impl Rewriter<'_, '_> {
    fn exit_at(&self, block: Block) -> Option<Exit> {
        let (_, [if_true, _]) = conditional_branch(self.editor, block)?;
        if self.loops.innermost(block) != Some(self.of) || !self.dominators.dominates(block, self.latch) {
            return None;
        }
        Some(Exit {
            block,
            branch: terminator_of(self.editor, block),
            leaves_on: !self.loops.contains(self.of, if_true),
        })
    }

    /// In the order in which they are passed.
    fn all_exits(&mut self) -> Vec<Exit> {
        let of = self.of;
        self.scev().exiting_blocks(of).iter().filter_map(|&block| self.exit_at(block)).collect()
    }

    /// Those whose conditions are not constant.
    pub(super) fn open_exits(&mut self) -> Vec<Exit> {
        let mut exits = self.all_exits();
        exits.retain(|&exit| !self.condition(exit).is_const());
        exits
    }

    pub(super) fn exact_count(&mut self, exit: Exit) -> Option<Scev> {
        let of = self.of;
        self.scev().exit_count(of, exit.block)?.exact
    }

    pub(super) fn condition(&self, exit: Exit) -> Value {
        self.editor.operand(exit.branch, 0)
    }

    pub(super) fn set_condition(&mut self, exit: Exit, condition: impl Into<Value>) {
        self.maybe_dead.push(self.condition(exit));
        self.editor.set_operand(exit.branch, 0, condition);
    }

    /// A test of an extended value against a bound that fits the narrow type is done in that.
    pub(super) fn narrow_tests(&mut self) {
        for exit in self.open_exits() {
            if let Some(narrowed) = self.narrowed_test(self.condition(exit)) {
                self.set_condition(exit, narrowed);
            }
        }
    }

    fn narrowed_test(&mut self, test: Value) -> Option<Inst> {
        let function = self.editor.function();
        let (predicate, a, b) = function.as_icmp(test)?;
        let (subject, bound) = if self.is_invariant(a) { (b, a) } else { (a, b) };
        let [narrow] = function.operands_of(subject, Opcode::ZExt)?;
        if !function.has_one_use(test)
            || !function.has_one_use(subject)
            || !self.is_invariant(bound)
            || self.is_invariant(subject)
        {
            return None;
        }
        let ty = function.type_of(narrow);
        let entry = Point::In(self.preheader);
        let expr = self.scev().of(bound)?;
        if self.scev().bounds_at(expr, entry).greatest(false).active_bits() > ty.int_width()? {
            return None;
        }
        self.editor.build_before(self.preheader_end());
        let bound = Value::from(self.editor.cast(Opcode::Trunc, bound, ty));
        self.maybe_dead.push(bound);
        let (a, b) = if subject == a { (narrow, bound) } else { (bound, narrow) };
        self.editor.build_before(test.as_inst()?);
        let narrowed = self.editor.compare(predicate.to_unsigned(), a, b);
        self.editor.take_name(narrowed, test);
        Some(narrowed)
    }

    /// An exit may be taken at once, or never because another always comes first.
    pub(super) fn decide_exits(&mut self) {
        let of = self.of;
        let entry = Point::In(self.preheader);
        if self.all_exits().into_iter().any(|exit| self.condition(exit) == Const::bool(exit.leaves_on)) {
            self.drop_backedge_values();
        }
        let Some(most) = self.scev().symbolic_max_backedge_taken_count(of) else { return };
        let mut earlier_counts = Vec::new();
        // Bounds on the last iteration that comes to the exit.
        let mut last_iterations = vec![most];
        let exits = self.open_exits();
        let counts: Vec<Scev> = exits.iter().filter_map(|&exit| self.exact_count(exit)).collect();
        for exit in exits {
            let found = self.scev().exit_count(of, exit.block);
            if let Some(count) = found.as_ref().and_then(|found| found.exact) {
                let narrow = count;
                let [count, most] = self.scev().widen_to_match(count, most);
                if self.scev().is_zero(count) {
                    self.set_condition(exit, Const::bool(exit.leaves_on));
                    self.drop_backedge_values();
                } else if earlier_counts.contains(&count) || self.scev().is_known(Predicate::Ult, most, count, entry) {
                    self.set_condition(exit, Const::bool(!exit.leaves_on));
                } else if self.is_just_too_late(narrow, &counts) {
                    if self.scev().bounds_at(narrow, entry).least(false).is_zero() {
                        self.leave_if_zero(exit, narrow);
                    } else {
                        self.set_condition(exit, Const::bool(!exit.leaves_on));
                    }
                }
                earlier_counts.push(count);
            } else {
                for test in self.tests_of(exit) {
                    if let Some(first) =
                        last_iterations.iter().find_map(|&last| self.first_iteration_test(test, exit, last))
                    {
                        self.replace(test, first);
                    }
                }
            }
            // In the iteration in which this exit is taken, the later ones are not reached.
            if let Some(found) = found {
                last_iterations.push(self.scev().plus(found.symbolic_max, -1));
            }
        }
    }

    /// Whether another exit is taken one iteration before this count is reached, unless the count is zero.
    fn is_just_too_late(&mut self, count: Scev, counts: &[Scev]) -> bool {
        let mut scev = self.scev();
        counts.iter().any(|&other| scev.distance(count, other).is_some_and(|gap| gap.is_one())) && self.is_cheap(count)
    }

    fn leave_if_zero(&mut self, exit: Exit, count: Scev) {
        let count = self.expand(count);
        self.editor.build_before(self.preheader_end());
        let zero = self.editor.cx.zero(self.editor.type_of(count));
        let test = self.editor.compare(if exit.leaves_on { Predicate::Eq } else { Predicate::Ne }, count, zero);
        let test = self.expander().folded(test);
        self.set_condition(exit, test);
    }

    /// The back edge is never taken, so the header's phis have only their first values, with which more may simplify.
    fn drop_backedge_values(&mut self) {
        let mut pending = Vec::new();
        for phi in self.editor.phis(self.header).collect::<Vec<_>>() {
            pending.extend(self.editor.users(phi));
            self.replace(phi, self.first_value(phi));
        }
        while let Some(inst) = pending.pop() {
            if self.contains(inst)
                && !self.editor.is_unused(inst)
                && self.editor[inst].opcode != Opcode::Phi
                && let Some(value) = self.simplified(inst)
            {
                pending.extend(self.editor.users(inst));
                self.replace(inst, value);
            }
        }
    }

    /// The comparisons, of no other use, each of which is enough to take the exit.
    fn tests_of(&self, exit: Exit) -> Vec<Inst> {
        let function = self.editor.function();
        let mut pending = vec![self.condition(exit)];
        let mut tests = Vec::new();
        while let Some(part) = pending.pop() {
            if !function.has_one_use(part) {
                continue;
            }
            match function.as_logical(part) {
                Some((join, a, b)) if (join == Opcode::Or) == exit.leaves_on => pending.extend([a, b]),
                _ => tests.extend(function.as_op(part, Opcode::ICmp)),
            }
        }
        tests
    }

    /// A bound that a counter is still within in the last iteration can only be broken in the first. Builds that test.
    fn first_iteration_test(&mut self, test: Inst, exit: Exit, last_iteration: Scev) -> Option<Inst> {
        let of = self.of;
        let entry = Point::In(self.preheader);
        let (predicate, a, b) = self.editor.function().as_icmp(test.into())?;
        let mut scev = self.scev();
        let (a, b) = (scev.of(a)?, scev.of(b)?);
        let (predicate, a, b) = scev.varying_first(of, predicate, a, b);
        let counter = scev.as_affine_in(a, of)?;
        let step = scev.as_constant(counter.step)?;
        if predicate.is_equality()
            || !step.abs().is_one()
            || !scev.is_invariant(b, of)
            || scev.width(last_iteration) > scev.width(a)
        {
            return None;
        }
        let last = scev.at_iteration(a, of, last_iteration);
        let stays = if exit.leaves_on { predicate.inverse() } else { predicate };
        let unwrapped = if step.is_one() { Predicate::Ule } else { Predicate::Uge };
        let unwrapped = if predicate.is_signed() { unwrapped.to_signed() } else { unwrapped };
        if !scev.is_known(unwrapped, counter.start, last, entry)
            || !scev.is_known(stays, last, b, Point::Backedge(of))
            || !self.can_expand(counter.start)
            || !self.can_expand(b)
        {
            return None;
        }
        let start = self.expand(counter.start);
        let bound = self.expand(b);
        self.editor.build_before(self.preheader_end());
        let first = self.editor.compare(predicate, start, bound);
        self.editor.set_name_after(first, test, ".first_iter");
        Some(first)
    }

    /// A loop with no effects and no results only chooses an exit, and may as well take that at once.
    pub(super) fn predicate_exits(&mut self) {
        let of = self.of;
        let Some(total) = self.scev().backedge_taken_count(of) else { return };
        let exits = self.open_exits();
        if exits.len() != self.scev().exiting_blocks(of).len() || !self.has_no_effects() || !self.iterations_end() {
            return;
        }
        for exit in exits {
            let Some(count) = self.exact_count(exit) else { return };
            let [count, total] = self.scev().widen_to_match(count, total);
            if self.has_result(exit) {
                return;
            }
            if count == total {
                self.set_condition(exit, Const::bool(exit.leaves_on));
                continue;
            }
            if !self.can_expand(count) || !self.can_expand(total) {
                return;
            }
            let (count, total) = (self.expand(count), self.expand(total));
            self.editor.build_before(self.preheader_end());
            let test = self.editor.compare(if exit.leaves_on { Predicate::Eq } else { Predicate::Ne }, count, total);
            let test = self.expander().folded(test);
            self.set_condition(exit, test);
        }
    }

    fn has_result(&self, exit: Exit) -> bool {
        let mut targets = self.editor.successors(exit.block).filter(|&target| !self.loops.contains(self.of, target));
        targets.any(|target| self.editor.phis(target).any(|phi| !self.editor.is_unused(phi)))
    }

    /// Whether every cycle inside the loop is a loop that is bound to end.
    fn iterations_end(&mut self) -> bool {
        let loops = self.loops;
        let mut earlier = FxHashSet::default();
        for &from in loops.blocks(self.of) {
            earlier.insert(from);
            let closed: Vec<Block> =
                self.editor.successors(from).filter(|to| *to != self.header && earlier.contains(to)).collect();
            for to in closed {
                let Some(inner) = loops.headed_by(to) else { return false };
                if !loops.contains(inner, from) || self.scev().max_backedge_taken_count(inner).is_none() {
                    return false;
                }
            }
        }
        true
    }
}
