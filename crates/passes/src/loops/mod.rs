//! Passes on loops.

mod closed;
mod indvars;
mod simplify;

pub(crate) use closed::CloseLoops;
pub(crate) use indvars::Indvars;
pub(crate) use simplify::LoopSimplify;
