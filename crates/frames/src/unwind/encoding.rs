//! The encodings of numbers and pointers that both kinds of table use.

use gimli::{DwEhPe, EndianSlice, Error, LittleEndian, Reader, Result, constants as dw};

pub type Bytes<'a> = EndianSlice<'a, LittleEndian>;

pub const RELATIVE_32: DwEhPe = DwEhPe(dw::DW_EH_PE_pcrel.0 | dw::DW_EH_PE_sdata4.0);

pub fn read_number(bytes: &mut Bytes, encoding: DwEhPe) -> Result<u64> {
    match encoding.format() {
        dw::DW_EH_PE_uleb128 => bytes.read_uleb128(),
        dw::DW_EH_PE_udata4 => bytes.read_u32().map(u64::from),
        dw::DW_EH_PE_sdata4 => bytes.read_i32().map(|number| number as u64),
        dw::DW_EH_PE_absptr | dw::DW_EH_PE_udata8 | dw::DW_EH_PE_sdata8 => bytes.read_u64(),
        _ => Err(Error::UnsupportedPointerEncoding(encoding)),
    }
}

pub fn pointer_size(encoding: DwEhPe) -> Result<usize> {
    match encoding.format() {
        dw::DW_EH_PE_udata4 | dw::DW_EH_PE_sdata4 => Ok(4),
        dw::DW_EH_PE_absptr | dw::DW_EH_PE_udata8 | dw::DW_EH_PE_sdata8 => Ok(8),
        _ => Err(Error::UnsupportedPointerEncoding(encoding)),
    }
}

/// Reads a pointer that lies at `address`. Zero is null in every encoding.
pub fn read_pointer(bytes: &mut Bytes, encoding: DwEhPe, address: u64) -> Result<u64> {
    match (read_number(bytes, encoding)?, encoding.application()) {
        (number @ 0, _) | (number, dw::DW_EH_PE_absptr) => Ok(number),
        (number, dw::DW_EH_PE_pcrel) => Ok(number.wrapping_add(address)),
        _ => Err(Error::UnsupportedPointerEncoding(encoding)),
    }
}

/// The bytes of a pointer that will lie at `address`.
pub fn pointer(target: u64, encoding: DwEhPe, address: u64) -> Result<Vec<u8>> {
    let is_relative = target != 0 && encoding.application() == dw::DW_EH_PE_pcrel;
    let bytes = if is_relative { target.wrapping_sub(address) } else { target }.to_le_bytes();
    let bytes = &bytes[..pointer_size(encoding)?];
    let is_exact = read_pointer(&mut Bytes::new(bytes, LittleEndian), encoding, address)? == target;
    is_exact.then(|| bytes.to_vec()).ok_or(Error::AddressOverflow)
}

pub fn push_uleb(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub fn push_sleb(out: &mut Vec<u8>, mut number: i64) {
    while !(-0x40..0x40).contains(&number) {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8 & 0x7f);
}
