//! The forest of natural loops. A loop is a header, and the nodes that it dominates and that lead back to it.
//!
//! Headers are taken in postorder, so inner loops come first. A backward walk from the latches then claims each free
//! node, and steps over each loop that is already found, which becomes a child (Tarjan's interval analysis).

use super::{DomTree, Graph, GraphNode};
use crate::{Block, Body, Opcode, Value};

/// A loop of one graph. Updates of the forest keep its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);

impl Loop {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone)]
struct LoopData<N> {
    header: N,
    parent: Option<Loop>,
    depth: u32,
    /// In a postorder of the forest, the loops inside this one and then itself have these positions.
    positions: std::ops::Range<u32>,
    /// With those of inner loops. Empty once the loop is deleted.
    blocks: Vec<N>,
}

/// The loops of a graph. Cycles with several entries are not among them.
#[derive(Clone)]
pub struct Loops<N = Block> {
    /// Each comes before the loop around it.
    loops: Vec<LoopData<N>>,
    innermost: Vec<Option<Loop>>,
}

impl<N: GraphNode> Loops<N> {
    pub fn new(graph: &impl Graph<Node = N>, dominators: &DomTree<N>) -> Self {
        let mut found = Self { loops: Vec::new(), innermost: vec![None; graph.node_slots()] };
        let reachable_preds = |node: N| graph.preds(node).filter(|&from| dominators.is_reachable(from));
        let mut pending = Vec::new();
        // A union-find forest, whose roots are the outermost loops so far.
        let mut merged_into: Vec<Loop> = Vec::new();
        for &header in dominators.reverse_postorder().iter().rev() {
            pending.extend(reachable_preds(header).filter(|&from| dominators.dominates(header, from)));
            if pending.is_empty() {
                continue;
            }
            let new = Loop(found.loops.len() as u32);
            found.loops.push(LoopData { header, parent: None, depth: 1, positions: 0..1, blocks: Vec::new() });
            merged_into.push(new);
            found.innermost[header.slot()] = Some(new);
            while let Some(node) = pending.pop() {
                let Some(mut inner) = found.innermost[node.slot()] else {
                    found.innermost[node.slot()] = Some(new);
                    pending.extend(reachable_preds(node));
                    continue;
                };
                while merged_into[inner.index()] != inner {
                    inner = std::mem::replace(&mut merged_into[inner.index()], new);
                }
                if inner != new {
                    merged_into[inner.index()] = new;
                    found.loops[inner.index()].parent = Some(new);
                    found.loops[new.index()].positions.end += found.loops[inner.index()].positions.end;
                    pending.extend(reachable_preds(found.header(inner)));
                }
            }
        }
        if !found.loops.is_empty() {
            found.number_loops();
            found.renumber(dominators);
        }
        found
    }

    /// Sets the depths, and moves each range of positions, which has the right length, to its place.
    fn number_loops(&mut self) {
        let mut next_free = vec![0; self.loops.len() + 1];
        for index in (0..self.loops.len()).rev() {
            let parent = self.loops[index].parent;
            let size = self.loops[index].positions.end;
            let siblings = parent.map_or(self.loops.len(), Loop::index);
            let start = next_free[siblings];
            next_free[siblings] += size;
            next_free[index] = start;
            self.loops[index].positions = start..start + size;
            self.loops[index].depth += parent.map_or(0, |parent| self.depth(parent));
        }
    }

    /// Ends a series of updates, by putting the blocks of each loop in reverse postorder again.
    pub fn renumber(&mut self, dominators: &DomTree<N>) {
        for data in self.loops.iter_mut() {
            data.blocks.clear();
        }
        for &node in dominators.reverse_postorder() {
            self.list_in(self.innermost(node), node);
        }
    }

    fn list_in(&mut self, mut around: Option<Loop>, node: N) {
        while let Some(current) = around {
            self.loops[current.index()].blocks.push(node);
            around = self.parent(current);
        }
    }

    /// Takes in a new node, as one of the innermost loop `home`. It comes last among the blocks of its loops.
    pub fn add_node(&mut self, graph: &impl Graph<Node = N>, node: N, home: Option<Loop>) {
        self.innermost.resize(graph.node_slots(), None);
        self.innermost[node.slot()] = home;
        self.list_in(home, node);
    }

    /// Some edges into `target` now pass through `new`. They must not mix back edges with edges that enter a loop.
    pub fn split_predecessors(&mut self, graph: &impl Graph<Node = N>, new: N, target: N) {
        let mut home = self.innermost(target);
        while let Some(around) = home
            && !graph.preds(new).any(|from| self.contains(around, from))
        {
            home = self.parent(around);
        }
        self.add_node(graph, new, home);
    }

    /// Forgets a node. A header takes its loop with it, whose other nodes must go too.
    pub fn remove_node(&mut self, node: N) {
        if let Some(home) = self.innermost(node) {
            self.innermost[node.slot()] = None;
            if self.header(home) == node {
                self.loops[home.index()].blocks.clear();
            }
        }
    }

    /// After a rotation, another of the loop's own nodes is its header.
    pub fn set_header(&mut self, of: Loop, header: N) {
        self.loops[of.index()].header = header;
    }

    /// A node around which the two forests have different loops.
    pub fn first_difference(&self, other: &Self) -> Option<N> {
        let nest = |loops: &Self, node: N| {
            let home = loops.innermost(node)?;
            Some((loops.header(home), loops.parent(home).map(|parent| loops.header(parent)), loops.blocks(home).len()))
        };
        let mut all = (0..self.innermost.len().max(other.innermost.len())).map(N::from_slot);
        all.find(|&node| nest(self, node) != nest(other, node))
    }

    pub fn is_empty(&self) -> bool {
        self.inner_first().next().is_none()
    }

    /// Every loop, each before the one around it.
    pub fn inner_first(&self) -> impl DoubleEndedIterator<Item = Loop> {
        (0..self.loops.len() as u32).map(Loop).filter(|&each| !self.blocks(each).is_empty())
    }

    /// Every loop after those inside it, and otherwise in the order in which they run.
    pub fn in_program_order(&self) -> Vec<Loop> {
        let mut all: Vec<Loop> = self.inner_first().collect();
        all.sort_unstable_by_key(|each| self.loops[each.index()].positions.end);
        all
    }

    #[inline]
    pub fn innermost(&self, node: N) -> Option<Loop> {
        self.innermost.get(node.slot()).copied().flatten()
    }

    /// The loop that a node is the header of.
    pub fn headed_by(&self, node: N) -> Option<Loop> {
        self.innermost(node).filter(|&home| self.header(home) == node)
    }

    pub fn parent(&self, inner: Loop) -> Option<Loop> {
        self.loops[inner.index()].parent
    }

    /// A loop, and then those around it.
    pub fn outwards(&self, inner: Loop) -> impl Iterator<Item = Loop> {
        std::iter::successors(Some(inner), |&inner| self.parent(inner))
    }

    /// One for a loop that is in no other.
    pub fn depth(&self, of: Loop) -> u32 {
        self.loops[of.index()].depth
    }

    pub fn header(&self, of: Loop) -> N {
        self.loops[of.index()].header
    }

    /// In reverse postorder, so the header is first; with those of inner loops.
    pub fn blocks(&self, of: Loop) -> &[N] {
        &self.loops[of.index()].blocks
    }

    /// Whether no loop lies in it.
    pub fn is_innermost(&self, of: Loop) -> bool {
        self.blocks(of).iter().all(|&node| self.innermost(node) == Some(of))
    }

    /// Whether `inner` is `outer` or lies in it.
    #[inline]
    pub fn encloses(&self, outer: Loop, inner: Loop) -> bool {
        self.loops[outer.index()].positions.contains(&(self.loops[inner.index()].positions.end - 1))
    }

    #[inline]
    pub fn contains(&self, outer: Loop, node: N) -> bool {
        self.innermost(node).is_some_and(|inner| self.encloses(outer, inner))
    }

    /// The node with the one edge into the loop.
    pub fn entering_node(&self, graph: &impl Graph<Node = N>, of: Loop) -> Option<N> {
        only(graph.preds(self.header(of)).filter(|&from| !self.contains(of, from)))
    }

    /// The node with the one edge back to the header.
    pub fn latch(&self, graph: &impl Graph<Node = N>, of: Loop) -> Option<N> {
        only(graph.preds(self.header(of)).filter(|&from| self.contains(of, from)))
    }

    /// The edges that leave the loop.
    pub fn exits<'a, G: Graph<Node = N>>(&'a self, graph: &'a G, of: Loop) -> impl Iterator<Item = (N, N)> + 'a {
        let blocks = self.blocks(of).iter().copied().filter(|&from| self.innermost(from).is_some());
        let edges = blocks.flat_map(|from| graph.succs(from).map(move |to| (from, to)));
        edges.filter(move |&(_, to)| !self.contains(of, to))
    }

    /// The nodes that lead out of the loop, each once and before those that it dominates.
    pub fn exiting_blocks(&self, graph: &impl Graph<Node = N>, of: Loop) -> Vec<N> {
        let mut blocks: Vec<N> = self.exits(graph, of).map(|(from, _)| from).collect();
        blocks.dedup();
        blocks
    }

    /// The nodes outside the loop that it leads to, each once.
    pub fn exit_blocks(&self, graph: &impl Graph<Node = N>, of: Loop) -> Vec<N> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.exits(graph, of).map(|(_, to)| to).filter(|&to| seen.insert(to.slot())).collect()
    }
}

impl Loops {
    /// Whether a value is computed outside the loop.
    pub fn is_invariant(&self, body: &Body, of: Loop, value: Value) -> bool {
        value.as_inst().is_none_or(|inst| !self.contains(of, body.block_of(inst)))
    }

    /// The one block from which the loop is entered, if it leads nowhere else.
    pub fn preheader(&self, body: &Body, of: Loop) -> Option<Block> {
        let from = self.entering_node(body, of)?;
        let branch = body.terminator(from)?;
        if body[branch].opcode == Opcode::Br && body.operands(branch).len() == 1 { Some(from) } else { None }
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    if items.next().is_some() { None } else { Some(first) }
}
