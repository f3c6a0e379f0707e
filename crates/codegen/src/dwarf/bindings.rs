//! Which debug record describes a variable at each address: reaching definitions, where all paths must agree.
//!
//! Each fragment of a variable is solved by itself, on the blocks from its first record to the end of its scope in
//! reverse postorder. The work for a variable is thus in proportion to its scope, and not to the function.

use std::ops::Range;

use smallvec::SmallVec;

use crate::compiled::DebugRows;

/// What a record does to the fragment at hand.
#[derive(Clone, Copy)]
pub struct Event {
    /// The record's index.
    pub record: u32,
    /// The record that holds from here on: the first that says the same. None if the fragment is overwritten.
    pub holds: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unvisited,
    Holds(u32),
    Unknown,
}

impl State {
    fn after(event: Event) -> Self {
        event.holds.map_or(Self::Unknown, Self::Holds)
    }

    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unvisited, state) | (state, Self::Unvisited) => state,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

const UNREACHED: u32 = u32::MAX;

/// The machine's control flow graph, with blocks numbered in reverse postorder.
pub struct Flow<'a> {
    debug: &'a DebugRows,
    ranges: Vec<Range<u32>>,
    predecessors: Vec<SmallVec<[u32; 2]>>,
    /// The start and the number of each block that has code, by address.
    by_address: Vec<(u32, u32)>,
    /// For each record, its block.
    record_blocks: Vec<u32>,
}

impl<'a> Flow<'a> {
    pub fn new(debug: &'a DebugRows) -> Self {
        let order = reverse_postorder(debug);
        let mut numbers = vec![UNREACHED; debug.blocks.len()];
        for (number, &block) in order.iter().enumerate() {
            numbers[block] = number as u32;
        }
        let mut flow = Self {
            debug,
            ranges: Vec::with_capacity(order.len()),
            predecessors: vec![SmallVec::new(); order.len()],
            by_address: Vec::new(),
            record_blocks: vec![UNREACHED; debug.bindings.len()],
        };
        for (number, &block) in order.iter().enumerate() {
            let block = &debug.blocks[block];
            flow.ranges.push(block.range.clone());
            for &successor in &block.successors {
                flow.predecessors[numbers[successor as usize] as usize].push(number as u32);
            }
            if !block.range.is_empty() {
                flow.by_address.push((block.range.start, number as u32));
            }
            flow.record_blocks[block.bindings.start as usize..block.bindings.end as usize].fill(number as u32);
        }
        flow.by_address.sort_unstable();
        flow
    }

    /// The highest number of a block with code in these ranges.
    pub fn last_block_in(&self, ranges: &[Range<u32>]) -> u32 {
        let mut last = 0;
        for range in ranges {
            let first = self.by_address.partition_point(|&(start, _)| start <= range.start).saturating_sub(1);
            for &(_, number) in self.by_address[first..].iter().take_while(|&&(start, _)| start < range.end) {
                last = last.max(number);
            }
        }
        last
    }

    /// Where each record holds, in order of address. Blocks after `last_block` may be left out.
    pub fn solve(&self, mut events: Vec<Event>, last_block: u32) -> Vec<(Range<u32>, u32)> {
        let block_of = |event: &Event| self.record_blocks[event.record as usize];
        events.retain(|event| block_of(event) != UNREACHED);
        events.sort_by_key(block_of);
        let Some(first) = events.first().map(block_of) else { return Vec::new() };
        let blocks = self.with_whole_loops(first, last_block);
        let mut sets = vec![None; blocks.len()];
        for event in events.iter().take_while(|event| block_of(event) < blocks.end) {
            sets[(block_of(event) - first) as usize] = Some(State::after(*event));
        }
        let entering = |leaving: &[State], block: u32| {
            // The first block can be reached without passing a record.
            let start = if block == first { State::Unknown } else { State::Unvisited };
            self.predecessors[block as usize].iter().fold(start, |state, &from| {
                state.meet(if blocks.contains(&from) { leaving[(from - first) as usize] } else { State::Unknown })
            })
        };
        let mut leaving = vec![State::Unvisited; blocks.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, block) in blocks.clone().enumerate() {
                let state = sets[index].unwrap_or_else(|| entering(&leaving, block));
                changed |= std::mem::replace(&mut leaving[index], state) != state;
            }
        }

        let mut stretches: Vec<(Range<u32>, u32)> = Vec::new();
        let mut add = |range: Range<u32>, state| match (state, stretches.last_mut()) {
            _ if range.is_empty() => {}
            (State::Holds(record), Some((last, same))) if last.end == range.start && *same == record => {
                last.end = range.end
            }
            (State::Holds(record), _) => stretches.push((range, record)),
            _ => {}
        };
        let mut events = events.iter().peekable();
        for block in blocks.clone() {
            let Range { mut start, end } = self.ranges[block as usize];
            let mut state = entering(&leaving, block);
            while let Some(&event) = events.next_if(|event| block_of(event) == block) {
                let offset = self.debug.bindings[event.record as usize].offset.max(start).min(end);
                add(start..offset, state);
                start = offset;
                state = State::after(event);
            }
            add(start..end, state);
        }
        stretches.sort_by_key(|(range, _)| range.start);
        stretches
    }

    /// The blocks from `first` to `last`, and on to the end of each loop that starts between them.
    fn with_whole_loops(&self, first: u32, last: u32) -> Range<u32> {
        let mut last = last.max(first);
        let mut block = first + 1;
        while block <= last {
            last = self.predecessors[block as usize].iter().copied().fold(last, u32::max);
            block += 1;
        }
        first..last + 1
    }
}

fn reverse_postorder(debug: &DebugRows) -> Vec<usize> {
    let mut order = Vec::new();
    let mut is_seen = vec![false; debug.blocks.len()];
    let mut stack = Vec::new();
    if let Some(entry) = debug.blocks.first() {
        is_seen[0] = true;
        stack.push((0, entry.successors.iter()));
    }
    while let Some((block, successors)) = stack.last_mut() {
        match successors.next_back().map(|&next| next as usize) {
            Some(next) if std::mem::replace(&mut is_seen[next], true) => {}
            Some(next) => stack.push((next, debug.blocks[next].successors.iter())),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
