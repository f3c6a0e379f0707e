//! Strongly connected components of any graph, by Tarjan's algorithm with an explicit stack.

use crate::value::NONE;

/// The SCCs of a graph whose nodes are numbered from zero. They are numbered in reverse topological order: an edge
/// never leads to a component with a higher number.
#[derive(Clone, Default)]
pub struct Sccs {
    /// `NONE` for a node that no root reaches.
    components: Vec<u32>,
    /// The nodes, component by component.
    members: Vec<u32>,
    /// Where each component ends in `members`.
    ends: Vec<u32>,
}

impl Sccs {
    pub fn new<I: Iterator<Item = usize>>(
        node_count: usize,
        roots: impl IntoIterator<Item = usize>,
        successors: impl Fn(usize) -> I,
    ) -> Self {
        let mut sccs = Self { components: vec![NONE; node_count], ..Self::default() };
        // A node's number is its position in `open` while it is there, and its low link the least that it reaches.
        let mut low_links = vec![NONE; node_count];
        let mut open: Vec<u32> = Vec::new();
        let mut path: Vec<(usize, u32, I)> = Vec::new();
        for root in roots {
            let mut entering = (low_links[root] == NONE).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    low_links[node] = open.len() as u32;
                    path.push((node, open.len() as u32, successors(node)));
                    open.push(node as u32);
                }
                let Some(&mut (node, number, ref mut edges)) = path.last_mut() else { break };
                match edges.next() {
                    Some(target) if low_links[target] == NONE => entering = Some(target),
                    Some(target) if sccs.components[target] == NONE => {
                        low_links[node] = low_links[node].min(low_links[target]);
                    }
                    Some(_) => {}
                    None => {
                        path.pop();
                        if low_links[node] == number {
                            sccs.add(open.drain(number as usize..));
                        } else if let Some(&(parent, ..)) = path.last() {
                            low_links[parent] = low_links[parent].min(low_links[node]);
                        }
                    }
                }
            }
        }
        sccs
    }

    fn add(&mut self, nodes: impl Iterator<Item = u32>) {
        for node in nodes {
            self.components[node as usize] = self.ends.len() as u32;
            self.members.push(node);
        }
        self.ends.push(self.members.len() as u32);
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// The component of a node, unless no root reaches it.
    pub fn component_of(&self, node: usize) -> Option<usize> {
        self.components.get(node).filter(|&&component| component != NONE).map(|&component| component as usize)
    }

    /// The nodes of a component, in the order in which the search found them.
    pub fn members(&self, component: usize) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        let start = if component == 0 { 0 } else { self.ends[component - 1] };
        self.members[start as usize..self.ends[component] as usize].iter().map(|&node| node as usize)
    }
}
