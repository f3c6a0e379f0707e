//! Integers of up to 64 bits. Those of fewer than 32 are computed in 32, where their upper bits do not matter.

use iced_x86::Code;
use sloyd_codegen::mir::{Constraint, Operand, VReg};
use sloyd_codegen::select::{I128, Selector, parts_of};
use sloyd_ir::{Flags, Inst, Intrinsic, Opcode, Type, Value};

use super::X86Selector;
use super::emit::{Address, Arg, reads, writes};
use crate::facts::Form;
use crate::features::Features;
use crate::inst::{Base, Cond, Size};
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
    const ROTATE_LEFT: Self = Self(Code::Rol_rm32_imm8, Code::Rol_rm32_CL, Code::INVALID);
    const ROTATE_RIGHT: Self = Self(Code::Ror_rm32_imm8, Code::Ror_rm32_CL, Code::INVALID);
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

    /// A register holds one value whatever went wrong before, so only an `i1` has to be mended.
    pub(super) fn freeze(&mut self, inst: Inst) {
        let value = self.function.operand(inst, 0);
        let is_comparison = value.as_inst().is_some_and(|inst| self.function[inst].opcode.is_compare());
        let mut regs = self.regs(value);
        for (part, reg) in parts_of(self.cx, self.type_of(value)).into_iter().zip(&mut regs) {
            if part.ty == Type::I1 && !is_comparison {
                *reg = self.alu(Alu::AND, Size::S32, *reg, Arg::Imm(1));
            }
        }
        self.define(inst.into(), &regs);
    }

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
