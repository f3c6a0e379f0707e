//! The dependences of an innermost loop, by the strong SIV test on SCEVs.
//!
//! Accesses whose addresses keep a constant distance form a stream, and within one the distances are exact. Accesses
//! of different streams are apart by alias analysis, or by a run-time check. Any other pair depends both ways.
//!
//! ```text
//! a[i] = b[i - 1];       store b  ->  load b[i - 1], at distance 1
//! b[i] = c[i];           a, b and c are checked for overlap
//! ```

use sloyd_ir::{Function, Inst, Loop, MdKind, Opcode};

use super::overlap_checks::OverlapCheck;
use super::{LoopAliases, MAX_BYTES, access_size, meetings};
use crate::scev::{ScalarEvolution, Scev, ScevPredicate};

/// Addresses of the form `start + iteration * step`, and a constant. The step is zero for an invariant one.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    pub start: Scev,
    pub step: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct LoopAccess {
    pub inst: Inst,
    pub is_store: bool,
    pub size: i64,
    /// None for an address that is not affine with a constant step.
    pub stream: Option<usize>,
    /// From the stream's own addresses.
    pub offset: i64,
}

/// The access `to` must follow the access `from` of so many iterations before, or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependence {
    pub from: usize,
    pub to: usize,
    pub distance: u64,
    /// Whether the two are known to meet at this distance, and not merely feared to.
    pub is_exact: bool,
}

#[derive(Default)]
pub struct LoopDependences {
    /// In the order of the loop's blocks.
    pub accesses: Vec<LoopAccess>,
    pub streams: Vec<Stream>,
    pub dependences: Vec<Dependence>,
    pub(super) checks: Vec<OverlapCheck>,
}

impl LoopDependences {
    /// Finds the streams of these loads and stores. None if one has no plain size.
    pub fn of_accesses(
        scev: &mut ScalarEvolution<'_>,
        of: Loop,
        insts: &[Inst],
        predicates: &mut Vec<ScevPredicate>,
    ) -> Option<Self> {
        let function = scev.facts.function;
        let mut found = Self::default();
        for &inst in insts {
            let is_store = function[inst].opcode == Opcode::Store;
            let mut access = LoopAccess { inst, is_store, size: access_size(function, inst)?, stream: None, offset: 0 };
            let address = scev.of(function.accessed_pointer(inst)?);
            if let Some(own) = address.and_then(|address| stream_of(scev, of, address, predicates)) {
                (access.stream, access.offset) = found.join_stream(scev, own);
            }
            found.accesses.push(access);
        }
        Some(found)
    }

    fn join_stream(&mut self, scev: &mut ScalarEvolution<'_>, own: Stream) -> (Option<usize>, i64) {
        for (index, stream) in self.streams.iter().enumerate() {
            if stream.step == own.step
                && let Some(offset) = scev.distance(own.start, stream.start).and_then(|offset| offset.to_i64())
                && offset.unsigned_abs() < MAX_BYTES as u64
            {
                return (Some(index), offset);
            }
        }
        self.streams.push(own);
        (Some(self.streams.len() - 1), 0)
    }

    pub fn step_of(&self, access: usize) -> Option<i64> {
        Some(self.streams[self.accesses[access].stream?].step)
    }

    /// Tests all pairs. `parallel_groups` are the access groups that are promised to carry no dependence.
    pub fn test_pairs(&mut self, aliases: &LoopAliases<'_>, parallel_groups: &[sloyd_ir::Md]) {
        let function = aliases.aliases.function;
        let is_parallel = self.accesses.iter().all(|access| {
            let Some(own) = function.attachment(access.inst, MdKind::ACCESS_GROUP) else { return false };
            parallel_groups.iter().any(|&group| group == own || function.cx.md_fields(own).contains(&group))
        });
        for second in 0..self.accesses.len() {
            for first in 0..second {
                let [a, b] = [self.accesses[first], self.accesses[second]];
                if !a.is_store && !b.is_store {
                    continue;
                }
                if a.stream.is_some() && a.stream == b.stream {
                    self.test_in_stream(first, second);
                } else if !aliases.may_overlap(a.inst, b.inst) || self.spreads(function, first, second) {
                    continue;
                } else if is_parallel || !a.is_store && !aliases.may_flow(b.inst, a.inst) {
                    self.fear(first, second, 0);
                } else if !b.is_store && !aliases.may_flow(a.inst, b.inst) {
                    self.fear(second, first, 1);
                } else if self.can_check(function, first, second) {
                    self.check_at_run_time(first, second);
                } else {
                    self.fear(first, second, 0);
                    self.fear(second, first, 1);
                }
            }
        }
        self.order_checked_pairs();
    }

    /// Whether the store writes what the load reads from an invariant address, and so cannot change that: `a[i] = a[k]`.
    fn spreads(&self, function: Function<'_>, load: usize, store: usize) -> bool {
        let [a, b] = [self.accesses[load], self.accesses[store]];
        let is_aligned = |inst: Inst| function.access(inst).is_some_and(|own| own.align.bytes() >= a.size as u64);
        let is_only_store = self.accesses.iter().filter(|access| access.is_store).count() == 1;
        self.step_of(load) == Some(0)
            && b.is_store
            && is_only_store
            && function.operand(b.inst, 0) == a.inst
            && is_aligned(a.inst)
            && is_aligned(b.inst)
    }

    pub(super) fn fear(&mut self, from: usize, to: usize, distance: u64) {
        self.dependences.push(Dependence { from, to, distance, is_exact: false });
    }

    fn test_in_stream(&mut self, first: usize, second: usize) {
        let [a, b] = [self.accesses[first], self.accesses[second]];
        let offset = b.offset - a.offset;
        // The first access of iteration `i + k` meets the second of iteration `i`.
        let (least, greatest) = match self.step_of(first) {
            Some(0) if -b.size < offset && offset < a.size => (0, 1),
            Some(0) | None => return,
            Some(step) => match meetings(step, offset, [a.size, b.size]) {
                Some(range) => range,
                None => return,
            },
        };
        if least <= 0 {
            let distance = greatest.min(0).unsigned_abs();
            self.dependences.push(Dependence { from: first, to: second, distance, is_exact: least == greatest });
        }
        if greatest > 0 {
            let distance = least.max(1).unsigned_abs();
            self.dependences.push(Dependence { from: second, to: first, distance, is_exact: least == greatest });
        }
    }
}

fn stream_of(
    scev: &mut ScalarEvolution<'_>,
    of: Loop,
    address: Scev,
    predicates: &mut Vec<ScevPredicate>,
) -> Option<Stream> {
    if scev.is_invariant(address, of) {
        return Some(Stream { start: address, step: 0 });
    }
    let mut needed = predicates.clone();
    let rec = scev.predicated_affine(address, of, &mut needed)?;
    let step = scev.as_constant(rec.step)?.to_i64()?;
    if step.unsigned_abs() >= MAX_BYTES as u64 {
        return None;
    }
    *predicates = needed;
    Some(Stream { start: rec.start, step })
}
