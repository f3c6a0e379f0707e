//! Lanes that nothing reads become poison, and what only filled them goes.

use sloyd_ir::{Detail, Inst, Opcode, POISON_LANE, Value};

use super::extract::is_lane_wise;
use super::{constant_lane, lane_count};
use crate::combiner::{Combiner, Rewrite};

const MAX_DEPTH: usize = 10;

pub fn lanes(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, version) = (combiner.function(), combiner.version());
    if function[inst].opcode == Opcode::ExtractElement {
        let (count, lane) = (lane_count(function, function.operand(inst, 0))?, constant_lane(function, inst)?);
        narrow_operand(combiner, inst, 0, &(0..count).map(|other| other == lane).collect::<Vec<_>>(), MAX_DEPTH);
    } else {
        let all = vec![true; lane_count(function, inst.into())? as usize];
        narrow_operands(combiner, inst, &all, MAX_DEPTH);
    }
    (combiner.version() != version).then_some(Rewrite::Changed)
}

/// Simplifies an operand of which `user` reads only the `wanted` lanes.
fn narrow_operand(combiner: &mut Combiner<'_, '_>, user: Inst, index: usize, wanted: &[bool], depth: usize) {
    let (function, cx, value) = (combiner.function(), combiner.cx, combiner.operand(user, index));
    let ty = function.type_of(value);
    let simpler: Value = match (value.as_const(), value.as_inst()) {
        _ if !wanted.contains(&true) => cx.poison(ty).into(),
        (Some(constant), _) => {
            let Some(elements) = cx.elements(constant) else { return };
            let kept = elements
                .into_iter()
                .zip(wanted)
                .map(|(element, &wanted)| if wanted { element } else { cx.poison(cx.scalar_type(ty)) });
            cx.aggregate(ty, &kept.collect::<Vec<_>>()).into()
        }
        (_, Some(inst))
            if function[inst].opcode == Opcode::InsertElement
                && constant_lane(function, inst).is_some_and(|lane| !wanted[lane as usize]) =>
        {
            function.operand(inst, 0)
        }
        (_, Some(inst)) if function.has_one_use(inst) && depth > 0 => {
            return narrow_operands(combiner, inst, wanted, depth - 1);
        }
        _ => return,
    };
    combiner.set_operand(user, index, simpler);
}

/// Simplifies what an instruction reads, given that only the `wanted` lanes of its result matter.
fn narrow_operands(combiner: &mut Combiner<'_, '_>, inst: Inst, wanted: &[bool], depth: usize) {
    let function = combiner.function();
    match function[inst].opcode {
        Opcode::InsertElement => {
            let mut rest = wanted.to_vec();
            constant_lane(function, inst).into_iter().for_each(|lane| rest[lane as usize] = false);
            narrow_operand(combiner, inst, 0, &rest, depth);
        }
        Opcode::ShuffleVector => {
            let Some(count) = lane_count(function, function.operand(inst, 0)).map(|count| count as usize) else {
                return;
            };
            let old = function.indices(inst);
            // A splat of the first lane keeps its well-known mask.
            let is_splat = old.iter().all(|&lane| lane == 0);
            let mask: Vec<u32> = old
                .iter()
                .zip(wanted)
                .map(|(&lane, &wanted)| if wanted || is_splat { lane } else { POISON_LANE })
                .collect();
            let mut read = vec![false; 2 * count];
            mask.iter().filter(|&&lane| lane != POISON_LANE).for_each(|&lane| read[lane as usize] = true);
            let detail = Detail::Indices(combiner.cx.index_list(&mask));
            combiner.set_detail(inst, detail);
            read.chunks(count).enumerate().for_each(|(index, read)| narrow_operand(combiner, inst, index, read, depth));
        }
        // A poison divisor is undefined behaviour, whichever lane it is in.
        opcode
            if is_lane_wise(function, inst)
                && !opcode.is_int_division()
                && !opcode.is_shift()
                && !opcode.is_compare() =>
        {
            (0..function.operands(inst).len()).for_each(|index| narrow_operand(combiner, inst, index, wanted, depth));
        }
        _ => {}
    }
}
