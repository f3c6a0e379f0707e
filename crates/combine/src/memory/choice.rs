//! Choices among addresses, which become choices among indices or constants.

use sloyd_analysis::{Inspect, Pointers};
use sloyd_ir::{Flags, Inst, Opcode, Value};
use sloyd_semantics::fold;

use crate::combiner::{Combiner, Rewrite};

/// `c ? p + a : p + b`, where either step may be missing, is `p + (c ? a : b)`.
pub fn of_steps(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [_, if_true, if_false] = function.operands_of(select.into(), Opcode::Select)?;
    if !function[select].ty.is_ptr() {
        return None;
    }
    let step = |arm: Value| function.as_gep(arm).filter(|gep| gep.indices.len() == 1 && function.has_one_use(arm));
    let zero = |index: Value| Value::from(function.cx.zero(function.type_of(index)));
    let (flags, indices, gep) = match (step(if_true), step(if_false)) {
        (Some(a), _) if a.base == if_false => (a.flags, [a.indices[0], zero(a.indices[0])], a),
        (_, Some(b)) if b.base == if_true => (b.flags, [zero(b.indices[0]), b.indices[0]], b),
        (Some(a), Some(b))
            if (a.base, a.source) == (b.base, b.source)
                && function.type_of(a.indices[0]) == function.type_of(b.indices[0]) =>
        {
            (a.flags & b.flags, [a.indices[0], b.indices[0]], a)
        }
        (Some(a), Some(b)) if (a.source, &a.indices) == (b.source, &b.indices) => {
            let base = combiner.build_select_like(select, a.base, b.base);
            return Some(Rewrite::Replace(combiner.build_gep(a.source, a.flags & b.flags, base, &a.indices)));
        }
        _ => return None,
    };
    let index = combiner.build_select_like(select, indices[0], indices[1]);
    Some(Rewrite::Replace(combiner.build_gep(gep.source, flags, gep.base, &[index])))
}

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
