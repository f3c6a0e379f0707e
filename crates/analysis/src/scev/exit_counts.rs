//! Exit counts and backedge-taken counts.
//!
//! An exit's count comes from solving its test for the number of the iteration: `{a,+,s} != b` as a linear congruence,
//! `{a,+,s} < b` as a division, and a test of constants by running it. The backedge-taken count is the least of them.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use sloyd_ir::{AttrKind, Block, Flags, Int, Loop, Opcode, Predicate, Value};

use super::polynomials::inverse_of_odd;
use super::{AddRec, Bounds, MinMax, ScalarEvolution, Scev, ScevKind, ScevPredicate, Scevs};
use crate::cfg::conditional_branch;
use crate::{Effects, Inspect, Range};

/// Loops with more exits than this have no backedge-taken count.
const MAX_EXITS: usize = 32;
/// How many iterations are tried one by one.
const MAX_ITERATIONS: u64 = 100;

/// About an exit that every iteration passes, supposing that no other is taken first.
#[derive(Clone, Debug)]
pub struct ExitCount {
    /// The number of times that it is passed before it is taken.
    pub exact: Option<Scev>,
    /// It is taken after no more than this many.
    pub symbolic_max: Scev,
    /// The greatest value of that, which the conditions before the loop may lower.
    pub constant_max: Int,
}

/// What holds for all parts of one exit's condition.
struct Query<'p> {
    of: Loop,
    /// Whether no other branch, and no other part of this one's condition, leaves the loop.
    is_only_test: bool,
    /// Where predicates go, if the answer may rest on any.
    predicates: Option<&'p mut Vec<ScevPredicate>>,
}

impl ScalarEvolution<'_> {
    pub fn exit_count(&mut self, of: Loop, exiting: Block) -> Option<ExitCount> {
        if let Some(known) = self.cache.exit_counts.get(&(of, exiting)) {
            return known.clone();
        }
        self.cache.exit_counts.insert((of, exiting), None);
        let count = self.deeper(|scev| scev.find_exit_count(of, exiting, None));
        self.cache.exit_counts.insert((of, exiting), count.clone());
        count
    }

    /// The exact count of an exit, if that is a constant. It rules most others out without working them out.
    pub fn constant_exit_count(&mut self, of: Loop, exiting: Block) -> Option<Int> {
        let (condition, _) = conditional_branch(&self.facts.function, exiting)?;
        if let Some((predicate, a, b)) = self.facts.as_icmp(condition) {
            let [a, b] = [self.of(a)?, self.of(b)?].map(|expr| self.as_integer(expr));
            let (_, counter, bound) = self.varying_first(of, predicate, a, b);
            if let Some(counter) = self.as_affine_in(counter, of)
                && self.is_invariant(bound, of)
                && !self.may_keep_distance(counter.start, bound)
            {
                return None;
            }
        }
        let count = self.exit_count(of, exiting)?.exact?;
        self.as_constant(count)
    }

    /// The blocks that lead out of a loop, each once and before those that it dominates.
    pub fn exiting_blocks(&mut self, of: Loop) -> Arc<[Block]> {
        let find = || self.loops.exiting_blocks(&self.facts.function, of).into();
        self.cache.exiting_blocks.entry(of).or_insert_with(find).clone()
    }

    fn all_counts(&mut self, of: Loop) -> Vec<Option<ExitCount>> {
        let exiting = self.exiting_blocks(of);
        if exiting.len() > MAX_EXITS {
            return vec![None];
        }
        exiting.iter().map(|&block| self.exit_count(of, block)).collect()
    }

    /// How many times the back edge is taken, if the loop is left by a branch.
    pub fn backedge_taken_count(&mut self, of: Loop) -> Option<Scev> {
        let counts: Scevs = self.all_counts(of).into_iter().map(|count| count?.exact).collect::<Option<_>>()?;
        self.least_count(&counts, MinMax::SequentialUMin)
    }

    /// The back edge is taken no more often than this.
    pub fn symbolic_max_backedge_taken_count(&mut self, of: Loop) -> Option<Scev> {
        let counts: Scevs = self.all_counts(of).into_iter().flatten().map(|count| count.symbolic_max).collect();
        self.least_count(&counts, MinMax::SequentialUMin)
    }

    pub fn max_backedge_taken_count(&mut self, of: Loop) -> Option<Int> {
        self.all_counts(of).into_iter().flatten().map(|count| count.constant_max).reduce(|a, b| least(&a, &b))
    }

    /// Two counts, both at the width of the wider.
    pub fn widen_to_match(&mut self, a: Scev, b: Scev) -> [Scev; 2] {
        let width = self.width(a).max(self.width(b));
        [a, b].map(|count| self.resize(count, width, false))
    }

    pub(super) fn least_count(&mut self, counts: &[Scev], kind: MinMax) -> Option<Scev> {
        let width = counts.iter().map(|&count| self.width(count)).max()?;
        let counts: Scevs = counts.iter().map(|&count| self.resize(count, width, false)).collect();
        Some(self.min_max(kind, &counts))
    }

    pub(super) fn find_exit_count(
        &mut self,
        of: Loop,
        exiting: Block,
        predicates: Option<&mut Vec<ScevPredicate>>,
    ) -> Option<ExitCount> {
        let function = self.facts.function;
        let loops = self.loops;
        let (condition, targets) = conditional_branch(&function, exiting)?;
        let stays = targets.map(|target| loops.contains(of, target));
        if stays[0] == stays[1] || !self.facts.dominators().dominates(exiting, loops.latch(&function, of)?) {
            return None;
        }
        let mut query = Query { of, is_only_test: self.exiting_blocks(of).len() == 1, predicates };
        self.count_while(&mut query, condition, stays[0])
    }

    fn exactly(&mut self, of: Loop, count: Scev) -> Option<ExitCount> {
        let constant_max = self.bounds_at(count, self.entry(of)?).greatest(false);
        Some(ExitCount { exact: Some(count), symbolic_max: count, constant_max })
    }

    fn try_assume(&mut self, query: &mut Query<'_>, predicate: Predicate, left: Scev, right: Int) -> bool {
        let Some(predicates) = &mut query.predicates else { return false };
        let right = self.constant(right);
        self.assume(query.of, ScevPredicate { predicate, left, right }, predicates)
    }

    /// For how long a condition has this outcome.
    fn count_while(&mut self, query: &mut Query<'_>, condition: Value, outcome: bool) -> Option<ExitCount> {
        let facts = self.facts;
        let of = query.of;
        if let Some(constant) = facts.function.as_u64(condition) {
            let zero = self.constant(Int::zero(1));
            return if (constant == 1) == outcome { None } else { self.exactly(of, zero) };
        }
        if let Some(inner) = facts.as_not(condition) {
            return self.deeper(|scev| scev.count_while(query, inner, !outcome));
        }
        if let Some((join, a, b)) = facts.as_logical(condition)
            && (join == Opcode::And) == outcome
        {
            let kind =
                if facts.opcode(condition) == Some(Opcode::Select) { MinMax::SequentialUMin } else { MinMax::UMin };
            return self.deeper(|scev| scev.count_while_both(query, [a, b], outcome, kind));
        }
        let (predicate, a, b) = facts.as_icmp(condition)?;
        let predicate = if outcome { predicate } else { predicate.inverse() };
        let [a, b] = [self.of(a)?, self.of(b)?].map(|expr| self.as_integer(expr));
        let (predicate, a, b) = self.varying_first(of, predicate, a, b);
        self.count_of_comparison(query, predicate, a, b).or_else(|| self.count_by_running(of, predicate, a, b))
    }

    /// The same comparison, with an invariant operand on the right.
    pub fn varying_first(&self, of: Loop, predicate: Predicate, a: Scev, b: Scev) -> (Predicate, Scev, Scev) {
        if self.is_invariant(a, of) { (predicate.swapped(), b, a) } else { (predicate, a, b) }
    }

    fn count_while_both(
        &mut self,
        query: &mut Query<'_>,
        [a, b]: [Value; 2],
        outcome: bool,
        kind: MinMax,
    ) -> Option<ExitCount> {
        for (idle, other) in [(a, b), (b, a)] {
            if self.facts.function.as_u64(idle) == Some(outcome.into()) {
                return self.count_while(query, other, outcome);
            }
        }
        query.is_only_test = false;
        let (a, b) = match (self.count_while(query, a, outcome), self.count_while(query, b, outcome)) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => return Some(ExitCount { exact: None, ..a.or(b)? }),
        };
        Some(ExitCount {
            exact: a.exact.zip(b.exact).and_then(|(a, b)| self.least_count(&[a, b], kind)),
            symbolic_max: self.least_count(&[a.symbolic_max, b.symbolic_max], kind)?,
            constant_max: least(&a.constant_max, &b.constant_max),
        })
    }

    fn count_of_comparison(
        &mut self,
        query: &mut Query<'_>,
        predicate: Predicate,
        a: Scev,
        b: Scev,
    ) -> Option<ExitCount> {
        let of = query.of;
        if let ScevKind::Cast(Opcode::ZExt, narrow) = *self.kind(a)
            && self.is_invariant(b, of)
        {
            let greatest = Int::low_mask(self.width(b), self.width(narrow));
            if self.bounds_at(b, self.entry(of)?).greatest(false).ule(&greatest)
                || self.try_assume(query, Predicate::Ule, b, greatest)
            {
                let b = self.resize(b, self.width(narrow), false);
                return self.count_of_comparison(query, predicate.to_unsigned(), narrow, b);
            }
        }
        match predicate {
            Predicate::Eq => None,
            Predicate::Ne => self.count_until_equal(query, a, b),
            _ if self.is_invariant(b, of) => self.count_until_past(query, predicate, self.as_affine_in(a, of)?, b),
            _ => None,
        }
    }

    /// The least `n` at which the gap between the two, `start + step * n`, is zero.
    fn count_until_equal(&mut self, query: &mut Query<'_>, a: Scev, b: Scev) -> Option<ExitCount> {
        let of = query.of;
        let mut gap = self.sub(a, b);
        if let ScevKind::Cast(Opcode::ZExt | Opcode::SExt, inner) = *self.kind(gap) {
            gap = inner;
        }
        let gap = self.as_affine_in(gap, of)?;
        let step = self.as_constant(gap.step)?;
        let shift = step.trailing_zeros();
        let width = step.width();
        let needed = self.negated(gap.start);
        let distance = if step.is_negative() { gap.start } else { needed };
        if step.abs().is_one() {
            let found = self.exactly(of, distance)?;
            let Some(most) = self.steps_without_wrapping(query, a, b, &found.constant_max) else { return Some(found) };
            return Some(ExitCount { constant_max: most, ..found });
        }
        if let Some(needed) = self.as_constant(needed) {
            if needed.trailing_zeros() < shift {
                return None;
            }
            let count = needed.lshr(shift).mul(&inverse_of_odd(&step.lshr(shift)));
            let count = self.constant(count.and(&Int::low_mask(width, width - shift)));
            return self.exactly(of, count);
        }
        // The count is a quotient if the counter does not step over its end.
        let stride = self.constant(step.abs());
        let is_flagged = self.is_invariant(b, of)
            && self.as_affine_in(a, of).is_some_and(|counter| {
                counter.flags.contains(Flags::NSW) || counter.flags.contains(Flags::NUW) && step.is_positive()
            });
        let remainder = self.urem(distance, stride);
        let is_exact = self.is_zero(remainder)
            || is_flagged && self.is_only_way_out(query)
            || step.abs().is_power_of_two() && self.must_end(query)
            || self.try_assume(query, Predicate::Eq, remainder, Int::zero(width));
        if !is_exact {
            return None;
        }
        let count = self.udiv(distance, stride);
        self.exactly(of, count)
    }

    /// A lower bound than `known` on the steps of one that take a counter to `end`, if it may not wrap on its way.
    fn steps_without_wrapping(&mut self, query: &Query<'_>, counter: Scev, end: Scev, known: &Int) -> Option<Int> {
        let rec = self.as_affine_in(counter, query.of)?;
        if rec.flags.is_empty() || !self.as_constant(rec.step)?.is_one() || !self.is_invariant(end, query.of) {
            return None;
        }
        let signed = !rec.flags.contains(Flags::NUW);
        let (first, last) = (self.bounds(rec.start).least(signed), self.bounds(end).greatest(signed));
        let most = last.sub(&first);
        let is_ahead = if signed { first.sle(&last) } else { first.ule(&last) };
        let is_better = most.width() == known.width() && most.ult(known);
        if is_ahead && is_better && self.is_only_way_out(query) { Some(most) } else { None }
    }

    /// For how long a counter is ordered so against an invariant bound, towards which it steps.
    fn count_until_past(
        &mut self,
        query: &mut Query<'_>,
        predicate: Predicate,
        counter: AddRec,
        bound: Scev,
    ) -> Option<ExitCount> {
        use Predicate::*;
        let of = query.of;
        let entry = self.entry(of)?;
        let signed = predicate.is_signed();
        let rises = matches!(predicate, Ult | Ule | Slt | Sle);
        let stride = if rises { counter.step } else { self.negated(counter.step) };
        let strides = self.bounds_at(stride, entry);
        let least_stride = strides.least(true);
        if !least_stride.is_positive() {
            return None;
        }
        let width = least_stride.width();
        let is_flagged = counter.flags.contains(if signed { Flags::NSW } else { Flags::NUW }) && (signed || rises);
        let mut end = bound;
        if matches!(predicate, Ule | Sle | Uge | Sge) {
            // A test that even the last number passes never fails.
            let one = Int::one(width);
            let has_next = self.has_room(None, predicate, bound, &one)
                || is_flagged && self.is_only_way_out(query)
                || self.must_end(query)
                || self.has_room(Some(query), predicate, bound, &one);
            if !has_next {
                return None;
            }
            end = self.plus(bound, if rises { 1 } else { -1 });
        }
        // The step that passes the end must not wrap round to before it.
        if !is_flagged && !self.has_room(Some(query), predicate, end, &strides.greatest(true).add_i64(-1)) {
            return None;
        }
        let (reaches, furthest) = match (signed, rises) {
            (false, true) => (Ule, MinMax::UMax),
            (true, true) => (Sle, MinMax::SMax),
            (false, false) => (Uge, MinMax::UMin),
            (true, false) => (Sge, MinMax::SMin),
        };
        let from = self.bounds(counter.start);
        let to = self.bounds(end);
        if !self.is_known(reaches, counter.start, end, entry) {
            end = self.min_max(furthest, &[end, counter.start]);
        }
        let span = if rises { self.sub(end, counter.start) } else { self.sub(counter.start, end) };
        let count = self.udiv_ceil(span, stride);
        let (lowest, highest) =
            if rises { (from.least(signed), to.greatest(signed)) } else { (to.least(signed), from.greatest(signed)) };
        let is_empty = if signed { highest.sle(&lowest) } else { highest.ule(&lowest) };
        let longest =
            if is_empty { Int::zero(width) } else { highest.sub(&lowest).add_i64(-1).udiv(&least_stride).add_i64(1) };
        let found = self.exactly(of, count)?;
        Some(ExitCount { constant_max: found.constant_max.umin(&longest), ..found })
    }

    /// Whether a counter that is tested so can go `amount` beyond `end` without wrapping. With a query, that may be assumed.
    fn has_room(&mut self, query: Option<&mut Query<'_>>, predicate: Predicate, end: Scev, amount: &Int) -> bool {
        let signed = predicate.is_signed();
        let (least, greatest) = Range::full(amount.width()).bounds(signed);
        let (within, limit) = match predicate.to_unsigned() {
            Predicate::Ult | Predicate::Ule => (Predicate::Ule, greatest.sub(amount)),
            _ => (Predicate::Uge, least.add(amount)),
        };
        let within = if signed { within.to_signed() } else { within };
        self.bounds(end).compare(within, &Bounds::of_constant(limit.clone())) == Some(true)
            || query.is_some_and(|query| self.try_assume(query, within, end, limit))
    }

    /// Whether the loop can only be left by this test, and each iteration comes to it. A counter that is poison once it wraps then cannot wrap, since the
    /// test would branch on it.
    fn is_only_way_out(&self, query: &Query<'_>) -> bool {
        let function = self.facts.function;
        let blocks = self.loops.blocks(query.of);
        if !query.is_only_test {
            return false;
        }
        // The blocks are in reverse postorder, so an edge to an earlier one closes a cycle, which may never end.
        let mut earlier = FxHashSet::default();
        blocks.iter().all(|&block| {
            earlier.insert(block);
            function.successors(block).all(|to| to == blocks[0] || !earlier.contains(&to))
                && function.insts(block).all(|inst| function.always_continues(inst))
        })
    }

    /// Whether the loop would be undefined if this test never left it.
    fn must_end(&self, query: &Query<'_>) -> bool {
        query.is_only_test
            && self.facts.function.has_attr(AttrKind::MustProgress)
            && self.loops.blocks(query.of).iter().all(|&block| self.is_quiet(block))
    }

    fn is_quiet(&self, block: Block) -> bool {
        let function = self.facts.function;
        function.insts(block).all(|inst| !function.has_side_effects(inst))
    }

    /// `span / divisor`, rounded up.
    fn udiv_ceil(&mut self, span: Scev, divisor: Scev) -> Scev {
        if let Some(padding) = self.as_constant(divisor).map(|stride| stride.add_i64(-1))
            && self.bounds(span).fits(Opcode::Add, false, &Bounds::of_constant(padding.clone()))
        {
            let padding = self.constant(padding);
            let padded = self.add(&[span, padding]);
            return self.udiv(padded, divisor);
        }
        let one = self.number(span, 1);
        let any = self.min_max(MinMax::UMin, &[span, one]);
        let rest = self.sub(span, any);
        let whole = self.udiv(rest, divisor);
        self.add(&[any, whole])
    }

    /// Tries the first iterations one by one, where everything in the test is then a constant.
    fn count_by_running(&mut self, of: Loop, predicate: Predicate, a: Scev, b: Scev) -> Option<ExitCount> {
        for iteration in 0..MAX_ITERATIONS {
            let count = self.constant(Int::new(32, iteration));
            let [a, b] = [a, b].map(|expr| self.at_iteration(expr, of, count));
            if !self.as_constant(a)?.compare(predicate, &self.as_constant(b)?) {
                return self.exactly(of, count);
            }
        }
        None
    }
}

fn least(a: &Int, b: &Int) -> Int {
    let width = a.width().max(b.width());
    a.zext(width).umin(&b.zext(width))
}
