//! Constant ranges: intervals of integers that may wrap around, and interval arithmetic on them.
//!
//! In 8 bits, `250..=3` is the ten numbers from -6 to 3. One interval so serves signed and unsigned questions.

use sloyd_ir::{Flags, Int, Opcode, Predicate};

use crate::KnownBits;

/// The numbers met on counting up from `first` to `last`. It is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    first: Int,
    last: Int,
}

impl Range {
    #[inline]
    pub fn new(first: Int, last: Int) -> Self {
        if last.add_i64(1) == first { Self::full(first.width()) } else { Self { first, last } }
    }

    /// From `start` up to but without `end`, as the IR writes ranges. Equal ends give everything.
    pub fn half_open(start: Int, end: &Int) -> Self {
        Self::new(start, end.add_i64(-1))
    }

    #[inline]
    pub fn full(width: u32) -> Self {
        Self { first: Int::zero(width), last: Int::all_ones(width) }
    }

    #[inline]
    pub fn single(value: Int) -> Self {
        Self { first: value.clone(), last: value }
    }

    #[inline]
    pub fn from_known_bits(known: &KnownBits, signed: bool) -> Self {
        if signed { Self::new(known.smin(), known.smax()) } else { Self::new(known.umin(), known.umax()) }
    }

    /// The numbers `x` for which `x predicate y` holds with some `y` in `other`; `None` if there are none.
    pub fn allowed_by(predicate: Predicate, other: &Self) -> Option<Self> {
        use Predicate::*;
        let signed = predicate.is_signed();
        let full = Self::full(other.width());
        let (least, greatest) = full.bounds(signed);
        let (low, high) = other.bounds(signed);
        match predicate {
            Eq => Some(other.clone()),
            Ne => other.as_single().map_or(Some(full), |_| other.complement()),
            Ult | Slt => (high != least).then(|| Self::half_open(least, &high)),
            Ule | Sle => Some(Self::new(least, high)),
            Ugt | Sgt => (low != greatest).then(|| Self::new(low.add_i64(1), greatest)),
            Uge | Sge => Some(Self::new(low, greatest)),
            _ => Some(full),
        }
    }

    /// Exactly the numbers `x` for which `x predicate constant` holds; `None` if there are none.
    pub fn satisfying(predicate: Predicate, constant: &Int) -> Option<Self> {
        Self::allowed_by(predicate, &Self::single(constant.clone()))
    }

    #[inline]
    pub fn width(&self) -> u32 {
        self.first.width()
    }

    pub fn first(&self) -> &Int {
        &self.first
    }

    pub fn last(&self) -> &Int {
        &self.last
    }

    /// One less than the number of members.
    #[inline]
    pub fn span(&self) -> Int {
        self.last.sub(&self.first)
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.first.is_zero() && self.last.is_all_ones()
    }

    /// Whether it has no more members than this.
    pub fn has_at_most(&self, count: u64) -> bool {
        self.span().to_u64().is_some_and(|span| span < count)
    }

    pub fn is_non_negative(&self) -> bool {
        !self.first.is_negative() && self.first.sle(&self.last)
    }

    pub fn as_single(&self) -> Option<&Int> {
        (self.first == self.last).then_some(&self.first)
    }

    /// The least and the greatest member.
    #[inline]
    pub fn bounds(&self, signed: bool) -> (Int, Int) {
        let width = self.width();
        match signed {
            false if self.first.ugt(&self.last) => (Int::zero(width), Int::all_ones(width)),
            true if self.first.sgt(&self.last) => (Int::signed_min(width), Int::signed_max(width)),
            _ => (self.first.clone(), self.last.clone()),
        }
    }

    #[inline]
    pub fn contains(&self, value: &Int) -> bool {
        value.sub(&self.first).ule(&self.span())
    }

    pub fn includes(&self, other: &Self) -> bool {
        let first = other.first.sub(&self.first);
        let last = other.last.sub(&self.first);
        self.is_full() || first.ule(&last) && last.ule(&self.span())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.contains(&other.first) || other.contains(&self.first)
    }

    pub fn complement(&self) -> Option<Self> {
        if self.is_full() {
            return None;
        }
        Some(Self::half_open(self.last.add_i64(1), &self.first))
    }

    pub fn known_bits(&self) -> KnownBits {
        let (low, high) = self.bounds(false);
        KnownBits::between(&low, &high)
    }

    /// The outcome of a comparison, if it is the same for all members of the two.
    pub fn compare(&self, predicate: Predicate, other: &Self) -> Option<bool> {
        if predicate.is_equality() {
            let are_equal = self.overlaps(other);
            if are_equal && (self != other || self.first != self.last) {
                return None;
            }
            return Some(are_equal == (predicate == Predicate::Eq));
        }
        // An ordering is decided if the two extreme pairs agree.
        let (low, high) = self.bounds(predicate.is_signed());
        let (least, most) = other.bounds(predicate.is_signed());
        let outcome = low.compare(predicate, &most);
        if outcome == high.compare(predicate, &least) { Some(outcome) } else { None }
    }

    /// The union, if it is a range.
    pub fn exact_union(&self, other: &Self) -> Option<Self> {
        let reaches = |a: &Self, b: &Self| a.contains(&b.first) || a.last.add_i64(1) == b.first;
        match (reaches(self, other), reaches(other, self)) {
            _ if self.includes(other) => Some(self.clone()),
            _ if other.includes(self) => Some(other.clone()),
            (true, true) => Some(Self::full(self.width())),
            (true, false) => Some(Self::new(self.first.clone(), other.last.clone())),
            (false, true) => Some(Self::new(other.first.clone(), self.last.clone())),
            (false, false) => None,
        }
    }

    /// The smallest range that includes both.
    pub fn union(&self, other: &Self) -> Self {
        let bridge = |a: &Self, b: &Self| Self::new(a.first.clone(), b.last.clone());
        self.exact_union(other).unwrap_or_else(|| bridge(self, other).smaller(bridge(other, self)))
    }

    fn smaller(self, other: Self) -> Self {
        if other.span().ult(&self.span()) { other } else { self }
    }

    /// A range that includes all common members, and no others unless they form two pieces. `None` if there are none.
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        match (self.contains(&other.first), other.contains(&self.first)) {
            _ if self.includes(other) => Some(other.clone()),
            _ if other.includes(self) => Some(self.clone()),
            (true, true) => Some(self.clone().smaller(other.clone())),
            (true, false) => Some(Self::new(other.first.clone(), self.last.clone())),
            (false, true) => Some(Self::new(self.first.clone(), other.last.clone())),
            (false, false) => None,
        }
    }

    /// Narrows it by another fact about the same value. Facts that contradict each other describe dead code.
    #[must_use]
    pub fn refined(self, other: &Self) -> Self {
        self.intersection(other).unwrap_or(self)
    }

    /// What two facts about one value say together. None stands for any number.
    #[inline]
    pub fn both(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        match (first, second) {
            (Some(first), Some(second)) => Some(first.refined(&second)),
            (first, second) => first.or(second),
        }
    }

    pub fn offset(&self, by: &Int) -> Self {
        Self::new(self.first.add(by), self.last.add(by))
    }

    pub fn negated(&self) -> Self {
        Self::new(self.last.neg(), self.first.neg())
    }

    /// Truncates, or extends.
    pub fn resize(&self, width: u32, signed: bool) -> Self {
        if width >= self.width() {
            let (low, high) = self.bounds(signed);
            let extend = if signed { Int::sext } else { Int::zext };
            Self::new(extend(&low, width), extend(&high, width))
        } else if self.span().active_bits() <= width {
            Self::new(self.first.trunc(width), self.last.trunc(width))
        } else {
            Self::full(width)
        }
    }

    /// The results of an operation that is monotonic in each operand, whichever way, within these bounds.
    pub fn corners(&self, other: &Self, signed: bool, operation: impl Fn(&Int, &Int) -> Int) -> Self {
        let (a, b) = self.bounds(signed);
        let (c, d) = other.bounds(signed);
        let results = [operation(&a, &c), operation(&a, &d), operation(&b, &c), operation(&b, &d)];
        let order = |a: &&Int, b: &&Int| if signed { a.cmp_signed(b) } else { a.cmp_unsigned(b) };
        let least = results.iter().min_by(order);
        let greatest = results.iter().max_by(order);
        Self::new(least.expect("four results").clone(), greatest.expect("four results").clone())
    }

    /// Whether `add`, `sub` or `mul` of members overflows always, or never.
    pub fn overflows(&self, opcode: Opcode, signed: bool, other: &Self) -> Option<bool> {
        let checked = match (opcode, signed) {
            (Opcode::Add, false) => Int::uadd_overflow,
            (Opcode::Add, true) => Int::sadd_overflow,
            (Opcode::Sub, false) => Int::usub_overflow,
            (Opcode::Sub, true) => Int::ssub_overflow,
            (_, false) => Int::umul_overflow,
            (_, true) => Int::smul_overflow,
        };
        let (a, b) = self.bounds(signed);
        let (c, d) = other.bounds(signed);
        let corners = [checked(&a, &c).1, checked(&a, &d).1, checked(&b, &c).1, checked(&b, &d).1];
        let spans_zero = signed && (a.is_negative() != b.is_negative() || c.is_negative() != d.is_negative());
        if corners == [false; 4] { Some(false) } else { (corners == [true; 4] && !spans_zero).then_some(true) }
    }

    /// Includes every result of an integer binary operation that is not poison.
    pub fn binary(&self, opcode: Opcode, flags: Flags, other: &Self) -> Self {
        let width = self.width();
        let high = self.bounds(false).1;
        let (other_low, other_high) = other.bounds(false);
        let zero = Int::zero(width);
        let amount = |by: &Int| by.clamp_to(width - 1);
        let amounts =
            || Self::new(Int::new(width, amount(&other_low).into()), Int::new(width, amount(&other_high).into()));
        match opcode {
            Opcode::Add => self.sum(other).without_wrap(flags, self, other, [Int::uadd_sat, Int::sadd_sat]),
            Opcode::Sub => self.sum(&other.negated()).without_wrap(flags, self, other, [Int::usub_sat, Int::ssub_sat]),
            Opcode::Mul => self.product(other).without_wrap(flags, self, other, [Int::umul_sat, Int::smul_sat]),
            Opcode::Shl if flags.contains(Flags::NUW) || high.leading_zeros() >= amount(&other_high) => {
                self.corners(&amounts(), false, |value, by| value.umul_sat(&Int::one_bit(width, amount(by))))
            }
            Opcode::Shl if flags.contains(Flags::NSW) => self.corners(&amounts(), true, |value, by| {
                let limit = if value.is_negative() { Int::signed_min(width) } else { Int::signed_max(width) };
                if value.sshl_overflow(amount(by)).1 { limit } else { value.shl(amount(by)) }
            }),
            Opcode::LShr => self.corners(&amounts(), false, |value, by| value.lshr(amount(by))),
            Opcode::AShr => self.corners(&amounts(), true, |value, by| value.ashr(amount(by))),
            Opcode::UDiv => self.corners(other, false, |a, b| a.udiv(&b.umax(&Int::one(width)))),
            Opcode::URem => Self::new(zero, high.umin(&other_high.add_i64(-1))),
            Opcode::SDiv => self.signed_quotient(other),
            Opcode::SRem => {
                let (low, high) = self.bounds(true);
                let limit = other.abs(false).bounds(false).1.usub_sat(&Int::one(width));
                Self::new(low.smax(&limit.neg()).smin(&zero), high.smin(&limit).smax(&zero))
            }
            Opcode::And => self.and(other),
            Opcode::Or => self.not().and(&other.not()).not(),
            Opcode::Xor => self.xor(other),
            _ => Self::full(width),
        }
    }

    fn not(&self) -> Self {
        Self::new(self.last.not(), self.first.not())
    }

    fn and(&self, other: &Self) -> Self {
        let high = self.bounds(false).1.umin(&other.bounds(false).1);
        if self.is_full() || other.is_full() {
            return Self::new(Int::zero(self.width()), high);
        }
        let [own, theirs] = [self, other].map(Self::known_bits);
        // In the leading bits that are fixed in one operand or set in the other, the result rises with the former.
        let least = |range: &Self, bits: &KnownBits, mask: &KnownBits| {
            let leading = Int::high_mask(range.width(), bits.mask().or(&mask.ones).not().leading_zeros());
            range.bounds(false).0.and(&mask.ones).and(&leading)
        };
        let low = least(self, &own, &theirs).umax(&least(other, &theirs, &own));
        Self::new(low, high.umin(&own.umax().and(&theirs.umax())))
    }

    fn xor(&self, other: &Self) -> Self {
        if self.is_full() || other.is_full() {
            return Self::full(self.width());
        }
        let [own, theirs] = [self, other].map(Self::known_bits);
        // Where only set bits of a constant are flipped, it is a subtraction from that.
        if let Some(constant) = other.as_single()
            && own.umax().and_not(constant).is_zero()
        {
            return self.negated().offset(constant);
        }
        Self::from_known_bits(&own.binary(Opcode::Xor, Flags::empty(), &theirs), false)
    }

    fn product(&self, other: &Self) -> Self {
        if !self.is_full() && !other.is_full() {
            for signed in [false, true] {
                if self.overflows(Opcode::Mul, signed, other) == Some(false) {
                    return self.corners(other, signed, Int::mul);
                }
            }
        }
        Self::full(self.width())
    }

    fn sum(&self, other: &Self) -> Self {
        if self.span().uadd_overflow(&other.span()).1 {
            return Self::full(self.width());
        }
        Self::new(self.first.add(&other.first), self.last.add(&other.last))
    }

    fn without_wrap(mut self, flags: Flags, a: &Self, b: &Self, saturating: [fn(&Int, &Int) -> Int; 2]) -> Self {
        for (flag, operation) in [Flags::NUW, Flags::NSW].into_iter().zip(saturating) {
            if flags.contains(flag) {
                self = self.refined(&a.corners(b, flag == Flags::NSW, operation));
            }
        }
        self
    }

    fn signed_quotient(&self, divisor: &Self) -> Self {
        let (low, high) = divisor.bounds(true);
        if low.is_positive() || high.is_negative() {
            let overflows = |a: &Int, b: &Int| a.is_signed_min() && b.is_all_ones();
            return self.corners(divisor, true, |a, b| if overflows(a, b) { a.not() } else { a.sdiv(b) });
        }
        let magnitude = self.abs(false).bounds(false).1;
        if magnitude.is_negative() { Self::full(self.width()) } else { Self::new(magnitude.neg(), magnitude) }
    }

    pub fn abs(&self, min_is_poison: bool) -> Self {
        let (low, high) = self.bounds(true);
        let low = if min_is_poison && low.is_signed_min() && low != high { low.add_i64(1) } else { low };
        let least =
            if low.is_negative() == high.is_negative() { low.abs().umin(&high.abs()) } else { Int::zero(low.width()) };
        Self::new(least, low.abs().umax(&high.abs()))
    }

    /// A test for membership, `x + offset predicate constant`, in canonical form. The range must not be full.
    pub fn as_comparison(&self) -> (Predicate, Int, Int) {
        let zero = Int::zero(self.width());
        let end = self.last.add_i64(1);
        let (predicate, constant) = match (&self.first, &self.last) {
            (first, last) if first == last => (Predicate::Eq, first.clone()),
            (first, _) if end.add_i64(1) == *first => (Predicate::Ne, end),
            (first, _) if first.is_signed_min() => (Predicate::Slt, end),
            (first, _) if first.is_zero() => (Predicate::Ult, end),
            (first, last) if last.is_signed_max() => (Predicate::Sgt, first.add_i64(-1)),
            (first, last) if last.is_all_ones() => (Predicate::Ugt, first.add_i64(-1)),
            (first, _) => return (Predicate::Ult, end.sub(first), first.neg()),
        };
        (predicate, constant, zero)
    }
}
