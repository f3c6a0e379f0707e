//! Run-time checks that two streams of accesses are apart. Each is one unsigned comparison of their distance.
//!
//! Streams with one step keep their distance, and need only be apart within the iterations that run at once. If all the
//! accesses of one come first, and stay first, they may even start at the same address: `f(a, a, n)` passes. Streams
//! with different steps must be apart over the whole loop.

use sloyd_ir::{Function, Predicate};

use super::LoopDependences;
use crate::scev::{ScalarEvolution, Scev, ScevPredicate};

pub(super) struct OverlapCheck {
    streams: [usize; 2],
    /// The pairs of accesses that it is for, one of each stream.
    pairs: Vec<[usize; 2]>,
}

impl OverlapCheck {
    /// Whether in each pair the access of this stream comes first.
    fn leads(&self, side: usize) -> bool {
        self.pairs.iter().all(|pair| pair[side] < pair[1 - side])
    }
}

impl LoopDependences {
    pub fn check_count(&self) -> usize {
        self.checks.len()
    }

    pub(super) fn can_check(&self, function: Function<'_>, first: usize, second: usize) -> bool {
        // Addresses of different spaces may be different numbers for the same bytes.
        let space =
            |access: usize| function.accessed_pointer(self.accesses[access].inst).map(|at| function.type_of(at));
        self.step_of(first).is_some() && self.step_of(second).is_some() && space(first) == space(second)
    }

    pub(super) fn check_at_run_time(&mut self, first: usize, second: usize) {
        let mut pair = [first, second];
        pair.sort_by_key(|&access| self.accesses[access].stream);
        let streams = pair.map(|access| self.accesses[access].stream.expect("it can be checked"));
        match self.checks.iter_mut().find(|check| check.streams == streams) {
            Some(check) => check.pairs.push(pair),
            None => self.checks.push(OverlapCheck { streams, pairs: vec![pair] }),
        }
    }

    fn common_step(&self, check: &OverlapCheck) -> Option<i64> {
        let [first, second] = check.streams.map(|stream| self.streams[stream].step);
        if first == second && first != 0 { Some(first) } else { None }
    }

    /// A check that lets two streams overlap counts on the order of their accesses.
    pub(super) fn order_checked_pairs(&mut self) {
        let mut pairs: Vec<[usize; 2]> = Vec::new();
        for check in &self.checks {
            if self.common_step(check).is_some() && (check.leads(0) || check.leads(1)) {
                pairs.extend(&check.pairs);
            }
        }
        for [a, b] in pairs {
            self.fear(usize::min(a, b), usize::max(a, b), 0);
        }
    }

    /// The checks hold for no more iterations than this, since the lengths that they compute must not wrap.
    pub fn checked_iteration_limit(&self, scev: &ScalarEvolution<'_>) -> u64 {
        let mut limit = u64::MAX;
        for check in self.checks.iter().filter(|check| self.common_step(check).is_none()) {
            for stream in check.streams.map(|stream| self.streams[stream]) {
                let room = 1_u64 << (scev.width(stream.start).clamp(3, 64) - 3);
                limit = limit.min(room / stream.step.unsigned_abs().max(1));
            }
        }
        limit
    }

    /// What must hold for `width` iterations to run at once, in a loop whose last iteration has the number `last`.
    pub fn overlap_predicates(&self, scev: &mut ScalarEvolution<'_>, width: u64, last: Scev) -> Vec<ScevPredicate> {
        self.checks.iter().map(|check| self.overlap_predicate(scev, check, width, last)).collect()
    }

    fn overlap_predicate(
        &self,
        scev: &mut ScalarEvolution<'_>,
        check: &OverlapCheck,
        width: u64,
        last: Scev,
    ) -> ScevPredicate {
        // The first byte that each stream touches in the first iteration, and how many from there on.
        let [(mut a, a_span), (mut b, b_span)] = [0, 1].map(|side| {
            let accesses = check.pairs.iter().map(|pair| self.accesses[pair[side]]);
            let low = accesses.clone().map(|access| access.offset).min().expect("it has a pair");
            let high = accesses.map(|access| access.offset + access.size).max().expect("it has a pair");
            let start = scev.as_integer(self.streams[check.streams[side]].start);
            (scev.plus(start, low), high - low)
        });
        let Some(step) = self.common_step(check) else {
            let last = scev.resize(last, scev.width(a), false);
            let mut lengths = [a_span, b_span].map(|span| scev.number(last, span));
            for (side, low) in [&mut a, &mut b].into_iter().enumerate() {
                let step = self.streams[check.streams[side]].step;
                let stride = scev.number(last, step.abs());
                let travel = scev.mul(&[stride, last]);
                lengths[side] = scev.add(&[lengths[side], travel]);
                if step < 0 {
                    *low = scev.sub(*low, travel);
                }
            }
            return are_apart(scev, [a, b], lengths);
        };
        // The first stream in iteration `i + k` must miss the second in iteration `i`, for each `k` of this range.
        let reach = width as i64 - 1;
        let (least, greatest) = match (check.leads(0), check.leads(1)) {
            (true, _) => (1, reach),
            (_, true) => (-reach, -1),
            _ => (-reach, reach),
        };
        let low = scev.plus(a, (least * step).min(greatest * step));
        let lengths = [a_span + (greatest - least) * step.abs(), b_span].map(|length| scev.number(a, length));
        are_apart(scev, [low, b], lengths)
    }
}

/// Two intervals on the circle of addresses meet if the second starts in `(first - second length, first + first length)`.
fn are_apart(scev: &mut ScalarEvolution<'_>, [a, b]: [Scev; 2], [a_length, b_length]: [Scev; 2]) -> ScevPredicate {
    let distance = scev.sub(b, a);
    let margin = scev.plus(b_length, -1);
    let left = scev.add(&[distance, margin]);
    let right = scev.add(&[a_length, margin]);
    ScevPredicate { predicate: Predicate::Uge, left, right }
}
