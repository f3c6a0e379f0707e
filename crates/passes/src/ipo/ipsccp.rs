//! `ipsccp`: arguments flow into the functions that are only called directly, and results flow back to the calls.
//!
//! In each round the functions that have news are solved side by side, and what they find is passed on in module order.

use rayon::prelude::*;
use sloyd_analysis::CallGraph;
use sloyd_analysis::sccp::{Lattice, Solver, unknown_arguments};
use sloyd_ir::{Attr, AttrKind, AttrSet, Call, Context, Function, GlobalId, Inst, MemoryEffects, MemoryKind, Module};

use crate::{Analyses, Report, Settings};

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    let graph = CallGraph::new(module);
    let is_plain =
        |function: Function<'_>| !function.has_attr(AttrKind::Naked) && !function.has_attr(AttrKind::OptNone);
    let takes_arguments = |function: Function<'_>| {
        // A call that may be speculated may come to be made with other arguments.
        is_plain(function)
            && function.global().linkage.is_local()
            && graph.is_only_called(function.id)
            && !function.has_attr(AttrKind::Speculatable)
    };
    let mut results: Vec<Option<Lattice>> = vec![None; module.cx.global_slots()];
    let mut solvers: Vec<Option<Solver>> = results.iter().map(|_| None).collect();
    let mut is_told = vec![false; results.len()];
    let functions: Vec<_> = module.functions().collect();
    let fresh: Vec<_> = functions.par_iter().with_min_len(64).map(|&function| Solver::new(function)).collect();
    for (function, fresh) in functions.into_iter().zip(fresh) {
        let solver = solvers[function.id.index()].insert(fresh);
        // It may come as an argument or a result, which the solver does not see being joined.
        solver.has_met_undef = true;
        results[function.id.index()] = (is_plain(function) && !function.is_replaceable()).then_some(Lattice::Unknown);
        is_told[function.id.index()] = takes_arguments(function);
        if !is_told[function.id.index()] {
            solver.enter(function, unknown_arguments(function));
        }
    }
    let function = |id: GlobalId| module.function(id).expect("it has a solver");
    let mut told = module.cx.globals().to_vec();
    let mut places = vec![0; results.len()];
    told.iter().enumerate().for_each(|(place, id)| places[id.index()] = place);
    while !told.is_empty() {
        told.sort_unstable_by_key(|id| places[id.index()]);
        told.dedup();
        let has_work = |id: &GlobalId| solvers[id.index()].as_ref().is_some_and(Solver::has_work);
        let active: Vec<GlobalId> = told.drain(..).filter(has_work).collect();
        let mut busy: Vec<(GlobalId, Solver)> =
            active.iter().filter_map(|&id| Some((id, solvers[id.index()].take()?))).collect();
        let solve = |(id, solver): &mut (GlobalId, Solver)| {
            if solver.is_new() {
                function(*id).prefetch_with_uses();
            }
            solver.solve(function(*id), &Analyses::without_flow(), &|callee| results.get(callee.index())?.as_ref());
            entries(function(*id), solver, &is_told)
        };
        let entries: Vec<_> = busy.par_iter_mut().with_min_len(8).map(solve).collect();
        busy.into_iter().for_each(|(id, solver)| solvers[id.index()] = Some(solver));
        for (id, entries) in active.into_iter().zip(entries) {
            let (caller, returned) =
                (function(id), solvers[id.index()].as_ref().expect("it was put back").returned.clone());
            for (callee, arguments) in entries {
                solvers[callee.index()].as_mut().expect("it has a body").enter(function(callee), arguments.into_iter());
                told.push(callee);
            }
            if results[id.index()].as_mut().is_some_and(|result| result.raise(&module.cx, &portable(caller, returned)))
            {
                for &(caller, call) in graph.calls_of(id) {
                    solvers[caller.index()].as_mut().expect("it has a body").revisit(call);
                    told.push(caller);
                }
            }
        }
    }
    let names_a_global = |function: &Function<'_>| {
        let solver = solvers[function.id.index()].as_ref().expect("it has a body");
        function.args().any(|arg| {
            function.cx.scalar_type(function.type_of(arg)).is_ptr() && solver.constant(*function, arg.into()).is_some()
        })
    };
    let specialized: Vec<GlobalId> = module.functions().filter(names_a_global).map(|function| function.id).collect();
    for id in specialized {
        allow_other_memory(module, id, graph.calls_of(id));
    }
    let apply = |mut editor: sloyd_ir::Editor<'_>| {
        editor.prefetch_with_uses();
        let solver = solvers[editor.id.index()]
            .as_ref()
            .filter(|solver| solver.is_live(editor.entry()) && is_plain(editor.function()));
        solver.map_or(0, |solver| sloyd_transform::apply_solution(&mut editor, &Analyses::without_flow(), solver))
    };
    report.count("ipsccp", "values made constant", module.edit_all().into_par_iter().with_min_len(8).map(apply).sum());
}

/// Once a constant stands for a pointer parameter, what the function did to argument memory it may do to any.
fn allow_other_memory(module: &mut Module, id: GlobalId, calls: &[(GlobalId, Inst)]) {
    let widened = |cx: &Context, attrs: AttrSet| {
        let stated = cx.memory_attr(attrs);
        let access = stated.at(MemoryKind::Arguments);
        let effects =
            stated | MemoryEffects::only(MemoryKind::Other, access) | MemoryEffects::only(MemoryKind::Errno, access);
        if effects == stated { attrs } else { cx.with_attr(attrs, Attr::memory(effects)) }
    };
    let attrs = widened(&module.cx, module.function(id).expect("it has a body").header().attrs.function);
    module.cx.global_mut(id).as_function_mut().expect("a function").attrs.function = attrs;
    for &(caller, call) in calls {
        let mut editor = module.edit(caller).expect("it has a body");
        let cx = editor.cx;
        editor.update_call(call, |info| info.attrs.function = widened(cx, info.attrs.function));
    }
}

/// The arguments of the calls that the solver has visited since it was last asked, for the callees that are told them.
fn entries(caller: Function<'_>, solver: &mut Solver, is_told: &[bool]) -> Vec<(GlobalId, Vec<Lattice>)> {
    let calls = std::mem::take(&mut solver.calls).into_iter().filter_map(|inst| caller.call(inst));
    let entry = |call: Call<'_>| {
        let callee = call.direct_callee().filter(|callee| is_told.get(callee.index()) == Some(&true))?;
        // The callee of such an argument gets the address of a copy.
        let is_copied = |index| {
            [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftError]
                .into_iter()
                .any(|kind| call.has_param_attr(index, kind))
        };
        let state = |(index, &arg)| match portable(caller, solver.state(caller, arg)) {
            state if state == Lattice::Overdefined || is_copied(index) => Lattice::Overdefined,
            state => state,
        };
        Some((callee, call.args.iter().enumerate().map(state).collect()))
    };
    calls.filter_map(entry).collect()
}

/// A state as another function may have it. The address of a thread's own variable is no constant across a call.
fn portable(function: Function<'_>, state: Lattice) -> Lattice {
    match state {
        Lattice::Constant(constant)
            if function.cx.globals_in(constant).any(|id| function.cx.global(id).thread_local.is_some()) =>
        {
            Lattice::Overdefined
        }
        state => state,
    }
}
