//! The enumerations of the language.
//!
//! The passes have their own, which they match exhaustively and may change at will. These are the promise to users, and
//! a later LLVM may extend them. The conversions are exhaustive too, so neither side can gain a variant alone.

use sloyd_ir as ir;

/// Declares an enum with the variants of an internal one, and private conversions between the two.
macro_rules! mirror {
    ($(#[$meta:meta])* pub enum $name:ident: $raw:ty { $($(#[$doc:meta])* $variant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "the variants are those of the language reference")]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub(crate) const fn raw(self) -> $raw {
                match self { $(Self::$variant => <$raw>::$variant,)* }
            }

            #[allow(dead_code, reason = "some are only ever given by users, and this still checks their variants")]
            pub(crate) const fn of(raw: $raw) -> Self {
                match raw { $(<$raw>::$variant => Self::$variant,)* }
            }
        }
    };
}

/// Gives each enum its spelling, and the way back where no two variants share one.
macro_rules! spellings {
    ($($name:ident $($from_name:ident)?,)*) => {$(
        impl $name {
            /// The spelling in textual IR.
            pub const fn name(self) -> &'static str {
                self.raw().name()
            }

            $(
                /// The variant with this spelling.
                pub fn $from_name(name: &str) -> Option<Self> {
                    ir::$name::from_name(name).map(Self::of)
                }
            )?
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    )*};
}

spellings! { Opcode from_name, AttrKind from_name, Linkage from_name, Ordering from_name, RmwOp from_name, Predicate, }

/// Passes questions on to the internal enum.
macro_rules! questions {
    ($($(#[$doc:meta])* $question:ident,)*) => {$(
        $(#[$doc])*
        pub const fn $question(self) -> bool {
            self.raw().$question()
        }
    )*};
}

mirror! {
    /// What an instruction does. Where it is not plain, a variant's comment lists its operands in order.
    ///
    /// ```
    /// assert_eq!(sloyd::Opcode::from_name("sdiv"), Some(sloyd::Opcode::SDiv));
    /// ```
    pub enum Opcode: ir::Opcode {
        /// `[]` or `[value]`
        Ret,
        /// `[target]` or `[condition, if_true, if_false]`
        Br,
        /// `[value, default, case, target, case, target, ...]`
        Switch,
        /// `[address, targets...]`
        IndirectBr,
        /// `[arguments..., bundle inputs..., normal, unwind, callee]`
        Invoke,
        /// `[exception]`
        Resume,
        Unreachable,
        /// `[pad]` or `[pad, unwind]`
        CleanupRet,
        /// `[pad, target]`
        CatchRet,
        /// `[parent, unwind if it has one, handlers...]`
        CatchSwitch,
        /// `[arguments..., bundle inputs..., fallthrough, indirect targets..., callee]`
        CallBr,
        FNeg, Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor, FAdd, FSub, FMul, FDiv, FRem,
        /// `[count]`
        Alloca,
        /// `[pointer]`
        Load,
        /// `[value, pointer]`
        Store,
        /// `[base, indices...]`
        GetElementPtr,
        Fence,
        /// `[pointer, expected, new]`
        CmpXchg,
        /// `[pointer, value]`
        AtomicRmw,
        Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, PtrToAddr, IntToPtr, BitCast,
        AddrSpaceCast,
        /// `[parent, arguments...]`
        CleanupPad,
        /// `[catchswitch, arguments...]`
        CatchPad,
        ICmp, FCmp,
        /// `[incoming values...]`; the blocks that they come from are not operands.
        Phi,
        /// `[arguments..., bundle inputs..., callee]`
        Call,
        /// `[condition, if_true, if_false]`
        Select,
        /// `[list]`
        VaArg,
        /// `[vector, index]`
        ExtractElement,
        /// `[vector, element, index]`
        InsertElement,
        /// `[left, right]`; the mask is not an operand.
        ShuffleVector,
        /// `[aggregate]`
        ExtractValue,
        /// `[aggregate, element]`
        InsertValue,
        /// `[clauses...]`: a clause of array type is a filter, any other a catch.
        LandingPad,
        Freeze,
    }
}

impl Opcode {
    questions! {
        /// Whether it ends a block.
        is_terminator,
        /// Whether it is arithmetic or logic on two numbers.
        is_binary,
        /// Whether it is a conversion.
        is_cast,
        /// `icmp` or `fcmp`.
        is_compare,
        /// `call`, `invoke` or `callbr`.
        is_call,
        /// Whether it must come first, after the phis, in a block that exceptions reach.
        is_pad,
        /// Whether it is a binary operation whose operands can be exchanged.
        is_commutative,
    }

    /// Fast-math flags on `phi`, `select` and `call` also need a floating-point result.
    pub const fn permitted_flags(self) -> crate::Flags {
        crate::Flags::of(self.raw().permitted_flags())
    }
}

mirror! {
    /// The condition of an `icmp`, or after an `F` of an `fcmp`.
    ///
    /// ```
    /// assert_eq!(sloyd::Predicate::Slt.inverse(), sloyd::Predicate::Sge);
    /// ```
    pub enum Predicate: ir::Predicate {
        FFalse, FOeq, FOgt, FOge, FOlt, FOle, FOne, FOrd, FUno, FUeq, FUgt, FUge, FUlt, FUle, FUne, FTrue,
        Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle,
    }
}

impl Predicate {
    questions! {
        /// Whether it is an `fcmp`'s.
        is_float,
        /// Integer `eq` or `ne`.
        is_equality,
        /// Whether it orders integers as signed.
        is_signed,
        /// Whether it orders integers as unsigned.
        is_unsigned,
    }

    /// The predicate that holds exactly when this one does not.
    pub const fn inverse(self) -> Self {
        Self::of(self.raw().inverse())
    }

    /// The predicate that gives the same answer with the operands exchanged.
    pub const fn swapped(self) -> Self {
        Self::of(self.raw().swapped())
    }
}

mirror! {
    /// How an access to memory is ordered among threads.
    ///
    /// ```
    /// assert_eq!(sloyd::Ordering::SeqCst.name(), "seq_cst");
    /// ```
    pub enum Ordering: ir::Ordering {
        NotAtomic, Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst,
    }
}

mirror! {
    /// The operation of an `atomicrmw`.
    ///
    /// ```
    /// assert!(sloyd::RmwOp::FAdd.is_float());
    /// ```
    pub enum RmwOp: ir::RmwOp {
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin, FMaximum, FMinimum,
        UIncWrap, UDecWrap, USubCond, USubSat, FMaximumNum, FMinimumNum,
    }
}

impl RmwOp {
    questions! {
        /// Whether it works on floating-point numbers alone.
        is_float,
    }
}

mirror! {
    /// What a `call` says about being made in place of a return.
    ///
    /// ```
    /// let module = sloyd::Module::parse("define void @f() {\n  musttail call void @f()\n  ret void\n}")?;
    /// let call = module.find_function("f").unwrap().instructions().next().unwrap();
    /// assert_eq!(call.tail_kind(), Some(sloyd::TailKind::MustTail));
    /// # Ok::<(), sloyd::Error>(())
    /// ```
    pub enum TailKind: ir::TailKind {
        /// Nothing.
        None,
        /// `tail`: the callee uses none of the caller's stack slots.
        Tail,
        /// `musttail`: the same, and the call must become a jump. A `ret` of its result follows it.
        MustTail,
        /// `notail`: it must not become a jump.
        NoTail,
    }
}

mirror! {
    /// How the linker treats a global.
    ///
    /// ```
    /// assert!(sloyd::Linkage::Internal.is_local() && sloyd::Linkage::Weak.is_interposable());
    /// ```
    pub enum Linkage: ir::Linkage {
        External, Private, Internal, AvailableExternally, LinkOnce, LinkOnceOdr, Weak, WeakOdr, Common, Appending,
        ExternWeak,
    }
}

impl Linkage {
    questions! {
        /// Whether only its own module can name the global.
        is_local,
        /// Whether the linker may choose another definition that behaves differently.
        is_interposable,
        /// Whether the linker may choose another definition at all.
        is_replaceable,
    }
}

mirror! {
    /// A built-in attribute.
    ///
    /// ```
    /// let module = sloyd::Module::parse("declare void @f() nounwind")?;
    /// assert!(module.find("f").unwrap().has_attribute(sloyd::AttrKind::NoUnwind));
    /// # Ok::<(), sloyd::Error>(())
    /// ```
    pub enum AttrKind: ir::AttrKind {
        AllocAlign, AllocatedPointer, AlwaysInline, Builtin, Cold, Convergent, CoroDestroyOnlyWhenComplete,
        CoroElideSafe, DeadOnReturn, DeadOnUnwind, DisableSanitizerInstrumentation, FnRetThunkExtern, Hot,
        HybridPatchable, ImmArg, InReg, InlineHint, JumpTable, MinSize, MustProgress, Naked, Nest, NoAlias,
        NoBuiltin, NoCallback, NoCfCheck, NoCreateUndefOrPoison, NoDivergenceSource, NoDuplicate, NoExt, NoFree,
        NoImplicitFloat, NoInline, NoMerge, NoProfile, NoRecurse, NoRedZone, NoReturn, NoSanitizeBounds,
        NoSanitizeCoverage, NoSync, NoUndef, NoUnwind, NonLazyBind, NonNull, NullPointerIsValid, OptForFuzzing,
        OptDebug, OptSize, OptNone, PresplitCoroutine, ReadNone, ReadOnly, Returned, ReturnsTwice, SExt, SafeStack,
        SanitizeAddress, SanitizeAllocToken, SanitizeHWAddress, SanitizeMemTag, SanitizeMemory,
        SanitizeNumericalStability, SanitizeRealtime, SanitizeRealtimeBlocking, SanitizeThread, SanitizeType,
        ShadowCallStack, SkipProfile, Speculatable, SpeculativeLoadHardening, StackProtect, StackProtectReq,
        StackProtectStrong, StrictFP, SwiftAsync, SwiftError, SwiftSelf, WillReturn, Writable, WriteOnly, ZExt,
        ByRef, ByVal, ElementType, InAlloca, Preallocated, StructRet, Align, AllocKind, AllocSize, Captures,
        Dereferenceable, DereferenceableOrNull, Memory, NoFPClass, StackAlignment, UWTable, VScaleRange, Range,
        Initializes, DenormalFpEnv, Flatten, NoIpa, NoOutline,
    }
}

mirror! {
    /// What [`strip`](crate::ValueRef::strip) looks through. Each takes in bit casts, all-zero indices and calls that
    /// return an argument.
    ///
    /// ```
    /// use sloyd::Strip;
    /// let module = sloyd::Module::parse("@g = global i8 0\n@a = alias i8, ptr @g")?;
    /// let alias = module.find("a").unwrap();
    /// assert_eq!((alias.strip(Strip::Casts).name(), alias.strip(Strip::CastsAndAliases).name()), ("a".into(), "g".into()));
    /// # Ok::<(), sloyd::Error>(())
    /// ```
    pub enum Strip: sloyd_analysis::Strip {
        /// Nothing more, so the pointer keeps its address space.
        SameRepresentation,
        /// Casts between address spaces too, as all the following do.
        Casts,
        /// Aliases that the linker cannot replace.
        CastsAndAliases,
        /// Changes of the invariant group, and phis with one operand.
        ForAliasAnalysis,
        /// An `inbounds` `getelementptr` whose indices are constants.
        InBoundsConstantOffsets,
        /// Any `inbounds` `getelementptr`.
        InBoundsOffsets,
    }
}

mirror! {
    /// Who can see a global from outside its executable or library. See [`Module::set_visibility`](crate::Module::set_visibility).
    pub enum Visibility: ir::Visibility { Default, Hidden, Protected, }
}

mirror! {
    /// How code finds a thread-local variable. The first is right everywhere, and the code generator takes a quicker one where
    /// it can.
    pub enum TlsModel: ir::TlsModel { GeneralDynamic, LocalDynamic, InitialExec, LocalExec, }
}

mirror! {
    /// How a linker chooses among comdats of one name.
    pub enum ComdatKind: ir::ComdatKind { Any, ExactMatch, Largest, NoDeduplicate, SameSize, }
}

mirror! {
    /// Where the address of a global means nothing: in its module, or anywhere.
    pub enum UnnamedAddr: ir::UnnamedAddr { Local, Global, }
}
