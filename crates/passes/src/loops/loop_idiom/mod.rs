//! `loop-idiom`: what a loop does a step at a time becomes one operation before it.
//!
//! ```text
//! for (i = 0; i < n; i++) p[i] = 0;     =>    memset(p, 0, n * sizeof *p);
//! do { x &= x - 1; k++; } while (x);    =>    a loop that counts down from popcount(x)
//! ```
//!
//! [Stores](stores) become `memset`, `memcpy` or `memmove`. A loop that [counts] bits or characters gets a trip count,
//! from which `indvars` computes its results. No edge changes: `loop-deletion` removes what is left.

mod counts;
mod stores;

use sloyd_analysis::Effects;
use sloyd_analysis::scev::{ScalarEvolution, ScevCache};
use sloyd_ir::{Block, Editor, Function, Inst, Loop, Loops, Value};
use sloyd_transform::{ScevExpander, canonicalize_loops, erase_dead};

use crate::{Analyses, FunctionPass, Report, Settings};

/// With more instructions than this that touch memory, a loop is left alone.
const MAX_ACCESSES: usize = 64;

pub struct LoopIdiom<'a>(pub &'a Settings);

impl FunctionPass for LoopIdiom<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !canonicalize_loops(editor, analyses, self.0) {
            return;
        }
        let function = editor.function();
        let loops = analyses.loops(editor);
        let mut fills = Vec::new();
        let mut counts = Vec::new();
        for of in loops.inner_first() {
            let Some(current) = PlainLoop::new(function, loops, of) else { continue };
            analyses.with_scev(function, |scev: &mut ScalarEvolution<'_>| {
                fills.extend(stores::find(scev, analyses, &current));
                counts.extend(counts::find(scev, &current));
            });
        }
        if fills.is_empty() && counts.is_empty() {
            return;
        }
        let mut cache: Box<ScevCache> = analyses.take_scev(editor);
        let mut maybe_dead: Vec<Value> = Vec::new();
        let mut expander =
            ScevExpander { editor, analyses, cache: &mut cache, simplify: self.0, inserted: &mut maybe_dead };
        fills.retain(|fill| fill.build(&mut expander));
        let counted = counts.iter().filter(|count| count.build(&mut expander)).count();
        for &store in fills.iter().flat_map(|fill| &fill.stores) {
            maybe_dead.extend(editor.operands(store));
            editor.erase(store);
        }
        erase_dead(editor, maybe_dead);
        report.count("loop-idiom", "calls made of stores", fills.len());
        report.count("loop-idiom", "loops given a count", counted);
    }
}

/// A loop in which each iteration runs to an exit or to the latch: it has no inner cycle, and nothing that may stop.
struct PlainLoop {
    of: Loop,
    preheader: Block,
    /// The instructions that read or write memory.
    accesses: Vec<Inst>,
}

impl PlainLoop {
    fn new(function: Function<'_>, loops: &Loops, of: Loop) -> Option<Self> {
        const MAX_BLOCKS: usize = 32;
        let blocks = loops.blocks(of);
        if blocks.len() > MAX_BLOCKS {
            return None;
        }
        let mut accesses = Vec::new();
        for (index, &block) in blocks.iter().enumerate() {
            if index > 0 && function.predecessors(block).any(|from| !blocks[..index].contains(&from)) {
                return None;
            }
            for inst in function.insts(block) {
                if !function.always_continues(inst) || accesses.len() > MAX_ACCESSES {
                    return None;
                }
                if function.may_read_memory(inst) || function.may_write_memory(inst) {
                    accesses.push(inst);
                }
            }
        }
        Some(Self { of, preheader: loops.preheader(&function, of)?, accesses })
    }
}
