//! Folds of `insertelement`: chains of insertions become shuffles, splats or constants, and casts move after them.

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Function, Inst, Opcode, POISON_LANE, Value};

use super::mask::{Mask, Shuffle, only_lane};
use super::{MAX_LANES, constant_lane, is_undefined, lane_count, misses_vector};
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// An `insertelement` at a constant lane.
#[derive(Clone, Copy)]
pub(super) struct Insertion {
    pub inst: Inst,
    pub base: Value,
    pub scalar: Value,
    pub lane: u32,
}

impl Insertion {
    pub fn of(function: Function<'_>, value: Value) -> Option<Self> {
        let inst = function.as_op(value, Opcode::InsertElement)?;
        let (base, scalar) = (function.operand(inst, 0), function.operand(inst, 1));
        Some(Self { inst, base, scalar, lane: constant_lane(function, inst)? })
    }

    /// The insertions that end in `last`, from the last to the first.
    fn chain(function: Function<'_>, last: Value) -> impl Iterator<Item = Self> {
        std::iter::successors(Self::of(function, last), move |later| Self::of(function, later.base))
            .take(MAX_LANES as usize)
    }

    /// The vector, and the lane of it, that the scalar was extracted from.
    fn donor(self, function: Function<'_>) -> Option<(Value, u32)> {
        let extract = function.as_op(self.scalar, Opcode::ExtractElement)?;
        let vector = function.operand(extract, 0);
        lane_count(function, vector).and(Some((vector, constant_lane(function, extract)?)))
    }
}

/// Whether a chain of insertions goes on after this one, so that it is better to look at the whole.
fn is_continued(function: Function<'_>, insert: Inst) -> bool {
    function.single_use(insert).is_some_and(|slot| function[function.user(slot)].opcode == Opcode::InsertElement)
}

/// An insertion of what every lane holds already, or outside the vector.
pub fn unchanged(simplifier: Simplifier<'_, '_>, insert: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let cx = simplifier.facts.function.cx;
    let &[vector, element, _] = function.operands(insert) else { return None };
    if misses_vector(function, insert) {
        return Some(cx.poison(function[insert].ty).into());
    }
    cx.splat_value(vector.as_const()?).filter(|&lane| element == lane).map(|_| vector)
}

/// Lanes moved one by one from at most two vectors are a shuffle. The last lane's vector is the second source.
pub fn from_extracts(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (right, _) = Insertion::of(function, inst.into())?.donor(function)?;
    if is_continued(function, inst) {
        return None;
    }
    let length = lane_count(function, inst.into())?;
    let count = lane_count(function, right)?;
    if let Some(shuffle) = from_two_vectors(function, inst, right, length) {
        return Some(Rewrite::Replace(combiner.build_shuffle(shuffle.sources, &shuffle.mask)));
    }
    // What lies under the lanes of `right` is the first source, and `right` is widened to match it.
    let is_here = |value: Value| value.as_inst().is_some_and(|def| function.block_of(def) == function.block_of(inst));
    let is_moved = |insertion: &Insertion| {
        insertion.donor(function).is_some_and(|(donor, _)| donor == right)
            && (count == length || is_here(insertion.scalar))
    };
    let moves: Vec<_> = Insertion::chain(function, inst.into()).take_while(is_moved).collect();
    if count > length {
        return None;
    }
    let left = moves.last()?.base;
    let is_zero = left.as_const().is_some_and(|constant| function.cx.is_zero(constant));
    let mut mask: Mask = (0..length).map(|lane| if is_zero { 0 } else { lane }).collect();
    for insertion in moves.iter().rev() {
        mask[insertion.lane as usize] = length + insertion.donor(function)?.1;
    }
    if count == length {
        return Some(Rewrite::Replace(combiner.build_shuffle([left, right], &mask)));
    }
    let after = right.as_inst().filter(|&def| function[def].opcode != Opcode::Phi);
    let place = match after {
        Some(def) => {
            if !is_here(right) {
                return None;
            }
            function.next(def)?
        }
        None => function.first_insertion_point(function.block_of(inst))?,
    };
    combiner.build_before(place);
    let wide = combiner.build_padding(right, count, length);
    combiner.build_before(inst);
    Some(Rewrite::Replace(combiner.build_shuffle([left, wide], &mask)))
}

/// The shuffle that a whole chain is, if each lane is poison or comes from `right` or from one other vector.
fn from_two_vectors(function: Function<'_>, last: Inst, right: Value, length: u32) -> Option<Shuffle> {
    let count = lane_count(function, right)?;
    let ty = function.type_of(right);
    let mut origins = vec![None; length as usize];
    let mut base = Value::from(last);
    for insertion in Insertion::chain(function, base) {
        if base == right {
            break;
        }
        origins[insertion.lane as usize].get_or_insert(insertion.donor(function)?);
        base = insertion.base;
    }
    let origins = origins.into_iter().zip(0..).map(|(origin, lane)| origin.unwrap_or((base, lane)));
    let mut left = None;
    let pick = |(vector, lane): (Value, u32)| match vector {
        _ if function.is_poison(vector) => Some(POISON_LANE),
        _ if vector == right => Some(count + lane),
        _ => (function.type_of(vector) == ty && !vector.is_const() && *left.get_or_insert(vector) == vector)
            .then_some(lane),
    };
    let mask = origins.map(pick).collect::<Option<_>>()?;
    Some(Shuffle { sources: [left.unwrap_or(function.cx.poison(ty).into()), right], mask, count })
}

/// Two constants put into a vector, or one put into a blend with a constant, are one such blend.
pub fn constants(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[inst].ty;
    let last = Insertion::of(function, inst.into())
        .filter(|last| last.scalar.is_const() && function.has_one_use(last.base))?;
    let count = lane_count(function, inst.into())?;
    let (vector, mut elements, mut mask, earlier) = match Insertion::of(function, last.base) {
        Some(first) => {
            (first.base, vec![cx.poison(cx.scalar_type(ty)); count as usize], (0..count).collect(), Some(first))
        }
        None => {
            let blend = Shuffle::of(function, last.base).filter(Shuffle::is_blend)?;
            (blend.sources[0], cx.elements(blend.sources[1].as_const()?)?, blend.mask, None)
        }
    };
    for Insertion { scalar, lane, .. } in earlier.into_iter().chain([last]) {
        let element: Const = scalar.as_const()?;
        (elements[lane as usize], mask[lane as usize]) = (element, count + lane);
    }
    Some(Rewrite::Replace(combiner.build_shuffle([vector, cx.aggregate(ty, &elements).into()], &mask)))
}

/// One scalar put into several lanes is put into the first and then spread.
pub fn splat(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let scalar = combiner.operand(inst, 1);
    let count = lane_count(function, inst.into())?;
    if is_continued(function, inst) {
        return None;
    }
    let chain: Vec<_> = Insertion::chain(function, inst.into()).take_while(|link| link.scalar == scalar).collect();
    let [_, middle @ .., first] = &chain[..] else { return None };
    let mut mask: Mask = (0..count).map(|_| POISON_LANE).collect();
    for link in chain.iter() {
        mask[link.lane as usize] = 0;
    }
    if middle.iter().any(|link| !function.has_one_use(link.inst))
        || first.lane != 0 && !function.has_one_use(first.inst)
        || mask.contains(&POISON_LANE) && !function.is_poison(first.base)
    {
        return None;
    }
    let seed = match first.lane {
        0 => first.inst.into(),
        _ => combiner.build_insert(combiner.poison_like(inst.into()), scalar, 0),
    };
    Some(Rewrite::Replace(combiner.build_permutation(seed, &mask)))
}

/// A scalar that a splat or a resizing shuffle could have given becomes one more lane of its mask.
pub fn into_mask(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let last = Insertion::of(function, inst.into())?;
    let mut shuffle = Shuffle::fixed(function, last.base)?;
    let source = shuffle.sources[0];
    let spreads_it = only_lane(&shuffle.mask) == Some(0)
        && Insertion::of(function, source).is_some_and(|seed| (seed.scalar, seed.lane) == (last.scalar, 0));
    let resizes_it = (shuffle.is_front() || shuffle.is_padding()) && last.donor(function) == Some((source, last.lane));
    shuffle.mask[last.lane as usize] = if spreads_it { 0 } else { resizes_it.then_some(last.lane)? };
    Some(Rewrite::Replace(combiner.build_shuffle(shuffle.sources, &shuffle.mask)))
}

/// A cast of both the vector and the scalar comes after the insertion.
pub fn before_cast(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[inst].ty;
    let &[vector, scalar, index] = function.operands(inst) else { return None };
    let opcode = function.opcode(scalar)?;
    let [element] = function.operands_of(scalar, opcode)?;
    let element_type = Some(function.type_of(element)).filter(|ty| ty.is_int() || ty.is_float())?;
    let narrow = cx.with_scalar(ty, element_type);
    let uncast = function.operands_of(vector, opcode).map(|[source]| source).filter(|&v| function.type_of(v) == narrow);
    let base = match opcode {
        Opcode::BitCast if is_undefined(function, vector) && function.has_one_use(scalar) => {
            if function.is_poison(vector) { cx.poison(narrow) } else { cx.undef(narrow) }.into()
        }
        Opcode::BitCast => {
            if !function.has_one_use(vector) && !function.has_one_use(scalar) {
                return None;
            }
            uncast?
        }
        Opcode::FpExt | Opcode::SExt | Opcode::ZExt => {
            if !function.has_one_use(vector) {
                return None;
            }
            uncast?
        }
        _ => return None,
    };
    let inserted = combiner.insert_element(base, element, index);
    Some(Rewrite::Replace(combiner.build_cast(opcode, inserted.into(), ty)))
}

/// The two halves of an integer, put side by side into an empty vector, are that integer in a vector of wider lanes.
pub fn halves(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[inst].ty;
    let second = Insertion::of(function, inst.into())?;
    let first =
        Insertion::of(function, second.base).filter(|first| first.lane % 2 == 0 && first.lane + 1 == second.lane)?;
    let (low, high) = if cx.layout().big_endian { (second, first) } else { (first, second) };
    let [whole] = function.operands_of(low.scalar, Opcode::Trunc)?;
    let [shifted] = function.operands_of(high.scalar, Opcode::Trunc)?;
    let (same, amount) = function.with_constant(shifted, Opcode::LShr)?;
    let half = cx.scalar_width(ty)?;
    let count = lane_count(function, inst.into()).filter(|count| count % 2 == 0)?;
    if same != whole
        || amount.to_u64() != Some(half.into())
        || function.int_width(whole) != Some(2 * half)
        || !is_undefined(function, first.base)
    {
        return None;
    }
    let wide = combiner.reshaped(ty, function.type_of(whole), count / 2);
    let base = if function.is_poison(first.base) { cx.poison(wide) } else { cx.undef(wide) };
    let inserted = combiner.build_insert(base.into(), whole, first.lane / 2);
    Some(Rewrite::Replace(combiner.build_bitcast(inserted, ty)))
}
