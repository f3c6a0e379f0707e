//! `loop-vectorize`: lets each iteration of an innermost loop do the work of several, in the lanes of vectors.
//!
//! ```text
//! for (i = 0; i < n; i++)                for (i = 0; i + 4 <= n; i += 4)
//!     if (b[i] > 0) s += b[i];     =>        v += select(b[i : i + 4] > 0, b[i : i + 4], 0);
//!                                        s += reduce(v); and the scalar loop does the rest
//! ```
//!
//! It decides first, on a plan that changes nothing: if-conversion to a graph of nodes, dependences and run-time checks,
//! reductions, a schedule, narrowing, and a cost for each width. Then it builds. All loops are planned before the first
//! edge changes, so dominators and loops are computed once.

mod accesses;
mod copies;
mod cost;
mod finish;
mod forms;
mod if_convert;
mod narrow;
mod plan;
mod planner;
mod reductions;
mod schedule;
mod shape;
mod skeleton;
mod widen;
mod widen_accesses;

use sloyd_analysis::scev::ScevCache;
use sloyd_analysis::{AliasAnalysis, Facts, Loop, Loops};
use sloyd_ir::{Editor, Function, Inst, Md, Value};
use sloyd_target::VectorUnit;
use sloyd_transform::{
    Hint, LoopHints, ScevExpander, canonicalize_loops, close_debug_records, erase_dead, has_loops, loop_location,
    set_loop_id,
};

use self::cost::{Widths, Wishes};
use self::plan::{Plan, Refusal};
use self::planner::Planner;
use self::skeleton::{Setup, Skeleton};
use crate::options::{Made, check_options};
use crate::{Analyses, FunctionPass, Remark, RemarkKind, Report, Settings};

const NAME: &str = "loop-vectorize";
const DONE: &str = "llvm.loop.isvectorized";
/// Those that ask for what the pass has then done.
const HONOURED: [&str; 5] = [
    "llvm.loop.vectorize.enable",
    "llvm.loop.vectorize.width",
    "llvm.loop.vectorize.followup",
    "llvm.loop.interleave.count",
    "llvm.loop.parallel_accesses",
];

struct LoopVectorize<'a> {
    settings: &'a Settings,
    vectorizes_only_forced: bool,
    interleaves_only_forced: bool,
}

pub fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    let names = ["vectorize-forced-only", "interleave-forced-only"];
    check_options(options, |option| names.contains(&option.strip_prefix("no-").unwrap_or(option)))?;
    let has = |name: &str| options.iter().any(|option| option == name);
    Ok(Box::new(LoopVectorize {
        settings,
        vectorizes_only_forced: has(names[0]) || !settings.tuning.vectorizes_loops,
        interleaves_only_forced: has(names[1]) || !settings.tuning.unrolls_loops,
    }))
}

/// A loop that is ready to be built.
struct Decision {
    unit: VectorUnit,
    plan: Plan,
    widths: Widths,
    setup: Setup,
    id: Md,
    location: Md,
}

/// What lasts from the first plan to the last edit.
struct Scratch {
    cache: Box<ScevCache>,
    /// The expander's instructions, of which some may stay unused.
    inserted: Vec<Value>,
    stand_ins: Vec<Inst>,
}

impl FunctionPass for LoopVectorize<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !has_loops(editor, analyses) {
            return;
        }
        let unit = VectorUnit::of(editor.function());
        let loops = analyses.loops(editor);
        if innermost_loops(loops)
            .into_iter()
            .any(|of| self.scan(editor.function(), analyses, unit.as_ref(), of).is_ok())
        {
            canonicalize_loops(editor, analyses, self.settings);
        } else if !self.settings.wants_remarks {
            return;
        }
        let mut decisions = Vec::new();
        let mut scratch = Scratch { cache: analyses.take_scev(editor), inserted: Vec::new(), stand_ins: Vec::new() };
        for of in innermost_loops(analyses.loops(editor)) {
            let location = loop_location(editor.function(), analyses.loops(editor), of);
            match self.decide(editor, analyses, unit.as_ref(), of, &mut scratch) {
                Ok(decision) => decisions.push(decision),
                Err(Some(Refusal(name, reason))) if self.settings.wants_remarks => {
                    let message = format!("loop not vectorized: {reason}");
                    report.remarks.push(Remark::new(RemarkKind::Missed, NAME, name, editor.id, location, message));
                }
                Err(_) => {}
            }
        }
        for decision in &decisions {
            self.build(editor, decision, report);
        }
        copies::remove_stand_ins(editor, &scratch.stand_ins);
        erase_dead(editor, scratch.inserted.into_iter().rev());
        analyses.restore_scev(scratch.cache);
        report.count(NAME, "loops vectorized", decisions.len());
    }
}

fn innermost_loops(loops: &Loops) -> Vec<Loop> {
    let mut all = loops.in_program_order();
    all.retain(|&of| loops.is_innermost(of));
    all
}

impl LoopVectorize<'_> {
    /// The wishes for a loop that may be vectorized. The error is none for a loop that this pass has made.
    fn scan(
        &self,
        function: Function<'_>,
        analyses: &Analyses,
        unit: Option<&VectorUnit>,
        of: Loop,
    ) -> Result<Wishes, Option<Refusal>> {
        let loops = analyses.loops(&function);
        let hints = LoopHints::of(function, loops, of);
        if hints.is_set(DONE) {
            return Err(None);
        }
        let power_of_two = |name: &str| Some(1 << hints.int(name)?.checked_ilog2()?.min(schedule::MAX_WIDTH.ilog2()));
        let width: Option<u32> = power_of_two("llvm.loop.vectorize.width");
        let mut interleave: Option<u32> = power_of_two("llvm.loop.interleave.count");
        let is_enabled = hints.bool("llvm.loop.vectorize.enable");
        let is_forced = is_enabled == Some(true) || width > Some(1) || interleave > Some(1);
        if is_enabled == Some(false) || width == Some(1) {
            return Err(Some(Refusal("Disabled", "a pragma turns that off")));
        }
        if !is_forced && (self.vectorizes_only_forced || hints.has("llvm.loop.disable_nonforced")) {
            return Err(Some(Refusal("Disabled", "that is done only where a pragma asks for it")));
        }
        let unit = unit.ok_or(Refusal("NoVectorUnit", "the target has no vector registers that it may use"))?;
        shape::scan(function, unit, loops.blocks(of))?;
        let wants_small_code = !is_forced && analyses.prefers_small_code(function, loops.header(of));
        if self.interleaves_only_forced || wants_small_code || hints.has("llvm.loop.unroll.disable") {
            interleave.get_or_insert(1);
        }
        Ok(Wishes { is_forced, width, interleave, wants_small_code })
    }

    fn decide(
        &self,
        editor: &mut Editor<'_>,
        analyses: &Analyses,

        unit: Option<&VectorUnit>,
        of: Loop,
        scratch: &mut Scratch,
    ) -> Result<Decision, Option<Refusal>> {
        let wishes = self.scan(editor.function(), analyses, unit, of)?;
        let blocks = analyses.loops(editor).blocks(of);
        let stand_ins = copies::add_stand_ins(editor, blocks);
        scratch.stand_ins.extend(&stand_ins);
        let Scratch { cache, inserted, .. } = scratch;
        let function = editor.function();
        let mut accesses: Vec<Inst> = blocks.iter().flat_map(|&block| function.insts(block)).collect();
        accesses.retain(|&inst| function.access(inst).is_some());
        let unit = *unit.expect("it was scanned");
        let facts = Facts::new(function, analyses);
        let hints = LoopHints::of(function, facts.loops(), of);
        let (id, location) = (hints.id(), loop_location(function, facts.loops(), of));
        let planner = Planner {
            aliases: AliasAnalysis::new(function, analyses),
            unit: &unit,
            of,
            accesses: &accesses,
            stand_ins: &stand_ins,
            parallel_groups: hints.operands("llvm.loop.parallel_accesses").unwrap_or_default(),
            wishes: &wishes,
        };
        let strides = planner.symbolic_strides(&mut cache.scev(facts));
        let mut supposing = ScevCache::default();
        let mut versioned = None;
        if !strides.is_empty() {
            let mut scev = supposing.scev(facts);
            strides.iter().for_each(|&stride| scev.suppose_one(stride));
            versioned = planner.plan(&mut scev, strides).ok();
        }
        let ((plan, widths), cache) = match versioned {
            Some(planned) => (planned, &mut supposing),
            None => (planner.plan(&mut cache.scev(facts), Vec::new())?, &mut **cache),
        };
        let mut expander = ScevExpander { editor, analyses, cache, simplify: self.settings, inserted };
        let setup = skeleton::prepare(&mut expander, &plan, &widths)?;
        close_debug_records(editor, analyses.loops(editor), of);
        Ok(Decision { unit, plan, widths, setup, id, location })
    }

    fn build(
        &self,
        editor: &mut Editor<'_>,
        Decision { unit, plan, widths, setup, id, location }: &Decision,
        report: &mut Report,
    ) {
        let cx = editor.cx;
        let hints = LoopHints::from_id(cx, *id);
        let followup = |name: &str| {
            let own = hints.followup(&["llvm.loop.vectorize.followup_all", name]);
            let added = [Hint::Int(DONE, 1), Hint::Present("llvm.loop.unroll.runtime.disable")];
            match own {
                Some(own) => LoopHints::from_id(cx, own).edited(&[], &added[..1]),
                None => hints.edited(&HONOURED, &added),
            }
        };
        Skeleton { editor, unit: *unit, plan, setup, location: *location, block: plan.preheader }
            .build(widths, || followup("llvm.loop.vectorize.followup_vectorized"));
        set_loop_id(editor, plan.latch, followup("llvm.loop.vectorize.followup_epilogue"));

        let lanes = widths.stages[0] / widths.interleave;
        let mut tell = |kind: RemarkKind, name: &str, message: String| {
            report.remarks.push(Remark::new(kind, NAME, name, editor.id, *location, message));
        };
        let outcome = format!("vectorization width: {lanes}, interleaved count: {}", widths.interleave);
        let differs = |name: &str, used: u32| hints.int(name).is_some_and(|asked| asked > 1 && asked != used.into());
        if differs("llvm.loop.vectorize.width", lanes) || differs("llvm.loop.interleave.count", widths.interleave) {
            let message =
                format!("loop not vectorized as the pragma asks, which is not safe or no power of two ({outcome})");
            tell(RemarkKind::Failure, "FailedRequestedWidth", message);
        }
        if self.settings.wants_remarks {
            tell(RemarkKind::Passed, "Vectorized", format!("vectorized loop ({outcome})"));
        }
    }
}
