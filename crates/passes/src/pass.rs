//! What a pass is, and what it is given.

use std::collections::BTreeMap;

use sloyd_analysis::Analyses;
use sloyd_ir::{Editor, Function, FunctionHeader, GlobalId, Inst, Md, Module, Value};
use sloyd_transform::Simplify;

/// A transformation of one function at a time. Each thread makes its own instance, so fields serve as scratch space;
/// but the result for a function must not depend on which functions the instance saw before.
pub trait FunctionPass {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report);
}

/// A function at one moment of a walk up the call graph.
#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    pub function: Function<'a>,
    /// It may be ahead of the module's copy, which changes only at a barrier.
    pub header: &'a FunctionHeader,
}

/// Watches the passes that look at more than one function.
pub trait InterproceduralObserver: Sync {
    fn before_module_pass(&self, module: &Module);

    fn after_module_pass(&self, pass: &'static str, module: &Module, report: &mut Report);

    /// A pass on the call graph has changed a function's body or header. `callees` gives the bodies that it could see.
    fn after_call_graph_pass<'a>(
        &self,
        pass: &'static str,
        before: Snapshot<'a>,
        after: Snapshot<'a>,
        callees: &dyn Fn(GlobalId) -> Option<Function<'a>>,
        report: &mut Report,
    );
}

/// Options that reach passes from outside the pipeline's text.
#[derive(Default)]
pub struct Settings {
    pub combine: sloyd_combine::Options,
    /// Whether each rewrite that the combiner traces is a line of [`Report::messages`].
    pub print_rules: bool,
}

impl Simplify for Settings {
    fn simplified(&self, function: Function<'_>, analyses: &Analyses, inst: Inst) -> Option<Value> {
        sloyd_combine::simplified(function, analyses, &self.combine, inst)
    }
}

/// Something that a pass did, at a place in the source.
#[derive(Debug)]
pub struct Remark {
    pub pass: &'static str,
    /// What kind of thing it was, such as the name of a rule.
    pub name: String,
    pub function: GlobalId,
    /// Null without debug information.
    pub location: Md,
    pub message: String,
}

/// What passes have to tell the user.
#[derive(Debug, Default)]
pub struct Report {
    /// Counts by pass and description, for `-stats`.
    pub statistics: BTreeMap<(&'static str, &'static str), u64>,
    /// Traces and warnings, as whole lines. They are shown in module order, whichever thread wrote them.
    pub messages: String,
    pub remarks: Vec<Remark>,
    /// Files for the caller to write, each a name and the contents.
    pub files: Vec<(String, String)>,
}

impl Report {
    pub fn count(&mut self, pass: &'static str, what: &'static str, amount: usize) {
        if amount > 0 {
            *self.statistics.entry((pass, what)).or_default() += amount as u64;
        }
    }

    pub fn append(&mut self, mut later: Self) {
        self.take_notes(&mut later);
        later.statistics.into_iter().for_each(|(key, amount)| *self.statistics.entry(key).or_default() += amount);
    }

    /// Moves over all but the statistics, which have no order.
    #[inline]
    pub fn take_notes(&mut self, later: &mut Self) {
        if !(later.messages.is_empty() && later.remarks.is_empty() && later.files.is_empty()) {
            self.messages.push_str(&std::mem::take(&mut later.messages));
            self.remarks.append(&mut later.remarks);
            self.files.append(&mut later.files);
        }
    }
}
