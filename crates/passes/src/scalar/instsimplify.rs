//! `instsimplify`: replaces an instruction by a constant or a value that already exists, from a worklist, until none can
//! be. It builds nothing. The folds are those of [`sloyd_combine`].

use sloyd_ir::Editor;

use crate::simplifying::report_rewrites;
use crate::{Analyses, FunctionPass, Report, Settings};

pub struct InstSimplify<'a>(pub &'a Settings);

impl FunctionPass for InstSimplify<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let done = sloyd_combine::simplify(editor, analyses, &self.0.combine);
        report_rewrites("instsimplify", editor, self.0, done, report);
    }
}
