//! An address as a linear sum: `base + offset + Σ scale × variable`, through chains of `getelementptr`.
//!
//! The sum always holds modulo the size of the address space. A constant leaves an extension only if the arithmetic
//! inside does not wrap: `sext(i + 1)` is `sext(i) + 1` given `nsw`.

use sloyd_ir::{Flags, Function, GlobalKind, Opcode, Value};

use crate::{Gep, Inspect, Pointers, Step};

const MAX_STEPS: usize = 8;
const MAX_INDEX_DEPTH: u32 = 4;
const MAX_TERMS: usize = 4;

/// A variable of the sum. One that is as wide as an index counts as sign-extended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Term {
    pub variable: Value,
    pub is_signed: bool,
    pub scale: i64,
}

#[derive(Clone, Copy)]
pub(super) struct LinearAddress {
    pub base: Value,
    pub offset: i64,
    terms: [Term; MAX_TERMS],
    term_count: u8,
    /// Whether the sum also holds for unbounded integers.
    pub is_exact: bool,
}

impl LinearAddress {
    pub fn of(function: Function<'_>, pointer: Value) -> Self {
        let unused = Term { variable: pointer, is_signed: true, scale: 0 };
        let mut address = Self { base: pointer, offset: 0, terms: [unused; MAX_TERMS], term_count: 0, is_exact: true };
        let Some(width) = index_width(function, pointer) else { return address };
        for _ in 0..MAX_STEPS {
            if let Some(gep) = function.as_gep(address.base) {
                let Some(next) = address.with_step(function, &gep, width) else { break };
                address = next;
            } else {
                let Some(base) = same_address(function, address.base) else { break };
                address.base = base;
            }
        }
        address
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms[..self.term_count.into()]
    }

    /// Its own base, with the offset and the terms of `other` added `factor` times. None if that has too many terms.
    pub fn plus(mut self, other: &Self, factor: i64) -> Option<Self> {
        self.is_exact &= other.is_exact;
        self.add_constant(other.offset, factor);
        for &term in other.terms() {
            let scale = self.product(term.scale, factor);
            self.add_term(Term { scale, ..term })?;
        }
        Some(self)
    }

    pub fn add_constant(&mut self, constant: i64, scale: i64) {
        let bytes = self.product(constant, scale);
        let (sum, has_wrapped) = self.offset.overflowing_add(bytes);
        self.offset = sum;
        self.is_exact &= !has_wrapped;
    }

    fn product(&mut self, a: i64, b: i64) -> i64 {
        let (product, has_wrapped) = a.overflowing_mul(b);
        self.is_exact &= !has_wrapped;
        product
    }

    fn add_term(&mut self, term: Term) -> Option<()> {
        let is_like = |known: &Term| (known.variable, known.is_signed) == (term.variable, term.is_signed);
        let position = match self.terms().iter().position(is_like) {
            Some(position) => position,
            None => {
                *self.terms.get_mut(usize::from(self.term_count))? = Term { scale: 0, ..term };
                self.term_count += 1;
                usize::from(self.term_count) - 1
            }
        };
        let (scale, has_wrapped) = self.terms[position].scale.overflowing_add(term.scale);
        self.terms[position].scale = scale;
        self.is_exact &= !has_wrapped;
        if scale == 0 {
            self.term_count -= 1;
            self.terms[position] = self.terms[usize::from(self.term_count)];
        }
        Some(())
    }

    fn with_step(mut self, function: Function<'_>, gep: &Gep, width: u32) -> Option<Self> {
        self.base = gep.base;
        self.is_exact &= gep.flags.contains(Flags::NUSW);
        for (index, step) in function.steps(gep) {
            match step {
                Step::Field(bytes) => self.add_constant(bytes.try_into().ok()?, 1),
                Step::Stride(stride) if function.type_of(index).int_width()? <= width => {
                    let term = Term { variable: index, is_signed: true, scale: stride.try_into().ok()? };
                    self.add_index(function, term, width, 0)?;
                }
                _ if function.is_zero(index) => {}
                _ => return None,
            }
        }
        Some(self)
    }

    fn add_index(&mut self, function: Function<'_>, index: Term, width: u32, depth: u32) -> Option<()> {
        let Term { variable, is_signed, scale } = index;
        let number = |value: Value| {
            let int = function.as_int(value)?;
            if is_signed { int.to_i64() } else { int.to_u64()?.try_into().ok() }
        };
        if let Some(constant) = number(variable) {
            self.add_constant(constant, scale);
            return Some(());
        }
        let Some(inst) = variable.as_inst() else { return self.add_term(index) };
        if depth >= MAX_INDEX_DEPTH {
            return self.add_term(index);
        }
        let data = &function[inst];
        let part = |position: usize, scale: i64| Term { variable: function.operand(inst, position), is_signed, scale };
        let never_wraps = data.flags.intersects(Flags::DISJOINT | if is_signed { Flags::NSW } else { Flags::NUW });
        let distributes = never_wraps || data.ty.int_width() == Some(width);
        let factor = match data.opcode {
            Opcode::SExt if is_signed => return self.add_index(function, part(0, scale), width, depth + 1),
            Opcode::ZExt => {
                let narrow = Term { is_signed: data.flags.contains(Flags::NNEG), ..part(0, scale) };
                return self.add_index(function, narrow, width, depth + 1);
            }
            Opcode::Add | Opcode::Sub | Opcode::Or if distributes && (data.opcode != Opcode::Or || never_wraps) => {
                self.is_exact &= never_wraps;
                let second_scale = self.product(scale, if data.opcode == Opcode::Sub { -1 } else { 1 });
                self.add_index(function, part(0, scale), width, depth + 1)?;
                return self.add_index(function, part(1, second_scale), width, depth + 1);
            }
            Opcode::Mul if distributes => number(function.operand(inst, 1)),
            Opcode::Shl if distributes => {
                function.as_u64(function.operand(inst, 1)).filter(|&amount| amount < 62).map(|amount| 1 << amount)
            }
            _ => None,
        };
        let Some(factor) = factor else { return self.add_term(index) };
        self.is_exact &= never_wraps;
        let scale = self.product(scale, factor);
        self.add_index(function, part(0, scale), width, depth + 1)
    }
}

/// The width of the offsets from a scalar pointer, if they fit an `i64`.
pub(super) fn index_width(function: Function<'_>, pointer: Value) -> Option<u32> {
    let width = function.cx.layout().pointer(function.type_of(pointer).address_space()?).index_bits;
    (width <= 64).then_some(width)
}

/// Another name for the same address in the same address space.
fn same_address(function: Function<'_>, pointer: Value) -> Option<Value> {
    if let Some(address) = pointer.as_const() {
        let global = function.cx.global(function.cx.as_global(address)?);
        return match global.kind {
            GlobalKind::Alias(target) if !global.linkage.is_replaceable() && !function.cx.is_interposable(global) => {
                Some(target.into())
            }
            _ => None,
        };
    }
    let inst = pointer.as_inst()?;
    match (function[inst].opcode, function.operands(inst)) {
        (Opcode::Phi | Opcode::BitCast, &[only]) if function.type_of(only).is_ptr() => Some(only),
        (Opcode::Call, _) => function.without_cast(pointer),
        _ => None,
    }
}
