//! Conversions among floats, and between floats and integers. Each rounds once: where one goes through another format,
//! the first step is exact or rounds to odd.

use sloyd_ir::{Flags, Float, FloatFormat, Int, Intrinsic, Opcode, Predicate, Type};

use super::library::mode;
use super::{HALF, QUAD};
use crate::build::Operand;
use crate::driver::Legalizer;
use crate::forms::I128;
use crate::value::Val;

/// The width of the narrowest integer that has conversions of its own and holds so many bits.
fn converted_width(width: u32) -> u32 {
    width.next_power_of_two().max(32)
}

impl Legalizer<'_, '_> {
    pub fn lower_conversion(&self, opcode: Opcode, flags: Flags, value: Val, to: Type) -> Val {
        match opcode {
            Opcode::FpExt => self.extend_float(value, to),
            Opcode::FpTrunc => self.truncate_float(value, to),
            Opcode::UiToFp if flags.contains(Flags::NNEG) => self.sitofp(value, to),
            Opcode::SiToFp | Opcode::UiToFp => self.int_to_float(opcode, value, to),
            Opcode::FpToSi | Opcode::FpToUi => self.float_to_int(opcode, value, to),
            _ => self.unroll(opcode.into(), flags, to, &[value]),
        }
    }

    fn lane_by_lane(&self, opcode: Opcode, value: Val, to: Type) -> Val {
        self.unroll(opcode.into(), Flags::empty(), to, &[value])
    }

    /// Infinity, where the format does not reach it.
    fn power_of_two(&self, ty: Type, exponent: u32) -> Val {
        Float::one(self.float_format(ty).expect("a float")).scale(exponent as i32).of_type(self, ty)
    }

    fn extend_float(&self, value: Val, to: Type) -> Val {
        let single = self.cx.with_scalar(to, Type::FLOAT);
        if self.float_format(value.ty) == Some(FloatFormat::BFloat) {
            let bits = self.shl(self.zext(self.float_bits(value), self.with_bits(to, 32)), 16);
            return self.fpext(self.bitcast(bits, single), to);
        }
        if self.bits(value.ty) == 16 && to != single {
            return self.fpext(self.fpext(value, single), to);
        }
        if to.is_vector() {
            return self.lane_by_lane(Opcode::FpExt, value, to);
        }
        self.call_library(&format!("__extend{}{}2", mode(value.ty), mode(to)), to, &[value])
    }

    fn truncate_float(&self, value: Val, to: Type) -> Val {
        if self.float_format(to) != Some(FloatFormat::BFloat) {
            if to.is_vector() {
                return self.lane_by_lane(Opcode::FpTrunc, value, to);
            }
            return self.call_library(&format!("__trunc{}{}2", mode(value.ty), mode(to)), to, &[value]);
        }
        let mut single = self.fptrunc(value, self.cx.with_scalar(to, Type::FLOAT));
        if single != value {
            let [exact, rounded] =
                [value, self.fpext(single, value.ty)].map(|value| self.unary(Intrinsic::Fabs, value));
            let is_inexact = self.compare(Predicate::FOne, rounded, exact);
            single = self.round_to_odd(single, is_inexact, self.compare(Predicate::FOgt, rounded, exact));
        }
        if self.is_strict {
            single = self.round_to_bfloat_precision(single);
        }
        // A `bfloat` is the upper half of a `float`. A carry out of its significand raises the exponent, as it should.
        let bits = self.float_bits(single);
        let rounded = self.add(self.add(bits, 0x7fff), self.and(self.lshr(bits, 16), 1));
        let chosen = self.select(self.compare(Predicate::FUno, single, single), self.or(bits, 0x40_0000), rounded);
        self.bitcast(self.trunc(self.lshr(chosen, 16), self.with_bits(to, 16)), to)
    }

    /// Lets the processor do the rounding, in its mode and with its exceptions. In `double`, a sum with 2^45 times the
    /// number's power of two keeps just 8 bits of the number.
    fn round_to_bfloat_precision(&self, single: Val) -> Val {
        let exponent = self.and(self.float_bits(single), 0x7f80_0000);
        let is_tiny = self.compare(Predicate::Eq, exponent, 0);
        // Only for the underflow that it raises: the product keeps the same bits of a subnormal.
        self.fmul(self.select(is_tiny, single, self.zero(single.ty)), 2f64.powi(-16));
        let double = self.cx.with_scalar(single.ty, Type::DOUBLE);
        let (wide, power) = (
            self.fpext(single, double),
            self.bitcast(self.umin(self.smax(exponent, 0x80_0000), 0x7f00_0000), single.ty),
        );
        let addend = self.binary(Intrinsic::Copysign, self.fmul(self.fpext(power, double), 2f64.powi(45)), wide);
        let rounded = self.fsub(self.fadd(wide, addend), addend);
        self.fptrunc(self.binary(Intrinsic::Copysign, rounded, wide), single.ty)
    }

    fn int_to_float(&self, opcode: Opcode, value: Val, to: Type) -> Val {
        let (is_signed, width) = (opcode == Opcode::SiToFp, self.bits(value.ty));
        let through = |format: Type| self.fptrunc(self.cast(opcode, value, self.cx.with_scalar(to, format)), to);
        let element = self.cx.scalar_type(to);
        if self.bits(to) == 16 {
            // What `float` must round is beyond the range of `half` anyway.
            return match width {
                _ if element == HALF => through(Type::FLOAT),
                ..=24 => through(Type::FLOAT),
                25..=53 => through(Type::DOUBLE),
                _ if to.is_vector() => self.lane_by_lane(opcode, value, to),
                _ => self.fptrunc(self.convert_upper_bits(is_signed, value, 23, Type::FLOAT), to),
            };
        }
        if width > 128 {
            return self.convert_upper_bits(is_signed, value, if self.bits(to) > 64 { 126 } else { 62 }, to);
        }
        if converted_width(width) != width || value.ty == Type::I32 && to != QUAD {
            let wider = self.with_bits(to, converted_width(width + 1));
            return self.sitofp(self.resize(is_signed, value, wider), to);
        }
        if value.ty == I128 || to == QUAD {
            let name = format!("__float{}{}{}", if is_signed { "" } else { "un" }, mode(value.ty), mode(to));
            return self.call_library(&name, to, &[value]);
        }
        match (width, self.bits(to)) {
            (_, 64) => self.int_to_double(is_signed, value, to),
            (32, _) => {
                let upper = self.fmul(self.sitofp(self.lshr(value, 16), to), 65536.0);
                self.fadd(upper, self.sitofp(self.and(value, 0xffff), to))
            }
            _ if to.is_vector() => self.lane_by_lane(opcode, value, to),
            (_, 32) => {
                // A number that looks negative is halved, keeping its last bit for the rounding, and then doubled.
                let top = self.lshr(value, 63);
                let halved = self.or(self.lshr(value, top), self.and(value, top));
                let factor = self.shl(self.add(self.trunc(top, Type::I32), 127), 23);
                self.fmul(self.sitofp(halved, to), self.bitcast(factor, to))
            }
            _ => {
                let excess = self.and(self.trunc(self.sign_fill(value), Type::I32), (127 + 64) << 23);
                self.fadd(self.sitofp(value, to), self.fpext(self.bitcast(excess, Type::FLOAT), to))
            }
        }
    }

    /// Each half of the integer is put in the significand of a power of two, which is then taken away exactly.
    fn int_to_double(&self, is_signed: bool, value: Val, to: Type) -> Val {
        let [low_base, high_base] = [2f64.powi(52), 2f64.powi(84)];
        let embed = |half: Val, base: f64| self.bitcast(self.or(half, base.to_bits() as i64), to);
        if self.bits(value.ty) == 32 {
            return self.fsub(embed(self.zext(value, self.with_bits(to, 64)), low_base), low_base);
        }
        let (biased, bias) = if is_signed { (self.xor(value, i64::MIN), 2f64.powi(63)) } else { (value, 0.0) };
        let upper = self.fsub(embed(self.lshr(biased, 32), high_base), high_base + bias + low_base);
        let sum = self.fadd(upper, embed(self.and(value, u32::MAX), low_base));
        // In rounding downwards, terms that cancel give -0. Vectors never come here in strict code.
        if self.is_strict && !is_signed { self.unary(Intrinsic::Fabs, sum) } else { sum }
    }

    /// Rounds an integer to odd at `kept` bits, converts that, and scales it back.
    fn convert_upper_bits(&self, is_signed: bool, value: Val, kept: u32, to: Type) -> Val {
        let (ty, width) = (value.ty, self.bits(value.ty));
        let sign = if is_signed { self.sign_fill(value) } else { self.zero(ty) };
        let magnitude = self.with_sign(value, sign);
        let zeros = self.resize(false, self.unary(Intrinsic::Ctlz, magnitude), Type::I32);
        let dropped = self.smax(self.sub(self.int(Type::I32, (width - kept).into()), zeros), 0);
        let upper = self.lshr(magnitude, self.zext(dropped, ty));
        let is_inexact = self.compare(Predicate::Ne, self.shl(upper, self.zext(dropped, ty)), magnitude);
        let short = Type::int(converted_width(kept));
        let odd = self.or(self.trunc(upper, short), self.zext(is_inexact, short));
        let unscaled = self.sitofp(self.with_sign(odd, self.trunc(sign, short)), to);
        let format = to.float_format().expect("a float");
        let exponent = self.add(self.umin(dropped, format.max_exponent()), format.max_exponent());
        let bits = Type::int(format.bits());
        let mut factor = self.shl(self.zext(exponent, bits), format.bits() - 1 - format.exponent_bits());
        if format == FloatFormat::X87 {
            factor = self.or(factor, Int::one_bit(80, 63));
        }
        self.fmul(unscaled, self.bitcast(factor, to))
    }

    fn float_to_int(&self, opcode: Opcode, value: Val, to: Type) -> Val {
        let (is_signed, width) = (opcode == Opcode::FpToSi, self.bits(to));
        // Every finite `half` fits, and the library's routines raise `inexact` for no reason.
        if value.ty == HALF && width > 64 {
            return self.resize(is_signed, self.cast(opcode, value, Type::I64), to);
        }
        if self.bits(value.ty) == 16 {
            return self.cast(opcode, self.as_single(value), to);
        }
        if width > 128 {
            return self.float_to_limbs(value, to);
        }
        if converted_width(width) != width || to == Type::I32 && value.ty != QUAD {
            let wider = self.fptosi(value, self.with_bits(to, converted_width(width + 1)));
            return self.apply(Opcode::Trunc.into(), if is_signed { Flags::NSW } else { Flags::NUW }, to, &[wider]);
        }
        if to == I128 || value.ty == QUAD {
            let name = format!("__fix{}{}{}", if is_signed { "" } else { "uns" }, mode(value.ty), mode(to));
            return self.call_library(&name, to, &[value]);
        }
        if to.is_vector() && width == 64 {
            return self.lane_by_lane(opcode, value, to);
        }
        let (limit, top) = (self.power_of_two(value.ty, width - 1), Int::signed_min(width));
        let is_large = self.compare(Predicate::FOge, value, limit);
        if self.is_strict || to.is_vector() {
            // One conversion, and a subtraction that is exact: nothing raises an exception that should not be.
            let reduced = self.fsub(value, self.select(is_large, limit, self.zero(value.ty)));
            return self.xor(self.fptosi(reduced, to), self.select(is_large, top, self.zero(to)));
        }
        self.select(is_large, self.xor(self.fptosi(self.fsub(value, limit), to), top), self.fptosi(value, to))
    }

    /// Shifts the significand by the exponent. The integer is wider than any float.
    fn float_to_limbs(&self, value: Val, to: Type) -> Val {
        let format = value.ty.float_format().expect("a float");
        let (bits, fraction) = (self.float_bits(value), format.precision() - 1);
        let field = self.trunc(self.lshr(bits, format.bits() - 1 - format.exponent_bits()), Type::I32);
        let exponent = self.sub(self.and(field, (1 << format.exponent_bits()) - 1), format.max_exponent());
        let leading = Int::one_bit(format.bits(), fraction);
        let significand = self.or(self.and(bits, leading.add_i64(-1)), leading);
        let left = self.sub(exponent, fraction);
        let right = self.smin(self.smax(self.negate(left), 0), fraction + 1);
        let whole = self.zext(self.lshr(significand, self.zext(right, bits.ty)), to);
        self.with_sign(self.shl(whole, self.zext(self.smax(left, 0), to)), self.sext(self.sign_fill(bits), to))
    }

    /// `fptosi.sat` or `fptoui.sat`. The bounds are powers of two, which every format has exactly or not at all.
    pub fn saturate(&self, is_signed: bool, value: Val, to: Type) -> Val {
        let width = self.bits(to);
        let limit = self.power_of_two(value.ty, width - u32::from(is_signed));
        let is_too_large = self.compare(Predicate::FOge, value, limit);
        if !is_signed {
            let within = self.select(is_too_large, -1, self.cast(Opcode::FpToUi, value, to));
            return self.select(self.compare(Predicate::FOgt, value, 0.0), within, self.zero(to));
        }
        let is_too_small = self.compare(Predicate::FOle, value, self.unary(Opcode::FNeg, limit));
        let below = self.select(is_too_large, Int::signed_max(width), self.fptosi(value, to));
        let within = self.select(is_too_small, Int::signed_min(width), below);
        self.select(self.compare(Predicate::FUno, value, value), 0, within)
    }
}
