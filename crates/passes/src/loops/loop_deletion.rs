//! `loop-deletion`: removes a loop that is bound to end, has no effect, and gives the code after it nothing that varies.
//!
//! ```text
//! for (i = 0; i < n; i++) x = f_pure(i);
//! return n;                                  =>    return n;
//! ```
//!
//! In LCSSA form, the phis of the exit block show all that the loop gives. That it ends is known from `mustprogress`, or
//! from a bound on the backedge-taken count of each loop in it. Outer loops are tried first.

use rustc_hash::FxHashSet;
use sloyd_analysis::Effects;
use sloyd_analysis::cfg::cycle_headers;
use sloyd_ir::{AttrKind, Block, Editor, Function, Inst, Loop, Loops};
use sloyd_transform::{CfgUpdater, canonicalize_loops, end_debug_values, has_hint, is_lcssa};

use crate::{Analyses, FunctionPass, Report, Settings};

pub struct LoopDeletion<'a>(pub &'a Settings);

struct Plan {
    of: Loop,
    preheader: Block,
    /// One of the edges out of the loop, which all lead to the same block.
    exit: (Block, Block),
}

impl FunctionPass for LoopDeletion<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !canonicalize_loops(editor, analyses, self.0) {
            return;
        }
        let plans = plans(editor.function(), analyses);
        let mut cfg = CfgUpdater::new(editor, analyses);
        for plan in &plans {
            end_debug_values(editor, cfg.loops().blocks(plan.of), plan.exit.1);
            cfg.delete_loop(editor, plan.of, plan.preheader, plan.exit);
        }
        cfg.finish(editor, analyses);
        report.count("loop-deletion", "loops deleted", plans.len());
    }
}

fn plans(function: Function<'_>, analyses: &Analyses) -> Vec<Plan> {
    let loops = analyses.loops(&function);
    let needed = loops_with_effects(function, loops);
    let mut cycles: Option<Vec<bool>> = None;
    let mut deleted = FxHashSet::default();
    let mut plans = Vec::new();
    for of in loops.inner_first().rev() {
        if loops.parent(of).is_some_and(|parent| deleted.contains(&parent)) {
            deleted.insert(of);
        } else if !needed.contains(&of)
            && let Some(plan) = plan(function, loops, of)
            && ends(function, analyses, of, cycles.get_or_insert_with(|| cycle_headers(&function)))
        {
            deleted.insert(of);
            plans.push(plan);
        }
    }
    plans
}

fn loops_with_effects(function: Function<'_>, loops: &Loops) -> FxHashSet<Loop> {
    let mut found = FxHashSet::default();
    for of in loops.inner_first() {
        let mut own = loops.blocks(of).iter().filter(|&&block| loops.innermost(block) == Some(of));
        if found.contains(&of) || own.any(|&block| function.insts(block).any(|inst| function.has_side_effects(inst))) {
            found.insert(of);
            found.extend(loops.parent(of));
        }
    }
    found
}

fn plan(function: Function<'_>, loops: &Loops, of: Loop) -> Option<Plan> {
    let preheader = loops.preheader(&function, of)?;
    let (exiting, exit) = loops.exits(&function, of).next()?;
    let is_fixed = |phi: Inst| {
        let first = function.operand(phi, 0);
        loops.is_invariant(&function, of, first) && function.operands(phi).iter().all(|&value| value == first)
    };
    if loops.exits(&function, of).any(|(_, to)| to != exit)
        || function[function.first_non_phi(exit)?].opcode.is_pad()
        || !function.phis(exit).all(is_fixed)
        || !is_lcssa(function, loops, of)
    {
        return None;
    }
    Some(Plan { of, preheader, exit: (exiting, exit) })
}

/// `is_cycle_header` covers cycles with several entries too, of which nothing is known.
fn ends(function: Function<'_>, analyses: &Analyses, of: Loop, is_cycle_header: &[bool]) -> bool {
    if function.has_attr(AttrKind::MustProgress) || function.has_attr(AttrKind::WillReturn) {
        return true;
    }
    let loops = analyses.loops(&function);
    loops.blocks(of).iter().filter(|block| is_cycle_header[block.index()]).all(|&header| {
        let Some(inner) = loops.headed_by(header) else { return false };
        has_hint(function, loops, inner, "llvm.loop.mustprogress")
            || analyses.with_scev(function, |scev| scev.max_backedge_taken_count(inner).is_some())
    })
}
