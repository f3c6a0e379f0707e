//! How values become the bytes of memory, and bytes values.

use sloyd_ir::Type;
use sloyd_semantics::Bits;

use super::lane::{Lane, block, block_number};
use super::{Forbids, Machine, Modelled, shape, unmodelled};
use crate::term::{Term, any_number};

impl Machine<'_, '_> {
    /// Reverses lanes or bytes on a big-endian target, where the first is the most significant.
    pub(super) fn by_significance(&self, mut lanes: Vec<Lane>) -> Vec<Lane> {
        if self.function.cx.layout().big_endian {
            lanes.reverse();
        }
        lanes
    }

    /// The bytes that a store writes. Padding is undef.
    pub(super) fn bytes_of(&mut self, ty: Type, mut lanes: &[Lane]) -> Modelled<Vec<Lane>> {
        let cx = self.function.cx;
        let mut bytes = Vec::new();
        for (part, offset) in shape::parts(cx, ty)? {
            let own;
            (own, lanes) = lanes.split_at(shape::lane_count(cx, part));
            let width = shape::sort(cx, part).width();
            if !width.is_multiple_of(8) && own.len() > 1 {
                let mixed = Term::any(own.iter().map(|lane| lane.poison.xor(&own[0].poison)));
                self.caveat(&mixed, Forbids::Both, "poison in a part of a byte is not modelled");
            }
            if !width.is_multiple_of(8) && !part.is_vector() && cx.layout().big_endian {
                self.doubt("where a big-endian target keeps the spare bits of an integer is not modelled");
            }
            let mut pieces = self.by_significance(own.to_vec());
            let spare = (width * own.len() as u32).wrapping_neg() % 8;
            pieces.extend((spare > 0).then(|| Lane::number(self.out.chooser.undef("padding", spare))));
            self.pad(&mut bytes, offset)?;
            bytes.extend(self.by_significance(shape::regroup(&pieces, 8)));
        }
        self.pad(&mut bytes, shape::store_size(cx, ty)?)?;
        Ok(bytes)
    }

    fn pad(&mut self, bytes: &mut Vec<Lane>, length: u64) -> Modelled<()> {
        if length > bytes.len() as u64 + 1024 {
            return unmodelled("so much padding");
        }
        bytes.resize_with(length as usize, || Lane::number(self.out.chooser.undef("padding", 8)));
        Ok(())
    }

    pub(super) fn value_of(&mut self, ty: Type, bytes: &[Lane]) -> Modelled<Vec<Lane>> {
        let cx = self.function.cx;
        let mut lanes = Vec::new();
        for (part, offset) in shape::parts(cx, ty)? {
            let (sort, count) = (shape::sort(cx, part), shape::lane_count(cx, part));
            if !(sort.width() * count as u32).is_multiple_of(8) {
                self.doubt("loading a part of a byte that was stored as another type is not modelled");
            }
            let own = self.by_significance(bytes[offset as usize..][..shape::store_size(cx, part)? as usize].to_vec());
            let mut own = shape::regroup(&own, sort.width());
            own.truncate(count);
            for lane in self.by_significance(own) {
                if cx.scalar_type(part).is_ptr() {
                    lanes.push(with_null_provenance(lane));
                } else {
                    let number = any_number(lane.bits.clone(), sort);
                    self.caveat(
                        &number.differs(&lane.bits),
                        Forbids::Refutation,
                        "a malformed `x86_fp80` is not modelled",
                    );
                    lanes.push(Lane::number(number).poison_if(&lane.poison));
                }
            }
        }
        Ok(lanes)
    }
}

/// A pointer made from the integer zero is null.
pub(super) fn with_null_provenance(lane: Lane) -> Lane {
    let is_null = lane
        .is_in(block::NONE)
        .and_then(|| lane.settled().bits.is_zero().and(&super::chooser::is_wholly_undef(&lane.bits).not()));
    Lane { block: is_null.select(&block_number(block::NULL), &lane.block), ..lane }
}
