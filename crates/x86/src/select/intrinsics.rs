//! The target-independent intrinsics that legalization leaves.

use iced_x86::Code;
use sloyd_analysis::Constrained;
use sloyd_codegen::compiled::Referent;
use sloyd_codegen::mir::{FrameObject, PReg, VReg};
use sloyd_ir::{Inst, Intrinsic, Opcode, Predicate, Type, Value};

use super::X86Selector;
use super::address::thread_block;
use super::emit::{Address, Arg, writes};
use super::entry::in_frame;
use super::integer::{Alu, Shift};
use crate::abi::X87;
use crate::facts::Form;
use crate::features::Features;
use crate::inst::{Base, Reference, Segment, Size};
use crate::registers::{RAX, RBP, RDX, RSP};

/// Where the C library keeps the stack protector's guard, in the thread control block.
const GUARD_OFFSET: i32 = 0x28;

impl X86Selector<'_> {
    pub(super) fn intrinsic(&mut self, call: Inst) {
        let function = self.function;
        let is_known = match function.intrinsic(call) {
            Some(Intrinsic::Target) => self.processor_intrinsic(call),
            Some(intrinsic) if function[call].ty == Type::VOID => self.intrinsic_statement(call, intrinsic),
            Some(intrinsic) => match self.intrinsic_value(call, intrinsic) {
                Some(result) => {
                    self.define(call.into(), &[result]);
                    true
                }
                None => self.with_overflow(call),
            },
            None => false,
        };
        if !is_known {
            let callee = function.call(call).and_then(|call| function.cx.as_global(call.callee.as_const()?));
            let name = callee.map_or(&[][..], |callee| function.cx.global_name(callee));
            self.refuse(format!("the intrinsic {}", String::from_utf8_lossy(name)));
        }
    }

    fn with_overflow(&mut self, call: Inst) -> bool {
        let Some((result, condition)) = self.overflowing(call) else { return false };
        let flag = if self.is_part_used(call, 1) { self.set_if(condition) } else { VReg::INVALID };
        self.define(call.into(), &[result, flag]);
        true
    }

    fn intrinsic_value(&mut self, call: Inst, intrinsic: Intrinsic) -> Option<VReg> {
        use Intrinsic::*;
        let function = self.function;
        let (ty, arguments) = (function[call].ty, function.operands(call));
        let is_word = ty == Type::I32 || ty == Type::I64;
        Some(match intrinsic {
            _ if ty == X87 => return self.x87_operation(call, 0).then(|| self.x87_pop(X87)),
            MaskedLoad => return self.masked_load(call),
            _ if self.cx.scalar_type(ty).is_float() => return self.float_intrinsic(call, intrinsic),
            _ if ty.is_vector() => return self.vector_intrinsic(call, intrinsic),
            Fshl | Fshr if matches!(ty.int_width(), Some(8 | 16 | 32 | 64)) => {
                self.funnel_shift(call, intrinsic == Fshl)
            }
            Ctlz | Cttz if is_word => self.count_zeros(call, intrinsic == Ctlz),
            Ctpop if is_word && self.has(Features::POPCNT) => {
                let operand = self.reg(arguments[0]);
                self.compute(Code::Popcnt_r32_rm32.sized(Size::of(ty)), &[Arg::Use(operand)])
            }
            Pdep | Pext if is_word && self.has(Features::BMI2) => {
                let code = if intrinsic == Pdep { Code::VEX_Pdep_r32_r32_rm32 } else { Code::VEX_Pext_r32_r32_rm32 };
                let code = code.sized(Size::of(ty));
                let sources = self.operands_for(code, 1, &arguments[..2]);
                self.compute(code, &sources)
            }
            Bswap if is_word => {
                let operand = self.reg(arguments[0]);
                self.modify(Code::Bswap_r32.sized(Size::of(ty)), operand, &[])
            }
            ExperimentalConstrainedFcmp | ExperimentalConstrainedFcmps => {
                let predicate = Predicate::from_name(Opcode::FCmp, Constrained::of(function, call)?.first_option)?;
                let signals = intrinsic == ExperimentalConstrainedFcmps;
                let condition = self.compare_floats(predicate, arguments[0], arguments[1], signals);
                self.set_if(condition)
            }
            ThreadlocalAddress | AdjustTrampoline => self.reg(arguments[0]),
            ThreadPointer => self.load_part(Type::PTR, thread_block(0)),
            EhTypeidFor => {
                let id = self.type_id(arguments[0].as_const()?);
                self.integer(id.into())
            }
            Stacksave | Stackaddress => self.stack_pointer(),
            Stackguard => self.stack_guard()?,
            Frameaddress => self.frame_address(arguments[0])?,
            Returnaddress if self.number(arguments[0]) == Some(0) => self.load_part(Type::PTR, return_address()),
            Returnaddress => {
                let frame = self.frame_address(arguments[0])?;
                self.load_part(Type::PTR, Address::at(Base::Register(frame)).plus(8))
            }
            Addressofreturnaddress => self.lea(return_address()),
            EhDwarfCfa => {
                let offset = self.extended(arguments[0], Size::S64, true);
                self.lea(Address { index: Some(offset), ..in_frame(FrameObject::Incoming(0)) })
            }
            ReadRegister | ReadVolatileRegister => {
                let register = self.named_register(arguments[0])?;
                self.compute(Code::Mov_r64_rm64, &[Arg::Physical(register)])
            }
            Readcyclecounter => self.read_edx_eax(Code::Rdtsc, &[]),
            Readsteadycounter => self.integer(0),
            GetRounding => self.rounding_mode(),
            _ => return None,
        })
    }

    fn intrinsic_statement(&mut self, call: Inst, intrinsic: Intrinsic) -> bool {
        use Intrinsic::*;
        let arguments = self.operands(call);
        match intrinsic {
            Trap | Ubsantrap | Debugtrap if self.has_trap_function(call) => return false,
            Trap => self.emit(Code::Ud2, &[]),
            Debugtrap => self.emit(Code::Int3, &[]),
            // A handler reads the kind of check from the displacement.
            Ubsantrap => {
                let kind = self.number(arguments[0]).unwrap_or(0) as u8;
                self.emit(
                    Code::Ud1_r32_rm32,
                    &[Arg::Physical(RAX), Arg::Mem(Address::at(Base::Physical(RAX)).plus(kind.into()))],
                );
            }
            InitTrampoline => self.write_trampoline(arguments[0], arguments[1], arguments[2]),
            VaStart => self.start_variadic(arguments[0]),
            Stackrestore => {
                let saved = self.reg(arguments[0]);
                self.emit(Code::Mov_rm64_r64, &[Arg::Physical(RSP), Arg::Use(saved)]);
            }
            Stackprotector => {
                let slot = self.address(arguments[1]);
                self.store_value(arguments[0], slot);
            }
            Prefetch if self.number(arguments[3]) == Some(0) => {}
            Prefetch => {
                let levels = [Code::Prefetchnta_m8, Code::Prefetcht2_m8, Code::Prefetcht1_m8, Code::Prefetcht0_m8];
                let (locality, address) = (self.number(arguments[2]).unwrap_or(3), self.address(arguments[0]));
                self.emit(levels[locality as usize & 3], &[Arg::Mem(address)]);
            }
            MaskedStore => return self.masked_store(call),
            SetRounding => self.set_rounding_mode(arguments[0]),
            EhUnwindInit => self.save_all_registers(),
            // Instruction caches are coherent.
            ClearCache => {}
            _ => return false,
        }
        true
    }

    /// Writes `movabs r11, callee; movabs r10, chain; jmp r11`.
    fn write_trampoline(&mut self, place: Value, callee: Value, chain: Value) {
        let place = self.address(place);
        for (offset, opcode, operand) in [(0, 0xbb49, callee), (10, 0xba49, chain)] {
            self.store_integer(Size::S16, Arg::Imm(opcode), place.plus(offset));
            self.store_value(operand, place.plus(offset + 2));
        }
        self.store_integer(Size::S16, Arg::Imm(0xff49), place.plus(20));
        self.store_integer(Size::S8, Arg::Imm(0xe3), place.plus(22));
    }

    fn has_trap_function(&self, call: Inst) -> bool {
        let sets = self.function.call(call).map(|call| call.function_attrs()).unwrap_or_default();
        sets.iter().any(|&set| self.cx.string_attr(set, "trap-func-name").is_some())
    }

    fn frame_address(&mut self, depth: Value) -> Option<VReg> {
        self.tables.needs.has_frame_pointer = true;
        let mut frame = self.compute(Code::Mov_r64_rm64, &[Arg::Physical(RBP)]);
        for _ in 0..u8::try_from(self.number(depth)?).ok()? {
            frame = self.load_part(Type::PTR, Address::at(Base::Register(frame)));
        }
        Some(frame)
    }

    fn named_register(&mut self, name: Value) -> Option<PReg> {
        let name = *self.cx.md_fields(self.function.operand_md(name)?).first()?;
        match self.cx.md_string(name)? {
            b"rsp" | b"esp" => Some(RSP),
            b"rbp" | b"ebp" => {
                self.tables.needs.has_frame_pointer = true;
                Some(RBP)
            }
            _ => None,
        }
    }

    fn stack_guard(&mut self) -> Option<VReg> {
        let cx = self.cx;
        let text = |key: &str| cx.module_flag(key).and_then(|flag| cx.md_string(flag));
        if text("stack-protector-guard-symbol").is_some() {
            return None;
        }
        let address = if text("stack-protector-guard") == Some(b"global") {
            let entry = self.symbol(Referent::Runtime("__stack_chk_guard"), Reference::GotLoad);
            Address::at(Base::Register(self.load_part(Type::PTR, entry)))
        } else {
            let offset = self.module_flag("stack-protector-guard-offset").map_or(GUARD_OFFSET, |offset| offset as i32);
            let segment = if text("stack-protector-guard-reg") == Some(b"gs") { Segment::Gs } else { Segment::Fs };
            Address { segment, ..thread_block(offset) }
        };
        Some(self.load_part(Type::PTR, address))
    }

    /// The 64 bits that an instruction leaves in `edx` and `eax`.
    pub(super) fn read_edx_eax(&mut self, code: Code, others: &[Arg]) -> VReg {
        let (low, high) = (self.new_gpr(), self.new_gpr());
        self.emit(code, &[&[writes(low, RAX), writes(high, RDX)], others].concat());
        let high = self.shift_by(Shift::LEFT, Size::S64, high, 32);
        self.alu(Alu::OR, Size::S64, low, Arg::Use(high))
    }

    /// The entry at `index` of a table of four two-bit numbers.
    fn look_up(&mut self, table: [i64; 4], index: VReg) -> VReg {
        let packed = self.integer(table.iter().rev().fold(0, |bits, entry| bits << 2 | entry));
        let index = self.alu(Alu::AND, Size::S32, index, Arg::Imm(3));
        let position = self.multiply(index, 2, Size::S32);
        let shifted = self.shift_by_reg(Shift::RIGHT, Size::S32, packed, position);
        self.alu(Alu::AND, Size::S32, shifted, Arg::Imm(3))
    }

    /// The processor counts nearest, down, up, to zero; `FLT_ROUNDS` counts to zero, nearest, up, down.
    fn rounding_mode(&mut self) -> VReg {
        let scratch = self.scratch();
        self.emit(Code::Fnstcw_m2byte, &[Arg::Mem(scratch)]);
        let control = self.load_part(Type::I16, scratch);
        let mode = self.shift_by(Shift::RIGHT, Size::S32, control, 10);
        self.look_up([1, 3, 2, 0], mode)
    }

    fn set_rounding_mode(&mut self, mode: Value) {
        let (mode, scratch) = (self.reg(mode), self.scratch());
        let mode = self.look_up([3, 0, 2, 1], mode);
        let units = [
            (Code::Fnstcw_m2byte, Code::Fldcw_m2byte, Type::I16, 10),
            (Code::Stmxcsr_m32, Code::Ldmxcsr_m32, Type::I32, 13),
        ];
        for (save, restore, ty, position) in units {
            self.sse_emit(save, 128, &[Arg::Mem(scratch)]);
            let old = self.load_part(ty, scratch);
            let rest = self.alu(Alu::AND, Size::S32, old, Arg::Imm(!(3 << position)));
            let field = self.shift_by(Shift::LEFT, Size::S32, mode, position);
            let new = self.alu(Alu::OR, Size::S32, rest, Arg::Use(field));
            self.store_part(ty, new, scratch);
            self.sse_emit(restore, 128, &[Arg::Mem(scratch)]);
        }
    }
}

fn return_address() -> Address {
    Address { displacement: -8, ..in_frame(FrameObject::Incoming(0)) }
}
