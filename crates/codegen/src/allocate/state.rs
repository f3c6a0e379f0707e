//! The state of the walk: what each register holds, and the choice of a register to take or to give up.
//!
//! A live value is in at most one register. If it is in none, or its register is not dirty, it is in its spill slot.

use std::ops::Range;

use super::homes::Plan;
use super::liveness::Liveness;
use super::moves::Resolver;
use super::regions::Regions;
use super::webs::Webs;
use super::{Edit, Location, Registers};
use crate::mir::{MachineFunction, PReg, RegSet, VReg};

/// A value in a register, at the edge of a block.
#[derive(Clone, Copy)]
pub struct Held {
    pub value: VReg,
    pub register: PReg,
    pub is_dirty: bool,
}

/// An edit before an instruction. A store of a value is dropped again if that is stored at its definition.
pub struct Planned {
    pub before: u32,
    pub edit: Edit,
    pub stores: Option<VReg>,
}

pub struct OpenLoop {
    pub last_block: u32,
    pub positions: Range<u32>,
    /// The homes that webs had before they got others for this loop.
    pub displaced: Vec<(VReg, Option<PReg>)>,
}

pub struct Walk<'a, I> {
    pub machine: &'a MachineFunction<I>,
    pub liveness: &'a Liveness,
    pub webs: &'a Webs,
    pub regions: &'a Regions,
    pub plan: Plan,
    pub registers: Registers,

    pub holders: [VReg; PReg::COUNT],
    /// Where the current interval of each register's value ends.
    pub until: [u32; PReg::COUNT],
    pub occupied: RegSet,
    pub dirty: RegSet,
    /// Those that hold a constant, which may be dropped at any time unless a loop has made the register its home.
    pub constants: RegSet,
    pub places: Vec<Option<PReg>>,
    pub block: usize,
    pub loops: Vec<OpenLoop>,
    /// How many more instructions of loops may be searched ahead. It bounds the time for a deep nest.
    pub scan_budget: usize,

    /// By block, parts of `held`. Only a join has an entry of its own.
    pub entries: Vec<Range<u32>>,
    pub exits: Vec<Range<u32>>,
    pub held: Vec<Held>,
    /// By block, the registers that the moves of its edges may not take before its test.
    pub hoisted_into: Vec<RegSet>,

    pub locations: Vec<Location>,
    pub edits: Vec<Planned>,
    /// By value, the weight of its stores where it is evicted, and the register in which it is defined.
    pub store_weights: Vec<f32>,
    pub born_in: Vec<Option<PReg>>,
    /// By web, the size of its spill slot.
    pub slot_bytes: Vec<u8>,
    pub resolver: Resolver,
}

impl<'a, I> Walk<'a, I> {
    pub fn new(
        machine: &'a MachineFunction<I>,
        liveness: &'a Liveness,
        webs: &'a Webs,
        regions: &'a Regions,
        plan: Plan,
        registers: Registers,
    ) -> Self {
        let (values, blocks) = (machine.vregs.len(), machine.blocks.len());
        let mut slot_bytes = vec![8; values];
        for value in machine.all_vregs() {
            let bytes = &mut slot_bytes[webs.of(value).index()];
            *bytes = machine.bytes(value).max(*bytes);
        }
        Self {
            machine,
            liveness,
            webs,
            regions,
            plan,
            registers,
            holders: [VReg::INVALID; PReg::COUNT],
            until: [0; PReg::COUNT],
            occupied: RegSet::EMPTY,
            dirty: RegSet::EMPTY,
            constants: RegSet::EMPTY,
            places: vec![None; values],
            block: 0,
            loops: Vec::new(),
            scan_budget: 12 * machine.insts.len(),
            entries: vec![0..0; blocks],
            exits: vec![0..0; blocks],
            held: Vec::with_capacity(4 * blocks),
            hoisted_into: vec![RegSet::EMPTY; blocks],
            locations: vec![Location::Slot(0); machine.operands.len()],
            edits: Vec::with_capacity(machine.insts.len() / 2),
            store_weights: vec![0.0; values],
            born_in: vec![None; values],
            slot_bytes,
            resolver: Resolver::default(),
        }
    }

    pub fn weight(&self) -> f32 {
        self.liveness.weights[self.block]
    }

    pub fn home(&self, value: VReg) -> Option<PReg> {
        self.plan.home(self.webs, value)
    }

    pub fn slot(&self, value: VReg) -> Location {
        Location::Slot(self.webs.of(value).index() as u32)
    }

    pub fn slot_size(&self, value: VReg) -> u8 {
        self.slot_bytes[self.webs.of(value).index()]
    }

    /// A constant stays for as long as it is let.
    pub fn end_of(&self, value: VReg, position: u32) -> Option<u32> {
        if self.machine.is_constant(value) { Some(u32::MAX) } else { self.liveness.live_until(value, position) }
    }

    pub fn hold(&mut self, value: VReg, register: PReg, until: u32, is_dirty: bool) {
        debug_assert!(!self.occupied.contains(register) && self.places[value.index()].is_none());
        (self.holders[register.index()], self.until[register.index()]) = (value, until);
        self.places[value.index()] = Some(register);
        self.occupied = self.occupied.with(register);
        if is_dirty {
            self.dirty = self.dirty.with(register);
        }
        if until == u32::MAX {
            self.constants = self.constants.with(register);
        }
        self.plan.opened = self.plan.opened.with(register);
    }

    pub fn release(&mut self, register: PReg) {
        self.places[self.holders[register.index()].index()] = None;
        self.occupied = self.occupied.without(register);
        self.dirty = self.dirty.without(register);
        self.constants = self.constants.without(register);
    }

    pub fn edit(&mut self, before: u32, edit: Edit) {
        self.edits.push(Planned { before, edit, stores: None });
    }

    /// Sees to it that a value is in its slot before an instruction of this block.
    pub fn store(&mut self, before: u32, value: VReg, register: PReg) {
        let edit =
            Edit::Move { from: Location::Register(register), to: self.slot(value), bytes: self.slot_size(value) };
        self.edits.push(Planned { before, edit, stores: Some(value) });
        self.store_weights[value.index()] += self.weight();
    }

    /// Frees a register before an instruction, though its value lives on.
    pub fn evict(&mut self, before: u32, register: PReg) {
        if self.dirty.contains(register) {
            self.store(before, self.holders[register.index()], register);
        }
        self.release(register);
    }

    /// The constants that nothing is counting on.
    pub fn idle_constants(&self) -> RegSet {
        let is_idle = |&register: &PReg| self.home(self.holders[register.index()]) != Some(register);
        self.constants.iter().filter(is_idle).fold(RegSet::EMPTY, RegSet::with)
    }

    /// The saved registers that it would cost something to take here.
    pub fn costly(&self) -> RegSet {
        let is_free = if self.regions.is_frameless[self.block] { RegSet::EMPTY } else { self.plan.opened };
        self.registers.saved.difference(is_free)
    }

    /// What it would cost to take a register's value away at a position.
    pub fn eviction_cost(&self, register: PReg, position: u32) -> f32 {
        let (value, here) = (self.holders[register.index()], self.weight());
        let block_end = 2 * self.machine.blocks[self.block].insts.end;
        let reload = match self.liveness.next_use(value, position) {
            Some(next) if next < block_end => here * (1.0 + 8.0 / (next - position + 4) as f32),
            _ => {
                // In a loop, the uses before this place come again.
                let start = self.liveness.of(value).hull.start;
                let around = self.loops.last().map(|open| open.positions.clone());
                let near = around.as_ref().map_or(0.0, |around| {
                    self.liveness
                        .use_weight(value, if start < around.start { around.start } else { position }..around.end)
                });
                let far = self.liveness.use_weight(value, around.map_or(position, |around| around.end)..u32::MAX);
                let all = if self.loops.is_empty() { far } else { near + (far * 0.1).min(here * 0.1) };
                here * all / (all + here * 0.25)
            }
        };
        if self.constants.contains(register) {
            return reload * 0.5;
        }
        let store = if self.dirty.contains(register) {
            here.min(self.liveness.weights[self.liveness.of(value).block as usize])
        } else {
            0.0
        };
        reload + 0.5 * store
    }

    /// The best of these free registers for a value that is live from `start` up to `end`.
    pub fn best_free(&self, value: VReg, free: RegSet, start: u32, end: u32, near: Option<PReg>) -> Option<PReg> {
        let costly = self.costly();
        let cheap = free.difference(costly);
        if let Some(home) = self.home(value).filter(|&home| free.contains(home))
            && (cheap.contains(home) || cheap.is_empty() || !self.regions.is_frameless[self.block])
        {
            return Some(home);
        }
        if free.is_empty() {
            return None;
        }
        let leader = self.webs.leaders[value.index()];
        let hints = [self.webs.hints[value.index()], self.home(leader), self.webs.hints[leader.index()], near];
        let hinted = |set: RegSet| hints.into_iter().flatten().find(|&hint| set.contains(hint));
        // From a register that its last user wants for another operand, it would have to move.
        let crowded = hints[0].iter().fold(self.plan.named.during(end - end % 2, end), |set, &own| set.without(own));
        let first_of = |mut set: RegSet| {
            if !set.difference(crowded).is_empty() {
                set = set.difference(crowded);
            }
            let unsaved = set.difference(self.registers.saved);
            // A constant's register is taken last, and the constant may then serve again.
            let unused = unsaved.difference(self.occupied);
            hinted(set).or(unused.first()).or(unsaved.first()).or(self.registers.first_of(set))
        };
        let blocked_until = |end: u32| self.plan.homed.during(start, end).union(self.plan.named_during(start, end));
        let undisturbed = free.difference(blocked_until(end));
        if let Some(register) = first_of(undisturbed.difference(costly)) {
            return Some(register);
        }
        let is_worth_saving = self.plan.calls_across(start, end) > 0.0 && !self.regions.is_frameless[self.block];
        if let Some(register) = self.registers.first_of(undisturbed).filter(|_| is_worth_saving || cheap.is_empty()) {
            return Some(register);
        }
        // Each is wanted for something else before the end, so the one that lasts for the next few uses will do.
        let pool = if cheap.is_empty() { free } else { cheap };
        let mut lasting = pool;
        let mut reach = self.liveness.next_use(value, start + 1).map_or(end, |next| end.min(next + 1));
        loop {
            let left = pool.difference(blocked_until(reach));
            if left.is_empty() || reach == end {
                return first_of(lasting);
            }
            lasting = left;
            reach = end.min(start + 4 * (reach - start) + 1);
        }
    }

    /// A register for a value, among `allowed`. What it holds is evicted before the instruction `inst`.
    pub fn take(&mut self, inst: u32, value: VReg, allowed: RegSet, lifetime: Range<u32>, near: Option<PReg>) -> PReg {
        let allowed = allowed.in_class(value.class());
        let free = allowed.difference(self.occupied.difference(self.idle_constants()));
        let register = self.best_free(value, free, lifetime.start, lifetime.end, near).unwrap_or_else(|| {
            let costs = allowed.iter().map(|register| (self.eviction_cost(register, 2 * inst + 1).to_bits(), register));
            costs.min().expect("no instruction has as many operands as there are registers").1
        });
        if self.occupied.contains(register) {
            self.evict(inst, register);
        }
        register
    }
}
