//! Encoding allocated machine instructions with iced, block by block. The branches that end blocks are left to the assembler.

mod branches;
mod debug;
mod prologue;
mod sequences;

use iced_x86::{Code, Instruction, OpKind, Register};
use sloyd_codegen::allocate::{Allocation, Edit, InstPosition, Output, ProgPoint};
use sloyd_codegen::assemble::{Encoded, EncodedBlock, Exit, Mark};
use sloyd_codegen::homes::Offsets;
use sloyd_codegen::mir::{BlockId, MachineBlock, MachineFunction, OperandKind, PReg, RegClass, RegSet};
use sloyd_ir::Md;

pub use branches::X86Branches;

use crate::facts::{Form, Kind};
use crate::features::Features;
use crate::frame::Frame;
use crate::inst::{Address, Base, Cond, Inst, Op, Segment, Slot};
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
    allocation: &'a Output,
    tables: &'a Tables,
    frame: Frame,
    has_avx: bool,
    iced: iced_x86::Encoder,
    /// How many bytes there are so far.
    offset: u32,
    marks: Vec<(u32, Mark)>,
    /// Kept only with debug information.
    offsets: Offsets,
    location: Md,
    is_in_prologue: bool,
    /// The allocator's moves that are yet to come.
    edits: &'a [(ProgPoint, Edit)],
    refusal: Option<String>,
}

pub fn encode(
    machine: &MachineFunction<Inst>,
    allocation: &Output,
    tables: &Tables,
    features: Features,
) -> Result<Encoded<Cond>, String> {
    let frame = Frame::new(&tables.needs, &machine.slots, allocation.num_spillslots, written(machine, allocation))?;
    let mut encoder = Encoder {
        machine,
        allocation,
        tables,
        frame,
        has_avx: features.contains(Features::AVX),
        iced: iced_x86::Encoder::try_with_capacity(64, 5 * machine.insts.len()).expect("64 is a mode"),
        offset: 0,
        marks: Vec::new(),
        offsets: Offsets::default(),
        location: Md::NULL,
        is_in_prologue: true,
        edits: &allocation.edits,
        refusal: None,
    };
    let mut blocks: Vec<_> = machine.blocks.iter().map(|block| encoder.block(block)).collect();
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
    Ok(Encoded { bytes, marks: encoder.marks, blocks, bindings, homes, unwind_states })
}

/// The registers that the code changes.
fn written(machine: &MachineFunction<Inst>, allocation: &Output) -> RegSet {
    let mut written = machine.insts.iter().fold(RegSet::EMPTY, |set, inst| set.union(inst.clobbers));
    let defined =
        machine.operands.iter().zip(&allocation.allocs).filter(|(operand, _)| operand.kind() == OperandKind::Def);
    let moved_to = allocation.edits.iter().map(|(_, Edit::Move { to, .. })| to);
    for register in defined.map(|(_, place)| place).chain(moved_to).filter_map(|place| place.as_reg()) {
        written = written.with(register);
    }
    written
}

pub fn register(register: PReg, kind: Kind) -> Register {
    let number = register.hw_enc() as u32;
    match kind {
        // Between the first four and the rest lie `ah` to `bh`.
        Kind::Gpr8 => Register::AL + if number < 4 { number } else { number + 4 },
        Kind::Gpr16 => Register::AX + number,
        Kind::Gpr32 => Register::EAX + number,
        Kind::Gpr64 => Register::RAX + number,
        Kind::Xmm => Register::XMM0 + number,
        Kind::Ymm => Register::YMM0 + number,
        _ => Register::None,
    }
}

impl Encoder<'_> {
    fn mark(&mut self, mark: Mark) {
        self.marks.push((self.offset, mark));
    }

    fn bytes(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.iced.write_u8(byte);
        }
        self.offset += bytes.len() as u32;
    }

    fn block(&mut self, block: &MachineBlock) -> EncodedBlock<Cond> {
        let (first_byte, first_mark) = (self.offset, self.marks.len() as u32);
        let is_entry = block.insts.start == 0;
        if self.tables.has_debug_info {
            let mut locations = self.machine.insts_of(block).iter().map(|inst| inst.location);
            self.location = locations.find(|location| !is_entry && !location.is_null()).unwrap_or(Md::NULL);
            self.mark(Mark::Location(self.location));
            self.offsets.block_starts.push(first_byte);
        }
        if self.tables.marks_branch_targets && (block.is_indirect_target || is_entry && self.tables.marks_entry) {
            self.put(Code::Endbr64, &[]);
        }
        let mut exit = Exit::None;
        for index in block.insts.clone() {
            let inst = &self.machine.insts[index as usize];
            if self.tables.has_debug_info {
                self.locate(inst.location);
            }
            self.moves(index, InstPosition::Before);
            let start = self.offset;
            exit = self.inst(index as usize, if index + 1 == block.insts.end { &block.successors } else { &[] });
            if self.tables.has_debug_info {
                self.offsets.insts.push(start..self.offset);
            }
            // The first instruction only defines the registers that hold arguments.
            if index == 0 {
                self.prologue();
            }
            self.moves(index, InstPosition::After);
        }
        let (bytes, marks) = (first_byte..self.offset, first_mark..self.marks.len() as u32);
        EncodedBlock { bytes, marks, bindings: 0..0, exit, has_frame: !is_entry }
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

    fn moves(&mut self, index: u32, position: InstPosition) {
        while let [(point, Edit::Move { from, to }), rest @ ..] = self.edits
            && point.inst().raw_u32() == index
            && point.pos() == position
        {
            self.edits = rest;
            self.copy(*from, *to);
            if self.tables.has_debug_info {
                self.offsets.move_ends.push(self.offset);
            }
        }
    }

    fn place(&self, allocation: Allocation) -> Physical {
        match allocation.as_reg() {
            Some(register) => Physical::Register(register),
            None => Physical::Memory(Memory::at(self.frame.locate_spill(allocation.index()))),
        }
    }

    fn copy(&mut self, from: Allocation, to: Allocation) {
        let class = from.as_reg().or(to.as_reg()).expect("no move is from memory to memory").class();
        let is_wide = self.tables.needs.uses_ymm;
        let code = match (class, from.is_reg(), to.is_reg()) {
            (RegClass::Int, true, _) => Code::Mov_rm64_r64,
            (RegClass::Int, false, _) => Code::Mov_r64_rm64,
            (_, true, true) => self.vector_form(Code::Movaps_xmm_xmmm128, is_wide),
            (_, true, false) => self.vector_form(Code::Movups_xmmm128_xmm, is_wide),
            (_, false, _) => self.vector_form(Code::Movups_xmm_xmmm128, is_wide),
        };
        self.put(code, &[self.place(to), self.place(from)]);
    }

    fn vector_form(&self, code: Code, is_wide: bool) -> Code {
        if self.has_avx { code.vex(is_wide) } else { code }
    }

    fn memory(&self, address: &Address<u8>, places: &[Allocation]) -> Memory {
        let register = |operand: u8| places[usize::from(operand)].as_reg().expect("an address is in registers");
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
        let inst = &self.machine.insts[index].payload;
        let range = &self.machine.insts[index].operands;
        let places = &self.allocation.allocs[range.start as usize..range.end as usize];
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
            Op::Plain(code @ (Code::Lea_r32_m | Code::Lea_r64_m)) => self.lea(index, code, operands),
            Op::Plain(code) => self.put(code, operands),
            Op::Jump => return Exit::Jump(successors[0]),
            Op::Branch(condition) => return Exit::Branch(condition, successors[0], successors[1]),
            _ => return self.sequence(index, operands, places, successors),
        }
        Exit::None
    }

    /// Whether an instruction after this one reads the flags that are set before it. Selection keeps a test and its users
    /// together, but for constants.
    fn are_flags_live(&self, index: usize) -> bool {
        for inst in &self.machine.insts[index + 1..] {
            match inst.payload.op {
                Op::Constant | Op::Nothing | Op::VectorZero | Op::VectorOnes { .. } => {}
                Op::Plain(code) => return code.facts().reads_flags,
                Op::Branch(_) | Op::MoveVectorIf(_) => return true,
                _ => break,
            }
        }
        false
    }

    fn put(&mut self, code: Code, operands: &[Physical]) {
        self.put_with(code, operands, false);
    }

    fn put_with(&mut self, mut code: Code, operands: &[Physical], is_locked: bool) {
        if let Some(&Physical::Immediate(number)) = operands.last()
            && i8::try_from(number).is_ok()
            && code.facts().short != Code::INVALID
        {
            code = code.facts().short;
        }
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        instruction.set_has_lock_prefix(is_locked);
        let mut named = None;
        for ((place, &operand), kind) in (0..).zip(operands).zip(code.facts().kinds) {
            match operand {
                Physical::Register(physical) => instruction.set_op_register(place, register(physical, kind)),
                Physical::St(depth) => instruction.set_op_register(place, Register::ST0 + u32::from(depth)),
                Physical::AtRdi => instruction.set_op_kind(place, OpKind::MemorySegRDI),
                Physical::Immediate(number) => set_immediate(&mut instruction, place, kind, number),
                Physical::Memory(memory) => {
                    instruction.set_op_kind(place, OpKind::Memory);
                    self.set_memory(&mut instruction, memory, kind);
                    named = memory.symbol.map(|symbol| (self.tables.symbols[symbol as usize], memory.displacement));
                }
            }
        }
        let length = match self.iced.encode(&instruction, 0) {
            Ok(length) if operands.len() == usize::from(code.facts().operand_count) => length as u32,
            outcome => {
                self.refusal.get_or_insert(format!("the instruction {code:?}, which has no such form: {outcome:?}"));
                return;
            }
        };
        if let Some(((referent, reference), displacement)) = named {
            let field = self.iced.get_constant_offsets().displacement_offset() as u32;
            let to_end = if reference.is_relative() { length - field } else { 0 };
            let addend = i64::from(displacement) - i64::from(to_end);
            self.marks.push((self.offset + field, Mark::Relocation { kind: reference as u32, referent, addend }));
        }
        self.offset += length;
    }

    /// `kind` is the width of the index, if that is a vector.
    fn set_memory(&self, instruction: &mut Instruction, memory: Memory, kind: Kind) {
        let is_relative = memory.symbol.is_some_and(|symbol| self.tables.symbols[symbol as usize].1.is_relative());
        let base = memory.base.map_or(Register::None, |base| register(base, Kind::Gpr64));
        instruction.set_memory_base(if is_relative { Register::RIP } else { base });
        if let Some(index) = memory.index {
            instruction
                .set_memory_index(register(index, if index.class() == RegClass::Int { Kind::Gpr64 } else { kind }));
            instruction.set_memory_index_scale(memory.scale.into());
        }
        instruction.set_memory_displacement64(i64::from(memory.displacement) as u64);
        // One byte is a wish, which iced grants where it can.
        instruction.set_memory_displ_size(if memory.base.is_none() || memory.symbol.is_some() {
            8
        } else {
            u32::from(memory.displacement != 0)
        });
        match memory.segment {
            Segment::None => {}
            Segment::Fs => instruction.set_segment_prefix(Register::FS),
            Segment::Gs => instruction.set_segment_prefix(Register::GS),
        }
    }
}

fn set_immediate(instruction: &mut Instruction, place: u32, kind: Kind, number: i64) {
    let kind = match kind {
        Kind::Imm8To16 => OpKind::Immediate8to16,
        Kind::Imm8To32 => OpKind::Immediate8to32,
        Kind::Imm8To64 => OpKind::Immediate8to64,
        Kind::Imm16 => OpKind::Immediate16,
        Kind::Imm32 => OpKind::Immediate32,
        Kind::Imm32To64 => OpKind::Immediate32to64,
        Kind::Imm64 => OpKind::Immediate64,
        _ => OpKind::Immediate8,
    };
    instruction.set_op_kind(place, kind);
    instruction.set_immediate_u64(place, number as u64);
}
