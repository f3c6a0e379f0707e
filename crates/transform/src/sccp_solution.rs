//! Applies what the SCCP solver has found: puts in its constants, hands its ranges to the
//! [range rewriter](RangeRewrite), and removes the edges that it found infeasible.

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::{Blocks, distinct, terminator_of};
use sloyd_analysis::sccp::Solver;
use sloyd_analysis::{Analyses, Effects, Facts, Range};
use sloyd_ir::{Block, Editor, Function, Inst, Opcode, TailKind, Value};

use crate::{
    RangeRewrite, SwitchCases, change_to_unreachable, new_unreachable, remove_trivial_phis, remove_unreachable,
    set_branch,
};

/// Gives the number of values that were replaced by constants.
pub fn apply_solution(editor: &mut Editor<'_>, analyses: &Analyses, solver: &Solver) -> usize {
    for arg in editor.args() {
        if let Some(constant) = solver.constant(editor.function(), arg.into()) {
            editor.replace_uses(arg, constant);
        }
    }
    let mut replaced = 0;
    let mut next_block = Some(editor.entry());
    while let Some(block) = next_block {
        next_block = editor.next_block(block);
        let mut next = if solver.is_live(block) { editor.first_inst(block) } else { None };
        while let Some(inst) = next {
            next = editor.next(inst);
            if let Some(constant) = solver.constant(editor.function(), inst.into())
                && !must_keep_uses(editor.function(), inst)
            {
                editor.replace_uses(inst, constant);
                if editor.function().is_removable(inst) {
                    editor.erase(inst);
                }
                replaced += 1;
            } else if editor[inst].opcode != Opcode::Phi {
                use_settled_operands(editor, solver, analyses, inst);
                use_ranges(editor, solver, analyses, inst);
            }
        }
    }
    remove_infeasible_edges(editor, solver);
    replaced
}

/// A `musttail` call must be returned, and an operand bundle may use a call's result unseen.
fn must_keep_uses(function: Function<'_>, inst: Inst) -> bool {
    function.call(inst).is_some_and(|call| call.info.tail == TailKind::MustTail || !call.info.bundles.is_empty())
}

/// Puts in the constants that conditions show operands to be.
fn use_settled_operands(editor: &mut Editor<'_>, solver: &Solver, analyses: &Analyses, inst: Inst) {
    for index in 0..editor.operands(inst).len() {
        let facts = Facts::new(editor.function(), analyses).at(inst);
        if let Some(constant) = solver.settled_constant(facts, editor.operand(inst, index)) {
            editor.set_operand(inst, index, constant);
        }
    }
}

fn use_ranges(editor: &mut Editor<'_>, solver: &Solver, analyses: &Analyses, inst: Inst) {
    let function = editor.function();
    let facts = Facts::new(function, analyses).at(inst);
    let range_of = |operand: Value| match solver.range_at(facts, operand) {
        Some(range) if !solver.has_met_undef || facts.is_not_undef(operand) => range,
        _ => Range::full(facts.width(operand)),
    };
    let rewrite = RangeRewrite::infer_flags(function, inst, &range_of)
        .or_else(|| RangeRewrite::make_unsigned(function, inst, &range_of))
        .or_else(|| RangeRewrite::remove_mask(function, inst, &range_of));
    if let Some(rewrite) = rewrite {
        rewrite.apply(editor, inst);
    }
}

fn remove_infeasible_edges(editor: &mut Editor<'_>, solver: &Solver) {
    let mut sources = Blocks::new();
    let mut targets = Blocks::new();
    let mut has_dead_blocks = false;
    for block in editor.blocks() {
        let before = targets.len();
        targets.extend(editor.successors(block).filter(|&target| !solver.is_feasible(block, target)));
        if !solver.is_live(block) {
            has_dead_blocks = true;
        } else if targets.len() > before {
            sources.push(block);
        }
    }
    for block in sources {
        keep_feasible_edges(editor, solver, block);
    }
    if has_dead_blocks {
        remove_unreachable(editor);
    }
    for target in distinct(targets.into_iter().filter(|&target| solver.is_live(target))) {
        remove_trivial_phis(editor, target);
    }
}

fn keep_feasible_edges(editor: &mut Editor<'_>, solver: &Solver, block: Block) {
    let feasible = distinct(editor.successors(block).filter(|&target| solver.is_feasible(block, target)));
    match feasible[..] {
        [] => change_to_unreachable(editor, terminator_of(editor, block)),
        [only] => set_branch(editor, block, only),
        _ => {
            let Some(mut switch) = SwitchCases::of(editor.function(), block) else { return };
            let feasible: FxHashSet<Block> = feasible.into_iter().collect();
            switch.retain(|case| feasible.contains(&case.target));
            if !feasible.contains(&switch.default) {
                switch.default = new_unreachable(editor, switch.default, "default.unreachable");
            }
            switch.write(editor, block, block);
        }
    }
}
