//! Moves an instruction into the one block that uses it, so that other paths do not pay for it.

use sloyd_analysis::Effects;
use sloyd_ir::{Block, Inst};
use sloyd_transform::move_down;

use crate::combiner::Combiner;

const MAX_USES: usize = 32;
/// How many instructions a run may sink, besides one for every eight that the function has.
const FREE_MOVES: usize = 256;

impl Combiner<'_, '_> {
    #[inline]
    pub fn try_sink(&mut self, inst: Inst) -> bool {
        let Some(target) = self.only_using_block(inst).filter(|&target| self.may_sink(inst, target)) else {
            return false;
        };
        // A chain of values through a chain of blocks moves down one block at a time, which is quadratic.
        if self.report.sunk as usize >= FREE_MOVES + self.inst_slots() / 8 {
            return false;
        }
        let dominators = self.analyses.dominators(self.editor);
        move_down(self.editor, dominators, inst, target);
        for index in 0..self.operands(inst).len() {
            if let Some(operand) = self.operand(inst, index).as_inst() {
                self.revisit(operand);
            }
        }
        true
    }

    #[inline]
    fn only_using_block(&self, inst: Inst) -> Option<Block> {
        let mut blocks = self.uses(inst).map(|slot| self.use_block(slot));
        let target = blocks.next().filter(|&target| target != self.block_of(inst))?;
        if !blocks.by_ref().take(MAX_USES).all(|block| block == target) || blocks.next().is_some() {
            return None;
        }
        Some(target)
    }

    fn may_sink(&self, inst: Inst, target: Block) -> bool {
        let function = self.function();
        let source = self.block_of(inst);
        let follows_directly = self.predecessors(target).all(|from| from == source);
        // Either way the target runs no more often than the source.
        if !follows_directly && self.successors(target).next().is_some()
            || !self.facts().dominators().is_reachable(target)
        {
            return false;
        }
        if !function.may_move(inst) || self.first_insertion_point(target).is_none() {
            return false;
        }
        let mut later = std::iter::successors(self.next(inst), |&inst| self.next(inst));
        // Even an invariant load stays above a write, which may free what it reads.
        !function.may_read_memory(inst) || follows_directly && !later.any(|other| function.may_write_memory(other))
    }
}
