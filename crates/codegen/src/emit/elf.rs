//! Writes a relocatable ELF file.
//!
//! Section headers come in this order: groups, which must precede their members; the module's sections; their
//! relocations; and the tables of symbols and names.

use object::LittleEndian;
use object::elf::{self, SectionFlags};
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use rustc_hash::FxHashMap;
use sloyd_ir::Visibility;

use super::relocate::{Relocation, Relocator, Target};
use super::sections::Group;
use super::{Binding, Label, Location, Object, SectionId, SymbolId, SymbolKind};

/// The small code model has room for half of this.
const LARGEST_FILE: u64 = 1 << 32;
/// Sections are aligned in the file only for the sake of readers that map it.
const MOST_FILE_ALIGNMENT: u64 = 64;

pub fn write_elf(object: &Object<'_>) -> Result<Vec<u8>, String> {
    let mut writer = ElfWriter::new(object);
    writer.write_contents()?;
    let symbols = writer.symbol_table();
    writer.finish(&symbols)
}

struct ElfWriter<'a> {
    object: &'a Object<'a>,
    encoder: Encoder<LittleEndian>,
    file: Vec<u8>,
    /// The names of both symbols and sections.
    names: Vec<u8>,
    groups: Vec<(Group<'a>, Vec<SectionId>)>,
    /// By section: where it starts in the file, and its relocations.
    offsets: Vec<u64>,
    relocations: Vec<Vec<Relocation>>,
}

#[derive(Default)]
struct SymbolTable {
    /// Without the null symbol.
    entries: Vec<Sym>,
    local_count: u32,
    /// The index of each symbol, section and group's signature that is in the table.
    of_symbols: Vec<u32>,
    of_sections: Vec<u32>,
    of_groups: Vec<u32>,
}

impl SymbolTable {
    fn push(&mut self, entry: Sym) -> u32 {
        self.entries.push(entry);
        self.entries.len() as u32
    }
}

fn local_entry(name: u32, kind: elf::SymbolType, section: Option<u32>) -> Sym {
    Sym {
        section,
        st_name: name,
        st_info: elf::SymbolInfo::new(elf::STB_LOCAL, kind),
        st_other: elf::SymbolOther(0),
        st_shndx: elf::SHN_ABS,
        st_value: 0,
        st_size: 0,
    }
}

impl<'a> ElfWriter<'a> {
    fn new(object: &'a Object<'a>) -> Self {
        let mut groups: Vec<(Group<'_>, Vec<SectionId>)> = Vec::new();
        let mut positions = FxHashMap::default();
        for (index, section) in object.sections.iter().enumerate() {
            let Some(group) = section.key.group else { continue };
            let position = *positions.entry(group).or_insert(groups.len());
            if position == groups.len() {
                groups.push((group, Vec::new()));
            }
            groups[position].1.push(SectionId(index as u32));
        }
        let encoder = Encoder::new(LittleEndian, true, elf::Machine(object.machine.number));
        Self { object, encoder, file: Vec::new(), names: vec![0], groups, offsets: Vec::new(), relocations: Vec::new() }
    }

    fn header_index(&self, section: SectionId) -> u32 {
        1 + self.groups.len() as u32 + section.0
    }

    fn add_name(&mut self, prefix: &str, name: &[u8]) -> u32 {
        let offset = self.names.len() as u32;
        self.names.extend_from_slice(prefix.as_bytes());
        self.names.extend_from_slice(name);
        self.names.push(0);
        offset
    }

    fn write_contents(&mut self) -> Result<(), String> {
        let object = self.object;
        let mut end = self.encoder.file_header_size();
        for section in &object.sections {
            end = end.next_multiple_of(section.align.bytes().min(MOST_FILE_ALIGNMENT));
            self.offsets.push(end);
            if section.key.ty != elf::SHT_NOBITS {
                end = end.saturating_add(section.size);
            }
            if end > LARGEST_FILE {
                return Err(format!(
                    "the section '{}' is too large for the small code model",
                    section.key.name.escape_ascii()
                ));
            }
        }
        self.file = vec![0; end as usize];
        for (index, section) in object.sections.iter().enumerate() {
            let mut relocations = Vec::new();
            if section.key.ty != elf::SHT_NOBITS {
                let bytes = &mut self.file[self.offsets[index] as usize..][..section.size as usize];
                Relocator { object, section: SectionId(index as u32), bytes, relocations: &mut relocations }.run();
            }
            self.relocations.push(relocations);
        }
        Ok(())
    }

    fn symbol_table(&mut self) -> SymbolTable {
        let object = self.object;
        let mut is_listed: Vec<bool> =
            object.symbols.iter().map(|symbol| symbol.binding != Binding::Temporary).collect();
        let mut is_named = vec![false; object.sections.len()];
        for relocation in self.relocations.iter().flatten() {
            match relocation.target {
                Target::Symbol(symbol) => is_listed[symbol.0 as usize] = true,
                Target::Section(section) => is_named[section.0 as usize] = true,
            }
        }
        let mut table = SymbolTable { of_symbols: vec![0; object.symbols.len()], ..SymbolTable::default() };
        if let name @ [_, ..] = object.source_name() {
            table.push(local_entry(self.add_name("", name), elf::STT_FILE, None));
        }
        for (index, is_named) in is_named.into_iter().enumerate() {
            let entry = local_entry(0, elf::STT_SECTION, Some(self.header_index(SectionId(index as u32))));
            let number = if is_named { table.push(entry) } else { 0 };
            table.of_sections.push(number);
        }
        let signatures: Vec<Option<SymbolId>> = (self.groups.iter())
            .map(|(group, _)| object.find_symbol(group.signature).filter(|symbol| is_listed[symbol.0 as usize]))
            .collect();
        for (position, signature) in signatures.iter().enumerate() {
            let mut number = 0;
            if signature.is_none() {
                let name = self.add_name("", self.groups[position].0.signature);
                number = table.push(local_entry(name, elf::STT_NOTYPE, Some(1 + position as u32)));
            }
            table.of_groups.push(number);
        }
        for takes_locals in [true, false] {
            for (index, symbol) in object.symbols.iter().enumerate() {
                if is_listed[index] && symbol.is_local() == takes_locals {
                    table.of_symbols[index] = table.push(self.symbol_entry(SymbolId(index as u32)));
                }
            }
            if takes_locals {
                table.local_count = table.entries.len() as u32 + 1;
            }
        }
        for (number, signature) in table.of_groups.iter_mut().zip(signatures) {
            *number = signature.map_or(*number, |symbol| table.of_symbols[symbol.0 as usize]);
        }
        table
    }

    fn symbol_entry(&mut self, id: SymbolId) -> Sym {
        let object = self.object;
        let symbol = object.symbol(id);
        let binding = match symbol.binding {
            Binding::Temporary | Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        let kind = match symbol.kind {
            SymbolKind::Unknown => elf::STT_NOTYPE,
            SymbolKind::Function => elf::STT_FUNC,
            SymbolKind::IFunc => elf::STT_GNU_IFUNC,
            SymbolKind::Variable => elf::STT_OBJECT,
            SymbolKind::ThreadLocal => elf::STT_TLS,
        };
        let visibility = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let place = object.place_of(Label::Symbol(id));
        let (st_shndx, st_value) = match symbol.location {
            Location::Common(align) => (elf::SHN_COMMON, align.bytes()),
            Location::Absolute(value) => (elf::SHN_ABS, value as u64),
            _ => (elf::SHN_UNDEF, place.map_or(0, |(_, offset)| offset)),
        };
        Sym {
            section: place.map(|(section, _)| self.header_index(section)),
            st_name: self.add_name("", &object.name_of(id)),
            st_info: elf::SymbolInfo::new(binding, kind),
            st_other: elf::SymbolOther(visibility.0),
            st_shndx,
            st_value,
            st_size: symbol.size,
        }
    }

    /// Appends what `write` makes, as the contents of the section that `header` describes.
    fn append(&mut self, header: SectionHeader, write: impl FnOnce(&Self, &mut Vec<u8>)) -> SectionHeader {
        let mut file = std::mem::take(&mut self.file);
        let start = file.len().next_multiple_of(header.sh_addralign as usize);
        file.resize(start, 0);
        write(self, &mut file);
        self.file = file;
        SectionHeader { sh_offset: start as u64, sh_size: (self.file.len() - start) as u64, ..header }
    }

    fn finish(mut self, symbols: &SymbolTable) -> Result<Vec<u8>, String> {
        let encoder = self.encoder;
        let relocation_count: usize = self.relocations.iter().map(Vec::len).sum();
        let header_count = self.groups.len() + 2 * self.relocations.len();
        self.file.reserve(24 * (relocation_count + symbols.entries.len()) + 2 * self.names.len() + 96 * header_count);
        let mut next = self.header_index(SectionId(self.relocations.len() as u32));
        let mut relocation_indices = vec![None; self.relocations.len()];
        for (index, _) in self.relocations.iter().enumerate().filter(|(_, relocations)| !relocations.is_empty()) {
            relocation_indices[index] = Some(next);
            next += 1;
        }
        let (symtab, strtab) = (next, next + 1);

        let mut headers = self.write_groups(symbols, symtab, &relocation_indices);
        headers.extend(self.write_sections(symbols, symtab));
        let sh_name = self.add_name("", b".symtab");
        let header = SectionHeader { sh_name, ..encoder.symtab_section_header(strtab, symbols.local_count) };
        let mut large_indices = vec![0];
        headers.push(self.append(header, |_, file| {
            encoder.null_symbol(file);
            large_indices.extend(symbols.entries.iter().map(|entry| encoder.symbol(file, entry).unwrap_or(0)));
        }));
        let sh_name = self.add_name("", b".strtab");
        let large_name = self.add_name("", b".symtab_shndx");
        let header = SectionHeader { sh_name, ..encoder.strtab_section_header() };
        headers.push(self.append(header, |writer, file| file.extend_from_slice(&writer.names)));
        if large_indices.iter().any(|&index| index != 0) {
            let header = SectionHeader { sh_name: large_name, ..encoder.symtab_shndx_section_header(symtab) };
            headers.push(
                self.append(header, |_, file| file.extend(large_indices.iter().flat_map(|index| index.to_le_bytes()))),
            );
        }
        self.write_headers(&headers, strtab)?;
        Ok(self.file)
    }

    fn write_groups(
        &mut self,
        symbols: &SymbolTable,
        symtab: u32,
        relocation_indices: &[Option<u32>],
    ) -> Vec<SectionHeader> {
        let sh_name = self.add_name("", b".group");
        let mut headers = Vec::new();
        for (position, &sh_info) in symbols.of_groups.iter().enumerate() {
            let header = SectionHeader { sh_name, sh_link: symtab, sh_info, ..self.encoder.comdat_section_header() };
            headers.push(self.append(header, |writer, file| {
                let (group, members) = &writer.groups[position];
                file.extend(if group.is_comdat { elf::GRP_COMDAT.0 } else { 0 }.to_le_bytes());
                for &member in members {
                    file.extend(writer.header_index(member).to_le_bytes());
                    if let Some(index) = relocation_indices[member.0 as usize] {
                        file.extend(index.to_le_bytes());
                    }
                }
            }));
        }
        headers
    }

    /// Writes all relocations, and gives the headers of the module's sections and then theirs.
    fn write_sections(&mut self, symbols: &SymbolTable, symtab: u32) -> Vec<SectionHeader> {
        const PREFIX: &str = ".rela";
        let (object, encoder) = (self.object, self.encoder);
        let mut headers = Vec::new();
        let mut relocation_headers = Vec::new();
        for (index, section) in object.sections.iter().enumerate() {
            let key = &section.key;
            let prefix = if self.relocations[index].is_empty() { "" } else { PREFIX };
            let name = self.add_name(prefix, &key.name);
            let in_group = if key.group.is_some() { elf::SHF_GROUP } else { SectionFlags(0) };
            let linked = key.linked_to.and_then(|symbol| object.place_of(Label::Symbol(symbol)));
            headers.push(SectionHeader {
                sh_name: name + prefix.len() as u32,
                sh_type: key.ty,
                sh_flags: key.flags | in_group | if linked.is_some() { elf::SHF_LINK_ORDER } else { SectionFlags(0) },
                sh_offset: self.offsets[index],
                sh_size: section.size,
                sh_link: linked.map_or(0, |(other, _)| self.header_index(other)),
                sh_addralign: section.align.bytes(),
                sh_entsize: key.entry_size,
                ..SectionHeader::default()
            });
            if prefix.is_empty() {
                continue;
            }
            let mut header = encoder.relocation_section_header(true);
            header.sh_name = name;
            header.sh_flags |= in_group;
            header.sh_link = symtab;
            header.sh_info = self.header_index(SectionId(index as u32));
            relocation_headers.push(self.append(header, |writer, file| {
                for &Relocation { offset, kind, target, addend } in &writer.relocations[index] {
                    let r_sym = match target {
                        Target::Symbol(symbol) => symbols.of_symbols[symbol.0 as usize],
                        Target::Section(section) => symbols.of_sections[section.0 as usize],
                    };
                    let entry = Rel { r_offset: offset, r_sym, r_type: elf::RelocationType(kind), r_addend: addend };
                    encoder.relocation(file, true, &entry);
                }
            }));
        }
        headers.append(&mut relocation_headers);
        headers
    }

    fn write_headers(&mut self, headers: &[SectionHeader], strtab: u32) -> Result<(), String> {
        let object = self.object;
        self.file.resize(self.file.len().next_multiple_of(8), 0);
        let layout = FileHeaderLayout {
            e_shoff: self.file.len() as u64,
            section_num: headers.len() as u32 + 1,
            shstrtab_index: strtab,
            ..FileHeaderLayout::default()
        };
        self.encoder.null_section_header(&mut self.file, &layout);
        for header in headers {
            self.encoder.section_header(&mut self.file, header);
        }
        let has_extensions = object.symbols.iter().any(|symbol| symbol.kind == SymbolKind::IFunc)
            || object.sections.iter().any(|section| section.key.has(elf::SHF_GNU_RETAIN));
        let header = FileHeader {
            os_abi: if has_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine: elf::Machine(object.machine.number),
            e_entry: 0,
            e_flags: elf::FileFlags(0),
        };
        self.encoder.file_header(&mut &mut self.file[..], &header, &layout).map_err(|cause| cause.to_string())
    }
}
