//! The decision tree, which finds the cases whose patterns have the shape of an instruction.
//!
//! A pattern is read in preorder, with one [`Edge`] for each position: the root, its first operand, that operand's
//! operands, and so on. The tree is the trie of all these paths, commuted forms included. Several edges may fit one
//! value, so a walk follows them all and gathers [`Candidate`]s, whose order says which to try first.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashSet;

use crate::{Case, Literal, Measure, NodeId, NodeKind, Op, Primitive, Property, TypeId};

/// No path is longer: ten instructions of three operands, and the root.
pub const MAX_POSITIONS: usize = 32;
const SWAP_BITS: u32 = 10;

/// Which of a table's cases to look among.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    /// The cases that build nothing.
    Simplify,
    /// Those that say `first`.
    Arrange,
    /// The others.
    Combine,
}

impl Goal {
    /// In the order in which they are tried.
    pub(crate) const ALL: [Self; 3] = [Self::Simplify, Self::Arrange, Self::Combine];

    pub(crate) fn of(case: &Case) -> Self {
        match case.is_simplification() {
            true => Self::Simplify,
            false if case.is_marked(Measure::First, case.root) => Self::Arrange,
            false => Self::Combine,
        }
    }
}

/// What a value must be. Edges of a node are sorted, so those for instructions come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge(u8);

impl Edge {
    pub const ANY: Self = Self(0);
    pub const CONSTANT: Self = Self(1);
    /// Integer 0, or a null pointer.
    pub const ZERO: Self = Self(2);
    pub const ONE: Self = Self(3);
    pub const ALL_ONES: Self = Self(4);
    pub const POISON: Self = Self(5);
    pub const UNDEF: Self = Self(6);
    pub const SIGNED_MIN: Self = Self(7);
    /// These three anticipate a condition of the case, so that most values never reach it.
    pub const POWER_OF_TWO: Self = Self(8);
    pub const NOT_CONSTANT: Self = Self(9);
    pub const UNARY: Self = Self(10);
    const FIRST_SAME: u8 = 11;
    const FIRST_OP: u8 = Self::FIRST_SAME + MAX_POSITIONS as u8;

    /// An instruction, whose operands are the next positions.
    #[inline]
    pub const fn op(op: Op) -> Self {
        Self(Self::FIRST_OP + op.code())
    }

    #[inline]
    pub const fn is_op(self) -> bool {
        self.0 >= Self::FIRST_OP
    }

    /// The earlier position whose value this one must repeat.
    #[inline]
    pub fn repeats(self) -> Option<usize> {
        (Self::FIRST_SAME..Self::FIRST_OP).contains(&self.0).then(|| (self.0 - Self::FIRST_SAME) as usize)
    }
}

/// One form of one case. The least is to be tried first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate(u32);

impl Candidate {
    /// The case's number in its table.
    #[inline]
    pub fn case(self) -> usize {
        (self.0 >> SWAP_BITS) as usize
    }

    /// Equal for candidates that commute the same instructions of their patterns.
    #[inline]
    pub fn form(self) -> u32 {
        self.0 & ((1 << SWAP_BITS) - 1)
    }

    /// Whether the first two operands are exchanged in this instruction of the pattern, counting back from the root.
    #[inline]
    pub fn swaps(self, instruction: usize) -> bool {
        self.0 >> (SWAP_BITS as usize - 1 - instruction) & 1 != 0
    }
}

/// A node of a packed tree: a count, then that many edges and children or, in a leaf, that many candidates.
#[derive(Clone, Copy)]
pub struct TreeNode<'a> {
    table: &'a [[u8; 4]],
    entries: &'a [[u8; 4]],
}

impl<'a> TreeNode<'a> {
    #[inline]
    pub(crate) fn at(table: &'a [u8], word: usize) -> Self {
        Self { table: table.as_chunks().0, entries: &[] }.other(word)
    }

    #[inline]
    fn other(self, word: usize) -> Self {
        Self { entries: &self.table[word + 1..][..u32::from_le_bytes(self.table[word]) as usize], ..self }
    }

    /// Where an edge leads.
    #[inline]
    fn child(self, entry: [u8; 4]) -> Self {
        self.other((u32::from_le_bytes(entry) >> 8) as usize)
    }

    /// For a node with positions still to read: its edges in order, and where each leads.
    #[inline]
    pub fn edges(self) -> impl Iterator<Item = (Edge, impl FnOnce() -> Self)> {
        self.entries.iter().map(move |&entry| (Edge(entry[0]), move || self.child(entry)))
    }

    #[inline]
    pub fn follow(self, edge: Edge) -> Option<Self> {
        let entries = self.entries;
        entries.binary_search_by_key(&edge.0, |entry| entry[0]).ok().map(|index| self.child(entries[index]))
    }

    /// For a node at the end of a path.
    #[inline]
    pub fn candidates(self) -> impl Iterator<Item = Candidate> {
        self.entries.iter().map(|&entry| Candidate(u32::from_le_bytes(entry)))
    }
}

#[derive(Default)]
pub(crate) struct Trie {
    children: BTreeMap<Edge, Trie>,
    candidates: Vec<Candidate>,
}

impl Trie {
    /// Adds every form of these cases of one rule, but for those that only repeat a less commuted one.
    pub fn add_rule<'c>(&mut self, cases: impl Iterator<Item = (usize, &'c Case)>) {
        let mut forms: Vec<_> = cases.flat_map(|(number, case)| Form::all(number, case)).collect();
        forms.sort_by_key(|form| form.candidate.form().count_ones());
        let mut seen = FxHashSet::default();
        for form in forms.into_iter().filter(|form| seen.insert(form.fingerprint())) {
            let leaf = form.path.iter().fold(&mut *self, |trie, &edge| trie.children.entry(edge).or_default());
            leaf.candidates.push(form.candidate);
        }
    }

    /// Packs the subtree for each operation at the root, and gives their offsets by [`Op::code`]; zero where none is.
    pub fn pack_by_op(&self, table: &mut Vec<u8>) -> [usize; Op::CODES] {
        let subtree = |code: usize| self.children.get(&Edge(Edge::FIRST_OP + code as u8));
        std::array::from_fn(|code| subtree(code).map_or(0, |subtree| subtree.pack(table)))
    }

    /// Appends the tree to `table`, whose length is a multiple of four, and gives the offset of its root.
    fn pack(&self, table: &mut Vec<u8>) -> usize {
        let edge = |(edge, child): (&Edge, &Trie)| (child.pack(table) as u32 / 4) << 8 | u32::from(edge.0);
        let mut entries: Vec<u32> = self.children.iter().map(edge).collect();
        entries.extend(self.candidates.iter().map(|candidate| candidate.0));
        let offset = table.len();
        table.extend([entries.len() as u32].iter().chain(&entries).flat_map(|word| word.to_le_bytes()));
        offset
    }
}

/// A case with some of its commutative instructions commuted.
struct Form<'c> {
    case: &'c Case,
    candidate: Candidate,
    /// The pattern's instructions, from the root back.
    instructions: Vec<NodeId>,
    path: Vec<Edge>,
    /// The node at each position of the path.
    positions: Vec<NodeId>,
}

impl<'c> Form<'c> {
    fn all(number: usize, case: &'c Case) -> Vec<Self> {
        let instructions: Vec<_> =
            case.ids().rev().filter(|&id| matches!(case.node(id).kind, NodeKind::Match { .. })).collect();
        let mut choices = vec![(number as u32) << SWAP_BITS];
        for (index, &id) in instructions.iter().enumerate() {
            let NodeKind::Match { op, operands, .. } = case.node(id).kind else { continue };
            // The matcher shows a commutative instruction with its constant second.
            let is_constant = |position: usize| case.node(operands[position]).kind.is_constant();
            if op.commuted().is_some() && !is_constant(1) && !case.is_marked(Measure::Fixed, id) {
                let swapped: Vec<_> = choices.iter().map(|choice| choice | 1 << (SWAP_BITS - 1) >> index).collect();
                choices.truncate(if is_constant(0) { 0 } else { choices.len() });
                choices.extend(swapped);
            }
        }
        let form = |choice| {
            let (instructions, path, positions) = (instructions.clone(), Vec::new(), Vec::new());
            let mut form = Self { case, candidate: Candidate(choice), instructions, path, positions };
            form.read(case.root);
            form
        };
        choices.into_iter().map(form).collect()
    }

    fn position(&self, id: NodeId) -> Option<usize> {
        self.positions.iter().position(|&seen| seen == id)
    }

    fn read(&mut self, id: NodeId) {
        let earlier = self.position(id);
        self.positions.push(id);
        if let Some(position) = earlier {
            return self.path.push(Edge(Edge::FIRST_SAME + position as u8));
        }
        let edge = match self.case.node(id).kind {
            NodeKind::Match { mut op, mut operands, .. } => {
                if self.instructions.iter().position(|&known| known == id).is_some_and(|n| self.candidate.swaps(n)) {
                    op = op.commuted().expect("only a commutative instruction is swapped");
                    operands.ids.swap(0, 1);
                }
                self.path.push(Edge::op(op));
                return operands.iter().for_each(|&operand| self.read(operand));
            }
            NodeKind::Input if self.case.is_marked(Measure::IsUnary, id) => Edge::UNARY,
            NodeKind::Input if self.case.is_never_constant(id) => Edge::NOT_CONSTANT,
            NodeKind::Input if self.case.is_marked(Measure::IsConstant, id) => Edge::CONSTANT,
            NodeKind::Input => Edge::ANY,
            NodeKind::Constant if self.case.is_power_of_two(id) => Edge::POWER_OF_TWO,
            NodeKind::Literal(Literal::SignedMin) => Edge::SIGNED_MIN,
            NodeKind::Literal(Literal::Int(0)) => Edge::ZERO,
            NodeKind::Literal(Literal::Int(1)) => Edge::ONE,
            NodeKind::Literal(Literal::Int(-1)) => Edge::ALL_ONES,
            NodeKind::Literal(Literal::Poison) => Edge::POISON,
            NodeKind::Literal(Literal::Undef) => Edge::UNDEF,
            _ => Edge::CONSTANT,
        };
        self.path.push(edge);
    }

    /// Equal for forms that match the same code under the same conditions and make the same of it, up to commuting.
    fn fingerprint(&self) -> u64 {
        let case = self.case;
        let type_print = |ty: TypeId| {
            let var = case.types[ty.index()];
            hash((
                var.class as u8,
                var.width,
                var.min_width,
                self.positions.iter().position(|&id| case.node(id).ty == ty),
            ))
        };
        let types: Vec<_> = (0..case.types.len() as u8).map(|ty| type_print(TypeId(ty))).collect();
        let mut prints = Vec::with_capacity(case.nodes.len());
        for id in case.ids() {
            let print = self.node_print(id, &prints, &types);
            prints.push(hash((print, types[case.node(id).ty.index()])));
        }
        let of = |ids: &[NodeId]| ids.iter().map(|id| prints[id.index()]).collect::<Vec<_>>();
        let mut conditions = [of(&case.guards), of(&case.profit)].concat();
        conditions.sort_unstable();
        hash((&self.path, of(&self.positions), conditions, case.may_grow, prints[case.result.index()]))
    }

    fn node_print(&self, id: NodeId, prints: &[u64], types: &[u64]) -> u64 {
        let kind = self.case.node(id).kind;
        let operands: Vec<_> = kind.operands().iter().map(|operand| prints[operand.index()]).collect();
        let either_way = |primitive: Primitive| {
            let commuted = match primitive {
                Primitive::Op(op) => op.commuted().map(Primitive::Op),
                Primitive::Test(Property::SubNuw | Property::SubNsw | Property::Subset | Property::Never) => None,
                Primitive::Test(_) => Some(primitive).filter(|_| operands.len() == 2),
            };
            let swapped =
                commuted.map(|commuted| hash((commuted, [&[operands[1], operands[0]], &operands[2..]].concat())));
            hash((primitive, &operands)).min(swapped.unwrap_or(u64::MAX))
        };
        let detail = match kind {
            NodeKind::Input | NodeKind::Constant => hash(self.position(id)),
            NodeKind::Match { flags, .. } => hash((self.position(id), flags)),
            NodeKind::Build { op, flags, .. } => {
                hash((either_way(Primitive::Op(op)), flags.map(|id| prints[id.index()])))
            }
            NodeKind::Compute(primitive, _) | NodeKind::Known(primitive, _) => either_way(primitive),
            NodeKind::Measure(measure, _) => hash((measure, &operands)),
            NodeKind::FlagsOf(_) => operands[0],
            NodeKind::Width(ty) | NodeKind::Precision(ty) => types[ty.index()],
            NodeKind::Literal(Literal::Int(value)) => hash(value),
            NodeKind::Literal(Literal::Float(value)) => hash(value.to_bits()),
            NodeKind::Literal(literal) => hash(std::mem::discriminant(&literal)),
        };
        hash((std::mem::discriminant(&kind), detail))
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
