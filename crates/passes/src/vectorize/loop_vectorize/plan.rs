//! The plan for one loop: its body as a graph of nodes with no control flow, and what is decided about each.

use sloyd_analysis::LoopDependences;
use sloyd_analysis::scev::{Scev, ScevPredicate};
use sloyd_ir::{Block, Flags, Function, Inst, Md, Opcode, Predicate, Type, Value};
use sloyd_target::Operation;
use sloyd_transform::ReductionKind;
use smallvec::SmallVec;

/// Why a loop stays as it is: the name of the remark, and its words.
#[derive(Clone, Copy, Debug)]
pub(super) struct Refusal(pub &'static str, pub &'static str);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct NodeId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operand {
    /// A value from outside the loop.
    Outer(Value),
    Node(NodeId),
}

impl Operand {
    pub fn as_node(self) -> Option<NodeId> {
        if let Self::Node(id) = self { Some(id) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    /// In bytes for a pointer.
    Integer(Scev),
    /// `fadd` or `fsub` of this.
    Float(Opcode, Value),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Induction {
    pub start: Value,
    pub step: Step,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Op {
    /// The node's type may be narrower than the start's.
    Induction(Induction),
    /// `[start, next]`: what `next` was in the iteration before.
    Recurrence,
    /// `[start, next]`: the phi of a reduction, of which each lane has its own.
    Accumulator,
    /// `[start, term]`: a float sum that takes the lanes one by one, in order. Its value is that after the addition.
    OrderedSum,
    /// `[start, condition]`: a scalar count of the lanes in which the condition holds.
    Count,
    /// `[start]`: a phi of a selection that takes the values of an induction, and so follows from the stamp.
    Chosen(Induction),
    Compute(Operation),
    /// A `getelementptr` over this type.
    Address(Type),
    /// `[]`, or `[address]` if that is of no stream. The number is that of the access.
    Load(usize),
    /// `[value]`, or `[value, address]`.
    Store(usize),
    /// Leaves for the scalar loop if any lane of any operand is true.
    ExitTest,
}

/// How a node is built. Each of the last three serves the users that those before it would.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    Dead,
    /// One scalar, before the loop.
    Uniform,
    /// One scalar, after the loop.
    LastLane,
    /// A scalar for each lane.
    Scalars,
    Vector,
}

pub(super) struct Node {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub operands: SmallVec<[Operand; 3]>,
    /// The lanes in which an access happens, unless that is all.
    pub mask: Option<Operand>,
    /// The instruction whose value it has.
    pub original: Option<Inst>,
    pub location: Md,
    /// False if it must wait for the exit test.
    pub is_speculatable: bool,
    pub form: Form,
    /// The type in which its vector is computed, where that is narrower.
    pub narrowed: Option<Type>,
    /// Whether a narrowed value is to be read as signed.
    pub is_signed: bool,
}

impl Node {
    pub fn new(op: Op, ty: Type, operands: &[Operand], location: Md) -> Self {
        Self {
            op,
            ty,
            flags: Flags::empty(),
            operands: operands.into(),
            mask: None,
            original: None,
            location,
            is_speculatable: true,
            form: Form::Dead,
            narrowed: None,
            is_signed: false,
        }
    }

    pub fn inputs(&self) -> impl Iterator<Item = NodeId> {
        self.operands.iter().chain(&self.mask).filter_map(|operand| operand.as_node())
    }

    pub fn is(&self, opcode: Opcode) -> bool {
        self.op == Op::Compute(Operation::Plain(opcode))
    }

    /// The type of the lanes of its vector.
    pub fn element(&self) -> Type {
        if matches!(self.op, Op::Compute(Operation::Compare(_))) { self.ty } else { self.narrowed.unwrap_or(self.ty) }
    }

    pub fn is_carried(&self) -> bool {
        matches!(self.op, Op::Recurrence | Op::Accumulator | Op::OrderedSum | Op::Count | Op::Chosen(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Widening {
    /// Once: a load before the loop, and a store after it.
    Invariant,
    /// One access of adjacent lanes, in order or reversed.
    Consecutive,
    /// As a member of this group.
    Interleaved(usize),
    Scalarized,
    /// By `llvm.masked.gather` or `llvm.masked.scatter`.
    Gathered,
}

#[derive(Clone, Copy)]
pub(super) struct AccessPlan {
    pub node: NodeId,
    pub widening: Widening,
    /// A load that runs in lanes where the original would not.
    pub is_speculated: bool,
    /// A store to an address that each iteration writes anyway, so that lanes outside its mask may be written back.
    pub may_blend: bool,
    /// A part of a `memcpy`, for which a poison byte must not spoil its neighbours.
    pub is_bytewise: bool,
}

/// Accesses of the fields of an array of records, which become one wide access and shuffles.
pub(super) struct Group {
    /// The access of each field, if there is one, in the direction in which the loop goes. The first always has one.
    pub members: Vec<Option<usize>>,
}

pub(super) enum Reduction {
    /// An associative operation.
    Fold {
        phi: NodeId,
        kind: ReductionKind,
        flags: Flags,
        /// Whether the start may be a signaling NaN, by which each lane would lose its first value.
        quiets_start: bool,
    },
    /// An integer phi that has either its start or this value, which it then keeps.
    AnyOf { phi: NodeId, value: Value },
    /// Phis that all take new values in the iterations where one condition holds. The result is that of one lane.
    Selection {
        phis: Vec<NodeId>,
        chosen: Vec<NodeId>,
        /// The phi that holds a minimum or a maximum, and the strict predicate by which a value is better.
        key: Option<(NodeId, Predicate)>,
        tie: Tie,
    },
}

/// How a selection chooses among lanes that no key tells apart.
#[derive(Clone, Copy)]
pub(super) enum Tie {
    /// They are all alike.
    Any,

    /// By this phi, which has the number of the iteration that last chose.
    First(NodeId),
    Last(NodeId),
}

/// How many iterations the vector loops may take over.
pub(super) struct TripCount {
    /// The number of the last iteration, or a bound on it if exits are tested.
    pub last: Scev,
    /// So many iterations at the end are the scalar loop's in any case.
    pub reserved: u64,
    /// The blocks whose exits have no count.
    pub tested: Vec<Block>,
    /// The most iterations that there can be.
    pub most: u64,
    /// The most for which the plan is right.
    pub limit: u64,
}

pub(super) struct Plan {
    /// The header first.
    pub blocks: Vec<Block>,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    pub index_type: Type,
    pub count: TripCount,
    pub predicates: Vec<ScevPredicate>,
    /// The values that the plan takes for one.
    pub unit_strides: Vec<Value>,
    pub nodes: Vec<Node>,
    /// Each phi of the header, and its node.
    pub phis: Vec<(Inst, NodeId)>,
    /// The phis of the exit block, if the vector loops can lead there, and what they take.
    pub live_outs: Vec<(Inst, Operand)>,
    pub exit: Option<Block>,
    pub memory: LoopDependences,
    pub accesses: Vec<AccessPlan>,
    pub groups: Vec<Group>,
    pub reductions: Vec<Reduction>,
    /// The live nodes, in the order in which they are built.
    pub schedule: Vec<NodeId>,
}

impl std::ops::Index<NodeId> for Plan {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

impl std::ops::IndexMut<NodeId> for Plan {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0]
    }
}

impl Plan {
    pub fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() - 1)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len()).map(NodeId)
    }

    pub fn type_of(&self, function: Function<'_>, operand: Operand) -> Type {
        match operand {
            Operand::Outer(value) => function.type_of(value),
            Operand::Node(id) => self[id].ty,
        }
    }

    /// The node of an operand that differs from lane to lane.
    pub fn varying(&self, operand: Operand) -> Option<NodeId> {
        operand.as_node().filter(|&id| self[id].form != Form::Uniform)
    }

    /// The type of the lanes in which a node takes an operand.
    pub fn wanted_type(&self, function: Function<'_>, id: NodeId, index: usize) -> Type {
        let node = &self[id];
        let operand = node.operands[index];
        let own = self.type_of(function, operand);
        if node.is(Opcode::Trunc) {
            return match self.varying(operand).map(|source| self[source].element()) {
                Some(narrow) if narrow.int_width() >= node.element().int_width() => narrow,
                Some(_) | None => node.element(),
            };
        }
        let is_extension = node.is(Opcode::ZExt) || node.is(Opcode::SExt);
        match node.narrowed {
            Some(narrow) if !is_extension && own != Type::I1 => narrow,
            _ => own,
        }
    }

    pub fn widening(&self, id: NodeId) -> Option<Widening> {
        if let Op::Load(access) | Op::Store(access) = self[id].op { Some(self.accesses[access].widening) } else { None }
    }

    /// The type that an access loads or stores.
    pub fn accessed_type(&self, function: Function<'_>, access: usize) -> Type {
        let node = &self[self.accesses[access].node];
        if matches!(node.op, Op::Store(_)) { self.type_of(function, node.operands[0]) } else { node.ty }
    }

    /// Which nodes are needed for the loop's effects and results.
    pub fn liveness(&self) -> Vec<bool> {
        let is_root = |&id: &NodeId| self[id].is_carried() || matches!(self[id].op, Op::Store(_) | Op::ExitTest);
        let mut pending: Vec<NodeId> = self.ids().filter(is_root).collect();
        pending.extend(self.live_outs.iter().filter_map(|(_, operand)| operand.as_node()));
        let mut is_live = vec![false; self.nodes.len()];
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_live[id.0], true) {
                pending.extend(self[id].inputs());
            }
        }
        is_live
    }
}
