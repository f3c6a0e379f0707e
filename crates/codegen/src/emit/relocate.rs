//! Writes a section's bytes, fills the fields whose values are known, and lists the rest for the linker.

use object::elf;

use super::{Binding, Contents, Fixup, Label, Object, SectionId, SymbolId, SymbolKind};
use crate::{DataRelocation, RelocationClass};

/// What a relocation names in the symbol table.
#[derive(Clone, Copy)]
pub enum Target {
    Symbol(SymbolId),
    Section(SectionId),
}

pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub target: Target,
    pub addend: i64,
}

impl Object<'_> {
    /// A difference must count from the section that holds it, or have both ends in one section.
    pub(super) fn check_differences(&self) -> Result<(), String> {
        let section_of = |label| self.place_of(label).map(|(section, _)| section);
        for (index, section) in self.sections.iter().enumerate() {
            let is_known = |fixup: &Fixup| {
                let Some(minus) = fixup.minus else { return true };
                section_of(minus).is_some_and(|from| from.0 as usize == index || Some(from) == section_of(fixup.label))
            };
            for piece in &section.pieces {
                if matches!(&piece.contents, Contents::Data(data) if !data.fixups.iter().all(is_known)) {
                    let name = piece.symbol.map_or(section.key.name.clone(), |symbol| self.name_of(symbol));
                    let cause = "no relocation gives the difference of addresses in two other sections";
                    return Err(format!("in '{}': {cause}", name.escape_ascii()));
                }
            }
        }
        Ok(())
    }
}

pub struct Relocator<'a> {
    pub object: &'a Object<'a>,
    pub section: SectionId,
    /// The section's place in the file. It starts as zeros.
    pub bytes: &'a mut [u8],
    pub relocations: &'a mut Vec<Relocation>,
}

impl Relocator<'_> {
    pub fn run(&mut self) {
        let object = self.object;
        let section = object.section(self.section);
        if section.key.has(elf::SHF_EXECINSTR) {
            self.bytes.fill(object.machine.code_fill);
        }
        for piece in &section.pieces {
            let start = piece.offset as usize;
            match &piece.contents {
                Contents::Zeros(size) => self.bytes[start..][..*size as usize].fill(0),
                Contents::Data(data) => {
                    self.bytes[start..][..data.bytes.len()].copy_from_slice(&data.bytes);
                    for fixup in &data.fixups {
                        self.fix(piece.offset + u64::from(fixup.offset), fixup);
                    }
                }
                Contents::Code(index) => {
                    let code = &object.functions[*index as usize];
                    let compiled = &code.definition.compiled;
                    self.bytes[start..][..compiled.code.len()].copy_from_slice(&compiled.code);
                    for (relocation, &label) in compiled.relocations.iter().zip(&code.targets) {
                        self.relocate(
                            piece.offset + u64::from(relocation.offset),
                            relocation.kind,
                            label,
                            relocation.addend,
                        );
                    }
                }
            }
        }
    }

    fn fix(&mut self, offset: u64, fixup: &Fixup) {
        let (mut kind, mut addend) = (fixup.kind, fixup.addend);
        if let Some(minus) = fixup.minus {
            match (self.object.place_of(fixup.label), self.object.place_of(minus)) {
                (_, Some((section, start))) if section == self.section => {
                    kind = DataRelocation::Relative;
                    addend = addend.wrapping_add(offset.wrapping_sub(start) as i64);
                }
                (Some((section, to)), Some((other, from))) if section == other => {
                    let value = to.wrapping_sub(from).wrapping_add_signed(addend);
                    self.fill(offset, &value.to_le_bytes()[..fixup.size.into()]);
                    return;
                }
                _ => unreachable!("differences are checked"),
            }
        }
        let kind = (self.object.machine.data_relocation)(kind, fixup.size).expect("the field has a usual size");
        self.relocate(offset, kind, fixup.label, addend);
    }

    fn fill(&mut self, offset: u64, value: &[u8]) {
        self.bytes[offset as usize..][..value.len()].copy_from_slice(value);
    }

    fn relocate(&mut self, offset: u64, kind: u32, label: Label, addend: i64) {
        let object = self.object;
        let class = (object.machine.classify)(kind);
        let symbol = if let Label::Symbol(symbol) = label { Some(symbol) } else { None };
        let is_settled = symbol.is_none_or(|symbol| {
            let symbol = object.symbol(symbol);
            symbol.is_local() && symbol.kind != SymbolKind::IFunc && class != RelocationClass::Symbolic
        });
        let place = if is_settled { object.place_of(label) } else { None };
        if let Some((section, start)) = place
            && section == self.section
            && class == RelocationClass::Distance
            && let Ok(distance) = i32::try_from((start.wrapping_sub(offset) as i64).wrapping_add(addend))
        {
            return self.fill(offset, &distance.to_le_bytes());
        }
        // Where entries are merged, the linker finds the entry by the symbol, and only then adds the addend.
        let needs_symbol = |symbol, section| {
            object.symbol(symbol).binding != Binding::Temporary
                || addend != 0 && object.section(section).key.has(elf::SHF_MERGE)
        };
        let (target, addend) = match (symbol, place) {
            (Some(symbol), None) => (Target::Symbol(symbol), addend),
            (Some(symbol), Some((section, _))) if needs_symbol(symbol, section) => (Target::Symbol(symbol), addend),
            (_, Some((section, start))) => (Target::Section(section), addend.wrapping_add(start as i64)),
            (None, None) => unreachable!("code and sections have places"),
        };
        self.relocations.push(Relocation { offset, kind, target, addend });
    }
}
