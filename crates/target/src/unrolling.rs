//! How far loops are best unrolled on each processor.

use sloyd_ir::{Arch, Detail, Function, Inst, Opcode};

use crate::cost;

/// What unrolling pays short of a full one, which is judged alike for all targets.
#[derive(Clone, Copy)]
pub struct Unrolling {
    /// The [size](unrolled_size) up to which a body is repeated: about what the loop buffer holds. Zero if it never is.
    pub partial_size: u64,
    /// Whether a loop that runs a few times at most is written out, with its tests.
    pub by_upper_bound: bool,
}

impl Unrolling {
    pub fn of(function: Function<'_>) -> Self {
        let attr = |key| function.cx.string_attr(function.header().attrs.function, key);
        let cpu = attr("target-cpu").and_then(|name| str::from_utf8(name).ok()).unwrap_or("generic");
        match function.cx.triple.arch() {
            Arch::X86 | Arch::X86_64 => Self { partial_size: x86_loop_buffer(cpu), by_upper_bound: true },
            Arch::AArch64 => Self { partial_size: if is_in_order_arm(cpu) { 150 } else { 0 }, by_upper_bound: true },
            _ => Self { partial_size: 0, by_upper_bound: false },
        }
    }
}

fn x86_loop_buffer(cpu: &str) -> u64 {
    match cpu {
        "generic" | "x86-64" | "x86-64-v2" | "core2" | "penryn" | "nehalem" | "corei7" | "westmere" => 28,
        "sandybridge" | "corei7-avx" | "ivybridge" | "core-avx-i" | "pentium4" | "i686" => 28,
        "znver3" | "znver4" | "znver5" => 96,
        _ => 50,
    }
}

/// Such a core overlaps iterations only if the compiler does.
fn is_in_order_arm(cpu: &str) -> bool {
    matches!(cpu, "cortex-a34" | "cortex-a35" | "cortex-a53" | "cortex-a55" | "cortex-a510" | "cortex-a520")
}

/// What an instruction adds to each copy of a loop's body, in micro-operations.
pub fn unrolled_size(function: Function<'_>, inst: Inst) -> u32 {
    let is_load = |value| function.as_op(value, Opcode::Load).is_some() && function.has_one_use(value);
    match function[inst].opcode {
        Opcode::GetElementPtr if is_addressing_mode(function, inst) => 0,
        Opcode::ZExt | Opcode::SExt if function[inst].ty.is_int() && is_load(function.operand(inst, 0)) => 0,
        // An indexed store does not stay fused.
        Opcode::Store => {
            let address = function.as_op(function.operand(inst, 1), Opcode::GetElementPtr);
            1 + address.map_or(0, |address| cost(function, address))
        }
        Opcode::Call | Opcode::Invoke if function.intrinsic(inst).is_none() => function.operands(inst).len() as u32,
        _ => cost(function, inst),
    }
}

/// Whether a `getelementptr` is a base and a scaled index, and only accesses use it.
fn is_addressing_mode(function: Function<'_>, gep: Inst) -> bool {
    let Detail::Gep(element) = function[gep].detail else { return false };
    let scale = function.cx.alloc_size(element).and_then(|size| size.fixed());
    function.operands(gep).len() == 2
        && matches!(scale, Some(1 | 2 | 4 | 8))
        && function.users(gep).all(|user| function.accessed_pointer(user) == Some(gep.into()))
}
