//! Reductions, and the comparisons of a vector's bits as one integer that spell them.

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, FloatClass, Function, Inst, Int, Intrinsic, Opcode, Predicate, Type, Value};
use sloyd_rules::Builtin;

use super::mask::{Shuffle, only_lane, picked, splat_scalar, unreversed};
use super::{lane_bits, lane_count};
use crate::combiner::{Combiner, Rewrite};
use crate::folds::invert;

/// The narrower vector and the extension that a value is; a value that is none is itself.
fn unextended(function: Function<'_>, value: Value) -> (Value, Option<Opcode>) {
    let opcode = function.opcode(value).filter(|opcode| matches!(opcode, Opcode::ZExt | Opcode::SExt));
    (opcode.and_then(|opcode| function.operands_of(value, opcode)).map_or(value, |[source]| source), opcode)
}

/// A reduction that does not care for the order of the lanes needs no shuffle that only changes that.
pub fn any_order(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (intrinsic, arguments) = function.as_intrinsic(call.into())?;
    let index = arguments.len() - 1;
    let vector = *arguments.last()?;
    let permuted = || {
        let shuffle = Shuffle::fixed(function, vector).filter(|shuffle| shuffle.len() == shuffle.count)?;
        let mut lanes: Vec<u32> = picked(&shuffle.mask).collect();
        lanes.sort_unstable();
        lanes.into_iter().eq(0..shuffle.count).then_some(shuffle.sources[0])
    };
    // Whether a signaling NaN wins a minimum or a maximum depends on where it stands.
    let may_signal = || {
        matches!(intrinsic, Intrinsic::VectorReduceFmin | Intrinsic::VectorReduceFmax)
            && !function[call].flags.contains(Flags::NNAN)
            && !combiner.facts().known_float(vector).never(FloatClass::SIGNALING_NAN)
    };
    let is_ordered = index == 1 && !function[call].flags.contains(Flags::REASSOC) || may_signal();
    let source = unreversed(function, vector).or_else(permuted)?;
    if is_ordered {
        return None;
    }
    combiner.set_operand(call, index, source);
    Some(Rewrite::Changed)
}

/// A reduction of truth values, which may have been extended, looks at the bits of one integer.
pub fn of_truths(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    use Intrinsic::*;
    let function = combiner.function();
    let ty = combiner[call].ty;
    let (intrinsic, &[vector]) = function.as_intrinsic(call.into())? else { return None };
    let (truths, extension) = unextended(function, vector);
    let count = lane_count(function, truths)?;
    if function.int_width(truths) != Some(1) {
        return None;
    }
    let is_signed = extension != Some(Opcode::ZExt);
    let bits = combiner.build_bitcast(truths, Type::int(count));
    let truth = match intrinsic {
        VectorReduceAdd | VectorReduceXor => {
            let ones = combiner.build_call(Builtin::CtPop, &[bits]);
            let total = combiner.build_resize(ones, if intrinsic == VectorReduceAdd { ty } else { Type::I1 }, false);
            if intrinsic == VectorReduceAdd && extension == Some(Opcode::SExt) {
                let zero = combiner.cx.zero(ty).into();
                return Some(Rewrite::Replace(combiner.build_binary(Opcode::Sub, Flags::empty(), zero, total)));
            }
            total
        }
        _ if matches!(
            (intrinsic, is_signed),
            (VectorReduceOr | VectorReduceUmax, _) | (VectorReduceSmin, true) | (VectorReduceSmax, false)
        ) =>
        {
            combiner.build_compare(Predicate::Ne, bits, combiner.int_like(bits, Int::zero(count)))
        }
        _ => combiner.build_compare(Predicate::Eq, bits, combiner.int_like(bits, Int::all_ones(count))),
    };
    // A product of an even number of minus ones is one.
    let is_negative = is_signed && (intrinsic != VectorReduceMul || count % 2 == 1);
    Some(Rewrite::Replace(combiner.build_resize(truth, ty, is_negative)))
}

/// The sum of a splat is a product.
pub fn of_splat(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (Intrinsic::VectorReduceAdd, &[vector]) = function.as_intrinsic(call.into())? else { return None };
    let scalar = splat_scalar(function, vector)?;
    let count = lane_count(function, vector)?;
    let count = Int::new(64, count.into()).zext(function.int_width(scalar)?);
    Some(Rewrite::Replace(combiner.build_with_int(Opcode::Mul, scalar, count)))
}

/// A difference of sums is the sum of the differences.
pub fn difference(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let opcode = combiner[inst].opcode;
    let ty = combiner[inst].ty;
    let sum = if opcode == Opcode::Sub { Intrinsic::VectorReduceAdd } else { Intrinsic::VectorReduceFadd };
    let summed = |index| {
        let operand = function.operand(inst, index);
        function
            .as_intrinsic(operand)
            .filter(|&(found, _)| found == sum && function.has_one_use(operand))?
            .1
            .split_last()
    };
    let ((&left, left_start), (&right, right_start)) = (summed(0)?, summed(1)?);
    let starts = left_start.first().copied().zip(right_start.first().copied());
    let flags = function[inst].flags & Flags::FAST;
    if function.type_of(left) != function.type_of(right)
        || starts.is_some() && !flags.contains(Flags::REASSOC | Flags::NSZ)
    {
        return None;
    }
    let lanes = combiner.build_binary(opcode, flags, left, right);
    let Some((first, second)) = starts else {
        return Some(Rewrite::Replace(combiner.call_intrinsic(sum, ty, &[lanes]).into()));
    };
    let total = combiner.call_intrinsic(sum, ty, &[first, lanes]);
    combiner.set_flags(total, flags);
    Some(Rewrite::Replace(combiner.build_binary(opcode, flags, total.into(), second)))
}

/// A comparison of all the bits of a vector with a constant.
pub fn compared_bits(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let [vector] = function.operands_of(function.operand(compare, 0), Opcode::BitCast)?;
    let (predicate, bits, bound) = function.as_compare(compare.into())?;
    let constant = function.as_int(bound)?;
    let width = function.int_width(vector)?;
    let count = lane_count(function, vector)?;
    if let Some(shuffle) = Shuffle::unary(function, vector).filter(|shuffle| !shuffle.has_poison() && !shuffle.reads(1))
        && let Some(lane) = only_lane(&shuffle.mask)
        && constant.rotate_left(width) == constant
    {
        let scalar = combiner.build_extract(shuffle.sources[0], lane);
        return Some(Rewrite::Replace(combiner.build_compare(predicate, scalar, cx.int(constant.zext(width)).into())));
    }
    if !predicate.is_equality() || !function.has_one_use(bits) {
        return None;
    }
    let tested = match (unextended(function, vector), function.as_icmp(vector)) {
        _ if constant.is_all_ones() => {
            invert::cost(function, vector, function.has_one_use(vector))?;
            let inverse = combiner.build_not(vector);
            combiner.build_bitcast(inverse, Type::int(constant.width()))
        }
        _ if !constant.is_zero() => return None,
        ((narrow, Some(_)), _) => combiner.build_bitcast(narrow, Type::int(count * function.int_width(narrow)?)),
        (_, Some((Predicate::Ne, a, b))) if function.has_one_use(vector) => {
            let whole = Some(count * lane_bits(cx, function.type_of(a))?)
                .filter(|&whole| cx.layout().is_native_width(whole))?;
            let [a, b] = [a, b].map(|side| combiner.build_bitcast(side, Type::int(whole)));
            return Some(Rewrite::Replace(combiner.build_compare(predicate, a, b)));
        }
        _ => return None,
    };
    let zero = cx.zero(combiner.type_of(tested));
    Some(Rewrite::Replace(combiner.build_compare(predicate, tested, zero.into())))
}
