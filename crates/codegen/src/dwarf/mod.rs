//! DWARF: line tables, and the entries for types, functions and variables.
//!
//! What depends on one function alone is worked out on its own thread: its rows of the line table, its tree of scopes,
//! and the locations of its variables. Each unit is then one job, which makes its entries and has gimli encode them. A
//! unit has its own copy of all that it refers to, its strings too, which the linker merges.
#![allow(non_upper_case_globals, reason = "patterns name the standard's constants")]

mod bindings;
mod code;
mod declarations;
mod expression;
mod fields;
mod line_table;
mod locations;
mod rows;
mod scopes;
mod types;
mod unit;

use gimli::write::{Dwarf, Sections};
use gimli::{Encoding, Format, SectionId};
use rustc_hash::FxHashMap;
use sloyd_ir::{Align, Context, GlobalId, Md, MdKind, map_batches};

use self::fields::Fields;
pub use self::line_table::LineFiles;
pub use self::rows::{LineRow, file_and_line};
use self::scopes::Scope;
use self::unit::UnitBuilder;
use crate::compiled::CompiledFunction;
use crate::emit::{JoinedTables, Object, SectionKey, TableWriter};
use crate::{FileType, Options};

const DEFAULT_VERSION: u64 = 4;
/// Values of a unit's `emissionKind`.
const NO_DEBUG: u64 = 0;
const FULL_DEBUG: u64 = 1;

/// One function's share of the debug information.
pub struct FunctionDebug {
    pub rows: Vec<LineRow>,
    /// The function's own is first, and each comes after its parent.
    scopes: Vec<Scope>,
}

impl FunctionDebug {
    /// Uses up the function's debug rows.
    pub fn new(cx: &Context, id: GlobalId, compiled: &mut CompiledFunction) -> Option<Self> {
        let debug = std::mem::take(&mut compiled.debug);
        let subprogram = cx.global(id).attachment(MdKind::DBG)?;
        let unit = Fields::of(cx, Fields::of(cx, subprogram).get("unit"));
        if unit.number("emissionKind") == NO_DEBUG || compiled.code.is_empty() {
            return None;
        }
        let spans = rows::spans(&debug, compiled.code.len() as u32);
        let rows = rows::line_rows(cx, subprogram, &spans);
        let mut tree = scopes::ScopeTree::new(cx, subprogram, &spans);
        if unit.number("emissionKind") == FULL_DEBUG {
            locations::add_variables(cx, debug, &mut tree);
        }
        Some(Self { rows, scopes: tree.finish() })
    }
}

fn version(cx: &Context, options: &Options) -> Result<u16, String> {
    let flag = |name| cx.module_flag(name).and_then(|flag| cx.md_int(flag)).map(|value| value.low_u64());
    if flag("DWARF64").is_some_and(|value| value != 0) {
        return Err("64-bit DWARF is not supported".into());
    }
    let stated = flag("Dwarf Version").filter(|&version| version != 0);
    match options.dwarf_version.map(u64::from).or(stated).unwrap_or(DEFAULT_VERSION) {
        version @ 2..=5 => Ok(version as u16),
        version => Err(format!("DWARF version {version} is not supported")),
    }
}

pub fn add_debug_info(object: &mut Object<'_>) -> Result<(), String> {
    let cx = object.cx;
    let mut units = cx.named_metadata("llvm.dbg.cu").to_vec();
    units.retain(|&unit| Fields::of(cx, unit).number("emissionKind") != NO_DEBUG);
    if units.is_empty() {
        return Ok(());
    }
    let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: version(cx, object.options)? };
    let mut functions: FxHashMap<Md, Vec<usize>> = FxHashMap::default();
    for (index, code) in object.functions.iter().enumerate() {
        if let Some(debug) = &code.definition.debug {
            functions.entry(Fields::of(cx, debug.scopes[0].node).get("unit")).or_default().push(index);
        }
    }
    let storage = declarations::storage_of_variables(object);
    // An assembler makes only one line table from `.loc`, and units cannot share one.
    let uses_directives = object.file_type == FileType::Assembly && units.len() == 1;
    let own: Vec<Vec<usize>> = units.iter().map(|unit| functions.remove(unit).unwrap_or_default()).collect();
    let shared = &*object;
    let encode = |index: usize| {
        let mut entries = Dwarf::new();
        let mut builder = UnitBuilder::new(shared, &mut entries, encoding, units[index], &storage);
        builder.add_contents(&own[index]);
        let files = builder.add_line_table(&own[index], uses_directives);
        let unit = builder.finish();
        entries.units.add(unit);
        let mut sections = Sections::new(TableWriter::default());
        entries.write(&mut sections).map(|()| (entries, sections, files))
    };
    let weights: Vec<usize> = own.iter().map(|functions| functions.len() + 1).collect();
    let encoded = map_batches(&weights, 1, true, || (), |(), batch| encode(batch.start));

    let mut joined = JoinedTables::default();
    for unit in encoded {
        let (entries, sections, files) = unit.map_err(|cause| format!("cannot write debug information: {cause}"))?;
        joined.append(sections)?;
        object.dwarf.push(entries);
        object.line_files = files;
    }
    for (id, table) in joined.tables {
        let is_assemblers = uses_directives && matches!(id, SectionId::DebugLine | SectionId::DebugLineStr);
        if !is_assemblers {
            let data = table.finish(object);
            if !data.bytes.is_empty() {
                object.place_data(SectionKey::of_dwarf(id), Align::ONE, None, data);
            }
        }
    }
    Ok(())
}
