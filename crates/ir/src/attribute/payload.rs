//! The structured contents of `memory`, `captures`, `nofpclass` and `allockind`.

use std::ops::{BitAnd, BitOr};

use crate::FloatClass;
use crate::keyword::keywords;

keywords! {
    /// Whether memory may be read, written, or both.
    pub enum ModRef {
        None = "none",
        Read = "read",
        Write = "write",
        ReadWrite = "readwrite",
    }
}

impl ModRef {
    pub const fn reads(self) -> bool {
        self as u8 & 1 != 0
    }

    pub const fn writes(self) -> bool {
        self as u8 & 2 != 0
    }
}

impl BitOr for ModRef {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self::ALL[self as usize | other as usize]
    }
}

impl BitAnd for ModRef {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self::ALL[self as usize & other as usize]
    }
}

keywords! {
    /// The kinds of memory that the `memory` attribute tells apart.
    pub enum MemoryKind {
        Arguments = "argmem",
        Inaccessible = "inaccessiblemem",
        Errno = "errnomem",
        Other = "",
        Target0 = "target_mem0",
        Target1 = "target_mem1",
    }
}

/// A [`ModRef`] for each [`MemoryKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects(u16);

impl MemoryEffects {
    pub const NONE: Self = Self(0);
    pub const UNKNOWN: Self = Self::everywhere(ModRef::ReadWrite);

    pub const fn everywhere(access: ModRef) -> Self {
        Self(0b01_01_01_01_01_01 * access as u16)
    }

    pub const fn only(location: MemoryKind, access: ModRef) -> Self {
        Self::NONE.with(location, access)
    }

    pub const fn with(self, location: MemoryKind, access: ModRef) -> Self {
        let shift = 2 * location as u16;
        Self(self.0 & !(3 << shift) | (access as u16) << shift)
    }

    pub const fn at(self, location: MemoryKind) -> ModRef {
        ModRef::ALL[(self.0 >> (2 * location as u16) & 3) as usize]
    }

    /// The union over all locations.
    pub fn anywhere(self) -> ModRef {
        MemoryKind::ALL.iter().fold(ModRef::None, |all, &location| all | self.at(location))
    }

    pub const fn bits(self) -> u64 {
        self.0 as u64
    }

    pub const fn from_bits(bits: u64) -> Self {
        Self(bits as u16 & Self::UNKNOWN.0)
    }
}

impl BitOr for MemoryEffects {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for MemoryEffects {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

bitflags::bitflags! {
    /// What of a pointer may be captured.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Capture: u8 {
        const ADDRESS_IS_NULL = 1;
        const ADDRESS = 3;
        const READ_PROVENANCE = 4;
        const PROVENANCE = 12;
    }
}

impl Capture {
    /// Each component comes before those that it includes.
    pub const SPELLINGS: [(Self, &'static str); 4] = [
        (Self::ADDRESS, "address"),
        (Self::ADDRESS_IS_NULL, "address_is_null"),
        (Self::PROVENANCE, "provenance"),
        (Self::READ_PROVENANCE, "read_provenance"),
    ];

    /// False for the bit of a component without the bit of one that it includes.
    pub fn has_whole_components(self) -> bool {
        Self::SPELLINGS.into_iter().map(|(part, _)| part).filter(|&part| self.contains(part)).collect::<Self>() == self
    }
}

/// What a function may capture through its result, and in any other way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Captures {
    pub other: Capture,
    pub result: Capture,
}

impl Captures {
    pub const NONE: Self = Self { other: Capture::empty(), result: Capture::empty() };
    pub const ALL: Self = Self { other: Capture::all(), result: Capture::all() };

    pub const fn bits(self) -> u64 {
        (self.other.bits() << 4 | self.result.bits()) as u64
    }

    pub const fn from_bits(bits: u64) -> Self {
        Self { other: Capture::from_bits_truncate(bits as u8 >> 4), result: Capture::from_bits_truncate(bits as u8) }
    }
}

impl FloatClass {
    /// In printing order: each group comes before its members.
    pub const SPELLINGS: [(Self, &'static str); 16] = [
        (Self::all(), "all"),
        (Self::NAN, "nan"),
        (Self::SIGNALING_NAN, "snan"),
        (Self::QUIET_NAN, "qnan"),
        (Self::INFINITY, "inf"),
        (Self::NEGATIVE_INFINITY, "ninf"),
        (Self::POSITIVE_INFINITY, "pinf"),
        (Self::ZERO, "zero"),
        (Self::NEGATIVE_ZERO, "nzero"),
        (Self::POSITIVE_ZERO, "pzero"),
        (Self::SUBNORMAL, "sub"),
        (Self::NEGATIVE_SUBNORMAL, "nsub"),
        (Self::POSITIVE_SUBNORMAL, "psub"),
        (Self::NORMAL, "norm"),
        (Self::NEGATIVE_NORMAL, "nnorm"),
        (Self::POSITIVE_NORMAL, "pnorm"),
    ];
}

bitflags::bitflags! {
    /// What an allocator function does.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct AllocKind: u8 {
        const ALLOC = 1;
        const REALLOC = 2;
        const FREE = 4;
        const UNINITIALIZED = 8;
        const ZEROED = 16;
        const ALIGNED = 32;
    }
}

impl AllocKind {
    pub const SPELLINGS: [(Self, &'static str); 6] = [
        (Self::ALLOC, "alloc"),
        (Self::REALLOC, "realloc"),
        (Self::FREE, "free"),
        (Self::UNINITIALIZED, "uninitialized"),
        (Self::ZEROED, "zeroed"),
        (Self::ALIGNED, "aligned"),
    ];
}
