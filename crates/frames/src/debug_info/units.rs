//! The compilation units that describe copies. They say where each is, and nothing of its type or its variables.

use std::ops::Range;

use gimli::{AttributeValue, DwAt, DwForm, DwTag, constants as dw};

use super::{Changed, Unit};
use crate::unwind::push_uleb;

const UNIT: u8 = 1;
const UNKNOWN_TYPE: u8 = 2;
const FUNCTION: u8 = 3;

pub(super) fn abbreviations() -> Vec<u8> {
    let mut out = Vec::new();
    let mut declare = |code: u8, tag: DwTag, attributes: &[(DwAt, DwForm)]| {
        out.extend([code, tag.0 as u8, (code == UNIT).into()]);
        for number in attributes.iter().flat_map(|(name, form)| [name.0, form.0]).chain([0, 0]) {
            push_uleb(&mut out, number.into());
        }
    };
    let [name, low, high] = [
        (dw::DW_AT_name, dw::DW_FORM_string),
        (dw::DW_AT_low_pc, dw::DW_FORM_addr),
        (dw::DW_AT_high_pc, dw::DW_FORM_data8),
    ];
    let (directory, language) = ((dw::DW_AT_comp_dir, dw::DW_FORM_string), (dw::DW_AT_language, dw::DW_FORM_data2));
    let lines = (dw::DW_AT_stmt_list, dw::DW_FORM_sec_offset);
    declare(UNIT, dw::DW_TAG_compile_unit, &[name, directory, language, low, high, lines]);
    declare(UNKNOWN_TYPE, dw::DW_TAG_unspecified_type, &[]);
    let (linkage_name, ty) = ((dw::DW_AT_linkage_name, dw::DW_FORM_string), (dw::DW_AT_type, dw::DW_FORM_ref4));
    declare(FUNCTION, dw::DW_TAG_subprogram, &[name, linkage_name, low, high, ty]);
    out.push(0);
    out
}

fn push_string(out: &mut Vec<u8>, string: &[u8]) {
    out.extend(string.iter().chain(&[0]));
}

fn push_range(out: &mut Vec<u8>, range: &Range<u64>) {
    out.extend([range.start, range.end - range.start].map(u64::to_le_bytes).as_flattened());
}

fn span(copies: &[Changed]) -> Range<u64> {
    copies[0].copy.start..copies[copies.len() - 1].copy.end
}

/// Fills in the length with which a unit begins.
fn closed(mut unit: Vec<u8>) -> Vec<u8> {
    let length = (unit.len() - 4) as u32;
    unit[..4].copy_from_slice(&length.to_le_bytes());
    unit
}

/// A unit for copies that lie side by side, whose originals are in `model`. Each has its original's name, as a
/// compiler's clones do, so that a breakpoint on the name stops in it.
pub(super) fn unit(model: &Unit, copies: &[Changed], abbreviations: u32, lines: u32) -> Option<Vec<u8>> {
    let (mut out, abbreviations) = (vec![0; 4], abbreviations.to_le_bytes());
    // The version says how a debugger numbers the files of the line table.
    out.extend(match model.header.version() {
        ..5 => [&[4, 0][..], &abbreviations, &[8]].concat(),
        _ => [&[5, 0, dw::DW_UT_compile.0, 8][..], &abbreviations].concat(),
    });
    out.push(UNIT);
    for string in [model.name, model.comp_dir] {
        push_string(&mut out, string.map_or(&[], |string| string.slice()));
    }
    let language = match model.entry(model.header.root_offset()).ok()?.attr_value(dw::DW_AT_language) {
        Some(AttributeValue::Language(language)) => language,
        _ => dw::DW_LANG_C,
    };
    out.extend(language.0.to_le_bytes());
    push_range(&mut out, &span(copies));
    out.extend(lines.to_le_bytes());
    let unknown_type = out.len() as u32;
    out.push(UNKNOWN_TYPE);
    for Changed { name, copy, .. } in copies {
        out.push(FUNCTION);
        (0..2).for_each(|_| push_string(&mut out, name.as_bytes()));
        push_range(&mut out, copy);
        out.extend(unknown_type.to_le_bytes());
    }
    out.push(0);
    Some(closed(out))
}

/// The entry of `.debug_aranges` for the unit at `offset`.
pub(super) fn address_range(copies: &[Changed], offset: u32) -> Vec<u8> {
    let mut out = [&[0, 0, 0, 0, 2, 0][..], &offset.to_le_bytes(), &[8, 0, 0, 0, 0, 0]].concat();
    push_range(&mut out, &span(copies));
    push_range(&mut out, &(0..0));
    closed(out)
}
