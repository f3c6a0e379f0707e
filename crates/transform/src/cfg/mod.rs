//! Edits of the control flow graph, which keep its phis right.

mod edit;
mod split;
mod switch;
mod updater;

pub use edit::*;
pub use split::*;
pub use switch::*;
pub use updater::*;
