//! Memory dependence: what is known to be at a load's address, at the end of each block that leads to it.
//!
//! The search goes back along every path, with the address translated through phis. In each block, MemorySSA gives the
//! last write that may change the location, and a table the last load of it.

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::{Blocks, distinct, phi_translate, unconditional_successor};
use sloyd_analysis::{AliasAnalysis, Effects, MemoryAccess, MemoryLocation};
use sloyd_ir::{Block, DomTree, Function, Inst, Opcode, Value};
use smallvec::SmallVec;

use super::contents::Content;

use super::loads::Loads;

/// How many blocks one search looks at.
const MAX_BLOCKS: usize = 64;

/// What holds at the end of a block.
#[derive(Clone, Copy)]
pub enum Found {
    Content(Content),
    /// What holds at its start.
    Passes,
    Unknown,
}

pub struct Search<'f> {
    function: Function<'f>,
    dominators: &'f DomTree,
    aliases: AliasAnalysis<'f>,
    loads: &'f Loads,
    load: Inst,
    /// The blocks that were looked at, each with the place as it is named at its end.
    ends: FxHashMap<Block, (Option<MemoryLocation>, Found)>,
}

impl<'f> Search<'f> {
    pub fn new(aliases: AliasAnalysis<'f>, dominators: &'f DomTree, loads: &'f Loads, load: Inst) -> Self {
        Self { function: aliases.function, dominators, aliases, loads, load, ends: FxHashMap::default() }
    }

    /// Looks back to the start of a block, from just before `limit` or else from its end.
    pub fn scan(&self, block: Block, limit: Option<Inst>, place: &mut MemoryLocation) -> Found {
        let function = self.function;
        let memory = self.loads.memory_ssa(function, self.dominators);
        let (Some(at_start), Some(at_end)) = (memory.at_start(block), memory.at_end(block)) else {
            return Found::Unknown;
        };
        let state = limit.map_or(at_end, |limit| memory.before(function.body, limit));
        let is_invariant = self.aliases.is_invariant_load(self.load);
        let clobber = match memory.clobber_after(self.aliases, at_start, state, place) {
            clobber if clobber == at_start => None,
            MemoryAccess::Def(def) if !function.is_erased(def) => Some(def),
            _ => return Found::Unknown,
        };
        let is_in_reach = |&earlier: &Inst| {
            !function.is_erased(earlier)
                && function.block_of(earlier) == block
                && limit.is_none_or(|limit| function.comes_before(earlier, limit))
                && (is_invariant || clobber.is_none_or(|clobber| function.comes_before(clobber, earlier)))
        };
        let mut sources = self.loads.last_loads(place, block).filter(is_in_reach).chain(clobber);
        if let Some(content) = sources.find_map(|source| Content::of(self.aliases, source, self.load, place)) {
            return Found::Content(content);
        }
        if let Some(select) = function.as_op(place.pointer, Opcode::Select)
            && function.block_of(select) == block
            && clobber.is_none_or(|clobber| function.comes_before(clobber, select))
        {
            return self.choice(select, place).map_or(Found::Unknown, Found::Content);
        }
        if clobber.is_some() && !is_invariant {
            return Found::Unknown;
        }
        match function.as_op(self.aliases.underlying_object(place.pointer), Opcode::Alloca) {
            Some(alloca) if function.block_of(alloca) == block => match clobber {
                None => Found::Content(Content::Constant(function.cx.undef(function[self.load].ty))),
                Some(_) => Found::Unknown,
            },
            _ => Found::Passes,
        }
    }

    /// The content at an address that a `select` chooses, if those at both of its arms are at hand there.
    fn choice(&self, select: Inst, place: &MemoryLocation) -> Option<Content> {
        const MAX_BLOCKS_UP: usize = 4;
        let function = self.function;
        let source_of = |arm: usize| {
            let mut place = place.moved_to(function.operand(select, arm), place.offset, place.extent).rebased(function);
            if function.as_op(place.pointer, Opcode::Select).is_some() {
                return None;
            }
            let mut limit = Some(select);
            for block in
                std::iter::successors(Some(function.block_of(select)), |&block| function.single_predecessor(block))
                    .take(MAX_BLOCKS_UP)
            {
                match self.scan(block, limit.take(), &mut place) {
                    Found::Content(content) => return content.whole_access(function, function[self.load].ty),
                    Found::Passes => {}
                    Found::Unknown => break,
                }
            }
            None
        };
        Some(Content::Chosen(select, [source_of(1)?, source_of(2)?]))
    }

    /// What a place at the start of `block` is called at the end of `from`.
    fn translated(&self, place: MemoryLocation, from: Block, block: Block) -> Option<MemoryLocation> {
        let function = self.function;
        let is_own = |value: Value| value.as_inst().is_some_and(|inst| function.block_of(inst) == block);
        let base = match place.pointer.as_inst().filter(|&base| function.block_of(base) == block) {
            None => return Some(place),
            Some(phi) if function[phi].opcode == Opcode::Phi => function.incoming_from(phi, from)?,
            Some(gep) => {
                let is_ready = |&value: &Value| !is_own(value) || function.as_op(value, Opcode::Phi).is_some();
                if function[gep].opcode != Opcode::GetElementPtr || !function.operands(gep).iter().all(is_ready) {
                    return None;
                }
                let operands: SmallVec<[Value; 4]> =
                    function.operands(gep).iter().map(|&value| phi_translate(&function, value, from, block)).collect();
                let is_same = |&other: &Inst| {
                    function[other].detail == function[gep].detail
                        && function.operands(other) == &operands[..]
                        && function[gep].flags.contains(function[other].flags)
                        && self.dominators.dominates(function.block_of(other), from)
                };
                function.users(*operands.iter().rfind(|operand| !operand.is_const())?).take(16).find(is_same)?.into()
            }
        };
        Some(place.moved_to(base, place.offset, place.extent).rebased(function))
    }

    /// Finds what holds at the end of each block that leads to `start`. False if nothing is known on any path, or
    /// if a block has two names for the place.
    pub fn explore(&mut self, start: Block, place: MemoryLocation) -> bool {
        let function = self.function;
        let mut pending: SmallVec<[_; 8]> = smallvec::smallvec![(start, place)];
        let mut has_content = false;
        while let Some((block, place)) = pending.pop() {
            for from in function.predecessors(block) {
                let place = self.translated(place, from, block);
                if let Some(&(known, _)) = self.ends.get(&from) {
                    if known != place {
                        return false;
                    }
                    continue;
                }
                if self.ends.len() >= MAX_BLOCKS {
                    return false;
                }
                let mut at_start = place;
                let found = match &mut at_start {
                    _ if !self.dominators.is_reachable(from) => {
                        Found::Content(Content::Constant(function.cx.poison(function[self.load].ty)))
                    }
                    Some(place) => match self.scan(from, None, place) {
                        Found::Passes if from == function.entry() || from == start => Found::Unknown,
                        found => found,
                    },
                    None => Found::Unknown,
                };
                has_content |= matches!(found, Found::Content(_));
                if let (Found::Passes, Some(place)) = (found, at_start) {
                    pending.push((from, place));
                }
                self.ends.insert(from, (place, found));
            }
        }
        has_content
    }

    /// The blocks that decide what holds at the ends of these, not looking past `given`.
    fn deciders(&self, mut pending: Blocks, given: Option<Block>) -> Blocks {
        let mut seen = pending.clone();
        let mut found = Blocks::new();
        while let Some(block) = pending.pop() {
            match self.ends[&block].1 {
                _ if Some(block) == given => {}
                Found::Passes => {
                    for from in self.function.predecessors(block) {
                        if !seen.contains(&from) {
                            seen.push(from);
                            pending.push(from);
                        }
                    }
                }
                _ => found.push(block),
            }
        }
        found
    }

    fn is_known_at_ends(&self, blocks: Blocks) -> bool {
        self.deciders(blocks, None).iter().all(|block| matches!(self.ends[block].1, Found::Content(_)))
    }

    /// Whether the content is known at the start of a block.
    pub fn is_available(&self, block: Block) -> bool {
        self.is_known_at_ends(distinct(self.function.predecessors(block)))
    }

    pub fn contents(&self, start: Block, gap: Option<Block>) -> Vec<(Block, Content)> {
        let content = |block: Block| {
            if let Found::Content(content) = self.ends[&block].1 { Some((block, content)) } else { None }
        };
        self.deciders(distinct(self.function.predecessors(start)), gap).into_iter().filter_map(content).collect()
    }

    /// The one edge on which the content is not known, if the load is bound to run after it; and the place there.
    pub fn only_gap(&self, load: Inst, mut place: MemoryLocation) -> Option<(Block, Block, MemoryLocation)> {
        let function = self.function;
        let mut join = function.block_of(load);
        let mut goes_on =
            function.insts(join).take_while(|&inst| inst != load).all(|inst| function.always_continues(inst));
        while let Some(above) = function.single_predecessor(join) {
            unconditional_successor(&function, above)?;
            let (Some(named), Found::Passes) = *self.ends.get(&above)? else {
                return None;
            };
            (join, place) = (above, named);
            goes_on &= function.insts(join).all(|inst| function.always_continues(inst));
        }
        let is_pad = function.first_non_phi(join).is_some_and(|first| function[first].opcode.is_pad());
        let mut gaps = function.predecessors(join).filter(|&from| !self.is_known_at_ends(smallvec::smallvec![from]));
        let from = gaps.next()?;
        if !goes_on || is_pad || gaps.next().is_some() {
            return None;
        }
        Some((from, join, self.translated(place, from, join)?))
    }
}
