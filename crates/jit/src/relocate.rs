//! The relocations of x86-64, and the entries through which code reaches what lies far away.
//!
//! A symbol's entry is both its PLT stub and its GOT slot: a jump, and the address that it reads. A second one
//! follows it, for a symbol such as an ifunc, whose function the loader has to make up.

use object::read::elf::{Rela, SectionHeader};
use object::{LittleEndian, Object, ObjectSymbol, SectionIndex, SymbolIndex, elf};

use crate::LinkError;
use crate::layout::File;

pub const ENTRY_SIZE: usize = 32;
/// Where an entry has its slot.
pub const SLOT: usize = 24;

pub struct Relocation {
    pub section: SectionIndex,
    pub offset: usize,
    pub kind: elf::RelocationType,
    pub symbol: SymbolIndex,
    pub addend: i64,
}

/// Visits those of the sections that are loaded.
pub fn for_each(file: &File<'_>, mut visit: impl FnMut(Relocation) -> Result<(), LinkError>) -> Result<(), LinkError> {
    let sections = file.elf_section_table();
    for header in sections.iter() {
        let Some((list, _)) = header.rela(LittleEndian, file.data())? else { continue };
        let section = header.info_link(LittleEndian);
        if !sections.section(section)?.sh_flags(LittleEndian).contains(elf::SHF_ALLOC) {
            continue;
        }
        for entry in list {
            visit(Relocation {
                section,
                offset: entry.r_offset(LittleEndian) as usize,
                kind: entry.r_type(LittleEndian, false),
                symbol: SymbolIndex(entry.r_sym(LittleEndian, false) as usize),
                addend: entry.r_addend(LittleEndian),
            })?;
        }
    }
    Ok(())
}

/// What a relocation computes with.
#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Address,
    /// The address, or that of the stub if it is too far.
    Code,
    Slot,
    /// The slot, which for this symbol stands for the start of its block.
    SlotOfBlock,
    OffsetInBlock,
}

/// The operand, whether the field's own address is subtracted, and the field's size.
pub fn recipe(kind: elf::RelocationType) -> Result<(Operand, bool, usize), LinkError> {
    Ok(match kind {
        elf::R_X86_64_64 => (Operand::Address, false, 8),
        elf::R_X86_64_PC64 => (Operand::Address, true, 8),
        elf::R_X86_64_32 | elf::R_X86_64_32S => (Operand::Address, false, 4),
        elf::R_X86_64_PC32 => (Operand::Address, true, 4),
        elf::R_X86_64_PLT32 => (Operand::Code, true, 4),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX | elf::R_X86_64_TLSGD => {
            (Operand::Slot, true, 4)
        }
        elf::R_X86_64_TLSLD => (Operand::SlotOfBlock, true, 4),
        elf::R_X86_64_DTPOFF32 => (Operand::OffsetInBlock, false, 4),
        elf::R_X86_64_DTPOFF64 => (Operand::OffsetInBlock, false, 8),
        other => return Err(LinkError::Unsupported(format!("a relocation of type {}", other.0))),
    })
}

/// Stands for the object's own block of thread-local variables.
pub const OWN_BLOCK: SymbolIndex = SymbolIndex(0);

/// With repetitions.
pub fn symbols_with_entries(file: &File<'_>) -> Result<Vec<SymbolIndex>, LinkError> {
    let mut symbols = Vec::new();
    for_each(file, |relocation| {
        let may_be_far =
            || file.symbol_by_index(relocation.symbol).map(|symbol| symbol.is_undefined() || symbol.is_weak());
        match recipe(relocation.kind)?.0 {
            Operand::Slot => symbols.push(relocation.symbol),
            Operand::SlotOfBlock => symbols.push(OWN_BLOCK),
            Operand::Code | Operand::Address if may_be_far()? => symbols.push(relocation.symbol),
            _ => {}
        }
        Ok(())
    })?;
    Ok(symbols)
}

/// Writes the entry that starts at `address`. Its stub runs `prelude` and then jumps through the slot at `through`.
pub fn write_entry(entry: &mut [u8], address: usize, prelude: &[u8], through: usize, value: usize) {
    const JUMP_THROUGH: [u8; 2] = [0xff, 0x25];
    let end = address + prelude.len() + 6;
    let stub = [prelude, &JUMP_THROUGH, &(through.wrapping_sub(end) as u32).to_le_bytes()].concat();
    entry[..stub.len()].copy_from_slice(&stub);
    entry[SLOT..ENTRY_SIZE].copy_from_slice(&value.to_le_bytes());
}

/// The C library leaves these few functions to be linked into each program, since they say on whose behalf they register a
/// handler. Gives the function that does the work, and code that passes it the object's handle.
pub fn registering_function(name: &[u8], handle: usize) -> Option<(&'static [u8], Vec<u8>)> {
    const CLEAR_ESI: [u8; 2] = [0x31, 0xf6];
    const TO_RSI: [u8; 2] = [0x48, 0xbe];
    const TO_RDX: [u8; 2] = [0x48, 0xba];
    const TO_RCX: [u8; 2] = [0x48, 0xb9];
    let handle = &handle.to_le_bytes()[..];
    Some(match name {
        b"atexit" => (b"__cxa_atexit", [&CLEAR_ESI, &TO_RDX, handle].concat()),
        b"at_quick_exit" => (b"__cxa_at_quick_exit", [&TO_RSI, handle].concat()),
        b"pthread_atfork" => (b"__register_atfork", [&TO_RCX, handle].concat()),
        _ => return None,
    })
}
