//! Direction vectors for the accesses of a loop and of one inside it.
//!
//! Two addresses with the same steps meet where `outer step * x + inner step * y` is about their distance. The larger step
//! leaves few choices for its variable, given the trip count of the other loop, and each is then solved exactly.
//!
//! ```text
//! a[j][i] = a[j - 1][i + 1]       with i outside: the store comes later in i and earlier in j, (>, <)
//! ```

use std::cmp::Ordering;

use sloyd_ir::{Inst, Loop, Opcode, Predicate};

use super::{LoopAliases, MAX_BYTES, access_size, meetings};
use crate::scev::{ScalarEvolution, Scev};

const CACHE_LINE: u64 = 64;
/// With more choices for the larger step's variable, any direction is taken to be possible.
const MAX_CHOICES: i64 = 4;

/// A set of pairs: how the first access's iteration of the outer loop compares with the second's, and that of the inner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Directions(u16);

impl Directions {
    pub const NONE: Self = Self(0);
    const ALL: Self = Self(0x1ff);

    fn bit(outer: Ordering, inner: Ordering) -> u16 {
        1 << (3 * (outer as i32 + 1) + inner as i32 + 1)
    }

    /// For these ranges of differences between the iterations.
    fn of_ranges([outer, inner]: [(i64, i64); 2]) -> Self {
        let signs = |(least, greatest): (i64, i64)| (least.signum()..=greatest.signum()).map(|sign| sign.cmp(&0));
        Self(signs(outer).flat_map(|x| signs(inner).map(move |y| Self::bit(x, y))).sum())
    }

    pub fn has(self, outer: Ordering, inner: Ordering) -> bool {
        self.0 & Self::bit(outer, inner) != 0
    }

    pub fn has_outer(self, outer: Ordering) -> bool {
        [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter().any(|inner| self.has(outer, inner))
    }
}

/// An address as `start + outer step * x + inner step * y`.
#[derive(Clone, Copy)]
struct Subscripts {
    start: Scev,
    steps: [Scev; 2],
}

#[derive(Clone, Copy)]
pub struct NestAccess {
    pub inst: Inst,
    pub is_store: bool,
    size: i64,
    /// The outer loop, and the inner one if the access lies in any.
    loops: [Option<Loop>; 2],
    subscripts: Option<Subscripts>,
}

impl NestAccess {
    /// For a load or a store in `outer`, and in `inner` if that is given. None if it has no plain size.
    pub fn new(scev: &mut ScalarEvolution<'_>, outer: Loop, inner: Option<Loop>, inst: Inst) -> Option<Self> {
        let function = scev.facts.function;
        let address = scev.of(function.accessed_pointer(inst)?);
        Some(Self {
            inst,
            is_store: function[inst].opcode == Opcode::Store,
            size: access_size(function, inst)?,
            loops: [Some(outer), inner],
            subscripts: address.and_then(|address| subscripts(scev, outer, inner, address)),
        })
    }

    /// The bytes by which it moves in an iteration of the outer loop, at level 0, or of the inner, if that is a constant.
    pub fn step(&self, scev: &ScalarEvolution<'_>, level: usize) -> Option<i64> {
        let step = scev.as_constant(self.subscripts?.steps[level])?.to_i64()?;
        if step.unsigned_abs() < MAX_BYTES as u64 { Some(step) } else { None }
    }

    pub fn is_in_inner_loop(&self) -> bool {
        self.loops[1].is_some()
    }

    pub fn is_consecutive(&self, scev: &ScalarEvolution<'_>, level: usize) -> bool {
        self.step(scev, level).is_some_and(|step| step.abs() == self.size)
    }

    /// Whether a nest with these accesses would touch fewer cache lines with its two loops exchanged.
    pub fn favour_interchange<'a>(
        scev: &ScalarEvolution<'_>,
        accesses: impl Iterator<Item = &'a Self> + Clone,
    ) -> bool {
        let fresh_bytes = |level: usize| -> u64 {
            let step = |access: &Self| access.step(scev, level).map_or(CACHE_LINE, i64::unsigned_abs);
            accesses.clone().map(|access| step(access).min(CACHE_LINE)).sum()
        };
        fresh_bytes(0) + CACHE_LINE / 2 <= fresh_bytes(1)
    }

    /// The directions in which the two may touch the same bytes, if one of them is a store.
    pub fn directions(&self, other: &Self, scev: &mut ScalarEvolution<'_>, aliases: &LoopAliases<'_>) -> Directions {
        if !self.is_store && !other.is_store || !aliases.may_overlap(self.inst, other.inst) {
            return Directions::NONE;
        }
        let (Some(own), Some(others)) = (self.subscripts, other.subscripts) else { return Directions::ALL };
        if (0..2).any(|level| !scev.are_equal(own.steps[level], others.steps[level])) {
            return Directions::ALL;
        }
        let found = match [0, 1].map(|level| self.step(scev, level)) {
            [Some(outer), Some(inner)] => self.with_constant_steps(other, scev, [outer, inner]),
            [Some(_), None] => self.with_symbolic_step(other, scev, 1),
            [None, Some(_)] => self.with_symbolic_step(other, scev, 0),
            [None, None] => None,
        };
        found.unwrap_or(Directions::ALL)
    }

    /// A bound on the difference between the two accesses' iterations at a level.
    fn reach(&self, other: &Self, scev: &mut ScalarEvolution<'_>, level: usize) -> i64 {
        let mut last = |of: Loop| scev.max_backedge_taken_count(of)?.to_u64().filter(|&count| count < MAX_BYTES as u64);
        let loops = [self.loops[level], other.loops[level]].into_iter().flatten();
        loops.map(|of| last(of).map_or(i64::MAX, |count| count as i64)).max().unwrap_or(0)
    }

    fn with_constant_steps(&self, other: &Self, scev: &mut ScalarEvolution<'_>, steps: [i64; 2]) -> Option<Directions> {
        let offset = scev.distance(other.subscripts?.start, self.subscripts?.start)?.to_i64()?;
        if offset.unsigned_abs() >= MAX_BYTES as u64 {
            return None;
        }
        let large = usize::from(steps[1].abs() > steps[0].abs());
        let small = 1 - large;
        let reach = self.reach(other, scev, small);
        let span = steps[small].abs().checked_mul(reach).filter(|&span| span < MAX_BYTES * MAX_BYTES)?;
        let solve = |step: i64, offset: i64, sizes: [i64; 2]| match step {
            0 if -sizes[1] < offset && offset < sizes[0] => Some((-1, 1)),
            0 => None,
            _ => meetings(step, offset, sizes),
        };
        let Some((least, greatest)) = solve(steps[large], offset - span, [self.size, other.size + 2 * span]) else {
            return Some(Directions::NONE);
        };
        if greatest - least > MAX_CHOICES {
            return None;
        }
        let mut found = Directions::NONE;
        for choice in least..=greatest {
            let Some((low, high)) = solve(steps[small], offset - choice * steps[large], [self.size, other.size]) else {
                continue;
            };
            let mut ranges = [(choice, choice); 2];
            ranges[small] = if steps[small] == 0 { (low, high) } else { (low.max(-reach), high.min(reach)) };
            if ranges[small].0 <= ranges[small].1 {
                found.0 |= Directions::of_ranges(ranges).0;
            }
        }
        Some(found)
    }

    /// For rows whose length is a variable, if the loop with the constant step stays within one: `a[j * n + i]`, `i < n`.
    fn with_symbolic_step(&self, other: &Self, scev: &mut ScalarEvolution<'_>, large: usize) -> Option<Directions> {
        let small = 1 - large;
        let (own, others) = (self.subscripts?, other.subscripts?);
        let (step, of) = (self.step(scev, small)?, self.loops[small]?);
        if step < self.size.max(other.size) || other.loops[small] != Some(of) {
            return None;
        }
        let row = own.steps[large];
        let last = scev.backedge_taken_count(of)?;
        let entry = scev.entry(self.loops[0]?)?;
        let (scale, length) = scev.scale_of(row);
        let [last, length] = scev.widen_to_match(last, length);
        let count = scev.plus(last, 1);
        let is_small =
            scev.bounds_at(length, entry).greatest(false).active_bits() + scale.active_bits() < scale.width();
        let fits = match scev.are_equal(count, length) {
            // A row that the loop walks from end to end lies in one object, so its size does not wrap.
            true => is_small || scale.to_i64() == Some(step),
            false => is_small && scev.is_known(Predicate::Ult, last, length, entry),
        };
        if scale.to_i64()? < step || !scev.is_invariant(last, self.loops[0]?) || !fits {
            return None;
        }
        for rows in -1..=1 {
            let count = scev.number(row, rows);
            let distance = scev.mul(&[row, count]);
            let moved = scev.add(&[own.start, distance]);
            if scev.are_equal(moved, others.start) {
                let mut ranges = [(0, 0); 2];
                ranges[large] = (rows, rows);
                return Some(Directions::of_ranges(ranges));
            }
        }
        None
    }
}

fn subscripts(
    scev: &mut ScalarEvolution<'_>,
    outer: Loop,
    inner: Option<Loop>,
    mut address: Scev,
) -> Option<Subscripts> {
    let mut steps = [scev.number(address, 0); 2];
    for (level, of) in [(1, inner), (0, Some(outer))] {
        if let Some(rec) = of.and_then(|of| scev.as_affine_in(address, of)) {
            (address, steps[level]) = (rec.start, rec.step);
        }
    }
    let is_fixed = steps.into_iter().chain([address]).all(|part| scev.is_invariant(part, outer));
    if is_fixed { Some(Subscripts { start: address, steps }) } else { None }
}
