//! The machine instructions that are more than one of iced's forms, or whose form depends on their registers.

use iced_x86::Code;
use sloyd_codegen::allocate::Location;
use sloyd_codegen::assemble::{Exit, Mark};
use sloyd_codegen::compiled::Referent;
use sloyd_codegen::mir::{BlockId, PReg};

use super::Physical::{Immediate, Register};
use super::branches::{BRANCH_SHORT, JUMP_LONG};
use super::{Encoder, Memory, Physical};
use crate::facts::Form;
use crate::inst::{Base, CallKind, Cond, Inst, Op, Reference, Size, Symbol};
use crate::registers::{RCX, RDI};

const CALL: u8 = 0xe8;
const NO_OP: u8 = 0x90;
const NO_TRACK: u8 = 0x3e;
const OPERAND_SIZE: u8 = 0x66;
const REX_W: u8 = 0x48;
const REP_MOVSB: [u8; 2] = [0xf3, 0xa4];

impl Encoder<'_> {
    pub(super) fn sequence(
        &mut self,
        inst: &Inst,
        next: usize,
        operands: &[Physical],
        places: &[Location],
        successors: &[BlockId],
    ) -> Exit<Cond> {
        let first_register = || places[0].register().expect("its first operand is a register");
        match inst.op {
            Op::Nothing => {}
            Op::Locked(code) => self.put_with(code, operands, true),
            Op::Constant => self.constant(first_register(), inst.immediate, self.are_flags_live(next)),
            Op::VectorZero => self.on_itself(Code::Xorps_xmm_xmmm128, false, first_register()),
            Op::VectorOnes { is_wide } => self.on_itself(Code::Pcmpeqd_xmm_xmmm128, is_wide, first_register()),
            Op::MoveVectorIf(condition) => self.move_vector_if(condition, operands),
            Op::CopyBytes => self.bytes(&REP_MOVSB),
            Op::StoreMaskedBytes => {
                let code = self.vector_form(Code::Maskmovdqu_rDI_xmm_xmm, false);
                self.put(code, &[Physical::AtRdi, operands[0], operands[1]]);
            }
            Op::ProbeDown => self.probe_down(first_register()),
            Op::TlsCall => self.tls_call(inst),
            Op::Call(kind) => self.call(kind, inst, operands, successors),
            Op::Assembly(number) => {
                let (statement, start) = (&self.tables.assembly[number as usize], self.offset);
                let text = statement.fill_in(&self.frame, successors);
                let code = self.statements.code_of(&text);
                self.mark(if code.is_some() { Mark::Unique } else { Mark::Assembly(Box::new(text)) });
                self.bytes(code.unwrap_or(&[NO_OP]));
                if statement.may_unwind {
                    self.mark_call(start, inst, &[]);
                }
            }
            Op::JumpIndirect { is_tracked } => {
                self.no_track(is_tracked);
                self.put(Code::Jmp_rm64, operands);
                return Exit::None;
            }
            Op::TailCall { passes_ymm } => {
                self.epilogue(passes_ymm, false);
                self.transfer(JUMP_LONG, Code::Jmp_rm64, inst, operands);
            }
            Op::Return { passes_ymm } => {
                let is_rcx_taken =
                    self.tables.needs.preserved.contains(RCX) || places.contains(&Location::Register(RCX));
                self.epilogue(passes_ymm, !is_rcx_taken);
                self.put(Code::Retnq, &[]);
            }
            Op::Unreachable => self.put(Code::Ud2, &[]),
            Op::Plain(_) | Op::Jump | Op::Branch(_) => unreachable!("these are no sequences"),
        }
        successors.first().map_or(Exit::None, |&next| Exit::Jump(next))
    }

    /// An addition is selected as `lea`, which needs no copy. Where there is none to save, `add` is shorter and faster.
    pub(super) fn lea(&mut self, next: usize, code: Code, operands: &[Physical]) {
        let &[Register(result), Physical::Memory(memory)] = operands else { unreachable!("`lea` has one form") };
        let size = if code == Code::Lea_r64_m { Size::S64 } else { Size::S32 };
        let (form, addend) = match (memory.base, memory.index, memory.scale, memory.displacement) {
            _ if memory.symbol.is_some() => return self.put(code, operands),
            (Some(base), None, _, 0) => (Code::Mov_rm32_r32, Register(base)),
            _ if self.are_flags_live(next) => return self.put(code, operands),
            (Some(base), None, _, 1) if base == result => return self.put(Code::Inc_rm32.sized(size), &operands[..1]),
            (Some(base), None, _, -1) if base == result => return self.put(Code::Dec_rm32.sized(size), &operands[..1]),
            (Some(base), None, _, number) if base == result => (Code::Add_rm32_imm32, Immediate(number.into())),
            (Some(base), Some(index), 1, 0) if base == result => (Code::Add_rm32_r32, Register(index)),
            (Some(base), Some(index), 1, 0) if index == result => (Code::Add_rm32_r32, Register(base)),
            _ => return self.put(code, operands),
        };
        self.put(form.sized(size), &[Register(result), addend]);
    }

    fn constant(&mut self, register: PReg, number: i64, keeps_flags: bool) {
        let register = Register(register);
        if number == 0 && !keeps_flags {
            self.put(Code::Xor_rm32_r32, &[register, register]);
        } else if u32::try_from(number).is_ok() {
            self.put(Code::Mov_r32_imm32, &[register, Immediate(number)]);
        } else if i32::try_from(number).is_ok() {
            self.put(Code::Mov_rm64_imm32, &[register, Immediate(number)]);
        } else {
            self.put(Code::Mov_r64_imm64, &[register, Immediate(number)]);
        }
    }

    fn on_itself(&mut self, code: Code, is_wide: bool, register: PReg) {
        let code = self.vector_form(code, is_wide);
        self.put(code, &[Register(register); 3][..code.facts().operand_count.into()]);
    }

    pub(super) fn short_branch(&mut self, condition: Cond, distance: i8) {
        self.bytes(&[BRANCH_SHORT + condition as u8, distance as u8]);
    }

    fn move_vector_if(&mut self, condition: Cond, operands: &[Physical]) {
        // The move is encoded once to learn its length.
        let code = self.vector_form(Code::Movaps_xmm_xmmm128, self.tables.needs.uses_ymm);
        let start = self.offset;
        self.put(code, operands);
        let length = (self.offset - start) as i8;
        let mut buffer = self.iced.take_buffer();
        buffer.truncate(start as usize);
        self.iced.set_buffer(buffer);
        self.offset = start;
        match condition {
            Cond::FloatEqual => {
                self.short_branch(Cond::Ne, length + 2);
                self.short_branch(Cond::P, length);
            }
            Cond::FloatUnequal => {
                self.short_branch(Cond::Ne, 2);
                self.short_branch(Cond::Np, length);
            }
            _ => self.short_branch(condition.inverse(), length),
        }
        self.put(code, operands);
    }

    fn no_track(&mut self, is_tracked: bool) {
        if self.tables.marks_branch_targets && !is_tracked {
            self.bytes(&[NO_TRACK]);
        }
    }

    fn direct(&mut self, opcode: u8, (referent, reference): Symbol) {
        self.bytes(&[opcode]);
        self.mark(Mark::Relocation { kind: reference as u32, referent, addend: -4 });
        self.bytes(&[0; 4]);
    }

    fn transfer(&mut self, direct: u8, indirect: Code, inst: &Inst, operands: &[Physical]) {
        match inst.address.base {
            Base::Symbol(symbol) if operands.is_empty() => self.direct(direct, self.tables.symbols[symbol as usize]),
            _ => self.put(indirect, operands),
        }
    }

    fn mark_call(&mut self, start: u32, inst: &Inst, successors: &[BlockId]) {
        let landing = successors.get(1).map(|&pad| (pad, inst.immediate as u32));
        self.marks.push((start, Mark::Call { length: self.offset - start, landing }));
    }

    fn call(&mut self, kind: CallKind, inst: &Inst, operands: &[Physical], successors: &[BlockId]) {
        if self.tables.needs.uses_ymm && !kind.passes_ymm {
            self.put(Code::VEX_Vzeroupper, &[]);
        }
        if !kind.may_merge {
            self.mark(Mark::Unique);
        }
        let start = self.offset;
        self.no_track(kind.is_tracked || operands.is_empty());
        self.transfer(CALL, Code::Call_rm64, inst, operands);
        if kind.may_unwind {
            self.mark_call(start, inst, successors);
        }
        if kind.returns_twice && self.tables.marks_branch_targets {
            self.put(Code::Endbr64, &[]);
        }
    }

    /// The prefixes make room for what a linker puts there, if it knows the variable's place.
    fn tls_call(&mut self, inst: &Inst) {
        let memory: Memory = self.memory(&inst.address, &[]);
        let symbol = memory.symbol.expect("it names a variable");
        let is_general = self.tables.symbols[symbol as usize].1 == Reference::GeneralDynamic;
        self.bytes(if is_general { &[OPERAND_SIZE] } else { &[] });
        self.put(Code::Lea_r64_m, &[Register(RDI), Physical::Memory(memory)]);
        self.bytes(if is_general { &[OPERAND_SIZE, OPERAND_SIZE, REX_W] } else { &[] });
        self.direct(CALL, (Referent::Runtime("__tls_get_addr"), Reference::Call));
    }
}
