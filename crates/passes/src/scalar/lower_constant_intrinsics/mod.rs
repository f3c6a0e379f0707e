//! `lower-constant-intrinsics` settles the questions that are still open: whether a value is a constant, and how large
//! an object is.

mod object_size;

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Editor, Inst, Intrinsic};
use sloyd_transform::{Simplify, erase_dead, fold_terminator, remove_unreachable};

use crate::{Analyses, FunctionPass, Report, Settings};

pub struct LowerConstantIntrinsics<'a>(pub &'a Settings);

impl FunctionPass for LowerConstantIntrinsics<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        let mut pending: Vec<Inst> = Vec::new();
        for call in
            sloyd_analysis::cfg::intrinsic_calls(editor.function(), [Intrinsic::IsConstant, Intrinsic::Objectsize])
        {
            let answer = match editor.function().intrinsic(call) {
                Some(Intrinsic::IsConstant) => {
                    Const::bool(editor.function().is_immediate(editor.operand(call, 0))).into()
                }
                _ => object_size::answer(editor, call),
            };
            pending.extend(editor.users(call));
            editor.replace(call, answer);
            report.count("lower-constant-intrinsics", "questions answered", 1);
        }
        // Code that an answer rules out may call what is defined nowhere, so it must go even at -O0.
        while !pending.is_empty() {
            self.propagate(editor, &mut pending);
        }
    }
}

impl LowerConstantIntrinsics<'_> {
    /// Simplifies these instructions and their users, and removes the blocks that their branches no longer lead to. That
    /// leaves in `pending` the phis that may have become simpler.
    fn propagate(&self, editor: &mut Editor<'_>, pending: &mut Vec<Inst>) {
        let flow_version = editor.flow_version();
        while let Some(inst) = pending.pop() {
            if editor.is_erased(inst) {
                continue;
            }
            if editor[inst].opcode.is_terminator() {
                fold_terminator(editor, editor.block_of(inst));
            } else if !editor.is_unused(inst)
                && let Some(value) = self.0.simplified_locally(editor.function(), inst).filter(|&value| value != inst)
            {
                pending.extend(editor.users(inst));
                editor.replace_uses(inst, value);
                erase_dead(editor, [inst.into()]);
            }
        }
        if editor.flow_version() != flow_version {
            remove_unreachable(editor);
            pending.extend(editor.blocks().flat_map(|block| editor.phis(block)));
        }
    }
}
