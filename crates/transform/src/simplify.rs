//! How an edit asks for `instsimplify`, which is built on this crate.

use sloyd_analysis::Analyses;
use sloyd_ir::{Function, Inst, Value};

pub trait Simplify {
    /// An existing value or a constant that an instruction can be replaced with.
    fn simplified(&self, function: Function<'_>, analyses: &Analyses, inst: Inst) -> Option<Value>;

    /// The same, in the midst of changes to the CFG.
    fn simplified_locally(&self, function: Function<'_>, inst: Inst) -> Option<Value> {
        self.simplified(function, &Analyses::without_flow(), inst)
    }
}
