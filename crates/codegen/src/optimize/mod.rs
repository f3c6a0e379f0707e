//! Optimization of machine IR, for what lowering repeats or leaves over because it sees one instruction at a time.
//!
//! Each step only notes its decisions, and the function is then written again once.

mod dead_code;
mod extensions;
mod licm;
mod value_numbering;

use crate::mir::{MachineFunction, Payload, RecordOperand, VReg, part};

/// What becomes of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    /// It has effects, or has to do with the flags, and stays as it is.
    Pinned,
    /// It computes one register from others, and stays so far.
    Pure,
    Erased,
    /// It goes to the end of its loop's preheader.
    Hoisted,
}

struct Optimizer<'a, I> {
    machine: &'a mut MachineFunction<I>,
    fates: Vec<Fate>,
    /// By value, the one that stands for it, which stands for itself.
    replacements: Vec<VReg>,
    /// Each hoisted instruction with the block that it goes to, in order of those.
    hoisted: Vec<(u32, u32)>,
    has_changed: bool,
}

pub fn optimize<I: Payload>(machine: &mut MachineFunction<I>) {
    let (fates, replacements) = (first_fates(machine), machine.all_vregs().collect());
    let mut optimizer = Optimizer { machine, fates, replacements, hoisted: Vec::new(), has_changed: false };
    optimizer.drop_extensions();
    optimizer.number_values();
    optimizer.replace_uses();
    optimizer.erase_dead_code();
    optimizer.hoist_invariants();
    if optimizer.has_changed {
        optimizer.rewrite();
    }
}

fn first_fates<I: Payload>(machine: &MachineFunction<I>) -> Vec<Fate> {
    let mut fates = vec![Fate::Pinned; machine.insts.len()];
    let mut are_flags_live = false;
    for (inst, fate) in machine.insts.iter().zip(&mut fates).rev() {
        let traits = inst.payload.traits();
        if traits.is_pure && !are_flags_live && !traits.reads_flags && inst.clobbers.is_empty() {
            let operands = machine.operands_of(inst);
            let has_one_result = operands.first().is_some_and(|first| first.is_def && first.fixed().is_none())
                && operands[1..].iter().all(|operand| !operand.is_def);
            *fate = if has_one_result { Fate::Pure } else { Fate::Pinned };
        }
        are_flags_live = traits.reads_flags || are_flags_live && !traits.writes_flags;
    }
    fates
}

impl<I: Payload> Optimizer<'_, I> {
    /// The result of a pure instruction.
    fn result(&self, inst: usize) -> VReg {
        self.machine.operands[self.machine.insts[inst].operands.start as usize].reg
    }

    fn resolved(&self, mut value: VReg) -> VReg {
        while self.replacements[value.index()] != value {
            value = self.replacements[value.index()];
        }
        value
    }

    /// Erases a pure instruction, whose result is the same as a value that dominates it.
    fn replace(&mut self, inst: usize, by: VReg) {
        let result = self.result(inst);
        self.replacements[result.index()] = self.resolved(by);
        self.fates[inst] = Fate::Erased;
        self.has_changed = true;
    }

    fn replace_uses(&mut self) {
        if !self.has_changed {
            return;
        }
        for index in 0..self.replacements.len() {
            self.replacements[index] = self.resolved(self.replacements[index]);
        }
        let replace = |value: &mut VReg| *value = self.replacements[value.index()];
        for operand in self.machine.operands.iter_mut().filter(|operand| !operand.is_def) {
            replace(&mut operand.reg);
        }
        self.machine.block_values.iter_mut().for_each(replace);
        for operand in self.machine.records.iter_mut().flat_map(|record| &mut record.operands) {
            match operand {
                RecordOperand::Register(value, _) => replace(value),
                RecordOperand::Pair(low, high) => [low, high].into_iter().for_each(replace),
                _ => {}
            }
        }
    }

    fn rewrite(self) {
        let machine = self.machine;
        let (old_insts, old_operands) = (std::mem::take(&mut machine.insts), std::mem::take(&mut machine.operands));
        machine.insts.reserve(old_insts.len());
        machine.operands.reserve(old_operands.len());
        let mut records = machine.records.iter_mut().peekable();
        let mut hoisted = self.hoisted.iter().peekable();
        for (number, block) in (0..).zip(&mut machine.blocks) {
            let first = machine.insts.len() as u32;
            for index in block.insts.clone() {
                while let Some(record) = records.next_if(|record| record.before == index) {
                    record.before = machine.insts.len() as u32;
                }
                let mut append = |index: u32, is_moved: bool| {
                    let mut inst = old_insts[index as usize].clone();
                    let start = machine.operands.len() as u32;
                    machine.operands.extend_from_slice(part(&old_operands, &inst.operands));
                    inst.operands = start..machine.operands.len() as u32;
                    if is_moved {
                        inst.location = Default::default();
                    }
                    machine.insts.push(inst);
                };
                let is_last = index + 1 == block.insts.end;
                while let Some(&(moved, _)) = hoisted.next_if(|&&(_, preheader)| is_last && preheader == number) {
                    append(moved, true);
                }
                if matches!(self.fates[index as usize], Fate::Pinned | Fate::Pure) {
                    append(index, false);
                }
            }
            block.insts = first..machine.insts.len() as u32;
        }
    }
}
