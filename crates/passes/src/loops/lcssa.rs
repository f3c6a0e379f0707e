//! `lcssa`: lets a value leave its loop only through a phi in an exit block, so that a change to the loop need touch
//! nothing beyond its exits. The work is [`form_lcssa`]'s, which every loop pass calls for itself.

use sloyd_ir::Editor;
use sloyd_transform::form_lcssa;

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct Lcssa;

impl FunctionPass for Lcssa {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        report.count("lcssa", "phis inserted", form_lcssa(editor, analyses));
    }
}
