//! Shrink wrapping: the frame is set up in the nearest common dominator of the blocks that need it, outside any loop, and
//! taken down wherever control leaves what that block dominates.

use sloyd_ir::DomTree;

use crate::mir::{BlockId, MachineFunction};

/// Whether each block has the frame. The first that has sets it up.
pub fn shrink_wrap<I>(machine: &MachineFunction<I>, needs_frame: &[bool]) -> Vec<bool> {
    let blocks = &machine.blocks;
    if needs_frame[0] || !needs_frame.contains(&true) {
        return vec![true; blocks.len()];
    }
    let dominators = DomTree::new(machine);
    let needing = (0..blocks.len()).filter(|&index| needs_frame[index]).map(BlockId::new);
    let mut save = needing.reduce(|first, second| dominators.common_dominator(first, second)).expect("one needs it");
    // A block is on a cycle only if a backward edge spans it.
    let mut is_spanned = Vec::with_capacity(blocks.len());
    let mut end = 0;
    for (index, block) in blocks.iter().enumerate() {
        end = block.predecessors.iter().map(|from| from.index() + 1).fold(end, usize::max);
        is_spanned.push(index < end);
    }
    let is_unfit = |save: BlockId| is_spanned[save.index()] || blocks[save.index()].is_indirect_target;
    while let Some(above) = dominators.idom(save).filter(|_| is_unfit(save)) {
        save = above;
    }
    // It saves nothing if that block nearly always runs.
    if blocks[save.index()].frequency > 0.95 {
        save = BlockId::new(0);
    }
    (0..blocks.len()).map(|index| dominators.dominates(save, BlockId::new(index))).collect()
}
