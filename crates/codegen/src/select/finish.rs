//! The end of selection: blocks are put in order, instructions turned forwards, and aliases resolved.

use sloyd_ir::{Block, Loop, Loops, Tracked, Value};
use smallvec::SmallVec;

use super::builder::{Builder, NONE};
use super::parts::{I128, is_single};
use crate::mir::{BlockId, MachineBlock, MachineFunction, MachineRecord, Operand, RecordOperand, VReg, VRegData, part};

/// Gives the registers that are left dense numbers, in order of appearance.
struct Numbering {
    numbers: Vec<u32>,
    vregs: Vec<VRegData>,
}

impl<I: Clone> Builder<'_, I> {
    pub fn finish(mut self) -> MachineFunction<I> {
        let order = self.block_order();
        let mut positions = vec![BlockId::INVALID; self.blocks.len()];
        for (position, &block) in order.iter().enumerate() {
            positions[block] = BlockId::new(position);
        }
        let mut numbering =
            Numbering { numbers: vec![NONE; self.regs.len()], vregs: Vec::with_capacity(self.regs.len() / 2) };
        let mut machine = MachineFunction {
            blocks: Vec::with_capacity(order.len()),
            insts: Vec::with_capacity(self.reversed.len()),
            operands: Vec::with_capacity(self.operands.len()),
            block_values: Vec::with_capacity(self.block_values.len()),
            vregs: Vec::new(),
            constants: std::mem::take(&mut self.constants),
            widest: [8, 16],
            slots: std::mem::take(&mut self.slots),
            jump_tables: std::mem::take(&mut self.jump_tables),
            block_addresses: Vec::new(),
            records: Vec::new(),
            has_second_returns: self.has_second_returns,
        };
        let mut records = Vec::new();
        for &index in &order {
            let draft = std::mem::take(&mut self.blocks[index]);
            let first = machine.insts.len() as u32;
            let from = self.records.partition_point(|&(position, _)| position <= draft.insts.start);
            let to = self.records.partition_point(|&(position, _)| position <= draft.insts.end);
            for &(position, record) in self.records[from..to].iter().rev() {
                records.push((first + draft.insts.end - position, record));
            }
            let block = self.copy_block(draft, &positions, &mut numbering, &mut machine);
            machine.blocks.push(block);
        }
        for index in 0..machine.blocks.len() {
            for successor in machine.blocks[index].successors.clone() {
                machine.blocks[successor.index()].predecessors.push(BlockId::new(index));
            }
        }
        for target in machine.jump_tables.iter_mut().flatten() {
            *target = positions[target.index()];
        }
        self.add_block_addresses(&positions, &mut machine);
        for data in &numbering.vregs {
            machine.widest[data.class as usize] = machine.widest[data.class as usize].max(data.bytes);
        }
        machine.vregs = std::mem::take(&mut numbering.vregs);
        for (before, record) in records {
            let record = self.function.record(record);
            let values = match record.value {
                Tracked::Md(_) => &[],
                tracked => self.function.tracked_values(tracked),
            };
            let mut operands: SmallVec<_> = values.iter().map(|&value| self.describe(value, &numbering)).collect();
            if let Tracked::Md(md) = record.value
                && !md.is_null()
            {
                operands.push(md.as_const().map_or(RecordOperand::Unavailable, RecordOperand::Const));
            }
            let (kind, variable, expression, location) =
                (record.kind, record.variable, record.expression, record.location);
            machine.records.push(MachineRecord { before, kind, variable, expression, location, operands });
        }
        machine
    }

    fn copy_block(
        &mut self,
        mut block: MachineBlock,
        positions: &[BlockId],
        numbering: &mut Numbering,
        machine: &mut MachineFunction<I>,
    ) -> MachineBlock {
        for values in [&mut block.params, &mut block.arguments] {
            let start = machine.block_values.len() as u32;
            for index in values.clone() {
                machine.block_values.push(self.renumber(self.block_values[index as usize], numbering));
            }
            *values = start..machine.block_values.len() as u32;
        }
        let first = machine.insts.len() as u32;
        for index in block.insts.clone().rev() {
            let mut inst = self.reversed[index as usize].clone();
            let start = machine.operands.len() as u32;
            for index in inst.operands {
                let old = self.operands[index as usize];
                let reg = self.renumber(old.reg, numbering);
                machine.operands.push(Operand { reg, ..old });
            }
            inst.operands = start..machine.operands.len() as u32;
            machine.insts.push(inst);
        }
        block.insts = first..machine.insts.len() as u32;
        for successor in &mut block.successors {
            *successor = positions[successor.index()];
        }
        block
    }

    fn resolve(&self, mut number: usize) -> usize {
        while self.regs[number].alias != NONE {
            number = self.regs[number].alias as usize;
        }
        number
    }

    fn renumber(&mut self, reg: VReg, numbering: &mut Numbering) -> VReg {
        let root = self.resolve(reg.index());
        let mut link = reg.index();
        while link != root {
            link = std::mem::replace(&mut self.regs[link].alias, root as u32) as usize;
        }
        if numbering.numbers[root] == NONE {
            numbering.numbers[root] = numbering.vregs.len() as u32;
            numbering.vregs.push(self.regs[root].data);
        }
        VReg::new(numbering.numbers[root] as usize, reg.class())
    }

    /// This only looks, so that debug records change no code.
    fn describe(&self, value: Value, numbering: &Numbering) -> RecordOperand {
        if let Some(constant) = value.as_const() {
            let is_unknown = self.function.cx.is_undef_or_poison(constant);
            return if is_unknown { RecordOperand::Unavailable } else { RecordOperand::Const(constant) };
        }
        if let Some(object) = self.frame_object(value) {
            return RecordOperand::Address(object);
        }
        let first = self.first_reg(value);
        let reg = |part: usize| {
            let root = self.resolve(first as usize + part);
            let number = numbering.numbers[root];
            (number != NONE).then(|| VReg::new(number as usize, self.regs[root].data.class))
        };
        let ty = self.function.type_of(value);
        if first == NONE {
            RecordOperand::Unavailable
        } else if is_single(ty) {
            let width = self.function.cx.bit_size(ty).map_or(0, |size| size.min as u32);
            reg(0).map_or(RecordOperand::Unavailable, |reg| RecordOperand::Register(reg, width))
        } else if ty == I128
            && let (Some(low), Some(high)) = (reg(0), reg(1))
        {
            RecordOperand::Pair(low, high)
        } else {
            RecordOperand::Unavailable
        }
    }

    fn add_block_addresses(&self, positions: &[BlockId], machine: &mut MachineFunction<I>) {
        let mut entrances = Vec::new();
        for block in self.function.blocks() {
            let Some(token) = self.function.token_for_block(block) else { continue };
            if entrances.is_empty() {
                entrances = positions[..self.function.block_slots()].to_vec();
                for &(target, edge) in &self.computed_edges {
                    entrances[target.index()] = positions[edge.index()];
                }
            }
            // Nothing jumps to a block that cannot be reached, so any address will do.
            let entrance = entrances[block.index()];
            machine
                .block_addresses
                .push((token, if entrance == BlockId::INVALID { BlockId::new(0) } else { entrance }));
        }
    }

    /// An edge's block comes just before its target, or if it leads backwards, just after its source.
    fn block_order(&self) -> Vec<usize> {
        let reachable = self.dominators.reverse_postorder();
        let mut sources = Vec::with_capacity(reachable.len());
        match self.analyses {
            Some(analyses) => keep_loops_together(analyses.loops(&self.function), reachable, &mut sources),
            None => sources.extend(reachable),
        }
        let mut waiting: Vec<SmallVec<[u32; 2]>> = vec![SmallVec::new(); self.function.block_slots()];
        let mut is_placed = vec![false; self.function.block_slots()];
        let mut order = Vec::with_capacity(self.blocks.len());
        for source in sources {
            order.extend(waiting[source.index()].iter().map(|&edge| edge as usize));
            order.push(source.index());
            is_placed[source.index()] = true;
            for successor in &self.blocks[source.index()].successors {
                let edge = &self.blocks[successor.index()];
                if !edge.is_edge {
                    continue;
                }
                let target = edge.successors[0].index();
                if is_placed[target] {
                    order.push(successor.index());
                } else {
                    waiting[target].push(successor.index() as u32);
                }
            }
        }
        debug_assert!(order.iter().all(|&block| !part(&self.reversed, &self.blocks[block].insts).is_empty()));
        order
    }
}

/// Reorders a reverse postorder so that the blocks of each loop follow its header at once.
fn keep_loops_together(loops: &Loops, blocks: &[Block], order: &mut Vec<Block>) {
    let mut stack: Vec<(Option<Loop>, &[Block])> = vec![(None, blocks)];
    while let Some((current, rest)) = stack.pop() {
        for (index, &block) in rest.iter().enumerate() {
            let home = loops.innermost(block);
            if home == current {
                order.push(block);
            } else if let Some(inner) = loops.headed_by(block)
                && loops.parent(inner) == current
            {
                stack.push((current, &rest[index + 1..]));
                stack.push((Some(inner), loops.blocks(inner)));
                break;
            }
        }
    }
}
