//! Cloning with pruning: a callee's blocks are copied from a worklist, and constants are folded on the way, so the
//! blocks that the arguments rule out are never copied.

use sloyd_analysis::{Effects, fold_with, successor_for};
use sloyd_ir::{Block, DebugRecord, Editor, Function, Inst, Opcode, Position, Value, ValueKind};
use sloyd_transform::track_like;
use smallvec::SmallVec;

use super::metadata::Translation;

pub struct Copier<'c> {
    callee: Function<'c>,
    arguments: SmallVec<[Value; 8]>,
    values: Vec<Option<Value>>,
    blocks: Vec<Option<Block>>,
    translation: Translation<'c>,
    /// Each new instruction, in the order of copying.
    pub insts: Vec<Inst>,
    /// What each of them is a copy of.
    pub originals: Vec<Inst>,
}

impl<'c> Copier<'c> {
    pub fn new(callee: Function<'c>, arguments: SmallVec<[Value; 8]>, translation: Translation<'c>) -> Self {
        let values = vec![None; callee.inst_slots()];
        let blocks = vec![None; callee.block_slots()];
        Self {
            callee,
            arguments,
            values,
            blocks,
            translation,
            insts: Vec::with_capacity(16),
            originals: Vec::with_capacity(16),
        }
    }

    /// What is not copied is poison, which only debug records can come to name.
    pub fn value(&self, original: Value) -> Value {
        match original.kind() {
            ValueKind::Inst(inst) => {
                self.values[inst.index()].unwrap_or_else(|| self.callee.cx.poison(self.callee[inst].ty).into())
            }
            ValueKind::Arg(arg) => self.arguments[arg.index()],
            _ => original,
        }
    }

    /// Copies the instructions of a callee of one block, but for its terminator.
    pub fn copy_straight(&mut self, editor: &mut Editor<'_>, before: Inst) {
        for inst in self.callee.body.insts(self.callee.entry()) {
            self.copy_records(editor, inst, Position::Before(before));
            if !self.callee[inst].opcode.is_terminator() {
                self.copy(editor, inst, Position::Before(before), &mut Vec::new());
            }
        }
    }

    /// Copies the blocks that can run, to stand after `after` in the callee's order, and gives them in that order.
    pub fn copy_blocks(&mut self, editor: &mut Editor<'_>, mut after: Block) -> Vec<Block> {
        let callee = self.callee;
        let mut found = Vec::new();
        let mut done = 0;
        self.block(editor, callee.entry(), &mut found);
        // A block is found after those that dominate it, so only phis can name what is not copied yet.
        while let Some(&original) = found.get(done) {
            let block = self.block(editor, original, &mut found);
            done += 1;
            for inst in callee.insts(original) {
                self.copy_records(editor, inst, Position::End(block));
                self.copy(editor, inst, Position::End(block), &mut found);
            }
        }
        for original in found {
            self.complete_phis(editor, original);
        }
        let copies: Vec<Block> = callee.blocks().filter_map(|block| self.blocks[block.index()]).collect();
        for &block in &copies {
            editor.move_block_after(block, after);
            after = block;
        }
        copies
    }

    fn block(&mut self, editor: &mut Editor<'_>, original: Block, found: &mut Vec<Block>) -> Block {
        let callee = self.callee;
        *self.blocks[original.index()].get_or_insert_with(|| {
            found.push(original);
            let block = editor.add_block();
            name(editor, block.into(), callee.name(original));
            block
        })
    }

    fn complete_phis(&self, editor: &mut Editor<'_>, original: Block) {
        let block = self.blocks[original.index()].expect("it was found");
        let mut edges: SmallVec<[Block; 4]> = SmallVec::new();
        for phi in self.callee.phis(original) {
            let copy = self.value(phi.into()).as_inst().expect("a phi is not folded");
            edges.extend(editor.predecessors(block));
            for (value, from) in self.callee.incoming(phi) {
                if let Some(edge) =
                    self.blocks[from.index()].and_then(|from| edges.iter().rposition(|&edge| edge == from))
                {
                    editor.add_incoming(copy, self.value(value), edges.swap_remove(edge));
                }
            }
        }
    }

    fn copy(&mut self, editor: &mut Editor<'_>, inst: Inst, at: Position, found: &mut Vec<Block>) {
        let callee = self.callee;
        let data = &self.callee.body[inst];
        let known = |operand: Value| self.value(operand).as_const();
        if data.opcode != Opcode::Phi
            && let Some(constant) = fold_with(callee, inst, known)
            && callee.is_removable(inst)
        {
            self.values[inst.index()] = Some(constant.into());
            return;
        }
        let decided = match data.opcode {
            Opcode::Br | Opcode::Switch => known(callee.operand(inst, 0))
                .and_then(|condition| successor_for(callee, inst, condition))
                .map(Value::from),
            _ => None,
        };
        let originals = if data.opcode == Opcode::Phi {
            &[]
        } else if decided.is_some() {
            decided.as_slice()
        } else {
            callee.body.operands(inst)
        };
        let mut operands: SmallVec<[Value; 6]> = SmallVec::new();
        for &operand in originals {
            operands.push(match operand.kind() {
                ValueKind::Block(block) => self.block(editor, block, found).into(),
                ValueKind::Meta(operand) => {
                    let tracked = self.tracked(editor, callee.meta_operand(operand));
                    editor.add_meta_operand(tracked)
                }
                _ => self.value(operand),
            });
        }
        let journal_length = editor.journal.as_ref().map_or(0, Vec::len);
        let copy = editor.insert(
            at,
            if decided.is_some() { Opcode::Br } else { data.opcode },
            data.ty,
            &operands,
            data.flags,
            data.detail,
        );
        name(editor, copy.into(), callee.name(inst));
        if data.opcode != Opcode::Phi && data.opcode != Opcode::Alloca {
            editor.set_location(copy, self.translation.location_of(inst));
        }
        if decided.is_none() {
            for (kind, node) in callee.attachments(inst) {
                editor.set_attachment(copy, kind, self.translation.attachment(kind, node));
            }
        }
        // The callee has been simplified, so only what the arguments touch is news to later passes.
        let is_from_caller =
            |(old, new): (&Value, &Value)| old.as_arg().is_some() || old.as_inst().is_some() && new.is_const();
        if let Some(journal) = &mut editor.journal
            && !originals.iter().zip(&operands).any(is_from_caller)
        {
            journal.truncate(journal_length);
        }
        self.values[inst.index()] = Some(copy.into());
        self.insts.push(copy);
        self.originals.push(inst);
    }

    fn tracked(&mut self, editor: &mut Editor<'_>, tracked: sloyd_ir::Tracked) -> sloyd_ir::Tracked {
        if let sloyd_ir::Tracked::Md(md) = tracked {
            return sloyd_ir::Tracked::Md(self.translation.operand(md));
        }
        let values: SmallVec<[Value; 2]> =
            self.callee.tracked_values(tracked).iter().map(|&value| self.value(value)).collect();
        track_like(editor, tracked, &values)
    }

    fn copy_records(&mut self, editor: &mut Editor<'_>, inst: Inst, at: Position) {
        let callee = self.callee;
        for record in callee.body.records(inst).map(|id| *callee.record(id)) {
            let Some(location) = self.translation.location(record.location).non_null() else { continue };
            let value = self.tracked(editor, record.value);
            let address = self.tracked(editor, record.address);
            let assign_id = self.translation.attachment(sloyd_ir::MdKind::ASSIGN_ID, record.assign_id);
            editor.insert_record(at, DebugRecord { value, address, location, assign_id, ..record });
        }
    }
}

fn name(editor: &mut Editor<'_>, copy: Value, original: &[u8]) {
    if !original.is_empty() {
        editor.set_name(copy, [original, b".i"].concat());
    }
}
