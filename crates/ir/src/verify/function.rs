//! The structure of a body: blocks, phis and dominance.

use smallvec::SmallVec;

use super::{Checked, Site, VerifyError, at, require};
use crate::{Block, DomTree, Function, Inst, Opcode, Value, ValueKind};

pub(super) fn verify(function: Function<'_>) -> Result<(), VerifyError> {
    at(Site::Global(function.id), shape(function))?;
    // Straight-line code needs no tree.
    let dominators = (function.next_block(function.entry()).is_some()).then(|| DomTree::new(&function));
    let mut predecessors = SmallVec::new();
    for block in function.blocks() {
        predecessors.clear();
        for inst in function.insts(block) {
            let checked = position(function, block, inst, &mut predecessors)
                .and_then(|()| operands(function, dominators.as_ref(), block, inst));
            at(Site::Inst(function.id, inst), checked)?;
        }
    }
    Ok(())
}

fn shape(function: Function<'_>) -> Checked {
    require!(function.blocks().next().is_some(), "a function needs a block");
    require!(
        function.blocks().all(|block| function.terminator(block).is_some()),
        "every block must end in a terminator"
    );
    require!(function.is_unused(function.entry()), "nothing may branch to the entry block");
    require!(!function.is_address_taken(function.entry()), "the entry block cannot have its address taken");
    Ok(())
}

/// `predecessors` caches the block's, sorted.
#[inline]
fn position(function: Function<'_>, block: Block, inst: Inst, predecessors: &mut SmallVec<[Block; 8]>) -> Checked {
    let opcode = function[inst].opcode;
    require!(!opcode.is_terminator() || function.next(inst).is_none(), "a terminator must be last in its block");
    if opcode == Opcode::Phi || opcode.is_pad() {
        let follows_phis = function.previous(inst).is_none_or(|previous| function[previous].opcode == Opcode::Phi);
        require!(follows_phis, "only phis may come before a '{opcode}' in its block");
    }
    if opcode == Opcode::Phi {
        if predecessors.is_empty() {
            predecessors.extend(function.predecessors(block));
            predecessors.sort_unstable();
        }
        let mut incoming: SmallVec<[(Value, Block); 8]> = function.incoming(inst).collect();
        incoming.sort_unstable_by_key(|&(_, from)| from);
        let from = incoming.iter().map(|(_, from)| from);
        require!(from.eq(predecessors.iter()), "a phi needs one entry for each edge into its block, and no other");
        let agree = incoming.windows(2).all(|pair| pair[0].1 != pair[1].1 || pair[0].0 == pair[1].0);
        require!(agree, "a phi has different values for one predecessor");
    }
    Ok(())
}

#[inline]
fn operands(function: Function<'_>, dominators: Option<&DomTree>, block: Block, inst: Inst) -> Checked {
    let data = &function[inst];
    for (index, &operand) in function.operands(inst).iter().enumerate() {
        match operand.kind() {
            ValueKind::Inst(definition) => {
                require!(!function.is_erased(definition), "operand {index} has been erased");
                let is_earlier = data.opcode != Opcode::Phi
                    && function.block_of(definition) == block
                    && function.comes_before(definition, inst);
                let is_available = is_earlier
                    || dominators
                        .is_some_and(|tree| tree.dominates_use(&function, operand, function.operand_use(inst, index)));
                require!(is_available, "the definition of operand {index} does not dominate this use");
            }
            ValueKind::Block(target) => {
                require!(data.opcode.is_terminator(), "only a terminator can have a block as an operand");
                require!(!function.is_block_erased(target), "operand {index} has been erased");
            }
            _ => {}
        }
    }
    Ok(())
}
