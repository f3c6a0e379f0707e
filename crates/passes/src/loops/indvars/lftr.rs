//! Linear function test replacement: a counted exit becomes a test of whether a unit counter has reached its limit.
//!
//! ```text
//! for (i = 0, j = 7; j < m; i++, j += 2) p[i] = 0;    =>    for (i = 0; i != count; i++) p[i] = 0;
//! ```
//!
//! The variable that was tested before may then go. To branch on poison is undefined, so the counter must be poison no
//! more often than the old test.

use sloyd_analysis::Inspect;
use sloyd_analysis::scev::Scev;
use sloyd_ir::{Flags, Inst, Int, Md, Opcode, Position, Predicate, Type, Value};
use sloyd_transform::no_wrap_flags;

use super::Rewriter;
use super::exits::Exit;

/// How many of the header's phis are considered.
const MAX_CANDIDATES: usize = 32;

#[derive(Clone, Copy)]
struct Counter {
    phi: Inst,
    next: Inst,
}

/// The greatest is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    /// Whether the loop needs the counter for more than the test.
    is_live: bool,
    starts_at_zero: bool,
    width: u32,
}

impl Rewriter<'_, '_> {
    pub(super) fn replace_linear_function_tests(&mut self) {
        let counters: Vec<Counter> =
            self.editor.phis(self.header).filter_map(|phi| self.as_counter(phi)).take(MAX_CANDIDATES).collect();
        for exit in self.open_exits() {
            if self.is_invariant(self.condition(exit)) || self.tests_for_limit(exit, &counters) {
                continue;
            }
            let Some(count) = self.exact_count(exit) else { continue };
            if self.scev().is_zero(count) || !self.is_cheap(count) {
                continue;
            }
            let ranked =
                counters.iter().rev().filter_map(|&counter| Some((self.merit(exit, counter, count)?, counter)));
            if let Some((_, counter)) = ranked.max_by_key(|&(merit, _)| merit)
                && let Some(test) = self.build_test(exit, counter, count)
            {
                self.set_condition(exit, test);
            }
        }
    }

    /// A phi of the header to which one instruction adds an invariant amount.
    fn as_counter(&self, phi: Inst) -> Option<Counter> {
        let next = self.next_value(phi).as_inst()?;
        let (Opcode::Add | Opcode::Sub | Opcode::GetElementPtr, &[a, b]) =
            (self.editor[next].opcode, self.editor.operands(next))
        else {
            return None;
        };
        if (a != phi || !self.is_invariant(b)) && (b != phi || !self.is_invariant(a)) {
            return None;
        }
        Some(Counter { phi, next })
    }

    /// Whether the test has the wanted form already.
    fn tests_for_limit(&self, exit: Exit, counters: &[Counter]) -> bool {
        let Some((predicate, a, b)) = self.editor.function().as_icmp(self.condition(exit)) else { return false };
        let is_counter = |value: Value| counters.iter().any(|counter| value == counter.phi || value == counter.next);
        predicate.is_equality() && (self.is_invariant(b) && is_counter(a) || self.is_invariant(a) && is_counter(b))
    }

    /// Whether the exit's condition is poison if the instruction is.
    fn depends_on(&self, exit: Exit, inst: Inst) -> bool {
        let facts = self.facts();
        let Some((_, a, b)) = facts.as_icmp(self.condition(exit)) else { return false };
        let mut sides = [a, b].into_iter().filter_map(Value::as_inst);
        sides.any(|side| side == inst || facts.is_poisoned_by(side, |operand| operand == inst))
    }

    /// None if the counter cannot serve.
    fn merit(&mut self, exit: Exit, Counter { phi, next }: Counter, count: Scev) -> Option<Merit> {
        let rec = self.affine_of(phi.into())?;
        let step = self.cache.as_constant(rec.step)?;
        let width = step.width();
        if !step.is_one() || width < self.cache.width(count) || !self.editor.cx.layout().is_native_width(width) {
            return None;
        }
        let is_tested = self.depends_on(exit, phi) || self.depends_on(exit, next);
        let starts_defined = self.editor[phi].ty.is_int() && self.facts().is_well_defined(self.first_value(phi));
        if !is_tested && !starts_defined {
            return None;
        }
        let condition = self.condition(exit);
        let is_live = self.editor.users(phi).chain(self.editor.users(next)).any(|user| {
            self.editor[user].ty == Type::VOID
                || user != phi && user != next && condition != user && !self.editor.is_unused(user)
        });
        Some(Merit { is_live, starts_at_zero: self.scev().is_zero(rec.start), width })
    }

    fn build_test(&mut self, exit: Exit, counter: Counter, count: Scev) -> Option<Inst> {
        let of = self.of;
        let ty = self.editor[counter.phi].ty;
        let tests_next = exit.block == self.latch && (ty.is_int() || self.depends_on(exit, counter.next));
        let tested = if tests_next { counter.next } else { counter.phi };

        // With a narrow count, the limit is cheaper to compute narrow.
        let mut scev = self.scev();
        let whole = scev.of(tested.into())?;
        let (width, narrow) = (scev.width(whole), scev.width(count));
        let is_constant = scev.as_constant(scev.as_affine(whole)?.start).is_some() && scev.as_constant(count).is_some();
        let is_cut = narrow < width && ty.is_int() && !is_constant;
        let compared = if is_cut { scev.resize(whole, narrow, false) } else { whole };
        let limit = scev.at_iteration(compared, of, count);
        let mut restores = |signed: bool| {
            let restored = scev.resize(compared, width, signed);
            scev.are_equal(restored, whole)
        };
        let extension =
            [Opcode::ZExt, Opcode::SExt].into_iter().find(|&opcode| is_cut && restores(opcode == Opcode::SExt));
        if !self.can_expand(limit) {
            return None;
        }

        if !self.depends_on(exit, tested) && !self.depends_on(exit, counter.next) {
            let proved = self.proved_flags(counter);
            self.editor.set_flags(counter.next, self.editor[counter.next].flags & proved);
        }
        let mut subject = Value::from(tested);
        let mut limit = self.expand(limit);
        if let Some(opcode) = extension {
            let at = self.preheader_end();
            limit = self.expander().cast(opcode, limit, ty, at);
            if !limit.is_const() {
                self.editor.set_name(limit, "wide.trip.count");
            }
        } else if is_cut {
            subject = self.expander().cast(Opcode::Trunc, subject, Type::int(narrow), exit.branch);
        }
        let location = self.condition(exit).as_inst().map_or(Md::NULL, |test| self.editor.location(test));
        self.editor.build_at(Position::Before(exit.branch), location);
        let test = self.editor.compare(if exit.leaves_on { Predicate::Eq } else { Predicate::Ne }, subject, limit);
        self.editor.set_name(test, "exitcond");
        Some(test)
    }

    /// The no-wrap flags of a counter's increment that the greatest backedge-taken count bears out.
    fn proved_flags(&mut self, counter: Counter) -> Flags {
        let of = self.of;
        let start = self.first_value(counter.phi);
        if self.editor[counter.next].opcode != Opcode::Add {
            return Flags::empty();
        }
        let mut scev = self.scev();
        let (Some(start), Some(most)) = (scev.of(start), scev.max_backedge_taken_count(of)) else {
            return Flags::empty();
        };
        let wide = scev.width(start).max(most.width()) + 2;
        let start = scev.bounds(start);
        no_wrap_flags(|signed| {
            let extend = if signed { Int::sext } else { Int::zext };
            let first = start.greatest(signed);
            let end = extend(&first, wide).add(&most.zext(wide)).add_i64(1);
            extend(&end.trunc(first.width()), wide) == end
        })
    }
}
