//! The end of allocation: where spilled values are stored, and the places of their slots.
//!
//! Webs share a slot if one ends before the other starts, as in a linear scan.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::liveness::Interval;
use super::moves::{BORROW_SLOT, CYCLE_SLOT};
use super::state::{Planned, Walk};
use super::{Allocation, Edit, Location};
use crate::mir::{RegClass, VReg, part};

const WIDEST_SLOT: u8 = 32;

impl<I> Walk<'_, I> {
    pub fn finish(mut self) -> Allocation {
        let mut edits = self.choose_stores();
        // The slots in use, in order of appearance.
        let mut offsets: FxHashMap<u32, u32> = FxHashMap::default();
        let mut used = Vec::new();
        for_each_slot(&mut edits, &mut self.locations, |slot| {
            if offsets.insert(*slot, 0).is_none() {
                used.push(*slot);
            }
        });
        let spill_bytes = self.place_slots(used, &mut offsets);
        for_each_slot(&mut edits, &mut self.locations, |slot| *slot = offsets[slot]);
        let at_joins = if self.machine.records.is_empty() { Vec::new() } else { self.join_places(&offsets) };
        Allocation { locations: self.locations, edits, spill_bytes, at_joins }
    }

    /// All edits, in order.
    fn choose_stores(&mut self) -> Vec<(u32, Edit)> {
        let mut edits = Vec::with_capacity(self.edits.len());
        for value in self.machine.all_vregs().filter(|_| !self.edits.is_empty()) {
            let (life, late) = (self.liveness.of(value), self.store_weights[value.index()]);
            let before = life.hull.start.div_ceil(2);
            let is_inside = before < self.machine.blocks[life.block as usize].insts.end;
            // A store in a block that has no frame would give it one.
            let is_cheap = late > 0.0
                && self.liveness.weights[life.block as usize] <= late
                && !self.regions.is_frameless[life.block as usize];
            if let Some(register) = self.born_in[value.index()].filter(|_| is_cheap && is_inside) {
                let (from, to) = (Location::Register(register), self.slot(value));
                edits.push((before, Edit::Move { from, to, bytes: self.slot_size(value) }));
                self.store_weights[value.index()] = 0.0;
            }
        }
        let is_kept = |planned: &&Planned| planned.stores.is_none_or(|value| self.store_weights[value.index()] > 0.0);
        edits.extend(self.edits.iter().filter(is_kept).map(|planned| (planned.before, planned.edit)));
        edits.sort_by_key(|&(before, _)| before);
        edits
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
        let mut size = 0;
        for group in slots.chunk_by(|left, right| left.0 == right.0) {
            let mut busy = BinaryHeap::new();
            for &(Reverse(bytes), hull, slot) in group {
                let offset = match busy.peek() {
                    Some(&Reverse((end, offset))) if end <= hull.start => {
                        busy.pop();
                        offset
                    }
                    _ => {
                        size += u32::from(bytes);
                        size - u32::from(bytes)
                    }
                };
                busy.push(Reverse((hull.end, offset)));
                offsets.insert(slot, offset);
            }
        }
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
