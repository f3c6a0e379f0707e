//! The table of built-in attributes.

use crate::keyword::keywords;

/// What an attribute carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrShape {
    Flag,
    Type,
    Int,
    Range,
    Ranges,
}

bitflags::bitflags! {
    /// Where an attribute may stand.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct AttrPlaces: u8 {
        const FUNCTION = 1;
        const PARAM = 2;
        const RETURN = 4;
    }
}

macro_rules! attributes {
    ($($variant:ident = $text:literal, $shape:ident, [$($place:ident)*];)*) => {
        keywords! {
            /// A built-in attribute. The order is that in which attributes are printed.
            pub enum AttrKind { $($variant = $text,)* }
        }

        impl AttrKind {
            pub const fn shape(self) -> AttrShape {
                match self { $(Self::$variant => AttrShape::$shape,)* }
            }

            pub const fn places(self) -> AttrPlaces {
                match self { $(Self::$variant => AttrPlaces::empty()$(.union(AttrPlaces::$place))*,)* }
            }
        }
    };
}

attributes! {
    AllocAlign = "allocalign", Flag, [PARAM];
    AllocatedPointer = "allocptr", Flag, [PARAM];
    AlwaysInline = "alwaysinline", Flag, [FUNCTION];
    Builtin = "builtin", Flag, [FUNCTION];
    Cold = "cold", Flag, [FUNCTION];
    Convergent = "convergent", Flag, [FUNCTION];
    CoroDestroyOnlyWhenComplete = "coro_only_destroy_when_complete", Flag, [FUNCTION];
    CoroElideSafe = "coro_elide_safe", Flag, [FUNCTION];
    DeadOnReturn = "dead_on_return", Flag, [PARAM];
    DeadOnUnwind = "dead_on_unwind", Flag, [PARAM];
    DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation", Flag, [FUNCTION];
    Flatten = "flatten", Flag, [FUNCTION];
    FnRetThunkExtern = "fn_ret_thunk_extern", Flag, [FUNCTION];
    Hot = "hot", Flag, [FUNCTION];
    HybridPatchable = "hybrid_patchable", Flag, [FUNCTION];
    ImmArg = "immarg", Flag, [PARAM];
    InReg = "inreg", Flag, [PARAM RETURN];
    InlineHint = "inlinehint", Flag, [FUNCTION];
    JumpTable = "jumptable", Flag, [FUNCTION];
    MinSize = "minsize", Flag, [FUNCTION];
    MustProgress = "mustprogress", Flag, [FUNCTION];
    Naked = "naked", Flag, [FUNCTION];
    Nest = "nest", Flag, [PARAM];
    NoAlias = "noalias", Flag, [PARAM RETURN];
    NoBuiltin = "nobuiltin", Flag, [FUNCTION];
    NoCallback = "nocallback", Flag, [FUNCTION];
    NoCfCheck = "nocf_check", Flag, [FUNCTION];
    NoCreateUndefOrPoison = "nocreateundeforpoison", Flag, [FUNCTION];
    NoDivergenceSource = "nodivergencesource", Flag, [FUNCTION];
    NoDuplicate = "noduplicate", Flag, [FUNCTION];
    NoExt = "noext", Flag, [PARAM RETURN];
    NoFree = "nofree", Flag, [FUNCTION PARAM];
    NoIpa = "noipa", Flag, [FUNCTION];
    NoImplicitFloat = "noimplicitfloat", Flag, [FUNCTION];
    NoInline = "noinline", Flag, [FUNCTION];
    NoMerge = "nomerge", Flag, [FUNCTION];
    NoOutline = "nooutline", Flag, [FUNCTION];
    NoProfile = "noprofile", Flag, [FUNCTION];
    NoRecurse = "norecurse", Flag, [FUNCTION];
    NoRedZone = "noredzone", Flag, [FUNCTION];
    NoReturn = "noreturn", Flag, [FUNCTION];
    NoSanitizeBounds = "nosanitize_bounds", Flag, [FUNCTION];
    NoSanitizeCoverage = "nosanitize_coverage", Flag, [FUNCTION];
    NoSync = "nosync", Flag, [FUNCTION];
    NoUndef = "noundef", Flag, [PARAM RETURN];
    NoUnwind = "nounwind", Flag, [FUNCTION];
    NonLazyBind = "nonlazybind", Flag, [FUNCTION];
    NonNull = "nonnull", Flag, [PARAM RETURN];
    NullPointerIsValid = "null_pointer_is_valid", Flag, [FUNCTION];
    OptForFuzzing = "optforfuzzing", Flag, [FUNCTION];
    OptDebug = "optdebug", Flag, [FUNCTION];
    OptSize = "optsize", Flag, [FUNCTION];
    OptNone = "optnone", Flag, [FUNCTION];
    PresplitCoroutine = "presplitcoroutine", Flag, [FUNCTION];
    ReadNone = "readnone", Flag, [PARAM];
    ReadOnly = "readonly", Flag, [PARAM];
    Returned = "returned", Flag, [PARAM];
    ReturnsTwice = "returns_twice", Flag, [FUNCTION];
    SExt = "signext", Flag, [PARAM RETURN];
    SafeStack = "safestack", Flag, [FUNCTION];
    SanitizeAddress = "sanitize_address", Flag, [FUNCTION];
    SanitizeAllocToken = "sanitize_alloc_token", Flag, [FUNCTION];
    SanitizeHWAddress = "sanitize_hwaddress", Flag, [FUNCTION];
    SanitizeMemTag = "sanitize_memtag", Flag, [FUNCTION];
    SanitizeMemory = "sanitize_memory", Flag, [FUNCTION];
    SanitizeNumericalStability = "sanitize_numerical_stability", Flag, [FUNCTION];
    SanitizeRealtime = "sanitize_realtime", Flag, [FUNCTION];
    SanitizeRealtimeBlocking = "sanitize_realtime_blocking", Flag, [FUNCTION];
    SanitizeThread = "sanitize_thread", Flag, [FUNCTION];
    SanitizeType = "sanitize_type", Flag, [FUNCTION];
    ShadowCallStack = "shadowcallstack", Flag, [FUNCTION];
    SkipProfile = "skipprofile", Flag, [FUNCTION];
    Speculatable = "speculatable", Flag, [FUNCTION];
    SpeculativeLoadHardening = "speculative_load_hardening", Flag, [FUNCTION];
    StackProtect = "ssp", Flag, [FUNCTION];
    StackProtectReq = "sspreq", Flag, [FUNCTION];
    StackProtectStrong = "sspstrong", Flag, [FUNCTION];
    StrictFP = "strictfp", Flag, [FUNCTION];
    SwiftAsync = "swiftasync", Flag, [PARAM];
    SwiftError = "swifterror", Flag, [PARAM];
    SwiftSelf = "swiftself", Flag, [PARAM];
    WillReturn = "willreturn", Flag, [FUNCTION];
    Writable = "writable", Flag, [PARAM];
    WriteOnly = "writeonly", Flag, [PARAM];
    ZExt = "zeroext", Flag, [PARAM RETURN];
    ByRef = "byref", Type, [PARAM];
    ByVal = "byval", Type, [PARAM];
    ElementType = "elementtype", Type, [PARAM];
    InAlloca = "inalloca", Type, [PARAM];
    Preallocated = "preallocated", Type, [FUNCTION PARAM];
    StructRet = "sret", Type, [PARAM];
    Align = "align", Int, [PARAM RETURN];
    AllocKind = "allockind", Int, [FUNCTION];
    AllocSize = "allocsize", Int, [FUNCTION];
    Captures = "captures", Int, [PARAM];
    DenormalFpEnv = "denormal_fpenv", Int, [FUNCTION];
    Dereferenceable = "dereferenceable", Int, [PARAM RETURN];
    DereferenceableOrNull = "dereferenceable_or_null", Int, [PARAM RETURN];
    Memory = "memory", Int, [FUNCTION];
    NoFPClass = "nofpclass", Int, [PARAM RETURN];
    StackAlignment = "alignstack", Int, [FUNCTION PARAM RETURN];
    UWTable = "uwtable", Int, [FUNCTION];
    VScaleRange = "vscale_range", Int, [FUNCTION];
    Range = "range", Range, [PARAM RETURN];
    Initializes = "initializes", Ranges, [PARAM];
}
