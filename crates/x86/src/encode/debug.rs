//! Debug records and the allocator's choices, at their offsets in the code.

use sloyd_codegen::allocate::Location;
use sloyd_codegen::assemble::EncodedBlock;
use sloyd_codegen::compiled::{Binding, DebugOperand, FrameAddress, Place};
use sloyd_codegen::homes::{Stretch, find_homes};
use sloyd_codegen::mir::{MachineRecord, PReg, RecordOperand};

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
                let offset =
                    if is_first { encoded.bytes.start } else { self.offsets.insts[record.before as usize - 1].end };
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
            RecordOperand::Register(reg, width) => DebugOperand::Value(reg.index() as u32, width),
            RecordOperand::Pair(low, high) => DebugOperand::Pair(low.index() as u32, high.index() as u32),
            RecordOperand::Const(constant) => DebugOperand::Const(constant),
            RecordOperand::Address(object) => DebugOperand::Address(self.frame_address(self.frame.locate(object))),
            RecordOperand::Unavailable => DebugOperand::Unavailable,
        }
    }

    pub(super) fn homes(&self) -> Vec<Stretch<Place>> {
        if !self.tables.has_debug_info {
            return Vec::new();
        }
        let place_of = |location: Location| match location {
            Location::Register(register) => Place::Register(dwarf_number(register)),
            Location::Slot(offset) => Place::Spilled(self.frame_address(self.frame.locate_spill(offset))),
        };
        let stretches = find_homes(self.machine, self.allocation, &self.offsets).into_iter();
        stretches.map(|(value, block, range, location)| (value, block, range, place_of(location))).collect()
    }
}
