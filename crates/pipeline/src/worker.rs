//! What one thread does: takes batches of functions through all the passes of a stage.

use std::time::Instant;

use sloyd_ir::{AttrKind, Editor, Function, FunctionHeader, FunctionVerifier, GlobalId};
use sloyd_passes::ipo::inline::{Callee, Inliner};
use sloyd_passes::options::CHANGES_ONLY;

use crate::pipeline::Step;
use crate::registry::Action;
use crate::{Analyses, Failure, FunctionPass, Outcome, Report, RunOptions, Settings, Snapshot, crash_context};

/// The functions that are finished, and so may be inlined.
pub(crate) type Finished<'a> = &'a (dyn Fn(GlobalId) -> Option<Callee<'a>> + Sync);

enum Work<'a> {
    Verify,
    Pass(Box<dyn FunctionPass + 'a>),
    Inline(Inliner),
    InferAttributes,
}

/// What a batch of functions leaves for the barrier.
#[derive(Default)]
pub(crate) struct Batch {
    pub outcome: Outcome,
    /// Other threads read headers, so they change only at the barrier.
    pub headers: Vec<(GlobalId, FunctionHeader)>,
    pub inlined: Vec<GlobalId>,
}

pub(crate) struct Worker<'a> {
    /// Each with its name, and the position of the first step that is the same pass with the same options.
    steps: Vec<(&'static str, usize, Work<'a>)>,
    settings: &'a Settings,
    options: RunOptions<'a>,
    keeps_journal: bool,
    verifier: FunctionVerifier,
    pub batch: Batch,
}

/// A function on its way through the steps.
struct Task<'e> {
    editor: Editor<'e>,
    /// Its position in the batch.
    index: usize,
    is_exempt: bool,
    /// For each step, the version of the function in which it last found nothing to do.
    idle_at: Vec<Option<u64>>,
    analyses: Analyses,
    /// The passes that have changed it since it was last verified.
    unverified: Vec<&'static str>,
    header: Option<FunctionHeader>,
    /// What is told in the order of the functions.
    outcome: Outcome,
}

impl<'a> Worker<'a> {
    pub fn new(steps: &[Step], settings: &'a Settings, options: RunOptions<'a>) -> Self {
        const CHECKED: &str = "parsing checked the options";
        let work = |step: &Step| match step.info.action {
            Action::Verify => Work::Verify,
            Action::Transform(make) => Work::Pass(make(&step.options, settings).expect(CHECKED)),
            Action::Inline(make) => Work::Inline(make(&step.options).expect(CHECKED)),
            Action::InferAttributes => Work::InferAttributes,
            Action::Module(_) => unreachable!("a pass on the module is a stage of its own"),
        };
        let keeps_journal = steps.iter().flat_map(|step| &step.options).any(|option| option == CHANGES_ONLY);
        let mut firsts = rustc_hash::FxHashMap::default();
        let steps = steps.iter().enumerate();
        let steps = steps.map(|(index, step)| {
            (step.info.name, *firsts.entry((step.info.name, &step.options)).or_insert(index), work(step))
        });
        Self {
            steps: steps.collect(),
            settings,
            options,
            keeps_journal,
            verifier: FunctionVerifier::default(),
            batch: Batch::default(),
        }
    }

    /// Each pass takes all the functions before the next pass starts. Their bodies fit the cache together, where the
    /// code of all passes does not.
    pub fn functions(&mut self, editors: Vec<Editor<'_>>, finished: Finished<'_>) {
        let RunOptions { gate, after_pass, observer, .. } = self.options;
        // Whoever watches sees one function at a time.
        let together = if gate.is_some() || after_pass.is_some() || observer.is_some() { 1 } else { editors.len() };
        crash_context::set_functions(editors.iter().map(Editor::function));
        let mut tasks: Vec<_> = editors.into_iter().zip(0..).map(|(editor, index)| self.start(editor, index)).collect();
        for group in tasks.chunks_mut(together) {
            for step in 0..self.steps.len() {
                for task in group.iter_mut().filter(|task| task.outcome.failure.is_none()) {
                    crash_context::choose_function(task.index);
                    self.step(step, task, finished);
                    task.outcome.report.take_notes(&mut self.batch.outcome.report);
                }
            }
        }
        crash_context::set_functions([].into_iter());
        for Task { editor, header, outcome, .. } in tasks {
            let header = header.filter(|header| outcome.failure.is_none() && header != editor.function().header());
            self.batch.headers.extend(header.map(|header| (editor.id, header)));
            self.batch.outcome.append(outcome);
        }
    }

    fn start<'e>(&self, mut editor: Editor<'e>, index: usize) -> Task<'e> {
        editor.prefetch_with_uses();
        editor.journal = self.keeps_journal.then(Vec::new);
        let (is_exempt, idle_at) = (editor.function().has_attr(AttrKind::OptNone), vec![None; self.steps.len()]);
        let (analyses, unverified, header, outcome) = Default::default();
        Task { editor, index, is_exempt, idle_at, analyses, unverified, header, outcome }
    }

    fn step(&mut self, index: usize, task: &mut Task<'_>, finished: Finished<'_>) {
        let (options, Batch { outcome, inlined, .. }) = (self.options, &mut self.batch);
        let Task { editor, is_exempt, idle_at, analyses, unverified, header, .. } = task;
        let is_last = index + 1 == self.steps.len();
        let (name, first, ref mut work) = self.steps[index];
        let (version, own) = (editor.version(), || editor.function().header().clone());
        let is_allowed = || options.gate.is_none_or(|gate| gate(name, Some(editor.function())));
        let watched = match (options.interprocedural, &*work) {
            (Some(observer), Work::Inline(_) | Work::InferAttributes) => {
                Some((observer, (**editor).clone(), header.clone().unwrap_or_else(own)))
            }
            _ => None,
        };
        match work {
            Work::Pass(pass) if !*is_exempt && idle_at[first] != Some(version) && is_allowed() => {
                analyses.start_pass(editor);
                let before = options.observer.map(|observer| (observer, (**editor).clone()));
                timed(options, outcome, name, |report| pass.run(editor, analyses, report));
                if editor.version() == version {
                    idle_at[first] = Some(version);
                } else if let Some((observer, body)) = &before {
                    observer(name, Function { body, ..editor.function() }, editor.function(), &mut outcome.report);
                }
            }
            Work::Inline(inliner) if is_allowed() => {
                let header = header.get_or_insert_with(own);
                *is_exempt |= timed(options, outcome, name, |report| {
                    inliner.run(editor, header, finished, (self.settings, report), inlined)
                });
            }
            Work::InferAttributes if !*is_exempt && is_allowed() => {
                let attrs = &mut header.get_or_insert_with(own).attrs;
                *attrs = timed(options, outcome, name, |_| {
                    sloyd_passes::ipo::function_attrs::infer(editor.function(), attrs.clone())
                });
            }
            _ => {}
        }
        let is_changed = editor.version() != version;
        if let (Some((observer, body, old_header)), Some(header)) = (&watched, &*header)
            && (is_changed || header != old_header)
        {
            let before = Snapshot { function: Function { body, ..editor.function() }, header: old_header };
            let after = Snapshot { function: editor.function(), header };
            let callees = |id| Some(finished(id)?.function);
            observer.after_call_graph_pass(name, before, after, &callees, &mut outcome.report);
        }
        unverified.extend(is_changed.then_some(name));
        if let Some(after_pass) = options.after_pass {
            after_pass(name, editor.function(), is_changed, &mut outcome.report);
        }
        let is_due = matches!(work, Work::Verify)
            || !unverified.is_empty() && (options.verify_each || options.verify && is_last);
        if is_due && header.as_ref().is_none_or(|header| !needs_barrier(editor.function().header(), header)) {
            let after = std::mem::take(unverified);
            let verdict = timed(options, outcome, "verify", |_| self.verifier.verify(editor.function()));
            task.outcome.failure = verdict.err().map(|error| Failure { after, error });
        }
    }
}

/// Whether code was inlined that is well formed only under the new header.
pub(crate) fn needs_barrier(old: &FunctionHeader, new: &FunctionHeader) -> bool {
    (old.personality, old.gc) != (new.personality, new.gc)
}

pub(crate) fn timed<T>(
    options: RunOptions<'_>,
    outcome: &mut Outcome,
    name: &'static str,
    work: impl FnOnce(&mut Report) -> T,
) -> T {
    let start = options.time_passes.then(Instant::now);
    let result = crash_context::in_pass(name, || work(&mut outcome.report));
    start.into_iter().for_each(|start| *outcome.times.entry(name).or_default() += start.elapsed());
    result
}
