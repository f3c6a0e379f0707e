//! Wrapping, overflowing and saturating arithmetic.

use super::Int;

impl Int {
    /// The sum of this, of `other` with the bits of `flip` inverted in each word, and of a carry.
    #[inline(always)]
    fn add_words(&self, other: &Self, flip: u64, mut carry: u128) -> Self {
        debug_assert_eq!(self.width, other.width);
        let (left, right) = (self.view(), other.view());
        Self::from_fn(self.width, move |index| {
            let sum = u128::from(left.word(index)) + u128::from(right.word(index) ^ flip) + carry;
            carry = sum >> 64;
            sum as u64
        })
    }

    #[inline]
    pub fn add(&self, other: &Self) -> Self {
        self.add_words(other, 0, 0)
    }

    #[inline]
    pub fn sub(&self, other: &Self) -> Self {
        self.add_words(other, u64::MAX, 1)
    }

    /// Adds a small signed number, wrapping.
    #[inline]
    pub fn add_i64(&self, other: i64) -> Self {
        self.add(&Self::from_i64(self.width, other))
    }

    #[inline]
    pub fn neg(&self) -> Self {
        self.not().add_i64(1)
    }

    /// The signed minimum stays itself, which is right when read as unsigned.
    #[inline]
    pub fn abs(&self) -> Self {
        if self.is_negative() { self.neg() } else { self.clone() }
    }

    #[inline]
    pub fn mul(&self, other: &Self) -> Self {
        debug_assert_eq!(self.width, other.width);
        if self.width <= 64 {
            return Self::narrow(self.width, self.low_u64().wrapping_mul(other.low_u64()));
        }
        Self::from_big(self.width, &(self.to_big() * other.to_big()))
    }

    /// Division is total, as in SMT-LIB: by zero it gives all ones.
    pub fn udiv(&self, divisor: &Self) -> Self {
        debug_assert_eq!(self.width, divisor.width);
        match (self.to_u64(), divisor.to_u64()) {
            (_, Some(0)) => Self::all_ones(self.width),
            (Some(left), Some(right)) => Self::new(self.width, left / right),
            _ => Self::from_big(self.width, &(self.to_big() / divisor.to_big())),
        }
    }

    /// By zero it gives the dividend.
    pub fn urem(&self, divisor: &Self) -> Self {
        self.sub(&self.udiv(divisor).mul(divisor))
    }

    /// Rounds toward zero, and wraps. By zero it gives 1 for a negative dividend and -1 for any other.
    pub fn sdiv(&self, divisor: &Self) -> Self {
        let quotient = self.abs().udiv(&divisor.abs());
        if self.is_negative() == divisor.is_negative() { quotient } else { quotient.neg() }
    }

    /// Has the dividend's sign. By zero it gives the dividend.
    pub fn srem(&self, divisor: &Self) -> Self {
        self.sub(&self.sdiv(divisor).mul(divisor))
    }

    /// The floor of the unsigned square root.
    pub fn sqrt(&self) -> Self {
        Self::from_big(self.width, &self.to_big().sqrt())
    }

    /// The wrapped sum, and whether it overflowed.
    #[inline]
    pub fn uadd_overflow(&self, other: &Self) -> (Self, bool) {
        let sum = self.add(other);
        let overflow = sum.ult(self);
        (sum, overflow)
    }

    #[inline]
    pub fn sadd_overflow(&self, other: &Self) -> (Self, bool) {
        let sum = self.add(other);
        let overflow = self.is_negative() == other.is_negative() && sum.is_negative() != self.is_negative();
        (sum, overflow)
    }

    #[inline]
    pub fn usub_overflow(&self, other: &Self) -> (Self, bool) {
        (self.sub(other), self.ult(other))
    }

    #[inline]
    pub fn ssub_overflow(&self, other: &Self) -> (Self, bool) {
        let difference = self.sub(other);
        let overflow = self.is_negative() != other.is_negative() && difference.is_negative() != self.is_negative();
        (difference, overflow)
    }

    pub fn umul_overflow(&self, other: &Self) -> (Self, bool) {
        let overflow = if self.width <= 64 {
            (self.low_u128() * other.low_u128()) >> self.width != 0
        } else {
            (self.to_big() * other.to_big()).bits() > self.width.into()
        };
        (self.mul(other), overflow)
    }

    pub fn smul_overflow(&self, other: &Self) -> (Self, bool) {
        let (magnitude, wrapped) = self.abs().umul_overflow(&other.abs());
        let negative = self.is_negative() != other.is_negative();
        (self.mul(other), wrapped || magnitude.is_negative() && !(negative && magnitude.is_signed_min()))
    }

    /// Overflows if the sign would change on the way, or `amount` is the width or more.
    pub fn sshl_overflow(&self, amount: u32) -> (Self, bool) {
        (self.shl(amount), amount >= self.sign_bits())
    }

    pub fn uadd_sat(&self, other: &Self) -> Self {
        self.add(&other.umin(&self.not()))
    }

    pub fn usub_sat(&self, other: &Self) -> Self {
        self.sub(&other.umin(self))
    }

    pub fn umul_sat(&self, other: &Self) -> Self {
        let (product, overflow) = self.umul_overflow(other);
        if overflow { Self::all_ones(self.width) } else { product }
    }

    pub fn sadd_sat(&self, other: &Self) -> Self {
        Self::saturate_signed(self.sadd_overflow(other), self.is_negative())
    }

    pub fn ssub_sat(&self, other: &Self) -> Self {
        Self::saturate_signed(self.ssub_overflow(other), self.is_negative())
    }

    pub fn smul_sat(&self, other: &Self) -> Self {
        Self::saturate_signed(self.smul_overflow(other), self.is_negative() != other.is_negative())
    }

    fn saturate_signed((wrapped, overflow): (Self, bool), negative: bool) -> Self {
        match (overflow, negative) {
            (false, _) => wrapped,
            (true, true) => Self::signed_min(wrapped.width),
            (true, false) => Self::signed_max(wrapped.width),
        }
    }
}
