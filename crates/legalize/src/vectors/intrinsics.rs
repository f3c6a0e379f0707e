//! The intrinsics that work across lanes: reductions, permutations, and searches of a mask.

use sloyd_ir::{Flags, Intrinsic, Opcode, POISON_LANE, Predicate, Type};

use crate::build::Op;
use crate::driver::Legalizer;
use crate::forms::Form;
use crate::value::Val;

/// The operation by which a reduction joins two lanes.
fn reduction_step(intrinsic: Intrinsic) -> Option<Op> {
    use Intrinsic::*;
    Some(match intrinsic {
        VectorReduceAdd => Opcode::Add.into(),
        VectorReduceMul => Opcode::Mul.into(),
        VectorReduceAnd => Opcode::And.into(),
        VectorReduceOr => Opcode::Or.into(),
        VectorReduceXor => Opcode::Xor.into(),
        VectorReduceFadd => Opcode::FAdd.into(),
        VectorReduceFmul => Opcode::FMul.into(),
        VectorReduceSmin => Smin.into(),
        VectorReduceSmax => Smax.into(),
        VectorReduceUmin => Umin.into(),
        VectorReduceUmax => Umax.into(),
        VectorReduceFmin => Minnum.into(),
        VectorReduceFmax => Maxnum.into(),
        VectorReduceFminimum => Minimum.into(),
        VectorReduceFmaximum => Maximum.into(),
        _ => return None,
    })
}

impl Legalizer<'_, '_> {
    /// Gives nothing for an intrinsic that is not one of these.
    pub fn lower_vector_intrinsic(
        &self,
        intrinsic: Intrinsic,
        flags: Flags,
        ty: Type,
        operands: &[Val],
    ) -> Option<Val> {
        use Intrinsic::*;
        if intrinsic == Stepvector {
            return Some(self.int_vector(ty, i64::from));
        }
        let first = *operands.first()?;
        let count = self.lane_count(first.ty);
        if let Some(op) = reduction_step(intrinsic) {
            let step = |sum: Val, lane: Val| self.apply(op, flags, ty, &[sum, lane]);
            return Some(match *operands {
                [start, vector] if flags.contains(Flags::REASSOC) => step(start, self.reduce(op, flags, vector)),
                [start, vector] => self.lanes(vector).into_iter().fold(start, step),
                _ if self.form(first.ty) == Form::Mask => self.reduce_mask(op, first),
                _ => self.reduce(op, flags, first),
            });
        }
        let permute = |sources: &[Val], lanes: u32, source: &dyn Fn(u32) -> u32| {
            self.shuffle(sources, &(0..lanes).map(source).collect::<Vec<_>>())
        };
        Some(match intrinsic {
            VectorReverse => permute(operands, count, &|lane| count - 1 - lane),
            VectorExtract => self.subvector(first, self.immediate(operands[1]), self.lane_count(ty)),
            VectorInsert => self.insert_subvector(first, operands[1], self.immediate(operands[2])),
            VectorSpliceLeft | VectorSpliceRight => {
                let distance = self.immediate(operands[2]).min(count);
                let start = if intrinsic == VectorSpliceLeft { distance } else { count - distance };
                permute(&operands[..2], count, &|lane| start + lane)
            }
            VectorInterleave2 | VectorInterleave3 | VectorInterleave4 | VectorInterleave5 | VectorInterleave6
            | VectorInterleave7 | VectorInterleave8 => {
                let ways = operands.len() as u32;
                permute(operands, ways * count, &|lane| lane % ways * count + lane / ways)
            }
            VectorDeinterleave2 | VectorDeinterleave3 | VectorDeinterleave4 | VectorDeinterleave5
            | VectorDeinterleave6 | VectorDeinterleave7 | VectorDeinterleave8 => {
                let ways = self.part_count(ty);
                self.join_with(ty, |way| permute(operands, count / ways, &|lane| lane * ways + way))
            }
            VectorPartialReduceAdd | VectorPartialReduceFadd => {
                let opcode = if intrinsic == VectorPartialReduceAdd { Opcode::Add } else { Opcode::FAdd };
                let starts = (0..self.lane_count(operands[1].ty)).step_by(count as usize);
                starts.fold(first, |sum, start| self.binary(opcode, sum, self.subvector(operands[1], start, count)))
            }
            GetActiveLaneMask => self.active_lanes(ty, first, operands[1]),
            ExperimentalCttzElts => {
                let bits = self.bitcast(self.compare(Predicate::Ne, first, 0), Type::int(count));
                self.resize(false, self.unary(Cttz, bits), ty)
            }
            ExperimentalVectorExtractLastActive => {
                let bits =
                    self.zext(self.bitcast(operands[1], Type::int(count)), Type::int(count.next_multiple_of(32)));
                let last = self.sub(self.int(bits.ty, i64::from(self.bits(bits.ty)) - 1), self.unary(Ctlz, bits));
                self.select(self.compare(Predicate::Ne, bits, 0), self.extract_at(first, last), operands[2])
            }
            ExperimentalVectorCompress => self.compress(first, operands[1], operands[2]),
            _ => return None,
        })
    }

    /// Joins the upper half of the lanes to the lower, until one is left.
    fn reduce(&self, op: Op, flags: Flags, vector: Val) -> Val {
        let (count, element) = (self.lane_count(vector.ty), self.cx.scalar_type(vector.ty));
        let half = count.next_power_of_two() / 2;
        if count == 1 {
            return self.extract(vector, 0);
        }
        if count == 2 && self.is_legal(vector.ty) && element != Type::I64 {
            let upper = self.shuffle(&[vector], &[1, POISON_LANE]);
            return self.extract(self.apply(op, flags, vector.ty, &[vector, upper]), 0);
        }
        let halves = [self.subvector(vector, 0, half), self.subvector(vector, half, count - half)];
        if count == 2 * half {
            return self.reduce(op, flags, self.apply(op, flags, halves[0].ty, &halves));
        }
        self.apply(op, flags, element, &halves.map(|half| self.reduce(op, flags, half)))
    }

    fn reduce_mask(&self, op: Op, mask: Val) -> Val {
        let count = self.lane_count(mask.ty);
        if count.is_multiple_of(2) && self.common_mask_bits(&[mask]) * count > self.vector_bits && count > 2 {
            let halves = [0, count / 2].map(|start| self.subvector(mask, start, count / 2));
            return self.reduce_mask(op, self.apply(op, Flags::empty(), halves[0].ty, &halves));
        }
        let bits = self.bitcast(mask, Type::int(count));
        match op {
            Op::Inst(Opcode::And | Opcode::Mul) | Op::Intrinsic(Intrinsic::Umin | Intrinsic::Smax) => {
                self.compare(Predicate::Eq, bits, -1)
            }
            Op::Inst(Opcode::Add | Opcode::Xor) => self.trunc(self.unary(Intrinsic::Ctpop, bits), Type::I1),
            _ => self.compare(Predicate::Ne, bits, 0),
        }
    }

    /// The lanes whose numbers, added to `base`, are below `limit`. How many those are is found as a scalar.
    fn active_lanes(&self, ty: Type, base: Val, limit: Val) -> Val {
        let count = self.lane_count(ty);
        let lane = Type::int(self.preferred_mask_bits(ty).clamp(if count < 128 { 8 } else { 32 }, 64).min(32));
        let rest = self.binary(Intrinsic::UsubSat, limit, base);
        let active = self.umin(self.zext(rest, Type::int(self.bits(rest.ty).max(32))), count);
        let bound = self.splat(self.trunc(active, lane), count);
        self.compare(Predicate::Sgt, bound, self.int_vector(bound.ty, i64::from))
    }

    /// Stores every lane at a cursor that only the active ones advance, and then takes those before the cursor.
    fn compress(&self, vector: Val, mask: Val, rest: Val) -> Val {
        let (element, count) = (self.cx.scalar_type(vector.ty), self.lane_count(vector.ty));
        let array = self.cx.array_type(element, count.into());
        let (slot, mut cursor) = (self.spill(self.zero(array)), self.zero(Type::I32));
        let stride = self.alloc_bytes(element);
        for lane in 0..count {
            self.store(self.extract(vector, lane), self.indexed(slot, cursor, stride));
            cursor = self.add(cursor, self.zext(self.extract(mask, lane), Type::I32));
        }
        let lanes: Vec<Val> = (0..count.into()).map(|lane: u64| self.load(element, slot.at(lane * stride))).collect();
        self.select(self.active_lanes(mask.ty, self.zero(Type::I32), cursor), self.pack(&lanes), rest)
    }
}
