//! Extensions and truncations of integers, and `freeze`.

use iced_x86::Code;
use sloyd_codegen::mir::VReg;
use sloyd_codegen::select::{I128, Selector, parts_of};
use sloyd_ir::{Flags, Inst, Opcode, Type, Value};

use super::X86Selector;
use super::emit::Arg;
use super::integer::Alu;
use crate::facts::Form;
use crate::inst::{Op, Size};

impl X86Selector<'_> {
    /// A comparison with a constant in another block, which had better be made here than be kept in a register.
    fn repeatable_comparison(&self, value: Value) -> Option<Inst> {
        let comparison = self.function.as_op(value, Opcode::ICmp)?;
        let is_elsewhere = self.function.block_of(comparison) != self.block && self.is_nearby(comparison);
        (is_elsewhere && self.function.operand(comparison, 1).is_const()).then_some(comparison)
    }

    /// An integer or a pointer whose register is right up to `size`, which is 32 or 64 bits.
    pub(super) fn extended(&mut self, value: Value, size: Size, is_signed: bool) -> VReg {
        let ty = self.type_of(value);
        let from = Size::of(ty);
        if from >= size {
            return self.reg(value);
        }
        if let Some(number) = self.number(value) {
            let unsigned = number & ((1 << self.bits_of(ty)) - 1);
            return self.integer(if !is_signed {
                unsigned
            } else if ty == Type::I1 {
                -number
            } else {
                number
            });
        }
        if ty == Type::I1
            && let Some(comparison) = self.repeatable_comparison(value)
        {
            let flag = self.materialize_condition(comparison);
            let whole = self.compute(Code::Movzx_r32_rm8, &[Arg::Use(flag)]);
            return if is_signed { self.modify(Code::Neg_rm32.sized(size), whole, &[]) } else { whole };
        }
        let code = extension(from, size, is_signed && ty != Type::I1);
        let source = if ty == Type::I1 { Arg::Use(self.reg(value)) } else { self.source(code, value) };
        let is_loaded = self.function.as_op(value, Opcode::Load).is_some();
        let result = match source {
            Arg::Use(reg) if !is_signed && is_loaded => reg,
            _ => self.compute(code, &[source]),
        };
        if is_signed && ty == Type::I1 { self.modify(Code::Neg_rm32.sized(size), result, &[]) } else { result }
    }

    pub(super) fn integer_cast(&mut self, inst: Inst) -> VReg {
        let function = self.function;
        let (value, to) = (function.operand(inst, 0), function[inst].ty);
        let from = self.type_of(value);
        match function[inst].opcode {
            Opcode::ZExt if self.is_packed_mask(value) => self.reg(value),
            _ if ![from, to].iter().all(|&ty| matches!(self.bits_of(ty), 1 | 8 | 16 | 32 | 64 | 128)) => {
                self.refused_inst(inst)
            }
            Opcode::ZExt => self.extended(value, Size::of(to).full(), false),
            Opcode::SExt => self.extended(value, Size::of(to).full(), true),
            Opcode::Trunc => {
                let low = if from == I128 { self.half_reg(value, 0) } else { self.reg(value) };
                let is_exact = to != Type::I1 || function[inst].flags.contains(Flags::NUW);
                if is_exact { low } else { self.alu(Alu::AND, Size::S32, low, Arg::Imm(1)) }
            }
            Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr | Opcode::AddrSpaceCast
                if self.bits_of(from) == 64 && self.bits_of(to) == 64 =>
            {
                self.reg(value)
            }
            _ => self.refused_inst(inst),
        }
    }

    /// A register holds one value whatever went wrong before, so only an `i1` has to be mended; and a wide vector that
    /// may have only a narrow register so far, whose upper half some copies would take and others would not.
    pub(super) fn freeze(&mut self, inst: Inst) {
        let value = self.function.operand(inst, 0);
        let is_comparison = value.as_inst().is_some_and(|inst| self.function[inst].opcode.is_compare());
        let mut regs = self.regs(value);
        for (part, reg) in parts_of(self.cx, self.type_of(value)).into_iter().zip(&mut regs) {
            if part.ty == Type::I1 && !is_comparison {
                *reg = self.alu(Alu::AND, Size::S32, *reg, Arg::Imm(1));
            } else if self.bits_of(part.ty) > 128 {
                let whole = self.new_reg_for(part.ty);
                self.emit_op(Op::Nothing, &[Arg::Tied(whole, *reg)]);
                *reg = whole;
            }
        }
        self.define(inst.into(), &regs);
    }
}

/// The move that extends from a smaller size to a larger.
pub fn extension(from: Size, to: Size, is_signed: bool) -> Code {
    match (from, is_signed) {
        (Size::S8, false) => Code::Movzx_r32_rm8,
        (Size::S16, false) => Code::Movzx_r32_rm16,
        (_, false) => Code::Mov_r32_rm32,
        (Size::S8, true) => Code::Movsx_r32_rm8.sized(to),
        (Size::S16, true) => Code::Movsx_r32_rm16.sized(to),
        (_, true) => Code::Movsxd_r64_rm32,
    }
}
