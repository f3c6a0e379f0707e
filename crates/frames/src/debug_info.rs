//! Dropping what the debug information says about the variables of changed functions.
//!
//! Their code is where it was, so line tables stay true. But a copy does not bring back a value that is no longer
//! needed, and the location that a variable was given may hold anything. With a length of zero, a debugger passes over
//! the function's entry and all that it contains.

use gimli::{AttributeValue, Dwarf, EndianSlice, LittleEndian, constants as dw};
use object::read::elf::SectionHeader;
use object::{LittleEndian as LE, elf};

use crate::elf::{Additions, Binary, Section};

/// `changed` is sorted. Gives a warning if there is any debug information.
pub fn drop_for(binary: &Binary, changed: &[u64], additions: &mut Additions) -> Option<String> {
    binary.section_named(b".debug_info")?;
    let is_compressed = |section: &Section| section.header.sh_flags(LE).contains(elf::SHF_COMPRESSED);
    match (!binary.sections.iter().any(is_compressed)).then(|| patches(binary, changed).ok().flatten()).flatten() {
        Some(patches) => {
            additions.patches.extend(patches);
            Some("the changed functions have lost the debug information for their variables".into())
        }
        None => {
            let sections = binary.sections.iter().enumerate();
            let debug = sections.filter(|(_, section)| section.name.starts_with(b".debug_") && !section.is_loaded());
            additions.emptied.extend(debug.map(|(index, _)| index));
            Some("all debug information is dropped: it is compressed, split, or in a form that cannot be edited".into())
        }
    }
}

type Patches = Vec<(usize, Vec<u8>)>;

fn patches(binary: &Binary, changed: &[u64]) -> gimli::Result<Option<Patches>> {
    let section = |name: &str| binary.section_named(name.as_bytes());
    let file_offset = |name: &str| section(name).map_or(0, |section| section.header.sh_offset(LE) as usize);
    let bytes = |name: &str| section(name).map_or(&[][..], |section| section.bytes);
    let dwarf = Dwarf::load(|id| Ok::<_, gimli::Error>(EndianSlice::new(bytes(id.name()), LittleEndian)))?;
    let (mut headers, mut patches) = (dwarf.units(), Vec::new());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let (Some(start), None) = (unit.header.debug_info_offset(), unit.dwo_id) else { return Ok(None) };
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            if abbreviation.tag() != dw::DW_TAG_subprogram {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            let mut is_changed = false;
            for &specification in abbreviation.attributes() {
                let offset = entries.next_offset().0;
                let attribute = entries.read_attribute(specification)?;
                let size = entries.next_offset().0 - offset;
                match (attribute.name(), attribute.value()) {
                    (dw::DW_AT_low_pc, value) => {
                        is_changed =
                            dwarf.attr_address(&unit, value)?.is_some_and(|low| changed.binary_search(&low).is_ok());
                    }
                    (dw::DW_AT_high_pc, AttributeValue::Udata(_) | AttributeValue::Addr(_))
                        if is_changed && size >= 4 =>
                    {
                        patches.push((file_offset(".debug_info") + start.0 + offset, vec![0; size]));
                    }
                    (dw::DW_AT_high_pc, _) if is_changed => return Ok(None),
                    (dw::DW_AT_ranges, value) => {
                        let Some(list) = dwarf.attr_ranges_offset(&unit, value)? else { continue };
                        let mut ranges = dwarf.ranges(&unit, list)?;
                        // Zeros end a list.
                        let (name, size) =
                            if header.version() < 5 { (".debug_ranges", 16) } else { (".debug_rnglists", 1) };
                        while let Some(range) = ranges.next()? {
                            if changed.binary_search(&range.begin).is_ok() {
                                patches.push((file_offset(name) + list.0, vec![0; size]));
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(Some(patches))
}
