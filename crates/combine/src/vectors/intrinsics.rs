//! The intrinsics that move lanes: reversals, parts of vectors, and products of matrices.

use sloyd_analysis::{Effects, Inspect};
use sloyd_ir::{Attr, AttrKind, Flags, Function, Inst, Int, Intrinsic, Opcode, Value};
use sloyd_rules::Op;

use super::build::{Operands, lane_wise_operands};
use super::mask::{Mask, is_splat, unreversed};
use super::masked::is_all;
use super::{demanded, is_undefined, lane_count, masked, processor, reduce, sink};
use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;
use crate::simplify::Simplifier;

pub fn known_result(simplifier: Simplifier<'_, '_>, call: Inst) -> Option<Value> {
    use Intrinsic::*;
    let facts = simplifier.facts;
    let function = simplifier.facts.function;
    let ty = function[call].ty;
    let is_start = |index: Value| function.is_zero(index);
    match function.as_intrinsic(call.into())? {
        (VectorReverse | ExperimentalVpReverse, &[vector, ..]) if is_splat(function, vector, None) => Some(vector),
        (VectorReverse, &[vector]) => unreversed(function, vector),
        (ExperimentalVpReverse, &[vector, _, length]) => unreversed_up_to(function, vector, length),
        (MaskedLoad | MaskedGather, &[_, mask, default]) => is_all(function, mask, false).then_some(default),
        (VectorExtract, &[whole, index]) => match function.as_intrinsic(whole) {
            Some((VectorInsert, &[_, part, at])) if at == index && function.type_of(part) == ty => Some(part),
            _ => (function.type_of(whole) == ty && is_start(index)).then_some(whole),
        },
        (VectorInsert, &[base, part, index]) => match function.as_intrinsic(part) {
            Some((VectorExtract, &[whole, at])) if at == index && function.type_of(whole) == ty => {
                let is_free = function.is_poison(base) || is_undefined(function, base) && facts.is_not_poison(whole);
                (base == whole || is_free).then_some(whole)
            }
            _ => (function.type_of(part) == ty && is_start(index)).then_some(part),
        },
        (GetActiveLaneMask, &[_, count]) if function.is_zero(count) => Some(function.cx.zero(ty).into()),
        (Vscale, _) => {
            let (least, most) =
                Attr::unpair(function.cx.int_attr(function.header().attrs.function, AttrKind::VScaleRange)?);
            (least == most).then_some(function.cx.int(Int::new(64, least.into()).zext(ty.int_width()?)).into())
        }
        _ => None,
    }
}

pub fn call(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    use Intrinsic::*;
    match combiner.function().intrinsic(call)? {
        VectorReduceAdd | VectorReduceMul | VectorReduceAnd | VectorReduceOr | VectorReduceXor | VectorReduceSmin
        | VectorReduceSmax | VectorReduceUmin | VectorReduceUmax => reduce::any_order(combiner, call)
            .or_else(|| reduce::of_truths(combiner, call))
            .or_else(|| reduce::of_splat(combiner, call)),
        VectorReduceFadd | VectorReduceFmul | VectorReduceFmin | VectorReduceFmax | VectorReduceFminimum
        | VectorReduceFmaximum => reduce::any_order(combiner, call),
        MaskedLoad | MaskedGather => masked::read(combiner, call).or_else(|| demanded::all_lanes(combiner, call)),
        MaskedStore | MaskedScatter => masked::write(combiner, call),
        VectorInsert => insert_part(combiner, call),
        VectorExtract => extract_part(combiner, call),
        ExperimentalVpReverse => reverse_twice(combiner, call),
        Target => processor::call(combiner, call),
        MatrixMultiply => negated_factor(combiner, call),
        _ if combiner[call].ty.is_vector() => {
            sink::permutation(combiner, call).or_else(|| sink::reversal(combiner, call))
        }
        _ => None,
    }
}

/// The `x` of an unmasked `llvm.experimental.vp.reverse(x)` of this length.
fn unreversed_up_to(function: Function<'_>, value: Value, length: Value) -> Option<Value> {
    let (Intrinsic::ExperimentalVpReverse, &[vector, mask, own]) = function.as_intrinsic(value)? else { return None };
    if function.is_all_ones(mask) && own == length { Some(vector) } else { None }
}

/// Reversing the result of an operation undoes the reversal of its operands.
fn reverse_twice(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let length = combiner.operand(call, 2);
    // Lanes past the length are no longer poison, but are computed all the same.
    let inst = function
        .operand(call, 0)
        .as_inst()
        .filter(|&inst| function.has_one_use(inst) && function.is_speculatable(inst))?;
    let forwards = |operand: Value| {
        let is_uniform = !function.type_of(operand).is_vector() || is_splat(function, operand, None);
        unreversed_up_to(function, operand, length).or(is_uniform.then_some(operand))
    };
    let operands: Operands = lane_wise_operands(function, inst)?.into_iter().map(forwards).collect::<Option<_>>()?;
    Some(Rewrite::Replace(combiner.rebuild(inst, &operands)))
}

/// In vectors of fixed length, putting in a part is a shuffle.
fn insert_part(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (_, &[base, part, index]) = function.as_intrinsic(call.into())? else { return None };
    let (length, count) = (lane_count(function, base)?, lane_count(function, part)?);
    let start = function.as_u64(index).filter(|&start| start.saturating_add(count.into()) <= length.into())? as u32;
    let mask: Mask = (0..length)
        .map(|lane| if (start..start + count).contains(&lane) { length + lane - start } else { lane })
        .collect();
    let wide = combiner.build_padding(part, count, length);
    Some(Rewrite::Replace(combiner.build_shuffle([base, wide], &mask)))
}

/// Taking out a part is a shuffle too, and need not wait for the insertion of another part.
fn extract_part(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (_, &[whole, index]) = function.as_intrinsic(call.into())? else { return None };
    if let Some((Intrinsic::VectorInsert, &[base, part, at])) = function.as_intrinsic(whole)
        && function.type_of(part) == function[call].ty
        && at != index
    {
        combiner.set_operand(call, 0, base);
        return Some(Rewrite::Changed);
    }
    let length = lane_count(function, whole)?;
    let count = lane_count(function, call.into())?;
    let start = function.as_u64(index).filter(|&start| start.saturating_add(count.into()) <= length.into())? as u32;
    Some(Rewrite::Replace(combiner.build_permutation(whole, &(start..start + count).collect::<Mask>())))
}

/// In a product of matrices two negations cancel, and one moves to the smallest of the factors and the result.
fn negated_factor(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let ty = combiner[call].ty;
    let flags = combiner[call].flags;
    let mut arguments = function.as_intrinsic(call.into())?.1.to_vec();
    let (side, plain) = match [0, 1].map(|side| function.operands_of(arguments[side], Opcode::FNeg)) {
        [Some([a]), Some([b])] => {
            combiner.set_operand(call, 0, a);
            combiner.set_operand(call, 1, b);
            return Some(Rewrite::Changed);
        }
        [Some([a]), _] => (0, a),
        [_, b] => (1, b?[0]),
    };
    let size = |value: Value| lane_count(function, value);
    let own = size(plain)?;
    let other = size(arguments[1 - side])?;
    let result = size(call.into())?;
    let negate = |combiner: &mut Combiner<'_, '_>, value: Value, flags| {
        combiner.build(Expr::new(Op::Inst(Opcode::FNeg), combiner.type_of(value), &[value]).with_flags(flags))
    };
    if !function.has_one_use(arguments[side]) {
        return None;
    }
    if own > other && other < result {
        let negated = negate(combiner, arguments[1 - side], Flags::empty());
        combiner.set_operand(call, side, plain);
        combiner.set_operand(call, 1 - side, negated);
        return Some(Rewrite::Changed);
    }
    // A sum that cancels is +0 whatever the signs of its terms, so negating it instead needs `nsz`.
    if own <= result || !flags.contains(Flags::NSZ) {
        return None;
    }
    arguments[side] = plain;
    let product = combiner.call_intrinsic(Intrinsic::MatrixMultiply, ty, &arguments);
    combiner.set_flags(product, flags);
    Some(Rewrite::Replace(negate(combiner, product.into(), flags)))
}
