//! `function-attrs`: what the bodies of an SCC show of its functions, for their callers to rely on.
//!
//! The inference is optimistic: a call within the SCC is supposed to do only what the rest of the SCC does. So the
//! functions share their memory effects and their promises. What is done with a pointer parameter flows back along the
//! calls that pass it on, to a fixpoint.

use sloyd_analysis::cfg::back_edges;
use sloyd_analysis::{
    AliasAnalysis, Analyses, Effects, Facts, MemIntrinsic, is_identified_object, points_to_constant_memory,
    visit_pointer_uses,
};
use sloyd_ir::{
    Arg, Attr, AttrKind, AttrList, AttrSet, Call, Capture, Captures, Const, Context, Function, GlobalId, Inst,
    MemoryEffects, MemoryKind, ModRef, Opcode, Value,
};
use smallvec::SmallVec;

const MAX_USES: usize = 200;

pub fn infer(functions: &[Function<'_>], attrs: &mut [AttrList]) {
    // Another definition of a replaceable function may do less, or more.
    let is_exact = |function: &Function<'_>| {
        let opaque = [AttrKind::Naked, AttrKind::OptNone, AttrKind::PresplitCoroutine];
        !function.is_replaceable() && !opaque.iter().any(|&kind| function.has_attr(kind))
    };
    let mut members: Vec<(Function<'_>, &mut AttrList)> =
        functions.iter().copied().zip(attrs).filter(|(function, _)| is_exact(function)).collect();
    let Some(cx) = members.first().map(|(function, _)| function.cx) else { return };
    let scc = Scc::new(members.iter().map(|&(function, _)| function).collect());

    let behaviour = scc.behaviour();
    let parameters = scc.parameter_uses();
    for (position, (function, attrs)) in members.iter_mut().enumerate() {
        let memory = behaviour.memory & cx.memory_attr(attrs.function);
        let mut added = behaviour.promises(*function, functions.len() == 1);
        if memory != MemoryEffects::UNKNOWN {
            added.push(Attr::memory(memory));
        }
        attrs.function = cx.attr_set(cx.attrs(attrs.function).iter().cloned().chain(added));
        for arg in function.args().filter(|&arg| function.type_of(arg).is_ptr()) {
            let uses = parameters[scc.first_parameters[position] + arg.index()];
            attrs.set_param(arg.index(), uses.added_to(cx, attrs.param(arg.index()), memory));
        }
        if returns_nonnull(*function) {
            attrs.result = cx.with_attr(attrs.result, Attr::Flag(AttrKind::NonNull));
        }
    }
}

struct Scc<'a> {
    functions: Vec<Function<'a>>,
    /// Each function's id and position, by id.
    positions: Vec<(GlobalId, usize)>,
    /// The parameters of all the functions are numbered together. These are the numbers of their first ones.
    first_parameters: Vec<usize>,
}

/// What any function of an SCC may do.
struct Behaviour {
    memory: MemoryEffects,
    unwinds: bool,
    frees: bool,
    synchronizes: bool,
    /// Whether a call may lead back into the SCC.
    reenters: bool,
    /// Whether it has a call within the SCC.
    recurses: bool,
    /// Whether an instruction other than such a call may not return.
    may_stop: bool,
    must_progress: bool,
}

impl<'a> Scc<'a> {
    fn new(functions: Vec<Function<'a>>) -> Self {
        let mut positions: Vec<_> = functions.iter().map(|function| function.id).zip(0..).collect();
        positions.sort_unstable();
        let mut first_parameters = vec![0];
        for function in &functions {
            first_parameters.push(first_parameters[first_parameters.len() - 1] + function.args().len());
        }
        Self { functions, positions, first_parameters }
    }

    /// The position of the function that a call within the SCC goes to.
    fn callee(&self, call: &Call<'_>) -> Option<usize> {
        let id = call.direct_callee()?;
        if !call.info.bundles.is_empty() {
            return None;
        }
        Some(self.positions[self.positions.binary_search_by_key(&id, |&(id, _)| id).ok()?].1)
    }

    fn behaviour(&self) -> Behaviour {
        let mut all = Behaviour {
            memory: MemoryEffects::NONE,
            unwinds: false,
            frees: false,
            synchronizes: false,
            reenters: false,
            recurses: false,
            may_stop: false,
            must_progress: self.functions.iter().all(|function| function.has_attr(AttrKind::MustProgress)),
        };
        let analyses = Analyses::without_flow();
        // The memory that calls within the SCC are given.
        let mut passed = MemoryEffects::NONE;
        for &function in &self.functions {
            let aliases = AliasAnalysis::new(function, &analyses);
            // The callee of such an argument owns it, and frees it.
            let is_popped = |&set: &AttrSet| {
                function.cx.has_attr(set, AttrKind::InAlloca) || function.cx.has_attr(set, AttrKind::Preallocated)
            };
            if function.header().attrs.params().iter().any(is_popped) {
                all.memory = all.memory | MemoryEffects::only(MemoryKind::Arguments, ModRef::ReadWrite);
            }
            for inst in function.all_insts() {
                match function.call(inst) {
                    Some(call) if self.callee(&call).is_some() => {
                        all.recurses = true;
                        passed = passed | through_arguments(aliases, &call, |_| ModRef::ReadWrite);
                        all.memory = all.memory | through_arguments(aliases, &call, |index| copy_access(&call, index));
                    }
                    Some(call) => all.add_call(aliases, inst, &call),
                    None => all.add_other(aliases, inst),
                }
            }
        }
        all.memory = all.memory | passed & MemoryEffects::everywhere(all.memory.at(MemoryKind::Arguments));
        all
    }

    /// What is done with each parameter, by its number.
    fn parameter_uses(&self) -> Vec<ParameterUses> {
        let count = self.first_parameters[self.functions.len()];
        let mut uses = vec![ParameterUses::ANY; count];
        // For each parameter, those that are passed on to it.
        let mut sources: Vec<SmallVec<[usize; 2]>> = vec![SmallVec::new(); count];
        for (&function, &first) in self.functions.iter().zip(&self.first_parameters) {
            for arg in function.args().filter(|&arg| function.type_of(arg).is_ptr()) {
                uses[first + arg.index()] =
                    self.own_uses(function, arg, |target| sources[target].push(first + arg.index()));
            }
        }
        let mut pending: Vec<usize> = (0..count).collect();
        while let Some(target) = pending.pop() {
            let ParameterUses { access, captures } = uses[target];
            for &source in &sources[target] {
                let mut joined = uses[source];
                joined.add(access, captures.other | captures.result);
                if std::mem::replace(&mut uses[source], joined) != joined {
                    pending.push(source);
                }
            }
        }
        uses
    }

    /// What a function itself does with a parameter. `passes_on` is told the parameters of the SCC that it becomes.
    fn own_uses(&self, function: Function<'_>, arg: Arg, mut passes_on: impl FnMut(usize)) -> ParameterUses {
        let mut uses = ParameterUses { access: ModRef::None, captures: Captures::NONE };
        let is_complete = visit_pointer_uses(function, arg.into(), MAX_USES, |found| {
            let call = function.call(found.user).filter(|call| !call.has_param_attr(found.operand, AttrKind::ByVal));
            match call.and_then(|call| self.callee(&call)) {
                Some(callee) if found.operand < self.functions[callee].args().len() => {
                    passes_on(self.first_parameters[callee] + found.operand)
                }
                _ if function[found.user].opcode == Opcode::Ret => uses.captures.result = Capture::all(),
                _ => uses.add(found.access, found.captures),
            }
            uses.captures.other != Capture::all()
        });
        if is_complete { uses } else { ParameterUses::ANY }
    }
}

impl Behaviour {
    fn add_call(&mut self, aliases: AliasAnalysis<'_>, inst: Inst, call: &Call<'_>) {
        let function = aliases.function;
        let volatility = volatility(function, inst, call);
        self.unwinds |= !call.has_attr(AttrKind::NoUnwind);
        self.frees |= !call.has_attr(AttrKind::NoFree) && call.memory_effects().anywhere().writes();
        self.synchronizes |= !call.has_attr(AttrKind::NoSync) && volatility != Some(false);
        self.reenters |= call.callee_header().is_none()
            || !call.has_attr(AttrKind::NoRecurse) && !call.has_attr(AttrKind::NoCallback);
        self.may_stop |= !call.has_attr(AttrKind::WillReturn);
        if self.memory == MemoryEffects::UNKNOWN || volatility == Some(true) {
            self.memory = MemoryEffects::UNKNOWN;
            return;
        }
        // Other memory includes what an argument points to, if a copy of it has been kept somewhere.
        let own = call.memory_effects();
        self.memory = self.memory
            | own.with(MemoryKind::Arguments, own.at(MemoryKind::Other))
            | through_arguments(aliases, call, |index| call.access_through(index));
    }

    fn add_other(&mut self, aliases: AliasAnalysis<'_>, inst: Inst) {
        let function = aliases.function;
        self.unwinds |= matches!(function[inst].opcode, Opcode::Resume | Opcode::CleanupRet | Opcode::CatchSwitch);
        self.may_stop |= !function.will_return(inst);
        match function.accessed_pointer(inst) {
            Some(pointer)
                if function.is_unordered(inst) && matches!(function[inst].opcode, Opcode::Load | Opcode::Store) =>
            {
                if self.memory == MemoryEffects::UNKNOWN {
                    return;
                }
                let access = if function[inst].opcode == Opcode::Load { ModRef::Read } else { ModRef::Write };
                self.memory = self.memory | through(aliases, pointer, access);
            }
            _ if function.may_write_memory(inst) => {
                self.memory = MemoryEffects::UNKNOWN;
                self.synchronizes |= function.access(inst).is_some();
            }
            _ => {}
        }
    }

    /// The attributes without a value that a function of the SCC has earned.
    fn promises(&self, function: Function<'_>, is_whole_scc: bool) -> Vec<Attr> {
        let writes = self.memory.anywhere().writes();
        let has_only_to_return = self.must_progress && !writes;
        let is_finite = || !self.recurses && back_edges(&function).is_empty();
        let returns = function
            .blocks()
            .filter_map(|block| function.terminator(block))
            .any(|end| function[end].opcode == Opcode::Ret);
        let all = [
            (AttrKind::NoUnwind, !self.unwinds),
            // Since LLVM 23, having another thread free memory counts too.
            (AttrKind::NoFree, !(writes && (self.frees || function.cx.is_llvm_23() && self.synchronizes))),
            (AttrKind::NoSync, !self.synchronizes),
            (AttrKind::NoRecurse, is_whole_scc && !self.recurses && !self.reenters),
            // The duty to make progress does not bind callees, so the function may still wait for ever in one.
            (AttrKind::WillReturn, !self.may_stop && (has_only_to_return || is_finite())),
            (AttrKind::NoReturn, !returns),
        ];
        all.into_iter().filter(|&(_, holds)| holds).map(|(kind, _)| Attr::Flag(kind)).collect()
    }
}

/// For `llvm.memcpy` and its kin, whether the call is volatile.
fn volatility(function: Function<'_>, inst: Inst, call: &Call<'_>) -> Option<bool> {
    if let Some(intrinsic) = MemIntrinsic::of(function, inst) {
        return Some(intrinsic.is_volatile);
    }
    if !call.intrinsic()?.name().starts_with("llvm.mem") {
        return None;
    }
    let flag = call.args.last()?.as_const()?;
    [Const::FALSE, Const::TRUE].contains(&flag).then_some(flag == Const::TRUE)
}

/// What a call does to an argument's memory whatever its callee does.
fn copy_access(call: &Call<'_>, index: usize) -> ModRef {
    if call.has_param_attr(index, AttrKind::ByVal) { ModRef::Read } else { ModRef::None }
}

fn through_arguments(aliases: AliasAnalysis<'_>, call: &Call<'_>, access: impl Fn(usize) -> ModRef) -> MemoryEffects {
    let function = aliases.function;
    let mut effects = MemoryEffects::NONE;
    for (index, &argument) in call.args.iter().enumerate() {
        if function.cx.scalar_type(function.type_of(argument)).is_ptr() {
            effects = effects | through(aliases, argument, access(index));
        }
    }
    effects
}

/// What an access through a pointer is to the function's callers.
fn through(aliases: AliasAnalysis<'_>, pointer: Value, access: ModRef) -> MemoryEffects {
    let function = aliases.function;
    let arguments = MemoryEffects::only(MemoryKind::Arguments, access);
    let others = MemoryEffects::only(MemoryKind::Other, access) | MemoryEffects::only(MemoryKind::Errno, access);
    let Some(objects) = aliases.underlying_objects(pointer) else { return arguments | others };
    let mut effects = MemoryEffects::NONE;
    for object in objects {
        if object.as_arg().is_some() {
            effects = effects | arguments;
        } else if function.as_op(object, Opcode::Alloca).is_none() && !points_to_constant_memory(function, object) {
            effects = effects | if is_identified_object(function, object) { others } else { arguments | others };
        }
    }
    effects
}

/// What a function may do with a pointer parameter.
#[derive(Clone, Copy, PartialEq)]
struct ParameterUses {
    access: ModRef,
    captures: Captures,
}

impl ParameterUses {
    const ANY: Self = Self { access: ModRef::ReadWrite, captures: Captures::ALL };

    fn add(&mut self, access: ModRef, captures: Capture) {
        self.access = self.access | access;
        self.captures.other |= captures;
        self.captures.result |= captures;
        // A copy of the pointer can be used too.
        if captures.contains(Capture::PROVENANCE) {
            self.access = ModRef::ReadWrite;
        } else if captures.contains(Capture::READ_PROVENANCE) {
            self.access = self.access | ModRef::Read;
        }
    }

    fn added_to(self, cx: &Context, mut set: AttrSet, memory: MemoryEffects) -> AttrSet {
        let stated = cx.captures_attr(set);
        let captures =
            Captures { other: stated.other & self.captures.other, result: stated.result & self.captures.result };
        if captures != stated {
            set = cx.with_attr(set, Attr::captures(captures));
        }
        let settled =
            [AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::ReadNone, AttrKind::ReadOnly, AttrKind::WriteOnly];
        let limit = match self.access {
            ModRef::None => Some(AttrKind::ReadNone),
            ModRef::Read => Some(AttrKind::ReadOnly),
            ModRef::Write => Some(AttrKind::WriteOnly),
            ModRef::ReadWrite => None,
        };
        if let Some(kind) = limit
            && !settled.iter().any(|&kind| cx.has_attr(set, kind))
        {
            set = cx.with_attr(set, Attr::Flag(kind));
        }
        let is_never_written = cx.has_attr(set, AttrKind::ReadNone)
            || cx.has_attr(set, AttrKind::ReadOnly)
            || !memory.at(MemoryKind::Arguments).writes();
        if is_never_written { cx.without_attr(set, AttrKind::Writable) } else { set }
    }
}

fn returns_nonnull(function: Function<'_>) -> bool {
    if !function.signature().result.is_ptr() {
        return false;
    }
    let analyses = Analyses::without_flow();
    let ends = function.blocks().filter_map(|block| function.terminator(block));
    let mut returns = ends.filter(|&end| function[end].opcode == Opcode::Ret).peekable();
    returns.peek().is_some() && returns.all(|end| Facts::new(function, &analyses).is_nonzero(function.operand(end, 0)))
}
