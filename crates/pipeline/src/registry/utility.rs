//! The passes that optimize nothing.

use sloyd_ir::strip_debug_info;
use sloyd_passes::utility::*;

use super::*;

/// Makes a pass of one function, with no options.
macro_rules! simple {
    ($kind:ident, $run:expr) => {
        Action::Function(|options, _| reject_options(options).map(|()| Box::new($kind($run)) as _))
    };
}

#[rustfmt::skip]
pub(super) const ROWS: &[PassInfo] = &[
    row("break-crit-edges", simple!(Edit, break_crit_edges::run),
        "Give each critical edge a block"),
    row("dot-callgraph", Action::Module(dot::call_graph),
        "Write the call graph to MODULE.callgraph.dot, for Graphviz"),
    row("dot-cfg", simple!(Look, dot::control_flow::<true>),
        "Write each function's control flow to .NAME.dot"),
    row("dot-cfg-only", simple!(Look, dot::control_flow::<false>),
        "The same without the instructions"),
    row("dot-dom", simple!(Look, dot::dominators::<true>),
        "Write each function's dominator tree to dom.NAME.dot"),
    row("dot-dom-only", simple!(Look, dot::dominators::<false>),
        "The same without the instructions, to domonly.NAME.dot"),
    row("dot-post-dom", simple!(Look, dot::post_dominators::<true>),
        "Write each function's post-dominator tree to postdom.NAME.dot"),
    row("dot-post-dom-only", simple!(Look, dot::post_dominators::<false>),
        "The same without the instructions, to postdomonly.NAME.dot"),
    row("instcount", simple!(Look, instcount::run),
        "Count functions, blocks and instructions, for -stats"),
    row("instnamer", simple!(Edit, instnamer::run),
        "Give names to numbered values"),
    row("lint", simple!(Look, lint::run),
        "Point out valid IR that is plainly undefined"),
    row("lower-atomic", simple!(Edit, lower_atomic::run),
        "Make atomic operations plain, for a target with one thread"),
    row("lower-invoke", simple!(Edit, lower_invoke::run),
        "Make each invoke a call, for a target without unwinding"),
    row("lower-switch", simple!(Edit, lower_switch::run),
        "Make each switch a binary search of branches"),
    row("mergereturn", simple!(Edit, mergereturn::run),
        "Give each function one ret and one unreachable"),
    row("print", Action::Module(print::module),
        "Show the module on standard error; inside function(...), each function"),
    row("print-callgraph", Action::Module(print::call_graph),
        "Show what each function calls"),
    row("print<block-freq>", simple!(Look, print::frequencies),
        "Show how often each block is thought to run"),
    row("print<domtree>", simple!(Look, print::dominators),
        "Show the dominator tree"),
    row("print<function>", simple!(Look, print::function),
        "Show each function"),
    row("print<loops>", simple!(Look, print::loops),
        "Show the loop forest"),
    row("print<memoryssa>", simple!(Look, print::memory_ssa),
        "Show MemorySSA"),
    row("print<postdomtree>", simple!(Look, print::post_dominators),
        "Show the post-dominator tree"),
    row("print<scalar-evolution>", simple!(Look, print::scalar_evolution),
        "Show the SCEV of each value, and the backedge-taken count of each loop"),
    row("reg2mem", simple!(Edit, reg2mem::run),
        "Move phis, and values that cross blocks, to stack slots"),
    row("scalarizer", Action::Function(plain::<scalarizer::Scalarizer>),
        "Split operations on vectors into their lanes"),
    row("strip", Action::Module(|module, _, _| strip::all(module)),
        "Remove debug information, and all names that no linker needs"),
    row("strip-dead-prototypes", Action::Module(|module, _, _| strip::dead_prototypes(module)),
        "Remove unused declarations"),
    row("strip-debug", Action::Module(|module, _, _| strip_debug_info(module)),
        "Remove debug information"),
    row("strip-debug-declare", Action::Module(|module, _, _| strip::declares(module)),
        "Remove #dbg_declare"),
    row("strip-nondebug", Action::Module(|module, _, _| strip::names(module)),
        "Remove all names that no linker needs"),
    row("verify", Action::Function(plain::<verify::Verify>),
        "Stop with an error if the IR is not well formed"),
];
