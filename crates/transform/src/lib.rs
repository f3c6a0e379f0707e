//! The edits that passes share. Nothing here knows of any one pass.

mod bytes;
mod callee_summary;
mod cfg;
mod clone;
mod dead_code;
mod dead_globals;
mod library;
mod loops;
mod merge;
mod motion;
mod noalias_summary;
mod promote;
mod range_rewriter;
mod salvage;
mod sccp_solution;
mod scev_expander;
mod simplify;
mod ssa_updater;

pub use bytes::*;
pub use callee_summary::*;
pub use cfg::*;
pub use clone::*;
pub use dead_code::*;
pub use dead_globals::*;
pub use library::*;
pub use loops::*;
pub use merge::*;
pub use motion::*;
pub use noalias_summary::*;
pub use promote::*;
pub use range_rewriter::*;
pub use salvage::*;
pub use sccp_solution::*;
pub use scev_expander::*;
pub use simplify::*;
pub use ssa_updater::*;
