//! Removes code that cannot run, or whose running is undefined. Undefined behaviour becomes `unreachable`, which then
//! spreads backwards: over the instructions that are bound to reach it, and into the branches that lead there.
//!
//! ```text
//! br %c, %bad, %good
//! bad: store 1, ptr null    =>    assume(!%c); br %good
//! ```

use sloyd_analysis::Effects;
use sloyd_analysis::cfg::{conditional_branch, distinct, inner_insts, is_address_only, terminator_of};
use sloyd_ir::{Attr, AttrKind, Block, Const, Editor, Flags, Function, Inst, Intrinsic, Opcode, TailKind, Type};
use sloyd_transform::{
    SwitchCases, change_to_unreachable, erase_with_poison, invoke_to_call, new_unreachable, remove_blocks, set_branch,
    set_terminator,
};

use super::{Cfg, exceptions};

pub fn remove_if_dead(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    if block == cfg.entry() || cfg.predecessors(block).any(|from| from != block) || is_address_only(cfg, block) {
        return false;
    }
    remove_blocks(cfg, &[block]);
    true
}

pub fn is_unreachable(function: Function<'_>, block: Block) -> bool {
    function.first_non_phi(block).is_some_and(|first| function[first].opcode == Opcode::Unreachable)
}

/// Whether no access or call through this constant is defined.
fn is_invalid_pointer(function: Function<'_>, pointer: Const) -> bool {
    let space = function.cx.const_type(pointer).address_space();
    function.cx.is_undef_or_poison(pointer)
        || function.cx.is_zero(pointer) && space.is_some_and(|space| !function.null_is_valid(space))
}

/// Whether it is undefined to run `inst` with this constant as that operand.
fn is_undefined_with(function: Function<'_>, inst: Inst, index: usize, constant: Const) -> bool {
    let cx = function.cx;
    let data = &function[inst];
    let breaks = |has: &dyn Fn(AttrKind) -> bool| {
        has(AttrKind::NoUndef) && (cx.is_undef_or_poison(constant) || has(AttrKind::NonNull) && cx.is_zero(constant))
    };
    match (data.opcode, index) {
        (Opcode::Load, 0) | (Opcode::Store, 1) => {
            !data.flags.contains(Flags::VOLATILE) && is_invalid_pointer(function, constant)
        }
        (Opcode::Ret, 0) => breaks(&|kind| cx.has_attr(function.header().attrs.result, kind)),
        (opcode, 1) if opcode.is_int_division() => cx.is_zero(constant),
        _ => function.call(inst).is_some_and(|call| match index {
            _ if index + 1 == function.operands(inst).len() => is_invalid_pointer(function, constant),
            0 if call.intrinsic() == Some(Intrinsic::Assume) => {
                constant == Const::FALSE || cx.is_undef_or_poison(constant)
            }
            _ => index < call.args.len() && breaks(&|kind| call.has_param_attr(index, kind)),
        }),
    }
}

/// Ends blocks where they become undefined or never return, and lets calls that cannot unwind be plain calls.
pub fn mark_unreachable_code(editor: &mut Editor<'_>) {
    let mut next = Some(editor.entry());
    while let Some(block) = next {
        next = editor.next_block(block);
        let first_dead = editor.insts(block).find_map(|inst| dead_from(editor.function(), inst));
        if let Some(first) = first_dead {
            change_to_unreachable(editor, first);
        }
        let terminator = terminator_of(editor, block);
        if editor[terminator].opcode == Opcode::Invoke {
            exceptions::simplify_invoke(editor, terminator);
        }
    }
}

/// The instruction itself if it is undefined, or the next if it never returns.
#[inline]
fn dead_from(function: Function<'_>, inst: Inst) -> Option<Inst> {
    let is_undefined = |index: usize| {
        let constant = function.operand(inst, index).as_const();
        constant.is_some_and(|constant| is_undefined_with(function, inst, index, constant))
    };
    if function[inst].opcode == Opcode::Store {
        return is_undefined(1).then_some(inst);
    }
    let call = function.call(inst)?;
    let has_invalid_callee = call.callee.as_const().is_some_and(|callee| is_invalid_pointer(function, callee));
    if has_invalid_callee || call.intrinsic() == Some(Intrinsic::Assume) && is_undefined(0) {
        return Some(inst);
    }
    let next = function.next(inst)?;
    let is_dead = function[next].opcode != Opcode::Unreachable
        && call.has_attr(AttrKind::NoReturn)
        && call.info.tail != TailKind::MustTail;
    is_dead.then_some(next)
}

/// An edge on which a phi takes a constant that its block then misuses is never taken.
pub fn remove_undefined_edge(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    let undefined = cfg.phis(block).find_map(|phi| undefined_incoming(cfg.function(), phi));
    let Some(from) = undefined else { return false };
    if let Some(mut switch) = SwitchCases::of(cfg.function(), from)
        && cfg[terminator_of(cfg, from)].opcode == Opcode::Switch
    {
        // The cases cannot just go, while the default still leads there.
        if switch.default == block {
            switch.default = new_unreachable(cfg, block, "default.unreachable");
            switch.default_weight = 0;
        }
        switch.retain(|case| case.target != block);
        switch.write(cfg, from, from);
        return true;
    }
    remove_edges(cfg, from, block)
}

/// A predecessor whose value for `phi` makes the block undefined.
fn undefined_incoming(function: Function<'_>, phi: Inst) -> Option<Block> {
    const MAX_USES: usize = 8;
    let cx = function.cx;
    let block = function.block_of(phi);
    for slot in function.uses(phi).take(MAX_USES) {
        let user = function.user(slot);
        let opcode = function[user].opcode;
        let may_misuse = matches!(opcode, Opcode::Load | Opcode::Store | Opcode::Ret)
            || opcode.is_call()
            || opcode.is_int_division();
        if !may_misuse || function.block_of(user) != block {
            continue;
        }
        for (value, from) in function.incoming(phi) {
            if let Some(constant) = value.as_const()
                && (cx.is_zero(constant) || cx.is_undef_or_poison(constant))
                && is_undefined_with(function, user, function.operand_index(slot), constant)
                && matches!(function[terminator_of(&function, from)].opcode, Opcode::Br | Opcode::Switch)
            {
                if function.insts(block).take_while(|&inst| inst != user).all(|inst| function.always_continues(inst)) {
                    return Some(from);
                }
                break;
            }
        }
    }
    None
}

/// Makes `from` not lead to a block that it never goes to, and says whether that changed anything.
fn remove_edges(cfg: &mut Cfg<'_, '_>, from: Block, block: Block) -> bool {
    let terminator = terminator_of(cfg, from);
    if let Some((mut condition, [if_true, if_false])) = conditional_branch(cfg, from)
        && if_true != if_false
    {
        cfg.build_before(terminator);
        if if_true == block {
            condition = cfg.binary(Opcode::Xor, Flags::empty(), condition, Const::TRUE).into();
        }
        cfg.call_intrinsic(Intrinsic::Assume, Type::VOID, &[condition]);
        set_branch(cfg, from, if if_true == block { if_false } else { if_true });
        return true;
    }
    match cfg[terminator].opcode {
        Opcode::Br => _ = set_terminator(cfg, from, Opcode::Unreachable, &[], from),
        Opcode::Switch => {
            let Some(mut switch) = SwitchCases::of(cfg.function(), from) else { return false };
            if !switch.retain(|case| case.target != block) {
                return false;
            }
            switch.write(cfg, from, from);
        }
        Opcode::Invoke if cfg.unwind_target(terminator) == Some(block) => {
            let cx = cfg.cx;
            let call = invoke_to_call(cfg, terminator);
            cfg.update_call(call, |info| {
                info.attrs.function = cx.with_attr(info.attrs.function, Attr::Flag(AttrKind::NoUnwind))
            });
        }
        _ => return false,
    }
    true
}

/// What is bound to lead to the `unreachable` that ends `block` never runs.
pub fn propagate_unreachable(cfg: &mut Cfg<'_, '_>, block: Block) -> bool {
    let terminator = terminator_of(cfg, block);
    let mut changed = false;
    while let Some(last) = cfg.previous(terminator)
        && !cfg[last].opcode.is_pad()
        && cfg.function().always_continues(last)
    {
        erase_with_poison(cfg, last);
        changed = true;
    }
    // The unwinder must not find a handler that is gone, so only a cleanup may go.
    let is_empty =
        inner_insts(cfg, block).all(|inst| cfg[inst].opcode == Opcode::LandingPad && cfg.operands(inst).is_empty());
    if is_empty {
        for from in distinct(cfg.predecessors(block)) {
            changed |= remove_edges(cfg, from, block);
        }
    }
    changed
}
