//! Decoding each range that the unwind tables describe, and grouping those ranges into functions.

use std::ops::Range;

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind};
use rayon::prelude::*;

use crate::Error;
use crate::elf::{Binary, Section};
use crate::unwind::{ExceptionTable, Fde, Row, read_fdes};
use crate::x86::{decode, may_fall_through};

pub struct Code<'a> {
    pub binary: &'a Binary<'a>,
    pub eh_frame: &'a Section<'a>,
    /// By address.
    pub parts: Vec<Part<'a>>,
    /// Sorted addresses that some instruction calls or has as a value, that code outside the parts leads to, or where a
    /// tracer stops.
    named: Vec<u64>,
    /// Sorted addresses that any jump table may lead to.
    all_table_targets: Vec<u64>,
    /// Where code that has no unwind entry leads directly.
    pub(super) targets_of_gaps: Vec<u64>,
    /// Sorted addresses that data holds.
    pointers: Vec<u64>,
    /// Exceptions may come from any instruction that faults.
    pub has_faulting_exceptions: bool,
}

/// A function, or a piece such as its `.cold` part.
/// Its instructions are decoded again for each use, as they would take ten times the memory of their bytes.
pub struct Part<'a> {
    pub fde: Fde,
    bytes: &'a [u8],
    /// The offset of each instruction.
    offsets: Box<[u32]>,
    pub exceptions: Option<gimli::Result<ExceptionTable>>,
    /// Where its indirect jumps may lead according to the tables that it names. Some may be no real targets.
    pub table_targets: Vec<u64>,
    /// It shares bytes with another part.
    pub overlaps: bool,
}

pub fn direct_target(instruction: &Instruction) -> Option<u64> {
    (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch64())
}

impl Part<'_> {
    pub fn instructions(&self) -> impl Iterator<Item = Instruction> {
        decode(self.bytes, self.fde.range.start)
    }

    pub fn instruction_count(&self) -> usize {
        self.offsets.len()
    }

    pub fn index_at(&self, address: u64) -> Option<usize> {
        self.offsets.binary_search(&address.checked_sub(self.fde.range.start)?.try_into().ok()?).ok()
    }

    /// The instructions from the one that has the byte at this address.
    pub fn instructions_from(&self, address: u64) -> impl Iterator<Item = Instruction> {
        let start = self.fde.range.start;
        let after = self.offsets.partition_point(|&offset| start + u64::from(offset) <= address);
        let offset = if address < self.fde.range.end {
            self.offsets[after.saturating_sub(1)] as usize
        } else {
            self.bytes.len()
        };
        decode(&self.bytes[offset..], start + offset as u64)
    }

    pub fn last_instruction(&self) -> Option<Instruction> {
        self.instructions_from(self.fde.range.end - 1).next()
    }

    pub fn exception_table(&self) -> Option<&ExceptionTable> {
        self.exceptions.as_ref()?.as_ref().ok()
    }

    pub fn has_indirect_jump(&self) -> bool {
        self.instructions().any(|instruction| instruction.is_jmp_near_indirect())
    }

    /// The targets of its direct jumps, and its landing pads.
    pub fn jump_targets(&self) -> impl Iterator<Item = u64> {
        let jumps = self.instructions().filter(|instruction| !instruction.is_call_near());
        jumps.filter_map(|jump| direct_target(&jump)).chain(self.landing_pads())
    }

    pub fn landing_pads(&self) -> impl Iterator<Item = u64> {
        self.exception_table().into_iter().flat_map(|table| &table.sites).filter_map(|site| site.landing_pad)
    }

    /// Whether it has a landing pad for code that calls nothing, as `-fnon-call-exceptions` makes.
    fn catches_faults(&self) -> bool {
        let sites = self.exception_table().into_iter().flat_map(|table| &table.sites);
        sites.filter(|site| site.landing_pad.is_some() && !site.range.is_empty()).any(|site| {
            let mut covered = self.instructions_from(site.range.start).take_while(|each| each.ip() < site.range.end);
            !covered.any(|instruction| instruction.mnemonic() == Mnemonic::Call)
        })
    }
}

impl<'a> Code<'a> {
    pub fn decode(binary: &'a Binary<'a>) -> Result<Self, Error> {
        let eh_frame = binary.section_named(b".eh_frame").ok_or_else(|| Error::program("it has no unwind tables"))?;
        let mut fdes = read_fdes(eh_frame.bytes, eh_frame.address)?;
        fdes.retain(|Fde { range, .. }| {
            let section = binary.section_at(range.start).filter(|section| section.is_code() && !section.is_plt());
            (1..=u32::MAX.into()).contains(&range.end.saturating_sub(range.start))
                && section.is_some_and(|section| range.end <= section.range().end)
        });
        fdes.sort_by_key(|fde| fde.range.start);
        let parts = fdes.into_par_iter().map(|fde| {
            let (start, length) = (fde.range.start, (fde.range.end - fde.range.start) as usize);
            let bytes = &binary.bytes_from(start)[..length];
            Part {
                bytes,
                offsets: decode(bytes, start).map(|instruction| (instruction.ip() - start) as u32).collect(),
                exceptions: fde
                    .exception_table
                    .map(|table| ExceptionTable::read(binary.bytes_from(table), table, start)),
                fde,
                table_targets: Vec::new(),
                overlaps: false,
            }
        });
        let parts: Vec<_> = parts.collect();
        let has_faulting_exceptions = parts.par_iter().any(Part::catches_faults);
        let named = [binary.probes(), binary.entry_points.clone()].concat();
        let (all_table_targets, targets_of_gaps, pointers) = Default::default();
        let mut code = Self {
            binary,
            eh_frame,
            parts,
            named,
            all_table_targets,
            targets_of_gaps,
            pointers,
            has_faulting_exceptions,
        };
        code.mark_overlaps();
        code.find_references();
        Ok(code)
    }

    fn find_references(&mut self) {
        self.pointers = self.binary.pointers_in_data().filter(|&address| self.is_instruction(address)).collect();
        let found: Vec<_> = self.parts.par_iter().map(|part| self.references(part.instructions())).collect();
        for (part, (named, targets)) in self.parts.iter_mut().zip(found) {
            self.named.extend(named);
            self.all_table_targets.extend(&targets);
            part.table_targets = targets;
        }
        for gap in self.gaps() {
            let (named, table_targets) = self.references(self.instructions_in_gap(&gap));
            let targets: Vec<_> = self.targets_of_gap(&gap).filter(|target| !gap.contains(target)).collect();
            self.named.extend(named.iter().chain(&targets));
            self.all_table_targets.extend(table_targets);
            self.targets_of_gaps.extend(targets);
        }
        for addresses in [&mut self.pointers, &mut self.named, &mut self.all_table_targets] {
            addresses.sort_unstable();
            addresses.dedup();
            addresses.shrink_to_fit();
        }
    }

    fn mark_overlaps(&mut self) {
        let mut farthest = 0;
        for index in 1..self.parts.len() {
            if self.parts[index].fde.range.start < self.parts[farthest].fde.range.end {
                self.parts[index].overlaps = true;
                self.parts[farthest].overlaps = true;
            }
            if self.parts[index].fde.range.end > self.parts[farthest].fde.range.end {
                farthest = index;
            }
        }
    }

    pub fn part_at(&self, address: u64) -> Option<usize> {
        let index = self.parts.partition_point(|part| part.fde.range.start <= address).checked_sub(1)?;
        self.parts[index].fde.range.contains(&address).then_some(index)
    }

    pub fn instruction_at(&self, address: u64) -> Option<Instruction> {
        self.parts[self.part_at(address)?].instructions_from(address).next().filter(|found| found.ip() == address)
    }

    pub fn is_instruction(&self, address: u64) -> bool {
        self.part_at(address).is_some_and(|part| self.parts[part].index_at(address).is_some())
    }

    pub fn named_in(&self, part: &Part) -> &[u64] {
        within(&self.named, &part.fde.range)
    }

    pub fn pointers_into(&self, part: &Part) -> &[u64] {
        within(&self.pointers, &part.fde.range)
    }

    /// Whether a jump table of any code may lead there.
    pub fn has_table_target_in(&self, range: Range<u64>) -> bool {
        !within(&self.all_table_targets, &range).is_empty()
    }

    /// Whether control may run off the end of the part, if a call there returns. Code that has a frame cannot run into
    /// the entry of a function, whose unwind row would then be false.
    pub(super) fn may_run_past(&self, part: &Part) -> bool {
        let Some(last) = part.last_instruction().filter(may_fall_through) else { return false };
        if last.mnemonic() != Mnemonic::Call || part.fde.row_at(last.ip()).is_none_or(|row| row.is_frameless()) {
            return true;
        }
        let next = self.after_padding(part.fde.range.end);
        match self.part_at(next) {
            Some(other) => self.parts[other].fde.row_at(next) != Some(Row::ENTRY),
            None => self.is_code(next),
        }
    }

    /// Whether the part begins as a function does.
    pub fn is_entry(&self, part: &Part) -> bool {
        let start = part.fde.range.start;
        let is_cold = |name: &[u8]| name.split(|&byte| byte == b'.').skip(1).any(|word| word == b"cold");
        let is_named = self.named_in(part).first() == Some(&start);
        part.fde.row_at(start).is_none_or(|row| row == Row::ENTRY)
            && (is_named || !self.binary.symbols_in(start..start + 1).iter().any(|symbol| is_cold(symbol.name)))
    }

    /// Parts between which control passes other than by a call or a tail call are one function.
    pub fn group_parts(&self) -> Vec<Vec<usize>> {
        let is_entry: Vec<_> = self.parts.iter().map(|part| self.is_entry(part)).collect();
        let mut leaders: Vec<_> = (0..self.parts.len()).collect();
        let find = |leaders: &[usize], mut part: usize| {
            while leaders[part] != part {
                part = leaders[part];
            }
            part
        };
        for (index, part) in self.parts.iter().enumerate() {
            for target in part.jump_targets().filter(|target| !part.fde.range.contains(target)) {
                let Some(other) = self.part_at(target) else { continue };
                if !is_entry[other] || target != self.parts[other].fde.range.start {
                    let mut pair = [index, other].map(|part| find(&leaders, part));
                    pair.sort_by_key(|&part| !is_entry[part]);
                    leaders[pair[1]] = pair[0];
                }
            }
        }
        // A cold part that only a table leads to belongs to the function that has the table.
        for (index, part) in self.parts.iter().enumerate().filter(|&(index, _)| is_entry[index]) {
            for other in part.table_targets.iter().filter_map(|&target| self.part_at(target)) {
                let [own, theirs] = [index, other].map(|part| find(&leaders, part));
                if !is_entry[theirs] && may_enter(part, &self.parts[other]) {
                    leaders[theirs] = own;
                }
            }
        }
        let mut groups = vec![Vec::new(); self.parts.len()];
        for index in 0..self.parts.len() {
            let leader = find(&leaders, index);
            let position = if leader == index { 0 } else { groups[leader].len() };
            groups[leader].insert(position, index);
        }
        groups.retain(|group| !group.is_empty());
        groups
    }
}

/// Whether some indirect jump of `from` has the frame with which `to` begins.
fn may_enter(from: &Part, to: &Part) -> bool {
    let mut jumps = from.instructions().filter(|each| each.flow_control() == FlowControl::IndirectBranch);
    from.table_targets.contains(&to.fde.range.start)
        && jumps.any(|jump| from.fde.row_at(jump.ip()) == to.fde.row_at(to.fde.range.start))
}

fn within<'a>(sorted: &'a [u64], range: &Range<u64>) -> &'a [u64] {
    let index = |limit| sorted.partition_point(|&address| address < limit);
    &sorted[index(range.start)..index(range.end)]
}
