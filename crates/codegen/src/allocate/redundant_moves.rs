//! Drops the moves that bring a location what it has already, by numbering contents along blocks that follow their only
//! predecessor. The walk knows of one register for each value, and so forgets the copy that a fixed operand leaves.

use super::{Allocation, Edit, Location};
use crate::mir::{MachineFunction, PReg, part};

/// Two locations with the same number agree in so many bytes as both have.
#[derive(Clone, Copy, Default)]
struct Content {
    number: u32,
    bytes: u8,
}

struct Contents {
    /// Registers, and then slots.
    table: Vec<Content>,
    next: u32,
    /// Lower numbers are from before the last join.
    horizon: u32,
}

impl Contents {
    fn index(location: Location) -> usize {
        match location {
            Location::Register(register) => register.index(),
            Location::Slot(offset) => PReg::COUNT + offset as usize / 8,
        }
    }

    fn overwrite(&mut self, location: Location) {
        self.table[Self::index(location)] = Content { number: self.next, bytes: u8::MAX };
        self.next += 1;
    }

    /// Says whether the move changes anything.
    fn copy(&mut self, from: Location, to: Location, bytes: u8) -> bool {
        if self.table[Self::index(from)].number < self.horizon {
            self.overwrite(from);
        }
        let (source, target) = (self.table[Self::index(from)], &mut self.table[Self::index(to)]);
        if target.number == source.number && target.bytes >= bytes && source.bytes >= bytes {
            return false;
        }
        *target = Content { number: source.number, bytes: bytes.min(source.bytes) };
        true
    }
}

pub fn drop_redundant_moves<I>(machine: &MachineFunction<I>, allocation: &mut Allocation) {
    let table = vec![Content::default(); PReg::COUNT + allocation.spill_bytes as usize / 8];
    let mut contents = Contents { table, next: 1, horizon: 1 };
    let mut edits = std::mem::take(&mut allocation.edits).into_iter().peekable();
    allocation.edits.reserve(edits.len());
    for (number, block) in machine.blocks.iter().enumerate() {
        if !matches!(block.predecessors[..], [only] if only.index() + 1 == number) {
            contents.horizon = contents.next;
        }
        if edits.peek().is_none_or(|&(before, _)| before >= block.insts.end) {
            contents.horizon = contents.next;
            continue;
        }
        for index in block.insts.clone() {
            while let Some((_, edit)) = edits.next_if(|&(before, _)| before == index) {
                match edit {
                    Edit::Move { from, to, bytes } if !contents.copy(from, to, bytes) => continue,
                    Edit::Move { .. } => {}
                    Edit::Materialize { to, .. } => contents.overwrite(Location::Register(to)),
                }
                allocation.edits.push((index, edit));
            }
            let inst = &machine.insts[index as usize];
            if !inst.clobbers.is_empty() {
                contents.horizon = contents.next;
            }
            for (operand, &location) in
                machine.operands_of(inst).iter().zip(part(&allocation.locations, &inst.operands))
            {
                if operand.is_def {
                    contents.overwrite(location);
                }
            }
        }
    }
}
