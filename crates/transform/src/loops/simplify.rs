//! Loop simplify form: each loop has a preheader, one latch, and exit blocks that nothing else reaches.

use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::{Analyses, Inspect, Loop, Loops};
use sloyd_ir::{Block, Const, Editor, Inst, Md, MdKind, Opcode};

use crate::{Simplify, can_split, split_predecessors};

/// Gives the number of blocks that it took.
pub fn simplify_loops(editor: &mut Editor<'_>, analyses: &mut Analyses, simplify: &dyn Simplify) -> usize {
    let (mut loops, slots) = (analyses.loops(editor).clone(), editor.block_slots());
    for current in loops.inner_first() {
        leave_on_undef(editor, &loops, current);
        add_preheader(editor, &mut loops, current);
        dedicate_exits(editor, &mut loops, current);
        merge_latches(editor, &mut loops, current);
    }
    analyses.refresh(editor);
    for header in loops.inner_first().map(|current| loops.header(current)) {
        for phi in editor.phis(header).collect::<Vec<Inst>>() {
            if let Some(value) = simplify.simplified(editor.function(), analyses, phi) {
                editor.replace(phi, value);
            }
        }
    }
    editor.block_slots() - slots
}

/// A branch on undef may as well leave the loop, which gives the loop a trip count.
fn leave_on_undef(editor: &mut Editor<'_>, loops: &Loops, current: Loop) {
    for (from, to) in loops.exits(editor, current).collect::<Vec<_>>() {
        let branch = editor.terminator(from).expect("it has an edge");
        if let Some([condition, if_true, _]) = editor.function().operands_of(branch.into(), Opcode::Br)
            && condition.as_const().is_some_and(|constant| editor.cx.is_undef_or_poison(constant))
        {
            editor.set_operand(branch, 0, Const::bool(if_true == to));
        }
    }
}

/// The predecessors of a block that are inside a loop, or those outside it, each once.
fn sources(editor: &Editor<'_>, loops: &Loops, current: Loop, block: Block, inside: bool) -> Vec<Block> {
    let mut seen = rustc_hash::FxHashSet::default();
    editor.predecessors(block).filter(|&from| loops.contains(current, from) == inside && seen.insert(from)).collect()
}

fn split(editor: &mut Editor<'_>, loops: &mut Loops, target: Block, sources: &[Block], suffix: &str) -> Option<Block> {
    let (between, rest) =
        can_split(editor, target, sources).then(|| split_predecessors(editor, target, sources, suffix))?;
    [between].into_iter().chain(rest).for_each(|block| loops.adopt(editor, block, target));
    Some(between)
}

fn add_preheader(editor: &mut Editor<'_>, loops: &mut Loops, current: Loop) {
    let header = loops.header(current);
    let is_pad = editor.first_non_phi(header).is_some_and(|first| editor[first].opcode.is_pad());
    if loops.preheader(editor, current).is_some() || is_pad {
        return;
    }
    let entries = sources(editor, loops, current, header, false);
    let Some(preheader) = split(editor, loops, header, &entries, ".preheader") else { return };
    // It goes after a block that leads to it, so that a loop that does not start with its header is not cut in two.
    if !editor.previous_block(preheader).is_some_and(|previous| entries.contains(&previous)) {
        let precedes_loop = |&&from: &&Block| editor.next_block(from).is_some_and(|next| loops.contains(current, next));
        editor.move_block_after(preheader, *entries.iter().find(precedes_loop).unwrap_or(&entries[0]));
    }
}

fn dedicate_exits(editor: &mut Editor<'_>, loops: &mut Loops, current: Loop) {
    for (_, exit) in loops.exits(editor, current).collect::<Vec<_>>() {
        let inside = sources(editor, loops, current, exit, true);
        if !inside.is_empty() && editor.predecessors(exit).any(|from| !loops.contains(current, from)) {
            split(editor, loops, exit, &inside, ".loopexit");
        }
    }
}

fn merge_latches(editor: &mut Editor<'_>, loops: &mut Loops, current: Loop) {
    let header = loops.header(current);
    if loops.latch(editor, current).is_some() || loops.preheader(editor, current).is_none() {
        return;
    }
    let latches = sources(editor, loops, current, header, true);
    let Some(latch) = split(editor, loops, header, &latches, ".backedge") else { return };
    editor.move_block_after(latch, latches[latches.len() - 1]);
    // What is said of a loop is said on its edge back, unless that edge closes an inner loop too.
    let back = editor.terminator(latch).expect("it has just been given one");
    let own = latches.iter().filter(|&&from| loops.innermost(from) == Some(current));
    let branches: Vec<Inst> = own.map(|&from| terminator_of(editor, from)).collect();
    // Edges that disagree may be those of two loops of the source, of which only one is bound to end.
    let hints = branches.first().and_then(|&first| editor.attachment(first, MdKind::LOOP));
    let agreed = hints
        .filter(|_| latches.iter().all(|&from| editor.attachment(terminator_of(editor, from), MdKind::LOOP) == hints));
    branches.into_iter().for_each(|branch| editor.set_attachment(branch, MdKind::LOOP, Md::NULL));
    editor.set_attachment(back, MdKind::LOOP, agreed.unwrap_or(Md::NULL));
}
