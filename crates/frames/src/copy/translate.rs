//! One instruction of the original at a time, and the ways out of the copy's current state.

use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use super::Target;
use super::emitter::{Emitter, in_place};
use super::state::State;
use crate::analysis::{Action, Contract, Node, NodeId};
use crate::x86::*;

impl Emitter<'_> {
    /// An instruction that is no call, jump or exit. `live` holds after it.
    pub fn translate(&mut self, id: NodeId, node: &Node, live: Places) -> Option<()> {
        match node.action {
            Action::Nothing => {}
            Action::SetFramePointer => {
                self.state.forget(Places::one(RBP));
                self.state.has_frame_pointer = false;
            }
            Action::Copy { to, from } => self.copy(node, to, from, live)?,
            Action::Compute => self.compute(id, node, live)?,
        }
        Some(())
    }

    fn copy(&mut self, node: &Node, to: Place, from: Place, live: Places) -> Option<()> {
        self.state.has_frame_pointer &= to != RBP;
        let is_restore = to < REGISTERS && self.frame.homes[to] == Some(from) && !self.state.intact.has(to);
        let needs_load = self.state.stored.has(from) && (is_restore || self.state.class(from).is_empty());
        if needs_load && live.has(to) {
            let survivors = live - Places::one(to);
            let register = if is_restore { to } else { self.destination(to, survivors, Places::NONE) };
            self.arrange(in_place(Places::NONE), Places::NONE, Places::one(register), survivors)?;
            self.state.holds.iter_mut().for_each(|held| held.set(from, false));
            self.load(register, from, node.instruction.is_stack_instruction())?;
            self.state.intact.set(register, is_restore);
        }
        self.state.alias(to, from);
        Some(())
    }

    /// Where to put what the original writes to `register`. Only callee-saved ones are worth renaming.
    fn destination(&self, register: Place, survivors: Places, taken: Places) -> Place {
        if SCRATCH.has(register) {
            return register;
        }
        let state = &self.state;
        let needs = |candidate: Place| {
            let others = (GENERAL - taken).iter().filter(|&other| other != candidate);
            others.fold(state.holds[candidate] & survivors, |needs, other| needs - state.holds[other])
        };
        let current = state.find(Places::one(register)).filter(|&current| !state.intact.has(current));
        let first_choice = current.filter(|&current| needs(current).is_empty()).unwrap_or(register);
        self.cheapest(GENERAL - taken, first_choice, needs).unwrap_or(register)
    }

    fn compute(&mut self, id: NodeId, node: &Node, live: Places) -> Option<()> {
        let Node { instruction, effects, pointers, .. } = node;
        let after = pointers.after(instruction, effects, self.frame.has_frame_pointer);
        let uses_frame_pointer = pointers.rbp.is_some() && (names(instruction, RBP) || after.rbp != pointers.rbp);
        let pops_to_memory = instruction.mnemonic() == Mnemonic::Pop && instruction.op0_kind() == OpKind::Memory;
        let sets_rsp = effects.writes.has(RSP) && !instruction.is_stack_instruction();
        if effects.is_barrier || uses_frame_pointer || pops_to_memory || sets_rsp {
            return None;
        }
        let (reads, writes) = ((effects.reads & GENERAL) - pointers.frame_addresses(), effects.writes & GENERAL);
        let (slots_read, slots_written) = self.frame.slot_effects(effects, *pointers);
        self.store(slots_read)?;

        let survivors = live - writes - slots_written;
        let fixed = fixed_registers(instruction) & (reads | writes);
        let operands = (0..instruction.op_count()).filter(|&operand| operand_use(instruction, operand) == (true, true));
        let updated = operands.filter_map(|operand| place_of(instruction.op_register(operand))).collect::<Places>()
            | fixed & reads;
        let (mut wanted, mut taken) = (in_place(fixed & reads), fixed | writes & SCRATCH);
        let mut destinations: [Place; REGISTERS] = std::array::from_fn(|register| register);
        for register in writes.iter() {
            if !fixed.has(register) {
                // A result may replace an input, unless the destination must first be given another.
                let inputs = if updated.has(register) { reads - Places::one(register) } else { Places::NONE };
                destinations[register] = self.destination(register, survivors | inputs, taken);
                taken.set(destinations[register], true);
            }
            wanted[destinations[register]] = Places::one(register) & updated;
        }
        let destroyed = writes.iter().map(|register| destinations[register]).collect();
        self.arrange(wanted, reads, destroyed, survivors)?;
        if instruction.is_stack_instruction() || pointers.escapes(instruction, effects, self.frame.has_frame_pointer) {
            self.move_rsp(self.original_rsp)?;
        }
        effects
            .accesses
            .iter()
            .filter_map(|access| pointers.extent(access))
            .try_for_each(|extent| self.cover(extent.start))?;

        let renamed = renamed(instruction, |operand, register| match operand {
            _ if !GENERAL.has(register) || fixed.has(register) => register,
            // Also for `xor eax, eax`, whose second operand is neither read nor written.
            Some(operand) if writes.has(register) && operand_use(instruction, operand) != (true, false) => {
                destinations[register]
            }
            _ if updated.has(register) && writes.has(register) => destinations[register],
            _ => self.source(register),
        });
        self.emit(self.rebased(node, renamed)?, Some(id), None)?;
        self.state.rsp += after.rsp? - self.original_rsp;
        self.state.forget(writes | slots_written);
        self.state.stored |= slots_written;
        writes.iter().for_each(|register| self.overwritten(destinations[register], Places::one(register)));
        Some(())
    }

    /// Any register will do for one that was never set.
    fn source(&self, register: Place) -> Place {
        self.state.find(Places::one(register)).unwrap_or(register)
    }

    /// Makes an address in the frame relative to the copy's rsp.
    fn rebased(&self, node: &Node, mut instruction: Instruction) -> Option<Instruction> {
        if place_of(node.instruction.memory_base()).is_some_and(|base| node.pointers.is_frame_address(base)) {
            let displacement = node.pointers.operand(&node.instruction)? - self.state.rsp;
            instruction.set_memory_base(Register::RSP);
            instruction.set_memory_displacement64(displacement as u64);
        }
        if instruction.memory_base().is_gpr() {
            // The encoder takes more bytes where it must.
            instruction.set_memory_displ_size((instruction.memory_displacement64() != 0).into());
        }
        Some(instruction)
    }

    /// A callee sees the stack as the original leaves it, but for the saves. `live` holds after the call.
    pub fn call(
        &mut self,
        id: NodeId,
        node: &Node,
        contract: Contract,
        live: Places,
        pad: Option<Target>,
    ) -> Option<()> {
        let (frame, pointers) = (self.frame, node.pointers);
        let (wanted, defined) = (contract.reads | contract.keeps & live, contract.defines | contract.keeps & live);
        let lost = frame.slots_below(self.original_rsp);
        let arguments = frame.stack_arguments(&node.row, pointers);
        let lacks_frame_pointer = pointers.rbp.filter(|_| !self.state.has_frame_pointer);
        let destroyed = SCRATCH | lacks_frame_pointer.map(|_| RBP).into_iter().collect();
        let inputs = (node.effects.reads & GENERAL) - pointers.frame_addresses();
        let survivors = (live | frame.saves(&node.row)) - SCRATCH - lost - arguments;
        self.store(frame.slot_effects(&node.effects, pointers).0 - lost)?;
        // The saves come first where they can, so that they are pushes.
        let stores = self.rehearse(|emitter| {
            emitter.store(arguments)?;
            emitter.arrange(in_place(wanted), inputs, destroyed, survivors)
        })?;
        self.store(stores)?;
        self.arrange(in_place(wanted), inputs, destroyed, survivors)?;
        if let Some(offset) = lacks_frame_pointer {
            self.point_rbp(offset)?;
        }
        self.move_rsp(self.original_rsp)?;
        let call = renamed(&node.instruction, |_, register| self.source(register));
        self.emit(self.rebased(node, call)?, Some(id), pad)?;
        self.state.forget(SCRATCH | lost);
        self.state.holds.iter_mut().for_each(|held| *held -= arguments);
        SCRATCH.iter().for_each(|register| self.overwritten(register, Places::one(register) & defined));
        Some(())
    }

    /// The slots that `work` would store.
    fn rehearse(&self, work: impl FnOnce(&mut Self) -> Option<()>) -> Option<Places> {
        let mut rehearsal = Self { lines: Vec::new(), ..*self };
        work(&mut rehearsal)?;
        Some(rehearsal.state.stored - self.state.stored)
    }

    /// Does all that was put off, so that the original can go on from `node`.
    pub fn catch_up(&mut self, node: &Node) -> Option<()> {
        let mut original = State::at_entry(self.state.in_registers());
        original.stored = self.state.pending();
        original.has_frame_pointer = node.pointers.rbp.is_some();
        original.rsp = self.original_rsp;
        self.conform(node, &original)
    }

    pub fn conform(&mut self, node: &Node, other: &State) -> Option<()> {
        self.store(other.stored)?;
        self.state.has_frame_pointer &= other.has_frame_pointer;
        let lacks_frame_pointer =
            node.pointers.rbp.filter(|_| other.has_frame_pointer && !self.state.has_frame_pointer);
        self.shuffle(&other.holds, lacks_frame_pointer.map(|_| RBP).into_iter().collect())?;
        if let Some(offset) = lacks_frame_pointer {
            self.point_rbp(offset)?;
        }
        self.move_rsp(other.rsp)
    }
}

/// Whether `register` is an operand or an index, and not just a base.
fn names(instruction: &Instruction, register: Place) -> bool {
    let operands = (0..instruction.op_count()).map(|operand| instruction.op_register(operand));
    operands.chain([instruction.memory_index()]).any(|named| place_of(named) == Some(register))
}
