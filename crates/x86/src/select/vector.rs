//! Lane-wise operations on vectors of integers. What SSE2 lacks is made of what it has.

use iced_x86::Code::{self, *};
use sloyd_codegen::mir::VReg;
use sloyd_ir::{Flags, Inst, Intrinsic, Opcode, POISON_LANE, Type, Value};

use super::X86Selector;
use super::constants::splat_bytes;
use super::emit::Arg;
use crate::features::Features;

/// An operation's forms on lanes of 8, 16, 32 and 64 bits.
pub type ByLane = [Code; 4];

const ADD: ByLane = [Paddb_xmm_xmmm128, Paddw_xmm_xmmm128, Paddd_xmm_xmmm128, Paddq_xmm_xmmm128];
const SUB: ByLane = [Psubb_xmm_xmmm128, Psubw_xmm_xmmm128, Psubd_xmm_xmmm128, Psubq_xmm_xmmm128];
const SMIN: ByLane = [Pminsb_xmm_xmmm128, Pminsw_xmm_xmmm128, Pminsd_xmm_xmmm128, INVALID];
const SMAX: ByLane = [Pmaxsb_xmm_xmmm128, Pmaxsw_xmm_xmmm128, Pmaxsd_xmm_xmmm128, INVALID];
pub const UMIN: ByLane = [Pminub_xmm_xmmm128, Pminuw_xmm_xmmm128, Pminud_xmm_xmmm128, INVALID];
pub const UMAX: ByLane = [Pmaxub_xmm_xmmm128, Pmaxuw_xmm_xmmm128, Pmaxud_xmm_xmmm128, INVALID];
const ABS: ByLane = [Pabsb_xmm_xmmm128, Pabsw_xmm_xmmm128, Pabsd_xmm_xmmm128, INVALID];
const SADD_SAT: ByLane = [Paddsb_xmm_xmmm128, Paddsw_xmm_xmmm128, INVALID, INVALID];
const UADD_SAT: ByLane = [Paddusb_xmm_xmmm128, Paddusw_xmm_xmmm128, INVALID, INVALID];
const SSUB_SAT: ByLane = [Psubsb_xmm_xmmm128, Psubsw_xmm_xmmm128, INVALID, INVALID];
const USUB_SAT: ByLane = [Psubusb_xmm_xmmm128, Psubusw_xmm_xmmm128, INVALID, INVALID];

/// `shl`, `lshr` and `ashr`: by an immediate, by a register's low quadword, and each lane by its own count.
#[rustfmt::skip]
const SHIFTS: [[ByLane; 3]; 3] = [
    [[INVALID, Psllw_xmm_imm8, Pslld_xmm_imm8, Psllq_xmm_imm8],
     [INVALID, Psllw_xmm_xmmm128, Pslld_xmm_xmmm128, Psllq_xmm_xmmm128],
     [VEX_Vpsllvd_xmm_xmm_xmmm128, VEX_Vpsllvd_ymm_ymm_ymmm256, VEX_Vpsllvq_xmm_xmm_xmmm128, VEX_Vpsllvq_ymm_ymm_ymmm256]],
    [[INVALID, Psrlw_xmm_imm8, Psrld_xmm_imm8, Psrlq_xmm_imm8],
     [INVALID, Psrlw_xmm_xmmm128, Psrld_xmm_xmmm128, Psrlq_xmm_xmmm128],
     [VEX_Vpsrlvd_xmm_xmm_xmmm128, VEX_Vpsrlvd_ymm_ymm_ymmm256, VEX_Vpsrlvq_xmm_xmm_xmmm128, VEX_Vpsrlvq_ymm_ymm_ymmm256]],
    [[INVALID, Psraw_xmm_imm8, Psrad_xmm_imm8, INVALID],
     [INVALID, Psraw_xmm_xmmm128, Psrad_xmm_xmmm128, INVALID],
     [VEX_Vpsravd_xmm_xmm_xmmm128, VEX_Vpsravd_ymm_ymm_ymmm256, INVALID, INVALID]],
];

/// The widths of a vector and of its lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub bits: u32,
    pub lane: u32,
}

impl Shape {
    pub fn pick(self, forms: ByLane) -> Code {
        forms[self.lane.ilog2() as usize - 3]
    }

    pub fn with_lane(self, lane: u32) -> Self {
        Self { lane, ..self }
    }
}

fn shift_forms(opcode: Opcode) -> [ByLane; 3] {
    SHIFTS[usize::from(opcode != Opcode::Shl) + usize::from(opcode == Opcode::AShr)]
}

impl X86Selector<'_> {
    pub(super) fn shape(&self, ty: Type) -> Shape {
        Shape { bits: self.bits_of(ty), lane: self.bits_of(self.cx.scalar_type(ty)) }
    }

    pub(super) fn is_legal_vector(&self, ty: Type) -> bool {
        let Shape { bits, lane } = self.shape(ty);
        let widest = if self.has(Features::AVX) { 256 } else { 128 };
        ty.is_fixed_vector()
            && matches!(lane, 8 | 16 | 32 | 64)
            && bits.is_power_of_two()
            && (2 * lane..=widest).contains(&bits)
    }

    pub(super) fn vector_operation(&mut self, inst: Inst) -> VReg {
        let function = self.function;
        let (opcode, ty, operands) = (function[inst].opcode, function[inst].ty, function.operands(inst));
        let is_mask = |ty: Type| self.cx.scalar_type(ty) == Type::I1;
        match opcode {
            Opcode::ICmp | Opcode::FCmp if self.is_legal_vector(self.type_of(operands[0])) => {
                let (mask, is_inverted) = self.comparison_mask(inst);
                return if is_inverted { self.invert(mask, self.bits_of(self.type_of(operands[0]))) } else { mask };
            }
            Opcode::Trunc if is_mask(ty) && function[inst].flags.contains(Flags::NSW) => return self.reg(operands[0]),
            _ if !self.is_legal_vector(ty) => return self.refused_inst(inst),
            Opcode::SExt | Opcode::Select if is_mask(self.type_of(operands[0])) => {
                if self.mask_shape(operands[0]) != Some(self.shape(ty)) {
                    return self.refused_inst(inst);
                }
                return if opcode == Opcode::SExt { self.reg(operands[0]) } else { self.vector_select(inst) };
            }
            Opcode::InsertElement => return self.insert_elements(inst),
            _ if !self.is_legal_vector(self.type_of(operands[0])) => return self.refused_inst(inst),
            Opcode::ShuffleVector => return self.shuffle_vectors(inst),
            _ if opcode.is_cast() => return self.vector_cast(inst),
            _ if self.cx.scalar_type(ty).is_float() => return self.float_arithmetic(inst),
            _ => {}
        }
        let shape = self.shape(ty);
        let (left, right) =
            if opcode.is_commutative() { self.commuted(operands[0], operands[1]) } else { (operands[0], operands[1]) };
        let code = match opcode {
            Opcode::Add => shape.pick(ADD),
            Opcode::Sub => shape.pick(SUB),
            Opcode::And => return self.vector_and(shape.bits, left, right),
            Opcode::Or => self.bitwise_form(Por_xmm_xmmm128, shape.bits),
            Opcode::Xor => self.bitwise_form(Pxor_xmm_xmmm128, shape.bits),
            Opcode::Mul => return self.vector_multiply(shape, left, right),
            _ if opcode.is_shift() => return self.vector_shift(inst, shape),
            _ => return self.refused_inst(inst),
        };
        self.sse_values(code, shape.bits, left, right)
    }

    /// AVX has these at 256 bits only for floats.
    pub(super) fn bitwise_form(&self, code: Code, bits: u32) -> Code {
        match code {
            _ if bits <= 128 || self.has(Features::AVX2) => code,
            Pand_xmm_xmmm128 => Andps_xmm_xmmm128,
            Pandn_xmm_xmmm128 => Andnps_xmm_xmmm128,
            Por_xmm_xmmm128 => Orps_xmm_xmmm128,
            _ => Xorps_xmm_xmmm128,
        }
    }

    pub(super) fn bitwise(&mut self, code: Code, bits: u32, left: VReg, right: Arg) -> VReg {
        self.sse(self.bitwise_form(code, bits), bits, left, &[right])
    }

    pub(super) fn and_splat(&mut self, shape: Shape, reg: VReg, lane: u64) -> VReg {
        let mask = self.pooled_splat(lane, shape.lane, shape.bits);
        self.bitwise(Pand_xmm_xmmm128, shape.bits, reg, mask)
    }

    pub(super) fn xor_splat(&mut self, shape: Shape, reg: VReg, lane: u64) -> VReg {
        let mask = self.pooled_splat(lane, shape.lane, shape.bits);
        self.bitwise(Pxor_xmm_xmmm128, shape.bits, reg, mask)
    }

    fn invert(&mut self, reg: VReg, bits: u32) -> VReg {
        let ones = self.vector_constant(splat_bytes(0xff, 8, bits));
        self.bitwise(Pxor_xmm_xmmm128, bits, reg, Arg::Use(ones))
    }

    fn splat_number(&self, value: Value) -> Option<u64> {
        self.cx.as_splat_int(value.as_const()?).map(|number| number.low_u64())
    }

    fn vector_and(&mut self, bits: u32, left: Value, right: Value) -> VReg {
        let function = self.function;
        for (first, second) in [(left, right), (right, left)] {
            if let Some(xor) = self.foldable(first, Opcode::Xor)
                && function
                    .operand(xor, 1)
                    .as_const()
                    .and_then(|ones| self.cx.as_splat_int(ones))
                    .is_some_and(|ones| ones.is_all_ones())
            {
                return self.sse_values(
                    self.bitwise_form(Pandn_xmm_xmmm128, bits),
                    bits,
                    function.operand(xor, 0),
                    second,
                );
            }
        }
        self.sse_values(self.bitwise_form(Pand_xmm_xmmm128, bits), bits, left, right)
    }

    /// Whether each lane is known to be the extension of its low `bits`.
    pub(super) fn lanes_fit(&self, value: Value, bits: u32, is_signed: bool) -> bool {
        let function = self.function;
        if let Some(constant) = value.as_const() {
            let fits = |&lane: &_| {
                self.cx.as_int(lane).is_some_and(|number| {
                    bits >= if is_signed { number.significant_bits() } else { number.active_bits() }
                })
            };
            return self.cx.elements(constant).is_some_and(|lanes| lanes.iter().all(fits));
        }
        let Some(inst) = value.as_inst() else { return false };
        let (lane, operands) = (self.shape(function[inst].ty).lane, function.operands(inst));
        let unsigned_room = bits - u32::from(is_signed);
        match function[inst].opcode {
            Opcode::ZExt => self.shape(self.type_of(operands[0])).lane <= unsigned_room,
            Opcode::SExt => is_signed && self.shape(self.type_of(operands[0])).lane <= bits,
            Opcode::And => operands[1].is_const() && self.lanes_fit(operands[1], unsigned_room, false),
            Opcode::LShr => {
                self.splat_number(operands[1]).is_some_and(|count| count >= u64::from(lane - unsigned_room))
            }
            Opcode::AShr => {
                is_signed && self.splat_number(operands[1]).is_some_and(|count| count >= u64::from(lane - bits))
            }
            _ => false,
        }
    }

    fn vector_multiply(&mut self, shape: Shape, left: Value, right: Value) -> VReg {
        let (bits, has_sse41) = (shape.bits, self.has(Features::SSE41));
        let both_fit = |width: u32, is_signed: bool| {
            self.lanes_fit(left, width, is_signed) && self.lanes_fit(right, width, is_signed)
        };
        let direct = match shape.lane {
            16 => Some(Pmullw_xmm_xmmm128),
            // One upper word is zero, so its product adds nothing.
            32 if both_fit(16, true) && (self.lanes_fit(left, 15, false) || self.lanes_fit(right, 15, false)) => {
                Some(Pmaddwd_xmm_xmmm128)
            }
            32 if has_sse41 => Some(Pmulld_xmm_xmmm128),
            64 if both_fit(32, false) => Some(Pmuludq_xmm_xmmm128),
            64 if has_sse41 && both_fit(32, true) => Some(Pmuldq_xmm_xmmm128),
            _ => None,
        };
        if let Some(code) = direct {
            return self.sse_values(code, bits, left, right);
        }
        let are_words = shape.lane == 32 && both_fit(16, true);
        if let Some(product) = self.multiply_by_shift(shape, left, right) {
            return product;
        }
        let is_narrow = [left, right].map(|value| shape.lane == 64 && self.lanes_fit(value, 32, false));
        let (a, b) = (self.reg(left), self.reg(right));
        match shape.lane {
            8 => {
                let words = shape.with_lane(16);
                let even = self.sse_binary(Pmullw_xmm_xmmm128, bits, a, b);
                let even = self.and_splat(words, even, 0x00ff);
                let (a, b) = (self.shift_lanes(Opcode::LShr, words, a, Arg::Imm(8)), self.and_splat(words, b, 0xff00));
                let odd = self.sse_binary(Pmullw_xmm_xmmm128, bits, a, b);
                self.bitwise(Por_xmm_xmmm128, bits, even, Arg::Use(odd))
            }
            32 if are_words => {
                let a = self.and_splat(shape, a, 0xffff);
                self.sse_binary(Pmaddwd_xmm_xmmm128, bits, a, b)
            }
            32 => {
                let even = self.sse_binary(Pmuludq_xmm_xmmm128, bits, a, b);
                let [a, b] = [a, b].map(|reg| self.permute_dwords(reg, bits, [1, 1, 3, 3]));
                let odd = self.sse_binary(Pmuludq_xmm_xmmm128, bits, a, b);
                let [even, odd] = [even, odd].map(|reg| self.permute_dwords(reg, bits, [0, 2, 2, 3]));
                self.sse_binary(Punpckldq_xmm_xmmm128, bits, even, odd)
            }
            _ => {
                let mut cross = None;
                for (first, second, is_narrow) in [(a, b, is_narrow[0]), (b, a, is_narrow[1])] {
                    if !is_narrow {
                        let upper = self.shift_lanes(Opcode::LShr, shape, first, Arg::Imm(32));
                        let product = self.sse_binary(Pmuludq_xmm_xmmm128, bits, upper, second);
                        cross =
                            Some(cross.map_or(product, |sum| self.sse_binary(Paddq_xmm_xmmm128, bits, sum, product)));
                    }
                }
                let upper = self.shift_lanes(Opcode::Shl, shape, cross.expect("one is not narrow"), Arg::Imm(32));
                let lower = self.sse_binary(Pmuludq_xmm_xmmm128, bits, a, b);
                self.sse_binary(Paddq_xmm_xmmm128, bits, lower, upper)
            }
        }
    }

    /// A product with a constant that is a power of two, or one more or less than that.
    fn multiply_by_shift(&mut self, shape: Shape, value: Value, factor: Value) -> Option<VReg> {
        let factor = self.splat_number(factor).filter(|&factor| factor > 2)?;
        let neighbours = [(factor, None), (factor - 1, Some(ADD)), (factor.checked_add(1)?, Some(SUB))];
        let (power, correction) =
            neighbours.into_iter().find(|(power, _)| power.is_power_of_two() && power.ilog2() < shape.lane)?;
        let reg = self.reg(value);
        let shifted = self.shift_lanes(Opcode::Shl, shape, reg, Arg::Imm(power.ilog2().into()));
        Some(correction.map_or(shifted, |forms| self.sse_binary(shape.pick(forms), shape.bits, shifted, reg)))
    }

    fn vector_shift(&mut self, inst: Inst, shape: Shape) -> VReg {
        let function = self.function;
        let (opcode, value, counts) = (function[inst].opcode, function.operand(inst, 0), function.operand(inst, 1));
        let constant = counts.as_const().and_then(|counts| self.constant_bytes(counts));
        let lane_bytes = shape.lane as usize / 8;
        let count = if let Some(bytes) =
            constant.filter(|bytes| bytes.chunks(lane_bytes).all(|lane| lane == &bytes[..lane_bytes]))
        {
            Arg::Imm(i64::from(bytes[0]) & i64::from(shape.lane - 1))
        } else if let Some(count) = self.uniform_count(counts, shape) {
            Arg::Use(count)
        } else if self.has(Features::AVX2) && shape.lane >= 32 {
            let code = shift_forms(opcode)[2][2 * usize::from(shape.lane == 64) + usize::from(shape.bits > 128)];
            if code == INVALID {
                return self.refused_inst(inst);
            }
            let sources = [Arg::Use(self.reg(value)), self.source(code, counts)];
            return self.compute(code, &sources);
        } else {
            return self.refused_inst(inst);
        };
        let reg = self.reg(value);
        self.shift_lanes(opcode, shape, reg, count)
    }

    /// The count that a splat has in all its lanes, as a quadword.
    fn uniform_count(&mut self, counts: Value, shape: Shape) -> Option<VReg> {
        let function = self.function;
        let shuffle = function.as_op(counts, Opcode::ShuffleVector)?;
        let mut lanes = function.indices(shuffle).iter().copied().filter(|&lane| lane != POISON_LANE);
        let lane = lanes.next().filter(|&first| lanes.all(|lane| lane == first))?;
        let length = self.cx.lanes(self.type_of(function.operand(shuffle, 0)))?.count;
        let (source, lane) = (function.operand(shuffle, (lane / length) as usize), lane % length);
        let scalar = match function.as_op(source, Opcode::InsertElement) {
            Some(insert) if self.number(function.operand(insert, 2)) == Some(lane.into()) => {
                self.reg(function.operand(insert, 1))
            }
            _ => {
                let source = self.reg(source);
                self.lane_to_gpr(source, shape.lane, lane)
            }
        };
        let scalar = self.compute(Movzx_r32_rm8, &[Arg::Use(scalar)]);
        Some(self.sse_compute(Movd_xmm_rm32, 128, &[Arg::Use(scalar)]))
    }

    /// Shifts all lanes by an immediate or by a register's low quadword.
    pub(super) fn shift_lanes(&mut self, opcode: Opcode, shape: Shape, reg: VReg, count: Arg) -> VReg {
        let (bits, words) = (shape.bits, shape.with_lane(16));
        let code = shape.pick(shift_forms(opcode)[usize::from(!matches!(count, Arg::Imm(_)))]);
        match (opcode, shape.lane, count) {
            (Opcode::Shl, _, Arg::Imm(1)) => self.sse_binary(shape.pick(ADD), bits, reg, reg),
            _ if code != INVALID => self.sse(code, bits, reg, &[count]),
            (Opcode::AShr, 8, Arg::Imm(7)) => {
                let zero = self.vector_zero();
                self.sse_binary(Pcmpgtb_xmm_xmmm128, bits, zero, reg)
            }
            (Opcode::AShr, 64, Arg::Imm(63)) => {
                let signs = self.shift_lanes(opcode, shape.with_lane(32), reg, Arg::Imm(31));
                self.permute_dwords(signs, bits, [1, 1, 3, 3])
            }
            // A logical shift, whose result is then sign-extended from where the sign has got to.
            (Opcode::AShr, _, _) => {
                let sign = 1 << (shape.lane - 1);
                let moved_sign = match count {
                    Arg::Imm(count) => self.pooled_splat(sign >> count, shape.lane, bits),
                    _ => {
                        let signs = self.vector_constant(splat_bytes(sign, shape.lane, bits));
                        Arg::Use(self.shift_lanes(Opcode::LShr, shape, signs, count))
                    }
                };
                let shifted = self.shift_lanes(Opcode::LShr, shape, reg, count);
                let flipped = self.bitwise(Pxor_xmm_xmmm128, bits, shifted, moved_sign);
                self.sse(shape.pick(SUB), bits, flipped, &[moved_sign])
            }
            (_, _, Arg::Imm(number)) => {
                let shifted = self.shift_lanes(opcode, words, reg, count);
                self.and_splat(shape, shifted, if opcode == Opcode::Shl { 0xff << number } else { 0xff >> number })
            }
            // The byte of each word that would take bits from the other is shifted alone.
            _ => {
                let taking = if opcode == Opcode::Shl { 0xff00 } else { 0x00ff };
                let (alone, together) =
                    (self.and_splat(words, reg, taking), self.shift_lanes(opcode, words, reg, count));
                let (alone, other) =
                    (self.shift_lanes(opcode, words, alone, count), self.and_splat(words, together, !taking));
                self.bitwise(Por_xmm_xmmm128, bits, alone, Arg::Use(other))
            }
        }
    }

    pub(super) fn vector_intrinsic(&mut self, call: Inst, intrinsic: Intrinsic) -> Option<VReg> {
        let (ty, arguments) = (self.function[call].ty, self.operands(call));
        let (shape, has_sse41) = (self.shape(ty), self.has(Features::SSE41));
        let forms = match intrinsic {
            _ if !self.is_legal_vector(ty) => return None,
            Intrinsic::Abs if shape.lane < 64 => return Some(self.absolute(shape, arguments[0])),
            Intrinsic::Umin | Intrinsic::Umax if shape.lane == 16 && !has_sse41 => {
                let (a, b) = (self.reg(arguments[0]), self.reg(arguments[1]));
                let excess = self.sse_binary(Psubusw_xmm_xmmm128, 128, a, b);
                let (code, base) =
                    if intrinsic == Intrinsic::Umin { (Psubw_xmm_xmmm128, a) } else { (Paddw_xmm_xmmm128, b) };
                return Some(self.sse_binary(code, 128, base, excess));
            }
            Intrinsic::Smin if has_sse41 || shape.lane == 16 => SMIN,
            Intrinsic::Smax if has_sse41 || shape.lane == 16 => SMAX,
            Intrinsic::Umin if has_sse41 || shape.lane == 8 => UMIN,
            Intrinsic::Umax if has_sse41 || shape.lane == 8 => UMAX,
            Intrinsic::SaddSat => SADD_SAT,
            Intrinsic::UaddSat => UADD_SAT,
            Intrinsic::SsubSat => SSUB_SAT,
            Intrinsic::UsubSat => USUB_SAT,
            _ => return None,
        };
        let code = Some(shape.pick(forms)).filter(|&code| code != INVALID)?;
        let (left, right) = if intrinsic.is_commutative() {
            self.commuted(arguments[0], arguments[1])
        } else {
            (arguments[0], arguments[1])
        };
        Some(self.sse_values(code, shape.bits, left, right))
    }

    fn absolute(&mut self, shape: Shape, value: Value) -> VReg {
        let reg = self.reg(value);
        if self.has(Features::SSSE3) {
            return self.sse_compute(shape.pick(ABS), shape.bits, &[Arg::Use(reg)]);
        }
        if shape.lane == 32 {
            let signs = self.shift_lanes(Opcode::AShr, shape, reg, Arg::Imm(31));
            let flipped = self.sse_binary(Pxor_xmm_xmmm128, 128, reg, signs);
            return self.sse_binary(Psubd_xmm_xmmm128, 128, flipped, signs);
        }
        let zero = self.vector_zero();
        let negated = self.sse_binary(shape.pick(SUB), 128, zero, reg);
        self.sse_binary(if shape.lane == 8 { Pminub_xmm_xmmm128 } else { Pmaxsw_xmm_xmmm128 }, 128, negated, reg)
    }
}
