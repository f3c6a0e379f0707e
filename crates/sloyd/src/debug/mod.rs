//! Building debug information. Each kind of node has a handle of its own, and each function checks that what it is given is
//! its own, so whatever is accepted verifies.

mod functions;
mod types;

use std::path::Path;

use sloyd_ir::{self as ir, Md, MdKind, NodeKind, dwarf};

pub(crate) use self::functions::Described;
pub use self::types::Encoding;
use crate::{Context, Error, Global, Metadata, Module, Result};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(Metadata);

        impl From<$name> for Metadata {
            fn from(handle: $name) -> Self {
                handle.0
            }
        }
    )*};
}

handles! {
    /// Names a compile unit, which is where debug information starts.
    ///
    /// ```
    /// use sloyd::{Encoding, Module, Type};
    /// let mut module = Module::new("example");
    /// let unit = module.add_debug_unit("/src/twice.toy", "C", "toy 1.0")?;
    /// let cx = module.context();
    /// let (file, int) = (cx.debug_file("/src/twice.toy"), cx.debug_basic_type("int", 8, Encoding::Signed));
    /// let twice = module.add_function("twice", cx.function_type(Type::I64, &[Type::I64])?)?;
    /// module.edit(twice, |f| {
    ///     let (scope, parameters) = f.describe(unit, "twice", (file, 1), Some(int), &[("x", int)])?;
    ///     let (entry, x) = (f.add_block("entry")?, f.arguments()[0]);
    ///     let mut b = f.builder(entry);
    ///     b.describe_value(parameters[0], x)?;
    ///     b.set_position(scope, 2, 5)?;
    ///     let sum = b.add(x, x)?;
    ///     b.ret(sum)
    /// })?;
    /// assert!(module.to_string().contains("!DILocation(line: 2, column: 5"));
    /// # Ok::<(), sloyd::Error>(())
    /// ```
    DebugUnit,
    /// Names a source file. See [`DebugUnit`].
    DebugFile,
    /// Names a type of the source language. See [`Context::debug_basic_type`].
    DebugType,
    /// Names a function of the source, or a block in it. See [`DebugUnit`].
    DebugScope,
    /// Names a parameter or a local variable of the source. See [`DebugUnit`].
    DebugVariable,
}

/// A node under construction, whose fields have the names of textual IR.
struct Draft<'m> {
    cx: Context<'m>,
    node: ir::Node,
}

impl Draft<'_> {
    fn set(mut self, field: &str, value: Md) -> Self {
        self.node = self.node.with_field(index_of(self.node.kind, field), value);
        self
    }

    /// A number that is the field's default is held as null, as the readers hold it.
    fn number(self, field: &str, number: impl Into<u64>) -> Self {
        let (number, default) = (number.into(), self.node.kind.fields()[index_of(self.node.kind, field)].default);
        let value = if default == Some(number) { Md::NULL } else { self.cx.raw.md_number(number) };
        self.set(field, value)
    }

    fn text(self, field: &str, text: impl AsRef<[u8]>) -> Self {
        let value = if text.as_ref().is_empty() { Md::NULL } else { Md::string(self.cx.raw.symbol(text)) };
        self.set(field, value)
    }

    fn tag(self, name: &str) -> Self {
        self.number("tag", number_of(dwarf::TAGS, name).expect("a tag of DWARF"))
    }

    fn refer(self, field: &str, target: impl Into<Metadata>) -> Result<Self> {
        let target = self.cx.raw_node(target.into())?;
        Ok(self.set(field, target))
    }

    fn place(self, (file, line): (DebugFile, u32)) -> Result<Self> {
        self.number("line", line).refer("file", file)
    }

    fn finish(self) -> Metadata {
        Metadata { owner: self.cx.registry.owner, raw: self.cx.raw.add_node(self.node) }
    }

    fn finish_distinct(mut self) -> Metadata {
        self.node.distinct = true;
        self.finish()
    }
}

fn index_of(kind: NodeKind, field: &str) -> usize {
    kind.field_index(field).expect("a field of the schema")
}

fn number_of(names: dwarf::Names, name: &str) -> Option<u32> {
    names.iter().find(|&&(known, _)| known == name).map(|&(_, number)| number)
}

impl<'m> Context<'m> {
    fn draft(self, kind: NodeKind) -> Draft<'m> {
        Draft { cx: self, node: ir::Node::new(kind, false, &[]) }
    }

    /// A source file. A debugger looks for a relative path in its own folder.
    pub fn debug_file(self, path: impl AsRef<Path>) -> DebugFile {
        let path = path.as_ref();
        let (folder, name) = match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if path.is_absolute() => (folder.as_os_str(), name),
            _ => ("".as_ref(), path.as_os_str()),
        };
        let draft = self.draft(NodeKind::File).text("filename", name.as_encoded_bytes());
        DebugFile(draft.text("directory", folder.as_encoded_bytes()).finish())
    }
}

impl Module {
    /// Starts the debug information of one source file. `language` is what follows `DW_LANG_` in DWARF, such as `"C"` or
    /// `"Rust"`: it tells a debugger how to read expressions, so a new language takes the nearest.
    pub fn add_debug_unit(&mut self, path: impl AsRef<Path>, language: &str, producer: &str) -> Result<DebugUnit> {
        const FULL_DEBUG: u32 = 1;
        // How a flag is merged in a link.
        const WARNING: i64 = 2;
        const MAXIMUM: i64 = 7;
        if path.as_ref().as_os_str().is_empty() {
            return Err(Error::WrongKind("a path that is not empty"));
        }
        let cx = self.context();
        let number = number_of(dwarf::LANGUAGES, &format!("DW_LANG_{language}"));
        let number = number.ok_or_else(|| Error::invalid(format!("DWARF has no language '{language}'")))?;
        let draft = cx.draft(NodeKind::CompileUnit).number("language", number).text("producer", producer);
        let unit = draft.number("emissionKind", FULL_DEBUG).refer("file", cx.debug_file(path))?.finish_distinct();
        self.add_named_metadata("llvm.dbg.cu", unit)?;
        let cx = &mut self.raw_mut().cx;
        for (merging, key, value) in [(MAXIMUM, "Dwarf Version", 5), (WARNING, "Debug Info Version", 3)] {
            if cx.module_flag(key).is_none() {
                let number = |number| cx.int_of(ir::Type::I32, number).into();
                let flag = cx.tuple(&[number(merging), Md::string(cx.symbol(key)), number(value)]);
                cx.add_named_metadata(cx.symbol("llvm.module.flags"), [flag]);
            }
        }
        Ok(DebugUnit(unit))
    }

    /// Says which variable of the source a global variable is. `place` is a file and a line.
    pub fn describe_variable(
        &mut self,
        variable: Global,
        unit: DebugUnit,
        name: &str,
        place: (DebugFile, u32),
        ty: DebugType,
    ) -> Result<()> {
        let cx = self.context();
        let global = cx.raw.global(cx.raw_global(variable)?);
        global.as_variable().ok_or(Error::WrongKind("a variable"))?;
        let draft = cx.draft(NodeKind::GlobalVariable).text("name", name).number("isLocal", global.linkage.is_local());
        let described = draft.refer("scope", unit)?.refer("type", ty)?.place(place)?.finish_distinct();
        let draft = cx.draft(NodeKind::GlobalVariableExpression).set("expr", cx.raw.expression(&[]));
        let whole = draft.set("var", described.raw).finish().raw;
        self.header(variable)?.attachments.push((MdKind::DBG, whole));
        append_to_list(&mut self.raw_mut().cx, unit.0.raw, "globals", &[whole]);
        Ok(())
    }
}

/// Appends to a list that a distinct node holds. The list is distinct too, so that it grows in place.
fn append_to_list(cx: &mut ir::Context, owner: Md, field: &str, items: &[Md]) {
    let node = cx.node(owner).expect("a node");
    let (index, old) = (index_of(node.kind, field), node.get(field));
    if let Some(list) = cx.node(old).filter(|list| list.distinct) {
        let length = list.fields().len();
        return items.iter().zip(length..).for_each(|(&item, position)| cx.set_node_field(old, position, item));
    }
    let list = ir::Node::new(NodeKind::Tuple, !old.is_null(), &[cx.md_fields(old), items].concat());
    cx.set_node_field(owner, index, cx.add_node(list));
}
