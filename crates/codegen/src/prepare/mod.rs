//! The last changes to IR before selection: those that need what legalization takes away, and those that keep IR legal.

mod addresses;
mod branches;
mod computed_goto;
mod demote;
mod idioms;
mod load_merging;
mod rewire;
mod selects;
mod sink;
mod stack_coloring;
mod stack_protector;
mod steps;
mod store_merging;
mod switches;

use sloyd_analysis::Analyses;
use sloyd_ir::{AttrKind, Block, Editor, Inst, Intrinsic, Opcode};
use sloyd_transform::{reduce_strength, remove_unreachable};
pub use stack_protector::is_array;

/// What the changes before legalization leave for those after it.
pub struct Preparation {
    /// They hold for the function as each step leaves it.
    pub analyses: Analyses,
    optimizes: bool,
    /// Whether the function, as it was written, needs the stack protector.
    needs_guard: bool,
    has_second_returns: bool,
}

impl Preparation {
    /// Before legalization. Then no block is the target of two `indirectbr`.
    ///
    /// Values are demoted here, since legality may rest on what an operand is, such as a splat or a comparison.
    pub fn start(editor: &mut Editor<'_>, optimizes: bool) -> Result<Self, String> {
        let needs_guard = stack_protector::needs_guard(editor.function());
        let has_second_returns = editor.function().has_second_returns();
        let mut analyses = Analyses::default();
        if optimizes {
            optimize(editor, &mut analyses, needs_guard);
        }
        computed_goto::merge_all(editor)?;
        if has_second_returns {
            remove_unreachable(editor);
            demote::across_second_returns(editor, |_| true)?;
        }
        Ok(Self { analyses, optimizes, needs_guard, has_second_returns })
    }

    /// After legalization. Then every block can be reached, and each `switch` is [a jump table](switches).
    pub fn finish(&mut self, editor: &mut Editor<'_>) -> Result<(), String> {
        lower_terminators(editor, self.optimizes);
        if self.has_second_returns {
            // All that legalization adds and keeps for long is a pointer: to a slot, or to the function's result.
            demote::across_second_returns(editor, |ty| ty.is_ptr())?;
        }
        if self.needs_guard {
            stack_protector::protect(editor);
        }
        self.analyses.refresh(editor);
        if self.optimizes && !self.has_second_returns {
            let is_gep = |&inst: &Inst| editor[inst].opcode == Opcode::GetElementPtr;
            for gep in editor.all_insts().filter(is_gep).collect::<Vec<_>>() {
                addresses::split_scaling(editor, gep);
            }
            store_merging::merge(editor);
            sink::sink(editor, &self.analyses);
        }
        Ok(())
    }
}

fn optimize(editor: &mut Editor<'_>, analyses: &mut Analyses, needs_guard: bool) {
    let (mut starts, mut calls, mut unions, mut branchy) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let function = editor.function();
    // A division whose exceptions matter must stay where it is.
    let may_branch =
        ![AttrKind::OptSize, AttrKind::MinSize, AttrKind::StrictFP].iter().any(|&kind| function.has_attr(kind));
    for inst in function.all_insts() {
        match function[inst].opcode {
            Opcode::Call => match function.intrinsic(inst) {
                Some(Intrinsic::LifetimeStart) => starts.push(inst),
                Some(Intrinsic::Ctpop) | None => calls.push(inst),
                _ => {}
            },
            // It would no longer be in the entry block.
            Opcode::Alloca => branchy.clear(),
            Opcode::Or if load_merging::is_root(function, inst) => unions.push(inst),
            Opcode::Select if may_branch && selects::is_better_as_branch(function, inst) => branchy.push(inst),
            _ => {}
        }
    }
    analyses.refresh(editor);
    stack_coloring::share_slots(editor, analyses, &starts, needs_guard);
    for call in calls {
        idioms::expand(editor, call);
    }
    for root in unions {
        load_merging::merge(editor, root);
    }
    if editor.block_slots() > 1 {
        reduce_strength(editor, analyses);
    }
    // Last, since to an analysis a branch on poison is undefined, and a `select` is not.
    for select in branchy.into_iter().rev() {
        if !editor.is_erased(select) {
            selects::make_branch(editor, select);
        }
    }
}

fn lower_terminators(editor: &mut Editor<'_>, optimizes: bool) {
    remove_unreachable(editor);
    let blocks: Vec<Block> = editor.blocks().collect();
    let mut may_have_orphans = false;
    for &block in &blocks {
        let Some(terminator) = editor.terminator(block) else { continue };
        match editor[terminator].opcode {
            Opcode::Switch => {
                switches::lower(editor, block);
                may_have_orphans = true;
            }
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
}
