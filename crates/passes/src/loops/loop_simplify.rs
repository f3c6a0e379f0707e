//! `loop-simplify`: gives each loop a preheader, one latch and dedicated exits. The work is [`simplify_loops`]'s, which
//! every loop pass calls for itself.
//!
//! ```text
//! a, b -> header                 a, b -> preheader -> header
//! c, d -> header (back)    =>    c, d -> latch -> header
//! a, c -> exit                   a -> exit; c -> loop exit -> exit
//! ```

use sloyd_ir::Editor;
use sloyd_transform::simplify_loops;

use crate::{Analyses, FunctionPass, Report, Settings};

pub struct LoopSimplify<'a>(pub &'a Settings);

impl FunctionPass for LoopSimplify<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        report.count("loop-simplify", "blocks added", simplify_loops(editor, analyses, self.0));
    }
}
