//! A function's own side of the calling convention: its frame, its parameters and its returns.

use iced_x86::Code;
use sloyd_codegen::mir::{FrameObject, PReg, RegClass, RegSet, SlotKind, VReg};
use sloyd_codegen::select::{Selector, class_of, parts_of};
use sloyd_codegen::{FramePointer, is_array};
use sloyd_ir::{Align, AttrKind, AttrSet, Detail, Function, Inst, Intrinsic, MdKind, Opcode, TailKind, Type, Value};
use sloyd_transform::is_static_alloca;

use super::X86Selector;
use super::emit::{Address, Arg, reads, writes};
use super::integer::Alu;
use crate::abi::{Argument, Assigner, Convention, INT_ARGUMENTS, Location, VECTOR_ARGUMENTS, is_ymm, result_locations};
use crate::facts::Form;
use crate::frame::{PAGE, STACK_ALIGN};
use crate::inst::{Base, Op, Size};
use crate::registers::{ALL, RAX, xmm};

/// The register save area has the integer registers first, and then 16 bytes for each vector register.
const SAVED_VECTORS: u64 = 8 * INT_ARGUMENTS.len() as u64;

pub struct Signature {
    pub convention: Convention,
    /// Whether it has a `musttail` call, which passes its arguments in the place of the function's own.
    overwrites_arguments: bool,
    arguments: Vec<Argument>,
    /// What the named parameters take.
    pub assigner: Assigner,
    /// The parameter that points to the result, which is also returned.
    pub result_pointer: Option<Value>,
    /// Where that is kept, if a `setjmp` makes registers unsafe.
    result_slot: Option<FrameObject>,
    save_area: Option<FrameObject>,
    /// The registers that may hold unnamed arguments, which a `musttail` call passes on.
    pub forwarded: Vec<(VReg, PReg)>,
    /// The alignment that the stack pointer keeps across dynamic allocas.
    pub stack_align: u64,
}

impl Signature {
    pub fn of(function: Function<'_>) -> Result<Self, String> {
        let (cx, header) = (function.cx, function.header());
        let mut assigner = Assigner::new(function.signature().variadic);
        let (mut arguments, mut result_pointer) = (Vec::new(), None);
        for arg in function.args() {
            let attrs = header.attrs.param(arg.index());
            arguments.push(assigner.assign(cx, function.type_of(arg), [attrs, AttrSet::EMPTY])?);
            if cx.has_attr(attrs, AttrKind::StructRet) {
                result_pointer = Some(arg.into());
            }
        }
        // Only this module calls a local function, and it counts on no more than of any other.
        let convention = match Convention::of(header.convention)? {
            Convention::Cold if function.global().linkage.is_local() => Convention::C,
            convention => convention,
        };
        let (result_slot, save_area, forwarded) = Default::default();
        Ok(Self {
            convention,
            overwrites_arguments: false,
            arguments,
            assigner,
            result_pointer,
            result_slot,
            save_area,
            forwarded,
            stack_align: STACK_ALIGN,
        })
    }
}

pub fn in_frame(object: FrameObject) -> Address {
    Address::at(Base::Frame(object))
}

impl X86Selector<'_> {
    pub(super) fn string_attr(&self, key: &str) -> Option<&[u8]> {
        self.cx.string_attr(self.function.header().attrs.function, key)
    }

    pub(super) fn static_size(&self, alloca: Inst) -> Option<u64> {
        let Detail::Alloca(ty, _) = self.function[alloca].detail else { return None };
        let count = self
            .function
            .as_u64(self.function.operand(alloca, 0))
            .filter(|_| is_static_alloca(self.function, alloca))?;
        Some(self.cx.alloc_size(ty)?.min.saturating_mul(count))
    }

    /// Gives static allocas their slots, and settles all that must be known of the frame before anything is selected.
    pub(super) fn plan_frame(&mut self) {
        let function = self.function;
        let (mut allocas, mut guard) = (Vec::new(), None);
        let mut has_dynamic_allocas = false;
        for inst in function.all_insts() {
            match function[inst].opcode {
                Opcode::Alloca => match self.static_size(inst) {
                    Some(size) => allocas.push((inst, size)),
                    None => has_dynamic_allocas = true,
                },
                Opcode::Call => match function.intrinsic(inst) {
                    Some(Intrinsic::Stackprotector) => guard = function.operand(inst, 1).as_inst(),
                    Some(Intrinsic::Stackrestore) => has_dynamic_allocas = true,
                    None => {
                        self.signature.overwrites_arguments |=
                            function.call(inst).is_some_and(|call| call.info.tail == TailKind::MustTail);
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        for (alloca, size) in allocas {
            let Detail::Alloca(_, align) = function[alloca].detail else { continue };
            if function.is_unused(alloca) && self.optimizes() || has_dynamic_allocas && align.bytes() > STACK_ALIGN {
                continue;
            }
            let kind = match guard {
                Some(guard) if guard == alloca => SlotKind::Guard,
                Some(_) if is_array(function, alloca) => SlotKind::Array,
                _ => SlotKind::Scalar,
            };
            let slot = self.add_slot(size.max(1), align, kind);
            self.place_in_frame(alloca.into(), FrameObject::Slot(slot));
        }
        for arg in function.args() {
            if let Argument::ByValue { offset, .. } = self.signature.arguments[arg.index()] {
                self.place_in_frame(arg.into(), FrameObject::Incoming(offset));
            }
        }
        if has_dynamic_allocas {
            self.signature.stack_align = self.strictest_call_alignment();
        }
        if self.signature.result_pointer.is_some() && self.has_second_returns {
            self.signature.result_slot =
                Some(FrameObject::Slot(self.add_slot(8, Align::from_log2(3), SlotKind::Scalar)));
        }
        if self.signature.overwrites_arguments && function.signature().variadic {
            self.plan_forwarding();
        }
        self.tables.has_debug_info = function.global().attachment(MdKind::DBG).is_some();
        self.tables.marks_branch_targets = self.module_flag("cf-protection-branch").is_some_and(|flag| flag != 0);
        self.tables.marks_entry = !function.has_attr(AttrKind::NoCfCheck);
        let probes = self.string_attr("probe-stack").is_some() && self.string_attr("no-stack-arg-probe").is_none();
        let probe_size =
            self.string_attr("stack-probe-size").and_then(|size| str::from_utf8(size).ok()?.parse::<u64>().ok());
        if probes && probe_size.is_some_and(|size| size < PAGE) {
            self.refuse("stack probes that are less than a page apart");
        }
        if self.string_attr("indirect-tls-seg-refs").is_some() {
            self.refuse("the attribute \"indirect-tls-seg-refs\"");
        }
        let needs = &mut self.tables.needs;
        needs.has_dynamic_allocas = has_dynamic_allocas;
        needs.probes = probes;
        needs.is_naked = function.has_attr(AttrKind::Naked);
        needs.has_red_zone = !function.has_attr(AttrKind::NoRedZone);
        needs.preserved = self.signature.convention.promised();
        needs.uses_ymm = self.signature.assigner.passes_ymm;
    }

    fn strictest_call_alignment(&self) -> u64 {
        let calls = self.function.all_insts().filter_map(|inst| self.function.call(inst));
        let assigners = calls.filter(|call| !call.is_reserved()).filter_map(|call| self.assign_arguments(&call).ok());
        assigners.map(|(assigner, _)| assigner.stack_align).fold(STACK_ALIGN, u64::max)
    }

    fn plan_forwarding(&mut self) {
        let Assigner { gprs, vectors, .. } = self.signature.assigner;
        for register in INT_ARGUMENTS[gprs..].iter().copied().chain([RAX]).chain((vectors..VECTOR_ARGUMENTS).map(xmm)) {
            let reg = self.new_reg(register.class());
            self.signature.forwarded.push((reg, register));
        }
    }

    /// Settles what depends on the instructions.
    pub(super) fn finish_frame(&mut self) {
        let function = self.function;
        let policy = match self.string_attr("frame-pointer") {
            Some(b"all" | b"reserved") => FramePointer::All,
            Some(b"non-leaf" | b"non-leaf-no-reserve") => FramePointer::NonLeaf,
            Some(_) => FramePointer::None,
            None => self.options.frame_pointer.unwrap_or(FramePointer::None),
        };
        let stated_align = self.cx.int_attr(function.header().attrs.function, AttrKind::StackAlignment);
        let is_misaligned = self.string_attr("stackrealign").is_some()
            || self.module_flag("override-stack-alignment").is_some_and(|align| align < STACK_ALIGN);
        let has_avx = self.has(crate::features::Features::AVX);
        let needs = &mut self.tables.needs;
        needs.distrusts_alignment = (is_misaligned || stated_align.is_some()) && !needs.is_naked;
        needs.outgoing_align = needs.outgoing_align.max(stated_align.unwrap_or(0));
        needs.preserves_ymm = has_avx && self.signature.convention == Convention::PreserveAll;
        needs.has_frame_pointer |= policy == FramePointer::All
            || policy == FramePointer::NonLeaf && needs.has_calls
            || needs.has_dynamic_allocas
            || needs.realignment(&self.builder.slots).is_some();
        needs.has_frame_pointer &= !needs.is_naked;
    }

    pub(super) fn receive_arguments(&mut self) {
        let function = self.function;
        let arguments = std::mem::take(&mut self.signature.arguments);
        let mut incoming: Vec<(VReg, PReg)> = self.signature.forwarded.clone();
        let is_saving = self.signature.save_area.is_some();
        let Assigner { gprs, vectors, .. } = self.signature.assigner;
        let unnamed = INT_ARGUMENTS[gprs..].iter().copied().chain((vectors..VECTOR_ARGUMENTS).map(xmm));
        for argument in &arguments {
            let Argument::Parts(parts) = argument else { continue };
            for &(part, location) in parts {
                if let Location::Register(register) = location {
                    incoming.push((self.new_reg_for(part.ty), register));
                }
            }
        }
        if is_saving && self.signature.forwarded.is_empty() {
            incoming.extend(unnamed.clone().map(|register| (self.new_reg(register.class()), register)));
        }
        let definitions: Vec<Arg> = incoming.iter().map(|&(reg, register)| writes(reg, register)).collect();
        self.emit_op(Op::Nothing, &definitions);
        let held_in =
            |register: PReg| incoming.iter().find(|&&(_, taken)| taken == register).expect("it was defined").0;

        if let Some(area) = self.signature.save_area.map(in_frame) {
            for register in unnamed {
                match INT_ARGUMENTS.iter().position(|&other| other == register) {
                    Some(index) => self.store_part(Type::I64, held_in(register), area.plus(8 * index as u64)),
                    None => self.store_bytes(
                        held_in(register),
                        area.plus(SAVED_VECTORS + 16 * register.number() as u64),
                        16,
                    ),
                }
            }
        }
        for (arg, argument) in function.args().zip(&arguments) {
            let Argument::Parts(parts) = argument else { continue };
            let is_extended = self.cx.has_attr(function.header().attrs.param(arg.index()), AttrKind::ZExt);
            let keeps_pointer =
                self.signature.result_slot.filter(|_| self.signature.result_pointer == Some(arg.into()));
            let mut regs = Vec::new();
            for (index, &(part, location)) in parts.iter().enumerate() {
                let is_used = self.is_part_used(arg, index) || keeps_pointer.is_some();
                regs.push(match location {
                    Location::Register(register) if is_used => self.received(part.ty, held_in(register), is_extended),
                    Location::Register(register) => held_in(register),
                    Location::Stack(offset) if is_used => self.stack_argument(part.ty, offset),
                    _ => VReg::INVALID,
                });
            }
            if let Some(slot) = keeps_pointer {
                self.store_part(Type::PTR, regs[0], in_frame(slot));
            }
            self.define(arg.into(), &regs);
        }
    }

    /// A word is loaded again wherever it is needed, and so takes no spill slot.
    fn stack_argument(&mut self, ty: Type, offset: u32) -> VReg {
        let address = in_frame(FrameObject::Incoming(offset));
        let is_word = class_of(ty) == RegClass::Int && matches!(self.bits_of(ty), 32 | 64);
        if is_word && self.optimizes() && !self.signature.overwrites_arguments {
            return self.computed_anywhere(Code::Mov_r32_rm32.sized(Size::of(ty)), address);
        }
        self.load_part(ty, address)
    }

    /// Of an `i1` that is passed with no promise, only the lowest bit counts.
    pub(super) fn received(&mut self, ty: Type, reg: VReg, is_zero_extended: bool) -> VReg {
        debug_assert_eq!(class_of(ty), reg.class());
        if ty == Type::I1 && !is_zero_extended { self.alu(Alu::AND, Size::S32, reg, Arg::Imm(1)) } else { reg }
    }

    pub(super) fn return_from(&mut self, ret: Inst) {
        let (function, cx) = (self.function, self.cx);
        if let Some(call) = function.previous(ret).filter(|&call| self.is_tail_call(call, ret)) {
            self.cover(call);
            return self.tail_call(call);
        }
        let (mut uses, mut stacked, mut passes_ymm) = (Vec::new(), Vec::new(), false);
        if let Some(&value) = function.operands(ret).first() {
            let Some(locations) = result_locations(parts_of(cx, self.type_of(value))) else {
                return self.refuse("a result that does not fit in registers");
            };
            let regs = match locations[..] {
                [(_, Location::X87)] => return self.return_x87(value),
                _ => self.passed(value, [function.header().attrs.result, AttrSet::EMPTY]),
            };
            for ((part, location), reg) in locations.into_iter().zip(regs) {
                passes_ymm |= is_ymm(cx, part.ty);
                match location {
                    Location::Register(register) => uses.push((reg, register)),
                    _ => stacked.push((part.ty, reg)),
                }
            }
        } else if let Some(pointer) = self.signature.result_pointer {
            let reg = match self.signature.result_slot {
                Some(slot) => self.load_part(Type::PTR, in_frame(slot)),
                None => self.regs(pointer)[0],
            };
            uses.push((reg, RAX));
        }
        for (ty, reg) in stacked.into_iter().rev() {
            self.x87_push_reg(ty, reg);
        }
        let results = RegSet::of(&uses.iter().map(|&(_, register)| register).collect::<Vec<_>>());
        self.tables.needs.preserved = self.tables.needs.preserved.difference(results);
        let uses: Vec<Arg> = uses.into_iter().map(|(reg, register)| reads(reg, register)).collect();
        self.emit_op(Op::Return { passes_ymm }, &uses);
    }

    fn return_x87(&mut self, value: Value) {
        match self.type_of(value) {
            ty if ty.is_aggregate() => {
                let reg = self.regs(value)[0];
                self.x87_push_reg(crate::abi::X87, reg);
            }
            _ => self.x87_push(value),
        }
        self.emit_op(Op::Return { passes_ymm: false }, &[]);
    }

    /// `llvm.va_start`
    pub(super) fn start_variadic(&mut self, list: Value) {
        let size = SAVED_VECTORS + 16 * VECTOR_ARGUMENTS as u64;
        let area = match self.signature.save_area {
            Some(area) => area,
            None => FrameObject::Slot(self.add_slot(size, Align::from_log2(4), SlotKind::Scalar)),
        };
        self.signature.save_area = Some(area);
        let Assigner { gprs, vectors, stack_size, .. } = self.signature.assigner;
        let list = self.address(list);
        self.store_integer(Size::S32, Arg::Imm(8 * gprs as i64), list);
        self.store_integer(Size::S32, Arg::Imm(SAVED_VECTORS as i64 + 16 * vectors as i64), list.plus(4));
        for (offset, object) in [(8, FrameObject::Incoming(stack_size as u32)), (16, area)] {
            let pointer = self.lea(in_frame(object));
            self.store_part(Type::PTR, pointer, list.plus(offset));
        }
    }

    /// `va_arg` of a scalar or a vector, with no branch: both places are computed, and one is chosen.
    pub(super) fn next_variadic(&mut self, inst: Inst) {
        let (ty, list) = (self.function[inst].ty, self.address(self.function.operand(inst, 0)));
        let size = self.cx.alloc_size(ty).map_or(0, |size| size.min).next_multiple_of(8);
        if ty.is_aggregate() || !size.is_power_of_two() || size > 32 {
            return self.refuse_inst(inst);
        }
        let (counter, end, step) = match class_of(ty) {
            sloyd_codegen::mir::RegClass::Int => (list, SAVED_VECTORS, size),
            _ => (list.plus(4), SAVED_VECTORS + 16 * VECTOR_ARGUMENTS as u64, 16),
        };
        let overflow = self.load_part(Type::PTR, list.plus(8));
        let mut place = self.align_up(Address::at(Base::Register(overflow)), size);
        let mut next_overflow = self.lea(Address::at(Base::Register(place)).plus(size));
        if ty != crate::abi::X87 && size <= 16 {
            let (offset, area) = (self.load_part(Type::I32, counter), self.load_part(Type::PTR, list.plus(16)));
            let saved = self.lea(Address { index: Some(offset), ..Address::at(Base::Register(area)) });
            let next_offset = self.lea(Address::at(Base::Register(offset)).plus(step));
            self.emit(Code::Cmp_rm32_imm32, &[Arg::Use(next_offset), Arg::Imm(end as i64)]);
            let fits = crate::inst::Cond::Be;
            place = self.move_if(fits, Size::S64, saved, place);
            next_overflow = self.move_if(fits, Size::S64, overflow, next_overflow);
            let offset = self.move_if(fits, Size::S32, next_offset, offset);
            self.store_part(Type::I32, offset, counter);
        }
        self.store_part(Type::PTR, next_overflow, list.plus(8));
        let place = Address::at(Base::Register(place));
        let regs: Vec<VReg> =
            parts_of(self.cx, ty).iter().map(|part| self.load_part(part.ty, place.plus(part.offset))).collect();
        self.define(inst.into(), &regs);
    }

    /// `llvm.eh.unwind.init`
    pub(super) fn save_all_registers(&mut self) {
        self.tables.needs.always_saved = ALL.intersection(Convention::C.promised());
    }
}
