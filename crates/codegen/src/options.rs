//! What a user can ask of the code generator.

use sloyd_ir::Global;

use crate::assembler::Assembler;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RelocationModel {
    /// Addresses are known when the program is linked, and lie in its first two gigabytes.
    #[default]
    Static,
    /// Position-independent. The module's `PIE Level` says whether it is for an executable.
    Pic,
}

/// Which functions keep a frame pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FramePointer {
    None,
    NonLeaf,
    All,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// From 0 to 3.
    pub level: u8,
    pub relocation_model: RelocationModel,
    /// For functions with no `"target-cpu"`. Empty is the baseline, and `native` is this machine's.
    pub cpu: String,
    /// Such as `+avx2,-bmi`. They come after each function's own.
    pub features: String,
    /// For functions with no `"frame-pointer"`.
    pub frame_pointer: Option<FramePointer>,
    /// Whether the register allocation of each function goes through the symbolic checker. In a debug build it does.
    pub checks_allocation: bool,
    /// Whether each function, and each variable, has a section of its own.
    pub function_sections: bool,
    pub data_sections: bool,
    /// In place of the module's `Dwarf Version`.
    pub dwarf_version: Option<u16>,
    /// With one, a module whose inline assembly is only instructions can still be written as an object.
    pub assembler: Option<Assembler>,
}

impl Options {
    /// Whether references to a global are sure to be resolved within the executable or library that they are linked into.
    pub fn is_dso_local(&self, global: &Global) -> bool {
        global.dso_local || global.is_implicitly_dso_local()
    }
}
