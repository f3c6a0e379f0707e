//! Conditions: comparisons as tests of the flags, and the instructions that read those.
//!
//! The flags never live from one tile to another. A comparison is repeated for each branch and `select` that uses it.

use iced_x86::Code;
use sloyd_codegen::mir::{RegClass, VReg};
use sloyd_codegen::select::{I128, Regs, Selector, parts_of};
use sloyd_ir::{Const, Inst, Intrinsic, Opcode, Predicate, Type, Value};

use super::X86Selector;
use super::emit::Arg;
use super::integer::Alu;
use crate::abi::X87;
use crate::facts::Form;
use crate::inst::{Cond, Op, Size};

impl X86Selector<'_> {
    /// Sets the flags by an `i1`.
    pub(super) fn condition(&mut self, mut value: Value) -> Cond {
        let function = self.function;
        let mut is_inverted = false;
        let condition = loop {
            let Some(inst) = value.as_inst() else { break None };
            let operands = function.operands(inst);
            let is_simple =
                function[inst].opcode == Opcode::ICmp || operands.get(1).is_some_and(|right| right.is_const());
            let is_cheap = self.is_nearby(inst) || self.optimizes() && is_simple;
            match (function[inst].opcode, operands) {
                _ if !is_cheap => break None,
                (Opcode::Xor, &[operand, ones]) if ones == Const::TRUE => {
                    (value, is_inverted) = (operand, !is_inverted)
                }
                (Opcode::ICmp, _) => break Some(self.comparison(inst)),
                (Opcode::FCmp, _) if !self.is_strict => break Some(self.comparison(inst)),
                (Opcode::Trunc, &[operand]) if self.type_of(operand) != I128 => {
                    let operand = self.source(Code::Test_rm8_imm8, operand);
                    self.emit(Code::Test_rm8_imm8, &[operand, Arg::Imm(1)]);
                    break Some(Cond::Ne);
                }
                (Opcode::And, &[left, right]) if function.has_one_use(inst) => {
                    let operands = [Arg::Use(self.reg(left)), Arg::Use(self.reg(right))];
                    self.emit(Code::Test_rm8_r8, &operands);
                    break Some(Cond::Ne);
                }
                (Opcode::ExtractValue, _) => break self.overflow_condition(inst),
                _ => break None,
            }
        };
        let condition = condition.unwrap_or_else(|| {
            let reg = Arg::Use(self.reg(value));
            self.emit(Code::Test_rm8_r8, &[reg, reg]);
            Cond::Ne
        });
        if is_inverted { condition.inverse() } else { condition }
    }

    /// Computes a `*.with.overflow` here, for the sake of its flag. If nothing before needs the result, this is the only
    /// place where it is computed.
    fn overflow_condition(&mut self, flag: Inst) -> Option<Cond> {
        const REACH: usize = 8;
        let (function, root) = (self.function, self.root);
        let call = function.operand(flag, 0).as_inst().filter(|_| function.indices(flag) == [1])?;
        let between = std::iter::successors(function.previous(root), |&inst| function.previous(inst));
        let is_call_near = between.take(REACH).any(|inst| inst == call);
        let is_needed_sooner = |user: Inst| {
            function.block_of(user) == self.block
                && function[user].opcode != Opcode::Phi
                && function.comes_before(user, root)
        };
        let can_wait = |user: Inst| {
            function[user].opcode == Opcode::ExtractValue
                && (function.indices(user) == [0] || user == flag && function.has_one_use(flag))
                && (user == flag || !function.users(user).any(is_needed_sooner))
        };
        if !is_call_near {
            return None;
        }
        let moves = function[root].opcode == Opcode::Br
            && function.operand(root, 0) == flag
            && function.users(call).all(can_wait);
        if !moves && function.intrinsic(call) == Some(Intrinsic::UsubWithOverflow) {
            return Some(self.compare_integers(Predicate::Ult, function.operand(call, 0), function.operand(call, 1)));
        }
        let (result, condition) = self.overflowing(call)?;
        if moves {
            self.define(call.into(), &[result]);
            self.cover(call);
        }
        Some(condition)
    }

    fn comparison(&mut self, inst: Inst) -> Cond {
        let function = self.function;
        let predicate = function.predicate(inst).expect("it is a comparison");
        let (left, right) = (function.operand(inst, 0), function.operand(inst, 1));
        if predicate.is_float() {
            return self.compare_floats(predicate, left, right, false);
        }
        if self.optimizes()
            && let Some(condition) = self.atomic_condition(inst).or_else(|| self.decrement_condition(inst))
        {
            return condition;
        }
        self.compare_integers(predicate, left, right)
    }

    fn compare_integers(&mut self, mut predicate: Predicate, mut left: Value, mut right: Value) -> Cond {
        let ty = self.type_of(left);
        if ty == I128 {
            return self.compare_pairs(predicate, left, right);
        }
        let is_legal = matches!(self.bits_of(ty), 8 | 16 | 32 | 64) || ty == Type::I1 && predicate.is_equality();
        if !is_legal {
            let name = self.name_of(ty);
            self.refuse(format!("`icmp {predicate}` of {name}"));
        }
        if left.is_const() && !right.is_const() {
            (predicate, left, right) = (predicate.swapped(), right, left);
        }
        if !predicate.is_signed()
            && let Some(condition) = self.compare_low_half(predicate, left, right)
        {
            return condition;
        }
        let mut size = Size::of(ty);
        match (predicate, self.number(right)) {
            (Predicate::Eq | Predicate::Ne, Some(0)) => {
                let is_zero = self.test_zero(left, size);
                return if predicate == Predicate::Eq { is_zero } else { is_zero.inverse() };
            }
            (Predicate::Sgt, Some(-1)) => return self.compare_with_zero(left, size, Cond::Ns),
            (Predicate::Slt, Some(1)) => return self.compare_with_zero(left, size, Cond::Le),
            (Predicate::Slt, Some(0)) => return self.compare_with_zero(left, size, Cond::S),
            (Predicate::Sgt, Some(0)) => return self.compare_with_zero(left, size, Cond::G),
            _ => {}
        }
        let in_memory = Code::Cmp_rm32_r32.sized(size);
        let operands = match self.immediate(right) {
            // An immediate of 16 bits stalls the decoder.
            Some(number) if size == Size::S16 && i8::try_from(number).is_err() => {
                size = Size::S32;
                let number = if predicate.is_signed() { number } else { number & 0xffff };
                [Arg::Use(self.extended(left, size, predicate.is_signed())), Arg::Imm(number)]
            }
            Some(number) => [self.source(in_memory, left), Arg::Imm(number)],
            None => match self.source(in_memory, left) {
                first @ Arg::Mem(_) => [first, Arg::Use(self.reg(right))],
                first => [first, self.source(in_memory, right)],
            },
        };
        let is_first_in_memory = matches!(operands[0], Arg::Mem(_));
        let code = if is_first_in_memory {
            Alu::CMP.into_memory(size, operands[1])
        } else {
            Alu::CMP.into_register(size, operands[1])
        };
        self.emit(code, &operands);
        Cond::of(predicate)
    }

    /// An unsigned comparison of `x & 0xffffffff` with a constant.
    fn compare_low_half(&mut self, predicate: Predicate, left: Value, right: Value) -> Option<Cond> {
        let bound = u32::try_from(self.number(right)?).ok()?;
        let &[whole, mask] = self.operands(self.foldable(left, Opcode::And)?) else { return None };
        if self.number(mask) != Some(u32::MAX.into()) {
            return None;
        }
        if bound == 0 && predicate.is_equality() {
            return Some(self.compare_with_zero(whole, Size::S32, Cond::of(predicate)));
        }
        let operand = self.source(Code::Cmp_rm32_imm32, whole);
        self.emit(Code::Cmp_rm32_imm32, &[operand, Arg::Imm((bound as i32).into())]);
        Some(Cond::of(predicate))
    }

    fn compare_with_zero(&mut self, value: Value, size: Size, condition: Cond) -> Cond {
        let code = Code::Cmp_rm32_imm32.sized(size);
        match self.source(code, value) {
            memory @ Arg::Mem(_) => self.emit(code, &[memory, Arg::Imm(0)]),
            reg => self.emit(Code::Test_rm32_r32.sized(size), &[reg, reg]),
        }
        condition
    }

    /// The condition that holds if the value is zero.
    fn test_zero(&mut self, value: Value, size: Size) -> Cond {
        let function = self.function;
        let Some(and) = self.foldable(value, Opcode::And) else { return self.compare_with_zero(value, size, Cond::E) };
        let (left, right) = (function.operand(and, 0), function.operand(and, 1));
        for (first, second) in [(left, right), (right, left)] {
            let bit = match (self.foldable(first, Opcode::LShr), self.foldable(first, Opcode::Shl)) {
                (Some(shift), _) if self.number(second) == Some(1) => {
                    (function.operand(shift, 0), function.operand(shift, 1))
                }
                (_, Some(shift)) if self.number(function.operand(shift, 0)) == Some(1) => {
                    (second, function.operand(shift, 1))
                }
                _ => continue,
            };
            let operands = [Arg::Use(self.reg(bit.0)), Arg::Use(self.shift_count(bit.1, size.full().bits()))];
            self.emit(Code::Bt_rm32_r32.sized(size.full()), &operands);
            return Cond::Ae;
        }
        if let (Some(load), Some(mask)) = (self.foldable_load(left), self.number(right))
            && let Some(byte) = (1..size.bits() / 8).find(|byte| mask & !(0xff << (8 * byte)) == 0)
        {
            let address = self.address(function.operand(load, 0)).plus(byte.into());
            self.emit(Code::Test_rm8_imm8, &[Arg::Mem(address), Arg::Imm(mask >> (8 * byte) & 0xff)]);
            return Cond::E;
        }
        let (size, mask) = match self.number(right) {
            Some(mask @ 0..=0xff) => (Size::S8, Arg::Imm(mask)),
            Some(mask) if size == Size::S16 => (Size::S32, Arg::Imm(mask & 0xffff)),
            Some(mask @ 0..=0xffff_ffff) => (Size::S32, Arg::Imm(mask)),
            _ => (size, self.register_or_immediate(right)),
        };
        let code = if matches!(mask, Arg::Imm(_)) { Code::Test_rm32_imm32 } else { Code::Test_rm32_r32 }.sized(size);
        let operand = self.source(code, left);
        self.emit(code, &[operand, mask]);
        Cond::E
    }

    /// A comparison that `signals` raises the invalid exception for a quiet NaN too.
    pub(super) fn compare_floats(&mut self, predicate: Predicate, left: Value, right: Value, signals: bool) -> Cond {
        use Predicate::*;
        // Unordered operands set the zero, parity and carry flags.
        let condition = match predicate {
            FOlt | FOle | FUgt | FUge => return self.compare_floats(predicate.swapped(), right, left, signals),
            FFalse | FTrue => {
                let zero = Arg::Use(self.integer(0));
                self.emit(Code::Test_rm32_r32, &[zero, zero]);
                return if predicate == FTrue { Cond::E } else { Cond::Ne };
            }
            FOgt => Cond::A,
            FOge => Cond::Ae,
            FUlt => Cond::B,
            FUle => Cond::Be,
            FUeq => Cond::E,
            FOne => Cond::Ne,
            FOrd => Cond::Np,
            FUno => Cond::P,
            FOeq => Cond::FloatEqual,
            _ => Cond::FloatUnequal,
        };
        let code = match (self.type_of(left), signals) {
            (X87, _) => {
                self.x87_compare(left, right, signals);
                return condition;
            }
            (Type::FLOAT, false) => Code::Ucomiss_xmm_xmmm32,
            (Type::FLOAT, true) => Code::Comiss_xmm_xmmm32,
            (Type::DOUBLE, false) => Code::Ucomisd_xmm_xmmm64,
            (Type::DOUBLE, true) => Code::Comisd_xmm_xmmm64,
            (ty, _) => {
                let name = self.name_of(ty);
                self.refuse(format!("`fcmp` of {name}"));
                return condition;
            }
        };
        let is_number =
            right.as_const().and_then(|constant| self.cx.as_float(constant)).is_some_and(|number| !number.is_nan());
        let first = Arg::Use(self.reg(left));
        let second = if matches!(predicate, FOrd | FUno) && is_number { first } else { self.source(code, right) };
        self.sse_emit(code, 128, &[first, second]);
        condition
    }

    pub(super) fn set_if(&mut self, condition: Cond) -> VReg {
        let (alu, first, second) = match condition {
            Cond::FloatEqual => (Alu::AND, Cond::E, Cond::Np),
            Cond::FloatUnequal => (Alu::OR, Cond::Ne, Cond::P),
            _ => return self.compute(condition.set(), &[]),
        };
        let (first, second) = (self.set_if(first), self.set_if(second));
        self.alu(alu, Size::S8, first, Arg::Use(second))
    }

    pub(super) fn materialize_condition(&mut self, comparison: Inst) -> VReg {
        let condition = self.comparison(comparison);
        self.set_if(condition)
    }

    /// `otherwise`, unless the condition holds.
    pub(super) fn move_if(&mut self, condition: Cond, size: Size, then: VReg, otherwise: VReg) -> VReg {
        match condition {
            _ if then.class() == RegClass::Float => {
                let bytes = self.bytes_of(then).max(self.bytes_of(otherwise));
                let result = self.new_reg_of(RegClass::Float, bytes);
                self.emit_op(Op::MoveVectorIf(condition), &[Arg::Tied(result, otherwise), Arg::Use(then)]);
                result
            }
            Cond::FloatEqual => self.move_if(Cond::FloatUnequal, size, otherwise, then),
            Cond::FloatUnequal => {
                let so_far = self.move_if(Cond::Ne, size, then, otherwise);
                self.move_if(Cond::P, size, then, so_far)
            }
            _ => self.modify(condition.cmov().sized(size.full()), otherwise, &[Arg::Use(then)]),
        }
    }

    /// A `select` on a scalar condition.
    pub(super) fn choose(&mut self, select: Inst) {
        let &[condition, mut then, mut otherwise] = self.operands(select) else { unreachable!("it has three") };
        let ty = self.function[select].ty;
        if let Some(result) = self.choose_specially(ty, condition, then, otherwise) {
            return self.define(select.into(), &[result]);
        }
        // The arm that is overwritten had best be one that is not needed afterwards. A loop keeps its constants.
        let of_constant = if self.is_in_loop() { 1 } else { 2 };
        let spareness =
            |value: Value| if value.is_const() { of_constant } else { 2 * u8::from(self.is_spare(value, condition)) };
        let is_swapped = spareness(then) > spareness(otherwise);
        if is_swapped {
            (then, otherwise) = (otherwise, then);
        }
        let (then, otherwise) = (self.regs(then), self.regs(otherwise));
        let condition = self.condition(condition);
        let condition = if is_swapped { condition.inverse() } else { condition };
        let mut regs = Regs::new();
        for (index, part) in parts_of(self.cx, ty).into_iter().enumerate() {
            regs.push(self.move_if(condition, Size::of(part.ty), then[index], otherwise[index]));
        }
        self.define(select.into(), &regs);
    }

    /// Whether nothing uses a value but the current instruction and its condition.
    fn is_spare(&self, value: Value, condition: Value) -> bool {
        self.function.users(value).take(3).all(|user| user == self.root || condition == user)
    }

    /// `x < 0 ? -x : x`, by the flags of the negation.
    fn absolute_value(&mut self, condition: Value, then: Value, otherwise: Value) -> Option<VReg> {
        let function = self.function;
        let (comparison, negation) = (function.as_op(condition, Opcode::ICmp)?, self.foldable(then, Opcode::Sub)?);
        let (&[tested, bound], &[zero, negated]) = (function.operands(comparison), function.operands(negation)) else {
            return None;
        };
        let is_negative = function.predicate(comparison) == Some(Predicate::Slt) && self.number(bound) == Some(0);
        let is_word = matches!(self.type_of(then), Type::I32 | Type::I64);
        if !is_negative || !is_word || self.number(zero) != Some(0) || [tested, negated] != [otherwise; 2] {
            return None;
        }
        let (size, reg) = (Size::of(self.type_of(then)), self.reg(otherwise));
        let negated = self.modify(Code::Neg_rm32.sized(size), reg, &[]);
        Some(self.move_if(Cond::S, size, reg, negated))
    }

    fn choose_specially(&mut self, ty: Type, condition: Value, then: Value, otherwise: Value) -> Option<VReg> {
        if ty == Type::FLOAT || ty == Type::DOUBLE {
            return self.choose_float(condition, then, otherwise);
        }
        if let Some(magnitude) = self.absolute_value(condition, then, otherwise) {
            return Some(magnitude);
        }
        // Poison in an `i1` may be any byte, but `and` with zero still gives zero.
        (ty == Type::I1 && otherwise == Const::FALSE).then(|| self.alu_values(Alu::AND, Size::S32, condition, then))
    }
}
