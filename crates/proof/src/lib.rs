//! Proofs.

pub mod solve;
pub mod term;
