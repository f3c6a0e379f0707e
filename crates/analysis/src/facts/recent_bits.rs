//! A small cache of known bits, which turns the walks from a chain of instructions into one step each.
//!
//! An entry holds while the body is unchanged, at the instruction where it was found and further down in that block.

use std::cell::Cell;

use sloyd_ir::{Inst, Int};

use super::Facts;
use crate::KnownBits;

const ENTRIES: usize = 32;

#[derive(Clone, Copy)]
struct Entry {
    inst: Inst,
    context: Inst,
    version: u64,
    zeros: u64,
    ones: u64,
}

/// Direct-mapped, for values of up to 64 bits.
#[derive(Default)]
pub(crate) struct RecentBits([Cell<Option<Entry>>; ENTRIES]);

impl Facts<'_> {
    #[inline]
    pub(super) fn recent_bits(self, inst: Inst, width: u32) -> Option<KnownBits> {
        let body = self.function.body;
        let entry = self.analyses.recent_bits.get()?.0[inst.index() % ENTRIES].get()?;
        let context = self.context?;
        if entry.inst != inst || entry.version != body.version() || self.consistent_undef {
            return None;
        }
        // An assumption between the two places would tell more.
        let is_below = || {
            body.block_of(entry.context) == body.block_of(context)
                && body.comes_before(entry.context, context)
                && !self.analyses.tests(self.function).has_assumptions()
        };
        if entry.context != context && !is_below() {
            return None;
        }
        Some(KnownBits { zeros: Int::new(width, entry.zeros), ones: Int::new(width, entry.ones) })
    }

    /// Only a walk that had its full depth is worth keeping.
    #[inline]
    pub(super) fn keep_bits(self, inst: Inst, known: &KnownBits) {
        if let Some(context) = self.context
            && self.depth == 0
            && !self.consistent_undef
            && known.width() <= 64
        {
            let (zeros, ones) = (known.zeros.low_u64(), known.ones.low_u64());
            let entry = Entry { inst, context, version: self.function.version(), zeros, ones };
            self.analyses.recent_bits.get_or_init(Box::default).0[inst.index() % ENTRIES].set(Some(entry));
        }
    }
}
