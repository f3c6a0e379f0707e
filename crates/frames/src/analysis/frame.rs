//! One function's frame: where rsp and rbp point, and which slots nothing else can reach.

use std::ops::Range;

use super::{Flow, Node};
use crate::Obstacle;
use crate::unwind::Row;
use crate::x86::*;

/// Offsets are from the return address.
pub struct Frame {
    /// The offset of each slot, from the top down. A slot has eight bytes, and no pointer leads to it.
    pub slots: Vec<i32>,
    /// For each callee-saved register, the slot for its caller's value.
    pub homes: [Option<Place>; REGISTERS],
    /// Slots that are used while below rsp. A jump that looks like a tail call may lead to code that reads them.
    pub red_zone: Places,
    pub has_frame_pointer: bool,
    /// An address escapes or an access is indexed, so the only slots are the saves.
    pub is_pinned: bool,
    /// `None` if it varies.
    pub size: Option<u32>,
}

/// What an instruction does to registers and slots.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// Nothing, or a change of rsp alone.
    Nothing,
    Copy {
        to: Place,
        from: Place,
    },
    SetFramePointer,
    Compute,
}

impl Frame {
    pub fn offset(&self, slot: Place) -> i32 {
        self.slots[slot - REGISTERS]
    }

    pub fn slot_at(&self, offset: i32) -> Option<Place> {
        self.slots.iter().position(|&slot| slot == offset).map(|index| REGISTERS + index)
    }

    /// The slots for the callers' values.
    pub fn home_slots(&self) -> Places {
        self.homes.iter().flatten().copied().collect()
    }

    /// The slots that share a byte with `range`.
    pub fn slots_in(&self, range: Range<i32>) -> Places {
        let slots = self.slots.iter().zip(REGISTERS..);
        slots.filter(|&(&offset, _)| offset < range.end && range.start < offset + 8).map(|(_, slot)| slot).collect()
    }

    pub fn slots_below(&self, limit: i32) -> Places {
        self.slots_in(i32::MIN..limit)
    }

    /// Where a row says that the caller's registers are.
    pub fn saves(&self, row: &Row) -> Places {
        row.saves()
            .filter_map(|(register, offset)| offset.map_or(Some(register), |offset| self.slot_at(offset)))
            .collect()
    }

    /// The slots that a callee may take for its arguments.
    pub fn stack_arguments(&self, row: &Row, pointers: Pointers) -> Places {
        self.slots_in(pointers.rsp.unwrap_or(i32::MIN)..0) - self.saves(row)
    }

    /// All that code may read if nothing is known of it.
    pub fn everything(&self, pointers: Pointers) -> Places {
        GENERAL | self.slots_in(pointers.rsp.unwrap_or(i32::MIN)..0) | self.red_zone
    }

    /// The places that may hold something at the entry. Code that only looks like a function may find the red zone filled.
    pub fn inherited(&self) -> Places {
        GENERAL | (self.red_zone - self.slots_below(-RED_ZONE))
    }

    /// The slots whose old values matter to an instruction, and those that it may change.
    pub fn slot_effects(&self, effects: &Effects, pointers: Pointers) -> (Places, Places) {
        let (mut reads, mut writes) = (Places::NONE, Places::NONE);
        for access in &effects.accesses {
            let Some(extent) = pointers.extent(access) else { continue };
            for slot in self.slots_in(extent.clone()).iter() {
                let is_replaced =
                    !access.loads && extent.start <= self.offset(slot) && self.offset(slot) + 8 <= extent.end;
                reads.set(slot, reads.has(slot) || !is_replaced);
                writes.set(slot, writes.has(slot) || access.stores);
            }
        }
        (reads, writes)
    }

    pub fn action(&self, instruction: &iced_x86::Instruction, effects: &Effects, pointers: Pointers) -> Action {
        let place = |side| match side {
            Side::Register(register) => Some(register),
            Side::Memory(access) => self.slot_at(pointers.extent(&access)?.start),
        };
        let copy = effects.as_move(instruction).and_then(|Move { to, from }| place(to).zip(place(from)));
        match (pointers.assignment(instruction), copy) {
            (Some((RSP, _)), _) => Action::Nothing,
            (Some((RBP, _)), _) if self.has_frame_pointer => Action::SetFramePointer,
            (_, Some((to, from))) if !pointers.is_frame_address(from) => Action::Copy { to, from },
            _ if is_nop(instruction) => Action::Nothing,
            _ => Action::Compute,
        }
    }
}

pub fn analyze(nodes: &mut [Node]) -> Result<Frame, Obstacle> {
    let has_frame_pointer = nodes.iter().any(|node| usize::from(node.row.anchor.0) == RBP);
    follow_pointers(nodes, has_frame_pointer)?;
    mark_returning(nodes);
    let reached = || nodes.iter().filter(|node| node.is_reached);
    reached().try_for_each(require_agreement)?;
    let mut frame = Frame {
        slots: Vec::new(),
        homes: [None; REGISTERS],
        red_zone: Places::NONE,
        has_frame_pointer,
        is_pinned: reached().any(|node| node.pointers.escapes(&node.instruction, &node.effects, has_frame_pointer)),
        size: reached().try_fold(0, |size, node| Some(node.pointers.rsp?.unsigned_abs().max(size))),
    };
    choose_slots(&mut frame, reached())?;
    for node in nodes.iter_mut().filter(|node| node.is_reached) {
        node.action = frame.action(&node.instruction, &node.effects, node.pointers);
        require_convention(&frame, node)?;
        if !node.effects.accesses.is_empty() && !node.instruction.is_stack_instruction() {
            let (reads, writes) = frame.slot_effects(&node.effects, node.pointers);
            frame.red_zone |= (reads | writes) & frame.slots_below(node.pointers.rsp.unwrap_or(i32::MIN));
        }
    }
    Ok(frame)
}

fn follow_pointers(nodes: &mut [Node], has_frame_pointer: bool) -> Result<(), Obstacle> {
    nodes[0].is_reached = true;
    let (mut work, mut successors) = (vec![0], Vec::new());
    while let Some(id) = work.pop() {
        let node = &nodes[id];
        let after = node.pointers.after(&node.instruction, &node.effects, has_frame_pointer);
        successors.extend(node.successors().map(|next| match node.flow {
            Flow::Call { landing_pad, .. } if landing_pad == Some(next) => {
                (next, after.at_landing_pad(node.row.pushed_arguments))
            }
            _ => (next, after),
        }));
        for (next, after) in successors.drain(..) {
            let node = &mut nodes[next];
            if !node.is_reached {
                (node.is_reached, node.pointers) = (true, after);
                work.push(next);
            } else if node.pointers.rbp != after.rbp {
                return Obstacle::at(node.address(), "paths that disagree on the frame pointer");
            } else if node.pointers.rsp.is_some() && node.pointers.rsp != after.rsp {
                node.pointers.rsp = None;
                work.push(next);
            }
        }
    }
    Ok(())
}

fn mark_returning(nodes: &mut [Node]) {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for id in (0..nodes.len()).rev() {
            if !nodes[id].can_return
                && (nodes[id].is_exit() || nodes[id].successors().any(|next| nodes[next].can_return))
            {
                (nodes[id].can_return, changed) = (true, true);
            }
        }
    }
}

/// The compiler's account of the frame, in the unwind table, must be the same as ours.
fn require_agreement(node: &Node) -> Result<(), Obstacle> {
    let (anchor, offset) = (usize::from(node.row.anchor.0), node.row.anchor.1);
    // Padding after a call that does not return may have any row, and so may what lies past the end.
    let has_row = (!node.is_nop() || node.can_return) && !matches!(node.flow, Flow::Trap);
    if has_row && node.pointers.get(anchor) != Some(offset) {
        return Obstacle::at(node.address(), "a stack pointer that is not where the unwind table says");
    }
    if node.is_exit() && node.pointers != Pointers::ENTRY {
        return Obstacle::at(node.address(), "an exit with a frame still there");
    }
    let mut extents = node.effects.accesses.iter().filter_map(|access| node.pointers.extent(access));
    let is_accessed = !matches!(node.flow, Flow::Return) && extents.any(|extent| extent.start < 8 && extent.end > 0);
    let is_pointed_at = node.pointers.assignment(&node.instruction).is_some_and(|(to, at)| to != RSP && at == 0);
    if is_accessed || is_pointed_at {
        return Obstacle::at(node.address(), "a use of the return address");
    }
    Ok(())
}

fn choose_slots<'a>(frame: &mut Frame, nodes: impl Iterator<Item = &'a Node>) -> Result<(), Obstacle> {
    let (mut homes, mut spills) = ([None; REGISTERS], Vec::new());
    for node in nodes {
        for (register, offset) in node.row.saves().filter(|(_, offset)| offset.is_some()) {
            if std::mem::replace(&mut homes[register], offset).is_some_and(|home| Some(home) != offset) {
                return Obstacle::at(node.address(), "a register that is saved in two places");
            }
        }
        if !frame.is_pinned && node.effects.as_move(&node.instruction).is_some() {
            spills.extend(node.effects.accesses.iter().filter_map(|access| Some(node.pointers.extent(access)?.start)));
        }
    }
    frame.slots.extend(homes.iter().flatten());
    for offset in spills {
        if offset <= -8 && frame.slots.len() < MAX_SLOTS && frame.slots_in(offset..offset + 8).is_empty() {
            frame.slots.push(offset);
        }
    }
    frame.slots.sort_unstable_by_key(|&offset| -offset);
    frame.slots.dedup();
    frame.homes = homes.map(|home| frame.slot_at(home?));
    Ok(())
}

/// Callee-saved registers must be saved, and in a pinned frame their slots must serve nothing else.
fn require_convention(frame: &Frame, node: &Node) -> Result<(), Obstacle> {
    let mut changed = (node.effects.writes & CALLEE_SAVED).iter();
    if node.can_return && changed.any(|register| frame.homes[register].is_none()) {
        return Obstacle::at(node.address(), "a callee-saved register that is not saved");
    }
    let is_shared = match (node.action, &node.flow) {
        _ if !frame.is_pinned => false,
        (_, Flow::Call { .. }) => !frame.stack_arguments(&node.row, node.pointers).is_empty(),
        (Action::Copy { to, from }, _) => to.max(from) >= REGISTERS && frame.homes[to.min(from)] != Some(to.max(from)),
        _ => frame.slot_effects(&node.effects, node.pointers) != Default::default(),
    };
    if is_shared { Obstacle::at(node.address(), "a saved register's slot that has another use") } else { Ok(()) }
}
