//! The end of allocation: the places of the spill slots.
//!
//! Webs share a slot if one ends before the other starts, as in a linear scan. The slots that are named most often lie nearest
//! to the frame's base, where a displacement is short.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::liveness::Interval;
use super::moves::{BORROW_SLOT, CYCLE_SLOT};
use super::state::Walk;
use super::{Allocation, Edit, Location};
use crate::mir::{RegClass, VReg, part};

const WIDEST_SLOT: u8 = 32;

impl<I> Walk<'_, I> {
    pub fn finish(mut self) -> Allocation {
        let mut edits = self.choose_stores();
        // The slots in use, in order of appearance. Each first has the number of its uses in place of an offset.
        let mut offsets: FxHashMap<u32, u32> = FxHashMap::default();
        let mut used = Vec::new();
        for_each_slot(&mut edits, &mut self.locations, |slot| {
            let count = offsets.entry(*slot).or_default();
            if *count == 0 {
                used.push(*slot);
            }
            *count += 1;
        });
        let spill_bytes = self.place_slots(used, &mut offsets);
        for_each_slot(&mut edits, &mut self.locations, |slot| *slot = offsets[slot]);
        let at_joins = if self.machine.records.is_empty() { Vec::new() } else { self.join_places(&offsets) };
        Allocation { locations: self.locations, edits, spill_bytes, at_joins }
    }

    /// Gives the size of the spill area.
    fn place_slots(&self, used: Vec<u32>, offsets: &mut FxHashMap<u32, u32>) -> u32 {
        if used.is_empty() {
            return 0;
        }
        let (machine, everywhere) = (self.machine, Interval { start: 0, end: u32::MAX });
        let mut hulls: FxHashMap<u32, Interval> = FxHashMap::default();
        for value in machine.all_vregs() {
            let (web, life) = (self.webs.of(value).index() as u32, self.liveness.of(value));
            if !offsets.contains_key(&web) {
                continue;
            }
            let mut own = life.hull;
            // A phi's slot is written at the ends of its predecessors.
            for from in machine.blocks[life.block as usize].predecessors.iter().filter(|_| life.is_param) {
                let end = 2 * machine.blocks[from.index()].insts.end;
                own = Interval { start: own.start.min(end - 2), end: own.end.max(end) };
            }
            let hull = hulls.entry(web).or_insert(own);
            *hull = Interval { start: hull.start.min(own.start), end: hull.end.max(own.end) };
        }
        let widest = machine.widest(RegClass::Float).min(WIDEST_SLOT);
        let describe = |slot: u32| match slot {
            CYCLE_SLOT | BORROW_SLOT => (Reverse(widest), everywhere, slot),
            _ => (Reverse(self.slot_bytes[slot as usize]), hulls[&slot], slot),
        };
        let mut slots: Vec<_> = used.into_iter().map(describe).collect();
        slots.sort_unstable();
        // The size and the number of uses of each place that slots share, and the place of each slot.
        let (mut cells, mut cell_of) = (Vec::<(u32, u32)>::new(), Vec::with_capacity(slots.len()));
        for group in slots.chunk_by(|left, right| left.0 == right.0) {
            let mut busy = BinaryHeap::new();
            for &(Reverse(bytes), hull, slot) in group {
                let cell = match busy.peek() {
                    Some(&Reverse((end, cell))) if end <= hull.start => {
                        busy.pop();
                        cell
                    }
                    _ => {
                        cells.push((bytes.into(), 0));
                        cells.len() - 1
                    }
                };
                busy.push(Reverse((hull.end, cell)));
                cells[cell].1 += offsets[&slot];
                cell_of.push((slot, cell));
            }
        }
        let (starts, size) = lay_out_cells(&cells, self.registers.is_base_above);
        offsets.extend(cell_of.into_iter().map(|(slot, cell)| (slot, starts[cell])));
        size
    }

    fn join_places(&self, offsets: &FxHashMap<u32, u32>) -> Vec<(u32, Location, VReg)> {
        let mut places = Vec::new();
        for ((index, block), entry) in (0..).zip(&self.machine.blocks).zip(&self.entries) {
            let entry = part(&self.held, entry);
            places.extend(entry.iter().map(|held| (index, Location::Register(held.register), held.value)));
            for &param in
                self.machine.params_of(block).iter().filter(|&&param| entry.iter().all(|held| held.value != param))
            {
                let offset = offsets.get(&(self.webs.of(param).index() as u32));
                places.extend(offset.map(|&offset| (index, Location::Slot(offset), param)));
            }
        }
        places
    }
}

/// The offset of each cell, and the size of them all.
fn lay_out_cells(cells: &[(u32, u32)], is_base_above: bool) -> (Vec<u32>, u32) {
    let mut order: Vec<usize> = (0..cells.len()).collect();
    order.sort_by_key(|&cell| (cells[cell].0, Reverse(cells[cell].1)));
    let (mut starts, mut size, mut align) = (vec![0; cells.len()], 0_u32, 8);
    for cell in order {
        align = cells[cell].0.min(16);
        starts[cell] = size.next_multiple_of(align);
        size = starts[cell] + cells[cell].0;
    }
    if is_base_above {
        size = size.next_multiple_of(align);
        starts.iter_mut().zip(cells).for_each(|(start, &(bytes, _))| *start = size - *start - bytes);
    }
    (starts, size)
}

fn for_each_slot(edits: &mut [(u32, Edit)], locations: &mut [Location], mut visit: impl FnMut(&mut u32)) {
    let moved = edits
        .iter_mut()
        .filter_map(|(_, edit)| if let Edit::Move { from, to, .. } = edit { Some([from, to]) } else { None });
    for location in moved.flatten().chain(locations) {
        if let Location::Slot(slot) = location {
            visit(slot);
        }
    }
}
