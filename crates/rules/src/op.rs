//! The instructions that rules can speak of, with their names and signatures.
//!
//! A signature has a letter for each operand, then `>` and a letter for the result. Equal letters are equal types:
//! `i` and `j` are integers, `f` and `g` floats, `p` an integer or a pointer, `a` and `z` anything, `b` is `i1` and
//! `w` is `i32`. `c` is the `i1` condition of a `select`. `B` and `W` are scalar constants of type `i1` and `i32`.
//! `n` is the number of a lane, an integer, and `q` is a pointer.

use sloyd_ir::{Flags, OpClass, Opcode, Predicate};
use sloyd_semantics::{Builtin, Operation};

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
    /// A binary operation, a cast between numbers, `fneg`, `select`, `freeze`, `extractelement`, `insertelement` or
    /// [`Op::STEP`].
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
    /// A scalar `getelementptr` with one index, of the pointer's index type. Those of one rule step over types of one size.
    pub const STEP: Self = Self::Inst(Opcode::GetElementPtr);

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

    /// Whether this opcode is an [`Op::Inst`] that works lane by lane, and needs nothing but its operands.
    #[inline]
    pub const fn covers(opcode: Opcode) -> bool {
        const COVERED: u128 = {
            let (mut set, mut index) = (0, 0);
            while index < Opcode::ALL.len() {
                let op = Op::Inst(Opcode::ALL[index]);
                let is_plain = !op.names_lane() && !matches!(op, Op::STEP);
                set |= ((!op.signature().is_empty() && is_plain) as u128) << index;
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
                (Opcode::GetElementPtr, _) => "qi>q",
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
