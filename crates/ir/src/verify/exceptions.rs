//! Exception handling: landing pads, and the funclet pads of Windows and WebAssembly.

use super::{Checked, require};
use crate::{Block, Flags, Function, Inst, Opcode, Type, Value};

/// `exception_type` is that of the function's first `landingpad` or `resume`.
#[inline]
pub(super) fn check(function: Function<'_>, inst: Inst, exception_type: &mut Option<Type>) -> Checked {
    match function[inst].opcode {
        Opcode::Br | Opcode::Ret | Opcode::Switch | Opcode::Unreachable | Opcode::IndirectBr | Opcode::CallBr => Ok(()),
        _ => check_handling(function, inst, exception_type),
    }
}

fn pad_of(function: Function<'_>, block: Block) -> Option<Opcode> {
    function.first_non_phi(block).map(|first| function[first].opcode).filter(|opcode| opcode.is_pad())
}

fn is_parent(function: Function<'_>, value: Value) -> bool {
    let is_funclet = function.as_op(value, Opcode::CatchPad).or(function.as_op(value, Opcode::CleanupPad)).is_some();
    is_funclet || value == function.cx.zero(Type::TOKEN)
}

fn check_handling(function: Function<'_>, inst: Inst, exception_type: &mut Option<Type>) -> Checked {
    let (opcode, operands) = (function[inst].opcode, function.operands(inst));
    if opcode.is_pad() || opcode == Opcode::Resume {
        require!(function.header().personality.is_some(), "a function with a '{opcode}' needs a personality");
    }
    if let Some(target) = function.unwind_target(inst) {
        let pad = pad_of(function, target).filter(|&pad| opcode == Opcode::Invoke || pad != Opcode::LandingPad);
        require!(pad.is_some(), "'{opcode}' must unwind to a fitting exception pad");
    }
    match opcode {
        Opcode::LandingPad | Opcode::Resume => {
            let ty = if opcode == Opcode::Resume { function.type_of(operands[0]) } else { function[inst].ty };
            require!(*exception_type.get_or_insert(ty) == ty, "a function's exceptions must all have one type");
            if opcode == Opcode::LandingPad {
                require!(
                    !operands.is_empty() || function[inst].flags.contains(Flags::CLEANUP),
                    "a 'landingpad' needs a clause or 'cleanup'"
                );
                let is_clause = |&clause: &Value| {
                    clause.is_const() && (function.type_of(clause).is_ptr() || function.type_of(clause).is_array())
                };
                require!(operands.iter().all(is_clause), "a clause must be a constant pointer or array");
            }
        }
        Opcode::CatchPad | Opcode::CatchRet | Opcode::CleanupRet => {
            let wanted = match opcode {
                Opcode::CatchPad => Opcode::CatchSwitch,
                Opcode::CatchRet => Opcode::CatchPad,
                _ => Opcode::CleanupPad,
            };
            require!(function.as_op(operands[0], wanted).is_some(), "'{opcode}' must name a '{wanted}'");
        }
        Opcode::CleanupPad | Opcode::CatchSwitch => {
            require!(is_parent(function, operands[0]), "the parent of a '{opcode}' must be a funclet pad or 'none'");
            if opcode == Opcode::CatchSwitch {
                let handlers = &operands[1 + usize::from(function.unwind_target(inst).is_some())..];
                let is_handler = |handler: &Value| {
                    handler.as_block().and_then(|block| pad_of(function, block)) == Some(Opcode::CatchPad)
                };
                require!(
                    !handlers.is_empty() && handlers.iter().all(is_handler),
                    "a 'catchswitch' needs handlers that start with 'catchpad'"
                );
            }
        }
        _ => {}
    }
    if matches!(opcode, Opcode::CatchPad | Opcode::CleanupPad) {
        one_way_out(function, inst)?;
    }
    if opcode.is_pad() { entries(function, inst) } else { Ok(()) }
}

/// A pad is entered only by unwinding, and an edge may leave any number of pads but enter only one.
fn entries(function: Function<'_>, pad: Inst) -> Checked {
    let (block, opcode) = (function.block_of(pad), function[pad].opcode);
    require!(block != function.entry(), "an exception pad cannot be in the entry block");
    for edge in function.users(block) {
        let unwinds = function.unwind_target(edge) == Some(block)
            && function.operands(edge).iter().filter(|&&target| target == block).count() == 1;
        match opcode {
            Opcode::CatchPad => require!(
                function.operand(pad, 0) == edge && !unwinds,
                "only its 'catchswitch' can lead to a 'catchpad'"
            ),
            Opcode::LandingPad => require!(
                unwinds && function[edge].opcode == Opcode::Invoke,
                "only an 'invoke' can unwind to a 'landingpad'"
            ),
            _ => {
                require!(unwinds, "an exception pad can only be reached by unwinding");
                let (parent, mut within) = (function.operand(pad, 0), enclosing_pad(function, edge));
                require!(
                    function[edge].opcode != Opcode::CleanupRet || within != parent,
                    "a 'cleanupret' must leave its cleanup"
                );
                let cannot_throw = function
                    .call(edge)
                    .is_some_and(|call| call.intrinsic().is_some() && call.has_attr(crate::AttrKind::NoUnwind));
                for depth in (0..).take_while(|_| !cannot_throw) {
                    require!(within != pad, "a pad cannot handle the exceptions raised within it");
                    if within == parent {
                        break;
                    }
                    let inner = within
                        .as_inst()
                        .filter(|&inner| function[inner].opcode.is_pad() && depth < function.inst_slots());
                    let outer = inner.and_then(|inner| function.operands(inner).first());
                    require!(outer.is_some(), "an unwind edge can enter only one pad");
                    within = outer.copied().unwrap_or(parent);
                }
            }
        }
    }
    Ok(())
}

/// The innermost pad that an unwinding instruction is in, or `none`.
fn enclosing_pad(function: Function<'_>, inst: Inst) -> Value {
    let none = function.cx.zero(Type::TOKEN).into();
    match function.call(inst) {
        Some(call) => call
            .bundles()
            .find(|&(tag, _)| function.cx.bytes(tag) == b"funclet")
            .and_then(|(_, inputs)| inputs.first().copied())
            .unwrap_or(none),
        None if function[inst].opcode == Opcode::CatchSwitch => inst.into(),
        None => function.operand(inst, 0),
    }
}

/// The edges that unwind from a funclet itself to outside it must agree on where to go.
fn one_way_out(function: Function<'_>, pad: Inst) -> Checked {
    let parent = function.as_op(function.operand(pad, 0), Opcode::CatchSwitch);
    let mut way_out = parent.map(|switch| function.unwind_target(switch));
    for user in function.users(pad) {
        let target = function.unwind_target(user);
        let is_inside = target
            .and_then(|block| function.first_non_phi(block))
            .is_some_and(|inner| function.operands(inner).first() == Some(&pad.into()));
        if !is_inside && (target.is_some() || function[user].opcode == Opcode::CleanupRet) {
            require!(
                *way_out.get_or_insert(target) == target,
                "the unwind edges out of a funclet must have one destination"
            );
        }
    }
    Ok(())
}
