//! `dot-cfg` and its kin: graphs for Graphviz.

use std::fmt::Write;

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::terminator_of;
use sloyd_ir::{Block, Function, Module, Opcode};
use sloyd_text::FunctionPrinter;

use super::print::{dominator_parents, post_dominator_parents};
use crate::{Analyses, Report, Settings};

fn start(title: &str) -> String {
    let title = quoted(title);
    format!("digraph {title} {{\n  label={title};\n  node [shape=box, fontname=Courier];\n")
}

/// A graph of a function's blocks. An edge has a label, which may be empty.
fn of_blocks(function: Function<'_>, what: &str, has_code: bool, edges: Vec<(Block, Block, String)>) -> String {
    let mut printer = FunctionPrinter::new(function);
    let mut graph =
        start(&format!("{what} for '{}' function", String::from_utf8_lossy(function.cx.global_name(function.id))));
    let mut numbers = vec![0; function.block_slots()];
    for (number, block) in function.blocks().enumerate() {
        numbers[block.index()] = number;
        let mut text = format!("{}:\n", &printer.operand(block)[1..]);
        for inst in function.insts(block).filter(|_| has_code) {
            _ = writeln!(text, "  {}", printer.instruction(inst));
        }
        _ = writeln!(graph, "  b{number} [label={}];", quoted(&text));
    }
    for (from, to, label) in edges {
        _ = writeln!(graph, "  b{} -> b{} [label={}];", numbers[from.index()], numbers[to.index()], quoted(&label));
    }
    graph + "}\n"
}

fn file_name(prefix: &str, function: Function<'_>) -> String {
    format!("{prefix}.{}.dot", file_stem(function.cx.global_name(function.id), function.id.index()))
}

pub fn control_flow<const HAS_CODE: bool>(function: Function<'_>, _: &Analyses, report: &mut Report) {
    let (mut printer, mut edges) = (FunctionPrinter::new(function), Vec::new());
    for block in function.blocks() {
        let end = terminator_of(&function, block);
        let operands = function.operands(end);
        for (index, target) in operands.iter().enumerate().filter_map(|(index, to)| Some((index, to.as_block()?))) {
            let label = match (function[end].opcode, index) {
                (Opcode::Br, 1) => "true".into(),
                (Opcode::Br, 2) => "false".into(),
                (Opcode::Switch, 1) => "default".into(),
                (Opcode::Switch, _) => printer.operand(operands[index - 1]),
                _ => String::new(),
            };
            edges.push((block, target, label));
        }
    }
    report.files.push((file_name("", function), of_blocks(function, "CFG", HAS_CODE, edges)));
}

fn tree_edges(parents: Vec<(Block, Option<Block>)>) -> Vec<(Block, Block, String)> {
    parents.into_iter().filter_map(|(child, parent)| Some((parent?, child, String::new()))).collect()
}

pub fn dominators<const HAS_CODE: bool>(function: Function<'_>, analyses: &Analyses, report: &mut Report) {
    let graph = of_blocks(function, "Dominator tree", HAS_CODE, tree_edges(dominator_parents(function, analyses)));
    report.files.push((file_name(if HAS_CODE { "dom" } else { "domonly" }, function), graph));
}

pub fn post_dominators<const HAS_CODE: bool>(function: Function<'_>, analyses: &Analyses, report: &mut Report) {
    let graph =
        of_blocks(function, "Post-dominator tree", HAS_CODE, tree_edges(post_dominator_parents(function, analyses)));
    report.files.push((file_name(if HAS_CODE { "postdom" } else { "postdomonly" }, function), graph));
}

/// It has the direct calls, but not those of intrinsics. The file lies beside the module's.
pub fn call_graph(module: &mut Module, _: &Settings, report: &mut Report) {
    let (cx, name) = (&module.cx, String::from_utf8_lossy(&module.identifier));
    let mut graph = start(&format!("Call graph: {name}"));
    let is_shown = |id| cx.global(id).as_function().is_some_and(|header| header.intrinsic.is_none());
    for &id in cx.globals().iter().filter(|&&id| is_shown(id)) {
        _ = writeln!(graph, "  f{} [label={}];", id.index(), quoted(&String::from_utf8_lossy(cx.global_name(id))));
        let Some(function) = module.function(id) else { continue };
        let mut seen = FxHashSet::default();
        for callee in function.all_insts().filter_map(|inst| function.call(inst)?.direct_callee()) {
            if is_shown(callee) && seen.insert(callee) {
                _ = writeln!(graph, "  f{} -> f{};", id.index(), callee.index());
            }
        }
    }
    report.files.push((format!("{name}.callgraph.dot"), graph + "}\n"));
}

/// A string of the dot language, with its lines set to the left.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\l"))
}

/// A name that stays in one directory and fits any file system. Where that takes a change, `number` keeps it unique.
fn file_stem(name: &[u8], number: usize) -> String {
    const LONGEST: usize = 200;
    let safe = |&byte: &u8| if byte.is_ascii_alphanumeric() || b"_.$-".contains(&byte) { byte as char } else { '_' };
    let stem: String = name.iter().take(LONGEST).map(safe).collect();
    if stem.as_bytes() == name && !name.is_empty() { stem } else { format!("{stem}+{number}") }
}
