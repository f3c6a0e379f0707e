//! What a pass is, and what it is given.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use sloyd_analysis::{Analyses, CallGraph};
use sloyd_ir::{AttrList, Editor, Function, GlobalId, Inst, Md, Module, Value};
use sloyd_transform::{CalleeSummary, Simplify};

/// A transformation of one function at a time. Each thread makes its own instance, so fields serve as scratch space;
/// but the result for a function must not depend on which functions the instance saw before.
pub trait FunctionPass {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report);

    /// Whether it wants the editor to keep a journal of changes throughout its stage.
    fn reads_journal(&self) -> bool {
        false
    }

    /// Whether a function that it changes has new direct calls, and so should meet the inliner again.
    fn makes_calls_direct(&self) -> bool {
        false
    }

    /// Whether it runs even on a function that is `optnone`, and whatever a bisection says.
    fn is_required(&self) -> bool {
        false
    }
}

/// A transformation of one function that looks into its callees, which are finished first.
pub trait CallGraphPass {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, callees: Callees<'_, '_>, report: &mut Report);

    /// Runs once, when every function is finished. `graph` is of the module as it was before.
    fn finish(&mut self, module: &mut Module, graph: &CallGraph, report: &mut Report);
}

/// Works out the attributes of the functions of one SCC, from their finished bodies and the attributes that they have.
pub type SccPass = fn(&[Function<'_>], &mut [AttrList]);

pub type ModulePass = fn(&mut Module, &Settings, &mut Report);

/// A function that no pass of the stage will change again.
pub struct Finished<'a> {
    pub function: Function<'a>,
    /// Whether the module had only one use of it, a call, and it goes once that does.
    pub is_called_once: bool,
    /// Made by the first pass that needs it.
    pub summary: OnceLock<CalleeSummary>,
}

/// The finished functions that one function may look into. They are the same at any number of threads.
pub type Callees<'c, 'a> = &'c dyn Fn(GlobalId) -> Option<&'a Finished<'a>>;

/// Watches the passes that look at more than one function.
pub trait InterproceduralObserver: Sync {
    fn before_module_pass(&self, module: &Module);

    fn after_module_pass(&self, pass: &'static str, module: &Module, report: &mut Report);

    /// A pass on the call graph has changed a function's body or header. `callees` gives the bodies that it could see.
    fn after_call_graph_pass<'a>(
        &self,
        pass: &'static str,
        before: Function<'a>,
        after: Function<'a>,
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
    /// Whether passes say what they did and did not do, in [`Report::remarks`]. Failures are always there.
    pub wants_remarks: bool,
    pub tuning: Tuning,
    /// In place of the threshold of each `inline` that is not `early`.
    pub inline_threshold: Option<i32>,
    /// The factor by which `loop-unroll` unrolls the loops that have no pragma.
    pub unroll_count: Option<u64>,
    /// Which names `internalize` leaves to be seen from outside. Without it, none.
    pub public_api: Option<NameFilter>,
}

pub type NameFilter = Box<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// What passes may do where no pragma asks for it.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub vectorizes_loops: bool,
    pub vectorizes_straight_lines: bool,
    /// Interleaving counts as unrolling.
    pub unrolls_loops: bool,
    pub interchanges_loops: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { vectorizes_loops: true, vectorizes_straight_lines: true, unrolls_loops: true, interchanges_loops: true }
    }
}

impl Simplify for Settings {
    fn simplified(&self, function: Function<'_>, analyses: &Analyses, inst: Inst) -> Option<Value> {
        sloyd_combine::simplified(function, analyses, &self.combine, inst)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemarkKind {
    Passed,
    Missed,
    /// What the user asked for was not done. It is shown as a warning.
    Failure,
}

/// Something that a pass did or did not do, at a place in the source.
#[derive(Debug)]
pub struct Remark {
    pub kind: RemarkKind,
    pub pass: &'static str,
    /// What kind of thing it was, such as the name of a rule.
    pub name: String,
    pub function: GlobalId,
    /// Null without debug information.
    pub location: Md,
    pub message: String,
}

impl Remark {
    pub fn new(
        kind: RemarkKind,
        pass: &'static str,
        name: &str,
        function: GlobalId,
        location: Md,
        message: String,
    ) -> Self {
        Self { kind, pass, name: name.to_owned(), function, location, message }
    }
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
    /// Asks for the function to be verified now.
    pub wants_verification: bool,
}

impl Report {
    pub fn count(&mut self, pass: &'static str, what: &'static str, amount: usize) {
        if amount > 0 {
            *self.statistics.entry((pass, what)).or_default() += amount as u64;
        }
    }

    pub fn append(&mut self, mut later: Self) {
        self.take_notes(&mut later);
        for (key, amount) in later.statistics {
            *self.statistics.entry(key).or_default() += amount;
        }
    }

    /// Whether it has anything but statistics.
    #[inline]
    pub fn has_notes(&self) -> bool {
        !(self.messages.is_empty() && self.remarks.is_empty() && self.files.is_empty())
    }

    /// Moves over all but the statistics, which have no order.
    #[inline]
    pub fn take_notes(&mut self, later: &mut Self) {
        if later.has_notes() {
            self.messages.push_str(&std::mem::take(&mut later.messages));
            self.remarks.append(&mut later.remarks);
            self.files.append(&mut later.files);
        }
    }
}
