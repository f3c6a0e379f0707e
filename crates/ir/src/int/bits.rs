//! Bitwise operations, masks, counts, shifts and rotations.

use super::{Int, Storage};

/// Word `index` of a number whose low `count` bits are set.
#[inline]
pub(super) fn low_mask_word(count: u32, index: usize) -> u64 {
    let inside = count.saturating_sub(index as u32 * 64);
    if inside >= 64 { u64::MAX } else { (1 << inside) - 1 }
}

impl Int {
    /// Only bit `position` set; zero if that is outside the width.
    #[inline]
    pub fn one_bit(width: u32, position: u32) -> Self {
        Self::from_fn(width, move |index| u64::from(index as u32 == position / 64) << (position % 64))
    }

    /// The low `count` bits set.
    #[inline]
    pub fn low_mask(width: u32, count: u32) -> Self {
        Self::from_fn(width, move |index| low_mask_word(count, index))
    }

    /// The high `count` bits set.
    #[inline]
    pub fn high_mask(width: u32, count: u32) -> Self {
        Self::from_fn(width, move |index| !low_mask_word(width.saturating_sub(count), index))
    }

    /// A bit of the zero-extended value.
    #[inline]
    pub fn bit(&self, position: u32) -> bool {
        self.view().word(position as usize / 64) >> (position % 64) & 1 == 1
    }

    #[inline]
    pub fn with_bit(&self, position: u32, set: bool) -> Self {
        let source = self.view();
        Self::from_fn(self.width, move |index| {
            let bit = u64::from(index as u32 == position / 64) << (position % 64);
            if set { source.word(index) | bit } else { source.word(index) & !bit }
        })
    }

    #[inline(always)]
    fn zip(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        debug_assert_eq!(self.width, other.width);
        let (left, right) = (self.view(), other.view());
        Self::from_fn(self.width, move |index| combine(left.word(index), right.word(index)))
    }

    #[inline(always)]
    pub fn not(&self) -> Self {
        let source = self.view();
        Self::from_fn(self.width, move |index| !source.word(index))
    }

    #[inline(always)]
    pub fn and(&self, other: &Self) -> Self {
        self.zip(other, |left, right| left & right)
    }

    #[inline(always)]
    pub fn and_not(&self, other: &Self) -> Self {
        self.zip(other, |left, right| left & !right)
    }

    #[inline(always)]
    pub fn or(&self, other: &Self) -> Self {
        self.zip(other, |left, right| left | right)
    }

    #[inline(always)]
    pub fn xor(&self, other: &Self) -> Self {
        self.zip(other, |left, right| left ^ right)
    }

    /// Whether some bit is set in both.
    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        match (self.storage(), other.storage()) {
            (Storage::Wide(left), Storage::Wide(right)) => {
                left.iter().zip(right).any(|(left, right)| left & right != 0)
            }
            _ => self.low & other.low != 0,
        }
    }

    /// Whether every bit set here is set in `other`.
    #[inline]
    pub fn is_subset_of(&self, other: &Self) -> bool {
        self.and_not(other).is_zero()
    }

    #[inline]
    pub fn count_ones(&self) -> u32 {
        match self.storage() {
            Storage::Narrow(word) => word.count_ones(),
            Storage::Wide(words) => words.iter().map(|word| word.count_ones()).sum(),
        }
    }

    /// The bits needed for the unsigned value; 0 for zero.
    #[inline]
    pub fn active_bits(&self) -> u32 {
        match self.storage() {
            Storage::Narrow(word) => 64 - word.leading_zeros(),
            Storage::Wide(words) => {
                let top = words.iter().rposition(|&word| word != 0);
                top.map_or(0, |top| (top as u32 + 1) * 64 - words[top].leading_zeros())
            }
        }
    }

    /// The bits needed for the signed value, the sign included.
    #[inline]
    pub fn significant_bits(&self) -> u32 {
        self.width - self.sign_bits() + 1
    }

    /// How many leading bits equal the sign bit, itself included.
    #[inline]
    pub fn sign_bits(&self) -> u32 {
        if self.is_negative() { self.leading_ones() } else { self.leading_zeros() }
    }

    #[inline]
    pub fn leading_zeros(&self) -> u32 {
        self.width - self.active_bits()
    }

    #[inline]
    pub fn leading_ones(&self) -> u32 {
        self.not().leading_zeros()
    }

    /// The width, for zero.
    #[inline]
    pub fn trailing_zeros(&self) -> u32 {
        match self.storage() {
            Storage::Narrow(word) => word.trailing_zeros().min(self.width),
            Storage::Wide(words) => {
                let lowest = words.iter().position(|&word| word != 0);
                lowest.map_or(self.width, |lowest| lowest as u32 * 64 + words[lowest].trailing_zeros())
            }
        }
    }

    #[inline]
    pub fn trailing_ones(&self) -> u32 {
        self.not().trailing_zeros()
    }

    #[inline]
    pub fn is_power_of_two(&self) -> bool {
        self.count_ones() == 1
    }

    /// Ones, then zeros: `0b1..10..0`, with at least one one.
    #[inline]
    pub fn is_negated_power_of_two(&self) -> bool {
        self.is_negative() && self.leading_ones() + self.trailing_zeros() == self.width
    }

    /// Zeros, then ones: `0b0..01..1`, with at least one one.
    #[inline]
    pub fn is_mask(&self) -> bool {
        !self.is_zero() && self.trailing_ones() == self.active_bits()
    }

    /// The exponent, if this is a power of two.
    #[inline]
    pub fn exact_log2(&self) -> Option<u32> {
        self.is_power_of_two().then(|| self.trailing_zeros())
    }

    /// Zero if `amount` is the width or more.
    #[inline]
    pub fn shl(&self, amount: u32) -> Self {
        let (view, words, bits) = (self.view(), amount as usize / 64, amount % 64);
        let source = move |index: usize, back: usize| index.checked_sub(back).map_or(0, |index| view.word(index));
        Self::from_fn(self.width, move |index| {
            source(index, words) << bits | source(index, words + 1) >> 1 >> (63 - bits)
        })
    }

    /// Zero if `amount` is the width or more.
    #[inline]
    pub fn lshr(&self, amount: u32) -> Self {
        self.extract(amount, self.width)
    }

    /// All sign bits if `amount` is the width or more.
    #[inline]
    pub fn ashr(&self, amount: u32) -> Self {
        if self.is_negative() { self.not().lshr(amount).not() } else { self.lshr(amount) }
    }

    pub fn rotate_left(&self, amount: u32) -> Self {
        let amount = amount % self.width;
        self.shl(amount).or(&self.lshr(self.width - amount))
    }

    /// `width` bits of the zero-extended value, starting at bit `low`.
    #[inline]
    pub fn extract(&self, low: u32, width: u32) -> Self {
        let (source, words, bits) = (self.view(), low as usize / 64, low % 64);
        Self::from_fn(width, move |index| {
            source.word(index + words) >> bits | source.word(index + words + 1) << 1 << (63 - bits)
        })
    }

    /// These bits, followed by the less significant bits of `low`.
    pub fn concat(&self, low: &Self) -> Self {
        let width = self.width + low.width;
        self.zext(width).shl(low.width).or(&low.zext(width))
    }

    pub fn reverse_bits(&self) -> Self {
        self.reverse_words(u64::reverse_bits)
    }

    /// The width must be a whole number of bytes.
    pub fn swap_bytes(&self) -> Self {
        debug_assert!(self.width.is_multiple_of(8));
        self.reverse_words(u64::swap_bytes)
    }

    fn reverse_words(&self, reverse: impl Fn(u64) -> u64) -> Self {
        let words = self.words();
        let padded = Self::from_fn(words.len() as u32 * 64, |index| reverse(words[words.len() - 1 - index]));
        padded.extract(padded.width - self.width, self.width)
    }
}
