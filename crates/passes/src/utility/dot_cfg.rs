//! `dot-cfg`: each function's control flow, for Graphviz.

use std::fmt::Write;

use sloyd_ir::{Editor, Opcode};
use sloyd_text::{print_function, value_to_string};

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct DotCfg;

impl FunctionPass for DotCfg {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        let function = editor.function();
        let name = editor.cx.global_name(editor.id);
        let title = quoted(&format!("CFG for '{}' function", String::from_utf8_lossy(name)));
        let mut graph = format!("digraph {title} {{\n  label={title};\n  node [shape=box, fontname=Courier];\n");
        // An empty line parts the blocks, and the line that ends in a brace opens them.
        let listing = print_function(function);
        let blocks = listing.split_once("{\n").map_or("", |(_, body)| body.trim_end().trim_end_matches('}'));
        let order: rustc_hash::FxHashMap<_, _> = function.blocks().zip(0_usize..).collect();
        for (block, text) in function.blocks().zip(blocks.split("\n\n")) {
            let from = order[&block];
            let end = sloyd_analysis::cfg::terminator_of(&function, block);
            _ = writeln!(graph, "  b{from} [label={}];", quoted(&format!("{}\n", text.trim_end())));
            let operands = function.operands(end);
            for (index, target) in operands.iter().enumerate().filter_map(|(index, to)| Some((index, to.as_block()?))) {
                let label = match (function[end].opcode, index) {
                    (Opcode::Br, 1) => "true".into(),
                    (Opcode::Br, 2) => "false".into(),
                    (Opcode::Switch, 1) => "default".into(),
                    (Opcode::Switch, _) => value_to_string(function, operands[index - 1]),
                    _ => String::new(),
                };
                _ = writeln!(graph, "  b{from} -> b{} [label={}];", order[&target], quoted(&label));
            }
        }
        report.files.push((format!(".{}.dot", file_stem(name, editor.id.index())), graph + "}\n"));
    }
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
