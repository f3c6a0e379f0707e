//! The registers, under their numbers in instructions.

use sloyd_codegen::mir::{PReg, RegClass, RegSet};

const fn gpr(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

pub const fn xmm(number: usize) -> PReg {
    PReg::new(number, RegClass::Float)
}

pub const RAX: PReg = gpr(0);
pub const RCX: PReg = gpr(1);
pub const RDX: PReg = gpr(2);
pub const RBX: PReg = gpr(3);
pub const RSP: PReg = gpr(4);
pub const RBP: PReg = gpr(5);
pub const RSI: PReg = gpr(6);
pub const RDI: PReg = gpr(7);
pub const R8: PReg = gpr(8);
pub const R9: PReg = gpr(9);
pub const R10: PReg = gpr(10);
pub const R11: PReg = gpr(11);
pub const R12: PReg = gpr(12);
pub const R13: PReg = gpr(13);
pub const R14: PReg = gpr(14);
pub const R15: PReg = gpr(15);

/// All but the stack pointer.
pub const GPRS: RegSet = RegSet::of_class(RegClass::Int, 16).without(RSP);
pub const XMMS: RegSet = RegSet::of_class(RegClass::Float, 16);
pub const ALL: RegSet = GPRS.union(XMMS);

pub fn dwarf_number(register: PReg) -> u16 {
    match (register.class(), register.number()) {
        (RegClass::Int, number @ 0..8) => [0, 2, 1, 3, 7, 6, 4, 5][number],
        (RegClass::Int, number) => number as u16,
        (_, number) => 17 + number as u16,
    }
}
