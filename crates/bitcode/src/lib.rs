//! Reads and writes bitcode (`.bc`). Both directions use rayon's pool, unless the module is small.
//!
//! A file is a stream of bits that holds nested blocks of records, each a code and a list of numbers. `stream.rs` in
//! either direction knows that much and no more; `codes.rs` and `nodes.rs` hold what both know about the numbers.

mod codes;
mod nodes;
mod read;
mod write;

pub use read::{LazyModule, is_bitcode, read};
pub use write::write;
