//! Coalescing. Values that a phi joins become one web if their live ranges do not overlap, the most frequent edges first.
//!
//! A value that lives in one block follows a leader instead: the result that takes over its register, and so on up to a web
//! or to a use in a fixed register.

use rustc_hash::FxHashMap;

use super::liveness::{Interval, Liveness};
use crate::mir::{MachineFunction, PReg, VReg};

/// A web stops growing at so many intervals, which bounds the time of a merge.
const MAX_INTERVALS: usize = 2048;

pub struct Webs {
    /// Each value's web, which is named by one of its values.
    roots: Vec<VReg>,
    /// Of the webs of several values.
    intervals: FxHashMap<VReg, Vec<Interval>>,
    pub leaders: Vec<VReg>,
    /// For each value, a register in which it is defined or used.
    pub hints: Vec<Option<PReg>>,
}

impl Webs {
    pub fn new<I>(machine: &MachineFunction<I>, liveness: &Liveness, optimizes: bool) -> Self {
        let all: Vec<VReg> = machine.all_vregs().collect();
        let mut webs =
            Self { hints: vec![None; all.len()], roots: all.clone(), intervals: FxHashMap::default(), leaders: all };
        let mut copies = Vec::new();
        for (block, &weight) in machine.blocks.iter().zip(&liveness.weights) {
            let params =
                block.successors.first().map_or(&[][..], |target| machine.params_of(&machine.blocks[target.index()]));
            for (&argument, &param) in machine.arguments_of(block).iter().zip(params) {
                if !machine.is_constant(argument) && argument != param {
                    webs.leaders[argument.index()] = param;
                    copies.push((weight, argument, param));
                }
            }
        }
        webs.follow_results(machine, liveness, &mut copies);
        if optimizes {
            copies.sort_by(|left, right| right.0.total_cmp(&left.0));
            for (_, first, second) in copies {
                webs.coalesce(liveness, first, second);
            }
            for value in machine.all_vregs() {
                webs.roots[value.index()] = webs.find(value);
            }
        }
        webs
    }

    fn follow_results<I>(
        &mut self,
        machine: &MachineFunction<I>,
        liveness: &Liveness,
        copies: &mut Vec<(f32, VReg, VReg)>,
    ) {
        for (index, inst) in machine.insts.iter().enumerate().rev() {
            let operands = machine.operands_of(inst);
            for operand in operands.iter().filter(|operand| operand.fixed().is_some()) {
                let hint = &mut self.hints[operand.reg.index()];
                *hint = if operand.is_def { hint.or(operand.fixed()) } else { operand.fixed() };
            }
            let Some((result, inputs)) =
                operands.split_first().filter(|(first, _)| first.is_def && first.fixed().is_none())
            else {
                continue;
            };
            let position = 2 * index as u32;
            let dies = |value: VReg| {
                value.class() == result.reg.class()
                    && !machine.is_constant(value)
                    && liveness.live_until(value, position) == Some(position + 1)
            };
            let candidates = if result.constraint == crate::mir::Constraint::Tied { &inputs[..1] } else { inputs };
            let dying = candidates.iter().filter(|input| !input.is_def && input.fixed().is_none() && dies(input.reg));
            // Of two that die, a phi is the likelier to be wanted in the same register again.
            let Some(input) = dying.map(|input| input.reg).min_by_key(|&value| !liveness.of(value).is_param) else {
                continue;
            };
            let leader = if liveness.of(result.reg).is_global { result.reg } else { self.leaders[result.reg.index()] };
            if result.is_tied() && liveness.of(leader).is_global {
                copies.push((liveness.weights[liveness.block_of[index] as usize] * 0.9, input, result.reg));
            }
            if self.leaders[input.index()] == input {
                self.leaders[input.index()] = leader;
            }
        }
    }

    fn find(&mut self, mut value: VReg) -> VReg {
        while self.roots[value.index()] != value {
            let parent = self.roots[value.index()];
            self.roots[value.index()] = self.roots[parent.index()];
            value = parent;
        }
        value
    }

    fn coalesce(&mut self, liveness: &Liveness, first: VReg, second: VReg) {
        let (mut small, mut large) = (self.find(first), self.find(second));
        if self.intervals(liveness, small).len() > self.intervals(liveness, large).len() {
            (small, large) = (large, small);
        }
        let (added, kept) = (self.intervals(liveness, small), self.intervals(liveness, large));
        let overlaps = |interval: &Interval| {
            kept.get(kept.partition_point(|other| other.end <= interval.start))
                .is_some_and(|other| other.start < interval.end)
        };
        if small == large || added.len() + kept.len() > MAX_INTERVALS || added.iter().any(overlaps) {
            return;
        }
        let added = self.intervals.remove(&small);
        let merged = self.intervals.entry(large).or_insert_with(|| liveness.intervals(large).to_vec());
        for &interval in added.as_deref().unwrap_or(liveness.intervals(small)) {
            let place = merged.partition_point(|other| other.end <= interval.start);
            let joins_before = place > 0 && merged[place - 1].end == interval.start;
            let joins_after = merged.get(place).is_some_and(|next| next.start == interval.end);
            match (joins_before, joins_after) {
                (true, true) => merged[place - 1].end = merged.remove(place).end,
                (true, false) => merged[place - 1].end = interval.end,
                (false, true) => merged[place].start = interval.start,
                (false, false) => merged.insert(place, interval),
            }
        }
        self.roots[small.index()] = large;
    }

    pub fn has_merged(&self) -> bool {
        !self.intervals.is_empty()
    }

    pub fn of(&self, value: VReg) -> VReg {
        self.roots[value.index()]
    }

    pub fn intervals<'a>(&'a self, liveness: &'a Liveness, web: VReg) -> &'a [Interval] {
        self.intervals.get(&web).map_or(liveness.intervals(web), |intervals| intervals)
    }
}
