//! The passes on loops.

use sloyd_passes::loops::*;

use super::*;

#[rustfmt::skip]
pub(super) const ROWS: &[PassInfo] = &[
    row("constraint-elimination", Action::Function(plain::<constraint_elimination::ConstraintElimination>),
        "Decide comparisons that follow from several others"),
    row("indvars", Action::Function(indvars::make),
        "Simplify and widen induction variables, and count loops to a limit"),
    row("lcssa", Action::Function(plain::<lcssa::Lcssa>),
        "Let values leave loops only through phis"),
    row("licm", Action::Function(licm::make),
        "Move out of loops what does not change in them, and keep their memory in values"),
    row("loop-deletion", Action::Function(configured!(loop_deletion::LoopDeletion)),
        "Remove loops that end and have no effect"),
    row("loop-idiom", Action::Function(configured!(loop_idiom::LoopIdiom)),
        "Turn loops into memset, memcpy, memmove, strlen and counts of bits"),
    row("loop-instsimplify", Action::Function(configured!(loop_instsimplify::LoopInstSimplify)),
        "Simplify the instructions of loops"),
    row("loop-load-elim", Action::Function(configured!(loop_load_elim::LoopLoadElim)),
        "Carry a stored value to the load of the next iteration"),
    row("loop-reduce", Action::Function(plain::<loop_reduce::LoopReduce>),
        "Rewrite addresses and counters of loops as x86 computes them most cheaply"),
    row("loop-rotate", Action::Function(loop_rotate::make),
        "Move the test of a loop to its end"),
    row("loop-simplify", Action::Function(configured!(loop_simplify::LoopSimplify)),
        "Give each loop a preheader, one latch and exits of its own"),
    row("loop-simplifycfg", Action::Function(configured!(loop_simplifycfg::LoopSimplifyCfg)),
        "Fold the constant branches of loops, and merge their blocks"),
    row("loop-sink", Action::Function(plain::<loop_sink::LoopSink>),
        "Move work back into the blocks of a loop that a profile finds cold"),
    row("loop-unroll", Action::Function(loop_unroll::make),
        "Unroll loops fully, in part or with a remainder, and peel them"),
    row("loop-unroll-full", Action::Function(loop_unroll::make_full),
        "Write out small loops that run a constant number of times"),
    row("simple-loop-unswitch", Action::Function(simple_loop_unswitch::make),
        "Make before a loop the choices that are the same in each iteration"),
];
