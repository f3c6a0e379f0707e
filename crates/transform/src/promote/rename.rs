//! The renaming step of SSA construction: one depth-first walk carries each slot's current value, replaces loads, and
//! gives the phis their incoming values.

use sloyd_analysis::{Analyses, Facts};
use sloyd_ir::{Block, Editor, Inst, Intrinsic, MdKind, Opcode, Position, Predicate, Type, Value};

use super::{Slot, debug};

#[derive(Default)]
pub(super) struct Renaming {
    /// By instruction: the index of the slot that an alloca is, or that a new phi belongs to.
    slot_of: Vec<Option<u32>>,
    current: Vec<Value>,
    /// The values that were overwritten on the way here, for going back to an edge not yet taken.
    undo: Vec<(u32, Value)>,
    /// From, to, and how long `undo` was at the end of `from`.
    edges: Vec<(Block, Block, usize)>,
    visited: Vec<bool>,
}

impl Renaming {
    pub fn run(&mut self, editor: &mut Editor<'_>, slots: &[Slot], phis: &[(Inst, u32)]) {
        self.slot_of.clear();
        self.slot_of.resize(editor.inst_slots(), None);
        for (inst, index) in slots.iter().map(|slot| slot.alloca).zip(0..).chain(phis.iter().copied()) {
            self.slot_of[inst.index()] = Some(index);
        }
        self.current.clear();
        self.current.extend(slots.iter().map(|slot| Value::from(editor.cx.undef(slot.ty))));
        self.undo.clear();
        self.visited.clear();
        self.visited.resize(editor.block_slots(), false);

        self.block(editor, slots, editor.entry());
        while let Some((from, to, depth)) = self.edges.pop() {
            for (slot, value) in self.undo.drain(depth..).rev() {
                self.current[slot as usize] = value;
            }
            // The new phis stand first.
            let mut next = editor.first_inst(to);
            while let Some(phi) = next
                && editor[phi].opcode == Opcode::Phi
                && let Some(slot) = self.slot_of[phi.index()]
            {
                editor.push_incoming(phi, self.current[slot as usize], from);
                next = editor.next(phi);
            }
            if !self.visited[to.index()] {
                self.block(editor, slots, to);
            }
        }
        self.feed_from_unreachable(editor, slots, phis);
    }

    fn assign(&mut self, slot: u32, value: Value) {
        self.undo.push((slot, std::mem::replace(&mut self.current[slot as usize], value)));
    }

    fn block(&mut self, editor: &mut Editor<'_>, slots: &[Slot], block: Block) {
        self.visited[block.index()] = true;
        let mut next = editor.first_inst(block);
        while let Some(inst) = next {
            next = editor.next(inst);
            let slot_at =
                |pointer: Value| editor.as_op(pointer, Opcode::Alloca).and_then(|alloca| self.slot_of[alloca.index()]);
            match editor[inst].opcode {
                Opcode::Load => {
                    let Some(slot) = slot_at(editor.operand(inst, 0)) else { continue };
                    let value = self.current[slot as usize];
                    keep_nonnull_as_assumption(editor, inst, value);
                    editor.replace(inst, value);
                }
                Opcode::Store => {
                    let Some(slot) = slot_at(editor.operand(inst, 1)) else { continue };
                    let value = editor.operand(inst, 0);
                    self.assign(slot, value);
                    debug::describe(editor, &slots[slot as usize].variables, value, Position::Before(inst));
                    editor.erase(inst);
                }
                Opcode::Phi => {
                    let Some(slot) = self.slot_of[inst.index()] else { continue };
                    self.assign(slot, inst.into());
                    debug::describe_phi(editor, &slots[slot as usize].variables, inst);
                }
                _ => {}
            }
        }
        self.edges.extend(editor.successors(block).rev().map(|successor| (block, successor, self.undo.len())));
    }

    fn feed_from_unreachable(&self, editor: &mut Editor<'_>, slots: &[Slot], phis: &[(Inst, u32)]) {
        if editor.blocks().all(|block| self.visited[block.index()]) {
            return;
        }
        for &(phi, slot) in phis {
            let unreached: Vec<Block> =
                editor.predecessors(editor.block_of(phi)).filter(|block| !self.visited[block.index()]).collect();
            for from in unreached {
                editor.push_incoming(phi, editor.cx.poison(slots[slot as usize].ty), from);
            }
        }
    }
}

/// What a load promised by `!nonnull` and `!noundef` would be lost with it, unless `value` shows it too.
fn keep_nonnull_as_assumption(editor: &mut Editor<'_>, load: Inst, value: Value) {
    let promises = |kind: MdKind| editor.attachment(load, kind).is_some();
    if !editor[load].ty.is_ptr() || !promises(MdKind::NONNULL) || !promises(MdKind::NOUNDEF) || value.is_const() {
        return;
    }
    // Only its attributes are asked, since the new phis have yet to get their operands.
    if Facts::new(editor.function(), &Analyses::without_flow()).below(u32::MAX).is_nonzero(value) {
        return;
    }
    editor.build_before(load);
    let is_nonnull = editor.compare(Predicate::Ne, value, editor.cx.zero(editor[load].ty));
    editor.call_intrinsic(Intrinsic::Assume, Type::VOID, &[is_nonnull.into()]);
}
