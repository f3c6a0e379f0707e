//! Machine IR: a processor's instructions over virtual registers, in SSA form with block parameters.
//!
//! It is flat and is built once. What an instruction does is its payload `I`, which only the processor's crate reads;
//! here it is a list of operands with their constraints. No edge is critical, and only a block with one successor
//! passes arguments.

use std::hash::Hash;
use std::ops::Range;

use sloyd_ir::{Align, BlockToken, Const, Graph, GraphNode, Md, RecordKind};
use smallvec::SmallVec;

pub use crate::registers::{Constraint, Operand, PReg, RegClass, RegSet, VReg};

/// What the parts that know no processor ask of an instruction.
pub trait Payload: Clone + Eq + Hash {
    /// Whether it calls, or touches the frame or the stack pointer.
    fn needs_frame(&self) -> bool;

    /// Whether it may access memory at an address that a register holds.
    fn follows_pointer(&self) -> bool;

    fn traits(&self) -> Traits;

    /// How many of the low bits of its first operand, an integer result, may be set; given the same of all its operands.
    fn significant_bits(&self, operands: &[u8]) -> u8;

    /// If it only extends or masks its one input, how many significant bits that may have and come out the same.
    fn unchanged_bits(&self) -> Option<u8>;
}

#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// Whether its result depends on its register operands and the flags alone, and it does nothing else but set the flags.
    pub is_pure: bool,
    pub reads_flags: bool,
    pub writes_flags: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);

impl BlockId {
    pub const INVALID: Self = Self(u32::MAX);

    pub const fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct VRegData {
    pub class: RegClass,
    /// How much of a register a copy must take.
    pub bytes: u8,
    /// An index into [`MachineFunction::constants`], for a register that no instruction defines.
    pub constant: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct MachineInst<I> {
    pub payload: I,
    pub operands: Range<u32>,
    /// What it overwrites besides its results.
    pub clobbers: RegSet,
    pub location: Md,
}

#[derive(Clone, Debug, Default)]
pub struct MachineBlock {
    /// The last is its terminator.
    pub insts: Range<u32>,
    pub successors: SmallVec<[BlockId; 2]>,
    /// In the order of the blocks.
    pub predecessors: SmallVec<[BlockId; 2]>,
    /// Parts of [`MachineFunction::block_values`]: its parameters, and what it passes to its successor.
    pub params: Range<u32>,
    pub arguments: Range<u32>,
    /// How often it runs for one run of the function.
    pub frequency: f32,
    /// Whether it stands for an edge of the IR, and not for a block.
    pub is_edge: bool,
    /// Whether the unwinder or a computed jump comes here.
    pub is_indirect_target: bool,
    /// Whether it has an effect besides plain stores, by which it may wait for another thread or a signal handler.
    pub may_synchronize: bool,
}

/// An object in the frame.
#[derive(Clone, Copy, Debug)]
pub struct StackSlot {
    pub size: u64,
    pub align: Align,
    pub kind: SlotKind,
}

/// In order of address, so that an array that overflows meets the guard before any scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SlotKind {
    Scalar,
    Array,
    Guard,
}

/// An address that is known relative to the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FrameObject {
    Slot(u32),
    /// So many bytes into the arguments that the caller has put on the stack.
    Incoming(u32),
}

/// A debug record, which stands before an instruction.
#[derive(Clone, Debug)]
pub struct MachineRecord {
    pub before: u32,
    pub kind: RecordKind,
    pub variable: Md,
    pub expression: Md,
    pub location: Md,
    pub operands: SmallVec<[RecordOperand; 1]>,
}

#[derive(Clone, Copy, Debug)]
pub enum RecordOperand {
    /// With the value's width in bits.
    Register(VReg, u32),
    Pair(VReg, VReg),
    Const(Const),
    Address(FrameObject),
    Unavailable,
}

/// The entry is the first block. Blocks are in a reverse postorder that keeps each loop together, and their
/// instructions in the same order.
#[derive(Clone, Debug)]
pub struct MachineFunction<I> {
    pub blocks: Vec<MachineBlock>,
    pub insts: Vec<MachineInst<I>>,
    pub operands: Vec<Operand>,
    pub block_values: Vec<VReg>,
    pub vregs: Vec<VRegData>,
    /// Instructions with one operand, their result, that give the same value wherever they run.
    pub constants: Vec<I>,
    /// The most bytes that a value of each class has.
    pub widest: [u8; 2],
    pub slots: Vec<StackSlot>,
    pub jump_tables: Vec<Vec<BlockId>>,
    pub block_addresses: Vec<(BlockToken, BlockId)>,
    /// In the order of the instructions.
    pub records: Vec<MachineRecord>,
    /// Whether it makes a call like `setjmp`. No value is live across one, and it must stay so.
    pub has_second_returns: bool,
}

/// The part of a pool that a range of 32-bit positions names.
pub(crate) fn part<'a, T>(pool: &'a [T], range: &Range<u32>) -> &'a [T] {
    &pool[range.start as usize..range.end as usize]
}

impl MachineBlock {
    /// Whether the edges into it may need moves.
    pub fn is_join(&self) -> bool {
        self.predecessors.len() > 1 || !self.params.is_empty()
    }
}

impl GraphNode for BlockId {
    fn slot(self) -> usize {
        self.index()
    }

    fn from_slot(slot: usize) -> Self {
        Self::new(slot)
    }
}

impl<I> Graph for MachineFunction<I> {
    type Node = BlockId;

    fn node_slots(&self) -> usize {
        self.blocks.len()
    }

    fn root(&self) -> BlockId {
        BlockId(0)
    }

    fn succs(&self, node: BlockId) -> impl Iterator<Item = BlockId> {
        self.blocks[node.index()].successors.iter().copied()
    }

    fn preds(&self, node: BlockId) -> impl Iterator<Item = BlockId> {
        self.blocks[node.index()].predecessors.iter().copied()
    }
}

impl<I> MachineFunction<I> {
    pub fn all_vregs(&self) -> impl Iterator<Item = VReg> {
        self.vregs.iter().enumerate().map(|(index, data)| VReg::new(index, data.class))
    }

    pub fn is_constant(&self, reg: VReg) -> bool {
        self.vregs[reg.index()].constant.is_some()
    }

    /// The instruction that makes a constant.
    pub fn payload_of(&self, constant: VReg) -> &I {
        &self.constants[self.vregs[constant.index()].constant.expect("it is a constant") as usize]
    }

    pub fn bytes(&self, reg: VReg) -> u8 {
        self.vregs[reg.index()].bytes
    }

    pub fn widest(&self, class: RegClass) -> u8 {
        self.widest[class as usize]
    }

    /// What its debug records name, some of it more than once.
    pub fn described_values(&self) -> Vec<VReg> {
        let mut described = Vec::new();
        for operand in self.records.iter().flat_map(|record| &record.operands) {
            match *operand {
                RecordOperand::Register(reg, _) => described.push(reg),
                RecordOperand::Pair(low, high) => described.extend([low, high]),
                _ => {}
            }
        }
        described
    }

    pub fn operands_of(&self, inst: &MachineInst<I>) -> &[Operand] {
        part(&self.operands, &inst.operands)
    }

    pub fn insts_of(&self, block: &MachineBlock) -> &[MachineInst<I>] {
        part(&self.insts, &block.insts)
    }

    pub fn params_of(&self, block: &MachineBlock) -> &[VReg] {
        part(&self.block_values, &block.params)
    }

    pub fn arguments_of(&self, block: &MachineBlock) -> &[VReg] {
        part(&self.block_values, &block.arguments)
    }
}
