//! Addressing modes: chains of `getelementptr` as base, scaled index and displacement, and the addresses of globals.

use iced_x86::{Code, Mnemonic};
use sloyd_analysis::{Pointers, Step};
use sloyd_codegen::compiled::Referent;
use sloyd_codegen::mir::VReg;
use sloyd_ir::{CodeModel, Const, ConstKind, Flags, GlobalId, Inst, Intrinsic, MdKind, Opcode, TlsModel, Type, Value};
use smallvec::SmallVec;

use super::X86Selector;
use super::emit::{Address, Arg, writes};
use crate::abi::Convention;
use crate::inst::{Base, Op, Reference, Segment, Size};
use crate::registers::{ALL, RAX};

/// Displacements stay below this, which leaves room for a slot's offset and for the parts of an object.
const MAX_DISPLACEMENT: i64 = 1 << 28;
/// The small code model keeps this much free above the last symbol.
const MAX_SYMBOL_OFFSET: i64 = 1 << 24;
/// How many `getelementptr`s one address takes in, and how many users of each are looked at.
const MAX_CHAIN: usize = 6;

/// A pointer plus scaled integers plus a constant. The arithmetic wraps, as the processor's does.
#[derive(Clone)]
struct Sum {
    base: Value,
    terms: SmallVec<[(Value, i64); 2]>,
    offset: i64,
}

fn is_scale(factor: i64) -> bool {
    matches!(factor, 1 | 2 | 4 | 8)
}

impl X86Selector<'_> {
    pub(super) fn symbol(&mut self, referent: Referent, reference: Reference) -> Address {
        let symbols = &mut self.tables.symbols;
        let index = *self.symbols.entry((referent, reference)).or_insert_with_key(|&symbol| {
            symbols.push(symbol);
            symbols.len() as u32 - 1
        });
        Address::at(Base::Symbol(index))
    }

    /// The address that a load or a store names.
    pub(super) fn address(&mut self, pointer: Value) -> Address {
        let sum = self.absorb(Sum { base: pointer, terms: SmallVec::new(), offset: 0 });
        let mut address = self.address_of_sum(sum, true);
        match self.type_of(pointer).address_space() {
            Some(256) => address.segment = Segment::Gs,
            Some(257) => address.segment = Segment::Fs,
            Some(space @ 270..=272) => self.refuse(format!("a pointer into address space {space}")),
            _ => {}
        }
        address
    }

    pub(super) fn element_address(&mut self, gep: Inst) -> VReg {
        let sum = self.with_gep(&Sum { base: gep.into(), terms: SmallVec::new(), offset: 0 }, gep);
        let Some(sum) = sum else { return self.refused_inst(gep) };
        let sum = self.absorb(sum);
        if let (&[(index, factor)], 0) = (&sum.terms[..], sum.offset)
            && !is_scale(factor)
            && self.function.as_op(sum.base, Opcode::Load).is_some_and(|_| self.function.operand(gep, 0) == sum.base)
            && self.function[gep].ty == Type::PTR
            && let Some(base) = self.in_memory(Code::Add_r64_rm64, sum.base)
        {
            let index = self.extended(index, Size::S64, true);
            let distance = self.multiply(index, factor, Size::S64);
            return self.modify(Code::Add_r64_rm64, distance, &[Arg::Mem(base)]);
        }
        let address = self.address_of_sum(sum, false);
        self.lea(address)
    }

    /// The sum with its base, which is `gep`, taken apart.
    fn with_gep(&self, sum: &Sum, gep: Inst) -> Option<Sum> {
        let function = self.function;
        let parts = function.as_gep(gep.into()).filter(|_| function[gep].ty.is_ptr())?;
        let mut sum = Sum { base: parts.base, ..sum.clone() };
        for (index, step) in function.steps(&parts) {
            match step {
                Step::Field(bytes) => sum.offset = sum.offset.wrapping_add(bytes as i64),
                Step::Stride(bytes) => self.add_term(&mut sum, index, bytes as i64),
                Step::Scalable(_) => return None,
            }
        }
        Some(sum)
    }

    fn add_term(&self, sum: &mut Sum, mut index: Value, mut factor: i64) {
        let function = self.function;
        for _ in 0..MAX_CHAIN {
            let Some(inst) = index.as_inst().filter(|&inst| function[inst].ty == Type::I64) else { break };
            let &[left, right] = function.operands(inst) else { break };
            let Some(number) = self.number(right).filter(|_| self.optimizes() && self.is_only_addressing(inst)) else {
                break;
            };
            let is_disjoint = function[inst].flags.contains(Flags::DISJOINT);
            match function[inst].opcode {
                Opcode::Add => sum.offset = sum.offset.wrapping_add(number.wrapping_mul(factor)),
                Opcode::Or if is_disjoint => sum.offset = sum.offset.wrapping_add(number.wrapping_mul(factor)),
                Opcode::Shl if (0..4).contains(&number) && is_scale(factor.wrapping_shl(number as u32)) => {
                    factor <<= number
                }
                _ => break,
            }
            index = left;
        }
        match self.number(index) {
            Some(number) => sum.offset = sum.offset.wrapping_add(number.wrapping_mul(factor)),
            None if factor != 0 => sum.terms.push((index, factor)),
            None => {}
        }
    }

    /// Whether all users of an instruction could take it into their addresses, so that it need never be computed.
    fn is_only_addressing(&self, inst: Inst) -> bool {
        let function = self.function;
        let addresses = |(count, user): (usize, Inst)| match function[user].opcode {
            _ if count > 2 * MAX_CHAIN => false,
            Opcode::Load | Opcode::GetElementPtr => true,
            Opcode::Store => function.operand(user, 0) != inst,
            _ => false,
        };
        self.is_nearby(inst) && function.users(inst).enumerate().all(addresses)
    }

    /// Takes in the `getelementptr`s under the base, while one addressing mode can hold them.
    fn absorb(&self, mut sum: Sum) -> Sum {
        let function = self.function;
        for _ in 0..MAX_CHAIN {
            let Some(gep) = function.as_op(sum.base, Opcode::GetElementPtr) else { break };
            let Some(longer) =
                self.with_gep(&sum, gep).filter(|longer| longer.offset.unsigned_abs() < MAX_DISPLACEMENT as u64)
            else {
                break;
            };
            let is_worthwhile = match longer.terms[sum.terms.len()..] {
                // The step of an induction variable would keep the old value live beside the new.
                [] => {
                    let is_step = function.as_op(longer.base, Opcode::Phi).is_some()
                        && function.users(gep).take(MAX_CHAIN).any(|user| function[user].opcode == Opcode::Phi);
                    !is_step && (self.optimizes() || self.is_nearby(gep))
                }
                [(index, factor)] if sum.terms.is_empty() => {
                    // Outside a loop, the address of a global might be made again for each access.
                    let is_base_kept = !longer.base.is_const() || self.is_static() || self.is_in_loop();
                    let is_free = is_scale(factor) && self.type_of(index) == Type::I64 && is_base_kept;
                    self.is_only_addressing(gep)
                        && (is_free || function.has_one_use(gep) && function.has_one_use(self.first_of(gep)))
                }
                _ => false,
            };
            if !is_worthwhile {
                break;
            }
            sum = longer;
        }
        sum
    }

    /// The only user of `gep` if that is another, whose own users would then each repeat the work; or else `gep`.
    fn first_of(&self, gep: Inst) -> Inst {
        let function = self.function;
        let user = function.users(gep).next().filter(|&user| user != self.root);
        user.filter(|&user| function[user].opcode == Opcode::GetElementPtr).unwrap_or(gep)
    }

    /// Only an address that `is_accessed` may have a segment.
    fn address_of_sum(&mut self, sum: Sum, is_accessed: bool) -> Address {
        let mut address = self.base_address(sum.base, is_accessed);
        for (index, factor) in sum.terms {
            let index = self.extended(index, Size::S64, true);
            let scale = [8, 4, 2, 1].into_iter().find(|scale| factor % scale == 0).unwrap_or(1);
            let (index, scale) = match factor {
                _ if is_scale(factor) => (index, factor),
                _ if matches!(factor / scale, 3 | 5 | 9) => (self.multiply(index, factor / scale, Size::S64), scale),
                _ => (self.multiply(index, factor, Size::S64), 1),
            };
            address = self.with_index(address, index, scale as u8);
        }
        self.displace(address, sum.offset)
    }

    pub(super) fn with_index(&mut self, mut address: Address, index: VReg, scale: u8) -> Address {
        if let Base::Symbol(symbol) = address.base
            && let (referent, Reference::Relative) = self.tables.symbols[symbol as usize]
            && self.is_static()
        {
            address.base = self.symbol(referent, Reference::Absolute).base;
        }
        let is_relative =
            matches!(address.base, Base::Symbol(symbol) if self.tables.symbols[symbol as usize].1.is_relative());
        if is_relative || address.index.is_some() {
            address = Address::at(Base::Register(self.lea(address)));
        }
        Address { index: Some(index), scale, ..address }
    }

    fn displace(&mut self, mut address: Address, offset: i64) -> Address {
        let total = offset.wrapping_add(address.displacement.into());
        let limit = if matches!(address.base, Base::Symbol(_)) { MAX_SYMBOL_OFFSET } else { MAX_DISPLACEMENT };
        if total.unsigned_abs() < limit as u64 {
            address.displacement = total as i32;
            return address;
        }
        let offset = self.integer(offset);
        if address.base == Base::None && address.index.is_none() {
            return Address { base: Base::Register(offset), ..address };
        }
        self.with_index(address, offset, 1)
    }

    fn base_address(&mut self, base: Value, is_accessed: bool) -> Address {
        let function = self.function;
        if let Some(object) = self.frame_object(base) {
            return Address::at(Base::Frame(object));
        }
        if let Some(constant) = base.as_const() {
            return self.constant_address(constant);
        }
        if let Some(call) = base
            .as_inst()
            .filter(|&call| is_accessed && function.intrinsic(call) == Some(Intrinsic::ThreadlocalAddress))
            && let Some(variable) = function.operand(call, 0).as_const().and_then(|operand| self.cx.as_global(operand))
            && self.tls_model(variable) == Some(TlsModel::LocalExec)
        {
            return self.global_address(variable);
        }
        Address::at(Base::Register(self.local_reg(base)))
    }

    /// An address as a value.
    pub(super) fn lea(&mut self, address: Address) -> VReg {
        if address.segment == Segment::Gs {
            return self.refused("a long copy from address space 256");
        }
        if address.segment == Segment::Fs {
            let offset = self.lea(Address { segment: Segment::None, ..address });
            return self.modify(Code::Add_r64_rm64, offset, &[Arg::Mem(thread_block(0))]);
        }
        match (address.base, address.index, address.displacement) {
            (Base::Register(reg), None, 0) => reg,
            (Base::None, None, number) => self.integer(number.into()),
            (Base::Frame(_) | Base::Symbol(_), None, _) => self.computed_anywhere(Code::Lea_r64_m, address),
            _ => self.compute(Code::Lea_r64_m, &[Arg::Mem(address)]),
        }
    }

    /// A constant pointer or integer that is known only once the program is linked.
    pub(super) fn constant_address(&mut self, mut constant: Const) -> Address {
        let (cx, mut offset) = (self.cx, 0_i64);
        let base = loop {
            if let Some(number) = self.number(constant.into()) {
                let bits = self.bits_of(cx.const_type(constant));
                offset = offset.wrapping_add(if bits < 64 { number & ((1 << bits) - 1) } else { number });
                break Address::at(Base::None);
            }
            match cx.const_kind(constant) {
                ConstKind::Global(id) | ConstKind::NoCfi(id) => break self.global_address(id),
                ConstKind::DsoLocalEquivalent(id) => break self.symbol(Referent::Global(id), Reference::Call),
                ConstKind::BlockAddress(id, token) => {
                    break self.symbol(Referent::Block(id, token), Reference::Relative);
                }
                ConstKind::Undef | ConstKind::Poison => break Address::at(Base::None),
                ConstKind::Expr(expression) => {
                    let step = match expression.opcode {
                        Opcode::GetElementPtr => self.constant_step(constant),
                        Opcode::Add => self.number(expression.operands[1].into()),
                        Opcode::IntToPtr | Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::AddrSpaceCast => Some(0),
                        _ => None,
                    };
                    constant = expression.operands[0];
                    let is_whole = self.bits_of(cx.const_type(constant)) == 64 || cx.as_int(constant).is_some();
                    let Some(step) = step.filter(|_| is_whole) else {
                        break Address::at(Base::Register(self.refused(format!("a constant `{}`", expression.opcode))));
                    };
                    offset = offset.wrapping_add(step);
                }
                _ => break Address::at(Base::Register(self.refused("a constant that is no address"))),
            }
        };
        self.displace(base, offset)
    }

    fn constant_step(&self, gep: Const) -> Option<i64> {
        let function = self.function;
        let mut offset = 0_i64;
        for (index, step) in function.steps(&function.as_gep(gep.into())?) {
            offset = offset.wrapping_add(match step {
                Step::Field(bytes) => bytes as i64,
                Step::Stride(bytes) => function.as_int(index)?.sext(64).to_i64()?.wrapping_mul(bytes as i64),
                Step::Scalable(_) => return None,
            });
        }
        Some(offset)
    }

    /// The quickest model that the variable's own and the kind of output allow.
    fn tls_model(&self, id: GlobalId) -> Option<TlsModel> {
        let global = self.cx.global(id);
        let stated = global.thread_local?;
        let is_library = !self.is_static() && self.module_flag("PIE Level").unwrap_or(0) == 0;
        Some(stated.max(match (is_library, self.options.is_dso_local(global)) {
            (true, false) => TlsModel::GeneralDynamic,
            (true, true) => TlsModel::LocalDynamic,
            (false, false) => TlsModel::InitialExec,
            (false, true) => TlsModel::LocalExec,
        }))
    }

    fn global_address(&mut self, id: GlobalId) -> Address {
        let (global, referent) = (self.cx.global(id), Referent::Global(id));
        let is_large = global.as_variable().is_some_and(|variable| variable.code_model == Some(CodeModel::Large));
        if is_large || global.attachment(MdKind::ABSOLUTE_SYMBOL).is_some() {
            let name = String::from_utf8_lossy(self.cx.global_name(id));
            self.refuse(format!("the address of @{name}, which is outside the small code model"));
        }
        let base = match self.tls_model(id) {
            None if self.options.is_dso_local(global) && !self.may_be_null(id) => {
                return self.symbol(referent, Reference::Relative);
            }
            None => {
                let entry = self.symbol(referent, Reference::GotLoad);
                self.computed_anywhere(Code::Mov_r64_rm64, entry)
            }
            Some(TlsModel::LocalExec) => {
                return Address { segment: Segment::Fs, ..self.symbol(referent, Reference::LocalExec) };
            }
            Some(TlsModel::InitialExec) => {
                let thread = self.compute(Code::Mov_r64_rm64, &[Arg::Mem(thread_block(0))]);
                let entry = self.symbol(referent, Reference::InitialExec);
                self.modify(Code::Add_r64_rm64, thread, &[Arg::Mem(entry)])
            }
            Some(TlsModel::LocalDynamic) => {
                let module = self.tls_call(referent, Reference::LocalDynamic);
                return Address { index: Some(module), ..self.symbol(referent, Reference::ModuleOffset) };
            }
            Some(TlsModel::GeneralDynamic) => self.tls_call(referent, Reference::GeneralDynamic),
        };
        Address::at(Base::Register(base))
    }

    /// Position-independent code cannot reach address zero by a distance.
    fn may_be_null(&self, id: GlobalId) -> bool {
        self.cx.global(id).linkage == sloyd_ir::Linkage::ExternWeak && !self.is_static()
    }

    fn tls_call(&mut self, referent: Referent, reference: Reference) -> VReg {
        self.tables.needs.has_calls = true;
        let (argument, result) = (self.symbol(referent, reference), self.new_gpr());
        let clobbers = ALL.difference(Convention::C.relied_on()).without(RAX);
        self.emit_clobbering(Op::TlsCall, &[Arg::Mem(argument), writes(result, RAX)], clobbers);
        // The x87 stack must be empty at a call.
        self.hoist_last(
            |inst| matches!(inst.op, Op::Plain(code) if matches!(code.mnemonic(), Mnemonic::Fld | Mnemonic::Fild)),
        );
        result
    }
}

/// A word of the thread control block, whose first holds its own address.
pub fn thread_block(offset: i32) -> Address {
    Address { segment: Segment::Fs, displacement: offset, ..Address::at(Base::None) }
}
