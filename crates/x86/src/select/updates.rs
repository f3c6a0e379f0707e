//! Read-modify-write: `*p = *p op x` as one instruction, and a branch on a count that takes its flags from that.

use iced_x86::Code;
use sloyd_ir::{Inst, Opcode, Predicate, Value};

use super::X86Selector;
use super::emit::Arg;
use super::integer::Alu;
use crate::facts::Form;
use crate::inst::{Cond, Size};

impl X86Selector<'_> {
    pub(super) fn update_in_place(&mut self, store: Inst) -> bool {
        let function = self.function;
        let (value, pointer) = (function.operand(store, 0), function.operand(store, 1));
        let Some(operation) = value.as_inst().filter(|&inst| function.has_one_use(inst)) else { return false };
        let (opcode, ty) = (function[operation].opcode, function[operation].ty);
        let Some(alu) = Alu::of(opcode) else { return false };
        if !matches!(ty.int_width(), Some(8 | 16 | 32 | 64)) || !function.is_simple_access(store) {
            return false;
        }
        let is_old = |value: Value| self.foldable_load(value).is_some_and(|load| function.operand(load, 0) == pointer);
        let operand = match *function.operands(operation) {
            [left, right] if is_old(left) => right,
            [left, right] if is_old(right) && opcode.is_commutative() => left,
            _ => return false,
        };
        let (address, source) = (self.address(pointer), self.register_or_immediate(operand));
        let size = Size::of(ty);
        match (opcode, source) {
            (Opcode::Add, Arg::Imm(1)) => self.emit(Code::Inc_rm32.sized(size), &[Arg::Mem(address)]),
            (Opcode::Add, Arg::Imm(-1)) => self.emit(Code::Dec_rm32.sized(size), &[Arg::Mem(address)]),
            _ => self.emit(alu.into_memory(size, source), &[Arg::Mem(address), source]),
        }
        true
    }

    /// A branch that compares the count which a store just before it has lowered by one, or what that was.
    pub(super) fn decrement_condition(&mut self, comparison: Inst) -> Option<Cond> {
        use Predicate::*;
        let function = self.function;
        let is_branch = function[self.root].opcode == Opcode::Br && function.operand(self.root, 0) == comparison;
        if !is_branch || function.previous(self.root) != Some(comparison) || !function.has_one_use(comparison) {
            return None;
        }
        let store = function.previous(comparison).filter(|&store| function[store].opcode == Opcode::Store)?;
        let (tested, pointer) = (function.operand(comparison, 0), function.operand(store, 1));
        let lowered = function.as_op(function.operand(store, 0), Opcode::Add)?;
        let load = function.as_op(function.operand(lowered, 0), Opcode::Load)?;
        let is_confined =
            |inst: Inst, user: Inst| function.users(inst).take(3).all(|other| other == user || other == comparison);
        let is_update = self.number(function.operand(lowered, 1)) == Some(-1)
            && matches!(function[load].ty.int_width(), Some(8 | 16 | 32 | 64))
            && function.operand(load, 0) == pointer
            && function.is_simple_access(load)
            && function.is_simple_access(store)
            && self.share_epoch(load, store);
        if !is_update || !is_confined(load, lowered) || !is_confined(lowered, store) {
            return None;
        }
        // The flags are those of comparing the old count with one.
        let condition = match (function.predicate(comparison)?, self.number(function.operand(comparison, 1))?) {
            (predicate @ (Eq | Ne), 0) if tested == lowered => Cond::of(predicate),
            _ if tested != load => return None,
            (predicate, 1) => Cond::of(predicate),
            (Slt, 2) => Cond::Le,
            (Ult, 2) => Cond::Be,
            _ => return None,
        };
        self.take_location(store);
        let operands = [Arg::Mem(self.address(pointer)), Arg::Imm(1)];
        self.emit(Code::Sub_rm32_imm32.sized(Size::of(function[load].ty)), &operands);
        let branch = self.root;
        self.take_location(branch);
        self.cover(store);
        Some(condition)
    }
}
