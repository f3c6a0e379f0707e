//! The algebra of bit vectors over which all meaning is written.

use std::hash::{Hash, Hasher};

use sloyd_ir::{FloatClass, FloatFormat, Int, Predicate, Round};

/// An operation on two vectors of one width that gives a third. All are total, with SMT-LIB's results for
/// division by zero and for shifts by the width or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
}

/// A question about two vectors of one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    UnsignedLess,
    SignedLess,
    UnsignedMulOverflows,
    SignedMulOverflows,
}

/// An IEEE 754 operation on bit patterns. It rounds to nearest, and a NaN result is the preferred NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatPrimitive {
    Add,
    Sub,
    Mul,
    Div,
    /// C's `fmod`.
    Rem,
    MulAdd,
    Sqrt,
    RoundToIntegral(Round),
    /// To this format.
    Convert(FloatFormat),
    /// The operand is an integer, and the format is that of the result.
    FromInt {
        signed: bool,
    },
    /// Rounds toward zero. Gives zero unless [`Self::FitsInt`].
    ToInt {
        signed: bool,
        width: u32,
    },
    FitsInt {
        signed: bool,
        width: u32,
    },
    /// False if either is a NaN.
    Less,
    /// False if either is a NaN; true of the two zeros.
    Equal,
    IsClass(FloatClass),
    /// The first operand, unless that is a NaN; then the second, which must be one.
    ReplaceNan,
}

/// By hand, because `Round` cannot be hashed.
impl Hash for FloatPrimitive {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match *self {
            Self::RoundToIntegral(round) => (round as u8).hash(state),
            Self::Convert(format) => format.hash(state),
            Self::FromInt { signed } => signed.hash(state),
            Self::ToInt { signed, width } | Self::FitsInt { signed, width } => (signed, width).hash(state),
            Self::IsClass(classes) => classes.hash(state),
            _ => {}
        }
    }
}

macro_rules! binary_methods {
    ($($method:ident $op:ident,)*) => {$(
        #[inline]
        fn $method(&self, other: &Self) -> Self {
            self.binary(Binary::$op, other)
        }
    )*};
}

/// A bit vector, known or not. A truth value is a vector of one bit, and a float is its bit pattern.
///
/// An instance supplies the primitives; the rest is derived, and overridden only for speed.
pub trait Bits: Clone {
    fn constant(value: Int) -> Self;
    /// The value, where it is known. Only for shortcuts: no meaning may depend on it.
    fn known(&self) -> Option<&Int>;
    fn width(&self) -> u32;
    fn not(&self) -> Self;
    fn binary(&self, op: Binary, other: &Self) -> Self;
    fn comparison(&self, op: Comparison, other: &Self) -> Self;
    /// `self` is the condition.
    fn select(&self, if_true: &Self, if_false: &Self) -> Self;
    /// `width` bits from bit `low` up, all of which must exist.
    fn extract(&self, low: u32, width: u32) -> Self;
    /// These bits, followed by the less significant bits of `low`.
    fn concat(&self, low: &Self) -> Self;
    /// Sign-extends; a smaller width truncates.
    fn sext(&self, width: u32) -> Self;
    fn float(op: FloatPrimitive, format: FloatFormat, operands: &[&Self]) -> Self;

    binary_methods! {
        add Add, sub Sub, mul Mul, udiv UDiv, sdiv SDiv, urem URem, srem SRem,
        shl Shl, lshr LShr, ashr AShr, and And, or Or, xor Xor,
    }

    #[inline]
    fn truth(value: bool) -> Self {
        Self::constant(Int::from_bool(value))
    }

    /// `value`, sign-extended or truncated to `width`.
    #[inline]
    fn number(width: u32, value: i64) -> Self {
        Self::constant(Int::from_i64(width, value))
    }

    /// `value`, at the width of `self`.
    #[inline]
    fn like(&self, value: i64) -> Self {
        Self::number(self.width(), value)
    }

    /// Whether this truth value is known to be true.
    #[inline]
    fn is_true(&self) -> bool {
        self.known().is_some_and(Int::is_one)
    }

    /// Whether this truth value is known to be false.
    #[inline]
    fn is_false(&self) -> bool {
        self.known().is_some_and(Int::is_zero)
    }

    /// Conjunction that does not compute what it does not need.
    #[inline]
    fn and_then(&self, other: impl FnOnce() -> Self) -> Self {
        if self.is_false() { self.clone() } else { self.and(&other()) }
    }

    #[inline]
    fn implies(&self, other: &Self) -> Self {
        self.not().or(other)
    }

    fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        conditions.into_iter().fold(Self::truth(true), |all, condition| all.and(&condition))
    }

    fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        conditions.into_iter().fold(Self::truth(false), |any, condition| any.or(&condition))
    }

    /// Zero-extends; a smaller width truncates.
    #[inline]
    fn zext(&self, width: u32) -> Self {
        if width <= self.width() { self.trunc(width) } else { Self::number(width - self.width(), 0).concat(self) }
    }

    #[inline]
    fn trunc(&self, width: u32) -> Self {
        self.extract(0, width)
    }

    #[inline]
    fn extend(&self, width: u32, signed: bool) -> Self {
        if signed { self.sext(width) } else { self.zext(width) }
    }

    #[inline]
    fn bit(&self, position: u32) -> Self {
        self.extract(position, 1)
    }

    #[inline]
    fn neg(&self) -> Self {
        self.like(0).sub(self)
    }

    #[inline]
    fn abs(&self) -> Self {
        self.is_negative().select(&self.neg(), self)
    }

    #[inline]
    fn equals(&self, other: &Self) -> Self {
        self.comparison(Comparison::Equal, other)
    }

    #[inline]
    fn differs(&self, other: &Self) -> Self {
        self.equals(other).not()
    }

    #[inline]
    fn ult(&self, other: &Self) -> Self {
        self.comparison(Comparison::UnsignedLess, other)
    }

    #[inline]
    fn ule(&self, other: &Self) -> Self {
        other.ult(self).not()
    }

    #[inline]
    fn slt(&self, other: &Self) -> Self {
        self.comparison(Comparison::SignedLess, other)
    }

    #[inline]
    fn sle(&self, other: &Self) -> Self {
        other.slt(self).not()
    }

    /// The outcome of an integer predicate.
    #[inline]
    fn compare(&self, predicate: Predicate, other: &Self) -> Self {
        match predicate {
            Predicate::Eq => self.equals(other),
            Predicate::Ne => self.differs(other),
            Predicate::Ult => self.ult(other),
            Predicate::Ule => self.ule(other),
            Predicate::Ugt => other.ult(self),
            Predicate::Uge => other.ule(self),
            Predicate::Slt => self.slt(other),
            Predicate::Sle => self.sle(other),
            Predicate::Sgt => other.slt(self),
            Predicate::Sge => other.sle(self),
            _ => unreachable!("{predicate} compares floats"),
        }
    }

    #[inline]
    fn is_zero(&self) -> Self {
        self.equals(&self.like(0))
    }

    #[inline]
    fn is_negative(&self) -> Self {
        self.bit(self.width() - 1)
    }

    #[inline]
    fn is_signed_min(&self) -> Self {
        self.equals(&Self::constant(Int::signed_min(self.width())))
    }

    #[inline]
    fn is_power_of_two(&self) -> Self {
        self.is_zero().not().and(&self.and(&self.sub(&self.like(1))).is_zero())
    }

    /// Whether this is less than its own width, as a shift amount must be.
    #[inline]
    fn is_shift_amount(&self) -> Self {
        self.ult(&self.like(self.width().into()))
    }

    /// Whether truncating to `width` and extending again gives the same value.
    #[inline]
    fn fits(&self, width: u32, signed: bool) -> Self {
        if width >= self.width() {
            return Self::truth(true);
        }
        self.trunc(width).extend(self.width(), signed).equals(self)
    }

    #[inline]
    fn add_overflows(&self, other: &Self, signed: bool) -> Self {
        let sum = self.add(other);
        let sign = sum.is_negative();
        if signed { self.is_negative().xor(&sign).and(&other.is_negative().xor(&sign)) } else { sum.ult(self) }
    }

    #[inline]
    fn sub_overflows(&self, other: &Self, signed: bool) -> Self {
        if !signed {
            return self.ult(other);
        }
        let sign = self.is_negative();
        other.is_negative().xor(&sign).and(&self.sub(other).is_negative().xor(&sign))
    }

    #[inline]
    fn mul_overflows(&self, other: &Self, signed: bool) -> Self {
        self.comparison(if signed { Comparison::SignedMulOverflows } else { Comparison::UnsignedMulOverflows }, other)
    }

    /// Whether shifting left and back again loses bits.
    #[inline]
    fn shl_overflows(&self, amount: &Self, signed: bool) -> Self {
        self.shl(amount).binary(if signed { Binary::AShr } else { Binary::LShr }, amount).differs(self)
    }

    /// At the width of `self`, as are the other counts.
    fn count_ones(&self) -> Self {
        let narrow = 32 - self.width().leading_zeros();
        let sum = (0..self.width()).fold(Self::number(narrow, 0), |sum, bit| sum.add(&self.bit(bit).zext(narrow)));
        sum.zext(self.width())
    }

    fn leading_zeros(&self) -> Self {
        self.reverse_bits().trailing_zeros()
    }

    fn trailing_zeros(&self) -> Self {
        let none = self.like(self.width().into());
        (0..self.width()).rev().fold(none, |count, bit| self.bit(bit).select(&self.like(bit.into()), &count))
    }

    fn reverse_bits(&self) -> Self {
        (1..self.width()).fold(self.bit(0), |high, bit| high.concat(&self.bit(bit)))
    }

    /// The width must be a whole number of bytes.
    fn swap_bytes(&self) -> Self {
        (1..self.width() / 8).fold(self.extract(0, 8), |high, byte| high.concat(&self.extract(byte * 8, 8)))
    }

    /// Whether this float of `format` is in one of `classes`.
    fn is_class(&self, format: FloatFormat, classes: FloatClass) -> Self {
        Self::float(FloatPrimitive::IsClass(classes), format, &[self])
    }
}
