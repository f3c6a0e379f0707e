//! Load elimination, and load PRE.
//!
//! From a load, the search goes back along every path, with the address translated through phis. In each block,
//! MemorySSA gives the last write that may change the location, and a table the last load of it. If every path ends in a
//! known value, phis merge those. If all but one do, a load is added on that one.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_analysis::cfg::{Blocks, distinct, phi_translate, terminator_of, unconditional_successor};
use sloyd_analysis::{
    AliasAnalysis, Analyses, Effects, MemIntrinsic, MemoryAccess, MemoryLocation, MemorySsa, Pointers,
};
use sloyd_ir::{AttrKind, Block, DomTree, Editor, Flags, Function, Inst, Md, MdKind, Opcode, Position, Value};
use sloyd_transform::{SsaUpdater, offset_pointer};
use smallvec::SmallVec;

use super::contents::Content;

/// How many blocks one search looks at.
const MAX_BLOCKS: usize = 64;

/// A base, and a constant offset from it.
type Address = (Value, i64);

pub struct Loads {
    inserts: bool,
    original_slots: usize,
    memory: OnceCell<MemorySsa>,
    /// How many loads and stores there are of each address, and the bases that have other writers.
    accesses: FxHashMap<Address, u32>,
    bulk_targets: FxHashSet<Value>,
    /// The last load of each address in each block, and the last of those that have been visited.
    last_loads: FxHashMap<(Address, Block), [Option<Inst>; 2]>,
    /// Loads that could go if there were a block on this edge.
    pub waiting: Vec<(Inst, Block, Block)>,
}

/// What holds at the end of a block.
#[derive(Clone, Copy)]
enum Found {
    Content(Content),
    /// What holds at its start.
    Passes,
    Unknown,
}

struct Search<'f> {
    function: Function<'f>,
    dominators: &'f DomTree,
    aliases: AliasAnalysis<'f>,
    loads: &'f Loads,
    load: Inst,
    /// The blocks that were looked at, in order, each with the place as it is named at its end.
    order: Blocks,
    ends: FxHashMap<Block, (Option<MemoryLocation>, Found)>,
}

impl Loads {
    pub fn new(function: Function<'_>, inserts: bool) -> Self {
        let is_watched = function.has_attr(AttrKind::SanitizeAddress) || function.has_attr(AttrKind::SanitizeHWAddress);
        let mut loads = Self {
            inserts: inserts && !is_watched,
            original_slots: function.inst_slots(),
            memory: OnceCell::new(),
            accesses: FxHashMap::default(),
            bulk_targets: FxHashSet::default(),
            last_loads: FxHashMap::default(),
            waiting: Vec::new(),
        };
        for inst in function.all_insts() {
            if let Some(pointer) = function.accessed_pointer(inst) {
                let address = function.displaced(pointer);
                let address = (address.base, address.offset);
                *loads.accesses.entry(address).or_default() += 1;
                if function[inst].opcode == Opcode::Load && function.is_unordered(inst) {
                    loads.last_loads.insert((address, function.block_of(inst)), [Some(inst), None]);
                }
            } else if let Some(transfer) = MemIntrinsic::of(function, inst) {
                loads.bulk_targets.insert(function.displaced(transfer.target).base);
            }
        }
        loads
    }

    pub fn memory_ssa(&self, function: Function<'_>, dominators: &DomTree) -> &MemorySsa {
        self.memory.get_or_init(|| MemorySsa::new(function, dominators))
    }

    /// For when the control flow has changed.
    pub fn forget_memory_ssa(&mut self) {
        self.memory.take();
    }

    /// Lets later loads take the value of one that stays.
    fn keep(&mut self, function: Function<'_>, load: Inst) {
        if function.is_unordered(load) {
            let address = function.displaced(function.operand(load, 0));
            self.last_loads.entry(((address.base, address.offset), function.block_of(load))).or_default()[1] =
                Some(load);
        }
    }

    /// A load that the pass has made is not to be visited: around a loop, each could make the next without end.
    pub fn is_original(&self, load: Inst) -> bool {
        load.index() < self.original_slots
    }

    /// Whether the load is gone.
    pub fn eliminate(&mut self, editor: &mut Editor<'_>, analyses: &Analyses, load: Inst) -> bool {
        /// A load of a copy becomes a load of the original, which may be a copy too.
        const MAX_COPIES: usize = 8;
        let mut pending = vec![load];
        for _ in 0..MAX_COPIES {
            let Some(next) = pending.pop() else { break };
            match self.available_value(editor, analyses, next, &mut pending) {
                Some(value) if value != next => editor.replace(next, value),
                _ => self.keep(editor.function(), next),
            }
        }
        editor.is_erased(load)
    }

    /// Builds the value that a load would give, if that is known.
    fn available_value(
        &mut self,
        editor: &mut Editor<'_>,
        analyses: &Analyses,
        load: Inst,
        new_loads: &mut Vec<Inst>,
    ) -> Option<Value> {
        let function = editor.function();
        let block = function.block_of(load);
        let mut place = MemoryLocation::of(function, load)?.rebased(function);
        if !function.is_unordered(load) || self.has_no_source(function, &place) {
            return None;
        }
        let dominators = analyses.dominators(editor);
        let aliases = AliasAnalysis::new(function, analyses);
        let mut search = Search {
            function,
            dominators,
            aliases,
            loads: self,
            load,
            order: Blocks::new(),
            ends: FxHashMap::default(),
        };
        match search.scan(block, Some(load), &mut place) {
            Found::Content(content) => return Some(content.build(editor, load, load, new_loads)),
            Found::Unknown => return None,
            Found::Passes => search.explore(block, place)?,
        }
        let mut gap = None;
        if !search.is_available(block) {
            if !self.inserts {
                return None;
            }
            let (from, join, place) = search.only_gap(load, place)?;
            if unconditional_successor(&function, from).is_none() {
                drop(search);
                if !dominators.dominates(join, from) {
                    self.waiting.push((load, from, join));
                }
                return None;
            }
            gap = Some((from, place));
        }
        let contents = search.contents(block, gap.map(|(from, _)| from));
        drop(search);
        Some(self.merge(editor, load, &contents, gap, new_loads))
    }

    /// Whether nothing else in the function can show what is at the address.
    fn has_no_source(&self, function: Function<'_>, place: &MemoryLocation) -> bool {
        let has_other_names = place.pointer.as_inst().is_some_and(|base| {
            matches!(
                function[base].opcode,
                Opcode::Phi | Opcode::Alloca | Opcode::Call | Opcode::Invoke | Opcode::GetElementPtr
            )
        });
        !has_other_names
            && self.accesses.get(&(place.pointer, place.offset)) == Some(&1)
            && !self.bulk_targets.contains(&place.pointer)
    }

    /// The value at `load`, given the contents at the ends of these blocks and a new load at the end of one more.
    fn merge(
        &mut self,
        editor: &mut Editor<'_>,
        load: Inst,
        contents: &[(Block, Content)],
        gap: Option<(Block, MemoryLocation)>,
        new_loads: &mut Vec<Inst>,
    ) -> Value {
        let (block, mut updater) = (editor.block_of(load), SsaUpdater::new(editor[load].ty));
        for &(holder, content) in contents {
            updater.define(holder, content.build(editor, load, terminator_of(editor, holder), new_loads));
        }
        if let Some((from, place)) = gap {
            let end = terminator_of(editor, from);
            editor.build_before(end);
            let address = offset_pointer(editor, place.pointer, place.offset, Flags::empty());
            let copy = editor.duplicate(load, Position::Before(end));
            editor.set_operand(copy, 0, address);
            editor
                .retain_attachments(copy, |kind| [MdKind::TBAA, MdKind::RANGE, MdKind::INVARIANT_LOAD].contains(&kind));
            editor.set_name_after(copy, load, ".pre");
            updater.define(from, copy.into());
            self.keep(editor.function(), copy);
        }
        let sources: Blocks = editor.predecessors(block).collect();
        let incoming: SmallVec<[(Value, Block); 4]> =
            sources.into_iter().map(|from| (updater.value_in(editor, from), from)).collect();
        let mut others = incoming.iter().map(|&(value, _)| value).filter(|&value| value != load);
        let is_outside = |value: Value| value.as_inst().is_none_or(|inst| editor.block_of(inst) != block);
        others.next().filter(|&first| others.all(|other| other == first) && is_outside(first)).unwrap_or_else(|| {
            editor.build_at(Position::Start(block), Md::NULL);
            let phi = editor.phi(editor[load].ty, &incoming);
            editor.take_name(phi, load);
            phi.into()
        })
    }
}

impl Search<'_> {
    /// Looks back to the start of a block, from just before `limit` or else from its end.
    fn scan(&self, block: Block, limit: Option<Inst>, place: &mut MemoryLocation) -> Found {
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
        let earlier_loads = self.loads.last_loads.get(&((place.pointer, place.offset), block));
        let mut sources = earlier_loads.into_iter().flatten().flatten().copied().filter(is_in_reach).chain(clobber);
        if let Some(content) = sources.find_map(|source| Content::of(self.aliases, source, self.load, place)) {
            return Found::Content(content);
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

    /// What a place at the start of `block` is called at the end of `from`.
    fn translated(&self, place: MemoryLocation, from: Block, block: Block) -> Option<MemoryLocation> {
        let function = self.function;
        let is_own = |value: Value| value.as_inst().is_some_and(|inst| function.block_of(inst) == block);
        let base = match place.pointer.as_inst().filter(|_| is_own(place.pointer)) {
            None => return Some(place),
            Some(phi) if function[phi].opcode == Opcode::Phi => function.incoming_from(phi, from)?,
            Some(gep) => {
                let is_ready = |&value: &Value| !is_own(value) || function.as_op(value, Opcode::Phi).is_some();
                (function[gep].opcode == Opcode::GetElementPtr && function.operands(gep).iter().all(is_ready))
                    .then_some(())?;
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

    /// Finds what holds at the end of each block that leads to `start`. It fails if a block has two names for the place.
    fn explore(&mut self, start: Block, place: MemoryLocation) -> Option<()> {
        let function = self.function;
        let (mut pending, mut has_content): (SmallVec<[_; 8]>, _) = (smallvec::smallvec![(start, place)], false);
        while let Some((block, place)) = pending.pop() {
            for from in function.predecessors(block) {
                let place = self.translated(place, from, block);
                if let Some(&(known, _)) = self.ends.get(&from) {
                    if known != place {
                        return None;
                    }
                    continue;
                }
                if self.order.len() >= MAX_BLOCKS {
                    return None;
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
                self.order.push(from);
            }
        }
        has_content.then_some(())
    }

    /// The blocks that decide what holds at the ends of these, not looking past `given`.
    fn deciders(&self, mut pending: Blocks, given: Option<Block>) -> Blocks {
        let (mut seen, mut found) = (pending.clone(), Blocks::new());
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
    fn is_available(&self, block: Block) -> bool {
        self.is_known_at_ends(distinct(self.function.predecessors(block)))
    }

    fn contents(&self, start: Block, gap: Option<Block>) -> Vec<(Block, Content)> {
        let content = |block: Block| {
            if let Found::Content(content) = self.ends[&block].1 { Some((block, content)) } else { None }
        };
        self.deciders(distinct(self.function.predecessors(start)), gap).into_iter().filter_map(content).collect()
    }

    /// The one edge on which the content is not known, if the load is bound to run after it; and the place there.
    fn only_gap(&self, load: Inst, mut place: MemoryLocation) -> Option<(Block, Block, MemoryLocation)> {
        let (function, mut join) = (self.function, self.function.block_of(load));
        let mut goes_on =
            function.insts(join).take_while(|&inst| inst != load).all(|inst| function.always_continues(inst));
        while let Some(above) = function.single_predecessor(join) {
            let (Some(named), Found::Passes) =
                *self.ends.get(&above).filter(|_| unconditional_successor(&function, above).is_some())?
            else {
                return None;
            };
            (join, place) = (above, named);
            goes_on &= function.insts(join).all(|inst| function.always_continues(inst));
        }
        let is_pad = function.first_non_phi(join).is_some_and(|first| function[first].opcode.is_pad());
        let mut gaps = function.predecessors(join).filter(|&from| !self.is_known_at_ends(smallvec::smallvec![from]));
        let from = gaps.next().filter(|_| goes_on && !is_pad && gaps.next().is_none())?;
        Some((from, join, self.translated(place, from, join)?))
    }
}
