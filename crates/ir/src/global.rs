//! The headers of functions, variables, aliases and ifuncs, and the module's symbol table.

use std::sync::OnceLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::intern::Arena;
use crate::keyword::keywords;
use crate::{Align, AttrList, AttrSet, CallingConv, Const, Context, GlobalId, Intrinsic, Md, MdKind, Symbol, Type};

keywords! {
    pub enum Linkage {
        External = "external",
        Private = "private",
        Internal = "internal",
        AvailableExternally = "available_externally",
        LinkOnce = "linkonce",
        LinkOnceOdr = "linkonce_odr",
        Weak = "weak",
        WeakOdr = "weak_odr",
        Common = "common",
        Appending = "appending",
        ExternWeak = "extern_weak",
    }
}

impl Linkage {
    pub const fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }

    /// Whether a definition may go if nothing in the module refers to it.
    pub const fn is_discardable(self) -> bool {
        self.is_local() || matches!(self, Self::LinkOnce | Self::LinkOnceOdr | Self::AvailableExternally)
    }

    /// Whether the linker may choose another definition that behaves differently.
    pub const fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnce | Self::Weak | Self::Common | Self::ExternWeak)
    }

    /// Whether the linker may choose another definition at all.
    pub const fn is_replaceable(self) -> bool {
        self.is_interposable() || matches!(self, Self::LinkOnceOdr | Self::WeakOdr | Self::AvailableExternally)
    }
}

keywords! {
    pub enum Visibility {
        Default = "default",
        Hidden = "hidden",
        Protected = "protected",
    }
}

keywords! {
    pub enum DllStorage {
        Import = "dllimport",
        Export = "dllexport",
    }
}

keywords! {
    pub enum UnnamedAddr {
        Local = "local_unnamed_addr",
        Global = "unnamed_addr",
    }
}

keywords! {
    pub enum TlsModel {
        GeneralDynamic = "",
        LocalDynamic = "localdynamic",
        InitialExec = "initialexec",
        LocalExec = "localexec",
    }
}

keywords! {
    pub enum CodeModel {
        Tiny = "tiny",
        Small = "small",
        Kernel = "kernel",
        Medium = "medium",
        Large = "large",
    }
}

keywords! {
    /// How a variable takes part in sanitizers. The order is that of printing.
    pub enum Sanitizer {
        NoAddress = "no_sanitize_address",
        NoHwAddress = "no_sanitize_hwaddress",
        MemTag = "sanitize_memtag",
        AddressDynInit = "sanitize_address_dyninit",
    }
}

keywords! {
    /// How the linker chooses among comdats of one name.
    pub enum ComdatKind {
        Any = "any",
        ExactMatch = "exactmatch",
        Largest = "largest",
        NoDeduplicate = "nodeduplicate",
        SameSize = "samesize",
    }
}

/// A group of globals that the linker keeps or drops together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comdat {
    pub name: Symbol,
    pub kind: ComdatKind,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    pub initializer: Option<Const>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub code_model: Option<CodeModel>,
    /// Sorted.
    pub sanitizers: Box<[Sanitizer]>,
    pub attrs: AttrSet,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FunctionHeader {
    pub attrs: AttrList,
    pub convention: CallingConv,
    pub gc: Option<Symbol>,
    /// `prefalign`: an alignment that helps, and that nothing relies on.
    pub preferred_align: Option<Align>,
    pub prefix: Option<Const>,
    pub prologue: Option<Const>,
    pub personality: Option<Const>,
    /// The intrinsic that the function's name denotes.
    pub intrinsic: Option<Intrinsic>,
    /// Whether the module holds a body for it.
    pub defined: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GlobalKind {
    Variable(Variable),
    Function(FunctionHeader),
    /// With its aliasee.
    Alias(Const),
    /// With its resolver.
    IFunc(Const),
}

/// Everything about a global but a function's body.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    /// Change it through [`Module::rename`](crate::Module::rename), which keeps the symbol table right.
    pub name: Option<Symbol>,
    pub kind: GlobalKind,
    /// The type of what lies at its address: for a function, the function type.
    pub value_type: Type,
    pub address_space: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub thread_local: Option<TlsModel>,
    /// Marked `dso_local`. See also [`Global::is_implicitly_dso_local`].
    pub dso_local: bool,
    pub section: Option<Symbol>,
    pub partition: Option<Symbol>,
    pub comdat: Option<Comdat>,
    pub align: Option<Align>,
    pub attachments: Vec<(MdKind, Md)>,
}

impl Global {
    /// An external global in address space 0, with no optional property.
    pub fn new(name: Option<Symbol>, value_type: Type, kind: GlobalKind) -> Self {
        Self {
            name,
            kind,
            value_type,
            address_space: 0,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dll_storage: None,
            unnamed_addr: None,
            thread_local: None,
            dso_local: false,
            section: None,
            partition: None,
            comdat: None,
            align: None,
            attachments: Vec::new(),
        }
    }

    #[inline]
    pub fn as_function(&self) -> Option<&FunctionHeader> {
        if let GlobalKind::Function(header) = &self.kind { Some(header) } else { None }
    }

    pub fn as_function_mut(&mut self) -> Option<&mut FunctionHeader> {
        if let GlobalKind::Function(header) = &mut self.kind { Some(header) } else { None }
    }

    #[inline]
    pub fn as_variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Function(header) => !header.defined,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
        }
    }

    /// Also sets what the linkage implies: a private or internal global has no visibility or DLL storage class.
    pub fn set_linkage(&mut self, linkage: Linkage) {
        self.linkage = linkage;
        if linkage.is_local() {
            (self.visibility, self.dll_storage) = (Visibility::Default, None);
        }
        self.dso_local |= self.is_implicitly_dso_local();
    }

    pub fn is_implicitly_dso_local(&self) -> bool {
        self.linkage.is_local() || self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak
    }

    pub fn attachment(&self, kind: MdKind) -> Option<Md> {
        self.attachments.iter().find(|(known, _)| *known == kind).map(|&(_, node)| node)
    }

    /// The initializer, aliasee or resolver; or a function's personality, prefix and prologue.
    pub fn operands(&self) -> impl Iterator<Item = Const> + use<> {
        match &self.kind {
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Function(header) => [header.personality, header.prefix, header.prologue],
            &GlobalKind::Alias(target) | &GlobalKind::IFunc(target) => [Some(target), None, None],
        }
        .into_iter()
        .flatten()
    }
}

#[derive(Default)]
pub(crate) struct Globals {
    /// Also holds globals that were removed, and those that passes have proposed.
    pub all: Arena<Global>,
    /// The module's globals, in order.
    pub order: Vec<GlobalId>,
    pub by_name: FxHashMap<Symbol, GlobalId>,
    /// Declarations that function passes have asked for and that have not joined the module yet.
    pub proposed: Mutex<FxHashMap<Symbol, Vec<GlobalId>>>,
    /// By global id, the attributes that finished functions get at the next barrier.
    pub published: Vec<OnceLock<AttrList>>,
}

impl Context {
    #[inline]
    pub fn global(&self, id: GlobalId) -> &Global {
        self.globals.all.get(id.0)
    }

    pub fn global_mut(&mut self, id: GlobalId) -> &mut Global {
        &mut self.globals.all.settle()[id.index()]
    }

    /// The module's globals. Those of each kind are in their printing order.
    pub fn globals(&self) -> &[GlobalId] {
        &self.globals.order
    }

    /// One more than the highest index that a [`GlobalId`] has.
    pub fn global_slots(&self) -> usize {
        self.globals.all.len()
    }

    /// The global's name; empty if it is only numbered.
    pub fn global_name(&self, id: GlobalId) -> &[u8] {
        self.global(id).name.map_or(&[], |name| self.bytes(name))
    }

    /// Looks a name up in the module. Declarations that passes are adding stay unseen until the next barrier.
    pub fn find_global(&self, name: impl AsRef<[u8]>) -> Option<GlobalId> {
        self.globals.by_name.get(&self.find_symbol(name)?).copied()
    }

    /// Makes room for [`Self::publish_attrs`], until the next barrier.
    pub fn allow_publishing(&mut self) {
        self.globals.published.resize_with(self.globals.all.len(), OnceLock::new);
    }

    /// Lets calls of a function show these attributes from now on, on every thread. It may be done once for each function.
    /// The caller sees to it that no thread which could tell the difference is running.
    pub fn publish_attrs(&self, id: GlobalId, attrs: AttrList) {
        assert!(self.globals.published[id.index()].set(attrs).is_ok(), "attributes are published once");
    }

    #[inline]
    pub(crate) fn published_attrs(&self, id: GlobalId) -> Option<&AttrList> {
        self.globals.published.get(id.index())?.get()
    }

    /// An id for a global that is not in the module yet. Equal declarations share one.
    pub(crate) fn propose(&self, global: Global) -> GlobalId {
        let Some(name) = global.name.filter(|_| global.is_declaration()) else {
            return GlobalId(self.globals.all.push(global));
        };
        let mut proposed = self.globals.proposed.lock();
        let rivals = proposed.entry(name).or_default();
        rivals.iter().copied().find(|&rival| *self.global(rival) == global).unwrap_or_else(|| {
            rivals.push(GlobalId(self.globals.all.push(global)));
            rivals[rivals.len() - 1]
        })
    }

    /// Whether a linker may put a definition that means something else in this one's place.
    pub fn is_interposable(&self, global: &Global) -> bool {
        let is_preemptible = || {
            self.module_flag("SemanticInterposition").and_then(|flag| self.md_int(flag)).is_some_and(|on| !on.is_zero())
        };
        global.linkage.is_interposable() || !global.dso_local && !global.is_implicitly_dso_local() && is_preemptible()
    }

    /// The value that a `constant` variable is sure to hold whenever the program reads it.
    pub fn constant_value(&self, global: &Global) -> Option<Const> {
        let variable = global.as_variable().filter(|variable| variable.constant && !variable.externally_initialized)?;
        variable.initializer.filter(|_| !self.is_interposable(global))
    }
}
