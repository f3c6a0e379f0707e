//! What each operation means, written once.
//!
//! [`Bits`] is a small algebra of bit vectors. [`Operation::apply`] gives every lane-wise operation its value, its
//! poison and its undefined behaviour in terms of that algebra. With [`Int`](sloyd_ir::Int) for the algebra this is
//! constant folding and interpretation; with the `proof` crate's terms it is a solver query. So they cannot disagree.

mod algebra;
mod builtin;
mod concrete;
mod float;
pub mod fold;
mod integer;
mod math;
mod operation;

pub use algebra::{Binary, Bits, Comparison, FloatPrimitive};
pub use builtin::Builtin;
pub use float::{float_negate, float_sign};
pub use math::{Evaluated, Math};
pub use operation::{Effects, FlagSet, Operation, Preferred, Scalar, Sort};
