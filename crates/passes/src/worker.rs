//! What one thread does: takes functions, each through all the passes of a stage.

use std::time::Instant;

use sloyd_ir::{AttrKind, Editor, Function, FunctionHeader, FunctionVerifier, GlobalId};

use crate::combine::CHANGES_ONLY;
use crate::inline::{Callee, Inliner};
use crate::pipeline::Step;
use crate::table::Action;
use crate::{Analyses, Failure, FunctionPass, Outcome, Report, RunOptions, Settings, attributes, whereabouts};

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
    /// For each step, the version of the function in which it last found nothing to do.
    idle_at: Vec<Option<u64>>,
    pub batch: Batch,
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
            idle_at: Vec::new(),
            batch: Batch::default(),
        }
    }

    pub fn function(&mut self, mut editor: Editor<'_>, finished: Finished<'_>) {
        let (options, Batch { outcome, headers, inlined }) = (self.options, &mut self.batch);
        let mut is_exempt = editor.function().has_attr(AttrKind::OptNone);
        let (mut analyses, mut unverified, mut header) = (Analyses::default(), Vec::new(), None::<FunctionHeader>);
        editor.prefetch_with_uses();
        let last = self.steps.len() - 1;
        editor.journal = self.keeps_journal.then(Vec::new);
        self.idle_at.clear();
        self.idle_at.resize(last + 1, None);
        for (index, &mut (name, first, ref mut work)) in self.steps.iter_mut().enumerate() {
            let (version, own) = (editor.version(), editor.function().header());
            let is_allowed = || options.gate.is_none_or(|gate| gate(name, Some(editor.function())));
            match work {
                Work::Pass(pass) if !is_exempt && self.idle_at[first] != Some(version) && is_allowed() => {
                    analyses.start_pass(&editor);
                    let before = options.observer.map(|observer| (observer, (*editor).clone()));
                    timed(options, outcome, name, |report| pass.run(&mut editor, &mut analyses, report));
                    if editor.version() == version {
                        self.idle_at[first] = Some(version);
                    } else if let Some((observer, body)) = &before {
                        observer(name, Function { body, ..editor.function() }, editor.function(), &mut outcome.report);
                    }
                }
                Work::Inline(inliner) if is_allowed() => {
                    let header = header.get_or_insert_with(|| own.clone());
                    is_exempt |= timed(options, outcome, name, |report| {
                        inliner.run(&mut editor, header, finished, (self.settings, report), inlined)
                    });
                }
                Work::InferAttributes if !is_exempt && is_allowed() => {
                    let attrs = &mut header.get_or_insert_with(|| own.clone()).attrs;
                    *attrs = timed(options, outcome, name, |_| attributes::infer(editor.function(), attrs.clone()));
                }
                _ => {}
            }
            unverified.extend((editor.version() != version).then_some(name));
            options
                .after_pass
                .into_iter()
                .for_each(|after| after(name, editor.function(), editor.version() != version, &mut outcome.report));
            let is_due = matches!(work, Work::Verify)
                || !unverified.is_empty() && (options.verify_each || options.verify && index == last);
            if is_due && header.as_ref().is_none_or(|header| !needs_barrier(editor.function().header(), header)) {
                let after = std::mem::take(&mut unverified);
                if let Err(error) = timed(options, outcome, "verify", |_| self.verifier.verify(editor.function())) {
                    outcome.failure.get_or_insert(Failure { after, error });
                    return;
                }
            }
        }
        headers.extend(header.filter(|header| header != editor.function().header()).map(|header| (editor.id, header)));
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
    let result = whereabouts::in_pass(name, || work(&mut outcome.report));
    start.into_iter().for_each(|start| *outcome.times.entry(name).or_default() += start.elapsed());
    result
}
