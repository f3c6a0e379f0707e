//! Dropping the variables of changed functions. With a length of zero, a debugger passes over a function's entry and all
//! that it contains.

use gimli::{AttributeValue, Dwarf, SectionId, constants as dw};

use super::{Bytes, Changed, Edits, Unit};

pub(super) fn drop_for<'a>(
    dwarf: &Dwarf<Bytes<'a>>,
    unit: &Unit<'a>,
    changed: &[Changed],
    edits: &mut Edits,
) -> Option<()> {
    let is_entry = |address| changed.binary_search_by_key(&address, |function| function.entry).is_ok();
    let mut entries = unit.entries_raw(None).ok()?;
    while !entries.is_empty() {
        let Some(abbreviation) = entries.read_abbreviation().ok()? else { continue };
        if abbreviation.tag() != dw::DW_TAG_subprogram {
            entries.skip_attributes(abbreviation.attributes()).ok()?;
            continue;
        }
        let (mut is_changed, mut length) = (false, None);
        for &specification in abbreviation.attributes() {
            let offset = entries.next_offset();
            let attribute = entries.read_attribute(specification).ok()?;
            match (attribute.name(), attribute.value()) {
                (dw::DW_AT_low_pc, value) => is_changed = dwarf.attr_address(unit, value).ok()?.is_some_and(is_entry),
                (dw::DW_AT_high_pc, value) => length = Some((offset, entries.next_offset().0 - offset.0, value)),
                (dw::DW_AT_ranges, value) => {
                    let Some(list) = dwarf.attr_ranges_offset(unit, value).ok()? else { continue };
                    let mut ranges = dwarf.ranges(unit, list).ok()?;
                    // Zeros end a list.
                    let (section, size) = match unit.header.version() {
                        ..5 => (SectionId::DebugRanges, 16),
                        _ => (SectionId::DebugRngLists, 1),
                    };
                    while let Some(range) = ranges.next().ok()? {
                        if is_entry(range.begin) {
                            edits.patch(section, list.0, vec![0; size])?;
                        }
                    }
                }
                _ => {}
            }
        }
        match length.filter(|_| is_changed) {
            Some((offset, size @ 4.., AttributeValue::Udata(_) | AttributeValue::Addr(_))) => {
                edits.patch(SectionId::DebugInfo, offset.to_debug_info_offset(&unit.header)?.0, vec![0; size])?;
            }
            Some(_) => return None,
            None => {}
        }
    }
    Some(())
}
