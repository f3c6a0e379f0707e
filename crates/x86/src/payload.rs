//! What the parts of the code generator that know no processor are told of an instruction.

use iced_x86::{Code, Mnemonic};
use sloyd_codegen::mir::{Payload, Traits};

use crate::facts::{Form, Kind};
use crate::inst::{Base, Inst, Op, Segment, Slot};
use crate::registers::{RBP, RSP};

fn bits_of(number: i64) -> u8 {
    64 - number.leading_zeros() as u8
}

impl Inst {
    pub fn accesses_memory(&self) -> bool {
        self.slots.contains(&Slot::Memory) && !matches!(self.op, Op::Plain(Code::Lea_r32_m | Code::Lea_r64_m))
    }

    /// A bound on the significant bits of an address, given those of the instruction's operands.
    fn address_bits(&self, operands: &[u8]) -> u8 {
        let base = match self.address.base {
            Base::None => 0,
            Base::Register(operand) => operands[usize::from(operand)],
            _ => return 64,
        };
        let scale = self.address.scale.ilog2() as u8;
        let index = self.address.index.map_or(0, |operand| operands[usize::from(operand)] + scale);
        let sum = |left: u8, right: u8| left.max(right) + u8::from(left.min(right) > 0);
        sum(sum(base, index), bits_of(self.address.displacement.into()))
    }
}

impl Payload for Inst {
    fn needs_frame(&self) -> bool {
        matches!(self.op, Op::Call(_) | Op::TlsCall | Op::ProbeDown | Op::Assembly(_))
            || matches!(self.address.base, Base::Physical(RSP) | Base::Frame(_) | Base::Outgoing | Base::Dynamic)
            || self.slots.iter().any(|&slot| matches!(slot, Slot::Physical(RSP | RBP)))
    }

    fn follows_pointer(&self) -> bool {
        let has_register = matches!(self.address.base, Base::Register(_)) || self.address.index.is_some();
        has_register && !matches!(self.op, Op::Plain(Code::Lea_r32_m | Code::Lea_r64_m))
            || matches!(self.op, Op::CopyBytes | Op::StoreMaskedBytes)
    }

    fn traits(&self) -> Traits {
        let facts = match self.op {
            Op::Plain(code) | Op::Locked(code) => code.facts(),
            Op::Branch(_) | Op::MoveVectorIf(_) => return Traits { reads_flags: true, ..Traits::default() },
            _ => return Traits::default(),
        };
        let is_pure = facts.is_pure
            && matches!(self.op, Op::Plain(_))
            && (self.address.is_pooled || !self.accesses_memory())
            && self.address.segment == Segment::None
            && !matches!(self.address.base, Base::Physical(_) | Base::Outgoing | Base::Dynamic)
            && !self.slots.iter().any(|slot| matches!(slot, Slot::Physical(_)));
        Traits { is_pure, reads_flags: facts.reads_flags, writes_flags: facts.writes_flags }
    }

    fn significant_bits(&self, operands: &[u8]) -> u8 {
        use Mnemonic::*;
        let code = match self.op {
            Op::Constant => return bits_of(self.immediate),
            Op::Plain(code) if self.slots[0] == Slot::Operand(0) => code,
            _ => return 64,
        };
        let size = match code.facts().kinds[0] {
            Kind::Gpr32 => 32,
            Kind::Gpr64 => 64,
            _ => return 64,
        };
        // For a two-address instruction, `first` is what the result's register held.
        let first = operands.get(1).map_or(size, |&bits| bits.min(size));
        let second = match self.slots[1] {
            Slot::Operand(operand) => operands[usize::from(operand)],
            Slot::Immediate => bits_of(self.immediate),
            _ => size,
        };
        let count = (self.slots[1] == Slot::Immediate).then_some(self.immediate as u8 & (size - 1));
        let bits = match code.mnemonic() {
            Movzx => second.min(8 * code.facts().memory_bytes),
            Mov => second,
            And => first.min(second),
            Or | Xor => first.max(second),
            Add => first.max(second) + 1,
            Lea => self.address_bits(operands),
            Imul if self.slots[2] == Slot::Immediate => second + bits_of(self.immediate),
            Shl => count.map_or(size, |count| first + count),
            Shr => first.saturating_sub(count.unwrap_or(0)),
            Pextrw => 16,
            // A scan of zero leaves its register as it was, and `tzcnt` may run as one.
            Bsf | Bsr | Tzcnt => return 64,
            _ if code.facts().is_conditional_move => first.max(second),
            _ if code.facts().is_pure => size,
            _ => return 64,
        };
        bits.min(size)
    }

    fn unchanged_bits(&self) -> Option<u8> {
        let Op::Plain(code) = self.op else { return None };
        if self.slots[1] == Slot::Memory {
            return None;
        }
        match code {
            Code::Movzx_r32_rm8 => Some(8),
            Code::Movzx_r32_rm16 => Some(16),
            Code::Mov_r32_rm32 => Some(32),
            Code::Movsx_r32_rm8 | Code::Movsx_r64_rm8 => Some(7),
            Code::Movsx_r32_rm16 | Code::Movsx_r64_rm16 => Some(15),
            Code::Movsxd_r64_rm32 => Some(31),
            Code::And_rm32_imm32 => Some((self.immediate as u32).trailing_ones() as u8),
            _ => None,
        }
    }
}
