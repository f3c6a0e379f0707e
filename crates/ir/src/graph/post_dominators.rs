//! The post-dominator tree: the dominator tree of the reversed graph, from a virtual exit.
//!
//! The nodes without successors lead to that exit. So does one node of each cycle that nothing leaves, so that every
//! node that is reachable from the entry is in the tree.

use std::marker::PhantomData;

use super::{AdjacencyLists, DomTree, Graph, GraphNode};
use crate::Block;

/// The number of the virtual exit. A node's is one more than its slot.
const EXIT: u32 = 0;

pub struct PostDomTree<N = Block>(DomTree<u32>, PhantomData<N>);

fn number(node: impl GraphNode) -> u32 {
    node.slot() as u32 + 1
}

impl<N: GraphNode> PostDomTree<N> {
    pub fn new(graph: &impl Graph<Node = N>, dominators: &DomTree<N>) -> Self {
        let nodes = dominators.reverse_postorder();
        let mut reversed = AdjacencyLists::new(graph.node_slots() + 1);
        for &from in nodes {
            for to in graph.succs(from) {
                reversed.add_edge(number(to), number(from));
            }
        }
        let mut reaches_exit = vec![false; reversed.node_slots()];
        let mut pending = Vec::new();
        let dead_ends = nodes.iter().filter(|&&node| graph.succs(node).next().is_none());
        // In postorder, the first node that is left is deep in an endless cycle.
        for &end in dead_ends.chain(nodes.iter().rev()) {
            if reaches_exit[number(end) as usize] {
                continue;
            }
            reversed.add_edge(EXIT, number(end));
            pending.push(number(end));
            while let Some(current) = pending.pop() {
                if !std::mem::replace(&mut reaches_exit[current as usize], true) {
                    pending.extend(reversed.succs(current));
                }
            }
        }
        Self(DomTree::new(&reversed), PhantomData)
    }

    /// The immediate post-dominator, unless that is the virtual exit.
    pub fn ipdom(&self, node: N) -> Option<N> {
        match self.0.idom(number(node))? {
            EXIT => None,
            ipdom => Some(N::from_slot(ipdom as usize - 1)),
        }
    }

    /// Whether every path from `earlier` to the exit passes `later`.
    pub fn post_dominates(&self, later: N, earlier: N) -> bool {
        self.0.dominates(number(later), number(earlier))
    }
}
