//! Which calls are followed into their callees.
//!
//! A call that stays opaque keeps the formula small, and proves a caller whatever loops its callee has. So the callees
//! are opened in steps: none, then those that the two sides call unequally often, as after inlining, and then all.

use sloyd_ir::{Function, GlobalId};

use super::{Options, Subject, Verdict, compare, simulate};
use crate::machine::{OpaqueCallees, counterpart, direct_callees};
use crate::solve::Solver;

/// Proves or refutes that `target` refines `source`, looking into their callees where that is needed.
pub fn check_with_callees(
    source: &Subject<'_>,
    target: &Subject<'_>,
    options: Options,
    solver: &mut Solver,
) -> Verdict {
    let steps = [
        [source, target].map(|side| Subject { callees: Vec::new(), ..side.clone() }),
        with_unequal_callees(source, target),
        [source.clone(), target.clone()],
    ];
    let mut mismatch = None;
    if options.simulates {
        let Err(what) = simulate(&steps[1][0], target, options, solver) else { return Verdict::Proved };
        mismatch = Some(what);
    }
    let mut verdict = compare(&steps[0], OpaqueCallees::Trusted, options, solver);
    let count = |sides: &[Subject<'_>; 2]| sides[0].callees.len() + sides[1].callees.len();
    for pair in steps.windows(2) {
        if matches!(verdict, Verdict::Undecided(_)) && count(&pair[1]) > count(&pair[0]) {
            verdict = compare(&pair[1], OpaqueCallees::Trusted, options, solver);
        }
    }
    match (verdict, mismatch) {
        (Verdict::Undecided(reason), Some(what)) => Verdict::Undecided(format!("{reason}; induction stops at {what}")),
        (verdict, _) => verdict,
    }
}

/// Opens callees until both sides call each of the others equally often.
fn with_unequal_callees<'a>(source: &Subject<'a>, target: &Subject<'a>) -> [Subject<'a>; 2] {
    let sides = [source, target];
    let mut opened = sides.map(|side| Subject { callees: Vec::new(), ..side.clone() });
    let mut counts = [CallCounts::default(), CallCounts::default()];
    counts[0].add(source.function, 1);
    counts[1].add(target.function, 1);
    let [from, to] = sides.map(|side| side.function.cx);
    let in_source = source.callees.iter().map(|callee| [Some(callee.id), counterpart(from, callee.id, to)]);
    let in_target = target.callees.iter().map(|callee| [counterpart(to, callee.id, from), Some(callee.id)]);
    let mut closed: Vec<[Option<GlobalId>; 2]> = in_source.chain(in_target).collect();
    while let Some(&ids) = closed.iter().find(|ids| counts[0].of(ids[0]) != counts[1].of(ids[1])) {
        closed.retain(|&other| other != ids);
        for side in 0..2 {
            if let Some(callee) = ids[side].and_then(|id| sides[side].callee(id)) {
                opened[side].callees.push(callee);
                counts[side].add(callee, counts[side].of(ids[side]));
            }
        }
    }
    opened
}

/// How many call sites each function would have, were the opened ones inlined.
#[derive(Default)]
struct CallCounts(rustc_hash::FxHashMap<GlobalId, usize>);

impl CallCounts {
    fn of(&self, id: Option<GlobalId>) -> usize {
        id.and_then(|id| self.0.get(&id)).copied().unwrap_or(0)
    }

    fn add(&mut self, function: Function<'_>, times: usize) {
        for id in direct_callees(function) {
            let count = self.0.entry(id).or_default();
            *count = count.saturating_add(times);
        }
    }
}
