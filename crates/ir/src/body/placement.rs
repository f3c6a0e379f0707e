//! The order of instructions in blocks, and of blocks in the function.

use super::{BlockData, Change, Editor};
use crate::value::NONE;
use crate::{Block, Inst, Opcode};

/// A place for an instruction. The variants differ in where they leave the debug records that stand there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Just before the instruction, after its debug records.
    Before(Inst),
    /// Just after the instruction, before any debug record.
    After(Inst),
    /// First in the block.
    Start(Block),
    /// Last in the block.
    End(Block),
}

/// The distance between the order numbers of instructions appended in turn.
const STRIDE: u32 = 256;

impl Editor<'_> {
    #[inline]
    pub(super) fn place(&mut self, inst: Inst, at: Position) {
        let (block, previous, next) = match at {
            Position::Before(next) => (self[next].block, self[next].previous, next.0),
            Position::After(previous) => (self[previous].block, previous.0, self[previous].next),
            Position::Start(block) => (block.0, NONE, self.body.blocks[block.index()].first),
            Position::End(block) => (block.0, self.body.blocks[block.index()].last, NONE),
        };
        let data = &mut self.body.insts[inst.index()];
        (data.block, data.previous, data.next) = (block, previous, next);
        let opcode = data.opcode;
        self.body.flow_edits += u64::from(opcode.is_terminator());
        self.connect(block, previous, inst.0);
        self.connect(block, inst.0, next);
        self.number(inst);
        if self.has_records() && opcode != Opcode::Phi && matches!(at, Position::Before(_) | Position::End(_)) {
            self.move_records(self.anchor(block, next), self.anchor(block, inst.0));
        }
    }

    pub(super) fn unplace(&mut self, inst: Inst) {
        let super::InstData { opcode, block, previous, next, .. } = self[inst];
        if self.has_records() {
            self.move_records(self.anchor(block, inst.0), self.anchor(block, next));
        }
        self.connect(block, previous, next);
        self.body.insts[inst.index()].block = NONE;
        self.body.flow_edits += u64::from(opcode.is_terminator());
    }

    #[inline]
    fn connect(&mut self, block: u32, first: u32, second: u32) {
        match first {
            NONE => self.body.blocks[block as usize].first = second,
            _ => self.body.insts[first as usize].next = second,
        }
        match second {
            NONE => self.body.blocks[block as usize].last = first,
            _ => self.body.insts[second as usize].previous = first,
        }
    }

    /// Gives a placed instruction an order number between those of its neighbours.
    #[inline]
    fn number(&mut self, inst: Inst) {
        let low = self.previous(inst).map_or(0, |previous| self[previous].order);
        let high = self.next(inst).map_or(low.saturating_add(2 * STRIDE), |next| self[next].order);
        self.body.insts[inst.index()].order = low + (high - low) / 2;
        if high - low < 2 {
            self.spread(inst);
        }
    }

    /// Renumbers a stretch around `inst`, doubling it until its numbers have ample gaps. A stretch of n instructions
    /// needs gaps of about log n, which keeps insertions at one spot from renumbering the same crowd again and again.
    #[cold]
    fn spread(&mut self, inst: Inst) {
        let (mut first, mut last, mut count) = (inst, inst, 1_u32);
        let (low, step) = loop {
            let growth = count;
            for _ in 0..growth {
                for (end, further) in
                    [(&mut first, super::Body::previous as fn(&_, _) -> _), (&mut last, super::Body::next)]
                {
                    if let Some(further) = further(self.body, *end) {
                        (*end, count) = (further, count + 1);
                    }
                }
            }
            let low = self.previous(first).map_or(0, |before| self[before].order);
            let roomy = low.saturating_add((count + 1).saturating_mul(STRIDE));
            let step = (self.next(last).map_or(roomy, |after| self[after].order) - low) / (count + 1);
            if step > 4 * count.ilog2() || self.previous(first).is_none() && self.next(last).is_none() {
                break (low, step);
            }
        };
        let mut current = first.0;
        for position in 1..=count {
            let data = &mut self.body.insts[current as usize];
            (data.order, current) = (low + position * step, data.next);
        }
    }

    /// Moves an instruction. The debug records before it stay where they are.
    pub fn move_inst(&mut self, inst: Inst, to: Position) {
        if to != Position::Before(inst) && to != Position::After(inst) {
            self.unplace(inst);
            self.place(inst, to);
            self.note(Change::Modified(inst));
        }
    }

    /// Moves an instruction to the end of a block, with the debug records before it.
    pub fn move_with_records(&mut self, inst: Inst, to: Block) {
        if self.has_records() {
            let (own, end) = (self.anchor(self[inst].block, inst.0), self.anchor(to.0, NONE));
            self.move_records(end, own);
            self.move_records(own, end);
        }
        self.move_inst(inst, Position::End(to));
    }

    /// A new, empty block at the end of the function.
    pub fn add_block(&mut self) -> Block {
        let block = Block::from_index(self.body.blocks.len());
        let data = BlockData { first: NONE, last: NONE, previous: NONE, next: NONE, first_use: NONE, erased: false };
        self.body.blocks.push(data);
        self.attach_block(block, self.body.last_block);
        block
    }

    /// Moves a block to just after another in the layout.
    pub fn move_block_after(&mut self, block: Block, after: Block) {
        if block != after {
            self.detach_block(block);
            self.attach_block(block, after.0);
        }
    }

    pub fn move_block_to_end(&mut self, block: Block) {
        self.move_block_after(block, Block(self.body.last_block));
    }

    /// Removes a block that nothing branches to and whose address is not taken, with its instructions.
    /// What still uses them gets poison. The caller takes it out of its successors' phis first.
    pub fn erase_block(&mut self, block: Block) {
        while let Some(inst) = self.last_inst(block) {
            if !self.is_unused(inst) {
                self.replace_uses_if(inst, self.cx.poison(self[inst].ty), |_, _| true);
            }
            self.erase(inst);
        }
        debug_assert!(self.is_unused(block) && !self.is_address_taken(block));
        self.drop_trailing_records(block);
        self.clear_name(block);
        self.detach_block(block);
        self.body.blocks[block.index()].erased = true;
        self.body.record_fate(block, super::Fate::Erased);
    }

    fn attach_block(&mut self, block: Block, previous: u32) {
        let next = self.body.blocks.get(previous as usize).map_or(self.body.first_block, |data| data.next);
        self.connect_blocks(previous, block.0);
        self.connect_blocks(block.0, next);
    }

    fn detach_block(&mut self, block: Block) {
        let BlockData { previous, next, .. } = self.body.blocks[block.index()];
        self.connect_blocks(previous, next);
    }

    fn connect_blocks(&mut self, first: u32, second: u32) {
        match first {
            NONE => self.body.first_block = second,
            _ => self.body.blocks[first as usize].next = second,
        }
        match second {
            NONE => self.body.last_block = first,
            _ => self.body.blocks[second as usize].previous = first,
        }
        self.body.edits += 1;
        self.body.flow_edits += 1;
    }
}
