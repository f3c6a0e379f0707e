//! Runs a pipeline over a module, the functions in parallel.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use sloyd_analysis::CallGraph;
use sloyd_ir::{Function, FunctionVerifier, GlobalId, Module, VerifyError, map_batches, trace};

use crate::pipeline::{Stage, Step};
use crate::registry::Action;
use crate::worker::{BATCH_INSTS, Worker, timed, work_of};
use crate::{InterproceduralObserver, Pipeline, Report, Settings, bottom_up};

/// Called after a pass has changed a function, with the pass's name and the function before and after.
pub type Observer<'a> = &'a (dyn Fn(&'static str, Function<'_>, Function<'_>, &mut Report) + Sync);

/// Called after each pass on a function, with the pass's name and whether it changed the function.
pub type AfterPass<'a> = &'a (dyn Fn(&'static str, Function<'_>, bool, &mut Report) + Sync);

/// What a pass runs on.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Function(Function<'a>),
    Module(&'a Module),
}

/// Called before each pass, with its name.
pub type BeforePass<'a> = &'a (dyn Fn(&'static str, Subject<'_>, &mut Report) + Sync);

/// Says whether a pass may run on a function, or on the module.
pub type Gate<'a> = &'a (dyn Fn(&'static str, Option<Function<'_>>) -> bool + Sync);

#[derive(Clone, Copy, Default)]
pub struct RunOptions<'a> {
    /// Verify each changed function at the end.
    pub verify: bool,
    /// Verify each changed function after each pass.
    pub verify_each: bool,
    pub time_passes: bool,
    /// It sees the passes that look at one function alone, and so not `inline`.
    pub observer: Option<Observer<'a>>,
    /// It sees all the other passes.
    pub interprocedural: Option<&'a dyn InterproceduralObserver>,
    pub before_pass: Option<BeforePass<'a>>,
    pub after_pass: Option<AfterPass<'a>>,
    pub gate: Option<Gate<'a>>,
}

/// A function that did not verify.
#[derive(Debug)]
pub struct Failure {
    /// The passes of which one is to blame; none if the function was still as it came.
    pub after: Vec<&'static str>,
    pub error: VerifyError,
}

/// What a run has to show, besides the changed module.
#[derive(Debug, Default)]
pub struct Outcome {
    pub report: Report,
    /// Each pass's time, summed over threads, if it was asked for.
    pub times: BTreeMap<&'static str, Duration>,
    /// The first failure in module order. No later stage ran.
    pub failure: Option<Failure>,
}

impl Outcome {
    pub(crate) fn is_empty(&self) -> bool {
        self.failure.is_none() && !self.report.has_notes()
    }

    pub(crate) fn append(&mut self, later: Self) {
        self.report.append(later.report);
        for (pass, time) in later.times {
            *self.times.entry(pass).or_default() += time;
        }
        self.failure = self.failure.take().or(later.failure);
    }
}

impl Pipeline {
    /// `settings` must be those with which the pipeline was parsed.
    pub fn run(&self, module: &mut Module, settings: &Settings, options: RunOptions<'_>) -> Outcome {
        if !self.stages.is_empty() {
            sloyd_ir::lower_newer_forms(module);
        }
        // In a pipeline of one stage, a function is verified while it is still in the cache.
        let verifies_last = options.verify && !options.verify_each && self.stages.len() > 1;
        let before = verifies_last.then(|| versions(module));
        let staged = RunOptions { verify: options.verify && !verifies_last, ..options };
        let mut run = Run { module, settings, options: staged, outcome: Outcome::default() };
        for stage in &self.stages {
            match stage {
                Stage::Functions(steps) => run.functions(steps),
                Stage::CallGraph(steps) => run.bottom_up(steps),
                Stage::Module(step) => run.whole(step),
            }
            if run.outcome.failure.is_some() {
                break;
            }
        }
        if let Some(before) = before {
            let changed: Vec<_> =
                changes(run.module, before).filter(|change| change.1).map(|change| change.0.id).collect();
            run.options = options;
            run.verify("the pipeline", &changed);
        }
        run.outcome
    }
}

/// By global id.
fn versions(module: &Module) -> Vec<Option<u64>> {
    (0..module.cx.global_slots()).map(|index| Some(module.body(GlobalId::from_index(index))?.version())).collect()
}

/// The functions, and whether each is new or has changed since they had these versions.
fn changes(module: &Module, before: Vec<Option<u64>>) -> impl Iterator<Item = (Function<'_>, bool)> {
    module
        .functions()
        .map(move |function| (function, before.get(function.id.index()) != Some(&Some(function.version()))))
}

struct Run<'a> {
    module: &'a mut Module,
    settings: &'a Settings,
    options: RunOptions<'a>,
    outcome: Outcome,
}

impl Run<'_> {
    fn functions(&mut self, steps: &[Step]) {
        let editors = self.module.edit_all();
        let sizes: Vec<usize> = editors.iter().map(|editor| work_of(editor)).collect();
        // A small module is cut finer, so that it still reaches every thread.
        let budget = BATCH_INSTS.min(sizes.iter().sum::<usize>() / 16);
        let waiting = Mutex::new(editors.into_iter().map(Some).collect::<Vec<_>>());
        let new_worker = || Worker::new(steps, self.settings, self.options);
        let batches = map_batches(&sizes, budget, true, new_worker, |worker, batch| {
            let editors = waiting.lock()[batch].iter_mut().filter_map(|editor| Some((editor.take()?, true))).collect();
            let done = worker.run(editors, &|_, _| None);
            let mut outcome = std::mem::take(&mut worker.totals);
            for (_, own) in done {
                outcome.append(own);
            }
            outcome
        });
        drop(waiting);
        for outcome in batches {
            self.outcome.append(outcome);
        }
        self.module.apply_requests();
    }

    fn bottom_up(&mut self, steps: &[Step]) {
        let graph = CallGraph::new(self.module);
        let new_worker = || Worker::new(steps, self.settings, self.options);
        self.outcome.append(bottom_up::run(self.module, &graph, &new_worker));
        self.module.apply_requests();
        if self.outcome.failure.is_none() {
            let is_on_call_graph = |step: &&Step| matches!(step.info.action, Action::CallGraph(_));
            let mut worker = Worker::new(steps.iter().filter(is_on_call_graph), self.settings, self.options);
            worker.finish(self.module, &graph);
            self.outcome.append(worker.totals);
        }
    }

    fn whole(&mut self, step: &Step) {
        let (Action::Module(run), name) = (&step.info.action, step.info.name) else {
            unreachable!("not a pass on the module")
        };
        if step.info.is_lowering || self.options.gate.is_none_or(|gate| gate(name, None)) {
            let before = versions(self.module);
            if let Some(before_pass) = self.options.before_pass {
                before_pass(name, Subject::Module(self.module), &mut self.outcome.report);
            }
            if let Some(observer) = self.options.interprocedural {
                observer.before_module_pass(self.module);
            }
            timed(self.options, &mut self.outcome, name, |report| run(self.module, self.settings, report));
            self.module.apply_requests();
            if let Some(observer) = self.options.interprocedural {
                observer.after_module_pass(name, self.module, &mut self.outcome.report);
            }
            let mut changed = Vec::new();
            for (function, is_changed) in changes(self.module, before) {
                if is_changed {
                    changed.push(function.id);
                }
                if let Some(after_pass) = self.options.after_pass {
                    after_pass(name, function, is_changed, &mut self.outcome.report);
                }
            }
            self.verify(name, &changed);
        }
    }

    fn verify(&mut self, after: &'static str, ids: &[GlobalId]) {
        use rayon::prelude::*;
        if (self.options.verify || self.options.verify_each) && self.outcome.failure.is_none() {
            let module = &*self.module;
            let check = |verifier: &mut FunctionVerifier, &id: &GlobalId| {
                let _job = trace::job(0, &[]);
                verifier.verify(module.function(id).inspect(|function| function.prefetch())?).err()
            };
            let _fork = trace::fork();
            let error =
                ids.par_iter().with_min_len(8).map_init(FunctionVerifier::default, check).find_map_first(|error| error);
            self.outcome.failure = error.map(|error| Failure { after: vec![after], error });
        }
    }
}
