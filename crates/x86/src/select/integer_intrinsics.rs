//! Funnel shifts, counts of zeros, and arithmetic that tells of overflow.

use iced_x86::Code;
use sloyd_codegen::mir::VReg;
use sloyd_ir::{Inst, Intrinsic};

use super::X86Selector;
use super::emit::{Arg, reads, writes};
use super::integer::{Alu, Shift, in_cl};
use crate::facts::Form;
use crate::features::Features;
use crate::inst::{Cond, Size};
use crate::registers::{RAX, RDX};

impl X86Selector<'_> {
    /// `fshl` or `fshr`.
    pub(super) fn funnel_shift(&mut self, inst: Inst, is_left: bool) -> VReg {
        let &[high, low, count, _] = self.operands(inst) else { unreachable!("it has three arguments") };
        let size = Size::of(self.type_of(high));
        let constant = self.number(count).map(|count| count & i64::from(size.bits() - 1));
        if high == low {
            let (shift, reg) = (if is_left { Shift::ROTATE_LEFT } else { Shift::ROTATE_RIGHT }, self.reg(high));
            return match constant {
                Some(count) if self.has(Features::BMI2) && size >= Size::S32 => {
                    let count = if is_left { -count & i64::from(size.bits() - 1) } else { count };
                    self.compute(Code::VEX_Rorx_r32_rm32_imm8.sized(size), &[Arg::Use(reg), Arg::Imm(count)])
                }
                Some(count) => self.shift_by(shift, size, reg, count),
                None => {
                    let count = self.shift_count(count, size.bits());
                    self.shift_by_reg(shift, size, reg, count)
                }
            };
        }
        if size < Size::S32 {
            return self.refused_inst(inst);
        }
        let (high, low) = (self.reg(high), self.reg(low));
        let count = match constant {
            Some(count) => Arg::Imm(count),
            None => in_cl(self.shift_count(count, size.bits())),
        };
        self.double_shift(is_left, size, high, low, count)
    }

    pub(super) fn double_shift(&mut self, is_left: bool, size: Size, high: VReg, low: VReg, count: Arg) -> VReg {
        let (code, kept, entering) = match (is_left, count) {
            (true, Arg::Imm(_)) => (Code::Shld_rm32_r32_imm8, high, low),
            (true, _) => (Code::Shld_rm32_r32_CL, high, low),
            (false, Arg::Imm(_)) => (Code::Shrd_rm32_r32_imm8, low, high),
            (false, _) => (Code::Shrd_rm32_r32_CL, low, high),
        };
        self.modify(code.sized(size), kept, &[Arg::Use(entering), count])
    }

    /// `ctlz` or `cttz`.
    pub(super) fn count_zeros(&mut self, inst: Inst, is_leading: bool) -> VReg {
        let (value, size) = (self.function.operand(inst, 0), Size::of(self.function[inst].ty));
        let may_be_zero = self.number(self.function.operand(inst, 1)) != Some(1);
        let (operand, bits) = (self.reg(value), i64::from(size.bits()));
        // Without BMI, `tzcnt` runs as `bsf`.
        if !is_leading && (self.has(Features::BMI) || !may_be_zero) {
            return self.compute(Code::Tzcnt_r32_rm32.sized(size), &[Arg::Use(operand)]);
        }
        if is_leading && self.has(Features::LZCNT) {
            return self.compute(Code::Lzcnt_r32_rm32.sized(size), &[Arg::Use(operand)]);
        }
        let for_zero = may_be_zero.then(|| self.integer(if is_leading { 2 * bits - 1 } else { bits }));
        let scan = if is_leading { Code::Bsr_r32_rm32 } else { Code::Bsf_r32_rm32 };
        let mut position = self.compute(scan.sized(size), &[Arg::Use(operand)]);
        if let Some(for_zero) = for_zero {
            position = self.modify(Cond::E.cmov(), position, &[Arg::Use(for_zero)]);
        }
        if is_leading { self.alu(Alu::XOR, Size::S32, position, Arg::Imm(bits - 1)) } else { position }
    }

    /// The wrapped result of a `*.with.overflow`, and the test of the flags that tells of overflow.
    pub(super) fn overflowing(&mut self, call: Inst) -> Option<(VReg, Cond)> {
        let function = self.function;
        let (alu, condition) = match function.intrinsic(call)? {
            Intrinsic::SaddWithOverflow => (Some(Alu::ADD), Cond::O),
            Intrinsic::UaddWithOverflow => (Some(Alu::ADD), Cond::B),
            Intrinsic::SsubWithOverflow => (Some(Alu::SUB), Cond::O),
            Intrinsic::UsubWithOverflow => (Some(Alu::SUB), Cond::B),
            Intrinsic::SmulWithOverflow => (None, Cond::O),
            Intrinsic::UmulWithOverflow => (None, Cond::B),
            _ => return None,
        };
        let (left, right) = (function.operand(call, 0), function.operand(call, 1));
        if !matches!(self.type_of(left).int_width(), Some(8 | 16 | 32 | 64)) {
            return None;
        }
        let size = Size::of(self.type_of(left));
        if let Some(alu) = alu {
            return Some((self.alu_values(alu, size, left, right), condition));
        }
        let (left, right) = (self.reg(left), self.reg(right));
        let product = match condition {
            Cond::O if size > Size::S8 => self.modify(Code::Imul_r32_rm32.sized(size), left, &[Arg::Use(right)]),
            _ => self.widening_multiply(size, left, right, condition == Cond::O)[0],
        };
        Some((product, condition))
    }

    /// The low and the high half of a product. For bytes, both are in the first.
    pub(super) fn widening_multiply(&mut self, size: Size, left: VReg, right: VReg, is_signed: bool) -> [VReg; 2] {
        let halves = [self.new_gpr(), self.new_gpr()];
        let code = if is_signed { Code::Imul_rm32 } else { Code::Mul_rm32 }.sized(size);
        self.emit(code, &[Arg::Use(right), reads(left, RAX), writes(halves[0], RAX), writes(halves[1], RDX)]);
        halves
    }
}
