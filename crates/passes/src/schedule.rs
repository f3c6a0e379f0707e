//! Runs a pipeline over a module, the functions in parallel.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sloyd_ir::{AttrKind, Editor, Function, FunctionVerifier, Module, VerifyError, share_jobs};

use crate::pipeline::Step;
use crate::table::Action;
use crate::{Analyses, FunctionPass, Pipeline, Report, Settings};

/// Called after a pass has changed a function, with the pass's name and the function before and after.
pub type Observer<'a> = &'a (dyn Fn(&'static str, Function<'_>, Function<'_>, &mut Report) + Sync);

#[derive(Clone, Copy, Default)]
pub struct RunOptions<'a> {
    /// Verify each changed function at the end of each stage, while it is still in the cache.
    pub verify: bool,
    /// Verify each changed function after each pass.
    pub verify_each: bool,
    pub time_passes: bool,
    pub observer: Option<Observer<'a>>,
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
    fn append(&mut self, later: Self) {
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
        let mut outcome = Outcome::default();
        for stage in &self.stages {
            run_stage(stage, module, settings, options).for_each(|batch| outcome.append(batch));
            module.apply_requests();
            if outcome.failure.is_some() {
                break;
            }
        }
        outcome
    }
}

/// Returns the outcome of each batch, in module order.
fn run_stage(
    steps: &[Step],
    module: &mut Module,
    settings: &Settings,
    options: RunOptions<'_>,
) -> impl Iterator<Item = Outcome> + use<> {
    let mut batches: Vec<(usize, Vec<Editor<'_>>)> = Vec::new();
    for editor in module.edit_all() {
        let size = editor.inst_slots() + 10;
        match batches.last_mut() {
            Some((filled, editors)) if *filled < BATCH_INSTS => {
                *filled += size;
                editors.push(editor);
            }
            _ => batches.push((size, vec![editor])),
        }
    }
    let mut queue: Vec<_> = batches.into_iter().enumerate().collect();
    // The largest go first, so that no thread is left alone with one at the end.
    queue.sort_by_key(|(_, (size, _))| *size);
    let (count, queue) = (queue.len(), Mutex::new(queue));
    let done = share_jobs(count, true, |jobs| {
        let mut worker = Worker::new(steps, settings, options);
        let finish = |(position, (_, editors)): (usize, (usize, Vec<Editor<'_>>))| {
            editors.into_iter().for_each(|editor| worker.function(editor));
            (position, std::mem::take(&mut worker.outcome))
        };
        jobs.filter_map(|_| queue.lock().pop()).map(finish).collect::<Vec<_>>()
    });
    done.into_iter().flatten().collect::<BTreeMap<_, _>>().into_values()
}

struct Worker<'a> {
    /// No pass stands for `verify`.
    passes: Vec<(&'static str, Option<Box<dyn FunctionPass + 'a>>)>,
    options: RunOptions<'a>,
    verifier: FunctionVerifier,
    outcome: Outcome,
}

impl<'a> Worker<'a> {
    fn new(steps: &[Step], settings: &'a Settings, options: RunOptions<'a>) -> Self {
        let make = |step: &Step| match step.info.action {
            Action::Verify => None,
            Action::Transform(make) => Some(make(&step.options, settings).expect("parsing checked the options")),
        };
        Self {
            passes: steps.iter().map(|step| (step.info.name, make(step))).collect(),
            options,
            verifier: FunctionVerifier::default(),
            outcome: Outcome::default(),
        }
    }

    fn function(&mut self, mut editor: Editor<'_>) {
        let (options, outcome) = (self.options, &mut self.outcome);
        let is_exempt = editor.function().has_attr(AttrKind::OptNone);
        let (mut analyses, mut unverified) = (Analyses::default(), Vec::new());
        let last = self.passes.len() - 1;
        for (index, (name, pass)) in self.passes.iter_mut().enumerate() {
            let (asks_to_verify, version) = (pass.is_none(), editor.version());
            if let Some(pass) = pass.as_mut().filter(|_| !is_exempt) {
                analyses.start_pass(&editor);
                let before = options.observer.map(|observer| (observer, (*editor).clone()));
                timed(options, outcome, name, |report| pass.run(&mut editor, &mut analyses, report));
                if editor.version() != version {
                    unverified.push(*name);
                    if let Some((observer, body)) = &before {
                        observer(name, Function { body, ..editor.function() }, editor.function(), &mut outcome.report);
                    }
                }
            }
            if asks_to_verify || !unverified.is_empty() && (options.verify_each || options.verify && index == last) {
                let after = std::mem::take(&mut unverified);
                if let Err(error) = timed(options, outcome, "verify", |_| self.verifier.verify(editor.function())) {
                    outcome.failure.get_or_insert(Failure { after, error });
                    return;
                }
            }
        }
    }
}

fn timed<T>(
    options: RunOptions<'_>,
    outcome: &mut Outcome,
    name: &'static str,
    work: impl FnOnce(&mut Report) -> T,
) -> T {
    let start = options.time_passes.then(Instant::now);
    let result = work(&mut outcome.report);
    start.into_iter().for_each(|start| *outcome.times.entry(name).or_default() += start.elapsed());
    result
}
