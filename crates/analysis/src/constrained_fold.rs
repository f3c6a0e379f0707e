//! Constant folding of constrained floating-point operations, which may round in any direction and whose exceptions may
//! be watched.

use sloyd_ir::{Const, Float, FloatClass, Function, Inst, Opcode, Predicate, Round, Value};
use sloyd_semantics::{Math, fold};
use smallvec::SmallVec;

use crate::{Constrained, Exceptions};

/// The value of an operation on constants, unless it depends on the rounding mode or raises a watched exception.
/// `known` gives the constants that its arguments are. The function must keep subnormals.
pub fn fold_constrained(
    function: Function<'_>,
    inst: Inst,
    call: Constrained<'_>,
    known: impl Fn(Value) -> Option<Const>,
) -> Option<Const> {
    let cx = function.cx;
    let constants: SmallVec<[Const; 3]> =
        call.arguments.iter().map(|&argument| known(argument)).collect::<Option<_>>()?;
    fold::map_lanes(cx, function[inst].ty, &constants, &|lane| {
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
            if up != down {
                return None;
            }
            let (value, raises) = up?;
            (cx.float(value), raises)
        };
        if !raises || call.exceptions != Exceptions::Strict { Some(value) } else { None }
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
