//! Loop simplify form: each loop has a preheader, one latch, and exit blocks that nothing else reaches.
//!
//! Each of the three comes from leading some of a block's incoming edges through a new block. Edges of `indirectbr` and
//! `callbr` cannot be led elsewhere, so a pass must still check that a loop has what it needs.

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::{Analyses, Inspect};
use sloyd_ir::{Block, Const, Editor, Inst, Loop, Loops, Md, MdKind, Opcode};

use crate::{CfgUpdater, Simplify, can_split};

/// Gives the number of blocks that it took.
pub fn simplify_loops(editor: &mut Editor<'_>, analyses: &mut Analyses, simplify: &dyn Simplify) -> usize {
    let slots = editor.block_slots();
    let mut cfg = CfgUpdater::new(editor, analyses);
    let all: Vec<Loop> = cfg.loops().inner_first().collect();
    for &current in &all {
        let exits: Vec<(Block, Block)> = cfg.loops().exits(editor, current).collect();
        leave_on_undef(editor, &exits);
        add_preheader(editor, &mut cfg, current);
        dedicate_exits(editor, &mut cfg, current, &exits);
        merge_latches(editor, &mut cfg, current);
    }
    cfg.finish(editor, analyses);
    for current in all {
        let header = analyses.loops(editor).header(current);
        for phi in editor.phis(header).collect::<Vec<Inst>>() {
            if let Some(value) = simplify.simplified(editor.function(), analyses, phi) {
                editor.replace(phi, value);
            }
        }
    }
    editor.block_slots() - slots
}

/// A branch on undef may as well leave the loop, which gives the loop a trip count.
fn leave_on_undef(editor: &mut Editor<'_>, exits: &[(Block, Block)]) {
    for &(from, to) in exits {
        let branch = terminator_of(editor, from);
        if let Some([condition, if_true, _]) = editor.function().operands_of(branch.into(), Opcode::Br)
            && condition.as_const().is_some_and(|constant| editor.cx.is_undef_or_poison(constant))
        {
            editor.set_operand(branch, 0, Const::bool(if_true == to));
        }
    }
}

/// The predecessors of a block that are inside a loop, or those outside it, each once.
fn sources(editor: &Editor<'_>, loops: &Loops, current: Loop, block: Block, inside: bool) -> Vec<Block> {
    let mut seen = FxHashSet::default();
    editor.predecessors(block).filter(|&from| loops.contains(current, from) == inside && seen.insert(from)).collect()
}

fn is_pad(editor: &Editor<'_>, block: Block) -> bool {
    editor.first_non_phi(block).is_some_and(|first| editor[first].opcode.is_pad())
}

fn add_preheader(editor: &mut Editor<'_>, cfg: &mut CfgUpdater, current: Loop) {
    let header = cfg.loops().header(current);
    if cfg.loops().preheader(editor, current).is_some() || is_pad(editor, header) {
        return;
    }
    let entries = sources(editor, cfg.loops(), current, header, false);
    if !can_split(editor, header, &entries) {
        return;
    }
    let preheader = cfg.split_predecessors(editor, header, &entries, ".preheader");
    // It goes after a block that leads to it, so that a loop that does not start with its header is not cut in two.
    if !editor.previous_block(preheader).is_some_and(|previous| entries.contains(&previous)) {
        let precedes_loop =
            |&from: &Block| editor.next_block(from).is_some_and(|next| cfg.loops().contains(current, next));
        let after = entries.iter().copied().find(precedes_loop).unwrap_or(entries[0]);
        cfg.move_block_after(editor, preheader, after);
    }
}

fn dedicate_exits(editor: &mut Editor<'_>, cfg: &mut CfgUpdater, current: Loop, exits: &[(Block, Block)]) {
    let mut seen = FxHashSet::default();
    for &(_, exit) in exits {
        if !seen.insert(exit) || editor.predecessors(exit).all(|from| cfg.loops().contains(current, from)) {
            continue;
        }
        let inside = sources(editor, cfg.loops(), current, exit, true);
        // To split a pad that heads a loop would split that loop in two.
        if can_split(editor, exit, &inside) && !(is_pad(editor, exit) && cfg.loops().headed_by(exit).is_some()) {
            cfg.split_predecessors(editor, exit, &inside, ".loopexit");
        }
    }
}

fn merge_latches(editor: &mut Editor<'_>, cfg: &mut CfgUpdater, current: Loop) {
    let header = cfg.loops().header(current);
    if cfg.loops().latch(editor, current).is_some() || cfg.loops().preheader(editor, current).is_none() {
        return;
    }
    let latches = sources(editor, cfg.loops(), current, header, true);
    if !can_split(editor, header, &latches) {
        return;
    }
    let latch = cfg.split_predecessors(editor, header, &latches, ".backedge");
    cfg.move_block_after(editor, latch, latches[latches.len() - 1]);

    // What is said of a loop is said on its back edge, unless that edge closes an inner loop too.
    let own = latches.iter().filter(|&&from| cfg.loops().innermost(from) == Some(current));
    let branches: Vec<Inst> = own.map(|&from| terminator_of(editor, from)).collect();
    let hints = branches.first().and_then(|&first| editor.attachment(first, MdKind::LOOP));
    // Edges that disagree may be those of two loops of the source, of which only one is bound to end.
    let all_agree = latches.iter().all(|&from| editor.attachment(terminator_of(editor, from), MdKind::LOOP) == hints);
    for branch in branches {
        editor.set_attachment(branch, MdKind::LOOP, Md::NULL);
    }
    if all_agree && let Some(hints) = hints {
        editor.set_attachment(terminator_of(editor, latch), MdKind::LOOP, hints);
    }
}
