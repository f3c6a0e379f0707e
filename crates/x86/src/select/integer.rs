//! Integers of up to 64 bits. Those of fewer than 32 are computed in 32, where their upper bits do not matter.

use iced_x86::Code;
use sloyd_codegen::mir::{Constraint, Operand, VReg};
use sloyd_codegen::select::Selector;
use sloyd_ir::{Inst, Intrinsic, Opcode, Type, Value};

use super::X86Selector;
use super::emit::{Address, Arg, reads, writes};
use super::integer_casts::extension;
use crate::facts::Form;
use crate::features::Features;
use crate::inst::{Base, Size};
use crate::registers::{RAX, RCX, RDX};

/// How many instructions back a quotient is sought for a remainder, or the other way round.
const PARTNER_REACH: usize = 16;

/// The 32-bit forms of an operation: on a register, on memory, and with an immediate.
#[derive(Clone, Copy)]
pub struct Alu(Code, Code, Code);

impl Alu {
    pub const ADD: Self = Self(Code::Add_r32_rm32, Code::Add_rm32_r32, Code::Add_rm32_imm32);
    pub const ADC: Self = Self(Code::Adc_r32_rm32, Code::Adc_rm32_r32, Code::Adc_rm32_imm32);
    pub const SUB: Self = Self(Code::Sub_r32_rm32, Code::Sub_rm32_r32, Code::Sub_rm32_imm32);
    pub const SBB: Self = Self(Code::Sbb_r32_rm32, Code::Sbb_rm32_r32, Code::Sbb_rm32_imm32);
    pub const AND: Self = Self(Code::And_r32_rm32, Code::And_rm32_r32, Code::And_rm32_imm32);
    pub const OR: Self = Self(Code::Or_r32_rm32, Code::Or_rm32_r32, Code::Or_rm32_imm32);
    pub const XOR: Self = Self(Code::Xor_r32_rm32, Code::Xor_rm32_r32, Code::Xor_rm32_imm32);
    pub const CMP: Self = Self(Code::Cmp_r32_rm32, Code::Cmp_rm32_r32, Code::Cmp_rm32_imm32);

    pub fn of(opcode: Opcode) -> Option<Self> {
        match opcode {
            Opcode::Add => Some(Self::ADD),
            Opcode::Sub => Some(Self::SUB),
            Opcode::And => Some(Self::AND),
            Opcode::Or => Some(Self::OR),
            Opcode::Xor => Some(Self::XOR),
            _ => None,
        }
    }

    pub fn into_register(self, size: Size, source: Arg) -> Code {
        if matches!(source, Arg::Imm(_)) { self.2 } else { self.0 }.sized(size)
    }

    pub fn into_memory(self, size: Size, source: Arg) -> Code {
        if matches!(source, Arg::Imm(_)) { self.2 } else { self.1 }.sized(size)
    }
}

/// The 32-bit forms of a shift: by an immediate, by `cl`, and BMI2's by any register.
#[derive(Clone, Copy)]
pub struct Shift(pub Code, pub Code, Code);

impl Shift {
    pub const LEFT: Self = Self(Code::Shl_rm32_imm8, Code::Shl_rm32_CL, Code::VEX_Shlx_r32_rm32_r32);
    pub const RIGHT: Self = Self(Code::Shr_rm32_imm8, Code::Shr_rm32_CL, Code::VEX_Shrx_r32_rm32_r32);
    pub const SIGNED: Self = Self(Code::Sar_rm32_imm8, Code::Sar_rm32_CL, Code::VEX_Sarx_r32_rm32_r32);
    pub const ROTATE_LEFT: Self = Self(Code::Rol_rm32_imm8, Code::Rol_rm32_CL, Code::INVALID);
    pub const ROTATE_RIGHT: Self = Self(Code::Ror_rm32_imm8, Code::Ror_rm32_CL, Code::INVALID);
}

/// Whether shifts and `lea` multiply by a factor sooner than `imul` does.
fn has_shortcut(factor: i64) -> bool {
    factor == 0 || matches!(factor >> factor.trailing_zeros(), 1 | 3 | 5 | 9)
}

pub fn in_cl(count: VReg) -> Arg {
    Arg::Constrained(Operand::read(count, Constraint::Fixed(RCX)))
}

impl X86Selector<'_> {
    pub(super) fn alu(&mut self, alu: Alu, size: Size, left: VReg, right: Arg) -> VReg {
        self.modify(alu.into_register(size, right), left, &[right])
    }

    pub(super) fn alu_values(&mut self, alu: Alu, size: Size, left: Value, right: Value) -> VReg {
        let (left, right) = (self.reg(left), self.int_source(alu.0.sized(size), right));
        self.alu(alu, size, left, right)
    }

    pub(super) fn shift_by(&mut self, shift: Shift, size: Size, reg: VReg, count: i64) -> VReg {
        self.modify(shift.0.sized(size), reg, &[Arg::Imm(count & i64::from(size.full().bits() - 1))])
    }

    pub(super) fn shift_by_reg(&mut self, shift: Shift, size: Size, reg: VReg, count: VReg) -> VReg {
        if self.has(Features::BMI2) && shift.2 != Code::INVALID {
            return self.compute(shift.2.sized(size), &[Arg::Use(reg), Arg::Use(count)]);
        }
        self.modify(shift.1.sized(size), reg, &[in_cl(count)])
    }

    fn sum(&mut self, size: Size, address: Address) -> VReg {
        self.compute(Code::Lea_r32_m.sized(size), &[Arg::Mem(address)])
    }

    pub(super) fn integer_operation(&mut self, inst: Inst) -> VReg {
        let function = self.function;
        let (opcode, ty) = (function[inst].opcode, function[inst].ty);
        let (mut left, mut right) = (function.operand(inst, 0), function.operand(inst, 1));
        if opcode.is_commutative() {
            (left, right) = self.commuted(left, right);
        }
        let is_legal = matches!(ty.int_width(), Some(8 | 16 | 32 | 64)) || ty == Type::I1 && opcode.is_bitwise();
        if !is_legal {
            return self.refused_inst(inst);
        }
        let size = Size::of(ty).full();
        match (opcode, self.number(right)) {
            (Opcode::Add, _) => self.add(size, left, right),
            (Opcode::Sub, _) if self.number(left) == Some(0) => {
                let operand = self.reg(right);
                self.modify(Code::Neg_rm32.sized(size), operand, &[])
            }
            (Opcode::Xor, Some(-1)) => {
                let operand = self.reg(left);
                self.modify(Code::Not_rm32.sized(size), operand, &[])
            }
            (Opcode::Xor, Some(mask)) if mask == i64::from(size.bits() - 1) && self.is_bit_scan(left) => {
                let operand = Arg::Use(self.reg(function.operand(left.as_inst().expect("it is a call"), 0)));
                self.compute(Code::Bsr_r32_rm32.sized(size), &[operand])
            }
            (Opcode::And, _) => self.and(size, left, right),
            (Opcode::Sub | Opcode::Or | Opcode::Xor, _) => {
                self.alu_values(Alu::of(opcode).expect("it is one of these"), size, left, right)
            }
            (Opcode::Mul, Some(factor)) if i32::try_from(factor).is_ok() && !has_shortcut(factor) => {
                let code = Code::Imul_r32_rm32_imm32.sized(size);
                let operand = self.source(code, left);
                self.compute(code, &[operand, Arg::Imm(factor)])
            }
            (Opcode::Mul, Some(factor)) if factor != 1 => {
                let operand = self.reg(left);
                self.multiply(operand, factor, size)
            }
            (Opcode::Mul, _) => {
                let code = Code::Imul_r32_rm32.sized(size);
                let (left, right) = (self.reg(left), self.source(code, right));
                self.modify(code, left, &[right])
            }
            (Opcode::Shl | Opcode::LShr | Opcode::AShr, _) => self.shift(opcode, size, left, right),
            _ => self.divide(opcode, size, left, right),
        }
    }

    /// Whether a value is a `ctlz` that would be made of `bsr` and `xor`.
    fn is_bit_scan(&self, value: Value) -> bool {
        let function = self.function;
        let Some(call) = self.foldable(value, Opcode::Call) else { return false };
        function.intrinsic(call) == Some(Intrinsic::Ctlz)
            && self.number(function.operand(call, 1)) == Some(1)
            && !self.has(Features::LZCNT)
    }

    /// Takes in a shifted operand, and a further addition, as far as `lea` can.
    fn add(&mut self, size: Size, mut left: Value, mut right: Value) -> VReg {
        let function = self.function;
        if self.foldable_load(right).is_some() && Size::of(self.type_of(right)) == size {
            return self.alu_values(Alu::ADD, size, left, right);
        }
        let mut displacement = 0;
        if let Some(number) = self.immediate(right) {
            displacement = number as i32;
            let inner = self.foldable(left, Opcode::Add).map(|inner| function.operands(inner));
            let is_plain = |value: Value| {
                !value.is_const() && function.as_op(value, Opcode::Load).is_none_or(|load| !function.has_one_use(load))
            };
            match inner {
                Some(&[first, second]) if is_plain(first) && is_plain(second) => (left, right) = (first, second),
                _ => {
                    let address = match self.scaled(left) {
                        (operand, 1) => Address::at(Base::Register(self.reg(operand))),
                        (operand, scale) => {
                            Address { index: Some(self.reg(operand)), scale, ..Address::at(Base::None) }
                        }
                    };
                    return self.sum(size, Address { displacement, ..address });
                }
            }
        }
        if self.scaled(left).1 > 1 {
            (left, right) = (right, left);
        }
        let (index, scale) = self.scaled(right);
        let (base, index) = (self.reg(left), self.reg(index));
        self.sum(size, Address { index: Some(index), scale, displacement, ..Address::at(Base::Register(base)) })
    }

    fn scaled(&self, value: Value) -> (Value, u8) {
        if let Some(shift) = self.foldable(value, Opcode::Shl)
            && let Some(count @ 1..=3) = self.number(self.function.operand(shift, 1))
        {
            return (self.function.operand(shift, 0), 1 << count);
        }
        (value, 1)
    }

    fn and(&mut self, size: Size, left: Value, right: Value) -> VReg {
        let function = self.function;
        let extension = match self.number(right) {
            Some(0xff) => Some(Code::Movzx_r32_rm8),
            Some(0xffff) => Some(Code::Movzx_r32_rm16),
            Some(0xffff_ffff) => Some(Code::Mov_r32_rm32),
            Some(mask @ 0..=0xffff_ffff) if self.type_of(left) != Type::I1 => {
                let operand = self.reg(left);
                return self.alu(Alu::AND, Size::S32, operand, Arg::Imm((mask as i32).into()));
            }
            _ => None,
        };
        if let Some(code) = extension {
            let source = self.source(code, left);
            return self.compute(code, &[source]);
        }
        let orders = if self.has(Features::BMI) { &[(left, right), (right, left)][..] } else { &[] };
        for &(first, second) in orders {
            let with_ones = |opcode: Opcode| {
                let inst = self.foldable(first, opcode)?;
                (self.number(function.operand(inst, 1)) == Some(-1)).then(|| function.operand(inst, 0))
            };
            let count_of = |shifted: Option<Value>, number: i64| {
                let shift = self.foldable(shifted?, Opcode::Shl)?;
                (self.number(function.operand(shift, 0)) == Some(number)).then(|| function.operand(shift, 1))
            };
            // `bzhi` reads a whole byte of the count, which is below the width or gives poison.
            if let Some(count) = count_of(with_ones(Opcode::Xor), -1).or(count_of(with_ones(Opcode::Add), 1))
                && self.has(Features::BMI2)
            {
                let code = Code::VEX_Bzhi_r32_rm32_r32.sized(size);
                let sources = [self.source(code, second), Arg::Use(self.shift_count(count, 1 << 8))];
                return self.compute(code, &sources);
            }
            if let Some(inverted) = with_ones(Opcode::Xor).filter(|_| !second.is_const()) {
                let code = Code::VEX_Andn_r32_r32_rm32.sized(size);
                let sources = [Arg::Use(self.reg(inverted)), self.source(code, second)];
                return self.compute(code, &sources);
            }
            if with_ones(Opcode::Add) == Some(second) {
                let source = Arg::Use(self.reg(second));
                return self.compute(Code::VEX_Blsr_r32_rm32.sized(size), &[source]);
            }
        }
        self.alu_values(Alu::AND, size, left, right)
    }

    pub(super) fn multiply(&mut self, reg: VReg, factor: i64, size: Size) -> VReg {
        let times = |selector: &mut Self, reg: VReg, factor: i64| {
            let address = Address { index: Some(reg), scale: factor as u8 - 1, ..Address::at(Base::Register(reg)) };
            selector.sum(size, address)
        };
        let shift = i64::from(factor.trailing_zeros());
        match factor {
            0 => self.integer(0),
            1 => reg,
            2 | 3 | 5 | 9 => times(self, reg, factor),
            _ if factor >> shift == 1 => self.shift_by(Shift::LEFT, size, reg, shift),
            _ if matches!(factor >> shift, 3 | 5 | 9) => {
                let odd = times(self, reg, factor >> shift);
                self.multiply(odd, 1 << shift, size)
            }
            _ if i32::try_from(factor).is_ok() => {
                self.compute(Code::Imul_r32_rm32_imm32.sized(size), &[Arg::Use(reg), Arg::Imm(factor)])
            }
            _ => {
                let factor = self.integer(factor);
                self.modify(Code::Imul_r64_rm64, reg, &[Arg::Use(factor)])
            }
        }
    }

    /// The register of a shift's count, of which the processor reads only the bits below `bits`.
    pub(super) fn shift_count(&mut self, mut count: Value, bits: u32) -> VReg {
        let function = self.function;
        while let Some(inst) = count.as_inst().filter(|&inst| self.is_nearby(inst)) {
            let keeps_bits = match (function[inst].opcode, function.operands(inst)) {
                (Opcode::ZExt | Opcode::Trunc, &[operand]) => self.type_of(operand) != Type::I1,
                (Opcode::And, &[_, mask]) => self.number(mask).is_some_and(|mask| !mask & i64::from(bits - 1) == 0),
                _ => false,
            };
            if !keeps_bits {
                break;
            }
            count = function.operand(inst, 0);
        }
        self.regs(count)[0]
    }

    fn shift(&mut self, opcode: Opcode, size: Size, value: Value, count: Value) -> VReg {
        if let Some(raised) = self
            .foldable(value, Opcode::Shl)
            .filter(|&raised| opcode == Opcode::AShr && self.function.operand(raised, 1) == count)
            && let Some(kept @ (8 | 16 | 32)) =
                self.number(count).map(|count| i64::from(self.bits_of(self.type_of(value))) - count)
            && kept < size.bits().into()
        {
            let code = extension(Size::of(Type::int(kept as u32)), size, true);
            let source = self.source(code, self.function.operand(raised, 0));
            return self.compute(code, &[source]);
        }
        let (shift, reg) = match opcode {
            Opcode::Shl => (Shift::LEFT, self.reg(value)),
            Opcode::LShr => (Shift::RIGHT, self.extended(value, size, false)),
            _ => (Shift::SIGNED, self.extended(value, size, true)),
        };
        match self.number(count) {
            Some(1) if opcode == Opcode::Shl => self.multiply(reg, 2, size),
            Some(count) => self.shift_by(shift, size, reg, count),
            None => {
                let count = self.shift_count(count, size.bits());
                self.shift_by_reg(shift, size, reg, count)
            }
        }
    }

    /// A quotient and a remainder of the same operands, close together, come from one instruction.
    fn divide(&mut self, opcode: Opcode, size: Size, left: Value, right: Value) -> VReg {
        let is_signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
        let is_remainder = matches!(opcode, Opcode::URem | Opcode::SRem);
        let (function, root) = (self.function, self.root);
        let quotient_and_remainder =
            if is_signed { [Opcode::SDiv, Opcode::SRem] } else { [Opcode::UDiv, Opcode::URem] };
        let is_partner = |&inst: &Inst| {
            function[inst].opcode == quotient_and_remainder[usize::from(!is_remainder)]
                && function.operands(inst) == [left, right]
        };
        let earlier = std::iter::successors(function.previous(root), |&inst| function.previous(inst));
        if let Some(partner) = earlier.take(PARTNER_REACH).find(is_partner)
            && self.is_used(partner)
            && !self.partners.iter().any(|&(taken, _)| taken == partner || taken == root)
        {
            let result = self.new_gpr();
            self.partners.push((partner, result));
            return result;
        }
        let (low, divisor) = (self.extended(left, size, is_signed), self.extended(right, size, is_signed));
        let high = if is_signed {
            let high = self.new_gpr();
            self.emit(if size == Size::S64 { Code::Cqo } else { Code::Cdq }, &[reads(low, RAX), writes(high, RDX)]);
            high
        } else {
            self.integer(0)
        };
        let mut results = [self.new_gpr(), self.new_gpr()];
        if let Some(place) = self.partners.iter().position(|&(partner, _)| partner == root) {
            results[usize::from(!is_remainder)] = self.partners.swap_remove(place).1;
        }
        let code = if is_signed { Code::Idiv_rm32 } else { Code::Div_rm32 }.sized(size);
        self.emit(
            code,
            &[Arg::Use(divisor), reads(low, RAX), reads(high, RDX), writes(results[0], RAX), writes(results[1], RDX)],
        );
        results[usize::from(is_remainder)]
    }
}
