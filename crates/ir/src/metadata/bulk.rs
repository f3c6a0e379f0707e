//! Loading a file's nodes at once, with their forward references and cycles.

use rustc_hash::FxHashMap;

use super::{Md, Node, NodeKind};
use crate::{Context, map_tasks};

/// How many nodes are worth a task.
const RUN: usize = 4096;

impl Context {
    /// Keeps the first `count` positions of an empty table for [`Context::define_nodes`], so that
    /// [`Md::node_at`] can name nodes that are not read yet.
    pub fn reserve_nodes(&mut self, count: usize) {
        self.metadata.nodes.items.reserve(count);
    }

    /// Fills in the reserved nodes, and merges those that turn out equal. Where some were merged, the result maps
    /// each position to the node that stands for it, and only those may be used from now on.
    pub fn define_nodes(&mut self, mut nodes: Vec<Node>) -> Option<Vec<Md>> {
        // A node that contains itself has an identity.
        let runs = nodes.chunks_mut(RUN).zip((0..).step_by(RUN)).collect();
        let composites = map_tasks(runs, |(run, first): (&mut [Node], usize)| {
            let mut composites = Vec::new();
            for (node, index) in run.iter_mut().zip(first..) {
                node.distinct |= node.fields.contains(&Md::node_at(index));
                composites.extend((node.kind == NodeKind::CompositeType).then_some(index));
            }
            composites
        });
        let twins = self.unify_identified_types(&mut nodes, composites.concat());
        self.metadata.nodes.items.fill_reserved(nodes);
        // Two nodes can only be equal if, somewhere below them, two are equal field by field.
        let all_unique = self.metadata.nodes.register_from(0, |node| !node.distinct).is_empty();
        (!all_unique || !twins.is_empty()).then(|| self.merge_equal_nodes(&twins))
    }

    /// Does [`Context::add_node`] for each, but much sooner where there are many. None may refer to another of them.
    pub fn add_nodes(&mut self, lists: Vec<Vec<Node>>) -> Vec<Vec<Md>> {
        let (table, lengths): (_, Vec<usize>) = (&mut self.metadata.nodes, lists.iter().map(Vec::len).collect());
        let start = table.items.settle().len();
        table.items.settled.reserve(lengths.iter().sum());
        lists.into_iter().for_each(|list| table.items.extend(list));
        let mut added: Vec<Md> = (start..table.items.len()).map(Md::node_at).collect();
        for (repeat, first) in table.register_from(start, |node| !node.distinct) {
            added[repeat as usize - start] = Md::node_at(first as usize);
            // Nothing refers to it, and it equals no other.
            table.items.settled[repeat as usize].distinct = true;
        }
        let mut rest = &added[..];
        lengths.into_iter().filter_map(|length| rest.split_off(..length)).map(<[Md]>::to_vec).collect()
    }

    /// Composite types with one identifier are one type, by C++'s one-definition rule. The first becomes distinct and
    /// takes the definition; the others are returned, each with the first's position.
    fn unify_identified_types(&self, nodes: &mut [Node], composites: Vec<usize>) -> Vec<(usize, usize)> {
        const FORWARD_DECLARATION: u64 = 4;
        let is_declaration = |node: &Node| self.as_md_number(node.get("flags")).unwrap_or(0) & FORWARD_DECLARATION != 0;
        let identifier = NodeKind::CompositeType.field_index("identifier").expect("a field of the schema");
        let (mut firsts, mut twins) = (FxHashMap::default(), Vec::new());
        for index in composites {
            if nodes[index].field(identifier).is_null() {
                continue;
            }
            let first = *firsts.entry(nodes[index].field(identifier)).or_insert(index);
            if first != index && nodes[first].get("tag") == nodes[index].get("tag") {
                if is_declaration(&nodes[first]) && !is_declaration(&nodes[index]) {
                    nodes[first] = nodes[index].clone();
                }
                twins.push((index, first));
            }
            nodes[first].distinct = true;
        }
        twins
    }

    fn merge_equal_nodes(&mut self, twins: &[(usize, usize)]) -> Vec<Md> {
        let count = self.metadata.nodes.items.settle().len();
        let order = self.operands_first(count);
        let mut merged: Vec<Md> = (0..count).map(Md::node_at).collect();
        twins.iter().for_each(|&(twin, first)| merged[twin] = Md::node_at(first));
        // One round does it all, unless a cycle hides an equality until the next.
        loop {
            self.metadata.nodes.forget_all();
            let mut changed = false;
            for &index in &order {
                if merged[index] != Md::node_at(index) {
                    continue;
                }
                for field in &mut self.metadata.nodes.items.settled[index].fields {
                    *field = resolve(&merged, *field);
                }
                merged[index] = Md::node_at(self.metadata.register(index as u32) as usize);
                changed |= merged[index] != Md::node_at(index);
            }
            if !changed {
                return merged.iter().map(|&md| resolve(&merged, md)).collect();
            }
        }
    }

    /// All nodes in post-order.
    fn operands_first(&self, count: usize) -> Vec<usize> {
        let (mut order, mut seen, mut stack) = (Vec::with_capacity(count), vec![false; count], Vec::new());
        for root in 0..count {
            stack.push((root, false));
            while let Some((index, finished)) = stack.pop() {
                if finished {
                    order.push(index);
                } else if !std::mem::replace(&mut seen[index], true) {
                    stack.push((index, true));
                    let operands = self.md_fields(Md::node_at(index)).iter().filter_map(|field| field.node_index());
                    stack.extend(operands.map(|operand| (operand, false)));
                }
            }
        }
        order
    }
}

fn resolve(merged: &[Md], mut md: Md) -> Md {
    while let Some(&next) = md.node_index().map(|index| &merged[index]).filter(|&&next| next != md) {
        md = next;
    }
    md
}
