//! The tests by which a loop is left: decided, made invariant, or made a comparison of a counter with its limit.

use rustc_hash::FxHashMap;
use sloyd_analysis::evolution::{Formula, Point};
use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Block, Const, Flags, Inst, Int, Opcode, Predicate, Type, Value};

use super::Rewriter;

/// A conditional branch out of this loop, not of an inner one, that every iteration passes.
#[derive(Clone, Copy)]
struct Exit {
    block: Block,
    branch: Inst,
    /// The outcome of its condition that leaves.
    leaves_on: bool,
}

impl Rewriter<'_, '_> {
    fn exit_at(&self, block: Block) -> Option<Exit> {
        let branch = self.terminator(block);
        let [condition, if_true, _] = self.editor.function().operands_of(branch.into(), Opcode::Br)?;
        let is_own = self.loops.innermost(block) == Some(self.of)
            && self.analyses.dominators(self.editor).dominates(block, self.latch);
        (is_own && !condition.is_const()).then_some(Exit {
            block,
            branch,
            leaves_on: !self.loops.contains(self.of, if_true.as_block()?),
        })
    }

    /// In the order in which they are passed.
    fn exits(&mut self) -> Vec<Exit> {
        let (of, dominators) = (self.of, self.analyses.dominators(self.editor));
        let mut exits: Vec<Exit> =
            self.view().exiting_blocks(of).into_iter().filter_map(|block| self.exit_at(block)).collect();
        exits.sort_by_key(|exit| dominators.depth(exit.block));
        exits
    }

    fn count_of(&mut self, exit: Exit) -> Option<Formula> {
        let of = self.of;
        self.view().exit_count(of, exit.block)?.exact
    }

    fn set_condition(&mut self, exit: Exit, condition: impl Into<Value>) {
        self.replaced.push(self.editor.operand(exit.branch, 0));
        self.editor.set_operand(exit.branch, 0, condition);
    }

    /// Both at the width of the wider.
    fn alike(&mut self, a: Formula, b: Formula) -> [Formula; 2] {
        let width = self.evolution.width(a).max(self.evolution.width(b));
        [a, b].map(|count| self.view().resize(count, width, false))
    }

    /// A test of an extended value against a bound that fits the narrow type is done in that.
    pub(super) fn narrow_tests(&mut self) {
        for exit in self.exits() {
            self.narrow_test(exit);
        }
    }

    fn narrow_test(&mut self, exit: Exit) -> Option<()> {
        let (function, test) = (self.editor.function(), self.editor.operand(exit.branch, 0));
        let (predicate, a, b) = function.as_icmp(test).filter(|_| function.has_one_use(test))?;
        let (predicate, subject, bound) =
            if self.is_invariant(a) { (predicate.swapped(), b, a) } else { (predicate, a, b) };
        let [narrow] = function
            .operands_of(subject, Opcode::ZExt)
            .filter(|_| function.has_one_use(subject) && self.is_invariant(bound) && !self.is_invariant(subject))?;
        let (ty, entry, before) =
            (function.type_of(narrow), Point::In(self.preheader), self.terminator(self.preheader));
        let formula = self.view().of(bound)?;
        (self.view().bounds_at(formula, entry).greatest(false).active_bits() <= ty.int_width()?).then(|| {
            self.editor.build_before(before);
            let bound = self.editor.cast(Opcode::Trunc, bound, ty);
            self.replaced.push(bound.into());
            self.editor.build_before(test.as_inst().expect("a comparison"));
            let narrowed = self.editor.compare(predicate.to_unsigned(), narrow, bound);
            self.editor.take_name(narrowed, test);
            self.set_condition(exit, narrowed);
        })
    }

    /// An exit may be taken at once, or never because another always comes first.
    pub(super) fn decide_exits(&mut self) {
        let (of, entry) = (self.of, Point::In(self.preheader));
        if self.view().exiting_blocks(of).into_iter().any(|block| self.is_always_taken(block)) {
            self.never_repeats();
        }
        let Some(most) = self.view().repeats_at_most(of) else { return };
        let mut earlier = Vec::new();
        for exit in self.exits() {
            let Some(count) = self.count_of(exit) else {
                self.test_first_iteration(exit, most);
                continue;
            };
            let [count, most] = self.alike(count, most);
            if self.view().is_zero(count) {
                self.set_condition(exit, Const::bool(exit.leaves_on));
                self.never_repeats();
            } else if earlier.contains(&count) || self.view().holds(Predicate::Ult, most, count, entry) {
                self.set_condition(exit, Const::bool(!exit.leaves_on));
            }
            earlier.push(count);
        }
    }

    fn is_always_taken(&self, block: Block) -> bool {
        let taken = || {
            let [condition, if_true, if_false] =
                self.editor.function().operands_of(self.terminator(block).into(), Opcode::Br)?;
            [if_false, if_true][self.editor.function().as_u64(condition)? as usize].as_block()
        };
        self.loops.innermost(block) == Some(self.of)
            && self.analyses.dominators(self.editor).dominates(block, self.latch)
            && taken().is_some_and(|target| !self.loops.contains(self.of, target))
    }

    /// The header's phis have only their first values, with which more may simplify.
    fn never_repeats(&mut self) {
        let mut pending = Vec::new();
        for phi in self.editor.phis(self.header).collect::<Vec<_>>() {
            pending.extend(self.editor.users(phi));
            self.replace(phi, self.first_value(phi));
        }
        while let Some(inst) = pending.pop() {
            let is_open =
                self.contains(inst) && !self.editor.is_unused(inst) && self.editor[inst].opcode != Opcode::Phi;
            if let Some(value) = is_open
                .then(|| sloyd_combine::simplified(self.editor.function(), self.analyses, &self.settings.combine, inst))
                .flatten()
            {
                pending.extend(self.editor.users(inst));
                self.replace(inst, value);
            }
        }
    }

    /// A bound that a counter is still within at the last possible iteration can only be broken at the first.
    fn test_first_iteration(&mut self, exit: Exit, most: Formula) {
        let function = self.editor.function();
        let (mut pending, mut tests) = (vec![self.editor.operand(exit.branch, 0)], Vec::new());
        while let Some(part) = pending.pop() {
            match function.as_logical(part).filter(|&(join, ..)| (join == Opcode::Or) == exit.leaves_on) {
                _ if !function.has_one_use(part) => {}
                Some((_, a, b)) => pending.extend([a, b]),
                None => tests.extend(function.as_op(part, Opcode::ICmp)),
            }
        }
        for test in tests {
            self.replace_by_first_test(test, exit, most);
        }
    }

    fn replace_by_first_test(&mut self, test: Inst, exit: Exit, most: Formula) -> Option<()> {
        let (of, before, entry) = (self.of, self.terminator(self.preheader), Point::In(self.preheader));
        let (predicate, a, b) =
            self.editor.function().as_icmp(test.into()).filter(|(predicate, ..)| !predicate.is_equality())?;
        let mut view = self.view();
        let (a, b) = (view.of(a)?, view.of(b)?);
        let (predicate, a, b) = if view.is_invariant(a, of) { (predicate.swapped(), b, a) } else { (predicate, a, b) };
        let counter = view
            .as_recurrence(a)
            .filter(|counter| counter.of == of && view.is_invariant(b, of) && view.width(most) <= view.width(a))?;
        let step = view.as_constant(counter.step).filter(|step| step.abs().is_one())?;
        let (stays, last) = (if exit.leaves_on { predicate.inverse() } else { predicate }, view.after(a, of, most));
        let unwrapped = if step.is_one() { Predicate::Ule } else { Predicate::Uge };
        let unwrapped = if predicate.is_signed() { unwrapped.to_signed() } else { unwrapped };
        let is_monotonic =
            view.holds(unwrapped, counter.start, last, entry) && view.holds(stays, last, b, Point::Repeat(of));
        if !is_monotonic || self.cost(counter.start, before).zip(self.cost(b, before)).is_none() {
            return None;
        }
        let [start, bound] = [counter.start, b].map(|formula| self.expand(formula, before));
        self.editor.build_before(before);
        let first = self.editor.compare(predicate, start, bound);
        self.editor.set_name_after(first, test, ".first_iter");
        self.replace(test, first);
        Some(())
    }

    /// A loop with no effects and no results only chooses an exit, and may as well take that at once.
    pub(super) fn predicate_exits(&mut self) -> Option<()> {
        let (of, before) = (self.of, self.terminator(self.preheader));
        let repeats = self.view().repeats(of).filter(|&repeats| self.cost(repeats, before).is_some())?;
        let exits = self.exits();
        if exits.len() != self.view().exiting_blocks(of).len() || !self.has_no_effects() || !self.iterations_end() {
            return None;
        }
        let has_result = |rewriter: &Self, exit: Exit| {
            let target = rewriter.editor.operand(exit.branch, if exit.leaves_on { 1 } else { 2 });
            target
                .as_block()
                .is_none_or(|target| rewriter.editor.phis(target).any(|phi| !rewriter.editor.is_unused(phi)))
        };
        for exit in exits {
            let count =
                self.count_of(exit).filter(|&count| !has_result(self, exit) && self.cost(count, before).is_some())?;
            let [count, repeats] = self.alike(count, repeats);
            let condition = if count == repeats {
                Const::bool(exit.leaves_on).into()
            } else {
                let (count, repeats) = (self.expand(count, before), self.expand(repeats, before));
                self.editor.build_before(before);
                let test =
                    self.editor.compare(if exit.leaves_on { Predicate::Eq } else { Predicate::Ne }, count, repeats);
                self.folded(test)
            };
            self.set_condition(exit, condition);
        }
        Some(())
    }

    /// Whether every cycle inside the loop is a loop that is bound to end.
    fn iterations_end(&mut self) -> bool {
        let (loops, of) = (self.loops, self.of);
        let order: FxHashMap<Block, usize> = loops.blocks(of).iter().copied().zip(0..).collect();
        let edges = loops.blocks(of).iter().flat_map(|&from| self.editor.successors(from).map(move |to| (from, to)));
        let back: Vec<_> = edges
            .filter(|(from, to)| *to != self.header && order.get(to).is_some_and(|&at| at <= order[from]))
            .collect();
        back.into_iter().all(|(from, to)| {
            let inner = loops.innermost(to).filter(|&inner| loops.header(inner) == to && loops.contains(inner, from));
            inner.is_some_and(|inner| self.view().most_repeats(inner).is_some())
        })
    }

    /// Each counted exit becomes a test of whether a counter has reached a limit.
    pub(super) fn count_to_limits(&mut self) {
        let before = self.terminator(self.preheader);
        for exit in self.exits() {
            if !self.is_invariant(self.editor.operand(exit.branch, 0))
                && !self.tests_a_counter(exit)
                && let Some(count) =
                    self.count_of(exit).filter(|&count| !self.view().is_zero(count) && self.is_cheap(count, before))
                && let Some(counter) = self.best_counter(exit, count)
            {
                self.count_to_limit(exit, counter, count);
            }
        }
    }

    /// The increment of a phi of the header that adds an invariant amount to it.
    fn increment_of(&self, phi: Inst) -> Option<Inst> {
        let next = self
            .next_value(phi)
            .as_inst()
            .filter(|&next| matches!(self.editor[next].opcode, Opcode::Add | Opcode::Sub | Opcode::GetElementPtr))?;
        let &[a, b] = self.editor.operands(next) else { return None };
        (a == phi && self.is_invariant(b) || b == phi && self.is_invariant(a)).then_some(next)
    }

    fn tests_a_counter(&self, exit: Exit) -> bool {
        let is_counter = |value: Value| {
            self.editor
                .phis(self.header)
                .any(|phi| self.increment_of(phi).is_some_and(|next| value == phi || value == next))
        };
        self.editor.function().as_icmp(self.editor.operand(exit.branch, 0)).is_some_and(|(predicate, a, b)| {
            predicate.is_equality() && (self.is_invariant(b) && is_counter(a) || self.is_invariant(a) && is_counter(b))
        })
    }

    /// Whether the exit's condition is poison if the value is.
    fn depends_on(&self, exit: Exit, value: Value) -> bool {
        let facts = Facts::new(self.editor.function(), self.analyses);
        facts.as_icmp(self.editor.operand(exit.branch, 0)).is_some_and(|(_, a, b)| {
            [a, b].into_iter().any(|side| {
                side == value
                    || side.as_inst().is_some_and(|side| facts.is_poisoned_by(side, |operand| operand == value))
            })
        })
    }

    /// One that stays in use is better than one that would go, then one from zero, then a wider one.
    fn best_counter(&mut self, exit: Exit, count: Formula) -> Option<Inst> {
        let condition = self.editor.operand(exit.branch, 0);
        let phis: Vec<Inst> = self.editor.phis(self.header).collect();
        let rank = |phi: Inst| {
            let (recurrence, next) = (self.recurrence_of(phi.into())?, self.increment_of(phi)?);
            let step = self
                .evolution
                .as_constant(recurrence.step)
                .filter(|step| step.is_one() && step.width() >= self.evolution.width(count))?;
            let is_tested = self.depends_on(exit, phi.into()) || self.depends_on(exit, next.into());
            let facts = Facts::new(self.editor.function(), self.analyses);
            let is_sound = is_tested || self.editor[phi].ty.is_int() && facts.is_well_defined(self.first_value(phi));
            let is_live = [phi, next].iter().flat_map(|&inst| self.editor.users(inst)).any(|user| {
                user != phi && user != next && condition != user && !self.editor.is_unused(user)
                    || self.editor[user].ty == Type::VOID
            });
            (is_sound && self.editor.cx.layout().is_native_width(step.width()))
                .then(|| ((is_live, self.view().is_zero(recurrence.start), step.width()), phi))
        };
        phis.into_iter().rev().filter_map(rank).max_by_key(|&(rank, _)| rank).map(|(_, phi)| phi)
    }

    fn count_to_limit(&mut self, exit: Exit, phi: Inst, count: Formula) -> Option<()> {
        let (of, before, next) = (self.of, self.terminator(self.preheader), self.increment_of(phi)?);
        let tests_next =
            exit.block == self.latch && (self.editor[phi].ty.is_int() || self.depends_on(exit, next.into()));
        let (mut counter, ty) = (Value::from(if tests_next { next } else { phi }), self.editor[phi].ty);
        let mut view = self.view();
        let whole = view.of(counter)?;
        let (width, narrow) = (view.width(whole), view.width(count));
        let starts_constant = view.as_constant(view.as_recurrence(whole)?.start).is_some();
        let is_cut = narrow < width && ty.is_int() && !(starts_constant && view.as_constant(count).is_some());
        let compared = if is_cut { view.resize(whole, narrow, false) } else { whole };
        let limit = view.after(compared, of, count);
        let restoring = [false, true].into_iter().find(|&signed| {
            let restored = view.resize(compared, width, signed);
            is_cut && view.are_equal(restored, whole)
        });
        self.cost(limit, before)?;
        self.keep_sure_flags(exit, phi, next, counter);
        let mut limit = self.expand(limit, before);
        if let Some(signed) = restoring {
            limit = self.cast(if signed { Opcode::SExt } else { Opcode::ZExt }, limit, ty, before);
            limit.as_inst().into_iter().for_each(|limit| self.editor.set_name(limit, "wide.trip.count"));
        } else if is_cut {
            counter = self.cast(Opcode::Trunc, counter, Type::int(narrow), exit.branch);
        }
        let location =
            self.editor.operand(exit.branch, 0).as_inst().map_or(sloyd_ir::Md::NULL, |test| self.editor.location(test));
        self.editor.build_at(sloyd_ir::Position::Before(exit.branch), location);
        let test = self.editor.compare(if exit.leaves_on { Predicate::Eq } else { Predicate::Ne }, counter, limit);
        self.editor.set_name(test, "exitcond");
        self.set_condition(exit, test);
        Some(())
    }

    /// To branch on a counter that the exit did not depend on, its increment must not make poison: it keeps only the
    /// flags that the trip count bears out.
    fn keep_sure_flags(&mut self, exit: Exit, phi: Inst, next: Inst, tested: Value) {
        if self.depends_on(exit, tested) || self.depends_on(exit, next.into()) {
            return;
        }
        let (of, start) = (self.of, self.first_value(phi));
        let mut view = self.view();
        let sure = view.of(start).zip(view.most_repeats(of)).map_or(Flags::empty(), |(start, most)| {
            let start = view.bounds(start);
            let wide = start.signed().width().max(most.width()) + 2;
            let fits = |&(signed, _): &(bool, Flags)| {
                let (widen, last) = (if signed { Int::sext } else { Int::zext }, start.greatest(signed));
                let end = widen(&last, wide).add(&most.zext(wide)).add_i64(1);
                widen(&end.trunc(last.width()), wide) == end
            };
            [(false, Flags::NUW), (true, Flags::NSW)].into_iter().filter(fits).map(|(_, flag)| flag).collect()
        });
        let sure = if self.editor[next].opcode == Opcode::Add { sure } else { Flags::empty() };
        self.editor.set_flags(next, self.editor[next].flags & sure);
    }
}
