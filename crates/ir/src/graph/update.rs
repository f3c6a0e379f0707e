//! Keeping a dominator tree right through the common edits of its graph.
//!
//! Each edit adds or removes one node, and moves no other within the Euler tour. So it costs a logarithm for each child
//! that changes its parent. When a gap is used up, after thirty insertions at one spot, the tour is spread out again.

use super::dominators::{GAP, TreeNode};
use super::{DomTree, Graph, GraphNode};

impl<N: GraphNode> DomTree<N> {
    /// Some edges into `target` now pass through `new`, which leads nowhere else. This is how an edge is split, and how
    /// a loop gets a preheader, a single latch or a dedicated exit.
    pub fn split_predecessors(&mut self, graph: &impl Graph<Node = N>, new: N, target: N) {
        let sources = graph.preds(new).filter(|&from| self.is_reachable(from));
        let Some(idom) = sources.reduce(|a, b| self.common_dominator(a, b)) else { return };
        self.start_update(graph);
        let takes_all_entries = graph.preds(target).all(|from| from == new || self.dominates(target, from));
        if takes_all_entries {
            let before = self.step_before(self.node(target).entered);
            self.nodes[new.slot()].entered = self.add_step_after(before, new);
            self.nodes[new.slot()].left = self.add_step_after(self.node(target).left, new);
            self.nodes[new.slot()].idom = idom.slot() as u32;
            self.nodes[target.slot()].idom = new.slot() as u32;
        } else {
            self.add_leaf(new, idom);
        }
    }

    /// `rest` has taken over the edges out of `node`, which now leads only to it.
    pub fn split_node(&mut self, graph: &impl Graph<Node = N>, node: N, rest: N) {
        if !self.is_reachable(node) {
            return;
        }
        self.start_update(graph);
        self.hand_children_to(node, rest);
        self.nodes[rest.slot()].entered = self.add_step_after(self.node(node).entered, rest);
        let before = self.step_before(self.node(node).left);
        self.nodes[rest.slot()].left = self.add_step_after(before, rest);
        self.nodes[rest.slot()].idom = node.slot() as u32;
    }

    /// `node` is gone, and its immediate dominator takes its children: it was merged into its only predecessor, or it
    /// was in a deleted loop with one exit block.
    pub fn remove_node(&mut self, graph: &impl Graph<Node = N>, node: N) {
        let Some(idom) = self.idom(node) else { return };
        self.start_update(graph);
        self.hand_children_to(node, idom);
        let TreeNode { entered, left, .. } = std::mem::replace(&mut self.nodes[node.slot()], TreeNode::UNREACHABLE);
        self.tour.remove(&entered);
        self.tour.remove(&left);
    }

    /// A loop has been rotated: its preheader has the edges of `header`, which only `latch` still leads to. Each of the
    /// header's successors must be another node.
    pub fn rotate_loop(&mut self, graph: &impl Graph<Node = N>, header: N, latch: N) {
        self.remove_node(graph, header);
        self.add_leaf(header, latch);
    }

    fn start_update(&mut self, graph: &impl Graph<Node = N>) {
        self.nodes.resize(graph.node_slots().max(self.nodes.len()), TreeNode::UNREACHABLE);
        if self.tour.is_empty() {
            let reachable = self.nodes.iter().enumerate().filter(|(_, node)| node.entered != 0);
            let steps = reachable.flat_map(|(slot, node)| [node.entered, node.left].map(|at| (at, N::from_slot(slot))));
            self.tour = steps.collect();
        }
    }

    fn add_leaf(&mut self, leaf: N, idom: N) {
        self.nodes[leaf.slot()].entered = self.add_step_after(self.node(idom).entered, leaf);
        self.nodes[leaf.slot()].left = self.add_step_after(self.node(leaf).entered, leaf);
        self.nodes[leaf.slot()].idom = idom.slot() as u32;
    }

    fn hand_children_to(&mut self, node: N, heir: N) {
        let mut at = self.node(node).entered;
        loop {
            let (_, &child) = self.tour.range(at + 1..).next().expect("the tour leaves the node");
            if child == node {
                return;
            }
            self.nodes[child.slot()].idom = heir.slot() as u32;
            at = self.node(child).left;
        }
    }

    fn step_before(&self, step: u64) -> u64 {
        *self.tour.range(..step).next_back().expect("the tour enters the root first").0
    }

    /// Puts a step of `node` into the tour, and gives its number. Other steps may get new numbers.
    fn add_step_after(&mut self, mut before: u64, node: N) -> u64 {
        let mut after = *self.tour.range(before + 1..).next().expect("the tour leaves the root last").0;
        if after - before < 2 {
            before = (self.tour.range(..=before).count() as u64) * GAP;
            after = before + GAP;
            self.spread_tour();
        }
        let step = before + (after - before) / 2;
        self.tour.insert(step, node);
        step
    }

    fn spread_tour(&mut self) {
        let mut is_entered = vec![false; self.nodes.len()];
        for (node, number) in std::mem::take(&mut self.tour).into_values().zip(1..) {
            let data = &mut self.nodes[node.slot()];
            if std::mem::replace(&mut is_entered[node.slot()], true) {
                data.left = number * GAP;
            } else {
                data.entered = number * GAP;
            }
            self.tour.insert(number * GAP, node);
        }
    }
}
