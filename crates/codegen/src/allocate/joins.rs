//! What is in registers at the start of a block. One with a single predecessor goes on as that ends. Where paths meet, the
//! frequent ones decide.

use smallvec::SmallVec;

use super::state::{Held, OpenLoop, Walk};
use crate::mir::{MachineBlock, PReg, RegClass, VReg, part};

/// A value that could be in a register at the start of a block.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub value: VReg,
    /// The weight of the edges on which it is in a register, or in a loop, of its uses.
    pub weight: f32,
    /// Where the most frequent of those edges has it, and the weight of that edge.
    pub place: Option<(PReg, f32)>,
    is_agreed: bool,
    is_dirty: bool,
}

pub type Candidates = SmallVec<[Candidate; 16]>;

impl Candidate {
    pub fn new(value: VReg) -> Self {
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

    pub fn seat(&mut self, candidate: &Candidate, register: PReg, position: u32) {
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
}
