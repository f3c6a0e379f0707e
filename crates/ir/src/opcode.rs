//! The opcode table, the flags that instructions carry, and comparison predicates.

use crate::keyword::keywords;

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
    }
}

impl Flags {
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

/// Opcodes of one class share their syntax and the shape of their operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpClass {
    Terminator,
    IntBinary,
    FloatBinary,
    Cast,
    Compare,
    Other,
}

macro_rules! opcodes {
    ($($(#[$doc:meta])* $variant:ident = $text:literal, $class:ident, [$($flag:ident)*];)*) => {
        keywords! {
            /// What an instruction does. Each variant's comment lists its operands in order.
            pub enum Opcode { $($(#[$doc])* $variant = $text,)* }
        }

        impl Opcode {
            #[inline]
            pub const fn class(self) -> OpClass {
                match self { $(Self::$variant => OpClass::$class,)* }
            }

            /// Fast-math flags on `phi`, `select` and `call` also need a floating-point result.
            #[inline]
            pub const fn permitted_flags(self) -> Flags {
                match self { $(Self::$variant => Flags::empty()$(.union(Flags::$flag))*,)* }
            }
        }
    };
}

opcodes! {
    /// `[]` or `[value]`
    Ret = "ret", Terminator, [];
    /// `[target]` or `[condition, if_true, if_false]`
    Br = "br", Terminator, [];
    /// `[value, default, case, target, case, target, ...]`
    Switch = "switch", Terminator, [];
    /// `[address, targets...]`
    IndirectBr = "indirectbr", Terminator, [];
    /// `[arguments..., bundle inputs..., normal, unwind, callee]`
    Invoke = "invoke", Terminator, [];
    /// `[exception]`
    Resume = "resume", Terminator, [];
    Unreachable = "unreachable", Terminator, [];
    /// `[pad]` or `[pad, unwind]`
    CleanupRet = "cleanupret", Terminator, [];
    /// `[pad, target]`
    CatchRet = "catchret", Terminator, [];
    /// `[parent, unwind if it has one, handlers...]`
    CatchSwitch = "catchswitch", Terminator, [];
    /// `[arguments..., bundle inputs..., fallthrough, indirect targets..., callee]`
    CallBr = "callbr", Terminator, [];

    FNeg = "fneg", Other, [FAST];
    Add = "add", IntBinary, [NO_WRAP];
    Sub = "sub", IntBinary, [NO_WRAP];
    Mul = "mul", IntBinary, [NO_WRAP];
    UDiv = "udiv", IntBinary, [EXACT];
    SDiv = "sdiv", IntBinary, [EXACT];
    URem = "urem", IntBinary, [];
    SRem = "srem", IntBinary, [];
    Shl = "shl", IntBinary, [NO_WRAP];
    LShr = "lshr", IntBinary, [EXACT];
    AShr = "ashr", IntBinary, [EXACT];
    And = "and", IntBinary, [];
    Or = "or", IntBinary, [DISJOINT];
    Xor = "xor", IntBinary, [];
    FAdd = "fadd", FloatBinary, [FAST];
    FSub = "fsub", FloatBinary, [FAST];
    FMul = "fmul", FloatBinary, [FAST];
    FDiv = "fdiv", FloatBinary, [FAST];
    FRem = "frem", FloatBinary, [FAST];

    /// `[count]`
    Alloca = "alloca", Other, [INALLOCA SWIFTERROR];
    /// `[pointer]`
    Load = "load", Other, [VOLATILE];
    /// `[value, pointer]`
    Store = "store", Other, [VOLATILE];
    /// `[base, indices...]`
    GetElementPtr = "getelementptr", Other, [GEP];
    Fence = "fence", Other, [];
    /// `[pointer, expected, new]`
    CmpXchg = "cmpxchg", Other, [VOLATILE WEAK];
    /// `[pointer, value]`
    AtomicRmw = "atomicrmw", Other, [VOLATILE];

    Trunc = "trunc", Cast, [NO_WRAP];
    ZExt = "zext", Cast, [NNEG];
    SExt = "sext", Cast, [];
    FpToUi = "fptoui", Cast, [];
    FpToSi = "fptosi", Cast, [];
    UiToFp = "uitofp", Cast, [NNEG];
    SiToFp = "sitofp", Cast, [];
    FpTrunc = "fptrunc", Cast, [FAST];
    FpExt = "fpext", Cast, [FAST];
    PtrToInt = "ptrtoint", Cast, [];
    PtrToAddr = "ptrtoaddr", Cast, [];
    IntToPtr = "inttoptr", Cast, [];
    BitCast = "bitcast", Cast, [];
    AddrSpaceCast = "addrspacecast", Cast, [];

    /// `[parent, arguments...]`
    CleanupPad = "cleanuppad", Other, [];
    /// `[catchswitch, arguments...]`
    CatchPad = "catchpad", Other, [];
    ICmp = "icmp", Compare, [SAMESIGN];
    FCmp = "fcmp", Compare, [FAST];
    /// `[incoming values...]`; the blocks that they come from are not operands.
    Phi = "phi", Other, [FAST];
    /// `[arguments..., bundle inputs..., callee]`
    Call = "call", Other, [FAST];
    /// `[condition, if_true, if_false]`
    Select = "select", Other, [FAST];
    /// `[list]`
    VaArg = "va_arg", Other, [];
    /// `[vector, index]`
    ExtractElement = "extractelement", Other, [];
    /// `[vector, element, index]`
    InsertElement = "insertelement", Other, [];
    /// `[left, right]`; the mask is not an operand.
    ShuffleVector = "shufflevector", Other, [];
    /// `[aggregate]`
    ExtractValue = "extractvalue", Other, [];
    /// `[aggregate, element]`
    InsertValue = "insertvalue", Other, [];
    /// `[clauses...]`: a clause of array type is a filter, any other a catch.
    LandingPad = "landingpad", Other, [CLEANUP];
    Freeze = "freeze", Other, [];
}

impl Opcode {
    #[inline]
    pub const fn is_terminator(self) -> bool {
        matches!(self.class(), OpClass::Terminator)
    }

    #[inline]
    pub const fn is_binary(self) -> bool {
        matches!(self.class(), OpClass::IntBinary | OpClass::FloatBinary)
    }

    #[inline]
    pub const fn is_cast(self) -> bool {
        matches!(self.class(), OpClass::Cast)
    }

    #[inline]
    pub const fn is_compare(self) -> bool {
        matches!(self.class(), OpClass::Compare)
    }

    /// `call`, `invoke` or `callbr`.
    #[inline]
    pub const fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Invoke | Self::CallBr)
    }

    /// Whether it must come first, after the phis, in a block that exceptions reach.
    #[inline]
    pub const fn is_pad(self) -> bool {
        matches!(self, Self::LandingPad | Self::CatchPad | Self::CleanupPad | Self::CatchSwitch)
    }

    #[inline]
    pub const fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::FAdd | Self::FMul)
    }

    #[inline]
    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }

    #[inline]
    pub const fn is_bitwise(self) -> bool {
        matches!(self, Self::And | Self::Or | Self::Xor)
    }

    /// Integer division or remainder, the arithmetic that can have undefined behaviour.
    #[inline]
    pub const fn is_int_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }
}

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
