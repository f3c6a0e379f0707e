//! Natural loops: a header, and the blocks that it dominates and that lead back to it.

use sloyd_ir::{Block, Body, DomTree, Value};

/// A loop of one function. It names the same loop for as long as the control flow is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);

impl Loop {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone)]
struct LoopData {
    parent: Option<Loop>,
    depth: u32,
    /// In reverse postorder, so the header is first; those of inner loops too.
    blocks: Vec<Block>,
}

/// The loops of a function. Cycles with several entries are not among them.
#[derive(Clone)]
pub struct Loops {
    /// Each comes before the loop around it.
    loops: Vec<LoopData>,
    innermost: Vec<Option<Loop>>,
}

impl Loops {
    pub fn new(body: &Body, dominators: &DomTree) -> Self {
        let mut found = Self { loops: Vec::new(), innermost: vec![None; body.block_slots()] };
        let (mut headers, mut pending): (Vec<Block>, Vec<Block>) = Default::default();
        for &header in dominators.reverse_postorder().iter().rev() {
            let reachable = |block: Block| body.predecessors(block).filter(|&from| dominators.is_reachable(from));
            pending.extend(reachable(header).filter(|&from| dominators.dominates(header, from)));
            if pending.is_empty() {
                continue;
            }
            let new = Loop(found.loops.len() as u32);
            found.loops.push(LoopData { parent: None, depth: 1, blocks: Vec::new() });
            headers.push(header);
            found.innermost[header.index()] = Some(new);
            while let Some(block) = pending.pop() {
                match found.innermost[block.index()].and_then(|inner| found.outwards(inner).last()) {
                    None => {
                        found.innermost[block.index()] = Some(new);
                        pending.extend(reachable(block));
                    }
                    Some(inner) if inner != new => {
                        found.loops[inner.index()].parent = Some(new);
                        pending.extend(reachable(headers[inner.index()]));
                    }
                    Some(_) => {}
                }
            }
        }
        for index in (0..found.loops.len()).rev() {
            found.loops[index].depth += found.loops[index].parent.map_or(0, |parent| found.depth(parent));
        }
        for &block in dominators.reverse_postorder() {
            let mut around = found.innermost(block);
            while let Some(current) = around {
                found.loops[current.index()].blocks.push(block);
                around = found.parent(current);
            }
        }
        found
    }

    /// Takes in a new block that stands on edges to `target`. It comes last among its loops' blocks.
    pub fn adopt(&mut self, body: &Body, block: Block, target: Block) {
        let has_source = |&around: &Loop| body.predecessors(block).any(|from| self.contains(around, from));
        let home = self.innermost(target).and_then(|inner| self.outwards(inner).find(has_source));
        self.innermost.resize(body.block_slots(), None);
        self.innermost[block.index()] = home;
        for around in home.into_iter().flat_map(|home| self.outwards(home)).collect::<Vec<_>>() {
            self.loops[around.index()].blocks.push(block);
        }
    }

    /// Every loop, each before the one around it.
    pub fn inner_first(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (0..self.loops.len() as u32).map(Loop)
    }

    /// Every loop after those inside it, and otherwise in the order in which they run.
    pub fn in_program_order(&self) -> Vec<Loop> {
        let mut all: Vec<Loop> = self.inner_first().collect();
        // Loops are numbered from the last header to the first.
        let path = |inner: Loop| self.outwards(inner).map(|around| std::cmp::Reverse(around.0 + 1)).collect::<Vec<_>>();
        all.sort_by_cached_key(|&inner| {
            path(inner).into_iter().rev().chain([std::cmp::Reverse(0)]).collect::<Vec<_>>()
        });
        all
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block.index()).copied().flatten()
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

    pub fn header(&self, of: Loop) -> Block {
        self.blocks(of)[0]
    }

    /// In reverse postorder, with those of inner loops.
    pub fn blocks(&self, of: Loop) -> &[Block] {
        &self.loops[of.index()].blocks
    }

    /// Whether `inner` is `outer` or lies in it.
    pub fn encloses(&self, outer: Loop, inner: Loop) -> bool {
        self.outwards(inner).find(|&around| around >= outer) == Some(outer)
    }

    #[inline]
    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        self.innermost(block).is_some_and(|inner| self.encloses(outer, inner))
    }

    /// Whether a value is computed outside the loop.
    pub fn is_invariant(&self, body: &Body, of: Loop, value: Value) -> bool {
        value.as_inst().is_none_or(|inst| !self.contains(of, body.block_of(inst)))
    }

    /// The one block from which the loop is entered, if it leads nowhere else.
    pub fn preheader(&self, body: &Body, of: Loop) -> Option<Block> {
        let mut entries = body.predecessors(self.header(of)).filter(|&from| !self.contains(of, from));
        let is_plain = |from: Block| {
            body.terminator(from)
                .is_some_and(|branch| body.operands(branch).len() == 1 && body[branch].opcode == sloyd_ir::Opcode::Br)
        };
        entries.next().filter(|&from| entries.next().is_none() && is_plain(from))
    }

    /// The block with the one edge back to the header.
    pub fn latch(&self, body: &Body, of: Loop) -> Option<Block> {
        let mut latches = body.predecessors(self.header(of)).filter(|&from| self.contains(of, from));
        latches.next().filter(|_| latches.next().is_none())
    }

    /// The blocks outside the loop that it leads to, each once.
    pub fn exit_blocks(&self, body: &Body, of: Loop) -> Vec<Block> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.exits(body, of).map(|(_, to)| to).filter(|&to| seen.insert(to)).collect()
    }

    /// The edges that leave the loop.
    pub fn exits<'a>(&'a self, body: &'a Body, of: Loop) -> impl Iterator<Item = (Block, Block)> + 'a {
        let edges = self.blocks(of).iter().flat_map(|&from| body.successors(from).map(move |to| (from, to)));
        edges.filter(move |&(_, to)| !self.contains(of, to))
    }
}
