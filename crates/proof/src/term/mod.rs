//! Terms: the symbolic instance of the algebra of bit vectors.
//!
//! A term is a constant or a node of a shared graph. Constants fold on the spot, so running the semantics on constant
//! inputs is interpretation. A node's identity is a 128-bit hash of its structure, which makes equal expressions equal
//! in constant time with no table to pass around, and is the same on every run.

mod evaluate;
mod simplify;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{FloatFormat, Int};
use sloyd_semantics::{Binary, Bits, Comparison, FloatPrimitive, Sort};
use smallvec::SmallVec;

pub use evaluate::{Model, Program};

pub type TermId = u128;

thread_local! {
    static NODES_MADE: Cell<u64> = const { Cell::new(0) };
}

#[derive(Clone, Debug)]
pub enum Term {
    Known(Int),
    Node(Rc<Node>),
}

#[derive(Debug)]
pub struct Node {
    pub id: TermId,
    pub width: u32,
    pub op: Op,
    pub operands: Vec<Term>,
    pub has_undef: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A variable or, with operands, an unknown function of them.
    Symbol(Symbol),
    Not,
    Binary(Binary),
    Comparison(Comparison),
    Select,
    /// From this bit up.
    Extract(u32),
    Concat,
    SignExtend,
    Float(FloatPrimitive, FloatFormat),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub name: Rc<str>,
    /// Whether it stands for one use of an `undef`, so that another use needs another variable.
    pub is_undef: bool,
}

/// Collects what is hashed, for a hash function that is fastest in one call.
#[derive(Default)]
pub(crate) struct Digest(SmallVec<[u8; 128]>);

impl Digest {
    pub(crate) fn of(value: impl Hash) -> u128 {
        let mut digest = Self::default();
        value.hash(&mut digest);
        xxhash_rust::xxh3::xxh3_128(&digest.0)
    }
}

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
}

impl Term {
    /// The variable of this name and width.
    pub fn variable(name: &str, width: u32) -> Self {
        Self::function(name, width, &[])
    }

    /// A variable that stands for one use of an `undef`.
    pub fn undef(name: &str, width: u32) -> Self {
        Self::node(Op::Symbol(Symbol { name: name.into(), is_undef: true }), width, &[])
    }

    /// An unknown function, applied. Its name and its widths together identify it.
    pub fn function(name: &str, width: u32, arguments: &[&Self]) -> Self {
        Self::node(Op::Symbol(Symbol { name: name.into(), is_undef: false }), width, arguments)
    }

    /// How many nodes this thread has made. Differences of it measure work.
    pub fn nodes_made() -> u64 {
        NODES_MADE.get()
    }

    /// A node as given, with no simplification.
    fn node(op: Op, width: u32, operands: &[&Self]) -> Self {
        NODES_MADE.set(NODES_MADE.get() + 1);
        let id = Digest::of((&op, width, operands));
        let has_undef =
            matches!(op, Op::Symbol(Symbol { is_undef: true, .. })) || operands.iter().any(|x| x.has_undef());
        Self::Node(Rc::new(Node { id, width, op, operands: operands.iter().map(|&x| x.clone()).collect(), has_undef }))
    }

    pub fn as_node(&self) -> Option<&Node> {
        match self {
            Self::Known(_) => None,
            Self::Node(node) => Some(node),
        }
    }

    /// The operator and operands of a node.
    pub fn parts(&self) -> Option<(&Op, &[Self])> {
        self.as_node().map(|node| (&node.op, &node.operands[..]))
    }

    pub fn has_undef(&self) -> bool {
        self.as_node().is_some_and(|node| node.has_undef)
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.parts(), Some((Op::Symbol(_), [])))
    }

    /// The nodes under `roots` that `descend` admits, each once, operands first.
    pub fn postorder<'a>(roots: impl IntoIterator<Item = &'a Self>, descend: impl Fn(&Node) -> bool) -> Vec<&'a Self> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut stack: Vec<_> = roots.into_iter().map(|root| (root, false)).collect();
        stack.reverse();
        while let Some((term, finished)) = stack.pop() {
            let Some(node) = term.as_node() else { continue };
            if finished {
                order.push(term);
            } else if descend(node) && seen.insert(node.id) {
                stack.push((term, true));
                stack.extend(node.operands.iter().rev().map(|operand| (operand, false)));
            }
        }
        order
    }

    /// How many distinct nodes it has.
    pub fn size(&self) -> usize {
        Self::postorder([self], |_| true).len()
    }

    /// The variables in this term.
    pub fn variables(&self) -> FxHashSet<Self> {
        Self::postorder([self], |_| true).into_iter().filter(|term| term.is_variable()).cloned().collect()
    }

    /// Rebuilds the admitted nodes under `roots` from the bottom up. `replace` sees each node with its rebuilt
    /// operands, and may give a term to stand in its place.
    pub fn rewrite(
        roots: &[&Self],
        descend: impl Fn(&Node) -> bool,
        mut replace: impl FnMut(&Self, &[&Self]) -> Option<Self>,
    ) -> Vec<Self> {
        fn current<'a>(rebuilt: &'a FxHashMap<TermId, Term>, term: &'a Term) -> &'a Term {
            term.as_node().and_then(|node| rebuilt.get(&node.id)).unwrap_or(term)
        }
        let mut rebuilt = FxHashMap::default();
        for term in Self::postorder(roots.iter().copied(), descend) {
            let Some(node) = term.as_node() else { continue };
            let operands: SmallVec<[_; 3]> = node.operands.iter().map(|operand| current(&rebuilt, operand)).collect();
            let replacement = replace(term, &operands);
            let changed = operands.iter().copied().ne(&node.operands);
            let new = replacement.or_else(|| changed.then(|| term.with_operands(&operands)));
            drop(operands);
            rebuilt.extend(new.map(|new| (node.id, new)));
        }
        roots.iter().map(|root| current(&rebuilt, root).clone()).collect()
    }

    /// The same operator on other operands, simplified.
    pub(crate) fn with_operands(&self, operands: &[&Self]) -> Self {
        let Some(node) = self.as_node() else { return self.clone() };
        node.op.apply(node.width, operands).unwrap_or_else(|| Self::node(node.op.clone(), node.width, operands))
    }

    /// Replaces variables.
    pub fn substitute(&self, values: &FxHashMap<Self, Self>) -> Self {
        Self::rewrite(&[self], |_| true, |symbol, _| values.get(symbol).cloned()).remove(0)
    }

    /// Replaces each `undef` variable under `roots`.
    pub fn replace_undefs(roots: &[&Self], mut replace: impl FnMut(&Self) -> Self) -> Vec<Self> {
        Self::rewrite(roots, |node| node.has_undef, |symbol, _| symbol.is_variable().then(|| replace(symbol)))
    }
}

/// Arbitrary `bits` as a number of `sort`. Of `x86_fp80`, that is only the encodings whose explicit integer bit agrees
/// with the exponent: the hardware makes no others, and the language reference gives them no meaning.
pub(crate) fn any_number(bits: Term, sort: Sort) -> Term {
    if sort != Sort::Float(FloatFormat::X87) {
        return bits;
    }
    bits.extract(64, 16).concat(&bits.extract(64, 15).is_zero().not()).concat(&bits.trunc(63))
}

impl Op {
    /// This operator in any instance of the algebra. A symbol has no meaning of its own.
    fn apply<B: Bits>(&self, width: u32, operands: &[&B]) -> Option<B> {
        Some(match *self {
            Self::Symbol(_) => return None,
            Self::Not => operands[0].not(),
            Self::Binary(op) => operands[0].binary(op, operands[1]),
            Self::Comparison(op) => operands[0].comparison(op, operands[1]),
            Self::Select => operands[0].select(operands[1], operands[2]),
            Self::Extract(low) => operands[0].extract(low, width),
            Self::Concat => operands[0].concat(operands[1]),
            Self::SignExtend => operands[0].sext(width),
            Self::Float(op, format) => B::float(op, format, operands),
        })
    }
}

/// Long chains would overflow the stack if dropped recursively.
impl Drop for Node {
    fn drop(&mut self) {
        let mut pending = std::mem::take(&mut self.operands);
        while let Some(term) = pending.pop() {
            if let Term::Node(node) = term
                && let Some(mut node) = Rc::into_inner(node)
            {
                pending.append(&mut node.operands);
            }
        }
    }
}

/// Equality of structure: terms that differ may still have equal values.
impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Known(left), Self::Known(right)) => left == right,
            (Self::Node(left), Self::Node(right)) => left.id == right.id,
            _ => false,
        }
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Known(value) => (0u8, value.width(), value.words()).hash(state),
            Self::Node(node) => (1u8, node.id).hash(state),
        }
    }
}
