//! The structure of a body: blocks, phis and dominance.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Checked, Site, VerifyError, at, attachments, calls, debug_info, exceptions, instructions, require};
use crate::{Block, CallSite, DomTree, Function, GlobalId, Inst, Md, MdKind, Opcode, Value, ValueKind};

/// What has been found right once, and so is right wherever it recurs.
#[derive(Default)]
pub(super) struct Seen {
    pub call_sites: FxHashSet<CallSite>,
    pub intrinsics: FxHashSet<GlobalId>,
    pub nodes: FxHashSet<(MdKind, Md)>,
}

pub(super) fn verify(function: Function<'_>, seen: &mut Seen) -> Result<(), VerifyError> {
    at(Site::Global(function.id), shape(function))?;
    // A front end's values mostly stay in their block or come from the entry, and then no tree is needed.
    let dominators = OnceCell::new();
    let (mut predecessors, mut exception_type) = (SmallVec::new(), None);
    for block in function.blocks() {
        predecessors.clear();
        for inst in function.insts(block) {
            let mut check = || {
                position(function, block, inst, &mut predecessors)?;
                operands(function, &dominators, block, inst)?;
                instructions::check(function, inst)?;
                let opcode = function[inst].opcode;
                if opcode.is_call() {
                    calls::check(function, inst, seen)?;
                }
                if opcode.is_pad() || opcode.is_terminator() {
                    exceptions::check(function, inst, &mut exception_type)?;
                }
                function
                    .attachments(inst)
                    .try_for_each(|(kind, node)| attachments::check(function, inst, kind, node, seen))
            };
            at(Site::Inst(function.id, inst), check())?;
        }
    }
    debug_info::verify_body(function)
}

fn shape(function: Function<'_>) -> Checked {
    require!(function.blocks().next().is_some(), "a function needs a block");
    require!(
        function.blocks().all(|block| function.terminator(block).is_some()),
        "every block must end in a terminator"
    );
    require!(function.is_unused(function.entry()), "nothing may branch to the entry block");
    require!(!function.is_address_taken(function.entry()), "the entry block cannot have its address taken");
    let mut errors = function
        .args()
        .filter(|arg| function.cx.has_attr(function.header().attrs.param(arg.index()), crate::AttrKind::SwiftError));
    errors.try_for_each(|arg| instructions::check_swift_error(function, arg.into()))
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
fn operands(function: Function<'_>, dominators: &OnceCell<DomTree>, block: Block, inst: Inst) -> Checked {
    let data = &function[inst];
    for (index, &operand) in function.operands(inst).iter().enumerate() {
        match operand.kind() {
            ValueKind::Inst(definition) => {
                require!(!function.is_erased(definition), "operand {index} has been erased");
                let home = function.block_of(definition);
                let is_plainly_earlier = match home == block {
                    true => data.opcode != Opcode::Phi && function.comes_before(definition, inst),
                    false => home == function.entry() && !function[definition].opcode.is_terminator(),
                };
                let tree = || dominators.get_or_init(|| DomTree::new(&function));
                let is_available =
                    is_plainly_earlier || tree().dominates_use(&function, operand, function.operand_use(inst, index));
                require!(is_available, "the definition of operand {index} does not dominate this use");
            }
            ValueKind::Block(target) => {
                require!(data.opcode.is_terminator(), "only a terminator can have a block as an operand");
                require!(!function.is_block_erased(target), "operand {index} has been erased");
            }
            ValueKind::Const(constant) if function.cx.as_global(constant).is_some() => {
                let cx = function.cx;
                let is_intrinsic = cx
                    .as_global(constant)
                    .is_some_and(|id| cx.global(id).as_function().is_some_and(|header| header.intrinsic.is_some()));
                let is_input = || function.call(inst).is_none_or(|call| index < call.args.len());
                require!(!is_intrinsic || !is_input(), "an intrinsic can only be called");
            }
            ValueKind::Meta(_) => {
                require!(data.opcode.is_call() || data.opcode.is_pad(), "only a call can take metadata")
            }
            _ => {}
        }
    }
    Ok(())
}
