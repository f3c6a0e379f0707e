//! `loop-unroll-full`: a small loop that goes round only a few times becomes that many copies of itself.

use sloyd_analysis::cfg::{Blocks, Insts, conditional_branch, terminator_of};
use sloyd_analysis::evolution::Evolution;
use sloyd_analysis::{Facts, Loop};
use sloyd_ir::{AttrKind, Block, Editor, Inst, Md, MdKind, Opcode, Position, Value};
use sloyd_target::cost;
use sloyd_transform::{
    ValueMap, add_phi_entries, change_to_unreachable, fold_terminator, may_duplicate, redirect_edges,
    remove_unreachable, set_branch, split_predecessors,
};

use crate::{Analyses, FunctionPass, Report, Settings};

/// What all the copies together may cost.
const MAX_COST: u64 = 150;
/// The same, where the source asks for it.
const MAX_REQUESTED_COST: u64 = 16 << 10;
/// Each round may leave an outer loop with no loop in it.
const MAX_ROUNDS: usize = 3;

pub struct LoopUnrollFull<'a>(pub &'a Settings);

struct Plan {
    /// In reverse postorder.
    blocks: Blocks,
    preheader: Block,
    latch: Block,
    /// The block whose test ends the loop, and where that leads inside it and outside.
    exit: (Block, Block, Block),
    copies: u64,
}

impl FunctionPass for LoopUnrollFull<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        for _ in 0..MAX_ROUNDS {
            if !sloyd_transform::canonicalize_loops(editor, analyses, self.0) {
                return;
            }
            let facts = Facts::new(editor.function(), analyses);
            let plans: Vec<Plan> = facts.loops().inner_first().filter_map(|of| plan(facts, of)).collect();
            if plans.is_empty() {
                return;
            }
            plans.iter().for_each(|plan| self.unroll(editor, plan));
            remove_unreachable(editor);
            analyses.start_pass(editor);
            report.count("loop-unroll-full", "loops unrolled", plans.len());
        }
    }
}

fn plan(facts: Facts<'_>, of: Loop) -> Option<Plan> {
    let (function, loops) = (facts.function, facts.loops());
    let (preheader, latch, blocks) = (loops.preheader(&function, of)?, loops.latch(&function, of)?, loops.blocks(of));
    let hint = |name| sloyd_transform::has_hint(function, loops, of, name);
    let is_requested = hint("llvm.loop.unroll.full") || hint("llvm.loop.unroll.enable");
    let limit = match function.has_attr(AttrKind::OptSize) || function.has_attr(AttrKind::MinSize) {
        _ if is_requested => MAX_REQUESTED_COST,
        true => 0,
        false => MAX_COST,
    };
    let add = |total: u64, inst: Inst| {
        Some(total + u64::from(cost(function, inst))).filter(|&total| total <= limit && may_duplicate(function, inst))
    };
    let size = blocks.iter().flat_map(|&block| function.insts(block)).try_fold(0, add)?;
    // Each block but the header is entered only from earlier ones, so there is no cycle inside.
    let is_straight = |(index, &block): (usize, &Block)| {
        !function.is_address_taken(block)
            && (index == 0 || function.predecessors(block).all(|from| blocks[..index].contains(&from)))
    };
    if hint("llvm.loop.unroll.disable")
        || hint("llvm.loop.disable_nonforced") && !is_requested
        || !blocks.iter().enumerate().all(is_straight)
        || !sloyd_transform::is_lcssa(function, loops, of)
    {
        return None;
    }
    let mut evolution = Evolution::default();
    let counted = |exiting: Block| {
        let (_, targets) =
            conditional_branch(&function, exiting).filter(|_| facts.dominators().dominates(exiting, latch))?;
        let count = evolution.view(facts).exit_count(of, exiting)?.exact?;
        let leaves = usize::from(loops.contains(of, targets[0]));
        Some((evolution.as_constant(count)?.to_u64()?, (exiting, targets[1 - leaves], targets[leaves])))
    };
    let exiting: Blocks = loops.exits(&function, of).map(|(from, _)| from).collect();
    let (repeats, exit) = exiting.into_iter().filter_map(counted).min_by_key(|&(repeats, _)| repeats)?;
    // The test and the branch go from each copy.
    (repeats.checked_mul(size.saturating_sub(2).max(1))? <= limit - size).then(|| Plan {
        blocks: blocks.into(),
        preheader,
        latch,
        exit,
        copies: repeats,
    })
}

impl LoopUnrollFull<'_> {
    /// Peels copies off the front, until the loop itself is left for the last time round.
    fn unroll(&self, editor: &mut Editor<'_>, plan: &Plan) {
        let (header, (exiting, inside, outside), mut entry) = (plan.blocks[0], plan.exit, plan.preheader);
        let mut made = Vec::new();
        for _ in 0..plan.copies {
            let copies = self.peel(editor, plan, entry);
            let copy_of = |block: Block| copies.get(block).as_block().expect("a block");
            set_branch(editor, copy_of(exiting), if inside == header { header } else { copy_of(inside) });
            made.extend(plan.blocks.iter().map(|&block| copy_of(block)));
            entry = copy_of(plan.latch);
        }
        set_branch(editor, exiting, outside);
        if editor.successors(plan.latch).any(|target| target == header) {
            let (never, _) = split_predecessors(editor, header, &[plan.latch], "");
            change_to_unreachable(editor, editor.first_inst(never).expect("it has a branch"));
        }
        made.into_iter().for_each(|block| _ = fold_terminator(editor, block));
    }

    /// Puts a copy of the loop's blocks on the edge from `entry` to the header.
    fn peel(&self, editor: &mut Editor<'_>, plan: &Plan, entry: Block) -> ValueMap {
        let (header, mut after) = (plan.blocks[0], entry);
        let mut copies = ValueMap::entering(editor, header, entry);
        for &block in &plan.blocks {
            let twin = editor.add_block();
            editor.move_block_after(twin, std::mem::replace(&mut after, twin));
            editor.set_name_after(twin, block, "");
            copies.set(block, twin);
        }
        let twin_of = |copies: &ValueMap, block: Block| copies.get(block).as_block().expect("a block");
        for &block in &plan.blocks {
            let twin = twin_of(&copies, block);
            for inst in editor.insts(block).collect::<Insts>() {
                if editor[inst].opcode != Opcode::Phi {
                    copies.copy_simplified(editor, self.0, inst, Position::End(twin));
                } else if block != header {
                    let phi = copies.copy(editor, inst, Position::End(twin));
                    (0..editor.operands(phi).len()).for_each(|index| {
                        editor.set_incoming_block(phi, index, twin_of(&copies, editor.incoming_block(phi, index)))
                    });
                }
            }
            for target in editor.successors(block).filter(|target| !plan.blocks.contains(target)).collect::<Blocks>() {
                add_phi_entries(editor, twin, target, block, |value: Value| copies.get(value));
            }
        }
        let (first, last) = (twin_of(&copies, header), twin_of(&copies, plan.latch));
        redirect_edges(editor, last, first, header);
        editor.set_attachment(terminator_of(editor, last), MdKind::LOOP, Md::NULL);
        add_phi_entries(editor, last, header, plan.latch, |value| copies.get(value));
        redirect_edges(editor, entry, header, first);
        sloyd_transform::remove_phi_entries(editor, entry, header);
        copies
    }
}
