//! `ipsccp`: arguments flow into the functions that are only called directly, and results flow back to the calls.
//!
//! In each round the functions that have news are solved side by side, and what they find is passed on in module order.

use rayon::prelude::*;
use sloyd_ir::{AttrKind, Function, GlobalId, Module};

use super::lattice::State;
use super::solver::Solver;
use crate::module::GlobalUses;
use crate::{Analyses, Report, Settings};

pub(crate) fn across_calls(module: &mut Module, _: &Settings, report: &mut Report) {
    let references = GlobalUses::new(module);
    let is_plain =
        |function: Function<'_>| !function.has_attr(AttrKind::Naked) && !function.has_attr(AttrKind::OptNone);
    let takes_arguments = |function: Function<'_>| {
        is_plain(function) && function.global().linkage.is_local() && references.is_only_called(function.id)
    };
    let mut results: Vec<Option<State>> = vec![None; module.cx.global_slots()];
    let mut solvers: Vec<Option<Solver>> = results.iter().map(|_| None).collect();
    for function in module.functions() {
        let solver = solvers[function.id.index()].insert(Solver::new(function));
        // It may come as an argument or a result, which the solver does not see being joined.
        solver.has_met_undef = true;
        results[function.id.index()] = (is_plain(function) && !function.is_replaceable()).then_some(State::Nothing);
        if !takes_arguments(function) {
            solver.enter(function, super::unknown_arguments(function));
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
        busy.par_iter_mut().with_min_len(8).for_each(|(id, solver)| {
            solver.solve(function(*id), &Analyses::without_flow(), &|callee| results.get(callee.index())?.as_ref())
        });
        busy.into_iter().for_each(|(id, solver)| solvers[id.index()] = Some(solver));
        for id in active {
            let (caller, solver) = (function(id), solvers[id.index()].as_mut().expect("it was put back"));
            let (calls, returned) = (std::mem::take(&mut solver.calls), solver.returned.clone());
            let entries: Vec<(GlobalId, Vec<State>)> = calls
                .into_iter()
                .filter_map(|inst| caller.call(inst))
                .filter_map(|call| {
                    let callee = module.function(call.direct_callee()?).filter(|&callee| takes_arguments(callee))?;
                    // The callee of such an argument gets the address of a copy.
                    let is_copied = |index| {
                        [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftError]
                            .into_iter()
                            .any(|kind| call.has_param_attr(index, kind))
                    };
                    let state = |(index, &arg)| {
                        if is_copied(index) { State::Anything } else { portable(caller, solver.state(caller, arg)) }
                    };
                    Some((callee.id, call.args.iter().enumerate().map(state).collect()))
                })
                .collect();
            for (callee, arguments) in entries {
                solvers[callee.index()].as_mut().expect("it has a body").enter(function(callee), arguments.into_iter());
                told.push(callee);
            }
            if results[id.index()].as_mut().is_some_and(|result| result.raise(&module.cx, &portable(caller, returned)))
            {
                for &(caller, call) in references.calls(id) {
                    solvers[caller.index()].as_mut().expect("it has a body").revisit(function(caller), call);
                    told.push(caller);
                }
            }
        }
    }
    let apply = |mut editor: sloyd_ir::Editor<'_>| {
        let solver = solvers[editor.id.index()]
            .as_ref()
            .filter(|solver| solver.is_live(editor.entry()) && is_plain(editor.function()));
        solver.map_or(0, |solver| super::apply(&mut editor, &Analyses::without_flow(), solver))
    };
    report.count("ipsccp", "values made constant", module.edit_all().into_par_iter().with_min_len(8).map(apply).sum());
}

/// A state as another function may have it. The address of a thread's own variable is no constant across a call.
fn portable(function: Function<'_>, state: State) -> State {
    match state {
        State::Constant(constant)
            if function.cx.globals_in(constant).any(|id| function.cx.global(id).thread_local.is_some()) =>
        {
            State::Anything
        }
        state => state,
    }
}
