//! The public library, through its public interface alone.

mod building;
#[path = "../common/mod.rs"]
mod common;
mod examples;
mod questions;
mod random_edits;
mod reading;
mod values;
mod watches;
