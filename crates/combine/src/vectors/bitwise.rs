//! Logic and choices, which do not care where lanes begin, move across a `bitcast` to where that saves one.

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, Function, Inst, Opcode, Type, Value};

use super::lane_bits;
use crate::combiner::{Combiner, Rewrite};

/// The operand of a `bitcast` that has no other user.
fn solely_cast(function: Function<'_>, value: Value) -> Option<Value> {
    let [source] = function.operands_of(value, Opcode::BitCast)?;
    (function.has_one_use(value) && !source.is_const()).then_some(source)
}

/// Logic on two vectors that were reinterpreted from one integer type is done in that type.
pub fn of_casts(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (left, right) = (function.operand(inst, 0), function.operand(inst, 1));
    let ([a], [b]) = (function.operands_of(left, Opcode::BitCast)?, function.operands_of(right, Opcode::BitCast)?);
    let is_integer = function.type_of(a) == function.type_of(b) && function.int_width(a).is_some();
    if !is_integer || !function.has_one_use(left) && !function.has_one_use(right) {
        return None;
    }
    let (opcode, ty) = (function[inst].opcode, function[inst].ty);
    let logic = combiner.build_binary(opcode, Flags::empty(), a, b);
    Some(Rewrite::Replace(combiner.build_bitcast(logic, ty)))
}

/// A `bitcast` of logic on vectors.
pub fn of_logic(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let (function, cx, ty) = (combiner.function(), combiner.cx, combiner[cast].ty);
    let logic = function.operand(cast, 0);
    let opcode = function.opcode(logic).filter(|opcode| opcode.is_bitwise() && function.has_one_use(logic))?;
    let [left, right] =
        function.operands_of(logic, opcode).filter(|_| ty.is_vector() && function.type_of(logic).is_vector())?;
    let [a, b] = [left, right].map(|operand| solely_cast(function, operand).map(|source| function.type_of(source)));
    let is_float = |ty: Type| cx.scalar_type(ty).is_float();
    let (work, first, second) = match (a, b) {
        _ if !is_float(ty) && b == Some(ty) => (ty, right, left),
        _ if !is_float(ty) && (a == Some(ty) || right.is_const()) => (ty, left, right),
        (Some(a), Some(b)) if is_float(ty) && is_float(a) != is_float(b) => {
            (if is_float(a) { b } else { a }, left, right)
        }
        _ => return None,
    };
    // Poison must not spread through lanes that are wider than any that it met before.
    let width = lane_bits(cx, work).filter(|_| work.is_vector())?;
    [ty, function.type_of(logic)].into_iter().find(|&met| lane_bits(cx, met).is_some_and(|met| met % width == 0))?;
    let [first, second] = [first, second].map(|operand| {
        let source = solely_cast(combiner.function(), operand).filter(|&source| combiner.type_of(source) == work);
        source.unwrap_or_else(|| combiner.build_bitcast(operand, work))
    });
    let result = combiner.build_binary(opcode, Flags::empty(), first, second);
    Some(Rewrite::Replace(combiner.build_bitcast(result, ty)))
}

/// A `bitcast` of a `select`, one of whose arms had the wanted type.
pub fn of_select(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let (function, cx, ty) = (combiner.function(), combiner.cx, combiner[cast].ty);
    let select =
        function.as_op(function.operand(cast, 0), Opcode::Select).filter(|&select| function.has_one_use(select))?;
    let &[condition, if_true, if_false] = function.operands(select) else { return None };
    let originals =
        [if_true, if_false].map(|arm| solely_cast(function, arm).filter(|&source| function.type_of(source) == ty));
    if originals == [None; 2]
        || ty.is_vector() != function[select].ty.is_vector()
        || cx.lanes(function.type_of(condition)).is_some_and(|lanes| cx.lanes(ty) != Some(lanes))
    {
        return None;
    }
    let [if_true, if_false] = [(originals[0], if_true), (originals[1], if_false)]
        .map(|(original, arm)| original.unwrap_or_else(|| combiner.build_bitcast(arm, ty)));
    Some(Rewrite::Replace(combiner.build_select_like(select, if_true, if_false)))
}
