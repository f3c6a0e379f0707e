//! Which registers are spoken for at each position, with the union over any interval in logarithmic time.

use super::liveness::Interval;
use crate::mir::{PReg, RegSet};

/// How many entries of one level an entry of the next sums up.
const FAN_OUT: usize = 16;

pub struct Occupancy {
    levels: Vec<Vec<RegSet>>,
}

fn union(sets: &[RegSet]) -> RegSet {
    sets.iter().fold(RegSet::EMPTY, |all, &set| all.union(set))
}

impl Occupancy {
    /// No register is ever taken.
    pub const NONE: Self = Self { levels: Vec::new() };

    pub fn new(by_position: Vec<RegSet>) -> Self {
        let mut levels = vec![by_position];
        while let Some(last) = levels.last().filter(|last| last.len() > 2 * FAN_OUT) {
            levels.push(last.chunks(FAN_OUT).map(union).collect());
        }
        Self { levels }
    }

    pub fn add(&mut self, interval: Interval, register: PReg) {
        let (mut start, mut end) = (interval.start as usize, interval.end as usize);
        for level in &mut self.levels {
            level[start..end].iter_mut().for_each(|set| *set = set.with(register));
            (start, end) = (start / FAN_OUT, end.div_ceil(FAN_OUT));
        }
    }

    pub fn during(&self, start: u32, end: u32) -> RegSet {
        let (mut start, mut end, mut all) = (start as usize, end.max(start) as usize, RegSet::EMPTY);
        for level in &self.levels {
            if end - start <= 2 * FAN_OUT {
                return all.union(union(&level[start..end]));
            }
            let (inner_start, inner_end) = (start.div_ceil(FAN_OUT), end / FAN_OUT);
            all = all.union(union(&level[start..inner_start * FAN_OUT])).union(union(&level[inner_end * FAN_OUT..end]));
            (start, end) = (inner_start, inner_end);
        }
        all
    }
}
