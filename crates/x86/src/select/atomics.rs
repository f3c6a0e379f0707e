//! Atomic operations. Aligned loads and stores are atomic as they are, and ordered but for a store before a load.

use iced_x86::Code;
use sloyd_codegen::mir::VReg;
use sloyd_codegen::select::I128;
use sloyd_ir::{Detail, Inst, Opcode, Ordering, RmwOp, SyncScope};

use super::X86Selector;
use super::emit::{Address, Arg, reads, writes};
use super::integer::Alu;
use crate::facts::Form;
use crate::features::Features;
use crate::inst::{Base, Cond, Op, Size};
use crate::registers::{RAX, RBX, RCX, RDX, RSP};

impl X86Selector<'_> {
    pub(super) fn fence(&mut self, fence: Inst) {
        let access = self.function.access(fence).expect("a fence has an ordering");
        if access.ordering == Ordering::SeqCst && access.scope != SyncScope::SINGLE_THREAD {
            self.full_barrier();
        }
    }

    /// A locked instruction that changes nothing is quicker than `mfence`.
    fn full_barrier(&mut self) {
        self.emit_op(Op::Locked(Code::Or_rm32_imm32), &[Arg::Mem(Address::at(Base::Physical(RSP))), Arg::Imm(0)]);
    }

    /// Gives what was there, and sets the zero flag if that was `expected`.
    fn exchange_pair(&mut self, address: Address, expected: [VReg; 2], new: [VReg; 2]) -> [VReg; 2] {
        if !self.has(Features::CX16) {
            self.refuse("an atomic `i128` on a processor without cx16");
        }
        let old = [self.new_gpr(), self.new_gpr()];
        let inputs = [reads(expected[0], RAX), reads(expected[1], RDX), reads(new[0], RBX), reads(new[1], RCX)];
        let args = [&[Arg::Mem(address), writes(old[0], RAX), writes(old[1], RDX)][..], &inputs].concat();
        self.emit_op(Op::Locked(Code::Cmpxchg16b_m128), &args);
        old
    }

    /// Processors with AVX access sixteen aligned bytes at once.
    pub(super) fn atomic_load_pair(&mut self, load: Inst, address: Address) {
        if !self.has(Features::AVX) {
            return self.refuse_inst(load);
        }
        let vector = self.compute(Code::VEX_Vmovdqa_xmm_xmmm128, &[Arg::Mem(address)]);
        let halves = [0, 1].map(|lane| self.lane_to_gpr(vector, 64, lane));
        self.define(load.into(), &halves);
    }

    /// A store that is sequentially consistent, or of an `i128`.
    pub(super) fn atomic_store(&mut self, store: Inst) {
        let (value, pointer) = (self.function.operand(store, 0), self.function.operand(store, 1));
        let (ty, address) = (self.type_of(value), self.address(pointer));
        if ty == I128 && !self.has(Features::AVX) {
            self.refuse_inst(store);
        } else if ty == I128 {
            let vector = self.pair_to_vector(value);
            self.emit(Code::VEX_Vmovdqa_xmmm128_xmm, &[Arg::Mem(address), Arg::Use(vector)]);
            self.full_barrier();
        } else if ty.is_int() || ty.is_ptr() {
            let (new, old) = (self.reg(value), self.new_gpr());
            self.emit(Code::Xchg_rm32_r32.sized(Size::of(ty)), &[Arg::Mem(address), Arg::Tied(old, new)]);
        } else {
            self.store_value(value, address);
            self.full_barrier();
        }
    }

    pub(super) fn compare_exchange(&mut self, inst: Inst) {
        let &[pointer, expected, new] = self.operands(inst) else { unreachable!("it has three operands") };
        let (ty, address) = (self.type_of(new), self.address(pointer));
        let mut results = Vec::new();
        if ty == I128 {
            let [expected, new] = [expected, new].map(|value| [0, 1].map(|half| self.half_reg(value, half)));
            results.extend(self.exchange_pair(address, expected, new));
        } else {
            let (expected, new, old) = (self.reg(expected), self.reg(new), self.new_gpr());
            let args = [Arg::Mem(address), Arg::Use(new), reads(expected, RAX), writes(old, RAX)];
            self.emit_op(Op::Locked(Code::Cmpxchg_rm32_r32.sized(Size::of(ty))), &args);
            results.push(old);
        }
        results.push(self.set_if(Cond::E));
        self.define(inst.into(), &results);
    }

    /// A branch on whether an `atomicrmw` just before it has left zero, as for a count of references, takes the flags of that.
    pub(super) fn atomic_condition(&mut self, comparison: Inst) -> Option<Cond> {
        let function = self.function;
        let update = function.as_op(function.operand(comparison, 0), Opcode::AtomicRmw)?;
        let Detail::Rmw(_, operation) = function[update].detail else { return None };
        let (amount, expected) =
            (self.immediate(function.operand(update, 1))?, self.number(function.operand(comparison, 1))?);
        let alu = match operation {
            RmwOp::Sub if expected == amount => Alu::SUB,
            RmwOp::Add if expected == -amount => Alu::ADD,
            _ => return None,
        };
        let predicate = function.predicate(comparison).filter(|predicate| predicate.is_equality())?;
        let is_in_a_row = function[self.root].opcode == Opcode::Br
            && function.operand(self.root, 0) == comparison
            && function.previous(self.root) == Some(comparison)
            && function.previous(comparison) == Some(update);
        let is_word = matches!(function[update].ty.int_width(), Some(8 | 16 | 32 | 64));
        if !is_in_a_row || !is_word || !function.has_one_use(update) || !function.has_one_use(comparison) {
            return None;
        }
        let (address, source) = (Arg::Mem(self.address(function.operand(update, 0))), Arg::Imm(amount));
        self.emit_op(Op::Locked(alu.into_memory(Size::of(function[update].ty), source)), &[address, source]);
        self.cover(update);
        Some(Cond::of(predicate))
    }

    pub(super) fn read_modify_write(&mut self, inst: Inst) {
        let function = self.function;
        let Detail::Rmw(_, operation) = function[inst].detail else { unreachable!("an atomicrmw has its detail") };
        let (ty, value) = (function[inst].ty, function.operand(inst, 1));
        if !ty.is_ptr() && !matches!(ty.int_width(), Some(8 | 16 | 32 | 64)) {
            return self.refuse_inst(inst);
        }
        let (size, address) = (Size::of(ty), Arg::Mem(self.address(function.operand(inst, 0))));
        if let Some(alu) = Opcode::from_name(operation.name()).and_then(Alu::of).filter(|_| function.is_unused(inst)) {
            let source = self.register_or_immediate(value);
            return self.emit_op(Op::Locked(alu.into_memory(size, source)), &[address, source]);
        }
        let operand = match (operation, self.number(value)) {
            (RmwOp::Sub, Some(number)) => self.integer(number.wrapping_neg()),
            (RmwOp::Sub, None) => {
                let subtrahend = self.reg(value);
                self.modify(Code::Neg_rm32.sized(size.full()), subtrahend, &[])
            }
            _ => self.reg(value),
        };
        let old = self.new_gpr();
        let op = match operation {
            RmwOp::Xchg => Op::Plain(Code::Xchg_rm32_r32.sized(size)),
            RmwOp::Add | RmwOp::Sub => Op::Locked(Code::Xadd_rm32_r32.sized(size)),
            _ => return self.refuse(format!("`atomicrmw {operation}`")),
        };
        self.emit_op(op, &[address, Arg::Tied(old, operand)]);
        self.define(inst.into(), &[old]);
    }
}
