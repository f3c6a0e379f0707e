//! `i128`, in a pair of registers.

use iced_x86::Code;
use sloyd_codegen::mir::VReg;
use sloyd_ir::{Inst, Opcode, Predicate, Value};

use super::X86Selector;
use super::emit::Arg;
use super::integer::{Alu, Shift, in_cl};
use crate::facts::Form;
use crate::inst::{Cond, Size};

const WORD: Size = Size::S64;

impl X86Selector<'_> {
    fn known_half(&self, value: Value, half: usize) -> Option<i64> {
        if let Some(number) = self.function.as_int(value) {
            return Some(number.words()[half] as i64);
        }
        let is_undefined = value.as_const().is_some_and(|constant| self.cx.is_undef_or_poison(constant));
        let is_zero = half == 1 && self.function.as_op(value, Opcode::ZExt).is_some();
        (is_zero || is_undefined).then_some(0)
    }

    /// The low half or the high, in a register or as an immediate.
    pub(super) fn half(&mut self, value: Value, half: usize) -> Arg {
        match self.known_half(value, half) {
            Some(number) if i32::try_from(number).is_ok() => Arg::Imm(number),
            _ => Arg::Use(self.half_reg(value, half)),
        }
    }

    pub(super) fn half_reg(&mut self, value: Value, half: usize) -> VReg {
        match self.known_half(value, half) {
            Some(number) => self.integer(number),
            None if value.is_const() => self.refused("an address as a constant `i128`"),
            None => self.local_regs(value)[half],
        }
    }

    pub(super) fn pair_operation(&mut self, inst: Inst) {
        let function = self.function;
        let (opcode, operands) = (function[inst].opcode, function.operands(inst));
        let wanted = [0, 1].map(|half| self.is_part_used(inst, half));
        let halves = match (opcode, operands) {
            (Opcode::ZExt | Opcode::SExt, &[value]) => {
                let low = self.extended(value, WORD, opcode == Opcode::SExt);
                match (wanted[1], opcode) {
                    (false, _) => [low, VReg::INVALID],
                    (true, Opcode::ZExt) => [low, self.integer(0)],
                    (true, _) => [low, self.shift_by(Shift::SIGNED, WORD, low, 63)],
                }
            }
            (Opcode::BitCast, &[value]) => {
                let vector = self.reg(value);
                [0, 1].map(|lane| self.lane_to_gpr(vector, 64, lane))
            }
            (Opcode::Add | Opcode::Sub, &[left, right]) => {
                let (left, right) =
                    ([0, 1].map(|half| self.half_reg(left, half)), [0, 1].map(|half| self.half(right, half)));
                let (first, second) = if opcode == Opcode::Add { (Alu::ADD, Alu::ADC) } else { (Alu::SUB, Alu::SBB) };
                [self.alu(first, WORD, left[0], right[0]), self.alu(second, WORD, left[1], right[1])]
            }
            (Opcode::And | Opcode::Or | Opcode::Xor, &[left, right]) => [0, 1]
                .map(|half| if wanted[half] { self.bitwise_half(opcode, left, right, half) } else { VReg::INVALID }),
            (Opcode::Mul, &[left, right]) => self.multiply_pairs(left, right),
            (Opcode::Shl | Opcode::LShr | Opcode::AShr, &[value, count]) => match self.known_half(count, 0) {
                Some(count) => [0, 1].map(|half| match wanted[half] {
                    true => self.shifted_half(opcode, value, count & 127, half),
                    false => VReg::INVALID,
                }),
                None => self.shift_pair(opcode, value, count),
            },
            _ => [self.refused_inst(inst); 2],
        };
        self.define(inst.into(), &halves);
    }

    fn bitwise_half(&mut self, opcode: Opcode, mut left: Value, mut right: Value, half: usize) -> VReg {
        if self.known_half(left, half).is_some() {
            (left, right) = (right, left);
        }
        match (opcode, self.known_half(right, half)) {
            (Opcode::And, Some(0)) => self.integer(0),
            (Opcode::And, Some(-1)) | (Opcode::Or | Opcode::Xor, Some(0)) => self.half_reg(left, half),
            _ => {
                let (left, right) = (self.half_reg(left, half), self.half(right, half));
                self.alu(Alu::of(opcode).expect("it is bitwise"), WORD, left, right)
            }
        }
    }

    fn is_sign_extended(&self, value: Value) -> bool {
        self.function.as_op(value, Opcode::SExt).is_some() || self.number(value).is_some()
    }

    fn multiply_pairs(&mut self, left: Value, right: Value) -> [VReg; 2] {
        let lows = [self.half_reg(left, 0), self.half_reg(right, 0)];
        if self.is_sign_extended(left) && self.is_sign_extended(right) {
            return self.widening_multiply(WORD, lows[0], lows[1], true);
        }
        let [low, mut high] = self.widening_multiply(WORD, lows[0], lows[1], false);
        for (factor, other_low) in [(left, lows[1]), (right, lows[0])] {
            if self.known_half(factor, 1) != Some(0) {
                let factor = self.half_reg(factor, 1);
                let product = self.modify(Code::Imul_r64_rm64, factor, &[Arg::Use(other_low)]);
                high = self.alu(Alu::ADD, WORD, high, Arg::Use(product));
            }
        }
        [low, high]
    }

    /// The shift, the half from which bits leave for the other, and the half that they enter.
    fn direction(opcode: Opcode) -> (Shift, usize, usize) {
        match opcode {
            Opcode::Shl => (Shift::LEFT, 0, 1),
            Opcode::LShr => (Shift::RIGHT, 1, 0),
            _ => (Shift::SIGNED, 1, 0),
        }
    }

    /// What a shift brings in at the end.
    fn shifted_in(&mut self, opcode: Opcode, value: Value) -> VReg {
        if opcode != Opcode::AShr {
            return self.integer(0);
        }
        let high = self.half_reg(value, 1);
        self.shift_by(Shift::SIGNED, WORD, high, 63)
    }

    fn shifted_half(&mut self, opcode: Opcode, value: Value, count: i64, half: usize) -> VReg {
        let (shift, giving, taking) = Self::direction(opcode);
        match count {
            0 => self.half_reg(value, half),
            64.. if half == giving => self.shifted_in(opcode, value),
            64 => self.half_reg(value, giving),
            ..64 if half == taking => {
                let (low, high) = (self.half_reg(value, 0), self.half_reg(value, 1));
                self.double_shift(opcode == Opcode::Shl, WORD, high, low, Arg::Imm(count))
            }
            _ => {
                let source = self.half_reg(value, giving);
                self.shift_by(shift, WORD, source, count)
            }
        }
    }

    fn shift_pair(&mut self, opcode: Opcode, value: Value, count: Value) -> [VReg; 2] {
        let (shift, giving, taking) = Self::direction(opcode);
        let (halves, count) = ([0, 1].map(|half| self.half_reg(value, half)), self.shift_count(count, 128));
        let filler = self.shifted_in(opcode, value);
        let taken = self.double_shift(opcode == Opcode::Shl, WORD, halves[1], halves[0], in_cl(count));
        let given = self.shift_by_reg(shift, WORD, halves[giving], count);
        self.emit(Code::Test_rm8_imm8, &[Arg::Use(count), Arg::Imm(64)]);
        let mut result = halves;
        result[taking] = self.modify(Cond::Ne.cmov().sized(WORD), taken, &[Arg::Use(given)]);
        result[giving] = self.modify(Cond::Ne.cmov().sized(WORD), given, &[Arg::Use(filler)]);
        result
    }

    pub(super) fn compare_pairs(&mut self, predicate: Predicate, left: Value, right: Value) -> Cond {
        if predicate.is_equality() {
            let [low, high] = [0, 1].map(|half| self.bitwise_half(Opcode::Xor, left, right, half));
            self.alu(Alu::OR, WORD, low, Arg::Use(high));
            return Cond::of(predicate);
        }
        // A subtraction with borrow leaves the zero flag of the high half alone, so only `<` and `>=` can be told.
        if matches!(predicate, Predicate::Ugt | Predicate::Ule | Predicate::Sgt | Predicate::Sle) {
            return self.compare_pairs(predicate.swapped(), right, left);
        }
        let (left, right) = ([0, 1].map(|half| self.half_reg(left, half)), [0, 1].map(|half| self.half(right, half)));
        self.emit(Alu::CMP.into_register(WORD, right[0]), &[Arg::Use(left[0]), right[0]]);
        self.alu(Alu::SBB, WORD, left[1], right[1]);
        Cond::of(predicate)
    }
}
