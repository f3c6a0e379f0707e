//! The passes that look at more than one function.

use sloyd_passes::ipo::*;

use super::*;

#[rustfmt::skip]
pub(super) const ROWS: &[PassInfo] = &[
    row("always-inline", Action::CallGraph(inline::make_mandatory),
        "Inline the calls that are marked alwaysinline"),
    row("argpromotion", Action::Module(argpromotion::run),
        "Pass local functions the values that they would load through a pointer"),
    row("constmerge", Action::Module(constmerge::run),
        "Merge constant variables with equal contents"),
    row("deadargelim", Action::Module(deadargelim::run),
        "Remove the parameters and results of local functions that nothing needs"),
    row("elim-avail-extern", Action::Module(elim_avail_extern::run),
        "Drop the definitions that were only lent for inlining"),
    row("function-attrs", Action::Scc(function_attrs::infer),
        "Infer what each function does to memory and to its arguments"),
    row("globaldce", Action::Module(globaldce::run),
        "Remove the functions and variables that nothing needs"),
    row("globalopt", Action::Module(globalopt::run),
        "Make constant the variables that are never written, drop those never read, and make local functions fastcc"),
    row("inferattrs", Action::Module(inferattrs::run),
        "Give declarations of library functions their attributes"),
    row("inline", Action::CallGraph(inline::make),
        "Replace calls by their callees, bottom-up, where a cost model says it pays; <threshold=N>"),
    row("internalize", Action::Module(internalize::run),
        "Make local every definition that -internalize-public-api-list or -file does not name"),
    row("ipsccp", Action::Module(ipsccp::run),
        "Propagate constants through the arguments and results of local functions"),
    row("mergefunc", Action::Module(mergefunc::run),
        "Keep one of the functions that are the same"),
    row("rpo-function-attrs", Action::Module(rpo_function_attrs::run),
        "Infer from its callers that a function does not recurse"),
];
