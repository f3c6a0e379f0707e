//! The layout of a stack frame. From high addresses to low:
//!
//! ```text
//! arguments on the stack        <- CFA
//! return address
//! rbp, if it is the frame pointer
//! other saved registers
//! padding, if the stack is realigned
//! the guard, arrays, scalars and spill slots
//! dynamic allocas
//! arguments of calls            <- rsp
//! ```
//!
//! Locals are reached from `rsp` if the stack is realigned, and from `rbp` if there are dynamic allocas. A function with
//! both aligns its locals one by one, so that no third register is taken.

use sloyd_codegen::mir::{FrameObject, PReg, RegSet, SlotKind, StackSlot};
use sloyd_ir::Align;
use smallvec::SmallVec;

use crate::registers::{GPRS, R11, RBP, RSP, XMMS};

pub const STACK_ALIGN: u64 = 16;
pub const PAGE: u64 = 4096;
const RED_ZONE: u64 = 128;
/// It leaves room in 32 bits for a displacement within a slot.
const MAX_SIZE: u64 = 3 << 29;

/// What selection has found that the frame must allow for.
#[derive(Default)]
pub struct Needs {
    /// Whether anything may write below the stack pointer, and count on its alignment.
    pub has_calls: bool,
    pub has_dynamic_allocas: bool,
    pub has_frame_pointer: bool,
    /// The size and the alignment of the arguments of calls.
    pub outgoing_size: u64,
    pub outgoing_align: u64,
    /// Whether the caller may not have aligned the stack.
    pub distrusts_alignment: bool,
    pub uses_ymm: bool,
    pub probes: bool,
    pub has_red_zone: bool,
    pub is_naked: bool,
    /// Whether inline assembly takes `rbp` for itself.
    pub names_rbp: bool,
    /// The registers that it must give back as it got them.
    pub preserved: RegSet,
    /// Those that it saves even if it does not change them.
    pub always_saved: RegSet,
    /// Whether it keeps whole `ymm` registers for its caller.
    pub preserves_ymm: bool,
}

impl Needs {
    /// The alignment to which the prologue rounds the stack pointer, if it does.
    pub fn realignment(&self, slots: &[StackSlot]) -> Option<u64> {
        let align = slots.iter().map(|slot| slot.align.bytes()).fold(self.outgoing_align, u64::max);
        (align > STACK_ALIGN || self.distrusts_alignment).then_some(align.max(STACK_ALIGN))
    }

    /// Whether locals are reached from the frame pointer.
    pub fn is_base_above(&self, slots: &[StackSlot]) -> bool {
        self.has_dynamic_allocas || self.has_frame_pointer && self.realignment(slots).is_none()
    }
}

pub struct Frame {
    pub has_frame_pointer: bool,
    /// In the order in which they are pushed, after the frame pointer.
    pub pushed: SmallVec<[PReg; 6]>,
    /// Each with its offset, as of a slot.
    pub saved_vectors: Vec<(PReg, i32)>,
    pub realignment: Option<u64>,
    /// By how much the stack pointer goes down after that.
    pub adjustment: u32,
    pub outgoing_size: u32,
    /// The register from which locals are reached, and their offsets from it.
    pub base: PReg,
    slots: Vec<i32>,
    spill_start: i32,
}

impl Frame {
    /// `written` are the registers that the code changes, and `uses` say how many instructions name each slot.
    pub fn new(
        needs: &Needs,
        slots: &[StackSlot],
        uses: &[u32],
        spill_bytes: u32,
        written: RegSet,
    ) -> Result<Self, String> {
        let mut saved = written.intersection(needs.preserved).union(needs.always_saved);
        if needs.probes && needs.preserved.contains(R11) {
            saved = saved.with(R11);
        }
        if needs.has_frame_pointer {
            saved = saved.without(RBP);
        }
        if needs.is_naked {
            saved = RegSet::EMPTY;
        }
        if needs.distrusts_alignment && needs.has_dynamic_allocas {
            return Err("a dynamic alloca in a function that realigns its stack on entry".into());
        }
        let pushed: SmallVec<[PReg; 6]> = saved.intersection(GPRS).iter().collect();
        let realignment = needs.realignment(slots);
        let outgoing_size = needs.outgoing_size.next_multiple_of(needs.outgoing_align.max(STACK_ALIGN));

        // Offsets are first counted upwards from the stack pointer.
        let is_from_top = needs.is_base_above(slots);
        let vector_bytes = if needs.preserves_ymm { 32 } else { 16 };
        let spill_size = u64::from(spill_bytes) + vector_bytes * saved.intersection(XMMS).len() as u64;
        let spills = StackSlot { size: spill_size, align: Align::from_log2(4), kind: SlotKind::Scalar };
        // What is named most often for its size lies nearest to the base, where a displacement takes one byte.
        let mut order: Vec<(SlotKind, i64, usize)> = Vec::with_capacity(slots.len() + 1);
        for (index, slot) in slots.iter().chain([&spills]).enumerate().filter(|(_, slot)| slot.size > 0) {
            let density =
                uses.get(index).map_or(1 << 9, |&uses| (i64::from(uses) << 10) / slot.size.min(MAX_SIZE) as i64);
            order.push((slot.kind, if is_from_top { density } else { -density }, index));
        }
        order.sort_unstable();
        let (mut offsets, mut end) = (vec![0; slots.len() + 1], outgoing_size);
        for (_, _, index) in order {
            let slot = slots.get(index).unwrap_or(&spills);
            let start = slot.align.round_up(end);
            offsets[index] = start as i32;
            end = start.saturating_add(slot.size).min(MAX_SIZE + 1);
        }
        let spill_start = offsets[slots.len()];
        let places = (spill_start + spill_bytes as i32..).step_by(vector_bytes as usize);
        let mut saved_vectors: Vec<(PReg, i32)> = saved.intersection(XMMS).iter().zip(places).collect();
        if end > MAX_SIZE || realignment.is_some_and(|align| align > MAX_SIZE / 8) {
            return Err("a stack frame of more than 1.5 GiB".into());
        }

        let above = 8 * (1 + u64::from(needs.has_frame_pointer) + pushed.len() as u64);
        let size = match realignment {
            Some(align) if !needs.has_dynamic_allocas => end.next_multiple_of(align),
            _ if end == 0 && !needs.has_calls && !needs.has_dynamic_allocas || needs.is_naked => 0,
            _ => (end + above).next_multiple_of(STACK_ALIGN) - above,
        };
        let is_leaf = !needs.has_calls && !needs.has_dynamic_allocas && realignment.is_none();
        let adjustment = if is_leaf && needs.has_red_zone && size <= RED_ZONE { 0 } else { size };
        let (base, shift) =
            if is_from_top { (RBP, 16 - (above + size) as i32) } else { (RSP, adjustment as i32 - size as i32) };
        for offset in offsets.iter_mut().chain(saved_vectors.iter_mut().map(|(_, offset)| offset)) {
            *offset += shift;
        }
        Ok(Self {
            has_frame_pointer: needs.has_frame_pointer,
            pushed,
            saved_vectors,
            realignment,
            adjustment: adjustment as u32,
            outgoing_size: outgoing_size as u32,
            base,
            slots: offsets,
            spill_start: spill_start + shift,
        })
    }

    /// Whether it can be set up in the middle of a function, and that could save anything. Probing takes a register.
    pub fn may_be_wrapped(&self, needs: &Needs) -> bool {
        let is_probed = needs.probes && (u64::from(self.adjustment) >= PAGE || self.realignment.is_some());
        let is_empty = !self.has_frame_pointer && self.pushed.is_empty() && self.adjustment == 0;
        !is_probed && !is_empty && !needs.has_dynamic_allocas && needs.always_saved.is_empty()
    }

    /// The register from which the CFA is found once the frame is set up, and how far above that it lies.
    pub fn cfa(&self) -> (PReg, i32) {
        if self.has_frame_pointer {
            (RBP, 16)
        } else {
            (RSP, 8 + 8 * self.pushed.len() as i32 + self.adjustment as i32)
        }
    }

    pub fn locate(&self, object: FrameObject) -> (PReg, i32) {
        match object {
            FrameObject::Slot(slot) => (self.base, self.slots[slot as usize]),
            FrameObject::Incoming(offset) => {
                let (register, distance) = self.cfa();
                (register, distance + offset as i32)
            }
        }
    }

    pub fn locate_spill(&self, offset: u32) -> (PReg, i32) {
        (self.base, self.spill_start + offset as i32)
    }
}
