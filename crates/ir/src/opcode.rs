//! The opcode table.

use crate::Flags;
use crate::keyword::keywords;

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

    /// The flags that a file may state: those that are permitted, and those that only LLVM 23 has and no pass sets.
    #[inline]
    pub const fn stated_flags(self) -> Flags {
        match self {
            Self::SiToFp | Self::UiToFp => self.permitted_flags().union(Flags::FAST),
            Self::AtomicRmw => self.permitted_flags().union(Flags::ELEMENTWISE),
            _ => self.permitted_flags(),
        }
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
