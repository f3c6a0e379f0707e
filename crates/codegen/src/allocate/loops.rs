//! What is in registers at the start of a loop: the values that it uses most, and as many others as it has room for.

use super::homes::for_long_life;
use super::joins::{Candidate, Candidates};
use super::state::Walk;
use crate::mir::{PReg, RegClass, RegSet, VReg, part};

/// A block of a loop is hot if it runs this often for each run of the header.
const HOT: f32 = 0.25;
/// Once the walk's budget is spent, only so many instructions of a loop are searched for the values that it uses.
const SHORT_SCAN: usize = 64;

impl<I> Walk<'_, I> {
    /// `entering` is the weight of the edges into the loop.
    pub fn start_loop(&mut self, mut candidates: Candidates, entering: f32) {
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
}
