//! Choices among addresses, which become choices among indices or constants.

use sloyd_analysis::{Inspect, Pointers};
use sloyd_ir::{AttrKind, Flags, Function, Inst, Opcode, Value};
use sloyd_semantics::fold;

use crate::combiner::{Combiner, Rewrite};

/// A constant step from a choice of constant addresses is a choice of constant addresses.
pub fn step_from(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let select = function.as_op(function.operand(inst, 0), Opcode::Select)?;
    if !function[inst].ty.is_ptr() {
        return None;
    }
    let gep = function.as_gep(inst.into())?;
    let moved = |arm: usize| {
        let operands = [function.operand(select, arm)].into_iter().chain(gep.indices.iter().copied());
        let operands: Vec<_> = operands.map(|operand| operand.as_const()).collect::<Option<_>>()?;
        fold::instruction(
            cx,
            Opcode::GetElementPtr,
            gep.flags & Flags::GEP,
            function[inst].detail,
            function[inst].ty,
            &operands,
        )
    };
    let (if_true, if_false) = (moved(1)?, moved(2)?);
    Some(Rewrite::Replace(combiner.build_select_like(select, if_true.into(), if_false.into())))
}

/// The pointer that a select chooses unless it chooses null.
fn other_than_null(function: Function<'_>, pointer: Value) -> Option<Value> {
    let [_, a, b] = function.operands_of(pointer, Opcode::Select)?;
    [(a, b), (b, a)].into_iter().find(|&(null, _)| function.is_zero(null)).map(|(_, other)| other)
}

/// Null would be poison as a `nonnull` argument, so the other choice may as well be passed.
pub fn nonnull_argument(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let call = function.call(inst)?;
    let (index, other) = call.args.iter().enumerate().find_map(|(index, &argument)| {
        let other = other_than_null(function, argument)?;
        call.has_param_attr(index, AttrKind::NonNull).then_some((index, other))
    })?;
    // What the call promises of the argument still holds wherever it was not poison.
    combiner.editor.set_operand(inst, index, other);
    Some(Rewrite::Changed)
}

pub fn nonnull_result(combiner: &mut Combiner<'_, '_>, ret: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let other = other_than_null(function, *function.operands(ret).first()?)?;
    if !function.cx.has_attr(function.header().attrs.result, AttrKind::NonNull) {
        return None;
    }
    combiner.set_operand(ret, 0, other);
    Some(Rewrite::Changed)
}
