//! `break-crit-edges`: each critical edge gets a block. Those of `indirectbr` and `callbr`, and those into pads, stay.

use sloyd_ir::{Block, Editor};
use sloyd_transform::{add_phi_entries, can_split, remove_phi_entries};

pub fn run(editor: &mut Editor<'_>) {
    for from in editor.blocks().collect::<Vec<Block>>() {
        let Some(branch) = editor.terminator(from).filter(|_| editor.successors(from).nth(1).is_some()) else {
            continue;
        };
        for index in 0..editor.operands(branch).len() {
            let Some(to) = editor.operand(branch, index).as_block() else { continue };
            let is_pad = editor.first_non_phi(to).is_some_and(|first| editor[first].opcode.is_pad());
            if editor.predecessors(to).nth(1).is_none() || is_pad || !can_split(editor, to, &[from]) {
                continue;
            }
            let edge = editor.add_block();
            editor.move_block_after(edge, from);
            let name = [editor.name(from), b".", editor.name(to), b"_crit_edge"].concat();
            editor.set_name(edge, name);
            editor.build_at(sloyd_ir::Position::End(edge), editor.location(branch));
            editor.branch(to);
            add_phi_entries(editor, edge, to, from, |value| value);
            remove_phi_entries(editor, from, to);
            editor.set_operand(branch, index, edge);
        }
    }
}
