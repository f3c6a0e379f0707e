//! Register allocation: a plan by priorities, and then one forward walk that follows it where it can.
//!
//! 1. [`liveness`] gives each value its live range, as intervals over the blocks in their order.
//! 2. [`webs`] coalesces the values that a phi or a two-address instruction joins. A web shares one spill slot.
//! 3. [`homes`] gives the webs that cross blocks or calls a home register each, heaviest first, as in Chow and Hennessy's
//!    priority-based colouring. Nothing is split or evicted there: a web that does not fit has no home.
//! 4. [`walk`] goes through the instructions, and keeps track of what each register holds. It puts a value in its home if
//!    that is free, reloads at uses, and evicts whatever is cheapest to get back. [`joins`] and [`loops`] choose what is in
//!    registers where paths meet, as Braun and Hack do, and [`edges`] makes each edge agree by a [parallel move](moves).
//! 5. [`stores`] stores each spilled value after its definition or wherever it is evicted, or each value of a web as it enters
//!    the web, whichever runs least often. [`spills`] lays out the slots.
//!
//! So live ranges are split around calls, loops and cold paths as a matter of course, and nothing is ever undone. A constant
//! has no definition and no live range: it is materialized where it is needed, and kept while its register is not.
//!
//! [`check`] validates the result, and shares nothing with the rest.

mod check;
mod edges;
mod homes;
mod joins;
mod liveness;
mod loops;
mod moves;
mod occupancy;
mod redundant_moves;
mod regions;
mod spills;
mod state;
mod stores;
#[cfg(test)]
mod tests;
mod walk;
mod webs;

pub use check::check;

use crate::mir::{MachineFunction, PReg, Payload, RegSet, VReg};

/// The registers that the allocator may use.
#[derive(Clone, Copy)]
pub struct Registers {
    pub usable: RegSet,
    /// Those that the function must save and restore if it uses them.
    pub saved: RegSet,
    /// Those that make instructions longer, and are taken last.
    pub awkward: RegSet,
    /// Whether the register through which spill slots are reached points above them.
    pub is_base_above: bool,
}

impl Registers {
    fn first_of(self, set: RegSet) -> Option<PReg> {
        set.difference(self.awkward).first().or(set.first())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    Register(PReg),
    /// So many bytes into the spill area. During allocation, the number of a web.
    Slot(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Of so many bytes, and never from memory to memory. It leaves the flags alone.
    Move {
        from: Location,
        to: Location,
        bytes: u8,
    },
    Materialize {
        constant: VReg,
        to: PReg,
    },
}

pub struct Allocation {
    /// For each operand of the function. A result that is tied to either of two has the location of the one that it took.
    pub locations: Vec<Location>,
    /// Each with the instruction that it comes before, in order.
    pub edits: Vec<(u32, Edit)>,
    /// The size of the spill area, in which slots are aligned to their sizes up to 16.
    pub spill_bytes: u32,
    /// If there are debug records: by block, in order, where phis and the values in registers are at each join.
    pub at_joins: Vec<(u32, Location, VReg)>,
}

impl Location {
    pub fn register(self) -> Option<PReg> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }
}

/// `optimizes` is whether to plan, or only to walk.
pub fn allocate<I: Payload>(machine: &MachineFunction<I>, registers: Registers, optimizes: bool) -> Allocation {
    let liveness = liveness::Liveness::new(machine);
    let webs = webs::Webs::new(machine, &liveness, optimizes);
    let regions = regions::Regions::new(machine, &liveness, optimizes);
    let plan = homes::Plan::new(machine, &liveness, &webs, registers, optimizes);
    let mut walk = state::Walk::new(machine, &liveness, &webs, &regions, plan, registers);
    for block in 0..machine.blocks.len() {
        walk.enter(block);
        for inst in machine.blocks[block].insts.clone() {
            walk.step(inst);
        }
        walk.leave(block);
    }
    walk.resolve_edges();
    let mut allocation = walk.finish();
    if optimizes {
        redundant_moves::drop_redundant_moves(machine, &mut allocation);
    }
    allocation
}
