//! `lower-invoke`: each `invoke` becomes a `call`, for a target without unwinding. Nothing is caught afterwards.

use sloyd_ir::{Editor, Inst, Opcode};
use sloyd_transform::{invoke_to_call, remove_unreachable};

pub fn run(editor: &mut Editor<'_>) {
    let invokes: Vec<Inst> = editor.all_insts().filter(|&inst| editor[inst].opcode == Opcode::Invoke).collect();
    for invoke in invokes {
        invoke_to_call(editor, invoke);
    }
    // The pad of a statepoint is invalid without its `invoke`.
    if editor.function().header().gc.is_some() {
        remove_unreachable(editor);
    }
    // The landing pads are now unreachable, and their phis have no entries left.
    let phis: Vec<Inst> = editor.all_insts().filter(|&inst| editor[inst].opcode == Opcode::Phi).collect();
    for phi in phis {
        if editor.operands(phi).is_empty() {
            let poison = editor.cx.poison(editor[phi].ty);
            editor.replace(phi, poison);
        }
    }
}
