//! `memcpy`, `memmove` and `memset`: a few wide accesses, of which the last may overlap the one before; or a call of the
//! C library; or a loop, where no call may be made or can reach the address space.

use sloyd_ir::{AttrKind, Flags, Intrinsic, Predicate, Type};
use sloyd_semantics::fold;
use smallvec::SmallVec;

use super::Place;
use crate::driver::Legalizer;
use crate::value::{Val, Vals};

/// The most accesses that stand for a call of `memcpy` or `memmove`. A `memset` may take twice as many.
const MAX_PIECES: u64 = 8;
/// The most that are written out where the alternative is a loop.
const MAX_INLINE_PIECES: u64 = 64;

/// Each access's offset and size.
type Pieces = SmallVec<[(u64, u64); 8]>;

impl Legalizer<'_, '_> {
    pub fn lower_mem_intrinsic(&self, intrinsic: Intrinsic, operands: &[Val]) {
        let flags = if self.is_set(operands[3]) { Flags::VOLATILE } else { Flags::empty() };
        let place = |index: usize| Place::new(operands[index], self.stated_align(index), flags);
        let length = self.resize(false, operands[2], Type::I64);
        let is_inline = matches!(intrinsic, Intrinsic::MemcpyInline | Intrinsic::MemsetInline);
        if matches!(intrinsic, Intrinsic::Memset | Intrinsic::MemsetInline) {
            self.fill(place(0), operands[1], length, is_inline);
        } else {
            self.copy(place(0), place(1), length, intrinsic == Intrinsic::Memmove, is_inline);
        }
    }

    fn widest_access(&self) -> u64 {
        if self.editor().function().has_attr(AttrKind::NoImplicitFloat) { 8 } else { u64::from(self.vector_bits / 8) }
    }

    fn access_type(&self, bytes: u64) -> Type {
        if bytes <= 8 { Type::int(8 * bytes as u32) } else { self.vector(Type::I64, bytes as u32 / 8) }
    }

    /// The accesses that cover a constant length, unless they would be too many.
    fn pieces(&self, place: Place, length: Val, is_inline: bool, mut limit: u64) -> Option<Pieces> {
        let (length, widest) = (self.as_int(length)?.low_u64(), self.widest_access());
        if is_inline {
            limit = MAX_INLINE_PIECES;
        } else if self.minimizes_size || self.editor().function().has_attr(AttrKind::OptSize) {
            limit /= 2;
        }
        if length > limit * widest {
            return None;
        }
        let (mut pieces, mut offset) = (Pieces::new(), 0);
        while offset < length {
            let rest = length - offset;
            let mut size = widest.min(1 << rest.ilog2());
            if rest < widest && offset > 0 && !place.flags.contains(Flags::VOLATILE) {
                size = rest.next_power_of_two();
                offset = length - size;
            }
            pieces.push((offset, size));
            offset += size;
        }
        Some(pieces)
    }

    /// Calls `access` for each piece of a block, in loops: wide pieces, and then bytes.
    fn for_each_piece(&self, length: Val, access: impl Fn(Val, u64)) {
        let widest = self.widest_access();
        self.for_each_index(self.lshr(length, widest.ilog2()), |index| access(index, widest));
        let done = self.and(length, -(widest as i64));
        self.for_each_index(self.sub(length, done), |index| access(self.add(done, index), 1));
    }

    pub fn copy(&self, to: Place, from: Place, length: Val, may_overlap: bool, mut is_inline: bool) {
        is_inline |= to.pointer.ty != Type::PTR || from.pointer.ty != Type::PTR;
        if let Some(pieces) = self.pieces(to, length, is_inline, MAX_PIECES) {
            // Where the blocks may overlap, all is read before any is written.
            for batch in pieces.chunks(if may_overlap { usize::MAX } else { 2 }) {
                let values: Vals = batch.iter().map(|&(offset, size)| self.read(size, from.at(offset))).collect();
                batch.iter().zip(values).for_each(|(&(offset, _), value)| self.store(value, to.at(offset)));
            }
            return;
        }
        if !is_inline {
            self.call_library(
                if may_overlap { "memmove" } else { "memcpy" },
                Type::PTR,
                &[to.pointer, from.pointer, length],
            );
            return;
        }
        let copy_piece = |index: Val, size: u64| {
            self.store(self.read(size, self.indexed(from, index, size)), self.indexed(to, index, size));
        };
        if !may_overlap {
            return self.for_each_piece(length, copy_piece);
        }
        let [target, source] = [to, from].map(|place| self.cast(sloyd_ir::Opcode::PtrToInt, place.pointer, Type::I64));
        let is_backwards = self.compare(Predicate::Ugt, target, source);
        self.for_each_index(length, |index| {
            copy_piece(self.select(is_backwards, self.add(length, self.not(index)), index), 1);
        });
    }

    /// A few bytes of a constant, such as a string, are an immediate.
    fn read(&self, size: u64, place: Place) -> Val {
        let ty = self.access_type(size);
        if place.pointer.as_const().is_some()
            && place.flags.is_empty()
            && let Some(address) = self.address(place).as_const()
            && let Some(known) = fold::load(self.cx, address, ty)
            && self.cx.as_int(known).is_some()
        {
            return self.constant(known);
        }
        self.load(ty, place)
    }

    fn fill(&self, to: Place, byte: Val, length: Val, mut is_inline: bool) {
        is_inline |= to.pointer.ty != Type::PTR;
        let pieces = self.pieces(to, length, is_inline, 2 * MAX_PIECES);
        if pieces.is_none() && !is_inline {
            self.call_library("memset", Type::PTR, &[to.pointer, self.zext(byte, Type::I32), length]);
            return;
        }
        let widest = pieces.as_ref().and_then(|pieces| pieces.first()).map_or(self.widest_access(), |first| first.1);
        let word = self.mul(self.zext(byte, Type::I64), 0x0101_0101_0101_0101_i64);
        let vector = (widest > 8).then(|| self.splat(byte, widest as u32));
        let pattern = |size: u64| match vector {
            Some(vector) if size > 8 => self.subvector(vector, 0, size as u32),
            _ if size == 1 => byte,
            _ => self.trunc(word, self.access_type(size)),
        };
        match pieces {
            Some(pieces) => pieces.into_iter().for_each(|(offset, size)| self.store(pattern(size), to.at(offset))),
            None => self.for_each_piece(length, |index, size| self.store(pattern(size), self.indexed(to, index, size))),
        }
    }

    /// `experimental.memset.pattern`
    pub fn fill_with_pattern(&self, operands: &[Val]) {
        let flags = if self.is_set(operands[3]) { Flags::VOLATILE } else { Flags::empty() };
        let (to, pattern) = (Place::new(operands[0], self.stated_align(0), flags), operands[1]);
        self.for_each_index(operands[2], |index| {
            self.store(pattern, self.indexed(to, index, self.alloc_bytes(pattern.ty)))
        });
    }
}
