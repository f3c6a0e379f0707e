//! What a pass is, and what it is given.

use std::collections::BTreeMap;

use sloyd_ir::{Body, DomTree, Editor};

/// A transformation of one function at a time. Each thread makes its own instance, so fields serve as scratch space;
/// but the result for a function must not depend on which functions the instance saw before.
pub trait FunctionPass {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report);
}

/// Options that reach passes from outside the pipeline's text.
#[derive(Default)]
pub struct Settings {
    pub combine: sloyd_combine::Options,
}

/// Facts about one function, computed on demand and kept from pass to pass for as long as they hold.
///
/// Passes do not declare what they preserve: the editor counts the edits that matter, so none can get it wrong.
#[derive(Default)]
pub struct Analyses {
    /// With the version of the control flow that it describes.
    dominators: Option<(u64, DomTree)>,
}

impl Analyses {
    pub fn dominators(&mut self, body: &Body) -> &DomTree {
        self.dominators.take_if(|(version, _)| *version != body.flow_version());
        &self.dominators.get_or_insert_with(|| (body.flow_version(), DomTree::new(body))).1
    }
}

/// What passes have to tell the user.
#[derive(Debug, Default)]
pub struct Report {
    /// Counts by pass and description, for `-stats`.
    pub statistics: BTreeMap<(&'static str, &'static str), u64>,
    /// Traces and warnings, as whole lines. They are shown in module order, whichever thread wrote them.
    pub messages: String,
}

impl Report {
    pub fn count(&mut self, pass: &'static str, what: &'static str, amount: usize) {
        if amount > 0 {
            *self.statistics.entry((pass, what)).or_default() += amount as u64;
        }
    }

    pub(crate) fn append(&mut self, later: Self) {
        later.statistics.into_iter().for_each(|(key, amount)| *self.statistics.entry(key).or_default() += amount);
        self.messages.push_str(&later.messages);
    }
}
