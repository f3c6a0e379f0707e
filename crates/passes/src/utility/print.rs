//! `print` and `print<ANALYSIS>`: what Sloyd's analyses find, in the notation of `opt`.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use sloyd_analysis::scev::{MinMax, ScalarEvolution, Scev, ScevKind};
use sloyd_analysis::{CallGraph, Effects, Loop, Loops, MemoryAccess, MemorySsa, Range};
use sloyd_ir::{Block, Flags, Function, Module, PostDomTree};
use sloyd_text::{FunctionPrinter, print_function, print_to_string};

use crate::{Analyses, Report, Settings};

fn name_of(function: Function<'_>) -> String {
    String::from_utf8_lossy(function.cx.global_name(function.id)).into_owned()
}

pub fn module(module: &mut Module, _: &Settings, report: &mut Report) {
    report.messages.push_str(&print_to_string(module));
}

pub fn function(function: Function<'_>, _: &Analyses, report: &mut Report) {
    report.messages.push_str(&print_function(function));
}

pub fn call_graph(module: &mut Module, _: &Settings, report: &mut Report) {
    let graph = CallGraph::new(module);
    for function in module.functions() {
        let uses = graph.calls_of(function.id).len();
        _ = writeln!(report.messages, "Call graph node for function: '{}'  #calls={uses}", name_of(function));
        for call in
            function.all_insts().filter_map(|inst| function.call(inst)).filter(|call| call.intrinsic().is_none())
        {
            _ = match call.direct_callee() {
                Some(id) => writeln!(
                    report.messages,
                    "  calls function '{}'",
                    String::from_utf8_lossy(module.cx.global_name(id))
                ),
                None => writeln!(report.messages, "  calls external node"),
            };
        }
    }
}

/// The blocks of a function with their parents in a tree, in which None is the root.
pub(super) fn dominator_parents(function: Function<'_>, analyses: &Analyses) -> Vec<(Block, Option<Block>)> {
    let dominators = analyses.dominators(&function);
    function
        .blocks()
        .filter(|&block| dominators.is_reachable(block))
        .map(|block| (block, dominators.idom(block)))
        .collect()
}

pub(super) fn post_dominator_parents(function: Function<'_>, analyses: &Analyses) -> Vec<(Block, Option<Block>)> {
    let dominators = analyses.dominators(&function);
    let tree = PostDomTree::new(&function, dominators);
    function.blocks().filter(|&block| dominators.is_reachable(block)).map(|block| (block, tree.ipdom(block))).collect()
}

pub fn dominators(function: Function<'_>, analyses: &Analyses, report: &mut Report) {
    _ = writeln!(report.messages, "DominatorTree for function: {}", name_of(function));
    tree(function, &dominator_parents(function, analyses), 1, &mut report.messages);
}

pub fn post_dominators(function: Function<'_>, analyses: &Analyses, report: &mut Report) {
    _ = writeln!(report.messages, "PostDominatorTree for function: {}\n  [1] <<exit node>>", name_of(function));
    tree(function, &post_dominator_parents(function, analyses), 2, &mut report.messages);
}

fn tree(function: Function<'_>, parents: &[(Block, Option<Block>)], first_depth: usize, out: &mut String) {
    /// A chain may be as long as the function.
    const MAX_INDENT: usize = 200;
    let mut printer = FunctionPrinter::new(function);
    let mut children: FxHashMap<Option<Block>, Vec<Block>> = FxHashMap::default();
    for &(block, parent) in parents.iter().rev() {
        children.entry(parent).or_default().push(block);
    }
    let below = |parent, depth| children.get(&parent).into_iter().flatten().map(move |&child| (child, depth));
    let mut stack: Vec<(Block, usize)> = below(None, first_depth).collect();
    while let Some((block, depth)) = stack.pop() {
        _ = writeln!(out, "{:indent$}[{depth}] {}", "", printer.operand(block), indent = MAX_INDENT.min(2 * depth));
        stack.extend(below(Some(block), depth + 1));
    }
}

/// Each loop before those inside it.
fn outer_first(function: Function<'_>, analyses: &Analyses) -> Vec<Loop> {
    let (loops, order) = (analyses.loops(&function), analyses.dominators(&function).subtree(function.entry()));
    let mut all: Vec<Loop> = order.iter().filter_map(|&block| loops.headed_by(block)).collect();
    let position: FxHashMap<Loop, usize> = all.iter().copied().zip(0..).collect();
    all.sort_by_cached_key(|&of| {
        loops.outwards(of).map(|outer| position[&outer]).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>()
    });
    all
}

pub fn loops(function: Function<'_>, analyses: &Analyses, report: &mut Report) {
    let (loops, mut printer) = (analyses.loops(&function), FunctionPrinter::new(function));
    _ = writeln!(report.messages, "Loop info for function '{}':", name_of(function));
    for of in outer_first(function, analyses) {
        let describe = |&block: &Block| {
            let roles = [
                (block == loops.header(of), "<header>"),
                (function.successors(block).any(|next| next == loops.header(of)), "<latch>"),
                (function.successors(block).any(|next| !loops.contains(of, next)), "<exiting>"),
            ];
            printer.operand(block) + &roles.iter().filter(|role| role.0).map(|role| role.1).collect::<String>()
        };
        let (depth, blocks) = (loops.depth(of) as usize, loops.blocks(of).iter().map(describe).collect::<Vec<_>>());
        _ = writeln!(
            report.messages,
            "{}Loop at depth {depth} containing: {}",
            "    ".repeat(depth - 1),
            blocks.join(",")
        );
    }
}

pub fn frequencies(function: Function<'_>, analyses: &Analyses, report: &mut Report) {
    let (frequencies, mut printer) = (analyses.frequencies(function), FunctionPrinter::new(function));
    _ = writeln!(report.messages, "block-frequency-info: {}", name_of(function));
    for block in function.blocks() {
        _ = writeln!(report.messages, " - {}: float = {:.4}", printer.operand(block), frequencies.of(block));
    }
}

pub fn memory_ssa(function: Function<'_>, analyses: &Analyses, report: &mut Report) {
    let dominators = analyses.dominators(&function);
    let (ssa, mut printer) = (MemorySsa::new(function, dominators), FunctionPrinter::new(function));
    let blocks: Vec<Block> = function.blocks().filter(|&block| dominators.is_reachable(block)).collect();
    let has_phi = |block: Block| ssa.at_start(block) == Some(MemoryAccess::Phi(block));
    let is_def = |&inst: &sloyd_ir::Inst| ssa.after(function, inst) == MemoryAccess::Def(inst);
    let states = blocks.iter().flat_map(|&block| {
        has_phi(block)
            .then_some(MemoryAccess::Phi(block))
            .into_iter()
            .chain(function.insts(block).filter(is_def).map(MemoryAccess::Def))
    });
    let numbers: FxHashMap<MemoryAccess, usize> = states.zip(1..).collect();
    let name = |state: MemoryAccess| numbers.get(&state).map_or("liveOnEntry".into(), usize::to_string);

    let out = &mut report.messages;
    _ = writeln!(out, "MemorySSA for function: {}", name_of(function));
    for &block in &blocks {
        _ = writeln!(out, "{}:", &printer.operand(block)[1..]);
        if has_phi(block) {
            let edges = function
                .predecessors(block)
                .filter_map(|from| Some(format!("{{{},{}}}", printer.operand(from), name(ssa.at_end(from)?))));
            _ = writeln!(
                out,
                "; {} = MemoryPhi({})",
                name(MemoryAccess::Phi(block)),
                edges.collect::<Vec<_>>().join(",")
            );
        }
        for inst in function.insts(block) {
            if is_def(&inst) {
                _ = writeln!(
                    out,
                    "; {} = MemoryDef({})",
                    name(MemoryAccess::Def(inst)),
                    name(ssa.before(&function, inst))
                );
            } else if function.may_read_memory(inst) {
                _ = writeln!(out, "; MemoryUse({})", name(ssa.before(&function, inst)));
            }
            _ = writeln!(out, "  {}", printer.instruction(inst));
        }
    }
}

pub fn scalar_evolution(function: Function<'_>, analyses: &Analyses, report: &mut Report) {
    let (loops, dominators, out) = (analyses.loops(&function), analyses.dominators(&function), &mut report.messages);
    let mut printer = ScevPrinter { values: FunctionPrinter::new(function), loops };
    analyses.with_scev(function, |scev| {
        _ = writeln!(out, "Classifying expressions for: @{}", name_of(function));
        for inst in function.all_insts().filter(|&inst| dominators.is_reachable(function.block_of(inst))) {
            let Some(expr) =
                Some(inst).filter(|&inst| !function[inst].opcode.is_compare()).and_then(|inst| scev.of(inst.into()))
            else {
                continue;
            };
            let bounds = scev.bounds(expr);
            let (unsigned, signed) = (range(bounds.of(false)), range(bounds.of(true)));
            _ = writeln!(out, "  {}", printer.values.instruction(inst));
            _ = writeln!(out, "  -->  {} U: {unsigned} S: {signed}", printer.text(scev, expr, 0));
        }
        _ = writeln!(out, "Determining loop execution counts for: @{}", name_of(function));
        for of in loops.in_program_order() {
            let header = printer.values.operand(loops.header(of));
            let (exact, most) = (scev.backedge_taken_count(of), scev.symbolic_max_backedge_taken_count(of));
            let constant = scev.max_backedge_taken_count(of).map(|count| format!("i{} {count}", count.width()));
            let [exact, most] = [exact, most].map(|count| Some(printer.text(scev, count?, 0)));
            for (kind, count) in [("", exact), ("constant max ", constant), ("symbolic max ", most)] {
                _ = match count {
                    Some(count) => writeln!(out, "Loop {header}: {kind}backedge-taken count is {count}"),
                    None => writeln!(out, "Loop {header}: Unpredictable {kind}backedge-taken count."),
                };
            }
        }
    });
}

fn range(range: &Range) -> String {
    if range.is_full() { "full-set".into() } else { format!("[{},{})", range.first(), range.last().add_i64(1)) }
}

struct ScevPrinter<'a> {
    values: FunctionPrinter<'a>,
    loops: &'a Loops,
}

impl ScevPrinter<'_> {
    fn text(&mut self, scev: &ScalarEvolution<'_>, expr: Scev, depth: u32) -> String {
        /// Parts are shared, so the text can grow exponentially with the depth.
        const MAX_DEPTH: u32 = 8;
        if depth > MAX_DEPTH {
            return "...".into();
        }
        let mut list = |operands: &[Scev], between: &str| {
            operands.iter().map(|&operand| self.text(scev, operand, depth + 1)).collect::<Vec<_>>().join(between)
        };
        match *scev.kind(expr) {
            ScevKind::Constant(ref number) => number.to_string(),
            ScevKind::Cast(opcode, inner) => {
                format!("({opcode} i{} {} to i{})", scev.width(inner), list(&[inner], ""), scev.width(expr))
            }
            ScevKind::Add(ref terms) => format!("({})", list(terms, " + ")),
            ScevKind::Mul(ref factors) => format!("({})", list(factors, " * ")),
            ScevKind::UDiv(dividend, divisor) => format!("({})", list(&[dividend, divisor], " /u ")),
            ScevKind::MinMax(kind, ref operands) => {
                let word = match kind {
                    MinMax::UMax => " umax ",
                    MinMax::SMax => " smax ",
                    MinMax::UMin => " umin ",
                    MinMax::SMin => " smin ",
                    MinMax::SequentialUMin => " umin_seq ",
                };
                format!("({})", list(operands, word))
            }
            ScevKind::AddRec(recurrence) => {
                let chain = list(&[recurrence.start, recurrence.step], ",+,");
                let flags = [(Flags::NUW, "<nuw>"), (Flags::NSW, "<nsw>")]
                    .into_iter()
                    .filter(|&(flag, _)| recurrence.flags.contains(flag));
                let flags: String = flags.map(|(_, word)| word).collect();
                format!("{{{chain}}}{flags}<{}>", self.values.operand(self.loops.header(recurrence.of)))
            }
            ScevKind::PtrToInt(pointer) => {
                format!("(ptrtoint ptr {} to i{})", self.values.operand(pointer), scev.width(expr))
            }
            ScevKind::Unknown(value) => self.values.operand(value),
        }
    }
}
