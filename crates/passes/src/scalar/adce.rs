//! `adce`: aggressive dead code elimination, by the mark and sweep of Cytron, Ferrante, Rosen, Wegman and Zadeck.
//!
//! Only effects are live at first. A live instruction makes its operands live, and the branches that its block is
//! control dependent on; a live phi needs the blocks that it chooses by. The rest goes, cycles of phis too, and a dead
//! branch keeps one of its edges. Back edges are live, since a loop may never end.
//!
//! ```text
//! if (c) x = a + 1; else x = b;
//! return 0;                        =>    return 0;
//! ```

use rustc_hash::FxHashMap;
use sloyd_analysis::Effects;
use sloyd_analysis::cfg::{Blocks, back_edges, terminator_of};
use sloyd_ir::{Block, DomTree, Editor, Function, Inst, Opcode, PostDomTree};
use sloyd_transform::{erase_all_salvaging, set_branch};

use crate::{Analyses, FunctionPass, Report};

/// A branch with more blocks than this control dependent on it is taken to be live.
const MAX_DEPENDENTS: usize = 64;

#[derive(Default)]
pub struct Adce;

impl FunctionPass for Adce {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let function = editor.function();
        let mut marker = Marker::new(function);
        for inst in function.all_insts() {
            if !is_branch(function, inst) && !function.is_removable(inst) {
                marker.mark(inst);
            }
        }
        marker.propagate();
        if !marker.dead_branches().is_empty() {
            marker.mark_by_control_dependence(analyses.dominators(&function));
        }
        let branches = marker.dead_branches();
        let is_dead = |&inst: &Inst| !marker.is_live[inst.index()] && !is_branch(function, inst);
        let dead: Vec<Inst> = function.all_insts().filter(is_dead).collect();
        report.count("adce", "instructions removed", dead.len());
        report.count("adce", "branches removed", branches.len());
        erase_all_salvaging(editor, &dead);
        for block in branches {
            // Each way leads, past nothing that is live, to the same block.
            let target = editor.successors(block).next().expect("a branch has a target");
            set_branch(editor, block, target);
        }
    }
}

fn is_branch(function: Function<'_>, inst: Inst) -> bool {
    matches!(function[inst].opcode, Opcode::Br | Opcode::Switch)
}

struct Marker<'a> {
    function: Function<'a>,
    is_live: Vec<bool>,
    /// The blocks of which it matters whether they run.
    is_block_live: Vec<bool>,
    pending: Vec<Inst>,
    /// For a block that is not yet live, the blocks whose branches it is control dependent on.
    controllers: FxHashMap<Block, Blocks>,
}

impl<'a> Marker<'a> {
    fn new(function: Function<'a>) -> Self {
        Self {
            function,
            is_live: vec![false; function.inst_slots()],
            is_block_live: vec![false; function.block_slots()],
            pending: Vec::new(),
            controllers: FxHashMap::default(),
        }
    }

    fn mark(&mut self, inst: Inst) {
        if !std::mem::replace(&mut self.is_live[inst.index()], true) {
            self.pending.push(inst);
        }
    }

    fn mark_branch(&mut self, block: Block) {
        self.mark(terminator_of(&self.function, block));
    }

    fn mark_block(&mut self, block: Block) {
        if std::mem::replace(&mut self.is_block_live[block.index()], true) {
            return;
        }
        // This plain case of control dependence spares most functions their post-dominators.
        if let Some(above) = self.function.single_predecessor(block) {
            self.mark_branch(above);
        }
        for controller in self.controllers.remove(&block).unwrap_or_default() {
            self.mark_branch(controller);
        }
    }

    fn propagate(&mut self) {
        let body = self.function.body;
        while let Some(inst) = self.pending.pop() {
            self.mark_block(body.block_of(inst));
            for operand in body.operands(inst).iter().filter_map(|operand| operand.as_inst()) {
                self.mark(operand);
            }
            if body[inst].opcode == Opcode::Phi {
                for (_, from) in body.incoming(inst) {
                    self.mark_block(from);
                }
            }
        }
    }

    /// The blocks that end in a choice which is not marked.
    fn dead_branches(&self) -> Vec<Block> {
        let is_dead = |&block: &Block| {
            let branch = terminator_of(&self.function, block);
            !self.is_live[branch.index()] && self.function.operands(branch).len() > 1
        };
        self.function.blocks().filter(is_dead).collect()
    }

    fn mark_by_control_dependence(&mut self, dominators: &DomTree) {
        for (from, _) in back_edges(&self.function) {
            self.mark_branch(from);
        }
        self.propagate();
        let undecided = self.dead_branches();
        if undecided.is_empty() {
            return;
        }
        let post_dominators = PostDomTree::new(&self.function, dominators);
        for block in undecided {
            if !self.note_dependents(&post_dominators, block) {
                self.mark_branch(block);
            }
        }
        self.propagate();
    }

    /// The blocks that depend on a branch lie between its successors and its own post-dominator, in the tree. False if
    /// the branch is live already.
    fn note_dependents(&mut self, post_dominators: &PostDomTree, block: Block) -> bool {
        let Some(join) = post_dominators.ipdom(block) else { return false };
        let mut count = 0;
        for mut dependent in self.function.body.successors(block) {
            while dependent != join {
                count += 1;
                if self.is_block_live[dependent.index()] || count > MAX_DEPENDENTS {
                    return false;
                }
                self.controllers.entry(dependent).or_default().push(block);
                dependent = post_dominators.ipdom(dependent).expect("the join is above it");
            }
        }
        true
    }
}
