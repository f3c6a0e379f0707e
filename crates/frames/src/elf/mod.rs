//! ELF files in and out.

mod layout;
mod read;
mod relocations;
mod write;

pub use layout::Layout;
pub use read::{Binary, GotEntry, Section, loaded_bytes};
pub use relocations::{CodeChanges, Reference};
pub use write::{Additions, NewSymbol, write};
