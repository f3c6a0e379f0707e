//! `loop-simplifycfg`: within loops, branches on constants fold, and a block joins its only predecessor.

use sloyd_ir::{Block, Editor};
use sloyd_transform::{canonicalize_loops, fold_terminator, merge_into_predecessor, remove_unreachable};

use crate::{Analyses, FunctionPass, Report, Settings};

pub struct LoopSimplifyCfg<'a>(pub &'a Settings);

impl FunctionPass for LoopSimplifyCfg<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !canonicalize_loops(editor, analyses, self.0) {
            return;
        }
        let loops = analyses.loops(editor);
        let mut blocks: Vec<Block> = analyses.dominators(editor).reverse_postorder().to_vec();
        blocks.retain(|&block| loops.innermost(block).is_some());
        let folded = blocks.iter().filter(|&&block| fold_terminator(editor, block)).count();
        if folded > 0 {
            remove_unreachable(editor);
        }
        let mut merged = 0;
        for block in blocks {
            if !editor.is_block_erased(block)
                && editor.single_predecessor(block).is_some_and(|from| loops.innermost(from) == loops.innermost(block))
                && merge_into_predecessor(editor, block).is_some()
            {
                merged += 1;
            }
        }
        if folded + merged > 0 {
            canonicalize_loops(editor, analyses, self.0);
        }
        report.count("loop-simplifycfg", "branches folded", folded);
        report.count("loop-simplifycfg", "blocks merged", merged);
    }
}
