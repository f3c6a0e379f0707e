//! Passes on loops.

pub mod indvars;
pub mod lcssa;
pub mod licm;
pub mod loop_deletion;
pub mod loop_rotate;
pub mod loop_simplify;
pub mod loop_unroll_full;
