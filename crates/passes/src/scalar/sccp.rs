//! `sccp`: sparse conditional constant propagation. Constants and ranges flow along only the edges that they leave
//! possible.
//!
//! ```text
//! x = 1; do { if (x != 1) x = 2; } while (f()); return x;    =>    do {} while (f()); return 1;
//! ```

use sloyd_analysis::sccp::{Solver, unknown_arguments};
use sloyd_ir::Editor;
use sloyd_transform::apply_solution;

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct Sccp;

impl FunctionPass for Sccp {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let function = editor.function();
        let mut solver = Solver::new(function);
        solver.enter(function, unknown_arguments(function));
        solver.solve(function, analyses, &|_| None);
        report.count("sccp", "values made constant", apply_solution(editor, analyses, &solver));
    }
}
