//! `dce`: removes instructions that are unused and have no effect.

use sloyd_analysis::Effects;
use sloyd_ir::{Editor, Inst};

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub(crate) struct Dce {
    candidates: Vec<Inst>,
}

impl FunctionPass for Dce {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        let mut removed = 0;
        self.candidates.extend(editor.all_insts().filter(|&inst| editor.is_unused(inst)));
        while let Some(inst) = self.candidates.pop() {
            if !editor.is_erased(inst) && editor.is_unused(inst) && editor.function().is_removable(inst) {
                self.candidates.extend(editor.operands(inst).iter().filter_map(|operand| operand.as_inst()));
                sloyd_combine::erase_salvaging(editor, inst);
                removed += 1;
            }
        }
        report.count("dce", "instructions removed", removed);
    }
}
