//! Rules as the matcher and the prover both see them: families expanded, names resolved, types inferred.
//!
//! A [`Case`] claims: for all types that meet its [`TypeVar`]s and [`Relation`]s, all inputs, all constants, all flags
//! on the matched instructions and all truthful answers to its queries, if every guard is 1 then `result` refines
//! `root`. Every node works lane by lane, so the claim for scalars is the claim for vectors. In a case that
//! [names lanes](Op::names_lane), each vector stands for its value in any one lane.
//!
//! Nodes are of two stages. *Values* exist when the program runs and may be poison or undef: [`NodeKind::Input`],
//! [`NodeKind::Match`] and [`NodeKind::Build`]. All other nodes are *constants*, known when the rule fires, and are
//! never poison or undef, [`Literal::Poison`] and [`Literal::Undef`] aside. Computing a constant cannot fail: see
//! [`Primitive`]. A truth value is an `i1`.

use std::ops::Deref;

use sloyd_ir::{Flags, Opcode, Predicate};

use crate::{Measure, Op, Place, Primitive, Property};

/// A named rule, as written in a file.
#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub place: Place,
    /// Its source text.
    pub text: String,
    /// One for each member of its family and each arm, in the order in which they are tried.
    pub cases: Vec<Case>,
}

/// One rewrite with fixed operations. The matcher also tries its commuted forms, which need no proof of their own.
#[derive(Clone, Debug)]
pub struct Case {
    /// Tells it from the rule's other cases, such as `and, eq; arm 2`. Empty if there is no other.
    pub label: String,
    pub types: Vec<TypeVar>,
    pub relations: Vec<Relation>,
    /// Operands come before their users. Instructions are built in this order.
    pub nodes: Vec<Node>,
    /// The name that the source gives each node, or an empty string.
    pub names: Vec<String>,
    /// The instruction to replace, a [`NodeKind::Match`].
    pub root: NodeId,
    /// Constants of type `i1` that must all be 1.
    pub guards: Vec<NodeId>,
    /// Like `guards`, but they only say whether the rewrite pays. The proof ignores them.
    pub profit: Vec<NodeId>,
    /// Whether it may fire even where it builds more instructions than it frees.
    pub may_grow: bool,
    pub result: NodeId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u8);

/// An index into [`Case::types`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub u8);

impl NodeId {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl TypeId {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    pub kind: NodeKind,
    /// Its type, or the type of its lanes.
    pub ty: TypeId,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeKind {
    /// Any value: `x`.
    Input,
    /// An instruction of the pattern. It has at least these flags, and may have any other that `op` permits.
    /// An operand that is a constant node must equal that constant.
    Match {
        op: Op,
        operands: Operands,
        flags: Flags,
    },
    /// A new instruction. Its flags are those of the `i32` constant `flags`, read as [`Flags::bits`], that `op` permits.
    Build {
        op: Op,
        operands: Operands,
        flags: Option<NodeId>,
    },
    /// Any integer or float constant: `C`.
    Constant,
    Literal(Literal),
    /// A primitive of constants.
    Compute(Primitive, Operands),
    /// An analysis query, of type `i1`. If it is 1, then the primitive holds of the operands or one of them is
    /// poison. If it is 0, nothing follows.
    Known(Primitive, Operands),
    /// A constant that an analysis gives for some values. Nothing follows but what the [`Measure`] promises.
    Measure(Measure, Operands),
    /// The flags of a [`NodeKind::Match`], as an `i32` of [`Flags::bits`].
    FlagsOf(NodeId),
    /// The size in bits of a type. A [`Relation::HoldsWidthOf`] ensures that it fits.
    Width(TypeId),
    /// The bits of precision of a float type, the implicit one included: 24 for `float`. It fits as `Width` does.
    Precision(TypeId),
}

#[derive(Clone, Copy, Debug)]
pub enum Literal {
    /// Sign-extended or truncated to the node's type, which [`TypeVar::min_width`] makes wide enough to hold it as a
    /// signed or as an unsigned number.
    Int(i64),
    SignedMin,
    /// The greatest signed integer, or the greatest finite float.
    SignedMax,
    /// Exact in every format.
    Float(f64),
    /// Only ever an operand of an instruction, or the result.
    Poison,
    /// Only ever an operand of an instruction, or the result.
    Undef,
}

/// Floats are compared by their bits, so the two zeros differ.
impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// Up to three nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operands {
    pub(crate) len: u8,
    pub(crate) ids: [NodeId; 3],
}

impl Operands {
    pub fn new(nodes: &[NodeId]) -> Self {
        let mut ids = [NodeId(0); 3];
        ids[..nodes.len()].copy_from_slice(nodes);
        Self { len: nodes.len() as u8, ids }
    }
}

impl Deref for Operands {
    type Target = [NodeId];

    #[inline]
    fn deref(&self) -> &[NodeId] {
        &self.ids[..self.len as usize]
    }
}

/// How many lanes a node has where a rule meets vectors. It does not bear on the proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// As many as the root.
    Root,
    /// As many as the condition of a `select`, which may be a scalar that chooses between vectors. In a case that names
    /// lanes, the shape of the scalars if the root is a vector, and of the vectors if it is not.
    Condition,
    /// A constant, which takes the shape that its use needs.
    Flexible,
}

/// A scalar type, to be chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeVar {
    pub class: TypeClass,
    /// Its size in bits, where the rule fixes it.
    pub width: Option<u32>,
    pub min_width: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeClass {
    Int,
    /// An IEEE format, `bfloat` or `x86_fp80`.
    Float,
    /// Only compared, and never a result: pointers then act as integers do, so a proof for integers serves.
    IntOrPointer,
    /// Only passed along, by `select`, `freeze` and in lanes: a proof for integers serves.
    Any,
    /// That of the rule's `getelementptr`s. Its proof follows provenance.
    Pointer,
}

/// A constraint between the sizes of two types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// The first has fewer bits than the second.
    Narrower(TypeId, TypeId),
    SameWidth(TypeId, TypeId),
    /// The first, an integer, can hold the size of the second as an unsigned number.
    HoldsWidthOf(TypeId, TypeId),
    /// Its width is a multiple of 16, as `bswap` needs.
    EvenBytes(TypeId),
}

impl Relation {
    /// Whether it holds, given each type's size in bits.
    #[inline]
    pub fn holds(self, width: impl Fn(TypeId) -> u32) -> bool {
        match self {
            Self::Narrower(a, b) => width(a) < width(b),
            Self::SameWidth(a, b) => width(a) == width(b),
            Self::HoldsWidthOf(a, b) => width(b).checked_shr(width(a)).unwrap_or(0) == 0,
            Self::EvenBytes(a) => width(a).is_multiple_of(16),
        }
    }
}

impl TypeVar {
    /// Whether a type of its class with this size will do.
    #[inline]
    pub fn admits_width(self, width: u32) -> bool {
        width >= self.min_width && self.width.is_none_or(|fixed| fixed == width)
    }
}

impl NodeKind {
    /// Whether it is known when the rule fires, rather than when the program runs.
    #[inline]
    pub fn is_constant(&self) -> bool {
        !matches!(self, Self::Input | Self::Match { .. } | Self::Build { .. })
    }

    /// Whether it is a constant other than poison and undef.
    pub(crate) fn is_plain_constant(&self) -> bool {
        self.is_constant() && !matches!(self, Self::Literal(Literal::Poison | Literal::Undef))
    }

    /// The nodes that it is made from, a `Build`'s flags aside.
    #[inline]
    pub fn operands(&self) -> &[NodeId] {
        match self {
            Self::Match { operands, .. }
            | Self::Build { operands, .. }
            | Self::Compute(_, operands)
            | Self::Known(_, operands)
            | Self::Measure(_, operands) => operands,
            Self::FlagsOf(node) => std::slice::from_ref(node),
            _ => &[],
        }
    }
}

impl Case {
    /// The type of the indices of its `getelementptr`s, if it has any.
    pub fn index_type(&self) -> Option<TypeId> {
        self.nodes.iter().find_map(|node| match node.kind {
            NodeKind::Match { op: Op::STEP, operands, .. } => Some(self.node(operands[1]).ty),
            _ => None,
        })
    }

    pub fn is_pointer(&self, id: NodeId) -> bool {
        self.types[self.node(id).ty.index()].class == TypeClass::Pointer
    }

    /// Whether one of its conditions of profit is this measure of the node.
    pub(crate) fn is_marked(&self, measure: Measure, id: NodeId) -> bool {
        self.profit.iter().any(|&condition| self.measures(condition, measure, id))
    }

    /// Whether one of its conditions of profit is `!const(x)` for the node.
    pub(crate) fn is_never_constant(&self, id: NodeId) -> bool {
        let mut denied = self.profit.iter().filter_map(|&condition| self.denied_by(condition));
        denied.any(|denied| self.measures(denied, Measure::IsConstant, id))
    }

    /// The `c` of a condition `!c`.
    fn denied_by(&self, condition: NodeId) -> Option<NodeId> {
        let [denied, truth] = self.computed(condition, Op::Inst(Opcode::Xor))?;
        matches!(self.node(truth).kind, NodeKind::Literal(Literal::Int(1 | -1))).then_some(denied)
    }

    fn computed(&self, id: NodeId, op: Op) -> Option<[NodeId; 2]> {
        let NodeKind::Compute(primitive, operands) = self.node(id).kind else { return None };
        operands[..].try_into().ok().filter(|_| primitive == Primitive::Op(op))
    }

    /// The flag of a condition such as `!it.nsw`.
    pub(crate) fn barred_flag(&self, condition: NodeId) -> Option<Flags> {
        let [common, wanted] = self.computed(self.denied_by(condition)?, Op::Compare(Predicate::Eq))?;
        let [present, mask] = self.computed(common, Op::Inst(Opcode::And))?;
        let NodeKind::Literal(Literal::Int(bits)) = self.node(mask).kind else { return None };
        (self.node(present).kind == NodeKind::FlagsOf(self.root) && mask == wanted && bits.count_ones() == 1)
            .then(|| Flags::from_bits_retain(bits as u32))
    }

    /// Whether one of its guards is `pow2(C)` for the node.
    pub(crate) fn is_power_of_two(&self, id: NodeId) -> bool {
        let tests_it =
            |kind| matches!(kind, NodeKind::Compute(Primitive::Test(Property::Pow2), operands) if operands[0] == id);
        self.guards.iter().any(|&guard| tests_it(self.node(guard).kind))
    }

    fn measures(&self, condition: NodeId, measure: Measure, id: NodeId) -> bool {
        matches!(self.node(condition).kind, NodeKind::Measure(found, operands) if found == measure && operands[0] == id)
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u8).map(NodeId)
    }

    /// Whether each node is a vector, in a case that names lanes. Constants are what their uses make them.
    pub fn vectors(&self) -> Option<Vec<bool>> {
        let vector = self.ids().find_map(|id| match self.node(id).kind {
            NodeKind::Match { op: Op::Inst(Opcode::InsertElement), .. } => Some(id),
            NodeKind::Match { op: Op::Inst(Opcode::ExtractElement), operands, .. } => Some(operands[0]),
            _ => None,
        })?;
        Some(self.nodes.iter().map(|node| node.shape == self.node(vector).shape).collect())
    }

    /// For each node, whether one of `roots` depends on it.
    pub fn reachable(&self, roots: &[NodeId]) -> Vec<bool> {
        let mut reached = vec![false; self.nodes.len()];
        roots.iter().for_each(|root| reached[root.index()] = true);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if reached[index] {
                node.kind.operands().iter().for_each(|operand| reached[operand.index()] = true);
                if let NodeKind::Build { flags: Some(flags), .. } = node.kind {
                    reached[flags.index()] = true;
                }
            }
        }
        reached
    }

    /// Whether its result is a constant or a value that already exists, which makes it a rule of `instsimplify` too.
    pub fn is_simplification(&self) -> bool {
        !matches!(self.node(self.result).kind, NodeKind::Build { .. })
    }
}
