//! Vectors of `i1`, which are held as lanes of 0 or -1: comparisons, blends, and masked accesses.

use iced_x86::Code::{self, *};
use sloyd_codegen::mir::VReg;
use sloyd_ir::{Inst, Opcode, Predicate, Type, Value};

use super::X86Selector;
use super::constants::splat_bytes;
use super::emit::{Arg, reads};
use super::integer::{Alu, Shift};
use super::vector::{ByLane, Shape, UMAX, UMIN};
use crate::facts::Form;
use crate::features::Features;
use crate::inst::Size;
use crate::registers::xmm;

const EQUAL: ByLane = [Pcmpeqb_xmm_xmmm128, Pcmpeqw_xmm_xmmm128, Pcmpeqd_xmm_xmmm128, Pcmpeqq_xmm_xmmm128];
const GREATER: ByLane = [Pcmpgtb_xmm_xmmm128, Pcmpgtw_xmm_xmmm128, Pcmpgtd_xmm_xmmm128, Pcmpgtq_xmm_xmmm128];

impl X86Selector<'_> {
    /// The shape in which a vector of `i1` is held.
    pub(super) fn mask_shape(&self, mask: Value) -> Option<Shape> {
        let inst = mask.as_inst()?;
        let operand = *self.operands(inst).first()?;
        match self.function[inst].opcode {
            Opcode::ICmp | Opcode::FCmp | Opcode::Trunc => Some(self.shape(self.type_of(operand))),
            Opcode::Freeze => self.mask_shape(operand),
            _ => None,
        }
    }

    /// The lanes where a comparison holds, or if the second result says so, where it does not.
    pub(super) fn comparison_mask(&mut self, comparison: Inst) -> (VReg, bool) {
        use Predicate::*;
        let function = self.function;
        let predicate = function.predicate(comparison).expect("it is a comparison");
        let (mut left, mut right) = (function.operand(comparison, 0), function.operand(comparison, 1));
        if predicate.is_float() {
            return (self.float_mask(predicate, left, right), false);
        }
        let shape = self.shape(self.type_of(left));
        if predicate.is_equality() {
            let (left, right) = self.commuted(left, right);
            if shape.lane < 64 || self.has(Features::SSE41) {
                return (self.sse_values(shape.pick(EQUAL), shape.bits, left, right), predicate == Ne);
            }
            let halves = self.sse_values(Pcmpeqd_xmm_xmmm128, shape.bits, left, right);
            let others = self.permute_dwords(halves, shape.bits, [1, 0, 3, 2]);
            return (self.sse_binary(Pand_xmm_xmmm128, shape.bits, halves, others), predicate == Ne);
        }
        if matches!(predicate, Slt | Sge | Ult | Uge) {
            (left, right) = (right, left);
        }
        // What is left to find is whether the left is greater, or the opposite.
        let is_opposite = matches!(predicate, Sle | Sge | Ule | Uge);
        let has_greater = shape.lane < 64 || self.has(Features::SSE42);
        if predicate.is_signed() && has_greater {
            return (self.sse_values(shape.pick(GREATER), shape.bits, left, right), is_opposite);
        }
        if predicate.is_unsigned() && (shape.lane == 8 || shape.lane < 64 && self.has(Features::SSE41)) {
            let (code, kept, other) = if left.is_const() { (UMAX, right, left) } else { (UMIN, left, right) };
            let (extreme, kept) = (self.sse_values(shape.pick(code), shape.bits, kept, other), self.reg(kept));
            return (self.sse_binary(shape.pick(EQUAL), shape.bits, extreme, kept), !is_opposite);
        }
        // Flipping the sign bits makes a signed comparison an unsigned one.
        let flips = u64::from(predicate.is_unsigned()) << (shape.lane - 1) | u64::from(!has_greater) << 31;
        let [a, b] = [left, right].map(|value| self.flipped(shape, value, flips));
        if has_greater {
            return (self.sse_binary(shape.pick(GREATER), shape.bits, a, b), is_opposite);
        }
        let (greater, equal) =
            (self.sse_binary(Pcmpgtd_xmm_xmmm128, 128, a, b), self.sse_binary(Pcmpeqd_xmm_xmmm128, 128, a, b));
        let (lower_greater, upper_equal) =
            (self.permute_dwords(greater, 128, [0, 0, 2, 2]), self.permute_dwords(equal, 128, [1, 1, 3, 3]));
        let by_lower = self.sse_binary(Pand_xmm_xmmm128, 128, upper_equal, lower_greater);
        let by_upper = self.permute_dwords(greater, 128, [1, 1, 3, 3]);
        (self.sse_binary(Por_xmm_xmmm128, 128, by_upper, by_lower), is_opposite)
    }

    fn flipped(&mut self, shape: Shape, value: Value, flips: u64) -> VReg {
        if let Some(mut bytes) = value.as_const().and_then(|constant| self.constant_bytes(constant)) {
            for (byte, flip) in bytes.iter_mut().zip(splat_bytes(flips, shape.lane, shape.bits)) {
                *byte ^= flip;
            }
            return self.vector_constant(bytes);
        }
        let reg = self.reg(value);
        self.xor_splat(shape, reg, flips)
    }

    pub(super) fn vector_select(&mut self, select: Inst) -> VReg {
        let &[mask, then, otherwise] = self.operands(select) else { unreachable!("it has three operands") };
        if let Some(extreme) = self.minimum_or_maximum(mask, then, otherwise) {
            return extreme;
        }
        let (mask, is_inverted) = match self.foldable(mask, Opcode::ICmp).filter(|&inst| self.can_sink(inst)) {
            Some(comparison) => self.comparison_mask(comparison),
            None => (self.reg(mask), false),
        };
        if is_inverted { self.blend_values(mask, otherwise, then) } else { self.blend_values(mask, then, otherwise) }
    }

    /// Scalar floats or vectors, by a mask of their shape.
    pub(super) fn blend_values(&mut self, mask: VReg, then: Value, otherwise: Value) -> VReg {
        let shape = self.shape(self.type_of(then));
        let is_zero = |value: Value| value.as_const().is_some_and(|constant| self.cx.is_zero(constant));
        for (code, kept, other) in [(Pand_xmm_xmmm128, then, otherwise), (Pandn_xmm_xmmm128, otherwise, then)] {
            if is_zero(other) {
                let code = self.bitwise_form(code, shape.bits);
                let kept = self.source(self.form(code, shape.bits), kept);
                return self.sse(code, shape.bits, mask, &[kept]);
            }
        }
        let (then, otherwise) = (self.reg(then), self.reg(otherwise));
        if self.has(Features::SSE41) && (shape.lane >= 32 || shape.bits <= 128 || self.has(Features::AVX2)) {
            let code = if shape.lane >= 32 { Blendvps_xmm_xmmm128 } else { Pblendvb_xmm_xmmm128 };
            return self.blend_by_signs(code, shape.bits, mask, then, otherwise);
        }
        let taken = self.bitwise(Pand_xmm_xmmm128, shape.bits, then, Arg::Use(mask));
        let left = self.bitwise(Pandn_xmm_xmmm128, shape.bits, mask, Arg::Use(otherwise));
        self.bitwise(Por_xmm_xmmm128, shape.bits, taken, Arg::Use(left))
    }

    /// One of SSE4.1's variable blends, whose VEX forms are other instructions.
    pub(super) fn blend_by_signs(&mut self, code: Code, bits: u32, mask: VReg, then: VReg, otherwise: VReg) -> VReg {
        if !self.has(Features::AVX) {
            return self.modify(code, otherwise, &[Arg::Use(then), reads(mask, xmm(0))]);
        }
        let forms = match code {
            Blendvps_xmm_xmmm128 => [VEX_Vblendvps_xmm_xmm_xmmm128_xmm, VEX_Vblendvps_ymm_ymm_ymmm256_ymm],
            Blendvpd_xmm_xmmm128 => [VEX_Vblendvpd_xmm_xmm_xmmm128_xmm, VEX_Vblendvpd_ymm_ymm_ymmm256_ymm],
            _ => [VEX_Vpblendvb_xmm_xmm_xmmm128_xmm, VEX_Vpblendvb_ymm_ymm_ymmm256_ymm],
        };
        self.compute(forms[usize::from(bits > 128)], &[Arg::Use(otherwise), Arg::Use(then), Arg::Use(mask)])
    }

    /// Whether a value is the `bitcast` of a mask.
    pub(super) fn is_packed_mask(&self, value: Value) -> bool {
        let Some(cast) = self.function.as_op(value, Opcode::BitCast) else { return false };
        let from = self.type_of(self.function.operand(cast, 0));
        from.is_vector() && self.cx.scalar_type(from) == Type::I1
    }

    /// One bit for each lane of a mask, and zeros above.
    pub(super) fn sign_bits(&mut self, mask: Value) -> VReg {
        let Some(shape) = self.mask_shape(mask) else { return self.refused("a vector of `i1` that is no comparison") };
        let (mut reg, mut bits, lanes) = (self.reg(mask), shape.bits, shape.bits / shape.lane);
        if shape.lane == 16 {
            let upper = if bits > 128 { self.upper_half(reg) } else { reg };
            (reg, bits) = (self.sse_binary(Packsswb_xmm_xmmm128, 128, reg, upper), bits / 2);
        }
        let code = shape.pick([Pmovmskb_r32_xmm, Pmovmskb_r32_xmm, Movmskps_r32_xmm, Movmskpd_r32_xmm]);
        if code.vex(bits > 128).facts().needs_avx2 && !self.has(Features::AVX2) {
            let [low, high] = [reg, self.upper_half(reg)].map(|half| self.sse_compute(code, 128, &[Arg::Use(half)]));
            let high = self.shift_by(Shift::LEFT, Size::S32, high, 16);
            return self.alu(Alu::OR, Size::S32, low, Arg::Use(high));
        }
        let signs = self.sse_compute(code, bits, &[Arg::Use(reg)]);
        if bits < 128 { self.alu(Alu::AND, Size::S32, signs, Arg::Imm((1 << lanes) - 1)) } else { signs }
    }

    /// The shape of a masked access, if an instruction does it.
    fn masked_shape(&self, ty: Type, mask: Value) -> Option<Shape> {
        self.mask_shape(mask).filter(|&shape| {
            shape == self.shape(ty) && shape.lane >= 32 && shape.bits >= 128 && self.has(Features::AVX)
        })
    }

    pub(super) fn masked_load(&mut self, call: Inst) -> Option<VReg> {
        let &[pointer, mask, other, _] = self.operands(call) else { return None };
        let shape = self.masked_shape(self.function[call].ty, mask)?;
        let (mask, address) = (self.reg(mask), self.address(pointer));
        let code = if shape.bits > 128 { VEX_Vmaskmovps_ymm_ymm_m256 } else { VEX_Vmaskmovps_xmm_xmm_m128 };
        let loaded = self.compute(code, &[Arg::Use(mask), Arg::Mem(address)]);
        if other.as_const().is_some_and(|other| self.cx.is_zero(other) || self.cx.is_undef_or_poison(other)) {
            return Some(loaded);
        }
        let other = self.reg(other);
        Some(self.blend_by_signs(Blendvps_xmm_xmmm128, shape.bits, mask, loaded, other))
    }

    pub(super) fn masked_store(&mut self, call: Inst) -> bool {
        let &[value, pointer, mask, _] = self.operands(call) else { return false };
        let Some(shape) = self.masked_shape(self.type_of(value), mask) else { return false };
        let args = [Arg::Mem(self.address(pointer)), Arg::Use(self.reg(mask)), Arg::Use(self.reg(value))];
        self.emit(if shape.bits > 128 { VEX_Vmaskmovps_m256_ymm_ymm } else { VEX_Vmaskmovps_m128_xmm_xmm }, &args);
        true
    }
}
