//! Selects of floats, and changes of sign that a user cannot see.
//!
//! ```text
//! x < 0 ? -x : x   =>   fabs(x)     where the signs of zeros and NaNs do not matter
//! ```

use sloyd_analysis::{Inspect, MathCall};
use sloyd_ir::{AttrKind, Flags, FloatClass, Function, Inst, Intrinsic, Opcode, Predicate, Use, Value};
use sloyd_rules::Op;
use sloyd_semantics::{Math, fold};

use super::emit::{Emitter, is_number};
use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

/// The classes, of zeros and NaNs, whose sign makes no difference to a use.
fn signless_classes(function: Function<'_>, slot: Use) -> FloatClass {
    use Intrinsic::*;
    let user = function.user(slot);
    let index = function.operand_index(slot);
    let nan = FloatClass::NAN;
    let both = FloatClass::NAN | FloatClass::ZERO;
    let excluded = |set| {
        function.cx.int_attr(set, AttrKind::NoFPClass).map(|bits| FloatClass::from_bits_truncate(bits as u16) & nan)
    };
    let promised = |flag, classes| if function[user].flags.contains(flag) { classes } else { FloatClass::empty() };
    let by_flags = promised(Flags::NNAN, nan) | promised(Flags::NSZ, FloatClass::ZERO);
    match (function[user].opcode, function.intrinsic(user)) {
        (Opcode::FCmp | Opcode::FpToSi | Opcode::FpToUi, _) | (_, Some(Fabs | FptosiSat | FptouiSat)) => both,
        (_, Some(Copysign)) if index == 0 => both,
        (_, Some(IsFpclass | VpIsFpclass)) => {
            let tested =
                function.as_u64(function.operand(user, 1)).map_or(0, |mask| mask as u16) & FloatClass::ZERO.bits();
            if tested == 0 || tested == FloatClass::ZERO.bits() { both } else { nan }
        }
        (Opcode::FNeg | Opcode::Select | Opcode::Phi, _) | (_, Some(Copysign)) => by_flags,
        (
            Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv | Opcode::FRem | Opcode::FpExt | Opcode::FpTrunc,
            _,
        )
        | (_, Some(Canonicalize | Fma | Fmuladd | Minimum | Maximum | Powi)) => nan | by_flags,
        (_, Some(intrinsic)) if Math::of_intrinsic(intrinsic).is_some() => nan | by_flags,
        (Opcode::Ret, _) => excluded(function.header().attrs.result).unwrap_or(FloatClass::empty()),
        _ => {
            let sets = function.call(user).filter(|call| index < call.args.len()).map(|call| call.param_attrs(index));
            sets.into_iter().flatten().filter_map(excluded).collect()
        }
    }
}

/// `x < 0 ? -x : x` differs from `fabs(x)` only in the signs of a zero and of a NaN, which its user may not see.
pub fn magnitude(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let function = combiner.function();
    let [condition, if_true, if_false] = function.operands_of(select.into(), Opcode::Select)?;
    let (predicate, x, zero) = function.as_compare(condition).filter(|(predicate, ..)| predicate.is_float())?;
    let (if_below, if_above) = match Predicate::FLOAT[predicate as usize & 6] {
        Predicate::FOlt => (if_true, if_false),
        Predicate::FOgt => (if_false, if_true),
        _ => return None,
    };
    let is_negation = |value| {
        function.operands_of(value, Opcode::FNeg) == Some([x])
            || function
                .operands_of(value, Opcode::FSub)
                .is_some_and(|[zero, y]| y == x && is_number(function, zero, 0.0))
    };
    let is_positive = if if_above == x {
        is_negation(if_below).then_some(true)?
    } else {
        (if_below == x && is_negation(if_above)).then_some(false)?
    };
    let flags = function[select].flags;
    let mut harmless = function.single_use(select).map_or(FloatClass::empty(), |slot| signless_classes(function, slot));
    harmless |= !facts.known_float(x).classes;
    // `0 - x` is +0 for either zero.
    let zero_goes_below = (predicate as usize & 1 == 1) == (if_below == if_true);
    if flags.contains(Flags::NSZ)
        || is_positive
            && zero_goes_below
            && function.operands_of(if_below, Opcode::FSub).is_some_and(|[zero, _]| function.is_zero(zero))
    {
        harmless |= FloatClass::ZERO;
    }
    if (flags | function.flags(condition)).contains(Flags::NNAN) {
        harmless |= FloatClass::NAN;
    }
    if !is_number(function, zero, 0.0)
        || !harmless.contains(FloatClass::NAN | FloatClass::ZERO)
        || !facts.keeps_subnormals()
    {
        return None;
    }
    let mut emit = Emitter::new(combiner, select);
    let magnitude = emit.intrinsic(Intrinsic::Fabs, &[x]);
    Some(Rewrite::Replace(if is_positive { magnitude } else { emit.negate(magnitude) }))
}

/// A magnitude is taken before a widening, if its user does not see that the widening may give a NaN either sign.
pub fn narrow_magnitude(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let ty = combiner[call].ty;
    let (Intrinsic::Fabs, &[wide]) = function.as_intrinsic(call.into())? else { return None };
    let [x] = function.operands_of(wide, Opcode::FpExt)?;
    if !function.has_one_use(wide) {
        return None;
    }
    if !signless_classes(function, function.single_use(call)?).contains(FloatClass::NAN) {
        return None;
    }
    let magnitude = Emitter::new(combiner, call).intrinsic(Intrinsic::Fabs, &[x]);
    Some(Rewrite::Replace(combiner.build_cast(Opcode::FpExt, magnitude, ty)))
}

/// Adding +0 only makes -0 positive, which the user may not see.
pub fn added_zero(combiner: &mut Combiner<'_, '_>, sum: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let [x, zero] = [0, 1].map(|index| combiner.operand(sum, index));
    let is_unseen = is_number(facts, zero, 0.0)
        && signless_classes(facts.function, combiner.single_use(sum)?).contains(FloatClass::ZERO);
    if is_unseen && facts.keeps_subnormals() { Some(Rewrite::Replace(x)) } else { None }
}

/// A math intrinsic of a choice is a choice of results, if one of those is a constant.
pub fn math_of_choice(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[call].ty;
    let (intrinsic, arguments) = function.as_intrinsic(call.into())?;
    let position = arguments.iter().position(|argument| !argument.is_const())?;
    let select = function.as_op(arguments[position], Opcode::Select).filter(|&select| function.has_one_use(select))?;
    let name = MathCall::of(function, call.into()).and(intrinsic.name().strip_prefix("llvm."))?;
    let arms = [1, 2].map(|index| {
        let mut arguments = arguments.to_vec();
        arguments[position] = function.operand(select, index);
        let constants: Option<Vec<_>> = arguments.iter().map(|argument| argument.as_const()).collect();
        (constants.and_then(|constants| fold::intrinsic(cx, name, ty, &constants)), arguments)
    });
    let is_plain = Expr::of(function, call.into()).is_none() && combiner.facts().keeps_subnormals();
    if !is_plain || !arms.iter().any(|(folded, _)| folded.is_some()) {
        return None;
    }
    let [if_true, if_false] = arms.map(|(folded, arguments)| {
        folded.map_or_else(|| Emitter::new(combiner, call).intrinsic(intrinsic, &arguments), Value::from)
    });
    Some(Rewrite::Replace(combiner.build_select_like(select, if_true, if_false)))
}

/// A negation goes before `llvm.ldexp`, as it does before a product.
pub fn negated_scaling(combiner: &mut Combiner<'_, '_>, negation: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let scaled = combiner.operand(negation, 0);
    if !function.has_one_use(scaled) {
        return None;
    }
    let (Intrinsic::Ldexp, &[x, exponent]) = function.as_intrinsic(scaled)? else {
        return None;
    };
    let ty = function[negation].ty;
    let flags = function[negation].flags | function.flags(scaled);
    let negated = combiner.build(Expr::new(Op::Inst(Opcode::FNeg), ty, &[x]).with_flags(flags));
    let call = combiner.call_intrinsic(Intrinsic::Ldexp, ty, &[negated, exponent]);
    combiner.set_flags(call, flags);
    Some(Rewrite::Replace(call.into()))
}

/// A choice between two calls of `llvm.ldexp` is one call on choices.
pub fn common_scaling(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [_, if_true, if_false] = function.operands_of(select.into(), Opcode::Select)?;
    let ((Intrinsic::Ldexp, &[a, m]), (Intrinsic::Ldexp, &[b, n])) =
        (function.as_intrinsic(if_true)?, function.as_intrinsic(if_false)?)
    else {
        return None;
    };
    if function.type_of(m) != function.type_of(n) || !function.has_one_use(if_true) && !function.has_one_use(if_false) {
        return None;
    }
    // An infinite operand gives an infinite result, so what the select promises of the result holds of that too.
    let ty = function[select].ty;
    let flags = function.flags(if_true) & function.flags(if_false) | function[select].flags;
    let arguments = [(a, b), (m, n)].map(|(x, y)| if x == y { x } else { combiner.build_select_like(select, x, y) });
    let call = combiner.call_intrinsic(Intrinsic::Ldexp, ty, &arguments);
    combiner.set_flags(call, flags);
    Some(Rewrite::Replace(call.into()))
}

/// A part of `llvm.frexp` of a choice with a constant is a choice with that part of the constant.
pub fn split_exponent(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let pair = combiner.operand(extract, 0);
    let (Intrinsic::Frexp, &[chosen]) = function.as_intrinsic(pair)? else { return None };
    let select = function.as_op(chosen, Opcode::Select)?;
    if !function.has_one_use(chosen) || !function.has_one_use(pair) {
        return None;
    }
    let mut arms = [1, 2].map(|index| function.operand(select, index));
    let ty = function.type_of(pair);
    let known = arms.iter().position(|arm| arm.is_const())?;
    let path = function.indices(extract).to_vec();
    arms[known] = fold::extract_value(cx, fold::intrinsic(cx, "frexp", ty, &[arms[known].as_const()?])?, &path)?.into();
    let call = combiner.call_intrinsic(Intrinsic::Frexp, ty, &[arms[1 - known]]);
    arms[1 - known] = combiner.extract_value(call, &path).into();
    Some(Rewrite::Replace(combiner.build_select_like(select, arms[0], arms[1])))
}
