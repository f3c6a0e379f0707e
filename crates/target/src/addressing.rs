//! The addressing modes of processors.

use sloyd_ir::{Arch, Context, Type};

/// Whether an access of `size` bytes can add `offset` to a register of this pointer type in the same instruction.
/// Of a processor that is not in the table, nothing is assumed.
pub fn offset_is_free(cx: &Context, pointer: Type, offset: i64, size: u64) -> bool {
    let signed = |bits: u32| offset << (64 - bits) >> (64 - bits) == offset;
    let unsigned = |bits: u32| offset >> bits == 0;
    match (cx.triple.arch(), pointer.address_space()) {
        (Arch::X86 | Arch::X86_64 | Arch::Nvptx, _) => signed(32),
        // Nine bits as they are, or twelve times the size of the access.
        (Arch::AArch64, _) => {
            signed(9)
                || size.is_power_of_two() && (offset as u64).is_multiple_of(size) && unsigned(12 + size.min(16).ilog2())
        }
        (Arch::RiscV, _) => signed(12),
        // The region and local spaces, the constant spaces, and then the global, flat and private ones.
        (Arch::AmdGpu, Some(2 | 3)) => unsigned(16),
        (Arch::AmdGpu, Some(4 | 6)) => unsigned(20) || signed(13),
        (Arch::AmdGpu, Some(1)) => signed(13),
        (Arch::AmdGpu, _) => unsigned(12),
        _ => offset == 0,
    }
}
