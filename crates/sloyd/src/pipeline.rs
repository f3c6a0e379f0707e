//! Running passes, Sloyd's and the user's.

use std::panic::resume_unwind;

use sloyd_ir as ir;
use sloyd_pipeline::{RunOptions, Settings};

use crate::watch::{Notices, Watchers};
use crate::{Error, FunctionMut, Module, Report, Result};

type OwnPass<'p> = Box<dyn Fn(&mut FunctionMut<'_>) -> Result<()> + Send + Sync + 'p>;

enum Stage<'p> {
    BuiltIn(sloyd_pipeline::Pipeline),
    Own(OwnPass<'p>),
}

/// Passes to run in order, each on all functions at once. They use rayon's current pool, and the result is the same
/// with any number of threads.
///
/// ```
/// use sloyd::{Module, Pipeline};
/// let mut module = Module::parse("define i8 @f(i8 %x) {\n  %y = add nsw i8 %x, %x\n  ret i8 %y\n}")?;
/// let pipeline = Pipeline::new()
///     .then_run(|f| {
///         let all: Vec<_> = f.view().instructions().map(|inst| inst.id()).collect();
///         all.into_iter().try_for_each(|inst| f.clear_optional_flags(inst))
///     })
///     .then("instcombine")?;
/// pipeline.run(&mut module)?;
/// assert!(module.to_string().contains("%y = shl i8 %x, 1"));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Default)]
pub struct Pipeline<'p> {
    stages: Vec<Stage<'p>>,
    settings: Settings,
    rules: Vec<sloyd_rules::Rule>,
}

impl<'p> Pipeline<'p> {
    /// No passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// The passes that a text names, in the syntax of `opt -passes=`.
    pub fn parse(passes: &str) -> Result<Self> {
        Self::new().then(passes)
    }

    /// Appends the passes that a text names.
    pub fn then(mut self, passes: &str) -> Result<Self> {
        let refusal = |offset, message| Error::Read { offset, line_and_column: None, message };
        let parsed = sloyd_pipeline::Pipeline::parse(passes, &self.settings);
        self.stages.push(Stage::BuiltIn(parsed.map_err(|error| refusal(error.offset, error.message))?));
        Ok(self)
    }

    /// Adds rewrite rules, in the language of rule files, which `instcombine` and `instsimplify` try before their own. `name`
    /// is for messages. They are not proved here, and a wrong one miscompiles: give the file to `sloyd rules prove` first.
    ///
    /// ```
    /// use sloyd::{Module, Pipeline};
    /// let mut module = Module::parse("
    ///     define i8 @f(i8 %x) {
    ///       %flipped = xor i8 %x, 15
    ///       %rest = and i8 %x, -16
    ///       %r = sub i8 %flipped, %rest
    ///       ret i8 %r
    ///     }")?;
    /// let rule = "flip_minus_rest: (x ^ A) - (x & B) if B == ~A => ~x & A";
    /// Pipeline::parse("instcombine")?.with_trusted_rules("mine", rule)?.run(&mut module)?;
    /// assert!(!module.to_string().contains("sub"));
    /// # Ok::<(), sloyd::Error>(())
    /// ```
    pub fn with_trusted_rules(mut self, name: &str, text: &str) -> Result<Self> {
        self.rules.extend(sloyd_rules::parse(name, text).map_err(|error| Error::invalid(error.to_string()))?);
        self.settings.combine.set_user_rules(&self.rules);
        Ok(self)
    }

    /// Has the passes say what they do and do not do, for [`Pipeline::run_with_report`].
    #[must_use]
    pub fn with_remarks(mut self) -> Self {
        (self.settings.wants_remarks, self.settings.combine.trace) = (true, true);
        self
    }

    /// Appends a pass of your own. It is called for every function with a body, `optnone` or not, on many threads.
    /// [`Error::custom`] carries its own errors. If it panics, so does [`Pipeline::run`], once all functions have been
    /// through it; the module keeps the edits so far, and its handles and watches stay good.
    #[must_use]
    pub fn then_run(mut self, pass: impl Fn(&mut FunctionMut<'_>) -> Result<()> + Send + Sync + 'p) -> Self {
        self.stages.push(Stage::Own(Box::new(pass)));
        self
    }

    /// Verifies the module, and runs the passes, verifying what they change. The error is the first in module order, of
    /// the first pass that has one; the other functions still go through that pass.
    pub fn run(&self, module: &mut Module) -> Result<()> {
        self.run_with_report(module).map(drop)
    }

    /// The same, with what the passes have had to say.
    pub fn run_with_report(&self, module: &mut Module) -> Result<Report> {
        module.verify()?;
        let mut report = Report::default();
        for stage in &self.stages {
            match stage {
                Stage::BuiltIn(passes) => self.run_built_in(passes, module, &mut report)?,
                Stage::Own(pass) => run_own(pass, module)?,
            }
        }
        Ok(report)
    }

    fn run_built_in(&self, passes: &sloyd_pipeline::Pipeline, module: &mut Module, report: &mut Report) -> Result<()> {
        if let Some(unsupported) = passes.cannot_lower(&module.raw) {
            let (message, site) = (unsupported.message(&module.raw.cx), ir::Site::Global(unsupported.function));
            return Err(module.explain(&ir::VerifyError { message, site, in_debug_info: false }));
        }
        let before: Vec<_> = module.raw.cx.globals().iter().map(|&id| (id, module.raw.body(id).is_some())).collect();
        let cx = &module.raw.cx;
        let names: Vec<_> =
            (0..cx.global_slots()).map(|index| cx.global(ir::GlobalId::from_index(index)).name).collect();
        if module.layout_of_passes.is_none() && cx.has_struct_types() {
            module.layout_of_passes = Some(module.data_layout().into());
        }
        let outcome =
            passes.run(module.raw_mut(), &self.settings, RunOptions { verify: true, ..RunOptions::default() });
        let cx = &module.raw.cx;
        report.append(cx, outcome.report, |id| {
            let name = cx.global(id).name.or_else(|| *names.get(id.index())?);
            name.map(|name| cx.text(name).into_owned()).unwrap_or_default()
        });
        let watched = catch_up(module, &before).deliver();
        outcome.failure.map_or(watched, |failure| Err(module.explain(&failure.error)))
    }
}

impl std::fmt::Debug for Pipeline<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let stage = |stage: &Stage<'_>| match stage {
            Stage::BuiltIn(passes) => passes.to_string(),
            Stage::Own(_) => "..".into(),
        };
        write!(f, "Pipeline({})", self.stages.iter().map(stage).collect::<Vec<_>>().join(","))
    }
}

/// Brings handles and watches up to date after built-in passes. `before` has each global, and whether it had a body.
fn catch_up(module: &mut Module, before: &[(ir::GlobalId, bool)]) -> Notices {
    let mut notices = Notices::default();
    for mut editor in module.raw.edit_all() {
        if let Some(watchers) = module.watchers.get_mut(&Some(editor.id)) {
            watchers.catch_up(&mut editor, &mut notices);
        }
    }
    let kept: rustc_hash::FxHashSet<_> = module.raw.cx.globals().iter().copied().collect();
    for &(id, had_body) in before {
        if !kept.contains(&id) {
            module.note_removal(id, &mut notices);
        } else if had_body && module.raw.body(id).is_none() {
            module.note_lost_body(id, &mut notices);
        }
    }
    notices
}

fn run_own(pass: &OwnPass<'_>, module: &mut Module) -> Result<()> {
    /// How many instructions are worth a task.
    const BATCH_INSTS: usize = 2000;
    module.raw_mut();
    let Module { raw, registry, watchers, .. } = module;
    let editors = raw.edit_all();
    let mut own_watchers: Vec<Watchers> =
        editors.iter().map(|editor| watchers.remove(&Some(editor.id)).unwrap_or_default()).collect();
    let ids: Vec<_> = editors.iter().map(|editor| Some(editor.id)).collect();
    let batches = ir::batches(editors.iter().map(|editor| editor.inst_slots() + 10), BATCH_INSTS);
    let mut functions = editors
        .into_iter()
        .zip(&mut own_watchers)
        .map(|(editor, watchers)| FunctionMut::new(editor, registry, watchers));
    let tasks: Vec<Vec<_>> = batches.into_iter().map(|batch| functions.by_ref().take(batch.len()).collect()).collect();
    let run = |mut function: FunctionMut<'_>| {
        let version = function.editor.version();
        let outcome = function.attempt(|function| {
            pass(function)?;
            if function.editor.version() == version { Ok(()) } else { function.view().verify() }
        });
        (outcome, (function.editor.id, function.declared, function.described))
    };
    let done = ir::map_tasks(tasks, |batch| batch.into_iter().map(run).collect::<Vec<_>>());
    let (outcomes, additions): (Vec<_>, Vec<_>) = done.into_iter().flatten().unzip();
    watchers.extend(ids.into_iter().zip(own_watchers));
    let mut all_declared = Vec::new();
    for (id, declared, described) in additions {
        all_declared.extend(declared);
        described.apply(&mut module.raw.cx, id);
    }
    module.admit(all_declared);
    let outcomes: std::thread::Result<Vec<_>> = outcomes.into_iter().collect();
    outcomes.unwrap_or_else(|panic| resume_unwind(panic)).into_iter().collect()
}
