//! Division. By a constant it is a multiplication, after Granlund and Montgomery, *Division by Invariant Integers using
//! Multiplication*. Otherwise `i128` has routines in the runtime, and wider integers a restoring division, bit by bit.

use sloyd_ir::{Flags, Int, Intrinsic, Opcode, Predicate, Type};
use smallvec::smallvec;

use crate::build::{Op, Operand};
use crate::driver::Legalizer;
use crate::forms::I128;
use crate::value::Val;

/// Beyond this width, the multiplication is no shorter than the loop.
const MAX_MULTIPLIED_BITS: u32 = 256;

/// For dividends of `precision` bits, the quotient is the upper half of the product by the multiplier, shifted right.
/// The multiplier has up to one bit more than the divisor's type.
fn choose_multiplier(divisor: &Int, precision: u32) -> (Int, u32) {
    let width = divisor.width();
    let (wide, mut shift) = (2 * width + 1, divisor.add_i64(-1).active_bits());
    let (power, divisor) = (Int::one_bit(wide, width + shift), divisor.zext(wide));
    let mut low = power.udiv(&divisor);
    let mut high = power.add(&Int::one_bit(wide, width + shift - precision)).udiv(&divisor);
    while shift > 0 && low.lshr(1) != high.lshr(1) {
        (low, high, shift) = (low.lshr(1), high.lshr(1), shift - 1);
    }
    (high, shift)
}

/// The inverse of an odd number, modulo two to its width, by Newton's iteration.
fn inverse(odd: &Int) -> Int {
    let mut inverse = odd.clone();
    while !odd.mul(&inverse).is_one() {
        inverse = inverse.mul(&odd.mul(&inverse).neg().add_i64(2));
    }
    inverse
}

impl Legalizer<'_, '_> {
    /// Whether a vector can be divided by this without taking it apart.
    pub fn divides_vectors(&self, divisor: Val) -> bool {
        self.as_int(divisor).is_some_and(|known| known.is_power_of_two() || known.width() <= 32 && !known.is_zero())
    }

    pub fn divide(&self, op: Op, flags: Flags, operands: &[Val]) -> Val {
        let (dividend, divisor, ty) = (operands[0], operands[1], operands[0].ty);
        let is_signed = matches!(op, Op::Inst(Opcode::SDiv | Opcode::SRem));
        let is_remainder = matches!(op, Op::Inst(Opcode::URem | Opcode::SRem));
        let is_short =
            |known: &Int| known.is_power_of_two() || !known.is_zero() && known.width() <= MAX_MULTIPLIED_BITS;
        if let Some(known) = self.as_int(divisor).filter(is_short) {
            let quotient = match is_signed {
                false if is_remainder && known.is_power_of_two() => return self.and(dividend, known.add_i64(-1)),
                _ if flags.contains(Flags::EXACT) => self.divide_exactly(is_signed, dividend, &known),
                false => self.divide_unsigned(dividend, &known),
                true => self.divide_signed(dividend, &known),
            };
            return if is_remainder { self.sub(dividend, self.mul(quotient, divisor)) } else { quotient };
        }
        if ty == I128 {
            let name = [["__udivti3", "__umodti3"], ["__divti3", "__modti3"]];
            return self.call_library(name[usize::from(is_signed)][usize::from(is_remainder)], ty, operands);
        }
        let signs = [dividend, divisor].map(|value| if is_signed { self.sign_fill(value) } else { self.zero(ty) });
        let (quotient, remainder) =
            self.divide_by_loop(self.with_sign(dividend, signs[0]), self.with_sign(divisor, signs[1]));
        if is_remainder {
            self.with_sign(remainder, signs[0])
        } else {
            self.with_sign(quotient, self.xor(signs[0], signs[1]))
        }
    }

    fn divide_exactly(&self, is_signed: bool, dividend: Val, divisor: &Int) -> Val {
        let twos = divisor.trailing_zeros();
        if is_signed {
            self.mul(self.ashr(dividend, twos), inverse(&divisor.ashr(twos)))
        } else {
            self.mul(self.lshr(dividend, twos), inverse(&divisor.lshr(twos)))
        }
    }

    fn divide_unsigned(&self, dividend: Val, divisor: &Int) -> Val {
        let (ty, width) = (dividend.ty, divisor.width());
        if let Some(log) = divisor.exact_log2() {
            return self.lshr(dividend, log);
        }
        if divisor.is_negative() {
            return self.zext(self.compare(Predicate::Uge, dividend, divisor.clone()), ty);
        }
        let (mut multiplier, mut shift) = choose_multiplier(divisor, width);
        if !ty.is_vector() && width <= 32 && width + multiplier.active_bits() <= 64 {
            return self.multiply_in_word(false, dividend, &multiplier, width + shift);
        }
        let mut twos = 0;
        if multiplier.bit(width) && !divisor.bit(0) {
            twos = divisor.trailing_zeros();
            (multiplier, shift) = choose_multiplier(&divisor.lshr(twos), width - twos);
        }
        let high = self.high_product(false, self.lshr(dividend, twos), multiplier.trunc(width).of_type(self, ty));
        if !multiplier.bit(width) {
            return self.lshr(high, shift);
        }
        // The multiplier's extra bit adds the dividend. Halving first keeps that sum from overflowing.
        self.lshr(self.add(self.lshr(self.sub(dividend, high), 1), high), shift - 1)
    }

    /// The product shifted right, where all of it fits in a word.
    fn multiply_in_word(&self, is_signed: bool, dividend: Val, multiplier: &Int, shift: u32) -> Val {
        let word =
            if self.bits(dividend.ty) + multiplier.active_bits() <= 32 && shift < 32 { Type::I32 } else { Type::I64 };
        let product = self.mul(self.resize(is_signed, dividend, word), self.int(word, multiplier.low_u64() as i64));
        self.trunc(if is_signed { self.ashr(product, shift) } else { self.lshr(product, shift) }, dividend.ty)
    }

    fn divide_signed(&self, dividend: Val, divisor: &Int) -> Val {
        let (ty, width, magnitude) = (dividend.ty, divisor.width(), divisor.abs());
        let quotient = match magnitude.exact_log2() {
            Some(0) => dividend,
            Some(1) => self.ashr(self.add(dividend, self.lshr(dividend, width - 1)), 1),
            Some(log) => self.ashr(self.add(dividend, self.lshr(self.sign_fill(dividend), width - log)), log),
            None => {
                let (multiplier, shift) = choose_multiplier(&magnitude, width - 1);
                if !ty.is_vector() && width <= 32 {
                    let floor = self.multiply_in_word(true, dividend, &multiplier, width + shift);
                    let quotient = self.sub(floor, self.sign_fill(dividend));
                    return if divisor.is_negative() { self.negate(quotient) } else { quotient };
                }
                let mut high = self.high_product(true, dividend, multiplier.trunc(width).of_type(self, ty));
                if multiplier.bit(width - 1) {
                    high = self.add(high, dividend);
                }
                self.sub(self.ashr(high, shift), self.sign_fill(dividend))
            }
        };
        if divisor.is_negative() { self.negate(quotient) } else { quotient }
    }

    /// The unsigned quotient and remainder. The dividend's bits leave at the top as those of the quotient come in below.
    fn divide_by_loop(&self, dividend: Val, divisor: Val) -> (Val, Val) {
        let (ty, width) = (dividend.ty, self.bits(dividend.ty));
        let skipped = self.unary(Intrinsic::Ctlz, self.or(dividend, 1));
        let steps = self.sub(self.int(Type::I64, width.into()), self.trunc(skipped, Type::I64));
        let last = self.count_up(steps, &[self.shl(dividend, skipped), self.zero(ty)], |_, state| {
            let partial = self.funnel(Intrinsic::Fshl, state[1], state[0], 1);
            let fits = self.compare(Predicate::Uge, partial, divisor);
            let quotient = self.or(self.shl(state[0], 1), self.zext(fits, ty));
            smallvec![quotient, self.select(fits, self.sub(partial, divisor), partial)]
        });
        (last[0], last[1])
    }
}
