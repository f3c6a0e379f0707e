//! The instructions that are still to be visited.

use sloyd_ir::Inst;

/// A stack that holds each instruction at most once.
#[derive(Default)]
pub struct Worklist {
    stack: Vec<Inst>,
    is_queued: Vec<bool>,
}

impl Worklist {
    /// Starts afresh with instructions listed in the order in which they are to be visited.
    pub fn restart(&mut self, mut in_order: Vec<Inst>, slots: usize) {
        in_order.reverse();
        self.is_queued.clear();
        self.is_queued.resize(slots, false);
        for inst in in_order.iter() {
            self.is_queued[inst.index()] = true;
        }
        self.stack = in_order;
    }

    /// Its storage, emptied, for [`Self::restart`].
    pub fn take_buffer(&mut self) -> Vec<Inst> {
        self.stack.clear();
        std::mem::take(&mut self.stack)
    }

    /// An instruction that is already waiting keeps its place.
    #[inline]
    pub fn push(&mut self, inst: Inst) {
        if inst.index() >= self.is_queued.len() {
            self.is_queued.resize(inst.index() + 1, false);
        }
        if !std::mem::replace(&mut self.is_queued[inst.index()], true) {
            self.stack.push(inst);
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Inst> {
        self.stack.pop().inspect(|inst| self.is_queued[inst.index()] = false)
    }
}
