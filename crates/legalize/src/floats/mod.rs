//! Float operations that the processor lacks, and formats that it lacks.
//!
//! `half` and `bfloat` are computed in `float`, which has more than twice their precision, so that rounding twice gives
//! what rounding once would. `fp128` is computed by the runtime library.

mod classes;
mod conversions;
mod library;
mod strict;

use sloyd_ir::{Flags, FloatFormat, Int, Intrinsic, Opcode, Predicate, Type};

pub use library::math_function;

use crate::build::{Op, Operand};
use crate::driver::Legalizer;
use crate::forms::is_vector_float;
use crate::value::{Val, Vals};

pub const HALF: Type = Type::float(FloatFormat::Half);
pub const QUAD: Type = Type::float(FloatFormat::Quad);

impl Legalizer<'_, '_> {
    /// Lowers an operation that is no cast, and whose first operand is a float or a vector of them.
    pub fn lower_float(&self, op: Op, flags: Flags, ty: Type, operands: &[Val]) -> Val {
        use Intrinsic::*;
        let (a, width) = (operands[0], self.bits(operands[0].ty));
        let with_flags = |op: Op, operands: &[Val]| self.apply(op, flags, ty, operands);
        match op {
            Op::Inst(Opcode::FNeg) => self.bitcast(self.xor(self.float_bits(a), Int::signed_min(width)), ty),
            Op::Intrinsic(Fabs) => self.bitcast(self.and(self.float_bits(a), Int::signed_max(width)), ty),
            Op::Intrinsic(Copysign) if width == 80 => {
                let magnitude = self.unary(Fabs, a);
                self.select(
                    self.is_negative(self.float_bits(operands[1])),
                    self.unary(Opcode::FNeg, magnitude),
                    magnitude,
                )
            }
            Op::Intrinsic(Copysign) => {
                let sign = self.and(self.float_bits(operands[1]), Int::signed_min(width));
                self.bitcast(self.or(self.and(self.float_bits(a), Int::signed_max(width)), sign), ty)
            }
            Op::Intrinsic(Fmuladd) if self.is_native(Fma.into(), ty, operands) => with_flags(Fma.into(), operands),
            Op::Intrinsic(Fmuladd) => {
                let product = with_flags(Opcode::FMul.into(), &operands[..2]);
                with_flags(Opcode::FAdd.into(), &[product, operands[2]])
            }
            Op::Intrinsic(Fma) if width == 16 => self.short_fused_multiply_add(operands),
            _ if width == 16 => {
                let widen = |&value: &Val| if value.ty == a.ty { self.as_single(value) } else { value };
                let wide: Vals = operands.iter().map(widen).collect();
                if ty == a.ty {
                    self.fptrunc(self.apply(op, flags, wide[0].ty, &wide), ty)
                } else {
                    with_flags(op, &wide)
                }
            }
            Op::Intrinsic(Canonicalize) => self.fmul(a, 1.0),
            Op::Intrinsic(intrinsic @ (FptosiSat | FptouiSat)) => self.saturate(intrinsic == FptosiSat, a, ty),
            Op::Intrinsic(intrinsic @ (Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum)) => {
                self.extremum(intrinsic, flags, a, operands[1])
            }
            Op::Intrinsic(Round) if !self.is_strict && self.is_native(Trunc.into(), ty, operands) => {
                // Adding a half would round the float just below a half up to one.
                let below_half = self.bitcast(self.sub(self.float_bits(0.5.of_type(self, ty)), 1), ty);
                self.unary(Trunc, self.fadd(a, self.binary(Copysign, below_half, a)))
            }
            _ if ty.is_vector() => self.unroll(op, flags, ty, operands),
            Op::Compare(predicate) => self.compare_quads(predicate, a, operands[1]),
            _ => self.call_float_routine(op, ty, operands),
        }
    }

    pub fn float_bits(&self, value: Val) -> Val {
        self.bitcast(value, self.with_bits(value.ty, self.bits(value.ty)))
    }

    /// A `half` or a `bfloat` as a `float`, and any other format as it is.
    pub fn as_single(&self, value: Val) -> Val {
        if self.bits(value.ty) == 16 { self.fpext(value, self.cx.with_scalar(value.ty, Type::FLOAT)) } else { value }
    }

    /// The product is exact in `double`. Knuth's TwoSum gives the error of the sum, by which that is rounded to odd.
    fn short_fused_multiply_add(&self, operands: &[Val]) -> Val {
        let ty = operands[0].ty;
        let [a, b, addend] = [0, 1, 2].map(|index| self.fpext(operands[index], self.cx.with_scalar(ty, Type::DOUBLE)));
        let product = self.fmul(a, b);
        let sum = self.fadd(product, addend);
        let taken = self.fsub(sum, product);
        let error = self.fadd(self.fsub(product, self.fsub(sum, taken)), self.fsub(addend, taken));
        let is_too_large = self.is_negative(self.xor(self.float_bits(error), self.float_bits(sum)));
        self.fptrunc(self.round_to_odd(sum, self.compare(Predicate::FOne, error, 0.0), is_too_large), ty)
    }

    /// Of the two floats around an exact result, the one whose last bit is set. Rounding that to a format with at least
    /// two bits fewer gives what rounding the exact result would.
    pub fn round_to_odd(&self, rounded: Val, is_inexact: Val, is_too_large: Val) -> Val {
        let bits = self.float_bits(rounded);
        let odd = self.or(self.add(bits, self.sext(is_too_large, bits.ty)), 1);
        self.bitcast(self.select(is_inexact, odd, bits), rounded.ty)
    }

    /// All the families order -0 below +0. They differ in whether a NaN wins.
    fn extremum(&self, intrinsic: Intrinsic, flags: Flags, mut a: Val, mut b: Val) -> Val {
        use Intrinsic::{Maximum, Minimum, Minimumnum, Minnum};
        let is_minimum = matches!(intrinsic, Minnum | Minimum | Minimumnum);
        let predicate = if is_minimum { Predicate::FOlt } else { Predicate::FOgt };
        let constant = |value: Val| self.cx.as_float(self.cx.splat_value(value.as_const()?)?).filter(|c| !c.is_nan());
        if constant(a).is_some() {
            (a, b) = (b, a);
        }
        // Where there is a NaN or a tie, this gives the second.
        let choose = |first: Val, second: Val| self.select(self.compare(predicate, first, second), first, second);
        let is_nan = |value: Val| self.compare(Predicate::FUno, value, value);
        let nan_wins = matches!(intrinsic, Minimum | Maximum);
        let ignores_ties = flags.contains(Flags::NSZ) || constant(b).is_some_and(|known| !known.is_zero());
        let mut result = choose(a, b);
        if !ignores_ties {
            result = self.break_ties(is_minimum, a, b, result);
        }
        match nan_wins {
            _ if flags.contains(Flags::NNAN) => result,
            true => self.select(is_nan(a), a, result),
            false if constant(b).is_some() => result,
            false => self.select(is_nan(b), a, result),
        }
    }

    /// Gives `chosen` the right sign where it is `b` for being equal to `a`, from which it differs at most in that.
    fn break_ties(&self, is_minimum: bool, a: Val, b: Val, chosen: Val) -> Val {
        if is_vector_float(a.ty) {
            // As lanes, the scalars stay in their registers.
            let [a, b, chosen] = [a, b, chosen].map(|value| self.insert(self.poison(self.vector(a.ty, 2)), value, 0));
            return self.extract(self.break_ties(is_minimum, a, b, chosen), 0);
        }
        let [first, bits] = [a, chosen].map(|value| self.float_bits(value));
        let is_tied = self.sext(self.compare(Predicate::FOeq, a, b), bits.ty);
        let merged = match is_minimum {
            true => self.or(bits, self.and(is_tied, first)),
            false => self.and(bits, self.not(self.and(is_tied, self.not(first)))),
        };
        self.bitcast(merged, a.ty)
    }

    /// `powi`. A constant exponent gives a chain of squarings.
    pub fn integer_power(&self, base: Val, exponent: Val) -> Val {
        let ty = base.ty;
        if self.bits(ty) == 16 {
            return self.fptrunc(self.integer_power(self.as_single(base), exponent), ty);
        }
        let Some(known) = self.as_int(exponent).and_then(|known| known.to_i64()).filter(|_| !self.is_strict) else {
            return self.call_power(base, exponent);
        };
        let (mut rest, mut square, mut product) = (known.unsigned_abs(), base, None);
        while rest != 0 {
            if rest & 1 != 0 {
                product = Some(product.map_or(square, |product| self.fmul(product, square)));
            }
            (rest, square) = (rest >> 1, self.fmul(square, square));
        }
        let one = 1.0.of_type(self, ty);
        let product = product.unwrap_or(one);
        if known < 0 { self.binary(Opcode::FDiv, one, product) } else { product }
    }
}
