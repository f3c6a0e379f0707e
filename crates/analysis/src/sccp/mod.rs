//! Sparse conditional constant propagation, by Wegman and Zadeck, over a lattice of constants and ranges.

mod lattice;
mod solver;

pub use lattice::State;
pub use solver::Solver;

use crate::{Analyses, Facts};

/// What the parameters' attributes allow.
pub fn unknown_arguments(function: sloyd_ir::Function<'_>) -> impl Iterator<Item = State> {
    let local = Analyses::without_flow();
    function.args().map(move |arg| {
        let declared =
            function.type_of(arg).is_int().then(|| Facts::new(function, &local).declared_range(arg.into())).flatten();
        declared.map_or(State::Anything, |range| State::within(function.cx, range))
    })
}
