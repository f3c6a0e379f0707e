//! Whether control can flow from one instruction to another, from the SCCs of the CFG.
//!
//! Control never goes from an SCC to an earlier one, and goes anywhere within one. Only between those two cases is the
//! graph searched, for a bounded number of blocks.

use sloyd_ir::{Block, Body, Inst, Sccs};
use smallvec::{SmallVec, smallvec};

const MAX_SEARCHED_BLOCKS: usize = 24;

/// It holds until the control flow changes.
pub struct Reachability(Sccs);

impl Reachability {
    pub fn new(body: &Body) -> Self {
        let successors = |block: usize| body.successors(Block::from_index(block)).map(Block::index);
        Self(Sccs::new(body.block_slots(), [body.entry().index()], successors))
    }

    /// The number of a block's SCC; none if it is unreachable. Edges lead only to numbers that are no higher.
    pub fn component(&self, block: Block) -> Option<usize> {
        self.0.component_of(block.index())
    }

    /// Whether the block may run more than once in one call of its function.
    pub fn is_in_cycle(&self, body: &Body, block: Block) -> bool {
        let Some(component) = self.component(block) else { return true };
        self.0.members(component).len() > 1 || body.successors(block).any(|target| target == block)
    }

    /// False only if `later` never runs after `earlier`.
    pub fn may_reach(&self, body: &Body, earlier: Inst, later: Inst) -> bool {
        let from = body.block_of(earlier);
        let to = body.block_of(later);
        if from == to {
            return body.comes_before(earlier, later) || self.is_in_cycle(body, from);
        }
        let goal = self.component(to);
        let mut found: SmallVec<[Block; MAX_SEARCHED_BLOCKS]> = smallvec![from];
        let mut visited = 0;
        while let Some(&block) = found.get(visited) {
            visited += 1;
            if self.component(block) == goal {
                return true;
            }
            for target in body.successors(block) {
                if self.component(target) >= goal && !found.contains(&target) {
                    if found.len() == MAX_SEARCHED_BLOCKS {
                        return true;
                    }
                    found.push(target);
                }
            }
        }
        false
    }
}
