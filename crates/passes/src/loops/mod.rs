//! Passes on loops.

mod closed;
mod simplify;

pub(crate) use closed::CloseLoops;
pub(crate) use simplify::LoopSimplify;
