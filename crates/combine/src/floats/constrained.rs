//! Constrained operations, which may round in any direction and whose exceptions may be watched.

use sloyd_analysis::{Constrained, Exceptions, Facts, Inspect, fold_constrained};
use sloyd_ir::{Flags, FloatClass, Inst, Opcode, Round, Value};
use sloyd_rules::Op;

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;
use crate::simplify::Simplifier;

pub fn known_result(simplifier: Simplifier<'_, '_>, inst: Inst) -> Option<Value> {
    let facts = simplifier.facts;
    let cx = simplifier.facts.function.cx;
    let call = Constrained::of(facts.function, inst)?;
    if !facts.keeps_subnormals() {
        return None;
    }
    if let Some(constant) = fold_constrained(facts.function, inst, call, Value::as_const) {
        return Some(constant.into());
    }
    let ty = facts.function[inst].ty;
    let flags = facts.function[inst].flags;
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
    if is_unwatched && (keeps_sign || flags.contains(Flags::NSZ)) { Some(value) } else { None }
}

/// An unused operation on constants that raises no exception need not run, however strictly those are watched.
pub fn unused(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let call = Constrained::of(facts.function, inst)?;
    if !combiner.is_unused(inst) || !facts.keeps_subnormals() {
        return None;
    }
    fold_constrained(facts.function, inst, call, Value::as_const)?;
    combiner.erase(inst);
    Some(Rewrite::Changed)
}
