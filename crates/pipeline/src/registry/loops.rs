//! The passes on loops.

use sloyd_passes::loops::*;

use super::*;

#[rustfmt::skip]
pub(super) const ROWS: &[PassInfo] = &[
    row("indvars", Action::Function(configured!(indvars::Indvars)),
        "Simplify and widen induction variables, and count loops to a limit"),
    row("lcssa", Action::Function(plain::<lcssa::Lcssa>),
        "Let values leave loops only through phis"),
    row("licm", Action::Function(licm::make),
        "Move out of loops what does not change in them, and keep their memory in values"),
    row("loop-deletion", Action::Function(configured!(loop_deletion::LoopDeletion)),
        "Remove loops that end and have no effect"),
    row("loop-rotate", Action::Function(loop_rotate::make),
        "Move the test of a loop to its end"),
    row("loop-simplify", Action::Function(configured!(loop_simplify::LoopSimplify)),
        "Give each loop a preheader, one latch and exits of its own"),
    row("loop-unroll-full", Action::Function(configured!(loop_unroll_full::LoopUnrollFull)),
        "Write out small loops that run a constant number of times"),
];
