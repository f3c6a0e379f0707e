//! `lower-constant-intrinsics` settles the questions that are still open: whether a value is a constant, and how large
//! an object is.

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Editor, Intrinsic};

use crate::expect::calls;
use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub(crate) struct LowerQuestions;

impl FunctionPass for LowerQuestions {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        for call in calls(editor.function(), [Intrinsic::IsConstant, Intrinsic::Objectsize]) {
            let answer = match editor.function().intrinsic(call) {
                Some(Intrinsic::IsConstant) => {
                    Const::bool(editor.function().is_immediate(editor.operand(call, 0))).into()
                }
                _ => crate::object_size::answer(editor, call),
            };
            editor.replace(call, answer);
            report.count("lower-constant-intrinsics", "questions answered", 1);
        }
    }
}
