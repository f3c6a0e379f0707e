//! A pipeline: the passes that a text names, checked and in order.

use std::fmt;

use sloyd_ir::Module;
use sloyd_passes::coroutines::{Unsupported, find_unsupported};
use sloyd_passes::options::reject_options;

use crate::registry::Action;
use crate::syntax::{self, Element, PipelineError, fail};
use crate::{LEVELS, PASSES, PassInfo, Settings, lacking, levels};

/// One pass of a pipeline, with its options.
#[derive(Clone)]
pub(crate) struct Step {
    pub info: &'static PassInfo,
    pub options: Vec<String>,
}

/// A batch of functions goes through a whole stage before its thread takes another, and the module catches up with
/// what the passes asked of it between stages.
#[derive(Clone)]
pub(crate) enum Stage {
    /// A `function(...)`, or a run of bare passes on functions.
    Functions(Vec<Step>),
    /// The same with callees before their callers: a `cgscc(...)`, or a bare pass that needs that order.
    CallGraph(Vec<Step>),
    Module(Step),
}

/// Passes to run in order.
#[derive(Clone, Default)]
pub struct Pipeline {
    pub(crate) stages: Vec<Stage>,
    /// Whether it has a level, such as `default<O2>`, after which no coroutine may be left to lower.
    is_complete: bool,
    /// How many passes have been read, with each repetition. One that repeats nothing counts too.
    elements: usize,
}

/// What the innermost group around a pass runs on.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Module,
    CallGraph,
    Function,
}

const GROUPS: [&str; 6] = ["module", "cgscc", "function", "loop", "loop-mssa", "repeat"];
const MAX_STEPS: usize = 100_000;

impl Pipeline {
    /// Reads the syntax of `opt -passes=`.
    pub fn parse(text: &str, settings: &Settings) -> Result<Self, PipelineError> {
        let mut pipeline = Self::default();
        pipeline.extend(&syntax::parse(text)?, Scope::Module, settings)?;
        pipeline.stages.retain(|stage| !stage.steps().is_empty());
        Ok(pipeline)
    }

    pub fn is_empty(&self) -> bool {
        self.stages.is_empty()
    }

    /// The number of passes, with each repetition.
    pub fn len(&self) -> usize {
        self.stages.iter().map(|stage| stage.steps().len()).sum()
    }

    /// A function that the pipeline would have to lower and cannot, such as a coroutine of another form than C++20's.
    pub fn cannot_lower(&self, module: &Module) -> Option<Unsupported> {
        if self.is_complete { find_unsupported(module) } else { None }
    }

    /// Reads a group that is a stage of its own.
    fn stage(
        &mut self,
        stage: Stage,
        inner: &[Element<'_>],
        scope: Scope,
        settings: &Settings,
    ) -> Result<(), PipelineError> {
        self.stages.push(stage);
        self.extend(inner, scope, settings)?;
        self.stages.push(Stage::Functions(Vec::new()));
        Ok(())
    }

    fn push(&mut self, step: Step, scope: Scope, offset: usize) -> Result<(), PipelineError> {
        let name = step.info.name;
        let action = &step.info.action;
        let needs_callees = matches!(action, Action::CallGraph(_) | Action::Scc(_));
        match (self.stages.last_mut(), scope) {
            (_, Scope::Module) if matches!(action, Action::Module(_)) => self.stages.push(Stage::Module(step)),
            (_, Scope::Module) if needs_callees => self.stages.push(Stage::CallGraph(vec![step])),
            // `opt` wants `coro-split` there. It makes functions, so the walk of the call graph starts anew after it.
            (_, Scope::CallGraph) if step.info.is_lowering => {
                self.stages.extend([Stage::Module(step), Stage::CallGraph(Vec::new())]);
            }
            _ if matches!(action, Action::Module(_)) || needs_callees && scope == Scope::Function => {
                let group = if scope == Scope::Function { "function" } else { "cgscc" };
                return fail(offset, format!("'{name}' cannot be inside '{group}(...)'"));
            }
            (Some(Stage::Functions(steps)), _)
            | (Some(Stage::CallGraph(steps)), Scope::CallGraph | Scope::Function) => steps.push(step),
            _ => self.stages.push(Stage::Functions(vec![step])),
        }
        Ok(())
    }

    fn extend(&mut self, elements: &[Element<'_>], scope: Scope, settings: &Settings) -> Result<(), PipelineError> {
        for element in elements {
            let Element { offset, name, .. } = *element;
            self.elements += usize::from(element.inner.is_none());
            let kind = if levels::PIPELINES.contains(&name) { "default" } else { name };
            match (kind, &element.options[..], &element.inner) {
                ("module" | "cgscc", _, Some(_)) | ("default", ..) if scope == Scope::Function => {
                    return fail(offset, format!("'{name}(...)' cannot be inside 'function(...)'"));
                }
                ("module", _, Some(_)) | ("default", ..) if scope == Scope::CallGraph => {
                    return fail(offset, format!("'{name}(...)' cannot be inside 'cgscc(...)'"));
                }
                ("default", options, inner) => {
                    let level = if let ([level], None) = (options, inner) { levels::text(name, level) } else { None };
                    let Some(text) = level else {
                        return fail(offset, format!("write '{name}<level>', with one of {}", LEVELS.join(", ")));
                    };
                    self.is_complete = true;
                    self.extend(&syntax::parse(&text)?, scope, settings)?;
                }
                ("cgscc", [], Some(inner)) if scope == Scope::Module => {
                    self.stage(Stage::CallGraph(Vec::new()), inner, Scope::CallGraph, settings)?;
                }
                ("module" | "cgscc", [], Some(inner)) => self.extend(inner, scope, settings)?,
                // Analyses never outlive their stage, so `eager-inv` asks for what happens anyway.
                ("function", [] | ["eager-inv"], Some(inner)) if scope == Scope::Module => {
                    self.stage(Stage::Functions(Vec::new()), inner, Scope::Function, settings)?;
                }
                // A pass on loops takes all those of a function in turn.
                ("function", [] | ["eager-inv"], Some(inner)) | ("loop" | "loop-mssa", [], Some(inner)) => {
                    if scope == Scope::Module && !matches!(self.stages.last(), Some(Stage::Functions(_))) {
                        self.stages.push(Stage::Functions(Vec::new()));
                    }
                    self.extend(inner, Scope::Function, settings)?;
                }
                ("repeat", [count], Some(inner)) => {
                    let Ok(count @ 1..=MAX_STEPS) = count.parse() else {
                        return fail(offset, format!("'repeat' needs a count from 1 to {MAX_STEPS}"));
                    };
                    for _ in 0..count {
                        let before = self.elements;
                        self.extend(inner, scope, settings)?;
                        self.elements = self.elements.max(before + 1);
                        if self.elements > MAX_STEPS {
                            return fail(offset, format!("the pipeline has more than {MAX_STEPS} passes"));
                        }
                    }
                }
                // Analyses are computed when they are needed and dropped when they are outdated.
                ("require" | "invalidate", [analysis], None) if lacking::is_analysis(analysis) => {}
                ("no-op-module" | "no-op-cgscc" | "no-op-function" | "no-op-loop", [], None) => {}
                ("require" | "invalidate", ..) => {
                    return fail(offset, format!("write '{name}<analysis>', with one of LLVM's, such as 'domtree'"));
                }
                ("repeat", ..) => return fail(offset, "write 'repeat<count>(passes)'"),
                _ if GROUPS.contains(&name) => return fail(offset, format!("write '{name}(passes)'")),
                _ => self.push(step(element, scope, settings)?, scope, offset)?,
            }
        }
        Ok(())
    }
}

impl Stage {
    fn steps(&self) -> &[Step] {
        match self {
            Self::Functions(steps) | Self::CallGraph(steps) => steps,
            Self::Module(step) => std::slice::from_ref(step),
        }
    }
}

/// Text that parses to the same pipeline.
impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = |step: &Step| match &step.options[..] {
            [] => step.info.name.to_owned(),
            options => format!("{}<{}>", step.info.name, options.join(";")),
        };
        let stage = |stage: &Stage| {
            let steps = stage.steps().iter().map(step).collect::<Vec<_>>().join(",");
            match stage {
                Stage::Functions(_) => format!("function({steps})"),
                Stage::CallGraph(_) => format!("cgscc({steps})"),
                Stage::Module(_) => steps,
            }
        };
        out.write_str(&self.stages.iter().map(stage).collect::<Vec<_>>().join(","))
    }
}

fn step(element: &Element<'_>, scope: Scope, settings: &Settings) -> Result<Step, PipelineError> {
    /// A name further than this from any is no slip of the hand.
    const MAX_SLIPS: usize = 3;
    let Element { offset, name, .. } = *element;
    // What is printed is part of a printer's name.
    let (name, options) = match (name, &element.options[..]) {
        ("print", []) if scope != Scope::Module => ("print<function>".into(), &[][..]),
        ("print", [analysis]) => (format!("print<{analysis}>"), &[][..]),
        (_, options) => (name.to_owned(), options),
    };
    let name = name.as_str();
    let Some(info) = PASSES.iter().find(|info| info.name == name) else {
        if let Some(message) = lacking::explain_pass(name) {
            return fail(offset, message);
        }
        let groups = if element.inner.is_some() { &GROUPS[..] } else { &[] };
        let names = PASSES.iter().map(|info| info.name).chain(groups.iter().copied());
        let distance = |known: &&str| strsim::damerau_levenshtein(known, name);
        let hint = match names
            .min_by_key(distance)
            .filter(|nearest| distance(nearest) <= (nearest.len().max(name.len()) / 2).min(MAX_SLIPS))
        {
            Some(nearest) => format!("the nearest name is '{nearest}'"),
            None => "no pass has a name like it, and --help lists them".into(),
        };
        return fail(offset, format!("unknown pass '{name}'; {hint}"));
    };
    if element.inner.is_some() {
        return fail(offset, format!("'{name}' cannot contain other passes"));
    }
    let options: Vec<String> = options.iter().map(|&option| option.into()).collect();
    let checked = match info.action {
        Action::Scc(_) | Action::Module(_) => reject_options(&options),
        Action::CallGraph(make) => make(&options, settings).map(drop),
        Action::Function(make) => make(&options, settings).map(drop),
    };
    checked.map(|()| Step { info, options }).or_else(|cause| fail(offset, format!("{cause} of the pass '{name}'")))
}
