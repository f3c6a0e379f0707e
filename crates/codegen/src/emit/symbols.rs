//! The symbol of each global, and the symbols that the code generator makes up.

use std::borrow::Cow;

use sloyd_ir::{Align, BlockToken, Const, ConstKind, GlobalId, GlobalKind, Linkage, Visibility};

use super::{Label, Object, SectionId, describe, is_defined_here};
use crate::FileType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(pub u32);

pub struct Symbol<'a> {
    /// Empty for one that is only numbered.
    pub name: Cow<'a, [u8]>,
    pub binding: Binding,
    pub kind: SymbolKind,
    pub visibility: Visibility,
    pub location: Location,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// Local, and left out of the symbol table unless a relocation needs it.
    Temporary,
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Unknown,
    Function,
    IFunc,
    Variable,
    ThreadLocal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Undefined,
    Section(SectionId, u64),
    Common(Align),
    /// So many bytes from a symbol that is in a section.
    Alias(SymbolId, i64),
    Absolute(i64),
}

impl Symbol<'_> {
    pub fn is_local(&self) -> bool {
        matches!(self.binding, Binding::Temporary | Binding::Local)
    }
}

impl<'a> Object<'a> {
    pub fn symbol(&self, id: SymbolId) -> &Symbol<'a> {
        &self.symbols[id.0 as usize]
    }

    pub fn symbol_mut(&mut self, id: SymbolId) -> &mut Symbol<'a> {
        &mut self.symbols[id.0 as usize]
    }

    pub fn find_symbol(&self, name: &[u8]) -> Option<SymbolId> {
        self.named_symbols.get(name).copied()
    }

    /// The symbol of a global, if this module defines it.
    pub fn defined_symbol(&self, id: GlobalId) -> Option<SymbolId> {
        self.global_symbols[id.index()].filter(|&symbol| self.symbol(symbol).location != Location::Undefined)
    }

    /// Whether the linker or the loader may take another definition of it.
    pub(super) fn may_be_replaced(&self, symbol: &Symbol<'_>) -> bool {
        symbol.binding == Binding::Weak
            || matches!(symbol.location, Location::Common(_))
            || self.is_for_shared_library && !symbol.is_local() && symbol.visibility == Visibility::Default
    }

    pub fn name_of(&self, id: SymbolId) -> Cow<'_, [u8]> {
        match &*self.symbol(id).name {
            [] => format!(".L.tmp.{}", id.0).into_bytes().into(),
            name => name.into(),
        }
    }

    pub fn new_symbol(&mut self, name: Cow<'a, [u8]>, binding: Binding, kind: SymbolKind) -> SymbolId {
        let visibility = Visibility::Default;
        self.symbols.push(Symbol { name, binding, kind, visibility, location: Location::Undefined, size: 0 });
        SymbolId(self.symbols.len() as u32 - 1)
    }

    pub fn new_temporary(&mut self) -> SymbolId {
        self.new_symbol(Cow::Borrowed(&[]), Binding::Temporary, SymbolKind::Unknown)
    }

    /// Names all definitions first, so that a declaration of the same symbol finds them.
    pub(super) fn name_definitions(&mut self) -> Result<(), String> {
        let cx = self.cx;
        self.named_symbols.reserve(cx.globals().len());
        for &id in cx.globals() {
            if is_defined_here(cx, id) && !self.is_for_compiler(id) {
                let known = self.symbols.len();
                if (self.symbol_of(id).0 as usize) < known {
                    return Err(format!("the symbol of {} is defined twice", describe(cx, id)));
                }
            }
        }
        // Inline assembly may be all that names them.
        if self.file_type == FileType::Assembly {
            for &id in cx.globals() {
                if cx.global(id).linkage == Linkage::ExternWeak {
                    self.symbol_of(id);
                }
            }
        }
        Ok(())
    }

    /// Whether a variable only tells the compiler something, and has no symbol.
    pub(super) fn is_for_compiler(&self, id: GlobalId) -> bool {
        let global = self.cx.global(id);
        global.linkage == Linkage::Appending
            || global.as_variable().is_some()
                && global.section.is_some_and(|name| self.cx.bytes(name) == b"llvm.metadata")
    }

    /// A global's name without the mark that forbids a prefix.
    pub(super) fn bare_name(&self, id: GlobalId) -> &'a [u8] {
        let name = self.cx.global_name(id);
        name.strip_prefix(b"\x01").unwrap_or(name)
    }

    pub fn symbol_of(&mut self, id: GlobalId) -> SymbolId {
        if let Some(symbol) = self.global_symbols[id.index()] {
            return symbol;
        }
        let global = self.cx.global(id);
        let name = self.bare_name(id);
        let is_verbatim = name.len() < self.cx.global_name(id).len();
        let binding = match global.linkage {
            Linkage::Private => Binding::Temporary,
            Linkage::Internal => Binding::Local,
            Linkage::External | Linkage::AvailableExternally | Linkage::Common | Linkage::Appending => Binding::Global,
            _ => Binding::Weak,
        };
        let kind = match global.kind {
            _ if global.thread_local.is_some() => SymbolKind::ThreadLocal,
            _ if !is_defined_here(self.cx, id) => SymbolKind::Unknown,
            GlobalKind::IFunc(_) => SymbolKind::IFunc,
            _ if global.value_type.is_function() => SymbolKind::Function,
            _ => SymbolKind::Variable,
        };
        let symbol = if binding == Binding::Temporary && name.is_empty() {
            self.new_symbol(name.into(), binding, kind)
        } else if binding == Binding::Temporary && !is_verbatim {
            self.new_symbol([b".L", name].concat().into(), binding, kind)
        } else if name.is_empty() {
            self.new_symbol(format!("__unnamed_{}", self.symbols.len() + 1).into_bytes().into(), binding, kind)
        } else {
            self.named_symbol(name, binding, kind)
        };
        if global.visibility != Visibility::Default {
            self.symbol_mut(symbol).visibility = global.visibility;
        }
        self.global_symbols[id.index()] = Some(symbol);
        symbol
    }

    /// A symbol of the run-time system, as the module declares it if it does.
    pub(super) fn runtime_symbol(&mut self, name: &'a [u8]) -> SymbolId {
        match self.cx.find_global(name) {
            Some(id) if self.cx.global(id).linkage != Linkage::Private => self.symbol_of(id),
            _ => self.named_symbol(name, Binding::Global, SymbolKind::Unknown),
        }
    }

    pub(super) fn named_symbol(&mut self, name: &'a [u8], binding: Binding, kind: SymbolKind) -> SymbolId {
        let next = SymbolId(self.symbols.len() as u32);
        let symbol = *self.named_symbols.entry(name).or_insert(next);
        if symbol == next {
            self.new_symbol(name.into(), binding, kind);
        }
        symbol
    }

    /// The symbol by which code gets at a global without the GOT. In a shared library the linker takes no such reference
    /// to a symbol that can be preempted, so one that is `dso_local` gets a local alias.
    pub(super) fn direct_symbol_of(&mut self, id: GlobalId) -> SymbolId {
        let symbol = self.symbol_of(id);
        let global = self.cx.global(id);
        let needs_alias = self.is_for_shared_library
            && global.dso_local
            && global.visibility == Visibility::Default
            && global.linkage == Linkage::External
            && self.is_at_fixed_place(id);
        if !needs_alias {
            return symbol;
        }
        if let Some(&alias) = self.local_aliases.get(&symbol) {
            return alias;
        }
        let alias = self.new_temporary();
        self.symbol_mut(alias).location = Location::Alias(symbol, 0);
        self.local_aliases.insert(symbol, alias);
        alias
    }

    /// Whether a global is, or is an alias of, a function or a variable that this object defines and keeps.
    fn is_at_fixed_place(&mut self, id: GlobalId) -> bool {
        let mut global = self.cx.global(id);
        while let GlobalKind::Alias(target) = global.kind {
            let Ok((Some(base), _)) = self.base_and_offset(target) else { return false };
            global = self.cx.global(base);
        }
        !matches!(global.kind, GlobalKind::IFunc(_)) && global.comdat.is_none() && !global.is_declaration()
    }

    pub(super) fn block_label(&mut self, function: GlobalId, token: BlockToken) -> Result<Label, String> {
        let Some(index) = self.definition_indices[function.index()] else {
            return Err(format!("the address of a block of {}, which has no code here", describe(self.cx, function)));
        };
        let addresses = &self.definitions[index as usize].compiled.block_addresses;
        // The address of a block that cannot be reached need only differ from null.
        let offset = addresses.iter().find(|(known, _)| *known == token).map_or(0, |&(_, offset)| offset);
        Ok(Label::Code(self.symbol_of(function), offset))
    }

    /// Defines an alias or an ifunc, once all functions and variables have their places.
    pub(super) fn add_alias(&mut self, id: GlobalId, target: Const) -> Result<(), String> {
        let cx = self.cx;
        let symbol = self.symbol_of(id);
        let (mut base, mut offset) = self.base_and_offset(target)?;
        while let Some(GlobalKind::Alias(next) | GlobalKind::IFunc(next)) = base.map(|base| &cx.global(base).kind) {
            if base.is_some_and(|base| matches!(cx.global(base).kind, GlobalKind::IFunc(_))) {
                self.symbol_mut(symbol).kind = SymbolKind::IFunc;
            }
            let (next_base, next_offset) = self.base_and_offset(*next)?;
            base = next_base;
            offset = offset.wrapping_add(next_offset);
        }
        let Some(base) = base else {
            self.symbol_mut(symbol).location = Location::Absolute(offset);
            return Ok(());
        };
        let base_symbol = self.symbol_of(base);
        if !matches!(self.symbol(base_symbol).location, Location::Section(..)) {
            return Err(format!("an alias of {}, which is in no section of this module", describe(cx, base)));
        }
        let size = match cx.alloc_size(cx.global(id).value_type) {
            Some(size) if self.symbol(base_symbol).binding == Binding::Temporary => size.min,
            _ => self.symbol(base_symbol).size,
        };
        let symbol = self.symbol_mut(symbol);
        symbol.location = Location::Alias(base_symbol, offset);
        symbol.size = size;
        Ok(())
    }

    /// A pointer as a global and a number of bytes from it.
    fn base_and_offset(&mut self, pointer: Const) -> Result<(Option<GlobalId>, i64), String> {
        if let ConstKind::Global(id) = self.cx.const_kind(pointer) {
            return Ok((Some(id), 0));
        }
        let sum = self.evaluate(pointer)?;
        match (sum.plus, sum.minus) {
            (None, None) => Ok((None, sum.addend)),
            (Some(term), None) if matches!(term.label, Label::Symbol(_)) => Ok((Some(term.global), sum.addend)),
            _ => Err("an alias must be a symbol with an offset".into()),
        }
    }

    /// The section of a label that this module defines, and the offset in it.
    pub fn place_of(&self, label: Label) -> Option<(SectionId, u64)> {
        let (symbol, offset) = match label {
            Label::Section(section) => return Some((section, 0)),
            Label::Symbol(symbol) => (symbol, 0),
            Label::Code(symbol, offset) => (symbol, offset.into()),
        };
        match self.symbol(symbol).location {
            Location::Section(section, start) => Some((section, start + offset)),
            Location::Alias(base, distance) => {
                let (section, start) = self.place_of(Label::Symbol(base))?;
                Some((section, start.wrapping_add_signed(distance)))
            }
            _ => None,
        }
    }
}
