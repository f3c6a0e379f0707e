//! The public library, through its public interface alone.

mod building;
#[path = "../common/mod.rs"]
mod common;
mod debug_info;
mod examples;
mod jit;
mod objects;
mod properties;
mod questions;
mod random_edits;
mod reading;
mod values;
mod watches;
