//! Emitting the moves, stores and changes of rsp that bring values where they are wanted.

use iced_x86::{Code, Instruction, MemoryOperand, Register};

use super::state::State;
use super::{Line, Target};
use crate::analysis::{Frame, NodeId};
use crate::unwind::Row;
use crate::x86::*;

/// For each register, the places of the original whose value it must have.
pub type Assignment = [Places; REGISTERS];

/// A method that returns `None` has found no way, and leaves the emitter unfit for use.
pub struct Emitter<'a> {
    pub frame: &'a Frame,
    /// Registers in the order in which to take them.
    pub preference: &'a [Place],
    pub state: State,
    pub lines: Vec<Line>,
    /// Where the original's rsp is.
    pub original_rsp: i32,
}

impl Emitter<'_> {
    pub fn row(&self) -> Option<Row> {
        let mut displaced = (CALLEE_SAVED - self.state.intact).iter();
        displaced.try_fold(Row::at_depth(self.state.rsp), |row, register| {
            row.with_save(register, self.frame.offset(self.frame.homes[register]?))
        })
    }

    pub fn emit(&mut self, instruction: Instruction, origin: Option<NodeId>, target: Option<Target>) -> Option<()> {
        self.lines.push(Line { instruction, row: self.row()?, origin, target });
        Some(())
    }

    fn glue(&mut self, instruction: Result<Instruction, iced_x86::IcedError>) -> Option<()> {
        self.emit(instruction.ok()?, None, None)
    }

    fn memory(&self, offset: i32) -> MemoryOperand {
        MemoryOperand::with_base_displ_size(
            Register::RSP,
            (offset - self.state.rsp).into(),
            (offset != self.state.rsp).into(),
        )
    }

    /// By `lea`, which leaves the flags alone.
    pub fn move_rsp(&mut self, offset: i32) -> Option<()> {
        if offset != self.state.rsp {
            self.glue(Instruction::with2(Code::Lea_r64_m, Register::RSP, self.memory(offset)))?;
            self.state.rsp = offset;
        }
        Some(())
    }

    /// Makes the frame safe to use from `offset` up.
    pub fn cover(&mut self, offset: i32) -> Option<()> {
        if offset < self.state.rsp - RED_ZONE { self.move_rsp(self.original_rsp.min(self.state.rsp)) } else { Some(()) }
    }

    /// Does the stores that were put off, for those of `slots` that have one.
    pub fn store(&mut self, slots: Places) -> Option<()> {
        for slot in (slots & self.state.pending()).iter() {
            let (offset, source) = (self.frame.offset(slot), register_at(self.state.find(Places::one(slot))?));
            if offset == self.state.rsp - 8 && offset >= self.original_rsp {
                self.glue(Instruction::with1(Code::Push_r64, source))?;
                self.state.rsp = offset;
            } else {
                self.cover(offset)?;
                self.glue(Instruction::with2(Code::Mov_rm64_r64, self.memory(offset), source))?;
            }
            self.state.stored.set(slot, true);
        }
        Some(())
    }

    /// `register` must be vacant. `pops` says that the original frees the slot here.
    pub fn load(&mut self, register: Place, slot: Place, pops: bool) -> Option<()> {
        let offset = self.frame.offset(slot);
        if pops && offset == self.state.rsp {
            self.glue(Instruction::with1(Code::Pop_r64, register_at(register)))?;
            self.state.rsp += 8;
        } else {
            self.glue(Instruction::with2(Code::Mov_r64_rm64, register_at(register), self.memory(offset)))?;
        }
        self.overwritten(register, Places::one(slot));
        Some(())
    }

    /// rbp must be vacant.
    pub fn point_rbp(&mut self, offset: i32) -> Option<()> {
        self.glue(match offset == self.state.rsp {
            true => Instruction::with2(Code::Mov_r64_rm64, Register::RBP, Register::RSP),
            false => Instruction::with2(Code::Lea_r64_m, Register::RBP, self.memory(offset)),
        })?;
        self.overwritten(RBP, Places::NONE);
        self.state.has_frame_pointer = true;
        Some(())
    }

    /// Records that the last instruction has put the value of `places` in `register`.
    pub fn overwritten(&mut self, register: Place, places: Places) {
        self.state.holds[register] = places;
        self.state.intact.set(register, false);
    }

    /// The slot that must be stored before `register` changes. A caller's value is never anywhere but in its own
    /// register or its own slot, which keeps unwind rows simple.
    fn debt(&self, register: Place) -> Option<Places> {
        match self.frame.homes[register] {
            _ if register == RBP && self.state.has_frame_pointer => None,
            _ if !self.state.intact.has(register) => Some(Places::NONE),
            Some(home) if self.state.stored.has(home) => Some(Places::NONE),
            home => home.map(Places::one).filter(|&home| self.state.holds[register].covers(home)),
        }
    }

    /// Among `candidates`, the register that is cheapest to take, when each must first give up what `needs` says.
    /// Only slots can be given up: they go to memory.
    pub fn cheapest(&self, candidates: Places, first_choice: Place, needs: impl Fn(Place) -> Places) -> Option<Place> {
        let order = [first_choice].into_iter().chain(self.preference.iter().copied());
        let costs = order.filter(|&register| register < REGISTERS && candidates.has(register)).filter_map(|register| {
            let given_up = self.debt(register)? | (needs(register) - self.state.stored);
            // A spill would be stored and loaded again and again, a save only once.
            let is_spill = !self.state.intact.has(register) && !given_up.is_empty();
            (!given_up.meets(GENERAL)).then_some((register, given_up.count() + usize::from(is_spill)))
        });
        costs.min_by_key(|&(_, cost)| cost).map(|(register, _)| register)
    }

    /// Prepares for an instruction that needs `wanted`, and the values of `inputs` in any register. It will overwrite
    /// `destroyed`; the values of `survivors` must outlast it.
    pub fn arrange(
        &mut self,
        mut wanted: Assignment,
        inputs: Places,
        destroyed: Places,
        survivors: Places,
    ) -> Option<()> {
        let in_registers = self.state.in_registers();
        let mut homeless = survivors & in_registers;
        for (register, wanted) in wanted.iter_mut().enumerate() {
            *wanted &= in_registers;
            if !destroyed.has(register) && !wanted.is_empty() {
                homeless -= self.state.holds[self.state.find(*wanted)?];
            }
        }
        homeless -= self.state.stored;
        let mut vacant =
            (GENERAL - destroyed).iter().filter(|&register| wanted[register].is_empty()).collect::<Places>();
        // What can stay where it is, stays: before all the caller's values, then those that the original has there.
        let at_home: Places = GENERAL.iter().filter(|&register| self.state.holds[register].has(register)).collect();
        for register in [self.state.intact, at_home, GENERAL]
            .into_iter()
            .flat_map(|some| (some & vacant).iter())
            .collect::<Vec<_>>()
        {
            let held = self.state.holds[register];
            if held.meets(homeless) && vacant.has(register) {
                wanted[register] = held & (homeless | inputs);
                homeless -= held;
            }
        }
        let mut placed = wanted
            .iter()
            .filter_map(|wanted| wanted.first())
            .fold(Places::NONE, |all, place| all | self.state.class(place));
        for input in (inputs & in_registers).iter() {
            match GENERAL.iter().find(|&register| self.state.holds[register].has(input) && wanted[register].is_empty())
            {
                _ if placed.has(input) => {}
                Some(register) => wanted[register] = Places::one(input),
                None => homeless.set(input, true),
            }
            placed |= self.state.class(input);
        }
        let is_pinned = |register: Place| self.state.holds[register].meets(inputs) && !wanted[register].is_empty();
        vacant -= GENERAL.iter().filter(|&register| is_pinned(register)).collect();
        while let Some(place) = homeless.first() {
            let class = self.state.class(place);
            let register = self.cheapest(vacant, place, |register| wanted[register]);
            let is_free = |register: Place| wanted[register].is_empty() && self.debt(register) == Some(Places::NONE);
            let is_callers = self.state.intact.iter().any(|intact| self.state.holds[intact].has(place));
            if place >= REGISTERS && (is_callers || !register.is_some_and(is_free)) {
                self.store(class & homeless)?;
            } else {
                let register = register?;
                self.store(wanted[register])?;
                wanted[register] = class & homeless;
                vacant.set(register, false);
            }
            homeless -= class;
        }
        self.shuffle(&wanted, destroyed)
    }

    /// Moves values between registers, all at once, and readies `destroyed` to be overwritten.
    pub fn shuffle(&mut self, wanted: &Assignment, destroyed: Places) -> Option<()> {
        let in_registers = self.state.in_registers();
        let wanted = wanted.map(|places| places & in_registers);
        let wrong =
            |state: &State| GENERAL.iter().filter(|&each| !state.holds[each].covers(wanted[each])).collect::<Places>();
        let mut changing = (wrong(&self.state) | destroyed).iter();
        self.store(changing.try_fold(Places::NONE, |debts, register| Some(debts | self.debt(register)?))?)?;
        loop {
            let (state, wrong) = (self.state, wrong(&self.state));
            let Some(first) = wrong.first() else { return Some(()) };
            let is_last_source = |register: Place| {
                let is_elsewhere =
                    |places| GENERAL.iter().any(|other| other != register && state.holds[other].covers(places));
                wrong.iter().any(|other| state.holds[register].covers(wanted[other]) && !is_elsewhere(wanted[other]))
            };
            let free = wrong.iter().find(|&register| !is_last_source(register));
            let to = free.unwrap_or(first);
            let from = state.find(wanted[to])?;
            // With no free register, those that are left form cycles.
            let code = if free.is_some() { Code::Mov_r64_rm64 } else { Code::Xchg_rm64_r64 };
            self.glue(Instruction::with2(code, register_at(to), register_at(from)))?;
            self.overwritten(to, state.holds[from]);
            if free.is_none() {
                self.overwritten(from, state.holds[to]);
            }
        }
    }
}

/// Each of `registers` has what the original has in it.
pub fn in_place(registers: Places) -> Assignment {
    std::array::from_fn(|register| Places::one(register) & registers)
}
