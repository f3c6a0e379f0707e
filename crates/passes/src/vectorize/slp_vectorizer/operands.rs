//! The operands of a bundle, as bundles. Those that commute are swapped, lane by lane, to match the lane before.
//!
//! The match is a look-ahead score, after Porpodas, Rocha and Góes: it also counts how well the operands' operands match.

use sloyd_analysis::{AliasAnalysis, MemoryLocation};
use sloyd_ir::{Function, Inst, Opcode, Value};
use sloyd_target::Operation;

use super::tree::Kind;

const LOOK_AHEAD: u32 = 2;

const ADJACENT: u32 = 8;
const SAME_VALUE: u32 = 5;
const SAME_SOURCE: u32 = 3;
const SAME_KIND: u32 = 2;

pub(super) fn operand_bundles(aliases: AliasAnalysis<'_>, scalars: &[Inst], kind: Kind) -> Vec<Vec<Value>> {
    let function = aliases.function;
    let first = scalars[0];
    let count = match kind {
        Kind::Load | Kind::Phi => 0,
        Kind::Store => 1,
        Kind::Compute(operation) if operation.keeps_scalar(1) => 1,
        _ => function.call(first).map_or(function.operands(first).len(), |call| call.args.len()),
    };
    let bundle = |index: usize| scalars.iter().map(|&scalar| function.operand(scalar, index)).collect();
    let mut bundles: Vec<Vec<Value>> = (0..count).map(bundle).collect();
    if let [left, right, ..] = &mut bundles[..] {
        // The first lane can be swapped too, which matters if the second cannot.
        for (lane, model) in [(0, 1)].into_iter().chain((1..scalars.len()).map(|lane| (lane, lane - 1))) {
            let is_free = commutes(function, scalars[lane]) && (lane > 0 || !commutes(function, scalars[1]));
            let fit = |a: Value, b: Value| {
                score(aliases, left[model], a, LOOK_AHEAD) + score(aliases, right[model], b, LOOK_AHEAD)
            };
            if is_free && fit(right[lane], left[lane]) > fit(left[lane], right[lane]) {
                std::mem::swap(&mut left[lane], &mut right[lane]);
            }
        }
    }
    bundles
}

fn commutes(function: Function<'_>, inst: Inst) -> bool {
    match Operation::of(function, inst) {
        Some(Operation::Plain(opcode)) => opcode.is_commutative(),
        Some(Operation::Compare(predicate)) => predicate.swapped() == predicate,
        Some(Operation::Intrinsic(intrinsic)) => intrinsic.is_commutative(),
        None => false,
    }
}

/// How well two values go in neighbouring lanes.
fn score(aliases: AliasAnalysis<'_>, a: Value, b: Value, depth: u32) -> u32 {
    let function = aliases.function;
    if a == b {
        return SAME_VALUE;
    }
    let (Some(a), Some(b)) = (a.as_inst(), b.as_inst()) else {
        return if a.is_const() && b.is_const() { SAME_VALUE } else { 0 };
    };
    if function[a].opcode != function[b].opcode {
        return 0;
    }
    if let (Some(first), Some(second)) = (MemoryLocation::of(function, a), MemoryLocation::of(function, b)) {
        return match aliases.distance(&first, &second) {
            Some(distance) if Some(distance.unsigned_abs()) == first.size() => ADJACENT,
            Some(_) => SAME_SOURCE,
            None => 1,
        };
    }
    if function[a].opcode == Opcode::ExtractElement && function.operand(a, 0) == function.operand(b, 0) {
        return ADJACENT;
    }
    if depth == 0 || Operation::of(function, a).is_none() {
        return SAME_KIND;
    }
    let pair = |own: Value, other: Value| score(aliases, own, other, depth - 1);
    SAME_KIND
        + match (function.operands(a), function.operands(b)) {
            (&[a0, a1, ..], &[b0, b1, ..]) if commutes(function, b) => {
                (pair(a0, b0) + pair(a1, b1)).max(pair(a0, b1) + pair(a1, b0))
            }
            (own, others) => own.iter().zip(others).take(2).map(|(&own, &other)| pair(own, other)).sum(),
        }
}
