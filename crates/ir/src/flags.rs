//! The flags that instructions carry.

bitflags::bitflags! {
    /// An instruction's yes-or-no properties. [`Opcode::permitted_flags`] says which apply where.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const NUW = 1 << 0;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        /// Always set together with `NUSW`, which it implies.
        const INBOUNDS = 1 << 6;
        const NUSW = 1 << 7;

        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;

        const VOLATILE = 1 << 16;
        const WEAK = 1 << 17;
        const INALLOCA = 1 << 18;
        const SWIFTERROR = 1 << 19;
        /// On a `landingpad`.
        const CLEANUP = 1 << 20;
        /// On an `atomicrmw`: each lane is an atomic operation of its own.
        const ELEMENTWISE = 1 << 21;
    }
}

impl Flags {
    /// The fast-math flags that allow a rewrite, where the others promise something of values.
    pub const REWRITING: Self = Self::REASSOC.union(Self::ARCP).union(Self::CONTRACT).union(Self::AFN);

    pub const NO_WRAP: Self = Self::NUW.union(Self::NSW);
    pub const GEP: Self = Self::INBOUNDS.union(Self::NUSW).union(Self::NUW);
    pub const FAST: Self = Self::from_bits_retain(0x7f00);
    /// The flags that make a result poison when their promise is broken.
    pub const POISON: Self = Self::from_bits_retain(0xff).union(Self::NNAN).union(Self::NINF);

    /// The flags written between an opcode and its operands, in the order in which they are printed.
    pub const SPELLINGS: [(Self, &'static str); 15] = [
        (Self::INBOUNDS, "inbounds"),
        (Self::NUSW, "nusw"),
        (Self::NUW, "nuw"),
        (Self::NSW, "nsw"),
        (Self::EXACT, "exact"),
        (Self::DISJOINT, "disjoint"),
        (Self::NNEG, "nneg"),
        (Self::SAMESIGN, "samesign"),
        (Self::REASSOC, "reassoc"),
        (Self::NNAN, "nnan"),
        (Self::NINF, "ninf"),
        (Self::NSZ, "nsz"),
        (Self::ARCP, "arcp"),
        (Self::CONTRACT, "contract"),
        (Self::AFN, "afn"),
    ];

    /// The flags that a keyword sets, with those that it implies.
    pub fn from_keyword(word: impl AsRef<[u8]>) -> Option<Self> {
        match word.as_ref() {
            b"fast" => Some(Self::FAST),
            b"inbounds" => Some(Self::INBOUNDS | Self::NUSW),
            word => Self::SPELLINGS.iter().find(|(_, name)| name.as_bytes() == word).map(|&(flag, _)| flag),
        }
    }
}
