//! Keeping debug information true of the changed functions.
//!
//! Their lines are kept. No row leads into the jump at an entry, where a breakpoint would break it, and the copies are
//! described by units of their own. Their variables are dropped: a copy does not bring back a value that is no longer
//! needed, so the location that a variable was given may hold anything.
//!
//! Sections only grow, so no offset into them changes. What cannot be edited in this way is dropped whole.

mod lines;
mod units;
mod variables;

use std::ops::Range;

use gimli::{Dwarf, DwarfSections, EndianSlice, LittleEndian, SectionId, constants as dw};
use object::read::elf::SectionHeader;
use object::{LittleEndian as LE, elf};

use self::lines::Table;
use crate::analysis::Program;
use crate::copy::{Assembled, Mark};
use crate::elf::{Additions, Binary, Section};
use crate::plan::Plan;
use crate::x86::decode;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a> = gimli::Unit<Bytes<'a>>;

/// A function that has got a copy.
struct Changed {
    name: String,
    entry: u64,
    /// The instructions that the jump to the copy replaces.
    patch: Range<u64>,
    copy: Range<u64>,
    /// Each with its address in the copy.
    marks: Vec<(u64, Mark)>,
}

impl Changed {
    fn new(program: &Program, plan: &Plan, Assembled { placement, code, .. }: &Assembled) -> Self {
        let addresses: Vec<_> = decode(code, placement.code).map(|instruction| instruction.ip()).collect();
        Self {
            name: program.name(plan.function),
            entry: plan.function.entry,
            patch: plan.patch.clone(),
            copy: placement.code..placement.code + code.len() as u64,
            marks: plan.copy.marks.iter().map(|&mark| (addresses[mark.line], mark)).collect(),
        }
    }
}

/// `copies` are those of `plans`, which are in the order of their addresses. Gives a warning for each thing that is lost.
pub fn update(program: &Program, plans: &[&Plan], copies: &[Assembled], additions: &mut Additions) -> Vec<String> {
    let binary = program.code.binary;
    let named = |prefixes: &'static [&str]| {
        let fits = move |section: &Section| prefixes.iter().any(|prefix| section.name.starts_with(prefix.as_bytes()));
        binary.sections.iter().enumerate().filter(move |(_, section)| fits(section) && !section.is_loaded())
    };
    let mut empty = |prefixes| additions.emptied.extend(named(prefixes).map(|(index, _)| index));
    let mut warnings = Vec::new();
    if named(&[".gnu_debuglink"]).next().is_some() {
        empty(&[".gnu_debuglink"]);
        warnings.push("its separate debug file no longer fits it: rewrite the program before splitting that off");
    }
    if named(&[".debug_info", ".zdebug_info", ".debug_line", ".zdebug_line"]).next().is_some() {
        // An index would hide the new units, and a debugger can do without one.
        empty(&[".gdb_index", ".debug_names", ".rela.debug_", ".rela.zdebug_"]);
        let is_compressed = |section: &Section| {
            section.header.sh_flags(LE).contains(elf::SHF_COMPRESSED) || section.name.starts_with(b".zdebug_")
        };
        let is_plain = !named(&[".debug_", ".zdebug_"]).any(|(_, section)| is_compressed(section));
        let changed: Vec<_> = plans.iter().zip(copies).map(|(plan, copy)| Changed::new(program, plan, copy)).collect();
        if let Some(Edits { patches, appended, .. }) = is_plain.then(|| edit(binary, &changed)).flatten() {
            additions.patches.extend(patches);
            additions.appended = appended;
            warnings.push("the changed functions have lost the debug information for their variables");
        } else {
            empty(&[".debug_", ".zdebug_"]);
            warnings
                .push("all debug information is dropped: it is compressed, split, or in a form that cannot be edited");
        }
    }
    warnings.into_iter().map(String::from).collect()
}

struct Edits<'a> {
    binary: &'a Binary<'a>,
    /// By offset in the file.
    patches: Vec<(usize, Vec<u8>)>,
    /// By the index of a section.
    appended: std::collections::BTreeMap<usize, Vec<u8>>,
}

/// A method returns `None` if the section is missing.
impl<'a> Edits<'a> {
    fn section(&self, id: SectionId) -> Option<(usize, &'a Section<'a>)> {
        let mut sections = self.binary.sections.iter().enumerate();
        sections.find(|(_, section)| section.name == id.name().as_bytes() && !section.is_loaded())
    }

    fn patch(&mut self, id: SectionId, offset: usize, bytes: Vec<u8>) -> Option<()> {
        let (_, section) = self.section(id).filter(|(_, section)| offset + bytes.len() <= section.bytes.len())?;
        self.patches.push((section.header.sh_offset(LE) as usize + offset, bytes));
        Some(())
    }

    /// Gives the offset of the bytes in the section, which must fit 32 bits.
    fn append(&mut self, id: SectionId, bytes: &[u8]) -> Option<u32> {
        let (index, section) = self.section(id)?;
        let tail = self.appended.entry(index).or_default();
        tail.extend(bytes);
        Some(u32::try_from(section.bytes.len() + tail.len()).ok()? - bytes.len() as u32)
    }
}

/// `None` if anything is damaged or not understood.
fn edit<'a>(binary: &'a Binary<'a>, changed: &[Changed]) -> Option<Edits<'a>> {
    let mut edits = Edits { binary, patches: Vec::new(), appended: Default::default() };
    let load = |id| Ok::<_, ()>(edits.section(id).map_or(&[][..], |(_, section)| section.bytes));
    let sections = DwarfSections::load(load).ok()?;
    let dwarf: Dwarf<Bytes> = sections.borrow(|bytes| Bytes::new(bytes, LittleEndian));
    let abbreviations = edits.append(SectionId::DebugAbbrev, &units::abbreviations())?;
    // The linker may leave a unit that describes the same function for each object that had it.
    let mut is_described = vec![false; changed.len()];
    let mut headers = dwarf.units();
    while let Some(header) = headers.next().ok()? {
        let unit = dwarf.unit(header).ok().filter(|unit| unit.dwo_id.is_none())?;
        variables::drop_for(&dwarf, &unit, changed, &mut edits)?;
        let Some(program) = unit.line_program.clone() else { continue };
        let Some(reference) = line_table_reference(&unit).ok()? else { continue };
        let table = Table::read(edits.section(SectionId::DebugLine)?.1.bytes, program)?;
        let mut own = table.functions_among(changed);
        if own.is_empty() {
            continue;
        }
        // Type units and macros refer to the old table too, for the names of files alone.
        let (offset, filling) = table.without_rows();
        edits.patch(SectionId::DebugLine, offset, filling)?;
        let offset = edits.append(SectionId::DebugLine, &table.of_originals(changed))?;
        edits.patch(SectionId::DebugInfo, reference, offset.to_le_bytes().into())?;

        own.retain(|&index| !std::mem::replace(&mut is_described[index], true));
        for neighbours in own.chunk_by(|left, right| left + 1 == *right) {
            let copies = &changed[neighbours[0]..][..neighbours.len()];
            let lines = edits.append(SectionId::DebugLine, &table.of_copies(copies))?;
            let offset = edits.append(SectionId::DebugInfo, &units::unit(&unit, copies, abbreviations, lines)?)?;
            if edits.section(SectionId::DebugAranges).is_some() {
                edits.append(SectionId::DebugAranges, &units::address_range(copies, offset))?;
            }
        }
    }
    Some(edits)
}

/// Where in `.debug_info` a compilation unit has the offset of its line table.
fn line_table_reference(unit: &Unit) -> gimli::Result<Option<usize>> {
    let mut entries = unit.entries_raw(None)?;
    let root = entries.read_abbreviation()?.filter(|root| root.tag() == dw::DW_TAG_compile_unit);
    for &specification in root.map_or(&[][..], |root| root.attributes()) {
        if specification.name() == dw::DW_AT_stmt_list {
            return Ok(entries.next_offset().to_debug_info_offset(&unit.header).map(|offset| offset.0));
        }
        entries.read_attribute(specification)?;
    }
    Ok(None)
}
