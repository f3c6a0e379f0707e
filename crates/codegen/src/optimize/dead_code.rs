//! Dead code elimination by mark and sweep, of pure instructions and of block parameters. Selection cannot tell that a phi is
//! dead, nor which parts of an aggregate it needs.

use std::ops::Range;

use super::{Fate, Optimizer};
use crate::mir::{Payload, VReg};

#[derive(Clone, Copy)]
enum Origin {
    /// It is a constant, or is known to be live.
    Settled,
    Inst(u32),
    Param {
        block: u32,
        place: u32,
    },
}

impl<I: Payload> Optimizer<'_, I> {
    pub(super) fn erase_dead_code(&mut self) {
        let origins = self.mark();
        let is_live = |value: VReg| matches!(origins[value.index()], Origin::Settled);
        for index in 0..self.fates.len() {
            if self.fates[index] == Fate::Pure && !is_live(self.result(index)) {
                self.fates[index] = Fate::Erased;
                self.has_changed = true;
            }
        }
        let machine = &mut *self.machine;
        for number in 0..machine.blocks.len() {
            if machine.params_of(&machine.blocks[number]).iter().all(|&param| is_live(param)) {
                continue;
            }
            let is_kept: Vec<bool> =
                machine.params_of(&machine.blocks[number]).iter().map(|&param| is_live(param)).collect();
            retain(&mut machine.block_values, &mut machine.blocks[number].params, &is_kept);
            for from in machine.blocks[number].predecessors.clone() {
                retain(&mut machine.block_values, &mut machine.blocks[from.index()].arguments, &is_kept);
            }
        }
    }

    /// By value. Only the live ones are settled.
    fn mark(&self) -> Vec<Origin> {
        let machine = &*self.machine;
        let mut origins = vec![Origin::Settled; machine.vregs.len()];
        for (block, data) in (0..).zip(&machine.blocks) {
            for (place, param) in (0..).zip(machine.params_of(data)) {
                origins[param.index()] = Origin::Param { block, place };
            }
        }
        for index in (0..self.fates.len()).filter(|&index| self.fates[index] == Fate::Pure) {
            origins[self.result(index).index()] = Origin::Inst(index as u32);
        }
        let inputs = |inst: usize| {
            let operands = machine.operands_of(&machine.insts[inst]);
            operands.iter().filter(|operand| !operand.is_def).map(|operand| operand.reg)
        };
        let mut pending = Vec::new();
        for root in (0..self.fates.len()).filter(|&index| self.fates[index] == Fate::Pinned) {
            pending.extend(inputs(root));
            while let Some(value) = pending.pop() {
                match std::mem::replace(&mut origins[value.index()], Origin::Settled) {
                    Origin::Settled => {}
                    Origin::Inst(inst) => pending.extend(inputs(inst as usize)),
                    Origin::Param { block, place } => {
                        for from in &machine.blocks[block as usize].predecessors {
                            pending.push(machine.arguments_of(&machine.blocks[from.index()])[place as usize]);
                        }
                    }
                }
            }
        }
        origins
    }
}

fn retain(pool: &mut [VReg], range: &mut Range<u32>, is_kept: &[bool]) {
    let mut end = range.start;
    for (index, _) in range.clone().zip(is_kept).filter(|&(_, &is_kept)| is_kept) {
        pool[end as usize] = pool[index as usize];
        end += 1;
    }
    range.end = end;
}
