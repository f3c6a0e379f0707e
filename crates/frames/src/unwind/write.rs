//! Writing `.eh_frame` and `.eh_frame_hdr`.

use gimli::{BaseAddresses, CieOrFde, DwEhPe, EhFrame, LittleEndian, Reader, Result, UnwindSection, constants as dw};

use super::encoding::{Bytes, RELATIVE_32, pointer, pointer_size, push_uleb, read_pointer};
use super::read::DWARF_REGISTERS;
use super::{Fde, Row};

/// The old entries, without their terminator, as they must read at a new address.
pub fn relocated(bytes: &[u8], from: u64, to: u64) -> Result<Vec<u8>> {
    let mut section = EhFrame::new(bytes, LittleEndian);
    section.set_address_size(8);
    let bases = BaseAddresses::default().set_eh_frame(from);
    let (mut entries, mut result, mut end) = (section.entries(&bases), bytes.to_vec(), 0);
    let mut move_pointer = |rest: &mut Bytes, encoding: DwEhPe| {
        let offset = rest.offset_from(Bytes::new(bytes, LittleEndian));
        let target = read_pointer(rest, encoding, from + offset as u64)?;
        let moved = pointer(target, encoding, to + offset as u64)?;
        result[offset..offset + moved.len()].copy_from_slice(&moved);
        Ok::<_, gimli::Error>(())
    };
    // What follows an entry's length and its id.
    let fields = |offset: usize| match &bytes[offset..] {
        [0xff, 0xff, 0xff, 0xff, ..] => Err(gimli::Error::UnsupportedOffset),
        entry => Ok(Bytes::new(entry.get(8..).unwrap_or_default(), LittleEndian)),
    };
    while let Some(entry) = entries.next()? {
        match entry {
            CieOrFde::Cie(cie) => {
                end = cie.offset() + 4 + cie.entry_len();
                let Some((encoding, _)) = cie.personality_with_encoding() else { continue };
                let mut rest = fields(cie.offset())?;
                rest.read_u8()?;
                let letters = rest.read_null_terminated_slice()?;
                // The two alignments, the return address's column, and the length of what the letters stand for.
                (0..4).try_for_each(|_| rest.skip_leb128())?;
                let earlier = letters.iter().take_while(|&&letter| letter != b'P');
                rest.skip(earlier.filter(|letter| b"LR".contains(letter)).count() + 1)?;
                move_pointer(&mut rest, encoding)?;
            }
            CieOrFde::Fde(fde) => {
                let fde = fde.parse(EhFrame::cie_from_offset)?;
                end = fde.offset() + 4 + fde.entry_len();
                let encoding = fde.cie().fde_address_encoding().unwrap_or(dw::DW_EH_PE_absptr);
                let mut rest = fields(fde.offset())?;
                move_pointer(&mut rest, encoding)?;
                rest.skip(pointer_size(encoding)?)?;
                if let Some(encoding) = fde.cie().lsda_encoding() {
                    rest.skip_leb128()?;
                    move_pointer(&mut rest, encoding)?;
                }
            }
        }
    }
    result.truncate(end);
    Ok(result)
}

/// A CIE and an FDE, to lie at `fde.address`. Their size does not depend on any address. Rows are anchored at rsp.
pub fn encode_fde(fde: &Fde) -> Result<Vec<u8>> {
    let push_pointer = |out: &mut Vec<u8>, target| {
        pointer(target, RELATIVE_32, fde.address + out.len() as u64).map(|bytes| out.extend(bytes))
    };
    let close = |out: &mut Vec<u8>, start: usize| {
        out.resize(out.len().next_multiple_of(4), dw::DW_CFA_nop.0);
        let length = (out.len() - start - 4) as u32;
        out[start..start + 4].copy_from_slice(&length.to_le_bytes());
    };
    let handler = fde.personality.zip(fde.exception_table);
    let mut out = vec![0, 0, 0, 0, 0, 0, 0, 0, 1];
    out.extend(if handler.is_some() { &b"zPLR\0"[..] } else { b"zR\0" });
    // Code is aligned to 1 and data to -1; the return address is column 16.
    out.extend([1, 0x7f, 16]);
    match handler {
        Some((personality, _)) => {
            out.extend([7, RELATIVE_32.0 | if personality.is_indirect { dw::DW_EH_PE_indirect.0 } else { 0 }]);
            push_pointer(&mut out, personality.address)?;
            out.extend([RELATIVE_32.0; 2]);
        }
        None => out.extend([1, RELATIVE_32.0]),
    }
    out.extend([dw::DW_CFA_def_cfa.0, 7, 8, dw::DW_CFA_offset.0 | 16, 8]);
    close(&mut out, 0);

    let start = out.len();
    out.extend([0, start as u32 + 4].map(u32::to_le_bytes).as_flattened());
    push_pointer(&mut out, fde.range.start)?;
    out.extend(((fde.range.end - fde.range.start) as u32).to_le_bytes());
    out.push(if handler.is_some() { 4 } else { 0 });
    if let Some((_, table)) = handler {
        push_pointer(&mut out, table)?;
    }
    let mut last = (fde.range.start, Row::ENTRY);
    for &(address, row) in fde.rows.iter().flatten() {
        if row != last.1 {
            push_change(&mut out, address - last.0, &last.1, &row);
            last = (address, row);
        }
    }
    close(&mut out, start);
    Ok(out)
}

fn push_change(out: &mut Vec<u8>, distance: u64, before: &Row, after: &Row) {
    match distance {
        ..0x40 => out.push(dw::DW_CFA_advance_loc.0 | distance as u8),
        0x40..0x100 => out.extend([dw::DW_CFA_advance_loc1.0, distance as u8]),
        _ => out.extend([dw::DW_CFA_advance_loc4.0].into_iter().chain((distance as u32).to_le_bytes())),
    }
    if before.anchor != after.anchor {
        out.push(dw::DW_CFA_def_cfa_offset.0);
        push_uleb(out, (8 - after.anchor.1) as u64);
    }
    for ((register, slot), _) in after.saves().zip(before.saves()).filter(|(now, then)| now != then) {
        let number = DWARF_REGISTERS.iter().take_while(|&&place| place != register).count() as u8;
        match slot {
            Some(offset) => {
                out.push(dw::DW_CFA_offset.0 | number);
                push_uleb(out, (8 - offset) as u64);
            }
            None => out.push(dw::DW_CFA_restore.0 | number),
        }
    }
}

/// The `.eh_frame_hdr` that will lie at `address`, for the given `.eh_frame`.
pub fn index(eh_frame: &[u8], eh_frame_address: u64, address: u64) -> Result<Vec<u8>> {
    let fdes = super::read_fdes(eh_frame, eh_frame_address)?;
    let mut table: Vec<_> =
        fdes.iter().filter(|fde| !fde.range.is_empty()).map(|fde| [fde.range.start, fde.address]).collect();
    table.sort_unstable();
    let mut out = vec![1, RELATIVE_32.0, dw::DW_EH_PE_udata4.0, dw::DW_EH_PE_datarel.0 | dw::DW_EH_PE_sdata4.0];
    out.extend(pointer(eh_frame_address, RELATIVE_32, address + 4)?);
    out.extend((table.len() as u32).to_le_bytes());
    for &target in table.as_flattened() {
        out.extend(pointer(target, RELATIVE_32, address)?);
    }
    Ok(out)
}
