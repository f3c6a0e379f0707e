//! The vocabulary of rules: instructions, primitives and measures, with their names and signatures.

use sloyd_ir::{Flags, OpClass, Opcode, Predicate};
use sloyd_semantics::{Builtin, Operation};

/// Declares an enum whose variants each have a name in rules and a signature.
///
/// A signature has a letter for each operand, then `>` and a letter for the result. Equal letters are equal types:
/// `i` and `j` are integers, `f` and `g` floats, `p` an integer or a pointer, `a` and `z` anything, `b` is `i1` and
/// `w` is `i32`. `c` is the `i1` condition of a `select`. `B` and `W` are scalar constants of type `i1` and `i32`.
/// `n` is the number of a lane, an integer.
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

const fn builtin_signature(builtin: Builtin) -> &'static str {
    use Builtin::*;
    match builtin {
        Abs | Ctlz | Cttz => "iB>i",
        SCmp | UCmp => "ii>j",
        IsFpClass => "fW>b",
        FpToSiSat | FpToUiSat => "f>i",
        _ if builtin.wrapping_opcode().is_some() => "ii>b",
        _ if builtin.is_float() => ["f>f", "ff>f", "fff>f"][builtin.arity() - 1],
        _ => ["i>i", "ii>i", "iii>i"][builtin.arity() - 1],
    }
}

/// What an instruction in a rule does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A binary operation, a cast between numbers, `fneg`, `select`, `freeze`, `extractelement` or `insertelement`.
    Inst(Opcode),
    Compare(Predicate),
    /// A call, whose operands are its arguments. For `*.with.overflow`, the `extractvalue` of the overflow bit.
    Call(Builtin),
    /// The `extractvalue` of the result of a `*.with.overflow`.
    Wrapped(Builtin),
    /// The root, which is a call, with a `range` attribute between two constants. Only a whole result can be this.
    Within,
}

const CHECKED: [Builtin; 6] = {
    use Builtin::*;
    [UAddOverflow, SAddOverflow, USubOverflow, SSubOverflow, UMulOverflow, SMulOverflow]
};

impl Op {
    /// Exceeds every [`Op::code`].
    pub const CODES: usize = 192;
    const FIRST_COMPARE: u8 = 80;
    const FIRST_CALL: u8 = 112;
    const FIRST_WRAPPED: u8 = (Self::CODES - CHECKED.len()) as u8;
    const WITHIN: u8 = Self::FIRST_WRAPPED - 1;

    /// A small number that stands for it.
    #[inline]
    pub const fn code(self) -> u8 {
        match self {
            Self::Inst(opcode) => opcode as u8,
            Self::Compare(predicate) => Self::FIRST_COMPARE + predicate as u8,
            Self::Call(builtin) => Self::FIRST_CALL + builtin as u8,
            Self::Within => Self::WITHIN,
            Self::Wrapped(builtin) => {
                let mut index = 0;
                while CHECKED[index] as u8 != builtin as u8 {
                    index += 1;
                }
                Self::FIRST_WRAPPED + index as u8
            }
        }
    }

    #[inline]
    pub(crate) fn from_code(code: u8) -> Self {
        match code {
            Self::FIRST_WRAPPED.. => Self::Wrapped(CHECKED[(code - Self::FIRST_WRAPPED) as usize]),
            Self::WITHIN => Self::Within,
            Self::FIRST_CALL.. => Self::Call(Builtin::ALL[(code - Self::FIRST_CALL) as usize]),
            Self::FIRST_COMPARE.. => Self::Compare(match (code - Self::FIRST_COMPARE) as usize {
                float @ ..16 => Predicate::FLOAT[float],
                int => Predicate::INT[int - 16],
            }),
            _ => Self::Inst(Opcode::ALL[code as usize]),
        }
    }

    /// Integer predicates go by their own names, and float predicates have an `f` in front. So has `llvm.trunc`, to
    /// tell it from the cast. The names of other intrinsics have `_` for `.`.
    pub fn from_name(name: &str) -> Option<Self> {
        if name == "within" {
            return Some(Self::Within);
        }
        if let Some(stem) = name.strip_suffix("_wrapped") {
            return Builtin::from_name(&format!("{stem}.with.overflow")).map(Self::Wrapped);
        }
        let float = || Predicate::from_name(Opcode::FCmp, name.strip_prefix('f')?);
        let compare = Predicate::from_name(Opcode::ICmp, name).or_else(float).map(Self::Compare);
        let builtin =
            || if name == "ftrunc" { Some(Builtin::Trunc) } else { Builtin::from_name(&name.replace('_', ".")) };
        let op = compare.or(Opcode::from_name(name).map(Self::Inst)).or_else(|| builtin().map(Self::Call));
        op.filter(|op| !op.signature().is_empty())
    }

    /// What it means. For [`Op::Within`] that is the first operand, to which the range has yet to be applied.
    #[inline]
    pub const fn operation(self) -> Operation {
        match self {
            Self::Inst(opcode) => Operation::Opcode(opcode),
            Self::Compare(predicate) => Operation::Compare(predicate),
            Self::Call(builtin) => Operation::Builtin(builtin),
            Self::Within => Operation::Opcode(Opcode::BitCast),
            Self::Wrapped(builtin) => Operation::Opcode(builtin.wrapping_opcode().expect("it reports overflow")),
        }
    }

    #[inline]
    pub const fn opcode(self) -> Opcode {
        match self {
            Self::Inst(opcode) => opcode,
            Self::Compare(predicate) => predicate.opcode(),
            Self::Call(_) | Self::Wrapped(_) | Self::Within => Opcode::Call,
        }
    }

    /// The flags that it may carry. A `select` takes its fast-math flags only if its type is a float.
    pub fn permitted_flags(self) -> Flags {
        match self {
            Self::Call(builtin) if !builtin_signature(builtin).ends_with('f') => Flags::empty(),
            Self::Wrapped(_) | Self::Within => Flags::empty(),
            _ => self.opcode().permitted_flags(),
        }
    }

    /// The position of an operand whose type the operation works on: the first, but for a select's condition.
    #[inline]
    pub fn subject(self) -> usize {
        usize::from(self == Self::Inst(Opcode::Select))
    }

    /// The operation that gives the same result with the first two operands exchanged.
    #[inline]
    pub fn commuted(self) -> Option<Self> {
        use Builtin::*;
        match self {
            Self::Inst(opcode) => opcode.is_commutative().then_some(self),
            Self::Compare(predicate) => Some(Self::Compare(predicate.swapped())),
            Self::Call(UMin | UMax | SMin | SMax | UAddSat | SAddSat | Fma | FMulAdd)
            | Self::Call(MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum)
            | Self::Call(UAddOverflow | SAddOverflow | UMulOverflow | SMulOverflow) => Some(self),
            Self::Call(_) | Self::Within => None,
            Self::Wrapped(builtin) => (!matches!(builtin, USubOverflow | SSubOverflow)).then_some(self),
        }
    }

    #[inline]
    pub fn arity(self) -> usize {
        self.signature().len().saturating_sub(2)
    }

    /// Whether the operand at this position is a scalar constant even where the others are vectors.
    pub fn is_immediate(self, position: usize) -> bool {
        self.signature().as_bytes()[position].is_ascii_uppercase()
    }

    /// Whether the operand at this position is always a scalar.
    pub fn takes_scalar(self, position: usize) -> bool {
        self.is_immediate(position) || self.names_lane() && position > 0
    }

    /// Whether it reads or writes one lane of its first operand. All other operations work lane by lane.
    #[inline]
    pub const fn names_lane(self) -> bool {
        matches!(self, Self::Inst(Opcode::ExtractElement | Opcode::InsertElement))
    }

    /// Whether this opcode is an [`Op::Inst`] that works lane by lane.
    #[inline]
    pub const fn covers(opcode: Opcode) -> bool {
        const COVERED: u128 = {
            let (mut set, mut index) = (0, 0);
            while index < Opcode::ALL.len() {
                let op = Op::Inst(Opcode::ALL[index]);
                set |= ((!op.signature().is_empty() && !op.names_lane()) as u128) << index;
                index += 1;
            }
            set
        };
        COVERED >> opcode as u32 & 1 != 0
    }

    /// Empty for an opcode that rules cannot speak of.
    #[inline]
    pub(crate) const fn signature(self) -> &'static str {
        match self {
            Self::Call(builtin) => builtin_signature(builtin),
            Self::Wrapped(_) => "ii>i",
            Self::Within => "iii>i",
            Self::Compare(predicate) if predicate.is_float() => "ff>b",
            Self::Compare(_) => "pp>b",
            Self::Inst(opcode) => match (opcode, opcode.class()) {
                (_, OpClass::IntBinary) => "ii>i",
                (_, OpClass::FloatBinary) => "ff>f",
                (Opcode::FNeg, _) => "f>f",
                (Opcode::Trunc | Opcode::ZExt | Opcode::SExt, _) => "i>j",
                (Opcode::FpToUi | Opcode::FpToSi, _) => "f>i",
                (Opcode::UiToFp | Opcode::SiToFp, _) => "i>f",
                (Opcode::FpTrunc | Opcode::FpExt, _) => "f>g",
                (Opcode::BitCast, _) => "a>z",
                (Opcode::Select, _) => "caa>a",
                (Opcode::Freeze, _) => "a>a",
                (Opcode::ExtractElement, _) => "an>a",
                (Opcode::InsertElement, _) => "aan>a",
                _ => "",
            },
        }
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Inst(opcode) => write!(f, "{opcode}"),
            Self::Compare(predicate) => write!(f, "{}{predicate}", if predicate.is_float() { "f" } else { "" }),
            Self::Wrapped(builtin) => f.write_str(&builtin.name().replace(".with.overflow", "_wrapped")),
            Self::Within => f.write_str("within"),
            Self::Call(Builtin::Trunc) => f.write_str("ftrunc"),
            Self::Call(builtin) => f.write_str(&builtin.name().replace('.', "_")),
        }
    }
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
