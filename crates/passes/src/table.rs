//! Every pass, by name.

use crate::dce::Dce;
use crate::loops::{CloseLoops, Indvars, LoopSimplify};
use crate::mem2reg::Mem2Reg;
use crate::sink::Sink;
use crate::{FunctionPass, Settings, addresses, combine, cse};

/// A pass for one thread, or what is wrong with the options between its `<` and `>`.
pub(crate) type Made<'a> = Result<Box<dyn FunctionPass + 'a>, String>;

pub(crate) enum Action {
    Verify,
    Transform(for<'a> fn(&[String], &'a Settings) -> Made<'a>),
}

/// A row of [`PASSES`].
pub struct PassInfo {
    pub name: &'static str,
    pub summary: &'static str,
    pub(crate) action: Action,
}

pub const PASSES: &[PassInfo] = &[
    PassInfo {
        name: "dce",
        summary: "Remove instructions that are unused and have no effect",
        action: Action::Transform(plain::<Dce>),
    },
    PassInfo {
        name: "early-cse",
        summary: "Reuse values that were already computed or loaded; <memssa> looks past unrelated stores",
        action: Action::Transform(cse::make),
    },
    PassInfo {
        name: "indvars",
        summary: "Simplify and widen induction variables, and count loops to a limit",
        action: Action::Transform(|options, settings| {
            reject_options(options).map(|()| Box::new(Indvars(settings)) as _)
        }),
    },
    PassInfo {
        name: "instcombine",
        summary: "Rewrite instructions into fewer and canonical ones",
        action: Action::Transform(combine::instcombine),
    },
    PassInfo {
        name: "instsimplify",
        summary: "Replace instructions by values that already exist",
        action: Action::Transform(combine::instsimplify),
    },
    PassInfo {
        name: "lcssa",
        summary: "Let values leave loops only through phis",
        action: Action::Transform(plain::<CloseLoops>),
    },
    PassInfo {
        name: "loop-simplify",
        summary: "Give each loop a preheader, one latch and exits of its own",
        action: Action::Transform(|options, settings| {
            reject_options(options).map(|()| Box::new(LoopSimplify(settings)) as _)
        }),
    },
    PassInfo {
        name: "mem2reg",
        summary: "Turn stack slots that are only loaded and stored into values",
        action: Action::Transform(plain::<Mem2Reg>),
    },
    PassInfo {
        name: "separate-const-offset-from-gep",
        summary: "Split addresses into a variable part and a constant; also <lower-gep> and <lower-arith>",
        action: Action::Transform(addresses::make),
    },
    PassInfo {
        name: "sink",
        summary: "Move instructions down to the blocks that use them",
        action: Action::Transform(plain::<Sink>),
    },
    PassInfo { name: "verify", summary: "Stop with an error if the IR is not well formed", action: Action::Verify },
];

/// Makes a pass that takes no options.
fn plain<'a, P: FunctionPass + Default + 'static>(options: &[String], _: &'a Settings) -> Made<'a> {
    reject_options(options).map(|()| Box::new(P::default()) as _)
}

pub(crate) fn reject_options(options: &[String]) -> Result<(), String> {
    options.first().map_or(Ok(()), |option| Err(format!("unknown option '{option}'")))
}
