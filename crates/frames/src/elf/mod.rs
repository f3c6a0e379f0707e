//! ELF files in and out.

mod read;
mod write;

pub use read::{Binary, GotEntry, Section};
pub use write::{Additions, Layout, NewSymbol, write};
