//! Inlining where exceptions are handled by funclets, as on Windows and in WebAssembly.
//!
//! Funclets nest, and all the unwind edges that leave one must have the same destination. The callee's outermost pads
//! become children of the funclet that holds the call, and what unwound to the caller now unwinds as the call did.

use rustc_hash::FxHashSet;
use sloyd_ir::{Block, Bundle, Detail, Editor, Flags, Function, Inst, Opcode, Type, Value};
use sloyd_transform::{add_phi_entries, call_to_invoke};
use smallvec::SmallVec;

use super::unwind::needs_invoke;

/// The pad of the innermost funclet that holds a call, a pad or a `cleanupret`.
pub fn enclosing_pad(function: Function<'_>, inst: Inst) -> Option<Inst> {
    let Some(call) = function.call(inst) else { return function.operand(inst, 0).as_inst() };
    call.bundles().find(|&(tag, _)| function.cx.bytes(tag) == b"funclet")?.1[0].as_inst()
}

/// A pad and those around it, from the inside out.
fn nest(function: Function<'_>, pad: Option<Inst>) -> impl Iterator<Item = Inst> {
    std::iter::successors(pad, move |&pad| enclosing_pad(function, pad))
}

/// The pads that one of these instructions leaves for another pad of the function. Nothing in them may unwind elsewhere.
fn pads_with_destinations(function: Function<'_>, insts: impl Iterator<Item = Inst>) -> FxHashSet<Inst> {
    let mut pads = FxHashSet::default();
    for inst in insts {
        let Some(target) = function.unwind_target(inst).and_then(|block| function.first_non_phi(block)) else {
            continue;
        };
        let first =
            if function[inst].opcode == Opcode::CatchSwitch { Some(inst) } else { enclosing_pad(function, inst) };
        let stays_in = enclosing_pad(function, target);
        pads.extend(nest(function, first).take_while(|&pad| Some(pad) != stays_in));
    }
    pads
}

/// Leads the inlined code's exceptions to the pad of `invoke`.
pub fn redirect(editor: &mut Editor<'_>, insts: &mut [Inst], invoke: Inst, pad_block: Block) {
    let settled = pads_with_destinations(editor.function(), insts.iter().copied());
    for inst in insts {
        let function = editor.function();
        let may_leave = || !nest(function, enclosing_pad(function, *inst)).any(|pad| settled.contains(&pad));
        let mut operands: SmallVec<[Value; 4]> = function.operands(*inst).into();
        match function[*inst].opcode {
            Opcode::Call if needs_invoke(function, *inst) && may_leave() => {
                *inst = call_to_invoke(editor, *inst, pad_block)
            }
            Opcode::CleanupRet if function.unwind_target(*inst).is_none() => {
                operands.push(pad_block.into());
                editor.set_operands(*inst, &operands);
            }
            Opcode::CatchSwitch if function.unwind_target(*inst).is_none() && may_leave() => {
                operands.insert(1, pad_block.into());
                editor.set_operands(*inst, &operands);
                editor.set_detail(*inst, Detail::CatchSwitch { has_unwind: true });
            }
            _ => continue,
        }
        add_phi_entries(editor, editor.block_of(*inst), pad_block, editor.block_of(invoke), |value| value);
    }
}

/// Puts the inlined code inside the funclet of `outer`.
pub fn enclose(editor: &mut Editor<'_>, insts: &mut [Inst], outer: Inst) {
    let function = editor.function();
    let unwinds_to_caller =
        |&inst: &Inst| function[inst].opcode == Opcode::CleanupRet && function.unwind_target(inst).is_none();
    // A plain call in a funclet that has a destination cannot unwind.
    let cannot_unwind = insts.iter().any(unwinds_to_caller) && {
        let settled = pads_with_destinations(function, function.all_insts());
        nest(function, Some(outer)).any(|pad| settled.contains(&pad))
    };
    for inst in insts {
        let function = editor.function();
        match function[*inst].opcode {
            Opcode::CleanupPad | Opcode::CatchSwitch if enclosing_pad(function, *inst).is_none() => {
                editor.set_operand(*inst, 0, outer)
            }
            Opcode::CleanupRet if cannot_unwind && function.unwind_target(*inst).is_none() => {
                editor.build_before(*inst);
                let unreachable = editor.emit(Opcode::Unreachable, Type::VOID, &[], Flags::empty(), Detail::None);
                editor.erase(std::mem::replace(inst, unreachable));
            }
            Opcode::Call | Opcode::Invoke if enclosing_pad(function, *inst).is_none() => {
                add_bundle(editor, *inst, outer)
            }
            _ => {}
        }
    }
}

fn add_bundle(editor: &mut Editor<'_>, inst: Inst, pad: Inst) {
    let call = editor.function().call(inst).expect("a call");
    // Markers and arithmetic become no call. Objective-C's intrinsics do.
    let is_objc = call.direct_callee().is_some_and(|callee| editor.cx.global_name(callee).starts_with(b"llvm.objc."));
    if call.is_reserved() && call.has_attr(sloyd_ir::AttrKind::NoUnwind) && !is_objc {
        return;
    }
    let position = call.args.len() + call.bundle_inputs.len();
    let mut operands: SmallVec<[Value; 8]> = editor.operands(inst).into();
    operands.insert(position, pad.into());
    let bundle = Bundle { tag: editor.cx.symbol("funclet"), inputs: 1 };
    editor.set_operands(inst, &operands);
    editor.update_call(inst, |info| info.bundles = info.bundles.iter().copied().chain([bundle]).collect());
}
