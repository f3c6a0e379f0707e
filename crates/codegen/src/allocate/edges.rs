//! The moves that make each edge agree with the join that it leads to.

use smallvec::SmallVec;

use super::Location;
use super::moves::{Move, Source};
use super::state::{Held, Walk};
use crate::mir::{MachineBlock, PReg, RegSet, VReg, part};

impl<I> Walk<'_, I> {
    /// Adds the moves at the end of each block that leads to a join.
    pub fn resolve_edges(&mut self) {
        let machine = self.machine;
        self.occupied.iter().for_each(|register| self.release(register));
        let mut seats = vec![None; machine.vregs.len()];
        let mut moves: Vec<Move> = Vec::new();
        for (index, block) in machine.blocks.iter().enumerate().filter(|(_, block)| block.is_join()) {
            let entry: SmallVec<[Held; 16]> = part(&self.held, &self.entries[index]).into();
            entry.iter().for_each(|held| seats[held.value.index()] = Some(held.register));
            for from in &block.predecessors {
                self.block = from.index();
                moves.clear();
                self.resolve_edge(block, &entry, &seats, &mut moves);
            }
            entry.iter().for_each(|held| seats[held.value.index()] = None);
        }
    }

    /// The edge from the current block. `seats` are by value, as `entry` has them.
    fn resolve_edge(&mut self, target: &MachineBlock, entry: &[Held], seats: &[Option<PReg>], moves: &mut Vec<Move>) {
        let (machine, position) = (self.machine, 2 * target.insts.start);
        let source = &machine.blocks[self.block];
        let (before, first_edit) = (source.insts.end - 1, self.edits.len());
        let exit: SmallVec<[Held; 16]> = part(&self.held, &self.exits[self.block]).into();
        let is_param =
            |walk: &Self, value: VReg| !machine.is_constant(value) && walk.liveness.of(value).hull.start == position;
        let may_be_dirty =
            entry.iter().filter(|held| held.is_dirty).fold(RegSet::EMPTY, |set, held| set.with(held.register));
        let mut dirty = RegSet::EMPTY;
        for held in &exit {
            self.places[held.value.index()] = Some(held.register);
            dirty = if held.is_dirty { dirty.with(held.register) } else { dirty };
            let stays_dirty = seats[held.value.index()].is_some_and(|seat| may_be_dirty.contains(seat));
            if held.is_dirty
                && !stays_dirty
                && !is_param(self, held.value)
                && self.liveness.live_until(held.value, position).is_some()
            {
                self.store(before, held.value, held.register);
            }
        }
        let mut busy = RegSet::EMPTY;
        for held in entry {
            busy = busy.with(held.register);
            let place = self.places[held.value.index()];
            if !is_param(self, held.value) && place != Some(held.register) {
                moves.push(self.transfer(held.value, place, Location::Register(held.register)));
            }
        }
        for (&param, &argument) in machine.params_of(target).iter().zip(machine.arguments_of(source)) {
            let place = self.places[argument.index()];
            let seat = seats[param.index()];
            if let Some(seat) = seat.filter(|&seat| place != Some(seat)) {
                let whole = self.transfer(argument, place, Location::Register(seat));
                let bytes = if place.is_some() { whole.bytes.min(machine.bytes(param)) } else { whole.bytes };
                moves.push(Move { bytes, ..whole });
            }
            if seat.is_some_and(|seat| may_be_dirty.contains(seat)) {
                continue;
            }
            if self.slot(argument) != self.slot(param) {
                moves.push(Move { bytes: self.slot_size(param), ..self.transfer(argument, place, self.slot(param)) });
            } else if let Some(register) = place.filter(|&register| dirty.contains(register)) {
                self.store(before, argument, register);
            }
        }
        exit.iter().for_each(|held| self.places[held.value.index()] = None);
        let before = if self.edits.len() == first_edit { self.hoisted(moves).unwrap_or(before) } else { before };
        self.move_in_parallel(before, moves, busy);
    }

    /// Where the moves of an edge can go instead so that it needs no block: before the test that leads there, if they take only
    /// registers that are free on both ways.
    fn hoisted(&mut self, moves: &[Move]) -> Option<u32> {
        let machine = self.machine;
        let edge = &machine.blocks[self.block];
        let [from] = edge.predecessors[..] else { return None };
        let source = &machine.blocks[from.index()];
        let is_frequent = edge.frequency >= 0.3 * source.frequency || source.frequency <= 1.0;
        let has_same_frame = self.regions.is_frameless[self.block] == self.regions.is_frameless[from.index()];
        if !edge.is_edge
            || edge.insts.len() > 1
            || source.successors.len() != 2
            || source.insts.len() < 2
            || !is_frequent
            || !has_same_frame
        {
            return None;
        }
        let (test, branch) = (source.insts.end - 2, &machine.insts[source.insts.end as usize - 1]);
        let test_data = &machine.insts[test as usize];
        let is_plain = |inst: &crate::mir::MachineInst<I>| {
            inst.clobbers.is_empty() && machine.operands_of(inst).iter().all(|operand| !operand.is_def)
        };
        if !(1..=2).contains(&moves.len())
            || !is_plain(branch)
            || !is_plain(test_data)
            || !branch.operands.is_empty()
            || test_data.operands.is_empty()
        {
            return None;
        }
        let held = part(&self.held, &self.exits[from.index()]).iter().map(|held| held.register);
        let read = part(&self.locations, &test_data.operands).iter().filter_map(|location| location.register());
        let taken = held.chain(read).fold(self.hoisted_into[from.index()].union(self.costly()), RegSet::with);
        let mut targets = RegSet::EMPTY;
        for one in moves {
            let is_cheap = matches!(one.from, Source::Constant(_) | Source::At(Location::Register(_)));
            targets = targets.with(one.to.register().filter(|&register| is_cheap && !taken.contains(register))?);
        }
        self.hoisted_into[from.index()] = taken.union(targets);
        Some(test)
    }
}
