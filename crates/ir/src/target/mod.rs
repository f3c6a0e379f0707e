//! What a module says about the machine that it is for.

mod default_layout;
mod layout;
mod triple;

pub(crate) use layout::ScalarSpec;
pub use layout::{DataLayout, PointerSpec};
pub use triple::{Arch, Triple};
