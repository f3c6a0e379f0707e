//! One of iced's forms with its operands, in the shortest encoding that it has.

use iced_x86::{Code, Instruction, OpKind, Register};
use sloyd_codegen::assemble::Mark;
use sloyd_codegen::mir::{PReg, RegClass};

use super::flags::KnownFlags;
use super::{Encoder, Memory, Physical};
use crate::facts::{Form, Kind};
use crate::inst::Segment;
use crate::registers::RAX;

impl Encoder<'_> {
    pub(super) fn put(&mut self, code: Code, operands: &[Physical]) {
        self.put_with(code, operands, false);
    }

    pub(super) fn put_with(&mut self, mut code: Code, operands: &[Physical], is_locked: bool) {
        match operands.last() {
            Some(Physical::Immediate(1)) if code.facts().by_one != Code::INVALID => code = code.facts().by_one,
            Some(Physical::Immediate(-128..128)) if code.facts().short != Code::INVALID => code = code.facts().short,
            _ => {}
        }
        if matches!(operands.first(), Some(Physical::Register(RAX))) && code.facts().on_accumulator != Code::INVALID {
            code = code.facts().on_accumulator;
        }
        if code.facts().writes_flags {
            (self.flags, self.flags_writer) = (KnownFlags::default(), Some(code));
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

fn register(register: PReg, kind: Kind) -> Register {
    let number = register.number() as u32;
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
