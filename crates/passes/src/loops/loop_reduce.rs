//! `loop-reduce`: the code generator's loop strength reduction, as a pass.

use sloyd_ir::Editor;
use sloyd_transform::{has_loops, reduce_strength};

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct LoopReduce;

impl FunctionPass for LoopReduce {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, _: &mut Report) {
        if has_loops(editor, analyses) {
            reduce_strength(editor, analyses);
        }
    }
}
