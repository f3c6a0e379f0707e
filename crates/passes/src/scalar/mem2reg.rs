//! `mem2reg`: allocas that are only loaded and stored become SSA values, by the construction of Cytron et al. The work
//! is [`Promoter`]'s, which `sroa` and `licm` use too.

use sloyd_ir::Editor;
use sloyd_transform::Promoter;

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct Mem2Reg(Promoter);

impl FunctionPass for Mem2Reg {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let (allocas, phis) = self.0.promote_all(editor, analyses);
        report.count("mem2reg", "allocas promoted", allocas);
        report.count("mem2reg", "phis inserted", phis);
    }
}
