//! `deadargelim`: parameters and results that nothing needs go, from the functions whose calls are all known.
//!
//! The analysis is optimistic. A value that is only passed on or returned is dead until the parameter or the result
//! that it becomes is found live, so one that just goes round a recursion is dead too.
//!
//! Other functions keep their signatures, and their callers pass poison for a parameter that has no use.

use rustc_hash::FxHashMap;
use sloyd_analysis::CallGraph;
use sloyd_ir::{Arg, AttrKind, AttrSet, Context, Function, GlobalId, Inst, Module, Opcode, Type, Value};
use sloyd_target::LibFunc;
use sloyd_transform::{Calls, NewSignature, Param, erase_dead, is_promise, private_calls};

use crate::{Report, Settings};

/// A parameter of a function, or with none its result.
type Slot = (GlobalId, Option<Arg>);

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    let graph = CallGraph::new(module);
    let private: Vec<(GlobalId, Calls)> = module
        .functions()
        .filter_map(|function| Some((function.id, private_calls(module, &graph.references, function)?)))
        .collect();
    let dead = dead_slots(module, &private);
    // Erasing may take calls with it, so it waits until all are rewritten.
    let mut unused: Vec<(GlobalId, Value)> = Vec::new();
    for (id, calls) in &private {
        let function = module.function(*id).expect("a definition");
        let (gone, kept): (Vec<Arg>, Vec<Arg>) = function.args().partition(|&arg| dead.contains_key(&(*id, Some(arg))));
        let drops_result = dead.contains_key(&(*id, None));
        if gone.is_empty() && !drops_result {
            continue;
        }
        for &(caller, call) in calls {
            let body = module.body(caller).expect("it has the call");
            unused.extend(gone.iter().map(|arg| (caller, body.operand(call, arg.index()))));
        }
        if drops_result {
            let returns = function.all_insts().filter(|&inst| function[inst].opcode == Opcode::Ret);
            unused.extend(returns.map(|ret| (*id, function.operand(ret, 0))));
        }
        report.count("deadargelim", "parameters removed", gone.len());
        report.count("deadargelim", "results removed", drops_result.into());
        let signature = NewSignature { params: kept.into_iter().map(Param::Kept).collect(), drops_result };
        signature.apply(module, *id, calls, |_, _| Vec::new(), |_, _| {});
    }
    for id in module.cx.globals().to_vec() {
        report.count("deadargelim", "arguments made poison", pass_poison(module, id, graph.calls_of(id), &mut unused));
    }
    for (id, value) in unused {
        erase_dead(&mut module.edit(id).expect("a definition"), [value]);
    }
}

/// The keys are the slots that are dead.
fn dead_slots(module: &Module, private: &[(GlobalId, Calls)]) -> FxHashMap<Slot, Vec<Slot>> {
    // For each slot that may still be dead, those that are live if it is.
    let mut feeders: FxHashMap<Slot, Vec<Slot>> = FxHashMap::default();
    let mut edges: Vec<(Slot, Slot)> = Vec::new();
    let mut survey = |slot: Slot, values: &mut dyn Iterator<Item = (Function<'_>, Value)>| {
        let known = edges.len();
        for (function, value) in values {
            for used in function.uses(value) {
                let Some(target) = becomes(function, function.user(used), function.operand_index(used)) else {
                    return edges.truncate(known);
                };
                edges.push((slot, target));
            }
        }
        feeders.insert(slot, Vec::new());
    };
    for (id, calls) in private {
        let function = module.function(*id).expect("a definition");
        for arg in function.args() {
            survey((*id, Some(arg)), &mut [(function, arg.into())].into_iter());
        }
        // A bundle may hand the result to the runtime.
        let results = || calls.iter().map(|&(caller, call)| (module.function(caller).expect("it has the call"), call));
        let has_bundles =
            results().any(|(caller, call)| caller.call(call).is_some_and(|call| !call.info.bundles.is_empty()));
        if function.signature().result != Type::VOID && !has_bundles {
            survey((*id, None), &mut results().map(|(caller, call)| (caller, call.into())));
        }
    }
    let mut live = Vec::new();
    for (slot, target) in edges {
        match feeders.get_mut(&target) {
            Some(list) => list.push(slot),
            None => live.push(slot),
        }
    }
    while let Some(slot) = live.pop() {
        live.extend(feeders.remove(&slot).unwrap_or_default());
    }
    feeders
}

/// The parameter or the result that an operand becomes, if its user does nothing else with it.
fn becomes(function: Function<'_>, user: Inst, index: usize) -> Option<Slot> {
    if function[user].opcode == Opcode::Ret {
        return Some((function.id, None));
    }
    let call = function.call(user).filter(|call| index < call.args.len())?;
    Some((call.direct_callee()?, Some(Arg::from_index(index))))
}

/// Gives poison to the unused parameters of a function that no linker replaces, and says to how many arguments.
fn pass_poison(
    module: &mut Module,
    id: GlobalId,
    calls: &[(GlobalId, Inst)],
    unused: &mut Vec<(GlobalId, Value)>,
) -> usize {
    use AttrKind::*;
    let Some(function) = module.function(id) else { return 0 };
    // Other passes take a call of the library at its word, whatever the definition: `free(poison)` is undefined.
    if calls.is_empty()
        || function.is_replaceable()
        || LibFunc::of(function.cx, id).is_some()
        || [Naked, OptNone, AllocSize, AllocKind].into_iter().any(|kind| function.has_attr(kind))
    {
        return 0;
    }
    // With these, the call itself does something with the argument.
    let is_plain = |cx: &Context, set: AttrSet| {
        !cx.has_any_attr(
            set,
            [ByVal, InAlloca, Preallocated, SwiftError, SwiftAsync, StructRet, Returned, Initializes, Writable],
        )
    };
    let without_promises = |cx: &Context, set: AttrSet| cx.retain_attrs(set, |attr| !is_promise(attr));
    let is_dead = |&arg: &Arg| {
        function.is_unused(arg)
            && is_plain(function.cx, function.header().attrs.param(arg.index()))
            && !function.cx.is_token_like(function.type_of(arg))
    };
    let mut count = 0;
    for arg in function.args().filter(is_dead).collect::<Vec<Arg>>() {
        let index = arg.index();
        let before = count;
        for &(caller, call) in calls {
            let mut editor = module.edit(caller).expect("it has the call");
            let cx = editor.cx;
            let value = editor.operand(call, index);
            let attrs = editor.function().call(call).expect("a call").info.attrs.param(index);
            if editor.function().has_attr(OptNone)
                || value.as_const().is_some_and(|value| cx.is_poison(value))
                || !is_plain(cx, attrs)
            {
                continue;
            }
            editor.set_operand(call, index, cx.poison(editor.type_of(value)));
            editor.update_call(call, |info| info.attrs.set_param(index, without_promises(cx, attrs)));
            unused.push((caller, value));
            count += 1;
        }
        if count > before {
            let mut editor = module.edit(id).expect("a definition");
            editor.replace_tracked(arg.into(), editor.cx.poison(editor.type_of(arg)).into());
            let attrs = without_promises(editor.cx, editor.function().header().attrs.param(index));
            module.cx.global_mut(id).as_function_mut().expect("a function").attrs.set_param(index, attrs);
        }
    }
    count
}
