//! The system's assembler, run so that an interruption stops it and leaves no files.

use sloyd_codegen::Output;
use sloyd_codegen::assembler::{self, Assembled};
use sloyd_ir::Module;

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

/// Makes a module's assembly end in the state that an assembler starts in, which that of the next module in a link expects.
pub fn restore_state(module: &mut Module) {
    if !module.inline_asm.is_empty() {
        module.inline_asm.push(&Vec::new(), b".text\n.att_syntax");
    }
}
