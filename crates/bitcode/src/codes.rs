//! The numbers that stand for blocks, records and the IR's enumerations.

use sloyd_ir::{
    AttrKind, CodeModel, ComdatKind, DllStorage, Flags, FloatFormat, Linkage, OpClass, Opcode, Ordering, Predicate,
    RecordKind, RmwOp, TlsModel, UnnamedAddr, Visibility,
};

pub const MAGIC: [u8; 4] = *b"BC\xc0\xde";
/// Starts the header that Apple's tools put before the stream.
pub const WRAPPER_MAGIC: [u8; 4] = 0x0b17_c0de_u32.to_le_bytes();
/// Operands are relative, and names lie in the string table.
pub const MODULE_VERSION: u64 = 2;

/// What an entry of a block starts with. Higher numbers name abbreviations.
pub mod entry {
    pub const END_BLOCK: u32 = 0;
    pub const ENTER_BLOCK: u32 = 1;
    pub const DEFINE_ABBREVIATION: u32 = 2;
    pub const UNABBREVIATED: u32 = 3;
    pub const FIRST_ABBREVIATION: u32 = 4;
}

/// The kinds of block.
pub mod block {
    pub const INFO: u32 = 0;
    pub const MODULE: u32 = 8;
    pub const ATTRIBUTE_LISTS: u32 = 9;
    pub const ATTRIBUTE_GROUPS: u32 = 10;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const IDENTIFICATION: u32 = 13;
    pub const NAMES: u32 = 14;
    pub const METADATA: u32 = 15;
    pub const ATTACHMENTS: u32 = 16;
    pub const TYPES: u32 = 17;
    pub const USE_LISTS: u32 = 18;
    pub const BUNDLE_TAGS: u32 = 21;
    pub const METADATA_KINDS: u32 = 22;
    pub const STRING_TABLE: u32 = 23;
    pub const SYNC_SCOPES: u32 = 26;
}

/// The records of blocks that have only one or two kinds.
pub mod record {
    pub const SET_BLOCK: u32 = 1;
    pub const PRODUCER: u32 = 1;
    pub const EPOCH: u32 = 2;
    pub const ATTRIBUTE_LIST: u32 = 2;
    pub const ATTRIBUTE_GROUP: u32 = 3;
    pub const VALUE_NAME: u32 = 1;
    pub const BLOCK_NAME: u32 = 2;
    pub const BLOCK_USES: u32 = 2;
    pub const ATTACHMENT: u32 = 11;
    pub const METADATA_KIND: u32 = 6;
    pub const BUNDLE_TAG: u32 = 1;
    pub const SYNC_SCOPE: u32 = 1;
    pub const STRING_TABLE: u32 = 1;
}

/// The module block's own records.
pub mod module {
    pub const VERSION: u32 = 1;
    pub const TRIPLE: u32 = 2;
    pub const LAYOUT: u32 = 3;
    pub const ASM: u32 = 4;
    pub const SECTION: u32 = 5;
    pub const VARIABLE: u32 = 7;
    pub const FUNCTION: u32 = 8;
    pub const GC: u32 = 11;
    pub const COMDAT: u32 = 12;
    pub const ALIAS: u32 = 14;
    pub const SOURCE_FILENAME: u32 = 16;
    pub const IFUNC: u32 = 18;
    /// A key, a NUL and a value, for the next [`ASM`].
    pub const ASM_PROPERTY: u32 = 19;
}

/// Types. The floating-point ones are [`FloatFormat`]'s codes.
pub mod ty {
    pub const COUNT: u32 = 1;
    pub const VOID: u32 = 2;
    pub const LABEL: u32 = 5;
    pub const OPAQUE: u32 = 6;
    pub const INTEGER: u32 = 7;
    pub const TYPED_POINTER: u32 = 8;
    pub const ARRAY: u32 = 11;
    pub const VECTOR: u32 = 12;
    pub const METADATA: u32 = 16;
    pub const X86_MMX: u32 = 17;
    pub const LITERAL_STRUCT: u32 = 18;
    pub const NAME: u32 = 19;
    pub const IDENTIFIED_STRUCT: u32 = 20;
    pub const FUNCTION: u32 = 21;
    pub const TOKEN: u32 = 22;
    pub const X86_AMX: u32 = 24;
    pub const POINTER: u32 = 25;
    pub const TARGET: u32 = 26;
    pub const BYTE: u32 = 27;
}

/// How an attribute of a group is laid out.
pub mod attribute {
    pub const FLAG: u32 = 0;
    pub const INT: u32 = 1;
    pub const KEY: u32 = 3;
    pub const KEY_AND_VALUE: u32 = 4;
    pub const TYPE: u32 = 6;
    pub const RANGE: u32 = 7;
    pub const RANGES: u32 = 8;
}

/// Constants.
pub mod constant {
    pub const SET_TYPE: u32 = 1;
    pub const ZERO: u32 = 2;
    pub const UNDEF: u32 = 3;
    pub const INTEGER: u32 = 4;
    pub const WIDE_INTEGER: u32 = 5;
    pub const FLOAT: u32 = 6;
    pub const AGGREGATE: u32 = 7;
    pub const STRING: u32 = 8;
    pub const C_STRING: u32 = 9;
    pub const BINARY: u32 = 10;
    pub const CAST: u32 = 11;
    pub const PLAIN_GEP: u32 = 12;
    pub const SELECT: u32 = 13;
    pub const EXTRACT_ELEMENT: u32 = 14;
    pub const INSERT_ELEMENT: u32 = 15;
    pub const SHUFFLE: u32 = 16;
    pub const COMPARE: u32 = 17;
    pub const RESIZING_SHUFFLE: u32 = 19;
    pub const INBOUNDS_GEP: u32 = 20;
    pub const BLOCK_ADDRESS: u32 = 21;
    pub const DATA: u32 = 22;
    pub const GEP_WITH_RANGE_INDEX: u32 = 24;
    pub const UNARY: u32 = 25;
    pub const POISON: u32 = 26;
    pub const DSO_LOCAL_EQUIVALENT: u32 = 27;
    pub const NO_CFI: u32 = 29;
    pub const INLINE_ASM: u32 = 30;
    pub const GEP_WITH_RANGE: u32 = 31;
    pub const GEP: u32 = 32;
    pub const SHORT_PTR_AUTH: u32 = 33;
    pub const PTR_AUTH: u32 = 34;
    pub const BYTE: u32 = 35;
    pub const WIDE_BYTE: u32 = 36;
}

/// Metadata, but for the specialized nodes of `nodes.rs`.
pub mod metadata {
    pub const VALUE: u32 = 2;
    pub const TUPLE: u32 = 3;
    pub const NAME: u32 = 4;
    pub const DISTINCT_TUPLE: u32 = 5;
    pub const NAMED: u32 = 10;
    pub const EXPRESSION: u32 = 29;
    pub const STRINGS: u32 = 35;
    pub const GLOBAL_ATTACHMENTS: u32 = 36;
    pub const INDEX_OFFSET: u32 = 38;
    pub const INDEX: u32 = 39;
    pub const ARG_LIST: u32 = 46;
}

/// The records of a function's block. Most debug records are [`RecordKind`]'s codes.
pub mod inst {
    pub const BLOCK_COUNT: u32 = 1;
    pub const BINARY: u32 = 2;
    pub const CAST: u32 = 3;
    pub const EXTRACT_ELEMENT: u32 = 6;
    pub const INSERT_ELEMENT: u32 = 7;
    pub const SHUFFLE: u32 = 8;
    pub const RET: u32 = 10;
    pub const BR: u32 = 11;
    pub const SWITCH: u32 = 12;
    pub const INVOKE: u32 = 13;
    pub const UNREACHABLE: u32 = 15;
    pub const PHI: u32 = 16;
    pub const ALLOCA: u32 = 19;
    pub const LOAD: u32 = 20;
    pub const VA_ARG: u32 = 23;
    pub const EXTRACT_VALUE: u32 = 26;
    pub const INSERT_VALUE: u32 = 27;
    pub const COMPARE: u32 = 28;
    pub const SELECT: u32 = 29;
    pub const INDIRECT_BR: u32 = 31;
    pub const SAME_LOCATION: u32 = 33;
    pub const CALL: u32 = 34;
    pub const LOCATION: u32 = 35;
    pub const FENCE: u32 = 36;
    pub const RESUME: u32 = 39;
    pub const ATOMIC_LOAD: u32 = 41;
    pub const GEP: u32 = 43;
    pub const STORE: u32 = 44;
    pub const ATOMIC_STORE: u32 = 45;
    pub const CMPXCHG: u32 = 46;
    pub const LANDING_PAD: u32 = 47;
    pub const CLEANUP_RET: u32 = 48;
    pub const CATCH_RET: u32 = 49;
    pub const CATCH_PAD: u32 = 50;
    pub const CLEANUP_PAD: u32 = 51;
    pub const CATCH_SWITCH: u32 = 52;
    pub const BUNDLE: u32 = 55;
    pub const UNARY: u32 = 56;
    pub const CALL_BR: u32 = 57;
    pub const FREEZE: u32 = 58;
    pub const ATOMIC_RMW: u32 = 59;
    pub const BLOCK_ADDRESS_USERS: u32 = 60;
    pub const SIMPLE_DEBUG_VALUE: u32 = 64;
}

/// The bits around a call's convention.
pub mod call {
    pub const TAIL: u64 = 1;
    pub const MUST_TAIL: u64 = 1 << 14;
    pub const HAS_TYPE: u64 = 1 << 15;
    pub const NO_TAIL: u64 = 1 << 16;
    pub const HAS_FLAGS: u64 = 1 << 17;
    pub const INVOKE_HAS_TYPE: u64 = 1 << 13;
}

/// The bits between the two halves of an `alloca`'s alignment.
pub mod alloca {
    pub const INALLOCA: u64 = 1 << 5;
    pub const HAS_TYPE: u64 = 1 << 6;
    pub const SWIFTERROR: u64 = 1 << 7;
}

/// In an operand bundle, says that metadata follows.
pub const METADATA_INPUT: u64 = 1 << 31;
/// The place of a group that holds the function's own attributes. The result's is 0, and the parameters' follow.
pub const FUNCTION_PLACE: u64 = u32::MAX as u64;
/// Marks a `memory` attribute that tells `errno` from other memory.
pub const MEMORY_WITH_ERRNO: u64 = 1 << 56;
/// Marks one of LLVM 23, which would take the other kind to say nothing of the target's own memory.
pub const MEMORY_OF_LLVM_23: u64 = 2 << 56;
/// As the size of `dead_on_return`.
pub const ALL_BYTES: u64 = u64::MAX;
/// Beside the operation of an `atomicrmw`.
pub const ELEMENTWISE: u64 = 32;

/// An enumeration that has a number for each variant.
pub trait Coded: Sized {
    /// For messages.
    const WHAT: &str;
    fn code(self) -> u64;
    fn from_code(code: u64) -> Option<Self>;
}

macro_rules! coded {
    ($($name:ident, $what:literal { $($variant:ident = $code:literal $(| $older:literal)*,)* })*) => {$(
        impl Coded for $name {
            const WHAT: &str = $what;

            #[inline]
            fn code(self) -> u64 {
                match self { $(Self::$variant => $code,)* }
            }

            #[inline]
            fn from_code(code: u64) -> Option<Self> {
                match code { $($code $(| $older)* => Some(Self::$variant),)* _ => None }
            }
        }
    )*};
}

coded! {
    Linkage, "linkage" {
        External = 0, Appending = 2, Internal = 3, ExternWeak = 7, Common = 8, Private = 9, AvailableExternally = 12,
        Weak = 16 | 1, WeakOdr = 17 | 10, LinkOnce = 18 | 4, LinkOnceOdr = 19 | 11,
    }
    Visibility, "visibility" { Default = 0, Hidden = 1, Protected = 2, }
    DllStorage, "DLL storage class" { Import = 1, Export = 2, }
    UnnamedAddr, "kind of 'unnamed_addr'" { Global = 1, Local = 2, }
    TlsModel, "thread-local model" { GeneralDynamic = 1, LocalDynamic = 2, InitialExec = 3, LocalExec = 4, }
    CodeModel, "code model" { Tiny = 1, Small = 2, Kernel = 3, Medium = 4, Large = 5, }
    ComdatKind, "kind of comdat" { Any = 1, ExactMatch = 2, Largest = 3, NoDeduplicate = 4, SameSize = 5, }
    FloatFormat, "type" { Single = 3, Double = 4, Half = 10, X87 = 13, Quad = 14, PpcDoubleDouble = 15, BFloat = 23, }
    RecordKind, "record" { Value = 61, Declare = 62, Assign = 63, Label = 65, DeclareValue = 66, }
    Ordering, "ordering" {
        NotAtomic = 0, Unordered = 1, Monotonic = 2, Acquire = 3, Release = 4, AcqRel = 5, SeqCst = 6,
    }
    RmwOp, "atomic operation" {
        Xchg = 0, Add = 1, Sub = 2, And = 3, Nand = 4, Or = 5, Xor = 6, Max = 7, Min = 8, UMax = 9, UMin = 10,
        FAdd = 11, FSub = 12, FMax = 13, FMin = 14, UIncWrap = 15, UDecWrap = 16, USubCond = 17, USubSat = 18,
        FMaximum = 19, FMinimum = 20, FMaximumNum = 21, FMinimumNum = 22,
    }
    AttrKind, "attribute" {
        Align = 1, AlwaysInline = 2, ByVal = 3, InlineHint = 4, InReg = 5, MinSize = 6, Naked = 7, Nest = 8,
        NoAlias = 9, NoBuiltin = 10, NoDuplicate = 12, NoImplicitFloat = 13, NoInline = 14, NonLazyBind = 15,
        NoRedZone = 16, NoReturn = 17, NoUnwind = 18, OptSize = 19, ReadNone = 20, ReadOnly = 21, Returned = 22,
        ReturnsTwice = 23, SExt = 24, StackAlignment = 25, StackProtect = 26, StackProtectReq = 27,
        StackProtectStrong = 28, StructRet = 29, SanitizeAddress = 30, SanitizeThread = 31, SanitizeMemory = 32,
        UWTable = 33, ZExt = 34, Builtin = 35, Cold = 36, OptNone = 37, InAlloca = 38, NonNull = 39, JumpTable = 40,
        Dereferenceable = 41, DereferenceableOrNull = 42, Convergent = 43, SafeStack = 44, SwiftSelf = 46,
        SwiftError = 47, NoRecurse = 48, AllocSize = 51, WriteOnly = 52, Speculatable = 53, StrictFP = 54,
        SanitizeHWAddress = 55, NoCfCheck = 56, OptForFuzzing = 57, ShadowCallStack = 58,
        SpeculativeLoadHardening = 59, ImmArg = 60, WillReturn = 61, NoFree = 62, NoSync = 63, SanitizeMemTag = 64,
        Preallocated = 65, NoMerge = 66, NullPointerIsValid = 67, NoUndef = 68, ByRef = 69, MustProgress = 70,
        NoCallback = 71, Hot = 72, NoProfile = 73, VScaleRange = 74, SwiftAsync = 75, NoSanitizeCoverage = 76,
        ElementType = 77, DisableSanitizerInstrumentation = 78, NoSanitizeBounds = 79, AllocAlign = 80,
        AllocatedPointer = 81, AllocKind = 82, PresplitCoroutine = 83, FnRetThunkExtern = 84, SkipProfile = 85,
        Memory = 86, NoFPClass = 87, OptDebug = 88, Writable = 89, CoroDestroyOnlyWhenComplete = 90,
        DeadOnUnwind = 91, Range = 92, SanitizeNumericalStability = 93, Initializes = 94, HybridPatchable = 95,
        SanitizeRealtime = 96, SanitizeRealtimeBlocking = 97, CoroElideSafe = 98, NoExt = 99,
        NoDivergenceSource = 100, SanitizeType = 101, Captures = 102, DeadOnReturn = 103, SanitizeAllocToken = 104,
        NoCreateUndefOrPoison = 105, DenormalFpEnv = 106, NoOutline = 107, Flatten = 108, NoIpa = 109,
    }
}

pub const NO_CAPTURE: u64 = 11;

/// The attributes that `memory` replaced on functions.
pub const OLDER_MEMORY_ATTRIBUTES: [(u64, &str); 6] = [
    (20, "readnone"),
    (21, "readonly"),
    (45, "argmemonly"),
    (49, "inaccessiblememonly"),
    (50, "inaccessiblemem_or_argmemonly"),
    (52, "writeonly"),
];

impl<T: Coded> Coded for Option<T> {
    const WHAT: &str = T::WHAT;

    fn code(self) -> u64 {
        self.map_or(0, T::code)
    }

    fn from_code(code: u64) -> Option<Self> {
        if code == 0 { Some(None) } else { T::from_code(code).map(Some) }
    }
}

impl Coded for Predicate {
    const WHAT: &str = "predicate";

    fn code(self) -> u64 {
        self as u64 + if self.is_float() { 0 } else { 16 }
    }

    fn from_code(code: u64) -> Option<Self> {
        code.checked_sub(32).map_or(Self::FLOAT.get(code as usize), |code| Self::INT.get(code as usize)).copied()
    }
}

/// Opcodes, each at the position of its code.
pub const CASTS: [Opcode; 14] = {
    use Opcode::*;
    [
        Trunc,
        ZExt,
        SExt,
        FpToUi,
        FpToSi,
        UiToFp,
        SiToFp,
        FpTrunc,
        FpExt,
        PtrToInt,
        IntToPtr,
        BitCast,
        AddrSpaceCast,
        PtrToAddr,
    ]
};
const INT_OPERATIONS: [Opcode; 13] = {
    use Opcode::*;
    [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor]
};
const FLOAT_OPERATIONS: [Option<Opcode>; 7] = {
    use Opcode::*;
    [Some(FAdd), Some(FSub), Some(FMul), None, Some(FDiv), None, Some(FRem)]
};

/// The code of a cast or a binary operation.
#[inline]
pub fn operation_code(opcode: Opcode) -> u64 {
    let position = match opcode.class() {
        OpClass::Cast => CASTS.iter().position(|&known| known == opcode),
        OpClass::IntBinary => INT_OPERATIONS.iter().position(|&known| known == opcode),
        _ => FLOAT_OPERATIONS.iter().position(|&known| known == Some(opcode)),
    };
    position.expect("a cast or a binary operation") as u64
}

#[inline]
pub fn binary_operation(code: u64, on_floats: bool) -> Option<Opcode> {
    if on_floats { *FLOAT_OPERATIONS.get(code as usize)? } else { INT_OPERATIONS.get(code as usize).copied() }
}

/// What each bit of an instruction's flags means, from the lowest.
#[inline]
fn flag_bits(opcode: Opcode) -> &'static [Flags] {
    // The lowest of the fast-math bits once stood for all the others.
    const NNEG_AND_FAST: &[Flags] = {
        use Flags as F;
        &[F::NNEG, F::empty(), F::NNAN, F::NINF, F::NSZ, F::ARCP, F::CONTRACT, F::AFN, F::REASSOC]
    };
    match opcode.stated_flags() {
        Flags::NO_WRAP => &[Flags::NUW, Flags::NSW],
        Flags::EXACT => &[Flags::EXACT],
        Flags::DISJOINT => &[Flags::DISJOINT],
        Flags::NNEG => &[Flags::NNEG],
        Flags::SAMESIGN => &[Flags::SAMESIGN],
        Flags::GEP => const { &[Flags::INBOUNDS.union(Flags::NUSW), Flags::NUSW, Flags::NUW] },
        Flags::FAST => &NNEG_AND_FAST[1..],
        _ if opcode == Opcode::UiToFp => NNEG_AND_FAST,
        _ => &[],
    }
}

#[inline]
pub fn encode_flags(opcode: Opcode, flags: Flags) -> u64 {
    if flags.is_empty() {
        return 0;
    }
    flag_bits(opcode)
        .iter()
        .rev()
        .fold(0, |bits, &flag| bits << 1 | u64::from(!flag.is_empty() && flags.contains(flag)))
}

#[inline]
pub fn decode_flags(opcode: Opcode, bits: u64) -> Flags {
    if bits == 0 {
        return Flags::empty();
    }
    flag_bits(opcode).iter().enumerate().filter(|&(bit, _)| bits >> bit & 1 != 0).map(|(_, &flag)| flag).collect()
}

/// The sign goes to the lowest bit, so that small numbers stay short.
#[inline]
pub fn encode_signed(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}

#[inline]
pub fn decode_signed(bits: u64) -> i64 {
    match bits {
        1 => i64::MIN,
        _ if bits & 1 == 0 => (bits >> 1) as i64,
        _ => -((bits >> 1) as i64),
    }
}
