//! What the inliner needs to know of a function for every call of it, found in one walk.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;
use sloyd_analysis::{Analyses, Pointers, declared_scopes};
use sloyd_ir::{AttrKind, Flags, Function, Inst, Intrinsic, Md, MdKind, Opcode, TailKind, Type};

use crate::NoaliasSummary;

pub struct CalleeSummary {
    /// Whether its code can stand in another function at all.
    pub is_inlinable: bool,
    pub has_dynamic_frame: bool,
    /// Whether it has a call that is `noduplicate`.
    pub has_unique_calls: bool,
    /// Whether it resumes or destroys a coroutine through a handle.
    pub uses_handles: bool,

    /// Whether it handles exceptions as Windows does.
    pub has_funclets: bool,
    /// The bytes of its static allocas.
    pub frame: u64,
    /// Scopes that no instruction declares, which hold for one whole run of the function.
    pub undeclared_scopes: Vec<Md>,
    noalias: OnceLock<NoaliasSummary>,
    cold_calls: OnceLock<FxHashSet<Inst>>,
}

pub fn is_static_alloca(function: Function<'_>, inst: Inst) -> bool {
    function[inst].opcode == Opcode::Alloca
        && function.block_of(inst) == function.entry()
        && function.as_int(function.operand(inst, 0)).is_some()
        && !function[inst].flags.contains(Flags::INALLOCA)
}

/// Whether an instruction may stand in a coroutine that is yet to be split: its result can be kept in a frame of a fixed
/// size, and an edge into its block can be split.
pub fn fits_coroutine(function: Function<'_>, inst: Inst) -> bool {
    use Intrinsic::{CoroId, CoroSave};
    let (cx, ty) = (function.cx, function[inst].ty);
    match function[inst].opcode {
        Opcode::CatchSwitch | Opcode::CatchPad | Opcode::CleanupPad => false,
        Opcode::CallBr => ty == Type::VOID,
        Opcode::Alloca => {
            is_static_alloca(function, inst)
                && ty == Type::PTR
                && !function[inst].flags.contains(Flags::SWIFTERROR)
                && function.object_size(inst.into()).is_some()
        }
        _ if ty == Type::TOKEN => matches!(function.intrinsic(inst), Some(CoroId | CoroSave)),
        _ => ty == Type::VOID || ty != Type::X86_AMX && cx.store_size(ty).is_some_and(|size| size.fixed().is_some()),
    }
}

/// The calls that seldom run when the function does, such as those that clean up after an exception.
pub fn cold_calls(function: Function<'_>, analyses: &Analyses) -> FxHashSet<Inst> {
    const COLD_FREQUENCY: f64 = 0.02;
    let mut cold = FxHashSet::default();
    for block in function.blocks().skip(1) {
        let mut calls = function
            .insts(block)
            .filter(|&inst| function[inst].opcode.is_call() && function.intrinsic(inst).is_none())
            .peekable();
        if calls.peek().is_some() && analyses.frequencies(function).of(block) < COLD_FREQUENCY {
            cold.extend(calls);
        }
    }
    cold
}

impl CalleeSummary {
    pub fn of(function: Function<'_>) -> Self {
        use Intrinsic::*;
        let is_inlinable = !function.has_attr(AttrKind::PresplitCoroutine)
            && !function.has_attr(AttrKind::Naked)
            && !function.blocks().any(|block| function.is_address_taken(block));
        let mut summary = Self {
            is_inlinable,
            has_dynamic_frame: false,
            has_unique_calls: false,
            uses_handles: false,

            has_funclets: false,
            frame: 0,
            undeclared_scopes: Vec::new(),
            noalias: OnceLock::new(),
            cold_calls: OnceLock::new(),
        };
        let mut seen_scopes = FxHashSet::default();
        let mut declared = FxHashSet::default();
        for inst in function.all_insts() {
            if let Some(list) = function.attachment(inst, MdKind::ALIAS_SCOPE) {
                summary
                    .undeclared_scopes
                    .extend(function.cx.md_fields(list).iter().filter(|&&scope| seen_scopes.insert(scope)));
            }
            match function[inst].opcode {
                Opcode::IndirectBr => summary.is_inlinable = false,
                Opcode::CatchSwitch | Opcode::CleanupPad => summary.has_funclets = true,
                Opcode::Alloca => {
                    summary.has_dynamic_frame |= !is_static_alloca(function, inst);
                    summary.frame = summary.frame.saturating_add(function.object_size(inst.into()).unwrap_or(0));
                }
                _ => {}
            }
            let Some(call) = function.call(inst) else { continue };
            declared.extend(declared_scopes(function, inst).iter().copied());
            let needs_own_frame = matches!(
                call.intrinsic(),
                Some(
                    VaStart
                        | Localescape
                        | IcallBranchFunnel
                        | ExperimentalDeoptimize
                        | ExperimentalGuard
                        | ExperimentalConvergenceEntry
                )
            );
            let is_musttail = call.info.tail == TailKind::MustTail;
            // A `musttail` call passes on the variable arguments, which an inlined copy would not have.
            let forwards_varargs = is_musttail && function.signature().variadic;
            // A caller expects a second return only from a function that says so.
            let hides_second_return = call.returns_twice() && !function.has_attr(AttrKind::ReturnsTwice);
            if needs_own_frame || forwards_varargs || hides_second_return || call.direct_callee() == Some(function.id) {
                summary.is_inlinable = false;
            }
            summary.uses_handles |= call.intrinsic() == Some(CoroSubfnAddr);
            summary.has_unique_calls |= call.has_attr(AttrKind::NoDuplicate);
        }
        summary.undeclared_scopes.retain(|scope| !declared.contains(scope));
        summary
    }

    pub fn cold_calls(&self, function: Function<'_>) -> &FxHashSet<Inst> {
        self.cold_calls.get_or_init(|| {
            let mut analyses = Analyses::default();
            analyses.refresh(function.body);
            cold_calls(function, &analyses)
        })
    }

    pub fn noalias(&self, function: Function<'_>) -> &NoaliasSummary {
        self.noalias.get_or_init(|| NoaliasSummary::of(function))
    }
}
