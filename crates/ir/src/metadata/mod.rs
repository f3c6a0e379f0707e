//! Metadata: strings, constants, tuples and the specialized debug-information nodes.
//!
//! Every node is a kind and a list of [`Md`] fields, so one walk serves them all. [`NodeKind::fields`] says what the
//! fields of each specialized kind mean.

mod attachment;
mod bulk;
#[rustfmt::skip]
pub mod dwarf;
pub mod expression;
mod recent;
mod remap;
mod schema;

pub use attachment::MdKind;
pub use recent::MostlyDistinct;
pub use schema::{Field, FieldType, NodeKind, Presence};
use smallvec::SmallVec;

use crate::intern::{Interner, hash_of};
use crate::value::{INDEX_BITS, INDEX_MASK};
use crate::{Const, Context, Symbol};

/// A piece of metadata, or null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Md(u32);

// Tags 4 to 7 are those of `Const`, whose bits are kept.
const NODE: u32 = 0;
const STRING: u32 = 1;
const SMALL_NUMBER: u32 = 2;
const WIDE_NUMBER: u32 = 3;

impl Md {
    /// `null` in a tuple; in a specialized node, a field that has its default.
    pub const NULL: Self = Self(0);

    /// The node at this position of the module's table.
    #[inline]
    pub const fn node_at(index: usize) -> Self {
        Self(index as u32 + 1)
    }

    pub fn string(text: Symbol) -> Self {
        Self(STRING << INDEX_BITS | text.index())
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    #[inline]
    pub fn non_null(self) -> Option<Self> {
        (!self.is_null()).then_some(self)
    }

    /// A node's position in the module's table, below [`Context::node_count`].
    #[inline]
    pub fn node_index(self) -> Option<usize> {
        (self.0 >> INDEX_BITS == NODE && !self.is_null()).then(|| self.0 as usize - 1)
    }

    #[inline]
    pub fn as_string(self) -> Option<Symbol> {
        (self.0 >> INDEX_BITS == STRING).then(|| Symbol::from_index(self.0 & INDEX_MASK))
    }

    #[inline]
    pub fn as_const(self) -> Option<Const> {
        (self.0 >> INDEX_BITS > WIDE_NUMBER).then_some(Const(self.0))
    }
}

impl From<Const> for Md {
    fn from(constant: Const) -> Self {
        Self(constant.0)
    }
}

/// A metadata node. One that is not distinct is the same as any other with its kind and fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: NodeKind,
    pub distinct: bool,
    /// Trailing defaults are dropped, so that a `DILocation` needs no allocation.
    fields: SmallVec<[Md; 4]>,
}

const _: () = assert!(size_of::<Node>() <= 32);

impl Node {
    pub fn new(kind: NodeKind, distinct: bool, mut fields: &[Md]) -> Self {
        if !kind.is_list() {
            while let [rest @ .., Md::NULL] = fields {
                fields = rest;
            }
        }
        Self { kind, distinct, fields: SmallVec::from_slice(fields) }
    }

    /// A tuple's operands, an expression's numbers, or a specialized node's fields up to the last that is set.
    #[inline]
    pub fn fields(&self) -> &[Md] {
        &self.fields
    }

    #[inline]
    pub fn field(&self, index: usize) -> Md {
        self.fields.get(index).copied().unwrap_or_default()
    }

    /// The field with this name in textual IR; null where the kind has none.
    #[inline(always)]
    pub fn get(&self, name: &str) -> Md {
        self.kind.field_index(name).map_or(Md::NULL, |index| self.field(index))
    }

    /// A copy with one field changed.
    pub fn with_field(&self, index: usize, value: Md) -> Self {
        let mut fields = self.fields.clone();
        fields.resize(fields.len().max(index + 1), Md::NULL);
        fields[index] = value;
        Self::new(self.kind, self.distinct, &fields)
    }
}

#[derive(Default)]
pub(crate) struct MetadataStore {
    nodes: Interner<Node>,
    wide_numbers: Interner<u64>,
    custom_kinds: attachment::CustomKinds,
}

impl Context {
    /// The one node like this, or a new one if it is distinct.
    pub fn add_node(&self, node: Node) -> Md {
        let nodes = &self.metadata.nodes;
        Md::node_at(if node.distinct { nodes.items.push(node) } else { nodes.intern(node) } as usize)
    }

    pub fn tuple(&self, operands: &[Md]) -> Md {
        self.add_node(Node::new(NodeKind::Tuple, false, operands))
    }

    /// A new distinct tuple whose first field is the tuple itself, as for a loop or an alias scope.
    pub fn self_referential_tuple(&self, rest: &[Md]) -> Md {
        let make = |index: u32| Node::new(NodeKind::Tuple, true, &[&[Md::node_at(index as usize)], rest].concat());
        Md::node_at(self.metadata.nodes.items.push_with(make) as usize)
    }

    /// `!DIExpression(numbers...)`
    pub fn expression(&self, numbers: &[u64]) -> Md {
        let fields: SmallVec<[Md; 8]> = numbers.iter().map(|&number| self.md_number(number)).collect();
        self.add_node(Node::new(NodeKind::Expression, false, &fields))
    }

    #[inline]
    pub fn node(&self, md: Md) -> Option<&Node> {
        Some(self.metadata.nodes.get(md.node_index()? as u32))
    }

    /// The node's fields; none for anything but a node.
    #[inline]
    pub fn md_fields(&self, md: Md) -> &[Md] {
        self.node(md).map_or(&[], Node::fields)
    }

    /// As [`Body::prefetch`](crate::Body::prefetch), for nodes and the strings in them.
    pub fn prefetch_nodes(&self, nodes: &[Md]) {
        let first_fields = nodes.iter().filter_map(|&md| self.md_fields(md).first());
        std::hint::black_box(first_fields.fold(0, |all, field| all ^ field.0));
        let strings = nodes.iter().flat_map(|&md| self.md_fields(md)).filter_map(|&field| self.md_string(field));
        std::hint::black_box(strings.filter_map(<[u8]>::first).fold(0, |all, byte| all ^ byte));
    }

    pub fn node_kind(&self, md: Md) -> Option<NodeKind> {
        self.node(md).map(|node| node.kind)
    }

    pub fn node_count(&self) -> usize {
        self.metadata.nodes.items.len()
    }

    /// Changes a field of a distinct node, which is how cycles are made. Panics on any other metadata.
    pub fn set_node_field(&mut self, md: Md, index: usize, value: Md) {
        let node = &mut self.metadata.nodes.items.settle()[md.node_index().expect("a node")];
        assert!(node.distinct, "only a distinct node can change");
        *node = node.with_field(index, value);
    }

    /// A bare number, which only the fields of specialized nodes hold. A signed one is kept as its 64 bits.
    #[inline]
    pub fn md_number(&self, number: u64) -> Md {
        if number <= INDEX_MASK.into() {
            return Md(SMALL_NUMBER << INDEX_BITS | number as u32);
        }
        Md(WIDE_NUMBER << INDEX_BITS | self.metadata.wide_numbers.intern(number))
    }

    #[inline]
    pub fn as_md_number(&self, md: Md) -> Option<u64> {
        match md.0 >> INDEX_BITS {
            SMALL_NUMBER => Some((md.0 & INDEX_MASK).into()),
            WIDE_NUMBER => Some(*self.metadata.wide_numbers.get(md.0 & INDEX_MASK)),
            _ => None,
        }
    }

    /// The value of an integer constant used as metadata, as in `!{i64 8}`.
    pub fn md_int(&self, md: Md) -> Option<crate::Int> {
        self.as_int(md.as_const()?)
    }

    pub fn md_string(&self, md: Md) -> Option<&[u8]> {
        Some(self.bytes(md.as_string()?))
    }

    /// The subprogram that a local scope is, or lies in.
    pub fn subprogram_of(&self, scope: Md) -> Option<Md> {
        let mut current = scope;
        // Scopes that are not verified yet may form a cycle.
        for _ in 0..=self.node_count() {
            match self.node(current)? {
                block @ Node { kind: NodeKind::LexicalBlock | NodeKind::LexicalBlockFile, .. } => {
                    current = block.field(0)
                }
                _ => return Some(current),
            }
        }
        None
    }

    /// The file, line and column of a debug location.
    pub fn place_in_source(&self, location: Md) -> Option<(&[u8], u64, u64)> {
        let location = self.node(location)?;
        let file = self.node(self.node(location.get("scope"))?.get("file"))?;
        let number = |name| self.as_md_number(location.get(name)).unwrap_or(0);
        Some((self.md_string(file.get("filename"))?, number("line"), number("column")))
    }

    pub fn remove_module_flags(&mut self, keys: &[&str]) {
        let Some(list) = self.named_metadata.iter().position(|&(name, _)| self.bytes(name) == b"llvm.module.flags")
        else {
            return;
        };
        let mut flags = std::mem::take(&mut self.named_metadata[list].1);
        let key_of = |flag: Md| self.md_string(*self.md_fields(flag).get(1)?);
        flags.retain(|&flag| !keys.iter().any(|key| key_of(flag) == Some(key.as_bytes())));
        self.named_metadata[list].1 = flags;
    }

    /// The value of an entry of `!llvm.module.flags`.
    pub fn module_flag(&self, key: &str) -> Option<Md> {
        self.named_metadata("llvm.module.flags").iter().find_map(|&flag| match *self.md_fields(flag) {
            [_, known, value] if self.md_string(known) == Some(key.as_bytes()) => Some(value),
            _ => None,
        })
    }
}

impl MetadataStore {
    /// Makes the node at `index` findable, unless an equal one is: then returns that one's index.
    fn register(&self, index: u32) -> u32 {
        let node = self.nodes.get(index);
        if node.distinct { index } else { self.nodes.find_or(hash_of(node), node, |a, b| a == *b, |_| index) }
    }
}
