//! Writing machine instructions as an assembler's lines: a form, and its operands in Intel's order.

use iced_x86::Code;
use sloyd_codegen::mir::{Constraint, Operand, PReg, RegClass, RegSet, VReg};
use smallvec::SmallVec;

use super::X86Selector;
use crate::facts::{Form, Kind};
use crate::features::Features;
use crate::inst::{self, Base, Inst, Op, Slot};

pub type Address = inst::Address<VReg>;
pub type Operands = SmallVec<[Operand; 8]>;

#[derive(Clone, Copy)]
pub enum Arg {
    Use(VReg),
    Def(VReg),
    /// A result, and the operand whose register it overwrites.
    Tied(VReg, VReg),
    /// A register under any other constraint.
    Constrained(Operand),
    /// A register that the instruction does not name.
    Implicit(Operand),
    Mem(Address),
    Imm(i64),
    Physical(PReg),
    St(u8),
}

pub fn reads(reg: VReg, register: PReg) -> Arg {
    Arg::Implicit(Operand::read(reg, Constraint::Fixed(register)))
}

pub fn writes(reg: VReg, register: PReg) -> Arg {
    Arg::Implicit(Operand::written(reg, Constraint::Fixed(register)))
}

/// The address with its registers added to an instruction's operands.
pub fn add_address(address: Address, operands: &mut Operands) -> inst::Address<u8> {
    let mut add = |reg: VReg| {
        operands.push(Operand::read(reg, Constraint::Register));
        operands.len() as u8 - 1
    };
    let base = match address.base {
        Base::None => Base::None,
        Base::Register(reg) => Base::Register(add(reg)),
        Base::Physical(register) => Base::Physical(register),
        Base::Frame(object) => Base::Frame(object),
        Base::Outgoing => Base::Outgoing,
        Base::Dynamic => Base::Dynamic,
        Base::Symbol(symbol) => Base::Symbol(symbol),
    };
    let Address { index, scale, segment, displacement, is_pooled, .. } = address;
    inst::Address { base, index: index.map(add), scale, segment, displacement, is_pooled }
}

/// Whether an instruction does the same with a spill slot in the place of a register that it reads.
fn may_be_spilled(code: Code, args: &[Arg], place: usize) -> bool {
    use Code::*;
    let differs = matches!(
        code,
        Bt_rm32_r32 | Bt_rm64_r64 | Movss_xmm_xmmm32 | Insertps_xmm_xmmm32_imm8 | VEX_Vinsertps_xmm_xmm_xmmm32_imm8
    );
    let Arg::Use(reg) = args[place] else { return false };
    let is_other_use = |(index, arg): (usize, &Arg)| match *arg {
        Arg::Use(other) | Arg::Tied(_, other) => index != place && other == reg,
        Arg::Mem(_) => true,
        _ => false,
    };
    code.facts().memory_operand == Some(place as u8) && !differs && !args.iter().enumerate().any(is_other_use)
}

/// The class of an instruction's result, and how many of its bytes a copy must take.
pub fn result_of(code: Code) -> (RegClass, u8) {
    match code.facts().kinds[0] {
        Kind::Xmm => (RegClass::Float, 16),
        Kind::Ymm => (RegClass::Float, 32),
        Kind::Gpr64 => (RegClass::Int, 8),
        _ => (RegClass::Int, 4),
    }
}

impl X86Selector<'_> {
    pub(super) fn emit_clobbering(&mut self, op: Op, args: &[Arg], clobbers: RegSet) {
        let (inst, operands) = Self::lay_out(op, args);
        self.push(inst, &operands, clobbers);
    }

    /// The register that an instruction with no register among its `sources` would compute. No instruction is emitted.
    pub(super) fn rematerialized(&mut self, op: Op, sources: &[Arg], class: RegClass, bytes: u8) -> VReg {
        let args: SmallVec<[Arg; 2]> = [Arg::Def(VReg::INVALID)].iter().chain(sources).copied().collect();
        let (inst, _) = Self::lay_out(op, &args);
        *self.constants.entry(inst).or_insert_with(|| self.builder.new_constant(inst, class, bytes))
    }

    fn lay_out(op: Op, args: &[Arg]) -> (Inst, Operands) {
        let mut inst = Inst::bare(op);
        let mut operands = Operands::new();
        let mut slots = inst.slots.iter_mut();
        let code = if let Op::Plain(code) = op { code } else { Code::INVALID };
        for (place, &arg) in args.iter().enumerate() {
            let next = Slot::Operand(operands.len() as u8);
            let slot = match arg {
                Arg::Use(reg) => {
                    let constraint =
                        if may_be_spilled(code, args, place) { Constraint::Any } else { Constraint::Register };
                    operands.push(Operand::read(reg, constraint));
                    next
                }
                Arg::Def(reg) => {
                    operands.push(Operand::written(reg, Constraint::Register));
                    next
                }
                Arg::Tied(result, input) => {
                    let commutes = code.facts().is_commutative && matches!(args, [_, Arg::Use(_)]);
                    operands.push(Operand::written(
                        result,
                        if commutes { Constraint::TiedToEither } else { Constraint::Tied },
                    ));
                    operands.push(Operand::read(input, Constraint::Register));
                    next
                }
                Arg::Constrained(operand) => {
                    operands.push(operand);
                    next
                }
                Arg::Implicit(operand) => {
                    operands.push(operand);
                    continue;
                }
                Arg::Mem(address) => {
                    inst.address = add_address(address, &mut operands);
                    Slot::Memory
                }
                Arg::Imm(number) => {
                    inst.immediate = number;
                    Slot::Immediate
                }
                Arg::Physical(register) => Slot::Physical(register),
                Arg::St(depth) => Slot::St(depth),
            };
            *slots.next().expect("no instruction has more than four operands") = slot;
        }
        (inst, operands)
    }

    pub(super) fn emit_op(&mut self, op: Op, args: &[Arg]) {
        self.emit_clobbering(op, args, RegSet::EMPTY);
    }

    pub(super) fn emit(&mut self, code: Code, args: &[Arg]) {
        self.tables.needs.uses_ymm |= code.facts().kinds.contains(&Kind::Ymm);
        self.emit_op(Op::Plain(code), args);
    }

    pub(super) fn new_gpr(&mut self) -> VReg {
        self.new_reg(RegClass::Int)
    }

    pub(super) fn new_xmm(&mut self) -> VReg {
        self.new_reg(RegClass::Float)
    }

    fn new_result(&mut self, code: Code) -> VReg {
        let (class, bytes) = result_of(code);
        self.new_reg_of(class, bytes)
    }

    /// The same as [`Self::compute`] gives, for a source that has no register and never changes.
    pub(super) fn computed_anywhere(&mut self, code: Code, source: Address) -> VReg {
        let (class, bytes) = result_of(code);
        self.rematerialized(Op::Plain(code), &[Arg::Mem(source)], class, bytes)
    }

    fn emit_after(&mut self, code: Code, first: &[Arg], rest: &[Arg]) {
        let args: SmallVec<[Arg; 6]> = first.iter().chain(rest).copied().collect();
        self.emit(code, &args);
    }

    /// An instruction that only writes its first operand.
    pub(super) fn compute(&mut self, code: Code, sources: &[Arg]) -> VReg {
        let result = self.new_result(code);
        self.emit_after(code, &[Arg::Def(result)], sources);
        result
    }

    /// An instruction that reads its first operand, and overwrites it.
    pub(super) fn modify(&mut self, code: Code, first: VReg, rest: &[Arg]) -> VReg {
        let result = self.new_result(code);
        self.emit_after(code, &[Arg::Tied(result, first)], rest);
        result
    }

    /// An SSE instruction in the encoding that this function uses, for vectors of so many bits.
    pub(super) fn form(&self, code: Code, bits: u32) -> Code {
        if self.has(Features::AVX) && code.vex(false) != Code::INVALID { code.vex(bits > 128) } else { code }
    }

    /// An SSE instruction that would overwrite its first operand, which under AVX it need not.
    pub(super) fn sse(&mut self, code: Code, bits: u32, first: VReg, rest: &[Arg]) -> VReg {
        let form = self.form(code, bits);
        if form == code {
            return self.modify(code, first, rest);
        }
        let sources: SmallVec<[Arg; 4]> = [Arg::Use(first)].iter().chain(rest).copied().collect();
        self.sse_compute(code, bits, &sources)
    }

    /// The same, on two registers.
    pub(super) fn sse_binary(&mut self, code: Code, bits: u32, first: VReg, second: VReg) -> VReg {
        self.sse(code, bits, first, &[Arg::Use(second)])
    }

    /// An SSE instruction that only writes its first operand. One that AVX lacks at 256 bits is done on each half.
    pub(super) fn sse_compute(&mut self, code: Code, bits: u32, sources: &[Arg]) -> VReg {
        let form = self.form(code, bits);
        if !form.facts().needs_avx2 || self.has(Features::AVX2) {
            return self.compute(form, sources);
        }
        let mut upper: SmallVec<[Arg; 4]> = sources.into();
        for (source, &kind) in upper.iter_mut().zip(&form.facts().kinds[1..]) {
            match (*source, kind) {
                (Arg::Use(reg), Kind::Ymm) => *source = Arg::Use(self.upper_half(reg)),
                (Arg::Mem(address), Kind::Ymm) => *source = Arg::Mem(address.plus(16)),
                _ => {}
            }
        }
        let (low, high) = (self.compute(code.vex(false), sources), self.compute(code.vex(false), &upper));
        self.join_halves(low, high)
    }

    pub(super) fn upper_half(&mut self, reg: VReg) -> VReg {
        self.compute(Code::VEX_Vextractf128_xmmm128_ymm_imm8, &[Arg::Use(reg), Arg::Imm(1)])
    }

    pub(super) fn join_halves(&mut self, low: VReg, high: VReg) -> VReg {
        self.compute(Code::VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, &[Arg::Use(low), Arg::Use(high), Arg::Imm(1)])
    }

    /// An SSE instruction with no result in a register.
    pub(super) fn sse_emit(&mut self, code: Code, bits: u32, args: &[Arg]) {
        self.emit(self.form(code, bits), args);
    }
}
