//! Fixed-width integers of any width.
//!
//! An [`Int`] is a bit pattern: operations, not values, are signed or unsigned. Up to 64 bits it is
//! one inline word and nothing allocates. Binary operations need operands of equal width.

mod arithmetic;
mod bits;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigUint;

/// An integer of `width` bits. Bits above the width are always zero.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Int {
    width: u32,
    /// The least significant word, which operations on narrow integers read without a test.
    low: u64,
    /// Present for more than 64 bits.
    wide: Option<Box<Words>>,
}

/// All the words of a wide integer, the least significant first. Behind a thin pointer, to keep an [`Int`] small.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Words(Box<[u64]>);

/// A view for operations that treat the two sizes differently.
enum Storage<'a> {
    Narrow(u64),
    Wide(&'a [u64]),
}

/// What code for wide integers is given. A reference to the [`Int`] itself would keep narrow ones out of registers.
#[derive(Clone, Copy)]
struct View<'a> {
    low: u64,
    wide: Option<&'a Words>,
}

impl View<'_> {
    /// A word of the zero-extended value.
    #[inline(always)]
    fn word(self, index: usize) -> u64 {
        if index == 0 { self.low } else { self.wide.and_then(|words| words.0.get(index)).copied().unwrap_or(0) }
    }
}

/// The bits of the most significant word that a value of this width uses.
#[inline]
const fn top_word_mask(width: u32) -> u64 {
    u64::MAX >> (width.wrapping_neg() % 64)
}

impl Int {
    /// The low `width` bits of `value`, zero-extended. The width must not be zero.
    #[inline]
    pub fn new(width: u32, value: u64) -> Self {
        debug_assert!(width > 0);
        Self::from_fn(width, move |index| if index == 0 { value } else { 0 })
    }

    #[inline]
    const fn narrow(width: u32, value: u64) -> Self {
        Self { width, low: value & top_word_mask(width), wide: None }
    }

    /// Builds a value from its words, asked for in order from the least significant.
    #[inline(always)]
    fn from_fn(width: u32, mut word: impl FnMut(usize) -> u64) -> Self {
        if width <= 64 {
            return Self::narrow(width, word(0));
        }
        let words = Self::wide_words(width, &mut { word });
        Self { width, low: words.0[0], wide: Some(words) }
    }

    #[cold]
    #[inline(never)]
    fn wide_words(width: u32, word: &mut dyn FnMut(usize) -> u64) -> Box<Words> {
        let mut words: Box<[u64]> = (0..width.div_ceil(64) as usize).map(word).collect();
        words[words.len() - 1] &= top_word_mask(width);
        Box::new(Words(words))
    }

    #[inline(always)]
    fn storage(&self) -> Storage<'_> {
        self.wide.as_ref().map_or(Storage::Narrow(self.low), |words| Storage::Wide(&words.0))
    }

    #[inline(always)]
    fn view(&self) -> View<'_> {
        View { low: self.low, wide: self.wide.as_deref() }
    }

    /// `value`, sign-extended or truncated.
    #[inline]
    pub fn from_i64(width: u32, value: i64) -> Self {
        Self::from_fn(width, move |index| if index == 0 { value as u64 } else { (value >> 63) as u64 })
    }

    /// `value`, zero-extended or truncated.
    pub fn from_u128(width: u32, value: u128) -> Self {
        Self::from_words(width, &[value as u64, (value >> 64) as u64])
    }

    #[inline]
    pub fn from_bool(value: bool) -> Self {
        Self::narrow(1, value.into())
    }

    /// From words with the least significant first, zero-extended or truncated.
    pub fn from_words(width: u32, words: &[u64]) -> Self {
        Self::from_fn(width, |index| words.get(index).copied().unwrap_or(0))
    }

    /// Decimal digits after an optional `-`. A number that does not fit wraps.
    pub fn parse_decimal(width: u32, text: &[u8]) -> Option<Self> {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
            return None;
        }
        let magnitude = if width <= 64 {
            let append = |sum: u64, digit: &u8| sum.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            Self::narrow(width, digits.iter().fold(0, append))
        } else {
            Self::from_big(width, &BigUint::parse_bytes(digits, 10)?)
        };
        Some(if digits.len() < text.len() { magnitude.neg() } else { magnitude })
    }

    /// Unsigned digits in a radix from 2 to 36. A number that does not fit wraps.
    pub fn parse_radix(width: u32, digits: &[u8], radix: u32) -> Option<Self> {
        let number = BigUint::parse_bytes(digits, radix).filter(|_| digits.iter().all(u8::is_ascii_alphanumeric))?;
        Some(Self::from_big(width, &number))
    }

    fn from_big(width: u32, value: &BigUint) -> Self {
        Self::from_words(width, &value.to_u64_digits())
    }

    fn to_big(&self) -> BigUint {
        BigUint::new(self.words().iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect())
    }

    #[inline]
    pub fn zero(width: u32) -> Self {
        Self::new(width, 0)
    }

    #[inline]
    pub fn one(width: u32) -> Self {
        Self::new(width, 1)
    }

    #[inline]
    pub fn all_ones(width: u32) -> Self {
        Self::from_i64(width, -1)
    }

    /// The most negative value, which is also the mask of the sign bit.
    #[inline]
    pub fn signed_min(width: u32) -> Self {
        Self::one_bit(width, width - 1)
    }

    #[inline]
    pub fn signed_max(width: u32) -> Self {
        Self::low_mask(width, width - 1)
    }

    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The bits, least significant word first.
    #[inline]
    pub fn words(&self) -> &[u64] {
        self.wide.as_ref().map_or(std::slice::from_ref(&self.low), |words| &words.0)
    }

    #[inline]
    pub fn low_u64(&self) -> u64 {
        self.low
    }

    pub fn low_u128(&self) -> u128 {
        u128::from(self.low) | u128::from(self.view().word(1)) << 64
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        match self.storage() {
            Storage::Narrow(word) => Some(word),
            Storage::Wide(words) => words[1..].iter().all(|&word| word == 0).then_some(words[0]),
        }
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.storage() {
            Storage::Narrow(word) => Some(((word << (64 - self.width)) as i64) >> (64 - self.width)),
            Storage::Wide(words) => Self::signed_low_word(self.width, words),
        }
    }

    #[cold]
    fn signed_low_word(width: u32, words: &[u64]) -> Option<i64> {
        let (sign, last) = ((words[0] as i64 >> 63) as u64, words.len() - 1);
        (words[1..last].iter().all(|&word| word == sign) && words[last] == sign & top_word_mask(width))
            .then_some(words[0] as i64)
    }

    /// The unsigned value, or `limit` if that is smaller: for shift amounts and indices.
    #[inline]
    pub fn clamp_to(&self, limit: u32) -> u32 {
        self.to_u64().map_or(limit, |value| value.min(limit.into()) as u32)
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_u64() == Some(0)
    }

    #[inline]
    pub fn is_one(&self) -> bool {
        self.to_u64() == Some(1)
    }

    #[inline]
    pub fn is_all_ones(&self) -> bool {
        self.to_i64() == Some(-1)
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        let top = self.wide.as_ref().map_or(self.low, |words| words.0[words.0.len() - 1]);
        top >> ((self.width - 1) % 64) & 1 == 1
    }

    /// Greater than zero, as a signed number.
    #[inline]
    pub fn is_positive(&self) -> bool {
        !self.is_negative() && !self.is_zero()
    }

    #[inline]
    pub fn is_signed_min(&self) -> bool {
        self.trailing_zeros() == self.width - 1
    }

    #[inline]
    pub fn is_signed_max(&self) -> bool {
        !self.is_negative() && self.trailing_ones() == self.width - 1
    }

    /// Zero-extends; a smaller width truncates.
    #[inline]
    pub fn zext(&self, width: u32) -> Self {
        let source = self.view();
        Self::from_fn(width, move |index| source.word(index))
    }

    /// Sign-extends; a smaller width truncates.
    #[inline]
    pub fn sext(&self, width: u32) -> Self {
        let (source, own, sign) = (self.view(), self.width, if self.is_negative() { u64::MAX } else { 0 });
        Self::from_fn(width, move |index| source.word(index) | sign & !bits::low_mask_word(own, index))
    }

    #[inline]
    pub fn trunc(&self, width: u32) -> Self {
        debug_assert!(width <= self.width);
        self.zext(width)
    }

    #[inline]
    pub fn cmp_unsigned(&self, other: &Self) -> Ordering {
        debug_assert_eq!(self.width, other.width);
        match (self.storage(), other.storage()) {
            (Storage::Wide(left), Storage::Wide(right)) => left.iter().rev().cmp(right.iter().rev()),
            _ => self.low.cmp(&other.low),
        }
    }

    #[inline]
    pub fn cmp_signed(&self, other: &Self) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then_with(|| self.cmp_unsigned(other))
    }

    /// The outcome of an integer predicate.
    #[inline]
    pub fn compare(&self, predicate: crate::Predicate, other: &Self) -> bool {
        use crate::Predicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        let order = if predicate.is_signed() { self.cmp_signed(other) } else { self.cmp_unsigned(other) };
        match predicate {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Ugt | Sgt => order.is_gt(),
            Uge | Sge => order.is_ge(),
            Ult | Slt => order.is_lt(),
            Ule | Sle => order.is_le(),
            _ => unreachable!("{predicate} compares floats"),
        }
    }

    pub fn to_unsigned_string(&self) -> String {
        self.to_u64().map_or_else(|| self.to_big().to_string(), |value| value.to_string())
    }
}

macro_rules! orderings {
    ($($order:ident: $lt:ident $le:ident $gt:ident $ge:ident $min:ident $max:ident;)*) => {
        impl Int {$(
            #[inline]
            pub fn $lt(&self, other: &Self) -> bool { self.$order(other).is_lt() }
            #[inline]
            pub fn $le(&self, other: &Self) -> bool { self.$order(other).is_le() }
            #[inline]
            pub fn $gt(&self, other: &Self) -> bool { self.$order(other).is_gt() }
            #[inline]
            pub fn $ge(&self, other: &Self) -> bool { self.$order(other).is_ge() }
            #[inline]
            pub fn $min(&self, other: &Self) -> Self { if self.$le(other) { self } else { other }.clone() }
            #[inline]
            pub fn $max(&self, other: &Self) -> Self { if self.$ge(other) { self } else { other }.clone() }
        )*}
    };
}

orderings! {
    cmp_unsigned: ult ule ugt uge umin umax;
    cmp_signed: slt sle sgt sge smin smax;
}

/// Signed decimal.
impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_i64() {
            Some(value) => value.fmt(f),
            None => f.pad_integral(!self.is_negative(), "", &self.abs().to_unsigned_string()),
        }
    }
}

impl fmt::UpperHex for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::UpperHex::fmt(&self.to_big(), f)
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {self}", self.width)
    }
}
