//! The way of one function from IR to bytes.

use sloyd_codegen::Options;
use sloyd_codegen::compiled::CompiledFunction;
use sloyd_ir::Editor;

pub fn compile(_editor: &mut Editor<'_>, _options: &Options) -> Result<CompiledFunction, String> {
    Err("function bodies".into())
}
