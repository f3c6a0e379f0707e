//! The flags of instructions.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use sloyd_ir as ir;

/// A set of an instruction's yes-or-no properties, with `|`, `&` and `-`.
///
/// ```
/// use sloyd::{Flags, Opcode};
/// assert_eq!(Opcode::Add.permitted_flags(), Flags::NUW | Flags::NSW);
/// assert!((Flags::FAST - Flags::NNAN).contains(Flags::NSZ));
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Flags(ir::Flags);

macro_rules! flags {
    ($($name:ident = $doc:literal,)*) => {$(
        #[doc = $doc]
        pub const $name: Self = Self(ir::Flags::$name);
    )*};
}

impl Flags {
    flags! {
        NUW = "`nuw`", NSW = "`nsw`", EXACT = "`exact`", DISJOINT = "`disjoint`", NNEG = "`nneg`",
        SAMESIGN = "`samesign`", NUSW = "`nusw`", INBOUNDS = "`inbounds`. What is given it gets `nusw` too.",
        REASSOC = "`reassoc`", NNAN = "`nnan`", NINF = "`ninf`", NSZ = "`nsz`", ARCP = "`arcp`",
        CONTRACT = "`contract`", AFN = "`afn`", FAST = "`fast`: all the fast-math flags.",
        VOLATILE = "`volatile`", WEAK = "`weak`, on a `cmpxchg`.", CLEANUP = "`cleanup`, on a `landingpad`.",
        INALLOCA = "`inalloca`, on an `alloca`.", SWIFTERROR = "`swifterror`, on an `alloca`.",
    }

    /// No flags.
    pub const fn empty() -> Self {
        Self(ir::Flags::empty())
    }

    /// Whether there are none.
    pub const fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has all of these.
    pub const fn contains(self, other: Self) -> bool {
        self.0.contains(other.0)
    }

    /// Whether it has any of these.
    pub const fn intersects(self, other: Self) -> bool {
        self.0.intersects(other.0)
    }

    pub(crate) const fn of(raw: ir::Flags) -> Self {
        Self(raw)
    }

    /// With those that they imply.
    pub(crate) fn raw(self) -> ir::Flags {
        if self.contains(Self::INBOUNDS) { self.0 | ir::Flags::NUSW } else { self.0 }
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident, $assigning:ident $assign:ident;)*) => {$(
        impl $operator for Flags {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }

        impl $assigning for Flags {
            fn $assign(&mut self, other: Self) {
                self.0.$assign(other.0);
            }
        }
    )*};
}

operators! {
    BitOr bitor, BitOrAssign bitor_assign;
    BitAnd bitand, BitAndAssign bitand_assign;
    Sub sub, SubAssign sub_assign;
}

impl std::fmt::Debug for Flags {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
