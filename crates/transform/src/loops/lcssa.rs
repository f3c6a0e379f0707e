//! Loop-closed SSA form: a value that is used outside its loop leaves the loop through a phi in an exit block.
//!
//! ```text
//! loop:  %x = ...                loop:  %x = ...
//! exit:  ...               =>    exit:  %x.lcssa = phi [ %x, %loop ]
//! later: use %x                  later: use %x.lcssa
//! ```
//!
//! A use is traced up the dominator tree to its gate: the last block before it meets the loop. If that is an exit block, one phi
//! there serves. Otherwise several exits meet in it, and the SSA updater joins their phis.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_analysis::Analyses;
use sloyd_ir::{Block, DomTree, Editor, Flags, Function, Inst, Intrinsic, Loop, Loops, Md, Opcode, Position, Use};

use crate::SsaUpdater;

/// Gives the number of phis that it took.
pub fn form_lcssa(editor: &mut Editor<'_>, analyses: &Analyses) -> usize {
    let loops = analyses.loops(editor);
    let mut added = 0;
    for current in loops.inner_first() {
        let mut escaping = Vec::new();
        for &block in loops.blocks(current).iter().rev() {
            if loops.innermost(block) != Some(current) {
                continue;
            }
            let is_outside = |user: Block| user != block && !loops.contains(current, user);
            for inst in editor.insts(block) {
                if editor.uses(inst).any(|slot| is_outside(editor.use_block(slot))) {
                    escaping.push(inst);
                }
            }
        }
        added += form_lcssa_for(editor, analyses, escaping);
    }
    added
}

/// Closes these instructions' innermost loops over them, the last first, and gives the number of phis that this took.
pub fn form_lcssa_for(editor: &mut Editor<'_>, analyses: &Analyses, mut pending: Vec<Inst>) -> usize {
    let dominators = analyses.dominators(editor);
    let loops = analyses.loops(editor);
    let mut borders: FxHashMap<Loop, Border<'_>> = FxHashMap::default();
    let mut added = 0;
    while let Some(inst) = pending.pop() {
        let Some(home) = loops.innermost(editor.block_of(inst)) else { continue };
        let mut outside = Vec::new();
        for slot in editor.uses(inst) {
            let block = editor.use_block(slot);
            let is_inside = block == editor.block_of(inst) || loops.contains(home, block);
            if !is_inside && !needs_the_alloca(editor.function(), editor.user(slot)) {
                outside.push(slot);
            }
        }
        if outside.is_empty() || !may_pass_phi(editor.function(), inst) {
            continue;
        }
        let border = borders.entry(home).or_insert_with(|| Border::new(editor, dominators, loops, home));
        for phi in border.close(editor, inst, outside) {
            if editor.is_unused(phi) {
                editor.erase(phi);
                continue;
            }
            added += 1;
            // One that lies in another loop may be used outside that.
            if loops.innermost(editor.block_of(phi)).is_some_and(|other| !loops.encloses(other, home)) {
                pending.push(phi);
            }
        }
    }
    added
}

/// The blocks just outside a loop.
struct Border<'a> {
    dominators: &'a DomTree,
    loops: &'a Loops,
    of: Loop,
    exits: Vec<Block>,
    is_exit: FxHashSet<Block>,
    /// Those that a block of the loop immediately dominates.
    gates: Vec<Block>,
}

impl<'a> Border<'a> {
    fn new(editor: &Editor<'_>, dominators: &'a DomTree, loops: &'a Loops, of: Loop) -> Self {
        let exits = loops.exit_blocks(editor, of);
        let children = loops.blocks(of).iter().flat_map(|&block| dominators.children(block));
        let gates = children.filter(|&child| !loops.contains(of, child)).collect();
        Self { dominators, loops, of, is_exit: exits.iter().copied().collect(), exits, gates }
    }

    fn gate_above(&self, block: Block) -> Option<Block> {
        if self.loops.contains(self.of, self.dominators.idom(block)?) {
            return Some(block);
        }
        self.gates.iter().copied().find(|&gate| self.dominators.dominates(gate, block))
    }

    /// Leads these uses through phis, and gives the phis. Some may be unused.
    fn close(&self, editor: &mut Editor<'_>, inst: Inst, mut outside: Vec<Use>) -> Vec<Inst> {
        let mut updater = SsaUpdater::new(editor[inst].ty);
        let mut phis = Vec::new();
        let mut has_all_phis = false;
        while let Some(slot) = outside.pop() {
            let Some(gate) = self.gate_above(editor.use_block(slot)) else {
                // The use is unreachable.
                editor.set_use(slot, editor.cx.poison(editor[inst].ty));
                continue;
            };
            let needed = if self.is_exit.contains(&gate) {
                std::slice::from_ref(&gate)
            } else if std::mem::replace(&mut has_all_phis, true) {
                &[]
            } else {
                &self.exits[..]
            };
            for &exit in needed {
                let first = editor.first_non_phi(exit).expect("a block has a terminator");
                if updater.is_defined_in(exit) || !self.dominators.value_dominates(editor, inst.into(), first) {
                    continue;
                }
                let incoming: Vec<_> = editor.predecessors(exit).map(|from| (inst.into(), from)).collect();
                editor.build_at(Position::Start(exit), Md::NULL);
                let phi = editor.phi(editor[inst].ty, &incoming);
                editor.set_name_after(phi, inst, ".lcssa");
                for (index, &(_, from)) in incoming.iter().enumerate() {
                    if !self.loops.contains(self.of, from) {
                        outside.push(editor.operand_use(phi, index));
                    }
                }
                updater.define(exit, phi.into());
                phis.push(phi);
            }
            let value = updater.value_in(editor, gate);
            editor.set_use(slot, value);
        }
        phis.extend(updater.phis);
        phis
    }
}

fn may_pass_phi(function: Function<'_>, inst: Inst) -> bool {
    let data = &function[inst];
    !(function.cx.is_token_like(data.ty) || data.opcode == Opcode::Alloca && data.flags.contains(Flags::SWIFTERROR))
}

fn needs_the_alloca(function: Function<'_>, user: Inst) -> bool {
    matches!(function.intrinsic(user), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
}

/// Whether the loop's values leave it only through phis in its exits. Tokens cannot.
pub fn is_lcssa(function: Function<'_>, loops: &Loops, of: Loop) -> bool {
    let mut uses =
        loops.blocks(of).iter().flat_map(|&block| function.body.insts(block)).flat_map(|inst| function.body.uses(inst));
    uses.all(|slot| loops.contains(of, function.use_block(slot)))
}
