//! What objects and their tables need to know of a processor.

use sloyd_ir::{Context, Triple};

use crate::compiled::Cfi;

/// A processor's part of the ELF and DWARF standards.
pub struct Machine {
    /// For a module that names no target.
    pub default_triple: &'static str,
    pub supports: fn(&Triple) -> bool,
    /// The header's `e_machine`.
    pub number: u16,
    /// What fills the gaps between functions.
    pub code_fill: u8,
    /// The relocation type for a field of so many bytes of data, if there is one.
    pub data_relocation: fn(DataRelocation, u8) -> Option<u32>,
    pub classify: fn(u32) -> RelocationClass,
    /// The type and the bits of the GNU property that the module's flags ask for.
    pub property: fn(&Context) -> Option<(u32, u32)>,
    /// Appends module-level assembly as the GNU assembler needs it, and then undoes any choice of syntax in it.
    pub write_module_assembly: fn(&[u8], &mut Vec<u8>),
    pub unwind_section_type: u32,
    pub return_address_register: u16,
    /// The call frame information at a function's entry.
    pub entry_cfi: &'static [Cfi],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataRelocation {
    Absolute,
    /// The distance from the field.
    Relative,
    /// The distance from the field to a function, or to its entry in the PLT.
    RelativeToPlt,
    /// The offset of a thread-local variable in its module's block.
    TlsOffset,
}

/// How much of a relocation can be done without the linker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationClass {
    /// It uses the address alone, so a section and an offset can stand for the symbol.
    Address,
    /// The same, and the field is the 32-bit distance from itself, which is known within a section.
    Distance,
    /// It needs the symbol itself, as for an entry in the GOT.
    Symbolic,
}
