//! LLVM 22's intermediate representation.

mod float;
mod int;
mod keyword;
mod opcode;

pub use float::{Float, FloatClass, FloatFormat, Round};
pub use int::Int;
pub use opcode::{Flags, OpClass, Opcode, Predicate};
