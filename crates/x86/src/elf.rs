//! What the System V ABI for x86-64 adds to ELF and DWARF.

use object::elf::*;
use sloyd_codegen::compiled::Cfi;
use sloyd_codegen::{DataRelocation, Machine, RelocationClass};
use sloyd_ir::{Arch, Context, Triple};

const DWARF_RSP: u16 = 7;
const DWARF_RETURN_ADDRESS: u16 = 16;

pub static MACHINE: Machine = Machine {
    default_triple: "x86_64-unknown-linux-gnu",
    supports,
    number: EM_X86_64.0,
    // int3
    code_fill: 0xcc,
    data_relocation,
    classify,
    property,
    write_module_assembly: crate::assembly::write_module_assembly,
    unwind_section_type: SHT_X86_64_UNWIND.0,
    return_address_register: DWARF_RETURN_ADDRESS,
    entry_cfi: &[Cfi::Cfa(DWARF_RSP, 8), Cfi::Offset(DWARF_RETURN_ADDRESS, -8)],
};

/// Linux, or no system at all. Android has its own ways with TLS and `long double`.
fn supports(triple: &Triple) -> bool {
    let triple = Triple::normalized(triple.as_str());
    triple.arch() == Arch::X86_64
        && (triple.is_linux() || matches!(triple.os(), "" | "unknown" | "none"))
        && matches!(
            triple.environment().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'),
            "" | "unknown" | "none" | "gnu" | "musl" | "elf"
        )
}

fn data_relocation(kind: DataRelocation, size: u8) -> Option<u32> {
    let ty = match (kind, size) {
        (DataRelocation::Absolute, 1) => R_X86_64_8,
        (DataRelocation::Absolute, 2) => R_X86_64_16,
        (DataRelocation::Absolute, 4) => R_X86_64_32,
        (DataRelocation::Absolute, 8) => R_X86_64_64,
        (DataRelocation::Relative, 1) => R_X86_64_PC8,
        (DataRelocation::Relative, 2) => R_X86_64_PC16,
        (DataRelocation::Relative, 4) => R_X86_64_PC32,
        (DataRelocation::Relative, 8) => R_X86_64_PC64,
        (DataRelocation::RelativeToPlt, 4) => R_X86_64_PLT32,
        (DataRelocation::TlsOffset, 8) => R_X86_64_DTPOFF64,
        _ => return None,
    };
    Some(ty.0)
}

fn classify(kind: u32) -> RelocationClass {
    match RelocationType(kind) {
        R_X86_64_PC32 | R_X86_64_PLT32 => RelocationClass::Distance,
        R_X86_64_64 | R_X86_64_32 | R_X86_64_32S | R_X86_64_PC64 => RelocationClass::Address,
        _ => RelocationClass::Symbolic,
    }
}

/// Says that the code is fit for control-flow enforcement.
fn property(cx: &Context) -> Option<(u32, u32)> {
    const FEATURE_1_AND: u32 = 0xc000_0002;
    let is_set = |flag| cx.module_flag(flag).and_then(|value| cx.md_int(value)).is_some_and(|value| !value.is_zero());
    let bits = u32::from(is_set("cf-protection-branch")) | u32::from(is_set("cf-protection-return")) << 1;
    (bits != 0).then_some((FEATURE_1_AND, bits))
}
