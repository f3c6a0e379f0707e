//! Code that is inlined at an `invoke` unwinds to where that did.

use sloyd_analysis::Effects;
use sloyd_analysis::cfg::Insts;
use sloyd_ir::{Block, Editor, Flags, Function, Inst, Intrinsic, Md, Opcode, Position, Value};
use sloyd_transform::{add_phi_entries, call_to_invoke, split_block};

/// The entries that the phis of `pad_block` have for the `invoke` hold for the inlined code.
pub fn redirect(editor: &mut Editor<'_>, insts: &mut [Inst], invoke: Inst, pad_block: Block) {
    let pad = editor.first_non_phi(pad_block).expect("a pad");
    if editor[pad].opcode != Opcode::LandingPad {
        return super::funclets::redirect(editor, insts, invoke, pad_block);
    }
    let mut resumes = Vec::new();
    for inst in insts {
        let function = editor.function();
        match function[*inst].opcode {
            // The unwinder must stop there for whatever the caller would have caught.
            Opcode::LandingPad => {
                let clauses: Vec<Value> = editor.operands(*inst).iter().chain(editor.operands(pad)).copied().collect();
                editor.set_operands(*inst, &clauses);
                editor.set_flags(*inst, editor[*inst].flags | editor[pad].flags & Flags::CLEANUP);
            }
            Opcode::Call if needs_invoke(function, *inst) => {
                *inst = call_to_invoke(editor, *inst, pad_block);
                add_phi_entries(editor, editor.block_of(*inst), pad_block, editor.block_of(invoke), |value| value);
            }
            Opcode::Resume => resumes.push(*inst),
            _ => {}
        }
    }
    if !resumes.is_empty() {
        resume_in_caller(editor, &resumes, invoke, pad);
    }
}

/// Whether a call may throw, and can be written as an `invoke`.
pub fn needs_invoke(function: Function<'_>, inst: Inst) -> bool {
    let Some(call) = function.call(inst) else { return false };
    let asm = call.callee.as_const().and_then(|callee| function.cx.as_inline_asm(callee));
    function.may_throw(inst)
        && asm.is_none_or(|asm| asm.can_unwind)
        && (!call.is_reserved() || call.intrinsic() == Some(Intrinsic::ExperimentalGcStatepoint))
}

/// An exception that the callee lets go on is taken up just after the caller's `landingpad`.
fn resume_in_caller(editor: &mut Editor<'_>, resumes: &[Inst], invoke: Inst, pad: Inst) {
    let pad_block = editor.block_of(pad);
    let body = split_block(editor, editor.next(pad).expect("a pad is not last"));
    // The invoke may stand in its own landing pad, and then it has just moved.
    let from = editor.block_of(invoke);
    editor.set_name_after(body, pad_block, ".body");
    editor.build_at(Position::Start(body), Md::NULL);
    for original in editor.phis(pad_block).chain([pad]).collect::<Insts>() {
        let phi = editor.phi(editor[original].ty, &[]);
        editor.replace_uses(original, phi);
        editor.add_incoming(phi, original, pad_block);
        for &resume in resumes {
            let value =
                if original == pad { Some(editor.operand(resume, 0)) } else { editor.incoming_from(original, from) };
            editor.add_incoming(phi, value.expect("an entry for each edge"), editor.block_of(resume));
        }
    }
    for &resume in resumes {
        editor.build_before(resume);
        editor.branch(body);
        editor.erase(resume);
    }
}
