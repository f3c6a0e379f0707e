//! How many first iterations to peel, so that the rest of the loop is simpler: a phi becomes invariant or an induction variable, a comparison of
//! an induction variable is decided, or an invariant load has been shown not to fault.

use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::scev::ScalarEvolution;
use sloyd_analysis::{Effects, Inspect};
use sloyd_ir::{Inst, Int, Loop, Opcode, Predicate};
use sloyd_transform::may_speculate;

use super::Method;
use super::decide::Candidate;

/// How many iterations have been peeled off a loop so far.
pub(super) const PEELED: &str = "llvm.loop.peeled.count";
const MAX_PEELED: u64 = 7;

pub(super) fn plan(candidate: &Candidate<'_>, max_size: u64) -> Option<Method> {
    let &Candidate { function, loops, of, latch, .. } = candidate;
    let peeled = candidate.hints.int(PEELED).unwrap_or(0);
    let most = (max_size / candidate.size).saturating_sub(1).min(MAX_PEELED.saturating_sub(peeled));
    if most == 0 || candidate.hints.is_set("llvm.loop.isvectorized") {
        return None;
    }
    let phis = function.phis(loops.header(of));
    let mut count = phis.filter_map(|phi| until_invariant(candidate, phi, most)).max().unwrap_or(0);
    let mut decided = Vec::new();
    let back = terminator_of(&function, latch);
    for test in candidate.insts() {
        if function[test].opcode == Opcode::ICmp
            && function.users(test).all(|user| user != back)
            && let Some((needed, outcome)) =
                candidate.analyses.with_scev(function, |scev| until_decided(scev, of, test, most))
        {
            count = count.max(needed);
            decided.push((test, outcome));
        }
    }
    if count == 0 && peeled == 0 && frees_a_load(candidate) {
        count = 1;
    }
    if count > 0 { Some(Method::Peel { count, decided }) } else { None }
}

/// After how many iterations a phi of the header has a value from outside the loop, or is an index that trails a counter.
fn until_invariant(candidate: &Candidate<'_>, mut phi: Inst, most: u64) -> Option<u64> {
    let &Candidate { function, loops, of, .. } = candidate;
    let is_counter = |phi: Inst| {
        candidate
            .analyses
            .with_scev(function, |scev| scev.of(phi.into()).and_then(|own| scev.as_affine_in(own, of)).is_some())
    };
    let is_index = function
        .users(phi)
        .any(|user| matches!(function[user].opcode, Opcode::SExt | Opcode::ZExt | Opcode::GetElementPtr));
    for count in 1..=most {
        let mut next = function.incoming_from(phi, candidate.latch)?;
        if loops.is_invariant(&function, of, next) {
            return Some(count);
        }
        if let Some([wide]) = function.operands_of(next, Opcode::Trunc) {
            next = wide;
        }
        let ahead = function.as_op(next, Opcode::Phi).filter(|&next| function.block_of(next) == loops.header(of))?;
        if is_index && is_counter(ahead) {
            return if is_counter(phi) { None } else { Some(count) };
        }
        phi = ahead;
    }
    None
}

/// After how many iterations a comparison has changed its outcome for good, and to what.
fn until_decided(scev: &mut ScalarEvolution<'_>, of: Loop, test: Inst, most: u64) -> Option<(u64, bool)> {
    let function = scev.facts.function;
    let (predicate, a, b) = function.as_icmp(test.into())?;
    if scev.loops.is_invariant(&function, of, a) == scev.loops.is_invariant(&function, of, b) {
        return None;
    }
    let (a, b) = (scev.of(a)?, scev.of(b)?);
    let (predicate, counter, bound) = scev.varying_first(of, predicate, a, b);
    let rec = scev.as_affine_in(counter, of)?;
    // Only a counter that starts a known way from its bound passes it at a known time.
    if scev.as_constant(rec.step)?.is_zero()
        || !scev.is_invariant(bound, of)
        || scev.distance(rec.start, bound).is_none()
    {
        return None;
    }
    let entry = scev.entry(of)?;
    let holds_in = |scev: &mut ScalarEvolution<'_>, predicate, iteration| {
        let iteration = scev.constant(Int::new(32, iteration));
        let value = scev.at_iteration(counter, of, iteration);
        scev.is_known(predicate, value, bound, entry)
    };
    if predicate.is_equality() {
        let meeting = (0..most).find(|&iteration| holds_in(scev, Predicate::Eq, iteration))?;
        let never_returns = scev.no_wrap(counter, false).is_some() || scev.no_wrap(counter, true).is_some();
        return if never_returns { Some((meeting + 1, predicate == Predicate::Ne)) } else { None };
    }
    let rises = scev.direction(counter, predicate.is_signed())?;
    let outcome = rises == matches!(predicate.to_unsigned(), Predicate::Ugt | Predicate::Uge);
    let lasting = if outcome { predicate } else { predicate.inverse() };
    let count = (0..=most).find(|&iteration| holds_in(scev, lasting, iteration))?;
    if count > 0 { Some((count, outcome)) } else { None }
}

/// Whether a loop that only reads, and fails at its side exits, has an invariant load behind one of them. Once the first
/// iteration has done that load, the others need not.
fn frees_a_load(candidate: &Candidate<'_>) -> bool {
    let &Candidate { function, loops, of, latch, .. } = candidate;
    let dominators = candidate.analyses.dominators(&function);
    let is_held_back = |inst: Inst| {
        function[inst].opcode == Opcode::Load
            && function.block_of(inst) != loops.header(of)
            && loops.is_invariant(&function, of, function.operand(inst, 0))
            && dominators.dominates(function.block_of(inst), latch)
            && !may_speculate(function, inst)
    };
    let fails = |exit| function[terminator_of(&function, exit)].opcode == Opcode::Unreachable;
    candidate.insts().any(is_held_back)
        && !candidate.insts().any(|inst| function.may_write_memory(inst))
        && loops.exits(&function, of).any(|(from, _)| from != latch)
        && loops.exits(&function, of).all(|(from, to)| from == latch || fails(to))
}
