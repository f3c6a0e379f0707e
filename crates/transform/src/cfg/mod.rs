//! Edits of the control flow graph, which keep its phis right.

mod edit;
mod split;
mod switch;

pub use edit::*;
pub use split::*;
pub use switch::*;
