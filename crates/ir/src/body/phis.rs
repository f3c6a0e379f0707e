//! Reading a phi's entries.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Body;
use crate::{Block, Inst, Opcode, Value};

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

    pub fn incoming_from(&self, phi: Inst, block: Block) -> Option<Value> {
        const NARROW: usize = 64;
        let values = self.operands(phi);
        if values.len() <= NARROW {
            return self.incoming(phi).find(|&(_, from)| from == block).map(|(value, _)| value);
        }
        // Passes ask in about the order of the entries, so a search outwards from the last one found is short. Entries
        // for the same block have the same value, so it does not matter which is found.
        let start = self.last_entry.0.load(Relaxed).min(values.len() - 1);
        let mut nearby = (0..values.len()).flat_map(|step| [start + step, start.wrapping_sub(step + 1)]);
        let found = nearby.find(|&index| index < values.len() && self.incoming_block(phi, index) == block)?;
        self.last_entry.0.store(found, Relaxed);
        Some(values[found])
    }
}
