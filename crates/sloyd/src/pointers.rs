//! Questions about pointers.

use sloyd_analysis::{Dereferenceability, Origins, Pointers};

use crate::error::or_panic;
use crate::{Block, Flags, Strip, ValueRef};

/// What a pointer's definition promises of the memory at it.
///
/// ```
/// let module = sloyd::Module::parse("@g = external global i64")?;
/// let promise: sloyd::Dereferenceable = module.find("g").unwrap().dereferenceable();
/// assert_eq!((promise.bytes, promise.can_be_null, promise.can_be_freed), (8, false, false));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dereferenceable {
    /// How many can be read.
    pub bytes: u64,
    /// Whether the pointer may be null instead.
    pub can_be_null: bool,
    /// Whether the promise may end while the function runs.
    pub can_be_freed: bool,
}

impl ValueRef<'_> {
    /// The pointer that this one is derived from by the steps that `strip` names. Any other value gives itself.
    pub fn strip(self, strip: Strip) -> Self {
        self.beside(self.function.strip(self.raw, strip.raw()))
    }

    /// The pointer from which constant steps lead to this one, and their sum in bytes. Only steps that have the
    /// `required` flags are taken: [`Flags::INBOUNDS`], or none.
    pub fn strip_constant_offsets(self, required: Flags) -> (Self, i64) {
        let (base, offset) = self.function.strip_constant_offsets(self.raw, required.raw());
        (self.beside(base), offset)
    }

    /// How many bytes this pointer lies after the other, if that is a constant. Panics on a value of another function.
    #[track_caller]
    pub fn offset_from(self, other: Self) -> Option<i64> {
        or_panic(self.cx.check_owner(other.id().owner));
        let local = if self.is_constant() { other } else { self };
        local.function().into_iter().for_each(|function| _ = function.value(other));
        local.function.offset_from(self.raw, other.raw)
    }

    /// The object that it points into, as far as a few steps of address arithmetic show.
    pub fn underlying_object(self) -> Self {
        self.beside(self.function.underlying_object(self.raw))
    }

    /// What its definition promises of the memory at it.
    pub fn dereferenceable(self) -> Dereferenceable {
        let sloyd_analysis::Dereferenceable { bytes, can_be_null, can_be_freed } =
            self.function.dereferenceable(self.raw);
        Dereferenceable { bytes, can_be_null, can_be_freed }
    }

    /// Whether the object that it is the start of may be freed while the function runs.
    pub fn can_be_freed(self) -> bool {
        self.function.can_be_freed(self.raw)
    }

    /// The alignment in bytes that it is known to have, from 1 to 2<sup>32</sup>.
    pub fn known_alignment(self) -> u64 {
        self.function.known_align(self.raw).bytes()
    }

    /// What a value that `block` uses is on the edge from `predecessor`: itself, unless it is one of the block's phis.
    /// `None` if such a phi has nothing for that edge. Panics on a block of another function.
    #[track_caller]
    pub fn translate_phi(self, block: Block, predecessor: Block) -> Option<Self> {
        let Some(function) = self.function() else { return Some(self) };
        let (block, predecessor) = (function.block(block).raw, function.block(predecessor).raw);
        self.function.translate_phi(self.raw, block, predecessor).map(|value| self.beside(value))
    }
}
