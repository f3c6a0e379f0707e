//! Handles: 32-bit names for the things in a function.

use crate::Const;

/// Stands for "no entry" in linked lists of indices.
pub(crate) const NONE: u32 = u32::MAX;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The position in a dense side table.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }

            #[inline]
            pub const fn from_index(index: usize) -> Self {
                Self(index as u32)
            }
        }
    )*};
}

handles! {
    /// An instruction, and its result. Slots are not reused, so an erased instruction's handle names nothing else.
    Inst,
    /// A basic block.
    Block,
    /// A function's parameter; its index is its position.
    Arg,
    /// One operand slot of an instruction.
    Use,
    /// Metadata passed to a call, held by the function because it may refer to local values.
    MetaOperand,
    /// A debug record.
    Record,
    /// A function, variable, alias or ifunc of the module. The ids of those that passes add depend on scheduling.
    GlobalId,
}

/// Anything that can be an operand. Constants are interned, so equal handles mean equal values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(pub(crate) u32);

/// A value taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Inst(Inst),
    Arg(Arg),
    Block(Block),
    Meta(MetaOperand),
    Const(Const),
}

/// The three bits above these say what a handle is. Tags 4 to 7 are those of [`Const`], whose bits a value shares.
pub(crate) const INDEX_BITS: u32 = 29;
pub(crate) const INDEX_MASK: u32 = (1 << INDEX_BITS) - 1;

impl Value {
    /// The bits of the handle. Those of a constant depend on scheduling, so no output may depend on them.
    #[inline]
    pub fn raw(self) -> u32 {
        self.0
    }

    #[inline]
    pub fn kind(self) -> ValueKind {
        let index = self.0 & INDEX_MASK;
        match self.0 >> INDEX_BITS {
            0 => ValueKind::Inst(Inst(index)),
            1 => ValueKind::Arg(Arg(index)),
            2 => ValueKind::Block(Block(index)),
            3 => ValueKind::Meta(MetaOperand(index)),
            _ => ValueKind::Const(Const(self.0)),
        }
    }

    #[inline]
    pub fn is_const(self) -> bool {
        self.as_const().is_some()
    }
}

macro_rules! conversions {
    ($($handle:ident, $variant:ident, $method:ident, $tag:literal;)*) => {$(
        impl From<$handle> for Value {
            #[inline]
            fn from(handle: $handle) -> Self {
                Self($tag << INDEX_BITS | handle.0)
            }
        }

        impl PartialEq<$handle> for Value {
            #[inline]
            fn eq(&self, handle: &$handle) -> bool {
                *self == Self::from(*handle)
            }
        }

        impl Value {
            #[inline]
            pub fn $method(self) -> Option<$handle> {
                match self.kind() {
                    ValueKind::$variant(handle) => Some(handle),
                    _ => None,
                }
            }
        }
    )*};
}

conversions! {
    Inst, Inst, as_inst, 0;
    Arg, Arg, as_arg, 1;
    Block, Block, as_block, 2;
    MetaOperand, Meta, as_meta, 3;
    Const, Const, as_const, 4;
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kind().fmt(f)
    }
}
