//! A module: reading it, finding things in it, and writing it.

use std::io::Write;
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use sloyd_ir as ir;
use sloyd_text::Numbers;

use crate::context::Registry;
use crate::error::or_panic;
use crate::watch::Watchers;
use crate::{Context, Error, FunctionMut, FunctionRef, Global, MetadataRef, Result, Value, ValueRef};

/// One unit of IR, with all its types, constants and metadata. It can be sent to other threads and shared among them.
///
/// ```
/// let mut module = sloyd::Module::parse("@g = global i32 1")?;
/// module.set_name(module.find("g").unwrap().id(), "answer")?;
/// let again = sloyd::Module::parse(module.to_bitcode()?)?;
/// assert_eq!(again.to_string().trim(), "@answer = global i32 1");
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Default)]
pub struct Module {
    pub(crate) raw: ir::Module,
    pub(crate) registry: Registry,
    /// By function; `None` for those on constants.
    pub(crate) watchers: FxHashMap<Option<ir::GlobalId>, Watchers>,
    /// The data layout under which passes have met struct types. They turn fields into offsets.
    pub(crate) layout_of_passes: Option<String>,
    /// These two are made on demand, and dropped by any change.
    pub(crate) references: OnceLock<ir::References>,
    numbers: OnceLock<Numbers>,
}

impl Module {
    /// An empty module with this source file name, and no target.
    pub fn new(name: &str) -> Self {
        let mut module = Self::default();
        (module.raw.identifier, module.raw.source_filename) = (name.into(), name.into());
        module
    }

    /// Reads text or bitcode, upgrades what older releases wrote, and verifies. Invalid debug information is an error
    /// too: to drop it, as `opt` does, use [`Module::parse_unverified`] and [`Module::strip_debug_info`].
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self> {
        Self::parse_unverified(bytes)?.verified()
    }

    /// The same, without verifying. Questions about a module that is not valid may panic.
    pub fn parse_unverified(bytes: impl AsRef<[u8]>) -> Result<Self> {
        Self::parse_named(bytes.as_ref(), Vec::new())
    }

    /// As [`Module::parse`], from a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse_named(&std::fs::read(&path)?, path.as_ref().as_os_str().as_encoded_bytes().to_vec())?.verified()
    }

    fn parse_named(bytes: &[u8], name: Vec<u8>) -> Result<Self> {
        let options = ir::ReadOptions { name, ..Default::default() };
        let raw = match sloyd_bitcode::is_bitcode(bytes) {
            true => sloyd_bitcode::read(bytes, &options).map_err(Error::of_bitcode),
            false => sloyd_text::read(bytes, &options).map_err(|error| Error::of_text(bytes, error)),
        };
        Ok(Self::of(raw?, Registry::default()))
    }

    pub(crate) fn of(raw: ir::Module, registry: Registry) -> Self {
        Self { raw, registry, ..Self::default() }
    }

    pub(crate) fn verified(self) -> Result<Self> {
        self.verify().map(|()| self)
    }

    /// Checks the rules of the language, on all cores.
    pub fn verify(&self) -> Result<()> {
        ir::verify(&self.raw).map_err(|error| self.explain(&error))
    }

    pub(crate) fn explain(&self, error: &ir::VerifyError) -> Error {
        Error::invalid(sloyd_text::explain(
            &self.raw.cx,
            error.site.global().and_then(|id| self.raw.function(id)),
            error,
        ))
    }

    /// Writes textual IR, valid or not. `to_string` gives the same.
    pub fn write_text(&self, mut out: impl Write + Send) -> Result<()> {
        Ok(sloyd_text::print(&self.raw, &mut out)?)
    }

    /// Verifies, and writes bitcode.
    pub fn write_bitcode(&self, mut out: impl Write) -> Result<()> {
        self.verify()?;
        Ok(sloyd_bitcode::write(&self.raw, &mut out)?)
    }

    /// The same, into memory.
    pub fn to_bitcode(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write_bitcode(&mut bytes).map(|()| bytes)
    }

    /// Where types, constants and metadata come from.
    pub fn context(&self) -> Context<'_> {
        Context { raw: &self.raw.cx, registry: &self.registry, module: Some(self) }
    }

    /// The target triple; empty if there is none.
    pub fn triple(&self) -> &str {
        self.raw.cx.triple.as_str()
    }

    /// The data layout, as it is written.
    pub fn data_layout(&self) -> &str {
        self.raw.cx.layout().as_str()
    }

    /// Sets the triple, and the data layout that goes with it.
    pub fn set_target(&mut self, triple: &str) -> Result<()> {
        let triple = ir::Triple::normalized(triple);
        let layout = triple.default_layout().ok_or(Error::WrongKind("a triple that names a known architecture"))?;
        self.set_data_layout(&layout)?;
        self.raw.cx.triple = triple;
        Ok(())
    }

    /// Replaces the data layout.
    pub fn set_data_layout(&mut self, layout: &str) -> Result<()> {
        self.raw_mut().cx.set_layout(ir::DataLayout::parse(layout).map_err(Error::invalid)?);
        Ok(())
    }

    /// The functions, variables, aliases and ifuncs.
    pub fn globals(&self) -> impl Iterator<Item = ValueRef<'_>> {
        self.raw.cx.globals().iter().map(|&id| self.context().global(id))
    }

    /// The global with this name, which has no `@`.
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<ValueRef<'_>> {
        self.raw.cx.find_global(name).map(|id| self.context().global(id))
    }

    /// The functions that have bodies.
    pub fn functions(&self) -> impl Iterator<Item = FunctionRef<'_>> {
        self.raw.functions().map(|raw| FunctionRef { cx: self.context(), raw })
    }

    /// The function with this name, if it has a body.
    pub fn find_function(&self, name: impl AsRef<[u8]>) -> Option<FunctionRef<'_>> {
        self.definition(self.raw.cx.find_global(name)?)
    }

    /// The function that a global is, if it has a body. Panics on a stale or foreign handle.
    #[track_caller]
    pub fn function(&self, global: Global) -> Option<FunctionRef<'_>> {
        self.definition(or_panic(self.context().raw_global(global)))
    }

    pub(crate) fn definition(&self, id: ir::GlobalId) -> Option<FunctionRef<'_>> {
        self.raw.function(id).map(|raw| FunctionRef { cx: self.context(), raw })
    }

    /// A view of any value of the module. Panics on a stale or foreign handle.
    #[track_caller]
    pub fn value(&self, value: impl Into<Value>) -> ValueRef<'_> {
        or_panic(self.try_value(value))
    }

    /// The same, with an error for such a handle.
    pub fn try_value(&self, value: impl Into<Value>) -> Result<ValueRef<'_>> {
        let (cx, value) = (self.context(), value.into());
        cx.check_owner(value.owner)?;
        match value.function {
            Some(id) => self.definition(id).ok_or(Error::Stale)?.try_value(value),
            None => cx.raw_constant(value).map(|constant| cx.constant(constant)),
        }
    }

    /// The operands of `!name = !{...}`.
    pub fn named_metadata(&self, name: &str) -> impl Iterator<Item = MetadataRef<'_>> + use<'_> {
        self.raw.cx.named_metadata(name).iter().map(|&raw| MetadataRef { cx: self.context(), raw })
    }

    /// Changes the body of a function. One that is only declared gets an empty body first, and keeps it if a block is
    /// added. The edits that come before an error or a panic stay.
    pub fn edit<T>(&mut self, function: Global, change: impl FnOnce(&mut FunctionMut<'_>) -> Result<T>) -> Result<T> {
        let id = self.context().raw_global(function)?;
        self.edit_function(id, change)
    }

    pub(crate) fn edit_function<T>(
        &mut self,
        id: ir::GlobalId,
        change: impl FnOnce(&mut FunctionMut<'_>) -> Result<T>,
    ) -> Result<T> {
        let raw = self.raw_mut();
        let global = raw.cx.global(id);
        if !global.as_function().ok_or(Error::WrongKind("a function"))?.defined {
            let body = ir::Body::new(&raw.cx.signature(global.value_type).params);
            raw.set_body(id, Some(Box::new(body)));
        }
        let editor = self.raw.edit(id).expect("it has a body now");
        let mut function = FunctionMut::new(editor, &self.registry, self.watchers.entry(Some(id)).or_default());
        let outcome = function.attempt(change);
        let FunctionMut { editor, declared, described, .. } = function;
        let is_empty = editor.block_slots() == 0;
        self.admit(declared);
        if is_empty {
            self.raw.set_body(id, None);
        } else {
            described.apply(&mut self.raw.cx, id);
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Lets the globals join that functions have declared. One that yields to another of its name is stale.
    pub(crate) fn admit(&mut self, declared: Vec<ir::GlobalId>) {
        if !declared.is_empty() {
            self.raw.apply_requests();
            let cx = &self.raw.cx;
            self.registry
                .removed
                .extend(declared.into_iter().filter(|&id| cx.find_global(cx.global_name(id)) != Some(id)));
        }
    }

    /// Removes debug records, locations and all metadata that describes the source.
    pub fn strip_debug_info(&mut self) {
        ir::strip_debug_info(self.raw_mut());
    }

    pub(crate) fn raw_mut(&mut self) -> &mut ir::Module {
        (self.references, self.numbers) = Default::default();
        &mut self.raw
    }

    pub(crate) fn references(&self) -> &ir::References {
        self.references.get_or_init(|| ir::References::new(&self.raw))
    }

    pub(crate) fn numbers(&self) -> &Numbers {
        // Numbering waits for rayon's pool, and a thread that waits takes other tasks, which may ask here too.
        self.numbers.get().unwrap_or_else(|| {
            let numbers = Numbers::new(&self.raw);
            self.numbers.get_or_init(|| numbers)
        })
    }
}

impl std::fmt::Display for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&sloyd_text::print_to_string(&self.raw))
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Module({:?})", String::from_utf8_lossy(&self.raw.source_filename))
    }
}
