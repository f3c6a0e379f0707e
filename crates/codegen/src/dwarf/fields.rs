//! Reading the nodes of debug information.

use sloyd_ir::{Context, Int, Md, Node, NodeKind};

/// The bits of a node's `flags`.
pub mod flag {
    pub const ACCESS: u64 = 0x3;
    pub const DECLARATION: u64 = 0x4;
    pub const VIRTUAL: u64 = 0x20;
    pub const ARTIFICIAL: u64 = 0x40;
    pub const EXPLICIT: u64 = 0x80;
    pub const PROTOTYPED: u64 = 0x100;
    pub const OBJECT_POINTER: u64 = 0x400;
    pub const VECTOR: u64 = 0x800;
    pub const STATIC_MEMBER: u64 = 0x1000;
    pub const LVALUE_REFERENCE: u64 = 0x2000;
    pub const RVALUE_REFERENCE: u64 = 0x4000;
    pub const EXPORTS_SYMBOLS: u64 = 0x8000;
    pub const BIT_FIELD: u64 = 0x8_0000;
    pub const NO_RETURN: u64 = 0x10_0000;
    pub const PASS_BY_VALUE: u64 = 0x40_0000;
    pub const PASS_BY_REFERENCE: u64 = 0x80_0000;
    pub const ENUM_CLASS: u64 = 0x100_0000;
    pub const BIG_ENDIAN: u64 = 0x800_0000;
    pub const LITTLE_ENDIAN: u64 = 0x1000_0000;
}

/// The bits of a subprogram's `spFlags`.
pub mod subprogram_flag {
    pub const VIRTUALITY: u64 = 0x3;
    pub const LOCAL: u64 = 0x4;
    pub const DEFINITION: u64 = 0x8;
    pub const PURE: u64 = 0x20;
    pub const ELEMENTAL: u64 = 0x40;
    pub const RECURSIVE: u64 = 0x80;
    pub const MAIN: u64 = 0x100;
    pub const DELETED: u64 = 0x200;
}

/// No real chain of scopes or of typedefs is this long, but bad input may have a cycle.
pub const LONGEST_CHAIN: usize = 1000;

/// The fields of a node, by name. What is no node has none set. Inlined, the search for a name compares a word or two.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    cx: &'a Context,
    node: Option<&'a Node>,
}

impl<'a> Fields<'a> {
    pub fn of(cx: &'a Context, md: Md) -> Self {
        Self { cx, node: cx.node(md) }
    }

    pub fn kind(self) -> Option<NodeKind> {
        self.node.map(|node| node.kind)
    }

    pub fn is(self, kind: NodeKind) -> bool {
        self.kind() == Some(kind)
    }

    #[inline(always)]
    pub fn get(self, name: &str) -> Md {
        self.node.map_or(Md::NULL, |node| node.get(name))
    }

    #[inline(always)]
    pub fn follow(self, name: &str) -> Self {
        Self::of(self.cx, self.get(name))
    }

    #[inline(always)]
    pub fn list(self, name: &str) -> &'a [Md] {
        self.follow(name).node.filter(|node| node.kind == NodeKind::Tuple).map_or(&[], Node::fields)
    }

    /// A string, up to any null in it, since DWARF can hold no more.
    #[inline(always)]
    pub fn text(self, name: &str) -> &'a [u8] {
        let text = self.cx.md_string(self.get(name)).unwrap_or_default();
        &text[..text.iter().position(|&byte| byte == 0).unwrap_or(text.len())]
    }

    /// None if the field is absent and has no default, or is computed.
    #[inline(always)]
    pub fn optional_number(self, name: &str) -> Option<u64> {
        let node = self.node?;
        let index = node.kind.field_index(name)?;
        match node.field(index) {
            Md::NULL => node.kind.fields()[index].default,
            field => self.cx.as_md_number(field).or_else(|| Some(self.cx.md_int(field)?.to_i64()? as u64)),
        }
    }

    #[inline(always)]
    pub fn number(self, name: &str) -> u64 {
        self.optional_number(name).unwrap_or(0)
    }

    #[inline(always)]
    pub fn int(self, name: &str) -> Option<Int> {
        self.cx.md_int(self.get(name))
    }

    pub fn tag(self) -> gimli::DwTag {
        gimli::DwTag(self.number("tag") as u16)
    }

    pub fn has_flag(self, flag: u64) -> bool {
        self.number("flags") & flag != 0
    }
}

/// The parts of a `DILocation`, which are read too often to be found by name.
#[derive(Clone, Copy)]
pub struct SourceLocation {
    pub line: u32,
    pub column: u32,
    pub scope: Md,
    pub inlined_at: Md,
}

impl SourceLocation {
    pub fn of(cx: &Context, location: Md) -> Option<Self> {
        let node = cx.node(location).filter(|node| node.kind == NodeKind::Location)?;
        let number = |index| cx.as_md_number(node.field(index)).unwrap_or(0) as u32;
        Some(Self { line: number(0), column: number(1), scope: node.field(2), inlined_at: node.field(3) })
    }
}

/// A scope without the `DILexicalBlockFile`s around it, which only change the file.
pub fn real_scope(cx: &Context, mut scope: Md) -> Md {
    for _ in 0..LONGEST_CHAIN {
        if cx.node_kind(scope) != Some(NodeKind::LexicalBlockFile) {
            break;
        }
        scope = Fields::of(cx, scope).get("scope");
    }
    scope
}
