//! Whether and how to unroll a loop: by its hints, or else by its size and trip count.

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::{conditional_branch, terminator_of};
use sloyd_analysis::{Analyses, MemIntrinsic, branch_weights};
use sloyd_ir::{Block, Function, Inst, Loop, Loops};
use sloyd_target::{Unrolling, unrolled_size};
use sloyd_transform::{ClonableLoop, LoopHints};

use super::{Exit, Method, Options, Plan, folding, peeling};

/// What all the copies of a fully unrolled loop together may cost, at `-O2` and at `-O3`.
const MAX_FULL_SIZE: [u64; 2] = [150, 300];
/// The same, where the source asks for unrolling.
const MAX_FORCED_SIZE: u64 = 16 << 10;
/// For `<partial>` and `<runtime>` on a target that has no preference.
const DEFAULT_PARTIAL_SIZE: u64 = 150;
/// A loop with only a bound on its trip count keeps its tests, so it must be short.
const MAX_UPPER_BOUND: u64 = 8;
const MAX_RUNTIME_FACTOR: u64 = 8;
/// The test and the branch, which go from each copy.
const OVERHEAD: u64 = 2;

/// What a loop's hints ask for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Request {
    Nothing,
    Never,
    Enable,
    Full,
    Count(u64),
}

impl Request {
    fn of(hints: LoopHints<'_>) -> Self {
        match hints.int("llvm.loop.unroll.count") {
            _ if hints.is_set("llvm.loop.unroll.disable") => Self::Never,
            Some(1) => Self::Never,
            Some(count @ 2..) => Self::Count(count),
            _ if hints.is_set("llvm.loop.unroll.full") => Self::Full,
            _ if hints.is_set("llvm.loop.unroll.enable") => Self::Enable,
            _ if hints.is_set("llvm.loop.disable_nonforced") => Self::Never,
            _ => Self::Nothing,
        }
    }
}

pub(super) fn is_forced(function: Function<'_>, loops: &Loops, of: Loop) -> bool {
    !matches!(Request::of(LoopHints::of(function, loops, of)), Request::Nothing | Request::Never)
}

/// A loop, with what is known of it.
pub(super) struct Candidate<'a> {
    pub function: Function<'a>,
    pub analyses: &'a Analyses,
    pub loops: &'a Loops,
    pub of: Loop,
    pub preheader: Block,
    pub latch: Block,
    pub hints: LoopHints<'a>,
    /// Of one iteration. More than the overhead.
    pub size: u64,
    is_innermost: bool,
    options: Options,
}

pub(super) fn plan(function: Function<'_>, analyses: &Analyses, options: Options, of: Loop) -> Option<Plan> {
    let loops = analyses.loops(&function);
    let hints = LoopHints::of(function, loops, of);
    let request = match (Request::of(hints), options.count) {
        (Request::Nothing, Some(1)) => Request::Never,
        (Request::Nothing, Some(count @ 2..)) if loops.is_innermost(of) => Request::Count(count),
        (request, _) => request,
    };
    let max_size = match request {
        Request::Never => return None,
        Request::Nothing if options.only_when_forced || analyses.prefers_small_code(function, loops.header(of)) => {
            return None;
        }
        Request::Nothing => MAX_FULL_SIZE[usize::from(options.is_aggressive)],
        _ => MAX_FORCED_SIZE,
    };
    let mut size = 0;
    for inst in loops.blocks(of).iter().flat_map(|&block| function.body.insts(block)) {
        size += u64::from(unrolled_size(function, inst));
        if size > max_size {
            return None;
        }
    }
    let candidate = Candidate {
        function,
        analyses,
        loops,
        of,
        preheader: loops.preheader(&function, of)?,
        latch: loops.latch(&function, of)?,
        hints,
        size: size.max(OVERHEAD + 1),
        is_innermost: !has_inner_cycle(function, loops.blocks(of)),
        options,
    };
    // The edge back from an inner loop's block has that loop's hints, and cannot take ours.
    if loops.innermost(candidate.latch) != Some(of) {
        return None;
    }
    let method = if request == Request::Nothing { candidate.by_cost(max_size) } else { candidate.by_request(request) }?;
    let target = ClonableLoop::new(function, loops, of)?;
    Some(Plan { target, method, hints: hints.id(), is_innermost: candidate.is_innermost })
}

/// Whether a block other than the header is entered from one that does not come before it.
fn has_inner_cycle(function: Function<'_>, blocks: &[Block]) -> bool {
    let mut earlier = FxHashSet::default();
    blocks.windows(2).any(|pair| {
        earlier.insert(pair[0]);
        function.predecessors(pair[1]).any(|from| !earlier.contains(&from))
    })
}

impl Candidate<'_> {
    pub fn insts(&self) -> impl Iterator<Item = Inst> {
        self.loops.blocks(self.of).iter().flat_map(|&block| self.function.body.insts(block))
    }

    fn size_of_copies(&self, copies: u64) -> u64 {
        (self.size - OVERHEAD).saturating_mul(copies).saturating_add(OVERHEAD)
    }

    fn copies_within(&self, size: u64) -> u64 {
        size.saturating_sub(OVERHEAD) / (self.size - OVERHEAD)
    }

    fn exit_at(&self, block: Block) -> Option<Exit> {
        let (_, [mut inside, mut outside]) = conditional_branch(&self.function, block)?;
        if !self.loops.contains(self.of, inside) {
            std::mem::swap(&mut inside, &mut outside);
        }
        // An exit of an inner loop is passed more than once in an iteration.
        if self.loops.innermost(block) == Some(self.of) { Some(Exit { block, inside, outside }) } else { None }
    }

    /// The exit with the least constant count, and that count.
    fn counted_exit(&self) -> Option<(Exit, u64)> {
        self.analyses.with_scev(self.function, |scev| {
            let exiting = scev.exiting_blocks(self.of);
            let counted = exiting.iter().filter_map(|&block| {
                let count = scev.constant_exit_count(self.of, block)?;
                Some((self.exit_at(block)?, count.to_u64().filter(|&count| count < u64::MAX)?))
            });
            counted.min_by_key(|&(_, count)| count)
        })
    }

    fn max_count(&self) -> Option<u64> {
        self.analyses.with_scev(self.function, |scev| scev.max_backedge_taken_count(self.of)?.to_u64())
    }

    fn allows_full(&self, count: u64) -> bool {
        self.options.max_full_count.is_none_or(|most| count < most)
    }

    fn by_request(&self, request: Request) -> Option<Method> {
        let most = self.copies_within(MAX_FORCED_SIZE);
        let limit = if let Request::Count(factor) = request { factor.min(most) } else { most };
        let counted = self.counted_exit();
        if let Some((exit, count)) = counted
            && count < limit
        {
            return Some(Method::Full { count, exit: Some(exit) });
        }
        if self.options.only_full {
            return None;
        }
        if let Some(count) = self.max_count()
            && count < limit
            && (count < MAX_UPPER_BOUND || request != Request::Enable)
        {
            return Some(Method::Full { count, exit: None });
        }
        let factor = match request {
            Request::Count(factor) if factor <= most => factor,
            Request::Enable if most >= 2 => 1 << most.min(MAX_RUNTIME_FACTOR).ilog2(),
            _ => return None,
        };
        let with_remainder = if counted.is_none() { self.with_remainder(factor, true) } else { None };
        Some(with_remainder.unwrap_or(Method::Partial { factor, exit: counted }))
    }

    fn by_cost(&self, max_size: u64) -> Option<Method> {
        let target = Unrolling::of(self.function);
        let counted = self.counted_exit();
        if let Some((exit, count)) = counted
            && self.allows_full(count)
            && self.pays_in_full(count, max_size)
        {
            return Some(Method::Full { count, exit: Some(exit) });
        }
        if self.options.upper_bound.unwrap_or(target.by_upper_bound && !self.options.only_full)
            && counted.is_none()
            && let Some(count) = self.max_count()
            && count < MAX_UPPER_BOUND
            && self.allows_full(count)
            && self.pays_in_full(count, max_size)
        {
            return Some(Method::Full { count, exit: None });
        }
        if !self.is_innermost {
            return None;
        }
        if self.options.peeling != Some(false)
            && let Some(method) = peeling::plan(self, max_size)
        {
            return Some(method);
        }
        if self.options.only_full { None } else { self.in_part(target, counted) }
    }

    fn pays_in_full(&self, count: u64, max_size: u64) -> bool {
        self.size_of_copies(count + 1) < max_size || self.is_innermost && folding::pays(self, count + 1, max_size)
    }

    fn in_part(&self, target: Unrolling, counted: Option<(Exit, u64)>) -> Option<Method> {
        let wanted = if counted.is_some() { self.options.partial } else { self.options.runtime };
        let max_size = match (wanted, target.partial_size) {
            (Some(false), _) | (None, 0) => return None,
            (Some(true), 0) => DEFAULT_PARTIAL_SIZE,
            (_, size) => size,
        };
        let most = self.copies_within(max_size);
        if most < 2 || wanted.is_none() && self.insts().any(|inst| self.is_real_call(inst)) {
            return None;
        }
        let power = 1 << most.min(MAX_RUNTIME_FACTOR).ilog2();
        if let Some((_, count)) = counted {
            let trips = count + 1;
            let factor = (2..=most.min(trips / 2)).rev().find(|&factor| trips.is_multiple_of(factor)).unwrap_or(power);
            return if factor < trips { Some(Method::Partial { factor, exit: counted }) } else { None };
        }
        // The vectorizer has interleaved its loops as far as pays.
        if self.hints.is_set("llvm.loop.isvectorized")
            || self.loops.exits(&self.function, self.of).count() > 1
            || self.max_count().is_some_and(|count| count < MAX_UPPER_BOUND)
            || self.is_short_by_profile()
        {
            return None;
        }
        self.with_remainder(power, false)
    }

    fn is_real_call(&self, inst: Inst) -> bool {
        let function = self.function;
        function[inst].opcode.is_call() && function.intrinsic(inst).is_none()
            || MemIntrinsic::of(function, inst).is_some_and(|call| !call.length.is_const())
    }

    fn is_short_by_profile(&self) -> bool {
        let Some((_, targets)) = conditional_branch(&self.function, self.latch) else { return false };
        let Some(weights) = branch_weights(self.function, terminator_of(&self.function, self.latch)) else {
            return false;
        };
        let back = usize::from(targets[1] == self.loops.header(self.of));
        weights[back] < 4 * weights[1 - back]
    }

    fn with_remainder(&self, factor: u64, is_forced: bool) -> Option<Method> {
        if self.hints.is_set("llvm.loop.unroll.runtime.disable") {
            return None;
        }
        let exit = self.exit_at(self.latch)?;
        self.analyses.with_scev(self.function, |scev| {
            let count = scev.exit_count(self.of, self.latch)?.exact?;
            let holds_factor = factor.ilog2() < scev.width(count);
            if holds_factor { Some(Method::Runtime { factor, exit, count, is_forced }) } else { None }
        })
    }
}
