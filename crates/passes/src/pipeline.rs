//! A pipeline: the passes that a text names, checked and in order.

use crate::syntax::{self, Element, PipelineError, fail};
use crate::table::{Action, reject_options};
use crate::{PASSES, PassInfo, Settings};

/// One pass of a pipeline, with its options.
#[derive(Clone)]
pub(crate) struct Step {
    pub info: &'static PassInfo,
    pub options: Vec<String>,
}

/// Passes to run in order.
#[derive(Clone, Default)]
pub struct Pipeline {
    /// Each function goes through a whole stage before its thread takes another, and the module catches up with
    /// what the passes asked of it between stages. Every `function(...)` is a stage, as is every run of bare passes.
    pub(crate) stages: Vec<Vec<Step>>,
}

const GROUPS: [&str; 6] = ["module", "cgscc", "function", "loop", "loop-mssa", "repeat"];
#[rustfmt::skip]
const ANALYSES: [&str; 14] = [
    "aa", "all", "assumptions", "block-freq", "branch-prob", "domtree", "globals-aa", "loops", "memoryssa",
    "opt-remark-emit", "postdomtree", "profile-summary", "scalar-evolution", "targetlibinfo",
];
const MAX_STEPS: usize = 100_000;

impl Pipeline {
    /// Reads the syntax of `opt -passes=`.
    pub fn parse(text: &str, settings: &Settings) -> Result<Self, PipelineError> {
        let mut pipeline = Self { stages: vec![Vec::new()] };
        pipeline.extend(&syntax::parse(text)?, false, settings)?;
        pipeline.stages.retain(|stage| !stage.is_empty());
        Ok(pipeline)
    }

    pub fn is_empty(&self) -> bool {
        self.stages.is_empty()
    }

    fn extend(
        &mut self,
        elements: &[Element<'_>],
        in_function: bool,
        settings: &Settings,
    ) -> Result<(), PipelineError> {
        for element in elements {
            let Element { offset, name, .. } = *element;
            match (name, &element.options[..], &element.inner) {
                ("module" | "cgscc", _, Some(_)) if in_function => {
                    return fail(offset, format!("'{name}(...)' cannot be inside 'function(...)'"));
                }
                // A pass on loops takes all those of a function in turn.
                ("loop" | "loop-mssa", [], Some(inner)) => self.extend(inner, true, settings)?,
                ("module" | "cgscc", [], Some(inner)) => self.extend(inner, false, settings)?,
                // Analyses never outlive their stage, so `eager-inv` asks for what happens anyway.
                ("function", [] | ["eager-inv"], Some(inner)) => {
                    self.stages.extend((!in_function).then(Vec::new));
                    self.extend(inner, true, settings)?;
                    self.stages.extend((!in_function).then(Vec::new));
                }
                ("repeat", [count], Some(inner)) => {
                    let Ok(count @ 1..=MAX_STEPS) = count.parse() else {
                        return fail(offset, format!("'repeat' needs a count from 1 to {MAX_STEPS}"));
                    };
                    for _ in 0..count {
                        self.extend(inner, in_function, settings)?;
                        if self.stages.len() > MAX_STEPS
                            || self.stages.last().is_some_and(|stage| stage.len() > MAX_STEPS)
                        {
                            return fail(offset, format!("the pipeline has more than {MAX_STEPS} passes"));
                        }
                    }
                }
                // Analyses are computed when they are needed and dropped when they are outdated.
                ("require" | "invalidate", [analysis], None) if ANALYSES.contains(analysis) => {}
                ("require" | "invalidate", ..) => {
                    return fail(offset, format!("write '{name}<analysis>', with one of {}", ANALYSES.join(", ")));
                }
                ("repeat", ..) => return fail(offset, "write 'repeat<count>(passes)'"),
                _ if GROUPS.contains(&name) => return fail(offset, format!("write '{name}(passes)'")),
                _ => self.stages.last_mut().expect("there is always a stage to fill").push(step(element, settings)?),
            }
        }
        Ok(())
    }
}

fn step(element: &Element<'_>, settings: &Settings) -> Result<Step, PipelineError> {
    let Element { offset, name, .. } = *element;
    let Some(info) = PASSES.iter().find(|info| info.name == name) else {
        let names = PASSES.iter().map(|info| info.name).chain(GROUPS.into_iter().filter(|_| element.inner.is_some()));
        let distance = |known: &&str| strsim::damerau_levenshtein(known, name);
        let hint =
            match names.min_by_key(distance).filter(|nearest| 2 * distance(nearest) <= nearest.len().max(name.len())) {
                Some(nearest) => format!("the nearest name is '{nearest}'"),
                None => "no pass has a name like it, and --help lists them".into(),
            };
        return fail(offset, format!("unknown pass '{name}'; {hint}"));
    };
    if element.inner.is_some() {
        return fail(offset, format!("'{name}' cannot contain other passes"));
    }
    let options: Vec<String> = element.options.iter().map(|&option| option.into()).collect();
    let checked = match info.action {
        Action::Verify => reject_options(&options),
        Action::Transform(make) => make(&options, settings).map(drop),
    };
    checked.map(|()| Step { info, options }).or_else(|cause| fail(offset, format!("{cause} of the pass '{name}'")))
}
