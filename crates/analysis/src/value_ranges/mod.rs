//! What values can an integer have here?
//!
//! The answer is a [`Range`](crate::Range), and two functions find all of them: [`transfer`] gives the range of an
//! instruction from those of its operands, and [`implied_range`] gives what a condition says of a value. Three drivers
//! use them:
//!
//! | driver | order | for |
//! |---|---|---|
//! | [`Facts::range`](crate::Facts::range) | a few instructions back, with no cache | the combiner |
//! | [`LazyRanges`] | backwards on demand, through phis and edges, cached | passes that ask about a few values |
//! | [`sccp::Solver`](crate::sccp::Solver) | forwards and optimistic, over the whole function | `sccp` and `ipsccp` |
//!
//! A range holds of every lane of a vector, and of every value that undef may take. It says nothing of poison. A branch
//! on undef is undefined, so what a branch has tested holds of every use of the value.

mod conditions;
mod lazy;
mod transfer;

pub use conditions::constant_on_edge;
pub(crate) use conditions::{implied_range, range_on_edge};
pub use lazy::LazyRanges;
pub(crate) use transfer::{checked_operation, constant_range, monotonic, transfer};
