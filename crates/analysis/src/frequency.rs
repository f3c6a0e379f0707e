//! Block frequencies, from branch probabilities, by the method of Wu and Larus; and which blocks a profile finds cold.
//!
//! One run is sent through each loop from its header, the inner loops first. The share that comes back, the cyclic
//! probability, says how often the loop repeats. The edges that close a cycle with several entries carry nothing.

use sloyd_ir::{Block, Body, DomTree, Function, Loops, MdKind};

use crate::BranchProbabilities;
use crate::probability::{number, tagged};

/// The most that a loop is taken to repeat.
const MAX_REPEATS: f64 = 4096.0;
/// Counts that together make up all but a millionth of the profile are not cold.
const COLD_CUTOFF: u64 = 999_999;

/// How many times each block runs for one run of its function.
pub struct Frequencies(Vec<f64>);

impl Frequencies {
    pub fn new(body: &Body, dominators: &DomTree, loops: &Loops, probabilities: &BranchProbabilities) -> Self {
        let slots = body.block_slots();
        let mut flow = Flow { body, dominators, probabilities, runs: vec![0.0; slots], repeats: vec![1.0; slots] };
        for each in loops.inner_first() {
            let cyclic = flow.spread(loops.blocks(each));
            flow.repeats[loops.header(each).index()] = 1.0 / (1.0 - cyclic).max(1.0 / MAX_REPEATS);
        }
        flow.spread(dominators.reverse_postorder());
        Self(flow.runs)
    }

    pub fn of(&self, block: Block) -> f64 {
        self.0[block.index()]
    }
}

struct Flow<'a> {
    body: &'a Body,
    dominators: &'a DomTree,
    probabilities: &'a BranchProbabilities,
    runs: Vec<f64>,
    /// For the header of a loop that has been weighed, how often it runs for each entry.
    repeats: Vec<f64>,
}

impl Flow<'_> {
    /// Sends one run through blocks in reverse postorder, and gives the share that comes back to the first.
    fn spread(&mut self, blocks: &[Block]) -> f64 {
        for block in blocks.iter() {
            self.runs[block.index()] = 0.0;
        }
        self.runs[blocks[0].index()] = 1.0;
        let mut returned = 0.0;
        for &block in blocks {
            self.runs[block.index()] *= self.repeats[block.index()];
            let runs = self.runs[block.index()];
            for (to, probability) in self.body.successors(block).zip(self.probabilities.of(block)) {
                if to == blocks[0] {
                    returned += runs * probability;
                } else if !self.dominators.dominates(to, block) {
                    self.runs[to.index()] += runs * probability;
                }
            }
        }
        returned
    }
}

/// How many times the function was entered in the module's profile, and the greatest count that is cold there.
pub(crate) fn profile_counts(function: Function<'_>) -> Option<(u64, u64)> {
    let cx = function.cx;
    let entries =
        number(cx, *tagged(cx, function.global().attachment(MdKind::PROF)?, "function_entry_count")?.first()?)?;
    let summary = cx.md_fields(cx.module_flag("ProfileSummary")?);
    let rows = cx.md_fields(*summary.iter().find_map(|&part| tagged(cx, part, "DetailedSummary"))?.first()?);
    let threshold = rows.iter().find_map(|&row| match *cx.md_fields(row) {
        [cutoff, least, _] if number(cx, cutoff)? >= COLD_CUTOFF => number(cx, least),
        _ => None,
    })?;
    Some((entries, threshold))
}
