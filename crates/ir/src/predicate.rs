//! The predicates of comparisons.

use crate::Opcode;

/// The condition of an `icmp` or an `fcmp`.
///
/// A float predicate's number is a set of outcomes: 1 equal, 2 greater, 4 less, 8 unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[rustfmt::skip]
pub enum Predicate {
    FFalse, FOeq, FOgt, FOge, FOlt, FOle, FOne, FOrd, FUno, FUeq, FUgt, FUge, FUlt, FUle, FUne, FTrue,
    Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle,
}

impl Predicate {
    #[rustfmt::skip]
    pub const FLOAT: [Self; 16] = [
        Self::FFalse, Self::FOeq, Self::FOgt, Self::FOge, Self::FOlt, Self::FOle, Self::FOne, Self::FOrd,
        Self::FUno, Self::FUeq, Self::FUgt, Self::FUge, Self::FUlt, Self::FUle, Self::FUne, Self::FTrue,
    ];
    pub const INT: [Self; 10] =
        [Self::Eq, Self::Ne, Self::Ugt, Self::Uge, Self::Ult, Self::Ule, Self::Sgt, Self::Sge, Self::Slt, Self::Sle];

    pub const fn name(self) -> &'static str {
        const NAMES: [&str; 26] = [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
            "true", "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle",
        ];
        NAMES[self as usize]
    }

    /// The predicate of `opcode`, which is `icmp` or `fcmp`, with this spelling.
    pub fn from_name(opcode: Opcode, name: impl AsRef<[u8]>) -> Option<Self> {
        let all: &[Self] = if opcode == Opcode::FCmp { &Self::FLOAT } else { &Self::INT };
        all.iter().copied().find(|predicate| predicate.name().as_bytes() == name.as_ref())
    }

    pub const fn is_float(self) -> bool {
        (self as u8) < 16
    }

    pub const fn opcode(self) -> Opcode {
        if self.is_float() { Opcode::FCmp } else { Opcode::ICmp }
    }

    /// Integer `eq` or `ne`.
    pub const fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::Sgt | Self::Sge | Self::Slt | Self::Sle)
    }

    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::Ugt | Self::Uge | Self::Ult | Self::Ule)
    }

    /// The predicate that holds exactly when this one does not.
    pub const fn inverse(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Ugt => Self::Ule,
            Self::Uge => Self::Ult,
            Self::Ult => Self::Uge,
            Self::Ule => Self::Ugt,
            Self::Sgt => Self::Sle,
            Self::Sge => Self::Slt,
            Self::Slt => Self::Sge,
            Self::Sle => Self::Sgt,
            float => Self::FLOAT[float as usize ^ 15],
        }
    }

    /// The predicate that gives the same answer with the operands exchanged.
    pub const fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Ugt => Self::Ult,
            Self::Uge => Self::Ule,
            Self::Ult => Self::Ugt,
            Self::Ule => Self::Uge,
            Self::Sgt => Self::Slt,
            Self::Sge => Self::Sle,
            Self::Slt => Self::Sgt,
            Self::Sle => Self::Sge,
            float => {
                let outcomes = float as usize;
                Self::FLOAT[outcomes & 9 | (outcomes & 2) << 1 | (outcomes & 4) >> 1]
            }
        }
    }

    /// The signed predicate that a float one comes to where neither operand is a NaN, unless that decides it.
    pub const fn on_whole_numbers(self) -> Option<Self> {
        use Predicate::*;
        Some(match self {
            FOeq | FUeq => Eq,
            FOne | FUne => Ne,
            FOlt | FUlt => Slt,
            FOle | FUle => Sle,
            FOgt | FUgt => Sgt,
            FOge | FUge => Sge,
            _ => return None,
        })
    }

    /// The signed form of an unsigned predicate; any other is unchanged.
    pub const fn to_signed(self) -> Self {
        if self.is_unsigned() { Self::INT[self as usize - 12] } else { self }
    }

    /// The unsigned form of a signed predicate; any other is unchanged.
    pub const fn to_unsigned(self) -> Self {
        if self.is_signed() { Self::INT[self as usize - 20] } else { self }
    }
}

impl std::fmt::Display for Predicate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
