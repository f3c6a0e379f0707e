//! Moves an instruction into the one block that uses it, so that other paths do not pay for it.

use sloyd_analysis::Effects;
use sloyd_ir::{Block, DomTree, Editor, Inst, MdKind, Position};

use crate::combiner::Combiner;

const MAX_USES: usize = 32;

impl Combiner<'_, '_> {
    #[inline]
    pub fn try_sink(&mut self, inst: Inst) -> bool {
        let Some(target) = self.only_using_block(inst).filter(|&target| self.may_sink(inst, target)) else {
            return false;
        };
        let dominators = self.analyses.dominators(self.editor);
        move_down(self.editor, dominators, inst, target);
        for index in 0..self.operands(inst).len() {
            if let Some(operand) = self.operand(inst, index).as_inst() {
                self.revisit(operand);
            }
        }
        true
    }

    #[inline]
    fn only_using_block(&self, inst: Inst) -> Option<Block> {
        let mut blocks = self.uses(inst).map(|slot| self.use_block(slot));
        let target = blocks.next().filter(|&target| target != self.block_of(inst))?;
        (blocks.by_ref().take(MAX_USES).all(|block| block == target) && blocks.next().is_none()).then_some(target)
    }

    fn may_sink(&self, inst: Inst, target: Block) -> bool {
        let (function, source) = (self.function(), self.block_of(inst));
        let follows_directly = self.predecessors(target).all(|from| from == source);
        // Either way the target runs no more often than the source.
        if !follows_directly && self.successors(target).next().is_some()
            || !self.facts().dominators().is_reachable(target)
        {
            return false;
        }
        if !function.may_move(inst) || self.first_insertion_point(target).is_none() {
            return false;
        }
        let mut later = std::iter::successors(self.next(inst), |&inst| self.next(inst));
        !function.may_read_memory(inst)
            || self.attachment(inst, MdKind::INVARIANT_LOAD).is_some()
            || follows_directly && !later.any(|other| function.may_write_memory(other))
    }
}

/// Moves an instruction to the start of a block that its own dominates. Debug records that it then no longer dominates
/// lose their value, and those that stood in its old block are said again at its new place.
pub fn move_down(editor: &mut Editor<'_>, dominators: &DomTree, inst: Inst, target: Block) {
    let (source, place) =
        (editor.block_of(inst), editor.first_insertion_point(target).expect("the block can take code"));
    editor.move_inst(inst, editor.previous(place).map_or(Position::Start(target), Position::After));
    let mut records: Vec<_> = editor.records_of(inst.into()).collect();
    records.dedup();
    for id in records {
        let Some(block) = editor.record_anchor(id).map(|anchor| editor.block_of(anchor)) else { continue };
        if dominators.dominates(target, block) {
            continue;
        }
        let (mut record, poison) = (*editor.record(id), editor.cx.poison(editor[inst].ty));
        let stale = record.value;
        if block == source && record.kind == sloyd_ir::RecordKind::Value && matches!(stale, sloyd_ir::Tracked::Value(_))
        {
            record.value = editor.track(inst.into());
            editor.insert_record(Position::After(inst), record);
        }
        while let Some(index) = editor.tracked_values(stale).iter().position(|&value| value == inst) {
            editor.set_tracked_value(stale, index, poison.into());
        }
    }
}
