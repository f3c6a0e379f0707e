//! Sparse conditional constant propagation, by Wegman and Zadeck, over a lattice of constants and ranges.

mod lattice;
mod solver;

pub use lattice::Lattice;
pub use solver::Solver;

use crate::{Analyses, Facts};

/// What the parameters' attributes allow.
pub fn unknown_arguments(function: sloyd_ir::Function<'_>) -> impl Iterator<Item = Lattice> {
    let analyses = Analyses::without_flow();
    function.args().map(move |arg| {
        Lattice::within(function.cx, function.type_of(arg), Facts::new(function, &analyses).declared_range(arg.into()))
    })
}
