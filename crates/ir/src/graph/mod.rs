//! Dominators, post-dominators and the loop forest, over any flow graph.

mod dominators;
mod loops;
mod post_dominators;
#[cfg(test)]
mod tests;
mod update;
mod values;

pub use dominators::DomTree;
pub use loops::{Loop, Loops};
pub use post_dominators::PostDomTree;

use crate::{Block, Body};

/// A dense handle of a node.
pub trait GraphNode: Copy + Eq + std::fmt::Debug {
    fn slot(self) -> usize;
    fn from_slot(slot: usize) -> Self;
}

/// A directed graph with an entry that no edge leads to. An edge that exists twice is given twice.
pub trait Graph {
    type Node: GraphNode;

    /// A bound on the slots of the nodes.
    fn node_slots(&self) -> usize;
    fn root(&self) -> Self::Node;
    fn succs(&self, node: Self::Node) -> impl Iterator<Item = Self::Node>;
    fn preds(&self, node: Self::Node) -> impl Iterator<Item = Self::Node>;
}

impl GraphNode for Block {
    #[inline]
    fn slot(self) -> usize {
        self.index()
    }

    #[inline]
    fn from_slot(slot: usize) -> Self {
        Self::from_index(slot)
    }
}

impl GraphNode for u32 {
    fn slot(self) -> usize {
        self as usize
    }

    fn from_slot(slot: usize) -> Self {
        slot as u32
    }
}

impl Graph for Body {
    type Node = Block;

    fn node_slots(&self) -> usize {
        self.block_slots()
    }

    fn root(&self) -> Block {
        self.entry()
    }

    #[inline]
    fn succs(&self, block: Block) -> impl Iterator<Item = Block> {
        self.successors(block)
    }

    #[inline]
    fn preds(&self, block: Block) -> impl Iterator<Item = Block> {
        self.predecessors(block)
    }
}

/// A function or an editor stands for its body.
impl<T: std::ops::Deref<Target = Body>> Graph for T {
    type Node = Block;

    fn node_slots(&self) -> usize {
        self.block_slots()
    }

    fn root(&self) -> Block {
        self.entry()
    }

    #[inline]
    fn succs(&self, block: Block) -> impl Iterator<Item = Block> {
        self.successors(block)
    }

    #[inline]
    fn preds(&self, block: Block) -> impl Iterator<Item = Block> {
        self.predecessors(block)
    }
}

/// A graph as lists of neighbours. Node 0 is the entry.
#[derive(Clone, Debug, Default)]
struct AdjacencyLists {
    succs: Vec<smallvec::SmallVec<[u32; 2]>>,
    preds: Vec<smallvec::SmallVec<[u32; 2]>>,
}

impl AdjacencyLists {
    fn new(nodes: usize) -> Self {
        Self { succs: vec![Default::default(); nodes], preds: vec![Default::default(); nodes] }
    }

    fn add_edge(&mut self, from: u32, to: u32) {
        self.succs[from as usize].push(to);
        self.preds[to as usize].push(from);
    }
}

impl Graph for AdjacencyLists {
    type Node = u32;

    fn node_slots(&self) -> usize {
        self.succs.len()
    }

    fn root(&self) -> u32 {
        0
    }

    fn succs(&self, node: u32) -> impl Iterator<Item = u32> {
        self.succs[node as usize].iter().copied()
    }

    fn preds(&self, node: u32) -> impl Iterator<Item = u32> {
        self.preds[node as usize].iter().copied()
    }
}
