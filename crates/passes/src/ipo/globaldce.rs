//! `globaldce`: marks the globals that those which must stay refer to, and removes the rest.

use sloyd_ir::Module;
use sloyd_transform::remove_unused;

use crate::{Report, Settings};

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    report.count("globaldce", "globals removed", remove_unused(module, |_| true));
}
