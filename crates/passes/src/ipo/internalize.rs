//! `internalize`: the module is the whole program, but for the names that the settings say are used from outside.

use sloyd_ir::Module;
use sloyd_transform::internalize;

use crate::{Report, Settings};

pub fn run(module: &mut Module, settings: &Settings, report: &mut Report) {
    let public_api = settings.public_api.as_ref();
    let count = internalize(module, |cx, id| public_api.is_some_and(|has| has(cx.global_name(id))));
    report.count("internalize", "globals made internal", count);
}
