//! Calls of the math library, and of the intrinsics that mirror it.

use sloyd_analysis::{Effects, Inspect, MathCall, math_symbol};
use sloyd_ir::Opcode::{FAdd, FMul, FNeg, FpExt, FpTrunc};
use sloyd_ir::{Align, Flags, Float, FloatClass, FloatFormat, Function, Inst, Intrinsic, Opcode, Round, Type, Value};
use sloyd_rules::Builtin;
use sloyd_semantics::{Math, fold};
use sloyd_target::int_type;

use super::emit::{Emitter, is_number, licensed};
use super::powers;
use crate::combiner::{Combiner, Rewrite};

pub fn call(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    use Math::*;
    let call = &MathCall::of(combiner.function(), inst.into())?;
    let simpler = match call.math {
        Fabs | CopySign | Fmin | Fmax | FminimumNum | FmaximumNum => as_intrinsic(combiner, call),
        _ if call.math.rounding().is_some() => as_intrinsic(combiner, call),
        Cos | Cosh | Sin | Sinh | Tan | Erf => symmetric(combiner, call).or_else(|| inverse(combiner, call)),
        Asinh | Atanh => inverse(combiner, call),
        Pow => powers::pow(combiner, call),
        Exp2 => powers::power_of_two(combiner, call, call.arguments[0]),
        Log | Log2 | Log10 => in_single_precision(combiner, call).or_else(|| logarithm(combiner, call)),
        Sqrt => root_of_square(combiner, call).or_else(|| root_of_exponential(combiner, call)),
        Ldexp if !call.is_library => scaling(combiner, call),
        Cabs => complex_magnitude(combiner, call),
        Fmod => plain_remainder(combiner, call),
        Fdim | Remquo | Nan => evaluated(combiner, call),
        _ => None,
    };
    simpler.or_else(|| in_single_precision(combiner, call))
}

/// Replaces a call whose argument was the call `inner`, which is erased too: `fast` does not keep `errno`.
pub(super) fn absorb(emit: &mut Emitter<'_, '_, '_>, result: Value, inner: Inst) -> Option<Rewrite> {
    let done = emit.finish(result);
    emit.combiner.erase(inner);
    done
}

/// The `x` of which a value changes only the sign.
pub(super) fn unsigned(function: Function<'_>, value: Value) -> Option<Value> {
    match function.as_intrinsic(value) {
        Some((Intrinsic::Fabs | Intrinsic::Copysign, &[x, ..])) => Some(x),
        _ => function.operands_of(value, FNeg).map(|[x]| x),
    }
}

/// For a call that cannot set `errno`.
fn as_intrinsic(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    let intrinsic = call.math.intrinsic()?;
    if !call.is_library {
        return None;
    }
    // C does not order the two zeros.
    if matches!(call.math, Math::Fmin | Math::Fmax) {
        let flags = combiner[call.inst].flags | Flags::NSZ;
        combiner.set_flags(call.inst, flags);
    }
    let mut emit = Emitter::new(combiner, call.inst);
    let result = emit.intrinsic(intrinsic, &call.arguments);
    emit.in_tail_position(result);
    emit.finish(result)
}

/// An even function ignores the sign of its argument, and an odd one passes it on.
fn symmetric(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    let function = combiner.function();
    let argument = call.arguments[0];
    if matches!(call.math, Math::Cos | Math::Cosh) {
        let magnitude = unsigned(function, argument)?;
        combiner.set_operand(call.inst, 0, magnitude);
        return Some(Rewrite::Changed);
    }
    let [x] = function.operands_of(argument, FNeg)?;
    if !function.has_one_use(argument) {
        return None;
    }
    let positive = combiner.duplicate(call.inst, sloyd_ir::Position::Before(call.inst));
    combiner.update_call(positive, |info| info.attrs.result = Default::default());
    combiner.set_operand(positive, 0, x);
    let mut emit = Emitter::new(combiner, call.inst);
    let negated = emit.negate(positive.into());
    emit.finish(negated)
}

/// `tan(atan(x))` and its like.
fn inverse(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    use Math::*;
    let function = combiner.function();
    let inner = MathCall::of(combiner.function(), call.arguments[0])?;
    let undoes =
        matches!((call.math, inner.math), (Tan, Atan) | (Atanh, Tanh) | (Sinh, Asinh) | (Asinh, Sinh) | (Cosh, Acosh));
    if !undoes || !(function[call.inst].flags & function[inner.inst].flags).contains(Flags::FAST) {
        return None;
    }
    Emitter::new(combiner, call.inst).finish(inner.arguments[0])
}

/// A `double` function of `float`s, whose result is only wanted as a `float`, is the `float` function. That is exact
/// for a square root, and for the rest needs `fast`.
fn in_single_precision(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    use Math::*;
    let function = combiner.function();
    let cx = combiner.cx;
    let is_approximate =
        matches!(call.math, Acos | Acosh | Asin | Asinh | Atan | Atanh | Cos | Cosh | Sin | Sinh | Tan | Tanh)
            || matches!(call.math, Cbrt | Exp | Exp2 | Expm1 | Log | Log2 | Log10 | Log1p | Logb | Pow);
    let is_allowed =
        call.math == Sqrt || is_approximate && call.is_library && function[call.inst].flags.contains(Flags::FAST);
    let is_narrowing = |user: Inst| function[user].opcode == FpTrunc && function[user].ty == Type::FLOAT;
    if !is_allowed || function[call.inst].ty != Type::DOUBLE || !function.users(call.inst).all(is_narrowing) {
        return None;
    }
    let narrow = |&argument: &Value| match function.float(argument).map(|number| number.convert(FloatFormat::Single)) {
        Some((number, is_exact)) => is_exact.then(|| cx.float(number).into()),
        None => function.operands_of(argument, FpExt).map(|[x]| x).filter(|&x| function.type_of(x) == Type::FLOAT),
    };
    let arguments: Vec<Value> = call.arguments.iter().map(narrow).collect::<Option<_>>()?;
    math_symbol(function, call.math, Type::FLOAT)?;
    let mut emit = Emitter::new(combiner, call.inst);
    let single = if call.is_library {
        emit.library(call.inst, call.math, &arguments)
    } else {
        emit.math(call, call.math, &arguments)
    }?;
    let result = emit.combiner.build_cast(FpExt, single, Type::DOUBLE);
    emit.finish(result)
}

/// A logarithm that cannot fail is an intrinsic. With `fast`, that of a power is a product.
fn logarithm(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    let facts = combiner.facts();
    let argument = call.arguments[0];
    let flags = combiner[call.inst].flags;
    let failing = FloatClass::NEGATIVE | FloatClass::ZERO | FloatClass::SUBNORMAL;
    if call.is_library && (flags.contains(Flags::NNAN | Flags::NINF) || facts.known_float(argument).never(failing)) {
        return as_intrinsic(combiner, call);
    }
    let inner = argument
        .as_inst()
        .filter(|&inner| (flags & combiner[inner].flags).contains(Flags::FAST) && combiner.has_one_use(inner))?;
    let ty = combiner[inner].ty;
    let known = MathCall::of(facts.function, argument);
    let whole = facts.as_intrinsic(argument).filter(|&(intrinsic, _)| intrinsic == Intrinsic::Powi && !ty.is_vector());
    let whole = whole.map(|(_, arguments)| (arguments[0], arguments[1]));
    let mut emit = Emitter::new(combiner, call.inst);
    let (base, exponent) = match known.as_ref().map(|inner| (inner.math, &inner.arguments[..])) {
        Some((Math::Pow, &[base, exponent])) => (base, exponent),
        Some((Math::Exp, &[exponent])) => (emit.number(std::f64::consts::E), exponent),
        Some((Math::Exp2, &[exponent])) => (emit.number(2.0), exponent),
        Some((Math::Exp10, &[exponent])) => (emit.number(10.0), exponent),
        _ => whole?,
    };
    let logarithm = emit.intrinsic(call.math.intrinsic()?, &[base]);
    let factor = emit.combiner.build_cast(Opcode::SiToFp, exponent, ty);
    let product = emit.apply(factor, FMul, logarithm);
    absorb(&mut emit, product, inner)
}

/// With `fast`, `sqrt(x * x * y)` is `fabs(x) * sqrt(y)`.
fn root_of_square(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    let function = combiner.function();
    let is_fast = |value: Value| function.flags(value).contains(Flags::FAST);
    let factors =
        |product| if is_fast(product) && is_fast(call.inst.into()) { licensed(combiner, product, FMul) } else { None };
    let root = |square| factors(square).filter(|[x, y]| x == y).map(|[x, _]| x);
    let [a, b] = factors(call.arguments[0])?;
    let (x, rest) = if a == b {
        (a, None)
    } else {
        [(a, b), (b, a)].into_iter().find_map(|(square, rest)| Some((root(square)?, Some(rest))))?
    };
    let mut emit = Emitter::new(combiner, call.inst);
    let magnitude = emit.intrinsic(Intrinsic::Fabs, &[x]);
    let result = rest.map_or(magnitude, |rest| {
        let root = emit.intrinsic(Intrinsic::Sqrt, &[rest]);
        emit.apply(magnitude, FMul, root)
    });
    emit.in_tail_position(result);
    emit.finish(result)
}

/// With `reassoc`, `sqrt(exp(x))` is `exp(x * 0.5)`.
fn root_of_exponential(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    let function = combiner.function();
    let inner = MathCall::of(function, call.arguments[0])
        .filter(|inner| matches!(inner.math, Math::Exp | Math::Exp2 | Math::Exp10))?;
    if !(function[call.inst].flags & function[inner.inst].flags).contains(Flags::REASSOC)
        || !function.has_one_use(inner.inst)
    {
        return None;
    }
    combiner.build_before(inner.inst);
    combiner.drop_poison_annotations(inner.inst);
    let mut emit = Emitter::sharing(combiner, call.inst, &[inner.inst.into()]);
    let half = emit.apply(inner.arguments[0], FMul, emit.number(0.5));
    emit.combiner.set_operand(inner.inst, 0, half);
    emit.finish(inner.inst.into())
}

/// `llvm.ldexp`.
fn scaling(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    let (facts, &[x, exponent]) = (combiner.facts(), &call.arguments[..]) else { return None };
    let format = combiner.cx.scalar_type(combiner.type_of(x)).float_format()?;
    if !facts.keeps_subnormals() {
        return None;
    }
    if let Some((Intrinsic::Ldexp, &[y, first])) = facts.as_intrinsic(x)
        && combiner.has_one_use(x)
        && combiner.type_of(first) == combiner.type_of(exponent)
    {
        // Scaling up rounds nothing, so twice is as once.
        let may_regroup = (facts.flags(x) & combiner[call.inst].flags).contains(Flags::REASSOC);
        let fits =
            facts.overflow(Opcode::Add, true, first, exponent) == Some(false) || facts.as_neg(exponent) == Some(first);
        // A sum may saturate only where it takes every number out of range anyway.
        let may_saturate = facts.width(exponent) > format.exponent_bits() + 1;
        if (may_regroup || facts.is_non_negative(first) && facts.is_non_negative(exponent)) && (fits || may_saturate) {
            let sum = match fits {
                true => combiner.build_binary(Opcode::Add, Flags::empty(), first, exponent),
                false => combiner.build_call(Builtin::SAddSat, &[first, exponent]),
            };
            return Some(Rewrite::Replace(
                Emitter::sharing(combiner, call.inst, &[x]).intrinsic(Intrinsic::Ldexp, &[y, sum]),
            ));
        }
    }
    if let Some(power) = facts.int(exponent).and_then(|int| i32::try_from(int.to_i64()?).ok()) {
        let factor = Some(Float::one(format).scale(power))
            .filter(|factor| factor.is_finite() && !factor.is_zero() && factor.exponent() == power)?;
        let mut emit = Emitter::new(combiner, call.inst);
        return Some(Rewrite::Replace(emit.apply(x, FMul, emit.constant(factor))));
    }
    let opcode = facts.opcode(exponent)?;
    if let Some([truth]) = facts.operands_of(exponent, opcode).filter(|&[truth]| facts.int_width(truth) == Some(1)) {
        let factor = match opcode {
            Opcode::ZExt => 2.0,
            Opcode::SExt => 0.5,
            _ => return None,
        };
        let mut emit = Emitter::new(combiner, call.inst);
        let factor = emit.number(factor);
        let one = emit.number(1.0);
        let chosen = emit.combiner.select(truth, factor, one);
        return Some(Rewrite::Replace(emit.apply(x, FMul, chosen.into())));
    }
    let [_, if_true, if_false] = facts.operands_of(exponent, Opcode::Select)?;
    if !combiner.has_one_use(exponent) {
        return None;
    }
    let is_idle = [if_true, if_false].map(|arm| facts.is_zero(arm));
    let amount = if is_idle[0] { if_false } else { is_idle[1].then_some(if_true)? };
    let scaled = Emitter::new(combiner, call.inst).intrinsic(Intrinsic::Ldexp, &[x, amount]);
    let [if_true, if_false] = is_idle.map(|is_idle| if is_idle { x } else { scaled });
    Some(Rewrite::Replace(combiner.build_select_like(exponent.as_inst()?, if_true, if_false)))
}

/// `cabs` of a number on an axis, or with `fast` of any.
fn complex_magnitude(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    let function = combiner.function();
    let is_fast = combiner[call.inst].flags.contains(Flags::FAST);
    let on_axis = match call.arguments[..] {
        [real, imaginary] => {
            [(real, imaginary), (imaginary, real)].into_iter().find(|&(zero, _)| is_number(function, zero, 0.0))
        }
        _ => None,
    };
    let mut emit = Emitter::new(combiner, call.inst);
    let result = match (on_axis, &call.arguments[..]) {
        (Some((_, part)), _) => emit.intrinsic(Intrinsic::Fabs, &[part]),
        _ if !is_fast => return None,
        (_, arguments) => {
            let parts = [0, 1].map(|index| match *arguments {
                [pair] => emit.combiner.extract_value(pair, &[index]).into(),
                _ => arguments[index as usize],
            });
            let [a, b] = parts.map(|part| emit.square(part));
            let sum = emit.apply(a, FAdd, b);
            emit.intrinsic(Intrinsic::Sqrt, &[sum])
        }
    };
    emit.in_tail_position(result);
    emit.finish(result)
}

/// An `fmod` that cannot set `errno` is `frem`.
fn plain_remainder(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    let (facts, &[x, y]) = (combiner.facts(), &call.arguments[..]) else { return None };
    let zeros = if facts.keeps_subnormals() { FloatClass::ZERO } else { FloatClass::ZERO | FloatClass::SUBNORMAL };
    let is_defined = facts.known_float(x).never(FloatClass::INFINITY) && facts.known_float(y).never(zeros);
    if !is_defined && !combiner[call.inst].flags.contains(Flags::NNAN) {
        return None;
    }
    let mut emit = Emitter::new(combiner, call.inst);
    let remainder = emit.apply(x, Opcode::FRem, y);
    emit.finish(remainder)
}

/// Calls on constants that are not plain functions of numbers, or that only the combiner removes.
fn evaluated(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[call.inst].ty;
    let result = match (call.math, &call.arguments[..]) {
        (Math::Nan, &[tag]) => {
            let text = fold::bytes_at(cx, tag.as_const()?, 64)?;
            let text = str::from_utf8(&text[..text.iter().position(|&byte| byte == 0)?]).ok()?;
            let (digits, radix) =
                text.strip_prefix("0x").map_or((text, if text.starts_with('0') { 8 } else { 10 }), |hex| (hex, 16));
            let payload = if text.is_empty() {
                0
            } else {
                u32::from_str_radix(digits, radix)
                    .ok()
                    .filter(|&payload| payload < 1 << 22 && !digits.starts_with('+'))?
            };
            let nan = Float::nan(ty.float_format()?);
            cx.float(Float::from_bits(nan.format(), nan.bits() | u128::from(payload)))
        }
        (Math::Remquo, &[x, y, place]) => {
            let x = function.float(x)?;
            let y = function.float(y)?;
            let int = int_type(function.cx);
            let remainder = Math::Remainder.evaluate(&[x, y]).filter(|result| !result.is_error)?.value;
            // Below this the rounding of the division cannot reach a neighbouring integer.
            let quotient = ((x - remainder) / y).round_to_integral(Round::NearestTiesToEven).to_int(16, true)?;
            let align = cx.align_attr(function.call(call.inst)?.info.attrs.param(2)).or(cx.abi_align(int));
            combiner.store(cx.int(quotient.sext(int.int_width()?)), place, align.unwrap_or(Align::ONE));
            cx.float(remainder)
        }
        (_, arguments)
            if arguments.iter().any(|argument| argument.as_const().is_some_and(|constant| cx.is_poison(constant))) =>
        {
            cx.poison(ty)
        }
        _ => cx.float(
            call.evaluate(function).filter(|result| !result.is_error || !function.may_write_memory(call.inst))?.value,
        ),
    };
    Emitter::new(combiner, call.inst).finish(result.into())
}
