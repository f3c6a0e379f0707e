//! Prologues and epilogues, with call frame information that is true at every instruction.

use iced_x86::Code;
use sloyd_codegen::assemble::{Mark, UnwindState};
use sloyd_codegen::compiled::Cfi;
use sloyd_codegen::mir::PReg;

use super::Physical::{Immediate, Register};
use super::{Encoder, Memory, Physical};
use crate::frame::PAGE;
use crate::inst::Cond;
use crate::registers::{R11, RAX, RBP, RCX, RSP, dwarf_number};

/// Up to so many pages are probed without a loop.
const UNROLLED_PAGES: u32 = 4;

impl Encoder<'_> {
    fn cfi(&mut self, rule: Cfi) {
        self.mark(Mark::Cfi(rule));
    }

    /// Each saved register, with its place below the CFA.
    fn saves(&self) -> impl Iterator<Item = (PReg, i32)> + use<> {
        let pointer = self.frame.has_frame_pointer.then_some(RBP);
        pointer.into_iter().chain(self.frame.pushed.clone()).zip((2..).map(|words| -8 * words))
    }

    pub(super) fn unwind_states(&self) -> [UnwindState; 2] {
        let (register, distance) = self.frame.cfa();
        let saved = self.saves().map(|(register, place)| (dwarf_number(register), place)).collect();
        let at_entry = UnwindState { cfa: (dwarf_number(RSP), 8), ..UnwindState::default() };
        [at_entry, UnwindState { cfa: (dwarf_number(register), distance), saved }]
    }

    /// Notes that the stack pointer is now so far below the CFA.
    fn moved_to(&mut self, depth: i32) {
        if !self.frame.has_frame_pointer {
            self.cfi(Cfi::CfaOffset(depth));
        }
    }

    pub(super) fn prologue(&mut self) {
        let mut depth = 8;
        for (register, place) in self.saves() {
            self.put(Code::Push_r64, &[Register(register)]);
            depth += 8;
            if register == RBP && self.frame.has_frame_pointer {
                self.cfi(Cfi::CfaOffset(depth));
                self.cfi(Cfi::Offset(dwarf_number(RBP), place));
                self.put(Code::Mov_rm64_r64, &[Register(RBP), Register(RSP)]);
                self.cfi(Cfi::CfaRegister(dwarf_number(RBP)));
            } else {
                self.moved_to(depth);
            }
        }
        // Until here each still holds its caller's value.
        for (register, place) in self.saves().skip(self.frame.has_frame_pointer.into()) {
            self.cfi(Cfi::Offset(dwarf_number(register), place));
        }
        self.reserve(depth);
        let form = self.vector_form(Code::Movups_xmmm128_xmm, self.tables.needs.preserves_ymm);
        for (register, offset) in self.frame.saved_vectors.clone() {
            self.put(form, &[Physical::Memory(Memory::at((self.frame.base, offset))), Register(register)]);
        }
    }

    /// Lowers the stack pointer, which is `depth` below the CFA, to the bottom of the frame.
    fn reserve(&mut self, mut depth: i32) {
        let (size, align) = (self.frame.adjustment, self.frame.realignment.unwrap_or(0));
        let is_probed = self.tables.needs.probes && u64::from(size) + align >= PAGE;
        if is_probed && (align > 0 || size > UNROLLED_PAGES * PAGE as u32) {
            self.put(Code::Lea_r64_m, &[Register(R11), Physical::Memory(Memory::at((RSP, -(size as i32))))]);
            if align > 0 {
                self.put(Code::And_rm64_imm32, &[Register(R11), Immediate(-(align as i64))]);
            }
            if !self.frame.has_frame_pointer {
                self.cfi(Cfi::Cfa(dwarf_number(R11), depth + size as i32));
            }
            self.probe_down(R11);
            if !self.frame.has_frame_pointer {
                self.cfi(Cfi::CfaRegister(dwarf_number(RSP)));
            }
            return;
        }
        let mut left = size;
        while left > 0 {
            let step = if is_probed { left.min(PAGE as u32) } else { left };
            if step == 8 {
                self.put(Code::Push_r64, &[Register(RAX)]);
            } else {
                self.put(Code::Sub_rm64_imm32, &[Register(RSP), Immediate(step.into())]);
            }
            (left, depth) = (left - step, depth + step as i32);
            self.moved_to(depth);
            if is_probed && u64::from(step) == PAGE {
                self.touch_stack();
            }
        }
        if align > 0 {
            self.put(Code::And_rm64_imm32, &[Register(RSP), Immediate(-(align as i64))]);
        }
    }

    fn touch_stack(&mut self) {
        self.put(Code::Or_rm64_imm8, &[Physical::Memory(Memory::at((RSP, 0))), Immediate(0)]);
    }

    /// Takes the stack pointer down to `goal`, touching each page, the first and the last too. It may pass the goal by
    /// less than a page, but touches nothing there.
    pub(super) fn probe_down(&mut self, goal: PReg) {
        let top = self.offset;
        self.touch_stack();
        self.put(Code::Sub_rm64_imm32, &[Register(RSP), Immediate(PAGE as i64)]);
        self.put(Code::Cmp_rm64_r64, &[Register(RSP), Register(goal)]);
        self.short_branch(Cond::A, top.wrapping_sub(self.offset + 2) as i8);
        self.put(Code::Mov_rm64_r64, &[Register(RSP), Register(goal)]);
        self.touch_stack();
    }

    /// `may_clobber_rcx` lets it free eight bytes with a one-byte instruction.
    pub(super) fn epilogue(&mut self, passes_ymm: bool, may_clobber_rcx: bool) {
        if self.tables.needs.uses_ymm && !passes_ymm && !self.tables.needs.preserves_ymm {
            self.put(Code::VEX_Vzeroupper, &[]);
        }
        if self.has_frame[self.block] {
            self.take_frame_down(may_clobber_rcx);
        }
    }

    pub(super) fn take_frame_down(&mut self, may_clobber_rcx: bool) {
        let form = self.vector_form(Code::Movups_xmm_xmmm128, self.tables.needs.preserves_ymm);
        for (register, offset) in self.frame.saved_vectors.clone() {
            self.put(form, &[Register(register), Physical::Memory(Memory::at((self.frame.base, offset)))]);
        }
        let pushed = self.frame.pushed.len() as i32;
        let mut depth = 8 + 8 * pushed;
        if self.frame.realignment.is_some() || self.tables.needs.has_dynamic_allocas {
            self.put(Code::Lea_r64_m, &[Register(RSP), Physical::Memory(Memory::at((RBP, -8 * pushed)))]);
        } else if self.frame.adjustment == 8 && may_clobber_rcx {
            self.put(Code::Pop_r64, &[Register(RCX)]);
            self.moved_to(depth);
        } else if self.frame.adjustment > 0 {
            self.put(Code::Add_rm64_imm32, &[Register(RSP), Immediate(self.frame.adjustment.into())]);
            self.moved_to(depth);
        }
        // A popped register's slot keeps its value in the red zone, so the rules for it stay true.
        for register in self.frame.pushed.clone().into_iter().rev() {
            self.put(Code::Pop_r64, &[Register(register)]);
            depth -= 8;
            self.moved_to(depth);
        }
        if self.frame.has_frame_pointer {
            self.put(Code::Pop_r64, &[Register(RBP)]);
            self.cfi(Cfi::Cfa(dwarf_number(RSP), 8));
        }
    }
}
