//! Constrained operations, which may round in any direction and whose exceptions may be watched.

use sloyd_analysis::{Constrained, Exceptions, Facts, Inspect};
use sloyd_ir::{Const, Flags, Float, FloatClass, Inst, Opcode, Predicate, Round, Value};
use sloyd_rules::Op;
use sloyd_semantics::{Math, fold};
use smallvec::SmallVec;

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;
use crate::simplify::Simplifier;

pub fn known_result(simplifier: Simplifier<'_, '_>, inst: Inst) -> Option<Value> {
    let (facts, cx) = (simplifier.facts, simplifier.facts.function.cx);
    let call = Constrained::of(facts.function, inst).filter(|_| facts.keeps_subnormals())?;
    if let Some(constant) = constant_value(facts, inst, call) {
        return Some(constant.into());
    }
    let (ty, flags) = (facts.function[inst].ty, facts.function[inst].flags);
    let op = Op::from_name(call.operation).filter(|op| op.arity() == call.arguments.len() && op.arity() > 1)?;
    if call.arguments.iter().any(|argument| argument.as_const().is_some_and(|constant| cx.is_poison(constant))) {
        return Some(cx.poison(ty).into());
    }
    if call.rounding == Some(Round::NearestTiesToEven) && call.exceptions == Exceptions::Ignore {
        return simplifier.expr(Expr::new(op, ty, call.arguments).with_flags(flags));
    }
    let nan = call.arguments.iter().find_map(|&argument| facts.float(argument).filter(|number| number.is_nan()));
    match (nan, op) {
        (Some(nan), Op::Inst(_)) if call.exceptions != Exceptions::Strict => {
            Some(cx.splat(ty, cx.float(nan.quieted())).into())
        }
        (None, Op::Inst(opcode @ (Opcode::FAdd | Opcode::FSub))) => plus_zero(facts, call, opcode, flags),
        _ => None,
    }
}

/// Adding a zero changes only a signaling NaN and the zero of the other sign, whose sum is -0 only when rounding down.
fn plus_zero(facts: Facts<'_>, call: Constrained<'_>, opcode: Opcode, flags: Flags) -> Option<Value> {
    let &[value, zero] = call.arguments else { return None };
    let is_negative = facts.float(zero).filter(|number| number.is_zero())?.is_negative() == (opcode == Opcode::FAdd);
    let keeps_sign = match is_negative {
        true => call.rounding.is_some_and(|round| round != Round::TowardNegative),
        false => facts.known_float(value).never(FloatClass::NEGATIVE_ZERO),
    };
    let is_unwatched = call.exceptions == Exceptions::Ignore || flags.contains(Flags::NNAN);
    (is_unwatched && (keeps_sign || flags.contains(Flags::NSZ))).then_some(value)
}

/// The value of an operation on constants, unless it depends on the rounding mode or raises a watched exception.
fn constant_value(facts: Facts<'_>, inst: Inst, call: Constrained<'_>) -> Option<Const> {
    let (cx, ty) = (facts.function.cx, facts.function[inst].ty);
    let constants: SmallVec<[Const; 3]> =
        call.arguments.iter().map(|argument| argument.as_const()).collect::<Option<_>>()?;
    fold::map_lanes(cx, ty, &constants, &|lane| {
        let numbers: SmallVec<[Float; 3]> =
            lane.iter().map(|&constant| cx.as_float(constant)).collect::<Option<_>>()?;
        let (value, raises) = if let Some(signals) = call.operation.strip_prefix("fcmp") {
            let predicate = Predicate::from_name(Opcode::FCmp, str::from_utf8(call.first_option).ok()?)?;
            let invalid = if signals.is_empty() { FloatClass::SIGNALING_NAN } else { FloatClass::NAN };
            (
                Const::bool(numbers[0].compare(predicate, numbers[1])),
                numbers.iter().any(|x| x.class().intersects(invalid)),
            )
        } else {
            let modes = call.rounding.map_or([Round::TowardPositive, Round::TowardNegative], |round| [round; 2]);
            let [up, down] = modes.map(|round| compute(call.operation, &numbers, round));
            up.filter(|_| up == down).map(|(value, raises)| (cx.float(value), raises))?
        };
        (!raises || call.exceptions != Exceptions::Strict).then_some(value)
    })
}

/// The result, and whether it raises an exception.
fn compute(operation: &str, numbers: &[Float], round: Round) -> Option<(Float, bool)> {
    let x = numbers[0];
    match (Math::from_name(operation), numbers) {
        (Some(math), _) => {
            let own = math.rounding()?;
            let value = x.round_to_integral(if matches!(math, Math::Rint | Math::NearbyInt) { round } else { own });
            Some((value.quieted(), x.class() == FloatClass::SIGNALING_NAN || math == Math::Rint && value != x))
        }
        (_, &[_, y, z]) => matches!(operation, "fma" | "fmuladd").then(|| x.mul_add_rounding(y, z, round)),
        (_, &[_, y]) => x.apply_rounding(Opcode::from_name(operation)?, y, round),
        _ => None,
    }
}

/// An unused operation on constants that raises no exception need not run, however strictly those are watched.
pub fn unused(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let call =
        Constrained::of(facts.function, inst).filter(|_| combiner.is_unused(inst) && facts.keeps_subnormals())?;
    constant_value(facts, inst, call)?;
    combiner.erase(inst);
    Some(Rewrite::Changed)
}
