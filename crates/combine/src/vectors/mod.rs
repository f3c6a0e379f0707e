//! Folds that move lanes, and the tables that say which to try for each opcode.

mod demanded;
mod extract;
mod insert;
mod shuffle;

use sloyd_ir::{Function, Inst, Opcode, POISON_LANE, Value};

use crate::folds::{Fold, Simplification, named};

#[inline]
pub fn simplifications(opcode: Opcode) -> &'static [Simplification] {
    match opcode {
        Opcode::ExtractElement => named![extract::known_lane],
        Opcode::InsertElement => named![insert::unchanged],
        Opcode::ShuffleVector => named![shuffle::identity],
        _ => &[],
    }
}

/// For instructions that take or give a vector.
#[inline]
pub fn folds(opcode: Opcode) -> &'static [Fold] {
    match opcode {
        Opcode::ExtractElement => {
            named![extract::index_type, demanded::lanes, extract::through_shuffle, extract::scalarize]
        }
        Opcode::InsertElement => named![extract::index_type, insert::from_extracts, demanded::lanes, insert::splat],
        Opcode::ShuffleVector => named![shuffle::one_source, demanded::lanes, shuffle::of_shuffle],
        _ if opcode.is_binary() || opcode.is_compare() => named![shuffle::after_operation],
        _ => &[],
    }
}

/// How far a lane is followed through insertions and shuffles.
const MAX_DEPTH: usize = 32;

fn lane_count(function: Function<'_>, vector: Value) -> Option<u32> {
    const MAX_LANES: u32 = 1024;
    function
        .cx
        .lanes(function.type_of(vector))
        .filter(|lanes| !lanes.scalable && lanes.count <= MAX_LANES)
        .map(|lanes| lanes.count)
}

fn is_poison(function: Function<'_>, value: Value) -> bool {
    value.as_const().is_some_and(|constant| function.cx.is_poison(constant))
}

/// The lane that an `extractelement` or `insertelement` names, if it is a constant and surely in range.
fn constant_lane(function: Function<'_>, inst: Inst) -> Option<u32> {
    let lane = function.as_u64(*function.operands(inst).last()?)?;
    (lane < function.cx.lanes(function.type_of(function.operand(inst, 0)))?.count.into()).then_some(lane as u32)
}

/// The operand and the lane of it that a lane of a shuffle is; none if it is poison.
fn shuffled_from(function: Function<'_>, shuffle: Inst, lane: u32) -> Option<(Value, u32)> {
    let picked = Some(function.indices(shuffle)[lane as usize]).filter(|&picked| picked != POISON_LANE)?;
    let count = function.cx.lanes(function.type_of(function.operand(shuffle, 0)))?.count;
    Some((function.operand(shuffle, usize::from(picked >= count)), picked % count))
}
