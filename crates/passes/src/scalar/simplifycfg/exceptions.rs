//! Simplifies exception handling: `invoke`s that cannot unwind or return, cleanups that do nothing, and landing pads
//! that are alike.
//!
//! ```text
//! invoke @f() to %next unwind %pad
//! pad: %e = landingpad cleanup; resume %e    =>    call @f(); br %next
//! ```

use sloyd_analysis::cfg::{Blocks, Insts, distinct, inner_insts, phis_agree, terminator_of, unconditional_successor};
use sloyd_ir::{AttrKind, Block, Body, Editor, Function, Inst, Intrinsic, Opcode, Value};
use sloyd_transform::{
    change_to_unreachable, erase_dead, invoke_to_call, redirect_edges, remove_phi_entries, split_predecessors,
};

use super::Cfg;

/// Removes the unwind edge of an `invoke` that is `nounwind`, and the normal edge of one that is `noreturn`.
pub fn simplify_invoke(editor: &mut Editor<'_>, invoke: Inst) {
    let block = editor.block_of(invoke);
    let call = editor.function().call(invoke).expect("an invoke");
    let never_returns = call.has_attr(AttrKind::NoReturn);
    let normal = call.targets[0].as_block().expect("a block");
    if call.has_attr(AttrKind::NoUnwind) && !catches_faults(editor.function()) {
        let call = invoke_to_call(editor, invoke);
        if never_returns {
            change_to_unreachable(editor, terminator_of(editor, block));
        }
        erase_dead(editor, [call.into()]);
    } else if never_returns
        && editor.first_inst(normal).is_some_and(|first| editor[first].opcode != Opcode::Unreachable)
    {
        let (after, _) = split_predecessors(editor, normal, &[block], ".unreachable");
        change_to_unreachable(editor, terminator_of(editor, after));
    }
}

/// Under Windows' structured exceptions, a fault unwinds too.
fn catches_faults(function: Function<'_>) -> bool {
    let personality = function.header().personality.and_then(|personality| function.cx.as_global(personality));
    let is_structured = personality.is_some_and(|id| {
        matches!(function.cx.global_name(id), b"__C_specific_handler" | b"_except_handler3" | b"_except_handler4")
    });
    is_structured || function.cx.module_flag("eh-asynch").is_some()
}

/// Makes calls of the `invoke`s whose cleanup only goes on to the `resume` that ends `block`.
pub fn remove_empty_cleanups(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    let function = cfg.function();
    let exception = function.operand(terminator_of(&function, block), 0);
    let mut pads = Blocks::new();
    if let Some(phi) = function.as_op(exception, Opcode::Phi)
        && function.block_of(phi) == block
        && inner_insts(&function, block).all(|inst| ends_lifetime(function, inst))
    {
        for (pad, from) in function.incoming(phi) {
            if unconditional_successor(&function, from).is_some() && is_empty_cleanup(function, from, pad) {
                pads.push(from);
            }
        }
    } else if is_empty_cleanup(function, block, exception) {
        pads.push(block);
    }
    let invokes: Insts = pads.iter().flat_map(|&pad| function.users(pad)).collect();
    for &invoke in &invokes {
        invoke_to_call(cfg, invoke);
    }
    !invokes.is_empty()
}

fn ends_lifetime(function: Function<'_>, inst: Inst) -> bool {
    function.intrinsic(inst) == Some(Intrinsic::LifetimeEnd)
}

/// Whether a block starts with `pad`, which catches nothing, and then does nothing.
fn is_empty_cleanup(function: Function<'_>, block: Block, pad: Value) -> bool {
    let mut insts = inner_insts(&function, block);
    let Some(first) = insts.next() else { return false };
    pad == first
        && function[first].opcode == Opcode::LandingPad
        && function.operands(first).is_empty()
        && insts.all(|inst| ends_lifetime(function, inst))
}

/// Of two blocks that hold only the same `landingpad` and go the same way, one is enough.
pub fn merge_identical_landing_pads(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    const MAX_CANDIDATES: usize = 32;
    let Some((pad, target)) = lone_landing_pad(cfg, block) else { return false };
    let is_identical = |&other: &Block| {
        let Some((other_pad, _)) = lone_landing_pad(cfg, other) else { return false };
        other != block
            && cfg[other_pad].ty == cfg[pad].ty
            && cfg[other_pad].flags == cfg[pad].flags
            && cfg.operands(other_pad) == cfg.operands(pad)
            && phis_agree(cfg, target, block, other)
    };
    let Some(kept) = cfg.predecessors(target).take(MAX_CANDIDATES).find(is_identical) else { return false };
    let sources = distinct(cfg.predecessors(block));
    let resident = cfg.predecessors(kept).take(sources.len()).count();
    if !cfg.may_move_edges(sources.len(), resident) {
        return false;
    }
    for from in sources {
        redirect_edges(cfg, from, block, kept);
    }
    remove_phi_entries(cfg, block, target);
    cfg.erase_block(block);
    true
}

/// The unused `landingpad` and the successor of a block that holds nothing else.
fn lone_landing_pad(body: &Body, block: Block) -> Option<(Inst, Block)> {
    let pad = body.first_inst(block)?;
    if body[pad].opcode != Opcode::LandingPad || body.next(pad) != body.last_inst(block) || !body.is_unused(pad) {
        return None;
    }
    Some((pad, unconditional_successor(body, block)?))
}
