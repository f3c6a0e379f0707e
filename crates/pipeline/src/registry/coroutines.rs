//! The passes that lower coroutines.

use sloyd_passes::coroutines::*;

use super::*;

#[rustfmt::skip]
pub(super) const ROWS: &[PassInfo] = &[
    lowering("coro-cleanup", coro_cleanup::run,
        "Lower the coroutine intrinsics that were kept for coro-elide"),
    lowering("coro-early", coro_early::run,
        "Lower what is done with the handles of coroutines, and make coroutines safe to optimize"),
    row("coro-elide", Action::Function(plain::<coro_elide::CoroElide>),
        "Call an inlined coroutine directly, and move its frame to the stack if it ends in the caller"),
    lowering("coro-split", coro_split::run,
        "Give each coroutine a frame, and split it into the functions that start, resume and destroy it"),
];
