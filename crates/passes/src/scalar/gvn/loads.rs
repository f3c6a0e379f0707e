//! Load elimination, and load PRE.
//!
//! [Memory dependence](super::memory_dependence) gives what is at the address on each path to a load. If every path ends
//! in a known value, phis merge those. If all but one do, a load is added on that one.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::{Blocks, terminator_of, unconditional_successor};
use sloyd_analysis::{AliasAnalysis, Analyses, Heap, MemIntrinsic, MemoryLocation, MemorySsa, Pointers};
use sloyd_ir::{AttrKind, Block, DomTree, Editor, Flags, Function, Inst, Md, MdKind, Opcode, Position, Value};
use sloyd_transform::{SsaUpdater, offset_pointer};
use smallvec::SmallVec;

use super::contents::Content;

use super::memory_dependence::{Found, Search};

/// A base, and a constant offset from it.
type Address = (Value, i64);

pub struct Loads {
    inserts: bool,
    original_slots: usize,
    memory: OnceCell<MemorySsa>,
    /// How many loads and stores there are of each address.
    accesses: FxHashMap<Address, u32>,
    /// For each base, the size of the largest write.
    widest_writes: FxHashMap<Value, u64>,
    /// The last load of each address in each block, and the last of those that have been visited.
    last_loads: FxHashMap<(Address, Block), [Option<Inst>; 2]>,
    /// Loads that could go if there were a block on this edge.
    pub waiting: Vec<(Inst, Block, Block)>,
}

impl Loads {
    pub fn new(function: Function<'_>, inserts: bool) -> Self {
        let is_watched = function.has_attr(AttrKind::SanitizeAddress) || function.has_attr(AttrKind::SanitizeHWAddress);
        let mut loads = Self {
            inserts: inserts && !is_watched,
            original_slots: function.inst_slots(),
            memory: OnceCell::new(),
            accesses: FxHashMap::default(),
            widest_writes: FxHashMap::default(),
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
                } else if let Some(written) = MemoryLocation::of(function, inst) {
                    let widest = loads.widest_writes.entry(address.0).or_default();
                    *widest = written.size().unwrap_or(u64::MAX).max(*widest);
                }
            } else if let Some(transfer) = MemIntrinsic::of(function, inst) {
                loads.widest_writes.insert(function.displaced(transfer.target).base, u64::MAX);
            }
        }
        loads
    }

    pub fn memory_ssa(&self, function: Function<'_>, dominators: &DomTree) -> &MemorySsa {
        self.memory.get_or_init(|| MemorySsa::new(function, dominators))
    }

    /// The last load of the place in a block, and the last one that has been visited.
    pub fn last_loads(&self, place: &MemoryLocation, block: Block) -> impl Iterator<Item = Inst> {
        self.last_loads.get(&((place.pointer, place.offset), block)).into_iter().flatten().flatten().copied()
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
        if let Some(content) = Content::of_invariant_group(function, dominators, load) {
            return Some(content.build(editor, load, load, new_loads));
        }
        let mut search = Search::new(AliasAnalysis::new(function, analyses), dominators, self, load);
        match search.scan(block, Some(load), &mut place) {
            Found::Content(content) => return Some(content.build(editor, load, load, new_loads)),
            Found::Unknown => return None,
            Found::Passes if search.explore(block, place) => {}
            Found::Passes => return None,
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
        let has_other_names = place.pointer.as_inst().is_some_and(|base| match function[base].opcode {
            Opcode::Phi | Opcode::Select | Opcode::Alloca | Opcode::GetElementPtr => true,
            Opcode::Call | Opcode::Invoke => function.starts_zeroed(base).is_some(),
            _ => false,
        });
        !has_other_names
            && self.accesses.get(&(place.pointer, place.offset)) == Some(&1)
            && self.widest_writes.get(&place.pointer).copied() <= place.size()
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
        let block = editor.block_of(load);
        let mut updater = SsaUpdater::new(editor[load].ty);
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
        // Phis that list their edges alike are quick to compare.
        let sources: Blocks = match editor.phis(block).next() {
            Some(phi) => editor.incoming(phi).map(|(_, from)| from).collect(),
            None => editor.predecessors(block).collect(),
        };
        let incoming: SmallVec<[(Value, Block); 4]> =
            sources.into_iter().map(|from| (updater.value_in(editor, from), from)).collect();
        let mut others = incoming.iter().map(|&(value, _)| value).filter(|&value| value != load);
        let is_outside = |value: Value| value.as_inst().is_none_or(|inst| editor.block_of(inst) != block);
        if let Some(first) = others.next()
            && others.all(|other| other == first)
            && is_outside(first)
        {
            return first;
        }
        editor.build_at(Position::Start(block), Md::NULL);
        let phi = editor.phi(editor[load].ty, &incoming);
        editor.take_name(phi, load);
        phi.into()
    }
}
