//! The verifier.

use crate::{GlobalId, Inst, Md};

/// The part of a module that a message is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Module,
    Global(GlobalId),
    Inst(GlobalId, Inst),
    Node(Md),
}
