//! Bringing a body into the cache.
//!
//! A walk along a body's links waits for each line of memory in turn. Reads that depend on nothing wait side by side.

use super::Body;

/// Of a longer array, the processor fetches the rest by itself.
const MOST_LINES: usize = 1024;

/// Reads from each cache line of the items.
#[inline]
pub(super) fn touch<T>(items: &[T], read: impl Fn(&T) -> u32) {
    let one_a_line = items.iter().step_by((64 / size_of::<T>()).max(1)).take(MOST_LINES);
    std::hint::black_box(one_a_line.fold(0, |all, item| all ^ read(item)));
}

impl Body {
    /// Makes a walk over a body that has left the cache quicker. It changes nothing.
    pub fn prefetch(&self) {
        touch(&self.blocks, |block| block.first);
        touch(&self.args, |arg| arg.first_use);
        touch(&self.operands, |operand| operand.0);
        self.attachments.prefetch();
        self.names.prefetch();
        touch(&self.insts, |inst| inst.next);
    }

    /// The same, for a walk that also follows uses.
    pub fn prefetch_with_uses(&self) {
        touch(&self.links, |link| link.next);
        self.prefetch();
    }
}
