//! `sink`: moves instructions down to the blocks that use them, so that other paths do not pay for them.

use sloyd_analysis::{Aliases, Effects};
use sloyd_ir::{Block, Editor, Function, Inst, Opcode};

use crate::{Analyses, FunctionPass, Report};

/// No read moves past more writes than this.
const MAX_WRITES: usize = 64;

#[derive(Default)]
pub(crate) struct Sink {
    /// Those that come later in the current block.
    writes: Vec<Inst>,
}

impl FunctionPass for Sink {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        loop {
            let mut sunk = 0;
            for &block in analyses.dominators(editor).reverse_postorder() {
                sunk += self.empty_block(editor, analyses, block);
            }
            report.count("sink", "instructions sunk", sunk);
            if sunk == 0 {
                break;
            }
        }
    }
}

impl Sink {
    fn empty_block(&mut self, editor: &mut Editor<'_>, analyses: &Analyses, block: Block) -> usize {
        let (mut next, mut sunk) = (editor.last_inst(block), 0);
        self.writes.clear();
        while let Some(inst) = next {
            let function = editor.function();
            next = function.previous(inst);
            if function.may_write_memory(inst) {
                self.writes.push(inst);
            } else if let Some(target) =
                function.may_move(inst).then(|| self.target(function, analyses, inst)).flatten()
            {
                sloyd_combine::move_down(editor, analyses.dominators(editor), inst, target);
                sunk += 1;
            }
        }
        sunk
    }

    /// The last block on the way to all the uses in which the instruction does the same, and runs no more often.
    fn target(&self, function: Function<'_>, analyses: &Analyses, inst: Inst) -> Option<Block> {
        let (dominators, home) = (analyses.dominators(&function), function.block_of(inst));
        let using =
            function.uses(inst).map(|slot| function.use_block(slot)).filter(|&block| dominators.is_reachable(block));
        let common = using.reduce(|a, b| dominators.common_dominator(a, b)).filter(|&common| common != home)?;
        let reads = function.may_read_memory(inst);
        if reads
            && (self.writes.len() > MAX_WRITES
                || self.writes.iter().any(|&write| function.may_change_result(write, inst)))
        {
            return None;
        }
        // A `freeze` that ran again, in a cycle that is no loop, could choose anew.
        let stays_near = reads || function[inst].opcode == Opcode::Freeze;
        let suits = |&block: &Block| {
            let loops = analyses.loops(&function);
            function.first_non_phi(block).is_some_and(|first| !function[first].opcode.is_pad())
                && (function.predecessors(block).all(|from| from == home)
                    || !stays_near && loops.innermost(block).is_none_or(|around| Some(around) == loops.innermost(home)))
        };
        std::iter::successors(Some(common), |&block| dominators.idom(block))
            .take_while(|&block| block != home)
            .find(suits)
    }
}
