//! Side effects: whether an instruction reads or writes memory, may throw or not return, and so whether it can be
//! removed, moved or speculated.
//!
//! All is read off the opcode and the attributes, in constant time.

use sloyd_ir::{AttrKind, Flags, Function, Inst, Intrinsic, ModRef, Opcode};

use crate::Inspect;

/// Each answer errs on the side of there being an effect.
pub trait Effects: Copy {
    fn may_read_memory(self, inst: Inst) -> bool;
    /// Volatile and ordered accesses count as writes.
    fn may_write_memory(self, inst: Inst) -> bool;
    /// Whether it is an atomic access or a fence.
    fn is_atomic(self, inst: Inst) -> bool;
    /// Whether it may read or write memory that no operand of it locates, as a fence does. Any call counts.
    fn is_fence_like(self, inst: Inst) -> bool;
    /// Whether it may unwind.
    fn may_throw(self, inst: Inst) -> bool;
    /// Whether control may pass from it to a handler in this function or in a caller: by unwinding, or by a long jump.
    fn may_jump_out(self, inst: Inst) -> bool;
    /// Whether it is bound to finish, if only by unwinding.
    fn will_return(self, inst: Inst) -> bool;
    /// Whether control is bound to go on to the next instruction or block, without unwinding, halting or looping.
    fn always_continues(self, inst: Inst) -> bool;
    fn has_side_effects(self, inst: Inst) -> bool;
    /// Whether it allocates on the stack, or reads or resets the stack pointer. Such an instruction never moves: a
    /// static slot would become dynamic, and a dynamic one could land between a save and its restore.
    fn changes_stack(self, inst: Inst) -> bool;
    /// Whether it may run at another place where it runs no more often, given that what it reads is the same there.
    /// Every pass that moves code asks this, and adds nothing to it.
    fn may_move(self, inst: Inst) -> bool;
    /// Whether it may be erased once it is unused.
    fn is_removable(self, inst: Inst) -> bool;
    /// Whether it may run where it otherwise would not: it has no effect, reads nothing, and is never undefined.
    fn is_speculatable(self, inst: Inst) -> bool;
}

#[inline(always)]
fn memory_access(function: Function<'_>, inst: Inst) -> ModRef {
    match function[inst].opcode {
        Opcode::Load if function.is_unordered(inst) => ModRef::Read,
        Opcode::Store if function.is_unordered(inst) => ModRef::Write,
        Opcode::Load | Opcode::Store | Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw | Opcode::VaArg => {
            ModRef::ReadWrite
        }
        Opcode::CatchPad | Opcode::CatchRet => ModRef::ReadWrite,
        Opcode::Call | Opcode::Invoke | Opcode::CallBr => call_access(function, inst),
        _ => ModRef::None,
    }
}

fn call_access(function: Function<'_>, inst: Inst) -> ModRef {
    match function.intrinsic(inst) {
        Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => ModRef::ReadWrite,
        _ => function.call(inst).map_or(ModRef::None, |call| call.memory_effects().anywhere()),
    }
}

impl Effects for Function<'_> {
    #[inline]
    fn may_read_memory(self, inst: Inst) -> bool {
        memory_access(self, inst).reads()
    }

    #[inline]
    fn may_write_memory(self, inst: Inst) -> bool {
        memory_access(self, inst).writes()
    }

    #[inline]
    fn is_atomic(self, inst: Inst) -> bool {
        self.access(inst).is_some_and(|access| access.is_atomic())
    }

    #[inline]
    fn is_fence_like(self, inst: Inst) -> bool {
        use Opcode::*;
        matches!(self[inst].opcode, Fence | CatchPad | CatchRet | Call | Invoke | CallBr)
    }

    #[inline]
    fn may_throw(self, inst: Inst) -> bool {
        matches!(self[inst].opcode, Opcode::Resume | Opcode::CleanupRet | Opcode::CatchSwitch | Opcode::CatchPad)
            || self.call(inst).is_some_and(|call| !call.has_attr(AttrKind::NoUnwind))
    }

    fn may_jump_out(self, inst: Inst) -> bool {
        // A long jump restores state that no argument need lead to.
        let may_long_jump = |call: sloyd_ir::Call<'_>| {
            !call.has_attr(AttrKind::WillReturn)
                && call.memory_effects().at(sloyd_ir::MemoryKind::Other) == ModRef::ReadWrite
        };
        self.may_throw(inst) || self.call(inst).is_some_and(may_long_jump)
    }

    #[inline]
    fn will_return(self, inst: Inst) -> bool {
        match self.call(inst) {
            Some(call) => call.has_attr(AttrKind::WillReturn),
            None => self[inst].opcode == Opcode::Load || !self[inst].flags.contains(Flags::VOLATILE),
        }
    }

    #[inline]
    fn always_continues(self, inst: Inst) -> bool {
        if let Some(call) = self.call(inst) {
            let sets = call.function_attrs();
            let has = |kind| sets.iter().any(|&set| self.cx.has_attr(set, kind));
            return has(AttrKind::WillReturn) && has(AttrKind::NoUnwind);
        }
        !matches!(self[inst].opcode, Opcode::Ret | Opcode::Unreachable)
            && self.will_return(inst)
            && !self.may_throw(inst)
    }

    #[inline]
    fn has_side_effects(self, inst: Inst) -> bool {
        self.may_write_memory(inst) || !self.always_continues(inst)
    }

    #[inline]
    fn changes_stack(self, inst: Inst) -> bool {
        self[inst].opcode == Opcode::Alloca
            || matches!(self.intrinsic(inst), Some(Intrinsic::Stacksave | Intrinsic::Stackrestore))
    }

    fn may_move(self, inst: Inst) -> bool {
        let opcode = self[inst].opcode;
        let is_placed =
            opcode == Opcode::Phi || opcode.is_pad() || opcode.is_terminator() || self.cx.is_token_like(self[inst].ty);
        // A coroutine may resume on another thread, where even a call that reads nothing can give another result.
        let depends_on_thread = |call: sloyd_ir::Call<'_>| {
            call.has_attr(AttrKind::Convergent)
                || !call.info.bundles.is_empty()
                || self.has_attr(AttrKind::PresplitCoroutine)
        };
        // Nothing but a phi can stand before a pad.
        let feeds_pad = || self.users(inst).any(|user| self[user].opcode.is_pad());
        !(is_placed
            || self.changes_stack(inst)
            || self.has_side_effects(inst)
            || self.call(inst).is_some_and(depends_on_thread)
            || feeds_pad())
    }

    #[inline]
    fn is_removable(self, inst: Inst) -> bool {
        let opcode = self[inst].opcode;
        if opcode.is_terminator() || opcode.is_pad() {
            return false;
        }
        if opcode != Opcode::Call {
            return !self.has_side_effects(inst);
        }
        match self.intrinsic(inst) {
            Some(Intrinsic::Stacksave | Intrinsic::LaunderInvariantGroup) => true,
            Some(Intrinsic::AllowRuntimeCheck | Intrinsic::AllowUbsanCheck) => true,
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => self.operand(inst, 0).is_const(),
            Some(Intrinsic::Assume) => self.operands(inst).len() == 2 && self.is_all_ones(self.operand(inst, 0)),
            _ => !self.has_side_effects(inst) || crate::math::is_idle_math(self, inst),
        }
    }

    fn is_speculatable(self, inst: Inst) -> bool {
        let divisor = || self.operand(inst, 1).as_const().and_then(|constant| self.cx.as_splat_int(constant));
        match self[inst].opcode {
            Opcode::UDiv | Opcode::URem => divisor().is_some_and(|divisor| !divisor.is_zero()),
            Opcode::SDiv | Opcode::SRem => {
                divisor().is_some_and(|divisor| !divisor.is_zero() && !divisor.is_all_ones())
            }
            Opcode::Call => self.call(inst).is_some_and(|call| {
                // These make a broken promise undefined behaviour, and not poison.
                let binding = [AttrKind::NoUndef, AttrKind::Dereferenceable, AttrKind::DereferenceableOrNull];
                let is_strict = |index| binding.iter().any(|&kind| call.has_param_attr(index, kind));
                call.has_attr(AttrKind::Speculatable)
                    && self.may_move(inst)
                    && !binding.iter().any(|&kind| call.has_result_attr(kind))
                    && !(0..call.args.len()).any(is_strict)
            }),
            _ => self.may_move(inst) && !self.may_read_memory(inst),
        }
    }
}
