//! `verify`: stops the pipeline with an error if a function is not well formed. Whoever runs the passes does the work,
//! since it knows which of them to blame.

use sloyd_ir::Editor;

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct Verify;

impl FunctionPass for Verify {
    fn run(&mut self, _: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        report.wants_verification = true;
    }

    fn is_required(&self) -> bool {
        true
    }
}
