//! Splitting predecessors, as for a critical edge or a preheader: a new block goes on some of the edges into another.

use sloyd_ir::{Block, Body, Editor, Inst, Md, Opcode, Position, Value};

/// Whether the edges from these blocks can be made to go elsewhere.
pub fn can_split(body: &Body, target: Block, sources: &[Block]) -> bool {
    let is_fixed = |&from: &Block| {
        body.terminator(from).is_none_or(|branch| matches!(body[branch].opcode, Opcode::IndirectBr | Opcode::CallBr))
    };
    let first = body.first_non_phi(target).map(|first| body[first].opcode);
    !sources.iter().any(is_fixed) && first.is_some_and(|first| !first.is_pad() || first == Opcode::LandingPad)
}

/// Leads all edges from `sources` to `target` through a new block, placed before `target` and named after it.
///
/// Only a landing pad may be unwound to, so the other edges into one get a new block too. It is the second result.
pub fn split_predecessors(
    editor: &mut Editor<'_>,
    target: Block,
    sources: &[Block],
    suffix: &str,
) -> (Block, Option<Block>) {
    if editor.first_non_phi(target).is_none_or(|first| editor[first].opcode != Opcode::LandingPad) {
        return (redirect(editor, target, sources, suffix), None);
    }
    split_landing_pad(editor, target, sources, suffix, |editor, sources, suffix| {
        redirect(editor, target, sources, suffix)
    })
}

/// Each new block gets a copy of the pad.
pub(super) fn split_landing_pad(
    editor: &mut Editor<'_>,
    target: Block,
    sources: &[Block],
    suffix: &str,
    mut redirect: impl FnMut(&mut Editor<'_>, &[Block], &str) -> Block,
) -> (Block, Option<Block>) {
    let first = editor.first_non_phi(target).expect("it holds the pad");
    let between = redirect(editor, sources, suffix);
    let others: Vec<Block> = editor.predecessors(target).filter(|&from| from != between).collect();
    let rest = (!others.is_empty()).then(|| redirect(editor, &others, &format!("{suffix}.split-lp")));
    let copy_into = |block: Block| {
        let branch = editor.terminator(block).expect("it has just been given one");
        (Value::from(editor.duplicate(first, Position::Before(branch))), block)
    };
    let pads: Vec<_> = [between].into_iter().chain(rest).map(copy_into).collect();
    let merged = if rest.is_none() || editor.is_unused(first) {
        pads[0].0
    } else {
        editor.build_before(first);
        editor.phi(editor[first].ty, &pads).into()
    };
    editor.replace(first, merged);
    (between, rest)
}

/// Leads the edges through a block that only branches, and holds phis where the sources disagree.
pub(super) fn redirect(editor: &mut Editor<'_>, target: Block, sources: &[Block], suffix: &str) -> Block {
    let between = editor.add_block();
    editor.set_name_after(between, target, suffix);
    if let Some(previous) = editor.previous_block(target) {
        editor.move_block_after(between, previous);
    }
    let location = editor.first_non_phi(target).map_or(Md::NULL, |first| editor.location(first));
    editor.build_at(Position::End(between), location);
    let branch = editor.branch(target);
    for &from in sources {
        let terminator = editor.terminator(from).expect("a predecessor has a terminator");
        while let Some(index) = editor.operands(terminator).iter().position(|&operand| operand == target) {
            editor.set_operand(terminator, index, between);
        }
    }
    let phis: Vec<Inst> = editor.phis(target).collect();
    if phis.is_empty() {
        return between;
    }
    let sources: rustc_hash::FxHashSet<Block> = sources.iter().copied().collect();
    for phi in phis {
        let mut moved = Vec::new();
        for index in (0..editor.operands(phi).len()).rev() {
            if sources.contains(&editor.incoming_block(phi, index)) {
                moved.push((editor.operand(phi, index), editor.incoming_block(phi, index)));
                editor.remove_incoming(phi, index);
            }
        }
        let mut value = moved[0].0;
        if moved.iter().any(|&(other, _)| other != value) {
            editor.build_at(Position::Before(branch), Md::NULL);
            value = editor.phi(editor[phi].ty, &moved).into();
            editor.set_name_after(value, phi, ".ph");
        }
        editor.add_incoming(phi, value, between);
    }
    between
}
