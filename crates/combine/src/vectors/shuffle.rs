//! `shufflevector`: its canonical form, and shuffles of shuffles and of insertions.

use sloyd_analysis::Inspect;
use sloyd_ir::{Function, Inst, POISON_LANE, Type, Value};

use super::insert::Insertion;
use super::mask::{Mask, Shuffle, only_lane, picked};
use super::{MAX_DEPTH, is_undefined};
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

pub fn known_result(simplifier: Simplifier<'_, '_>, inst: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    existing(function, &Shuffle::of(function, inst.into())?, function[inst].ty)
}

/// A constant or an existing value that a shuffle of type `ty` is.
pub(super) fn existing(function: Function<'_>, shuffle: &Shuffle, ty: Type) -> Option<Value> {
    let cx = function.cx;
    let read = |source: usize| match shuffle.reads(source) {
        true => shuffle.sources[source],
        false => cx.poison(function.type_of(shuffle.sources[source])).into(),
    };
    let only = match (read(0), read(1)) {
        (left, right) if left.is_const() && right.is_const() => {
            return Some(cx.const_shuffle(left.as_const()?, right.as_const()?, &shuffle.mask).into());
        }
        (only, other) | (other, only) if function.is_poison(other) => Some(only),
        _ => None,
    };
    let inner = only.and_then(|only| Shuffle::of(function, only)).filter(|inner| !inner.has_poison());
    if inner.is_some_and(|inner| only_lane(&inner.mask).is_some()) && function.type_of(only?) == ty {
        return only;
    }
    if !ty.is_fixed_vector() {
        return None;
    }
    let inserted = only.and_then(|only| Insertion::of(function, only)).zip(only_lane(&shuffle.mask));
    if let Some((Insertion { scalar, lane, .. }, picked)) = inserted
        && let Some(scalar) = scalar.as_const()
        && lane == picked % shuffle.count
    {
        let element = |&lane: &u32| if lane == POISON_LANE { cx.poison(cx.scalar_type(ty)) } else { scalar };
        return Some(cx.aggregate(ty, &shuffle.mask.iter().map(element).collect::<Vec<_>>()).into());
    }
    // Poison lanes in the mask stay, since later folds can use them.
    let home = |lane: u32| {
        let mut source = shuffle.origin(lane)?;
        for _ in 0..MAX_DEPTH {
            let Some(inner) = Shuffle::of(function, source.0) else { break };
            source = inner.origin(source.1)?;
        }
        (source.1 == lane).then_some(source.0)
    };
    home(0)
        .filter(|&vector| function.type_of(vector) == ty && (1..shuffle.len()).all(|lane| home(lane) == Some(vector)))
}

/// A shuffle of one vector has it first, and poison second. A blend starts with a lane of its first source.
pub fn source_order(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let mut shuffle = Shuffle::of(function, inst.into())?;
    let [left, right] = shuffle.sources;
    let starts_right = shuffle.is_blend() && shuffle.mask[0] == shuffle.count && !is_undefined(function, right);
    if left == right || only_lane(&shuffle.mask) == Some(0) && !function.is_poison(right) {
        let count = shuffle.count;
        for lane in shuffle.mask.iter_mut().filter(|lane| **lane != POISON_LANE) {
            *lane %= count;
        }
        shuffle.sources[1] = combiner.poison_like(left);
    } else if function[inst].ty.is_fixed_vector()
        && (is_undefined(function, left) && !is_undefined(function, right) || starts_right)
    {
        shuffle = shuffle.commuted();
    } else {
        return None;
    }
    Some(combiner.reshuffle(inst, &shuffle))
}

/// A scalar that is to be spread is inserted at the first lane.
pub fn splat_from_first(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let shuffle = Shuffle::unary(function, inst.into())?;
    if !function[inst].ty.is_fixed_vector() {
        return None;
    }
    let seed = Insertion::of(function, shuffle.sources[0])?;
    if seed.lane == 0 || !function.is_poison(seed.base) || !function.has_one_use(seed.inst) {
        return None;
    }
    let mask: Mask = shuffle.mask.iter().map(|&lane| if lane == POISON_LANE { lane } else { 0 }).collect();
    let first = combiner.build_insert(combiner.poison_like(inst.into()), seed.scalar, 0);
    Some(Rewrite::Replace(combiner.build_permutation(first, &mask)))
}

/// An insertion is passed over if its lane is not read. If it is all that moves into the other source, it goes there.
pub fn of_insertion(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let shuffle = Shuffle::fixed(function, inst.into())?;
    let sides = [shuffle.clone(), shuffle.commuted()];
    let insertions = sides.each_ref().map(|side| Insertion::of(function, side.sources[0]));
    for (index, (side, insertion)) in sides.iter().zip(insertions).enumerate() {
        if let Some(unread) = insertion.filter(|insertion| !side.mask.contains(&insertion.lane)) {
            combiner.set_operand(inst, index, unread.base);
            return Some(Rewrite::Changed);
        }
    }
    let (vector, scalar, lane) = sides.iter().zip(insertions).find_map(|(side, insertion)| {
        let mut moved =
            (0..side.len()).filter(|&lane| ![POISON_LANE, side.count + lane].contains(&side.mask[lane as usize]));
        let lane = moved.next()?;
        if side.len() != side.count || moved.next().is_some() {
            return None;
        }
        if side.mask[lane as usize] == insertion?.lane {
            Some((side.sources[1], insertion?.scalar, lane))
        } else {
            None
        }
    })?;
    Some(Rewrite::Replace(combiner.build_insert(vector, scalar, lane)))
}

/// The shuffle of `sources` that `outer` is, once it looks through those of its own sources that `inner` has.
fn compose(
    function: Function<'_>,
    outer: &Shuffle,
    inner: [Option<&Shuffle>; 2],
    sources: [Value; 2],
) -> Option<Shuffle> {
    let count = function.cx.lanes(function.type_of(sources[0]))?.count;
    let pick = |lane: u32| {
        let side = usize::from(outer.mask[lane as usize] >= outer.count);
        let origin = outer.origin(lane).and_then(|at| inner[side].map_or(Some(at), |inner| inner.origin(at.1)));
        match origin.filter(|&(vector, _)| !function.is_poison(vector)) {
            Some((vector, lane)) => Some(sources.iter().position(|&source| source == vector)? as u32 * count + lane),
            None => Some(POISON_LANE),
        }
    };
    let mask = (0..outer.len()).map(pick).collect::<Option<_>>()?;
    if function.type_of(sources[0]) != function.type_of(sources[1]) {
        return None;
    }
    Some(Shuffle { sources, mask, count })
}

/// A blend of a vector with a blend of the same vector is one blend.
pub fn of_blend(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let outer = Shuffle::fixed(function, inst.into()).filter(Shuffle::is_blend)?;
    let merged = [outer.commuted(), outer].into_iter().find_map(|outer| {
        let shared = outer.sources[0];
        let inner = Shuffle::of(function, outer.sources[1]).filter(Shuffle::is_blend)?;
        let other = inner.sources[1 - inner.sources.iter().position(|&source| source == shared)?];
        compose(function, &outer, [None, Some(&inner)], [shared, other])
    })?;
    Some(combiner.reshuffle(inst, &merged))
}

/// A shuffle needs neither the lanes that padding adds nor those that taking the front drops.
pub fn of_resized(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let outer = Shuffle::fixed(function, inst.into())?;
    let left = Shuffle::of(function, outer.sources[0])?;
    let merged = if outer.is_front() && function.has_one_use(outer.sources[0]) {
        compose(function, &outer, [Some(&left), None], left.sources)?
    } else {
        let right = Shuffle::of(function, outer.sources[1]).filter(|right| left.is_padding() && right.is_padding())?;
        // Processors have no shuffles of other lengths, which padding may have been put there to avoid.
        if ![outer.len(), outer.count, left.count].iter().all(|count| count.is_power_of_two()) {
            return None;
        }
        compose(function, &outer, [Some(&left), Some(&right)], [left.sources[0], right.sources[0]])?
    };
    Some(combiner.reshuffle(inst, &merged))
}

/// Shuffles merge only into a splat or a mask that one of them had, since any other may cost a processor more.
pub fn of_shuffles(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let outer = Shuffle::fixed(function, inst.into())?;
    let [left, right] = outer.sources.map(|source| Shuffle::unary(function, source));
    let (inner, sources) = match (left, right) {
        _ if function.is_poison(outer.sources[1]) => {
            let inner = Shuffle::of(function, outer.sources[0])?;
            let sources = inner.sources;
            ([Some(inner), None], sources)
        }
        (Some(left), Some(right)) if left.sources == right.sources => {
            let sources = left.sources;
            ([Some(left), Some(right)], sources)
        }
        (left, right) => {
            let inner = [left, right].map(|inner| inner.filter(|inner| inner.count == outer.count));
            let sources = [0, 1].map(|side| inner[side].as_ref().map_or(outer.sources[side], |inner| inner.sources[0]));
            (inner, sources)
        }
    };
    let merged = compose(function, &outer, inner.each_ref().map(Option::as_ref), sources)?;
    if sources == outer.sources {
        return None;
    }
    let is_known = inner.iter().flatten().chain([&outer]).any(|known| known.mask == merged.mask);
    if !is_known && only_lane(&merged.mask).is_none() && picked(&merged.mask).next().is_some() {
        return None;
    }
    Some(combiner.reshuffle(inst, &merged))
}
