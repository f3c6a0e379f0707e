//! The passes on the values and branches of one function.

use sloyd_passes::scalar::*;

use super::*;

#[rustfmt::skip]
pub(super) const ROWS: &[PassInfo] = &[
    row("adce", Action::Function(plain::<adce::Adce>),
        "Remove instructions that nothing with an effect depends on, cycles included"),
    row("correlated-propagation", Action::Function(plain::<correlated_propagation::CorrelatedPropagation>),
        "Simplify by the ranges that branches give values"),
    row("dce", Action::Function(plain::<dce::Dce>),
        "Remove instructions that are unused and have no effect"),
    row("dse", Action::Function(plain::<dse::Dse>),
        "Remove stores that nothing reads"),
    row("early-cse", Action::Function(early_cse::make),
        "Reuse values that were already computed or loaded; <memssa> looks past unrelated stores"),
    row("gvn", Action::Function(gvn::make),
        "Reuse values and loads across branches, adding them where only some paths have them"),
    row("instcombine", Action::Function(instcombine::make),
        "Rewrite instructions into fewer and canonical ones"),
    row("instsimplify", Action::Function(configured!(instsimplify::InstSimplify)),
        "Replace instructions by values that already exist"),
    row("jump-threading", Action::Function(configured!(jump_threading::JumpThreading)),
        "Lead edges past branches whose outcome they decide"),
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
    row("tailcallelim", Action::Function(plain::<tailcallelim::TailCallElim>),
        "Mark the calls that need nothing of the caller's frame"),
];
