//! LLVM 22's intermediate representation.

mod keyword;
mod opcode;

pub use opcode::{Flags, OpClass, Opcode, Predicate};
