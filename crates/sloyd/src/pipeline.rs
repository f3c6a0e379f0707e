//! Running passes, Sloyd's and the user's.

use std::panic::resume_unwind;

use sloyd_ir as ir;
use sloyd_pipeline::{RunOptions, Settings};

use crate::watch::{Notices, Watchers};
use crate::{Error, FunctionMut, Module, Result};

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

    /// Appends the passes that a text names. All but `dot-cfg` can be named.
    pub fn then(mut self, passes: &str) -> Result<Self> {
        let refusal = |offset, message| Error::Read { offset, line_and_column: None, message };
        let parsed = sloyd_pipeline::Pipeline::parse(passes, &self.settings);
        self.stages.push(Stage::BuiltIn(parsed.map_err(|error| refusal(error.offset, error.message))?));
        if let Some(offset) = passes.find("dot-cfg") {
            return Err(refusal(offset, "'dot-cfg' writes files, which only `sloyd opt` does".into()));
        }
        Ok(self)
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
        module.verify()?;
        self.stages.iter().try_for_each(|stage| match stage {
            Stage::BuiltIn(passes) => self.run_built_in(passes, module),
            Stage::Own(pass) => run_own(pass, module),
        })
    }

    fn run_built_in(&self, passes: &sloyd_pipeline::Pipeline, module: &mut Module) -> Result<()> {
        if let Some(id) = passes.cannot_lower(&module.raw) {
            let name = String::from_utf8_lossy(module.raw.cx.global_name(id));
            let message = format!("'@{name}' makes or uses a coroutine that is not yet lowered");
            return Err(module.explain(&ir::VerifyError { message, site: ir::Site::Global(id), in_debug_info: false }));
        }
        let before: Vec<_> = module.raw.cx.globals().iter().map(|&id| (id, module.raw.body(id).is_some())).collect();
        let outcome =
            passes.run(module.raw_mut(), &self.settings, RunOptions { verify: true, ..RunOptions::default() });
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
        (outcome, function.declared)
    };
    let done = ir::map_tasks(tasks, |batch| batch.into_iter().map(run).collect::<Vec<_>>());
    let (outcomes, declared): (Vec<_>, Vec<_>) = done.into_iter().flatten().unzip();
    watchers.extend(ids.into_iter().zip(own_watchers));
    module.admit(declared.concat());
    let outcomes: std::thread::Result<Vec<_>> = outcomes.into_iter().collect();
    outcomes.unwrap_or_else(|panic| resume_unwind(panic)).into_iter().collect()
}
