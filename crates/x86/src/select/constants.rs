//! Constants in registers, as immediates and in the pool; and operands that an instruction reads from memory itself.

use iced_x86::Code;
use sloyd_codegen::compiled::{PoolConstant, Referent};
use sloyd_codegen::mir::{RegClass, VReg};
use sloyd_codegen::select::{I128, Regs, is_single};
use sloyd_ir::{Const, ConstKind, Opcode, Type, Value};
use smallvec::SmallVec;

use super::X86Selector;
use super::emit::{Address, Arg};
use crate::facts::{Form, Kind};
use crate::features::Features;
use crate::inst::{Op, Reference};

pub type Bytes = SmallVec<[u8; 16]>;

impl X86Selector<'_> {
    /// The value of a scalar integer or of a pointer made of one, sign-extended; but 0 or 1 for an `i1`.
    pub(super) fn number(&self, value: Value) -> Option<i64> {
        let constant = value.as_const()?;
        if let Some((width, number)) = constant.as_small_int() {
            return Some(if width == 1 { number & 1 } else { number });
        }
        match self.cx.const_kind(constant) {
            ConstKind::Int(number) => number.to_i64(),
            ConstKind::Zero if self.type_of(value).is_ptr() => Some(0),
            ConstKind::Expr(cast) if cast.opcode == Opcode::IntToPtr && self.type_of(value) == Type::PTR => {
                let operand = Value::from(cast.operands[0]);
                if self.type_of(operand) == Type::I64 { self.number(operand) } else { None }
            }
            _ => None,
        }
    }

    pub(super) fn immediate(&self, value: Value) -> Option<i64> {
        self.number(value).filter(|&number| i32::try_from(number).is_ok())
    }

    pub(super) fn integer(&mut self, number: i64) -> VReg {
        let bytes = if u32::try_from(number).is_ok() { 4 } else { 8 };
        self.rematerialized(Op::Constant, &[Arg::Imm(number)], RegClass::Int, bytes)
    }

    pub(super) fn vector_zero(&mut self) -> VReg {
        self.rematerialized(Op::VectorZero, &[], RegClass::Float, 16)
    }

    /// A register with whatever it happens to hold.
    pub(super) fn arbitrary(&mut self, ty: Type) -> VReg {
        let result = self.new_reg_for(ty);
        self.emit_op(Op::Nothing, &[Arg::Def(result)]);
        result
    }

    pub(super) fn constant(&mut self, constant: Const) -> VReg {
        let ty = self.cx.const_type(constant);
        if let Some(number) = self.number(constant.into()) {
            // A narrow number is zero-extended, which has the shorter instruction.
            return self.integer(if self.bits_of(ty) <= 32 { number & 0xffff_ffff } else { number });
        }
        if self.cx.is_undef_or_poison(constant) {
            return if ty == Type::I1 { self.integer(0) } else { self.arbitrary(ty) };
        }
        if ty.is_int() || ty.is_ptr() {
            let address = self.constant_address(constant);
            return self.lea(address);
        }
        match self.constant_bytes(constant) {
            Some(bytes) => self.vector_constant(bytes),
            None => self.refused("a vector constant that holds an address, or lanes of `i1`"),
        }
    }

    pub(super) fn constant_parts(&mut self, constant: Const) -> Regs {
        let ty = self.cx.const_type(constant);
        if is_single(ty) {
            return Regs::from_elem(self.constant(constant), 1);
        }
        if ty == I128 {
            return [0, 1].map(|half| self.half_reg(constant.into(), half)).into_iter().collect();
        }
        let mut regs = Regs::new();
        for member in self.cx.elements(constant).unwrap_or_default() {
            regs.extend(self.constant_parts(member));
        }
        regs
    }

    /// The bytes of a number or a vector of them. A lane that is undefined is like the one before it.
    pub(super) fn constant_bytes(&self, constant: Const) -> Option<Bytes> {
        let cx = self.cx;
        let ty = cx.const_type(constant);
        let lane_bits = self.bits_of(cx.scalar_type(ty)) as usize;
        let lanes = if ty.is_vector() { cx.elements(constant)? } else { vec![constant] };
        let bits_of = |lane: Const| match cx.const_kind(lane) {
            ConstKind::Int(number) => Some(number.low_u128()),
            ConstKind::Float(number) => Some(number.bits()),
            _ => None,
        };
        let mut bits = lanes.iter().find_map(|&lane| bits_of(lane)).unwrap_or(0);
        let mut bytes = Bytes::new();
        for lane in lanes {
            if !cx.is_undef_or_poison(lane) {
                bits = bits_of(lane)?;
            }
            bytes.extend_from_slice(&bits.to_le_bytes()[..lane_bits / 8]);
        }
        lane_bits.is_multiple_of(8).then_some(bytes)
    }

    /// The address of these bytes, followed by zeros up to a power of two of at least `size`.
    pub(super) fn pooled(&mut self, mut bytes: Bytes, size: usize) -> Address {
        bytes.resize(bytes.len().max(size).next_power_of_two(), 0);
        let constants = &mut self.tables.constants;
        let index = *self.pool.entry(PoolConstant(bytes)).or_insert_with_key(|constant| {
            constants.push(constant.clone());
            constants.len() as u32 - 1
        });
        Address { is_pooled: true, ..self.symbol(Referent::Constant(index), Reference::Relative) }
    }

    /// A lane of `lane_bits` repeated over a register of `bits`, in the pool.
    pub(super) fn pooled_splat(&mut self, lane: u64, lane_bits: u32, bits: u32) -> Arg {
        Arg::Mem(self.pooled(splat_bytes(lane, lane_bits, bits), 16))
    }

    pub(super) fn vector_constant(&mut self, bytes: Bytes) -> VReg {
        let is_wide = bytes.len() > 16;
        self.tables.needs.uses_ymm |= is_wide;
        if bytes.iter().all(|&byte| byte == 0) {
            return self.vector_zero();
        }
        if bytes.iter().all(|&byte| byte == 0xff) && (!is_wide || self.has(Features::AVX2)) {
            return self.rematerialized(
                Op::VectorOnes { is_wide },
                &[],
                RegClass::Float,
                if is_wide { 32 } else { 16 },
            );
        }
        let size = bytes.len().next_power_of_two().max(4);
        let address = self.pooled(bytes, size);
        self.computed_anywhere(self.load_form(size as u32, true), address)
    }

    /// The operand for an instruction's place that may be in memory: a load or a constant, if it can read those itself.
    pub(super) fn source(&mut self, code: Code, value: Value) -> Arg {
        match self.in_memory(code, value) {
            Some(address) => Arg::Mem(address),
            None => Arg::Use(self.reg(value)),
        }
    }

    pub(super) fn in_memory(&mut self, code: Code, value: Value) -> Option<Address> {
        let facts = code.facts();
        let size = u64::from(facts.memory_bytes);
        let is_vector = matches!(facts.kinds[usize::from(facts.memory_operand?)], Kind::Xmm | Kind::Ymm);
        if let Some(constant) = value.as_const() {
            let bytes =
                self.constant_bytes(constant).filter(|bytes| is_vector && bytes.iter().any(|&byte| byte != 0))?;
            return Some(self.pooled(bytes, size as usize));
        }
        let function = self.function;
        let load = self.foldable_load(value)?;
        let needs_alignment = size >= 16 && !facts.is_vex;
        if u64::from(self.bits_of(function[load].ty)) < 8 * size
            || needs_alignment && function.access(load)?.align.bytes() < 16
        {
            return None;
        }
        Some(self.address(function.operand(load, 0)))
    }

    /// The last operand of an integer instruction, which may also be an immediate.
    pub(super) fn int_source(&mut self, code: Code, value: Value) -> Arg {
        match self.immediate(value) {
            Some(number) => Arg::Imm(number),
            None => self.source(code, value),
        }
    }

    /// The operands of a commutative operation, with the one that an instruction could take as it is last.
    pub(super) fn commuted(&self, left: Value, right: Value) -> (Value, Value) {
        let is_foldable = |value: Value| value.is_const() || self.foldable_load(value).is_some();
        if left.is_const() || is_foldable(left) && !is_foldable(right) { (right, left) } else { (left, right) }
    }
}

pub fn splat_bytes(lane: u64, lane_bits: u32, bits: u32) -> Bytes {
    lane.to_le_bytes()[..lane_bits as usize / 8].iter().copied().cycle().take(bits.max(128) as usize / 8).collect()
}
