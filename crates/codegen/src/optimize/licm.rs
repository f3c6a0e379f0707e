//! Loop-invariant code motion, of vector instructions out of loops of one block. They come from the expansion of what the
//! processor lacks, as when one factor of a product is a splat. Integers are left alone, since their registers are scarce.

use super::{Fate, Optimizer};
use crate::mir::{BlockId, Payload, RegClass};

impl<I: Payload> Optimizer<'_, I> {
    pub(super) fn hoist_invariants(&mut self) {
        if self.machine.has_second_returns {
            return;
        }
        // By value, the last loop that was found to change it.
        let mut varies_in = Vec::new();
        for header in 0..self.machine.blocks.len() {
            let Some(preheader) = self.preheader(header) else { continue };
            let (machine, block) = (&*self.machine, &self.machine.blocks[header]);
            varies_in.resize(machine.vregs.len(), usize::MAX);
            machine.params_of(block).iter().for_each(|param| varies_in[param.index()] = header);
            for index in block.insts.clone() {
                let (operands, fate) =
                    (machine.operands_of(&machine.insts[index as usize]), self.fates[index as usize]);
                if fate == Fate::Pure
                    && operands[0].reg.class() == RegClass::Float
                    && operands[1..].iter().all(|operand| varies_in[operand.reg.index()] != header)
                {
                    self.fates[index as usize] = Fate::Hoisted;
                    self.hoisted.push((index, preheader.index() as u32));
                    self.has_changed = true;
                    continue;
                }
                for result in operands.iter().filter(|operand| operand.is_def) {
                    varies_in[result.reg.index()] = header;
                }
            }
        }
        self.hoisted.sort_by_key(|&(_, preheader)| preheader);
    }

    /// The one way into a block that otherwise only leads back to itself.
    fn preheader(&self, header: usize) -> Option<BlockId> {
        let blocks = &self.machine.blocks;
        let [entering, back] = blocks[header].predecessors[..] else { return None };
        let is_loop = entering.index() < header && blocks[back.index()].predecessors[..] == [BlockId::new(header)];
        is_loop.then_some(entering)
    }
}
