//! Use lists: a doubly linked list through the operand slots that hold each local value.

use super::draft::make_room;
use super::{Body, present};
use crate::value::NONE;
use crate::{Block, Inst, Opcode, Use, Value, ValueKind};

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    /// `NONE` for a slot that metadata tracks: those are on a list of their own and never count as uses.
    pub user: u32,
    pub previous: u32,
    pub next: u32,
}

/// The uses of a value, the most recent first.
#[derive(Clone)]
pub struct Uses<'a> {
    links: &'a [Link],
    next: u32,
}

impl Iterator for Uses<'_> {
    type Item = Use;

    #[inline]
    fn next(&mut self) -> Option<Use> {
        let current = present(self.next, Use)?;
        self.next = self.links[current.index()].next;
        Some(current)
    }
}

impl Body {
    /// The uses of an instruction, argument or block. Constants keep no list, and so have none.
    #[inline]
    pub fn uses(&self, value: impl Into<Value>) -> Uses<'_> {
        let next = match value.into().kind() {
            ValueKind::Inst(inst) => self[inst].first_use,
            ValueKind::Arg(arg) => self.args[arg.index()].first_use,
            ValueKind::Block(block) => self.blocks[block.index()].first_use,
            ValueKind::Meta(_) | ValueKind::Const(_) => NONE,
        };
        self.uses_from(next)
    }

    #[inline]
    pub(super) fn uses_from(&self, next: u32) -> Uses<'_> {
        Uses { links: &self.links, next }
    }

    /// The user of each use, so an instruction that uses the value twice comes twice.
    #[inline]
    pub fn users<V: Into<Value>>(&self, value: V) -> impl Iterator<Item = Inst> + Clone + use<'_, V> {
        self.uses(value).map(|slot| self.user(slot))
    }

    #[inline]
    pub fn is_unused(&self, value: impl Into<Value>) -> bool {
        self.uses(value).next == NONE
    }

    #[inline]
    pub fn has_one_use(&self, value: impl Into<Value>) -> bool {
        self.single_use(value).is_some()
    }

    #[inline]
    pub fn single_use(&self, value: impl Into<Value>) -> Option<Use> {
        let mut uses = self.uses(value);
        uses.next().filter(|_| uses.next == NONE)
    }

    #[inline]
    pub fn user(&self, slot: Use) -> Inst {
        Inst(self.links[slot.index()].user)
    }

    /// Which of its user's operands a use is.
    #[inline]
    pub fn operand_index(&self, slot: Use) -> usize {
        (slot.0 - self[self.user(slot)].start) as usize
    }

    #[inline]
    pub fn operand_use(&self, inst: Inst, index: usize) -> Use {
        debug_assert!(index < self[inst].count as usize);
        Use(self[inst].start + index as u32)
    }

    #[inline]
    pub fn used_value(&self, slot: Use) -> Value {
        self.operands[slot.index()]
    }

    /// The block in which the value must be available: for a phi, the one that it comes from.
    #[inline]
    pub fn use_block(&self, slot: Use) -> Block {
        let user = self.user(slot);
        match self[user].opcode {
            Opcode::Phi => self.incoming_block(user, self.operand_index(slot)),
            _ => self.block_of(user),
        }
    }

    #[inline(always)]
    fn list_head(&mut self, slot: usize) -> Option<&mut u32> {
        self.head_for(self.operands[slot], self.links[slot].user)
    }

    #[inline(always)]
    fn head_for(&mut self, value: Value, user: u32) -> Option<&mut u32> {
        if let Some(inst) = value.as_inst().filter(|_| user != NONE) {
            return Some(&mut self.insts[inst.index()].first_use);
        }
        match value.kind() {
            ValueKind::Meta(_) | ValueKind::Const(_) => None,
            _ if user == NONE => Some(self.tracker_head(value)),
            ValueKind::Inst(inst) => Some(&mut self.insts[inst.index()].first_use),
            ValueKind::Arg(arg) => Some(&mut self.args[arg.index()].first_use),
            ValueKind::Block(block) => Some(&mut self.blocks[block.index()].first_use),
        }
    }

    #[inline(never)]
    fn tracker_head(&mut self, value: Value) -> &mut u32 {
        self.debug.first_tracker.entry(value).or_insert(NONE)
    }

    /// Puts the slot at the front of the list of the value that it holds.
    #[inline]
    pub(super) fn link(&mut self, slot: usize) {
        let Some(head) = self.list_head(slot) else { return };
        let next = std::mem::replace(head, slot as u32);
        (self.links[slot].previous, self.links[slot].next) = (NONE, next);
        if next != NONE {
            self.links[next as usize].previous = slot as u32;
        }
    }

    #[inline]
    pub(super) fn unlink(&mut self, slot: usize) {
        let Link { previous, next, .. } = self.links[slot];
        self.splice(slot, next, previous);
    }

    /// Makes the slot's neighbours point elsewhere: the one before it to `forward`, the one after it to `backward`.
    #[inline]
    fn splice(&mut self, slot: usize, forward: u32, backward: u32) {
        let Link { previous, next, .. } = self.links[slot];
        let Some(head) = self.list_head(slot) else { return };
        match previous {
            NONE => *head = forward,
            _ => self.links[previous as usize].next = forward,
        }
        if next != NONE {
            self.links[next as usize].previous = backward;
        }
    }

    /// Moves a linked slot's contents to a free slot, keeping its place in the use list.
    pub(super) fn relocate(&mut self, from: usize, to: usize) {
        self.splice(from, to as u32, to as u32);
        self.operands[to] = self.operands[from];
        self.links[to] = self.links[from];
    }

    #[inline]
    pub(super) fn store(&mut self, slot: usize, value: Value) {
        self.unlink(slot);
        self.operands[slot] = value;
        self.link(slot);
    }

    #[inline]
    fn make_slots(&mut self, count: usize) {
        make_room(&mut self.operands, count);
        make_room(&mut self.links, count);
    }

    /// Appends linked slots that hold `values`, and returns the first.
    #[inline]
    pub(super) fn push_slots(&mut self, user: u32, values: &[Value]) -> u32 {
        let start = self.operands.len();
        self.make_slots(values.len());
        for (&value, slot) in values.iter().zip(start as u32..) {
            let next = self.head_for(value, user).map_or(NONE, |head| std::mem::replace(head, slot));
            self.operands.push(value);
            self.links.push(Link { user, previous: NONE, next });
            // A first use writes its own link again, which is cheaper than asking whether it is one.
            let (neighbour, previous) = if next == NONE { (slot, NONE) } else { (next, slot) };
            self.links[neighbour as usize].previous = previous;
        }
        start as u32
    }

    /// Appends slots that hold nothing yet, and returns the first.
    pub(super) fn push_free_slots(&mut self, user: u32, count: usize) -> usize {
        let start = self.operands.len();
        self.make_slots(count);
        self.operands.resize(start + count, crate::Const::FALSE.into());
        self.links.resize(start + count, Link { user, previous: NONE, next: NONE });
        start
    }
}
