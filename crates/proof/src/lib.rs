//! Proofs.

pub mod rules;
pub mod solve;
pub mod term;
mod verdict;

pub use verdict::Failure;
