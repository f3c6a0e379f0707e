//! What single instructions do, and the System V calling convention.

mod control;
mod effects;
mod operands;
mod places;
mod pointers;

pub use control::{is_jump_to_register, is_nop, is_padding, is_trap, may_fall_through};
pub use effects::{Access, Effects, Move, Side};
pub use operands::{decode, fixed_registers, implicit_effects, operand_use, renamed};
pub use places::*;
pub use pointers::Pointers;

/// How many bytes below rsp are safe from signal handlers.
pub const RED_ZONE: i32 = 128;
