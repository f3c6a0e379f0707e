//! The plan: a home register for each web that crosses a block or a call and finds one free throughout.

use super::Registers;
use super::liveness::{Interval, Liveness};
use super::occupancy::Occupancy;
use super::webs::Webs;
use crate::mir::{MachineFunction, PReg, RegSet, VReg};

/// What saving and restoring one more register costs, against a spill or a reload that runs once for each run.
pub const SAVE_COST: f32 = 0.6;

pub struct Plan {
    /// By web.
    pub homes: Vec<Option<PReg>>,
    /// By web, the weight of its definitions that are not phis.
    pub change_weights: Vec<f32>,
    /// By web, whether the plan has found no room for it.
    pub is_homeless: Vec<bool>,
    /// The homes of the webs that are live at each position.
    pub homed: Occupancy,
    /// The registers that instructions name or clobber.
    pub named: Occupancy,
    /// By instruction, the weight of the calls before it.
    call_sums: Vec<f64>,
    /// The saved registers that are used so far, and so cost nothing more.
    pub opened: RegSet,
}

#[derive(Clone, Copy, Default)]
struct Candidate {
    weight: f32,
    is_global: bool,
    /// A fixed register, and the weight of the value that asks for it.
    hint: Option<(PReg, f32)>,
}

/// Low registers have the shortest instructions, but the very first is best left to short-lived values.
pub fn for_long_life(set: RegSet) -> Option<PReg> {
    set.iter().find(|register| register.number() > 0).or(set.first())
}

impl Plan {
    pub fn new<I>(
        machine: &MachineFunction<I>,
        liveness: &Liveness,
        webs: &Webs,
        registers: Registers,
        optimizes: bool,
    ) -> Self {
        let positions = 2 * machine.insts.len();
        let mut named = vec![RegSet::EMPTY; positions];
        let mut call_sums = Vec::with_capacity(machine.insts.len() + 1);
        let mut sum = 0.0;
        for (index, inst) in machine.insts.iter().enumerate() {
            named[2 * index + 1] = inst.clobbers;
            for operand in machine.operands_of(inst) {
                let set = &mut named[2 * index + usize::from(operand.is_def)];
                *set = operand.fixed().map_or(*set, |register| set.with(register));
            }
            call_sums.push(sum);
            if inst.clobbers.len() > registers.usable.len() / 3 {
                sum += f64::from(liveness.weights[liveness.block_of[index] as usize]);
            }
        }
        call_sums.push(sum);
        let homed = if optimizes { Occupancy::new(vec![RegSet::EMPTY; positions]) } else { Occupancy::NONE };
        let named = Occupancy::new(named);
        let mut plan = Self {
            homes: vec![None; machine.vregs.len()],
            change_weights: Vec::new(),
            is_homeless: vec![false; machine.vregs.len()],
            homed,
            named,
            call_sums,
            opened: RegSet::EMPTY,
        };
        if optimizes {
            plan.assign(machine, liveness, webs, registers);
        }
        plan
    }

    /// The weight of the calls that a value is live across, if it is live from `start` up to `end`.
    pub fn calls_across(&self, start: u32, end: u32) -> f32 {
        let (first, last) = (start.div_ceil(2) as usize, end as usize / 2);
        if first < last { (self.call_sums[last] - self.call_sums[first]) as f32 } else { 0.0 }
    }

    /// The registers that instructions take while a value is live, but for those that define it and use it last.
    pub fn named_during(&self, start: u32, end: u32) -> RegSet {
        self.named.during(start + start % 2, end - end % 2)
    }

    fn assign<I>(&mut self, machine: &MachineFunction<I>, liveness: &Liveness, webs: &Webs, registers: Registers) {
        let mut candidates = vec![Candidate::default(); machine.vregs.len()];
        self.change_weights.resize(machine.vregs.len(), 0.0);
        for value in machine.all_vregs().filter(|&value| !machine.is_constant(value)) {
            let (life, web) = (liveness.of(value), webs.of(value));
            let candidate = &mut candidates[web.index()];
            candidate.weight += liveness.weight(value);
            candidate.is_global |= life.is_global || self.calls_across(life.hull.start, life.hull.end) > 0.0;
            let weight = liveness.weights[life.block as usize];
            self.change_weights[web.index()] += if life.is_param { 0.0 } else { weight };
            if let Some(register) = webs.hints[value.index()].or(webs.hints[webs.leaders[value.index()].index()])
                && candidate.hint.is_none_or(|(_, other)| weight > other)
            {
                candidate.hint = Some((register, weight));
            }
        }
        let mut order = Vec::new();
        for web in machine.all_vregs().filter(|web| candidates[web.index()].is_global) {
            let length: u32 = webs.intervals(liveness, web).iter().map(|interval| interval.end - interval.start).sum();
            order.push((candidates[web.index()].weight / (length as f32 + 50.0).sqrt(), web));
        }
        order.sort_unstable_by_key(|&(priority, web)| (std::cmp::Reverse(priority.to_bits()), web));
        // A parameter need not move if heavier webs keep out of the register in which it arrives.
        let mut arrivals = Vec::new();
        for parameter in machine.operands_of(&machine.insts[0]).iter().filter(|operand| operand.is_def) {
            arrivals.extend(parameter.fixed().map(|register| (webs.of(parameter.reg), register)));
        }
        for (_, web) in order {
            arrivals.retain(|&(other, _)| other != web);
            let intervals = webs.intervals(liveness, web);
            let leader = webs.of(webs.leaders[web.index()]);
            let hints = [self.homes[leader.index()], candidates[web.index()].hint.map(|(register, _)| register)];
            let usable = Registers { usable: registers.usable.in_class(web.class()), ..registers };
            let mut wished = RegSet::EMPTY;
            for &(other, register) in &arrivals {
                let theirs = webs.intervals(liveness, other);
                let next = theirs.get(theirs.partition_point(|interval| interval.end <= intervals[0].start));
                if next.is_some_and(|next| next.start < intervals[intervals.len() - 1].end) {
                    wished = wished.with(register);
                }
            }
            if let Some(home) = self.choose(intervals, usable, candidates[web.index()].weight, hints, wished) {
                self.homes[web.index()] = Some(home);
                self.opened = self.opened.union(RegSet::of(&[home]).intersection(registers.saved));
                intervals.iter().for_each(|&interval| self.homed.add(interval, home));
            } else {
                self.is_homeless[web.index()] = true;
            }
        }
    }

    fn choose(
        &self,
        intervals: &[Interval],
        registers: Registers,
        weight: f32,
        hints: [Option<PReg>; 2],
        wished: RegSet,
    ) -> Option<PReg> {
        let (mut free, mut named, mut calls) = (registers.usable, RegSet::EMPTY, 0.0);
        for &Interval { start, end } in intervals {
            free = free.difference(self.homed.during(start, end));
            if free.is_empty() {
                return None;
            }
            named = named.union(self.named_during(start, end));
            calls += self.calls_across(start, end);
        }
        let (undisturbed, unopened) = (free.difference(named), registers.saved.difference(self.opened));
        let hinted = |set: RegSet| hints.into_iter().flatten().find(|&hint| set.contains(hint));
        let best_of = |set: RegSet| {
            let unsaved = set.difference(registers.saved);
            hinted(set).or(for_long_life(unsaved.difference(wished))).or(for_long_life(unsaved))
        };
        let cheap = undisturbed.difference(unopened);
        if let Some(home) = best_of(cheap) {
            return Some(home);
        }
        // It can also step aside for each call, at the cost of a store and a load.
        let disturbed = best_of(free.difference(registers.saved));
        if calls == 0.0 && disturbed.is_some() && cheap.is_empty() && weight < SAVE_COST {
            return disturbed;
        }
        let spill_cost = weight.min(2.0 * calls);
        let is_worth_saving = calls == 0.0 || spill_cost > SAVE_COST * 0.1;
        if let Some(home) = registers.first_of(if cheap.is_empty() && is_worth_saving { undisturbed } else { cheap }) {
            return Some(home);
        }
        disturbed.filter(|_| 6.0 * calls < weight)
    }

    pub fn home(&self, webs: &Webs, value: VReg) -> Option<PReg> {
        self.homes[webs.of(value).index()]
    }
}
