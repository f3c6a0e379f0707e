//! `function-attrs`: what a function's body shows of it, for its callers to rely on.

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::cycle_headers;
use sloyd_analysis::{Analyses, Effects, Facts, Pointers, is_identified_object};
use sloyd_ir::{
    Arg, Attr, AttrKind, AttrList, Call, Captures, Const, Flags, Function, Inst, MemoryEffects, MemoryKind, ModRef,
    Opcode, Value,
};

/// The function's attributes, with what can be added. Another definition of a replaceable one may do less, or more.
pub fn infer(function: Function<'_>, mut attrs: AttrList) -> AttrList {
    let cx = function.cx;
    if function.is_replaceable()
        || [AttrKind::Naked, AttrKind::OptNone, AttrKind::PresplitCoroutine]
            .into_iter()
            .any(|kind| function.has_attr(kind))
    {
        return attrs;
    }
    // The callee of such an argument owns it, and frees it.
    let is_popped =
        |&set: &sloyd_ir::AttrSet| cx.has_attr(set, AttrKind::InAlloca) || cx.has_attr(set, AttrKind::Preallocated);
    let own = if attrs.params().iter().any(is_popped) {
        MemoryEffects::only(MemoryKind::Arguments, ModRef::ReadWrite)
    } else {
        MemoryEffects::NONE
    };
    let memory = (memory_effects(function) | own) & cx.memory_attr(attrs.function);
    let must_progress = cx.has_attr(attrs.function, AttrKind::MustProgress);
    let added = promises(function, memory, must_progress)
        .into_iter()
        .filter(|&(_, holds)| holds)
        .map(|(kind, _)| Attr::Flag(kind));
    let added = added.chain((memory != MemoryEffects::UNKNOWN).then(|| Attr::memory(memory)));
    attrs.function = cx.attr_set(cx.attrs(attrs.function).iter().cloned().chain(added));
    for arg in function.args().filter(|&arg| function.type_of(arg).is_ptr()) {
        let mut set = attrs.param(arg.index());
        let is_special =
            [AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::ReadNone, AttrKind::ReadOnly, AttrKind::WriteOnly]
                .into_iter()
                .any(|kind| cx.has_attr(set, kind));
        if let Some(access) = uncaptured_access(function, arg) {
            set = cx.with_attr(set, Attr::captures(Captures::NONE));
            let limit = [AttrKind::ReadNone, AttrKind::ReadOnly, AttrKind::WriteOnly]
                .get(access as usize)
                .filter(|_| !is_special);
            set = limit.map_or(set, |&kind| cx.with_attr(set, Attr::Flag(kind)));
        }
        if cx.has_attr(set, AttrKind::ReadNone)
            || cx.has_attr(set, AttrKind::ReadOnly)
            || !memory.at(MemoryKind::Arguments).writes()
        {
            set = cx.without_attr(set, AttrKind::Writable);
        }
        attrs.set_param(arg.index(), set);
    }
    let local = Analyses::without_flow();
    let mut returned = function
        .blocks()
        .filter_map(|block| function.terminator(block))
        .filter(|&end| function[end].opcode == Opcode::Ret)
        .peekable();
    if function.signature().result.is_ptr()
        && returned.peek().is_some()
        && returned.all(|end| Facts::new(function, &local).is_nonzero(function.operand(end, 0)))
    {
        attrs.result = cx.with_attr(attrs.result, Attr::Flag(AttrKind::NonNull));
    }
    attrs
}

fn is_recursion(function: Function<'_>, call: &Call<'_>) -> bool {
    call.direct_callee() == Some(function.id) && call.info.bundles.is_empty()
}

/// For `llvm.memcpy` and its kin, whether the call is volatile.
fn volatility(call: &Call<'_>) -> Option<bool> {
    call.intrinsic().filter(|intrinsic| intrinsic.name().starts_with("llvm.mem"))?;
    let flag = call.args.last()?.as_const()?;
    [Const::FALSE, Const::TRUE].contains(&flag).then_some(flag == Const::TRUE)
}

/// What an access through a pointer is to the function's callers.
fn through(function: Function<'_>, pointer: Value, access: ModRef) -> MemoryEffects {
    let (object, only) = (function.underlying_object(pointer), |location| MemoryEffects::only(location, access));
    let is_constant = object
        .as_const()
        .and_then(|address| function.cx.global(function.cx.as_global(address)?).as_variable())
        .is_some_and(|variable| variable.constant);
    match object.as_arg() {
        _ if is_constant || function.as_op(object, Opcode::Alloca).is_some() => MemoryEffects::NONE,
        Some(_) => only(MemoryKind::Arguments),
        None if is_identified_object(function, object) => only(MemoryKind::Other) | only(MemoryKind::Errno),
        None => only(MemoryKind::Arguments) | only(MemoryKind::Other) | only(MemoryKind::Errno),
    }
}

fn memory_effects(function: Function<'_>) -> MemoryEffects {
    let (mut effects, mut if_arguments_are_used) = (MemoryEffects::NONE, MemoryEffects::NONE);
    for inst in function.all_insts() {
        let of_arguments = |call: &Call<'_>, access| {
            let pointers = call.args.iter().filter(|&&arg| function.cx.scalar_type(function.type_of(arg)).is_ptr());
            pointers.fold(MemoryEffects::NONE, |all, &pointer| all | through(function, pointer, access))
        };
        match (function.call(inst), function.accessed_pointer(inst)) {
            (Some(call), _) if is_recursion(function, &call) => {
                if_arguments_are_used = if_arguments_are_used | of_arguments(&call, ModRef::ReadWrite)
            }
            (Some(call), _) if volatility(&call) == Some(true) => return MemoryEffects::UNKNOWN,
            (Some(call), _) => {
                // Other memory includes what an argument points to, if a copy of it has been kept somewhere.
                let own = call.memory_effects();
                let aliased = MemoryEffects::only(MemoryKind::Arguments, own.at(MemoryKind::Other));
                effects = effects
                    | own.with(MemoryKind::Arguments, ModRef::None)
                    | aliased
                    | of_arguments(&call, own.at(MemoryKind::Arguments));
            }
            (_, Some(pointer)) if function.is_unordered(inst) => {
                effects = effects
                    | through(
                        function,
                        pointer,
                        if function[inst].opcode == Opcode::Load { ModRef::Read } else { ModRef::Write },
                    );
            }
            _ if function.may_write_memory(inst) => return MemoryEffects::UNKNOWN,
            _ => {}
        }
    }
    if effects.at(MemoryKind::Arguments) == ModRef::None { effects } else { effects | if_arguments_are_used }
}

fn promises(function: Function<'_>, memory: MemoryEffects, must_progress: bool) -> [(AttrKind, bool); 6] {
    let calls = || function.all_insts().filter_map(|inst| function.call(inst));
    let all_calls = |kind: AttrKind| calls().all(|call| call.has_attr(kind) || is_recursion(function, &call));
    let ends = || function.blocks().filter_map(|block| function.terminator(block)).map(|end| function[end].opcode);
    let is_lone = |inst: Inst| function.access(inst).is_none() || function.is_unordered(inst);
    let never_comes_back = |call: Call<'_>| {
        call.callee_header().is_some()
            && !is_recursion(function, &call)
            && (call.has_attr(AttrKind::NoRecurse) || call.has_attr(AttrKind::NoCallback))
    };
    let is_finite =
        || function.all_insts().all(|inst| function.will_return(inst)) && !cycle_headers(&function).contains(&true);
    let is_quiet = |call: Call<'_>| {
        call.has_attr(AttrKind::NoSync) || volatility(&call) == Some(false) || is_recursion(function, &call)
    };
    // The duty to make progress does not bind callees, so the function may still wait for ever in one.
    let has_only_to_return = must_progress && !memory.anywhere().writes() && all_calls(AttrKind::WillReturn);
    [
        (
            AttrKind::NoUnwind,
            all_calls(AttrKind::NoUnwind)
                && !ends().any(|end| matches!(end, Opcode::Resume | Opcode::CleanupRet | Opcode::CatchSwitch)),
        ),
        (AttrKind::NoFree, all_calls(AttrKind::NoFree) || !memory.anywhere().writes()),
        (AttrKind::NoSync, calls().all(is_quiet) && function.all_insts().all(is_lone)),
        (AttrKind::NoRecurse, calls().all(never_comes_back)),
        (AttrKind::WillReturn, has_only_to_return || is_finite()),
        (AttrKind::NoReturn, !ends().any(|end| end == Opcode::Ret)),
    ]
}

/// What is done through a pointer argument, if no copy of it is kept and its address is not looked at.
fn uncaptured_access(function: Function<'_>, arg: Arg) -> Option<ModRef> {
    const MAX_USES: usize = 200;
    let (mut pending, mut seen, mut access, mut budget) =
        (vec![Value::from(arg)], FxHashSet::default(), ModRef::None, MAX_USES);
    while let Some(pointer) = pending.pop() {
        for slot in function.uses(pointer) {
            let (user, index) = (function.user(slot), function.operand_index(slot));
            budget = budget.checked_sub(1).filter(|_| !function[user].flags.contains(Flags::VOLATILE))?;
            access = access
                | match (function[user].opcode, index) {
                    (Opcode::Load, _) => ModRef::Read,
                    (Opcode::Store, 1) => ModRef::Write,
                    (Opcode::GetElementPtr | Opcode::Phi | Opcode::Select, _) if function[user].ty.is_ptr() => {
                        pending.extend(seen.insert(user).then_some(Value::from(user)));
                        ModRef::None
                    }
                    _ => {
                        let call = function.call(user).filter(|call| index < call.args.len())?;
                        let is_passed_on = is_recursion(function, &call) && index == arg.index();
                        if is_passed_on {
                            ModRef::None
                        } else {
                            call.keeps_no_copy(index).then(|| call.access_through(index))?
                        }
                    }
                };
        }
    }
    Some(access)
}
