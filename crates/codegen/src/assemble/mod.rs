//! From encoded blocks to a function's code: [tails](tails), [layout], branch relaxation and loop alignment.
//!
//! The processor's encoder leaves out the branches that end blocks. Here they all start short, and those that do not
//! reach grow until none does, which is Szymanski's iteration.

mod layout;
mod tails;

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::Range;

use rustc_hash::FxHashMap;
use sloyd_ir::{Align, Md};
use smallvec::SmallVec;

use crate::compiled::{
    AssemblyPiece, Binding, CallSite, Cfi, CompiledFunction, DebugBlock, Home, InlineAssembly, Place, Referent,
    Relocation,
};
use crate::homes::Stretch;
use crate::mir::{BlockId, MachineFunction, part};
use layout::{Edge, lay_out};

/// A loop is aligned if its top runs this often for each run of the function.
const ALIGNED_FREQUENCY: f32 = 2.0;
/// After so many rounds all branches are made long, which bounds the time.
const MAX_ROUNDS: usize = 12;
const MERGE_ROUNDS: usize = 3;

/// A processor's branches.
pub trait Branches {
    type Condition: Copy + Eq + Hash;
    /// How far a short branch reaches, from its end.
    const SHORT_REACH: Range<i64>;
    const LOOP_ALIGN: Align;

    fn inverse(condition: Self::Condition) -> Self::Condition;

    /// The conditions that the processor can test, in order, to go one way or the other. The first of two says whether it
    /// leads where the whole condition does, or the other way.
    fn split(condition: Self::Condition) -> (Option<(Self::Condition, bool)>, Self::Condition);

    /// Without a condition it is a jump.
    fn size(condition: Option<Self::Condition>, is_long: bool) -> u32;

    fn write(code: &mut Vec<u8>, condition: Option<Self::Condition>, is_long: bool, distance: i32);

    fn pad(code: &mut Vec<u8>, length: usize);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Exit<C> {
    /// Control leaves by an instruction that is already encoded.
    None,
    Jump(BlockId),
    /// To the first block if the condition holds, and otherwise to the second.
    Branch(C, BlockId, BlockId),
}

/// What is known of a place in the code.
#[derive(Clone)]
pub enum Mark {
    Relocation {
        kind: u32,
        referent: Referent,
        addend: i64,
    },
    Cfi(Cfi),
    Location(Md),
    PrologueEnd,
    /// The instruction here must not be merged with another, or copied.
    Unique,
    /// A call that may unwind, perhaps to a landing pad with these actions.
    Call {
        length: u32,
        landing: Option<(BlockId, u32)>,
    },
    /// Its labels are numbers of blocks.
    Assembly(Box<InlineAssembly>),
}

/// The rules of call frame information at one place.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct UnwindState {
    pub cfa: (u16, i32),
    pub saved: SmallVec<[(u16, i32); 8]>,
}

#[derive(Clone)]
pub struct EncodedBlock<C> {
    pub bytes: Range<u32>,
    pub marks: Range<u32>,
    pub bindings: Range<u32>,
    pub exit: Exit<C>,
    /// Whether the frame is set up when control enters.
    pub has_frame: bool,
    /// Whether it is at each of `units`.
    pub ends_framed: bool,
    pub units: Range<u32>,
    pub frequency: f32,
    /// How often a branch goes to its first block.
    pub taken_share: f32,
    /// All that control may go on to, by any means.
    pub successors: SmallVec<[BlockId; 2]>,
    pub is_edge: bool,
    /// Whether it ends in the jump of a computed `goto`.
    pub is_dispatch: bool,
    /// Its place in the order of the machine IR.
    pub rank: u32,
    /// The block of the machine IR whose locations and homes it has. A tail that several share has none.
    pub origin: Option<BlockId>,
}

/// A function's blocks, in the order of its machine IR. Offsets are positions in `bytes`.
pub struct Encoded<C> {
    pub bytes: Vec<u8>,
    pub marks: Vec<(u32, Mark)>,
    /// Where a block could be cut: the first byte and the first mark of each instruction after the prologue.
    pub units: Vec<(u32, u32)>,
    pub blocks: Vec<EncodedBlock<C>>,
    pub bindings: Vec<Binding>,
    /// In order of their blocks.
    pub homes: Vec<Stretch<Place>>,
    /// Without the frame, and with it.
    pub unwind_states: [UnwindState; 2],
}

impl UnwindState {
    pub fn apply(&mut self, rule: Cfi) {
        match rule {
            Cfi::Cfa(register, offset) => self.cfa = (register, offset),
            Cfi::CfaOffset(offset) => self.cfa.1 = offset,
            Cfi::CfaRegister(register) => self.cfa.0 = register,
            Cfi::Offset(register, offset) => self.saved.push((register, offset)),
            Cfi::Restore(register) => self.saved.retain(|&mut (saved, _)| saved != register),
        }
    }

    /// Becomes `wanted`, by rules at this offset.
    fn change_to(&mut self, wanted: &Self, offset: u32, rules: &mut Vec<(u32, Cfi)>) {
        if self == wanted {
            return;
        }
        if self.cfa.0 != wanted.cfa.0 {
            rules.push((offset, Cfi::Cfa(wanted.cfa.0, wanted.cfa.1)));
        } else if self.cfa.1 != wanted.cfa.1 {
            rules.push((offset, Cfi::CfaOffset(wanted.cfa.1)));
        }
        for &(register, _) in self.saved.iter().filter(|rule| !wanted.saved.contains(rule)) {
            rules.push((offset, Cfi::Restore(register)));
        }
        for &(register, place) in wanted.saved.iter().filter(|rule| !self.saved.contains(rule)) {
            rules.push((offset, Cfi::Offset(register, place)));
        }
        self.clone_from(wanted);
    }
}

#[derive(Clone, Copy)]
struct Branch<C> {
    condition: Option<C>,
    target: BlockId,
    is_long: bool,
}

/// A block in its place.
struct Placed<C> {
    block: BlockId,
    is_aligned: bool,
    branches: SmallVec<[Branch<C>; 2]>,
}

struct Assembler<'a, I, B: Branches> {
    machine: &'a MachineFunction<I>,
    encoded: Encoded<B::Condition>,
    /// Where control that enters each block first meets an instruction.
    forwards: Vec<BlockId>,
    placed: Vec<Placed<B::Condition>>,
    /// By block.
    spans: Vec<Range<u32>>,
    branches: PhantomData<B>,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub optimizes: bool,
    pub aligns_loops: bool,
}

/// Fills in the code of `compiled`, and all that refers to places in it.
pub fn assemble<I, B: Branches>(
    machine: &MachineFunction<I>,
    mut encoded: Encoded<B::Condition>,
    style: Style,
    compiled: &mut CompiledFunction,
) {
    let mut forwards = encoded.thread_jumps(style.optimizes);
    if style.optimizes && encoded.blocks.len() > 2 {
        for _ in 0..MERGE_ROUNDS {
            let has_emptied = encoded.merge_tails(&forwards);
            forwards = encoded.thread_jumps(true);
            if !has_emptied {
                break;
            }
        }
        encoded.duplicate_tails(&forwards);
        forwards.extend((forwards.len()..encoded.blocks.len()).map(BlockId::new));
    }
    let spans = vec![0..0; forwards.len()];
    let mut assembler =
        Assembler::<I, B> { machine, encoded, forwards, placed: Vec::new(), spans, branches: PhantomData };
    let order = assembler.order(style.optimizes);
    assembler.place(&order, style.aligns_loops);
    assembler.relax();
    assembler.write(compiled);
    if !compiled.debug.locations.is_empty() || !assembler.encoded.bindings.is_empty() {
        assembler.describe(compiled);
    }
}

impl<I, B: Branches> Assembler<'_, I, B> {
    fn forward(&self, block: BlockId) -> BlockId {
        self.forwards[block.index()]
    }

    fn order(&self, optimizes: bool) -> Vec<BlockId> {
        let blocks = &self.encoded.blocks;
        let is_kept = |index: usize| self.forwards[index].index() == index;
        if !optimizes {
            return (0..blocks.len()).filter(|&index| is_kept(index)).map(BlockId::new).collect();
        }
        let mut edges = Vec::with_capacity(2 * blocks.len());
        for index in (0..blocks.len()).filter(|&index| is_kept(index)) {
            let from = BlockId::new(index);
            match self.encoded.blocks[index].exit {
                Exit::None => {}
                // Falling through saves a whole instruction here, which decides a tie.
                Exit::Jump(to) => {
                    edges.push(Edge { from, to: self.forward(to), weight: blocks[index].frequency * 1.01 })
                }
                Exit::Branch(_, first, second) => {
                    let share = blocks[index].taken_share;
                    let arms = [(first, share), (second, 1.0 - share)];
                    for (to, share) in if first < second { arms } else { [arms[1], arms[0]] } {
                        edges.push(Edge { from, to: self.forward(to), weight: blocks[index].frequency * share });
                    }
                }
            }
        }
        let frequencies: Vec<_> =
            (0..blocks.len()).map(|index| is_kept(index).then_some(blocks[index].frequency)).collect();
        let ranks: Vec<u32> = blocks.iter().map(|block| block.rank).collect();
        lay_out(&frequencies, &ranks, edges)
    }

    /// Chooses each block's branches, and which blocks to align.
    fn place(&mut self, order: &[BlockId], aligns_loops: bool) {
        let mut positions = vec![usize::MAX; self.forwards.len()];
        for (position, &block) in order.iter().enumerate() {
            positions[block.index()] = position;
            let next = order.get(position + 1).copied();
            let mut branches = SmallVec::<[Branch<B::Condition>; 2]>::new();
            let mut add = |condition, target| branches.push(Branch { condition, target, is_long: false });
            let last = match self.encoded.blocks[block.index()].exit {
                Exit::None => None,
                Exit::Jump(target) => Some(self.forward(target)),
                Exit::Branch(_, taken, other) if self.forward(taken) == self.forward(other) => {
                    Some(self.forward(other))
                }
                Exit::Branch(mut condition, first, second) => {
                    let (mut taken, mut other) = (self.forward(first), self.forward(second));
                    if Some(taken) == next
                        || Some(other) != next && self.encoded.blocks[block.index()].taken_share < 0.5
                    {
                        (condition, taken, other) = (B::inverse(condition), other, taken);
                    }
                    let (early, late) = B::split(condition);
                    if let Some((early, agrees)) = early {
                        add(Some(early), if agrees { taken } else { other });
                    }
                    add(Some(late), taken);
                    Some(other)
                }
            };
            if let Some(target) = last.filter(|&target| Some(target) != next) {
                add(None, target);
            }
            self.placed.push(Placed { block, is_aligned: false, branches: branches.clone() });
            for branch in branches.iter().filter(|_| aligns_loops) {
                let top = positions[branch.target.index()];
                if top != usize::MAX && top > 0 && self.is_worth_aligning(block, top) {
                    self.placed[top].is_aligned = true;
                }
            }
        }
    }

    /// Whether the branch back from `latch` is taken much more often than the padding before its target would run.
    fn is_worth_aligning(&self, latch: BlockId, top: usize) -> bool {
        let frequency = |block: BlockId| self.encoded.blocks[block.index()].frequency;
        let (before, target) = (&self.placed[top - 1], self.placed[top].block);
        let falls_in = before.branches.last().is_none_or(|branch| branch.condition.is_some())
            && !matches!(self.encoded.blocks[before.block.index()].exit, Exit::None);
        frequency(target) >= ALIGNED_FREQUENCY
            && frequency(latch) >= frequency(target) * 0.3
            && (!falls_in || frequency(before.block) <= frequency(target) * 0.2)
    }

    fn relax(&mut self) {
        for round in 0.. {
            let mut offset = 0;
            for placed in &self.placed {
                if placed.is_aligned {
                    offset = B::LOOP_ALIGN.round_up(offset.into()) as u32;
                }
                let start = offset;
                offset += self.encoded.blocks[placed.block.index()].bytes.len() as u32;
                offset += placed.branches.iter().map(|branch| B::size(branch.condition, branch.is_long)).sum::<u32>();
                self.spans[placed.block.index()] = start..offset;
            }
            let mut has_grown = false;
            for placed in &mut self.placed {
                let mut end = self.spans[placed.block.index()].end;
                for branch in placed.branches.iter_mut().rev() {
                    let distance = i64::from(self.spans[branch.target.index()].start) - i64::from(end);
                    end -= B::size(branch.condition, branch.is_long);
                    if !branch.is_long && (!B::SHORT_REACH.contains(&distance) || round == MAX_ROUNDS) {
                        branch.is_long = true;
                        has_grown = true;
                    }
                }
            }
            if !has_grown {
                break;
            }
        }
    }

    fn offset_of(&self, block: BlockId) -> u32 {
        self.spans[self.forward(block).index()].start
    }

    fn write(&self, compiled: &mut CompiledFunction) {
        let encoded = &self.encoded;
        let length = self.placed.last().map_or(0, |placed| self.spans[placed.block.index()].end);
        let mut code = Vec::with_capacity(length as usize);
        let mut unwind = encoded.unwind_states[0].clone();
        for placed in &self.placed {
            let (block, start) = (&encoded.blocks[placed.block.index()], self.spans[placed.block.index()].start);
            if placed.is_aligned {
                compiled.paddings.push((code.len() as u32..start, B::LOOP_ALIGN));
                compiled.align = compiled.align.max(B::LOOP_ALIGN);
                let length = start as usize - code.len();
                B::pad(&mut code, length);
            }
            unwind.change_to(&encoded.unwind_states[usize::from(block.has_frame)], start, &mut compiled.cfi);
            code.extend_from_slice(part(&encoded.bytes, &block.bytes));
            for branch in &placed.branches {
                let end = code.len() as u32 + B::size(branch.condition, branch.is_long);
                let distance = self.offset_of(branch.target).wrapping_sub(end) as i32;
                B::write(&mut code, branch.condition, branch.is_long, distance);
            }
            if block.origin.is_none() && !compiled.debug.locations.is_empty() {
                self.write_mark(start, &Mark::Location(Md::NULL), compiled);
            }
            for (position, mark) in part(&encoded.marks, &block.marks) {
                if block.origin.is_none() && matches!(mark, Mark::Location(_) | Mark::PrologueEnd) {
                    continue;
                }
                if let Mark::Cfi(rule) = *mark {
                    unwind.apply(rule);
                }
                self.write_mark(start + position - block.bytes.start, mark, compiled);
            }
        }
        compiled.code = code;
        // What starts at the very end describes nothing.
        while compiled.debug.locations.pop_if(|&mut (offset, _)| offset == length).is_some() {}
        while compiled.cfi.pop_if(|&mut (offset, _)| offset == length).is_some() {}
        let call_sites = &mut compiled.exceptions.call_sites;
        if call_sites.iter().all(|site| site.landing.is_none()) {
            call_sites.clear();
        }
        for table in &self.machine.jump_tables {
            compiled.jump_tables.push(table.iter().map(|&target| self.offset_of(target)).collect());
        }
        for &(token, block) in &self.machine.block_addresses {
            compiled.block_addresses.push((token, self.offset_of(block)));
        }
    }

    fn write_mark(&self, offset: u32, mark: &Mark, compiled: &mut CompiledFunction) {
        match *mark {
            Mark::Relocation { kind, referent, addend } => {
                compiled.relocations.push(Relocation { offset, kind, referent, addend });
            }
            Mark::Cfi(rule) => compiled.cfi.push((offset, rule)),
            Mark::Location(location) => {
                let rows = &mut compiled.debug.locations;
                rows.pop_if(|&mut (start, _)| start == offset);
                if rows.last().is_none_or(|&(_, last)| last != location) {
                    rows.push((offset, location));
                }
            }
            Mark::Unique => {}
            Mark::PrologueEnd => compiled.debug.prologue_end = offset,
            Mark::Call { length, landing } => {
                let landing = landing.map(|(pad, actions)| (self.offset_of(pad), actions));
                compiled.exceptions.call_sites.push(CallSite { range: offset..offset + length, landing });
            }
            Mark::Assembly(ref statement) => {
                let mut statement = InlineAssembly { offset, ..(**statement).clone() };
                for piece in &mut statement.pieces {
                    if let AssemblyPiece::Label(block) = piece {
                        *block = self.offset_of(BlockId::new(*block as usize));
                    }
                }
                compiled.inline_assembly.push(statement);
            }
        }
    }

    fn describe(&mut self, compiled: &mut CompiledFunction) {
        let mut bindings = std::mem::take(&mut self.encoded.bindings);
        for (index, block) in self.encoded.blocks.iter().enumerate() {
            let start = self.offset_of(BlockId::new(index));
            let range = if self.forwards[index].index() == index { self.spans[index].clone() } else { start..start };
            for binding in &mut bindings[block.bindings.start as usize..block.bindings.end as usize] {
                binding.offset = start + binding.offset.min(block.bytes.end) - block.bytes.start;
            }
            let successors = block.successors.iter().map(|block| block.index() as u32).collect();
            compiled.debug.blocks.push(DebugBlock { range, successors, bindings: block.bindings.clone() });
        }
        compiled.debug.bindings = bindings;
        compiled.debug.homes = self.homes();
        // A padding changes nothing, so what holds at the end of the block before it goes on holding.
        for pair in self.placed.windows(2) {
            compiled.debug.blocks[pair[0].block.index()].range.end = self.spans[pair[1].block.index()].start;
        }
    }

    /// Joins the stretches that go on from one block to the next.
    fn homes(&self) -> Vec<Home> {
        let stretches = &self.encoded.homes;
        let mut homes: Vec<Home> = Vec::new();
        let mut latest: FxHashMap<Place, usize> = FxHashMap::default();
        for (position, &Placed { block, .. }) in self.placed.iter().enumerate() {
            let (span, bytes) = (&self.spans[block.index()], &self.encoded.blocks[block.index()].bytes);
            let padded_end =
                self.placed.get(position + 1).map_or(span.end, |next| self.spans[next.block.index()].start);
            let Some(origin) = self.encoded.blocks[block.index()].origin else { continue };
            let first = stretches.partition_point(|stretch| stretch.1 < origin);
            for &(value, _, ref range, place) in stretches[first..].iter().take_while(|stretch| stretch.1 == origin) {
                // The block may have lost its tail.
                let start = span.start + range.start.min(bytes.end) - bytes.start;
                let end = if range.end > bytes.end { padded_end } else { span.start + range.end - bytes.start };
                if range.start > bytes.end {
                    continue;
                }
                match latest.get(&place).map(|&index| &mut homes[index]) {
                    Some(last) if last.value == value && last.range.end == start => last.range.end = end,
                    _ if start == end => {}
                    _ => {
                        latest.insert(place, homes.len());
                        homes.push(Home { value, range: start..end, place });
                    }
                }
            }
        }
        homes
    }
}
