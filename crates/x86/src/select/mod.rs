//! Instruction selection for x86-64: the tiles that cover legal IR.
//!
//! The bits of a register above its value's type are garbage, and an `i1` is a byte of 0 or 1. An `x86_fp80` lies in the
//! low ten bytes of a vector register, and is on the x87 stack only within a tile.
//!
//! A tile gets its operands first and sets the flags last, since computing an address may change them.

mod address;
mod assembly;
mod atomics;
mod calls;
mod compare;
mod constants;
mod control;
mod emit;
mod entry;
mod float;
mod integer;
mod integer_casts;
mod integer_intrinsics;
mod intrinsics;
mod masks;
mod memory;
mod pairs;
mod processor_intrinsics;
mod shuffle;
mod updates;
mod vector;
mod vector_casts;
mod x87;

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use sloyd_analysis::Analyses;
use sloyd_codegen::compiled::{Actions, Exceptions, PoolConstant};
use sloyd_codegen::mir::{MachineFunction, VReg};
use sloyd_codegen::select::{Builder, I128, Regs, Selector, is_single};
use sloyd_codegen::{Options, RelocationModel};
use sloyd_ir::{Const, Context, Function, Inst, OpClass, Opcode, Type, Value};

use crate::abi::X87;
use crate::assembly_operands::Statement;
use crate::features::Features;
use crate::frame::Needs;
use crate::inst::{self, Op, Symbol};

/// What selection leaves for the encoder, besides the instructions.
#[derive(Default)]
pub struct Tables {
    pub symbols: Vec<Symbol>,
    pub constants: Vec<PoolConstant>,
    pub assembly: Vec<Statement>,
    pub exceptions: Exceptions,
    pub needs: Needs,
    pub has_debug_info: bool,
    /// Whether the targets of indirect branches start with `endbr64`, and whether the entry is one.
    pub marks_branch_targets: bool,
    pub marks_entry: bool,
}

struct X86Selector<'a> {
    builder: Builder<'a, inst::Inst>,
    cx: &'a Context,
    options: &'a Options,
    features: Features,
    /// Whether functions that may be in a library are called through the GOT, as `-fno-plt` asks.
    avoids_plt: bool,
    tables: Tables,
    signature: entry::Signature,
    symbols: FxHashMap<Symbol, u32>,
    constants: FxHashMap<inst::Inst, VReg>,
    pool: FxHashMap<PoolConstant, u32>,
    type_ids: FxHashMap<Const, u32>,
    actions: FxHashMap<Actions, u32>,
    /// A slot through which values change their kind of register.
    scratch: Option<u32>,
    /// Divisions yet to be selected, each with the register that wants its other result.
    partners: Vec<(Inst, VReg)>,
}

impl<'a> Deref for X86Selector<'a> {
    type Target = Builder<'a, inst::Inst>;

    fn deref(&self) -> &Self::Target {
        &self.builder
    }
}

impl DerefMut for X86Selector<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

pub fn select<'a>(
    function: Function<'a>,
    analyses: &'a Analyses,
    features: Features,
    options: &'a Options,
    optimizes: bool,
) -> Result<(MachineFunction<inst::Inst>, Tables), String> {
    let mut selector = X86Selector {
        builder: Builder::new(function, analyses, optimizes),
        cx: function.cx,
        options,
        features,
        avoids_plt: function.cx.module_flag("RtLibUseGOT").is_some(),
        tables: Tables::default(),
        signature: entry::Signature::of(function)?,
        symbols: FxHashMap::default(),
        constants: FxHashMap::default(),
        pool: FxHashMap::default(),
        type_ids: FxHashMap::default(),
        actions: FxHashMap::default(),
        scratch: None,
        partners: Vec::new(),
    };
    selector.vector_bytes = if features.contains(Features::AVX) { 32 } else { 16 };
    selector.plan_frame();
    selector.select_function()?;
    selector.finish_frame();
    Ok((selector.builder.finish(), selector.tables))
}

impl<'a> Selector<'a> for X86Selector<'a> {
    type Inst = inst::Inst;

    const JUMP: inst::Inst = inst::Inst::bare(Op::Jump);
    const NOTHING: inst::Inst = inst::Inst::bare(Op::Nothing);

    fn select_entry(&mut self) {
        self.receive_arguments();
    }

    fn select(&mut self, inst: Inst) {
        let function = self.function;
        let (opcode, ty) = (function[inst].opcode, function[inst].ty);
        let result = match opcode {
            Opcode::Load => return self.load(inst),
            Opcode::Store => return self.store(inst),
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => return self.any_call(inst),
            Opcode::Select if !function.type_of(function.operand(inst, 0)).is_vector() => return self.choose(inst),
            Opcode::Freeze => return self.freeze(inst),
            Opcode::Fence => return self.fence(inst),
            Opcode::VaArg => return self.next_variadic(inst),
            Opcode::CmpXchg => return self.compare_exchange(inst),
            Opcode::AtomicRmw => return self.read_modify_write(inst),
            _ if opcode.is_terminator() => return self.terminator(inst),
            _ if ty == I128 => return self.pair_operation(inst),
            Opcode::GetElementPtr => self.element_address(inst),
            Opcode::Alloca => self.dynamic_alloca(inst),
            Opcode::BitCast => self.bit_cast(function.operand(inst, 0), ty),
            Opcode::ExtractElement => self.extract_element(inst),
            _ if ty.is_vector() => self.vector_operation(inst),
            Opcode::ICmp | Opcode::FCmp => self.materialize_condition(inst),
            _ if ty == X87 => self.x87_result(inst),
            Opcode::FpToSi => self.float_to_int(inst),
            _ if ty.is_float() => self.float_operation(inst),
            _ if opcode.class() == OpClass::IntBinary => self.integer_operation(inst),
            _ if opcode.is_cast() => self.integer_cast(inst),
            _ => self.refused_inst(inst),
        };
        self.define(inst.into(), &[result]);
    }

    fn regs(&mut self, value: Value) -> Regs {
        if is_single(self.type_of(value)) {
            return Regs::from_elem(self.reg(value), 1);
        }
        match value.as_const() {
            Some(constant) => self.constant_parts(constant),
            None => self.local_regs(value),
        }
    }
}

impl X86Selector<'_> {
    /// The register of an operand that takes one.
    fn reg(&mut self, value: Value) -> VReg {
        if let Some(constant) = value.as_const() {
            return self.constant(constant);
        }
        if let Some(object) = self.frame_object(value) {
            return self.lea(inst::Address::at(inst::Base::Frame(object)));
        }
        self.local_reg(value)
    }

    fn type_of(&self, value: impl Into<Value>) -> Type {
        self.function.type_of(value)
    }

    fn name_of(&self, ty: Type) -> String {
        sloyd_text::type_to_string(self.cx, ty)
    }

    fn bits_of(&self, ty: Type) -> u32 {
        self.cx.bit_size(ty).map_or(0, |size| size.min as u32)
    }

    fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    fn optimizes(&self) -> bool {
        self.analyses.is_some()
    }

    fn is_static(&self) -> bool {
        self.options.relocation_model == RelocationModel::Static
    }

    /// An instruction that only this one uses, and that may be computed here.
    fn foldable(&self, value: Value, opcode: Opcode) -> Option<Inst> {
        let inst = self.function.as_op(value, opcode)?;
        (self.function.has_one_use(inst) && self.is_nearby(inst)).then_some(inst)
    }

    fn module_flag(&self, key: &str) -> Option<u64> {
        self.cx.md_int(self.cx.module_flag(key)?).map(|number| number.low_u64())
    }

    #[cold]
    fn refuse_inst(&mut self, inst: Inst) {
        self.refused_inst(inst);
    }

    #[cold]
    fn refused_inst(&mut self, inst: Inst) -> VReg {
        let function = self.function;
        let operands: Vec<String> =
            function.operands(inst).iter().map(|&operand| self.name_of(function.type_of(operand))).collect();
        let what = format!(
            "`{}` of ({}) giving {}",
            function[inst].opcode,
            operands.join(", "),
            self.name_of(function[inst].ty)
        );
        self.refused(what)
    }
}
