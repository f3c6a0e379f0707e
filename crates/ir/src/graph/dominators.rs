//! The dominator tree, by the semi-NCA algorithm of Georgiadis, Tarjan and Werneck.
//!
//! Each node has the interval in which an Euler tour of the tree is inside it, so dominance is two comparisons. The
//! intervals have gaps, into which [updates](super::update) put new nodes.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::{Graph, GraphNode};
use crate::Block;
use crate::value::NONE;

/// The distance between two steps of a freshly numbered tour.
pub(super) const GAP: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub(super) struct TreeNode {
    /// The slot of the immediate dominator.
    pub idom: u32,
    depth: u32,
    /// When the tour enters the node and leaves it. Both are zero for an unreachable node.
    pub entered: u64,
    pub left: u64,
}

impl TreeNode {
    pub const UNREACHABLE: Self = Self { idom: NONE, depth: 0, entered: 0, left: 0 };
}

/// Which nodes dominate which.
#[derive(Clone)]
pub struct DomTree<N = Block> {
    pub(super) nodes: Vec<TreeNode>,
    reverse_postorder: Vec<N>,
    preorder: Vec<N>,
    /// The steps of the tour. It is empty except between an update and [`DomTree::renumber`].
    pub(super) tour: BTreeMap<u64, N>,
}

/// A depth-first search. A node's number is its position in pre-order.
struct Search<N> {
    /// By slot; `NONE` for an unreachable node.
    numbers: Vec<u32>,
    /// By number: the node, and the number of its parent, at first in the search and later in the dominator tree.
    vertices: Vec<(N, u32)>,
    reverse_postorder: Vec<N>,
}

impl<N: GraphNode> Search<N> {
    fn new(graph: &impl Graph<Node = N>) -> Self {
        let slots = graph.node_slots();
        let mut numbers = vec![NONE; slots];
        let mut vertices = Vec::with_capacity(slots);
        let mut postorder = Vec::with_capacity(slots);
        let mut stack = SmallVec::<[_; 16]>::new();
        let mut entering = Some((graph.root(), 0));
        loop {
            if let Some((node, parent)) = entering.take() {
                numbers[node.slot()] = vertices.len() as u32;
                vertices.push((node, parent));
                stack.push((node, graph.succs(node)));
            }
            let Some((node, successors)) = stack.last_mut() else { break };
            match successors.find(|successor| numbers[successor.slot()] == NONE) {
                Some(successor) => entering = Some((successor, numbers[node.slot()])),
                None => {
                    postorder.push(*node);
                    stack.pop();
                }
            }
        }
        postorder.reverse();
        Self { numbers, vertices, reverse_postorder: postorder }
    }

    /// Replaces each parent with the immediate dominator.
    fn find_dominators(&mut self, graph: &impl Graph<Node = N>) {
        #[derive(Clone, Copy)]
        struct Forest {
            ancestor: u32,
            semi: u32,
            /// The least semidominator on the compressed path to `ancestor`.
            least: u32,
        }
        let start = |(&(_, ancestor), number): (&(N, u32), u32)| Forest { ancestor, semi: number, least: number };
        let mut forest: Vec<Forest> = self.vertices.iter().zip(0..).map(start).collect();
        let mut path = Vec::new();
        for current in (1..self.vertices.len()).rev() {
            let (node, mut semi) = self.vertices[current];
            for predecessor in graph.preds(node) {
                let number = self.numbers[predecessor.slot()];
                if number == NONE {
                    continue;
                }
                // Vertices after `current` are linked to their ancestors; compress the path through those.
                let mut top = number as usize;
                while top > current && forest[top].ancestor as usize > current {
                    path.push(top);
                    top = forest[top].ancestor as usize;
                }
                while let Some(below) = path.pop() {
                    forest[below].least = forest[below].least.min(forest[top].least);
                    forest[below].ancestor = forest[top].ancestor;
                    top = below;
                }
                semi = semi.min(forest[number as usize].least);
            }
            (forest[current].semi, forest[current].least) = (semi, semi);
        }
        for (current, Forest { semi, .. }) in forest.into_iter().enumerate().skip(1) {
            let mut dominator = self.vertices[current].1;
            while dominator > semi {
                dominator = self.vertices[dominator as usize].1;
            }
            self.vertices[current].1 = dominator;
        }
    }

    /// A dominator precedes what it dominates in depth-first order, so two sweeps stand in for a tour of the tree.
    fn into_tree(self) -> DomTree<N> {
        let Self { numbers, vertices, reverse_postorder } = self;
        let mut sizes = vec![1_u32; vertices.len()];
        for (current, &(_, parent)) in vertices.iter().enumerate().skip(1).rev() {
            sizes[parent as usize] += sizes[current];
        }
        let mut nodes = vec![TreeNode::UNREACHABLE; numbers.len()];
        let mut preorder = vec![vertices[0].0; vertices.len()];
        // Once a vertex is placed, its size gives way to the position in pre-order of its next child.
        for (current, &(node, parent)) in vertices.iter().enumerate() {
            let size = sizes[current];
            let mut idom = NONE;
            let mut depth = 0;
            let mut position = 0;
            if current > 0 {
                idom = vertices[parent as usize].0.slot() as u32;
                depth = nodes[idom as usize].depth + 1;
                position = sizes[parent as usize];
                sizes[parent as usize] += size;
            }
            sizes[current] = position + 1;
            preorder[position as usize] = node;
            let entered = u64::from(2 * position - depth + 1) * GAP;
            nodes[node.slot()] = TreeNode { idom, depth, entered, left: entered + u64::from(2 * size - 1) * GAP };
        }
        DomTree { nodes, reverse_postorder, preorder, tour: BTreeMap::new() }
    }
}

impl<N: GraphNode> DomTree<N> {
    pub fn new(graph: &impl Graph<Node = N>) -> Self {
        let mut search = Search::new(graph);
        search.find_dominators(graph);
        search.into_tree()
    }

    /// Ends a series of updates, which keep dominance right but not the orders of the nodes or their depths.
    pub fn renumber(&mut self, graph: &impl Graph<Node = N>) {
        let mut search = Search::new(graph);
        for (node, parent) in &mut search.vertices[1..] {
            *parent = search.numbers[self.nodes[node.slot()].idom as usize];
        }
        *self = search.into_tree();
    }

    /// A node whose immediate dominator, or whose being reachable, the two trees disagree on.
    pub fn first_difference(&self, other: &Self) -> Option<N> {
        let mut all = (0..self.nodes.len().max(other.nodes.len())).map(N::from_slot);
        all.find(|&node| self.idom(node) != other.idom(node) || self.is_reachable(node) != other.is_reachable(node))
    }

    #[inline]
    pub(super) fn node(&self, node: N) -> &TreeNode {
        self.nodes.get(node.slot()).unwrap_or(&TreeNode::UNREACHABLE)
    }

    #[inline]
    fn assert_numbered(&self) {
        debug_assert!(self.tour.is_empty(), "the tree has been updated, and not renumbered");
    }

    #[inline]
    pub fn is_reachable(&self, node: N) -> bool {
        self.node(node).entered != 0
    }

    /// The reachable nodes, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> &[N] {
        self.assert_numbered();
        &self.reverse_postorder
    }

    /// The nodes that `node` dominates, in pre-order of the tree: itself first.
    pub fn subtree(&self, node: N) -> &[N] {
        self.assert_numbered();
        let &TreeNode { depth, entered, left, .. } = self.node(node);
        if entered == 0 {
            return &[];
        }
        // Before entering a node, the tour has entered all earlier ones, and left those that are not its ancestors.
        let position = (entered / GAP - 1 + u64::from(depth)) / 2;
        let size = ((left - entered) / GAP).div_ceil(2);
        &self.preorder[position as usize..][..size as usize]
    }

    /// The nodes that `node` immediately dominates.
    pub fn children(&self, node: N) -> impl Iterator<Item = N> {
        let mut rest = self.subtree(node).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.subtree(child).len()..];
            Some(child)
        })
    }

    /// The immediate dominator; none for the entry and for unreachable nodes.
    #[inline]
    pub fn idom(&self, node: N) -> Option<N> {
        let idom = self.node(node).idom;
        if idom == NONE { None } else { Some(N::from_slot(idom as usize)) }
    }

    /// How many nodes strictly dominate a reachable node.
    #[inline]
    pub fn depth(&self, node: N) -> u32 {
        self.assert_numbered();
        self.node(node).depth
    }

    /// Whether every path to `below` passes `above`. That holds if they are the same, or if `below` is unreachable.
    #[inline]
    pub fn dominates(&self, above: N, below: N) -> bool {
        let (above, below) = (self.node(above), self.node(below));
        below.entered == 0 || above.entered <= below.entered && below.entered < above.left
    }

    /// The deepest node that dominates both, which must be reachable.
    pub fn common_dominator(&self, mut first: N, mut second: N) -> N {
        // Both climb, so that this takes as long as the shorter way.
        loop {
            if self.dominates(first, second) {
                return first;
            }
            if self.dominates(second, first) {
                return second;
            }
            let (Some(a), Some(b)) = (self.idom(first), self.idom(second)) else { return first };
            (first, second) = (a, b);
        }
    }
}
