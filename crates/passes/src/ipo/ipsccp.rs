//! `ipsccp`: interprocedural sparse conditional constant propagation. Arguments flow into the functions that are only
//! called directly, and results flow back to the calls.
//!
//! ```text
//! static int f(int x) { return x + 1; }  ... f(1) ...    =>    static int f(int x) { return 2; }  ... (f(1), 2) ...
//! ```
//!
//! Each function has a [`Solver`] of its own. In each round those that have work are run side by side, and what they
//! find is passed on in module order.

use rayon::prelude::*;
use sloyd_analysis::CallGraph;
use sloyd_analysis::sccp::{Lattice, Solver, unknown_arguments};
use sloyd_ir::{
    Attr, AttrKind, AttrSet, Call, Context, Function, GlobalId, Inst, MemoryEffects, MemoryKind, Module, trace,
};

use crate::{Analyses, Report, Settings};

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    let graph = CallGraph::new(module);
    let mut solvers = ModuleSolver::new(module, &graph);
    solvers.solve(module, &graph);
    let has_constant_pointer = |function: &Function<'_>| {
        let solver = solvers.of(function.id);
        function.args().any(|arg| {
            function.cx.scalar_type(function.type_of(arg)).is_ptr() && solver.constant(*function, arg.into()).is_some()
        })
    };
    let specialized: Vec<GlobalId> =
        module.functions().filter(has_constant_pointer).map(|function| function.id).collect();
    for id in specialized {
        allow_other_memory(module, id, graph.calls_of(id));
    }
    let apply = |mut editor: sloyd_ir::Editor<'_>| {
        let solver = solvers.of(editor.id);
        if !solver.is_live(editor.entry()) || !may_optimize(editor.function()) {
            return 0;
        }
        editor.prefetch_with_uses();
        sloyd_transform::apply_solution(&mut editor, &Analyses::without_flow(), solver)
    };
    let editors = module.edit_all();
    let _fork = trace::fork();
    let counts = editors.into_par_iter().with_min_len(8).map(|editor| trace::as_job(|| apply(editor)));
    report.count("ipsccp", "values made constant", counts.sum());
}

fn may_optimize(function: Function<'_>) -> bool {
    !function.has_attr(AttrKind::Naked) && !function.has_attr(AttrKind::OptNone)
}

/// Each table is indexed by global.
struct ModuleSolver {
    /// One for each function with a body, except while it runs.
    solvers: Vec<Option<Solver>>,
    /// What each function returns, where its calls can rely on that.
    results: Vec<Option<Lattice>>,
    /// Whether all the calls of a function are known, so that its arguments are theirs.
    tracks_arguments: Vec<bool>,
}

impl ModuleSolver {
    fn new(module: &Module, graph: &CallGraph) -> Self {
        let globals = module.cx.global_slots();
        let mut all = Self {
            solvers: std::iter::repeat_with(|| None).take(globals).collect(),
            results: vec![None; globals],
            tracks_arguments: vec![false; globals],
        };
        let functions: Vec<_> = module.functions().collect();
        let fork = trace::even_fork(functions.len() / 64);
        let solvers: Vec<_> = functions.par_iter().with_min_len(64).map(|&function| Solver::new(function)).collect();
        drop(fork);
        for (function, mut solver) in functions.into_iter().zip(solvers) {
            let index = function.id.index();
            // It may come as an argument or a result, which the solver does not see being joined.
            solver.has_met_undef = true;
            // Splitting a coroutine gives it returns that it does not have yet.
            if may_optimize(function) && !function.is_replaceable() && !function.has_attr(AttrKind::PresplitCoroutine) {
                all.results[index] = Some(Lattice::Unknown);
            }
            // A call that may be speculated may come to be made with other arguments.
            all.tracks_arguments[index] = may_optimize(function)
                && function.global().linkage.is_local()
                && graph.is_only_called(function.id)
                && !function.has_attr(AttrKind::Speculatable);
            if !all.tracks_arguments[index] {
                solver.enter(function, unknown_arguments(function));
            }
            all.solvers[index] = Some(solver);
        }
        all
    }

    fn of(&self, id: GlobalId) -> &Solver {
        self.solvers[id.index()].as_ref().expect("it has a body")
    }

    fn of_mut(&mut self, id: GlobalId) -> &mut Solver {
        self.solvers[id.index()].as_mut().expect("it has a body")
    }

    fn solve(&mut self, module: &Module, graph: &CallGraph) {
        let function = |id: GlobalId| module.function(id).expect("it has a solver");
        let mut worklist = module.cx.globals().to_vec();
        let mut positions = vec![0; self.results.len()];
        for (position, id) in worklist.iter().enumerate() {
            positions[id.index()] = position;
        }
        while !worklist.is_empty() {
            worklist.sort_unstable_by_key(|id| positions[id.index()]);
            let mut running: Vec<(GlobalId, Solver)> = Vec::new();
            for id in worklist.drain(..) {
                if let Some(solver) = self.solvers[id.index()].take_if(|solver| solver.has_work()) {
                    running.push((id, solver));
                }
            }
            let solve = |(id, solver): &mut (GlobalId, Solver)| {
                if solver.is_new() {
                    function(*id).prefetch_with_uses();
                }
                solver.solve(function(*id), &Analyses::without_flow(), &|callee| {
                    self.results.get(callee.index())?.as_ref()
                });
                (*id, tracked_calls(function(*id), solver, &self.tracks_arguments))
            };
            let fork = trace::fork();
            let found: Vec<_> =
                running.par_iter_mut().with_min_len(8).map(|one| trace::as_job(|| solve(one))).collect();
            drop(fork);
            for (id, solver) in running {
                self.solvers[id.index()] = Some(solver);
            }
            for (id, calls) in found {
                for (callee, arguments) in calls {
                    self.of_mut(callee).enter(function(callee), arguments.into_iter());
                    worklist.push(callee);
                }
                let returned = portable(function(id), self.of(id).returned.clone());
                if self.results[id.index()].as_mut().is_some_and(|result| result.raise(&module.cx, &returned)) {
                    for &(caller, call) in graph.calls_of(id) {
                        self.of_mut(caller).revisit(call);
                        worklist.push(caller);
                    }
                }
            }
        }
    }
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

/// The arguments of the calls that the solver has visited since it was last asked, where their callees track them.
fn tracked_calls(
    caller: Function<'_>,
    solver: &mut Solver,
    tracks_arguments: &[bool],
) -> Vec<(GlobalId, Vec<Lattice>)> {
    let calls = std::mem::take(&mut solver.calls).into_iter().filter_map(|inst| caller.call(inst));
    let entry = |call: Call<'_>| {
        let callee = call.direct_callee().filter(|callee| tracks_arguments.get(callee.index()) == Some(&true))?;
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
