//! The system's assembler, run so that an interruption stops it and leaves no files.

use sloyd_codegen::Output;
use sloyd_codegen::assembler::{self, Assembled};

use super::cleanup;
use super::scratch::Scratch;

/// Assembles the output if it is text.
pub fn make_object(output: &mut Output) -> Result<(), String> {
    output.make_object(assemble)
}

/// For [`Options::assembler`](sloyd_codegen::Options::assembler).
pub fn assemble(text: &[u8]) -> Assembled {
    assembler::assemble(text, Scratch::new().map_err(assembler::no_room)?.path(), cleanup::run_child)
}
