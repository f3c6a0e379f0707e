//! What is known of one whole function, computed on demand and kept from pass to pass for as long as it holds.

use std::cell::OnceCell;

use sloyd_ir::{Body, DomTree, Function, Inst};

use crate::test_index::TestIndex;

/// Passes do not declare what they preserve: the editor counts the edits that matter, so none can get it wrong.
#[derive(Default)]
pub struct Analyses {
    flow_version: u64,
    dominators: OnceCell<DomTree>,
    tests: OnceCell<TestIndex>,
}

impl Analyses {
    /// Drops what a change of the control flow has outdated. It must come between such a change and the next question.
    #[inline]
    pub fn refresh(&mut self, body: &Body) {
        if std::mem::replace(&mut self.flow_version, body.flow_version()) != body.flow_version() {
            self.dominators.take();
        }
    }

    /// Also drops what edits leave true but incomplete.
    pub fn start_pass(&mut self, body: &Body) {
        self.refresh(body);
        self.tests.take();
    }

    #[inline]
    pub fn dominators(&self, body: &Body) -> &DomTree {
        assert_eq!(self.flow_version, body.flow_version(), "the control flow has changed since the last refresh");
        self.dominators.get_or_init(|| DomTree::new(body))
    }

    #[inline]
    pub(crate) fn tests(&self, function: Function<'_>) -> &TestIndex {
        self.tests.get_or_init(|| TestIndex::new(function))
    }

    /// Lets facts draw on an instruction that is new or has new operands, if it is a test or an assumption.
    #[inline]
    pub fn notice(&mut self, function: Function<'_>, inst: Inst) {
        if let Some(tests) = self.tests.get_mut() {
            tests.add(function, inst);
        }
    }
}
