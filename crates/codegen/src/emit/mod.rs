//! The contents of an object, modelled once for both ELF and text.
//!
//! A section is a list of pieces: zeros, a function's code, or bytes with fixups. Whatever depends on a place in code
//! is a fixup that names a [`Label`], since an assembler may choose other lengths for the instructions. Symbols and
//! sections are numbered as they are first named, by one thread that goes through the module in order.

mod constants;
mod data;
mod elf;
mod functions;
mod lsda;
mod notes;
mod relocate;
mod sections;
mod spelling;
mod symbols;
mod table_writer;
mod text;
mod text_function;
mod unwind;
mod variables;

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{Context, GlobalId, GlobalKind, Linkage, Module};

pub use self::data::{Data, Fixup, Label};
pub use self::elf::write_elf;
pub use self::sections::{Contents, Section, SectionId, SectionKey};
pub use self::symbols::{Binding, Location, Symbol, SymbolId, SymbolKind};
pub use self::table_writer::{JoinedTables, TableWriter, address_of, tls_offset_of};
pub use self::text::{blank_line_comments, origin_of_line, write_text};
use crate::compiled::{CompiledFunction, PoolConstant};
use crate::dwarf::{self, FunctionDebug, LineFiles};
use crate::{FileType, Machine, Options, RelocationModel};

/// A function, as its own thread has left it.
pub struct Definition {
    pub id: GlobalId,
    pub compiled: CompiledFunction,
    pub debug: Option<FunctionDebug>,
}

/// A function in its place.
pub struct Code<'a> {
    pub definition: &'a Definition,
    pub symbol: SymbolId,
    /// What each of its relocations refers to.
    pub targets: Vec<Label>,
    /// The same for the names in its inline assembly, in order.
    pub assembly_names: Vec<Label>,
    /// How many statements of inline assembly the functions before it have.
    pub earlier_statements: usize,
    /// A pointer to its personality routine.
    pub personality: Option<SymbolId>,
    pub lsda: Option<SymbolId>,
}

pub struct Object<'a> {
    pub module: &'a Module,
    pub cx: &'a Context,
    pub machine: &'a Machine,
    pub options: &'a Options,
    pub file_type: FileType,
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    pub functions: Vec<Code<'a>>,
    /// The files of the line table, if the assembler is to make that.
    pub line_files: Option<LineFiles>,
    /// The entries of debug information, once they are written.
    pub dwarf: Vec<gimli::write::Dwarf>,
    definitions: &'a [Definition],
    section_ids: FxHashMap<SectionKey<'a>, SectionId>,
    /// By global id.
    global_symbols: Vec<Option<SymbolId>>,
    named_symbols: FxHashMap<&'a [u8], SymbolId>,
    /// By global id, the position among `definitions`.
    definition_indices: Vec<Option<u32>>,
    /// What `llvm.used` lists.
    retained: FxHashSet<GlobalId>,
    pool: FxHashMap<&'a PoolConstant, SymbolId>,
    /// For a symbol, the variable that holds its address.
    pointers: FxHashMap<SymbolId, SymbolId>,
    /// For a symbol, a local one at its place.
    local_aliases: FxHashMap<SymbolId, SymbolId>,
    is_for_shared_library: bool,
}

impl<'a> Object<'a> {
    pub fn new(
        module: &'a Module,
        machine: &'a Machine,
        options: &'a Options,
        definitions: &'a [Definition],
        file_type: FileType,
    ) -> Self {
        let cx = &module.cx;
        let mut definition_indices = vec![None; cx.global_slots()];
        for (index, definition) in definitions.iter().enumerate() {
            definition_indices[definition.id.index()] = Some(index as u32);
        }
        let is_pie = cx.module_flag("PIE Level").and_then(|flag| cx.md_int(flag)).is_some_and(|level| !level.is_zero());
        Self {
            module,
            cx,
            machine,
            options,
            file_type,
            sections: Vec::new(),
            symbols: Vec::new(),
            functions: Vec::with_capacity(definitions.len()),
            line_files: None,
            dwarf: Vec::new(),
            definitions,
            section_ids: FxHashMap::default(),
            global_symbols: vec![None; cx.global_slots()],
            named_symbols: FxHashMap::default(),
            definition_indices,
            retained: variables::retained_globals(cx),
            pool: FxHashMap::default(),
            pointers: FxHashMap::default(),
            local_aliases: FxHashMap::default(),
            is_for_shared_library: options.relocation_model == RelocationModel::Pic && !is_pie,
        }
    }

    pub fn add_module(&mut self) -> Result<(), String> {
        let cx = self.cx;
        let place = |id| move |cause| format!("in {}: {cause}", describe(cx, id));
        self.name_definitions()?;
        for definition in self.definitions {
            self.add_function(definition).map_err(place(definition.id))?;
        }
        for &id in cx.globals() {
            if cx.global(id).as_variable().is_some() && is_defined_here(cx, id) {
                self.add_variable(id).map_err(place(id))?;
            }
        }
        for &id in cx.globals() {
            if let GlobalKind::Alias(target) | GlobalKind::IFunc(target) = cx.global(id).kind
                && is_defined_here(cx, id)
            {
                self.add_alias(id, target).map_err(place(id))?;
            }
        }
        self.check_differences()?;
        self.add_unwind_tables()?;
        dwarf::add_debug_info(self)?;
        self.add_notes();
        Ok(())
    }

    /// The source file's name, without its folder.
    fn source_name(&self) -> &'a [u8] {
        self.module.source_filename.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }
}

fn is_defined_here(cx: &Context, id: GlobalId) -> bool {
    let global = cx.global(id);
    !global.is_declaration() && global.linkage != Linkage::AvailableExternally
}

/// A global's name, for messages.
pub fn describe(cx: &Context, id: GlobalId) -> String {
    if let Some(name) = cx.global(id).name {
        return format!("'@{}'", cx.text(name).escape_debug());
    }
    let earlier = cx.globals().iter().take_while(|&&other| other != id);
    format!("'@{}'", earlier.filter(|&&other| cx.global(other).name.is_none()).count())
}
