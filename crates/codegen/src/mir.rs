//! Machine IR: a processor's instructions over virtual registers, in SSA form with block parameters.
//!
//! It is flat and is built once. What an instruction does is its payload `I`, which only the processor's crate reads;
//! here it is a list of operands with their constraints. No edge is critical, and only a block with one successor
//! passes arguments.

use std::ops::Range;

pub use regalloc2::{Block as BlockId, Operand, OperandConstraint, OperandKind, OperandPos, PReg, RegClass, VReg};
use sloyd_ir::{Align, BlockToken, Const, Md, RecordKind};
use smallvec::SmallVec;

/// A set of physical registers, of which each class has at most 32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(u64);

impl RegSet {
    pub const EMPTY: Self = Self(0);

    const fn bit(register: PReg) -> u64 {
        1 << (register.class() as usize * 32 + register.hw_enc())
    }

    pub const fn of(registers: &[PReg]) -> Self {
        let (mut bits, mut index) = (0, 0);
        while index < registers.len() {
            bits |= Self::bit(registers[index]);
            index += 1;
        }
        Self(bits)
    }

    pub const fn of_class(class: RegClass, count: u32) -> Self {
        Self(((1 << count) - 1) << (class as usize * 32))
    }

    pub const fn contains(self, register: PReg) -> bool {
        self.0 & Self::bit(register) != 0
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn with(self, register: PReg) -> Self {
        Self(self.0 | Self::bit(register))
    }

    pub const fn without(self, register: PReg) -> Self {
        Self(self.0 & !Self::bit(register))
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn difference(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(mut self) -> impl Iterator<Item = PReg> {
        std::iter::from_fn(move || {
            if self.0 == 0 {
                return None;
            }
            let bit = self.0.trailing_zeros() as usize;
            self.0 &= self.0 - 1;
            Some(PReg::new(bit % 32, if bit < 32 { RegClass::Int } else { RegClass::Float }))
        })
    }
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    pub vreg_count: usize,
    pub slots: Vec<StackSlot>,
    pub jump_tables: Vec<Vec<BlockId>>,
    pub block_addresses: Vec<(BlockToken, BlockId)>,
    /// In the order of the instructions.
    pub records: Vec<MachineRecord>,
}

/// The part of a pool that a range of 32-bit positions names.
pub(crate) fn part<'a, T>(pool: &'a [T], range: &Range<u32>) -> &'a [T] {
    &pool[range.start as usize..range.end as usize]
}

impl<I> MachineFunction<I> {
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
