//! The checker's own reading of the whole program: what leads into the first bytes of a function, what a call reaches,
//! and whether that can return or looks at its caller.
//!
//! It goes by unwind entries, and knows nothing of how the analysis has grouped them into functions.

use std::collections::BTreeSet;
use std::ops::Range;

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind, Register};
use rayon::prelude::*;

use crate::analysis::{Callee, Code, Part, imported};
use crate::elf::{GotEntry, Section};
use crate::unwind::Row;
use crate::x86::{decode, is_padding, may_fall_through, place_of};

/// No patch ends further from its entry: `endbr64`, four bytes, and the longest instruction.
const PATCH_REACH: u64 = 4 + 4 + 15;

pub struct Survey<'a> {
    code: &'a Code<'a>,
    /// The addresses, just behind the start of a part, that something leads to.
    ways_in: BTreeSet<u64>,
    /// For each part.
    may_return: Vec<bool>,
    sees_its_caller: Vec<bool>,
}

#[derive(Clone, Copy)]
pub enum Destination<'a> {
    Address(u64),
    Import(&'a [u8]),
    Pointer,
}

/// Something that is true of a part if it is so itself, or of any of some others.
#[derive(Default)]
struct Property {
    holds: bool,
    inherited_from: Vec<usize>,
}

impl<'a> Survey<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        let mut survey = Self { code, ways_in: BTreeSet::new(), may_return: Vec::new(), sees_its_caller: Vec::new() };
        let read = |part: &Part| {
            let pads = part.landing_pads().filter(|&pad| survey.is_behind_a_start(pad));
            (pads.chain(survey.ways_from(part.instructions())).collect::<Vec<_>>(), survey.properties(part))
        };
        let (ways, (may_return, sees_its_caller)): (Vec<_>, _) = code.parts.par_iter().map(read).unzip();
        let mut ways: Vec<_> = ways.into_iter().flatten().collect();
        ways.extend(survey.ways_from_outside_the_parts());
        survey.ways_in = ways.into_iter().collect();
        (survey.may_return, survey.sees_its_caller) = (spread(may_return), spread(sees_its_caller));
        survey
    }

    /// A way into `range`, which lies just behind the start of a part.
    pub fn way_into(&self, range: Range<u64>) -> Option<u64> {
        self.ways_in.range(range.start..).next().copied().filter(|&address| address < range.end)
    }

    pub fn may_return(&self, call: &Instruction) -> bool {
        match self.destination(call) {
            Destination::Address(address) => self.code.part_at(address).is_none_or(|part| self.may_return[part]),
            Destination::Import(name) => imported(name).1,
            Destination::Pointer => true,
        }
    }

    /// Whether the callee may read its return address, as it must in order to return twice.
    pub fn sees_its_caller(&self, call: &Instruction) -> bool {
        match self.destination(call) {
            Destination::Address(address) => self.code.part_at(address).is_none_or(|part| self.sees_its_caller[part]),
            Destination::Import(name) => imported(name).0 == Callee::Unknown,
            Destination::Pointer => false,
        }
    }

    /// Of a call or a jump.
    pub fn destination(&self, transfer: &Instruction) -> Destination<'a> {
        match transfer.op0_kind() {
            OpKind::NearBranch64 => self.destination_at(transfer.near_branch64()),
            _ => self.through_got(transfer),
        }
    }

    pub fn destination_at(&self, address: u64) -> Destination<'a> {
        let binary = self.code.binary;
        if self.code.part_at(address).is_none() && binary.section_at(address).is_some_and(Section::is_plt) {
            let mut stub = decode(binary.bytes_from(address), address).take(2);
            if let Some(jump) = stub.find(Instruction::is_jmp_near_indirect) {
                return self.through_got(&jump);
            }
        }
        Destination::Address(address)
    }

    fn through_got(&self, transfer: &Instruction) -> Destination<'a> {
        let (binary, slot) = (self.code.binary, transfer.memory_displacement64());
        let is_in_got = transfer.is_ip_rel_memory_operand()
            && binary.section_at(slot).is_some_and(|section| section.name.starts_with(b".got"));
        match binary.got.get(&slot).filter(|_| is_in_got) {
            Some(&GotEntry::Import(name)) => Destination::Import(name),
            Some(&GotEntry::Address(address)) => Destination::Address(address),
            None => Destination::Pointer,
        }
    }

    /// Whether control may pass from the part to its caller, and whether it may read its return address on the way.
    fn properties(&self, part: &Part) -> (Property, Property) {
        let (mut returns, mut sees) = (Property::default(), Property::default());
        let range = &part.fde.range;
        let mut exits: Vec<_> = part.landing_pads().map(|pad| (Destination::Address(pad), false)).collect();
        for instruction in part.instructions() {
            let row = || part.fde.row_at(instruction.ip());
            let is_frameless = || row().is_none_or(|row| row.is_frameless());
            let is_call = instruction.mnemonic() == Mnemonic::Call;
            match instruction.flow_control() {
                FlowControl::Return => returns.holds = true,
                FlowControl::IndirectBranch => exits.push((self.destination(&instruction), is_frameless())),
                _ if instruction.is_invalid() => returns.holds = true,
                _ if is_call || instruction.op0_kind() != OpKind::NearBranch64 => {}
                _ if range.contains(&instruction.near_branch64()) => {}
                _ => exits.push((self.destination(&instruction), is_frameless())),
            }
            if matches!(instruction.memory_base(), Register::RSP | Register::RBP) {
                sees.holds |= row().is_none_or(|row| names_return_address(&instruction, row));
            } else if instruction.mnemonic() == Mnemonic::Pop || is_copy_of_rsp(&instruction) {
                sees.holds |= is_frameless();
            }
            if instruction.next_ip() < range.end || !may_fall_through(&instruction) {
                continue;
            }
            if !is_call {
                exits.push((Destination::Address(range.end), is_frameless()));
            } else if is_frameless() || !self.is_barred(range.end) {
                self.inherit(&mut returns, self.destination(&instruction), |name| imported(name).1);
            }
        }
        for (exit, is_tail_call) in exits {
            self.inherit(&mut returns, exit, |name| imported(name).1);
            let is_followed = match exit {
                Destination::Address(address) => is_tail_call || self.code.part_at(address).is_some(),
                Destination::Import(_) => true,
                Destination::Pointer => false,
            };
            if is_followed {
                self.inherit(&mut sees, exit, |name| imported(name).0 == Callee::Unknown);
            }
        }
        (returns, sees)
    }

    /// Anything may be true of code that cannot be seen.
    fn inherit(&self, property: &mut Property, from: Destination, of_import: fn(&[u8]) -> bool) {
        match from {
            Destination::Address(address) => match self.code.part_at(address) {
                Some(part) if property.inherited_from.last() == Some(&part) => {}
                Some(part) => property.inherited_from.push(part),
                None => property.holds = true,
            },
            Destination::Import(name) => property.holds |= of_import(name),
            Destination::Pointer => property.holds = true,
        }
    }

    /// Whether code that has a frame cannot go on here: behind any padding a function begins, or the code ends.
    fn is_barred(&self, mut address: u64) -> bool {
        let mut padding = decode(self.code.binary.bytes_from(address), address);
        loop {
            if let Some(part) = self.code.part_at(address) {
                return self.code.parts[part].fde.row_at(address) == Some(Row::ENTRY);
            }
            match padding.next() {
                Some(instruction) if is_padding(&instruction) => address = instruction.next_ip(),
                _ => return !self.is_code(address),
            }
        }
    }

    fn is_code(&self, address: u64) -> bool {
        self.code.binary.section_at(address).is_some_and(Section::is_code)
    }

    fn is_behind_a_start(&self, address: u64) -> bool {
        let start = self.code.part_at(address).map(|part| self.code.parts[part].fde.range.start);
        start.is_some_and(|start| (1..PATCH_REACH).contains(&(address - start)))
    }

    /// By calls and jumps, by addresses as values, and by the tables of distances that those may be.
    fn ways_from(&self, instructions: impl Iterator<Item = Instruction>) -> Vec<u64> {
        let (mut ways, mut values) = (Vec::new(), BTreeSet::new());
        let is_fixed = !self.code.binary.is_position_independent();
        for instruction in instructions {
            match instruction.mnemonic() {
                _ if instruction.op0_kind() == OpKind::NearBranch64 => ways.push(instruction.near_branch64()),
                Mnemonic::Lea if is_fixed || instruction.memory_base() == Register::RIP => {
                    values.insert(instruction.memory_displacement64());
                }
                Mnemonic::Mov | Mnemonic::Add | Mnemonic::Push if is_fixed => {
                    values.extend(instruction.try_immediate(instruction.op_count() - 1));
                }
                _ => {}
            }
        }
        for &value in &values {
            // A number may look like an address, but seldom like that of an instruction.
            ways.extend(self.code.is_instruction(value).then_some(value));
            let room = values.range(value..).nth(1).map_or(u64::MAX, |next| next - value);
            let table = self.code.binary.bytes_from(value);
            let table = &table[..table.len().min(room as usize)];
            let mut read = |distances: &mut dyn Iterator<Item = i64>| {
                let is_in_gap = |address| self.code.part_at(address).is_none() && self.is_code(address);
                let targets = distances.map(|distance| value.wrapping_add_signed(distance));
                ways.extend(targets.take_while(|&target| self.code.is_instruction(target) || is_in_gap(target)));
            };
            read(&mut table.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word).into()));
            read(&mut table.as_chunks().0.iter().map(|&word| i64::from_le_bytes(word)));
        }
        ways.retain(|&address| self.is_behind_a_start(address));
        ways
    }

    /// From other programs, from data, and from code that has no unwind entry.
    fn ways_from_outside_the_parts(&self) -> Vec<u64> {
        let binary = self.code.binary;
        let mut ways = binary.entry_points.clone();
        ways.extend(binary.pointers_in_data().filter(|&address| self.code.is_instruction(address)));
        ways.retain(|&address| self.is_behind_a_start(address));
        for section in binary.sections.iter().filter(|section| section.is_code() && !section.is_plt()) {
            let (mut address, end) = (section.address, section.range().end);
            while address < end {
                if let Some(part) = self.code.part_at(address) {
                    address = self.code.parts[part].fde.range.end;
                    continue;
                }
                let next = self.code.parts.partition_point(|part| part.fde.range.start <= address);
                let gap_end = self.code.parts.get(next).map_or(end, |part| part.fde.range.start.min(end));
                let from = |start: u64| {
                    decode(
                        &section.bytes[(start - section.address) as usize..(gap_end - section.address) as usize],
                        start,
                    )
                };
                // Data may hide an instruction from a linear sweep. Any two bytes may look like a short jump.
                if !from(address).all(|instruction| is_padding(&instruction)) {
                    let hidden = (address..gap_end).filter_map(|start| from(start).next());
                    ways.extend(self.ways_from(from(address).chain(hidden.filter(|each| each.len() > 4))));
                }
                address = gap_end;
            }
        }
        ways
    }
}

fn names_return_address(instruction: &Instruction, row: Row) -> bool {
    let offset = (instruction.memory_displacement64() as i64).wrapping_add(row.anchor.1.into());
    place_of(instruction.memory_base()) == Some(row.anchor.0.into())
        && instruction.memory_index() == Register::None
        && instruction.mnemonic() != Mnemonic::Nop
        && instruction.op0_register() != Register::RSP
        && offset == 0
}

fn is_copy_of_rsp(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Mnemonic::Mov
        && instruction.op0_kind() == OpKind::Register
        && instruction.op1_register() == Register::RSP
}

/// Of which parts the property is true: reachability, backwards from those that have it themselves.
fn spread(properties: Vec<Property>) -> Vec<bool> {
    let mut holds: Vec<_> = properties.iter().map(|property| property.holds).collect();
    let mut heirs = BTreeSet::new();
    for (heir, property) in properties.into_iter().enumerate().filter(|(_, property)| !property.holds) {
        heirs.extend(property.inherited_from.into_iter().map(|part| (part, heir)));
    }
    let mut work: Vec<_> = (0..holds.len()).filter(|&part| holds[part]).collect();
    while let Some(part) = work.pop() {
        for &(_, heir) in heirs.range((part, 0)..(part + 1, 0)) {
            if !std::mem::replace(&mut holds[heir], true) {
                work.push(heir);
            }
        }
    }
    holds
}
