//! Bits of an integer that are known to be clear or set, and how operations carry that knowledge along.
//!
//! A transfer function speaks only of results that are not poison. Where there are none, it may say anything.

use sloyd_ir::{Flags, Int, Opcode};

/// Shift amounts are tried one by one up to this many.
const MAX_SHIFT_AMOUNTS: u32 = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownBits {
    pub zeros: Int,
    pub ones: Int,
}

impl KnownBits {
    #[inline]
    pub fn unknown(width: u32) -> Self {
        Self { zeros: Int::zero(width), ones: Int::zero(width) }
    }

    #[inline]
    pub fn constant(value: Int) -> Self {
        Self { zeros: value.not(), ones: value }
    }

    /// The bits that all numbers from `low` to `high`, unsigned, have in common.
    pub fn between(low: &Int, high: &Int) -> Self {
        let common = Int::high_mask(low.width(), low.xor(high).leading_zeros());
        Self { zeros: common.and_not(low), ones: common.and(low) }
    }

    pub fn at_most(high: &Int) -> Self {
        Self::between(&Int::zero(high.width()), high)
    }

    #[inline]
    pub fn width(&self) -> u32 {
        self.zeros.width()
    }

    /// The bits that are known either way.
    #[inline]
    pub fn mask(&self) -> Int {
        self.zeros.or(&self.ones)
    }

    #[inline]
    pub fn is_unknown(&self) -> bool {
        self.zeros.is_zero() && self.ones.is_zero()
    }

    /// Whether no value fits, as happens in dead code and for poison.
    #[inline]
    pub fn is_contradictory(&self) -> bool {
        self.zeros.intersects(&self.ones)
    }

    #[inline]
    pub fn as_constant(&self) -> Option<&Int> {
        self.mask().is_all_ones().then_some(&self.ones)
    }

    pub fn admits(&self, value: &Int) -> bool {
        !value.intersects(&self.zeros) && self.ones.is_subset_of(value)
    }

    #[inline]
    pub fn is_non_negative(&self) -> bool {
        self.zeros.is_negative()
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        self.ones.is_negative()
    }

    pub fn umin(&self) -> Int {
        self.ones.clone()
    }

    pub fn umax(&self) -> Int {
        self.zeros.not()
    }

    pub fn smin(&self) -> Int {
        self.ones.with_bit(self.width() - 1, !self.is_non_negative())
    }

    pub fn smax(&self) -> Int {
        self.zeros.not().with_bit(self.width() - 1, self.is_negative())
    }

    /// The least number of leading zeros.
    pub fn leading_zeros(&self) -> u32 {
        self.zeros.leading_ones()
    }

    /// The least number of trailing zeros.
    pub fn trailing_zeros(&self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// The least number of leading bits that are alike.
    pub fn sign_bits(&self) -> u32 {
        self.zeros.leading_ones().max(self.ones.leading_ones()).max(1)
    }

    /// What is known of a value that is one or the other.
    #[inline]
    pub fn either(&self, other: &Self) -> Self {
        Self { zeros: self.zeros.and(&other.zeros), ones: self.ones.and(&other.ones) }
    }

    /// What is known of a value of which both are true.
    #[inline]
    pub fn both(&self, other: &Self) -> Self {
        Self { zeros: self.zeros.or(&other.zeros), ones: self.ones.or(&other.ones) }
    }

    #[must_use]
    pub fn with_sign(mut self, negative: bool) -> Self {
        let side = if negative { &mut self.ones } else { &mut self.zeros };
        *side = side.with_bit(side.width() - 1, true);
        self
    }

    #[must_use]
    pub fn with_high_zeros(self, count: u32) -> Self {
        Self { zeros: self.zeros.or(&Int::high_mask(self.width(), count.min(self.width()))), ..self }
    }

    #[must_use]
    pub fn with_low_zeros(self, count: u32) -> Self {
        Self { zeros: self.zeros.or(&Int::low_mask(self.width(), count.min(self.width()))), ..self }
    }

    /// Applies an operation that only moves, copies or drops bits.
    #[inline]
    pub fn map(&self, rearrange: impl Fn(&Int) -> Int) -> Self {
        Self { zeros: rearrange(&self.zeros), ones: rearrange(&self.ones) }
    }

    pub fn not(&self) -> Self {
        Self { zeros: self.ones.clone(), ones: self.zeros.clone() }
    }

    /// Zero-extends, or truncates.
    pub fn zext(&self, width: u32) -> Self {
        self.map(|bits| bits.zext(width)).with_high_zeros(width.saturating_sub(self.width()))
    }

    /// Sign-extends, or truncates.
    pub fn sext(&self, width: u32) -> Self {
        self.map(|bits| bits.sext(width))
    }

    /// The result of an integer binary operation.
    pub fn binary(&self, opcode: Opcode, flags: Flags, other: &Self) -> Self {
        match opcode {
            Opcode::And => Self { zeros: self.zeros.or(&other.zeros), ones: self.ones.and(&other.ones) },
            Opcode::Or => Self { zeros: self.zeros.and(&other.zeros), ones: self.ones.or(&other.ones) },
            Opcode::Xor => {
                let known = self.mask().and(&other.mask());
                let value = self.ones.xor(&other.ones);
                Self { zeros: known.and_not(&value), ones: known.and(&value) }
            }
            Opcode::Add | Opcode::Sub | Opcode::Mul if self.is_unknown() && other.is_unknown() => self.clone(),
            Opcode::Add | Opcode::Sub => self.sum(opcode == Opcode::Sub, flags, other),
            Opcode::Mul => self.product(flags, other),
            Opcode::Shl | Opcode::LShr | Opcode::AShr => self.shifted(opcode, flags, other),
            Opcode::UDiv | Opcode::SDiv => self.quotient(opcode == Opcode::SDiv, flags, other),
            Opcode::URem | Opcode::SRem => self.remainder(opcode == Opcode::SRem, other),
            _ => Self::unknown(self.width()),
        }
    }

    /// A carry into a position is known where the least and the greatest sums agree on it.
    fn add_with_carry(&self, other: &Self, carry: bool) -> Self {
        let carries = |a: &Int, b: &Int| a.add(b).add_i64(carry.into()).xor(a).xor(b);
        let least = carries(&self.ones, &other.ones);
        let greatest = carries(&self.umax(), &other.umax());
        let known = self.mask().and(&other.mask()).and_not(&least.xor(&greatest));
        let value = self.ones.xor(&other.ones).xor(&least);
        Self { zeros: known.and_not(&value), ones: known.and(&value) }
    }

    fn sum(&self, subtract: bool, flags: Flags, other: &Self) -> Self {
        if self.is_unknown() && other.is_unknown() {
            return self.clone();
        }
        let mut known =
            if subtract { self.add_with_carry(&other.not(), true) } else { self.add_with_carry(other, false) };
        if flags.contains(Flags::NUW) {
            known = known.both(&if subtract {
                Self::at_most(&self.umax().usub_sat(&other.ones))
            } else {
                Self::between(&self.ones.uadd_sat(&other.ones), &Int::all_ones(self.width()))
            });
        }
        if flags.contains(Flags::NSW) {
            known = known.both(&if subtract {
                Self::between(&self.smin().ssub_sat(&other.smax()), &self.smax().ssub_sat(&other.smin()))
            } else {
                Self::between(&self.smin().sadd_sat(&other.smin()), &self.smax().sadd_sat(&other.smax()))
            });
        }
        known
    }

    /// Each factor is a power of two times a number whose low bits are known, and so is the product.
    fn product(&self, flags: Flags, other: &Self) -> Self {
        let width = self.width();
        let significant = |factor: &Self| factor.mask().trailing_ones() - factor.trailing_zeros();
        let low = self.trailing_zeros() + other.trailing_zeros() + significant(self).min(significant(other));
        let mask = Int::low_mask(width, low.min(width));
        let value = self.ones.mul(&other.ones);
        let known = Self { zeros: mask.and_not(&value), ones: mask.and(&value) };
        let known = known.with_high_zeros(self.umax().umul_sat(&other.umax()).leading_zeros());
        let is_positive = |factor: &Self| factor.is_non_negative() && !factor.ones.is_zero();
        if !flags.contains(Flags::NSW) {
            known
        } else if self.is_non_negative() && other.is_non_negative() || self.is_negative() && other.is_negative() {
            known.with_sign(false)
        } else if self.is_negative() && is_positive(other) || other.is_negative() && is_positive(self) {
            known.with_sign(true)
        } else {
            known
        }
    }

    /// The result of a shift by an amount less than the width.
    pub fn shifted_by(&self, opcode: Opcode, flags: Flags, amount: u32) -> Self {
        match opcode {
            Opcode::LShr => self.map(|bits| bits.lshr(amount)).with_high_zeros(amount),
            Opcode::AShr => self.map(|bits| bits.ashr(amount)),
            _ => {
                let known = self.map(|bits| bits.shl(amount)).with_low_zeros(amount);
                let lost = Int::high_mask(self.width(), amount + 1);
                if !flags.contains(Flags::NSW) {
                    known
                } else if self.zeros.intersects(&lost) || flags.contains(Flags::NUW) && amount > 0 {
                    known.with_sign(false)
                } else if self.ones.intersects(&lost) {
                    known.with_sign(true)
                } else {
                    known
                }
            }
        }
    }

    fn shifted(&self, opcode: Opcode, flags: Flags, amount: &Self) -> Self {
        let width = self.width();
        let least = amount.ones.clamp_to(width);
        let mut most = amount.umax().clamp_to(width - 1);
        if flags.contains(Flags::NUW) {
            most = most.min(self.ones.leading_zeros());
        }
        if flags.contains(Flags::EXACT) {
            most = most.min(self.ones.trailing_zeros());
        }
        if least > most {
            return Self::constant(Int::zero(width));
        }
        if least == most && amount.as_constant().is_some() {
            return self.shifted_by(opcode, flags, least);
        }
        if self.is_unknown() || most - least >= MAX_SHIFT_AMOUNTS {
            return Self::unknown(width).shifted_by(opcode, flags, least);
        }
        // The extremes come first, since they have the least in common.
        let amounts = [most].into_iter().chain(least..most).filter(|&by| amount.admits(&Int::new(width, by.into())));
        let mut results = amounts.map(|by| self.shifted_by(opcode, flags, by));
        let Some(first) = results.next() else { return Self::constant(Int::zero(width)) };
        let common =
            results.try_fold(first, |common, next| Some(common.either(&next)).filter(|both| !both.is_unknown()));
        common.unwrap_or_else(|| Self::unknown(width))
    }

    fn quotient(&self, signed: bool, flags: Flags, divisor: &Self) -> Self {
        let width = self.width();
        let mut known = if !signed || self.is_non_negative() && divisor.is_non_negative() {
            Self::at_most(&self.umax().udiv(&divisor.ones.umax(&Int::one(width))))
        } else if self.is_negative() && divisor.is_negative() {
            Self::unknown(width).with_sign(false)
        } else {
            Self::unknown(width)
        };
        if flags.contains(Flags::EXACT) {
            known = known.with_low_zeros(self.trailing_zeros().saturating_sub(divisor.ones.trailing_zeros()));
            known.ones = known.ones.with_bit(0, self.ones.bit(0));
        }
        known
    }

    fn remainder(&self, signed: bool, divisor: &Self) -> Self {
        let low = Int::low_mask(self.width(), divisor.trailing_zeros());
        let known = self.map(|bits| bits.and(&low));
        let below_divisor = divisor.umax().add_i64(-1).leading_zeros();
        if !signed || self.is_non_negative() && divisor.is_non_negative() {
            return known.with_high_zeros(self.leading_zeros().max(below_divisor));
        }
        let is_pow2 = divisor.as_constant().is_some_and(Int::is_power_of_two);
        if self.is_non_negative() {
            known.with_high_zeros(self.leading_zeros().max(divisor.sign_bits()))
        } else if is_pow2 && low.is_subset_of(&self.zeros) {
            Self::constant(Int::zero(self.width()))
        } else if self.is_negative() && !known.ones.is_zero() {
            if is_pow2 { Self { ones: known.ones.or(&low.not()), ..known } } else { known.with_sign(true) }
        } else {
            known
        }
    }

    pub fn abs(&self, min_is_poison: bool) -> Self {
        let width = self.width();
        if self.is_non_negative() {
            return self.clone();
        }
        let negated = Self::constant(Int::zero(width)).sum(true, Flags::empty(), &self.clone().with_sign(true));
        let known = if self.is_negative() { negated } else { negated.either(&self.clone().with_sign(false)) };
        let avoids_min = min_is_poison || self.ones.intersects(&Int::signed_max(width));
        if avoids_min { known.with_sign(false) } else { known }
    }

    pub fn min_or_max(&self, other: &Self, signed: bool, is_max: bool) -> Self {
        let pick = |a: Int, b: Int| match (signed, is_max) {
            (false, false) => a.umin(&b),
            (false, true) => a.umax(&b),
            (true, false) => a.smin(&b),
            (true, true) => a.smax(&b),
        };
        let bounds = if signed {
            Self::between(&pick(self.smin(), other.smin()), &pick(self.smax(), other.smax()))
        } else {
            Self::between(&pick(self.umin(), other.umin()), &pick(self.umax(), other.umax()))
        };
        self.either(other).both(&bounds)
    }
}
