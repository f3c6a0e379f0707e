//! Looking at metadata.

use std::borrow::Cow;

use sloyd_ir as ir;
use sloyd_text::Part;

use crate::{Context, Metadata, ValueRef};

/// A view of metadata.
///
/// ```
/// let module = sloyd::Module::parse(r#"
///     !llvm.module.flags = !{!0}
///     !files = !{!1}
///     !0 = !{i32 2, !"Debug Info Version", i32 3}
///     !1 = !DIFile(filename: "main.c", directory: "/src")"#)?;
/// let file = module.named_metadata("files").next().unwrap();
/// assert_eq!((file.kind(), file.field("filename").unwrap().as_str()), (Some("DIFile"), Some("main.c".into())));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct MetadataRef<'m> {
    pub(crate) cx: Context<'m>,
    pub(crate) raw: ir::Md,
}

impl<'m> MetadataRef<'m> {
    pub(crate) fn new(cx: Context<'m>, raw: ir::Md) -> Option<Self> {
        raw.non_null().map(|raw| Self { cx, raw })
    }

    /// The handle.
    pub fn id(self) -> Metadata {
        Metadata { owner: self.cx.registry.owner, raw: self.raw }
    }

    /// The text of a string. Bytes that are not UTF-8 are replaced.
    pub fn as_str(self) -> Option<Cow<'m, str>> {
        self.raw.as_string().map(|text| self.cx.raw.text(text))
    }

    /// The constant or global that it is.
    pub fn as_value(self) -> Option<ValueRef<'m>> {
        self.raw.as_const().map(|constant| self.cx.constant(constant))
    }

    /// The name of a specialized node, such as `DILocation`.
    pub fn kind(self) -> Option<&'static str> {
        self.cx.raw.node_kind(self.raw).filter(|&kind| kind != ir::NodeKind::Tuple).map(ir::NodeKind::name)
    }

    /// Whether it is a node that equals no other.
    pub fn is_distinct(self) -> bool {
        self.cx.raw.node(self.raw).is_some_and(|node| node.distinct)
    }

    /// The operands of a tuple, where `None` is `null`. Anything else has none.
    pub fn operands(self) -> impl Iterator<Item = Option<Self>> {
        let tuple = self.cx.raw.node(self.raw).filter(|node| node.kind == ir::NodeKind::Tuple);
        tuple.into_iter().flat_map(ir::Node::fields).map(move |&operand| Self::new(self.cx, operand))
    }

    /// The field of a specialized node that has this name in textual IR, if it holds metadata or a string.
    pub fn field(self, name: &str) -> Option<Self> {
        let field = self.cx.raw.node(self.raw)?.get(name);
        Self::new(self.cx, field).filter(|_| self.cx.raw.as_md_number(field).is_none())
    }

    /// The same, for a field that holds a number, a boolean or flags. A signed number comes as its 64 bits.
    pub fn number(self, name: &str) -> Option<u64> {
        let node = self.cx.raw.node(self.raw)?;
        let index = node.kind.field_index(name)?;
        let (field, value) = (node.kind.fields()[index], node.field(index));
        let holds_metadata = matches!(field.ty, ir::FieldType::Ref | ir::FieldType::Text | ir::FieldType::Operands);
        self.cx.raw.as_md_number(value).or(field.default.filter(|_| value.is_null() && !holds_metadata))
    }
}

impl std::fmt::Display for MetadataRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.cx.print(Part::Metadata(self.raw)))
    }
}

impl std::fmt::Debug for MetadataRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
