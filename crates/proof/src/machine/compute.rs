//! Instructions that only compute: arithmetic, casts, vectors and aggregates.

use sloyd_ir::{Detail, Flags, Inst, Int, Opcode, POISON_LANE, Predicate, Type};
use sloyd_semantics::{Bits, Operation};
use smallvec::SmallVec;

use super::chooser::is_wholly_undef;
use super::lane::{BLOCK_BITS, Lane, UNKNOWN_ORIGIN, origin_number};
use super::{Machine, Modelled, shape};
use crate::term::{Term, any_number};

pub(super) type Operand = (Type, Vec<Lane>);

/// An instruction or a constant expression, with the values of its operands.
pub(super) struct Computation<'a> {
    pub opcode: Opcode,
    pub flags: Flags,
    pub ty: Type,
    /// What a `getelementptr` steps over.
    pub source: Option<Type>,
    pub predicate: Option<Predicate>,
    pub indices: &'a [u32],
    pub operands: Vec<Operand>,
}

/// Lane `index` of a vector, or a scalar that serves every lane.
pub(super) fn lane_of((_, lanes): &Operand, index: usize) -> &Lane {
    &lanes[index.min(lanes.len() - 1)]
}

impl Machine<'_, '_> {
    pub(super) fn typed_operands(&mut self, values: &[sloyd_ir::Value]) -> Modelled<Vec<Operand>> {
        values.iter().map(|&value| Ok((self.function.type_of(value), self.operand(value)?))).collect()
    }

    pub(super) fn compute_instruction(&mut self, inst: Inst) -> Modelled<Vec<Lane>> {
        let function = self.function;
        let sloyd_ir::InstData { opcode, flags, ty, detail, .. } = function[inst];
        let source = if let Detail::Gep(source) = detail { Some(source) } else { None };
        let operands = self.typed_operands(function.body.operands(inst))?;
        let (predicate, indices) = (function.predicate(inst), function.indices(inst));
        self.compute(Computation { opcode, flags, ty, source, predicate, indices, operands })
    }

    pub(super) fn compute(&mut self, computation: Computation<'_>) -> Modelled<Vec<Lane>> {
        let Computation { opcode, flags, ty, source, predicate, indices, mut operands } = computation;
        let cx = self.function.cx;
        let types = shape::lane_types(cx, ty)?;
        let first = &operands[0].1;
        Ok(match opcode {
            Opcode::Select => {
                let pick = |(index, if_true)| {
                    let condition = lane_of(&operands[0], index);
                    Lane::select(&condition.bits, if_true, &operands[2].1[index]).poison_if(&condition.poison)
                };
                self.with_fast_math(operands[1].1.iter().enumerate().map(pick).collect(), ty, flags)?
            }
            Opcode::Freeze => first.iter().zip(types).map(|(lane, ty)| self.freeze(lane, ty)).collect(),
            Opcode::ExtractValue => first[shape::member(cx, operands[0].0, indices)?].to_vec(),
            Opcode::InsertValue => {
                let (part, mut whole) = (operands.remove(1).1, operands.remove(0).1);
                whole.splice(shape::member(cx, ty, indices)?, part);
                whole
            }
            Opcode::ExtractElement => {
                let (index, outside) = (&operands[1].1[0], Lane::poison(first[0].bits.width()));
                let pick = |otherwise, (position, lane)| Lane::select(&is_position(index, position), lane, &otherwise);
                vec![first.iter().enumerate().fold(outside, pick).poison_if(&index.poison)]
            }
            Opcode::InsertElement => {
                let (new, index) = (&operands[1].1[0], &operands[2].1[0]);
                let poison =
                    Term::any((0..first.len()).map(|position| is_position(index, position))).not().or(&index.poison);
                let put = |(position, old)| Lane::select(&is_position(index, position), new, old).poison_if(&poison);
                first.iter().enumerate().map(put).collect()
            }
            Opcode::ShuffleVector => self.shuffle(&[&first[..], &operands[1].1].concat(), indices),
            Opcode::GetElementPtr => {
                let source = source.expect("a getelementptr has a source type");
                (0..types.len()).map(|lane| self.gep(source, flags, &operands, lane)).collect::<Modelled<_>>()?
            }
            Opcode::BitCast => self.bitcast(first.clone(), ty),
            Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr | Opcode::AddrSpaceCast => {
                first.iter().map(|lane| self.pointer_cast(opcode, lane, operands[0].0, ty)).collect::<Modelled<_>>()?
            }
            _ => {
                if cx.scalar_type(operands[0].0).is_ptr() {
                    self.keep_only_addresses(&mut operands)?;
                }
                self.lane_wise(predicate.map_or(Operation::Opcode(opcode), Operation::Compare), flags, &operands, ty)
            }
        })
    }

    pub(super) fn lane_wise(
        &mut self,
        operation: Operation,
        flags: Flags,
        operands: &[Operand],
        ty: Type,
    ) -> Vec<Lane> {
        self.note_rewrite_flags(flags);
        let cx = self.function.cx;
        let sorts = (shape::sort(cx, operands[0].0), shape::sort(cx, ty));
        let lanes = (0..shape::lane_count(cx, ty)).map(|index| {
            let scalars: SmallVec<[_; 3]> = operands.iter().map(|operand| lane_of(operand, index).scalar()).collect();
            operation.apply(&flags, &scalars, sorts, self).into()
        });
        lanes.collect()
    }

    pub(super) fn with_fast_math(&mut self, lanes: Vec<Lane>, ty: Type, flags: Flags) -> Modelled<Vec<Lane>> {
        if !flags.intersects(Flags::FAST) {
            return Ok(lanes);
        }
        self.note_rewrite_flags(flags);
        let cx = self.function.cx;
        let typed = lanes.iter().zip(shape::lane_types(cx, ty)?);
        Ok(typed.map(|(lane, ty)| lane.scalar().with_fast_math(&flags, shape::sort(cx, ty), self).into()).collect())
    }

    fn freeze(&mut self, lane: &Lane, ty: Type) -> Lane {
        if lane.poison.is_false() && !lane.has_undef() {
            return lane.clone();
        }
        self.out.chooser.has_frozen = true;
        let is_arbitrary = lane.poison.or(&is_wholly_undef(&lane.bits));
        let pinned = self.out.chooser.pin(&[Lane { poison: is_arbitrary, ..lane.clone() }]).remove(0);
        let sort = shape::sort(self.function.cx, ty);
        let mut any = Lane::number(any_number(self.out.chooser.choose("freeze", sort.width()), sort));
        if ty.is_ptr() {
            (any.block, any.origin) = (self.out.chooser.choose("freeze", BLOCK_BITS), origin_number(UNKNOWN_ORIGIN));
        }
        Lane { poison: Term::truth(false), ..Lane::select(&pinned.poison, &any, &pinned) }
    }

    /// A lane that is taken twice is used twice.
    fn shuffle(&mut self, lanes: &[Lane], mask: &[u32]) -> Vec<Lane> {
        let pick = |(position, &index): (usize, &u32)| match index {
            POISON_LANE => Lane::poison(lanes[0].bits.width()),
            _ if mask[..position].contains(&index) => {
                self.out.chooser.use_again(&lanes[index as usize..][..1]).remove(0)
            }
            _ => lanes[index as usize].clone(),
        };
        mask.iter().enumerate().map(pick).collect()
    }

    pub(super) fn bitcast(&self, lanes: Vec<Lane>, ty: Type) -> Vec<Lane> {
        let cx = self.function.cx;
        if cx.scalar_type(ty).is_ptr() || ty.is_aggregate() {
            return lanes;
        }
        self.by_significance(shape::regroup(&self.by_significance(lanes), shape::sort(cx, ty).width()))
    }
}

fn is_position(index: &Lane, position: usize) -> Term {
    let fits = (position as u64).checked_shr(index.bits.width()).unwrap_or(0) == 0;
    Term::truth(fits).and_then(|| index.bits.equals(&Term::Known(Int::new(index.bits.width(), position as u64))))
}
