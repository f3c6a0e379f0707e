//! Reading a phi's entries.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Body;
use crate::{Block, Inst, Opcode, Value};

/// How many entries are searched at a time.
const RUN: usize = 64;

/// Where the last search of a wide phi ended. It is only a hint, so threads that read one body may race on it.
#[derive(Default)]
pub(super) struct LastEntry(AtomicUsize);

impl Clone for LastEntry {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Body {
    #[inline]
    pub(super) fn block_slot(&self, phi: Inst, index: usize) -> usize {
        debug_assert_eq!(self[phi].opcode, Opcode::Phi);
        self[phi].start as usize + (1 << self[phi].room) + index
    }

    /// The block that a phi's operand comes from.
    #[inline]
    pub fn incoming_block(&self, phi: Inst, index: usize) -> Block {
        Block(self.operands[self.block_slot(phi, index)].0 & crate::value::INDEX_MASK)
    }

    /// A phi's values, each with the block that it comes from.
    pub fn incoming(&self, phi: Inst) -> impl ExactSizeIterator<Item = (Value, Block)> + Clone {
        self.operands(phi).iter().enumerate().map(move |(index, &value)| (value, self.incoming_block(phi, index)))
    }

    /// The position of a phi's first entry for a block.
    #[inline]
    pub fn entry_for(&self, phi: Inst, block: Block) -> Option<usize> {
        let (sources, wanted) = (self.sources(phi), Value::from(block));
        // With no early exit, a run is compared by vector instructions.
        let lacks = |run: &&[Value; RUN]| !run.iter().fold(false, |found, &source| found | (source == wanted));
        let skipped = RUN * sources.as_chunks().0.iter().take_while(lacks).count();
        Some(skipped + sources[skipped..].iter().position(|&source| source == wanted)?)
    }

    /// The positions of all a phi's entries for a block.
    pub fn entries_for(&self, phi: Inst, block: Block) -> smallvec::SmallVec<[usize; 2]> {
        let Some(first) = self.entry_for(phi, block) else { return Default::default() };
        (first..self.operands(phi).len()).filter(|&index| self.incoming_block(phi, index) == block).collect()
    }

    /// False if no two edges from the block go to the same place.
    #[inline]
    pub(super) fn may_have_twin_edges(&self, block: Block) -> bool {
        let Some(terminator) = self.terminator(block) else { return true };
        match (self[terminator].opcode, self.operands(terminator)) {
            (Opcode::Br, &[_, if_true, if_false]) => if_true == if_false,
            (Opcode::Br | Opcode::Invoke, _) => false,
            _ => true,
        }
    }

    #[inline]
    fn sources(&self, phi: Inst) -> &[Value] {
        &self.operands[self.block_slot(phi, 0)..][..self[phi].count as usize]
    }

    pub fn incoming_from(&self, phi: Inst, block: Block) -> Option<Value> {
        let (values, sources) = (self.operands(phi), self.sources(phi));
        if values.len() <= RUN {
            return Some(values[self.entry_for(phi, block)?]);
        }
        // Passes mostly ask in the order of the entries. Those for the same block have the same value, so it does not
        // matter which is found.
        let start = self.last_entry.0.load(Relaxed).min(values.len()).saturating_sub(RUN / 2);
        let nearby = sources[start..].iter().take(RUN).position(|&source| source == block);
        let found = nearby.map(|offset| start + offset).or_else(|| self.entry_for(phi, block))?;
        self.last_entry.0.store(found, Relaxed);
        Some(values[found])
    }
}
