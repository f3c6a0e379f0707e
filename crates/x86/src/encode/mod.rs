//! Encoding allocated machine instructions with iced, block by block. The branches that end blocks are left to the assembler.

mod branches;
mod debug;
mod flags;
mod forms;
mod prologue;
mod sequences;

use iced_x86::Code;
use sloyd_codegen::allocate::{Allocation, Edit, Location};
use sloyd_codegen::assemble::{Encoded, EncodedBlock, Exit, Mark};
use sloyd_codegen::homes::Offsets;
use sloyd_codegen::mir::{BlockId, Constraint, FrameObject, MachineFunction, PReg, Payload, RegClass, RegSet};
use sloyd_codegen::{Statements, shrink_wrap};
use sloyd_ir::Md;

pub use branches::X86Branches;
use flags::KnownFlags;

use crate::facts::Form;
use crate::features::Features;
use crate::frame::Frame;
use crate::inst::{Address, Base, Cond, Inst, Op, Segment, Size, Slot};
use crate::registers::RSP;
use crate::select::Tables;

/// An operand as the processor sees it.
#[derive(Clone, Copy)]
enum Physical {
    Register(PReg),
    Memory(Memory),
    Immediate(i64),
    St(u8),
    /// The memory that a string instruction names without a word.
    AtRdi,
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub base: Option<PReg>,
    pub index: Option<PReg>,
    pub scale: u8,
    pub segment: Segment,
    pub displacement: i32,
    /// An index into [`Tables::symbols`].
    pub symbol: Option<u32>,
}

impl Memory {
    fn at((base, displacement): (PReg, i32)) -> Self {
        Self { base: Some(base), index: None, scale: 1, segment: Segment::None, displacement, symbol: None }
    }
}

struct Encoder<'a> {
    machine: &'a MachineFunction<Inst>,
    allocation: &'a Allocation,
    tables: &'a Tables,
    statements: &'a Statements,
    frame: Frame,
    /// By block.
    has_frame: Vec<bool>,
    block: usize,
    has_avx: bool,
    optimizes: bool,
    iced: iced_x86::Encoder,
    /// How many bytes there are so far.
    offset: u32,
    marks: Vec<(u32, Mark)>,
    units: Vec<(u32, u32)>,
    flags: KnownFlags,
    /// The same at the end of each block so far.
    final_flags: Vec<KnownFlags>,
    /// The last form that has written the flags, within the current instruction.
    flags_writer: Option<Code>,
    /// Kept only with debug information.
    offsets: Offsets,
    location: Md,
    is_in_prologue: bool,
    /// The allocator's moves that are yet to come.
    edits: &'a [(u32, Edit)],
    refusal: Option<String>,
}

pub fn encode(
    machine: &MachineFunction<Inst>,
    allocation: &Allocation,
    tables: &Tables,
    statements: &Statements,
    features: Features,
    optimizes: bool,
) -> Result<Encoded<Cond>, String> {
    let (written, needs_frame) = survey(machine, allocation, tables.needs.preserved);
    let frame =
        Frame::new(&tables.needs, &machine.slots, &slot_uses(machine, allocation), allocation.spill_bytes, written)?;
    let has_frame = if optimizes && frame.may_be_wrapped(&tables.needs) {
        shrink_wrap(machine, &needs_frame)
    } else {
        vec![true; needs_frame.len()]
    };
    let mut encoder = Encoder {
        machine,
        allocation,
        tables,
        statements,
        frame,
        has_frame,
        block: 0,
        has_avx: features.contains(Features::AVX),
        optimizes,
        iced: iced_x86::Encoder::try_with_capacity(64, 5 * machine.insts.len()).expect("64 is a mode"),
        offset: 0,
        marks: Vec::new(),
        units: Vec::with_capacity(machine.insts.len()),
        flags: KnownFlags::default(),
        final_flags: Vec::with_capacity(machine.blocks.len()),
        flags_writer: None,
        offsets: Offsets::default(),
        location: Md::NULL,
        is_in_prologue: true,
        edits: &allocation.edits,
        refusal: None,
    };
    let mut blocks: Vec<_> = (0..machine.blocks.len()).map(|block| encoder.block(block)).collect();
    if let Some(refusal) = encoder.refusal {
        return Err(refusal);
    }
    let (bindings, homes) = (encoder.bindings(&mut blocks), encoder.homes());
    let unwind_states = encoder.unwind_states();
    let mut bytes = encoder.iced.take_buffer();
    for (offset, mark) in &encoder.marks {
        if matches!(mark, Mark::Relocation { .. }) {
            bytes[*offset as usize..][..4].fill(0);
        }
    }
    Ok(Encoded { bytes, marks: encoder.marks, units: encoder.units, blocks, bindings, homes, unwind_states })
}

/// The registers that the code changes, and for each block whether it needs the frame.
fn survey(machine: &MachineFunction<Inst>, allocation: &Allocation, preserved: RegSet) -> (RegSet, Vec<bool>) {
    let (mut written, mut edits) = (RegSet::EMPTY, allocation.edits.iter().peekable());
    let mut needs_frame = Vec::with_capacity(machine.blocks.len());
    for block in &machine.blocks {
        let (mut touched, mut is_needed) = (RegSet::EMPTY, false);
        let mut note = |location: Location| match location {
            Location::Register(register) => touched = touched.with(register),
            Location::Slot(_) => is_needed = true,
        };
        let insts = machine.insts_of(block);
        let operands = insts[0].operands.start as usize..insts[insts.len() - 1].operands.end as usize;
        allocation.locations[operands].iter().for_each(|&location| note(location));
        let mut makes_frame_address = false;
        while let Some(&(_, edit)) = edits.next_if(|&&(before, _)| before < block.insts.end) {
            match edit {
                Edit::Move { from, to, .. } => [from, to].into_iter().for_each(&mut note),
                Edit::Materialize { constant, to } => {
                    note(Location::Register(to));
                    makes_frame_address |= machine.payload_of(constant).needs_frame();
                }
            }
        }
        for inst in insts {
            touched = touched.union(inst.clobbers);
            is_needed |= inst.payload.needs_frame();
        }
        written = written.union(touched);
        needs_frame.push(is_needed || makes_frame_address || !touched.intersection(preserved).is_empty());
    }
    (written, needs_frame)
}

fn slot_uses(machine: &MachineFunction<Inst>, allocation: &Allocation) -> Vec<u32> {
    let mut uses = vec![0; machine.slots.len()];
    if uses.is_empty() {
        return uses;
    }
    let made = allocation.edits.iter().filter_map(|&(_, edit)| match edit {
        Edit::Materialize { constant, .. } => Some(machine.payload_of(constant)),
        Edit::Move { .. } => None,
    });
    for inst in machine.insts.iter().map(|inst| &inst.payload).chain(made) {
        if let Base::Frame(FrameObject::Slot(slot)) = inst.address.base {
            uses[slot as usize] += 1;
        }
    }
    uses
}

impl Encoder<'_> {
    fn mark(&mut self, mark: Mark) {
        self.marks.push((self.offset, mark));
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.flags = KnownFlags::default();
        for &byte in bytes {
            self.iced.write_u8(byte);
        }
        self.offset += bytes.len() as u32;
    }

    fn block(&mut self, number: usize) -> EncodedBlock<Cond> {
        let block = &self.machine.blocks[number];
        self.block = number;
        let (first_byte, first_mark) = (self.offset, self.marks.len() as u32);
        let is_entry = block.insts.start == 0;
        self.flags = match block.predecessors[..] {
            [only] => self.final_flags.get(only.index()).copied().unwrap_or_default(),
            _ => KnownFlags::default(),
        };
        if self.tables.has_debug_info {
            let mut locations = self.machine.insts_of(block).iter().map(|inst| inst.location);
            self.location = locations.find(|location| !is_entry && !location.is_null()).unwrap_or(Md::NULL);
            self.mark(Mark::Location(self.location));
            self.offsets.block_starts.push(first_byte);
        }
        if self.tables.marks_branch_targets && (block.is_indirect_target || is_entry && self.tables.marks_entry) {
            self.put(Code::Endbr64, &[]);
        }
        let starts_frame =
            self.has_frame[number] && block.predecessors.first().is_none_or(|from| !self.has_frame[from.index()]);
        let ends_frame = self.has_frame[number] && block.successors.iter().any(|next| !self.has_frame[next.index()]);
        if starts_frame && !is_entry {
            self.prologue();
        }
        self.offsets.ends_frame.push(ends_frame);
        let (mut exit, first_unit) = (Exit::None, self.units.len() as u32);
        for index in block.insts.clone() {
            let inst = &self.machine.insts[index as usize];
            if self.tables.has_debug_info {
                self.locate(inst.location);
            }
            self.moves(index, first_unit);
            self.start_unit(first_unit);
            let start = self.offset;
            if ends_frame && index + 1 == block.insts.end {
                self.take_frame_down(false);
            }
            exit = self.inst(index as usize, if index + 1 == block.insts.end { &block.successors } else { &[] });
            if self.tables.has_debug_info {
                self.offsets.insts.push(start..self.offset);
            }
            // The first instruction only defines the registers that hold arguments.
            if index == 0 && starts_frame {
                self.prologue();
            }
        }
        self.final_flags.push(self.flags);
        self.units.pop_if(|&mut (start, _)| start == self.offset && self.offset > first_byte);
        let (bytes, marks) = (first_byte..self.offset, first_mark..self.marks.len() as u32);
        let units = first_unit..if bytes.is_empty() { first_unit } else { self.units.len() as u32 };
        let frequency_of = |arm: usize| {
            block.successors.get(arm).map_or(0.0, |next| self.machine.blocks[next.index()].frequency)
                + f32::MIN_POSITIVE
        };
        EncodedBlock {
            bytes,
            marks,
            bindings: 0..0,
            exit,
            has_frame: self.has_frame[number] && !starts_frame,
            ends_framed: self.has_frame[number],
            units,
            frequency: block.frequency,
            taken_share: frequency_of(0) / (frequency_of(0) + frequency_of(1)),
            successors: block.successors.clone(),
            is_edge: block.is_edge,
            is_dispatch: self.machine.insts[block.insts.end as usize - 1].payload.op
                == Op::JumpIndirect { is_tracked: true },
            rank: number as u32,
            origin: Some(BlockId::new(number)),
        }
    }

    /// Notes that the block may be cut here. `first` is its first such place.
    fn start_unit(&mut self, first: u32) {
        if self.units[first as usize..].last().is_none_or(|&(start, _)| start < self.offset) {
            self.units.push((self.offset, self.marks.len() as u32));
        }
    }

    /// An instruction with no location of its own goes with the one before it.
    fn locate(&mut self, location: Md) {
        if location.is_null() || location == self.location && !self.is_in_prologue {
            return;
        }
        if std::mem::take(&mut self.is_in_prologue) {
            self.mark(Mark::PrologueEnd);
        }
        self.location = location;
        self.mark(Mark::Location(location));
    }

    fn moves(&mut self, index: u32, first_unit: u32) {
        while let [(before, edit), rest @ ..] = self.edits
            && *before == index
        {
            self.edits = rest;
            self.start_unit(first_unit);
            match *edit {
                Edit::Move { from, to, bytes } => self.copy(from, to, bytes),
                Edit::Materialize { constant, to } => {
                    self.payload(self.machine.payload_of(constant), &[Location::Register(to)], index as usize, &[]);
                }
            }
            if self.tables.has_debug_info {
                self.offsets.move_ends.push(self.offset);
            }
        }
    }

    fn place(&self, location: Location) -> Physical {
        match location {
            Location::Register(register) => Physical::Register(register),
            Location::Slot(offset) => Physical::Memory(Memory::at(self.frame.locate_spill(offset))),
        }
    }

    fn copy(&mut self, from: Location, to: Location, bytes: u8) {
        let class = from.register().or(to.register()).expect("no move is from memory to memory").class();
        let size = if bytes <= 4 { Size::S32 } else { Size::S64 };
        let code = match (class, from.register(), to.register()) {
            (RegClass::Int, Some(_), _) => Code::Mov_rm32_r32.sized(size),
            (RegClass::Int, None, _) => Code::Mov_r32_rm32.sized(size),
            (_, Some(_), Some(_)) => self.vector_form(Code::Movaps_xmm_xmmm128, bytes > 16),
            (_, Some(_), None) => self.vector_form(Code::Movups_xmmm128_xmm, bytes > 16),
            (_, None, _) => self.vector_form(Code::Movups_xmm_xmmm128, bytes > 16),
        };
        self.put(code, &[self.place(to), self.place(from)]);
    }

    fn vector_form(&self, code: Code, is_wide: bool) -> Code {
        if self.has_avx { code.vex(is_wide) } else { code }
    }

    fn memory(&self, address: &Address<u8>, places: &[Location]) -> Memory {
        let register = |operand: u8| places[usize::from(operand)].register().expect("an address is in registers");
        let framed = |(register, offset): (PReg, i32)| (Some(register), offset, None);
        let (base, offset, symbol) = match address.base {
            Base::None => (None, 0, None),
            Base::Register(operand) => (Some(register(operand)), 0, None),
            Base::Physical(register) => (Some(register), 0, None),
            Base::Frame(object) => framed(self.frame.locate(object)),
            Base::Outgoing => framed((RSP, 0)),
            Base::Dynamic => framed((RSP, self.frame.outgoing_size as i32)),
            Base::Symbol(symbol) => (None, 0, Some(symbol)),
        };
        let Address { index, scale, segment, displacement, .. } = *address;
        let (base, index) = match (base, index.map(register)) {
            // That is shorter, and is what linkers expect beside `@dtpoff`.
            (None, Some(index)) if scale == 1 && index.class() == RegClass::Int => (Some(index), None),
            registers => registers,
        };
        Memory { base, index, scale, segment, displacement: displacement + offset, symbol }
    }

    /// `successors` are the block's if this is its last instruction.
    fn inst(&mut self, index: usize, successors: &[BlockId]) -> Exit<Cond> {
        let inst = &self.machine.insts[index];
        let places = &self.allocation.locations[inst.operands.start as usize..inst.operands.end as usize];
        if self.optimizes && self.is_redundant_check(inst, index + 1) {
            return Exit::None;
        }
        self.flags_writer = None;
        let exit = match (self.machine.operands_of(inst), places) {
            ([result, ..], &[to, first, second]) if result.constraint == Constraint::TiedToEither && first != to => {
                self.payload(&inst.payload, &[to, second, first], index + 1, successors)
            }
            _ => self.payload(&inst.payload, places, index + 1, successors),
        };
        match (inst.payload.op, self.flags_writer) {
            (Op::Plain(_), Some(written)) if self.optimizes => self.note_flags(inst, written),
            (Op::Plain(_) | Op::Jump | Op::Branch(_), _) => {}
            _ => self.flags = KnownFlags::default(),
        }
        exit
    }

    /// `next` is the instruction that follows.
    fn payload(&mut self, inst: &Inst, places: &[Location], next: usize, successors: &[BlockId]) -> Exit<Cond> {
        let mut operands = [Physical::Immediate(0); 4];
        let mut count = 0;
        for slot in inst.slots {
            operands[count] = match slot {
                Slot::None => break,
                Slot::Operand(operand) => self.place(places[usize::from(operand)]),
                Slot::Memory => Physical::Memory(self.memory(&inst.address, places)),
                Slot::Immediate => Physical::Immediate(inst.immediate),
                Slot::Physical(register) => Physical::Register(register),
                Slot::St(depth) => Physical::St(depth),
            };
            count += 1;
        }
        let operands = &operands[..count];
        match inst.op {
            Op::Plain(code @ (Code::Lea_r32_m | Code::Lea_r64_m)) => self.lea(next, code, operands),
            // A debugger is to tell which check has failed.
            Op::Plain(code @ (Code::Ud1_r32_rm32 | Code::Ud2 | Code::Int3)) => {
                self.mark(Mark::Unique);
                self.put(code, operands);
            }
            Op::Plain(code) => self.put(code, operands),
            Op::Jump => return Exit::Jump(successors[0]),
            Op::Branch(condition) => return Exit::Branch(condition, successors[0], successors[1]),
            _ => return self.sequence(inst, next, operands, places, successors),
        }
        Exit::None
    }
}
