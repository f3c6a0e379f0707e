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
        // The common kinds are tested for one by one, which is foreseen more often than a jump through a table.
        if let Some(inst) = self.as_inst() {
            ValueKind::Inst(inst)
        } else if let Some(constant) = self.as_const() {
            ValueKind::Const(constant)
        } else if let Some(arg) = self.as_arg() {
            ValueKind::Arg(arg)
        } else {
            self.as_block().map_or(ValueKind::Meta(MetaOperand(self.0 & INDEX_MASK)), ValueKind::Block)
        }
    }

    #[inline]
    pub fn is_const(self) -> bool {
        self.as_const().is_some()
    }
}

macro_rules! conversions {
    ($($handle:ident, $method:ident, $tag:literal, $tags:pat, $own_bits:expr;)*) => {$(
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
                matches!(self.0 >> INDEX_BITS, $tags).then_some($handle(self.0 & $own_bits))
            }
        }
    )*};
}

conversions! {
    Inst, as_inst, 0, 0, u32::MAX;
    Arg, as_arg, 1, 1, INDEX_MASK;
    Block, as_block, 2, 2, INDEX_MASK;
    MetaOperand, as_meta, 3, 3, INDEX_MASK;
    Const, as_const, 4, 4.., u32::MAX;
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kind().fmt(f)
    }
}
