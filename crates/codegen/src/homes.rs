//! Where values are in allocated code, for a debugger: a forward dataflow analysis of what each place holds.
//!
//! A value is in a place from the definition or move that puts it there until something overwrites it, which may be
//! long after its last use. At a join a place keeps its value only if all paths agree. The allocator adds what it has
//! placed at each join, which is how block parameters are found.

use std::ops::Range;

use crate::allocate::{Allocation, Edit, Location};
use crate::mir::{BlockId, MachineFunction, PReg};

/// The end of a stretch that lasts to the end of its block.
pub const BLOCK_END: u32 = u32::MAX;

/// So many places keep a value from one block to the next, besides those that the allocator vouches for. It bounds
/// the work in a function with a huge frame.
const MOST_CARRIED: usize = 64;

const NOTHING: u32 = u32::MAX;

/// Where the encoder has put things.
#[derive(Default)]
pub struct Offsets {
    pub block_starts: Vec<u32>,
    /// Whether each block takes the frame down before it jumps on.
    pub ends_frame: Vec<bool>,
    /// The bytes of each instruction.
    pub insts: Vec<Range<u32>>,
    /// Where each of the allocator's moves ends.
    pub move_ends: Vec<u32>,
}

/// A value, and its place for a stretch of one block.
pub type Stretch<P> = (u32, BlockId, Range<u32>, P);

/// Places that hold a value, in order, each with that value.
type Contents = Vec<(Location, u32)>;

/// The stretches of the values that debug records name, block by block.
pub fn find_homes<I>(
    machine: &MachineFunction<I>,
    allocation: &Allocation,
    offsets: &Offsets,
) -> Vec<Stretch<Location>> {
    let mut is_described = vec![false; machine.vregs.len()];
    for value in machine.described_values() {
        is_described[value.index()] = true;
    }
    if !is_described.contains(&true) {
        return Vec::new();
    }
    let mut tracker = Tracker {
        machine,
        allocation,
        offsets,
        is_described,
        held: vec![(NOTHING, 0); PReg::COUNT + allocation.spill_bytes as usize / 8],
        filled: Vec::new(),
        block: BlockId::new(0),
        stretches: Vec::new(),
    };
    let mut entering: Vec<Option<Contents>> = vec![None; machine.blocks.len()];
    let mut stretches = vec![Vec::new(); machine.blocks.len()];
    let mut is_due = vec![false; machine.blocks.len()];
    entering[0] = Some(Contents::new());
    is_due[0] = true;
    while let Some(first) = is_due.iter().position(|&is_due| is_due) {
        for index in first..machine.blocks.len() {
            if !std::mem::take(&mut is_due[index]) {
                continue;
            }
            let leaving = tracker.run(index, entering[index].as_ref().expect("it has been reached"));
            stretches[index].clone_from(&tracker.stretches);
            for successor in &machine.blocks[index].successors {
                is_due[successor.index()] |= meet(&mut entering[successor.index()], &leaving);
            }
        }
    }
    stretches.concat()
}

/// Gives whether anything has changed.
fn meet(entering: &mut Option<Contents>, leaving: &Contents) -> bool {
    let Some(known) = entering else {
        *entering = Some(leaving[..leaving.len().min(MOST_CARRIED)].to_vec());
        return true;
    };
    let count = known.len();
    known.retain(|entry| leaving.binary_search(entry).is_ok());
    known.len() < count
}

struct Tracker<'a, I> {
    machine: &'a MachineFunction<I>,
    allocation: &'a Allocation,
    offsets: &'a Offsets,
    is_described: Vec<bool>,
    /// For each register and then each spill slot, its value and the offset since which it has had it.
    held: Vec<(u32, u32)>,
    /// The places that have had a value in this block.
    filled: Vec<Location>,
    block: BlockId,
    stretches: Vec<Stretch<Location>>,
}

fn index_of(place: Location) -> usize {
    match place {
        Location::Register(register) => register.index(),
        Location::Slot(offset) => PReg::COUNT + offset as usize / 8,
    }
}

impl<I> Tracker<'_, I> {
    /// Goes through a block, and leaves its stretches in `stretches`.
    fn run(&mut self, index: usize, entering: &Contents) -> Contents {
        let (machine, allocation) = (self.machine, self.allocation);
        let block = &machine.blocks[index];
        self.block = BlockId::new(index);
        self.stretches.clear();
        for &(place, value) in entering {
            self.put(place, value, self.offsets.block_starts[index]);
        }
        let first = allocation.at_joins.partition_point(|&(block, ..)| (block as usize) < index);
        for &(_, place, value) in
            allocation.at_joins[first..].iter().take_while(|&&(block, ..)| block as usize == index)
        {
            if self.is_described[value.index()] {
                self.put(place, value.index() as u32, self.offsets.block_starts[index]);
            }
        }
        let mut next_move = allocation.edits.partition_point(|&(before, _)| before < block.insts.start);
        let mut end = BLOCK_END;
        for position in block.insts.clone() {
            let inst = &machine.insts[position as usize];
            let bytes = self.offsets.insts[position as usize].clone();
            self.run_moves(&mut next_move, position);
            // It may be a sequence, or a call that a debugger looks back at, so its work starts after its first byte.
            let inside = bytes.end.min(bytes.start + 1);
            for register in inst.clobbers.iter() {
                self.put(Location::Register(register), NOTHING, inside);
            }
            for operand in inst.operands.start as usize..inst.operands.end as usize {
                if machine.operands[operand].is_def {
                    let value = machine.operands[operand].reg.index();
                    self.put(allocation.locations[operand], NOTHING, inside);
                    if self.is_described.get(value) == Some(&true) {
                        self.put(allocation.locations[operand], value as u32, bytes.end);
                    }
                }
            }
            // An epilogue takes the frame down.
            if block.successors.is_empty() || self.offsets.ends_frame[index] {
                end = inside;
            }
        }
        let mut leaving = Contents::new();
        while let Some(place) = self.filled.pop() {
            let (value, _) = self.held[index_of(place)];
            if value != NOTHING {
                leaving.push((place, value));
                self.put(place, NOTHING, end);
            }
        }
        if self.offsets.ends_frame[index] {
            leaving.clear();
        }
        leaving.sort_unstable();
        leaving
    }

    fn run_moves(&mut self, next: &mut usize, inst: u32) {
        while let Some(&(_, edit)) = self.allocation.edits.get(*next).filter(|&&(before, _)| before == inst) {
            let (to, value) = match edit {
                Edit::Move { from, to, .. } => (to, self.held[index_of(from)].0),
                Edit::Materialize { constant, to } => (
                    Location::Register(to),
                    if self.is_described[constant.index()] { constant.index() as u32 } else { NOTHING },
                ),
            };
            self.put(to, value, self.offsets.move_ends[*next]);
            *next += 1;
        }
    }

    fn put(&mut self, place: Location, value: u32, offset: u32) {
        let (old, since) = self.held[index_of(place)];
        if old == value {
            return;
        }
        if old == NOTHING {
            self.filled.push(place);
        } else if since < offset {
            self.stretches.push((old, self.block, since..offset, place));
        }
        self.held[index_of(place)] = (value, offset);
    }
}
