//! The dominator tree, by the semi-NCA algorithm of Georgiadis, Tarjan and Werneck.

use crate::value::NONE;
use crate::{Block, Body, Inst, Opcode, Use, Value};

#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    /// The immediate dominator. Like all vertex numbers here, it is a position in depth-first pre-order.
    parent: u32,
    depth: u32,
    /// The vertices that this one dominates have `entered..entered + size` as their `entered`.
    entered: u32,
    size: u32,
}

/// Which blocks dominate which. It stays valid as long as [`Body::flow_version`] does not change.
#[derive(Clone, Default)]
pub struct DomTree {
    /// Each block's vertex; `NONE` if it is unreachable.
    numbers: Vec<u32>,
    vertices: Vec<Vertex>,
    reverse_postorder: Vec<Block>,
    /// The blocks by `entered`.
    preorder: Vec<Block>,
}

impl DomTree {
    pub fn new(body: &Body) -> Self {
        let mut tree = Self { numbers: vec![NONE; body.block_slots()], ..Self::default() };
        tree.search(body);
        tree.find_dominators(body);
        tree.number_subtrees();
        tree
    }

    /// Numbers the reachable blocks, leaving each one's parent in the search tree in `parent`.
    fn search(&mut self, body: &Body) {
        self.vertices.reserve(body.block_slots());
        self.reverse_postorder.reserve(body.block_slots());
        let mut stack = smallvec::SmallVec::<[_; 16]>::new();
        let mut entering = Some((body.entry(), 0));
        loop {
            if let Some((block, parent)) = entering.take() {
                self.numbers[block.index()] = self.vertices.len() as u32;
                self.vertices.push(Vertex { block, parent, depth: 0, entered: 0, size: 1 });
                stack.push((block, body.successors(block)));
            }
            let Some((block, successors)) = stack.last_mut() else { break };
            match successors.find(|successor| self.numbers[successor.index()] == NONE) {
                Some(successor) => entering = Some((successor, self.numbers[block.index()])),
                None => {
                    self.reverse_postorder.push(*block);
                    stack.pop();
                }
            }
        }
        self.reverse_postorder.reverse();
    }

    fn find_dominators(&mut self, body: &Body) {
        #[derive(Clone, Copy)]
        struct Forest {
            ancestor: u32,
            semi: u32,
            /// The least semidominator on the compressed path to `ancestor`.
            least: u32,
        }
        let start = |(vertex, number): (&Vertex, u32)| Forest { ancestor: vertex.parent, semi: number, least: number };
        let mut forest: Vec<Forest> = self.vertices.iter().zip(0..).map(start).collect();
        let mut path = Vec::new();
        for current in (1..self.vertices.len()).rev() {
            let mut semi = self.vertices[current].parent;
            for predecessor in body.predecessors(self.vertices[current].block) {
                let number = self.numbers[predecessor.index()];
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
            let mut dominator = self.vertices[current].parent;
            while dominator > semi {
                dominator = self.vertices[dominator as usize].parent;
            }
            self.vertices[current].parent = dominator;
            self.vertices[current].depth = self.vertices[dominator as usize].depth + 1;
        }
    }

    /// A dominator precedes what it dominates in depth-first order, so two sweeps stand in for a walk of the tree.
    fn number_subtrees(&mut self) {
        for current in (1..self.vertices.len()).rev() {
            let Vertex { parent, size, .. } = self.vertices[current];
            self.vertices[parent as usize].size += size;
        }
        let mut next_free = vec![1; self.vertices.len()];
        self.preorder = vec![self.vertices[0].block; self.vertices.len()];
        for (current, vertex) in self.vertices.iter_mut().enumerate().skip(1) {
            vertex.entered = next_free[vertex.parent as usize];
            next_free[vertex.parent as usize] += vertex.size;
            next_free[current] = vertex.entered + 1;
            self.preorder[vertex.entered as usize] = vertex.block;
        }
    }

    #[inline]
    fn vertex(&self, block: Block) -> Option<&Vertex> {
        self.vertices.get(*self.numbers.get(block.index())? as usize)
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.vertex(block).is_some()
    }

    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The blocks that `block` dominates, in pre-order of the tree: itself first.
    pub fn subtree(&self, block: Block) -> &[Block] {
        self.vertex(block).map_or(&[], |vertex| &self.preorder[vertex.entered as usize..][..vertex.size as usize])
    }

    /// The blocks that `block` immediately dominates.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let mut rest = self.subtree(block).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.subtree(child).len()..];
            Some(child)
        })
    }

    /// The immediate dominator; none for the entry and for unreachable blocks.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        let vertex = self.vertex(block).filter(|vertex| vertex.depth > 0)?;
        Some(self.vertices[vertex.parent as usize].block)
    }

    /// How many blocks strictly dominate a reachable block.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.vertex(block).map_or(0, |vertex| vertex.depth)
    }

    /// Whether every path to `below` passes `above`. That holds if they are the same, or if `below` is unreachable.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let Some(below) = self.vertex(below) else { return true };
        self.vertex(above).is_some_and(|above| below.entered.wrapping_sub(above.entered) < above.size)
    }

    /// The deepest block that dominates both, which must be reachable.
    pub fn common_dominator(&self, mut first: Block, second: Block) -> Block {
        while let Some(above) = self.idom(first).filter(|_| !self.dominates(first, second)) {
            first = above;
        }
        first
    }

    /// Whether every path to `block` takes the edge from `from` to `to`, of which there must be only one.
    #[inline]
    pub fn edge_dominates(&self, body: &Body, from: Block, to: Block, block: Block) -> bool {
        let mut entries = body.predecessors(to).filter(|&other| other == from || !self.dominates(to, other));
        self.dominates(to, block) && entries.next() == Some(from) && entries.next().is_none()
    }

    /// The block in which the result of an `invoke` first exists.
    fn normal_target(body: &Body, inst: Inst) -> Option<Block> {
        match (body[inst].opcode, body.operands(inst)) {
            (Opcode::Invoke, [.., normal, _, _]) => normal.as_block(),
            _ => None,
        }
    }

    /// Whether `value` is available just before `inst`.
    #[inline]
    pub fn value_dominates(&self, body: &Body, value: Value, inst: Inst) -> bool {
        let Some(definition) = value.as_inst() else { return true };
        let (home, block) = (body.block_of(definition), body.block_of(inst));
        match Self::normal_target(body, definition) {
            Some(normal) => !self.is_reachable(block) || self.edge_dominates(body, home, normal, block),
            None if home != block => self.dominates(home, block),
            None => {
                body[inst].opcode != Opcode::Phi && body.comes_before(definition, inst) || !self.is_reachable(block)
            }
        }
    }

    /// Whether `value` could be the operand at `slot`. For a phi that means: at the end of the incoming edge.
    #[inline]
    pub fn dominates_use(&self, body: &Body, value: Value, slot: Use) -> bool {
        let (Some(definition), user) = (value.as_inst(), body.user(slot)) else { return true };
        if body[user].opcode != Opcode::Phi {
            return self.value_dominates(body, value, user);
        }
        let (home, from) = (body.block_of(definition), body.use_block(slot));
        match Self::normal_target(body, definition) {
            Some(normal) if from == home && normal == body.block_of(user) => true,
            Some(normal) => !self.is_reachable(from) || self.edge_dominates(body, home, normal, from),
            None => self.dominates(home, from),
        }
    }
}
