//! Legalization: rewriting a function, in IR, into the types and operations that instruction selection takes.
//!
//! # Legal types
//!
//! - `i1`, `i8`, `i16`, `i32`, `i64`, `i128`, pointers, `float`, `double` and `x86_fp80`.
//! - `half`, `bfloat` and `fp128`, which are only moved: loaded, stored, passed, chosen and bit cast to and from integers.
//! - Vectors of `i8` to `i64`, `float` or `double`, whose lanes are a power of two, at least two, and together no wider
//!   than [`Legality::vector_bits`]. A narrow one lies in the low part of a register.
//! - Aggregates of these.
//! - Masks. A `<N x i1>` is made only by a comparison or by `trunc nsw`, and is held as lanes of 0 or -1 in the shape of
//!   its operand. Its users need that same shape: `sext`, `select`, the masked accesses, and a `bitcast` to `iN` that
//!   only a `zext` to `i32` uses.
//!
//! # Legal operations
//!
//! | type | besides `phi`, `select`, `freeze`, `load`, `store`, calls and `ret` |
//! |---|---|
//! | `i1` | `and`, `or`, `xor`, `icmp eq` and `ne`, casts to and from integers |
//! | `i8` to `i64` | All binary instructions, `icmp`, `switch`, casts to and from integers, `*.with.overflow`, rotations |
//! | `i32`, `i64` | Also `ctlz`, `cttz`, `bswap`, `fshl`, `fshr`, and `sitofp` and `fptosi` with the three computed float types |
//! | `i128` | Binary instructions but division, `icmp`, casts to and from integers |
//! | pointers | `icmp`, scalar `getelementptr` with indices of `i8` to `i64`, casts to and from `i64` and each other |
//! | computed floats | Arithmetic but `frem`, `fcmp`, `constrained.fcmps`, `fpext`, `fptrunc`, `fabs`, `sqrt`; and but for `x86_fp80`, `copysign` |
//! | integer vectors | `add`, `sub`, `mul`, bitwise operations, shifts by a splat constant or a splat shuffle, `icmp`, `zext`, `sext`, `trunc` |
//! | float vectors | As for scalars, less `constrained.fcmps`; `sitofp` and `fptosi` with lanes of `i32` |
//! | all vectors | `shufflevector`, `extractelement` and `insertelement` at a constant index, `bitcast` to and from another legal type |
//! | aggregates | `extractvalue`, `insertvalue` |
//! | atomics | `fence`. On aligned integers and pointers up to 64 bits: `load`, `store`, `cmpxchg`, and `atomicrmw` with `xchg`, `add`, `sub`, or if it is unused `and`, `or`, `xor` |
//!
//! [`Legality`] adds to these, and names intrinsics of its own for some idioms of vectorized code.
//! Calls of the processor's own intrinsics, inline assembly, `va_arg`, and intrinsics that speak
//! of the machine (its stack, frames, registers, traps, threads and float environment) stay for the selector to judge.
//! A constant operand has a legal type, and no expression in it that is not an address plus an offset.
//!
//! # Method
//!
//! One scan finds the illegal instructions, and most functions end there. Each that it found is then built again with a
//! builder that takes any operation at any type and emits only legal instructions: what the processor lacks, it says in
//! terms of other operations, which it builds in the same way. A value of an illegal type exists only in the builder,
//! as the legal values that hold its parts. So each instruction is visited once, and nothing illegal is ever made.

mod bitcast;
mod build;
mod calls;
mod driver;
mod floats;
mod flow;
mod forms;
mod instructions;
mod integers;
mod intrinsics;
mod legal;
mod memory;
mod signatures;
mod value;
mod vectors;

use sloyd_ir::{Editor, Intrinsic, Opcode, Type};

/// What a processor has beyond the operations that all have.
pub trait Legality {
    /// The width of the widest vector register: 128 or 256.
    fn vector_bits(&self) -> u32;

    /// Whether it has an instruction that is not always legal, from one legal type to another: a shift of each lane by
    /// its own amount, a conversion between `half` and `float`, or on `i128`, `cmpxchg` and an atomic `load` and `store`.
    fn has_instruction(&self, opcode: Opcode, from: Type, to: Type) -> bool;

    /// Whether it has an intrinsic that is not always legal, on this legal type.
    fn has_intrinsic(&self, intrinsic: Intrinsic, ty: Type) -> bool;

    /// Whether a result that is made of these legal types, none an aggregate, comes back in registers.
    fn returns_in_registers(&self, parts: &[Type]) -> bool;

    /// The name of its own intrinsic for an operation on two vectors of this type, which fill a register.
    fn vector_intrinsic(&self, op: VectorOp, ty: Type) -> Option<&'static str>;
}

/// An operation on two vectors of integers for which IR has no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorOp {
    /// The upper half of each product.
    HighProduct { is_signed: bool },
    /// Half of each unsigned sum, rounded up.
    RoundedAverage,
    /// The signed lanes of the first and then of the second, saturated to half their width.
    Pack { is_signed: bool },
    /// Signed products, added in pairs of neighbours into lanes of twice the width.
    SumOfProducts,
    /// The absolute differences of unsigned bytes, added in groups of eight into lanes of `i64`.
    SumOfDifferences,
}

/// Makes a function legal, or names what cannot be made so.
///
/// Parameters and results of illegal types are cut up as LLVM passes them, in calls and in the function itself. So
/// afterwards its body and [header](sloyd_ir::Function::header) tell its signature, and its global's type does not.
pub fn legalize(editor: &mut Editor<'_>, legality: &dyn Legality) -> Result<(), String> {
    driver::run(editor, legality)
}
