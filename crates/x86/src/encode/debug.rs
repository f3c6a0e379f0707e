//! Debug records and the allocator's choices, at their offsets in the code.

use std::ops::Range;

use sloyd_codegen::allocate::InstPosition;
use sloyd_codegen::assemble::EncodedBlock;
use sloyd_codegen::compiled::{Binding, DebugOperand, FrameAddress, Place};
use sloyd_codegen::mir::{BlockId, MachineRecord, PReg, RecordOperand};

use super::Encoder;
use crate::inst::Cond;
use crate::registers::dwarf_number;

impl Encoder<'_> {
    /// From the CFA where that can be, which holds in prologues and epilogues too.
    fn frame_address(&self, (register, offset): (PReg, i32)) -> FrameAddress {
        let (anchor, distance) = self.frame.cfa();
        if register == anchor {
            FrameAddress { base: None, offset: offset - distance }
        } else {
            FrameAddress { base: Some(dwarf_number(register)), offset }
        }
    }

    pub(super) fn bindings(&self, blocks: &mut [EncodedBlock<Cond>]) -> Vec<Binding> {
        let mut bindings = Vec::new();
        let mut records = self.machine.records.iter().filter(|_| self.tables.has_debug_info).peekable();
        for (block, encoded) in self.machine.blocks.iter().zip(blocks) {
            let first = bindings.len() as u32;
            while let Some(record) = records.next_if(|record| record.before < block.insts.end) {
                let is_first = record.before == block.insts.start;
                let offset = if is_first { encoded.bytes.start } else { self.extents[record.before as usize - 1].1 };
                let operands = record.operands.iter().map(|&operand| self.debug_operand(operand)).collect();
                let MachineRecord { kind, variable, expression, location, .. } = *record;
                bindings.push(Binding { offset, kind, variable, expression, location, operands });
            }
            encoded.bindings = first..bindings.len() as u32;
        }
        bindings
    }

    fn debug_operand(&self, operand: RecordOperand) -> DebugOperand {
        match operand {
            RecordOperand::Register(reg, width) => DebugOperand::Value(reg.vreg() as u32, width),
            RecordOperand::Pair(low, high) => DebugOperand::Pair(low.vreg() as u32, high.vreg() as u32),
            RecordOperand::Const(constant) => DebugOperand::Const(constant),
            RecordOperand::Address(object) => DebugOperand::Address(self.frame_address(self.frame.locate(object))),
            RecordOperand::Unavailable => DebugOperand::Unavailable,
        }
    }

    pub(super) fn homes(&self, encoded: &[EncodedBlock<Cond>]) -> Vec<(u32, BlockId, Range<u32>, Place)> {
        let mut homes = Vec::new();
        let blocks = &self.machine.blocks;
        for &(value, from, to, allocation) in
            self.allocation.debug_locations.iter().filter(|_| self.tables.has_debug_info)
        {
            let place = match allocation.as_reg() {
                Some(register) => Place::Register(dwarf_number(register)),
                None => Place::Spilled(self.frame_address(self.frame.locate_spill(allocation.index()))),
            };
            let (first, last) = (from.inst().raw_u32(), to.prev().inst().raw_u32());
            let first_block = blocks.partition_point(|block| block.insts.end <= first);
            for index in (first_block..blocks.len()).take_while(|&index| blocks[index].insts.start <= last) {
                let mut range = encoded[index].bytes.clone();
                if index == first_block {
                    let (start, end) = self.extents[first as usize];
                    range.start = if from.pos() == InstPosition::Before { start } else { end };
                }
                if last + 1 < blocks[index].insts.end {
                    // A value that an instruction reads last is there until that starts.
                    let (start, end) = self.extents[last as usize];
                    range.end = if to.pos() == InstPosition::After { end.min(start + 1) } else { end };
                }
                homes.push((value, BlockId::new(index), range, place));
            }
        }
        homes
    }
}
