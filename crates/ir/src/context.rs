//! Everything in a module but the function bodies.

use std::borrow::Cow;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::attribute::AttrSetData;
use crate::constant::ConstEntry;
use crate::global::Globals;
use crate::intern::{Interner, hash_of};
use crate::metadata::MetadataStore;
use crate::types::TypeData;
use crate::{CallInfo, DataLayout, Md, Triple};

/// An interned string of bytes. IR strings need not be UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(NonZeroU32);

impl Symbol {
    pub(crate) fn from_index(index: u32) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index))
    }

    pub(crate) fn index(self) -> u32 {
        self.0.get() - 1
    }
}

/// The part of a module that function passes share: types, constants, attributes, metadata, the headers of globals,
/// and the target. New types, constants and metadata can be made through a shared reference, from any thread.
#[derive(Default)]
pub struct Context {
    pub(crate) symbols: Interner<Box<[u8]>>,
    pub(crate) types: Interner<TypeData>,
    pub(crate) constants: Interner<ConstEntry>,
    pub(crate) attr_sets: Interner<AttrSetData>,
    pub(crate) call_infos: Interner<CallInfo>,
    pub(crate) index_lists: Interner<Box<[u32]>>,
    pub(crate) sync_scopes: Interner<Box<[u8]>>,
    pub(crate) metadata: MetadataStore,
    pub(crate) globals: Globals,
    pub(crate) layout: DataLayout,
    pub(crate) has_type_tags: AtomicBool,
    pub(crate) is_llvm_23: AtomicBool,
    pub(crate) has_byte_types: AtomicBool,
    /// Whether alias analysis is to do without `!tbaa`, and without `!alias.scope`.
    pub ignores_type_tags: bool,
    pub ignores_alias_scopes: bool,
    pub triple: Triple,
    /// `!name = !{...}`, in order of appearance.
    pub named_metadata: Vec<(Symbol, Vec<Md>)>,
}

impl Context {
    pub fn symbol(&self, text: impl AsRef<[u8]>) -> Symbol {
        Symbol::from_index(self.symbols.intern_slice(text.as_ref()))
    }

    /// Makes room for about this many more symbols.
    pub fn expect_symbols(&self, count: usize) {
        self.symbols.expect(count);
    }

    /// The symbol with this text, if anything has interned it.
    pub fn find_symbol(&self, text: impl AsRef<[u8]>) -> Option<Symbol> {
        let text = text.as_ref();
        self.symbols.find(hash_of(text), |known| **known == *text).map(Symbol::from_index)
    }

    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        self.symbols.get(symbol.index())
    }

    /// The symbol's text, for messages.
    pub fn text(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(symbol))
    }

    #[inline]
    pub fn layout(&self) -> &DataLayout {
        &self.layout
    }

    pub fn set_layout(&mut self, layout: DataLayout) {
        self.layout = layout;
        self.types.items.settle().iter_mut().for_each(TypeData::forget_layout);
    }

    /// Whether an instruction has ever had a `!tbaa` or a `!tbaa.struct`. Passes only derive these from others, so it does
    /// not change while they run.
    #[inline]
    pub fn has_type_tags(&self) -> bool {
        self.has_type_tags.load(Ordering::Relaxed)
    }

    /// The operands of the named metadata `!name`; none if it is absent.
    pub fn named_metadata(&self, name: &str) -> &[Md] {
        let found = self.named_metadata.iter().find(|(known, _)| self.bytes(*known) == name.as_bytes());
        found.map_or(&[], |(_, nodes)| nodes)
    }

    /// Appends to the named metadata `!name`.
    pub fn add_named_metadata(&mut self, name: Symbol, nodes: impl IntoIterator<Item = Md>) {
        match self.named_metadata.iter_mut().find(|(known, _)| *known == name) {
            Some((_, known)) => known.extend(nodes),
            None => self.named_metadata.push((name, nodes.into_iter().collect())),
        }
    }

    /// Makes what has been interned so far cheaper to reach. Worth calling between parallel phases.
    pub fn settle(&mut self) {
        self.symbols.items.settle();
        self.types.items.settle();
        self.constants.items.settle();
        self.attr_sets.items.settle();
        self.call_infos.items.settle();
    }
}
