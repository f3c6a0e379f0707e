//! `loop-unroll` and `loop-unroll-full`: a loop's body is written out several times.
//!
//! ```text
//! full        for (i = 0; i < 3; i++) f(i);      =>   f(0); f(1); f(2);
//! partial     for (i = 0; i < 100; i++) f(i);    =>   for (i = 0; i < 100; i += 2) { f(i); f(i + 1); }
//! run-time    for (i = 0; i < n; i++) f(i);      =>   the same up to n & ~1, and then the remainder
//! peeling     for (i = 0; i < n; i++) f(i == 0); =>   if (0 < n) { f(1); for (i = 1; i < n; i++) f(0); }
//! ```
//!
//! A round [decides](decide) on all loops, inner ones first, and then [edits](edit) them. A loop around one that is
//! edited waits for the next round. `loop-unroll-full` only unrolls fully, and peels.

mod decide;
mod edit;
mod folding;
mod peeling;

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::{inner_insts, terminator_of};
use sloyd_analysis::scev::Scev;
use sloyd_ir::{Block, Editor, Flags, Function, Inst, Md, Opcode, Value};
use sloyd_transform::{
    ClonableLoop, ScevExpander, Simplify, canonicalize_loops, erase_dead, fold_terminator, loop_location,
    merge_into_predecessor, prepare_for_cloning, remove_trivial_phis, remove_unreachable,
};

use crate::options::Made;
use crate::{Analyses, FunctionPass, Remark, RemarkKind, Report, Settings};

const MAX_ROUNDS: usize = 4;
/// What it may cost to compute a trip count, unless the source asks for unrolling.
const MAX_COUNT_COST: u32 = 8;

/// Where one is unset, the target decides.
#[derive(Clone, Copy, Default)]
struct Options {
    is_aggressive: bool,
    only_when_forced: bool,
    only_full: bool,
    partial: Option<bool>,
    runtime: Option<bool>,
    peeling: Option<bool>,
    upper_bound: Option<bool>,
    max_full_count: Option<u64>,
    count: Option<u64>,
}

struct LoopUnroll<'a> {
    name: &'static str,
    settings: &'a Settings,
    options: Options,
}

pub fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    Ok(Box::new(LoopUnroll { name: "loop-unroll", settings, options: parse(options, settings, false)? }))
}

pub fn make_full<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    Ok(Box::new(LoopUnroll { name: "loop-unroll-full", settings, options: parse(options, settings, true)? }))
}

fn parse(words: &[String], settings: &Settings, only_full: bool) -> Result<Options, String> {
    let mut options = Options { only_full, only_when_forced: !settings.tuning.unrolls_loops, ..Options::default() };
    options.count = settings.unroll_count.filter(|_| !only_full);
    for word in words {
        let unknown = || format!("unknown option '{word}'");
        if let Some(number) = word.strip_prefix("full-unroll-max=") {
            options.max_full_count = Some(number.parse().map_err(|_| format!("'{number}' is not a count"))?);
            continue;
        }
        let name = word.strip_prefix("no-").unwrap_or(word);
        let is_on = name == word;
        match name {
            "O0" | "O1" | "O2" | "O3" if is_on => options.is_aggressive = name == "O3",
            "only-when-forced" => options.only_when_forced = is_on,
            "peeling" => options.peeling = Some(is_on),
            "upperbound" => options.upper_bound = Some(is_on),
            "partial" if !only_full => options.partial = Some(is_on),
            "runtime" if !only_full => options.runtime = Some(is_on),
            // No loop is peeled by its profile.
            "profile-peeling" if !is_on => {}
            _ => return Err(unknown()),
        }
    }
    Ok(options)
}

/// A branch out of a loop that every iteration passes.
#[derive(Clone, Copy)]
struct Exit {
    block: Block,
    inside: Block,
    outside: Block,
}

enum Method {
    /// The back edge is taken no more than `count` times. If there is an `exit`, it is taken after just so many.
    Full { count: u64, exit: Option<Exit> },
    /// The first iterations go before the loop, in which these comparisons then have these outcomes.
    Peel { count: u64, decided: Vec<(Inst, bool)> },
    /// The body is repeated with its tests, but for an exit that is taken after a constant count.
    Partial { factor: u64, exit: Option<(Exit, u64)> },
    /// The body is repeated without the latch's test, and a second loop does what is left over.
    Runtime { factor: u64, exit: Exit, count: Scev, is_forced: bool },
}

impl Method {
    /// The name and the words of its remark.
    fn describe(&self) -> (&'static str, String) {
        match *self {
            Self::Full { count, .. } => ("FullyUnrolled", format!("unrolled loop fully, into {} copies", count + 1)),
            Self::Peel { count, .. } => ("Peeled", format!("peeled {count} of the loop's iterations")),
            Self::Partial { factor, .. } | Self::Runtime { factor, .. } => {
                ("PartialUnrolled", format!("unrolled loop by a factor of {factor}"))
            }
        }
    }
}

struct Plan {
    target: ClonableLoop,
    method: Method,
    hints: Md,
    /// Whether the loop has no cycle but its own.
    is_innermost: bool,
}

impl FunctionPass for LoopUnroll<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        for _ in 0..MAX_ROUNDS {
            if !canonicalize_loops(editor, analyses, self.settings) || !self.round(editor, analyses, report) {
                return;
            }
        }
    }
}

impl LoopUnroll<'_> {
    /// Says whether another round may find more.
    fn round(&self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) -> bool {
        let plans = self.plans(editor.function(), analyses);
        if plans.is_empty() {
            return false;
        }
        let mut maybe_dead = Vec::new();
        let counts = self.expand_counts(editor, analyses, &plans, &mut maybe_dead);
        let loops = analyses.loops(editor);
        let opens_more = |plan: &Plan| match plan.method {
            Method::Full { .. } => loops.parent(plan.target.of).is_some() || !plan.is_innermost,
            Method::Peel { .. } => !self.options.only_full || loops.parent(plan.target.of).is_some(),
            _ => loops.outwards(plan.target.of).skip(1).any(|of| decide::is_forced(editor.function(), loops, of)),
        };
        let has_more = plans.iter().any(opens_more);
        let locations: Vec<Md> =
            plans.iter().map(|plan| loop_location(editor.function(), loops, plan.target.of)).collect();
        prepare_for_cloning(editor, loops, plans.iter().map(|plan| &plan.target));

        let mut blocks = Vec::new();
        for ((plan, count), location) in plans.iter().zip(counts).zip(locations) {
            let mut unroller = edit::Unroller { editor, settings: self.settings, plan, blocks: &mut blocks };
            let what = match (&plan.method, count) {
                (&Method::Full { count, exit }, _) => {
                    unroller.unroll_fully(count, exit);
                    "loops unrolled"
                }
                (Method::Peel { count, decided }, _) => {
                    unroller.peel(*count, decided);
                    "loops peeled"
                }
                (&Method::Partial { factor, exit }, _) => {
                    unroller.unroll_partly(factor, exit);
                    "loops unrolled in part"
                }
                (&Method::Runtime { factor, exit, .. }, Some(holder)) => {
                    let count = unroller.editor.operand(holder, 0);
                    unroller.unroll_with_remainder(factor, exit, count);
                    "loops unrolled with a remainder"
                }
                (&Method::Runtime { factor, is_forced: true, .. }, None) => {
                    unroller.unroll_partly(factor, None);
                    "loops unrolled in part"
                }
                (Method::Runtime { .. }, None) => continue,
            };
            report.count(self.name, what, 1);
            if self.settings.wants_remarks {
                let (name, message) = plan.method.describe();
                report.remarks.push(Remark::new(RemarkKind::Passed, "loop-unroll", name, editor.id, location, message));
            }
        }
        clean_up(editor, self.settings, &blocks);
        erase_dead(editor, maybe_dead);
        analyses.start_pass(editor);
        has_more
    }

    fn plans(&self, function: Function<'_>, analyses: &Analyses) -> Vec<Plan> {
        let loops = analyses.loops(&function);
        let mut waiting = FxHashSet::default();
        let mut plans = Vec::new();
        for of in loops.inner_first() {
            if !waiting.contains(&of) {
                let Some(plan) = decide::plan(function, analyses, self.options, of) else { continue };
                plans.push(plan);
            }
            waiting.extend(loops.parent(of));
        }
        plans
    }

    /// For each plan that needs it, the backedge-taken count in the preheader, if it can be had. It is the operand of
    /// an instruction that only holds it: the edit of another loop may take its last other use, and would then erase it.
    fn expand_counts(
        &self,
        editor: &mut Editor<'_>,
        analyses: &Analyses,
        plans: &[Plan],
        inserted: &mut Vec<Value>,
    ) -> Vec<Option<Inst>> {
        let mut cache = analyses.take_scev(editor);
        let mut expander = ScevExpander { editor, analyses, cache: &mut cache, simplify: self.settings, inserted };
        let expand = |plan: &Plan| {
            let Method::Runtime { count, is_forced, .. } = plan.method else { return None };
            let at = terminator_of(expander.editor, plan.target.preheader);
            let cost = expander.cost(count, at)?;
            if cost > MAX_COUNT_COST && !is_forced {
                return None;
            }
            let count = expander.expand(count, at);
            expander.editor.build_before(at);
            let holder = expander.editor.unary(Opcode::Freeze, Flags::empty(), count);
            expander.inserted.push(holder.into());
            Some(holder)
        };
        plans.iter().map(expand).collect()
    }
}

/// Folds the branches that have become constant, and simplifies and joins the copies. `blocks` are in the order in which they run.
fn clean_up(editor: &mut Editor<'_>, settings: &Settings, blocks: &[Block]) {
    for &block in blocks {
        fold_terminator(editor, block);
    }
    remove_unreachable(editor);
    let mut values = Vec::new();
    for &block in blocks {
        if !editor.is_block_erased(block) {
            remove_trivial_phis(editor, block);
            let first = values.len();
            values.extend(inner_insts(editor, block));
            for &inst in &values[first..] {
                if let Some(value) = settings.simplified_locally(editor.function(), inst) {
                    editor.replace_uses(inst, value);
                }
            }
            merge_into_predecessor(editor, block);
        }
    }
    erase_dead(editor, values.into_iter().map(Value::from));
}
