//! The last changes to IR before selection: those that need what legalization takes away, and those that keep IR legal.

mod addresses;
mod branches;
mod computed_goto;
mod demote;
mod idioms;
mod rewire;
mod sink;
mod stack_coloring;
mod stack_protector;
mod store_merging;
mod strength_reduction;
mod switches;

use sloyd_analysis::Analyses;
use sloyd_ir::{Block, Editor, Inst, Intrinsic, Opcode};
use sloyd_transform::remove_unreachable;
pub use stack_protector::holds_array;

/// Only optimizes.
pub fn prepare_for_legalization(editor: &mut Editor<'_>, analyses: &mut Analyses) {
    let (mut markers, mut calls) = (Vec::new(), Vec::new());
    let function = editor.function();
    for inst in function.all_insts().filter(|&inst| function[inst].opcode == Opcode::Call) {
        match function.intrinsic(inst) {
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => markers.push(inst),
            Some(Intrinsic::Ctpop) | None => calls.push(inst),
            _ => {}
        }
    }
    analyses.refresh(editor);
    stack_coloring::share_slots(editor, analyses, &markers);
    for call in calls {
        idioms::expand(editor, call);
    }
    if editor.block_slots() > 1 {
        strength_reduction::reduce(editor, analyses);
    }
}

/// Afterwards every block can be reached, each `switch` is [a jump table](switches), and no block is the target of two
/// `indirectbr`.
pub fn prepare(editor: &mut Editor<'_>, analyses: &mut Analyses, optimizes: bool) -> Result<(), String> {
    remove_unreachable(editor);
    let blocks: Vec<Block> = editor.blocks().collect();
    let mut computed = Vec::new();
    let mut may_have_orphans = false;
    for &block in &blocks {
        let Some(terminator) = editor.terminator(block) else { continue };
        match editor[terminator].opcode {
            Opcode::Switch => {
                switches::lower(editor, block);
                may_have_orphans = true;
            }
            Opcode::IndirectBr => computed.push(block),
            Opcode::Br if optimizes => {
                branches::split_condition(editor, block);
                may_have_orphans |= branches::return_after_tail_call(editor, block);
            }
            _ => {}
        }
    }
    if may_have_orphans {
        remove_unreachable(editor);
    }
    if computed.len() > 1 {
        computed.retain(|&block| !editor.is_block_erased(block));
        computed_goto::merge(editor, &computed)?;
    }
    let has_second_returns = editor.function().has_second_returns();
    if has_second_returns {
        demote::across_second_returns(editor)?;
    }
    stack_protector::protect(editor);
    analyses.refresh(editor);
    if optimizes && !has_second_returns {
        let geps: Vec<Inst> = editor.all_insts().filter(|&inst| editor[inst].opcode == Opcode::GetElementPtr).collect();
        geps.into_iter().for_each(|gep| addresses::split_scaling(editor, gep));
        store_merging::merge(editor);
        sink::sink(editor, analyses);
    }
    Ok(())
}
