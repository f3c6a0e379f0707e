//! The addresses to which code refers: as targets, as values, and by way of jump tables. Too many cost only precision.

use std::ops::Range;

use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use super::Code;
use super::parts::direct_target;
use crate::elf::Section;
use crate::x86::{decode, is_padding, may_fall_through};

impl Code<'_> {
    /// The address that an instruction puts in a register or in memory, or adds a distance to, if it may be one.
    fn address_taken(&self, instruction: &Instruction) -> Option<u64> {
        let last = instruction.op_count().checked_sub(1)?;
        match (instruction.mnemonic(), instruction.op_kind(last)) {
            (Mnemonic::Lea, _) if instruction.memory_base() == Register::RIP => {
                Some(instruction.memory_displacement64())
            }
            _ if self.binary.is_position_independent() => None,
            (Mnemonic::Lea, _) => Some(instruction.memory_displacement64()),
            (
                Mnemonic::Mov | Mnemonic::Add | Mnemonic::Push,
                OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64,
            ) => Some(instruction.immediate(last)),
            _ => None,
        }
    }

    /// The places in parts that these instructions call or take the address of, and the targets of their tables.
    pub(super) fn references(&self, instructions: impl Iterator<Item = Instruction>) -> (Vec<u64>, Vec<u64>) {
        let (mut named, mut tables) = (Vec::new(), Vec::new());
        for instruction in instructions {
            if instruction.is_call_near() {
                named.extend(direct_target(&instruction).filter(|&target| self.part_at(target).is_some()));
            } else if let Some(address) = self.address_taken(&instruction) {
                named.extend(self.is_instruction(address).then_some(address));
                tables.push(address);
            }
        }
        (named, self.read_tables(tables))
    }

    /// Reads each address as if it were a table of 32-bit or 64-bit distances, for as long as that gives code and no
    /// other table begins. Tables of whole addresses are among the pointers in data.
    fn read_tables(&self, mut tables: Vec<u64>) -> Vec<u64> {
        // The cases that cannot happen share a label, which may have no instruction behind it.
        let is_label = |&target: &u64| match self.part_at(target) {
            Some(part) => self.parts[part].index_at(target).is_some(),
            None => self.is_code(target) || self.is_code(target.wrapping_sub(1)),
        };
        let entries = |table: u64, room: u64| {
            let bytes = self.binary.bytes_from(table);
            let bytes = &bytes[..bytes.len().min(room as usize)];
            let short = bytes.as_chunks().0.iter().map(|&word| i64::from(i32::from_le_bytes(word)));
            let long = bytes.as_chunks().0.iter().map(|&word| i64::from_le_bytes(word));
            let target = move |distance| table.wrapping_add_signed(distance);
            short.map(target).take_while(is_label).chain(long.map(target).take_while(is_label))
        };
        tables.sort_unstable();
        tables.dedup();
        tables.retain(|&table| entries(table, u64::MAX).next().is_some());
        let mut targets = Vec::new();
        for (index, &table) in tables.iter().enumerate() {
            targets.extend(entries(table, tables.get(index + 1).map_or(u64::MAX, |next| next - table)));
        }
        targets
    }

    pub(super) fn is_code(&self, address: u64) -> bool {
        self.binary.section_at(address).is_some_and(Section::is_code)
    }

    /// Where control arrives from `address`, if only padding lies between.
    pub(super) fn after_padding(&self, mut address: u64) -> u64 {
        for instruction in decode(self.binary.bytes_from(address), address) {
            if self.part_at(address).is_some() || !is_padding(&instruction) {
                break;
            }
            address = instruction.next_ip();
        }
        address
    }

    /// The ranges of code that no unwind entry covers, without their leading padding.
    pub(super) fn gaps(&self) -> Vec<Range<u64>> {
        let mut gaps = Vec::new();
        for section in self.binary.sections.iter().filter(|section| section.is_code() && !section.is_plt()) {
            let (mut start, end) = (section.address, section.range().end);
            let index = |limit| self.parts.partition_point(|part| part.fde.range.start < limit);
            let covered = self.parts[index(start)..index(end)].iter().map(|part| part.fde.range.clone());
            for range in covered.chain(std::iter::once(end..end)) {
                if start < range.start {
                    gaps.extend(Some(self.after_padding(start)..range.start).filter(|gap| !gap.is_empty()));
                }
                start = start.max(range.end);
            }
        }
        gaps
    }

    fn sweep(&self, gap: Range<u64>) -> impl Iterator<Item = Instruction> {
        let bytes = self.binary.bytes_from(gap.start);
        decode(&bytes[..bytes.len().min((gap.end - gap.start) as usize)], gap.start)
    }

    /// A gap may mix code with data, so it is decoded from every byte (superset disassembly). Any two bytes may look
    /// like a short jump, so those count only where a linear sweep finds them, unless that fails.
    pub(super) fn instructions_in_gap(&self, gap: &Range<u64>) -> impl Iterator<Item = Instruction> {
        let is_clean = !self.sweep(gap.clone()).any(|instruction| instruction.is_invalid());
        let end = gap.end;
        let superset = gap.clone().filter_map(move |address| self.sweep(address..end).next());
        self.sweep(gap.clone()).chain(superset.filter(move |instruction| instruction.len() > 4 || !is_clean))
    }

    /// Where the code in a gap leads directly: by calls, by jumps, and by running off its end.
    pub(super) fn targets_of_gap(&self, gap: &Range<u64>) -> impl Iterator<Item = u64> {
        let last = self.sweep(gap.clone()).filter(|instruction| !is_padding(instruction)).last();
        let targets = self.instructions_in_gap(gap).filter_map(|instruction| direct_target(&instruction));
        targets.chain(last.is_some_and(|last| may_fall_through(&last)).then_some(gap.end))
    }
}
