//! Stubs: native objects with a module's symbol table and nothing else.
//!
//! A stub's definitions have a byte each, in the order of its table, after a local symbol with the module's number. So the
//! output of a link tells whose definition has prevailed, and whether a script has given a name another value.

use object::read::elf::ElfFile64;
use object::write::{Object, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, Object as _, ObjectSymbol, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};
use sloyd_codegen::{FileType, Options, compile_module};
use sloyd_ir::{Context, GlobalId, Linkage, Module, Visibility};
use sloyd_transform::base_object;
use sloyd_x86::X86;

use crate::cli::assembler;

/// The start of the names of those local symbols.
pub const MARKER: &str = "sloyd.unit.";

#[derive(Clone, Copy, PartialEq)]
pub enum Definition {
    None,
    Here,
    /// With its size.
    Common(u64),
}

/// An entry of a symbol table that is not local.
pub struct Entry {
    pub name: Vec<u8>,
    pub definition: Definition,
    pub is_weak: bool,
    pub visibility: Visibility,
    pub kind: elf::SymbolType,
}

impl Entry {
    pub fn reference(name: &[u8]) -> Self {
        let (definition, visibility) = (Definition::None, Visibility::Default);
        Self { name: name.into(), definition, is_weak: false, visibility, kind: elf::STT_NOTYPE }
    }
}

/// The name that a global has in an object, unless it is local or LLVM's own.
pub fn symbol_name(cx: &Context, id: GlobalId) -> Option<&[u8]> {
    let name = cx.global_name(id);
    if name.is_empty() || name.starts_with(b"llvm.") || cx.global(id).linkage.is_local() {
        return None;
    }
    Some(name.strip_prefix(b"\x01").unwrap_or(name))
}

pub fn symbol_table(module: &Module) -> Result<Vec<Entry>, String> {
    let cx = &module.cx;
    let mut entries = symbols_of_assembly(module.inline_asm.text())?;
    let from_assembly = entries.len();
    for &id in cx.globals() {
        let Some(name) = symbol_name(cx, id) else { continue };
        let global = cx.global(id);
        let definition = match global.linkage {
            Linkage::Common => Definition::Common(cx.alloc_size(global.value_type).map_or(1, |size| size.min.max(1))),
            Linkage::AvailableExternally => Definition::None,
            _ if global.is_declaration() => Definition::None,
            _ => Definition::Here,
        };
        if let Some(twin) = entries[..from_assembly].iter_mut().find(|entry| entry.name == name) {
            if definition == Definition::None {
                continue;
            }
            twin.name.clear();
        }
        let kind = match global.thread_local {
            Some(_) => elf::STT_TLS,
            None if definition == Definition::None => elf::STT_NOTYPE,
            None if global.value_type.is_function() => elf::STT_FUNC,
            None => elf::STT_OBJECT,
        };
        // A stub has no groups, so what one would have made single is weak.
        let is_weak = global.linkage.is_replaceable()
            && !matches!(global.linkage, Linkage::Common | Linkage::AvailableExternally)
            || cx.global(base_object(cx, id)).comdat.is_some();
        entries.push(Entry { name: name.into(), definition, is_weak, visibility: global.visibility, kind });
    }
    entries.retain(|entry| !entry.name.is_empty());
    Ok(entries)
}

pub fn symbols_of_assembly(text: &[u8]) -> Result<Vec<Entry>, String> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    // Alone, it would make references of what are versions of the module's definitions.
    if memchr::memmem::find(text, b".symver").is_some() {
        return Err("'.symver'".into());
    }
    let mut alone = Module::default();
    alone.inline_asm.push(&Vec::new(), text);
    let mut output = compile_module(&mut alone, &X86, &Options::default(), FileType::Object)?;
    assembler::make_object(&mut output).map_err(|_| "assembly that does not stand alone".to_owned())?;
    symbols_of_object(&output.bytes)
}

pub fn symbols_of_object(bytes: &[u8]) -> Result<Vec<Entry>, String> {
    let file = ElfFile64::<Endianness>::parse(bytes).map_err(|cause| cause.to_string())?;
    let mut entries = Vec::new();
    for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
        entries.push(Entry {
            name: symbol.name_bytes().map_err(|cause| cause.to_string())?.into(),
            definition: match () {
                () if symbol.is_common() => Definition::Common(symbol.size()),
                () if symbol.is_undefined() => Definition::None,
                () => Definition::Here,
            },
            is_weak: symbol.is_weak(),
            visibility: if symbol.scope() == SymbolScope::Linkage { Visibility::Hidden } else { Visibility::Default },
            kind: if symbol.kind() == SymbolKind::Tls { elf::STT_TLS } else { elf::STT_NOTYPE },
        });
    }
    Ok(entries)
}

/// The names that a stub defines in its thread-local section or in its other one, from the marker's address on.
pub fn definitions(entries: &[Entry], is_thread_local: bool) -> impl Iterator<Item = &[u8]> {
    let is_here =
        move |entry: &&Entry| entry.definition == Definition::Here && (entry.kind == elf::STT_TLS) == is_thread_local;
    entries.iter().filter(is_here).map(|entry| &entry.name[..])
}

/// `unit` is the module's number; without one there must be only references.
pub fn write_object(unit: Option<usize>, entries: &[Entry]) -> Vec<u8> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    let symbol = |name: &[u8], section, scope, flags| Symbol {
        name: name.into(),
        // One byte in, so that nothing of another object can have the same address.
        value: 1,
        size: 0,
        kind: SymbolKind::Data,
        scope,
        weak: false,
        section,
        flags,
    };
    let flags = |binding, kind, visibility| SymbolFlags::Elf {
        st_info: elf::SymbolInfo::new(binding, kind),
        st_other: elf::SymbolOther::from(visibility),
    };
    // Both are writable, so that no linker folds those of two stubs.
    let places = [(".data", SectionKind::Data, elf::STT_OBJECT), (".tdata", SectionKind::Tls, elf::STT_TLS)];
    let [data, thread_data] = places.map(|(name, section_kind, kind)| {
        let Some(unit) = unit else { return SymbolSection::Undefined };
        let id = object.add_section(Vec::new(), name.into(), section_kind);
        object.append_section_data(id, &vec![0; 2 + definitions(entries, kind == elf::STT_TLS).count()], 1);
        let (marker, section) = (format!("{MARKER}{unit}"), SymbolSection::Section(id));
        let flags = flags(elf::STB_LOCAL, kind, elf::STV_DEFAULT);
        object.add_symbol(symbol(marker.as_bytes(), section, SymbolScope::Compilation, flags));
        section
    });
    let (mut offsets, mut thread_offsets) = (1.., 1..);
    for entry in entries {
        let (section, value, size) = match entry.definition {
            Definition::None => (SymbolSection::Undefined, None, 0),
            Definition::Common(size) => (SymbolSection::Common, Some(1), size),
            Definition::Here if entry.kind == elf::STT_TLS => (thread_data, thread_offsets.next(), 0),
            Definition::Here => (data, offsets.next(), 0),
        };
        let value = value.unwrap_or(0);
        let visibility = match entry.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let flags = flags(if entry.is_weak { elf::STB_WEAK } else { elf::STB_GLOBAL }, entry.kind, visibility);
        object.add_symbol(Symbol { value, size, ..symbol(&entry.name, section, SymbolScope::Dynamic, flags) });
    }
    object.write().expect("it has no relocations, and only two small sections")
}
