//! How many times a loop goes round before an exit is taken.

use sloyd_ir::{AttrKind, Block, Flags, Int, Opcode, Predicate, Value};

use super::{Extreme, Formula, Formulas, Node, Recurrence, View};
use crate::{Inspect, Loop};

/// About an exit that every iteration passes, supposing that no other is taken first.
#[derive(Clone, Debug)]
pub struct ExitCount {
    /// The number of times that it is passed before it is taken.
    pub exact: Option<Formula>,
    /// It is taken after no more than this many.
    pub at_most: Formula,
    /// The greatest value of that, which the conditions before the loop may lower.
    pub limit: Int,
}

impl View<'_> {
    pub fn exit_count(&mut self, of: Loop, exiting: Block) -> Option<ExitCount> {
        if let Some(known) = self.known.counts.get(&(of, exiting)) {
            return known.clone();
        }
        self.known.counts.insert((of, exiting), None);
        let count = self.deeper(|view| view.find_exit_count(of, exiting));
        self.known.counts.insert((of, exiting), count.clone());
        count
    }

    /// The blocks that lead out of a loop, each once and before those that it dominates.
    pub fn exiting_blocks(&self, of: Loop) -> Vec<Block> {
        let mut blocks: Vec<Block> = self.loops.exits(&self.facts.function, of).map(|(from, _)| from).collect();
        blocks.dedup();
        blocks
    }

    fn all_counts(&mut self, of: Loop) -> Vec<Option<ExitCount>> {
        /// Loops with more exits than this are not counted.
        const MAX_EXITS: usize = 32;
        let exiting = self.exiting_blocks(of);
        if exiting.len() > MAX_EXITS {
            vec![None]
        } else {
            exiting.into_iter().map(|block| self.exit_count(of, block)).collect()
        }
    }

    /// How many times the loop goes round, if it is left by a branch.
    pub fn repeats(&mut self, of: Loop) -> Option<Formula> {
        let counts: Formulas = self.all_counts(of).into_iter().map(|count| count?.exact).collect::<Option<_>>()?;
        self.first_of(&counts, Extreme::FirstUMin)
    }

    /// The loop goes round no more often than this.
    pub fn repeats_at_most(&mut self, of: Loop) -> Option<Formula> {
        let counts: Formulas = self.all_counts(of).into_iter().flatten().map(|count| count.at_most).collect();
        self.first_of(&counts, Extreme::FirstUMin)
    }

    /// The greatest number of times that the loop can go round.
    pub fn most_repeats(&mut self, of: Loop) -> Option<Int> {
        let limits = self.all_counts(of).into_iter().flatten().map(|count| count.limit);
        limits.reduce(|a, b| least(&a, &b))
    }

    fn first_of(&mut self, counts: &[Formula], kind: Extreme) -> Option<Formula> {
        let width = counts.iter().map(|&count| self.width(count)).max()?;
        let counts: Formulas = counts.iter().map(|&count| self.resize(count, width, false)).collect();
        Some(self.extreme(kind, &counts))
    }

    fn find_exit_count(&mut self, of: Loop, exiting: Block) -> Option<ExitCount> {
        let (function, loops) = (self.facts.function, self.loops);
        if !self.facts.dominators().dominates(exiting, loops.latch(&function, of)?) {
            return None;
        }
        let [condition, if_true, if_false] = function.operands_of(function.terminator(exiting)?.into(), Opcode::Br)?;
        let stays =
            [if_true, if_false].map(|target| target.as_block().is_some_and(|target| loops.contains(of, target)));
        (stays[0] != stays[1]).then(|| self.count_while(of, condition, stays[0]))?
    }

    fn exactly(&mut self, of: Loop, count: Formula) -> Option<ExitCount> {
        let limit = self.bounds_at(count, self.entry(of)?).greatest(false);
        Some(ExitCount { exact: Some(count), at_most: count, limit })
    }

    /// For how long a condition has this outcome.
    fn count_while(&mut self, of: Loop, condition: Value, outcome: bool) -> Option<ExitCount> {
        let facts = self.facts;
        if let Some(constant) = facts.function.as_u64(condition) {
            let zero = self.constant(Int::zero(1));
            return ((constant == 1) != outcome).then(|| self.exactly(of, zero))?;
        }
        if let Some(inner) = facts.as_not(condition) {
            return self.deeper(|view| view.count_while(of, inner, !outcome));
        }
        if let Some((_, a, b)) = facts.as_logical(condition).filter(|&(join, ..)| (join == Opcode::And) == outcome) {
            if let Some((_, other)) =
                [(a, b), (b, a)].into_iter().find(|&(idle, _)| facts.function.as_u64(idle) == Some(outcome.into()))
            {
                return self.deeper(|view| view.count_while(of, other, outcome));
            }
            let kind = if facts.opcode(condition) == Some(Opcode::Select) { Extreme::FirstUMin } else { Extreme::UMin };
            return match [a, b].map(|part| self.deeper(|view| view.count_while(of, part, outcome))) {
                [Some(a), Some(b)] => {
                    let exact = a.exact.zip(b.exact).and_then(|(a, b)| self.first_of(&[a, b], kind));
                    Some(ExitCount {
                        exact,
                        at_most: self.first_of(&[a.at_most, b.at_most], kind)?,
                        limit: least(&a.limit, &b.limit),
                    })
                }
                [a, b] => a.or(b).map(|only| ExitCount { exact: None, ..only }),
            };
        }
        let (predicate, a, b) = facts.as_icmp(condition)?;
        let predicate = if outcome { predicate } else { predicate.inverse() };
        let [a, b] = [self.of(a)?, self.of(b)?].map(|formula| self.as_integer(formula));
        let (predicate, a, b) = if self.is_invariant(a, of) { (predicate.swapped(), b, a) } else { (predicate, a, b) };
        self.count_of_comparison(of, predicate, a, b).or_else(|| self.count_by_running(of, predicate, a, b))
    }

    fn count_of_comparison(&mut self, of: Loop, predicate: Predicate, a: Formula, b: Formula) -> Option<ExitCount> {
        use Predicate::*;
        if let Node::Cast(Opcode::ZExt, narrow) = *self.node(a)
            && self.is_invariant(b, of)
            && self.bounds_at(b, self.entry(of)?).greatest(false).active_bits() <= self.width(narrow)
        {
            let b = self.resize(b, self.width(narrow), false);
            return self.count_of_comparison(of, predicate.to_unsigned(), narrow, b);
        }
        if predicate == Ne {
            let gap = self.difference(a, b);
            let gap = if let Node::Cast(Opcode::ZExt | Opcode::SExt, inner) = *self.node(gap) { inner } else { gap };
            let count = self.steps_to_zero(self.as_recurrence(gap).filter(|gap| gap.of == of)?)?;
            return self.exactly(of, count);
        }
        let (counter, entry) =
            (self.as_recurrence(a).filter(|counter| counter.of == of && self.is_invariant(b, of))?, self.entry(of)?);
        let (signed, rises, width) = (predicate.is_signed(), matches!(predicate, Ult | Ule | Slt | Sle), self.width(a));
        let stride = self
            .as_constant(counter.step)
            .map(|step| if rises { step } else { step.neg() })
            .filter(|stride| stride.is_positive() && predicate != Eq)?;
        let (toward, one) =
            (if rises { Opcode::Add } else { Opcode::Sub }, crate::Range::single(Int::one(width)).into());
        let is_flagged = counter.flags.contains(if signed { Flags::NSW } else { Flags::NUW }) && (signed || rises);
        let mut end = b;
        if matches!(predicate, Ule | Sle | Uge | Sge) {
            // A test that even the last number passes never fails.
            let has_next = self.bounds(b).fits(toward, signed, &one) || self.must_end(of) && stride.is_one();
            end = has_next.then(|| self.plus(b, if rises { 1 } else { -1 }))?;
        }
        // The step that passes the end must not wrap round to before it.
        let overshoot = crate::Range::single(stride.add_i64(-1)).into();
        if !is_flagged && !self.bounds(end).fits(toward, signed, &overshoot) {
            return None;
        }
        let (reaches, extreme) = match (signed, rises) {
            (false, true) => (Ule, Extreme::UMax),
            (true, true) => (Sle, Extreme::SMax),
            (false, false) => (Uge, Extreme::UMin),
            (true, false) => (Sge, Extreme::SMin),
        };
        let (from, to) = (self.bounds(counter.start), self.bounds(end));
        if !self.holds(reaches, counter.start, end, entry) {
            end = self.extreme(extreme, &[end, counter.start]);
        }
        let (low, high) = if rises { (counter.start, end) } else { (end, counter.start) };
        let span = self.difference(high, low);
        let count = self.rounded_up(span, &stride);
        let (lowest, highest) =
            if rises { (from.least(signed), to.greatest(signed)) } else { (to.least(signed), from.greatest(signed)) };
        let is_empty = if signed { highest.sle(&lowest) } else { highest.ule(&lowest) };
        let longest =
            if is_empty { Int::zero(width) } else { highest.sub(&lowest).add_i64(-1).udiv(&stride).add_i64(1) };
        self.exactly(of, count).map(|count| ExitCount { limit: count.limit.umin(&longest), ..count })
    }

    /// Whether the loop has one way out, and would be undefined if it never took that.
    fn must_end(&self, of: Loop) -> bool {
        let function = self.facts.function;
        let is_quiet =
            |&block: &Block| function.insts(block).all(|inst| !crate::Effects::has_side_effects(function, inst));
        function.has_attr(AttrKind::MustProgress)
            && self.exiting_blocks(of).len() == 1
            && self.loops.blocks(of).iter().all(is_quiet)
    }

    /// `span / stride`, rounded up.
    fn rounded_up(&mut self, span: Formula, stride: &Int) -> Formula {
        let (divisor, padding) = (self.constant(stride.clone()), stride.add_i64(-1));
        if self.bounds(span).fits(Opcode::Add, false, &crate::Range::single(padding.clone()).into()) {
            let padding = self.constant(padding);
            let padded = self.sum(&[span, padding]);
            return self.quotient(padded, divisor);
        }
        let one = self.number(span, 1);
        let any = self.extreme(Extreme::UMin, &[span, one]);
        let rest = self.difference(span, any);
        let whole = self.quotient(rest, divisor);
        self.sum(&[any, whole])
    }

    /// The first `n` at which `start + step * n` is zero, if there surely is one.
    fn steps_to_zero(&mut self, gap: Recurrence) -> Option<Formula> {
        let (step, needed) = (self.as_constant(gap.step)?, self.negated(gap.start));
        let (shift, width) = (step.trailing_zeros(), step.width());
        if step.abs().is_one() {
            return Some(if step.is_one() { needed } else { gap.start });
        }
        let needed = self.as_constant(needed).filter(|needed| needed.trailing_zeros() >= shift)?.lshr(shift);
        // Each round of Newton's method doubles the bits in which this is the inverse of the odd part.
        let odd = step.lshr(shift);
        let inverse =
            (0..=width.ilog2()).fold(odd.clone(), |guess, _| guess.mul(&Int::new(width, 2).sub(&odd.mul(&guess))));
        Some(self.constant(needed.mul(&inverse).and(&Int::low_mask(width, width - shift))))
    }

    /// Tries the first iterations one by one, where everything in the test is then a constant.
    fn count_by_running(&mut self, of: Loop, predicate: Predicate, a: Formula, b: Formula) -> Option<ExitCount> {
        const MAX_ITERATIONS: u64 = 100;
        for iteration in 0..MAX_ITERATIONS {
            let count = self.constant(Int::new(32, iteration));
            let [a, b] = [a, b].map(|formula| self.after(formula, of, count));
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
