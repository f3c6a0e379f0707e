//! Running, comparing and proving LLVM IR, by the semantics that constant folding uses.
//!
//! - [`interpret`] runs a function on constants.
//! - [`check::check`] proves or refutes that one function refines another, and [`check::ModulePair`] does so for
//!   the functions of two modules.
//! - [`rules::prove`] does the same for a rewrite rule, at many types.
//!
//! [`find`] looks for new rules in real code, and [`generate`] writes functions to test with.
//!
//! The first three build [`term`]s, which [`solve`] decides by evaluation or with an SMT solver in another process.

pub mod check;
pub mod find;
pub mod generate;
mod interpret;
mod machine;
mod names;
pub mod rules;
mod simulation;
pub mod solve;
pub mod term;
mod verdict;

pub use interpret::{Outcome, interpret};
pub use verdict::Failure;
