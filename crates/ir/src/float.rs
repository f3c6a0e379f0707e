//! Floating-point numbers in every format of the IR, computed in software so that the host never matters.
//!
//! Arithmetic rounds to nearest, ties to even. Binary operations need operands of one format.

use std::cmp::Ordering;
use std::fmt;

use rustc_apfloat::{Float as Soft, FloatConvert, Status, ieee, ppc};

pub use rustc_apfloat::Round;

use crate::{Int, Opcode, Predicate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FloatFormat {
    Half,
    BFloat,
    Single,
    Double,
    X87,
    Quad,
    PpcDoubleDouble,
}

/// Evaluates `$body` with `$soft` naming the soft-float type of a format.
macro_rules! with_type {
    ($format:expr, $soft:ident => $body:expr) => {
        with_type!($format, $soft => $body, ppc::DoubleDouble)
    };
    ($format:expr, $soft:ident => $body:expr, $pair:ty) => {
        match $format {
            FloatFormat::Half => { type $soft = ieee::Half; $body }
            FloatFormat::BFloat => { type $soft = ieee::BFloat; $body }
            FloatFormat::Single => { type $soft = ieee::Single; $body }
            FloatFormat::Double => { type $soft = ieee::Double; $body }
            FloatFormat::X87 => { type $soft = ieee::X87DoubleExtended; $body }
            FloatFormat::Quad => { type $soft = ieee::Quad; $body }
            FloatFormat::PpcDoubleDouble => { type $soft = $pair; $body }
        }
    };
}

/// Evaluates `$body` with each named [`Float`] rebound to its soft-float value.
macro_rules! with_values {
    ($first:ident = $value:expr $(, $other:ident)* => $body:expr) => {
        with_type!($value.format, F => {
            let $first = F::from_bits($value.bits);
            $(debug_assert_eq!($other.format, $value.format); let $other = F::from_bits($other.bits);)*
            $body
        })
    };
}

impl FloatFormat {
    pub const ALL: [Self; 7] =
        [Self::Half, Self::BFloat, Self::Single, Self::Double, Self::X87, Self::Quad, Self::PpcDoubleDouble];

    /// The name of the IR type.
    pub const fn name(self) -> &'static str {
        ["half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128"][self as usize]
    }

    pub const fn bits(self) -> u32 {
        [16, 16, 32, 64, 80, 128, 128][self as usize]
    }

    /// The bits of the significand, the leading one included.
    pub const fn precision(self) -> u32 {
        [11, 8, 24, 53, 64, 113, 106][self as usize]
    }

    pub const fn exponent_bits(self) -> u32 {
        [5, 8, 8, 11, 15, 15, 11][self as usize]
    }

    /// The exponent of the largest finite number.
    pub const fn max_exponent(self) -> i32 {
        (1 << (self.exponent_bits() - 1)) - 1
    }

    /// Whether the encoding is IEEE 754's: a sign, an exponent, and a fraction with an implicit leading bit.
    pub const fn is_ieee(self) -> bool {
        !matches!(self, Self::X87 | Self::PpcDoubleDouble)
    }
}

bitflags::bitflags! {
    /// A set of floating-point classes, numbered as in `llvm.is.fpclass` and `nofpclass`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FloatClass: u16 {
        const SIGNALING_NAN = 1 << 0;
        const QUIET_NAN = 1 << 1;
        const NEGATIVE_INFINITY = 1 << 2;
        const NEGATIVE_NORMAL = 1 << 3;
        const NEGATIVE_SUBNORMAL = 1 << 4;
        const NEGATIVE_ZERO = 1 << 5;
        const POSITIVE_ZERO = 1 << 6;
        const POSITIVE_SUBNORMAL = 1 << 7;
        const POSITIVE_NORMAL = 1 << 8;
        const POSITIVE_INFINITY = 1 << 9;
    }
}

impl FloatClass {
    pub const NAN: Self = Self::SIGNALING_NAN.union(Self::QUIET_NAN);
    pub const INFINITY: Self = Self::NEGATIVE_INFINITY.union(Self::POSITIVE_INFINITY);
    pub const NORMAL: Self = Self::NEGATIVE_NORMAL.union(Self::POSITIVE_NORMAL);
    pub const SUBNORMAL: Self = Self::NEGATIVE_SUBNORMAL.union(Self::POSITIVE_SUBNORMAL);
    pub const ZERO: Self = Self::NEGATIVE_ZERO.union(Self::POSITIVE_ZERO);
    /// Every class with the sign bit set, NaNs aside.
    pub const NEGATIVE: Self = Self::from_bits_retain(0x03c);
    /// Every class with the sign bit clear, NaNs aside.
    pub const POSITIVE: Self = Self::from_bits_retain(0x3c0);

    /// The classes of the negations of these classes' members.
    pub const fn negated(self) -> Self {
        Self::from_bits_retain(self.bits() & 3 | (self.bits() & 0x3fc).reverse_bits() >> 4)
    }
}

/// A floating-point bit pattern. Equality is that of the bits; see [`Float::compare`] for IEEE's.
///
/// A `ppc_fp128` has its more significant double in the low 64 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Float {
    format: FloatFormat,
    bits: u128,
}

impl Float {
    /// Ignores bits beyond the format's size.
    pub const fn from_bits(format: FloatFormat, bits: u128) -> Self {
        Self { format, bits: bits & u128::MAX >> (128 - format.bits()) }
    }

    pub const fn zero(format: FloatFormat) -> Self {
        Self { format, bits: 0 }
    }

    pub fn one(format: FloatFormat) -> Self {
        Self::from_int(format, &Int::one(2), false).0
    }

    pub fn infinity(format: FloatFormat) -> Self {
        Self { format, bits: with_type!(format, F => F::INFINITY.to_bits()) }
    }

    /// The positive quiet NaN with no payload.
    pub fn nan(format: FloatFormat) -> Self {
        Self { format, bits: with_type!(format, F => F::qnan(None).to_bits()) }
    }

    /// A positive NaN, if the payload fits below the quiet bit.
    pub fn nan_with_payload(format: FloatFormat, is_quiet: bool, payload: u128) -> Option<Self> {
        let precision = if format == FloatFormat::PpcDoubleDouble { FloatFormat::Double } else { format }.precision();
        let bits =
            with_type!(format, F => if is_quiet { F::qnan(Some(payload)) } else { F::snan(Some(payload)) }.to_bits());
        (payload >> (precision - 2) == 0).then_some(Self { format, bits })
    }

    /// The nearest number to a decimal or hexadecimal literal of C, unless it is too large or too small to have one.
    pub fn parse(format: FloatFormat, text: &str) -> Option<Self> {
        with_type!(format, F => {
            let read = F::from_str_r(text, Round::NearestTiesToEven).ok()?;
            let is_lost = read.status.contains(Status::OVERFLOW) || read.status != Status::OK && read.value.is_zero();
            (!is_lost).then(|| Self { format, bits: read.value.to_bits() })
        })
    }

    pub fn largest(format: FloatFormat) -> Self {
        Self { format, bits: with_type!(format, F => F::largest().to_bits()) }
    }

    pub fn smallest_normal(format: FloatFormat) -> Self {
        Self { format, bits: with_type!(format, F => F::smallest_normalized().to_bits()) }
    }

    /// The nearest number to an integer, and whether it is exact.
    pub fn from_int(format: FloatFormat, value: &Int, signed: bool) -> (Self, bool) {
        let negative = signed && value.is_negative();
        let magnitude = if negative { value.neg() } else { value.clone() };
        // Bits beyond the first 128 only matter to rounding by whether any is set.
        let dropped = magnitude.active_bits().saturating_sub(128);
        let leading = magnitude.lshr(dropped).low_u128() | u128::from(magnitude.trailing_zeros() < dropped);
        let (bits, exact) = with_type!(format, F => {
            let rounded = F::from_u128(leading);
            let scaled = if dropped == 0 { rounded.value } else { rounded.value.scalbn(dropped as i32) };
            (if negative { -scaled } else { scaled }.to_bits(), rounded.status == Status::OK && scaled.is_finite())
        });
        (Self { format, bits }, exact)
    }

    /// Rounds toward zero to an integer, if that fits in `width` bits.
    pub fn to_int(self, width: u32, signed: bool) -> Option<Int> {
        if !self.is_finite() {
            return None;
        }
        let dropped = if self.is_zero() { 0 } else { (self.exponent() - 126).max(0) };
        let scaled = if dropped == 0 { self.abs() } else { self.abs().scale(-dropped) };
        let leading = with_values!(x = scaled => x.to_u128(128).value);
        let room = width.max(128 + dropped as u32) + 1;
        let magnitude = Int::from_u128(room, leading).shl(dropped as u32);
        let value = if self.is_negative() { magnitude.neg() } else { magnitude };
        let needed = if signed { value.significant_bits() } else { value.active_bits() };
        (needed <= width).then(|| value.trunc(width))
    }

    pub const fn format(self) -> FloatFormat {
        self.format
    }

    pub const fn bits(self) -> u128 {
        self.bits
    }

    /// The bit pattern as an integer of the format's size.
    pub fn to_int_bits(self) -> Int {
        Int::from_u128(self.format.bits(), self.bits)
    }

    const fn with_bits(self, bits: u128) -> Self {
        Self { format: self.format, bits }
    }

    /// The nearest number in another format, and whether nothing was lost. A signaling NaN becomes quiet.
    pub fn convert(self, format: FloatFormat) -> (Self, bool) {
        if format == self.format {
            return (self, true);
        }
        // No other format holds more than a quad, so the detour through it rounds only once.
        let (quad, exact) = self.to_quad();
        let (converted, also_exact) = Self::from_quad(format, quad);
        (converted, exact && also_exact)
    }

    fn to_quad(self) -> (ieee::Quad, bool) {
        let widen = |format, bits| -> ieee::Quad {
            with_type!(format, F => F::from_bits(bits).convert(&mut false).value, ieee::Double)
        };
        if self.format != FloatFormat::PpcDoubleDouble {
            return (widen(self.format, self.bits), true);
        }
        let [high, low] = [self.bits & u128::from(u64::MAX), self.bits >> 64].map(|half| widen(self.format, half));
        if !high.is_finite_non_zero() {
            return (high, true);
        }
        let sum = high + low;
        (sum.value, sum.status == Status::OK)
    }

    fn from_quad(format: FloatFormat, quad: ieee::Quad) -> (Self, bool) {
        let mut lost = false;
        let bits = with_type!(format, F => FloatConvert::<F>::convert(quad, &mut lost).value.to_bits(), ieee::Double);
        let high = Self { format, bits };
        if format != FloatFormat::PpcDoubleDouble || !lost || !high.is_finite() || high.is_zero() {
            return (high, !lost);
        }
        let (low, exact) = Self::from_quad(FloatFormat::Double, (quad - high.to_quad().0).value);
        (high.with_bits(bits | low.bits << 64), exact)
    }

    pub fn class(self) -> FloatClass {
        let positive = with_values!(x = self => match () {
            () if x.is_signaling() => FloatClass::SIGNALING_NAN,
            () if x.is_nan() => FloatClass::QUIET_NAN,
            () if x.is_infinite() => FloatClass::POSITIVE_INFINITY,
            () if x.is_zero() => FloatClass::POSITIVE_ZERO,
            () if x.is_denormal() => FloatClass::POSITIVE_SUBNORMAL,
            () => FloatClass::POSITIVE_NORMAL,
        });
        if self.is_negative() { positive.negated() } else { positive }
    }

    pub fn is_nan(self) -> bool {
        with_values!(x = self => x.is_nan())
    }

    pub fn is_infinite(self) -> bool {
        with_values!(x = self => x.is_infinite())
    }

    pub fn is_finite(self) -> bool {
        with_values!(x = self => x.is_finite())
    }

    /// Zero of either sign.
    pub fn is_zero(self) -> bool {
        with_values!(x = self => x.is_zero())
    }

    /// Whether the sign bit is set, for zeros and NaNs too.
    pub fn is_negative(self) -> bool {
        let sign = if self.format == FloatFormat::PpcDoubleDouble { 63 } else { self.format.bits() - 1 };
        self.bits >> sign & 1 == 1
    }

    pub fn is_integer(self) -> bool {
        with_values!(x = self => x.is_integer())
    }

    /// The binary exponent of a finite number that is not zero, as if it were normalized.
    pub fn exponent(self) -> i32 {
        self.to_quad().0.ilogb()
    }

    /// `None` if either is a NaN. The two zeros are equal.
    pub fn order(self, other: Self) -> Option<Ordering> {
        with_values!(x = self, other => x.partial_cmp(&other))
    }

    /// The outcome of a float predicate.
    pub fn compare(self, predicate: Predicate, other: Self) -> bool {
        debug_assert!(predicate.is_float());
        let outcome = match self.order(other) {
            Some(Ordering::Equal) => 1,
            Some(Ordering::Greater) => 2,
            Some(Ordering::Less) => 4,
            None => 8,
        };
        predicate as u8 & outcome != 0
    }

    /// Flips the sign and nothing else, even of a NaN.
    pub fn negate(self) -> Self {
        let low_sign = if self.format == FloatFormat::PpcDoubleDouble { 1 << 63 } else { 0 };
        self.with_bits(self.bits ^ 1 << (self.format.bits() - 1) ^ low_sign)
    }

    pub fn abs(self) -> Self {
        self.with_sign(false)
    }

    pub fn with_sign(self, negative: bool) -> Self {
        if self.is_negative() == negative { self } else { self.negate() }
    }

    /// A signaling NaN with its quiet bit set; any other number unchanged.
    pub fn quieted(self) -> Self {
        if self.is_nan() { self.with_bits(self.bits | Self::nan(self.format).bits) } else { self }
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.with_bits(with_values!(x = self, factor, addend => x.mul_add(factor, addend).value.to_bits()))
    }

    /// Like [`Self::mul_add`] in any rounding direction, and whether it raises an exception.
    pub fn mul_add_rounding(self, factor: Self, addend: Self, round: Round) -> (Self, bool) {
        with_values!(x = self, factor, addend => {
            let result = x.mul_add_r(factor, addend, round);
            (self.with_bits(result.value.to_bits()), result.status != Status::OK)
        })
    }

    /// A binary instruction in any rounding direction, and whether it raises an exception.
    pub fn apply_rounding(self, opcode: Opcode, other: Self, round: Round) -> Option<(Self, bool)> {
        with_values!(x = self, other => {
            let result = match opcode {
                Opcode::FAdd => x.add_r(other, round),
                Opcode::FSub => x.sub_r(other, round),
                Opcode::FMul => x.mul_r(other, round),
                Opcode::FDiv => x.div_r(other, round),
                Opcode::FRem => x.c_fmod(other),
                _ => return None,
            };
            Some((self.with_bits(result.value.to_bits()), result.status != Status::OK))
        })
    }

    /// What is left after taking away the nearest multiple of `divisor`.
    pub fn remainder(self, divisor: Self) -> Self {
        self.with_bits(with_values!(x = self, divisor => x.ieee_rem(divisor).value.to_bits()))
    }

    pub fn round_to_integral(self, round: Round) -> Self {
        self.with_bits(with_values!(x = self => x.round_to_integral(round).value.to_bits()))
    }

    /// `self * 2^exponent`.
    pub fn scale(self, exponent: i32) -> Self {
        self.with_bits(with_values!(x = self => x.scalbn(exponent).to_bits()))
    }

    /// The least number that is greater.
    pub fn next_up(self) -> Self {
        self.with_bits(with_values!(x = self => x.next_up().value.to_bits()))
    }

    /// `1 / self`, if that is exact and normal.
    pub fn exact_inverse(self) -> Option<Self> {
        with_values!(x = self => x.get_exact_inverse().map(|inverse| self.with_bits(inverse.to_bits())))
    }

    /// Correctly rounded.
    pub fn sqrt(self) -> Self {
        match self.class() {
            class if class.intersects(FloatClass::NAN | FloatClass::ZERO | FloatClass::POSITIVE_INFINITY) => {
                return self.quieted();
            }
            class if class.intersects(FloatClass::NEGATIVE) => return Self::nan(self.format),
            _ => {}
        }
        // Scale by an even power of two to an integer whose root has more bits than any format.
        let shift = 240 - (self.exponent() & !1);
        let quad = self.convert(FloatFormat::Quad).0;
        let square = quad.scale(shift).to_int(256, false).expect("the scaled number has at most 242 bits");
        let root = square.sqrt();
        let sticky = root.shl(1).with_bit(0, root.mul(&root) != square);
        // Halves cannot hold the scaled root. Rounding through a quad is harmless for them.
        let wide = if self.format == FloatFormat::Half { FloatFormat::Quad } else { self.format };
        Self::from_int(wide, &sticky, false).0.scale(-shift / 2 - 1).convert(self.format).0
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $symbol:tt;)*) => {$(
        impl std::ops::$trait for Float {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.with_bits(with_values!(x = self, other => (x $symbol other).value.to_bits()))
            }
        }
    )*};
}

// `%` is C's `fmod`, as `frem` is.
operators! { Add add +; Sub sub -; Mul mul *; Div div /; Rem rem %; }

/// Decimal, with enough digits to be read back. This is not the IR's syntax.
impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_values!(x = self => fmt::Display::fmt(&x, f))
    }
}

impl fmt::Debug for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {self} ({:#x})", self.format.name(), self.bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLES: [f64; 13] =
        [0.0, -0.0, 1.0, 2.0, 0.1, -0.9, -128.5, 255.9, 1e-310, 3e-45, 1.7e38, 1e300, f64::INFINITY];

    fn double(value: f64) -> Float {
        Float::from_bits(FloatFormat::Double, value.to_bits().into())
    }

    fn single(value: f32) -> Float {
        Float::from_bits(FloatFormat::Single, value.to_bits().into())
    }

    #[test]
    fn roots_and_conversions_agree_with_the_host() {
        for value in SAMPLES {
            assert_eq!(double(value.abs()).sqrt(), double(value.abs().sqrt()));
            assert_eq!(single(value.abs() as f32).sqrt(), single((value.abs() as f32).sqrt()));
            let exact = f64::from(value as f32) == value;
            assert_eq!(double(value).convert(FloatFormat::Single), (single(value as f32), exact));
            let fits = (-128.0..=127.0).contains(&value.trunc());
            assert_eq!(double(value).to_int(8, true), fits.then(|| Int::from_i64(8, value as i64)));
            let fits = (0.0..=255.0).contains(&value.trunc());
            assert_eq!(double(value).to_int(8, false), fits.then(|| Int::new(8, value as u64)));
        }
    }

    #[test]
    fn wider_formats_hold_every_double() {
        for format in [FloatFormat::X87, FloatFormat::Quad, FloatFormat::PpcDoubleDouble] {
            for value in SAMPLES.map(double) {
                assert_eq!(value.convert(format).0.convert(FloatFormat::Double), (value, true));
            }
        }
    }

    #[test]
    fn integers_beyond_128_bits_convert() {
        let wide = double(1e300).to_int(1024, true).unwrap();
        assert_eq!(Float::from_int(FloatFormat::Double, &wide, true), (double(1e300), true));
        assert_eq!(Float::from_int(FloatFormat::Double, &wide.add_i64(1), true), (double(1e300), false));
    }

    #[test]
    fn negation_mirrors_the_class() {
        assert_eq!(double(-1e-310).class(), FloatClass::NEGATIVE_SUBNORMAL);
        assert_eq!(
            (FloatClass::POSITIVE | FloatClass::QUIET_NAN).negated(),
            FloatClass::NEGATIVE | FloatClass::QUIET_NAN
        );
    }
}
