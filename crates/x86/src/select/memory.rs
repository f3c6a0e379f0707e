//! Loads, stores, and the stack.

use iced_x86::Code;
use sloyd_codegen::mir::{FrameObject, RegSet, SlotKind, VReg};
use sloyd_codegen::select::{I128, Regs, Selector, is_single, parts_of};
use sloyd_ir::{Align, Detail, Inst, MdKind, Ordering, Type, Value};

use super::X86Selector;
use super::emit::{Address, Arg, reads};
use super::integer::Alu;
use crate::abi::X87;
use crate::facts::Form;
use crate::features::Features;
use crate::frame::STACK_ALIGN;
use crate::inst::{Base, Op, Size};
use crate::registers::{RCX, RDI, RSI, RSP};

/// A longer copy is left to `rep movsb`.
const MAX_UNROLLED_COPY: u64 = 256;

impl X86Selector<'_> {
    pub(super) fn load(&mut self, load: Inst) {
        let function = self.function;
        let (ty, address) = (function[load].ty, self.address(function.operand(load, 0)));
        if ty == I128 && function.access(load).is_some_and(|access| access.is_atomic()) {
            return self.atomic_load_pair(load, address);
        }
        if is_single(ty) {
            let result = self.load_part(ty, address);
            return self.define(load.into(), &[result]);
        }
        let mut regs = Regs::new();
        for (index, part) in parts_of(self.cx, ty).into_iter().enumerate() {
            let is_needed = self.is_part_used(load, index) || !function.is_simple_access(load);
            regs.push(if is_needed { self.load_part(part.ty, address.plus(part.offset)) } else { VReg::INVALID });
        }
        self.define(load.into(), &regs);
    }

    /// An integer is zero-extended to the whole register.
    pub(super) fn load_part(&mut self, ty: Type, address: Address) -> VReg {
        let source = [Arg::Mem(address)];
        if ty == X87 {
            let significand = self.load_bytes(address, 8, false);
            return self.sse(Code::Pinsrw_xmm_r32m16_imm8, 128, significand, &[Arg::Mem(address.plus(8)), Arg::Imm(4)]);
        }
        if !ty.is_int() && !ty.is_ptr() {
            return self.load_bytes(address, self.bits_of(ty) / 8, self.cx.scalar_type(ty).is_float());
        }
        let loaded = match Size::of(ty) {
            Size::S8 => self.compute(Code::Movzx_r32_rm8, &source),
            Size::S16 => self.compute(Code::Movzx_r32_rm16, &source),
            size => self.compute(Code::Mov_r32_rm32.sized(size), &source),
        };
        // Memory that was never written may hold any byte.
        if ty == Type::I1 { self.alu(Alu::AND, Size::S32, loaded, Arg::Imm(1)) } else { loaded }
    }

    /// Loads exactly so many bytes into a vector register.
    pub(super) fn load_bytes(&mut self, address: Address, bytes: u32, is_float: bool) -> VReg {
        if bytes == 2 {
            let word = self.compute(Code::Movzx_r32_rm16, &[Arg::Mem(address)]);
            return self.gpr_to_lane(word, 16);
        }
        match self.load_form(bytes, is_float) {
            Code::INVALID => self.refused(format!("a load of a vector of {bytes} bytes")),
            code => self.compute(code, &[Arg::Mem(address)]),
        }
    }

    pub(super) fn load_form(&self, bytes: u32, is_float: bool) -> Code {
        let code = match (bytes, is_float) {
            (4, true) if !self.has(Features::AVX) => Code::Movss_xmm_xmmm32,
            (8, true) if !self.has(Features::AVX) => Code::Movsd_xmm_xmmm64,
            (4, true) => Code::VEX_Vmovss_xmm_m32,
            (8, true) => Code::VEX_Vmovsd_xmm_m64,
            (4, false) => Code::Movd_xmm_rm32,
            (8, false) => Code::Movq_xmm_xmmm64,
            (16 | 32, _) => Code::Movups_xmm_xmmm128,
            _ => Code::INVALID,
        };
        self.form(code, 8 * bytes)
    }

    pub(super) fn store(&mut self, store: Inst) {
        let function = self.function;
        let (value, pointer) = (function.operand(store, 0), function.operand(store, 1));
        let (ty, access) = (self.type_of(value), function.access(store).expect("a store is an access"));
        if access.is_atomic() && (ty == I128 || access.ordering == Ordering::SeqCst) {
            return self.atomic_store(store);
        }
        if self.update_in_place(store) {
            return;
        }
        let address = self.address(pointer);
        // A store past the cache is not ordered with those before it.
        if function.attachment(store, MdKind::NONTEMPORAL).is_some()
            && !access.is_atomic()
            && self.store_past_cache(value, address, access.align)
        {
            return;
        }
        self.store_value(value, address);
    }

    pub(super) fn store_value(&mut self, value: Value, address: Address) {
        let ty = self.type_of(value);
        if ty == X87 {
            return self.x87_store(value, address);
        }
        if ty == I128 {
            for half in 0..2 {
                let source = self.half(value, half);
                self.store_integer(Size::S64, source, address.plus(8 * half as u64));
            }
            return;
        }
        let float_bits = value.as_const().and_then(|constant| self.cx.as_float(constant)).map(|number| number.bits());
        let immediate = match (float_bits, self.bits_of(ty)) {
            (Some(bits), 16 | 32) => Some(i64::from(bits as i32)),
            (Some(bits), 64) => i32::try_from(bits as i64).ok().map(i64::from),
            _ => self.immediate(value),
        };
        if let Some(number) = immediate {
            return self.store_integer(Size::of(Type::int(self.bits_of(ty))), Arg::Imm(number), address);
        }
        let regs = self.regs(value);
        for (part, reg) in parts_of(self.cx, ty).into_iter().zip(regs) {
            self.store_part(part.ty, reg, address.plus(part.offset));
        }
    }

    pub(super) fn store_integer(&mut self, size: Size, source: Arg, address: Address) {
        let code = if matches!(source, Arg::Imm(_)) { Code::Mov_rm32_imm32 } else { Code::Mov_rm32_r32 };
        self.emit(code.sized(size), &[Arg::Mem(address), source]);
    }

    pub(super) fn store_part(&mut self, ty: Type, reg: VReg, address: Address) {
        if ty.is_int() || ty.is_ptr() {
            self.store_integer(Size::of(ty), Arg::Use(reg), address);
        } else if ty == X87 {
            self.store_bytes(reg, address, 8);
            let exponent = self.sse_compute(Code::Pextrw_r32_xmm_imm8, 128, &[Arg::Use(reg), Arg::Imm(4)]);
            self.store_integer(Size::S16, Arg::Use(exponent), address.plus(8));
        } else {
            self.store_bytes(reg, address, self.bits_of(ty) / 8);
        }
    }

    /// Stores exactly so many bytes of a vector register.
    pub(super) fn store_bytes(&mut self, reg: VReg, address: Address, bytes: u32) {
        let code = match bytes {
            2 => {
                let word = self.sse_compute(Code::Movd_rm32_xmm, 128, &[Arg::Use(reg)]);
                return self.store_integer(Size::S16, Arg::Use(word), address);
            }
            4 => Code::Movd_rm32_xmm,
            8 => Code::Movq_xmmm64_xmm,
            16 | 32 => Code::Movups_xmmm128_xmm,
            _ => return self.refuse(format!("a store of a vector of {bytes} bytes")),
        };
        self.sse_emit(code, 8 * bytes, &[Arg::Mem(address), Arg::Use(reg)]);
    }

    fn store_past_cache(&mut self, value: Value, address: Address, align: Align) -> bool {
        let ty = self.type_of(value);
        let code = match self.bits_of(ty) {
            32 | 64 if ty.is_int() || ty.is_ptr() => Code::Movnti_m32_r32.sized(Size::of(ty)),
            bits @ (128 | 256) if ty.is_vector() && 8 * align.bytes() >= bits.into() => {
                self.form(Code::Movntps_m128_xmm, bits)
            }
            _ => return false,
        };
        let reg = self.reg(value);
        self.emit(code, &[Arg::Mem(address), Arg::Use(reg)]);
        true
    }

    pub(super) fn register_or_immediate(&mut self, value: Value) -> Arg {
        match self.immediate(value) {
            Some(number) => Arg::Imm(number),
            None => Arg::Use(self.reg(value)),
        }
    }

    /// Copies between places that do not overlap.
    pub(super) fn copy_bytes(&mut self, to: Address, from: Address, size: u64) {
        if size > MAX_UNROLLED_COPY {
            let (to, from, count) = (self.lea(to), self.lea(from), self.integer(size as i64));
            let args = [reads(to, RDI), reads(from, RSI), reads(count, RCX)];
            return self.emit_clobbering(Op::CopyBytes, &args, RegSet::of(&[RDI, RSI, RCX]));
        }
        let mut offset = 0;
        while offset < size {
            let bytes = 1 << (size - offset).min(16).ilog2();
            let ty = if bytes == 16 { Type::float(sloyd_ir::FloatFormat::Quad) } else { Type::int(8 * bytes as u32) };
            let piece = self.load_part(ty, from.plus(offset));
            self.store_part(ty, piece, to.plus(offset));
            offset += bytes;
        }
    }

    /// Thirty-two bytes that any tile may use.
    pub(super) fn scratch(&mut self) -> Address {
        let slot = match self.scratch {
            Some(slot) => slot,
            None => self.add_slot(32, Align::from_log2(3), SlotKind::Scalar),
        };
        self.scratch = Some(slot);
        Address::at(Base::Frame(FrameObject::Slot(slot)))
    }

    pub(super) fn align_up(&mut self, address: Address, align: u64) -> VReg {
        let beyond = self.lea(address.plus(align - 1));
        self.alu(Alu::AND, Size::S64, beyond, Arg::Imm(-(align as i64)))
    }

    /// Any `alloca` whose address is not a fixed place in the frame.
    pub(super) fn dynamic_alloca(&mut self, alloca: Inst) -> VReg {
        let function = self.function;
        let Detail::Alloca(ty, align) = function[alloca].detail else { unreachable!("an alloca has its detail") };
        let (size, align) = (self.cx.alloc_size(ty).map_or(0, |size| size.min), align.bytes());
        if align > 1 << 28 {
            return self.refused("an alloca that is aligned to more than 256 MiB");
        }
        let slack = align.saturating_sub(STACK_ALIGN);
        if let Some(size) = self.static_size(alloca) {
            let slot = self.add_slot(size.saturating_add(slack), Align::from_log2(4), SlotKind::Array);
            return self.align_up(Address::at(Base::Frame(FrameObject::Slot(slot))), align);
        }
        let count = self.extended(function.operand(alloca, 0), Size::S64, false);
        let bytes = self.multiply(count, size as i64, Size::S64);
        let top = self.stack_pointer();
        let bottom = self.alu(Alu::SUB, Size::S64, top, Arg::Use(bytes));
        let bottom = if slack > 0 { self.alu(Alu::SUB, Size::S64, bottom, Arg::Imm(slack as i64)) } else { bottom };
        let bottom = self.alu(Alu::AND, Size::S64, bottom, Arg::Imm(-(self.signature.stack_align as i64)));
        if self.tables.needs.probes {
            self.emit_op(Op::ProbeDown, &[Arg::Use(bottom)]);
        } else {
            self.emit(Code::Mov_rm64_r64, &[Arg::Physical(RSP), Arg::Use(bottom)]);
        }
        let start = Address::at(Base::Dynamic);
        if slack > 0 { self.align_up(start, align) } else { self.lea(start) }
    }

    pub(super) fn stack_pointer(&mut self) -> VReg {
        self.compute(Code::Mov_r64_rm64, &[Arg::Physical(RSP)])
    }
}
