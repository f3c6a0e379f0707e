//! Parallel moves as sequences. A move goes once nothing is left to read from its target, and a cycle is broken through a
//! temporary. Memory goes to memory through a register, which is borrowed if none is free.

use rustc_hash::FxHashMap;

use super::state::Walk;
use super::{Edit, Location};
use crate::mir::{RegClass, RegSet, VReg};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    At(Location),
    Constant(VReg),
}

#[derive(Clone, Copy)]
pub struct Move {
    pub from: Source,
    pub to: Location,
    pub class: RegClass,
    /// For a move into a slot, the size of that.
    pub bytes: u8,
}

#[derive(Default)]
pub struct Resolver {
    /// For each target, its move, and how many moves are yet to read it.
    targets: FxHashMap<Location, (usize, u32)>,
    ready: Vec<usize>,
}

/// Slots of no web: for breaking a cycle, and for a borrowed register.
pub const CYCLE_SLOT: u32 = u32::MAX;
pub const BORROW_SLOT: u32 = u32::MAX - 1;

impl<I> Walk<'_, I> {
    /// Makes all the moves at once, before an instruction. `busy` registers hold values that must stay.
    pub fn move_in_parallel(&mut self, before: u32, moves: &mut [Move], mut busy: RegSet) {
        let (mut sources, mut targets, mut has_slots) = (RegSet::EMPTY, RegSet::EMPTY, false);
        for one in moves.iter() {
            if let Source::At(Location::Register(register)) = one.from {
                sources = sources.with(register);
            }
            match one.to {
                Location::Register(register) => targets = targets.with(register),
                Location::Slot(_) => has_slots = true,
            }
        }
        busy = busy.union(sources).union(targets);
        if !has_slots && sources.intersection(targets).is_empty() {
            return moves.iter().for_each(|&one| self.make_move(before, one, busy));
        }
        let Resolver { mut targets, mut ready } = std::mem::take(&mut self.resolver);
        targets.extend(moves.iter().enumerate().map(|(index, one)| (one.to, (index, 0))));
        for one in moves.iter() {
            if let Source::At(from) = one.from {
                targets.entry(from).and_modify(|(_, readers)| *readers += 1);
            }
        }
        ready.extend((0..moves.len()).rev().filter(|&index| targets[&moves[index].to].1 == 0));
        let mut unfinished = 0..moves.len();
        let mut temporary = RegSet::EMPTY;
        loop {
            while let Some(index) = ready.pop() {
                targets.remove(&moves[index].to);
                self.make_move(before, moves[index], busy.union(temporary));
                if let Source::At(from) = moves[index].from
                    && let Some((writer, readers)) = targets.get_mut(&from)
                {
                    *readers -= 1;
                    if *readers == 0 {
                        ready.push(*writer);
                    }
                }
            }
            // All that is left lies on cycles, where each location has one reader.
            let Some(index) = unfinished.find(|&index| targets.contains_key(&moves[index].to)) else { break };
            let Move { from: from @ Source::At(source), class, .. } = moves[index] else {
                unreachable!("a constant is on no cycle")
            };
            let spare = self.spare(class, busy).first();
            let to = spare.map_or(Location::Slot(CYCLE_SLOT), Location::Register);
            temporary = spare.map_or(RegSet::EMPTY, |register| RegSet::of(&[register]));
            let bytes = if spare.is_some() { moves[index].bytes } else { moves[index].bytes.max(8) };
            self.make_move(before, Move { from, to, class, bytes }, busy);
            moves[index].from = Source::At(to);
            ready.push(targets[&source].0);
        }
        self.resolver = Resolver { targets, ready };
    }

    fn spare(&self, class: RegClass, busy: RegSet) -> RegSet {
        self.registers.usable.in_class(class).difference(busy).difference(self.costly())
    }

    fn make_move(&mut self, before: u32, one: Move, busy: RegSet) {
        let Move { from, to, class, bytes } = one;
        match (from, to) {
            (Source::Constant(constant), Location::Register(to)) => {
                self.edit(before, Edit::Materialize { constant, to })
            }
            (Source::At(from), _) if from.register().is_some() || to.register().is_some() => {
                self.edit(before, Edit::Move { from, to, bytes })
            }
            _ => {
                let spare = self.spare(class, busy).first();
                let register = spare.or(self.spare(class, RegSet::EMPTY).first()).or(self
                    .registers
                    .usable
                    .in_class(class)
                    .first());
                let (through, borrowed) =
                    (Location::Register(register.expect("each class has registers")), Location::Slot(BORROW_SLOT));
                let whole = self.machine.widest(class);
                if spare.is_none() {
                    self.edit(before, Edit::Move { from: through, to: borrowed, bytes: whole });
                }
                self.make_move(before, Move { to: through, ..one }, busy);
                self.edit(before, Edit::Move { from: through, to, bytes });
                if spare.is_none() {
                    self.edit(before, Edit::Move { from: borrowed, to: through, bytes: whole });
                }
            }
        }
    }
}
