//! The state of selection: which registers values have, which are used, and the instructions so far, last first.

use rustc_hash::FxHashMap;
use sloyd_analysis::{Analyses, Effects};
use sloyd_ir::{Align, AttrKind, Block, DomTree, Function, Inst, Md, Opcode, Record, Type, Value, ValueKind};
use smallvec::SmallVec;

use super::parts::{class_of, is_single, part_count, parts_of};
use crate::mir::{
    BlockId, FrameObject, MachineBlock, MachineInst, Operand, RegClass, RegSet, SlotKind, StackSlot, VReg, VRegData,
};

pub type Regs = SmallVec<[VReg; 4]>;

pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct RegData {
    pub data: VRegData,
    is_used: bool,
    /// The number of the register that it stands for, or `NONE`.
    pub alias: u32,
}

#[derive(Clone, Copy)]
struct InstState {
    /// The number of the first of its registers, which are consecutive, or `NONE`.
    first_reg: u32,
    /// Two instructions with the same epoch are in one block, and nothing between them writes to memory.
    epoch: u32,
    /// The stack slot of a static `alloca`, or `NONE`.
    slot: u32,
    is_covered: bool,
}

/// What [`Builder::close_edge`] needs to go on with the terminator.
pub struct OpenEdge<I> {
    pending: Vec<MachineInst<I>>,
}

pub struct Builder<'a, I> {
    pub function: Function<'a>,
    pub(super) dominators: &'a DomTree,
    /// None at `-O0`.
    pub analyses: Option<&'a Analyses>,
    pub is_strict: bool,
    pub has_second_returns: bool,
    /// The block and the instruction that are being selected.
    pub block: Block,
    pub root: Inst,
    location: Md,
    refusal: Option<String>,

    states: Vec<InstState>,
    arg_regs: Vec<u32>,
    arg_objects: Vec<Option<FrameObject>>,
    pub(super) regs: Vec<RegData>,
    pub(super) constants: Vec<I>,
    /// The size of the widest vector register that the function may use.
    pub vector_bytes: u8,
    epoch: u32,

    /// Those of the current IR instruction, in order.
    pending: Vec<MachineInst<I>>,
    pub(super) reversed: Vec<MachineInst<I>>,
    pub(super) operands: Vec<Operand>,
    /// The IR's blocks under their own numbers, and then those of edges. Instructions are ranges of `reversed`.
    pub(super) blocks: Vec<MachineBlock>,
    pub(super) block_values: Vec<VReg>,
    /// The machine block that is being filled.
    current: usize,
    /// Where the current IR block starts in `reversed`, once its terminator is there.
    block_start: Option<u32>,
    /// The probability of going from the current block to each other.
    shares: FxHashMap<Block, f32>,
    /// Each record, with the length that `reversed` had when it was met.
    pub(super) records: Vec<(u32, Record)>,

    pub slots: Vec<StackSlot>,
    pub jump_tables: Vec<Vec<BlockId>>,
    /// The blocks of the edges that an `indirectbr` takes, by their targets.
    pub computed_edges: Vec<(Block, BlockId)>,
}

impl<'a, I> Builder<'a, I> {
    pub fn new(function: Function<'a>, analyses: &'a Analyses, optimizes: bool) -> Self {
        let state = InstState { first_reg: NONE, epoch: 0, slot: NONE, is_covered: false };
        let entry = function.entry();
        let size = function.inst_slots();
        Self {
            function,
            dominators: analyses.dominators(&function),
            analyses: optimizes.then_some(analyses),
            is_strict: function.has_attr(AttrKind::StrictFP),
            has_second_returns: function.has_second_returns(),
            block: entry,
            root: function.first_inst(entry).expect("a block has a terminator"),
            location: Md::NULL,
            refusal: None,
            states: vec![state; size],
            arg_regs: vec![NONE; function.args().len()],
            arg_objects: vec![None; function.args().len()],
            regs: Vec::with_capacity(2 * size),
            constants: Vec::new(),
            vector_bytes: 16,
            epoch: 0,
            pending: Vec::new(),
            reversed: Vec::with_capacity(size + size / 2),
            operands: Vec::with_capacity(3 * size),
            blocks: vec![MachineBlock::default(); function.block_slots()],
            block_values: Vec::new(),
            current: 0,
            block_start: None,
            shares: FxHashMap::default(),
            records: Vec::new(),
            slots: Vec::new(),
            jump_tables: Vec::new(),
            computed_edges: Vec::new(),
        }
    }

    /// Notes what cannot be compiled. Selection ends after this instruction.
    #[cold]
    pub fn refuse(&mut self, what: impl Into<String>) {
        self.refusal.get_or_insert_with(|| what.into());
    }

    /// The same, with a register that stands in for the result.
    #[cold]
    pub fn refused(&mut self, what: impl Into<String>) -> VReg {
        self.refuse(what);
        self.new_reg(RegClass::Int)
    }

    pub fn operands(&self, inst: Inst) -> &'a [Value] {
        self.function.body.operands(inst)
    }

    pub fn new_reg(&mut self, class: RegClass) -> VReg {
        self.new_reg_of(class, if class == RegClass::Int { 8 } else { 16 })
    }

    /// A register of which only so many bytes matter. The rest must be garbage, or zeros that a copy of that size makes too.
    pub fn new_reg_of(&mut self, class: RegClass, bytes: u8) -> VReg {
        self.regs.push(RegData { data: VRegData { class, bytes, constant: None }, is_used: false, alias: NONE });
        VReg::new(self.regs.len() - 1, class)
    }

    /// A register for a value that takes one.
    pub fn new_reg_for(&mut self, ty: Type) -> VReg {
        let bytes = match ty.int_width() {
            Some(..=32) => 4,
            _ if ty.is_int() || ty.is_ptr() => 8,
            _ if ty.is_float() => 16,
            // A mask is as wide as whatever made it.
            _ if self.function.cx.scalar_type(ty) == Type::I1 => self.vector_bytes,
            _ => self.function.cx.store_size(ty).map_or(16, |size| size.min.clamp(16, 32) as u8),
        };
        self.new_reg_of(class_of(ty), bytes)
    }

    /// A register that the allocator fills by this instruction, wherever it is needed.
    pub fn new_constant(&mut self, payload: I, class: RegClass, bytes: u8) -> VReg {
        let reg = self.new_reg_of(class, bytes);
        self.regs[reg.index()].data.constant = Some(self.constants.len() as u32);
        self.constants.push(payload);
        reg
    }

    pub fn bytes_of(&self, reg: VReg) -> u8 {
        self.regs[reg.index()].data.bytes
    }

    pub(super) fn first_reg(&self, value: Value) -> u32 {
        match value.kind() {
            ValueKind::Inst(inst) => self.states[inst.index()].first_reg,
            ValueKind::Arg(arg) => self.arg_regs[arg.index()],
            _ => NONE,
        }
    }

    #[cold]
    fn add_parts(&mut self, ty: Type) {
        for part in parts_of(self.function.cx, ty) {
            self.new_reg_for(part.ty);
        }
    }

    fn assigned_regs(&mut self, value: Value) -> usize {
        let known = self.first_reg(value);
        if known != NONE {
            return known as usize;
        }
        let (first, ty) = (self.regs.len(), self.function.type_of(value));
        if is_single(ty) {
            self.new_reg_for(ty);
        } else {
            self.add_parts(ty);
        }
        match value.kind() {
            ValueKind::Inst(inst) => self.states[inst.index()].first_reg = first as u32,
            ValueKind::Arg(arg) => self.arg_regs[arg.index()] = first as u32,
            _ => unreachable!("only instructions and parameters have registers"),
        }
        first
    }

    /// The register of an instruction or a parameter that takes one.
    pub fn local_reg(&mut self, value: Value) -> VReg {
        let first = self.assigned_regs(value);
        VReg::new(first, self.regs[first].data.class)
    }

    pub fn local_regs(&mut self, value: Value) -> Regs {
        let first = self.assigned_regs(value);
        let count = part_count(self.function.cx, self.function.type_of(value));
        (first..first + count).map(|number| VReg::new(number, self.regs[number].data.class)).collect()
    }

    /// Says which registers hold an instruction's result or a parameter. An invalid one stands for an unused part.
    pub fn define(&mut self, value: Value, regs: &[VReg]) {
        if self.refusal.is_some() {
            return;
        }
        let first = self.assigned_regs(value);
        for (number, &reg) in (first..).zip(regs) {
            if reg == VReg::INVALID {
                continue;
            }
            debug_assert_eq!(self.regs[number].data.class, reg.class());
            self.regs[number].alias = reg.index() as u32;
            if self.regs[number].is_used {
                self.mark_used(reg);
            }
        }
    }

    fn mark_used(&mut self, reg: VReg) {
        let mut number = reg.index() as u32;
        while number != NONE {
            let data = &mut self.regs[number as usize];
            data.is_used = true;
            number = data.alias;
        }
    }

    /// Whether anything selected so far reads this part of a value.
    pub fn is_part_used(&self, value: impl Into<Value>, part: usize) -> bool {
        let first = self.first_reg(value.into());
        first != NONE && self.regs[first as usize + part].is_used
    }

    pub fn is_used(&self, value: impl Into<Value>) -> bool {
        let value = value.into();
        if self.first_reg(value) == NONE {
            return false;
        }
        (0..part_count(self.function.cx, self.function.type_of(value))).any(|part| self.is_part_used(value, part))
    }

    /// Says that a later instruction's tile has done all the work of this one, its effects too.
    pub fn cover(&mut self, inst: Inst) {
        self.states[inst.index()].is_covered = true;
    }

    pub(super) fn is_covered(&self, inst: Inst) -> bool {
        self.states[inst.index()].is_covered
    }

    /// Whether an earlier instruction could as well run where the current one does, as far as memory goes.
    pub fn can_sink(&self, inst: Inst) -> bool {
        self.share_epoch(inst, self.root)
    }

    /// Whether nothing writes to memory between two instructions, of which the second is in the current block.
    pub fn share_epoch(&self, first: Inst, second: Inst) -> bool {
        self.states[first.index()].epoch == self.states[second.index()].epoch
    }

    /// The load that `value` is, if the current instruction may read that memory itself.
    pub fn foldable_load(&self, value: Value) -> Option<Inst> {
        let function = self.function;
        let load = function.as_op(value, Opcode::Load)?;
        (self.can_sink(load) && function.has_one_use(load) && function.is_simple_access(load)).then_some(load)
    }

    /// Whether repeating an instruction here keeps its operands live in no loop that they were not live in.
    pub fn is_nearby(&self, inst: Inst) -> bool {
        let home = self.function.block_of(inst);
        if home == self.block {
            return true;
        }
        let Some(analyses) = self.analyses else { return false };
        let loops = analyses.loops(&self.function);
        loops.innermost(home) == loops.innermost(self.block)
    }

    pub fn is_in_loop(&self) -> bool {
        self.analyses.is_some_and(|analyses| analyses.loops(&self.function).innermost(self.block).is_some())
    }

    pub fn add_slot(&mut self, size: u64, align: Align, kind: SlotKind) -> u32 {
        self.slots.push(StackSlot { size, align, kind });
        self.slots.len() as u32 - 1
    }

    /// From now on, a static `alloca` or a `byval` parameter has no register.
    pub fn place_in_frame(&mut self, value: Value, object: FrameObject) {
        match (value.kind(), object) {
            (ValueKind::Inst(alloca), FrameObject::Slot(slot)) => self.states[alloca.index()].slot = slot,
            (ValueKind::Arg(arg), _) => self.arg_objects[arg.index()] = Some(object),
            _ => unreachable!("nothing else lies in the frame"),
        }
    }

    pub fn frame_object(&self, value: Value) -> Option<FrameObject> {
        if let Some(inst) = value.as_inst() {
            let slot = self.states[inst.index()].slot;
            return (slot != NONE).then_some(FrameObject::Slot(slot));
        }
        self.arg_objects[value.as_arg()?.index()]
    }

    /// Appends a machine instruction to the tile.
    pub fn push(&mut self, payload: I, operands: &[Operand], clobbers: RegSet) {
        let start = self.operands.len() as u32;
        for &operand in operands {
            if !operand.is_def {
                self.mark_used(operand.reg);
            }
        }
        self.operands.extend_from_slice(operands);
        let operands = start..self.operands.len() as u32;
        self.pending.push(MachineInst { payload, operands, clobbers, location: self.location });
    }

    /// Moves the tile's last instruction, which must read no register, before the first one that is picked.
    pub fn hoist_last(&mut self, is_picked: impl Fn(&I) -> bool) {
        if let Some(first) = self.pending.iter().position(|inst| is_picked(&inst.payload)) {
            self.pending[first..].rotate_right(1);
        }
    }

    /// The last instruction of the tile.
    pub fn last_pushed(&mut self) -> &mut MachineInst<I> {
        self.pending.last_mut().expect("one was pushed")
    }

    pub(super) fn start_block(&mut self, block: Block) {
        let function = self.function;
        self.block = block;
        self.current = block.index();
        self.block_start = None;
        self.shares.clear();
        self.blocks[block.index()].frequency = match self.analyses {
            Some(analyses) => analyses.frequencies(function).of(block) as f32,
            None => 1.0,
        };
        self.epoch += 1;
        for inst in function.insts(block) {
            self.states[inst.index()].epoch = self.epoch;
            // Any call ends an epoch, so that no address is kept live across one for the sake of a load.
            let ends_epoch = match function[inst].opcode {
                Opcode::Call => function.intrinsic(inst).is_none() || function.may_write_memory(inst),
                Opcode::Load => !function.is_simple_access(inst),
                Opcode::Store | Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw | Opcode::VaArg => true,
                _ => false,
            };
            if ends_epoch {
                self.epoch += 1;
                let is_plain_store = function[inst].opcode == Opcode::Store && function.is_simple_access(inst);
                self.blocks[block.index()].may_synchronize |= !is_plain_store;
            }
        }
    }

    pub(super) fn start_inst(&mut self, inst: Inst) {
        self.root = inst;
        self.location = self.function.location(inst);
    }

    /// From now on, the tile has the debug location of an instruction that it covers.
    pub fn take_location(&mut self, inst: Inst) {
        self.location = self.function.location(inst);
    }

    pub(super) fn start_entry(&mut self) {
        self.location = Md::NULL;
    }

    pub(super) fn finish_inst(&mut self) -> Result<(), String> {
        if let Some(refusal) = self.refusal.take() {
            return Err(refusal);
        }
        self.block_start.get_or_insert(self.reversed.len() as u32);
        self.reversed.extend(self.pending.drain(..).rev());
        Ok(())
    }

    pub(super) fn note_records(&mut self, inst: Inst) {
        if !self.function.has_records() {
            return;
        }
        let (start, position) = (self.records.len(), self.reversed.len() as u32);
        self.records.extend(self.function.records(inst).map(|record| (position, record)));
        self.records[start..].reverse();
    }

    pub(super) fn finish_block(&mut self) {
        let function = self.function;
        let first_param = self.block_values.len() as u32;
        for inst in function.insts(self.block) {
            let is_param = match function[inst].opcode {
                Opcode::Phi => !function.is_unused(inst),
                Opcode::LandingPad => true,
                _ => break,
            };
            if is_param {
                let regs = self.local_regs(inst.into());
                self.block_values.extend(regs);
            }
        }
        let block = &mut self.blocks[self.block.index()];
        block.params = first_param..self.block_values.len() as u32;
        block.insts = self.block_start.expect("the terminator was selected")..self.reversed.len() as u32;
    }

    pub(super) fn add_successor(&mut self, target: Block) -> BlockId {
        let id = BlockId::new(target.index());
        self.blocks[self.current].successors.push(id);
        id
    }

    pub(super) fn pass_to(&mut self, target: Block, arguments: &[VReg]) {
        self.add_successor(target);
        let start = self.block_values.len() as u32;
        for &argument in arguments {
            self.mark_used(argument);
        }
        self.block_values.extend_from_slice(arguments);
        self.blocks[self.current].arguments = start..self.block_values.len() as u32;
    }

    /// The probability that the current block goes to `target`.
    fn share(&mut self, target: Block) -> f32 {
        let Some(analyses) = self.analyses else { return 1.0 };
        if self.shares.is_empty() {
            let probabilities = analyses.probabilities(self.function).of(self.block);
            for (successor, &probability) in self.function.successors(self.block).zip(probabilities) {
                *self.shares.entry(successor).or_default() += probability as f32;
            }
        }
        self.shares[&target]
    }

    pub(super) fn open_edge(&mut self, target: Block) -> OpenEdge<I> {
        let frequency = self.blocks[self.current].frequency * self.share(target);
        let id = self.blocks.len();
        self.blocks[self.current].successors.push(BlockId::new(id));
        self.blocks.push(MachineBlock { frequency, is_edge: true, ..MachineBlock::default() });
        self.current = id;
        OpenEdge { pending: std::mem::take(&mut self.pending) }
    }

    pub(super) fn close_edge(&mut self, outer: OpenEdge<I>) -> BlockId {
        let (id, start) = (self.current, self.reversed.len() as u32);
        self.reversed.extend(self.pending.drain(..).rev());
        self.blocks[id].insts = start..self.reversed.len() as u32;
        self.pending = outer.pending;
        self.current = self.block.index();
        BlockId::new(id)
    }

    pub fn mark_indirect_target(&mut self, block: BlockId) {
        self.blocks[block.index()].is_indirect_target = true;
    }
}
