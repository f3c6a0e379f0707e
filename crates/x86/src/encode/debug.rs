//! Debug records and the allocator's choices, at their offsets in the code.

use std::collections::BTreeMap;

use sloyd_codegen::allocate::Location;
use sloyd_codegen::assemble::EncodedBlock;
use sloyd_codegen::compiled::{Binding, DebugOperand, FrameAddress, Place};
use sloyd_codegen::homes::{BLOCK_END, Stretch, find_homes};
use sloyd_codegen::mir::{BlockId, MachineRecord, PReg, RecordOperand};

use super::Encoder;
use crate::inst::{Base, Cond};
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
        let mut homes: Vec<_> =
            stretches.map(|(value, block, range, location)| (value, block, range, place_of(location))).collect();
        for (value, place) in self.stack_arguments() {
            let starts = self.offsets.block_starts.iter().enumerate();
            homes.extend(starts.map(|(block, &start)| (value, BlockId::new(block), start..BLOCK_END, place)));
        }
        homes.sort_by_key(|&(_, block, ..)| block);
        homes
    }

    /// The described values that stay where the caller has put them, but for any that a record takes for wider than it is there.
    fn stack_arguments(&self) -> Vec<(u32, Place)> {
        let mut widths = BTreeMap::new();
        for operand in self.machine.records.iter().flat_map(|record| &record.operands) {
            let described = match *operand {
                RecordOperand::Register(value, width) => [(value, width); 2],
                RecordOperand::Pair(low, high) => [(low, 64), (high, 64)],
                _ => continue,
            };
            for (value, width) in described.into_iter().filter(|&(value, _)| self.machine.is_constant(value)) {
                let widest = widths.entry(value).or_insert(width);
                *widest = width.max(*widest);
            }
        }
        let mut arguments = Vec::new();
        for (value, width) in widths {
            let load = self.machine.payload_of(value);
            if let Base::Frame(object) = load.address.base
                && load.accesses_memory()
                && width <= 8 * u32::from(self.machine.bytes(value))
            {
                arguments.push((value.index() as u32, Place::Spilled(self.frame_address(self.frame.locate(object)))));
            }
        }
        arguments
    }
}
