//! The passes that make vector code.

use sloyd_passes::loops::{loop_distribute, loop_interchange, transform_warning};
use sloyd_passes::vectorize::*;

use super::*;

#[rustfmt::skip]
pub(super) const ROWS: &[PassInfo] = &[
    row("loop-distribute", Action::Function(configured!(loop_distribute::LoopDistribute)),
        "Split a loop into several, so that a part can be vectorized or interchanged"),
    row("loop-interchange", Action::Function(configured!(loop_interchange::LoopInterchange)),
        "Exchange nested loops, so that the inner one walks memory in its order"),
    row("transform-warning", Action::Function(plain::<transform_warning::TransformWarning>),
        "Warn of the loops whose pragmas no pass has honoured"),
    row("loop-vectorize", Action::Function(loop_vectorize::make),
        "Let each iteration of an innermost loop do the work of several, in vectors"),
    row("slp-vectorizer", Action::Function(configured!(slp_vectorizer::SlpVectorizer)),
        "Make vectors of like operations in straight-line code"),
    row("vector-combine", Action::Function(plain::<vector_combine::VectorCombine>),
        "Move operations between vectors and their lanes, where the processor gains"),
];
