//! Casts of vectors, and moving lanes between vectors and scalars.

use iced_x86::Code::{self, *};
use sloyd_codegen::mir::{RegClass, VReg};
use sloyd_codegen::select::{I128, class_of};
use sloyd_ir::{Flags, Inst, Opcode, Type, Value};
use smallvec::SmallVec;

use super::X86Selector;
use super::emit::Arg;
use super::integer::{Alu, Shift};
use super::shuffle::{UNPACK_HIGH, UNPACK_LOW};
use super::vector::Shape;
use crate::abi::X87;
use crate::features::Features;
use crate::inst::Size;

/// SSE4.1's extensions: from and to which lanes, with zeros and with the sign.
#[rustfmt::skip]
const EXTENSIONS: [(u32, u32, [Code; 2]); 6] = [
    (8, 16, [Pmovzxbw_xmm_xmmm64, Pmovsxbw_xmm_xmmm64]),
    (8, 32, [Pmovzxbd_xmm_xmmm32, Pmovsxbd_xmm_xmmm32]),
    (8, 64, [Pmovzxbq_xmm_xmmm16, Pmovsxbq_xmm_xmmm16]),
    (16, 32, [Pmovzxwd_xmm_xmmm64, Pmovsxwd_xmm_xmmm64]),
    (16, 64, [Pmovzxwq_xmm_xmmm32, Pmovsxwq_xmm_xmmm32]),
    (32, 64, [Pmovzxdq_xmm_xmmm64, Pmovsxdq_xmm_xmmm64]),
];

/// What is known of the lanes that are to be truncated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Unknown,
    Signed,
    Unsigned,
}

impl X86Selector<'_> {
    pub(super) fn bit_cast(&mut self, value: Value, to: Type) -> VReg {
        let from = self.type_of(value);
        let is_mask = |ty: Type| ty.is_vector() && self.cx.scalar_type(ty) == Type::I1;
        if is_mask(from) && to.is_int() {
            return self.sign_bits(value);
        }
        if [from, to].iter().any(|&ty| is_mask(ty) || ty == X87 && from != to) {
            return self.refused_inst(self.root);
        }
        if from == I128 {
            return self.pair_to_vector(value);
        }
        if class_of(from) != class_of(to)
            && let Some(load) = self.foldable_load(value)
        {
            let address = self.address(self.function.operand(load, 0));
            return self.load_part(to, address);
        }
        let reg = self.reg(value);
        match (class_of(from), class_of(to)) {
            (RegClass::Int, RegClass::Float) => self.gpr_to_lane(reg, self.bits_of(from)),
            (RegClass::Float, RegClass::Int) => self.lane_to_gpr(reg, self.bits_of(to), 0),
            _ => reg,
        }
    }

    pub(super) fn pair_to_vector(&mut self, value: Value) -> VReg {
        let halves = [0, 1].map(|half| self.half_reg(value, half));
        let [low, high] = halves.map(|half| self.gpr_to_lane(half, 64));
        self.sse_binary(Punpcklqdq_xmm_xmmm128, 128, low, high)
    }

    pub(super) fn gpr_to_lane(&mut self, reg: VReg, bits: u32) -> VReg {
        self.sse_compute(if bits == 64 { Movq_xmm_rm64 } else { Movd_xmm_rm32 }, 128, &[Arg::Use(reg)])
    }

    pub(super) fn lane_to_gpr(&mut self, mut vector: VReg, bits: u32, mut lane: u32) -> VReg {
        if lane * bits >= 128 {
            (vector, lane) = (self.upper_half(vector), lane - 128 / bits);
        }
        let shape = Shape { bits: 128, lane: bits };
        if lane == 0 {
            return self.sse_compute(if bits == 64 { Movq_rm64_xmm } else { Movd_rm32_xmm }, 128, &[Arg::Use(vector)]);
        }
        if bits == 16 || self.has(Features::SSE41) {
            let code =
                shape.pick([Pextrb_r32m8_xmm_imm8, Pextrw_r32_xmm_imm8, Pextrd_rm32_xmm_imm8, Pextrq_rm64_xmm_imm8]);
            return self.sse_compute(code, 128, &[Arg::Use(vector), Arg::Imm(lane.into())]);
        }
        if bits == 8 {
            let word = self.lane_to_gpr(vector, 16, lane / 2);
            return if lane % 2 == 1 { self.shift_by(Shift::RIGHT, Size::S32, word, 8) } else { word };
        }
        let first = (lane * bits / 32) as i8;
        let lowered = self.permute_dwords(vector, 128, [first, first | 1, 2, 3]);
        self.lane_to_gpr(lowered, bits, 0)
    }

    /// The lane that a constant index names, if the vector has it. Any other gives poison.
    fn lane_at(&mut self, index: Value, ty: Type) -> u32 {
        let Some(number) = self.function.as_int(index) else {
            if !index.as_const().is_some_and(|index| self.cx.is_undef_or_poison(index)) {
                self.refuse("a lane of a vector at a variable index");
            }
            return 0;
        };
        number.clamp_to(self.cx.lanes(ty).map_or(0, |lanes| lanes.count - 1))
    }

    pub(super) fn extract_element(&mut self, inst: Inst) -> VReg {
        let (vector, ty) = (self.function.operand(inst, 0), self.function[inst].ty);
        if !self.is_legal_vector(self.type_of(vector)) {
            return self.refused_inst(inst);
        }
        let (lane, bits) = (self.lane_at(self.function.operand(inst, 1), self.type_of(vector)), self.bits_of(ty));
        let reg = self.reg(vector);
        if class_of(ty) == RegClass::Int {
            return self.lane_to_gpr(reg, bits, lane);
        }
        let half = if lane * bits >= 128 { self.upper_half(reg) } else { reg };
        match lane * bits % 128 {
            0 => half,
            64 => self.sse_binary(Unpckhpd_xmm_xmmm128, 128, half, half),
            start if bits == 32 => {
                self.sse(Shufps_xmm_xmmm128_imm8, 128, half, &[Arg::Use(half), Arg::Imm((start / 32).into())])
            }
            start => self.sse(Psrldq_xmm_imm8, 128, half, &[Arg::Imm((start / 8).into())]),
        }
    }

    /// A chain of `insertelement`, at once.
    pub(super) fn insert_elements(&mut self, last: Inst) -> VReg {
        let function = self.function;
        let ty = function[last].ty;
        let shape = self.shape(ty);
        let mut lanes: SmallVec<[Option<Value>; 8]> = SmallVec::from_elem(None, (shape.bits / shape.lane) as usize);
        let mut link = last;
        let base = loop {
            let lane = self.lane_at(function.operand(link, 2), ty);
            lanes[lane as usize].get_or_insert(function.operand(link, 1));
            match self.foldable(function.operand(link, 0), Opcode::InsertElement) {
                Some(earlier) => link = earlier,
                None => break function.operand(link, 0),
            }
        };
        let is_undefined = base.as_const().is_some_and(|base| self.cx.is_undef_or_poison(base));
        let base = (!is_undefined && lanes.contains(&None)).then(|| self.reg(base));
        if shape.bits <= 128 {
            return self.fill(base, &lanes, shape.lane).expect("one lane is given");
        }
        let (lower, upper) = lanes.split_at(lanes.len() / 2);
        let low = self.fill(base, lower, shape.lane);
        if upper.iter().all(Option::is_none) {
            let low = low.expect("one lane is given");
            self.tables.needs.uses_ymm = true;
            return base.map_or(low, |base| {
                self.compute(VEX_Vblendps_ymm_ymm_ymmm256_imm8, &[Arg::Use(base), Arg::Use(low), Arg::Imm(0xf)])
            });
        }
        let old_high = base.filter(|_| upper.contains(&None)).map(|base| self.upper_half(base));
        let high = self.fill(old_high, upper, shape.lane).expect("one lane is given");
        self.join_halves(low.unwrap_or(high), high)
    }

    /// Up to 128 bits with these lanes, and the others from `base` if there is one.
    fn fill(&mut self, mut base: Option<VReg>, lanes: &[Option<Value>], bits: u32) -> Option<VReg> {
        let Some(&scalar) = lanes.iter().flatten().next() else { return base };
        let has_insertion = class_of(self.type_of(scalar)) == RegClass::Int
            && (bits == 16 || self.has(Features::SSE41))
            || bits == 32 && self.has(Features::SSE41);
        if !lanes.contains(&None) {
            base = None;
        }
        if base.is_none() && !has_insertion {
            return self.unpack_tree(lanes, bits);
        }
        for (lane, scalar) in (0..).zip(lanes) {
            let Some(scalar) = *scalar else { continue };
            base = Some(match base {
                None if lane == 0 => self.scalar_to_lane(scalar),
                _ => {
                    let vector = base.unwrap_or_else(|| self.vector_zero());
                    self.insert_lane(vector, scalar, lane, bits)
                }
            });
        }
        base
    }

    /// A vector whose lowest lane is the scalar.
    pub(super) fn scalar_to_lane(&mut self, scalar: Value) -> VReg {
        let ty = self.type_of(scalar);
        if class_of(ty) == RegClass::Float {
            return self.reg(scalar);
        }
        if let Some(load) = self.foldable_load(scalar).filter(|_| self.bits_of(ty) >= 32) {
            let address = self.address(self.function.operand(load, 0));
            return self.load_bytes(address, self.bits_of(ty) / 8, false);
        }
        let reg = self.reg(scalar);
        self.gpr_to_lane(reg, self.bits_of(ty))
    }

    fn unpack_tree(&mut self, lanes: &[Option<Value>], bits: u32) -> Option<VReg> {
        if let [lane] = *lanes {
            return lane.map(|scalar| self.scalar_to_lane(scalar));
        }
        let (lower, upper) = lanes.split_at(lanes.len() / 2);
        let low = self.unpack_tree(lower, bits);
        let Some(high) = self.unpack_tree(upper, bits) else { return low };
        let code = Shape { bits: 128, lane: bits * lower.len() as u32 }.pick(UNPACK_LOW);
        Some(self.sse_binary(code, 128, low.unwrap_or(high), high))
    }

    fn insert_lane(&mut self, vector: VReg, scalar: Value, lane: u32, bits: u32) -> VReg {
        let (is_int, has_sse41) = (class_of(self.type_of(scalar)) == RegClass::Int, self.has(Features::SSE41));
        if is_int && (bits == 16 || has_sse41) {
            let forms = [Pinsrb_xmm_r32m8_imm8, Pinsrw_xmm_r32m16_imm8, Pinsrd_xmm_rm32_imm8, Pinsrq_xmm_rm64_imm8];
            let code = Shape { bits: 128, lane: bits }.pick(forms);
            let source = self.source(code, scalar);
            return self.sse(code, 128, vector, &[source, Arg::Imm(lane.into())]);
        }
        if bits == 32 && has_sse41 {
            let source = self.source(Insertps_xmm_xmmm32_imm8, scalar);
            return self.sse(Insertps_xmm_xmmm32_imm8, 128, vector, &[source, Arg::Imm((lane << 4).into())]);
        }
        if bits == 8 {
            let (word, byte) = (self.lane_to_gpr(vector, 16, lane / 2), self.extended(scalar, Size::S32, false));
            let position = 8 * i64::from(lane % 2);
            let (kept, byte) = (
                self.alu(Alu::AND, Size::S32, word, Arg::Imm(0xff00 >> position)),
                self.shift_by(Shift::LEFT, Size::S32, byte, position),
            );
            let word = self.alu(Alu::OR, Size::S32, kept, Arg::Use(byte));
            return self.sse(Pinsrw_xmm_r32m16_imm8, 128, vector, &[Arg::Use(word), Arg::Imm((lane / 2).into())]);
        }
        let (scalar, bytes) = (self.scalar_to_lane(scalar), bits as i8 / 8);
        let mask =
            std::array::from_fn(
                |byte| if byte as i8 / bytes == lane as i8 { 16 + byte as i8 % bytes } else { byte as i8 },
            );
        self.shuffle_lanes(vector, scalar, mask, 128)
    }

    pub(super) fn vector_cast(&mut self, inst: Inst) -> VReg {
        let function = self.function;
        let (opcode, value, to) = (function[inst].opcode, function.operand(inst, 0), function[inst].ty);
        let from = self.type_of(value);
        let code = match (opcode, self.cx.scalar_type(from), self.cx.scalar_type(to)) {
            (Opcode::ZExt | Opcode::SExt, ..) => {
                return self.extend_lanes(value, self.shape(to), opcode == Opcode::SExt);
            }
            (Opcode::Trunc, ..) => return self.truncate(&[inst]),
            (Opcode::SiToFp, Type::I32, Type::FLOAT) => Cvtdq2ps_xmm_xmmm128,
            (Opcode::SiToFp, Type::I32, Type::DOUBLE) => Cvtdq2pd_xmm_xmmm64,
            (Opcode::FpToSi, Type::FLOAT, Type::I32) => Cvttps2dq_xmm_xmmm128,
            (Opcode::FpToSi, Type::DOUBLE, Type::I32) => Cvttpd2dq_xmm_xmmm128,
            (Opcode::FpExt, Type::FLOAT, Type::DOUBLE) => Cvtps2pd_xmm_xmmm64,
            (Opcode::FpTrunc, Type::DOUBLE, Type::FLOAT) => Cvtpd2ps_xmm_xmmm128,
            _ => return self.refused_inst(inst),
        };
        let bits = self.bits_of(from).max(self.bits_of(to));
        let source = self.source(self.form(code, bits), value);
        self.sse_compute(code, bits, &[source])
    }

    fn extend_lanes(&mut self, value: Value, to: Shape, is_signed: bool) -> VReg {
        let from = self.shape(self.type_of(value));
        if !self.has(Features::SSE41) {
            return self.extend_by_unpacking(value, from, to, is_signed);
        }
        let row = EXTENSIONS.iter().find(|row| (row.0, row.1) == (from.lane, to.lane)).expect("both are legal lanes");
        let code = row.2[usize::from(is_signed)];
        if to.bits <= 128 || self.has(Features::AVX2) {
            let source = self.source(self.form(code, to.bits), value);
            return self.sse_compute(code, to.bits, &[source]);
        }
        let lower = self.reg(value);
        let upper = self.sse(Psrldq_xmm_imm8, 128, lower, &[Arg::Imm((from.bits / 16).into())]);
        let [low, high] = [lower, upper].map(|half| self.sse_compute(code, 128, &[Arg::Use(half)]));
        self.join_halves(low, high)
    }

    /// Each step doubles the lanes of one half. A part that is cut from a whole register is unpacked from that at once.
    fn extend_by_unpacking(&mut self, value: Value, from: Shape, to: Shape, is_signed: bool) -> VReg {
        let function = self.function;
        let (mut source, mut first) = (value, 0);
        if let Some(shuffle) = function.as_op(value, Opcode::ShuffleVector).filter(|&inst| self.is_nearby(inst)) {
            let (whole, lanes) = (function.operand(shuffle, 0), function.indices(shuffle));
            let is_run = (0..).zip(lanes).all(|(index, &lane)| lane.wrapping_sub(lanes[0]) == index);
            let is_inside = lanes[0] < self.bits_of(self.type_of(whole)) / from.lane;
            if is_run
                && is_inside
                && to.bits == 128
                && (lanes[0] as usize).is_multiple_of(lanes.len())
                && self.bits_of(self.type_of(whole)) >= from.bits
            {
                (source, first) = (whole, lanes[0]);
            }
        }
        let (mut reg, mut shape) = (self.reg(source), Shape { bits: 128, lane: from.lane });
        let is_mask = is_signed && self.lanes_fit(source, 1, true);
        // For a signed extension the lane is repeated, and the sign comes in with one shift at the end.
        while shape.lane < to.lane {
            let other = match (is_signed, shape.lane) {
                (false, _) => self.vector_zero(),
                (true, 32) if !is_mask => {
                    if from.lane < 32 {
                        reg = self.shift_lanes(Opcode::AShr, shape, reg, Arg::Imm((32 - from.lane).into()));
                    }
                    self.shift_lanes(Opcode::AShr, shape, reg, Arg::Imm(31))
                }
                (true, _) => reg,
            };
            let half = 64 / shape.lane;
            reg = self.sse_binary(shape.pick(if first >= half { UNPACK_HIGH } else { UNPACK_LOW }), 128, reg, other);
            (first, shape.lane) = (first % half, 2 * shape.lane);
        }
        if is_signed && !is_mask && to.lane < 64 {
            self.shift_lanes(Opcode::AShr, shape, reg, Arg::Imm((to.lane - from.lane).into()))
        } else {
            reg
        }
    }

    /// The results of these truncations side by side. If there are several, each is of whole registers, and only two
    /// of 256 bits may give more than 128.
    pub(super) fn truncate(&mut self, truncations: &[Inst]) -> VReg {
        let function = self.function;
        let from = self.shape(self.type_of(function.operand(truncations[0], 0)));
        let to = self.shape(function[truncations[0]].ty).lane;
        let all_fit = |flag: Flags| {
            let fits = |&inst: &Inst| {
                function[inst].flags.contains(flag) || self.lanes_fit(function.operand(inst, 0), to, flag == Flags::NSW)
            };
            truncations.iter().all(fits)
        };
        let fit = if all_fit(Flags::NSW) {
            Fit::Signed
        } else if all_fit(Flags::NUW) {
            Fit::Unsigned
        } else {
            Fit::Unknown
        };
        if truncations.len() as u32 * self.bits_of(function[truncations[0]].ty) > 128 {
            let mut pair = [0, 1].map(|index| self.reg(function.operand(truncations[index], 0)));
            let packed = self.pack(&mut pair, from, to, fit);
            return self.swap_middle_quadwords(packed);
        }
        let mut regs = SmallVec::<[VReg; 8]>::new();
        for &inst in truncations {
            let reg = self.reg(function.operand(inst, 0));
            regs.push(reg);
            if from.bits > 128 {
                regs.push(self.upper_half(reg));
            }
        }
        if regs.len() == 1 && self.has(Features::SSSE3) && to < 32 && (fit == Fit::Unknown || from.lane > 2 * to) {
            let (step, width) = (from.lane as usize / 8, to as usize / 8);
            let mask = std::array::from_fn(|byte| {
                Some(byte / width * step + byte % width).filter(|&at| at < 16).map_or(-1, |at| at as i8)
            });
            return self.shuffle_lanes(regs[0], regs[0], mask, 128);
        }
        self.pack(&mut regs, Shape { bits: 128, lane: from.lane }, to, fit)
    }

    /// Halves the lanes of these registers, joining them in pairs, until they have `to` bits.
    pub(super) fn pack(&mut self, regs: &mut [VReg], mut shape: Shape, to: u32, mut fit: Fit) -> VReg {
        let mut count = regs.len();
        while shape.lane > to {
            let has_unsigned_pack = to == 8 || self.has(Features::SSE41);
            // Packing saturates, so the lanes are first made to fit.
            if shape.lane < 64 && (fit == Fit::Unknown || fit == Fit::Unsigned && !has_unsigned_pack) {
                for reg in &mut regs[..count] {
                    *reg = if has_unsigned_pack {
                        self.and_splat(shape, *reg, (1 << to) - 1)
                    } else {
                        let raised = self.shift_lanes(Opcode::Shl, shape, *reg, Arg::Imm(16));
                        self.shift_lanes(Opcode::AShr, shape, raised, Arg::Imm(16))
                    };
                }
                fit = if has_unsigned_pack { Fit::Unsigned } else { Fit::Signed };
            }
            for index in 0..count.div_ceil(2) {
                let (low, high) = (regs[2 * index], regs[(2 * index + 1).min(count - 1)]);
                regs[index] = match (shape.lane, fit) {
                    (64, _) if low == high => self.permute_dwords(low, shape.bits, [0, 2, 0, 2]),
                    (64, _) => self.sse(Shufps_xmm_xmmm128_imm8, shape.bits, low, &[Arg::Use(high), Arg::Imm(0x88)]),
                    (32, Fit::Unsigned) if to == 16 => self.sse_binary(Packusdw_xmm_xmmm128, shape.bits, low, high),
                    (32, _) => self.sse_binary(Packssdw_xmm_xmmm128, shape.bits, low, high),
                    (_, Fit::Unsigned) => self.sse_binary(Packuswb_xmm_xmmm128, shape.bits, low, high),
                    _ => self.sse_binary(Packsswb_xmm_xmmm128, shape.bits, low, high),
                };
            }
            (count, shape.lane) = (count.div_ceil(2), shape.lane / 2);
        }
        regs[0]
    }
}
