//! Redundant extension elimination: an extension or a mask is dropped if its operand has no bits that it would change.
//!
//! Each integer register gets a bound on its significant bits. A first sweep knows nothing of operands, which gives the
//! bounds for backward edges, and a second goes from definitions to uses.

use smallvec::SmallVec;

use super::{Fate, Optimizer};
use crate::mir::{MachineInst, Payload, RegClass};

const UNKNOWN: u8 = 64;

impl<I: Payload> Optimizer<'_, I> {
    pub(super) fn drop_extensions(&mut self) {
        let machine = &*self.machine;
        let is_extension =
            |&index: &usize| self.fates[index] == Fate::Pure && machine.insts[index].payload.unchanged_bits().is_some();
        let extensions: Vec<usize> = (0..machine.insts.len()).filter(is_extension).collect();
        let Some(&last) = extensions.last() else { return };

        let mut bounds = vec![UNKNOWN; machine.vregs.len()];
        for constant in machine.all_vregs().filter(|&value| machine.is_constant(value)) {
            bounds[constant.index()] = machine.payload_of(constant).significant_bits(&[UNKNOWN]);
        }
        let bound_result = |inst: &MachineInst<I>, bounds: &mut [u8]| {
            let operands = machine.operands_of(inst);
            if operands.first().is_some_and(|first| first.is_def && first.reg.class() == RegClass::Int) {
                let given: SmallVec<[u8; 8]> = operands.iter().map(|operand| bounds[operand.reg.index()]).collect();
                bounds[operands[0].reg.index()] = inst.payload.significant_bits(&given);
            }
        };
        let has_cycles = (0..).zip(&machine.blocks).any(|(index, block)| {
            !block.params.is_empty() && block.predecessors.last().is_some_and(|last| last.index() >= index)
        });
        if has_cycles {
            machine.insts.iter().for_each(|inst| bound_result(inst, &mut bounds));
        }
        for block in machine.blocks.iter().take_while(|block| block.insts.start as usize <= last) {
            for (place, &param) in machine.params_of(block).iter().enumerate() {
                let arguments =
                    block.predecessors.iter().map(|from| machine.arguments_of(&machine.blocks[from.index()])[place]);
                let others = arguments.filter(|&argument| argument != param);
                bounds[param.index()] = others.map(|argument| bounds[argument.index()]).max().unwrap_or(UNKNOWN);
            }
            machine.insts_of(block).iter().for_each(|inst| bound_result(inst, &mut bounds));
        }

        for index in extensions {
            let inst = &self.machine.insts[index];
            let source = self.machine.operands_of(inst)[1].reg;
            if inst.payload.unchanged_bits().is_some_and(|kept| bounds[source.index()] <= kept) {
                self.replace(index, source);
            }
        }
    }
}
