//! Stripping casts and offsets off a pointer, as LLVM's `stripPointerCasts` and its kin do. The library exports these.

use rustc_hash::FxHashSet;
use sloyd_ir::{AttrKind, Block, Flags, Function, GlobalKind, Opcode, Value};

use crate::{Gep, Pointers, fits_signed};

/// What is looked through. Each takes in bit casts, all-zero indices and calls that return an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strip {
    /// Nothing more, so the pointer keeps its address space.
    SameRepresentation,
    /// Casts between address spaces too, as all the following do.
    Casts,
    /// Aliases that the linker cannot replace.
    CastsAndAliases,
    /// Changes of the invariant group, and phis with one operand.
    ForAliasAnalysis,
    /// An `inbounds` `getelementptr` whose indices are constants.
    InBoundsConstantOffsets,
    /// Any `inbounds` `getelementptr`.
    InBoundsOffsets,
}

pub trait Origins: Copy {
    fn strip(self, pointer: Value, strip: Strip) -> Value;
    /// The pointer from which constant steps lead to this one, and their sum in bytes. Each step must have `required`.
    fn strip_constant_offsets(self, pointer: Value, required: Flags) -> (Value, i64);
    /// How many bytes `pointer` lies after `other`, if that is a constant.
    fn offset_from(self, pointer: Value, other: Value) -> Option<i64>;

    /// What a value of `block` is on the edge from `predecessor`: itself, unless it is one of the block's phis.
    fn translate_phi(self, value: Value, block: Block, predecessor: Block) -> Option<Value>;
}

fn step(function: Function<'_>, pointer: Value, strip: Strip) -> Option<Value> {
    let cx = function.cx;
    if let Some(Gep { flags, base, indices, .. }) = function.as_gep(pointer) {
        let is_zero = |index: &Value| index.as_const().is_some_and(|index| cx.is_zero(index));
        let is_stripped = match strip {
            _ if indices.iter().all(is_zero) => true,
            Strip::InBoundsOffsets => flags.contains(Flags::INBOUNDS),
            Strip::InBoundsConstantOffsets => {
                flags.contains(Flags::INBOUNDS) && indices.iter().all(|&index| function.as_int(index).is_some())
            }
            _ => false,
        };
        return if is_stripped { Some(base) } else { None };
    }
    if let Some(source) = function.without_cast(pointer) {
        let is_call = pointer.as_inst().is_some_and(|inst| function[inst].opcode.is_call());
        let is_stripped = if is_call { strip == Strip::ForAliasAnalysis } else { strip != Strip::SameRepresentation };
        return if is_stripped { Some(source) } else { None };
    }
    let Some(inst) = pointer.as_inst() else {
        return if strip == Strip::CastsAndAliases { aliasee(function, pointer) } else { None };
    };
    match (function[inst].opcode, function.operands(inst)) {
        (Opcode::BitCast, &[source]) => Some(source),
        (Opcode::Phi, &[only]) if strip == Strip::ForAliasAnalysis => Some(only),
        _ => {
            let call = function.call(inst)?;
            (0..call.args.len())
                .find(|&index| call.has_param_attr(index, AttrKind::Returned))
                .map(|index| call.args[index])
        }
    }
}

fn aliasee(function: Function<'_>, pointer: Value) -> Option<Value> {
    let global = function.cx.global(function.cx.as_global(pointer.as_const()?)?);
    match global.kind {
        GlobalKind::Alias(target) if !function.cx.is_interposable(global) => Some(target.into()),
        _ => None,
    }
}

/// The sum of two offsets from a pointer, unless it wraps.
fn add_offsets(function: Function<'_>, pointer: Value, a: i64, b: i64) -> Option<i64> {
    let width = function.cx.layout().pointer(function.type_of(pointer).address_space()?).index_bits;
    a.checked_add(b).filter(|&sum| fits_signed(sum, width))
}

impl Origins for Function<'_> {
    fn strip(self, mut pointer: Value, strip: Strip) -> Value {
        // Unreachable code can hold a cycle.
        let mut seen = FxHashSet::default();
        while self.type_of(pointer).is_ptr()
            && let Some(source) =
                step(self, pointer, strip).filter(|&source| self.type_of(source).is_ptr() && seen.insert(source))
        {
            pointer = source;
        }
        pointer
    }

    fn strip_constant_offsets(self, mut pointer: Value, required: Flags) -> (Value, i64) {
        let mut sum = 0;
        let mut seen = FxHashSet::default();
        loop {
            pointer = self.strip(pointer, Strip::SameRepresentation);
            let gep = self.as_gep(pointer).filter(|gep| gep.flags.contains(required));
            let stepped =
                gep.and_then(|gep| Some((gep.base, add_offsets(self, pointer, sum, self.constant_offset(&gep)?)?)));
            match stepped.or_else(|| Some((aliasee(self, pointer)?, sum))) {
                Some(next) if seen.insert(pointer) => (pointer, sum) = next,
                _ => return (pointer, sum),
            }
        }
    }

    fn offset_from(self, pointer: Value, other: Value) -> Option<i64> {
        let [(a, a_offset), (b, b_offset)] =
            [pointer, other].map(|end| self.strip_constant_offsets(end, Flags::empty()));
        let outer = add_offsets(self, pointer, a_offset, b_offset.checked_neg()?)?;
        if a == b {
            return Some(outer);
        }
        // Indices that both have cancel, whatever they are.
        let (mut a, mut b) = (self.as_gep(a)?, self.as_gep(b)?);
        if (a.base, a.source) != (b.base, b.source) {
            return None;
        }
        for (a, b) in
            a.indices.iter_mut().zip(&mut b.indices).take_while(|(a, b)| a == b).filter(|(a, _)| !a.is_const())
        {
            *a = self.cx.zero(self.type_of(*a)).into();
            *b = *a;
        }
        let inner = self.constant_offset(&a)?.checked_sub(self.constant_offset(&b)?)?;
        add_offsets(self, pointer, outer, inner)
    }

    fn translate_phi(self, value: Value, block: Block, predecessor: Block) -> Option<Value> {
        match self.as_op(value, Opcode::Phi).filter(|&phi| self.block_of(phi) == block) {
            Some(phi) => self.incoming_from(phi, predecessor),
            None => Some(value),
        }
    }
}
