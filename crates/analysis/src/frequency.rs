//! How often blocks run, from the weights of branches, and which of them a profile shows to be cold.
//!
//! A loop's blocks are weighed once from its header, the inner loops first. What comes back to the header says how
//! often the loop repeats. The edges that close a cycle with several entries carry nothing.

use sloyd_ir::{Block, Context, DomTree, Function, Inst, Md, MdKind};

use crate::Loops;

/// The most that a loop is taken to repeat.
const MAX_REPEATS: f64 = 4096.0;
/// The weights of staying in a loop and of leaving it, where a branch has none.
const STAY_AND_LEAVE: [f64; 2] = [31.0, 1.0];
/// Counts that together make up all but a millionth of the profile are not cold.
const COLD_CUTOFF: u64 = 999_999;

/// How many times each block runs for one run of its function.
pub struct Frequencies(Vec<f64>);

impl Frequencies {
    pub fn new(function: Function<'_>, dominators: &DomTree, loops: &Loops) -> Self {
        let mut flow = Flow {
            function,
            loops,
            runs: vec![0.0; function.block_slots()],
            repeats: vec![1.0; function.block_slots()],
        };
        for each in loops.inner_first() {
            let returned = flow.spread(loops.blocks(each), dominators);
            flow.repeats[loops.header(each).index()] = 1.0 / (1.0 - returned).max(1.0 / MAX_REPEATS);
        }
        flow.spread(dominators.reverse_postorder(), dominators);
        Self(flow.runs)
    }

    pub fn of(&self, block: Block) -> f64 {
        self.0[block.index()]
    }
}

struct Flow<'a> {
    function: Function<'a>,
    loops: &'a Loops,
    runs: Vec<f64>,
    /// For the header of a loop that has been weighed, how often it runs for each entry.
    repeats: Vec<f64>,
}

impl Flow<'_> {
    /// Sends one run through blocks in reverse postorder, and gives the share that comes back to the first.
    fn spread(&mut self, blocks: &[Block], dominators: &DomTree) -> f64 {
        blocks.iter().for_each(|block| self.runs[block.index()] = 0.0);
        self.runs[blocks[0].index()] = 1.0;
        let mut returned = 0.0;
        for &block in blocks {
            self.runs[block.index()] *= self.repeats[block.index()];
            let weights = self.weights(block);
            let share = self.runs[block.index()] / weights.iter().sum::<f64>();
            for (to, weight) in self.function.successors(block).zip(weights) {
                if to == blocks[0] {
                    returned += share * weight;
                } else if !dominators.dominates(to, block) {
                    self.runs[to.index()] += share * weight;
                }
            }
        }
        returned
    }

    fn weights(&self, block: Block) -> Vec<f64> {
        let function = self.function;
        let stated = function.terminator(block).and_then(|branch| branch_weights(function, branch));
        if let Some(stated) = stated.filter(|stated| stated.iter().any(|&weight| weight > 0)) {
            return stated.into_iter().map(|weight| weight as f64).collect();
        }
        let leaves = |to| self.loops.innermost(block).is_some_and(|around| !self.loops.contains(around, to));
        function.successors(block).map(|to| STAY_AND_LEAVE[usize::from(leaves(to))]).collect()
    }
}

fn number(cx: &Context, md: Md) -> Option<u64> {
    cx.md_int(md)?.to_u64()
}

/// The weight of each edge of a terminator, or of each arm of a `select`.
pub fn branch_weights(function: Function<'_>, inst: Inst) -> Option<Vec<u64>> {
    let fields = tagged(function.cx, function.attachment(inst, MdKind::PROF)?, "branch_weights")?;
    let weights: Vec<u64> = fields.iter().filter_map(|&weight| number(function.cx, weight)).collect();
    let edges = function.operands(inst).iter().filter(|operand| operand.as_block().is_some()).count();
    (weights.len() == if function[inst].opcode.is_terminator() { edges } else { 2 }).then_some(weights)
}

/// The fields of a node after the first, if that is this string.
fn tagged<'a>(cx: &'a Context, node: Md, tag: &str) -> Option<&'a [Md]> {
    let (&first, rest) = cx.md_fields(node).split_first()?;
    (cx.md_string(first)? == tag.as_bytes()).then_some(rest)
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
