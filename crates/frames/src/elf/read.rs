//! The parts of a linked program that matter here.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, Rela64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, Note, ProgramHeader, SectionHeader, Sym, SymbolTable};
use rustc_hash::FxHashMap;

use crate::Error;

pub struct Binary<'a> {
    pub bytes: &'a [u8],
    pub header: &'a FileHeader64<LE>,
    pub segments: &'a [ProgramHeader64<LE>],
    pub sections: Vec<Section<'a>>,
    /// Of functions, by address.
    pub symbols: Vec<Symbol<'a>>,
    /// Where the loader or another program may enter the code, and perhaps addresses of data.
    pub entry_points: Vec<u64>,
    /// What the dynamic linker puts at each address.
    pub got: FxHashMap<u64, GotEntry<'a>>,
    /// Such code calls helpers that keep every register.
    pub uses_tls_descriptors: bool,
}

#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub name: &'a [u8],
    pub header: &'a SectionHeader64<LE>,
    pub address: u64,
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol<'a> {
    pub address: u64,
    pub is_local: bool,
    pub name: &'a [u8],
}

#[derive(Clone, Copy)]
pub enum GotEntry<'a> {
    Import(&'a [u8]),
    Address(u64),
}

/// No address of a user's program is higher, so sums of two cannot overflow.
const ADDRESS_LIMIT: u64 = 1 << 47;

impl Section<'_> {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.bytes.len() as u64
    }

    pub fn is_loaded(&self) -> bool {
        self.header.sh_flags(LE).contains(elf::SHF_ALLOC)
    }

    pub fn is_code(&self) -> bool {
        self.is_loaded() && self.header.sh_flags(LE).contains(elf::SHF_EXECINSTR)
    }

    pub fn is_plt(&self) -> bool {
        self.name.starts_with(b".plt") || self.name == b".iplt"
    }
}

impl<'a> Binary<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let header = identify(bytes)?;
        let table = header.sections(LE, bytes)?;
        let segments = header.program_headers(LE, bytes)?;
        for segment in segments {
            let is_sane = |size: u64| size < ADDRESS_LIMIT;
            if segment.data(LE, bytes).is_err() || !is_sane(segment.p_vaddr(LE)) || !is_sane(segment.p_memsz(LE)) {
                return Err(Error::program("the file is truncated or damaged: a segment lies outside it"));
            }
        }
        let mut sections = Vec::new();
        for header in table.iter() {
            let (name, address) = (table.section_name(LE, header)?, header.sh_addr(LE));
            if address >= ADDRESS_LIMIT {
                return Err(Error::program("a section lies outside the addresses of user programs"));
            }
            sections.push(Section { name, header, address, bytes: header.data(LE, bytes)? });
        }
        if sections.is_empty() {
            return Err(Error::program("it has no section headers"));
        }
        let (symbols, got) = Default::default();
        let entry_points = vec![header.e_entry(LE)];
        let mut binary =
            Self { bytes, header, segments, sections, symbols, entry_points, got, uses_tls_descriptors: false };
        for kind in [elf::SHT_SYMTAB, elf::SHT_DYNSYM] {
            let symbols = table.symbols(LE, bytes, kind)?;
            for symbol in symbols.iter().filter(|symbol| symbol.st_type() == elf::STT_FUNC && !symbol.is_undefined(LE))
            {
                let name = symbols.symbol_name(LE, symbol)?;
                binary.symbols.push(Symbol { address: symbol.st_value(LE), is_local: symbol.is_local(), name });
            }
        }
        binary.symbols.sort_unstable();
        binary.symbols.dedup();
        let dynamic = table.symbols(LE, bytes, elf::SHT_DYNSYM)?;
        binary.entry_points.extend(dynamic.iter().filter_map(address_of));
        for header in table.iter().filter(|header| header.sh_flags(LE).contains(elf::SHF_ALLOC)) {
            for relocation in header.rela(LE, bytes)?.map_or(&[][..], |(relocations, _)| relocations) {
                binary.add_dynamic_relocation(relocation, &dynamic)?;
            }
            if header.sh_type(LE) == elf::SHT_DYNAMIC {
                let tags = header.data_as_array::<Dyn64<LE>, _>(LE, bytes)?.iter();
                let hooks = tags.filter(|tag| [elf::DT_INIT, elf::DT_FINI].contains(&tag.d_tag.get(LE)));
                binary.entry_points.extend(hooks.map(|tag| tag.d_val.get(LE)));
            }
        }
        Ok(binary)
    }

    fn add_dynamic_relocation(
        &mut self,
        relocation: &Rela64<LE>,
        symbols: &SymbolTable<'a, FileHeader64<LE>>,
    ) -> Result<(), Error> {
        let address = relocation.r_offset.get(LE);
        if self.section_at(address).is_some_and(|section| section.is_code() || section.name == b".eh_frame") {
            return Err(Error::program(format!(
                "the dynamic linker patches its code or unwind tables, at {address:#x}"
            )));
        }
        let symbol = || symbols.symbol(object::SymbolIndex(relocation.r_sym(LE, false) as usize));
        let addend = relocation.r_addend.get(LE) as u64;
        let entry = match relocation.r_type(LE, false) {
            elf::R_X86_64_RELATIVE => GotEntry::Address(addend),
            elf::R_X86_64_JUMP_SLOT | elf::R_X86_64_GLOB_DAT => GotEntry::Import(symbols.symbol_name(LE, symbol()?)?),
            elf::R_X86_64_64 | elf::R_X86_64_IRELATIVE if addend != 0 => {
                let base = if relocation.r_sym(LE, false) == 0 { Some(0) } else { address_of(symbol()?) };
                self.entry_points.extend(base.map(|base| base.wrapping_add(addend)));
                return Ok(());
            }
            kind => {
                self.uses_tls_descriptors |= kind == elf::R_X86_64_TLSDESC;
                return Ok(());
            }
        };
        self.got.insert(address, entry);
        Ok(())
    }

    pub fn is_position_independent(&self) -> bool {
        self.header.e_type(LE) == elf::ET_DYN
    }

    pub fn section_named(&self, name: &[u8]) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.name == name)
    }

    pub fn section_at(&self, address: u64) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.range().contains(&address) && section.is_loaded())
    }

    pub fn file_offset(&self, address: u64) -> Option<usize> {
        self.section_at(address).map(|section| (section.header.sh_offset(LE) + address - section.address) as usize)
    }

    /// From `address` to the end of its section.
    pub fn bytes_from(&self, address: u64) -> &'a [u8] {
        self.section_at(address).map_or(&[], |section| &section.bytes[(address - section.address) as usize..])
    }

    pub fn symbols_in(&self, range: Range<u64>) -> &[Symbol<'a>] {
        let index = |address| self.symbols.partition_point(|symbol| symbol.address < address);
        &self.symbols[index(range.start)..index(range.end)]
    }

    /// Every address that the program's data may hold at start-up, and perhaps other numbers.
    pub fn pointers_in_data(&self) -> impl Iterator<Item = u64> {
        // Packed relocations, and programs at a fixed address, have the address in place.
        let is_packed = self.sections.iter().any(|section| section.header.sh_type(LE) == elf::SHT_RELR);
        let has_addresses = move |section: &&Section| {
            let is_writable = section.header.sh_flags(LE).contains(elf::SHF_WRITE);
            let kinds = [elf::SHT_PROGBITS, elf::SHT_PREINIT_ARRAY, elf::SHT_INIT_ARRAY, elf::SHT_FINI_ARRAY];
            let is_data = section.is_loaded() && !section.is_code() && kinds.contains(&section.header.sh_type(LE));
            is_data && (!self.is_position_independent() || is_packed && is_writable)
        };
        let in_place = self.sections.iter().filter(has_addresses).flat_map(|section| {
            let aligned = section.bytes.get((section.address.wrapping_neg() % 8) as usize..).unwrap_or_default();
            aligned.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
        });
        in_place.chain(self.got.values().filter_map(|entry| match entry {
            GotEntry::Address(address) => Some(*address),
            GotEntry::Import(_) => None,
        }))
    }

    fn notes(&self, section: &Section) -> impl Iterator<Item = Note<'a, FileHeader64<LE>>> + use<'a> {
        section.header.notes(LE, self.bytes).ok().flatten().into_iter().flatten().map_while(Result::ok)
    }

    /// The addresses of SystemTap's probes, which tracers expect to be executed.
    pub fn probes(&self) -> Vec<u64> {
        let notes = self.section_named(b".note.stapsdt").into_iter().flat_map(|section| self.notes(section));
        notes.filter_map(|note| note.desc().first_chunk().map(|&address| u64::from_le_bytes(address))).collect()
    }

    /// The offsets in the file of its build id.
    pub fn build_id(&self) -> Option<Range<usize>> {
        let mut notes = self.sections.iter().flat_map(|section| self.notes(section));
        let id = notes.find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(LE) == elf::NT_GNU_BUILD_ID)?.desc();
        let start = id.as_ptr().addr() - self.bytes.as_ptr().addr();
        Some(start..start + id.len())
    }
}

fn address_of(symbol: &Sym64<LE>) -> Option<u64> {
    (!symbol.is_undefined(LE) && symbol.st_type() != elf::STT_TLS).then(|| symbol.st_value(LE))
}

/// What the loader puts at `address`, going by the segments alone.
pub fn loaded_bytes(file: &[u8], address: u64, length: usize) -> Option<&[u8]> {
    let segments = identify(file).ok()?.program_headers(LE, file).ok()?;
    let mut loads = segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD);
    loads.find_map(|segment| segment.data_range(LE, file, address, length as u64).ok().flatten())
}

fn identify(bytes: &[u8]) -> Result<&FileHeader64<LE>, Error> {
    match bytes {
        [0x7f, b'E', b'L', b'F', 2, 1, ..] | [0x7f, b'E', b'L', b'F'] | [0x7f, b'E', b'L', b'F', _] => {}
        [0x7f, b'E', b'L', b'F', ..] => return Err(Error::program("it is a 32-bit or big-endian file, not x86-64")),
        _ => return Err(Error::program("it is not an ELF file")),
    }
    let header = FileHeader64::<LE>::parse(bytes)?;
    if header.e_machine(LE) != elf::EM_X86_64 {
        return Err(Error::program(format!("it is for another architecture ({:?}), not x86-64", header.e_machine(LE))));
    }
    if ![elf::ET_EXEC, elf::ET_DYN].contains(&header.e_type(LE)) {
        return Err(Error::program("it is not a linked executable or shared library"));
    }
    Ok(header)
}
