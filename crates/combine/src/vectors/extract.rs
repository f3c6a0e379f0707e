//! Folds of `extractelement`: the lane is taken from where it was made, and a vector operation of which one lane is
//! wanted is scalarized.

use sloyd_analysis::{Effects, Inspect};
use sloyd_ir::{Block, Function, Inst, Int, Intrinsic, Opcode, Value};

use super::build::{Operands, lane_wise_operands};
use super::mask::{Shuffle, only_lane, splat_scalar};
use super::{MAX_DEPTH, constant_lane, misses_vector};
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// The scalar that a lane is known to hold.
pub(super) fn scalar_at(function: Function<'_>, mut vector: Value, mut lane: u32) -> Option<Value> {
    let cx = function.cx;
    for _ in 0..MAX_DEPTH {
        let Some(inst) = vector.as_inst() else { return cx.element(vector.as_const()?, lane.into()).map(Value::from) };
        let adds_zero = || cx.element(function.operand(inst, 1).as_const()?, lane.into()).filter(|&c| cx.is_zero(c));
        (vector, lane) = match function[inst].opcode {
            Opcode::InsertElement if constant_lane(function, inst)? == lane => return Some(function.operand(inst, 1)),
            Opcode::InsertElement => (function.operand(inst, 0), lane),
            Opcode::Add if adds_zero().is_some() => (function.operand(inst, 0), lane),
            _ => match Shuffle::of(function, vector)?.origin(lane) {
                Some(source) => source,
                None => return Some(cx.poison(cx.scalar_type(function[inst].ty)).into()),
            },
        };
    }
    None
}

pub fn known_lane(simplifier: Simplifier<'_, '_>, extract: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let vector = function.operand(extract, 0);
    if let Some(lane) = constant_lane(function, extract) {
        return scalar_at(function, vector, lane);
    }
    if misses_vector(function, extract) {
        return Some(function.cx.poison(function[extract].ty).into());
    }
    // An index out of range gives poison, which anything may replace.
    splat_scalar(function, vector)
}

/// A lane of `llvm.stepvector` is its own number.
pub fn of_steps(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (Intrinsic::Stepvector, _) = function.as_intrinsic(function.operand(extract, 0))? else { return None };
    let step = Int::new(function.int_width(extract.into())?, constant_lane(function, extract)?.into());
    Some(Rewrite::Replace(function.cx.int(step).into()))
}

/// An extraction reads the vector that a shuffle took the lane from.
pub fn through_shuffle(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let vector = combiner.operand(extract, 0);
    let (source, lane) = match (Shuffle::of(function, vector), constant_lane(function, extract)) {
        (Some(shuffle), Some(lane)) => shuffle.origin(lane)?,
        (Some(shuffle), None) => {
            let lane = only_lane(&shuffle.mask)?;
            (shuffle.sources[usize::from(lane >= shuffle.count)], lane % shuffle.count)
        }
        (None, _) => return None,
    };
    Some(Rewrite::Replace(combiner.build_extract(source, lane)))
}

/// Whether taking one lane of the vector costs nothing, or lets an instruction go.
fn is_cheap(function: Function<'_>, vector: Value, is_constant_lane: bool, depth: usize) -> bool {
    let Some(inst) = vector.as_inst() else {
        return vector
            .as_const()
            .is_some_and(|constant| is_constant_lane || function.cx.splat_value(constant).is_some());
    };
    match function[inst].opcode {
        Opcode::InsertElement => is_constant_lane && constant_lane(function, inst).is_some(),
        Opcode::Call => is_constant_lane && function.intrinsic(inst) == Some(Intrinsic::Stepvector),
        _ if !function.has_one_use(inst) || depth == 0 => false,
        Opcode::Load | Opcode::FNeg => true,
        opcode if opcode.is_binary() || opcode.is_compare() => {
            function.operands(inst).iter().any(|&operand| is_cheap(function, operand, is_constant_lane, depth - 1))
        }
        _ => false,
    }
}

/// One lane of an operation is the operation on that lane of its operands.
pub fn scalarize(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let inst = function.operand(extract, 0).as_inst()?;
    let index = function.operand(extract, 1);
    let operands = lane_wise_operands(function, inst)?;
    let is_inside = constant_lane(function, extract).is_some();
    let is_vector = |&operand: &Value| function.type_of(operand).is_vector();
    let pays = match function[inst].opcode {
        Opcode::Select => is_inside && !is_vector(&operands[0]) && operands[1..].iter().any(|arm| arm.is_const()),
        Opcode::GetElementPtr => is_inside && operands.iter().filter(|operand| is_vector(operand)).count() == 1,
        // A lane out of range is poison, which must not become a divisor.
        opcode if opcode.is_int_division() && !is_inside && !function.is_speculatable(inst) => false,
        opcode => opcode.is_cast() || is_cheap(function, inst.into(), index.is_const(), 6),
    };
    if !pays || !function.has_one_use(inst) {
        return None;
    }
    let lane_of = |operand: Value| match operand.as_const().and_then(|constant| combiner.cx.splat_value(constant)) {
        _ if !combiner.type_of(operand).is_vector() => operand,
        Some(lane) => lane.into(),
        None => combiner.build_extract_at(operand, index),
    };
    let scalars: Operands = operands.into_iter().map(lane_of).collect();
    Some(Rewrite::Replace(combiner.rebuild(inst, &scalars)))
}

/// A vector that a loop steps, and of which only one lane is ever read, becomes that lane.
pub fn of_recurrence(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let phi = function.as_op(function.operand(extract, 0), Opcode::Phi)?;
    let lane = constant_lane(function, extract)?;
    let (extracts, others): (Vec<Inst>, Vec<Inst>) = function.users(phi).partition(|&user| {
        function[user].opcode == Opcode::ExtractElement && constant_lane(function, user) == Some(lane)
    });
    let &[step] = &others[..] else { return None };
    let has_room = |(value, from): (Value, Block)| {
        function.terminator(from).is_some_and(|end| value != end && function[end].opcode != Opcode::CatchSwitch)
    };
    if !function[step].opcode.is_binary()
        || function.users(step).ne([phi])
        || !is_cheap(function, step.into(), true, 6)
        || !function.incoming(phi).all(has_room)
    {
        return None;
    }
    let incoming: Vec<_> = function.incoming(phi).collect();
    let operands = lane_wise_operands(function, step)?;
    let ty = function[extract].ty;
    combiner.build_before(phi);
    let scalar = combiner.phi(ty, &[]);
    for (value, from) in incoming {
        let lane_value = combiner.incoming_from(scalar, from).unwrap_or_else(|| {
            if value != step {
                let end = combiner.terminator(from).expect("it was seen above");
                combiner.build_before(end);
                return combiner.build_extract(value, lane);
            }
            combiner.build_before(step);
            let lane_of =
                |&operand: &Value| if operand == phi { scalar.into() } else { combiner.build_extract(operand, lane) };
            let operands: Operands = operands.iter().map(lane_of).collect();
            combiner.rebuild(step, &operands)
        });
        combiner.add_incoming(scalar, lane_value, from);
    }
    for other in extracts.into_iter().filter(|&other| other != extract) {
        combiner.replace_uses(other, scalar);
        combiner.revisit(other);
    }
    Some(Rewrite::Replace(scalar.into()))
}
