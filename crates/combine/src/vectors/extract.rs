//! `extractelement`.

use sloyd_ir::{Function, Inst, InstData, Opcode, Type, Value};

use super::{MAX_DEPTH, constant_lane, lane_count, shuffled_from};
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// The scalar that a lane is known to hold.
fn scalar_at(function: Function<'_>, mut vector: Value, mut lane: u32) -> Option<Value> {
    let cx = function.cx;
    for _ in 0..MAX_DEPTH {
        let Some(inst) = vector.as_inst() else { return cx.element(vector.as_const()?, lane.into()).map(Value::from) };
        (vector, lane) = match function[inst].opcode {
            Opcode::InsertElement if constant_lane(function, inst)? == lane => return Some(function.operand(inst, 1)),
            Opcode::InsertElement => (function.operand(inst, 0), lane),
            Opcode::ShuffleVector => match shuffled_from(function, inst, lane) {
                Some(source) => source,
                None => return Some(cx.poison(cx.scalar_type(function[inst].ty)).into()),
            },
            _ => return None,
        };
    }
    None
}

pub fn known_lane(simplifier: Simplifier<'_, '_>, extract: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let (vector, index) = (function.operand(extract, 0), function.operand(extract, 1));
    if let Some(lane) = constant_lane(function, extract) {
        return scalar_at(function, vector, lane);
    }
    let is_outside = function.as_int(index).is_some() && function.type_of(vector).is_fixed_vector();
    if is_outside || index.as_const().is_some_and(|index| function.cx.is_undef_or_poison(index)) {
        return Some(function.cx.poison(function[extract].ty).into());
    }
    // An index out of range gives poison, which anything may replace.
    let inst = vector.as_inst();
    match inst.map(|inst| (function[inst].opcode, function.operands(inst))) {
        Some((Opcode::InsertElement, &[_, element, inserted_at])) if inserted_at == index => Some(element),
        Some((Opcode::ShuffleVector, _)) if function.indices(inst?).iter().all(|&lane| lane == 0) => {
            scalar_at(function, vector, 0)
        }
        _ => function.cx.splat_value(vector.as_const()?).map(Value::from),
    }
}

/// A constant index is an `i64`, here and in `insertelement`.
pub fn index_type(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let position = combiner.operands(inst).len() - 1;
    let index = Some(combiner.operand(inst, position)).filter(|&index| combiner.type_of(index) != Type::I64)?;
    let wide = combiner.cx.int_of(Type::I64, combiner.function().as_u64(index)? as i64);
    combiner.set_operand(inst, position, wide);
    Some(Rewrite::Changed)
}

/// An extraction reads the vector that a shuffle or an insertion took the lane from.
pub fn through_shuffle(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (inst, lane) = (function.operand(extract, 0).as_inst()?, constant_lane(function, extract)?);
    let (source, lane) = match function[inst].opcode {
        Opcode::ShuffleVector => lane_count(function, inst.into()).and_then(|_| shuffled_from(function, inst, lane))?,
        Opcode::InsertElement if constant_lane(function, inst)? != lane => (function.operand(inst, 0), lane),
        _ => return None,
    };
    let index = combiner.cx.int_of(Type::I64, lane.into());
    Some(Rewrite::Replace(combiner.extract_element(source, index).into()))
}

/// Whether an instruction treats each lane of its operands on its own.
pub(super) fn is_lane_wise(function: Function<'_>, inst: Inst) -> bool {
    let opcode = function[inst].opcode;
    opcode.is_binary() || opcode.is_compare() || opcode == Opcode::FNeg || opcode.is_cast() && opcode != Opcode::BitCast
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
    let (inst, index) = (
        function.operand(extract, 0).as_inst().filter(|&inst| is_lane_wise(function, inst))?,
        function.operand(extract, 1),
    );
    let InstData { opcode, flags, detail, .. } = function[inst];
    let pays = if opcode.is_cast() {
        function.has_one_use(inst)
    } else {
        is_cheap(function, inst.into(), index.is_const(), 6)
    };
    // A lane out of range is poison, which must not become a divisor.
    if !pays || opcode.is_int_division() && constant_lane(function, extract).is_none() {
        return None;
    }
    let (ty, vectors) = (function[extract].ty, function.operands(inst).to_vec());
    let scalars: Vec<Value> =
        vectors.into_iter().map(|vector| combiner.extract_element(vector, index).into()).collect();
    Some(Rewrite::Replace(combiner.emit(opcode, ty, &scalars, flags, detail).into()))
}
