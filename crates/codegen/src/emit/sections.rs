//! Sections, and the choice of one for each global. The names are those that linker scripts expect.

use std::borrow::Cow;

use object::elf::{self, SectionFlags, SectionType};
use sloyd_ir::{Align, AttrKind, ComdatKind, GlobalId, MdKind};

use super::{Data, Location, Object, SymbolId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SectionId(pub u32);

/// What sets a section apart. Several may have one name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SectionKey<'a> {
    pub name: Cow<'a, [u8]>,
    pub ty: SectionType,
    pub flags: SectionFlags,
    /// The size of the entries that the linker may merge.
    pub entry_size: u64,
    pub group: Option<Group<'a>>,
    /// The linker keeps the section only as long as that of this symbol.
    pub linked_to: Option<SymbolId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Group<'a> {
    pub signature: &'a [u8],
    /// Whether the linker keeps only one group of this signature.
    pub is_comdat: bool,
}

pub struct Section<'a> {
    pub key: SectionKey<'a>,
    pub align: Align,
    pub size: u64,
    pub pieces: Vec<Piece>,
}

pub struct Piece {
    pub offset: u64,
    pub align: Align,
    /// The symbol that it defines.
    pub symbol: Option<SymbolId>,
    pub contents: Contents,
}

pub enum Contents {
    Zeros(u64),
    Data(Data),
    /// An index into [`Object::functions`].
    Code(u32),
}

/// What a global needs of its section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Text,
    ReadOnly,
    /// Strings whose characters have this size.
    Strings(u64, Align),
    /// Constants of this size.
    Constants(u64),
    /// Read-only once the dynamic linker has relocated it.
    Relocated,
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
}

impl<'a> SectionKey<'a> {
    pub fn new(name: &'a str, ty: SectionType, flags: SectionFlags) -> Self {
        Self { name: name.as_bytes().into(), ty, flags, entry_size: 0, group: None, linked_to: None }
    }

    /// A section of strings that is not loaded.
    pub fn of_strings(name: &'a str) -> Self {
        Self { entry_size: 1, ..Self::new(name, elf::SHT_PROGBITS, elf::SHF_MERGE | elf::SHF_STRINGS) }
    }

    pub fn of_class(class: Class) -> Self {
        let (name, ty, flags) = match class {
            Class::Text => (".text", elf::SHT_PROGBITS, elf::SHF_EXECINSTR),
            Class::ReadOnly => (".rodata", elf::SHT_PROGBITS, SectionFlags(0)),
            Class::Strings(..) => (".rodata", elf::SHT_PROGBITS, elf::SHF_MERGE | elf::SHF_STRINGS),
            Class::Constants(_) => (".rodata", elf::SHT_PROGBITS, elf::SHF_MERGE),
            Class::Relocated => (".data.rel.ro", elf::SHT_PROGBITS, elf::SHF_WRITE),
            Class::Data => (".data", elf::SHT_PROGBITS, elf::SHF_WRITE),
            Class::Zeros => (".bss", elf::SHT_NOBITS, elf::SHF_WRITE),
            Class::ThreadData => (".tdata", elf::SHT_PROGBITS, elf::SHF_WRITE | elf::SHF_TLS),
            Class::ThreadZeros => (".tbss", elf::SHT_NOBITS, elf::SHF_WRITE | elf::SHF_TLS),
        };
        let key = Self::new(name, ty, flags | elf::SHF_ALLOC);
        match class {
            Class::Strings(size, align) => {
                Self { entry_size: size, ..key }.with_suffix(format!("str{size}.{}", align.bytes()).as_bytes())
            }
            Class::Constants(size) => Self { entry_size: size, ..key }.with_suffix(format!("cst{size}").as_bytes()),
            _ => key,
        }
    }

    /// A section that the program names. Some names imply a type.
    fn named(name: &'a [u8], class: Class) -> Self {
        let is =
            |family: &str| name.strip_prefix(family.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]));
        let class = match class {
            _ if is(".bss") || is(".sbss") || is(".gnu.linkonce.b") => Class::Zeros,
            _ if is(".tdata") || is(".gnu.linkonce.td") => Class::ThreadData,
            _ if is(".tbss") || is(".gnu.linkonce.tb") => Class::ThreadZeros,
            Class::Strings(..) | Class::Constants(_) => Class::ReadOnly,
            class => class,
        };
        let mut key = Self { name: name.into(), ..Self::of_class(class) };
        let arrays = [
            (".init_array", elf::SHT_INIT_ARRAY),
            (".fini_array", elf::SHT_FINI_ARRAY),
            (".preinit_array", elf::SHT_PREINIT_ARRAY),
        ];
        if let Some((_, ty)) = arrays.into_iter().find(|(family, _)| is(family)) {
            key.ty = ty;
            key.flags |= elf::SHF_WRITE;
        } else if name.starts_with(b".note") {
            key.ty = elf::SHT_NOTE;
        } else if matches!(name, b".llvmbc" | b".llvmcmd" | b"__llvm_covmap" | b"__llvm_covfun") {
            key.flags = SectionFlags(0);
        }
        key
    }

    pub fn with_suffix(self, suffix: &[u8]) -> Self {
        Self { name: [&self.name[..], b".", suffix].concat().into(), ..self }
    }

    pub fn has(&self, flag: SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }
}

impl<'a> Object<'a> {
    pub fn section(&self, id: SectionId) -> &Section<'a> {
        &self.sections[id.0 as usize]
    }

    pub fn section_for(&mut self, key: SectionKey<'a>) -> SectionId {
        *self.section_ids.entry(key).or_insert_with_key(|key| {
            self.sections.push(Section { key: key.clone(), align: Align::ONE, size: 0, pieces: Vec::new() });
            SectionId(self.sections.len() as u32 - 1)
        })
    }

    /// Appends a piece to a section, and defines `symbol` as that piece.
    pub fn place(&mut self, id: SectionId, align: Align, symbol: Option<SymbolId>, contents: Contents) {
        let size = match &contents {
            Contents::Zeros(size) => *size,
            Contents::Data(data) => data.bytes.len() as u64,
            Contents::Code(index) => self.functions[*index as usize].definition.compiled.code.len() as u64,
        };
        let section = &mut self.sections[id.0 as usize];
        let offset = align.round_up(section.size);
        section.align = section.align.max(align);
        section.size = offset.saturating_add(size);
        section.pieces.push(Piece { offset, align, symbol, contents });
        if let Some(symbol) = symbol {
            let symbol = self.symbol_mut(symbol);
            symbol.location = Location::Section(id, offset);
            symbol.size = size;
        }
    }

    pub fn place_data(&mut self, key: SectionKey<'a>, align: Align, symbol: Option<SymbolId>, data: Data) {
        let section = self.section_for(key);
        self.place(section, align, symbol, Contents::Data(data));
    }

    /// The section of a function or variable. `named` is the one that the program asks for.
    pub(super) fn section_of(
        &mut self,
        id: GlobalId,
        class: Class,
        named: Option<&'a [u8]>,
    ) -> Result<SectionId, String> {
        let global = self.cx.global(id);
        let group = self.group_of(id)?;
        let is_retained = self.retained.contains(&id);
        let associated =
            global.attachment(MdKind::ASSOCIATED).and_then(|node| self.cx.md_fields(node).first()?.as_const());
        let linked_to = associated.and_then(|other| self.cx.as_global(other)).map(|other| self.symbol_of(other));
        let mut key = match named {
            Some(name) => SectionKey::named(name, class),
            None => {
                let is_asked_for = match class {
                    Class::Text => self.options.function_sections,
                    Class::Strings(..) | Class::Constants(_) => false,
                    _ => self.options.data_sections,
                };
                let key = SectionKey::of_class(class);
                let prefix = self.section_prefix(id);
                let key = if let Some(prefix) = prefix { key.with_suffix(prefix) } else { key };
                if is_asked_for || group.is_some() || is_retained || linked_to.is_some() {
                    let symbol = self.symbol_of(id);
                    key.with_suffix(&self.name_of(symbol))
                } else if prefix.is_some() {
                    // The dot tells it from the section of a function that is called `hot`.
                    key.with_suffix(b"")
                } else {
                    key
                }
            }
        };
        if global.attachment(MdKind::EXCLUDE).is_some() {
            key.flags = elf::SHF_EXCLUDE;
        }
        if is_retained {
            key.flags |= elf::SHF_GNU_RETAIN;
        }
        Ok(self.section_for(SectionKey { group, linked_to, ..key }))
    }

    /// The section for a function's jump tables or LSDA, which the linker drops with the function.
    pub(super) fn companion_section(&mut self, function: GlobalId, key: SectionKey<'a>) -> Result<SectionId, String> {
        let group = self.group_of(function)?;
        if group.is_none() && !self.options.function_sections {
            return Ok(self.section_for(key));
        }
        let symbol = self.symbol_of(function);
        let key = key.with_suffix(&self.name_of(symbol));
        Ok(self.section_for(SectionKey { group, ..key }))
    }

    pub(super) fn group_of(&self, id: GlobalId) -> Result<Option<Group<'a>>, String> {
        let Some(comdat) = self.cx.global(id).comdat else { return Ok(None) };
        if !matches!(comdat.kind, ComdatKind::Any | ComdatKind::NoDeduplicate) {
            return Err("ELF has only the comdat kinds any and nodeduplicate".into());
        }
        let name = self.cx.bytes(comdat.name);
        let signature = name.strip_prefix(b"\x01").unwrap_or(name);
        Ok(Some(Group { signature, is_comdat: comdat.kind == ComdatKind::Any }))
    }

    /// The word by which the linker gathers functions that run often, or seldom.
    fn section_prefix(&self, id: GlobalId) -> Option<&'a [u8]> {
        let cx = self.cx;
        let global = cx.global(id);
        let attrs = global.as_function()?.attrs.function;
        if let Some(node) = global.attachment(MdKind::SECTION_PREFIX) {
            cx.md_string(*cx.md_fields(node).get(1)?)
        } else if self.options.level > 0 && cx.has_attr(attrs, AttrKind::Hot) {
            Some(b"hot")
        } else if self.options.level > 0 && cx.has_attr(attrs, AttrKind::Cold) {
            Some(b"unlikely")
        } else {
            None
        }
    }
}
