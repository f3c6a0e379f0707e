//! MemorySSA: all of memory as one SSA variable, with a walker that finds the write that a read depends on.
//!
//! Each instruction that may write is a *def*, and makes a new state of memory. A block whose predecessors end in
//! different states starts with a *phi*, as does every block that heads a cycle.
//!
//! ```text
//! entry:  store 1, p      ; 1 = Def(liveOnEntry)
//! loop:                   ; 2 = Phi(1, 3)
//!         store 2, q      ; 3 = Def(2)
//!         load p          ; is in state 3. If q is apart from p, its clobber is 1.
//! ```
//!
//! Building takes one pass in reverse postorder, and each walk a bounded number of steps. A pass builds it when it first
//! needs it, and may go on to erase any instruction, and to add or move those that do not write.

use sloyd_ir::{Block, Body, DomTree, Function, Inst, Intrinsic, Opcode};
use smallvec::{SmallVec, smallvec};

use super::{AliasAnalysis, MemoryLocation};
use crate::Effects;

/// How many defs and phis one walk looks at.
const MAX_STEPS: usize = 100;

/// A state of memory, named by what made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryAccess {
    LiveOnEntry,
    Def(Inst),
    Phi(Block),
}

#[derive(Clone, Copy, Default)]
struct BlockStates {
    /// None for an unreachable block.
    start: Option<MemoryAccess>,
    end: Option<MemoryAccess>,
    heads_cycle: bool,
}

pub struct MemorySsa {
    /// The state just before each instruction; none for one that is new or has moved.
    before: Vec<Option<MemoryAccess>>,
    blocks: Vec<BlockStates>,
}

/// Whether an instruction makes a new state. Some markers claim to write only so that they stay in place.
#[inline]
fn is_def(function: Function<'_>, inst: Inst) -> bool {
    function.may_write_memory(inst)
        && !matches!(function.intrinsic(inst), Some(Intrinsic::Assume | Intrinsic::Sideeffect | Intrinsic::Pseudoprobe))
}

impl MemorySsa {
    pub fn new(function: Function<'_>, dominators: &DomTree) -> Self {
        let mut before = vec![None; function.inst_slots()];
        let mut blocks = vec![BlockStates::default(); function.block_slots()];
        for &block in dominators.reverse_postorder() {
            let mut incoming = None;
            let mut heads_cycle = false;
            for from in function.predecessors(block) {
                match blocks[from.index()].end {
                    Some(state) if incoming.is_none_or(|known| known == state) => incoming = Some(state),
                    Some(_) => incoming = Some(MemoryAccess::Phi(block)),
                    None => heads_cycle |= dominators.is_reachable(from),
                }
            }
            let start =
                if heads_cycle { MemoryAccess::Phi(block) } else { incoming.unwrap_or(MemoryAccess::LiveOnEntry) };
            let mut state = start;
            for inst in function.insts(block) {
                before[inst.index()] = Some(state);
                if is_def(function, inst) {
                    state = MemoryAccess::Def(inst);
                }
            }
            blocks[block.index()] = BlockStates { start: Some(start), end: Some(state), heads_cycle };
        }
        Self { before, blocks }
    }

    /// The state just before an instruction of a reachable block. One that has been erased must not be new.
    pub fn before(&self, body: &Body, mut inst: Inst) -> MemoryAccess {
        loop {
            if let Some(&Some(state)) = self.before.get(inst.index()) {
                return state;
            }
            match body.next(inst) {
                Some(next) => inst = next,
                None => return self.at_end(body.block_of(inst)).expect("the block is reachable"),
            }
        }
    }

    /// The state just after an instruction.
    pub fn after(&self, function: Function<'_>, inst: Inst) -> MemoryAccess {
        if is_def(function, inst) { MemoryAccess::Def(inst) } else { self.before(function.body, inst) }
    }

    /// None for an unreachable block.
    pub fn at_start(&self, block: Block) -> Option<MemoryAccess> {
        self.blocks[block.index()].start
    }

    /// None for an unreachable block.
    pub fn at_end(&self, block: Block) -> Option<MemoryAccess> {
        self.blocks[block.index()].end
    }

    /// Whether an edge that closes a cycle leads to the block.
    pub fn heads_cycle(&self, block: Block) -> bool {
        self.blocks[block.index()].heads_cycle
    }

    /// Takes note of an instruction that does not write, and is new or has moved.
    pub fn place(&mut self, body: &Body, inst: Inst) {
        self.before.resize(body.inst_slots(), None);
        self.before[inst.index()] = None;
        self.before[inst.index()] = Some(self.before(body, inst));
    }

    /// Takes note of a new write that stands just before the def `next`.
    pub fn insert_def(&mut self, body: &Body, def: Inst, next: Inst) {
        self.before.resize(body.inst_slots(), None);
        self.before[def.index()] = self.before[next.index()].replace(MemoryAccess::Def(def));
    }

    /// The nearest state at or above `start` that may have changed the location, and which dominates `start`. A walk
    /// that runs out of steps ends early, at a def that need be no clobber and may have been erased.
    pub fn clobber(&self, aliases: AliasAnalysis<'_>, start: MemoryAccess, location: &MemoryLocation) -> MemoryAccess {
        let mut walker = Walker::new(self, aliases);
        let mut state = start;
        let mut location = *location;
        loop {
            state = walker.walk_defs(state, None, &mut location, &|def, location| aliases.may_clobber(def, location));
            let MemoryAccess::Phi(block) = state else { return state };
            // Every path back from a phi comes to the end of its block's immediate dominator.
            let above = aliases.dominators().and_then(|dominators| self.at_end(dominators.idom(block)?));
            match above {
                Some(above)
                    if walker.is_clear(state, above, location, &|def, location| aliases.may_clobber(def, location)) =>
                {
                    location = walker.weakest.unwrap_or(location);
                    state = above;
                }
                _ => return state,
            }
        }
    }

    /// Like [`Self::clobber`], but it ends at the state `goal` or at the first phi. The location becomes what it is on the
    /// far side of the defs that were passed.
    pub fn clobber_after(
        &self,
        aliases: AliasAnalysis<'_>,
        goal: MemoryAccess,
        start: MemoryAccess,
        location: &mut MemoryLocation,
    ) -> MemoryAccess {
        Walker::new(self, aliases)
            .walk_defs(start, Some(goal), location, &|def, location| aliases.may_clobber(def, location))
    }

    /// Whether an access of the location in the state `later` finds what it would in `earlier`, which dominates it.
    pub fn is_unclobbered(
        &self,
        aliases: AliasAnalysis<'_>,
        earlier: MemoryAccess,
        later: MemoryAccess,
        location: &MemoryLocation,
    ) -> bool {
        self.all_between(aliases, earlier, later, location, &|def, location| !aliases.may_clobber(def, location))
    }

    /// Whether `holds` of each def on each path from the state `earlier` to `later`, which it dominates. It is given
    /// the location as it compares with that def.
    pub fn all_between(
        &self,
        aliases: AliasAnalysis<'_>,
        earlier: MemoryAccess,
        later: MemoryAccess,
        location: &MemoryLocation,
        holds: &dyn Fn(Inst, &MemoryLocation) -> bool,
    ) -> bool {
        earlier == later
            || Walker::new(self, aliases).is_clear(later, earlier, *location, &|def, location| !holds(def, location))
    }

    /// Whether a load, or a call that only reads, would give the same in the state `earlier`, which dominates it.
    pub fn reads_same_in(&self, aliases: AliasAnalysis<'_>, earlier: MemoryAccess, reader: Inst) -> bool {
        let function = aliases.function;
        let later = self.before(function.body, reader);
        match MemoryLocation::of(function, reader) {
            Some(location) => self.is_unclobbered(aliases, earlier, later, &location),
            None => {
                let unused = MemoryLocation::new(reader.into(), super::Extent::Anywhere);
                self.all_between(aliases, earlier, later, &unused, &|def, _| !aliases.may_clobber_reader(def, reader))
            }
        }
    }
}

type Stops<'a> = &'a dyn Fn(Inst, &MemoryLocation) -> bool;

struct Walker<'a> {
    ssa: &'a MemorySsa,
    aliases: AliasAnalysis<'a>,
    steps_left: usize,
    /// After [`Self::is_clear`], a location that is right for each path that was walked.
    weakest: Option<MemoryLocation>,
}

impl<'a> Walker<'a> {
    fn new(ssa: &'a MemorySsa, aliases: AliasAnalysis<'a>) -> Self {
        Self { ssa, aliases, steps_left: MAX_STEPS, weakest: None }
    }

    /// Follows defs upwards as far as `goal`, a phi, the entry, or a def that `stops`.
    fn walk_defs(
        &mut self,
        mut state: MemoryAccess,
        goal: Option<MemoryAccess>,
        location: &mut MemoryLocation,
        stops: Stops<'_>,
    ) -> MemoryAccess {
        let body = self.aliases.function.body;
        while let MemoryAccess::Def(def) = state
            && Some(state) != goal
            && self.steps_left > 0
        {
            self.steps_left -= 1;
            if !body.is_erased(def) {
                *location = self.aliases.across(*location, def);
                if stops(def, location) {
                    break;
                }
            }
            state = self.ssa.before(body, def);
        }
        state
    }

    /// Whether every path back from `start` comes to `goal` past no def that `stops`.
    fn is_clear(
        &mut self,
        start: MemoryAccess,
        goal: MemoryAccess,
        location: MemoryLocation,
        stops: Stops<'_>,
    ) -> bool {
        let mut pending: SmallVec<[(MemoryAccess, MemoryLocation); 4]> = smallvec![(start, location)];
        let mut seen: SmallVec<[(Block, MemoryLocation); 4]> = SmallVec::new();
        self.weakest = None;
        while let Some((state, mut location)) = pending.pop() {
            let state = self.walk_defs(state, Some(goal), &mut location, stops);
            if state == goal {
                self.weakest = Some(self.weakest.map_or(location, |known| self.aliases.weaker(known, location)));
                continue;
            }
            let MemoryAccess::Phi(block) = state else { return false };
            if self.ssa.heads_cycle(block) {
                location = self.aliases.across_cycle(location, block);
            }
            if seen.contains(&(block, location)) {
                continue;
            }
            seen.push((block, location));
            for from in self.aliases.function.predecessors(block) {
                if self.steps_left == 0 {
                    return false;
                }
                self.steps_left -= 1;
                if let Some(incoming) = self.ssa.at_end(from) {
                    pending.push((incoming, location));
                }
            }
        }
        true
    }
}

/// The def-use edges of MemorySSA, for walking forwards. Each way out of the function counts as a use.
pub struct MemoryUsers {
    inst_slots: usize,
    /// For each def and then for each phi, the position of its first entry in `users`.
    first: Vec<u32>,
    /// Each user, and the position of the next of the same state.
    users: Vec<(MemoryAccess, u32)>,
}

impl MemoryUsers {
    const END: u32 = u32::MAX;

    pub fn new(function: Function<'_>, dominators: &DomTree, ssa: &MemorySsa) -> Self {
        let inst_slots = function.inst_slots();
        let mut all =
            Self { inst_slots, first: vec![Self::END; inst_slots + function.block_slots()], users: Vec::new() };
        for &block in dominators.reverse_postorder().iter().rev() {
            for target in function.successors(block) {
                if let (Some(end), Some(phi)) = (ssa.at_end(block), ssa.at_start(target))
                    && phi == MemoryAccess::Phi(target)
                {
                    all.add(end, phi);
                }
            }
            let mut next = function.last_inst(block);
            while let Some(inst) = next {
                next = function.previous(inst);
                let opcode = function[inst].opcode;
                let leaves = matches!(opcode, Opcode::Ret | Opcode::Unreachable) || function.may_throw(inst);
                if leaves || function.may_read_memory(inst) || function.may_write_memory(inst) {
                    all.add(ssa.before(function.body, inst), MemoryAccess::Def(inst));
                }
            }
        }
        all
    }

    fn position(&self, state: MemoryAccess) -> Option<usize> {
        match state {
            MemoryAccess::LiveOnEntry => None,
            MemoryAccess::Def(inst) => Some(inst.index()),
            MemoryAccess::Phi(block) => Some(self.inst_slots + block.index()),
        }
    }

    fn add(&mut self, state: MemoryAccess, user: MemoryAccess) {
        if let Some(position) = self.position(state) {
            self.users.push((user, self.first[position]));
            self.first[position] = self.users.len() as u32 - 1;
        }
    }

    /// The phis and the instructions that a state reaches directly. An instruction is given as a def whether or not it
    /// writes; one that does not has no users of its own.
    pub fn of(&self, state: MemoryAccess) -> impl Iterator<Item = MemoryAccess> {
        let first = self.position(state).and_then(|position| self.users.get(self.first[position] as usize));
        std::iter::successors(first, |&&(_, next)| self.users.get(next as usize)).map(|&(user, _)| user)
    }
}
