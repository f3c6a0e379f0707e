//! What is known of one whole function, computed on demand and kept from pass to pass for as long as it holds.

use std::cell::{Cell, OnceCell};

use sloyd_ir::{AttrKind, Block, Body, DomTree, Function, Inst};

use crate::facts::RecentBits;
use crate::frequency::profile_counts;
use crate::scev::{ScalarEvolution, ScevCache};
use crate::test_index::TestIndex;
use crate::{AliasCache, BranchProbabilities, Frequencies, Loops, Reachability};

/// Passes do not declare what they preserve: the editor counts the edits that matter, so none can get it wrong.
#[derive(Default)]
pub struct Analyses {
    flow_version: u64,
    ignores_flow: bool,
    dominators: OnceCell<DomTree>,
    loops: OnceCell<Loops>,
    probabilities: OnceCell<BranchProbabilities>,
    frequencies: OnceCell<Frequencies>,
    reachability: OnceCell<Reachability>,
    tests: OnceCell<TestIndex>,
    scev: Cell<Option<Box<ScevCache>>>,
    /// The version of the body at the start of the last pass.
    pass_version: u64,
    /// The version at which the loops were last brought to their canonical form.
    pub canonical_loops_version: Option<u64>,
    pub(crate) alias_cache: AliasCache,
    pub(crate) recent_bits: OnceCell<Box<RecentBits>>,
}

impl Analyses {
    /// For a pass that changes the control flow as it asks: facts then rest on the definitions of values alone.
    pub fn without_flow() -> Self {
        Self { ignores_flow: true, ..Self::default() }
    }

    #[inline]
    pub(crate) fn knows_flow(&self) -> bool {
        !self.ignores_flow
    }

    /// Whether dominators and the like may be asked for.
    #[inline]
    pub(crate) fn has_current_flow(&self, body: &Body) -> bool {
        !self.ignores_flow && self.flow_version == body.flow_version()
    }

    /// Drops what a change of the control flow has outdated. It must come between such a change and the next question.
    #[inline]
    pub fn refresh(&mut self, body: &Body) {
        if std::mem::replace(&mut self.flow_version, body.flow_version()) != body.flow_version() {
            self.dominators.take();
            self.loops.take();
            self.scev.take();
            self.probabilities.take();
            self.frequencies.take();
            self.reachability.take();
        }
    }

    /// Also drops what edits leave true but incomplete.
    pub fn start_pass(&mut self, body: &Body) {
        self.refresh(body);
        if std::mem::replace(&mut self.pass_version, body.version()) != body.version() {
            self.tests.take();
            self.probabilities.take();
            self.frequencies.take();
        }
        self.alias_cache.start_pass();
    }

    #[inline]
    pub fn dominators(&self, body: &Body) -> &DomTree {
        assert_eq!(self.flow_version, body.flow_version(), "the control flow has changed since the last refresh");
        self.dominators.get_or_init(|| DomTree::new(body))
    }

    pub fn loops(&self, body: &Body) -> &Loops {
        let dominators = self.dominators(body);
        self.loops.get_or_init(|| Loops::new(body, dominators))
    }

    pub fn reachability(&self, body: &Body) -> &Reachability {
        assert_eq!(self.flow_version, body.flow_version(), "the control flow has changed since the last refresh");
        self.reachability.get_or_init(|| Reachability::new(body))
    }

    pub fn probabilities(&self, function: Function<'_>) -> &BranchProbabilities {
        let dominators = self.dominators(&function);
        let loops = self.loops(&function);
        self.probabilities.get_or_init(|| BranchProbabilities::new(function, dominators, loops))
    }

    pub fn frequencies(&self, function: Function<'_>) -> &Frequencies {
        let dominators = self.dominators(&function);
        let loops = self.loops(&function);
        self.frequencies.get_or_init(|| Frequencies::new(&function, dominators, loops, self.probabilities(function)))
    }

    /// Puts questions to scalar evolution, whose answers are kept until the function changes in any way.
    pub fn with_scev<T>(&self, function: Function<'_>, ask: impl FnOnce(&mut ScalarEvolution<'_>) -> T) -> T {
        let mut cache = self.take_scev(&function);
        let answer = ask(&mut cache.scev(crate::Facts::new(function, self)));
        self.restore_scev(cache);
        answer
    }

    /// Hands out what scalar evolution knows, for a pass that edits between its questions.
    pub fn take_scev(&self, body: &Body) -> Box<ScevCache> {
        if let Some(cache) = self.scev.take()
            && cache.version == body.version()
        {
            return cache;
        }
        let mut cache = Box::<ScevCache>::default();
        cache.version = body.version();
        cache
    }

    /// This is always safe: a cache that has seen an edit is never handed out again.
    pub fn restore_scev(&self, cache: Box<ScevCache>) {
        self.scev.set(Some(cache));
    }

    /// Hands out the dominators and the loops, to be updated along with the CFG.
    pub fn take_cfg(&mut self, body: &Body) -> (DomTree, Loops) {
        self.refresh(body);
        self.loops(body);
        (self.dominators.take().expect("loops need them"), self.loops.take().expect("they were just asked for"))
    }

    /// Takes back dominators and loops that are true of the body as it now is.
    pub fn restore_cfg(&mut self, body: &Body, mut dominators: DomTree, mut loops: Loops) {
        if self.flow_version != body.flow_version() {
            dominators.renumber(body);
            loops.renumber(&dominators);
        }
        self.refresh(body);
        self.dominators = dominators.into();
        self.loops = loops.into();
    }

    /// Panics if the dominators or the loops that are kept differ from fresh ones.
    pub fn verify(&mut self, body: &Body) {
        self.refresh(body);
        let Some(dominators) = self.dominators.get() else { return };
        let fresh = DomTree::new(body);
        assert_eq!(dominators.first_difference(&fresh), None, "the dominator tree is stale at this block");
        if let Some(loops) = self.loops.get() {
            assert_eq!(loops.first_difference(&Loops::new(body, &fresh)), None, "the loops are stale at this block");
        }
    }

    /// Whether code here should be small rather than fast: because the function says so, or the profile finds it cold.
    pub fn prefers_small_code(&self, function: Function<'_>, block: Block) -> bool {
        let is_cold = |(entries, threshold): (u64, u64)| {
            entries as f64 * self.frequencies(function).of(block) <= threshold as f64
        };
        [AttrKind::OptSize, AttrKind::MinSize].into_iter().any(|kind| function.has_attr(kind))
            || profile_counts(function).is_some_and(is_cold)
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
