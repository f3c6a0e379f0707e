//! The last changes to legal IR before selection. Each keeps it legal.

mod branches;
mod computed_goto;
mod demote;
mod rewire;
mod stack_protector;
mod switches;

use sloyd_ir::{Block, Editor, Opcode};
use sloyd_transform::remove_unreachable;
pub use stack_protector::holds_array;

/// Afterwards every block can be reached, each `switch` is [a jump table](switches), and no block is the target of two
/// `indirectbr`.
pub fn prepare(editor: &mut Editor<'_>, optimizes: bool) -> Result<(), String> {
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
    if editor.function().has_second_returns() {
        demote::across_second_returns(editor)?;
    }
    stack_protector::protect(editor);
    Ok(())
}
