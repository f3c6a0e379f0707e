//! The value graph: hash-consed expression trees, shared by the source and the target.
//!
//! A node means what the same tree of instructions would. Each use of an `undef` under it picks anew, so trees are never
//! simplified, beyond folding constants: equal nodes are then equal sets of values.

use rustc_hash::FxHashMap;
use sloyd_ir::{Flags, Int, Opcode};
use sloyd_semantics::{Operation, Preferred, Scalar, Sort};
use smallvec::SmallVec;

use super::promise::Promise;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u32);

pub const FALSE: Id = Id(0);
pub const TRUE: Id = Id(1);
/// What an instruction without a result gives.
pub const VOID: Id = Id(2);

pub const ADDRESS: Sort = Sort::Int(64);
pub const BIT: Ty = Ty::Number(Sort::Int(1));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Number(Sort),
    /// Of 64 bits, in the first address space.
    Pointer,
    /// Any other type, by a digest of its layout.
    Other(u128),
    Memory,
}

impl Ty {
    pub fn sort(self) -> Option<Sort> {
        match self {
            Self::Number(sort) => Some(sort),
            Self::Pointer => Some(ADDRESS),
            Self::Other(_) | Self::Memory => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Number(Int),
    Undef,
    Poison,
    Argument(usize),
    /// The index of a global, an alloca, or a value that a loop carries, in the simulation's tables.
    Global(usize),
    Object(usize),
    Variable(usize),
    /// The memory after the source's event of this index, its result, and whether it unwinds.
    State(usize),
    Result(usize),
    Unwinds(usize),
    Apply(Operation, Flags),
    /// A pointer plus an index times this scale.
    Step(u64, Flags),
    /// The operand, or poison if it breaks the promise.
    Promise(Promise),
    /// One run of an operation that has a choice, such as `freeze`.
    Chosen(usize),
    /// From a state and a pointer. The index of its type tag.
    Load(Option<usize>),
    /// An operation that is known only by a digest of what it is.
    Other(u128, Flags),
    /// The history of private objects: the one before and a value, which this store or marker put there.
    Put(usize),
    /// That history at the header of this loop, from the one on entry.
    Carried(usize),
    /// A leaf of two diagrams side by side.
    Pair,
    /// The operand, as what decisions are made on.
    Scrutinee,
    /// A decision on the first operand. Each of the others holds from one of these numbers up to the next.
    Case(Box<[u64]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub ty: Ty,
    pub operands: SmallVec<[Id; 3]>,
}

/// What follows from a node's leaves.
#[derive(Clone, Copy, Default)]
pub struct Lineage {
    /// The last event that it depends on. It is invariant in the loops that are entered later.
    pub age: usize,
    /// Whether it is computed from the address of an alloca.
    pub has_object: bool,
    /// The private object that it points into, at a constant offset.
    pub private: Option<usize>,
}

pub struct Graph {
    nodes: Vec<(Node, Lineage)>,
    ids: FxHashMap<Node, Id>,
    plain: FxHashMap<Id, Id>,
    pub(super) decided: FxHashMap<[Id; 3], Id>,
    pub order: super::diagram::Order,
    pub(super) ranges: FxHashMap<(Id, u64, u64), Id>,
    /// The private objects whose addresses have been put to some other use than an access.
    pub leaked: Vec<usize>,
    /// The steps taken so far, by all who work on the graph.
    pub work: usize,
    pub(super) most_work: usize,
}

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0 as usize].0
    }
}

impl Graph {
    pub fn new(most_work: usize) -> Self {
        let (nodes, ids, plain, decided, order, ranges, leaked) = Default::default();
        let mut graph = Self { nodes, ids, plain, decided, order, ranges, leaked, work: 0, most_work };
        graph.number(BIT, Int::from_bool(false));
        graph.number(BIT, Int::from_bool(true));
        graph.node(Kind::Undef, Ty::Memory, &[]);
        graph
    }

    pub fn lineage(&self, id: Id) -> Lineage {
        self.nodes[id.0 as usize].1
    }

    pub fn number(&mut self, ty: Ty, value: Int) -> Id {
        self.node(Kind::Number(value), ty, &[])
    }

    pub fn as_number(&self, id: Id) -> Option<&Int> {
        if let Kind::Number(value) = &self[id].kind { Some(value) } else { None }
    }

    pub fn node(&mut self, kind: Kind, ty: Ty, operands: &[Id]) -> Id {
        let age = match kind {
            Kind::State(event) | Kind::Result(event) | Kind::Unwinds(event) => event,
            _ => 0,
        };
        self.node_with(kind, ty, operands, Lineage { age, ..Lineage::default() })
    }

    /// `lineage` is what does not come from the operands.
    pub fn node_with(&mut self, kind: Kind, ty: Ty, operands: &[Id], mut lineage: Lineage) -> Id {
        self.work += 1;
        let node = Node { kind, ty, operands: operands.into() };
        if let Some(&id) = self.ids.get(&node) {
            return id;
        }
        for &operand in operands {
            let inherited = self.lineage(operand);
            lineage.age = lineage.age.max(inherited.age);
            lineage.has_object |= inherited.has_object && !matches!(node.kind, Kind::Load(_));
            match node.kind {
                Kind::Step(1, _) if self.as_number(operands[1]).is_some() => {
                    lineage.private = lineage.private.or(inherited.private);
                }
                Kind::Put(_) | Kind::Pair => {}
                _ => self.expose(operand),
            }
        }
        let id = Id(self.nodes.len() as u32);
        self.nodes.push((node.clone(), lineage));
        self.ids.insert(node, id);
        id
    }

    /// Notes a use of a value that a pointer to a private object must not have.
    pub fn expose(&mut self, value: Id) {
        self.leaked.extend(self.lineage(value).private);
    }

    /// Folds integer constants.
    pub fn apply(&mut self, operation: Operation, flags: Flags, ty: Ty, operands: &[Id]) -> Id {
        if operation == Operation::Opcode(Opcode::Select) && flags.is_empty() && matches!(operands[0], TRUE | FALSE) {
            return operands[if operands[0] == TRUE { 1 } else { 2 }];
        }
        let numbers: Option<Vec<_>> = operands.iter().map(|&x| self.as_number(x).cloned().map(Scalar::new)).collect();
        if let (Some(numbers), Some(from @ Sort::Int(_)), Ty::Number(to @ Sort::Int(_))) =
            (numbers, self[operands[0]].ty.sort(), ty)
            && operation != Operation::Opcode(Opcode::PtrToInt)
        {
            let mut effects = Preferred::default();
            let value = operation.apply(&flags, &numbers, (from, to), &mut effects);
            if !effects.undefined && value.poison.is_zero() {
                return self.number(ty, value.bits);
            }
        }
        self.node(Kind::Apply(operation, flags), ty, operands)
    }

    pub fn negation(&mut self, condition: Id) -> Id {
        let node = self[condition].clone();
        match (node.kind, &node.operands[..]) {
            (Kind::Apply(Operation::Compare(predicate), flags), _) => {
                self.apply(Operation::Compare(predicate.inverse()), flags, BIT, &node.operands)
            }
            (Kind::Apply(Operation::Opcode(Opcode::Xor), _), &[inner, TRUE]) => inner,
            _ => self.apply(Operation::Opcode(Opcode::Xor), Flags::empty(), BIT, &[condition, TRUE]),
        }
    }

    /// A node with the same bits wherever this one is well defined: without flags, promises or tags, and with its
    /// operands in one order.
    pub fn plain(&mut self, id: Id) -> Id {
        if let Some(&plain) = self.plain.get(&id) {
            return plain;
        }
        let Node { kind, ty, mut operands } = self[id].clone();
        if matches!(kind, Kind::Apply(..) | Kind::Step(..) | Kind::Promise(_) | Kind::Load(_)) {
            for operand in &mut operands {
                *operand = self.plain(*operand);
            }
        }
        let plain = match kind {
            Kind::Promise(_) => operands[0],
            Kind::Load(_) => self.node(Kind::Load(None), ty, &operands),
            Kind::Step(scale, _) => match self.split_offset(operands[0]) {
                (base, inner @ 1..) if scale == 1 && self.as_number(operands[1]).is_some() => {
                    let offset = self.as_number(operands[1]).map_or(0, Int::low_u64).wrapping_add(inner);
                    self.offset(base, offset, Flags::empty())
                }
                _ => self.node(Kind::Step(scale, Flags::empty()), ty, &operands),
            },
            Kind::Apply(operation, _) => {
                if matches!(operation, Operation::Opcode(opcode) if opcode.is_commutative()) {
                    operands.sort_by_key(|&operand| (self.as_number(operand).is_some(), operand));
                }
                self.apply(operation, Flags::empty(), ty, &operands)
            }
            _ => id,
        };
        self.plain.insert(id, plain);
        plain
    }

    /// A constant step, whose scale is always one.
    pub fn offset(&mut self, pointer: Id, bytes: u64, mut flags: Flags) -> Id {
        if bytes == 0 {
            return pointer;
        }
        if flags.contains(Flags::NUSW) && bytes.cast_signed() > 0 {
            flags |= Flags::NUW;
        }
        let index = self.number(Ty::Number(ADDRESS), Int::new(64, bytes));
        self.node(Kind::Step(1, flags), Ty::Pointer, &[pointer, index])
    }

    /// The pointer under any constant steps, and their sum.
    pub fn split_offset(&self, mut pointer: Id) -> (Id, u64) {
        let mut offset = 0u64;
        while let Node { kind: Kind::Step(1, _), operands, .. } = &self[pointer]
            && let Some(bytes) = self.as_number(operands[1])
        {
            offset = offset.wrapping_add(bytes.low_u64());
            pointer = operands[0];
        }
        (pointer, offset)
    }

    /// The pointer from which this one has its provenance.
    pub fn underlying(&self, mut pointer: Id) -> Id {
        while matches!(self[pointer].kind, Kind::Step(..) | Kind::Promise(_)) {
            pointer = self[pointer].operands[0];
        }
        pointer
    }
}
