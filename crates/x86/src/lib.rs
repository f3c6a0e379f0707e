//! The code generator for x86-64 with the System V ABI.

mod abi;
mod assembly;
mod assembly_operands;
mod compile;
mod elf;
mod encode;
mod facts;
mod features;
mod frame;
mod inst;
mod legality;
mod payload;
mod registers;
mod select;

use sloyd_codegen::compiled::CompiledFunction;
use sloyd_codegen::{Backend, Encode, Listing, Machine, Names, Options};
use sloyd_ir::Editor;

pub struct X86;

impl Backend for X86 {
    fn compile(&self, editor: &mut Editor<'_>, options: &Options) -> Result<Encode, String> {
        compile::compile(editor, options)
    }

    fn machine(&self) -> &Machine {
        &elf::MACHINE
    }

    fn disassemble(&self, function: &CompiledFunction, names: &Names<'_>) -> Result<Listing, String> {
        assembly::disassemble(function, names)
    }
}
