//! Folds that move lanes, and the tables that say which to try for each opcode.

mod bitwise;
mod blend;
mod build;
mod demanded;
mod extract;
mod hoist;
mod insert;
mod intrinsics;
mod mask;
mod masked;
mod processor;
mod reduce;
mod reinterpret;
mod shuffle;
mod sink;

use sloyd_ir::{AttrKind, Context, FloatFormat, Function, Inst, Opcode, Type, Value};
use sloyd_semantics::fold;

use crate::folds::{Fold, Simplification, named};

#[inline]
pub fn simplifications(opcode: Opcode) -> &'static [Simplification] {
    match opcode {
        Opcode::ExtractElement => named![extract::known_lane],
        Opcode::InsertElement => named![insert::unchanged],
        Opcode::ShuffleVector => named![shuffle::known_result],
        Opcode::Call => named![intrinsics::known_result],
        _ if opcode.is_int_division() => named![sink::bad_divisor],
        _ => &[],
    }
}

/// For an instruction whose result has type `ty`.
#[inline]
pub fn folds(opcode: Opcode, ty: Type) -> &'static [Fold] {
    use Opcode::*;
    match opcode {
        ExtractElement => named![
            extract::of_steps,
            reinterpret::extracted,
            extract::of_recurrence,
            extract::scalarize,
            extract::through_shuffle,
            demanded::extracted_lanes
        ],
        BitCast => named![
            reinterpret::resized,
            reinterpret::assembled,
            reinterpret::of_lane,
            reinterpret::low_part_replaced,
            reinterpret::of_shuffle,
            bitwise::of_logic,
            bitwise::of_select,
            bitwise::of_phis,
            sink::cast
        ],
        Call => named![intrinsics::call],
        _ if ty.is_vector() => giving_vectors(opcode),
        Trunc => named![reinterpret::truncated],
        Or => named![bitwise::masked_merge],
        ICmp => named![reduce::compared_bits],
        Sub | FSub => named![reduce::difference],
        _ => &[],
    }
}

fn giving_vectors(opcode: Opcode) -> &'static [Fold] {
    use Opcode::*;
    match opcode {
        InsertElement => named![
            insert::before_cast,
            insert::from_extracts,
            demanded::all_lanes,
            insert::constants,
            insert::splat,
            insert::into_mask,
            insert::halves
        ],
        ShuffleVector => named![
            hoist::inner_splat,
            shuffle::source_order,
            shuffle::splat_from_first,
            shuffle::of_blend,
            blend::of_operations,
            reinterpret::shuffled,
            hoist::narrow_select,
            hoist::unary_operations,
            demanded::all_lanes,
            shuffle::of_resized,
            shuffle::of_insertion,
            hoist::into_choice,
            hoist::reorder,
            reinterpret::run_of_lanes,
            shuffle::of_shuffles
        ],
        Select => named![
            blend::constant_condition,
            blend::extracted_condition,
            sink::reversal,
            demanded::all_lanes,
            blend::select_of_blend,
            masked::zeroed_elsewhere
        ],
        GetElementPtr => named![demanded::all_lanes],
        Trunc | FpTrunc => named![sink::cast, sink::lone_insertion],
        ICmp | FCmp | FNeg => named![sink::reversal, sink::permutation],
        And | Or | Xor => {
            named![
                sink::paired_shuffles,
                sink::reversal,
                sink::permutation,
                sink::splats_together,
                bitwise::of_casts,
                bitwise::masked_merge
            ]
        }
        _ if opcode.is_binary() => {
            named![sink::paired_shuffles, sink::reversal, sink::permutation, sink::splats_together]
        }
        _ if opcode.is_cast() => named![sink::cast],
        _ => &[],
    }
}

/// How far a lane is followed through insertions and shuffles.
const MAX_DEPTH: usize = 32;
/// Longer vectors are not looked at lane by lane.
const MAX_LANES: u32 = 1024;

/// The length of a vector that is not scalable.
fn lane_count(function: Function<'_>, vector: Value) -> Option<u32> {
    function
        .cx
        .lanes(function.type_of(vector))
        .filter(|lanes| !lanes.scalable && lanes.count <= MAX_LANES)
        .map(|lanes| lanes.count)
}

/// The size of a number, or of the numbers in a vector.
fn lane_bits(cx: &Context, ty: Type) -> Option<u32> {
    let scalar = cx.scalar_type(ty);
    scalar.int_width().or(scalar.float_format().map(FloatFormat::bits))
}

/// Whether each lane is undef or poison.
fn is_undefined(function: Function<'_>, value: Value) -> bool {
    let cx = function.cx;
    value.as_const().is_some_and(|constant| {
        let lanes = if cx.as_expr(constant).is_none() { cx.const_operands(constant) } else { &[] };
        cx.is_undef_or_poison(constant) || !lanes.is_empty() && lanes.iter().all(|&lane| cx.is_undef_or_poison(lane))
    })
}

/// Whether poison in a lane of a call's arguments or result would be undefined behaviour.
fn forbids_poison(function: Function<'_>, call: Inst) -> bool {
    function.call(call).is_some_and(|call| {
        call.has_result_attr(AttrKind::NoUndef)
            || (0..call.args.len()).any(|index| call.has_param_attr(index, AttrKind::NoUndef))
    })
}

/// Whether the index of an `extractelement` or `insertelement` is, or may be taken to be, poison or out of range.
fn misses_vector(function: Function<'_>, inst: Inst) -> bool {
    let vector = function.operand(inst, 0);
    let index = function.operands(inst)[function.operands(inst).len() - 1];
    index.as_const().is_some_and(|index| fold::is_bad_lane(function.cx, function.type_of(vector), index))
}

/// The lane that an `extractelement` or `insertelement` names, if it is a constant and surely in range.
fn constant_lane(function: Function<'_>, inst: Inst) -> Option<u32> {
    let lane = function.as_u64(*function.operands(inst).last()?)?;
    if lane >= function.cx.lanes(function.type_of(function.operand(inst, 0)))?.count.into() {
        return None;
    }
    Some(lane as u32)
}
