//! The checker of allocations: abstract interpretation, in which each register and slot holds a set of values.
//!
//! It knows nothing of how the allocation was made. A move copies a set, a result replaces one, an edge gives a phi's name
//! to whatever holds its argument, and paths meet by intersection. At the fixed point, each operand must be where its
//! instruction looks for it, in all its bytes, and where its constraint allows.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::{SmallVec, smallvec};

use super::{Allocation, Edit, Location, Registers};
use crate::mir::{Constraint, MachineBlock, MachineFunction, Operand, VReg, part};

/// Values, each with how many of its bytes are there.
type Contents = SmallVec<[(VReg, u8); 2]>;

/// Registers come first, and then slots by their offsets.
#[derive(Clone, Default, PartialEq)]
struct State(BTreeMap<u32, Contents>);

const FIRST_SLOT: u32 = 1 << 8;
const WIDEST: u32 = 32;

fn key(location: Location) -> u32 {
    match location {
        Location::Register(register) => register.index() as u32,
        Location::Slot(offset) => FIRST_SLOT + offset,
    }
}

impl State {
    fn holds(&self, location: Location, value: VReg, bytes: u8) -> bool {
        self.0
            .get(&key(location))
            .is_some_and(|contents| contents.iter().any(|&(held, there)| held == value && there >= bytes))
    }

    fn write(&mut self, location: Location, bytes: u8, contents: Contents) {
        let start = key(location);
        if start >= FIRST_SLOT {
            for (&other, contents) in self.0.range_mut(FIRST_SLOT.max(start - WIDEST)..start + u32::from(bytes)) {
                contents.retain(|&mut (_, there)| other + u32::from(there) <= start);
            }
        }
        self.0.insert(start, contents);
    }

    /// Whether it has changed.
    fn meet(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.0.retain(|key, contents| {
            let theirs = other.0.get(key).map_or(&[][..], |theirs| theirs);
            contents.retain(|(value, bytes)| {
                let found = theirs.iter().find(|(held, _)| held == value);
                found.inspect(|&&(_, there)| *bytes = there.min(*bytes)).is_some()
            });
            !contents.is_empty()
        });
        *self != before
    }
}

struct Checker<'a, I> {
    machine: &'a MachineFunction<I>,
    allocation: &'a Allocation,
    registers: Registers,
}

/// Names the first instruction that would not get its operands.
pub fn check<I>(machine: &MachineFunction<I>, registers: Registers, allocation: &Allocation) -> Result<(), String> {
    let checker = Checker { machine, allocation, registers };
    let mut entries: Vec<Option<State>> = vec![None; machine.blocks.len()];
    entries[0] = Some(State::default());
    let mut pending = BTreeSet::from([0]);
    // States only shrink, so what is missing on the way is missing at the fixed point too.
    while let Some(index) = pending.pop_first() {
        let block = &machine.blocks[index];
        let mut state = entries[index].clone().expect("an edge has led here");
        for inst in block.insts.clone() {
            checker.run(inst, &mut state).map_err(|fault| format!("instruction {inst} in block {index} {fault}"))?;
        }
        for successor in &block.successors {
            let arriving = checker.pass_arguments(block, &machine.blocks[successor.index()], &state);
            let has_changed = match &mut entries[successor.index()] {
                Some(entry) => entry.meet(&arriving),
                entry => entry.replace(arriving).is_none(),
            };
            if has_changed {
                pending.insert(successor.index());
            }
        }
    }
    Ok(())
}

impl<I> Checker<'_, I> {
    fn pass_arguments(&self, from: &MachineBlock, to: &MachineBlock, state: &State) -> State {
        let machine = self.machine;
        let params: BTreeSet<VReg> = machine.params_of(to).iter().copied().collect();
        let mut takers: BTreeMap<VReg, Vec<VReg>> = BTreeMap::new();
        for (&param, &argument) in machine.params_of(to).iter().zip(machine.arguments_of(from)) {
            takers.entry(argument).or_default().push(param);
        }
        let mut renamed = state.clone();
        for contents in renamed.0.values_mut() {
            let mut new: Contents = contents.iter().copied().filter(|(value, _)| !params.contains(value)).collect();
            for &(value, bytes) in contents.iter() {
                for &param in takers.get(&value).into_iter().flatten() {
                    new.push((param, if bytes >= machine.bytes(value) { machine.bytes(param) } else { bytes }));
                }
            }
            *contents = new;
        }
        renamed
    }

    fn require_usable(&self, location: Location, bytes: u8) -> Result<(), String> {
        match location {
            Location::Register(register) if !self.registers.usable.contains(register) => {
                Err(format!("takes {register:?}"))
            }
            Location::Slot(offset)
                if offset + u32::from(bytes) > self.allocation.spill_bytes
                    || !offset.is_multiple_of(bytes.min(16).into()) =>
            {
                Err(format!("takes {location:?}"))
            }
            _ => Ok(()),
        }
    }

    fn run(&self, index: u32, state: &mut State) -> Result<(), String> {
        let (machine, edits) = (self.machine, &self.allocation.edits);
        let first = edits.partition_point(|&(before, _)| before < index);
        for &(_, edit) in edits[first..].iter().take_while(|&&(before, _)| before == index) {
            match edit {
                Edit::Move { from, to, bytes } => {
                    self.require_usable(to, bytes)?;
                    let mut contents = state.0.get(&key(from)).cloned().unwrap_or_default();
                    contents.iter_mut().for_each(|(_, there)| *there = bytes.min(*there));
                    state.write(to, bytes, contents);
                }
                Edit::Materialize { constant, to } => {
                    self.require_usable(Location::Register(to), 1)?;
                    let contents = if machine.is_constant(constant) {
                        smallvec![(constant, machine.bytes(constant))]
                    } else {
                        smallvec![]
                    };
                    state.write(Location::Register(to), 0, contents);
                }
            }
        }
        let inst = &machine.insts[index as usize];
        let (operands, locations) = (machine.operands_of(inst), part(&self.allocation.locations, &inst.operands));
        for (place, (operand, &location)) in operands.iter().zip(locations).enumerate() {
            self.require_usable(location, machine.bytes(operand.reg))?;
            if !is_allowed(operands, locations, place) {
                return Err(format!("has {operand:?} in {location:?}"));
            }
            if !operand.is_def && !state.holds(location, operand.reg, machine.bytes(operand.reg)) {
                return Err(format!("does not find {:?} in {location:?}", operand.reg));
            }
        }
        for register in inst.clobbers.iter() {
            state.0.remove(&key(Location::Register(register)));
        }
        for (operand, &location) in operands.iter().zip(locations).filter(|(operand, _)| operand.is_def) {
            state.write(location, 0, smallvec![(operand.reg, machine.bytes(operand.reg))]);
        }
        Ok(())
    }
}

fn is_allowed(operands: &[Operand], locations: &[Location], place: usize) -> bool {
    let (operand, location) = (operands[place], locations[place]);
    let is_register = location.register().is_some_and(|register| register.class() == operand.reg.class());
    let is_swapped = |result: usize| {
        operands[result].constraint == Constraint::TiedToEither && locations[result] != locations[result + 1]
    };
    let in_memory = locations.iter().filter(|location| location.register().is_none()).count();
    match operand.constraint {
        Constraint::Fixed(register) => location == Location::Register(register),
        Constraint::Tied => is_register && locations[place + 1] == location,
        Constraint::TiedToEither => is_register && locations[place + 1..=place + 2].contains(&location),
        Constraint::Any => is_register || location.register().is_none() && in_memory == 1,
        // It has changed places with one that may be in memory.
        Constraint::Register
            if place > 0 && is_swapped(place - 1) && operands[place + 1].constraint == Constraint::Any =>
        {
            is_register || location.register().is_none()
        }
        Constraint::Register => is_register,
    }
}
