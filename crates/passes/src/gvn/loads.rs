//! Searching back from a load, along every path, for what it will read.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_analysis::{Aliases, Effects, Place, Pointers, Transfer};
use sloyd_ir::{AttrKind, Block, DomTree, Editor, Flags, Function, Inst, Md, MdKind, Opcode, Position, Value};
use smallvec::SmallVec;

use super::contents::{Content, hides};
use crate::edit::{Blocks, SsaUpdater, advance, distinct, end_of, jump_of, on_edge};

/// How many blocks, and how many instructions that touch memory, one search looks at.
const MAX_BLOCKS: usize = 64;
const MAX_ACCESSES: usize = 120;

pub struct Loads {
    inserts: bool,
    original_slots: usize,
    /// How many loads and stores there are of each address, and the bases that have other writers.
    accesses: FxHashMap<(Value, i64), u32>,
    bulk_targets: FxHashSet<Value>,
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
    budget: usize,
    /// The blocks that were looked at, in order, each with the place as it is named at its end.
    order: Blocks,
    ends: FxHashMap<Block, (Option<Place>, Found)>,
}

impl Loads {
    pub fn new(function: Function<'_>, inserts: bool) -> Self {
        let is_watched = function.has_attr(AttrKind::SanitizeAddress) || function.has_attr(AttrKind::SanitizeHWAddress);
        let (accesses, bulk_targets, waiting) = Default::default();
        let mut loads = Self {
            inserts: inserts && !is_watched,
            original_slots: function.inst_slots(),
            accesses,
            bulk_targets,
            waiting,
        };
        for inst in function.all_insts() {
            if let Some(pointer) = function.accessed_pointer(inst) {
                let address = function.displaced(pointer);
                *loads.accesses.entry((address.base, address.offset)).or_default() += 1;
            } else if let Some(transfer) = Transfer::of(function, inst) {
                loads.bulk_targets.insert(function.displaced(transfer.target).base);
            }
        }
        loads
    }

    /// A load that the pass has made is not to be visited: around a loop, each could make the next without end.
    pub fn is_original(&self, load: Inst) -> bool {
        load.index() < self.original_slots
    }

    /// Whether the load is gone.
    pub fn eliminate(&mut self, editor: &mut Editor<'_>, dominators: &DomTree, load: Inst) -> bool {
        /// A load of a copy becomes a load of the original, which may be a copy too.
        const MAX_COPIES: usize = 8;
        let mut pending = vec![load];
        for _ in 0..MAX_COPIES {
            let Some(next) = pending.pop() else { break };
            self.try_eliminate(editor, dominators, next, &mut pending);
        }
        editor.is_erased(load)
    }

    fn try_eliminate(
        &mut self,
        editor: &mut Editor<'_>,
        dominators: &DomTree,
        load: Inst,
        new_loads: &mut Vec<Inst>,
    ) -> Option<()> {
        let (function, block) = (editor.function(), editor.block_of(load));
        let place = function.place(load).filter(|_| function.is_unordered(load))?.based(function);
        let is_alone = self.accesses.get(&(place.pointer, place.offset)) == Some(&1)
            && !self.bulk_targets.contains(&place.pointer);
        if is_alone
            && !place.pointer.as_inst().is_some_and(|base| {
                matches!(function[base].opcode, Opcode::Phi | Opcode::Alloca | Opcode::Call | Opcode::GetElementPtr)
            })
        {
            return None;
        }
        let mut search =
            Search { function, dominators, budget: MAX_ACCESSES, order: Blocks::new(), ends: FxHashMap::default() };
        let value = match search.scan(function.previous(load), place) {
            Found::Content(content) => content.build(editor, load, load, new_loads),
            Found::Unknown => return None,
            Found::Passes => {
                search.explore(block, place)?;
                let gap = if search.is_available(block) {
                    None
                } else {
                    Some(search.only_gap(load, place).filter(|_| self.inserts)?)
                };
                if let Some((from, join, _)) = gap.filter(|&(from, ..)| jump_of(&function, from).is_none()) {
                    self.waiting.extend((!dominators.dominates(join, from)).then_some((load, from, join)));
                    return None;
                }
                let contents = search.contents(block, gap.map(|(from, ..)| from));
                merge(editor, load, &contents, gap.map(|(from, _, place)| (from, place)), new_loads)
            }
        };
        if value == load {
            return None;
        }
        editor.replace(load, value);
        Some(())
    }
}

/// The value at `load`, given the contents at the ends of these blocks and a new load at the end of one more.
fn merge(
    editor: &mut Editor<'_>,
    load: Inst,
    contents: &[(Block, Content)],
    gap: Option<(Block, Place)>,
    new_loads: &mut Vec<Inst>,
) -> Value {
    let (block, mut updater) = (editor.block_of(load), SsaUpdater::new(editor[load].ty));
    for &(holder, content) in contents {
        updater.define(holder, content.build(editor, load, end_of(editor, holder), new_loads));
    }
    if let Some((from, place)) = gap {
        let end = end_of(editor, from);
        editor.build_before(end);
        let address = advance(editor, place.pointer, place.offset, Flags::empty());
        let copy = editor.duplicate(load, Position::Before(end));
        editor.set_operand(copy, 0, address);
        editor.retain_attachments(copy, |kind| [MdKind::TBAA, MdKind::RANGE, MdKind::INVARIANT_LOAD].contains(&kind));
        editor.set_name_after(copy, load, ".pre");
        updater.define(from, copy.into());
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

impl Search<'_> {
    /// Looks back from `last` to the start of its block.
    fn scan(&mut self, last: Option<Inst>, place: Place) -> Found {
        let function = self.function;
        for inst in std::iter::successors(last, |&inst| function.previous(inst)) {
            let opcode = function[inst].opcode;
            if function.access(inst).is_some()
                || opcode.is_call()
                || opcode.is_pad()
                || matches!(opcode, Opcode::Alloca | Opcode::VaArg | Opcode::CatchRet)
            {
                if let Some(content) = Content::of(function, inst, place) {
                    return Found::Content(content);
                }
                self.budget = self.budget.saturating_sub(1);
                if self.budget == 0 || hides(function, inst, place) {
                    return Found::Unknown;
                }
            }
        }
        Found::Passes
    }

    /// What a place at the start of `block` is called at the end of `from`.
    fn translated(&self, place: Place, from: Block, block: Block) -> Option<Place> {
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
                    function.operands(gep).iter().map(|&value| on_edge(&function, value, from, block)).collect();
                let is_same = |&other: &Inst| {
                    function[other].detail == function[gep].detail
                        && function.operands(other) == &operands[..]
                        && function[gep].flags.contains(function[other].flags)
                        && self.dominators.dominates(function.block_of(other), from)
                };
                function.users(*operands.iter().rfind(|operand| !operand.is_const())?).take(16).find(is_same)?.into()
            }
        };
        Some(Place { pointer: base, ..place }.based(function))
    }

    /// Finds what holds at the end of each block that leads to `start`. It fails if a block has two names for the place.
    fn explore(&mut self, start: Block, place: Place) -> Option<()> {
        let function = self.function;
        let (mut pending, mut has_content): (SmallVec<[_; 8]>, _) = (smallvec::smallvec![(start, place)], false);
        while let Some((block, place)) = pending.pop() {
            for from in function.predecessors(block) {
                let place = self.translated(place, from, block);
                let name = |place: Option<Place>| place.map(|place| (place.pointer, place.offset));
                if let Some(&(known, _)) = self.ends.get(&from) {
                    (name(known) == name(place)).then_some(())?;
                    continue;
                }
                let found = match place {
                    _ if self.order.len() >= MAX_BLOCKS || self.budget == 0 => return None,
                    _ if !self.dominators.is_reachable(from) => {
                        Found::Content(Content::Constant(function.cx.poison(function[place?.inst].ty)))
                    }
                    Some(place) => match self.scan(function.last_inst(from), place) {
                        Found::Passes if from == function.entry() || from == start => Found::Unknown,
                        found => found,
                    },
                    None => Found::Unknown,
                };
                has_content |= matches!(found, Found::Content(_));
                pending.extend(place.filter(|_| matches!(found, Found::Passes)).map(|place| (from, place)));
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
    fn only_gap(&self, load: Inst, mut place: Place) -> Option<(Block, Block, Place)> {
        let (function, mut join) = (self.function, self.function.block_of(load));
        let mut goes_on =
            function.insts(join).take_while(|&inst| inst != load).all(|inst| function.always_continues(inst));
        while let Some(above) = function.single_predecessor(join) {
            let (Some(named), Found::Passes) =
                *self.ends.get(&above).filter(|_| jump_of(&function, above).is_some())?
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
