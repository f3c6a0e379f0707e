//! Evaluating terms on concrete values.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use sloyd_ir::Int;
use sloyd_semantics::Bits;
use smallvec::SmallVec;

use super::{Digest, Node, Op, Term, TermId};

/// Terms laid out in a straight line, to be evaluated many times.
pub struct Program<'a> {
    /// Each node, and the slots of its operands. Node `i` writes slot `i`.
    steps: Vec<(&'a Node, SmallVec<[usize; 3]>)>,
    /// The nodes' values, then the constants.
    slots: Vec<Int>,
    roots: Vec<usize>,
}

impl<'a> Program<'a> {
    pub fn new(roots: &[&'a Term]) -> Self {
        let order = Term::postorder(roots.iter().copied(), |_| true);
        let nodes: Vec<_> = order.into_iter().filter_map(Term::as_node).collect();
        let positions: FxHashMap<_, _> = nodes.iter().enumerate().map(|(index, node)| (node.id, index)).collect();
        let mut slots = vec![Int::zero(1); nodes.len()];
        let mut slot = |term: &Term| match term {
            Term::Node(node) => positions[&node.id],
            Term::Known(value) => {
                slots.push(value.clone());
                slots.len() - 1
            }
        };
        let steps = nodes.iter().map(|&node| (node, node.operands.iter().map(&mut slot).collect())).collect();
        let roots = roots.iter().map(|root| slot(root)).collect();
        Self { steps, slots, roots }
    }

    pub fn size(&self) -> usize {
        self.steps.len()
    }

    /// Every variable and every application of an unknown function, in the order in which `run` asks for them.
    pub fn symbols(&self) -> impl Iterator<Item = &'a Node> {
        self.steps.iter().map(|&(node, _)| node).filter(|node| matches!(node.op, Op::Symbol(_)))
    }

    /// The constants that the terms mention.
    pub fn constants(&self) -> &[Int] {
        &self.slots[self.steps.len()..]
    }

    /// Evaluates everything, asking `symbol` for each symbol's value at its arguments.
    pub fn run(&mut self, mut symbol: impl FnMut(&Node, &[&Int]) -> Int) {
        for (index, (node, operands)) in self.steps.iter().enumerate() {
            let operands: SmallVec<[_; 3]> = operands.iter().map(|&slot| &self.slots[slot]).collect();
            let value = node.op.apply(node.width, &operands).unwrap_or_else(|| symbol(node, &operands));
            drop(operands);
            self.slots[index] = value;
        }
    }

    /// The value of a root in the last run.
    pub fn result(&self, root: usize) -> &Int {
        &self.slots[self.roots[root]]
    }
}

/// A value for every symbol: those listed, and zero for the rest.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// For each symbol, its arguments and values, by the digest of the arguments.
    tables: FxHashMap<TermId, BTreeMap<u128, (Vec<Int>, Int)>>,
}

impl Node {
    /// Identifies a symbol, whatever it is applied to.
    pub(crate) fn symbol_id(&self) -> TermId {
        if self.operands.is_empty() {
            return self.id;
        }
        let widths: SmallVec<[_; 4]> = self.operands.iter().map(Term::width).collect();
        Digest::of((&self.op, self.width, &widths[..]))
    }
}

impl Model {
    /// The symbol's value at these arguments, which `pick` chooses if it has none yet.
    pub fn get_or_insert(&mut self, symbol: &Node, arguments: &[&Int], pick: impl FnOnce() -> Int) -> Int {
        self.get(symbol, arguments).unwrap_or_else(|| {
            let value = pick();
            let row = (arguments.iter().map(|&argument| argument.clone()).collect(), value.clone());
            self.tables.entry(symbol.symbol_id()).or_default().insert(Digest::of(arguments), row);
            value
        })
    }

    fn get(&self, symbol: &Node, arguments: &[&Int]) -> Option<Int> {
        self.tables.get(&symbol.symbol_id())?.get(&Digest::of(arguments)).map(|(_, value)| value.clone())
    }

    pub fn value(&self, term: &Term) -> Int {
        self.values(&[term]).remove(0)
    }

    pub fn values(&self, terms: &[&Term]) -> Vec<Int> {
        let mut program = Program::new(terms);
        program.run(|symbol, arguments| self.get(symbol, arguments).unwrap_or_else(|| Int::zero(symbol.width)));
        (0..terms.len()).map(|root| program.result(root).clone()).collect()
    }

    pub fn holds(&self, condition: &Term) -> bool {
        self.value(condition).is_one()
    }

    /// `term` with this model's meaning for every symbol but the variables that are `open`.
    pub fn specialize(&self, term: &Term, open: impl Fn(&Term) -> bool) -> Term {
        let meaning = |symbol: &Term, arguments: &[&Term]| {
            let node = symbol.as_node().filter(|node| matches!(node.op, Op::Symbol(_)) && !open(symbol))?;
            let rows = self.tables.get(&node.symbol_id()).into_iter().flat_map(BTreeMap::values);
            Some(rows.fold(symbol.like(0), |otherwise, (key, value)| {
                let matches =
                    key.iter().zip(arguments).map(|(key, argument)| argument.equals(&Term::Known(key.clone())));
                Term::all(matches).select(&Term::Known(value.clone()), &otherwise)
            }))
        };
        Term::rewrite(&[term], |_| true, meaning).remove(0)
    }
}
