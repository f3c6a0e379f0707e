//! Calls whose result is a constant or one of their arguments.

use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Flags, Float, FloatClass, Inst, Intrinsic, Value};

use super::constrained;
use super::emit::is_number;
use crate::simplify::Simplifier;

pub fn known_result(simplifier: Simplifier<'_, '_>, call: Inst) -> Option<Value> {
    use Intrinsic::*;
    let facts = simplifier.facts;
    let cx = simplifier.facts.function.cx;
    let ty = simplifier.facts.function[call].ty;
    let (intrinsic, arguments) = facts.as_intrinsic(call.into())?;
    let is_poison = |value: &Value| value.as_const().is_some_and(|constant| cx.is_poison(constant));
    let is_undef = |value: Value| value.as_const().is_some_and(|constant| cx.is_undef_or_poison(constant));
    let constant =
        |make: &dyn Fn(_) -> Float| Some(cx.splat(ty, cx.float(make(cx.scalar_type(ty).float_format()?))).into());
    match (intrinsic, arguments) {
        (Pow | Powi | Ldexp | SmulFix | SmulFixSat, _) if arguments.iter().any(is_poison) => Some(cx.poison(ty).into()),
        (ArithmeticFence, &[inner]) => matches!(facts.as_intrinsic(inner), Some((ArithmeticFence, _))).then_some(inner),
        (Powi, &[_, exponent]) if facts.is_zero(exponent) => constant(&Float::one),
        (Powi, &[base, exponent]) => facts.int(exponent).filter(|int| int.is_one() && int.width() > 1).map(|_| base),
        (Ldexp, &[base, _]) if is_undef(base) => constant(&Float::nan),
        (Ldexp, &[base, exponent]) if facts.is_zero(exponent) || is_undef(exponent) => Some(base),
        (Ldexp, &[base, _]) => {
            let number = facts
                .float(base)
                .filter(|number| !number.class().intersects(FloatClass::NORMAL | FloatClass::SUBNORMAL))?;
            constant(&|_| number.quieted())
        }
        (Exp | Exp2 | Exp10 | Log | Log2 | Log10, &[argument]) => undone(facts, intrinsic, call, argument),
        (SmulFix | SmulFixSat, &[a, b, scale]) => [(a, b), (b, a)].into_iter().find_map(|(factor, other)| {
            let is_unit = facts.int(factor).is_some_and(|int| {
                int.is_positive()
                    && int.exact_log2().map(u64::from) == facts.function.as_u64(scale)
                    && int.is_power_of_two()
            });
            if facts.is_zero(factor) || is_undef(factor) { Some(cx.zero(ty).into()) } else { is_unit.then_some(other) }
        }),
        _ => constrained::known_result(simplifier, call),
    }
}

/// The `x` of `log(exp(x))` and its like.
fn undone(facts: Facts<'_>, outer: Intrinsic, call: Inst, argument: Value) -> Option<Value> {
    use Intrinsic::*;
    let (inner, arguments) = facts.as_intrinsic(argument)?;
    let is_inverse = match (outer, inner) {
        (Log, Exp) | (Log2, Exp2) | (Log10, Exp10) | (Exp, Log) | (Exp2, Log2) | (Exp10, Log10) => true,
        (Log2, Pow) => is_number(facts, arguments[0], 2.0),
        (Log10, Pow) => is_number(facts, arguments[0], 10.0),
        _ => false,
    };
    if !is_inverse || !(facts.flags(call.into()) & facts.flags(argument)).contains(Flags::REASSOC) {
        return None;
    }
    Some(arguments[arguments.len() - 1])
}
