//! `x86_fp80`. A tree of operations is computed on the x87 stack, which is empty again at the end of each tile.

use iced_x86::Code;
use sloyd_codegen::mir::VReg;
use sloyd_ir::{Inst, Intrinsic, Opcode, Type, Value};

use super::X86Selector;
use super::emit::{Address, Arg};
use super::integer::Alu;
use crate::abi::X87;
use crate::features::Features;
use crate::inst::Size;

/// How deep a tree may be. With a value below it, that fills no more than the eight registers.
const MAX_DEPTH: u32 = 6;
/// The bits of the control word that make it round towards zero.
const TOWARDS_ZERO: i64 = 0xc00;

impl X86Selector<'_> {
    pub(super) fn x87_result(&mut self, inst: Inst) -> VReg {
        if !self.x87_operation(inst, 0) {
            return self.refused_inst(inst);
        }
        self.x87_pop(X87)
    }

    pub(super) fn x87_push(&mut self, value: Value) {
        self.push_tree(value, 0);
    }

    fn push_tree(&mut self, value: Value, depth: u32) {
        let (function, ty) = (self.function, self.type_of(value));
        if let Some(load) = self.foldable_load(value) {
            let address = self.address(function.operand(load, 0));
            return self.x87_load(ty, address);
        }
        if let Some(bytes) = value.as_const().and_then(|constant| self.constant_bytes(constant)) {
            let address = self.pooled(bytes, 0);
            return self.x87_load(ty, address);
        }
        if let Some(inst) = value.as_inst().filter(|&inst| function.has_one_use(inst) && self.can_sink(inst))
            && ty == X87
            && depth < MAX_DEPTH
            && !self.is_strict
            && self.x87_operation(inst, depth + 1)
        {
            return;
        }
        let reg = self.reg(value);
        self.x87_push_reg(ty, reg);
    }

    /// Pushes a float or an integer from its register.
    pub(super) fn x87_push_reg(&mut self, ty: Type, reg: VReg) {
        let scratch = self.scratch();
        if ty == X87 {
            self.store_bytes(reg, scratch, 16);
        } else {
            self.store_part(ty, reg, scratch);
        }
        self.x87_load(ty, scratch);
    }

    fn x87_load(&mut self, ty: Type, address: Address) {
        let code = match ty {
            X87 => Code::Fld_m80fp,
            Type::DOUBLE => Code::Fld_m64fp,
            Type::FLOAT => Code::Fld_m32fp,
            Type::I64 => Code::Fild_m64int,
            Type::I32 => Code::Fild_m32int,
            _ => return self.refuse_inst(self.root),
        };
        if !self.has(Features::X87) {
            self.refuse("x86_fp80 on a processor without x87");
        }
        self.emit(code, &[Arg::Mem(address)]);
    }

    /// Pops the top, rounded to `ty`, into a register.
    pub(super) fn x87_pop(&mut self, ty: Type) -> VReg {
        let code = match ty {
            Type::FLOAT => Code::Fstp_m32fp,
            Type::DOUBLE => Code::Fstp_m64fp,
            _ => Code::Fstp_m80fp,
        };
        let scratch = self.scratch();
        self.emit(code, &[Arg::Mem(scratch)]);
        self.load_part(ty, scratch)
    }

    /// Pushes the result of an instruction, unless it is none that the x87 does.
    pub(super) fn x87_operation(&mut self, inst: Inst, depth: u32) -> bool {
        let function = self.function;
        let (code, arity) = match (function[inst].opcode, function.intrinsic(inst)) {
            (Opcode::FAdd, _) => (Some(Code::Faddp_sti_st0), 2),
            (Opcode::FSub, _) => (Some(Code::Fsubp_sti_st0), 2),
            (Opcode::FMul, _) => (Some(Code::Fmulp_sti_st0), 2),
            (Opcode::FDiv, _) => (Some(Code::Fdivp_sti_st0), 2),
            (Opcode::FNeg, _) => (Some(Code::Fchs), 1),
            (Opcode::FpExt | Opcode::SiToFp, _) => (None, 1),
            (_, Some(Intrinsic::Fabs)) => (Some(Code::Fabs), 1),
            (_, Some(Intrinsic::Sqrt)) => (Some(Code::Fsqrt), 1),
            (_, Some(Intrinsic::Rint)) => (Some(Code::Frndint), 1),
            _ => return false,
        };
        for &operand in &function.operands(inst)[..arity] {
            self.push_tree(operand, depth);
        }
        if let Some(code) = code {
            self.emit(code, if arity == 2 { &[Arg::St(1), Arg::St(0)] } else { &[] });
        }
        true
    }

    pub(super) fn x87_store(&mut self, value: Value, address: Address) {
        let is_computed = value.as_inst().is_some_and(|inst| {
            self.function.has_one_use(inst) && self.can_sink(inst) && self.function[inst].opcode != Opcode::Phi
        });
        if is_computed {
            self.x87_push(value);
            return self.emit(Code::Fstp_m80fp, &[Arg::Mem(address)]);
        }
        let reg = self.reg(value);
        self.store_part(X87, reg, address);
    }

    pub(super) fn x87_compare(&mut self, left: Value, right: Value, signals: bool) {
        self.x87_push(right);
        self.push_tree(left, 1);
        self.emit(if signals { Code::Fcomip_st0_sti } else { Code::Fucomip_st0_sti }, &[Arg::St(0), Arg::St(1)]);
        self.emit(Code::Fstp_sti, &[Arg::St(0)]);
    }

    pub(super) fn x87_to_int(&mut self, value: Value, size: Size) -> VReg {
        self.x87_push(value);
        let (result, is_long) = (self.scratch(), size == Size::S64);
        if self.has(Features::SSE3) {
            self.emit(if is_long { Code::Fisttp_m64int } else { Code::Fisttp_m32int }, &[Arg::Mem(result)]);
        } else {
            let (old, new) = (result.plus(8), result.plus(10));
            self.emit(Code::Fnstcw_m2byte, &[Arg::Mem(old)]);
            let control = self.load_part(Type::I16, old);
            let control = self.alu(Alu::OR, Size::S32, control, Arg::Imm(TOWARDS_ZERO));
            self.store_part(Type::I16, control, new);
            self.emit(Code::Fldcw_m2byte, &[Arg::Mem(new)]);
            self.emit(if is_long { Code::Fistp_m64int } else { Code::Fistp_m32int }, &[Arg::Mem(result)]);
            self.emit(Code::Fldcw_m2byte, &[Arg::Mem(old)]);
        }
        self.load_part(Type::int(size.bits()), result)
    }
}
