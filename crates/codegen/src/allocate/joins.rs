//! What is in registers at the start of a block, and the moves that make each edge agree with it.
//!
//! A block with one predecessor goes on as that ends. Where paths meet, the frequent ones decide. A loop starts with the
//! values that it uses most, and with as many others as it has room for.

use smallvec::SmallVec;

use super::Location;
use super::homes::for_long_life;
use super::moves::{Move, Source};
use super::state::{Held, OpenLoop, Walk};
use crate::mir::{MachineBlock, PReg, RegClass, RegSet, VReg, part};

/// A block of a loop is hot if it runs this often for each run of the header.
const HOT: f32 = 0.25;
/// Once the walk's budget is spent, only so many instructions of a loop are searched for the values that it uses.
const SHORT_SCAN: usize = 64;

/// A value that could be in a register at the start of a block.
#[derive(Clone, Copy)]
struct Candidate {
    value: VReg,
    /// The weight of the edges on which it is in a register, or in a loop, of its uses.
    weight: f32,
    /// Where the most frequent of those edges has it, and the weight of that edge.
    place: Option<(PReg, f32)>,
    is_agreed: bool,
    is_dirty: bool,
}

type Candidates = SmallVec<[Candidate; 16]>;

impl Candidate {
    fn new(value: VReg) -> Self {
        Self { value, weight: 0.0, place: None, is_agreed: true, is_dirty: false }
    }

    fn vote(&mut self, register: PReg, weight: f32) {
        self.weight += weight;
        self.is_agreed &= self.place.is_none_or(|(other, _)| other == register);
        if self.place.is_none_or(|(_, other)| weight > other) {
            self.place = Some((register, weight));
        }
    }
}

impl<I> Walk<'_, I> {
    pub fn enter(&mut self, index: usize) {
        let block = &self.machine.blocks[index];
        let position = 2 * block.insts.start;
        while let Some(ended) = self.loops.pop_if(|open| (open.last_block as usize) < index) {
            for (web, home) in ended.displaced.into_iter().rev() {
                self.plan.homes[web.index()] = home;
            }
        }
        self.block = index;
        let is_join = block.is_join();
        if !is_join && block.predecessors.first().is_some_and(|from| from.index() + 1 == index) {
            for register in self.occupied.difference(self.constants).iter() {
                if self.until[register.index()] <= position {
                    self.release(register);
                }
            }
        } else {
            self.occupied.iter().for_each(|register| self.release(register));
            if is_join {
                self.join(block);
                for register in self.occupied.iter() {
                    let value = self.holders[register.index()];
                    if self.liveness.of(value).is_param && self.liveness.next_use(value, 0).is_none() {
                        self.release(register);
                    }
                }
                self.entries[index] = self.snapshot();
            } else if let Some(from) = block.predecessors.first() {
                for held in self.exits[from.index()].clone() {
                    let Held { value, register, is_dirty } = self.held[held as usize];
                    if let Some(until) = self.end_of(value, position) {
                        self.hold(value, register, until, is_dirty);
                    }
                }
            }
        }
        if !is_join && block.predecessors.first().is_some_and(|from| self.regions.is_frameless[from.index()]) {
            self.send_home(block.insts.start, self.occupied);
        }
    }

    fn snapshot(&mut self) -> std::ops::Range<u32> {
        let start = self.held.len() as u32;
        for register in self.occupied.iter() {
            self.held.push(Held {
                value: self.holders[register.index()],
                register,
                is_dirty: self.dirty.contains(register),
            });
        }
        start..self.held.len() as u32
    }

    pub fn leave(&mut self, index: usize) {
        let block = &self.machine.blocks[index];
        if !block.successors.is_empty() {
            self.exits[index] = self.snapshot();
        }
    }

    /// The live values that the edges so far have in registers, and the phis. Also the weight of those edges.
    fn poll(&self, block: &MachineBlock) -> (Candidates, f32) {
        let (machine, position) = (self.machine, 2 * block.insts.start);
        let params = machine.params_of(block);
        let mut candidates: Candidates =
            params.iter().map(|&param| Candidate { is_dirty: true, ..Candidate::new(param) }).collect();
        let mut total = 0.0;
        for from in block.predecessors.iter().map(|from| from.index()).take_while(|&from| from < self.block) {
            // A path with no frame must not be made to follow one that has values in saved registers.
            let is_decisive = self.regions.is_frameless[self.block] && self.regions.is_frameless[from];
            let weight = self.liveness.weights[from] * if is_decisive { 1e3 } else { 1.0 };
            let exit = part(&self.held, &self.exits[from]);
            total += weight;
            for (candidate, &argument) in candidates.iter_mut().zip(machine.arguments_of(&machine.blocks[from])) {
                match exit.iter().find(|held| held.value == argument) {
                    _ if machine.is_constant(argument) => candidate.weight += weight,
                    Some(held) => candidate.vote(held.register, weight),
                    // It would have to pass through a register anyway.
                    None if self.slot(argument) != self.slot(candidate.value) => candidate.weight += weight,
                    None => {}
                }
            }
            for held in exit.iter().filter(|held| self.end_of(held.value, position).is_some()) {
                let known = candidates[params.len()..].iter().position(|candidate| candidate.value == held.value);
                let place = params.len()
                    + known.unwrap_or_else(|| {
                        candidates.push(Candidate::new(held.value));
                        candidates.len() - 1 - params.len()
                    });
                candidates[place].vote(held.register, weight);
                candidates[place].is_dirty |= held.is_dirty;
            }
        }
        (candidates, total)
    }

    fn join(&mut self, block: &MachineBlock) {
        let (mut candidates, total) = self.poll(block);
        let position = 2 * block.insts.start;
        if let Some(last_block) = self.regions.loop_ends[self.block] {
            let positions = position..2 * self.machine.blocks[last_block as usize].insts.end;
            self.loops.push(OpenLoop { last_block, positions, displaced: Vec::new() });
            if !self.regions.pressure.is_empty() {
                self.start_loop(candidates, total);
            }
            return;
        }
        candidates.retain(|candidate| self.is_worth_keeping(candidate, total, position));
        candidates.sort_by(|left, right| right.weight.total_cmp(&left.weight));
        let is_frameless = self.regions.is_frameless[self.block];
        let (mut free, unsaved) = (self.registers.usable, self.registers.usable.difference(self.registers.saved));
        if is_frameless && candidates.len() <= unsaved.in_class(RegClass::Int).len() {
            free = unsaved;
        }
        let mut seats: SmallVec<[Option<PReg>; 16]> = SmallVec::from_elem(None, candidates.len());
        // First come those on whose places all edges agree, then homes, then the places on the most frequent edges.
        // A phi takes any register after that, and another value goes to memory.
        for round in 0..4 {
            for (candidate, seat) in candidates.iter().zip(&mut seats).filter(|(_, seat)| seat.is_none()) {
                let (value, place) = (candidate.value, candidate.place.map(|(register, _)| register));
                let home = self.home(value).filter(|_| !is_frameless);
                let wanted = match round {
                    0 => place.filter(|_| candidate.is_agreed && !self.machine.is_constant(value)),
                    1 => home,
                    2 => place,
                    _ if self.machine.is_constant(value) || self.liveness.of(value).hull.start != position => None,
                    _ => {
                        let until = self.end_of(value, position).expect("it is live");
                        self.best_free(value, free.in_class(value.class()), position, until, None)
                    }
                };
                *seat = wanted.filter(|&register| free.contains(register));
                free = seat.map_or(free, |register| free.without(register));
            }
        }
        for (candidate, seat) in candidates.iter().zip(seats) {
            if let Some(register) = seat {
                self.seat(candidate, register, position);
            }
        }
    }

    fn seat(&mut self, candidate: &Candidate, register: PReg, position: u32) {
        let until = self.end_of(candidate.value, position).expect("it is live");
        // A phi that is bound to be spilled, and whose web seldom changes, is kept in its slot all along.
        let web = self.webs.of(candidate.value).index();
        let is_steady = self.liveness.of(candidate.value).is_param
            && self.liveness.of(candidate.value).hull.start == position
            && self.plan.is_homeless[web]
            && self.plan.change_weights.get(web).is_some_and(|&changes| changes < 0.5 * self.weight());
        self.hold(candidate.value, register, until, candidate.is_dirty && !is_steady);
        if self.liveness.of(candidate.value).hull.start == position && !self.machine.is_constant(candidate.value) {
            self.born_in[candidate.value.index()] = Some(register);
        }
    }

    /// Whether reloading it on the edges that lack it costs less than reloading it later.
    fn is_worth_keeping(&self, candidate: &Candidate, total: f32, position: u32) -> bool {
        let (value, missing) = (candidate.value, total - candidate.weight);
        if self.machine.is_constant(value) && self.home(value).is_none() {
            return missing <= total * 1e-3 && candidate.is_agreed && self.liveness.next_use(value, position).is_some();
        }
        if missing <= total * 1e-3 {
            return true;
        }
        let start = self.liveness.of(value).hull.start;
        let from =
            self.loops.last().filter(|open| start < open.positions.start).map_or(position, |open| open.positions.start);
        // A call that comes before its next use would only send it back to memory.
        let next = self
            .liveness
            .next_use(value, position)
            .filter(|&next| next < 2 * self.machine.blocks[self.block].insts.end);
        let reach = next.unwrap_or(2 * self.machine.blocks[self.block].insts.end - 1);
        let register = self.home(value).or(candidate.place.map(|(register, _)| register));
        let is_lost = register.is_some_and(|register| self.plan.named_during(position, reach + 1).contains(register));
        missing <= candidate.weight && !is_lost && self.liveness.use_weight(value, from..u32::MAX) > missing
    }

    /// `entering` is the weight of the edges into the loop.
    fn start_loop(&mut self, mut candidates: Candidates, entering: f32) {
        let (machine, liveness) = (self.machine, self.liveness);
        let open = self.loops.last().expect("it was just opened");
        let (positions, blocks) = (open.positions.clone(), self.block..open.last_block as usize + 1);
        let scanned = (positions.len() / 2).min(self.scan_budget.max(SHORT_SCAN));
        self.scan_budget = self.scan_budget.saturating_sub(scanned);
        let first = &machine.insts[positions.start as usize / 2];
        let last = &machine.insts[positions.start as usize / 2 + scanned - 1];
        let operands = part(&machine.operands, &(first.operands.start..last.operands.end));
        let is_invariant = |value: VReg| machine.is_constant(value) || liveness.of(value).hull.start < positions.start;
        let mut invariants: Vec<VReg> =
            operands.iter().map(|operand| operand.reg).filter(|&value| is_invariant(value)).collect();
        invariants.sort_unstable();
        invariants.dedup();
        let mut known: Vec<VReg> = candidates.iter().map(|candidate| candidate.value).collect();
        known.sort_unstable();
        invariants
            .retain(|&value| known.binary_search(&value).is_err() && self.end_of(value, positions.start).is_some());
        candidates.extend(invariants.into_iter().map(Candidate::new));
        for candidate in &mut candidates {
            candidate.weight = liveness.use_weight(candidate.value, positions.clone());
            if machine.is_constant(candidate.value) {
                candidate.weight *= 0.25;
            } else if !is_invariant(candidate.value) {
                // In memory it would need a store too.
                candidate.weight *= 1.5;
            }
        }
        candidates.sort_by(|left, right| right.weight.total_cmp(&left.weight));

        let calls = self.plan.calls_across(positions.start, positions.end);
        let named = self.plan.named_during(positions.start, positions.end);
        // The home of a value that only passes through is wanted by nothing in the loop.
        let idle = candidates.iter().filter(|candidate| candidate.weight == 0.0 && is_invariant(candidate.value));
        let lent = idle.filter_map(|candidate| self.home(candidate.value)).fold(RegSet::EMPTY, RegSet::with);
        for class in [RegClass::Int, RegClass::Float] {
            let pressure = &self.regions.pressure;
            let hot = blocks.clone().take(scanned).filter(|&block| liveness.weights[block] >= HOT * self.weight());
            let most = hot.map(|block| pressure[block][class as usize].1).max().unwrap_or(0);
            // What the loop itself defines beyond its phis needs registers too.
            let own = most - pressure[self.block][class as usize].0;
            let usable = self.registers.usable.in_class(class);
            let mut room = usable.len().saturating_sub(own as usize).max(usable.len() / 2);
            let mut chosen = Candidates::new();
            for candidate in candidates.iter().filter(|candidate| candidate.value.class() == class) {
                let is_idle =
                    candidate.weight <= if candidate.place.is_some() { 0.0 } else { entering.min(self.weight() * 0.5) };
                let is_held = candidate.place.is_some() && !machine.is_constant(candidate.value);
                if room > 0
                    && (!is_idle || is_held || liveness.of(candidate.value).is_param && !is_invariant(candidate.value))
                {
                    chosen.push(*candidate);
                    room -= 1;
                }
            }
            self.seat_for_loop(&chosen, usable, lent, named, calls, entering);
        }
    }

    /// `chosen` are heaviest first. `named` are the registers that instructions of the loop take, and `calls` their weight.
    fn seat_for_loop(
        &mut self,
        chosen: &[Candidate],
        usable: RegSet,
        lent: RegSet,
        named: RegSet,
        calls: f32,
        entering: f32,
    ) {
        let positions = self.loops.last().expect("it was just opened").positions.clone();
        let is_frameless = self.regions.is_frameless[self.block];
        let usable = if is_frameless && chosen.len() + 3 <= usable.difference(self.registers.saved).len() {
            usable.difference(self.registers.saved)
        } else {
            usable
        };
        let is_used = |candidate: &Candidate| candidate.weight > 0.0;
        // A register that a call clobbers serves only a value that is used more often than that happens.
        let survives = |walk: &Self, candidate: &Candidate, register: PReg| {
            let until = walk.end_of(candidate.value, positions.start).expect("it is live").min(positions.end);
            let is_invariant = walk.machine.is_constant(candidate.value)
                || walk.liveness.of(candidate.value).hull.start < positions.start;
            let calls = if is_invariant { calls } else { walk.plan.calls_across(positions.start, until) };
            !named.contains(register) || calls < candidate.weight || calls == 0.0 && is_used(candidate)
        };
        let (mut free, mut waiting) = (usable, Candidates::new());
        for candidate in chosen.iter().filter(|candidate| is_used(candidate)) {
            match self.home(candidate.value).filter(|&home| free.contains(home) && survives(self, candidate, home)) {
                Some(home) => {
                    self.seat(candidate, home, positions.start);
                    free = free.without(home);
                }
                None => waiting.push(*candidate),
            }
        }
        let wanted = self.plan.homed.during(positions.start, positions.end).difference(lent);
        let idle = chosen.iter().filter(|candidate| !is_used(candidate));
        let held = idle
            .clone()
            .filter_map(|candidate| candidate.place)
            .fold(RegSet::EMPTY, |set, (register, _)| set.with(register));
        for candidate in &waiting {
            let is_constant = self.machine.is_constant(candidate.value);
            let place = candidate.place.map(|(register, _)| register);
            let costly = if candidate.weight > 4.0 * entering.max(1.0) { RegSet::EMPTY } else { self.costly() };
            let open = free.difference(costly);
            let calm = open.difference(named).difference(wanted);
            let tiers = [
                calm.difference(held).difference(self.costly()),
                calm.difference(held),
                calm,
                open.difference(wanted),
                open.difference(named),
                open,
            ];
            let mut choices = tiers[..if is_constant { 4 } else { 6 }].iter().filter_map(|tier| {
                place
                    .filter(|&place| tier.contains(place))
                    .or(for_long_life(tier.difference(self.registers.saved)))
                    .or(tier.last())
            });
            let Some(register) = choices.find(|&register| survives(self, candidate, register)) else { continue };
            self.seat(candidate, register, positions.start);
            free = free.without(register);
            let web = self.webs.of(candidate.value);
            let old = self.plan.homes[web.index()].replace(register);
            self.loops.last_mut().expect("it was just opened").displaced.push((web, old));
        }
        for candidate in idle {
            let calm = free.difference(named).difference(wanted).difference(self.costly());
            // To move it anywhere else would only start a round of moves, back and forth between loops.
            let places = [candidate.place.map(|(register, _)| register), self.home(candidate.value)];
            if let Some(register) = places.into_iter().flatten().find(|&register| calm.contains(register)) {
                self.seat(candidate, register, positions.start);
                free = free.without(register);
            }
        }
    }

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
