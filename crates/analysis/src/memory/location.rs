//! Memory locations: the bytes that an instruction accesses, with what its metadata says of them.
//!
//! A location is a pointer, a constant offset and an extent. It is what alias analysis compares.

use sloyd_ir::{Block, Function, Inst, Md, MdKind, Opcode, Value};

use crate::Pointers;

/// Which bytes around a pointer are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    Bytes(u64),
    /// Some of so many bytes. The object may end before they do.
    AtMost(u64),
    /// Any number of bytes from the pointer on.
    Onward,
    /// Any bytes of its object, on either side of it.
    Anywhere,
}

impl Extent {
    /// How many bytes from the pointer on it ends at the latest.
    pub(super) fn limit(self) -> Option<u64> {
        match self {
            Self::Bytes(size) | Self::AtMost(size) => Some(size),
            Self::Onward | Self::Anywhere => None,
        }
    }
}

/// A `!tbaa` tag. A read and a write can claim different things by it, so it is kept with the kind of its access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TypeTag {
    None,
    Read(Md),
    Write(Md),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryLocation {
    pub pointer: Value,
    /// How far from the pointer the bytes start.
    pub offset: i64,
    pub extent: Extent,
    pub(super) type_tag: TypeTag,
    /// Its `!alias.scope` and `!noalias`, or null.
    pub(super) scopes: Md,
    pub(super) excluded_scopes: Md,
    /// Set once a query spans a back edge. An SSA value then names the same number at both accesses only if it is
    /// defined in a block that dominates this one.
    pub(super) invariant_in: Option<Block>,
}

impl MemoryLocation {
    /// Bytes of which no metadata is known.
    pub fn new(pointer: Value, extent: Extent) -> Self {
        Self {
            pointer,
            offset: 0,
            extent,
            type_tag: TypeTag::None,
            scopes: Md::NULL,
            excluded_scopes: Md::NULL,
            invariant_in: None,
        }
    }

    /// What a `load`, `store`, `atomicrmw` or `cmpxchg` accesses.
    pub fn of(function: Function<'_>, access: Inst) -> Option<Self> {
        let pointer = function.accessed_pointer(access)?;
        let ty = match function[access].opcode {
            Opcode::Load => function[access].ty,
            Opcode::Store => function.type_of(function.operand(access, 0)),
            _ => function.type_of(function.operand(access, 1)),
        };
        let extent = function.cx.store_size(ty)?.fixed().map_or(Extent::Onward, Extent::Bytes);
        let location = Self::new(pointer, extent);
        Some(match function[access].opcode {
            Opcode::Load => location.read_by(function, access),
            Opcode::Store => location.written_by(function, access),
            _ => location.described_by(function, access, |_| TypeTag::None),
        })
    }

    /// The same bytes, with the metadata of an instruction that reads them.
    #[must_use]
    pub fn read_by(self, function: Function<'_>, reader: Inst) -> Self {
        self.described_by(function, reader, TypeTag::Read)
    }

    /// The same bytes, with the metadata of an instruction that writes them.
    #[must_use]
    pub fn written_by(self, function: Function<'_>, writer: Inst) -> Self {
        self.described_by(function, writer, TypeTag::Write)
    }

    #[inline]
    fn described_by(mut self, function: Function<'_>, inst: Inst, tag: impl Fn(Md) -> TypeTag) -> Self {
        self = self.without_metadata();
        for (kind, node) in function.attachments(inst) {
            match kind {
                MdKind::TBAA => self.type_tag = tag(node),
                MdKind::ALIAS_SCOPE => self.scopes = node,
                MdKind::NOALIAS => self.excluded_scopes = node,
                _ => {}
            }
        }
        self
    }

    /// For an access that may never run, whose metadata then says nothing.
    #[must_use]
    pub fn without_metadata(self) -> Self {
        Self { type_tag: TypeTag::None, scopes: Md::NULL, excluded_scopes: Md::NULL, ..self }
    }

    #[inline]
    pub(super) fn has_scopes(&self) -> bool {
        !self.scopes.is_null() || !self.excluded_scopes.is_null()
    }

    /// The number of bytes, if that is a constant.
    pub fn size(&self) -> Option<u64> {
        if let Extent::Bytes(size) = self.extent { Some(size) } else { None }
    }

    /// The same bytes, from the pointer that this one is a constant distance from.
    #[must_use]
    pub fn rebased(self, function: Function<'_>) -> Self {
        let start = function.displaced(self.pointer);
        match self.offset.checked_add(start.offset) {
            Some(offset) => Self { pointer: start.base, offset, ..self },
            None => self,
        }
    }

    /// Other bytes, which an access with the same metadata would reach.
    #[must_use]
    pub fn moved_to(self, pointer: Value, offset: i64, extent: Extent) -> Self {
        Self { pointer, offset, extent, ..self }
    }
}
