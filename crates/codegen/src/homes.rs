//! Where values are in allocated code, for a debugger: a forward dataflow analysis of what each place holds.
//!
//! A value is in a place from the definition or move that puts it there until something overwrites it, which may be
//! long after its last use. At a join a place keeps its value only if all paths agree. The allocator's own ranges add
//! what is live at the start of each block, which is how block parameters are found.

use std::ops::Range;

use crate::allocate::{Allocation, Edit, InstPosition, Output};
use crate::mir::{BlockId, MachineFunction, OperandKind, PReg};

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
    /// The bytes of each instruction.
    pub insts: Vec<Range<u32>>,
    /// Where each of the allocator's moves ends.
    pub move_ends: Vec<u32>,
}

/// A value, and its place for a stretch of one block.
pub type Stretch<P> = (u32, BlockId, Range<u32>, P);

/// Places that hold a value, in order, each with that value.
type Contents = Vec<(Allocation, u32)>;

/// The stretches of the values that debug records name, block by block.
pub fn find_homes<I>(machine: &MachineFunction<I>, allocation: &Output, offsets: &Offsets) -> Vec<Stretch<Allocation>> {
    let mut is_described = vec![false; machine.vreg_count];
    for value in machine.described_values() {
        is_described[value.vreg()] = true;
    }
    if !is_described.contains(&true) {
        return Vec::new();
    }
    let mut tracker = Tracker {
        machine,
        allocation,
        offsets,
        is_described,
        live_in: live_in(machine, allocation),
        held: vec![(NOTHING, 0); PReg::NUM_INDEX + allocation.num_spillslots],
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

/// For each block, where the allocator has the values that are live at its first instruction.
fn live_in<I>(machine: &MachineFunction<I>, allocation: &Output) -> Vec<Contents> {
    let mut live_in = vec![Contents::new(); machine.blocks.len()];
    let before =
        |point: crate::allocate::ProgPoint| point.inst().raw_u32() + u32::from(point.pos() == InstPosition::After);
    for &(value, from, to, place) in &allocation.debug_locations {
        let first = machine.blocks.partition_point(|block| block.insts.start < before(from));
        for index in (first..machine.blocks.len()).take_while(|&index| machine.blocks[index].insts.start < before(to)) {
            live_in[index].push((place, value));
        }
    }
    live_in
}

struct Tracker<'a, I> {
    machine: &'a MachineFunction<I>,
    allocation: &'a Output,
    offsets: &'a Offsets,
    is_described: Vec<bool>,
    live_in: Vec<Contents>,
    /// For each register and then each spill slot, its value and the offset since which it has had it.
    held: Vec<(u32, u32)>,
    /// The places that have had a value in this block.
    filled: Vec<Allocation>,
    block: BlockId,
    stretches: Vec<Stretch<Allocation>>,
}

fn index_of(place: Allocation) -> usize {
    place.as_reg().map_or_else(|| PReg::NUM_INDEX + place.index(), PReg::index)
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
        let mut next_move = allocation.edits.partition_point(|(point, _)| point.inst().raw_u32() < block.insts.start);
        let mut end = BLOCK_END;
        for position in block.insts.clone() {
            let inst = &machine.insts[position as usize];
            let bytes = self.offsets.insts[position as usize].clone();
            self.run_moves(&mut next_move, position, InstPosition::Before);
            if position == block.insts.start {
                for entry in 0..self.live_in[index].len() {
                    let (place, value) = self.live_in[index][entry];
                    self.put(place, value, bytes.start);
                }
            }
            // It may be a sequence, or a call that a debugger looks back at, so its work starts after its first byte.
            let inside = bytes.end.min(bytes.start + 1);
            for register in inst.clobbers.iter() {
                self.put(Allocation::reg(register), NOTHING, inside);
            }
            for operand in inst.operands.start as usize..inst.operands.end as usize {
                if machine.operands[operand].kind() == OperandKind::Def {
                    let value = machine.operands[operand].vreg().vreg();
                    self.put(allocation.allocs[operand], NOTHING, inside);
                    if self.is_described.get(value) == Some(&true) {
                        self.put(allocation.allocs[operand], value as u32, bytes.end);
                    }
                }
            }
            self.run_moves(&mut next_move, position, InstPosition::After);
            // An epilogue takes the frame down.
            if block.successors.is_empty() {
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
        leaving.sort_unstable();
        leaving
    }

    fn run_moves(&mut self, next: &mut usize, inst: u32, position: InstPosition) {
        while let Some(&(point, Edit::Move { from, to })) = self.allocation.edits.get(*next)
            && point.inst().raw_u32() == inst
            && point.pos() == position
        {
            self.put(to, self.held[index_of(from)].0, self.offsets.move_ends[*next]);
            *next += 1;
        }
    }

    fn put(&mut self, place: Allocation, value: u32, offset: u32) {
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
