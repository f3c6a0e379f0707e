//! Loop-closed SSA form: a value that is used outside its loop leaves the loop through a phi in an exit block.

use sloyd_analysis::{Analyses, Loop, Loops};
use sloyd_ir::{Block, DomTree, Editor, Flags, Function, Inst, Intrinsic, Md, Opcode, Position, Use};

use crate::SsaUpdater;

/// Gives the number of phis that it took.
pub fn form_lcssa(editor: &mut Editor<'_>, analyses: &Analyses) -> usize {
    let (dominators, loops) = (analyses.dominators(editor), analyses.loops(editor));
    let mut added = 0;
    for current in loops.inner_first() {
        let own = loops.blocks(current).iter().filter(|&&block| loops.innermost(block) == Some(current));
        let mut insts: Vec<Inst> = own.rev().flat_map(|&block| editor.insts(block)).collect();
        added += close(editor, dominators, loops, &mut insts);
    }
    added
}

/// Closes these instructions' loops over them, the last first, and gives the number of phis that this took.
fn close(editor: &mut Editor<'_>, dominators: &DomTree, loops: &Loops, pending: &mut Vec<Inst>) -> usize {
    let (mut added, mut exits): (_, Option<(Loop, Vec<Block>)>) = (0, None);
    while let Some(inst) = pending.pop() {
        let Some(home) = loops.innermost(editor.block_of(inst)).filter(|_| may_pass_phi(editor.function(), inst))
        else {
            continue;
        };
        let is_outside = |&slot: &Use| {
            !loops.contains(home, editor.use_block(slot)) && !needs_the_alloca(editor.function(), editor.user(slot))
        };
        let mut outside: Vec<Use> = editor.uses(inst).filter(is_outside).collect();
        if outside.is_empty() {
            continue;
        }
        exits.take_if(|(known, _)| *known != home);
        let (_, exits) = exits.get_or_insert_with(|| (home, loops.exit_blocks(editor, home)));
        let (mut updater, mut phis) = (SsaUpdater::new(editor[inst].ty), Vec::new());
        for &exit in exits.iter() {
            if editor.first_non_phi(exit).is_none_or(|first| !dominators.value_dominates(editor, inst.into(), first)) {
                continue;
            }
            let incoming: Vec<_> = editor.predecessors(exit).map(|from| (inst.into(), from)).collect();
            editor.build_at(Position::Start(exit), Md::NULL);
            let phi = editor.phi(editor[inst].ty, &incoming);
            editor.set_name_after(phi, inst, ".lcssa");
            let from_outside = (0..incoming.len()).filter(|&index| !loops.contains(home, incoming[index].1));
            outside.extend(from_outside.map(|index| editor.operand_use(phi, index)));
            updater.define(exit, phi.into());
            phis.push(phi);
        }
        outside.into_iter().for_each(|slot| updater.rewrite(editor, slot));
        for phi in phis.into_iter().chain(updater.phis) {
            if editor.is_unused(phi) {
                editor.erase(phi);
            } else {
                // One that lies in another loop may be used outside that.
                let is_elsewhere =
                    loops.innermost(editor.block_of(phi)).is_some_and(|other| !loops.encloses(other, home));
                pending.extend(is_elsewhere.then_some(phi));
                added += 1;
            }
        }
    }
    added
}

fn may_pass_phi(function: Function<'_>, inst: Inst) -> bool {
    let data = &function[inst];
    !(function.cx.is_token_like(data.ty) || data.opcode == Opcode::Alloca && data.flags.contains(Flags::SWIFTERROR))
}

fn needs_the_alloca(function: Function<'_>, user: Inst) -> bool {
    matches!(function.intrinsic(user), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
}

/// Whether the loop's values leave it only through phis in its exits. Tokens cannot.
pub fn is_lcssa(function: Function<'_>, loops: &Loops, of: Loop) -> bool {
    let mut uses =
        loops.blocks(of).iter().flat_map(|&block| function.body.insts(block)).flat_map(|inst| function.body.uses(inst));
    uses.all(|slot| loops.contains(of, function.use_block(slot)))
}
