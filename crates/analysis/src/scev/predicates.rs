//! Run-time predicates: answers that hold only if some tests, made before the loop, come out true.
//!
//! A pass that versions a loop collects the predicates of all its questions in one list, and has the expander build the
//! check. Nothing that rests on a predicate is cached.
//!
//! ```text
//! for (uint8_t i = a; i <= b; i++)     backedge-taken count b - a, if b < 255
//!     p[i] = 0;                        address {p + a,+,1}, if the count is at most 255 - a
//! ```

use sloyd_ir::{Flags, Loop, Opcode, Predicate};

use super::{AddRec, MinMax, ScalarEvolution, Scev, ScevKind, Scevs};
use crate::Range;

/// A comparison of two integers that are invariant in the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScevPredicate {
    pub predicate: Predicate,
    pub left: Scev,
    pub right: Scev,
}

impl ScalarEvolution<'_> {
    /// Adds a predicate, unless it is known to hold. False if it is known not to.
    pub fn assume(&mut self, of: Loop, wanted: ScevPredicate, predicates: &mut Vec<ScevPredicate>) -> bool {
        let Some(entry) = self.entry(of) else { return false };
        let outcome = self.compare(wanted.predicate, wanted.left, wanted.right, entry);
        if outcome.is_none() && !predicates.contains(&wanted) {
            predicates.push(wanted);
        }
        outcome != Some(false)
    }

    /// As [`Self::backedge_taken_count`], given the predicates that it adds.
    pub fn predicated_backedge_taken_count(&mut self, of: Loop, predicates: &mut Vec<ScevPredicate>) -> Option<Scev> {
        let mut needed = predicates.clone();
        let mut counts = Scevs::new();
        for &exiting in self.exiting_blocks(of).iter() {
            let count = match self.exit_count(of, exiting).and_then(|count| count.exact) {
                Some(count) => count,
                None => self.find_exit_count(of, exiting, Some(&mut needed))?.exact?,
            };
            counts.push(count);
        }
        let count = self.least_count(&counts, MinMax::SequentialUMin)?;
        *predicates = needed;
        Some(count)
    }

    /// Assumes that an AddRec with a constant step stays in the signed or the unsigned range for as long as its loop runs.
    /// The step is read as signed.
    pub fn assume_no_wrap(&mut self, rec: AddRec, signed: bool, predicates: &mut Vec<ScevPredicate>) -> bool {
        let Some(step) = self.as_constant(rec.step) else { return false };
        let Some(count) = self.predicated_backedge_taken_count(rec.of, predicates) else { return false };
        let (least, greatest) = Range::full(step.width()).bounds(signed);
        let start = self.as_integer(rec.start);
        let room = if step.is_negative() {
            let least = self.constant(least);
            self.sub(start, least)
        } else {
            let greatest = self.constant(greatest);
            self.sub(greatest, start)
        };
        let stride = self.constant(step.abs());
        let steps = self.udiv(room, stride);
        let [left, right] = self.widen_to_match(count, steps);
        self.assume(rec.of, ScevPredicate { predicate: Predicate::Ule, left, right }, predicates)
    }

    /// A SCEV as an affine AddRec of the loop, given that the narrow AddRecs which it extends do not wrap.
    pub fn predicated_affine(&mut self, expr: Scev, of: Loop, predicates: &mut Vec<ScevPredicate>) -> Option<AddRec> {
        let mut needed = predicates.clone();
        let rewritten = self.without_extensions(expr, of, &mut needed)?;
        let rec = self.as_affine_in(rewritten, of)?;
        *predicates = needed;
        Some(rec)
    }

    fn without_extensions(&mut self, expr: Scev, of: Loop, predicates: &mut Vec<ScevPredicate>) -> Option<Scev> {
        if self.is_invariant(expr, of) || self.as_add_rec(expr).is_some() {
            return Some(expr);
        }
        let width = self.width(expr);
        let operands = self.operands(expr).into_iter();
        let parts: Scevs = operands.map(|part| self.without_extensions(part, of, predicates)).collect::<Option<_>>()?;
        match *self.kind(expr) {
            ScevKind::Add(_) => Some(self.add(&parts)),
            ScevKind::Mul(_) => Some(self.mul(&parts)),
            ScevKind::Cast(Opcode::Trunc, _) => Some(self.resize(parts[0], width, false)),
            ScevKind::Cast(opcode, _) => {
                let signed = opcode == Opcode::SExt;
                let narrow = self.as_affine_in(parts[0], of)?;
                if !self.assume_no_wrap(narrow, signed, predicates) {
                    return None;
                }
                let start = self.resize(narrow.start, width, signed);
                let step = self.resize(narrow.step, width, true);
                Some(self.add_rec(AddRec { start, step, of, flags: Flags::empty() }))
            }
            _ => None,
        }
    }
}
