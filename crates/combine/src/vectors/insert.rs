//! `insertelement`.

use sloyd_ir::{Function, Inst, Opcode, POISON_LANE, Type, Value};

use super::{constant_lane, is_poison, lane_count};
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// An insertion of poison, of what is there already, or outside the vector.
pub fn unchanged(simplifier: Simplifier<'_, '_>, insert: Inst) -> Option<Value> {
    let (function, cx) = (simplifier.facts.function, simplifier.facts.function.cx);
    let &[vector, element, index] = function.operands(insert) else { return None };
    let is_outside = function.as_int(index).is_some()
        && function[insert].ty.is_fixed_vector()
        && constant_lane(function, insert).is_none();
    if is_outside || index.as_const().is_some_and(|index| cx.is_undef_or_poison(index)) {
        return Some(cx.poison(function[insert].ty).into());
    }
    let is_put_back = function
        .as_op(element, Opcode::ExtractElement)
        .is_some_and(|extract| function.operands(extract) == [vector, index]);
    let is_everywhere =
        vector.as_const().and_then(|constant| cx.splat_value(constant)).is_some_and(|lane| element == lane);
    (is_poison(function, element) || is_put_back || is_everywhere).then_some(vector)
}

/// For the last of a chain of insertions at constant lanes: the vector that it starts from, and what each lane gets.
fn chain(function: Function<'_>, last: Inst) -> Option<(Value, Vec<Option<Value>>)> {
    let is_continued =
        function.single_use(last).is_some_and(|slot| function[function.user(slot)].opcode == Opcode::InsertElement);
    let mut lanes = vec![None; lane_count(function, last.into()).filter(|_| !is_continued)? as usize];
    let mut base = Value::from(last);
    while let Some(insert) =
        function.as_op(base, Opcode::InsertElement).filter(|&insert| insert == last || function.has_one_use(insert))
    {
        let Some(lane) = constant_lane(function, insert) else { break };
        lanes[lane as usize].get_or_insert(function.operand(insert, 1));
        base = function.operand(insert, 0);
    }
    (base != last).then_some((base, lanes))
}

/// Lanes moved one by one from at most two vectors are a shuffle.
pub fn from_extracts(combiner: &mut Combiner<'_, '_>, last: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    function.as_op(function.operand(last, 1), Opcode::ExtractElement)?;
    let (base, lanes) = chain(function, last)?;
    let keeps_base = !is_poison(function, base) && lanes.contains(&None);
    let mut sources: Vec<Value> = keeps_base.then_some(base).into_iter().collect();
    let mut pick = |(element, lane): (&Option<Value>, u32)| {
        let Some(element) = *element else { return Some(if keeps_base { lane } else { POISON_LANE }) };
        let extract = function.as_op(element, Opcode::ExtractElement)?;
        let source = function.operand(extract, 0);
        sources.extend((!sources.contains(&source)).then_some(source));
        let position = sources.iter().position(|&known| known == source).filter(|&position| position < 2)?;
        (function.type_of(source) == function.type_of(sources[0]))
            .then_some(position as u32 * lane_count(function, source)? + constant_lane(function, extract)?)
    };
    let mask: Vec<u32> = lanes.iter().zip(0..).map(&mut pick).collect::<Option<_>>()?;
    let second = sources.get(1).copied().unwrap_or_else(|| function.cx.poison(function.type_of(sources[0])).into());
    Some(Rewrite::Replace(combiner.shuffle(sources[0], second, &mask).into()))
}

/// One scalar put into several lanes is put into the first and then spread.
pub fn splat(combiner: &mut Combiner<'_, '_>, last: Inst) -> Option<Rewrite> {
    let (function, cx) = (combiner.function(), combiner.cx);
    let (element, (base, lanes)) = (function.operand(last, 1), chain(function, last)?);
    let filled = lanes.iter().flatten().count();
    if filled < 2
        || lanes.iter().flatten().any(|&other| other != element)
        || filled < lanes.len() && !is_poison(function, base)
    {
        return None;
    }
    let (nothing, mask): (_, Vec<u32>) =
        (cx.poison(function[last].ty), lanes.iter().map(|lane| lane.map_or(POISON_LANE, |_| 0)).collect());
    let first = combiner.insert_element(nothing, element, cx.zero(Type::I64));
    Some(Rewrite::Replace(combiner.shuffle(first, nothing, &mask).into()))
}
