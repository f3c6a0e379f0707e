//! Calls of intrinsics on constants.

use sloyd_ir::{Const, Context, Float, FloatFormat, Int, Opcode, Round, Type};

use super::{lanes, memory, target};
use crate::{Builtin, Math, Operation};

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
        "sincos" => {
            let part = |name| intrinsic(cx, name, cx.element_type(ty, 0)?, arguments);
            Some(cx.aggregate(ty, &[part("sin")?, part("cos")?]))
        }
        "convert.from.fp16" => by_lane(&|lane| {
            let half = Float::from_bits(FloatFormat::Half, cx.as_int(lane[0])?.low_u128());
            Some(cx.float(half.convert(element.float_format()?).0))
        }),
        "convert.to.fp16" => {
            by_lane(&|lane| Some(cx.int(cx.as_float(lane[0])?.convert(FloatFormat::Half).0.to_int_bits())))
        }
        "smul.fix" | "smul.fix.sat" | "umul.fix" | "umul.fix.sat" => by_lane(&|lane| {
            let (a, b, scale) = (cx.as_int(lane[0])?, cx.as_int(lane[1])?, cx.as_u64(lane[2])? as u32);
            Some(cx.int(fixed_product(&a, &b, scale, name.starts_with('s'), name.ends_with("sat"))))
        }),
        _ if name.starts_with("vector.") => move_lanes(cx, name, ty, arguments),
        "masked.load" => super::select(cx, arguments[1], memory::load(cx, arguments[0], ty)?, arguments[2]),
        _ => match Math::from_name(name) {
            Some(math) => by_lane(&|lane| {
                let result =
                    math.evaluate(&lane.iter().map(|&number| cx.as_float(number)).collect::<Option<Vec<_>>>()?)?;
                // Libraries differ in how they underflow. No `errno` is lost, since an intrinsic sets none.
                (!result.is_error || !result.value.is_finite()).then(|| cx.float(result.value))
            }),
            None => target::intrinsic(cx, name, ty, arguments),
        },
    }
}

/// Rounds down, which the reference allows.
fn fixed_product(a: &Int, b: &Int, scale: u32, signed: bool, saturates: bool) -> Int {
    let width = a.width();
    let extend = |int: &Int| if signed { int.sext(2 * width + 1) } else { int.zext(2 * width + 1) };
    let product = extend(a).mul(&extend(b)).ashr(scale);
    let (low, highest) = (product.trunc(width), if signed { Int::signed_max(width) } else { Int::all_ones(width) });
    match product.is_negative() {
        _ if !saturates || extend(&low) == product => low,
        true => highest.not(),
        false => highest,
    }
}

/// Parts of vectors, and their interleaving.
fn move_lanes(cx: &Context, name: &str, ty: Type, arguments: &[Const]) -> Option<Const> {
    let lanes_of = |vector: Const| cx.elements(vector).filter(|_| cx.const_type(vector).is_fixed_vector());
    let start = || usize::try_from(cx.as_u64(*arguments.last()?)?).ok();
    let splat = cx.splat_value(arguments[0]);
    let lanes = match name.trim_end_matches(|digit: char| digit.is_ascii_digit()) {
        "vector.extract" => lanes_of(arguments[0])?.get(start()?..)?.get(..cx.element_count(ty)? as usize)?.to_vec(),
        "vector.insert" => {
            let (mut whole, part) = (lanes_of(arguments[0])?, lanes_of(arguments[1])?);
            whole.get_mut(start()?..)?.get_mut(..part.len())?.copy_from_slice(&part);
            whole
        }
        "vector.interleave" if splat.is_some() && arguments.iter().all(|&part| part == arguments[0]) => {
            return Some(cx.splat(ty, splat?));
        }
        "vector.interleave" => {
            let parts: Vec<_> = arguments.iter().map(|&part| lanes_of(part)).collect::<Option<_>>()?;
            (0..parts[0].len()).flat_map(|lane| parts.iter().map(move |part| part[lane])).collect()
        }
        "vector.deinterleave" => {
            let (count, part_type) = (cx.element_count(ty)? as usize, cx.element_type(ty, 0)?);
            let part = |first: usize| match splat {
                Some(lane) => Some(cx.splat(part_type, lane)),
                None => Some(cx.aggregate(
                    part_type,
                    &lanes_of(arguments[0])?.into_iter().skip(first).step_by(count).collect::<Vec<_>>(),
                )),
            };
            (0..count).map(part).collect::<Option<_>>()?
        }
        _ => return None,
    };
    (!ty.is_scalable_vector()).then(|| cx.aggregate(ty, &lanes))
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
