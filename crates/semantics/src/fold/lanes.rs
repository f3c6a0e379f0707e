//! Runs lane-wise operations on scalar and vector constants.

use sloyd_ir::{Const, ConstKind, Context, Flags, Float, Int, Type};
use smallvec::SmallVec;

use super::undef;
use crate::{Operation, Preferred, Scalar, Sort};

/// A constant of type `ty` from `fold` of each lane's operands. An operand that is no vector serves every lane.
pub fn map(cx: &Context, ty: Type, operands: &[Const], fold: &dyn Fn(&[Const]) -> Option<Const>) -> Option<Const> {
    let Some(lanes) = cx.lanes(ty) else { return fold(operands) };
    if let Some(splats) = operands.iter().map(|&operand| cx.splat_value(operand)).collect::<Option<SmallVec<[_; 3]>>>()
    {
        return Some(cx.splat(ty, fold(&splats)?));
    }
    let lane = |index: u32| {
        let element = |&operand: &Const| match cx.const_type(operand).is_vector() {
            true => cx.element(operand, index.into()).filter(|_| !lanes.scalable),
            false => Some(operand),
        };
        fold(&operands.iter().map(element).collect::<Option<SmallVec<[_; 3]>>>()?)
    };
    Some(cx.aggregate(ty, &(0..lanes.count).map(lane).collect::<Option<Vec<_>>>()?))
}

pub fn operation(cx: &Context, operation: Operation, ty: Type, operands: &[Const]) -> Option<Const> {
    let element = cx.scalar_type(ty);
    map(cx, ty, operands, &|lane| scalar(cx, operation, element, lane))
}

/// An operation that passes poison on, with a result of the scalar type `ty`.
pub fn scalar(cx: &Context, operation: Operation, ty: Type, operands: &[Const]) -> Option<Const> {
    let numbers = operands.iter().map(|&operand| Some(Scalar::new(bits(cx, operand)?)));
    let Some(numbers) = numbers.collect::<Option<SmallVec<[_; 3]>>>() else {
        if operands.iter().any(|&operand| cx.is_poison(operand)) {
            return Some(cx.poison(ty));
        }
        let has_undef = operands.iter().any(|&operand| cx.is_undef_or_poison(operand));
        return has_undef.then(|| undef::fold(cx, operation, ty, operands))?;
    };
    let mut effects = Preferred::default();
    let sorts = (Sort::of(cx.const_type(operands[0]))?, Sort::of(ty)?);
    let result = operation.apply(&Flags::empty(), &numbers, sorts, &mut effects);
    Some(if effects.undefined || result.poison.is_one() { cx.poison(ty) } else { number(cx, ty, result.bits) })
}

/// The bits of a scalar integer or float.
pub fn bits(cx: &Context, value: Const) -> Option<Int> {
    match cx.const_kind(value) {
        ConstKind::Int(value) => Some(value),
        ConstKind::Float(value) => Some(value.to_int_bits()),
        _ => None,
    }
}

/// The integer or float of type `ty` with these bits.
pub fn number(cx: &Context, ty: Type, bits: Int) -> Const {
    match ty.float_format() {
        Some(format) => cx.float(Float::from_bits(format, bits.low_u128())),
        None => cx.int(bits),
    }
}
