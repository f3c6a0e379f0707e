//! What is known to be equal between the original's machine state and the new code's.

use iced_x86::{Instruction, Mnemonic};

use super::{Checked, require};
use crate::analysis::{Action, Frame};
use crate::unwind::Row;
use crate::x86::*;

/// From here up, places stand for the values that the callee-saved registers had at the entry.
const CALLERS: Place = REGISTERS + MAX_SLOTS;

#[derive(Clone, PartialEq)]
pub struct Facts {
    /// For each place of the new code, the places of the original that are equal to it. A place that the original has
    /// not set equals anything, so it is in every set, and paths meet by intersection.
    equal: Vec<Places>,
    undefined: Places,
    pub old: Pointers,
    pub new: Pointers,
    /// The status flags that may differ.
    flags: u32,
    /// The lowest offset at which the frame may have something to be read, other than in a slot.
    deepest: i32,
}

fn callers_value(register: Place) -> Place {
    CALLERS + CALLEE_SAVED.iter().take_while(|&saved| saved != register).count()
}

impl Facts {
    pub fn at_entry(defined: Places, slots: usize) -> Self {
        let undefined = (0..REGISTERS + slots).collect::<Places>() - defined;
        let mut equal: Vec<_> = (0..REGISTERS + slots).map(|place| undefined | Places::one(place)).collect();
        CALLEE_SAVED.iter().for_each(|register| equal[register].set(callers_value(register), true));
        Self { equal, undefined, old: Pointers::ENTRY, new: Pointers::ENTRY, flags: 0, deepest: 0 }
    }

    /// Keeps what is true of both, and tells whether anything was lost.
    pub fn meet(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.equal.iter_mut().zip(&other.equal).for_each(|(own, &theirs)| *own &= theirs);
        self.undefined &= other.undefined;
        for (own, theirs) in [(&mut self.old, other.old), (&mut self.new, other.new)] {
            own.rsp = own.rsp.filter(|_| own.rsp == theirs.rsp);
            own.rbp = own.rbp.filter(|_| own.rbp == theirs.rbp);
        }
        self.flags |= other.flags;
        self.deepest = self.deepest.min(other.deepest);
        *self != before
    }

    pub fn undefined(&self) -> Places {
        self.undefined
    }

    pub fn is_same(&self, old: Place, new: Place) -> bool {
        match self.old.is_frame_address(old) {
            true => old == new && self.old.get(old) == self.new.get(new),
            false => self.equal[new].has(old),
        }
    }

    pub fn are_same(&self, places: Places) -> bool {
        places.iter().all(|place| self.is_same(place, place))
    }

    pub fn is_identity(&self) -> bool {
        self.flags == 0 && self.are_same((0..self.equal.len()).collect())
    }

    /// Both sides lose what these places had.
    pub fn clobber(&mut self, places: Places) {
        self.undefine(places);
        places.iter().for_each(|place| self.equal[place] = self.undefined);
    }

    fn undefine(&mut self, places: Places) {
        self.undefined |= places;
        self.equal.iter_mut().for_each(|equal| *equal |= places);
    }

    /// These places of the original get values that the new code has nowhere.
    pub fn estrange(&mut self, places: Places) {
        self.undefined -= places;
        self.equal.iter_mut().for_each(|equal| *equal -= places);
    }

    /// Each pair of an old and a new place gets a value of its own.
    pub fn define(&mut self, pairs: &[(Place, Place)]) {
        self.estrange(pairs.iter().map(|pair| pair.0).collect());
        pairs.iter().for_each(|&(old, new)| self.equal[new] = self.undefined | Places::one(old));
    }

    /// Runs an instruction of the original, if it only moves a value.
    pub fn move_old(&mut self, frame: &Frame, instruction: &Instruction) -> bool {
        let effects = Effects::of(instruction);
        match frame.action(instruction, &effects, self.old) {
            Action::Nothing => {}
            Action::SetFramePointer => self.undefine(Places::one(RBP)),
            Action::Copy { to, from } => {
                self.equal.iter_mut().chain([&mut self.undefined]).for_each(|equal| equal.set(to, equal.has(from)));
            }
            Action::Compute => return false,
        }
        self.flags |= instruction.rflags_modified();
        self.step_old(frame, instruction, &effects);
        true
    }

    fn step_old(&mut self, frame: &Frame, instruction: &Instruction, effects: &Effects) {
        self.old = self.old.after(instruction, effects, frame.has_frame_pointer);
        if let Some(rsp) = self.old.rsp {
            self.undefine(frame.slots_below(rsp - RED_ZONE));
            self.deepest = self.deepest.max(rsp - RED_ZONE);
        }
    }

    /// Runs an instruction of the new code, if it only moves values.
    pub fn move_new(&mut self, frame: &Frame, instruction: &Instruction) -> bool {
        let effects = Effects::of(instruction);
        let exchanged = place_of(instruction.op0_register()).zip(place_of(instruction.op1_register()));
        let exchanged =
            exchanged.filter(|_| instruction.code() == iced_x86::Code::Xchg_rm64_r64 && !effects.writes.has(RSP));
        match (frame.action(instruction, &effects, self.new), exchanged) {
            (Action::Nothing, _) => {}
            (Action::SetFramePointer, _) => self.equal[RBP] = self.undefined,
            (Action::Copy { to, from }, _) => self.equal[to] = self.equal[from],
            (Action::Compute, Some((left, right))) => self.equal.swap(left, right),
            (Action::Compute, None) => return false,
        }
        self.flags |= instruction.rflags_modified();
        self.new = self.new.after(instruction, &effects, frame.has_frame_pointer);
        // A signal handler may overwrite these at any time.
        let exposed = frame.slots_below(self.new.rsp.map_or(i32::MIN, |rsp| rsp - RED_ZONE));
        exposed.iter().for_each(|slot| self.equal[slot] = self.undefined);
        true
    }

    pub fn move_both(&mut self, frame: &Frame, instruction: &Instruction) {
        let flags = self.flags & !instruction.rflags_modified();
        self.move_old(frame, instruction);
        self.move_new(frame, instruction);
        self.flags = flags;
    }

    /// Checks an instruction's accesses to the frame, and gives the slots that it writes.
    pub fn touch_frame(&mut self, frame: &Frame, instruction: &Instruction, effects: &Effects) -> Checked<Places> {
        if self.old.escapes(instruction, effects, frame.has_frame_pointer) {
            require(frame.home_slots().count() == frame.slots.len(), "a pointer may reach a slot")?;
            self.deepest = self.deepest.min(self.old.rsp.map_or(0, |rsp| rsp - RED_ZONE));
        }
        let starts = effects.accesses.iter().filter_map(|access| Some(self.old.extent(access)?.start));
        self.deepest = starts.fold(self.deepest, i32::min);
        if self.old != self.new {
            self.require_safe(self.new.rsp)?;
        }
        let (reads, writes) = frame.slot_effects(effects, self.old);
        require(self.are_same(reads), "an instruction reads a slot that was not stored")?;
        Ok(writes)
    }

    /// Follows the flags and pointers through an instruction that both sides run.
    pub fn pass(&mut self, frame: &Frame, old: &Instruction, effects: &Effects, new: &Instruction) -> Checked {
        require(old.rflags_read() & self.flags == 0, "an instruction reads flags that differ")?;
        self.flags &= if old.mnemonic() == Mnemonic::Call { 0 } else { !old.rflags_modified() };
        self.step_old(frame, old, effects);
        self.new = self.new.after(new, &Effects::of(new), false);
        Ok(())
    }

    /// Whether the frame's contents are out of a signal handler's way, with the new rsp at `rsp`.
    pub fn require_safe(&self, rsp: Option<i32>) -> Checked {
        require(rsp.is_some_and(|rsp| self.deepest >= rsp - RED_ZONE), "something live lies below the red zone")
    }

    pub fn require_true(&self, frame: &Frame, row: &Row) -> Checked {
        require(self.new.get(row.anchor.0.into()) == Some(row.anchor.1), "an unwind row has the wrong frame address")?;
        let is_there = |(register, offset): (Place, Option<i32>)| {
            let place = offset.map_or(Some(register), |offset| frame.slot_at(offset));
            place.is_some_and(|place| self.equal[place].has(callers_value(register)))
        };
        require(row.saves().all(is_there) && row.pushed_arguments == 0, "an unwind row is wrong about a saved register")
    }
}
