//! What an instruction holds besides its opcode, flags and operands.

use crate::keyword::keywords;
use crate::{Align, AttrList, CallingConv, Context, Predicate, Symbol, Type};

keywords! {
    /// From weakest to strongest, except that acquire and release are not comparable.
    pub enum Ordering {
        NotAtomic = "",
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
}

keywords! {
    /// The operation of an `atomicrmw`.
    pub enum RmwOp {
        Xchg = "xchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Nand = "nand",
        Or = "or",
        Xor = "xor",
        Max = "max",
        Min = "min",
        UMax = "umax",
        UMin = "umin",
        FAdd = "fadd",
        FSub = "fsub",
        FMax = "fmax",
        FMin = "fmin",
        FMaximum = "fmaximum",
        FMinimum = "fminimum",
        FMaximumNum = "fmaximumnum",
        FMinimumNum = "fminimumnum",
        UIncWrap = "uinc_wrap",
        UDecWrap = "udec_wrap",
        USubCond = "usub_cond",
        USubSat = "usub_sat",
    }
}

impl RmwOp {
    pub const fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMax | Self::FMin | Self::FMaximum | Self::FMinimum)
            || matches!(self, Self::FMaximumNum | Self::FMinimumNum)
    }
}

keywords! {
    pub enum TailKind {
        None = "",
        Tail = "tail",
        MustTail = "musttail",
        NoTail = "notail",
    }
}

/// The threads that an atomic operation synchronizes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SyncScope(pub(crate) u8);

impl SyncScope {
    pub const SYSTEM: Self = Self(0);
    pub const SINGLE_THREAD: Self = Self(1);
}

/// How a `load`, `store`, `cmpxchg`, `atomicrmw` or `fence` reaches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    pub ordering: Ordering,
    pub scope: SyncScope,
}

impl Access {
    pub const fn plain(align: Align) -> Self {
        Self { align, ordering: Ordering::NotAtomic, scope: SyncScope::SYSTEM }
    }

    pub fn is_atomic(self) -> bool {
        self.ordering != Ordering::NotAtomic
    }
}

/// An operand bundle of a call: its tag, and how many operands it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bundle {
    pub tag: Symbol,
    pub inputs: u32,
}

/// Everything about a call but its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallInfo {
    pub function_type: Type,
    pub attrs: AttrList,
    pub convention: CallingConv,
    pub tail: TailKind,
    pub bundles: Box<[Bundle]>,
    /// How many blocks stand between the bundles' inputs and the callee: none for a `call`, two for an `invoke`.
    pub targets: u32,
}

impl CallInfo {
    /// A plain call of a function of this type.
    pub fn new(function_type: Type) -> Self {
        let (attrs, bundles) = Default::default();
        Self { function_type, attrs, convention: CallingConv::C, tail: TailKind::None, bundles, targets: 0 }
    }

    #[inline]
    pub fn bundle_inputs(&self) -> usize {
        self.bundles.iter().map(|bundle| bundle.inputs as usize).sum()
    }
}

/// An interned [`CallInfo`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallSite(u32);

/// An interned list of numbers: the indices of `extractvalue` and `insertvalue`, or a shuffle mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IndexList(u32);

/// In a shuffle mask, a lane whose result is poison.
pub const POISON_LANE: u32 = u32::MAX;

/// The part of an instruction that depends on its opcode. Equal details mean the same thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    None,
    Compare(Predicate),
    /// The allocated type, and its alignment.
    Alloca(Type, Align),
    /// For `load`, `store` and `fence`.
    Access(Access),
    /// The access on success, and the ordering on failure.
    CmpXchg(Access, Ordering),
    Rmw(Access, RmwOp),
    /// The type that the first index steps over.
    Gep(Type),
    Call(CallSite),
    /// For `extractvalue`, `insertvalue` and `shufflevector`.
    Indices(IndexList),
    CatchSwitch {
        has_unwind: bool,
    },
}

const _: () = assert!(size_of::<Detail>() == 8);

impl Context {
    pub fn call_site(&self, info: CallInfo) -> CallSite {
        CallSite(self.call_infos.intern(info))
    }

    #[inline]
    pub fn call_info(&self, site: CallSite) -> &CallInfo {
        self.call_infos.get(site.0)
    }

    pub fn index_list(&self, indices: &[u32]) -> IndexList {
        IndexList(self.index_lists.intern_slice(indices))
    }

    pub fn indices(&self, list: IndexList) -> &[u32] {
        self.index_lists.get(list.0)
    }

    /// The scope with this name, or `None` once a module has 256 of them.
    pub fn sync_scope(&self, name: &[u8]) -> Option<SyncScope> {
        match name {
            b"" => Some(SyncScope::SYSTEM),
            b"singlethread" => Some(SyncScope::SINGLE_THREAD),
            _ => u8::try_from(self.sync_scopes.intern_slice(name) + 2).ok().map(SyncScope),
        }
    }

    pub fn sync_scope_name(&self, scope: SyncScope) -> &[u8] {
        match scope {
            SyncScope::SYSTEM => b"",
            SyncScope::SINGLE_THREAD => b"singlethread",
            SyncScope(number) => self.sync_scopes.get(u32::from(number) - 2),
        }
    }
}
