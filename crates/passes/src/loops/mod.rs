//! Passes on loops.

pub mod constraint_elimination;
pub mod indvars;
pub mod lcssa;
pub mod licm;
pub mod loop_deletion;
pub mod loop_distribute;
pub mod loop_idiom;
pub mod loop_instsimplify;
pub mod loop_interchange;
pub mod loop_load_elim;
pub mod loop_reduce;
pub mod loop_rotate;
pub mod loop_simplify;
pub mod loop_simplifycfg;
pub mod loop_sink;
pub mod loop_unroll;
pub mod simple_loop_unswitch;
pub mod transform_warning;
