//! Every pass, by name.

use sloyd_ir::strip_debug_info;
use sloyd_passes::ipo::*;
use sloyd_passes::loops::*;
use sloyd_passes::options::{Made, MadeForCallGraph, reject_options};
use sloyd_passes::scalar::*;
use sloyd_passes::utility::*;
use sloyd_passes::{FunctionPass, ModulePass, SccPass, Settings};

/// What a pass runs on, and how to make or run it.
pub(crate) enum Action {
    Function(for<'a> fn(&[String], &'a Settings) -> Made<'a>),
    CallGraph(for<'a> fn(&[String], &'a Settings) -> MadeForCallGraph<'a>),
    Scc(SccPass),
    Module(ModulePass),
}

/// A row of [`PASSES`].
pub struct PassInfo {
    pub name: &'static str,
    pub summary: &'static str,
    pub(crate) action: Action,
}

/// Makes a pass that takes no options, and holds the settings.
macro_rules! configured {
    ($pass:path) => {
        |options, settings| reject_options(options).map(|()| Box::new($pass(settings)) as _)
    };
}

const fn row(name: &'static str, action: Action, summary: &'static str) -> PassInfo {
    PassInfo { name, summary, action }
}

#[rustfmt::skip]
pub const PASSES: &[PassInfo] = &[
    row("adce", Action::Function(plain::<adce::Adce>),
        "Remove instructions that nothing with an effect depends on, cycles included"),
    row("always-inline", Action::CallGraph(inline::make_mandatory),
        "Inline the calls that are marked alwaysinline"),
    row("correlated-propagation", Action::Function(plain::<correlated_propagation::CorrelatedPropagation>),
        "Simplify by the ranges that branches give values"),
    row("dce", Action::Function(plain::<dce::Dce>),
        "Remove instructions that are unused and have no effect"),
    row("dot-cfg", Action::Function(plain::<dot_cfg::DotCfg>),
        "Write each function's control flow to .NAME.dot, for Graphviz"),
    row("dse", Action::Function(plain::<dse::Dse>),
        "Remove stores that nothing reads"),
    row("early-cse", Action::Function(early_cse::make),
        "Reuse values that were already computed or loaded; <memssa> looks past unrelated stores"),
    row("elim-avail-extern", Action::Module(elim_avail_extern::run),
        "Drop the definitions that were only lent for inlining"),
    row("function-attrs", Action::Scc(function_attrs::infer),
        "Infer what each function does to memory and to its arguments"),
    row("globaldce", Action::Module(globaldce::run),
        "Remove the functions and variables that nothing needs"),
    row("globalopt", Action::Module(globalopt::run),
        "Make constant the variables that are never written, and drop those never read"),
    row("gvn", Action::Function(gvn::make),
        "Reuse values and loads across branches, adding them where only some paths have them"),
    row("indvars", Action::Function(configured!(indvars::Indvars)),
        "Simplify and widen induction variables, and count loops to a limit"),
    row("inferattrs", Action::Module(inferattrs::run),
        "Give declarations of library functions their attributes"),
    row("inline", Action::CallGraph(inline::make),
        "Replace calls by their callees, bottom-up, where a cost model says it pays; <threshold=N>"),
    row("instcombine", Action::Function(instcombine::make),
        "Rewrite instructions into fewer and canonical ones"),
    row("instsimplify", Action::Function(configured!(instsimplify::InstSimplify)),
        "Replace instructions by values that already exist"),
    row("ipsccp", Action::Module(ipsccp::run),
        "Propagate constants through the arguments and results of local functions"),
    row("jump-threading", Action::Function(configured!(jump_threading::JumpThreading)),
        "Lead edges past branches whose outcome they decide"),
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
    row("lower-constant-intrinsics", Action::Function(configured!(lower_constant_intrinsics::LowerConstantIntrinsics)),
        "Answer llvm.is.constant and llvm.objectsize for good"),
    row("lower-expect", Action::Function(plain::<lower_expect::LowerExpect>),
        "Turn llvm.expect into the weights of branches"),
    row("mem2reg", Action::Function(plain::<mem2reg::Mem2Reg>),
        "Turn stack slots that are only loaded and stored into values"),
    row("memcpyopt", Action::Function(plain::<memcpyopt::MemcpyOpt>),
        "Shorten chains of copies"),
    row("reassociate", Action::Function(plain::<reassociate::Reassociate>),
        "Order sums and products so that constants and invariants meet"),
    row("sccp", Action::Function(plain::<sccp::Sccp>),
        "Propagate constants and ranges along the edges that can run"),
    row("separate-const-offset-from-gep", Action::Function(separate_const_offset_from_gep::make),
        "Split addresses into a variable part and a constant; also <lower-gep> and <lower-arith>"),
    row("simplifycfg", Action::Function(simplifycfg::make),
        "Merge, bypass and remove blocks; turn branches into selects and switches into tables"),
    row("sink", Action::Function(plain::<sink::Sink>),
        "Move instructions down to the blocks that use them"),
    row("sroa", Action::Function(sroa::make),
        "Cut stack slots into their parts, and turn those into values"),
    row("strip-debug", Action::Module(|module, _, _| strip_debug_info(module)),
        "Remove debug information"),
    row("tailcallelim", Action::Function(plain::<tailcallelim::TailCallElim>),
        "Mark the calls that need nothing of the caller's frame"),
    row("verify", Action::Function(plain::<verify::Verify>),
        "Stop with an error if the IR is not well formed"),
];

/// Makes a pass that takes no options.
fn plain<'a, P: FunctionPass + Default + 'static>(options: &[String], _: &'a Settings) -> Made<'a> {
    reject_options(options).map(|()| Box::new(P::default()) as _)
}
