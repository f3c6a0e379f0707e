//! Runs a pipeline over a module, the functions in parallel.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use sloyd_analysis::GlobalUses;
use sloyd_ir::{Editor, Function, FunctionVerifier, GlobalId, Module, VerifyError, map_batches};
use sloyd_passes::ipo::inline::{Callee, CalleeSummary};
use sloyd_transform::remove_unused;

use crate::pipeline::{Stage, Step};
use crate::registry::Action;
use crate::worker::{Batch, Finished, Worker, needs_barrier, timed};
use crate::{InterproceduralObserver, Pipeline, Report, Settings, call_graph};

/// Called after a pass has changed a function, with the pass's name and the function before and after.
pub type Observer<'a> = &'a (dyn Fn(&'static str, Function<'_>, Function<'_>, &mut Report) + Sync);

/// Called after each pass on a function, with the pass's name and whether it changed the function.
pub type AfterPass<'a> = &'a (dyn Fn(&'static str, Function<'_>, bool, &mut Report) + Sync);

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
    pub(crate) fn append(&mut self, later: Self) {
        self.report.append(later.report);
        later.times.into_iter().for_each(|(pass, time)| *self.times.entry(pass).or_default() += time);
        self.failure = self.failure.take().or(later.failure);
    }
}

/// Most functions are tiny, so they are handed out in runs of about this many instructions.
const BATCH_INSTS: usize = 2000;

impl Pipeline {
    /// `settings` must be those with which the pipeline was parsed.
    pub fn run(&self, module: &mut Module, settings: &Settings, options: RunOptions<'_>) -> Outcome {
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

fn versions(module: &Module) -> Vec<(GlobalId, u64)> {
    module.functions().map(|function| (function.id, function.version())).collect()
}

/// The functions that are left of those that had these versions, and whether each has changed.
fn changes(module: &Module, before: Vec<(GlobalId, u64)>) -> impl Iterator<Item = (Function<'_>, bool)> {
    before
        .into_iter()
        .filter_map(|(id, version)| module.function(id).map(|function| (function, function.version() != version)))
}

struct Run<'a> {
    module: &'a mut Module,
    settings: &'a Settings,
    options: RunOptions<'a>,
    outcome: Outcome,
}

impl Run<'_> {
    fn functions(&mut self, steps: &[Step]) {
        let batches = share(self.module.edit_all(), &|_| None, || Worker::new(steps, self.settings, self.options));
        let all = self.module.cx.globals().to_vec();
        self.barrier(&all, batches);
    }

    fn bottom_up(&mut self, steps: &[Step]) {
        let references = GlobalUses::new(self.module);
        let profiles: Vec<_> = (0..self.module.cx.global_slots()).map(|_| std::sync::OnceLock::new()).collect();
        let (mut is_finished, mut inlined) = (vec![false; profiles.len()], FxHashSet::default());
        for wave in call_graph::waves(self.module, &references) {
            let (editors, others) = self.module.edit_some(&wave);
            let finished = |id: GlobalId| {
                let function = others(id).filter(|_| is_finished[id.index()])?;
                let is_called_once = function.global().linkage.is_local()
                    && references.is_only_called(id)
                    && references.calls(id).len() == 1;
                Some(Callee {
                    function,
                    profile: profiles[id.index()].get_or_init(|| CalleeSummary::of(function)),
                    is_called_once,
                })
            };
            let batches = share(editors, &finished, || Worker::new(steps, self.settings, self.options));
            drop(others);
            inlined.extend(self.barrier(&wave, batches));
            wave.iter().for_each(|id| is_finished[id.index()] = true);
            if self.outcome.failure.is_some() {
                return;
            }
        }
        if !inlined.is_empty() {
            let removed = remove_unused(self.module, |id| inlined.contains(&id));
            self.outcome.report.count("inline", "functions removed", removed);
        }
    }

    fn whole(&mut self, step: &Step) {
        let (Action::Module(run), name) = (&step.info.action, step.info.name) else {
            unreachable!("not a pass on the module")
        };
        if self.options.gate.is_none_or(|gate| gate(name, None)) {
            let before = versions(self.module);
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
                changed.extend(is_changed.then_some(function.id));
                self.options
                    .after_pass
                    .into_iter()
                    .for_each(|after| after(name, function, is_changed, &mut self.outcome.report));
            }
            self.verify(name, &changed);
        }
    }

    /// Lets the module catch up with a stage or a wave, and gives the functions that were inlined.
    fn barrier(&mut self, edited: &[GlobalId], batches: Vec<Batch>) -> Vec<GlobalId> {
        let (mut inlined, mut unverified) = (Vec::new(), Vec::new());
        for batch in batches {
            self.outcome.append(batch.outcome);
            inlined.extend(batch.inlined);
            for (id, header) in batch.headers {
                let own = self.module.cx.global_mut(id).as_function_mut().expect("it has a body");
                unverified.extend(needs_barrier(own, &header).then_some(id));
                *own = header;
            }
        }
        self.module.apply_requests_of(edited);
        self.verify("inline", &unverified);
        inlined
    }

    fn verify(&mut self, after: &'static str, ids: &[GlobalId]) {
        use rayon::prelude::*;
        if (self.options.verify || self.options.verify_each) && self.outcome.failure.is_none() {
            let module = &*self.module;
            let check = |verifier: &mut FunctionVerifier, &id: &GlobalId| {
                verifier.verify(module.function(id).inspect(|function| function.prefetch())?).err()
            };
            let error =
                ids.par_iter().with_min_len(8).map_init(FunctionVerifier::default, check).find_map_first(|error| error);
            self.outcome.failure = error.map(|error| Failure { after: vec![after], error });
        }
    }
}

/// Shares functions among the threads, and returns the batches in the order of the functions.
fn share<'a>(
    editors: Vec<Editor<'_>>,
    finished: Finished<'_>,
    new_worker: impl Fn() -> Worker<'a> + Sync,
) -> Vec<Batch> {
    // A small wave is cut finer, so that it still reaches every thread.
    let sizes: Vec<_> = editors.iter().map(|editor| editor.inst_slots() + 10).collect();
    let budget = BATCH_INSTS.min(sizes.iter().sum::<usize>() / 16);
    let waiting = Mutex::new(editors.into_iter().map(Some).collect::<Vec<_>>());
    map_batches(&sizes, budget, true, new_worker, |worker, batch| {
        let editors = waiting.lock()[batch].iter_mut().filter_map(Option::take).collect();
        worker.functions(editors, finished);
        std::mem::take(&mut worker.batch)
    })
}
