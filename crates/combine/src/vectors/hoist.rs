//! Shuffles that move before the operations that they read, where that makes those fewer or narrower.

use sloyd_analysis::{Effects, Inspect};
use sloyd_ir::{Flags, Function, Inst, Intrinsic, Opcode, POISON_LANE, Value};

use super::build::{Operands, lane_wise_operands};
use super::insert::Insertion;
use super::lane_count;
use super::mask::{Shuffle, only_lane};
use crate::combiner::{Combiner, Rewrite};

/// A splat of an operation's first lane needs no splat of that lane in an operand.
pub fn inner_splat(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let spreads_first = |value| Shuffle::unary(function, value).filter(|shuffle| only_lane(&shuffle.mask) == Some(0));
    let outer = spreads_first(inst.into())?;
    let operation = outer.sources[0]
        .as_inst()
        .filter(|&inst| function[inst].opcode.is_binary() && function.is_speculatable(inst))?;
    let mut operands = lane_wise_operands(function, operation)?;
    let (index, source) = (0..2).find_map(|index| {
        Some((index, spreads_first(operands[index]).filter(|inner| inner.len() == inner.count)?.sources[0]))
    })?;
    operands[index] = source;
    let simpler = combiner.rebuild(operation, &operands);
    Some(Rewrite::Replace(combiner.build_permutation(simpler, &outer.mask)))
}

/// A shuffle of two like casts or changes of sign, or the front of one conversion.
pub fn unary_operations(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    use Opcode::*;
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[inst].ty;
    let shuffle = Shuffle::fixed(function, inst.into())?;
    let first = shuffle.sources[0].as_inst()?;
    let opcode = function.opcode(shuffle.sources[0])?;
    let converts = matches!(opcode, SExt | ZExt | FpToSi | FpToUi | SiToFp | UiToFp);
    if !converts && !matches!(opcode, FNeg | BitCast) && function.intrinsic(first) != Some(Intrinsic::Fabs) {
        return None;
    }
    let x = function.operand(first, 0);
    if converts && shuffle.is_front() && function.has_one_use(first) {
        let front = combiner.build_permutation(x, &shuffle.mask);
        return Some(Rewrite::Replace(combiner.build_cast(opcode, front, ty)));
    }
    let second = function
        .as_op(shuffle.sources[1], opcode)
        .filter(|&second| function.intrinsic(second) == function.intrinsic(first))?;
    let y = function.operand(second, 0);
    let bits = |value: Value| cx.primitive_bits(function.type_of(value));
    // Other users would no longer be sure to see the same choice of a zero's sign.
    let shares_choice = |inst: Inst| function[inst].flags.contains(Flags::NSZ) && !function.has_one_use(inst);
    if shares_choice(first)
        || shares_choice(second)
        || function.type_of(x) != function.type_of(y)
        || lane_count(function, x) != Some(shuffle.count)
        || !function.has_one_use(first) && !function.has_one_use(second)
        || converts && (shuffle.len() > shuffle.count || bits(x) > bits(first.into()))
    {
        return None;
    }
    let flags = function[first].flags & function[second].flags;
    let shuffled = combiner.build_shuffle([x, y], &shuffle.mask);
    let result = combiner.rebuild(first, &[shuffled]);
    if let Some(result) = result.as_inst() {
        combiner.set_flags(result, flags);
    }
    Some(Rewrite::Replace(result))
}

/// The front of a `select` on a padded condition is a `select` on the condition itself.
pub fn narrow_select(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let front = Shuffle::fixed(function, inst.into())
        .filter(|front| front.is_front() && function.has_one_use(front.sources[0]))?;
    let [condition, if_true, if_false] = function.operands_of(front.sources[0], Opcode::Select)?;
    let padding = Shuffle::of(function, condition)
        .filter(|padding| padding.is_padding() && padding.count == front.len() && function.has_one_use(condition))?;
    let [if_true, if_false] = [if_true, if_false].map(|arm| combiner.build_permutation(arm, &front.mask));
    Some(Rewrite::Replace(combiner.select(padding.sources[0], if_true, if_false).into()))
}

/// A shuffle of a constant and a choice between constants, by a `select` on a scalar or by a phi.
pub fn into_choice(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let Shuffle { sources: [chosen, constant], mask, .. } = Shuffle::fixed(function, inst.into())?;
    let choice = chosen.as_inst().filter(|&choice| constant.is_const() && function.has_one_use(choice))?;
    if let Some([condition, if_true, if_false]) = function.operands_of(chosen, Opcode::Select) {
        // A poison condition would now reach the lanes that come from the constant.
        let is_safe = function.is_poison(constant) || combiner.facts().is_not_poison(condition);
        if !is_safe || function.type_of(condition).is_vector() || !if_true.is_const() && !if_false.is_const() {
            return None;
        }
        let [if_true, if_false] = [if_true, if_false].map(|arm| combiner.build_shuffle([arm, constant], &mask));
        return Some(Rewrite::Replace(combiner.build_select_like(choice, if_true, if_false)));
    }
    let ty = function[inst].ty;
    let count = lane_count(function, chosen)?;
    if function[choice].opcode != Opcode::Phi {
        return None;
    }
    let shuffled = |(value, from)| {
        Some((
            super::shuffle::existing(function, &Shuffle { sources: [value, constant], mask: mask.clone(), count }, ty)?,
            from,
        ))
    };
    let incoming: Vec<_> = function.incoming(choice).map(shuffled).collect::<Option<_>>()?;
    combiner.build_before(choice);
    Some(Rewrite::Replace(combiner.phi(ty, &incoming).into()))
}

/// An expression of constants and inserted scalars is computed with its lanes in the shuffled order to begin with.
pub fn reorder(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let shuffle = Shuffle::unary(function, inst.into())
        .filter(|shuffle| function[inst].ty.is_fixed_vector() && !shuffle.reads(1))?;
    if !can_reorder(function, shuffle.sources[0], &shuffle, 5) {
        return None;
    }
    Some(Rewrite::Replace(reordered(combiner, shuffle.sources[0], &shuffle.mask)))
}

fn can_reorder(function: Function<'_>, value: Value, shuffle: &Shuffle, depth: u32) -> bool {
    let Some(inst) = value.as_inst().filter(|&inst| depth > 0 && function.has_one_use(inst)) else {
        return function.is_immediate(value);
    };
    if let Some(Insertion { base, lane, .. }) = Insertion::of(function, value) {
        return shuffle.mask.iter().filter(|&&picked| picked == lane).count() <= 1
            && can_reorder(function, base, shuffle, depth - 1);
    }
    let opcode = function[inst].opcode;
    let fits = match opcode {
        Opcode::Call | Opcode::Select | Opcode::FNeg => false,
        // A poison divisor is undefined behaviour, and the number of a field must be the same in every lane.
        _ if opcode.is_int_division() || opcode == Opcode::GetElementPtr => !shuffle.mask.contains(&POISON_LANE),
        _ => true,
    };
    let follows = |&operand: &Value| match function.type_of(operand).is_vector() {
        true => can_reorder(function, operand, shuffle, depth - 1),
        false => operand.is_const(),
    };
    fits && shuffle.len() <= shuffle.count
        && lane_wise_operands(function, inst).is_some_and(|operands| operands.iter().all(follows))
}

fn reordered(combiner: &mut Combiner<'_, '_>, value: Value, mask: &[u32]) -> Value {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner.type_of(value);
    let Some(inst) = value.as_inst() else {
        let new_type = || combiner.reshaped(ty, cx.scalar_type(ty), mask.len() as u32);
        return match value.as_const() {
            _ if !ty.is_vector() => value,
            _ if function.is_poison(value) => cx.poison(new_type()).into(),
            Some(constant) if cx.is_zero(constant) => cx.zero(new_type()).into(),
            _ => combiner.build_permutation(value, mask),
        };
    };
    if let Some(Insertion { base, scalar, lane, .. }) = Insertion::of(function, value) {
        let base = reordered(combiner, base, mask);
        combiner.build_before(inst);
        let place = mask.iter().position(|&picked| picked == lane);
        return place.map_or(base, |place| combiner.build_insert(base, scalar, place as u32));
    }
    let operands: Operands = function.operands(inst).into();
    let operands: Operands = operands.into_iter().map(|operand| reordered(combiner, operand, mask)).collect();
    combiner.build_before(inst);
    combiner.rebuild(inst, &operands)
}
