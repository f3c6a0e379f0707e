//! What is left of a fully unrolled loop, found by running it on the constants that it starts with.
//!
//! The more of the loop's work folds away, the larger the result may be.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::{fold_with, successor_for};
use sloyd_ir::{Block, Const, Function, Inst, Opcode, Value};
use sloyd_semantics::fold;
use sloyd_target::unrolled_size;

use super::decide::Candidate;

const MAX_TRIPS: u64 = 16;
/// By how many times the limit on the size may grow.
const MAX_BOOST: u64 = 4;

type Known = FxHashMap<Value, Const>;

/// For an innermost loop.
pub(super) fn pays(candidate: &Candidate<'_>, trips: u64, max_size: u64) -> bool {
    if trips > MAX_TRIPS {
        return false;
    }
    let function = candidate.function;
    let blocks = candidate.loops.blocks(candidate.of);
    let mut known = Known::default();
    let mut rolled = 0;
    let mut unrolled = 0;
    for trip in 0..trips {
        let from = if trip == 0 { candidate.preheader } else { candidate.latch };
        let carried = |phi: Inst| Some((phi.into(), constant(&known, function.incoming_from(phi, from)?)?));
        known = function.phis(blocks[0]).filter_map(carried).collect();
        let mut reached: FxHashSet<Block> = FxHashSet::from_iter([blocks[0]]);
        for &block in blocks {
            if !reached.contains(&block) {
                continue;
            }
            let end = terminator_of(&function, block);
            for inst in function.insts(block).filter(|&inst| inst != end) {
                let size = u64::from(unrolled_size(function, inst));
                rolled += size;
                match folded(function, &known, inst) {
                    Some(value) => _ = known.insert(inst.into(), value),
                    None if has_constant_offset(function, &known, inst) => {}
                    None => unrolled += size,
                }
            }
            let condition = function.operands(end).first().and_then(|&condition| constant(&known, condition));
            rolled += 1;
            match condition.and_then(|condition| successor_for(function, end, condition)) {
                Some(next) => _ = reached.insert(next),
                None => {
                    unrolled += u64::from(function.operands(end).len() > 1);
                    reached.extend(function.successors(block));
                }
            }
        }
        if unrolled > max_size * MAX_BOOST {
            return false;
        }
    }
    unrolled * unrolled < max_size * rolled
}

fn constant(known: &Known, value: Value) -> Option<Const> {
    value.as_const().or_else(|| known.get(&value).copied())
}

fn folded(function: Function<'_>, known: &Known, inst: Inst) -> Option<Const> {
    if function[inst].opcode == Opcode::Load {
        return fold::load(function.cx, constant(known, function.operand(inst, 0))?, function[inst].ty);
    }
    fold_with(function, inst, |operand| constant(known, operand))
}

fn has_constant_offset(function: Function<'_>, known: &Known, inst: Inst) -> bool {
    function[inst].opcode == Opcode::GetElementPtr
        && function.operands(inst)[1..].iter().all(|&index| constant(known, index).is_some())
}
