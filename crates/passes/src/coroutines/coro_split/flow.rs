//! Which blocks of a coroutine run after it has been suspended, and in which its frame may be gone.

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::{Blocks, conditional_branch};
use sloyd_ir::{Block, Function, Inst, Intrinsic};

use super::points::Points;
use crate::coroutines::calls_with_id;
use crate::coroutines::shape::Coroutine;

/// Each table is by block. A block that is added later is in none.
pub struct Flow {
    /// Where a part starts.
    entries: Vec<bool>,
    /// Where a part may get to.
    in_parts: Vec<bool>,
    /// Where the frame may have been freed, by this thread or by one that has resumed the coroutine.
    exposed: Vec<bool>,
    /// The first instruction after which that is so, though it may not be at the start.
    exposing: FxHashMap<Block, Inst>,
    /// Where the ramp gets to from an `llvm.coro.end` at which the parts return.
    after_end: Vec<bool>,
}

impl Flow {
    pub fn new(function: Function<'_>, coroutine: Coroutine, points: &Points) -> Self {
        let table = || vec![false; function.block_slots()];
        let (mut entries, mut in_parts, mut exposed, mut returns) = (table(), table(), table(), table());
        for &last in points.ends.iter().chain(&points.transfers) {
            returns[function.block_of(last).index()] = true;
        }
        let mut starts = Vec::new();
        for suspend in &points.suspends {
            starts.extend((!suspend.is_final).then_some(suspend.resumed));
            starts.push(suspend.destroyed);
        }
        starts.iter().for_each(|start| entries[start.index()] = true);
        mark(&mut in_parts, starts, |block| match conditional_branch(&function, block) {
            _ if returns[block.index()] => Blocks::new(),
            Some((condition, [_, in_part])) if is_in_ramp(function, condition.as_inst()) => {
                [in_part].into_iter().collect()
            }
            _ => function.successors(block).collect(),
        });

        let frees = calls_with_id(function, coroutine.id, Intrinsic::CoroFree);
        let mut starts: Vec<Block> = points.suspends.iter().map(|suspend| suspend.suspended).collect();
        starts.extend(frees.iter().flat_map(|&free| function.body.successors(function.block_of(free))));
        mark(&mut exposed, starts, |block| function.successors(block).collect());
        let mut between = table();
        for suspend in &points.suspends {
            let [first, last] = [suspend.save, suspend.call].map(|inst| function.block_of(inst));
            if first != last {
                mark(&mut between, vec![last], |block| {
                    function.predecessors(block).filter(|&from| from != first).collect()
                });
            }
        }
        exposed.iter_mut().zip(between).for_each(|(is_exposed, is_between)| *is_exposed |= is_between);
        let mut exposing: FxHashMap<Block, Inst> = FxHashMap::default();
        for inst in points.suspends.iter().map(|suspend| suspend.save).chain(frees) {
            let first = exposing.entry(function.block_of(inst)).or_insert(inst);
            if function.comes_before(inst, *first) {
                *first = inst;
            }
        }

        let mut after_end = table();
        let starts = points.ends.iter().flat_map(|&end| function.body.successors(function.block_of(end))).collect();
        mark(&mut after_end, starts, |block| function.successors(block).collect());
        Self { entries, in_parts, exposed, exposing, after_end }
    }

    pub fn is_entry(&self, block: Block) -> bool {
        self.entries.get(block.index()) == Some(&true)
    }

    pub fn is_in_part(&self, block: Block) -> bool {
        self.in_parts.get(block.index()) == Some(&true)
    }

    pub fn is_after_end(&self, block: Block) -> bool {
        self.after_end.get(block.index()) == Some(&true)
    }

    /// Whether the frame may be gone at the start of a block.
    pub fn is_exposed(&self, block: Block) -> bool {
        self.exposed.get(block.index()) == Some(&true)
    }

    /// The save or the `llvm.coro.free` in a block from which on the frame may be gone.
    pub fn exposing(&self, block: Block) -> Option<Inst> {
        self.exposing.get(&block).copied()
    }

    pub fn is_exposed_at(&self, function: Function<'_>, inst: Inst) -> bool {
        let block = function.block_of(inst);
        self.is_exposed(block) || self.exposing(block).is_some_and(|first| function.comes_before(first, inst))
    }
}

fn is_in_ramp(function: Function<'_>, condition: Option<Inst>) -> bool {
    condition.is_some_and(|condition| function.intrinsic(condition) == Some(Intrinsic::CoroIsInRamp))
}

/// Marks all that can be reached from `pending`.
fn mark(marks: &mut [bool], mut pending: Vec<Block>, neighbours: impl Fn(Block) -> Blocks) {
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut marks[block.index()], true) {
            pending.extend(neighbours(block));
        }
    }
}
