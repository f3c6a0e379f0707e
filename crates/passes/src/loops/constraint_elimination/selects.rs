//! A `select` on the condition of its block's branch is decided wherever it is used on one side only.
//!
//! ```text
//! %step = select %done, 0, 4                %next = gep %p, 4
//! %next = gep %p, %step              =>     br %done, %exit, %body
//! br %done, %exit, %body                    ; only %body uses %next
//! ```
//!
//! An iterator's `next` comes to this once it is inlined. SCEV could not see the counter through it.

use sloyd_analysis::Effects;
use sloyd_analysis::cfg::{Insts, conditional_branch};
use sloyd_ir::{Block, DomTree, Editor, Function, Opcode, Use};
use sloyd_transform::erase_dead;
use smallvec::SmallVec;

/// Through how many instructions of the block a use is followed, and how many uses each may have.
const MAX_DEPTH: u32 = 3;
const MAX_USES: usize = 8;

/// Gives the number of uses that were decided.
pub(super) fn decide_at_uses(editor: &mut Editor<'_>, dominators: &DomTree) -> usize {
    let mut decided = 0;
    for &block in dominators.reverse_postorder() {
        let Some((condition, targets)) = conditional_branch(editor, block) else { continue };
        if condition.is_const() || editor.has_one_use(condition) {
            continue;
        }
        let is_select = |&inst: &_| editor[inst].opcode == Opcode::Select && editor.operand(inst, 0) == condition;
        let selects: Insts = editor.insts(block).filter(is_select).collect();
        for &select in selects.iter().rev() {
            for slot in editor.uses(select).collect::<SmallVec<[Use; 4]>>() {
                if let Some(side) = side_of(editor.function(), dominators, block, targets, slot, 0) {
                    editor.set_use(slot, editor.operand(select, 1 + side));
                    decided += 1;
                }
            }
        }
        erase_dead(editor, selects.into_iter().map(Into::into));
    }
    decided
}

/// The edge of `block` after which alone a use matters.
fn side_of(
    function: Function<'_>,
    dominators: &DomTree,
    block: Block,
    targets: [Block; 2],
    slot: Use,
    depth: u32,
) -> Option<usize> {
    let user = function.user(slot);
    let place = function.use_block(slot);
    if place != block {
        return targets.iter().position(|&target| dominators.edge_dominates(&function, block, target, place));
    }
    if function[user].opcode == Opcode::Phi {
        let side = targets.iter().position(|&target| target == function.block_of(user));
        return if targets[0] == targets[1] { None } else { side };
    }
    if depth == MAX_DEPTH || !function.is_speculatable(user) || function.uses(user).nth(MAX_USES).is_some() {
        return None;
    }
    let mut sides = function.uses(user).map(|next| side_of(function, dominators, block, targets, next, depth + 1));
    let first = sides.next()?;
    if sides.all(|other| other == first) { first } else { None }
}
