//! Calls of intrinsics on constants.

use sloyd_ir::{Const, Context, Float, Int, Opcode, Round, Type};

use super::{lanes, memory};
use crate::{Builtin, Operation};

/// A call of `llvm.<name>`, where the name has no type suffix, with a result of type `ty`.
pub fn intrinsic(cx: &Context, name: &str, ty: Type, arguments: &[Const]) -> Option<Const> {
    if let Some(builtin) = Builtin::from_name(name) {
        return match builtin.wrapping_opcode() {
            Some(opcode) => with_overflow(cx, builtin, opcode, ty, arguments),
            None => lanes::operation(cx, Operation::Builtin(builtin), ty, arguments),
        };
    }
    if let Some(step) = Operation::reduction(name) {
        let (&vector, start) = arguments.split_last()?;
        let lanes = start.iter().copied().chain(cx.elements(vector)?).map(Some);
        return lanes.reduce(|sum, lane| lanes::scalar(cx, step, ty, &[sum?, lane?]))?;
    }
    let element = cx.scalar_type(ty);
    let by_lane = |fold: &dyn Fn(&[Const]) -> Option<Const>| {
        let is_poison = |lane: &[Const]| lane.iter().any(|&operand| cx.is_poison(operand));
        lanes::map(cx, ty, arguments, &|lane| if is_poison(lane) { Some(cx.poison(element)) } else { fold(lane) })
    };
    match name {
        "ldexp" => by_lane(&|lane| {
            let exponent = cx.as_int(lane[1])?.to_i64()?.clamp(-100_000, 100_000);
            Some(cx.float(cx.as_float(lane[0])?.scale(exponent as i32).quieted()))
        }),
        "powi" => by_lane(&|lane| Some(cx.float(power(cx.as_float(lane[0])?, cx.as_int(lane[1])?.to_i64()?)?))),
        "lround" | "llround" | "lrint" | "llrint" => by_lane(&|lane| {
            let round = if name.ends_with("round") { Round::NearestTiesToAway } else { Round::NearestTiesToEven };
            Some(cx.int(cx.as_float(lane[0])?.round_to_integral(round).to_int(element.int_width()?, true)?))
        }),
        "frexp" => frexp(cx, ty, arguments[0]),
        "is.constant" => is_manifest(cx, arguments[0]).then_some(Const::TRUE),
        "get.active.lane.mask" => active_lanes(cx, ty, &cx.as_int(arguments[0])?, &cx.as_int(arguments[1])?),
        "masked.load" => super::select(cx, arguments[1], memory::load(cx, arguments[0], ty)?, arguments[2]),
        _ => None,
    }
}

fn with_overflow(cx: &Context, builtin: Builtin, opcode: Opcode, ty: Type, arguments: &[Const]) -> Option<Const> {
    let (value_type, flag_type) = (cx.element_type(ty, 0)?, cx.element_type(ty, 1)?);
    let element = cx.scalar_type(value_type);
    let value = lanes::map(cx, value_type, arguments, &|lane| {
        let is_undef = |&operand: &Const| cx.is_undef_or_poison(operand) && !cx.is_poison(operand);
        match lanes::scalar(cx, Operation::Opcode(opcode), element, lane)? {
            // The value must be one that goes with no overflow: `x + ~x`, `x - x` or `x * 0`.
            result if !cx.is_poison(result) && lane.iter().any(is_undef) => {
                Some(cx.int_of(element, -i64::from(opcode == Opcode::Add)))
            }
            result => Some(result),
        }
    })?;
    Some(cx.aggregate(ty, &[value, lanes::operation(cx, Operation::Builtin(builtin), flag_type, arguments)?]))
}

/// By repeated squaring: the reference leaves the order of the multiplications open.
fn power(base: Float, exponent: i64) -> Option<Float> {
    let one = Float::one(base.format());
    let bits = (0..64 - exponent.unsigned_abs().leading_zeros()).rev().map(|bit| exponent.unsigned_abs() >> bit & 1);
    let product = bits.fold(one, |product, bit| if bit == 1 { product * product * base } else { product * product });
    Some(if exponent < 0 { one / product } else { product }).filter(|result| !result.is_nan())
}

fn frexp(cx: &Context, ty: Type, value: Const) -> Option<Const> {
    if cx.is_poison(value) {
        return Some(cx.poison(ty));
    }
    let (fraction_type, exponent_type) = (cx.element_type(ty, 0)?, cx.element_type(ty, 1)?);
    let exponent = |number: Float| if number.is_finite() && !number.is_zero() { number.exponent() + 1 } else { 0 };
    let fractions = lanes::map(cx, fraction_type, &[value], &|lane| {
        cx.as_float(lane[0]).map(|number| cx.float(number.scale(-exponent(number)).quieted()))
    })?;
    let exponents = lanes::map(cx, exponent_type, &[value], &|lane| {
        Some(cx.int_of(cx.scalar_type(exponent_type), exponent(cx.as_float(lane[0])?).into()))
    })?;
    Some(cx.aggregate(ty, &[fractions, exponents]))
}

/// Whether it depends on no address.
fn is_manifest(cx: &Context, value: Const) -> bool {
    let mut pending = vec![value];
    while let Some(part) = pending.pop() {
        let operands = cx.const_operands(part);
        let is_address = cx.const_type(part).is_ptr() && !cx.is_zero(part) && !cx.is_undef_or_poison(part);
        if is_address && operands.is_empty() {
            return false;
        }
        pending.extend_from_slice(operands);
    }
    true
}

fn active_lanes(cx: &Context, ty: Type, base: &Int, limit: &Int) -> Option<Const> {
    let active = limit.usub_sat(base).to_u64().unwrap_or(u64::MAX);
    let lanes: Vec<_> = (0..cx.element_count(ty)?).map(|lane| Const::bool(lane < active)).collect();
    Some(cx.aggregate(ty, &lanes))
}
