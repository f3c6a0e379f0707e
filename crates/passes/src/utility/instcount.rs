//! `instcount`: counts for `-stats`.

use sloyd_ir::Function;

use crate::{Analyses, Report};

pub fn run(function: Function<'_>, _: &Analyses, report: &mut Report) {
    report.count("instcount", "all functions", 1);
    report.count("instcount", "all blocks", function.blocks().count());
    for inst in function.all_insts() {
        report.count("instcount", "all instructions", 1);
        report.count("instcount", function[inst].opcode.name(), 1);
    }
}
