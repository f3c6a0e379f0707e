//! Every pass, by name.

use sloyd_ir::{Module, strip_debug_info};

use crate::adce::Adce;
use crate::copies::Copies;
use crate::correlated::Correlated;
use crate::dce::Dce;
use crate::dse::Dse;
use crate::expect::LowerExpect;
use crate::graph::DrawFlow;
use crate::inline::Inliner;
use crate::loops::{self, CloseLoops, DeleteLoops, Indvars, LoopSimplify, Unroll};
use crate::mem2reg::Mem2Reg;
use crate::questions::LowerQuestions;
use crate::reassociate::Reassociate;
use crate::sccp::{self, Sccp};
use crate::sink::Sink;
use crate::tail_calls::TailCalls;
use crate::threading::JumpThreading;
use crate::{FunctionPass, Report, Settings, addresses, combine, cse, gvn, module, simplify_cfg, sroa};

/// A pass for one thread, or what is wrong with the options between its `<` and `>`.
pub(crate) type Made<'a> = Result<Box<dyn FunctionPass + 'a>, String>;

pub(crate) enum Action {
    Verify,
    Transform(for<'a> fn(&[String], &'a Settings) -> Made<'a>),
    Inline(fn(&[String]) -> Result<Inliner, String>),
    InferAttributes,
    Module(fn(&mut Module, &Settings, &mut Report)),
}

/// A row of [`PASSES`].
pub struct PassInfo {
    pub name: &'static str,
    pub summary: &'static str,
    pub(crate) action: Action,
}

/// Makes a pass that takes no options, and holds the settings.
macro_rules! configured {
    ($pass:ident) => {
        |options, settings| reject_options(options).map(|()| Box::new($pass(settings)) as _)
    };
}

const fn row(name: &'static str, action: Action, summary: &'static str) -> PassInfo {
    PassInfo { name, summary, action }
}

#[rustfmt::skip]
pub const PASSES: &[PassInfo] = &[
    row("adce", Action::Transform(plain::<Adce>),
        "Remove instructions that nothing with an effect depends on, cycles included"),
    row("always-inline", Action::Inline(|options| reject_options(options).map(|()| Inliner { threshold: None })),
        "Inline the calls that are marked alwaysinline"),
    row("correlated-propagation", Action::Transform(plain::<Correlated>),
        "Simplify by the ranges that branches give values"),
    row("dce", Action::Transform(plain::<Dce>),
        "Remove instructions that are unused and have no effect"),
    row("dot-cfg", Action::Transform(plain::<DrawFlow>),
        "Write each function's control flow to .NAME.dot, for Graphviz"),
    row("dse", Action::Transform(plain::<Dse>),
        "Remove stores that nothing reads"),
    row("early-cse", Action::Transform(cse::make),
        "Reuse values that were already computed or loaded; <memssa> looks past unrelated stores"),
    row("elim-avail-extern", Action::Module(module::drop_borrowed_bodies),
        "Drop the definitions that were only lent for inlining"),
    row("function-attrs", Action::InferAttributes,
        "Infer what each function does to memory and to its arguments"),
    row("globaldce", Action::Module(module::remove_dead_globals),
        "Remove the functions and variables that nothing needs"),
    row("globalopt", Action::Module(module::simplify_variables),
        "Make constant the variables that are never written, and drop those never read"),
    row("gvn", Action::Transform(gvn::make),
        "Reuse values and loads across branches, adding them where only some paths have them"),
    row("indvars", Action::Transform(configured!(Indvars)),
        "Simplify and widen induction variables, and count loops to a limit"),
    row("inferattrs", Action::Module(module::describe_library),
        "Give declarations of library functions their attributes"),
    row("inline", Action::Inline(Inliner::parse),
        "Replace calls by their callees, bottom-up, where a cost model says it pays; <threshold=N>"),
    row("instcombine", Action::Transform(combine::instcombine),
        "Rewrite instructions into fewer and canonical ones"),
    row("instsimplify", Action::Transform(combine::instsimplify),
        "Replace instructions by values that already exist"),
    row("ipsccp", Action::Module(sccp::across_calls),
        "Propagate constants through the arguments and results of local functions"),
    row("jump-threading", Action::Transform(configured!(JumpThreading)),
        "Lead edges past branches whose outcome they decide"),
    row("lcssa", Action::Transform(plain::<CloseLoops>),
        "Let values leave loops only through phis"),
    row("licm", Action::Transform(loops::invariant::make),
        "Move out of loops what does not change in them, and keep their memory in values"),
    row("loop-deletion", Action::Transform(configured!(DeleteLoops)),
        "Remove loops that end and have no effect"),
    row("loop-rotate", Action::Transform(loops::rotate::make),
        "Move the test of a loop to its end"),
    row("loop-simplify", Action::Transform(configured!(LoopSimplify)),
        "Give each loop a preheader, one latch and exits of its own"),
    row("loop-unroll-full", Action::Transform(configured!(Unroll)),
        "Write out small loops that run a constant number of times"),
    row("lower-constant-intrinsics", Action::Transform(configured!(LowerQuestions)),
        "Answer llvm.is.constant and llvm.objectsize for good"),
    row("lower-expect", Action::Transform(plain::<LowerExpect>),
        "Turn llvm.expect into the weights of branches"),
    row("mem2reg", Action::Transform(plain::<Mem2Reg>),
        "Turn stack slots that are only loaded and stored into values"),
    row("memcpyopt", Action::Transform(plain::<Copies>),
        "Shorten chains of copies"),
    row("reassociate", Action::Transform(plain::<Reassociate>),
        "Order sums and products so that constants and invariants meet"),
    row("sccp", Action::Transform(plain::<Sccp>),
        "Propagate constants and ranges along the edges that can run"),
    row("separate-const-offset-from-gep", Action::Transform(addresses::make),
        "Split addresses into a variable part and a constant; also <lower-gep> and <lower-arith>"),
    row("simplifycfg", Action::Transform(simplify_cfg::make),
        "Merge, bypass and remove blocks; turn branches into selects and switches into tables"),
    row("sink", Action::Transform(plain::<Sink>),
        "Move instructions down to the blocks that use them"),
    row("sroa", Action::Transform(sroa::make),
        "Cut stack slots into their parts, and turn those into values"),
    row("strip-debug", Action::Module(|module, _, _| strip_debug_info(module)),
        "Remove debug information"),
    row("tailcallelim", Action::Transform(plain::<TailCalls>),
        "Mark the calls that need nothing of the caller's frame"),
    row("verify", Action::Verify,
        "Stop with an error if the IR is not well formed"),
];

/// Makes a pass that takes no options.
fn plain<'a, P: FunctionPass + Default + 'static>(options: &[String], _: &'a Settings) -> Made<'a> {
    reject_options(options).map(|()| Box::new(P::default()) as _)
}

/// For a pass that has none.
pub(crate) fn reject_options(options: &[String]) -> Result<(), String> {
    check_options(options, |_| false)
}

pub(crate) fn check_options(options: &[String], is_known: impl Fn(&str) -> bool) -> Result<(), String> {
    options.iter().find(|option| !is_known(option)).map_or(Ok(()), |option| Err(format!("unknown option '{option}'")))
}
