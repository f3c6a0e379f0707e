//! `sink`: moves instructions down to the blocks that use them, so that other paths do not pay for them.

use sloyd_analysis::{AliasAnalysis, Effects};
use sloyd_ir::{Block, Editor, Function, Inst, MdKind, Opcode};

use crate::{Analyses, FunctionPass, Report};

/// No read moves past more writes than this.
const MAX_WRITES: usize = 64;
/// No invariant load moves past more blocks than this.
const MAX_BLOCKS: usize = 16;

#[derive(Default)]
pub struct Sink {
    /// Those that come later in the current block.
    writes: Vec<Inst>,
}

impl FunctionPass for Sink {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        // A value that sank to between a save and its suspend would be spilled when the frame may be gone.
        if editor.function().has_attr(sloyd_ir::AttrKind::PresplitCoroutine) {
            return;
        }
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
        let mut next = editor.last_inst(block);
        let mut sunk = 0;
        self.writes.clear();
        while let Some(inst) = next {
            let function = editor.function();
            next = function.previous(inst);
            if function.may_write_memory(inst) {
                self.writes.push(inst);
            } else if function.may_move(inst)
                && let Some(target) = self.target(function, analyses, inst)
            {
                sloyd_transform::move_down(editor, analyses.dominators(editor), inst, target);
                sunk += 1;
            }
        }
        sunk
    }

    /// The last block on the way to all the uses in which the instruction does the same, and runs no more often.
    fn target(&self, function: Function<'_>, analyses: &Analyses, inst: Inst) -> Option<Block> {
        let dominators = analyses.dominators(&function);
        let home = function.block_of(inst);
        let using =
            function.uses(inst).map(|slot| function.use_block(slot)).filter(|&block| dominators.is_reachable(block));
        let common = using.reduce(|a, b| dominators.common_dominator(a, b)).filter(|&common| common != home)?;
        let reads = function.may_read_memory(inst);
        if reads
            && (self.writes.len() > MAX_WRITES
                || self
                    .writes
                    .iter()
                    .any(|&write| AliasAnalysis::new(function, analyses).may_overwrite_input(write, inst)))
        {
            return None;
        }
        // A `freeze` that ran again, in a cycle that is no loop, could choose anew.
        let stays_near = |block: Block| match function[inst].opcode {
            Opcode::Freeze => true,
            Opcode::Load if function.attachment(inst, MdKind::INVARIANT_LOAD).is_some() => {
                may_free_between(function, home, block)
            }
            _ => reads,
        };
        let suits = |&block: &Block| {
            let loops = analyses.loops(&function);
            function.first_non_phi(block).is_some_and(|first| !function[first].opcode.is_pad())
                && (function.predecessors(block).all(|from| from == home)
                    || !stays_near(block)
                        && loops.innermost(block).is_none_or(|around| Some(around) == loops.innermost(home)))
        };
        std::iter::successors(Some(common), |&block| dominators.idom(block))
            .take_while(|&block| block != home)
            .find(suits)
    }
}

/// Whether memory may be freed on the way from the end of `home` to the start of `target`, which it dominates.
fn may_free_between(function: Function<'_>, home: Block, target: Block) -> bool {
    let mut pending = Vec::from_iter(function.predecessors(target));
    let mut seen = vec![home];
    while let Some(block) = pending.pop() {
        if !seen.contains(&block) {
            // A plain store frees nothing, and cannot change what an invariant load reads.
            let is_plain_store = |inst: Inst| function[inst].opcode == Opcode::Store && !function.may_read_memory(inst);
            let may_free = |inst: Inst| function.may_write_memory(inst) && !is_plain_store(inst);
            if seen.len() > MAX_BLOCKS || function.insts(block).any(may_free) {
                return true;
            }
            seen.push(block);
            pending.extend(function.predecessors(block));
        }
    }
    false
}
