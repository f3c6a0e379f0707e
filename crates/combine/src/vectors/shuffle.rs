//! `shufflevector`.

use sloyd_analysis::Effects;
use sloyd_ir::{Detail, Function, Inst, InstData, Opcode, POISON_LANE, Value};

use super::{MAX_DEPTH, is_poison, lane_count, shuffled_from};
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// Shuffles that together put each lane of one vector back in its place, or give only poison.
pub fn identity(simplifier: Simplifier<'_, '_>, shuffle: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let ty = function[shuffle].ty;
    let origin = |lane: u32| {
        let mut source = (shuffle.into(), lane);
        for _ in 0..MAX_DEPTH {
            let Some(inner) = function.as_op(source.0, Opcode::ShuffleVector) else { break };
            source = shuffled_from(function, inner, source.1)?;
        }
        Some((source.0, source.1 == lane)).filter(|&(vector, _)| !is_poison(function, vector))
    };
    let count = lane_count(function, shuffle.into())?;
    let Some((vector, _)) = (0..count).find_map(origin) else { return Some(function.cx.poison(ty).into()) };
    // Poison lanes in the mask stay, since later folds can use them.
    (function.type_of(vector) == ty && (0..count).all(|lane| origin(lane) == Some((vector, true)))).then_some(vector)
}

impl Combiner<'_, '_> {
    fn reshuffle(&mut self, shuffle: Inst, sources: [Value; 2], mask: &[u32]) -> Rewrite {
        let detail = Detail::Indices(self.cx.index_list(mask));
        self.set_operands(shuffle, &sources);
        self.set_detail(shuffle, detail);
        Rewrite::Changed
    }
}

/// A shuffle of one vector has it first, and poison second. Lanes of poison are poison in the mask.
pub fn one_source(combiner: &mut Combiner<'_, '_>, shuffle: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (left, right, old) = (function.operand(shuffle, 0), function.operand(shuffle, 1), function.indices(shuffle));
    let (count, nothing) = (lane_count(function, left)?, function.cx.poison(function.type_of(left)).into());
    let sources: Vec<_> = (0..old.len() as u32)
        .map(|lane| shuffled_from(function, shuffle, lane).filter(|&(vector, _)| vector != nothing))
        .collect();
    let only = sources.iter().flatten().next()?.0;
    let mask: Vec<u32> = sources.iter().map(|source| source.map_or(POISON_LANE, |(_, lane)| lane)).collect();
    if sources.iter().flatten().any(|&(vector, _)| vector != only) {
        return None;
    }
    if mask.len() == count as usize
        && mask.iter().zip(0..).all(|(&picked, lane)| picked == lane || picked == POISON_LANE)
    {
        return Some(Rewrite::Replace(only));
    }
    ((left, right, old) != (only, nothing, &mask)).then(|| combiner.reshuffle(shuffle, [only, nothing], &mask))
}

/// The one vector that a shuffle reads, and its mask.
fn as_permutation<'a>(function: Function<'a>, value: Value) -> Option<(Value, &'a [u32])> {
    let shuffle = function
        .as_op(value, Opcode::ShuffleVector)
        .filter(|&shuffle| is_poison(function, function.operand(shuffle, 1)))?;
    Some((function.operand(shuffle, 0), function.indices(shuffle)))
}

/// Two shuffles merge only where the result is a splat or a leading part, which any processor does as cheaply.
pub fn of_shuffle(combiner: &mut Combiner<'_, '_>, shuffle: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (operand, outer) = as_permutation(function, shuffle.into())?;
    let inner = function.as_op(operand, Opcode::ShuffleVector)?;
    let count = lane_count(function, operand)?;
    let mask: Vec<u32> =
        outer.iter().map(|&lane| function.indices(inner).get(lane as usize).copied().unwrap_or(POISON_LANE)).collect();
    let mut picked = mask.iter().filter(|&&lane| lane != POISON_LANE);
    let is_splat = picked.next().is_some_and(|first| picked.all(|lane| lane == first));
    let is_front = outer.len() < count as usize
        && function.has_one_use(inner)
        && outer.iter().zip(0..).all(|(&picked, lane)| picked == lane || picked == POISON_LANE);
    let sources = [function.operand(inner, 0), function.operand(inner, 1)];
    (is_splat || is_front).then(|| combiner.reshuffle(shuffle, sources, &mask))
}

/// An operation on vectors that are shuffled alike, or on a splat constant, comes before the shuffle.
pub fn after_operation(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, cx) = (combiner.function(), combiner.cx);
    let InstData { opcode, flags, detail, ty, .. } = function[inst];
    // It then also runs on the lanes that the shuffle drops.
    if !ty.is_vector() || !function.is_speculatable(inst) {
        return None;
    }
    let operands = [function.operand(inst, 0), function.operand(inst, 1)];
    let (source, mask) = operands.iter().find_map(|&operand| as_permutation(function, operand))?;
    let shape = function.type_of(source);
    let unshuffled = |operand: Value| match (as_permutation(function, operand), operand.as_const()) {
        (Some((other, other_mask)), _) => (other_mask == mask && function.type_of(other) == shape).then_some(other),
        (_, constant) => cx
            .splat_value(constant?)
            .filter(|_| cx.lanes(shape).is_some_and(|lanes| lanes.count as usize <= mask.len()))
            .map(|lane| cx.splat(shape, lane).into()),
    };
    let (left, right, mask) = (unshuffled(operands[0])?, unshuffled(operands[1])?, mask.to_vec());
    if operands[0] != operands[1] && !operands.iter().any(|&operand| function.has_one_use(operand)) {
        return None;
    }
    let ty = cx.with_scalar(shape, cx.scalar_type(ty));
    let operation = combiner.emit(opcode, ty, &[left, right], flags, detail);
    Some(Rewrite::Replace(combiner.shuffle(operation, cx.poison(ty), &mask).into()))
}
