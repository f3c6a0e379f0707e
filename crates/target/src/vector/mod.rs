//! The vector unit that a function may use: its registers, and what operations on them cost.
//!
//! Costs are reciprocal throughputs, in units of a simple instruction. A vector that is wider than a register is split, and
//! an operation that the processor lacks is done lane by lane, so every question has an answer. One lane is a scalar.

mod costs;
mod memory;
mod processors;
mod table;

use sloyd_ir::{FloatFormat, Type};

pub use costs::{Operation, SecondOperand};
pub use memory::Shuffle;

/// The instruction sets that have a column in the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Isa {
    Sse2,
    Sse42,
    Avx2,
    Avx512,
    Neon,
}

#[derive(Clone, Copy, Debug)]
pub struct VectorUnit {
    isa: Isa,
    integer_bits: u32,
    /// Wider than `integer_bits` on a processor that has AVX and lacks AVX2.
    float_bits: u32,
    pointer_bits: u32,
    has_fma: bool,
    pub registers: u32,
}

impl VectorUnit {
    /// Whether its registers can hold lanes of this type.
    pub fn holds(&self, element: Type) -> bool {
        matches!(element.int_width(), Some(1 | 8 | 16 | 32 | 64))
            || matches!(element.float_format(), Some(FloatFormat::Single | FloatFormat::Double))
            || element.address_space() == Some(0)
    }

    /// The bits that a lane takes. A truth value takes those of what was compared, for which this is a guess.
    pub fn lane_bits(&self, element: Type) -> u32 {
        match (element.int_width(), element.float_format()) {
            (Some(1), _) if self.isa == Isa::Avx512 => 8,
            (Some(1), _) => 16,
            (Some(width), _) => width,
            (_, Some(format)) => format.bits(),
            _ => self.pointer_bits,
        }
    }

    /// How many lanes fill a register of the preferred width.
    pub fn lanes_per_register(&self, element: Type) -> u32 {
        let bits = if element.is_float() { self.float_bits } else { self.integer_bits };
        (bits / self.lane_bits(element)).max(1)
    }

    /// How many registers a vector takes.
    pub fn parts(&self, element: Type, lanes: u32) -> u32 {
        lanes.div_ceil(self.lanes_per_register(element))
    }

    /// Whether `llvm.fmuladd` rounds only once.
    pub fn has_fma(&self) -> bool {
        self.has_fma
    }

    /// How many registers of each value it pays to have in flight in a loop.
    pub fn max_interleave(&self) -> u32 {
        if self.float_bits > 128 { 4 } else { 2 }
    }

    /// Whether the vector reaches into the second 128 bits of a register, which most shuffles cannot.
    fn crosses_halves(&self, element: Type, lanes: u32) -> bool {
        lanes.min(self.lanes_per_register(element)) * self.lane_bits(element) > 128
    }

    fn has_byte_shuffle(&self) -> bool {
        self.isa != Isa::Sse2
    }
}
