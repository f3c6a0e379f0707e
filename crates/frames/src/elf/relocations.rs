//! Keeping the relocations that `--emit-relocs` leaves true of the code.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf::{self, Rela64, Sym64};
use object::{I64, LittleEndian as LE, U64};

/// How the references in code have changed.
#[derive(Default)]
pub struct CodeChanges {
    /// Sorted.
    pub overwritten: Vec<Range<u64>>,
    /// Instructions of the original, each with the end of its copy. Their fields lie as far from the end in both.
    pub copied: Vec<(Range<u64>, u64)>,
    /// All that lead into or out of a copy.
    pub references: Vec<Reference>,
}

/// A 32-bit distance in an instruction.
#[derive(Clone, Copy)]
pub struct Reference {
    pub field: u64,
    /// The end of the instruction.
    pub from: u64,
    pub target: u64,
}

/// The relocations of all code, by address.
pub struct Relocations(BTreeMap<u64, Rela64<LE>>);

/// For symbols that were inserted at `first`.
pub fn renumber(relocations: &mut [Rela64<LE>], first: u32, count: u32) {
    for relocation in relocations.iter_mut().filter(|relocation| relocation.r_sym(LE, false) >= first) {
        let symbol = relocation.r_sym(LE, false).saturating_add(count);
        relocation.set_r_info(LE, false, symbol, relocation.r_type(LE, false));
    }
}

impl Relocations {
    /// `symbols` include those of the copies, which lie from `new_code` up.
    pub fn updated(old: Vec<Rela64<LE>>, changes: &CodeChanges, symbols: &[Sym64<LE>], new_code: u64) -> Self {
        let mut all: BTreeMap<_, _> =
            old.into_iter().map(|relocation| (relocation.r_offset.get(LE), relocation)).collect();
        for (original, end) in &changes.copied {
            for (field, relocation) in
                all.range(original.clone()).map(|(&field, &each)| (field, each)).collect::<Vec<_>>()
            {
                let field = end - (original.end - field);
                all.insert(field, Rela64 { r_offset: U64::new(LE, field), ..relocation });
            }
        }
        all.retain(|field, _| {
            let index = changes.overwritten.partition_point(|range| range.end <= *field);
            !changes.overwritten.get(index).is_some_and(|range| range.contains(field))
        });
        let functions = symbols.iter().zip(0..).filter(|(symbol, _)| symbol.st_type() == elf::STT_FUNC);
        let functions: BTreeMap<_, _> = functions.map(|(symbol, index)| (symbol.st_value.get(LE), index)).collect();
        for &Reference { field, from, target } in &changes.references {
            // The assembler needed no relocation for a reference within one section.
            if target < new_code && all.contains_key(&field) {
                continue;
            }
            let (&start, &symbol) = functions.range(1..=target.max(1)).next_back().unwrap_or((&0, &0));
            let r_addend = I64::new(LE, (target - start) as i64 - (from - field) as i64);
            let r_info = Rela64::r_info(LE, false, symbol, elf::R_X86_64_PC32);
            all.insert(field, Rela64 { r_offset: U64::new(LE, field), r_info, r_addend });
        }
        Self(all)
    }

    pub fn within(&self, range: Range<u64>) -> Vec<u8> {
        self.0.range(range).flat_map(|(_, relocation)| object::pod::bytes_of(relocation)).copied().collect()
    }
}
