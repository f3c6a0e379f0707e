//! Shrink wrapping: only a region of the function has the frame, which is set up on each way in and taken down on each way out.
//!
//! The region is the least set that has the blocks that need the frame, and is closed under these rules. Each takes linear time.
//!
//! - A block on a path between two of its blocks is in it, so that no run has two prologues and no loop has one.
//! - A prologue starts a block and an epilogue ends one. So a join brings its predecessors, and a fork its successors.
//! - A block that only the region leads to is in it, which saves epilogues.
//! - So is one that follows the region, if a local may still be reached while it runs: through a pointer, or by another
//!   thread or a signal handler that it waits for.

use sloyd_ir::DomTree;

use crate::mir::{BlockId, MachineFunction, Payload};

/// A function has at most so many prologues.
const MAX_PROLOGUES: usize = 4;
/// Several must together run no more than this often for each run of one that could stand for them.
const MAX_SHARE: f32 = 0.7;

#[derive(Clone, Copy, Default)]
struct Standing {
    is_inside: bool,
    /// Whether the region leads to it, and whether it leads to the region.
    is_after: bool,
    is_before: bool,
    /// How many of its earlier predecessors are not in the region.
    open_ways: usize,
}

enum Fact {
    Inside,
    After,
    Before,
}

struct Region<'a, I> {
    machine: &'a MachineFunction<I>,
    standings: Vec<Standing>,
}

/// Whether each block has the frame.
pub fn shrink_wrap<I: Payload>(machine: &MachineFunction<I>, needs_frame: &[bool]) -> Vec<bool> {
    let blocks = &machine.blocks;
    let everywhere = || vec![true; blocks.len()];
    // A signal handler may `longjmp` back into the frame from anywhere.
    if needs_frame[0] || !needs_frame.contains(&true) || machine.has_second_returns {
        return everywhere();
    }
    let mut region = Region { machine, standings: Vec::with_capacity(blocks.len()) };
    for (index, block) in blocks.iter().enumerate() {
        let open_ways = block.predecessors.partition_point(|from| from.index() < index);
        region.standings.push(Standing { open_ways, ..Standing::default() });
    }
    region.add((0..blocks.len()).filter(|&index| needs_frame[index]));
    let frequency = |starts: &[BlockId]| starts.iter().map(|start| blocks[start.index()].frequency).sum::<f32>();
    let starts = region.starts();
    if frequency(&starts) > 0.95 {
        return everywhere();
    }
    if starts.len() > 1 {
        let dominators = DomTree::new(machine);
        let above = starts.iter().fold(starts[0], |first, &second| dominators.common_dominator(first, second));
        if starts.len() > MAX_PROLOGUES || frequency(&starts) > MAX_SHARE * frequency(&[above]) {
            region.add([above.index()].into_iter());
        }
    }
    region.standings.iter().map(|standing| standing.is_inside).collect()
}

/// Whether a local whose address has escaped may be accessed while a block runs. A loop need never end.
fn exposes_locals<I: Payload>(machine: &MachineFunction<I>, index: usize) -> bool {
    let block = &machine.blocks[index];
    block.may_synchronize
        || block.successors.iter().any(|next| next.index() <= index)
        || machine.insts_of(block).iter().any(|inst| inst.payload.follows_pointer())
}

impl<I: Payload> Region<'_, I> {
    fn starts(&self) -> Vec<BlockId> {
        let is_inside = |block: &BlockId| self.standings[block.index()].is_inside;
        let inside = (0..self.standings.len()).map(BlockId::new).filter(is_inside);
        inside.filter(|block| !self.machine.blocks[block.index()].predecessors.first().is_some_and(is_inside)).collect()
    }

    fn add(&mut self, blocks: impl Iterator<Item = usize>) {
        let machine = self.machine;
        let mut pending: Vec<(usize, Fact)> = blocks.map(|index| (index, Fact::Inside)).collect();
        while let Some((index, fact)) = pending.pop() {
            let (block, standing) = (&machine.blocks[index], &mut self.standings[index]);
            let known = match fact {
                Fact::Inside => &mut standing.is_inside,
                Fact::After => &mut standing.is_after,
                Fact::Before => &mut standing.is_before,
            };
            if std::mem::replace(known, true) {
                continue;
            }
            if standing.is_after && standing.is_before {
                pending.push((index, Fact::Inside));
            }
            match fact {
                Fact::Before => pending.extend(block.predecessors.iter().map(|from| (from.index(), Fact::Before))),
                Fact::After => {
                    pending.extend(block.successors.iter().map(|next| (next.index(), Fact::After)));
                    if !machine.slots.is_empty() && exposes_locals(machine, index) {
                        pending.push((index, Fact::Inside));
                    }
                }
                Fact::Inside => {
                    pending.extend([(index, Fact::After), (index, Fact::Before)]);
                    if block.predecessors.len() > 1 || block.is_indirect_target {
                        pending.extend(block.predecessors.iter().map(|from| (from.index(), Fact::Inside)));
                    }
                    for next in block.successors.iter().map(|next| next.index()) {
                        self.standings[next].open_ways -= usize::from(index < next);
                        if self.standings[next].open_ways == 0 || block.successors.len() > 1 {
                            pending.push((next, Fact::Inside));
                        }
                    }
                }
            }
        }
    }
}
