//! `float` and `double`, in the lowest lane of a vector register.

use iced_x86::Code;
use sloyd_codegen::mir::VReg;
use sloyd_ir::{Flags, Inst, Intrinsic, Opcode, Predicate, Type, Value};

use super::X86Selector;
use super::emit::Arg;
use crate::abi::X87;
use crate::facts::Form;
use crate::features::Features;
use crate::inst::Size;
use crate::legality::HALF;

/// An operation's forms on one `float`, one `double`, and vectors of each.
#[derive(Clone, Copy)]
pub struct FloatOp(pub [Code; 4]);

#[rustfmt::skip]
impl FloatOp {
    const ADD: Self = Self([Code::Addss_xmm_xmmm32, Code::Addsd_xmm_xmmm64, Code::Addps_xmm_xmmm128, Code::Addpd_xmm_xmmm128]);
    const SUB: Self = Self([Code::Subss_xmm_xmmm32, Code::Subsd_xmm_xmmm64, Code::Subps_xmm_xmmm128, Code::Subpd_xmm_xmmm128]);
    const MUL: Self = Self([Code::Mulss_xmm_xmmm32, Code::Mulsd_xmm_xmmm64, Code::Mulps_xmm_xmmm128, Code::Mulpd_xmm_xmmm128]);
    const DIV: Self = Self([Code::Divss_xmm_xmmm32, Code::Divsd_xmm_xmmm64, Code::Divps_xmm_xmmm128, Code::Divpd_xmm_xmmm128]);
    const MIN: Self = Self([Code::Minss_xmm_xmmm32, Code::Minsd_xmm_xmmm64, Code::Minps_xmm_xmmm128, Code::Minpd_xmm_xmmm128]);
    const MAX: Self = Self([Code::Maxss_xmm_xmmm32, Code::Maxsd_xmm_xmmm64, Code::Maxps_xmm_xmmm128, Code::Maxpd_xmm_xmmm128]);
    const SQRT: Self = Self([Code::Sqrtss_xmm_xmmm32, Code::Sqrtsd_xmm_xmmm64, Code::Sqrtps_xmm_xmmm128, Code::Sqrtpd_xmm_xmmm128]);
    const ROUND: Self = Self([Code::Roundss_xmm_xmmm32_imm8, Code::Roundsd_xmm_xmmm64_imm8, Code::Roundps_xmm_xmmm128_imm8, Code::Roundpd_xmm_xmmm128_imm8]);
    const COMPARE: Self = Self([Code::Cmpss_xmm_xmmm32_imm8, Code::Cmpsd_xmm_xmmm64_imm8, Code::Cmpps_xmm_xmmm128_imm8, Code::Cmppd_xmm_xmmm128_imm8]);
}

/// `a * b + c`, `a * b - c`, `-(a * b) + c` and `-(a * b) - c`, each as it overwrites the addend and as it overwrites a
/// factor. A row has the forms on a scalar, 128 bits and 256 bits of `float`, and then of `double`.
#[rustfmt::skip]
const FUSED: [[Code; 6]; 8] = { use Code::*; [
    [VEX_Vfmadd231ss_xmm_xmm_xmmm32, VEX_Vfmadd231ps_xmm_xmm_xmmm128, VEX_Vfmadd231ps_ymm_ymm_ymmm256,
     VEX_Vfmadd231sd_xmm_xmm_xmmm64, VEX_Vfmadd231pd_xmm_xmm_xmmm128, VEX_Vfmadd231pd_ymm_ymm_ymmm256],
    [VEX_Vfmadd213ss_xmm_xmm_xmmm32, VEX_Vfmadd213ps_xmm_xmm_xmmm128, VEX_Vfmadd213ps_ymm_ymm_ymmm256,
     VEX_Vfmadd213sd_xmm_xmm_xmmm64, VEX_Vfmadd213pd_xmm_xmm_xmmm128, VEX_Vfmadd213pd_ymm_ymm_ymmm256],
    [VEX_Vfmsub231ss_xmm_xmm_xmmm32, VEX_Vfmsub231ps_xmm_xmm_xmmm128, VEX_Vfmsub231ps_ymm_ymm_ymmm256,
     VEX_Vfmsub231sd_xmm_xmm_xmmm64, VEX_Vfmsub231pd_xmm_xmm_xmmm128, VEX_Vfmsub231pd_ymm_ymm_ymmm256],
    [VEX_Vfmsub213ss_xmm_xmm_xmmm32, VEX_Vfmsub213ps_xmm_xmm_xmmm128, VEX_Vfmsub213ps_ymm_ymm_ymmm256,
     VEX_Vfmsub213sd_xmm_xmm_xmmm64, VEX_Vfmsub213pd_xmm_xmm_xmmm128, VEX_Vfmsub213pd_ymm_ymm_ymmm256],
    [VEX_Vfnmadd231ss_xmm_xmm_xmmm32, VEX_Vfnmadd231ps_xmm_xmm_xmmm128, VEX_Vfnmadd231ps_ymm_ymm_ymmm256,
     VEX_Vfnmadd231sd_xmm_xmm_xmmm64, VEX_Vfnmadd231pd_xmm_xmm_xmmm128, VEX_Vfnmadd231pd_ymm_ymm_ymmm256],
    [VEX_Vfnmadd213ss_xmm_xmm_xmmm32, VEX_Vfnmadd213ps_xmm_xmm_xmmm128, VEX_Vfnmadd213ps_ymm_ymm_ymmm256,
     VEX_Vfnmadd213sd_xmm_xmm_xmmm64, VEX_Vfnmadd213pd_xmm_xmm_xmmm128, VEX_Vfnmadd213pd_ymm_ymm_ymmm256],
    [VEX_Vfnmsub231ss_xmm_xmm_xmmm32, VEX_Vfnmsub231ps_xmm_xmm_xmmm128, VEX_Vfnmsub231ps_ymm_ymm_ymmm256,
     VEX_Vfnmsub231sd_xmm_xmm_xmmm64, VEX_Vfnmsub231pd_xmm_xmm_xmmm128, VEX_Vfnmsub231pd_ymm_ymm_ymmm256],
    [VEX_Vfnmsub213ss_xmm_xmm_xmmm32, VEX_Vfnmsub213ps_xmm_xmm_xmmm128, VEX_Vfnmsub213ps_ymm_ymm_ymmm256,
     VEX_Vfnmsub213sd_xmm_xmm_xmmm64, VEX_Vfnmsub213pd_xmm_xmm_xmmm128, VEX_Vfnmsub213pd_ymm_ymm_ymmm256],
] };

impl X86Selector<'_> {
    fn is_sse_float(&self, ty: Type) -> bool {
        matches!(self.cx.scalar_type(ty), Type::FLOAT | Type::DOUBLE)
    }

    fn float_code(&self, operation: FloatOp, ty: Type) -> Code {
        operation.0[2 * usize::from(ty.is_vector()) + usize::from(self.cx.scalar_type(ty) == Type::DOUBLE)]
    }

    /// An SSE instruction on two values, of which it may read the second from memory.
    pub(super) fn sse_values(&mut self, code: Code, bits: u32, left: Value, right: Value) -> VReg {
        let (left, right) = (self.reg(left), self.source(self.form(code, bits), right));
        self.sse(code, bits, left, &[right])
    }

    /// A scalar or a vector whose lanes are floats, from lanes of the same type.
    pub(super) fn float_arithmetic(&mut self, inst: Inst) -> VReg {
        let function = self.function;
        let (opcode, ty) = (function[inst].opcode, function[inst].ty);
        let operation = match opcode {
            _ if !self.is_sse_float(ty) => return self.refused_inst(inst),
            Opcode::FNeg => return self.with_sign_mask(Code::Xorps_xmm_xmmm128, function.operand(inst, 0), false),
            Opcode::FAdd => FloatOp::ADD,
            Opcode::FSub => FloatOp::SUB,
            Opcode::FMul => FloatOp::MUL,
            Opcode::FDiv => FloatOp::DIV,
            _ => return self.refused_inst(inst),
        };
        if let Some(fused) = self.contract(inst) {
            return fused;
        }
        let (left, right) = (function.operand(inst, 0), function.operand(inst, 1));
        let (left, right) = if opcode.is_commutative() { self.commuted(left, right) } else { (left, right) };
        self.sse_values(self.float_code(operation, ty), self.bits_of(ty), left, right)
    }

    /// A sum with a product, as one operation if both allow that.
    fn contract(&mut self, sum: Inst) -> Option<VReg> {
        let function = self.function;
        let is_difference = function[sum].opcode == Opcode::FSub;
        let allows = |inst: Inst| function[inst].flags.contains(Flags::CONTRACT);
        if !self.has(Features::FMA) || !allows(sum) || !is_difference && function[sum].opcode != Opcode::FAdd {
            return None;
        }
        let product_at =
            |side: usize| self.foldable(function.operand(sum, side), Opcode::FMul).filter(|&inst| allows(inst));
        let side = (0..2).find(|&side| product_at(side).is_some())?;
        let factors = function.operands(product_at(side)?);
        let negations = [is_difference && side == 1, is_difference && side == 0];
        Some(self.fused([factors[0], factors[1], function.operand(sum, 1 - side)], negations))
    }

    /// `a * b + c`, where `negations` say whether the product and the addend are negated.
    fn fused(&mut self, mut operands: [Value; 3], mut negations: [bool; 2]) -> VReg {
        let function = self.function;
        for (index, operand) in operands.iter_mut().enumerate() {
            if let Some(negation) = function.as_op(*operand, Opcode::FNeg).filter(|&inst| self.is_nearby(inst)) {
                *operand = function.operand(negation, 0);
                negations[index / 2] ^= true;
            }
        }
        let ((left, right), addend) = (self.commuted(operands[0], operands[1]), operands[2]);
        let keeps_addend = addend.is_const() || !function.has_one_use(addend) && function.has_one_use(left);
        let forms = FUSED[4 * usize::from(negations[0]) + 2 * usize::from(negations[1]) + usize::from(keeps_addend)];
        let ty = self.type_of(addend);
        let shape = usize::from(ty.is_vector()) + usize::from(self.bits_of(ty) > 128);
        let code = forms[3 * usize::from(self.cx.scalar_type(ty) == Type::DOUBLE) + shape];
        let [overwritten, second, last] = if keeps_addend { [left, right, addend] } else { [addend, left, right] };
        let (overwritten, rest) = (self.reg(overwritten), [Arg::Use(self.reg(second)), self.source(code, last)]);
        self.modify(code, overwritten, &rest)
    }

    /// A bitwise operation with the sign bits, or with all the others.
    fn with_sign_mask(&mut self, code: Code, value: Value, is_inverted: bool) -> VReg {
        let ty = self.type_of(value);
        let (lane_bits, bits) = (self.bits_of(self.cx.scalar_type(ty)), self.bits_of(ty));
        let sign = 1 << (lane_bits - 1);
        let (reg, mask) = (self.reg(value), self.pooled_splat(if is_inverted { !sign } else { sign }, lane_bits, bits));
        self.sse(code, bits, reg, &[mask])
    }

    /// A scalar instruction keeps the other lanes of its first operand. Taking them from the operand itself spares it
    /// the wait for an older result.
    fn unary_float(&mut self, code: Code, value: Value, mode: Option<i64>) -> VReg {
        let ty = self.type_of(value);
        let bits = self.bits_of(ty);
        let source = if ty.is_vector() { self.source(self.form(code, bits), value) } else { Arg::Use(self.reg(value)) };
        let sources = [source, Arg::Imm(mode.unwrap_or(0))];
        let sources = &sources[..1 + usize::from(mode.is_some())];
        match source {
            Arg::Use(reg) if !ty.is_vector() => self.sse(code, bits, reg, sources),
            _ => self.sse_compute(code, bits, sources),
        }
    }

    /// On scalars or vectors.
    pub(super) fn float_intrinsic(&mut self, call: Inst, intrinsic: Intrinsic) -> Option<VReg> {
        const NO_INEXACT: i64 = 8;
        let (ty, arguments) = (self.function[call].ty, self.operands(call));
        let mode = match intrinsic {
            _ if !self.is_sse_float(ty) => return None,
            Intrinsic::Fabs => return Some(self.with_sign_mask(Code::Andps_xmm_xmmm128, arguments[0], true)),
            Intrinsic::Copysign => {
                let magnitude = self.with_sign_mask(Code::Andps_xmm_xmmm128, arguments[0], true);
                let sign = self.with_sign_mask(Code::Andps_xmm_xmmm128, arguments[1], false);
                return Some(self.sse_binary(Code::Orps_xmm_xmmm128, self.bits_of(ty), magnitude, sign));
            }
            Intrinsic::Sqrt => return Some(self.unary_float(self.float_code(FloatOp::SQRT, ty), arguments[0], None)),
            Intrinsic::Fma if self.has(Features::FMA) => {
                return Some(self.fused([arguments[0], arguments[1], arguments[2]], [false; 2]));
            }
            _ if !self.has(Features::SSE41) => return None,
            Intrinsic::Roundeven => NO_INEXACT,
            Intrinsic::Floor => 1 | NO_INEXACT,
            Intrinsic::Ceil => 2 | NO_INEXACT,
            Intrinsic::Trunc => 3 | NO_INEXACT,
            Intrinsic::Rint => 4,
            Intrinsic::Nearbyint => 4 | NO_INEXACT,
            _ => return None,
        };
        Some(self.unary_float(self.float_code(FloatOp::ROUND, ty), arguments[0], Some(mode)))
    }

    /// Any instruction whose result is a scalar float in a vector register.
    pub(super) fn float_operation(&mut self, inst: Inst) -> VReg {
        let function = self.function;
        let (value, to) = (function.operand(inst, 0), function[inst].ty);
        let from = self.type_of(value);
        match (function[inst].opcode, from, to) {
            (Opcode::FpExt, Type::FLOAT, Type::DOUBLE) => self.unary_float(Code::Cvtss2sd_xmm_xmmm32, value, None),
            (Opcode::FpTrunc, Type::DOUBLE, Type::FLOAT) => self.unary_float(Code::Cvtsd2ss_xmm_xmmm64, value, None),
            (Opcode::FpTrunc, X87, Type::FLOAT | Type::DOUBLE) => {
                self.x87_push(value);
                self.x87_pop(to)
            }
            (Opcode::FpExt, HALF, Type::FLOAT) | (Opcode::FpTrunc, Type::FLOAT, HALF) if self.has(Features::F16C) => {
                self.convert_half(value, from == HALF)
            }
            (Opcode::SiToFp, Type::I32 | Type::I64, Type::FLOAT | Type::DOUBLE) => {
                let code = if to == Type::FLOAT { Code::Cvtsi2ss_xmm_rm32 } else { Code::Cvtsi2sd_xmm_rm32 };
                let code = code.sized(Size::of(from));
                let (source, rest) = (self.source(code, value), self.vector_zero());
                self.sse(code, 128, rest, &[source])
            }
            _ => self.float_arithmetic(inst),
        }
    }

    /// The instructions convert four lanes, so where exceptions matter the others are cleared.
    fn convert_half(&mut self, value: Value, is_extension: bool) -> VReg {
        const CURRENT_ROUNDING: i64 = 4;
        let mut reg = self.reg(value);
        if self.is_strict {
            let zero = self.vector_zero();
            let words = Arg::Imm(if is_extension { 1 } else { 3 });
            reg = self.sse(Code::Pblendw_xmm_xmmm128_imm8, 128, zero, &[Arg::Use(reg), words]);
        }
        if is_extension {
            return self.compute(Code::VEX_Vcvtph2ps_xmm_xmmm64, &[Arg::Use(reg)]);
        }
        self.compute(Code::VEX_Vcvtps2ph_xmmm64_xmm_imm8, &[Arg::Use(reg), Arg::Imm(CURRENT_ROUNDING)])
    }

    pub(super) fn float_to_int(&mut self, inst: Inst) -> VReg {
        let (value, size) = (self.function.operand(inst, 0), Size::of(self.function[inst].ty));
        let code = match self.type_of(value) {
            _ if size < Size::S32 => return self.refused_inst(inst),
            Type::FLOAT => Code::Cvttss2si_r32_xmmm32,
            Type::DOUBLE => Code::Cvttsd2si_r32_xmmm64,
            X87 => return self.x87_to_int(value, size),
            _ => return self.refused_inst(inst),
        };
        let source = self.source(code, value);
        self.sse_compute(code.sized(size), 128, &[source])
    }

    /// All ones in each lane where the comparison holds.
    pub(super) fn float_mask(&mut self, predicate: Predicate, left: Value, right: Value) -> VReg {
        use Predicate::*;
        let (ty, has_avx) = (self.type_of(left), self.has(Features::AVX));
        let bits = self.bits_of(ty);
        let number = match predicate {
            FOeq => 0,
            FOlt => 1,
            FOle => 2,
            FUno => 3,
            FUne => 4,
            FUge => 5,
            FUgt => 6,
            FOrd => 7,
            FUeq if has_avx => 8,
            FUlt if has_avx => 9,
            FUle if has_avx => 10,
            FOne if has_avx => 12,
            FOge if has_avx => 13,
            FOgt if has_avx => 14,
            FOgt | FOge | FUlt | FUle => return self.float_mask(predicate.swapped(), right, left),
            FUeq | FOne => {
                let (tests, join) = if predicate == FUeq {
                    ([FOeq, FUno], Code::Orps_xmm_xmmm128)
                } else {
                    ([FUne, FOrd], Code::Andps_xmm_xmmm128)
                };
                let [first, second] = tests.map(|test| self.float_mask(test, left, right));
                return self.sse_binary(join, bits, first, second);
            }
            _ => {
                return self.vector_constant(super::constants::splat_bytes(
                    if predicate == FTrue { 0xff } else { 0 },
                    8,
                    bits,
                ));
            }
        };
        let code = self.float_code(FloatOp::COMPARE, ty);
        let (left, right) = (self.reg(left), self.source(self.form(code, bits), right));
        self.sse(code, bits, left, &[right, Arg::Imm(number)])
    }

    /// `a < b ? a : b` and its kin, on scalars or vectors. The instructions give their second operand for a NaN and for
    /// two zeros.
    pub(super) fn minimum_or_maximum(&mut self, condition: Value, then: Value, otherwise: Value) -> Option<VReg> {
        let function = self.function;
        let comparison = function.as_op(condition, Opcode::FCmp).filter(|_| !self.is_strict)?;
        let (mut predicate, mut then, mut otherwise) = (function.predicate(comparison)?, then, otherwise);
        if matches!(predicate, Predicate::FUge | Predicate::FUle) {
            (predicate, then, otherwise) = (predicate.inverse(), otherwise, then);
        }
        if function.operands(comparison) == [otherwise, then] {
            predicate = predicate.swapped();
        } else if function.operands(comparison) != [then, otherwise] {
            return None;
        }
        let operation = match predicate {
            Predicate::FOlt => FloatOp::MIN,
            Predicate::FOgt => FloatOp::MAX,
            _ => return None,
        };
        let ty = self.type_of(then);
        Some(self.sse_values(self.float_code(operation, ty), self.bits_of(ty), then, otherwise))
    }

    /// A choice between floats by a comparison of such, with no branch.
    pub(super) fn choose_float(&mut self, condition: Value, then: Value, otherwise: Value) -> Option<VReg> {
        if let Some(extreme) = self.minimum_or_maximum(condition, then, otherwise) {
            return Some(extreme);
        }
        let function = self.function;
        let comparison =
            function.as_op(condition, Opcode::FCmp).filter(|&inst| !self.is_strict && self.is_nearby(inst))?;
        let (left, right, ty) = (function.operand(comparison, 0), function.operand(comparison, 1), self.type_of(then));
        if self.type_of(left) != ty {
            return None;
        }
        let mask = self.float_mask(function.predicate(comparison)?, left, right);
        Some(self.blend_values(mask, then, otherwise))
    }
}
