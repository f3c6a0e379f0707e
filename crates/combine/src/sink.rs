//! Moves an instruction into the one block that uses it, so that other paths do not pay for it.

use sloyd_analysis::Effects;
use sloyd_ir::{AttrKind, Block, Inst, MdKind, Opcode, Position, Type};

use crate::combiner::Combiner;

const MAX_USES: usize = 32;

impl Combiner<'_, '_> {
    #[inline]
    pub fn try_sink(&mut self, inst: Inst) -> bool {
        let Some(target) = self.only_using_block(inst).filter(|&target| self.may_sink(inst, target)) else {
            return false;
        };
        let Some(place) = self.first_insertion_point(target) else { return false };
        let source = self.block_of(inst);
        let position = self.previous(place).map_or(Position::Start(target), Position::After);
        self.move_inst(inst, position);
        self.sink_records(inst, source);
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
        let (function, source, opcode) = (self.function(), self.block_of(inst), self[inst].opcode);
        let follows_directly = self.predecessors(target).all(|from| from == source);
        // Either way the target runs no more often than the source.
        if !follows_directly && self.successors(target).next().is_some()
            || !self.facts().dominators().is_reachable(target)
        {
            return false;
        }
        let is_pinned = matches!(opcode, Opcode::Phi | Opcode::Alloca)
            || opcode.is_pad()
            || opcode.is_terminator()
            || self[inst].ty == Type::TOKEN;
        if is_pinned
            || function.has_side_effects(inst)
            || function.call(inst).is_some_and(|call| call.has_attr(AttrKind::Convergent))
        {
            return false;
        }
        let mut later = std::iter::successors(self.next(inst), |&inst| self.next(inst));
        !function.may_read_memory(inst)
            || self.attachment(inst, MdKind::INVARIANT_LOAD).is_some()
            || follows_directly && !later.any(|other| function.may_write_memory(other))
    }

    /// Debug records that the instruction no longer dominates lose their value, and those that stood in its old block
    /// are said again at its new place.
    fn sink_records(&mut self, inst: Inst, source: Block) {
        if !self.is_tracked(inst.into()) {
            return;
        }
        let target = self.block_of(inst);
        let mut records: Vec<_> = self.records_of(inst.into()).collect();
        records.dedup();
        for id in records {
            let Some(block) = self.record_anchor(id).map(|anchor| self.block_of(anchor)) else { continue };
            if self.facts().dominators().dominates(target, block) {
                continue;
            }
            let (mut record, poison) = (*self.record(id), self.cx.poison(self[inst].ty));
            let stale = record.value;
            if block == source
                && record.kind == sloyd_ir::RecordKind::Value
                && matches!(stale, sloyd_ir::Tracked::Value(_))
            {
                record.value = self.track(inst.into());
                self.insert_record(Position::After(inst), record);
            }
            while let Some(index) = self.tracked_values(stale).iter().position(|&value| value == inst) {
                self.set_tracked_value(stale, index, poison.into());
            }
        }
    }
}
