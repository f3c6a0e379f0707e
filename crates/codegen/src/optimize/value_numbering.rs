//! Local value numbering, over blocks that follow their only predecessor. Nothing is reused across a call or from far
//! away, where keeping it would cost more than computing it again.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::{Fate, Optimizer};
use crate::mir::{Payload, VReg};

/// So many instructions back a result may be reused from.
const REACH: usize = 96;
/// The table is direct-mapped, so a collision only loses an entry.
const TABLE_SIZE: usize = 256;

impl<I: Payload> Optimizer<'_, I> {
    pub(super) fn number_values(&mut self) {
        // The first instruction is never pure, so zero is no entry.
        let mut table = [0_u32; TABLE_SIZE];
        let mut horizon = 1;
        for number in 0..self.machine.blocks.len() {
            let block = &self.machine.blocks[number];
            if !matches!(block.predecessors[..], [only] if only.index() + 1 == number) {
                horizon = horizon.max(block.insts.start as usize);
            }
            for index in block.insts.start as usize..block.insts.end as usize {
                if !self.machine.insts[index].clobbers.is_empty() {
                    horizon = index;
                }
                if self.fates[index] != Fate::Pure {
                    continue;
                }
                let entry = &mut table[self.hash_of(index) as usize % TABLE_SIZE];
                let earlier = *entry as usize;
                if earlier >= horizon && index - earlier <= REACH && self.are_congruent(earlier, index) {
                    self.replace(index, self.result(earlier));
                } else {
                    *entry = index as u32;
                }
            }
        }
    }

    fn inputs(&self, inst: usize) -> impl Iterator<Item = VReg> {
        self.machine.operands_of(&self.machine.insts[inst])[1..].iter().map(|operand| self.resolved(operand.reg))
    }

    fn hash_of(&self, inst: usize) -> u64 {
        let mut hasher = FxHasher::default();
        self.machine.insts[inst].payload.hash(&mut hasher);
        self.inputs(inst).for_each(|input| input.hash(&mut hasher));
        hasher.finish()
    }

    fn are_congruent(&self, first: usize, second: usize) -> bool {
        let machine = &*self.machine;
        machine.insts[first].payload == machine.insts[second].payload
            && self.inputs(first).eq(self.inputs(second))
            && machine.bytes(self.result(first)) == machine.bytes(self.result(second))
    }
}
