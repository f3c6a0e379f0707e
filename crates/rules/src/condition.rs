//! The vocabulary of conditions: properties, primitives and measures.

use crate::Op;

/// Declares an enum whose variants each have a name in rules and a signature, written as those of [`Op`] are.
macro_rules! vocabulary {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal, $signature:literal;)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.name() == name)
            }

            pub(crate) const fn signature(self) -> &'static str {
                match self { $(Self::$variant => $signature,)* }
            }
        }
    };
}

vocabulary! {
    /// A property that constants can be tested for, and that an analysis can know of values.
    pub enum Property {
        /// Exactly one bit is set.
        Pow2 = "pow2", "i>b";
        Pow2OrZero = "pow2_or_zero", "i>b";
        /// No bit is set above a clear one.
        LowMask = "low_mask", "i>b";
        /// No bit is set below a clear one.
        HighMask = "high_mask", "i>b";
        /// Each bit is set in at least one.
        Cover = "cover", "ii>b";
        /// No bit is set in both.
        Disjoint = "disjoint", "ii>b";
        /// Each bit that is set in the first is set in the second.
        Subset = "subset", "ii>b";
        /// The operation does not wrap: with this flag it would not be poison.
        AddNuw = "add_nuw", "ii>b";
        AddNsw = "add_nsw", "ii>b";
        SubNuw = "sub_nuw", "ii>b";
        SubNsw = "sub_nsw", "ii>b";
        MulNuw = "mul_nuw", "ii>b";
        MulNsw = "mul_nsw", "ii>b";
        /// The float is in none of the classes of the mask, which is that of `llvm.is.fpclass`.
        Never = "never", "fW>b";
        /// The float's sign bit is clear, even if it is a NaN.
        SignClear = "sign_clear", "f>b";
    }
}

/// A total function of constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// The instruction, without flags, and with some fixed value where it would give poison or be undefined. `zext`,
    /// `sext` and `trunc` convert between any two widths, as `fpext` and `fptrunc` do between any two formats.
    Op(Op),
    Test(Property),
}

impl Primitive {
    pub(crate) const fn signature(self) -> &'static str {
        match self {
            Self::Op(op) => op.signature(),
            Self::Test(property) => property.signature(),
        }
    }

    /// Whether an analysis can answer it for values.
    pub(crate) fn is_query(self) -> bool {
        matches!(self, Self::Test(_)) || matches!(self, Self::Op(Op::Compare(predicate)) if !predicate.is_float())
    }
}

vocabulary! {
    /// A question about values whose answer is a constant. The numeric ones promise nothing of poison.
    pub enum Measure {
        /// A mask of bits that are clear in the value.
        KnownZeros = "known_zeros", "i>i";
        /// A mask of bits that are set in the value.
        KnownOnes = "known_ones", "i>i";
        /// A number, from 1 to the width, of leading bits of the value that are all alike.
        SignBits = "sign_bits", "i>i";
        /// No greater than the value, unsigned.
        UnsignedFloor = "ulo", "i>i";
        /// No less than the value, unsigned.
        UnsignedCeiling = "uhi", "i>i";
        /// No greater than the value, signed.
        SignedFloor = "slo", "i>i";
        /// No less than the value, signed.
        SignedCeiling = "shi", "i>i";
        /// The sum of the two values, or else `SMIN`. It takes an undef value to be the same in both, so a result may
        /// use only one of them.
        Sum = "sum", "ii>i";
        /// Like `sum`, for the first value less the second.
        Difference = "difference", "ii>i";
        /// If 1, the value is not poison.
        NotPoison = "not_poison", "a>b";
        /// If 1, the value is poison or has no undef bit.
        NotUndef = "not_undef", "a>b";
        /// If 1, then where the first is poison so is the second.
        PoisonImplies = "poison_implies", "az>b";
        /// If 1, the vector has a lane of this number.
        HasLane = "has_lane", "an>b";
        /// The size in bytes of the type that a `getelementptr` steps over. Written `g.stride`, it takes no name from users.
        Stride = ".stride", "q>i";

        /// Whether the value has one use. This and the rest are for `when` clauses only, and promise nothing.
        OneUse = "one", "a>b";
        AtMostTwoUses = "few", "a>b";
        /// Whether the value is one half of a `*.with.overflow` that has no other use.
        IsOnlyHalf = "only_half", "i>b";
        IsConstant = "const", "a>b";
        /// Whether its type is no vector.
        IsScalar = "scalar", "a>b";
        /// Whether the constant is the same in every lane.
        IsSplat = "splat", "a>b";
        /// Whether the target has registers of the value's width.
        IsLegal = "legal", "i>b";
        /// Whether work in the first value's type may as well be done in the second's.
        ShouldRetype = "should_retype", "ij>b";
        /// Whether the value's complement costs no more instructions than the value.
        FreeToInvert = "free_not", "i>b";
        /// Like `free_not`, and inverting the value does away with a `not`.
        AbsorbsNot = "absorbs_not", "i>b";
        /// Whether the value is a `select` that spells a minimum, a maximum or an absolute value, or is the only
        /// condition of one.
        InMinMax = "in_min_max", "a>b";
        /// Whether the value is a `select` that spells `&&` or `||`.
        IsLogical = "is_logical", "a>b";
        /// Whether the value is a cast, a negation or a complement.
        IsUnary = "unary", "a>b";
        /// Whether the value declares a range.
        HasRange = "has_range", "i>b";
        /// Always 1. The instruction matches only as it is written, and not commuted.
        Fixed = "fixed", "a>b";
        /// Always 1. If the root matched commuted, the result is commuted too.
        Turns = "turns", "a>b";
        /// Always 1. The result is built as it is written, even if it is an ordering and the root matched commuted.
        NeverTurns = "never_turns", "a>b";
        /// Always 1. The case is tried before the others that build, and before the folds that are not rules. It sees
        /// the root as it is written, even with a constant first.
        First = "first", "a>b";
    }
}

impl Measure {
    /// Whether it only says if a rewrite pays.
    pub fn is_about_profit(self) -> bool {
        self as u8 >= Self::OneUse as u8
    }
}
