//! Live ranges, by exploring the paths from each use of a value back to its definition.
//!
//! That takes as long as the live ranges are large, which in a huge function may be quadratic. Past a budget, a value is
//! taken to be live from its definition to the end of the last cycle that uses it.

use std::ops::Range;

use crate::mir::{MachineFunction, VReg, part};

/// How many blocks may be explored, for each instruction of the function.
const BUDGET_PER_INST: usize = 64;
/// What an instruction costs by its size alone, as a frequency.
pub const SIZE_COST: f32 = 0.1;

/// Positions from `start` up to `end`. Instruction `i` reads at `2 * i` and writes at `2 * i + 1`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Life {
    /// From its definition to the end of its last interval.
    pub hull: Interval,
    pub block: u32,
    /// Whether it is a parameter, or is used outside its block.
    pub is_global: bool,
    pub is_param: bool,
    first_use: u32,
    first_interval: u32,
    interval_count: u32,
}

pub struct Liveness {
    /// By value, and one more.
    lives: Vec<Life>,
    /// Of the values that have several.
    intervals: Vec<Interval>,
    /// The positions of each value's uses, in order. Of a constant, only those that could share a register.
    uses: Vec<u32>,
    /// The sum of the weights of all the uses before each.
    sums: Vec<f64>,
    pub block_of: Vec<u32>,
    /// By block: its frequency, and a little for size.
    pub weights: Vec<f32>,
}

/// Calls `visit` with each use in the function, in order, and its instruction.
fn for_each_use<I>(machine: &MachineFunction<I>, mut visit: impl FnMut(VReg, u32)) {
    for block in &machine.blocks {
        for index in block.insts.clone() {
            let mut is_tied = false;
            for operand in machine.operands_of(&machine.insts[index as usize]) {
                let is_consumed = std::mem::replace(&mut is_tied, operand.is_tied()) || operand.fixed().is_some();
                let is_made_in_place = is_consumed && machine.is_constant(operand.reg);
                if !operand.is_def && !is_made_in_place {
                    visit(operand.reg, index);
                }
            }
        }
        for &argument in machine.arguments_of(block).iter().filter(|&&argument| !machine.is_constant(argument)) {
            visit(argument, block.insts.end - 1);
        }
    }
}

impl Liveness {
    pub fn new<I>(machine: &MachineFunction<I>) -> Self {
        let count = machine.vregs.len();
        let mut lives = vec![Life::default(); count + 1];
        let mut block_of = Vec::with_capacity(machine.insts.len());
        for (number, block) in (0..).zip(&machine.blocks) {
            block_of.resize(block.insts.end as usize, number);
            let mut define = |reg: VReg, start: u32, is_param: bool| {
                let hull = Interval { start, end: start + 1 };
                lives[reg.index()] = Life { hull, block: number, is_global: is_param, is_param, ..Life::default() };
            };
            for &param in machine.params_of(block) {
                define(param, 2 * block.insts.start, true);
            }
            for index in block.insts.clone() {
                for operand in
                    machine.operands_of(&machine.insts[index as usize]).iter().filter(|operand| operand.is_def)
                {
                    define(operand.reg, 2 * index + 1, false);
                }
            }
        }
        let mut counts = vec![0_u32; count + 1];
        for_each_use(machine, |reg, inst| {
            let life = &mut lives[reg.index()];
            counts[reg.index()] += 1;
            life.hull.end = life.hull.end.max(2 * inst + 1);
            life.is_global |= life.block != block_of[inst as usize];
        });
        let mut total = 0;
        for (life, count) in lives.iter_mut().zip(&mut counts) {
            life.first_use = total;
            total += std::mem::replace(count, total);
        }
        let mut uses = vec![0; total as usize];
        for_each_use(machine, |reg, inst| {
            uses[counts[reg.index()] as usize] = 2 * inst;
            counts[reg.index()] += 1;
        });
        let weights: Vec<f32> = machine.blocks.iter().map(|block| block.frequency.min(1e7) + SIZE_COST).collect();
        let mut sums = Vec::with_capacity(uses.len() + 1);
        sums.push(0.0);
        sums.extend(uses.iter().scan(0.0, |sum, &position| {
            *sum += f64::from(weights[block_of[position as usize / 2] as usize]);
            Some(*sum)
        }));
        let mut liveness = Self { lives, intervals: Vec::new(), uses, sums, block_of, weights };
        if machine.blocks.len() > 1 {
            liveness.explore(machine);
        }
        liveness
    }

    fn explore<I>(&mut self, machine: &MachineFunction<I>) {
        // For each block, the last value that was found live in it, and where that ends there.
        let mut marks = vec![(u32::MAX, 0); machine.blocks.len()];
        let (mut touched, mut cycle_ends) = (Vec::new(), Vec::new());
        let mut budget = BUDGET_PER_INST * machine.insts.len() + (1 << 16);
        for value in 0..machine.vregs.len() {
            let life = self.lives[value];
            if !life.is_global || machine.vregs[value].constant.is_some() {
                continue;
            }
            if budget == 0 {
                if cycle_ends.is_empty() {
                    cycle_ends = ends_of_cycles(machine);
                }
                self.lives[value].hull.end = cycle_ends[self.block_of[(life.hull.end as usize - 1) / 2] as usize];
                continue;
            }
            let mut reach = |block: u32, end: u32, touched: &mut Vec<u32>| {
                let mark = &mut marks[block as usize];
                if mark.0 != value as u32 {
                    *mark = (value as u32, 0);
                    touched.push(block);
                }
                mark.1 = mark.1.max(end);
            };
            touched.clear();
            reach(life.block, life.hull.start + 1, &mut touched);
            for &position in self.uses_of(value) {
                reach(self.block_of[position as usize / 2], position + 1, &mut touched);
            }
            // The first is the block that defines it, and it is live into all the others.
            let mut next = 1;
            while let Some(&block) = touched.get(next) {
                next += 1;
                for predecessor in &machine.blocks[block as usize].predecessors {
                    reach(predecessor.index() as u32, 2 * machine.blocks[predecessor.index()].insts.end, &mut touched);
                }
            }
            budget = budget.saturating_sub(touched.len());
            touched.sort_unstable();
            let first = self.intervals.len();
            for &block in &touched {
                let start = life.hull.start.max(2 * machine.blocks[block as usize].insts.start);
                match self.intervals[first..].last_mut() {
                    Some(last) if last.end == start => last.end = marks[block as usize].1,
                    _ => self.intervals.push(Interval { start, end: marks[block as usize].1 }),
                }
            }
            let life = &mut self.lives[value];
            life.hull.end = self.intervals[self.intervals.len() - 1].end;
            if self.intervals.len() == first + 1 {
                self.intervals.pop();
            }
            (life.first_interval, life.interval_count) = (first as u32, (self.intervals.len() - first) as u32);
        }
    }

    pub fn of(&self, value: VReg) -> &Life {
        &self.lives[value.index()]
    }

    pub fn intervals(&self, value: VReg) -> &[Interval] {
        let life = self.of(value);
        match life.interval_count {
            0 => std::slice::from_ref(&life.hull),
            count => part(&self.intervals, &(life.first_interval..life.first_interval + count)),
        }
    }

    /// The end of the interval in which a value is live at a position, if it is.
    pub fn live_until(&self, value: VReg, position: u32) -> Option<u32> {
        let intervals = self.intervals(value);
        let interval = intervals.get(intervals.partition_point(|interval| interval.end <= position))?;
        (interval.start <= position).then_some(interval.end)
    }

    fn use_range(&self, value: usize) -> Range<u32> {
        self.lives[value].first_use..self.lives[value + 1].first_use
    }

    fn uses_of(&self, value: usize) -> &[u32] {
        part(&self.uses, &self.use_range(value))
    }

    /// The first use at a position or after it.
    pub fn next_use(&self, value: VReg, position: u32) -> Option<u32> {
        let uses = self.uses_of(value.index());
        uses.get(uses.partition_point(|&at| at < position)).copied()
    }

    /// The weight of a value's uses among these positions.
    pub fn use_weight(&self, value: VReg, positions: Range<u32>) -> f32 {
        let (first, uses) = (self.of(value).first_use as usize, self.uses_of(value.index()));
        let sum_before = |position: u32| self.sums[first + uses.partition_point(|&at| at < position)];
        (sum_before(positions.end) - sum_before(positions.start)) as f32
    }

    /// The weight of a value's definition and all its uses.
    pub fn weight(&self, value: VReg) -> f32 {
        let uses = self.use_range(value.index());
        (self.sums[uses.end as usize] - self.sums[uses.start as usize]) as f32
            + self.weights[self.of(value).block as usize]
    }
}

/// For each block, the position after the last one from which backward edges can lead to it or before it.
fn ends_of_cycles<I>(machine: &MachineFunction<I>) -> Vec<u32> {
    let mut last = 0;
    let mut lasts = Vec::with_capacity(machine.blocks.len());
    for (index, block) in machine.blocks.iter().enumerate() {
        last = block.predecessors.iter().map(|block| block.index()).fold(last.max(index), usize::max);
        lasts.push(last);
    }
    let mut ends = vec![0; lasts.len()];
    for index in (0..lasts.len()).rev() {
        ends[index] = if lasts[index] == index { 2 * machine.blocks[index].insts.end } else { ends[lasts[index]] };
    }
    ends
}
