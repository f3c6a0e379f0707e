//! The intrinsics that work lane by lane and touch no memory.

macro_rules! builtins {
    ($($(#[$doc:meta])* $variant:ident = $name:literal / $arity:literal,)*) => {
        /// An intrinsic that has a meaning here. Its operands are those of the call, immediate ones included.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Builtin { $($(#[$doc])* $variant,)* }

        impl Builtin {
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            /// The intrinsic's name without `llvm.` and without type suffixes.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub const fn arity(self) -> usize {
                match self { $(Self::$variant => $arity,)* }
            }

            /// The inverse of [`Self::name`].
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

builtins! {
    Abs = "abs" / 2,
    SMin = "smin" / 2,
    SMax = "smax" / 2,
    UMin = "umin" / 2,
    UMax = "umax" / 2,
    SCmp = "scmp" / 2,
    UCmp = "ucmp" / 2,
    CtPop = "ctpop" / 1,
    Ctlz = "ctlz" / 2,
    Cttz = "cttz" / 2,
    BSwap = "bswap" / 1,
    BitReverse = "bitreverse" / 1,
    Fshl = "fshl" / 3,
    Fshr = "fshr" / 3,
    SAddSat = "sadd.sat" / 2,
    UAddSat = "uadd.sat" / 2,
    SSubSat = "ssub.sat" / 2,
    USubSat = "usub.sat" / 2,
    SShlSat = "sshl.sat" / 2,
    UShlSat = "ushl.sat" / 2,
    /// This and the next five give the overflow bit alone; see [`Builtin::wrapping_opcode`].
    SAddOverflow = "sadd.with.overflow" / 2,
    UAddOverflow = "uadd.with.overflow" / 2,
    SSubOverflow = "ssub.with.overflow" / 2,
    USubOverflow = "usub.with.overflow" / 2,
    SMulOverflow = "smul.with.overflow" / 2,
    UMulOverflow = "umul.with.overflow" / 2,

    FAbs = "fabs" / 1,
    CopySign = "copysign" / 2,
    Sqrt = "sqrt" / 1,
    Fma = "fma" / 3,
    FMulAdd = "fmuladd" / 3,
    Floor = "floor" / 1,
    Ceil = "ceil" / 1,
    Trunc = "trunc" / 1,
    Rint = "rint" / 1,
    NearbyInt = "nearbyint" / 1,
    Round = "round" / 1,
    RoundEven = "roundeven" / 1,
    MinNum = "minnum" / 2,
    MaxNum = "maxnum" / 2,
    Minimum = "minimum" / 2,
    Maximum = "maximum" / 2,
    MinimumNum = "minimumnum" / 2,
    MaximumNum = "maximumnum" / 2,
    Canonicalize = "canonicalize" / 1,
    IsFpClass = "is.fpclass" / 2,
    FpToSiSat = "fptosi.sat" / 1,
    FpToUiSat = "fptoui.sat" / 1,
}

impl Builtin {
    /// Whether its first operand is a float.
    pub const fn is_float(self) -> bool {
        self as u8 >= Self::FAbs as u8
    }

    /// For a `*.with.overflow` intrinsic, the operation that gives the first field of its result.
    pub const fn wrapping_opcode(self) -> Option<sloyd_ir::Opcode> {
        match self {
            Self::SAddOverflow | Self::UAddOverflow => Some(sloyd_ir::Opcode::Add),
            Self::SSubOverflow | Self::USubOverflow => Some(sloyd_ir::Opcode::Sub),
            Self::SMulOverflow | Self::UMulOverflow => Some(sloyd_ir::Opcode::Mul),
            _ => None,
        }
    }
}
