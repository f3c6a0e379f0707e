//! Where the parts of an object go.
//!
//! There are three runs of pages: code, with the unwind tables and the linker's own entries; constants; and variables. A
//! small function so takes one page. Thread-local sections form a block apart.

use std::ops::Range;

use object::read::elf::{ElfFile64, SectionHeader, Sym};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolIndex, elf};
use rustc_hash::FxHashMap;

use crate::LinkError;
use crate::memory::PAGE;
use crate::relocate::{self, ENTRY_SIZE};

pub type File<'a> = ElfFile64<'a, LittleEndian>;

/// Code reaches all of its object by 32-bit distances.
const LARGEST: usize = 1 << 31;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Unloaded,
    /// An offset in the pages.
    Mapped(usize),
    /// An offset in the block of thread-local variables.
    ThreadLocal(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Code,
    Constant,
    Variable,
    ThreadLocal,
}

/// A run of bytes that grows.
#[derive(Clone, Copy)]
pub struct Extent {
    pub size: usize,
    pub align: usize,
}

impl Extent {
    const EMPTY: Self = Self { size: 0, align: 1 };

    fn append(&mut self, size: u64, align: u64) -> Result<usize, LinkError> {
        let align = (align as usize).max(1);
        let start = self.size.next_multiple_of(align);
        *self = Self { size: start.saturating_add(size as usize), align: self.align.max(align) };
        if self.size > LARGEST {
            return Err(LinkError::Unsupported("more than two gigabytes of code and data".into()));
        }
        Ok(start)
    }

    fn end_page(&mut self) -> Result<usize, LinkError> {
        self.append(0, PAGE as u64)
    }
}

pub struct Layout {
    /// By section index.
    pub sections: Vec<Place>,
    /// The offset of the entry of each symbol that needs one. See [`relocate`].
    pub entries: FxHashMap<SymbolIndex, usize>,
    /// The offset of each common symbol, and of the slot for the choice of each ifunc.
    pub variables: FxHashMap<SymbolIndex, usize>,
    pub code: Range<usize>,
    pub constants: Range<usize>,
    pub pages: Extent,
    pub thread_locals: Extent,
}

pub fn is_ifunc(symbol: &elf::Sym64<LittleEndian>) -> bool {
    symbol.st_type() == elf::STT_GNU_IFUNC
}

impl Layout {
    pub fn new(file: &File<'_>) -> Result<Self, LinkError> {
        let mut layout = Self {
            sections: vec![Place::Unloaded; file.elf_section_table().len()],
            entries: FxHashMap::default(),
            variables: FxHashMap::default(),
            code: 0..0,
            constants: 0..0,
            pages: Extent::EMPTY,
            thread_locals: Extent::EMPTY,
        };
        layout.place_sections(file, Class::Code)?;
        let ifuncs = file.symbols().filter(|symbol| is_ifunc(symbol.elf_symbol())).map(|symbol| symbol.index());
        for symbol in relocate::symbols_with_entries(file)?.into_iter().chain(ifuncs) {
            if !layout.entries.contains_key(&symbol) {
                layout.entries.insert(symbol, layout.pages.append(2 * ENTRY_SIZE as u64, 16)?);
            }
        }
        // Even an empty object has an address.
        layout.pages.append(1, 1)?;
        layout.code = 0..layout.pages.end_page()?;
        layout.place_sections(file, Class::Constant)?;
        layout.constants = layout.code.end..layout.pages.end_page()?;
        layout.place_sections(file, Class::Variable)?;
        for symbol in file.symbols() {
            if symbol.is_common() {
                let align = symbol.elf_symbol().st_value(LittleEndian);
                layout.variables.insert(symbol.index(), layout.pages.append(symbol.size(), align)?);
            } else if is_ifunc(symbol.elf_symbol()) {
                layout.variables.insert(symbol.index(), layout.pages.append(8, 8)?);
            }
        }
        layout.pages.end_page()?;
        layout.place_sections(file, Class::ThreadLocal)?;
        Ok(layout)
    }

    fn place_sections(&mut self, file: &File<'_>, wanted: Class) -> Result<(), LinkError> {
        for section in file.sections() {
            let has = |flag| section.elf_section_header().sh_flags(LittleEndian).contains(flag);
            let name = section.name_bytes()?;
            let class = match () {
                () if !has(elf::SHF_ALLOC) => continue,
                () if has(elf::SHF_EXECINSTR) && has(elf::SHF_WRITE) => {
                    return Err(LinkError::Unsupported(format!("the writable code in '{}'", crate::text(name))));
                }
                () if has(elf::SHF_TLS) => Class::ThreadLocal,
                () if has(elf::SHF_EXECINSTR) || name == b".eh_frame" => Class::Code,
                () if has(elf::SHF_WRITE) && !name.starts_with(b".data.rel.ro") => Class::Variable,
                () => Class::Constant,
            };
            if class != wanted {
                continue;
            }
            // The unwinder reads entries until it meets a length of zero.
            let size = section.size() + if name == b".eh_frame" { 4 } else { 0 };
            self.sections[section.index().0] = match class {
                Class::ThreadLocal => Place::ThreadLocal(self.thread_locals.append(size, section.align())?),
                _ => Place::Mapped(self.pages.append(size, section.align())?),
            };
        }
        Ok(())
    }
}
