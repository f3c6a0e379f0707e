//! The functions that a pass may have called in another way, because the module holds all their calls.

use sloyd_ir::{
    AttrKind, AttrSet, CallingConv, Function, GlobalId, Holder, Inst, Intrinsic, Module, Opcode, References, TailKind,
};

/// Each call of a function, with its caller.
pub type Calls = Vec<(GlobalId, Inst)>;

/// The calls of a function whose parameters and convention are the module's own affair.
pub fn private_calls(module: &Module, references: &References, function: Function<'_>) -> Option<Calls> {
    use AttrKind::*;
    let cx = &module.cx;
    let header = function.header();
    let is_placed =
        |&set: &AttrSet| cx.has_any_attr(set, [InAlloca, Preallocated, SwiftError, SwiftSelf, SwiftAsync, Nest]);
    if !function.global().linkage.is_local()
        || function.signature().variadic
        || ![CallingConv::C, CallingConv::FAST].contains(&header.convention)
        || cx.has_any_attr(header.attrs.function, [Naked, NoIpa, OptNone, PresplitCoroutine, AllocSize, AllocKind])
        || cx.string_attr(header.attrs.function, "interrupt").is_some()
        || header.attrs.params().iter().any(is_placed)
        || sloyd_analysis::CallGraph::may_gain_callers(cx, function.id)
    {
        return None;
    }
    let mut calls = Calls::new();
    for &(holder, position) in references.of(cx.address_of(function.id)) {
        let Holder::Inst(id, inst) = holder else { return None };
        let caller = module.function(id)?;
        let call = caller.call(inst)?;
        if position + 1 != caller.operands(inst).len()
            || call.direct_callee() != Some(function.id)
            || call.info.convention != header.convention
            || call.info.tail == TailKind::MustTail
            || cx.has_attr(call.info.attrs.function, AllocSize)
            || call.info.attrs.params().iter().any(is_placed)
            || caller.has_attr(OptNone)
        {
            return None;
        }
        calls.push((id, inst));
    }
    (!forwards_to_callee(function)).then_some(calls)
}

/// A `musttail` call ties the function's signature to its callee's, and a deoptimization its result.
fn forwards_to_callee(function: Function<'_>) -> bool {
    let ends = function.blocks().filter_map(|block| function.terminator(block));
    ends.filter(|&end| function[end].opcode == Opcode::Ret).any(|ret| {
        // A `bitcast` may stand between the two.
        let mut before = std::iter::successors(Some(ret), |&inst| function.previous(inst)).take(3);
        before.any(|inst| {
            function.call(inst).is_some_and(|call| {
                call.info.tail == TailKind::MustTail || call.intrinsic() == Some(Intrinsic::ExperimentalDeoptimize)
            })
        })
    })
}
