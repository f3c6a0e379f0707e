//! `dce`: removes instructions that are unused and have no effect.

use sloyd_ir::{Editor, Value};
use sloyd_transform::erase_dead;

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct Dce;

impl FunctionPass for Dce {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        let unused: Vec<Value> = editor.all_insts().filter(|&inst| editor.is_unused(inst)).map(Value::from).collect();
        report.count("dce", "instructions removed", erase_dead(editor, unused));
    }
}
