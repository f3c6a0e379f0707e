//! Loop cloning and versioning.
//!
//! ```text
//! preheader:                 preheader: br %condition, %copy, %original
//! loop: ...            =>    copy: ...        original: ...
//! exit: phi [ %x ]           exit: phi [ %x.copy ], [ %x ]
//! ```
//!
//! In LCSSA form all that a loop gives passes through the phis of its exit blocks, so a copy needs only entries there.
//! A pass takes a [`ClonableLoop`] of each loop that it wants, none inside another, then calls [`prepare_for_cloning`] once,
//! and then edits. No analysis is needed from there on, and none is kept up to date.

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::{Blocks, Insts, terminator_of};
use sloyd_ir::{Block, Detail, Editor, Flags, Function, Inst, Loop, Loops, Md, MdKind, Opcode, Position, Type, Value};

use super::{LoopHints, close_debug_records, is_lcssa};
use crate::{
    Simplify, ValueMap, add_phi_entries, confine_scopes, may_duplicate_with_scopes, scopes_declared_in, split_block,
};

/// A loop in simplify and LCSSA form that may be copied. It stays true through edits of loops that lie outside it.
#[derive(Clone)]
pub struct ClonableLoop {
    pub of: Loop,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// In reverse postorder, with those of inner loops.
    pub blocks: Vec<Block>,
    /// The alias scopes that it declares.
    pub scopes: Vec<Md>,
}

/// The two loops that [`ClonableLoop::version`] leaves.
pub struct Versions {
    /// What stands in the copy for each block and value of the original.
    pub copies: ValueMap,
    pub copy: ClonableLoop,
    pub original: ClonableLoop,
}

impl ClonableLoop {
    /// None if the loop is not in form, or holds something of which there must be only one.
    pub fn new(function: Function<'_>, loops: &Loops, of: Loop) -> Option<Self> {
        let preheader = loops.preheader(&function, of)?;
        let latch = loops.latch(&function, of)?;
        let blocks = loops.blocks(of);
        let may_copy = |&block: &Block| {
            !function.is_address_taken(block)
                && function.insts(block).all(|inst| may_duplicate_with_scopes(function, inst))
                // Dead code may lead into the middle of a loop, and has entries in its phis.
                && function.predecessors(block).all(|from| from == preheader || loops.contains(of, from))
        };
        if !blocks.iter().all(may_copy) || !is_lcssa(function, loops, of) {
            return None;
        }
        let scopes = scopes_declared_in(function, blocks);
        Some(Self { of, preheader, header: blocks[0], latch, blocks: blocks.to_vec(), scopes })
    }

    /// Copies the blocks to the place after `after`, and gives the phis of the exits entries for the copies.
    ///
    /// A phi for which `copies` already has a value is left out. One that is copied keeps its entry for the preheader, or
    /// for what `copies` makes of that. `simplify` is only for a loop with no cycle of phis left.
    pub fn copy_blocks(
        &self,
        editor: &mut Editor<'_>,
        copies: &mut ValueMap,
        mut after: Block,
        suffix: &str,
        simplify: Option<&dyn Simplify>,
    ) {
        copies.renew_scopes(editor.cx, &self.scopes);
        for &block in &self.blocks {
            let twin = editor.add_block();
            editor.move_block_after(twin, after);
            editor.set_name_after(twin, block, suffix);
            copies.set(block, twin);
            after = twin;
        }
        let mut phis = Vec::new();
        for &block in &self.blocks {
            let end = Position::End(copies.block(block));
            for inst in editor.insts(block).collect::<Insts>() {
                if editor[inst].opcode != Opcode::Phi {
                    match simplify {
                        Some(simplify) => copies.copy_simplified(editor, simplify, inst, end),
                        None => _ = copies.copy(editor, inst, end),
                    }
                } else if !copies.contains(inst) {
                    let phi = copies.copy(editor, inst, end);
                    for index in 0..editor.operands(phi).len() {
                        editor.set_incoming_block(phi, index, copies.block(editor.incoming_block(inst, index)));
                    }
                    phis.push((inst, phi));
                }
            }
        }
        // What comes round a back edge has only now been copied.
        for (original, phi) in phis {
            for index in 0..editor.operands(phi).len() {
                editor.set_operand(phi, index, copies.get(editor.operand(original, index)));
            }
        }
        for &block in &self.blocks {
            for exit in editor.successors(block).filter(|&target| !copies.contains(target)).collect::<Blocks>() {
                add_phi_entries(editor, copies.block(block), exit, block, |value| copies.get(value));
            }
        }
    }

    /// Makes a copy, with a preheader that nothing leads to yet, at the place after `after`. Each loop in it gets an id
    /// of its own with the same hints. `copies` may name values to be replaced in it.
    pub fn copy(&self, editor: &mut Editor<'_>, copies: &mut ValueMap, after: Block, suffix: &str) -> Self {
        let preheader = editor.add_block();
        editor.move_block_after(preheader, after);
        editor.set_name_after(preheader, self.preheader, suffix);
        copies.set(self.preheader, preheader);
        self.copy_blocks(editor, copies, preheader, suffix, None);
        let header = copies.block(self.header);
        editor.build_at(Position::End(preheader), editor.location(terminator_of(editor, self.preheader)));
        editor.branch(header);

        let blocks: Vec<Block> = self.blocks.iter().map(|&block| copies.block(block)).collect();
        let mut ids = FxHashMap::default();
        for &block in &blocks {
            let end = terminator_of(editor, block);
            if let Some(old) = editor.attachment(end, MdKind::LOOP) {
                let new = *ids.entry(old).or_insert_with(|| LoopHints::from_id(editor.cx, old).edited(&[], &[]));
                editor.set_attachment(end, MdKind::LOOP, new);
            }
        }
        let scopes = scopes_declared_in(editor.function(), &blocks);
        Self { of: self.of, preheader, header, latch: copies.block(self.latch), blocks, scopes }
    }

    /// Ends the preheader with a branch on `condition`, which must not be poison or undef: to a copy if it is true, and
    /// else to the original. Each gets a new preheader. They share their exit blocks.
    pub fn version(&self, editor: &mut Editor<'_>, condition: Value, suffix: &str) -> Versions {
        let check = self.preheader;
        let preheader = split_block(editor, terminator_of(editor, check));
        editor.set_name_after(preheader, self.header, ".ph");
        let original = Self { preheader, ..self.clone() };
        let mut copies = ValueMap::default();
        let copy = original.copy(editor, &mut copies, check, suffix);
        branch_on(editor, check, condition, [copy.preheader, preheader]);
        Versions { copies, copy, original }
    }
}

/// Replaces a block's terminator by a conditional branch. Phis are left to the caller.
pub fn branch_on(editor: &mut Editor<'_>, block: Block, condition: Value, targets: [Block; 2]) -> Inst {
    let old = terminator_of(editor, block);
    editor.build_before(old);
    let operands = [condition, targets[0].into(), targets[1].into()];
    let new = editor.emit(Opcode::Br, Type::VOID, &operands, Flags::empty(), Detail::None);
    editor.erase(old);
    new
}

/// Cuts the ties to these loops that LCSSA form does not show: their alias scopes, and debug records of their values.
pub fn prepare_for_cloning<'a>(editor: &mut Editor<'_>, loops: &Loops, all: impl Iterator<Item = &'a ClonableLoop>) {
    let mut scopes = Vec::new();
    for each in all {
        scopes.extend(each.scopes.iter().map(|&scope| (scope, each.of)));
        close_debug_records(editor, loops, each.of);
    }
    confine_scopes(editor, loops, scopes.into_iter());
}
