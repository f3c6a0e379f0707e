//! Edits of the CFG that the dominator tree and the loop forest survive.

use sloyd_analysis::Analyses;
use sloyd_ir::{Block, Body, DomTree, Editor, Inst, Loop, Loops, Opcode};

/// Holds a function's dominators and loops during a series of edits.
///
/// Dominance and membership in loops are right after each edit; the orders of blocks only after [`Self::finish`]. An
/// edit of the CFG that bypasses the updater shows in the body's count of edits, and both are then built afresh.
pub struct CfgUpdater {
    dominators: DomTree,
    loops: Loops,
    /// That of the CFG which the two describe.
    flow_version: u64,
}

impl CfgUpdater {
    pub fn new(body: &Body, analyses: &mut Analyses) -> Self {
        let (dominators, loops) = analyses.take_cfg(body);
        Self { dominators, loops, flow_version: body.flow_version() }
    }

    pub fn finish(self, body: &Body, analyses: &mut Analyses) {
        if self.is_current(body) {
            analyses.restore_cfg(body, self.dominators, self.loops);
        } else {
            analyses.refresh(body);
        }
    }

    pub fn dominators(&self) -> &DomTree {
        &self.dominators
    }

    pub fn loops(&self) -> &Loops {
        &self.loops
    }

    fn is_current(&self, body: &Body) -> bool {
        self.flow_version == body.flow_version()
    }

    /// Makes an edit, and then the update that goes with it, unless an earlier edit was missed.
    fn apply<T: Copy>(
        &mut self,
        editor: &mut Editor<'_>,
        edit: impl FnOnce(&mut Editor<'_>) -> T,
        update: impl FnOnce(&mut Self, &Body, T),
    ) -> T {
        let was_current = self.is_current(editor);
        let result = edit(editor);
        if was_current {
            update(self, editor, result);
            self.flow_version = editor.flow_version();
        }
        result
    }

    /// As [`crate::split_predecessors`]; with one source, it splits an edge. The sources should not mix back edges
    /// with edges that enter a loop, nor should the target be a landing pad that heads one.
    pub fn split_predecessors(
        &mut self,
        editor: &mut Editor<'_>,
        target: Block,
        sources: &[Block],
        suffix: &str,
    ) -> Block {
        if editor.first_non_phi(target).is_none_or(|first| editor[first].opcode != Opcode::LandingPad) {
            return self.redirect(editor, target, sources, suffix);
        }
        super::split::split_landing_pad(editor, target, sources, suffix, |editor, sources, suffix| {
            self.redirect(editor, target, sources, suffix)
        })
        .0
    }

    fn redirect(&mut self, editor: &mut Editor<'_>, target: Block, sources: &[Block], suffix: &str) -> Block {
        let is_back = |from: Block| self.loops.headed_by(target).is_some_and(|of| self.loops.contains(of, from));
        if sources.iter().any(|&from| is_back(from) != is_back(sources[0])) {
            // This makes other loops, so it counts as an edit that was missed.
            return super::split::redirect(editor, target, sources, suffix);
        }
        self.apply(
            editor,
            |editor| super::split::redirect(editor, target, sources, suffix),
            |updater, body, new| {
                updater.dominators.split_predecessors(body, new, target);
                updater.loops.split_predecessors(body, new, target);
            },
        )
    }

    /// As [`crate::split_block`].
    pub fn split_block(&mut self, editor: &mut Editor<'_>, first: Inst) -> Block {
        let block = editor.block_of(first);
        self.apply(
            editor,
            |editor| crate::split_block(editor, first),
            |updater, body, rest| {
                updater.dominators.split_node(body, block, rest);
                updater.loops.add_node(body, rest, updater.loops.innermost(block));
            },
        )
    }

    /// As [`crate::merge_into_predecessor`].
    pub fn merge_into_predecessor(&mut self, editor: &mut Editor<'_>, block: Block) -> Option<Block> {
        self.apply(
            editor,
            |editor| crate::merge_into_predecessor(editor, block),
            |updater, body, merged| {
                if merged.is_some() {
                    updater.remove(body, block);
                }
            },
        )
    }

    /// Changes only the layout.
    pub fn move_block_after(&mut self, editor: &mut Editor<'_>, block: Block, after: Block) {
        self.apply(editor, |editor| editor.move_block_after(block, after), |_, _, ()| {});
    }

    /// `edit` must give the preheader the two edges of the header in place of its own, and change no other edge. One of
    /// them leaves the loop; the other is the only one into `new_header`.
    pub fn rotate_loop(
        &mut self,
        editor: &mut Editor<'_>,
        of: Loop,
        new_header: Block,
        edit: impl FnOnce(&mut Editor<'_>, &Loops),
    ) {
        let was_current = self.is_current(editor);
        edit(editor, &self.loops);
        if was_current {
            let header = self.loops.header(of);
            let latch = editor.single_predecessor(header).expect("only the latch still leads to the old header");
            self.dominators.rotate_loop(editor, header, latch);
            self.loops.set_header(of, new_header);
            self.flow_version = editor.flow_version();
        }
    }

    /// Leads the preheader straight to the loop's only exit block, whose phis take what they took from `exiting`, and
    /// erases the loop. No other value of the loop may be used outside it.
    pub fn delete_loop(
        &mut self,
        editor: &mut Editor<'_>,
        of: Loop,
        preheader: Block,
        (exiting, exit): (Block, Block),
    ) {
        let blocks = self.loops.blocks(of).to_vec();
        let bypass = |editor: &mut Editor<'_>| {
            crate::set_terminator(editor, preheader, Opcode::Br, &[exit.into()], exiting);
        };
        // Dead code that leads into the loop must go with it.
        let mut sources = blocks.iter().flat_map(|&block| editor.predecessors(block));
        let is_entered_by_dead_code = sources.any(|from| !self.dominators.is_reachable(from));
        drop(sources);
        if is_entered_by_dead_code {
            bypass(editor);
            crate::remove_unreachable(editor);
            return;
        }
        self.apply(
            editor,
            |editor| {
                bypass(editor);
                crate::remove_blocks(editor, &blocks);
            },
            |updater, body, ()| {
                for &block in blocks.iter() {
                    updater.remove(body, block);
                }
            },
        );
    }

    fn remove(&mut self, body: &Body, block: Block) {
        self.dominators.remove_node(body, block);
        self.loops.remove_node(block);
    }
}
