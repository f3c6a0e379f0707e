//! Rules packed into bytes that the matcher reads in place, so that a table made at build time costs nothing to load.
//!
//! A table is a header, the cases, a word with the offset of each case, and the decision trees. Each [`Op`] has six: for
//! each [`Goal`], one for operations on truth values and one for the others, which the many rules of logic do not slow
//! down. The header has a word with the offset of each tree, or zero, and then that of the cases' offsets.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use sloyd_ir::Flags;

use crate::tree::Trie;
use crate::{
    Case, Goal, Literal, Measure, Node, NodeId, NodeKind, Op, Operands, Primitive, Property, Relation, Rule, Shape,
    TreeNode, TypeClass, TypeId, TypeVar,
};

const FORESTS: usize = 2 * Goal::ALL.len();
const TREES: usize = FORESTS * Op::CODES;
const HEADER_BYTES: usize = 4 * (TREES + 1);
const NODE_BYTES: usize = 12;
const CASE_HEADER_BYTES: usize = 16;
const NO_NODE: u8 = u8::MAX;
const INPUT: u8 = 0;
const MATCH: u8 = 2;

/// The cases of some rules, and the decision trees that find them.
#[derive(Clone, Debug)]
pub struct Table(Cow<'static, [u8]>);

impl Table {
    pub fn new(rules: &[Rule]) -> Self {
        let (mut bytes, mut offsets) = (vec![0; HEADER_BYTES], Vec::new());
        let mut patterns = FxHashMap::default();
        let mut tries: [Trie; FORESTS] = Default::default();
        for rule in rules {
            let numbered = (offsets.len()..).zip(&rule.cases);
            for (goal, on_truths) in Goal::ALL.into_iter().flat_map(|goal| [(goal, false), (goal, true)]) {
                let belongs = |case: &Case| Goal::of(case) == goal && suits(case, on_truths);
                tries[forest_number(goal, on_truths)].add_rule(numbered.clone().filter(|(_, case)| belongs(case)));
            }
            for case in &rule.cases {
                offsets.push(bytes.len() as u32);
                let pattern: Vec<_> = case.nodes[..=case.root.index()].iter().copied().map(pack_node).collect();
                let unused = patterns.len() as u32;
                pack_case(&rule.name, case, *patterns.entry(pattern).or_insert(unused), &mut bytes);
            }
        }
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        let directory = bytes.len();
        bytes.extend(offsets.iter().flat_map(|offset| offset.to_le_bytes()));
        let header = tries.map(|trie| trie.pack_by_op(&mut bytes)).into_iter().flatten().chain([directory]);
        bytes.splice(..HEADER_BYTES, header.flat_map(|word| (word as u32).to_le_bytes()));
        Self(bytes.into())
    }

    /// `bytes` must be what [`Table::as_bytes`] gave, in the same version of this crate.
    pub const fn from_static(bytes: &'static [u8]) -> Self {
        Self(Cow::Borrowed(bytes))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    fn word(&self, index: usize) -> usize {
        u32::from_le_bytes(self.0.as_chunks().0[index]) as usize
    }

    /// The tree for the operands of a root. `on_truths` says whether the root's [subject](Op::subject) is an `i1` or a
    /// vector of them.
    #[inline]
    pub fn tree(&self, goal: Goal, on_truths: bool, root: Op) -> Option<TreeNode<'_>> {
        let offset = self.word(forest_number(goal, on_truths) * Op::CODES + usize::from(root.code()));
        (offset != 0).then(|| TreeNode::at(&self.0, offset / 4))
    }

    /// Cases are numbered in order, rule after rule.
    #[inline(always)]
    pub fn case(&self, number: usize) -> PackedCase<'_> {
        let bytes = &self.0[self.word(self.word(TREES) / 4 + number)..];
        let (header, rest) = bytes.split_first_chunk::<CASE_HEADER_BYTES>().expect("a case has a header");
        let (nodes, lists) = rest.split_at(header[0] as usize * NODE_BYTES);
        PackedCase {
            nodes: nodes.as_chunks().0,
            lists,
            counts: [header[1], header[2], header[3], header[4]],
            root: NodeId(header[5]),
            result: NodeId(header[6]),
            may_grow: header[7] != 0,
            pattern: u32::from_le_bytes(header.as_chunks().0[2]),
            barred_flags: Flags::from_bits_retain(u32::from_le_bytes(header.as_chunks().0[3])),
        }
    }
}

/// The parts of a case that follow its nodes, in order.
#[derive(Clone, Copy)]
enum List {
    Types,
    Relations,
    Conditions,
    Name,
}

/// A [`Case`] in a table. Its `Build` nodes are only those that the result needs.
#[derive(Clone, Copy)]
pub struct PackedCase<'a> {
    nodes: &'a [[u8; NODE_BYTES]],
    /// Most cases fail early, so a [`List`] is cut from these bytes only when it is asked for.
    lists: &'a [u8],
    counts: [u8; 4],
    pub root: NodeId,
    pub result: NodeId,
    pub may_grow: bool,
    /// The same for the cases of a table whose nodes are the same up to the root.
    pub pattern: u32,
    /// The flags that the root must lack. They stand for conditions such as `!it.nsw`, which are not among the others.
    pub barred_flags: Flags,
}

impl<'a> PackedCase<'a> {
    #[inline(always)]
    fn list(&self, list: List) -> &'a [u8] {
        const ENTRY_BYTES: [usize; 4] = [3, 3, 1, 1];
        let bytes = |list: usize| usize::from(self.counts[list]) * ENTRY_BYTES[list];
        &self.lists[(0..list as usize).map(bytes).sum()..][..bytes(list as usize)]
    }

    /// The name of its rule.
    pub fn name(&self) -> &'a str {
        std::str::from_utf8(self.list(List::Name)).expect("names are ASCII")
    }

    #[inline]
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u8).map(NodeId)
    }

    #[inline(always)]
    pub fn node(&self, id: NodeId) -> Node {
        unpack_node(&self.nodes[id.index()])
    }

    /// The `ty` of [`Self::node`], more cheaply.
    #[inline]
    pub fn type_of(&self, id: NodeId) -> TypeId {
        TypeId(self.nodes[id.index()][1])
    }

    /// The `shape` of [`Self::node`], more cheaply.
    #[inline]
    pub fn shape_of(&self, id: NodeId) -> Shape {
        unpack_shape(self.nodes[id.index()][2])
    }

    /// Whether a node is an `Input` or a `Match`, more cheaply.
    #[inline]
    pub fn is_matched_value(&self, id: NodeId) -> bool {
        matches!(self.nodes[id.index()][0], INPUT | MATCH)
    }

    /// The operands and the flags of a `Match` node, more cheaply than by [`Self::node`].
    #[inline]
    pub fn pattern(&self, id: NodeId) -> Option<(Operands, Flags)> {
        let [tag, _, _, _, len, a, b, c, flags @ ..] = self.nodes[id.index()];
        let operands = Operands { len, ids: [NodeId(a), NodeId(b), NodeId(c)] };
        (tag == MATCH).then(|| (operands, Flags::from_bits_retain(u32::from_le_bytes(flags))))
    }

    #[inline]
    pub fn types(&self) -> impl Iterator<Item = TypeVar> + use<'a> {
        const CLASSES: [TypeClass; 5] =
            [TypeClass::Int, TypeClass::Float, TypeClass::IntOrPointer, TypeClass::Any, TypeClass::Pointer];
        self.list(List::Types).as_chunks().0.iter().map(|&[class, width, min_width]| TypeVar {
            class: CLASSES[class as usize],
            width: (width != 0).then_some(width.into()),
            min_width: min_width.into(),
        })
    }

    #[inline]
    pub fn relations(&self) -> impl Iterator<Item = Relation> + use<'a> {
        self.list(List::Relations).as_chunks().0.iter().map(|&[kind, a, b]| match kind {
            0 => Relation::Narrower(TypeId(a), TypeId(b)),
            1 => Relation::SameWidth(TypeId(a), TypeId(b)),
            2 => Relation::HoldsWidthOf(TypeId(a), TypeId(b)),
            _ => Relation::EvenBytes(TypeId(a)),
        })
    }

    /// The guards and the conditions of profit, those that need no analysis first.
    #[inline]
    pub fn conditions(&self) -> impl Iterator<Item = NodeId> + use<'a> {
        self.list(List::Conditions).iter().copied().map(NodeId)
    }
}

#[inline]
fn forest_number(goal: Goal, on_truths: bool) -> usize {
    2 * goal as usize + usize::from(on_truths)
}

fn suits(case: &Case, on_truths: bool) -> bool {
    let NodeKind::Match { op, operands, .. } = case.node(case.root).kind else { return true };
    let subject = case.types[case.node(operands[op.subject()]).ty.index()];
    if on_truths { subject.class != TypeClass::Float && subject.admits_width(1) } else { subject.width != Some(1) }
}

fn needs_analysis(case: &Case, condition: NodeId) -> bool {
    case.nodes.iter().zip(case.reachable(&[condition])).any(|(node, reached)| match node.kind {
        NodeKind::Known(..) => reached,
        NodeKind::Measure(measure, _) => reached && !measure.is_about_profit(),
        _ => false,
    })
}

fn pack_case(name: &str, case: &Case, pattern: u32, bytes: &mut Vec<u8>) {
    let mut conditions = [&case.profit[..], &case.guards[..]].concat();
    let barred: Flags = conditions.iter().filter_map(|&condition| case.barred_flag(condition)).collect();
    conditions.retain(|&condition| case.barred_flag(condition).is_none());
    conditions.sort_by_cached_key(|&condition| needs_analysis(case, condition));
    let mut seen = [false; crate::MAX_NODES];
    conditions.retain(|condition| !std::mem::replace(&mut seen[condition.index()], true));
    let name = &name[..name.len().min(255)];
    let counts = [case.nodes.len(), case.types.len(), case.relations.len(), conditions.len(), name.len()];
    bytes.extend(counts.map(|count| count as u8));
    bytes.extend([case.root.0, case.result.0, case.may_grow.into()]);
    bytes.extend([pattern, barred.bits()].into_iter().flat_map(u32::to_le_bytes));
    for (node, needed) in case.nodes.iter().zip(case.reachable(&[case.result])) {
        let is_unused = !needed && matches!(node.kind, NodeKind::Build { .. });
        bytes.extend(pack_node(if is_unused {
            Node { kind: NodeKind::Literal(Literal::Poison), ..*node }
        } else {
            *node
        }));
    }
    for ty in &case.types {
        bytes.extend([ty.class as u8, ty.width.unwrap_or(0) as u8, ty.min_width as u8]);
    }
    bytes.extend(case.relations.iter().flat_map(|relation| match *relation {
        Relation::Narrower(a, b) => [0, a.0, b.0],
        Relation::SameWidth(a, b) => [1, a.0, b.0],
        Relation::HoldsWidthOf(a, b) => [2, a.0, b.0],
        Relation::EvenBytes(a) => [3, a.0, 0],
    }));
    bytes.extend(conditions.iter().map(|condition| condition.0));
    bytes.extend(name.as_bytes());
}

fn primitive_code(primitive: Primitive) -> u8 {
    match primitive {
        Primitive::Op(op) => op.code(),
        Primitive::Test(property) => Op::CODES as u8 + property as u8,
    }
}

#[inline(always)]
fn primitive_of(code: u8) -> Primitive {
    match (code as usize).checked_sub(Op::CODES) {
        Some(property) => Primitive::Test(Property::ALL[property]),
        None => Primitive::Op(Op::from_code(code)),
    }
}

/// A tag, the type, the shape, a code, and eight bytes: a literal, or the operands and then the flags.
fn pack_node(node: Node) -> [u8; NODE_BYTES] {
    let operands = node.kind.operands();
    let listed = |flags: u32| {
        let ids = operands.iter().rev().fold(0, |ids, operand| ids << 8 | u64::from(operand.0));
        u64::from(flags) << 32 | ids << 8 | operands.len() as u64
    };
    let (tag, code, payload) = match node.kind {
        NodeKind::Input => (INPUT, 0, 0),
        NodeKind::Constant => (1, 0, 0),
        NodeKind::Match { op, flags, .. } => (MATCH, op.code(), listed(flags.bits())),
        NodeKind::Build { op, flags, .. } => (3, op.code(), listed(flags.map_or(NO_NODE, |id| id.0).into())),
        NodeKind::Compute(primitive, _) => (4, primitive_code(primitive), listed(0)),
        NodeKind::Known(primitive, _) => (5, primitive_code(primitive), listed(0)),
        NodeKind::Measure(measure, _) => (6, measure as u8, listed(0)),
        NodeKind::FlagsOf(id) => (7, id.0, 0),
        NodeKind::Width(ty) => (8, ty.0, 0),
        NodeKind::Precision(ty) => (9, ty.0, 0),
        NodeKind::Literal(Literal::Int(value)) => (10, 0, value as u64),
        NodeKind::Literal(Literal::Float(value)) => (11, 0, value.to_bits()),
        NodeKind::Literal(Literal::SignedMin) => (12, 0, 0),
        NodeKind::Literal(Literal::SignedMax) => (13, 0, 0),
        NodeKind::Literal(Literal::Poison) => (14, 0, 0),
        NodeKind::Literal(Literal::Undef) => (15, 0, 0),
    };
    let mut bytes = [0; NODE_BYTES];
    bytes[..4].copy_from_slice(&[tag, node.ty.0, node.shape as u8, code]);
    bytes[4..].copy_from_slice(&payload.to_le_bytes());
    bytes
}

#[inline(always)]
fn unpack_node(&[tag, ty, shape, code, ref payload @ ..]: &[u8; NODE_BYTES]) -> Node {
    let [len, a, b, c, flags @ ..] = *payload;
    let operands = Operands { len, ids: [NodeId(a), NodeId(b), NodeId(c)] };
    let kind = match tag {
        INPUT => NodeKind::Input,
        1 => NodeKind::Constant,
        MATCH => NodeKind::Match {
            op: Op::from_code(code),
            operands,
            flags: Flags::from_bits_retain(u32::from_le_bytes(flags)),
        },
        3 => NodeKind::Build {
            op: Op::from_code(code),
            operands,
            flags: (flags[0] != NO_NODE).then_some(NodeId(flags[0])),
        },
        4 => NodeKind::Compute(primitive_of(code), operands),
        5 => NodeKind::Known(primitive_of(code), operands),
        6 => NodeKind::Measure(Measure::ALL[code as usize], operands),
        7 => NodeKind::FlagsOf(NodeId(code)),
        8 => NodeKind::Width(TypeId(code)),
        9 => NodeKind::Precision(TypeId(code)),
        10 => NodeKind::Literal(Literal::Int(i64::from_le_bytes(*payload))),
        11 => NodeKind::Literal(Literal::Float(f64::from_le_bytes(*payload))),
        12 => NodeKind::Literal(Literal::SignedMin),
        13 => NodeKind::Literal(Literal::SignedMax),
        14 => NodeKind::Literal(Literal::Poison),
        _ => NodeKind::Literal(Literal::Undef),
    };
    Node { kind, ty: TypeId(ty), shape: unpack_shape(shape) }
}

#[inline(always)]
fn unpack_shape(shape: u8) -> Shape {
    match shape {
        0 => Shape::Root,
        1 => Shape::Condition,
        _ => Shape::Flexible,
    }
}
