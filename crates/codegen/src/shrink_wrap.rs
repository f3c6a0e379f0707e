//! Shrink wrapping: the frame is set up in the nearest common dominator of the blocks that need it, outside any loop, and
//! taken down wherever control leaves what that block dominates.

use sloyd_ir::DomTree;

use crate::mir::{BlockId, MachineFunction, Payload};

/// So many blocks are tried before the entry is taken.
const MAX_TRIES: usize = 3;

/// Whether each block has the frame. The first that has sets it up.
pub fn shrink_wrap<I: Payload>(machine: &MachineFunction<I>, needs_frame: &[bool]) -> Vec<bool> {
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
    for tries in 1.. {
        while let Some(above) = dominators.idom(save).filter(|_| is_unfit(save)) {
            save = above;
        }
        let Some(stray) = stray_access(machine, &dominators, save) else { break };
        save = if tries == MAX_TRIES { BlockId::new(0) } else { dominators.common_dominator(save, stray) };
    }
    // It saves nothing if that block nearly always runs.
    if blocks[save.index()].frequency > 0.95 {
        save = BlockId::new(0);
    }
    (0..blocks.len()).map(|index| dominators.dominates(save, BlockId::new(index))).collect()
}

/// A block that comes after the frame is taken down, and may still reach one of its locals through a pointer.
fn stray_access<I: Payload>(
    machine: &MachineFunction<I>,
    dominators: &DomTree<BlockId>,
    save: BlockId,
) -> Option<BlockId> {
    if machine.slots.is_empty() || save.index() == 0 {
        return None;
    }
    let (mut pending, mut is_seen) = (vec![save], vec![false; machine.blocks.len()]);
    while let Some(id) = pending.pop() {
        let block = &machine.blocks[id.index()];
        if !dominators.dominates(save, id) && machine.insts_of(block).iter().any(|inst| inst.payload.follows_pointer())
        {
            return Some(id);
        }
        pending.extend(block.successors.iter().filter(|next| !std::mem::replace(&mut is_seen[next.index()], true)));
    }
    None
}
