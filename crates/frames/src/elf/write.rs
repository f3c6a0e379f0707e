//! Writing the program with one more segment.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, Rela64, SectionHeader64, Sym64};
use object::pod::{self, Pod};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, U16, U32, U64};

use super::layout::{CODE_SECTION, PAGE, file_range};
use super::relocations::{self, CodeChanges, Relocations};
use super::{Binary, Layout, Section};
use crate::Error;

/// Bytes for the new segment, each run with its address, and changes to what was there.
pub struct Additions {
    pub code: (u64, Vec<u8>),
    pub exception_tables: (u64, Vec<u8>),
    pub eh_frame: (u64, Vec<u8>),
    pub eh_frame_hdr: (u64, Vec<u8>),
    pub symbols: Vec<NewSymbol>,
    pub changes: CodeChanges,
    /// By offset in the file.
    pub patches: Vec<(usize, Vec<u8>)>,
    /// Sections, not loaded, whose contents are no longer true.
    pub emptied: Vec<usize>,
    /// For sections that are not loaded, more contents.
    pub appended: BTreeMap<usize, Vec<u8>>,
}

pub struct NewSymbol {
    pub name: Vec<u8>,
    pub range: Range<u64>,
}

fn put(image: &mut Vec<u8>, offset: u64, bytes: &[u8]) {
    let range = offset as usize..offset as usize + bytes.len();
    image.resize(image.len().max(range.end), 0);
    image[range].copy_from_slice(bytes);
}

fn entries<T: Pod>(bytes: &mut [u8]) -> &mut [T] {
    let count = bytes.len() / size_of::<T>();
    pod::slice_from_bytes_mut(bytes, count).map_or(&mut [], |(entries, _)| entries)
}

fn add_string(table: &mut Vec<u8>, string: &[u8]) -> U32<LE> {
    let offset = U32::new(LE, table.len() as u32);
    table.extend(string.iter().chain(&[0]));
    offset
}

struct Writer<'a> {
    binary: &'a Binary<'a>,
    layout: &'a Layout,
    /// The file with its patches.
    old: Vec<u8>,
    headers: Vec<SectionHeader64<LE>>,
    /// For sections that are not loaded, the contents if they change.
    replaced: Vec<Option<Vec<u8>>>,
}

pub fn write(binary: &Binary, layout: &Layout, additions: &Additions) -> Result<Vec<u8>, Error> {
    let headers = binary.sections.iter().map(|section| *section.header).collect();
    let replaced = vec![None; binary.sections.len()];
    let mut writer = Writer { binary, layout, old: binary.bytes.to_vec(), headers, replaced };
    for (offset, bytes) in &additions.patches {
        put(&mut writer.old, *offset as u64, bytes);
    }
    for &section in &additions.emptied {
        writer.edit(section)?.clear();
        let flags = &mut writer.headers[section].sh_flags;
        flags.set(LE, flags.get(LE) & elf::SHF_INFO_LINK);
    }
    for (&section, bytes) in &additions.appended {
        writer.edit(section)?.extend(bytes);
    }
    // Debuggers and profilers find a program's lines and symbols by its id, and the original's would mislead them.
    let change = xxhash_rust::xxh3::xxh3_128(&additions.code.1) | 1;
    let id = &mut writer.old[binary.build_id().unwrap_or_default()];
    id.iter_mut().zip(change.to_le_bytes()).for_each(|(byte, change)| *byte ^= change);
    writer.follow_evicted_sections();

    let mut image = writer.old[..layout.loaded_end as usize].to_vec();
    let evicted = layout.evicted.start as usize..layout.evicted.end as usize;
    image[evicted.clone()].fill(0);
    put(&mut image, layout.offset, &writer.old[evicted]);
    let code_section = writer.headers.len();
    writer.add_sections(additions, &mut image)?;
    let mut new_relocations = Vec::new();
    if let Some(table) = writer.headers.iter().position(|header| header.sh_type(LE) == elf::SHT_SYMTAB) {
        let first = writer.add_symbols(table, &additions.symbols, code_section as u16)?;
        new_relocations = writer.update_relocations(table, first, additions, code_section)?;
    }
    let segments = writer.segments(additions, image.len() as u64);
    put(&mut image, binary.header.e_phoff(LE), pod::bytes_of_slice(&segments));
    writer.append_unloaded_sections(&mut image, &new_relocations);

    let mut header: FileHeader64<LE> = *binary.header;
    header.e_phnum.set(LE, segments.len() as u16);
    header.e_shnum.set(LE, writer.headers.len() as u16);
    header.e_shoff.set(LE, (image.len() as u64).next_multiple_of(8));
    put(&mut image, header.e_shoff(LE), pod::bytes_of_slice(&writer.headers));
    put(&mut image, 0, pod::bytes_of(&header));
    Ok(image)
}

impl Writer<'_> {
    fn old_contents(&mut self, section: &Section) -> &mut [u8] {
        let range = file_range(section);
        self.old.get_mut(range.start as usize..range.end as usize).unwrap_or_default()
    }

    /// The contents of a section that is not loaded, to change them.
    fn edit(&mut self, index: usize) -> Result<&mut Vec<u8>, Error> {
        let section = self.binary.sections.get(index).filter(|section| !section.is_loaded());
        let section = section.ok_or_else(|| Error::program("a table of symbols or strings is missing, or loaded"))?;
        let contents = self.replaced[index].take().unwrap_or_else(|| self.old_contents(section).to_vec());
        Ok(self.replaced[index].insert(contents))
    }

    fn follow_evicted_sections(&mut self) {
        for (index, section) in self.binary.sections.iter().enumerate() {
            let Some(address) = self.layout.moved(file_range(section).start) else { continue };
            self.headers[index].sh_addr.set(LE, address);
            self.headers[index].sh_offset.set(LE, self.layout.offset_of(address));
            for table in &self.binary.sections {
                let bytes = self.old_contents(table);
                match table.header.sh_type(LE) {
                    elf::SHT_DYNAMIC => {
                        let tags = [elf::DT_HASH, elf::DT_GNU_HASH, elf::DT_SYMTAB];
                        entries::<Dyn64<LE>>(bytes)
                            .iter_mut()
                            .filter(|entry| {
                                tags.contains(&entry.d_tag.get(LE)) && entry.d_val.get(LE) == section.address
                            })
                            .for_each(|entry| entry.d_val.set(LE, address));
                    }
                    elf::SHT_SYMTAB => {
                        let distance = address.wrapping_sub(section.address);
                        entries::<Sym64<LE>>(bytes)
                            .iter_mut()
                            .filter(|symbol| usize::from(symbol.st_shndx.get(LE).0) == index)
                            .for_each(|symbol| symbol.st_value.set(LE, symbol.st_value.get(LE).wrapping_add(distance)));
                    }
                    _ => {}
                }
            }
        }
    }

    /// Gives the index of the first.
    fn add_symbols(&mut self, table: usize, symbols: &[NewSymbol], section: u16) -> Result<u32, Error> {
        let strings = self.edit(self.headers[table].sh_link(LE) as usize)?;
        let new = symbols.iter().map(|symbol| Sym64 {
            st_name: add_string(strings, &symbol.name),
            st_info: elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_FUNC),
            st_other: Default::default(),
            st_shndx: U16::new(LE, elf::SymbolSection(section)),
            st_value: U64::new(LE, symbol.range.start),
            st_size: U64::new(LE, symbol.range.end - symbol.range.start),
        });
        let new: Vec<_> = new.collect();
        // Local symbols come first.
        let locals = self.headers[table].sh_info(LE);
        self.headers[table].sh_info.set(LE, locals.saturating_add(new.len() as u32));
        let contents = self.edit(table)?;
        let end_of_locals = contents.len().min(locals as usize * size_of::<Sym64<LE>>());
        contents.splice(end_of_locals..end_of_locals, pod::bytes_of_slice(&new).iter().copied());
        Ok(locals)
    }

    /// Gives the relocations of the new code, and adds their header.
    fn update_relocations(
        &mut self,
        table: usize,
        first: u32,
        additions: &Additions,
        code: usize,
    ) -> Result<Vec<u8>, Error> {
        let (mut of_code, mut old) = (Vec::new(), Vec::new());
        for (index, section) in self.binary.sections.iter().enumerate() {
            if section.header.sh_type(LE) != elf::SHT_RELA
                || section.is_loaded()
                || section.header.sh_link(LE) as usize != table
            {
                continue;
            }
            let subject = section.header.sh_info(LE) as usize;
            let subject = self.binary.sections.get(subject).filter(|subject| subject.is_code());
            let relocations = entries::<Rela64<LE>>(self.edit(index)?);
            relocations::renumber(relocations, first, additions.symbols.len() as u32);
            if let Some(subject) = subject {
                of_code.push((index, subject.range()));
                old.extend_from_slice(relocations);
            }
        }
        let Some(&(model, _)) = of_code.first() else { return Ok(Vec::new()) };
        let all = Relocations::updated(old, &additions.changes, entries(self.edit(table)?), additions.code.0);
        for (index, range) in of_code {
            *self.edit(index)? = all.within(range);
        }
        let new = all.within(additions.code.0..u64::MAX);
        if !new.is_empty() {
            let sh_name = self.add_name(&[b".rela", CODE_SECTION].concat())?;
            let (sh_info, sh_size) = (U32::new(LE, code as u32), U64::new(LE, new.len() as u64));
            self.headers.push(SectionHeader64 { sh_name, sh_info, sh_size, ..self.headers[model] });
        }
        Ok(new)
    }

    fn add_name(&mut self, name: &[u8]) -> Result<U32<LE>, Error> {
        Ok(add_string(self.edit(self.binary.header.e_shstrndx(LE).0.into())?, name))
    }

    fn add_sections(&mut self, additions: &Additions, image: &mut Vec<u8>) -> Result<(), Error> {
        let sections: [(&[u8], _, _, _); 4] = [
            (CODE_SECTION, &additions.code, elf::SHF_ALLOC | elf::SHF_EXECINSTR, 16),
            (b".gcc_except_table.lean", &additions.exception_tables, elf::SHF_ALLOC, 4),
            (b".eh_frame", &additions.eh_frame, elf::SHF_ALLOC, 8),
            (b".eh_frame_hdr", &additions.eh_frame_hdr, elf::SHF_ALLOC, 4),
        ];
        for (name, (address, bytes), flags, alignment) in sections {
            if bytes.is_empty() {
                continue;
            }
            // Debuggers find unwind tables by name.
            if let Some(old) = self.binary.sections.iter().position(|section| section.name == name) {
                self.headers[old].sh_name = self.add_name(&[b".old", name].concat())?;
                self.headers[old].sh_type.set(LE, elf::SHT_PROGBITS);
            }
            let offset = self.layout.offset_of(*address);
            put(image, offset, bytes);
            let header = SectionHeader64 {
                sh_name: self.add_name(name)?,
                sh_type: U32::new(LE, elf::SHT_PROGBITS),
                sh_flags: U64::new(LE, flags),
                sh_addr: U64::new(LE, *address),
                sh_offset: U64::new(LE, offset),
                sh_size: U64::new(LE, bytes.len() as u64),
                sh_link: U32::new(LE, 0),
                sh_info: U32::new(LE, 0),
                sh_addralign: U64::new(LE, alignment),
                sh_entsize: U64::new(LE, 0),
            };
            self.headers.push(header);
        }
        Ok(())
    }

    fn segments(&self, additions: &Additions, end: u64) -> Vec<ProgramHeader64<LE>> {
        let place = |segment: &mut ProgramHeader64<LE>, address: u64, size: u64| {
            segment.p_offset.set(LE, self.layout.offset_of(address));
            [segment.p_vaddr, segment.p_paddr] = [U64::new(LE, address); 2];
            [segment.p_filesz, segment.p_memsz] = [U64::new(LE, size); 2];
        };
        let mut segments = self.binary.segments.to_vec();
        if let Some(index) = self.layout.given_up {
            segments.remove(index);
        }
        let last_load = segments.iter().rposition(|segment| segment.p_type(LE) == elf::PT_LOAD).unwrap_or(0);
        let mut new = segments[last_load];
        new.p_flags.set(LE, elf::PF_R | elf::PF_X);
        new.p_align.set(LE, PAGE);
        place(&mut new, self.layout.address, end - self.layout.offset);
        segments.insert(last_load + 1, new);
        let table_size = U64::new(LE, size_of_val(segments.as_slice()) as u64);
        let table_end = self.binary.header.e_phoff(LE) + table_size.get(LE);
        // Just the first: one that holds only zeros may have the same offset.
        let first = segments.iter_mut().find(|segment| segment.p_type(LE) == elf::PT_LOAD && segment.p_offset(LE) == 0);
        if let Some(first) = first
            && self.layout.given_up.is_none()
        {
            first.p_filesz.set(LE, first.p_filesz(LE).max(table_end));
            first.p_memsz.set(LE, first.p_memsz(LE).max(table_end));
        }
        for segment in &mut segments {
            match (segment.p_type(LE), self.layout.moved(segment.p_offset(LE))) {
                (elf::PT_LOAD, _) => {}
                (elf::PT_PHDR, _) => [segment.p_filesz, segment.p_memsz] = [table_size; 2],
                (elf::PT_GNU_EH_FRAME, _) => {
                    place(segment, additions.eh_frame_hdr.0, additions.eh_frame_hdr.1.len() as u64);
                }
                (_, Some(address)) => place(segment, address, segment.p_filesz(LE)),
                (_, None) => {}
            }
        }
        segments
    }

    /// `new_relocations`, if there are any, are the contents of the last section.
    fn append_unloaded_sections(&mut self, image: &mut Vec<u8>, new_relocations: &[u8]) {
        if let Some(header) = self.headers.last_mut().filter(|_| !new_relocations.is_empty()) {
            header.sh_offset.set(LE, (image.len() as u64).next_multiple_of(8));
            put(image, header.sh_offset(LE), new_relocations);
        }
        for (index, section) in self.binary.sections.iter().enumerate().skip(1) {
            if section.is_loaded() {
                continue;
            }
            let offset = (image.len() as u64).next_multiple_of(section.header.sh_addralign(LE).clamp(1, PAGE));
            self.headers[index].sh_offset.set(LE, offset);
            match self.replaced[index].take() {
                Some(contents) => {
                    self.headers[index].sh_size.set(LE, contents.len() as u64);
                    put(image, offset, &contents);
                }
                None => put(image, offset, self.old_contents(section)),
            }
        }
    }
}
