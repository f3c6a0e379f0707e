//! One instruction: its fixed operands and clobbers first, by a parallel move, then its other operands, then its results.

use smallvec::SmallVec;

use super::moves::{Move, Source};
use super::state::Walk;
use super::{Edit, Location};
use crate::mir::{Constraint, Operand, PReg, RegSet, VReg};

impl<I> Walk<'_, I> {
    pub fn step(&mut self, inst: u32) {
        let machine = self.machine;
        let data = &machine.insts[inst as usize];
        let (operands, first, position) = (machine.operands_of(data), data.operands.start as usize, 2 * inst);
        let (mut fixed_inputs, mut overwritten) = (RegSet::EMPTY, data.clobbers);
        for (index, operand) in operands.iter().enumerate() {
            let Some(register) = operand.fixed() else { continue };
            self.locations[first + index] = Location::Register(register);
            let set = if operand.is_def { &mut overwritten } else { &mut fixed_inputs };
            *set = set.with(register);
        }
        if !fixed_inputs.union(overwritten).is_empty() {
            self.place_fixed(inst, operands, fixed_inputs, overwritten);
        }

        // The registers that the instruction reads, which nothing may take before it.
        let mut pinned = fixed_inputs;
        for operand in operands.iter().filter(|operand| !operand.is_def && operand.fixed().is_none()) {
            pinned = self.places[operand.reg.index()].map_or(pinned, |register| pinned.with(register));
        }
        let mut is_placed = 0_u64;
        for (index, result) in operands.iter().enumerate().filter(|(_, operand)| operand.is_tied()) {
            let input = index
                + 1
                + usize::from(
                    result.constraint == Constraint::TiedToEither && self.prefers_second(inst, &operands[index..]),
                );
            let register = self.prepare_tied(inst, result.reg, operands[input].reg, pinned, overwritten);
            pinned = pinned.with(register);
            overwritten = overwritten.with(register);
            (self.locations[first + index], self.locations[first + input]) =
                (Location::Register(register), Location::Register(register));
            is_placed |= 1 << input;
        }
        let mut near = None;
        for (index, operand) in operands.iter().enumerate() {
            if operand.is_def || operand.fixed().is_some() || index < 64 && is_placed >> index & 1 != 0 {
                continue;
            }
            let has_changed_places = index < 63 && is_placed >> (index + 1) & 1 != 0;
            let constraint = operands[index + usize::from(has_changed_places)].constraint;
            let location = self.fetch(inst, Operand { constraint, ..*operand }, pinned);
            self.locations[first + index] = location;
            if let Location::Register(register) = location {
                pinned = pinned.with(register);
                near = near.or(Some(register).filter(|register| self.until[register.index()] == position + 1));
            }
        }
        for register in pinned.union(overwritten).intersection(self.occupied).iter() {
            if self.until[register.index()] <= position + 1 {
                self.release(register);
            } else if overwritten.contains(register) {
                self.evict(inst, register);
            }
        }
        // A value may have been copied to its fixed register from another, in which it now dies.
        for operand in operands.iter().filter(|operand| !fixed_inputs.is_empty() && !operand.is_def) {
            if let Some(register) =
                self.places[operand.reg.index()].filter(|register| self.until[register.index()] <= position + 1)
            {
                self.release(register);
            }
        }
        self.define_results(inst, overwritten, near);
    }

    fn define_results(&mut self, inst: u32, mut overwritten: RegSet, near: Option<PReg>) {
        let machine = self.machine;
        let data = &machine.insts[inst as usize];
        let (start, mut dead, mut strays) = (2 * inst + 1, RegSet::EMPTY, RegSet::EMPTY);
        for (index, operand) in
            (data.operands.start as usize..).zip(machine.operands_of(data)).filter(|(_, operand)| operand.is_def)
        {
            let end = self.liveness.intervals(operand.reg)[0].end;
            if operand.constraint == Constraint::Register {
                let register =
                    self.take(inst, operand.reg, self.registers.usable.difference(overwritten), start..end, near);
                self.locations[index] = Location::Register(register);
                overwritten = overwritten.with(register);
            }
            let register = self.locations[index].register().expect("a result is in a register");
            self.hold(operand.reg, register, end, true);
            self.born_in[operand.reg.index()] = Some(register);
            if end == start + 1 {
                dead = dead.with(register);
            } else if operand.fixed().is_some() {
                strays = strays.with(register);
            }
        }
        // What a terminator defines may be live into a successor that follows at once.
        if inst + 1 < machine.blocks[self.block].insts.end {
            dead.iter().for_each(|register| self.release(register));
            self.send_home(inst + 1, strays);
        }
    }

    /// Moves the values of these registers to their homes, where those are free.
    pub fn send_home(&mut self, before: u32, registers: RegSet) {
        if self.regions.is_frameless[self.block] {
            return;
        }
        for register in registers.difference(self.constants).iter() {
            let (value, until, is_dirty) =
                (self.holders[register.index()], self.until[register.index()], self.dirty.contains(register));
            let Some(home) = self.home(value).filter(|&home| !self.occupied.contains(home)) else { continue };
            // Where nothing will want its register, and it leaves for no other block, it may as well stay.
            let is_disturbed = self
                .plan
                .named_during(2 * before, until)
                .union(self.plan.homed.during(2 * before, until))
                .contains(register);
            if !is_disturbed && !self.liveness.of(value).is_global {
                continue;
            }
            let (from, to) = (Location::Register(register), Location::Register(home));
            self.edit(before, Edit::Move { from, to, bytes: self.machine.bytes(value) });
            self.release(register);
            self.hold(value, home, until, is_dirty);
        }
    }

    /// Whether the register of a value is not needed for it after this instruction.
    fn is_spare(&self, inst: u32, value: VReg) -> bool {
        self.places[value.index()].is_some_and(|register| {
            self.until[register.index()] == 2 * inst + 1
                || self.constants.contains(register) && self.home(value) != Some(register)
        })
    }

    /// Whether a commutative instruction had better overwrite its second operand. `operands` start with its result.
    fn prefers_second(&self, inst: u32, operands: &[Operand]) -> bool {
        let (result, first, second) = (operands[0].reg, operands[1].reg, operands[2].reg);
        let wanted =
            self.home(result).or(self.home(self.webs.leaders[result.index()])).or(self.webs.hints[result.index()]);
        match (self.is_spare(inst, first), self.is_spare(inst, second)) {
            (true, true) => wanted.is_some() && self.places[second.index()] == wanted,
            (false, is_spare) => is_spare,
            (true, false) => false,
        }
    }

    /// A register that holds `input` before the instruction, and that the instruction may overwrite with `result`.
    fn prepare_tied(&mut self, inst: u32, result: VReg, input: VReg, pinned: RegSet, overwritten: RegSet) -> PReg {
        let place = self.places[input.index()];
        if let Some(register) = place.filter(|&register| self.is_spare(inst, input) && !overwritten.contains(register))
        {
            return register;
        }
        let lifetime = 2 * inst + 1..self.liveness.intervals(result)[0].end;
        // The input itself may be what is best evicted, and then there is nothing to copy.
        let barred = place.map_or(pinned, |register| pinned.without(register)).union(overwritten);
        let allowed = self.registers.usable.difference(barred).in_class(input.class());
        let free = allowed.difference(self.occupied.difference(self.idle_constants()));
        if let Some(register) = place.filter(|&register| free.is_empty() && allowed.contains(register))
            && allowed
                .iter()
                .all(|other| self.eviction_cost(other, 2 * inst + 1) >= self.eviction_cost(register, 2 * inst + 1))
        {
            return register;
        }
        let register = self.take(inst, result, allowed.difference(pinned), lifetime, None);
        self.bring(inst, input, register);
        register
    }

    /// Puts a copy of a value in a register.
    fn bring(&mut self, before: u32, value: VReg, register: PReg) {
        let to = Location::Register(register);
        self.edit(
            before,
            match self.places[value.index()] {
                _ if self.machine.is_constant(value) => Edit::Materialize { constant: value, to: register },
                Some(from) => Edit::Move { from: Location::Register(from), to, bytes: self.machine.bytes(value) },
                None => Edit::Move { from: self.slot(value), to, bytes: self.machine.bytes(value) },
            },
        );
        self.plan.opened = self.plan.opened.with(register);
    }

    /// Where the instruction finds an operand that is not fixed.
    fn fetch(&mut self, inst: u32, operand: Operand, pinned: RegSet) -> Location {
        let (value, position) = (operand.reg, 2 * inst);
        if let Some(register) = self.places[value.index()] {
            return Location::Register(register);
        }
        let until = self.end_of(value, position).expect("a value is live where it is used");
        let allowed = self.registers.usable.difference(pinned);
        let is_constant = until == u32::MAX;
        if operand.constraint == Constraint::Any
            && !is_constant
            && !self.is_worth_reloading(value, position, until, allowed)
        {
            return self.slot(value);
        }
        let register = self.take(inst, value, allowed, position..if is_constant { position + 1 } else { until }, None);
        self.bring(inst, value, register);
        self.hold(value, register, until, false);
        Location::Register(register)
    }

    /// Whether a register is free from here to the next use of a value, which is likely to come.
    fn is_worth_reloading(&self, value: VReg, position: u32, until: u32, allowed: RegSet) -> bool {
        let Some(next) = self.liveness.next_use(value, position + 1).filter(|&next| next < until) else { return false };
        let free = allowed.in_class(value.class()).difference(self.occupied).difference(self.costly());
        self.liveness.weights[self.liveness.block_of[next as usize / 2] as usize] >= 0.5 * self.weight()
            && !free.difference(self.plan.named_during(position, next + 1)).is_empty()
    }

    /// Puts the fixed operands in their registers, and gets other values out of those and of the `overwritten` ones.
    fn place_fixed(&mut self, inst: u32, operands: &[Operand], fixed_inputs: RegSet, overwritten: RegSet) {
        let position = 2 * inst;
        let mut moves = SmallVec::<[Move; 8]>::new();
        let mut unchanged = RegSet::EMPTY;
        for operand in operands.iter().filter(|operand| !operand.is_def) {
            let Some(register) = operand.fixed() else { continue };
            if self.places[operand.reg.index()] == Some(register) {
                unchanged = unchanged.with(register);
            } else if !moves.iter().any(|earlier| earlier.to == Location::Register(register)) {
                moves.push(self.transfer(operand.reg, self.places[operand.reg.index()], Location::Register(register)));
            }
        }
        let is_read_freely = |value: VReg| {
            operands.iter().any(|operand| operand.reg == value && !operand.is_def && operand.fixed().is_none())
        };
        let lives_on = |register: PReg| self.until[register.index()] > position + 1;
        let changed = fixed_inputs.difference(unchanged);
        // Those that stay where they are, and those that must go and are still needed.
        let (mut staying, mut leaving, mut dropped) =
            (RegSet::EMPTY, SmallVec::<[(u32, PReg); 8]>::new(), RegSet::EMPTY);
        let idle = self.idle_constants();
        for register in self.occupied.iter() {
            let is_lost = changed.contains(register) || overwritten.contains(register) && lives_on(register);
            if !is_lost && (lives_on(register) || is_read_freely(self.holders[register.index()])) {
                staying = staying.with(register);
            } else if idle.contains(register) || !lives_on(register) && !is_read_freely(self.holders[register.index()])
            {
                dropped = dropped.with(register);
            } else {
                leaving.push((0, register));
            }
        }
        let vacant = self.registers.usable.difference(staying.difference(idle)).difference(fixed_inputs);
        if leaving.len() > 1 && !vacant.difference(overwritten).is_empty() {
            leaving
                .iter_mut()
                .for_each(|(cost, register)| *cost = self.eviction_cost(*register, position + 1).to_bits());
            leaving.sort_unstable_by(|left, right| right.cmp(left));
        }
        let (mut vacant, mut arrivals) = (vacant, SmallVec::<[(VReg, PReg, u32, bool); 4]>::new());
        for (_, register) in leaving {
            let (value, until) = (self.holders[register.index()], self.until[register.index()]);
            let mut refuges =
                if until > position + 1 { vacant.difference(overwritten) } else { vacant }.in_class(value.class());
            // A constant is soon made again, and from another's home a value would only have to move on.
            if until == u32::MAX {
                refuges = RegSet::EMPTY;
            } else if until > position + 1 && !refuges.is_empty() {
                let homes = self.plan.homed.during(position + 1, until);
                refuges = refuges.difference(self.home(value).map_or(homes, |home| homes.without(home)));
            }
            match self.best_free(value, refuges, position + 1, until.max(position + 2), None) {
                Some(refuge) => {
                    moves.push(self.transfer(value, Some(register), Location::Register(refuge)));
                    arrivals.push((value, refuge, until, self.dirty.contains(register)));
                    vacant = vacant.without(refuge);
                    self.release(register);
                }
                None => self.evict(inst, register),
            }
        }
        dropped.iter().for_each(|register| self.release(register));
        let busy = arrivals.iter().fold(staying.union(unchanged), |busy, &(_, refuge, ..)| busy.with(refuge));
        for (value, refuge, until, is_dirty) in arrivals {
            if self.occupied.contains(refuge) {
                self.release(refuge);
            }
            self.hold(value, refuge, until, is_dirty);
        }
        self.plan.opened = self.plan.opened.union(fixed_inputs).union(overwritten.intersection(self.registers.saved));
        self.move_in_parallel(inst, &mut moves, busy);
    }

    /// The move of a value from a register, or else from its slot.
    pub fn transfer(&self, value: VReg, place: Option<PReg>, to: Location) -> Move {
        let (from, bytes) = match place {
            _ if self.machine.is_constant(value) && (place.is_none() || to.register().is_some()) => {
                (Source::Constant(value), self.machine.bytes(value))
            }
            Some(register) => (Source::At(Location::Register(register)), self.machine.bytes(value)),
            None if to.register().is_some() => (Source::At(self.slot(value)), self.machine.bytes(value)),
            None => (Source::At(self.slot(value)), self.slot_size(value)),
        };
        Move { from, to, class: value.class(), bytes }
    }
}
