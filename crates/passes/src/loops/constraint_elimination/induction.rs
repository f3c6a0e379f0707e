//! Bounds on the phis of a loop's header, by induction: what holds on entry, and again whenever the loop goes round.

use sloyd_analysis::cfg::conditional_branch;
use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Block, Flags, Function, Inst, Loop, Opcode, Predicate, Value};
use smallvec::SmallVec;

use super::knowledge::{Knowledge, width_of};
use super::visit_comparisons;

/// How many blocks above the latch are searched for the conditions of going round.
const MAX_BLOCKS: usize = 8;

/// `knowledge` is what holds on entering the loop.
pub(super) fn bound_phis(facts: Facts<'_>, knowledge: &mut Knowledge, of: Loop) {
    let function = facts.function;
    let loops = facts.loops();
    let (Some(entry), Some(latch)) = (loops.entering_node(&function, of), loops.latch(&function, of)) else { return };
    let conditions = conditions_of_going_round(facts, of, latch);
    for phi in function.phis(loops.header(of)).filter(|&phi| width_of(function, phi.into()).is_some()) {
        let [start, next] = [entry, latch].map(|from| function.incoming_from(phi, from).expect("it leads here"));
        let step = step_of(function, phi, next);
        let mut bounds: SmallVec<[(Predicate, Value); 4]> = SmallVec::new();
        if let Some(step) = step {
            let flags = function.flags(next);
            if flags.contains(Flags::NUW) || flags.contains(Flags::NUSW) && step > 0 {
                bounds.push((Predicate::Uge, start));
            }
            if flags.contains(Flags::NSW) && function[phi].ty.is_int() {
                bounds.push((if step > 0 { Predicate::Sge } else { Predicate::Sle }, start));
            }
        }
        for &(predicate, tested, limit) in &conditions {
            if tested != next && tested != phi {
                continue;
            }
            if tested == next
                && predicate != Predicate::Ne
                && knowledge.proves_of_limit(function, predicate, start, limit)
            {
                bounds.push((predicate, limit));
            }
            // A counter that moves by one cannot pass its limit without meeting it, and so does not wrap.
            let orders = match step {
                Some(1) => [Predicate::Ult, Predicate::Slt],
                Some(-1) => [Predicate::Ugt, Predicate::Sgt],
                _ => continue,
            };
            for strict in orders.into_iter().filter(|&strict| predicate == Predicate::Ne || predicate == strict) {
                let weak = strict.inverse().swapped();
                let within = if tested == next { strict } else { weak };
                if knowledge.proves_of_limit(function, within, start, limit) {
                    bounds.extend([(within, limit), (weak.swapped(), start)]);
                }
            }
        }
        for (index, &(predicate, bound)) in bounds.iter().enumerate() {
            if !bounds[..index].contains(&(predicate, bound)) {
                knowledge.learn_of_phi(function, phi, predicate, bound);
            }
        }
    }
}

/// The constant that `next` adds to the phi.
fn step_of(function: Function<'_>, phi: Inst, next: Value) -> Option<i64> {
    use sloyd_analysis::Pointers;
    if let Some(gep) = function.as_gep(next) {
        return if gep.base == phi { function.constant_offset(&gep) } else { None };
    }
    let (previous, step) = function.with_constant(next, Opcode::Add)?;
    if previous == phi { step.to_i64() } else { None }
}

/// The comparisons with an invariant, which comes second, that hold on the back edge.
fn conditions_of_going_round(facts: Facts<'_>, of: Loop, latch: Block) -> SmallVec<[(Predicate, Value, Value); 4]> {
    let function = facts.function;
    let loops = facts.loops();
    let header = loops.header(of);
    let above = std::iter::successors(Some(latch), |&block| facts.dominators().idom(block));
    let inner = above.take_while(|&block| block != header).take(MAX_BLOCKS);
    let edges = inner.filter_map(|block| Some((function.single_predecessor(block)?, block))).chain([(latch, header)]);
    let mut found = SmallVec::new();
    for (from, to) in edges {
        let Some((condition, [if_true, _])) = conditional_branch(&function, from) else { continue };
        visit_comparisons(function, condition, if_true == to, |predicate, a, b| {
            if loops.is_invariant(&function, of, b) {
                found.push((predicate, a, b));
            } else if loops.is_invariant(&function, of, a) {
                found.push((predicate.swapped(), b, a));
            }
        });
    }
    found
}
