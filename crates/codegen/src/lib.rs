//! The parts of the code generator that know no processor.

pub mod allocate;
pub mod assemble;
pub mod assembler;
pub mod compiled;
mod driver;
mod dwarf;
mod emit;
pub mod homes;
mod jit;
mod listing;
mod machine;
pub mod mir;
mod optimize;
mod options;
mod prepare;
mod registers;
pub mod select;
mod shrink_wrap;
mod statements;
mod unsupported;

pub use driver::{FileType, Output, compile_module, crash_context, settle_target};
pub use jit::prepare_for_jit;
pub use listing::{Listing, Names};
pub use machine::{DataRelocation, Machine, RelocationClass};
pub use optimize::optimize;
pub use options::{FramePointer, Options, RelocationModel};
pub use prepare::{Preparation, is_array};
pub use shrink_wrap::shrink_wrap;
pub use statements::Statements;

use compiled::CompiledFunction;
use sloyd_ir::Editor;

/// Encodes a function whose registers are allocated. It can do so again, once the code of its inline assembly is known.
pub type Encode = Box<dyn Fn(&Statements) -> Result<CompiledFunction, String> + Send>;

/// A processor's part of the code generator.
pub trait Backend: Sync {
    /// Compiles a function up to its encoding, or names what stops it. The body is lowered in place, and is of no use afterwards.
    fn compile(&self, editor: &mut Editor<'_>, options: &Options) -> Result<Encode, String>;

    fn machine(&self) -> &Machine;

    /// The instructions of a function that [`Backend::compile`] has made, as text for an assembler.
    fn disassemble(&self, function: &CompiledFunction, names: &Names<'_>) -> Result<Listing, String>;
}
