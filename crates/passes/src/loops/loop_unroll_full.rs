//! `loop-unroll-full`: a small innermost loop with a constant trip count becomes that many copies of its body.
//!
//! ```text
//! for (i = 0; i < 3; i++) f(i);    =>    f(0); f(1); f(2);
//! ```
//!
//! Iterations are peeled off the front and simplified as they are copied, until the loop itself is left as the last one.
//! The exit that SCEV counted is decided in each copy; other exits stay.

use sloyd_analysis::cfg::{Blocks, Insts, conditional_branch, terminator_of};
use sloyd_ir::{AttrKind, Block, Editor, Function, Loop, Loops, Md, MdKind, Opcode, Position};
use sloyd_target::cost;
use sloyd_transform::{
    ValueMap, add_phi_entries, canonicalize_loops, change_to_unreachable, confine_scopes, fold_terminator, has_hint,
    is_lcssa, may_duplicate_with_scopes, redirect_edges, remove_phi_entries, remove_unreachable, scopes_declared_in,
    set_branch, split_predecessors,
};

use crate::{Analyses, FunctionPass, Report, Settings};

/// What all the copies together may cost.
const MAX_COST: u64 = 150;
/// The same, where the source asks for it.
const MAX_REQUESTED_COST: u64 = 16 << 10;
/// Each round may leave an outer loop with no loop in it.
const MAX_ROUNDS: usize = 3;

pub struct LoopUnrollFull<'a>(pub &'a Settings);

/// The branch that ends a loop.
#[derive(Clone, Copy)]
struct CountedExit {
    block: Block,
    inside: Block,
    outside: Block,
    /// How often it is passed before it is taken.
    count: u64,
}

struct Plan {
    of: Loop,
    /// In reverse postorder.
    blocks: Blocks,
    preheader: Block,
    latch: Block,
    exit: CountedExit,
    /// The alias scopes that the loop declares.
    scopes: Vec<Md>,
}

impl FunctionPass for LoopUnrollFull<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        for _ in 0..MAX_ROUNDS {
            if !canonicalize_loops(editor, analyses, self.0) {
                return;
            }
            let loops = analyses.loops(editor);
            let plans: Vec<Plan> = loops.inner_first().filter_map(|of| plan(editor.function(), analyses, of)).collect();
            if plans.is_empty() {
                return;
            }
            let scopes = plans.iter().flat_map(|plan| plan.scopes.iter().map(|&scope| (scope, plan.of)));
            confine_scopes(editor, loops, scopes);
            for plan in &plans {
                self.unroll(editor, plan);
            }
            remove_unreachable(editor);
            analyses.start_pass(editor);
            report.count("loop-unroll-full", "loops unrolled", plans.len());
        }
    }
}

fn plan(function: Function<'_>, analyses: &Analyses, of: Loop) -> Option<Plan> {
    let loops = analyses.loops(&function);
    let preheader = loops.preheader(&function, of)?;
    let latch = loops.latch(&function, of)?;
    let blocks = loops.blocks(of);
    let budget = budget(function, loops, of)?;
    let mut size = 0;
    for inst in blocks.iter().flat_map(|&block| function.body.insts(block)) {
        size += u64::from(cost(function, inst));
        if size > budget || !may_duplicate_with_scopes(function, inst) {
            return None;
        }
    }
    if has_inner_cycle(function, blocks)
        || blocks.iter().any(|&block| function.is_address_taken(block))
        || !is_lcssa(function, loops, of)
    {
        return None;
    }
    let exiting = loops.exiting_blocks(&function, of).into_iter();
    let exit = exiting.filter_map(|block| counted_exit(function, analyses, of, block)).min_by_key(|exit| exit.count)?;
    // The test and the branch go from each copy.
    if exit.count.checked_mul(size.saturating_sub(2).max(1))? > budget - size {
        return None;
    }
    Some(Plan { of, blocks: blocks.into(), preheader, latch, exit, scopes: scopes_declared_in(function, blocks) })
}

/// What the unrolled loop may cost, unless it must not be unrolled at all.
fn budget(function: Function<'_>, loops: &Loops, of: Loop) -> Option<u64> {
    let hint = |name| has_hint(function, loops, of, name);
    if hint("llvm.loop.unroll.disable") {
        return None;
    }
    if hint("llvm.loop.unroll.full") || hint("llvm.loop.unroll.enable") {
        return Some(MAX_REQUESTED_COST);
    }
    let wants_small_code = function.has_attr(AttrKind::OptSize) || function.has_attr(AttrKind::MinSize);
    if wants_small_code || hint("llvm.loop.disable_nonforced") { None } else { Some(MAX_COST) }
}

/// Whether a block other than the header is entered from one that does not come before it.
fn has_inner_cycle(function: Function<'_>, blocks: &[Block]) -> bool {
    (1..blocks.len()).any(|index| function.predecessors(blocks[index]).any(|from| !blocks[..index].contains(&from)))
}

fn counted_exit(function: Function<'_>, analyses: &Analyses, of: Loop, block: Block) -> Option<CountedExit> {
    let (_, [mut inside, mut outside]) = conditional_branch(&function, block)?;
    if !analyses.loops(&function).contains(of, inside) {
        std::mem::swap(&mut inside, &mut outside);
    }
    let count = analyses.with_scev(function, |scev| {
        let count = scev.exit_count(of, block)?.exact?;
        scev.as_constant(count)?.to_u64()
    })?;
    Some(CountedExit { block, inside, outside, count })
}

fn copy_of(copies: &ValueMap, block: Block) -> Block {
    copies.get(block).as_block().expect("a block's copy is a block")
}

impl LoopUnrollFull<'_> {
    fn unroll(&self, editor: &mut Editor<'_>, plan: &Plan) {
        let header = plan.blocks[0];
        let exit = plan.exit;
        let mut entry = plan.preheader;
        let mut made = Vec::new();
        for _ in 0..exit.count {
            let copies = self.peel(editor, plan, entry);
            let next = if exit.inside == header { header } else { copy_of(&copies, exit.inside) };
            set_branch(editor, copy_of(&copies, exit.block), next);
            made.extend(plan.blocks.iter().map(|&block| copy_of(&copies, block)));
            entry = copy_of(&copies, plan.latch);
        }
        set_branch(editor, exit.block, exit.outside);
        if editor.successors(plan.latch).any(|target| target == header) {
            let (never, _) = split_predecessors(editor, header, &[plan.latch], "");
            change_to_unreachable(editor, terminator_of(editor, never));
        }
        for block in made {
            fold_terminator(editor, block);
        }
    }

    /// Puts a copy of the loop's blocks on the edge from `entry` to the header.
    fn peel(&self, editor: &mut Editor<'_>, plan: &Plan, entry: Block) -> ValueMap {
        let header = plan.blocks[0];
        let mut copies = ValueMap::entering(editor, header, entry);
        copies.renew_scopes(editor.cx, &plan.scopes);
        let mut previous = entry;
        for &block in &plan.blocks {
            let twin = editor.add_block();
            editor.move_block_after(twin, previous);
            editor.set_name_after(twin, block, "");
            copies.set(block, twin);
            previous = twin;
        }
        for &block in &plan.blocks {
            let twin = copy_of(&copies, block);
            for inst in editor.insts(block).collect::<Insts>() {
                if editor[inst].opcode != Opcode::Phi {
                    copies.copy_simplified(editor, self.0, inst, Position::End(twin));
                } else if block != header {
                    let phi = copies.copy(editor, inst, Position::End(twin));
                    for index in 0..editor.operands(phi).len() {
                        editor.set_incoming_block(phi, index, copy_of(&copies, editor.incoming_block(phi, index)));
                    }
                }
            }
            for target in editor.successors(block).filter(|target| !plan.blocks.contains(target)).collect::<Blocks>() {
                add_phi_entries(editor, twin, target, block, |value| copies.get(value));
            }
        }
        let first = copy_of(&copies, header);
        let last = copy_of(&copies, plan.latch);
        redirect_edges(editor, last, first, header);
        editor.set_attachment(terminator_of(editor, last), MdKind::LOOP, Md::NULL);
        add_phi_entries(editor, last, header, plan.latch, |value| copies.get(value));
        redirect_edges(editor, entry, header, first);
        remove_phi_entries(editor, entry, header);
        copies
    }
}
