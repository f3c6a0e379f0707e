//! What the fuzzers of both formats of IR ask of a module that was read.

use sloyd_ir::{Module, ReadOptions};

/// A module that verifies can be written in both formats, and both read back.
pub fn write_and_read_back(module: &Module) {
    if let Err(error) = sloyd_ir::verify(module) {
        sloyd_text::explain(&module.cx, error.site.global().and_then(|id| module.function(id)), &error);
        return;
    }
    let (mut text, mut bitcode, options) = (Vec::new(), Vec::new(), ReadOptions::default());
    sloyd_text::print(module, &mut text).expect("memory takes any text");
    if let Err(error) = sloyd_text::read(&text, &options) {
        panic!("{error} of\n{}", String::from_utf8_lossy(&text));
    }
    if sloyd_bitcode::write(module, &mut bitcode).is_ok()
        && let Err(error) = sloyd_bitcode::read(&bitcode, &options)
    {
        panic!("{error} of the bitcode for\n{}", String::from_utf8_lossy(&text));
    }
}
