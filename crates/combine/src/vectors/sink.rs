//! Shuffles and reversals move after the lane-wise operations that use them, where they may meet and merge.
//!
//! ```text
//! shuffle(a, m) + shuffle(b, m)   =>   shuffle(a + b, m)
//! ```

use sloyd_analysis::{Effects, Inspect, uniform_lane};
use sloyd_ir::{Const, Flags, Function, Inst, Intrinsic, Opcode, POISON_LANE, Value};

use super::blend::made_safe;
use super::build::{Operands, lane_wise_operands};
use super::mask::{Mask, Shuffle, follows, is_splat, only_lane, unreversed};
use super::{is_undefined, lane_count};
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// A division is undefined if the divisor is zero or undefined in any lane.
pub fn bad_divisor(simplifier: Simplifier<'_, '_>, division: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let cx = simplifier.facts.function.cx;
    let divisor = function.operand(division, 1).as_const()?;
    if !function[division].ty.is_fixed_vector() {
        return None;
    }
    let is_bad = cx.const_operands(divisor).iter().any(|&lane| cx.is_zero(lane) || cx.is_undef_or_poison(lane));
    if !is_bad || cx.as_expr(divisor).is_some() {
        return None;
    }
    Some(cx.poison(function[division].ty).into())
}

/// Whether one of the operands that `is_moved` dies with `inst`.
fn frees_one(function: Function<'_>, inst: Inst, operands: &[Value], is_moved: impl Fn(Value) -> bool) -> bool {
    operands.iter().any(|&operand| is_moved(operand) && function.users(operand).all(|user| user == inst))
}

/// An operation on reversed vectors and splats.
pub fn reversal(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let operands = lane_wise_operands(function, inst)?;
    if !frees_one(function, inst, &operands, |operand| unreversed(function, operand).is_some()) {
        return None;
    }
    let forwards = |&operand: &Value| match (unreversed(function, operand), operand.as_const()) {
        (Some(vector), _) => Some(vector),
        _ if !function.type_of(operand).is_vector() || is_splat(function, operand, None) => Some(operand),
        (_, constant) if function[inst].opcode == Opcode::Call => {
            let lanes: Vec<_> = cx.elements(constant?)?.into_iter().rev().collect();
            lane_count(function, operand).map(|_| cx.aggregate(function.type_of(operand), &lanes).into())
        }
        _ => None,
    };
    let operands: Operands = operands.iter().map(forwards).collect::<Option<_>>()?;
    let operation = combiner.rebuild(inst, &operands);
    let ty = combiner[inst].ty;
    Some(Rewrite::Replace(match lane_count(combiner.function(), operation) {
        Some(count) if matches!(combiner[inst].opcode, Opcode::Call | Opcode::FNeg) => {
            combiner.build_permutation(operation, &(0..count).rev().collect::<Mask>())
        }
        _ => combiner.call_intrinsic(Intrinsic::VectorReverse, ty, &[operation]).into(),
    }))
}

/// The constant that `shuffle` would turn into `constant`, apart from the lanes that it makes poison.
fn unshuffled(function: Function<'_>, constant: Const, shuffle: &Shuffle) -> Option<Const> {
    let cx = function.cx;
    let element = cx.scalar_type(cx.const_type(constant));
    let ty = cx.with_scalar(function.type_of(shuffle.sources[0]), element);
    if ty.is_scalable_vector() {
        return Some(cx.splat(ty, cx.splat_value(constant)?));
    }
    let mut lanes = vec![cx.poison(element); shuffle.count as usize];
    for (position, &picked) in shuffle.mask.iter().enumerate().filter(|&(_, &picked)| picked != POISON_LANE) {
        let wanted = cx.element(constant, position as u64)?;
        if position >= lanes.len() {
            return None;
        }
        let lane = lanes.get_mut(picked as usize).filter(|lane| cx.is_poison(**lane) || **lane == wanted)?;
        *lane = wanted;
    }
    if shuffle.count > shuffle.len() {
        return None;
    }
    Some(cx.aggregate(ty, &lanes))
}

/// An operation on constants and on vectors that are shuffled alike.
pub fn permutation(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let opcode = combiner[inst].opcode;
    let operands = lane_wise_operands(function, inst)?;
    let mut shuffle = operands.iter().find_map(|&operand| Shuffle::unary(function, operand))?;
    // It then also runs on the lanes that the shuffle drops.
    if !function.is_speculatable(inst)
        || !frees_one(function, inst, &operands, |v| Shuffle::unary(function, v).is_some())
    {
        return None;
    }
    let shape = function.type_of(shuffle.sources[0]);
    let before = |(index, &operand): (usize, &Value)| match (Shuffle::unary(function, operand), operand.as_const()) {
        (Some(other), _) => (other.mask == shuffle.mask && other.count == shuffle.count).then_some(other.sources[0]),
        _ if !function.type_of(operand).is_vector() => Some(operand),
        (_, constant) if opcode.is_compare() => {
            only_lane(&shuffle.mask).and(uniform_lane(cx, constant?)).map(|lane| cx.splat(shape, lane).into())
        }
        (_, constant) => {
            if !function.is_immediate(operand) {
                return None;
            }
            let constant = unshuffled(function, constant?, &shuffle)?;
            let is_fragile = opcode.is_int_division() && shape.is_fixed_vector();
            Some(if is_fragile { made_safe(cx, opcode, constant, index == 0)? } else { constant }.into())
        }
    };
    let unshuffled: Operands = operands.iter().enumerate().map(before).collect::<Option<_>>()?;
    if let Some(lane) = only_lane(&shuffle.mask)
        && opcode.is_compare()
        && operands[1].is_const()
    {
        shuffle.mask.fill(lane);
    }
    let operation = combiner.rebuild(inst, &unshuffled);
    Some(Rewrite::Replace(combiner.build_permutation(operation, &shuffle.mask)))
}

/// A cast that keeps the size of a shuffle, or a truncation of a splat.
pub fn cast(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let operand = combiner.operand(inst, 0);
    let shuffle = Shuffle::unary(function, operand)
        .filter(|shuffle| shuffle.len() == shuffle.count && function.has_one_use(operand))?;
    let bits = |value: Value| function.cx.primitive_bits(function.type_of(value));
    let keeps_size =
        function[inst].ty.is_fixed_vector() && bits(operand).is_some() && bits(operand) == bits(inst.into());
    if !keeps_size && (function[inst].opcode != Opcode::Trunc || !is_splat(function, operand, None)) {
        return None;
    }
    let opcode = function[inst].opcode;
    let ty = function[inst].ty;
    let is_lane_wise = function.cx.lanes(ty) == function.cx.lanes(function.type_of(operand));
    if !is_lane_wise {
        return None;
    }
    let cast = combiner.build_cast(opcode, shuffle.sources[0], ty);
    Some(Rewrite::Replace(combiner.build_permutation(cast, &shuffle.mask)))
}

/// A truncation of a vector with one lane set is done on that scalar.
pub fn lone_insertion(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let operand = combiner.operand(inst, 0);
    let [base, scalar, index] = function.operands_of(operand, Opcode::InsertElement)?;
    if !is_undefined(function, base) || !function.has_one_use(operand) {
        return None;
    }
    let opcode = function[inst].opcode;
    let ty = function[inst].ty;
    let base = if function.is_poison(base) { cx.poison(ty) } else { cx.undef(ty) };
    let narrow = combiner.build_cast(opcode, scalar, cx.scalar_type(ty));
    Some(Rewrite::Replace(combiner.insert_element(base, narrow, index).into()))
}

/// An operation on two concatenations is done on their halves. A commutative one on opposite blends needs neither.
pub fn paired_shuffles(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [left, right] = [0, 1].map(|index| function.operand(inst, index));
    let a = Shuffle::fixed(function, left)?;
    let b = Shuffle::fixed(function, right)?;
    if function[inst].opcode.is_commutative() && a.is_blend() && !a.has_poison() {
        let is_opposite = |lane| {
            b.origin(lane).is_some_and(|at| at.1 == lane && a.sources.contains(&at.0) && a.origin(lane) != Some(at))
        };
        return (0..a.len()).all(is_opposite).then(|| Rewrite::Replace(combiner.rebuild(inst, &a.sources)));
    }
    let is_concatenation = |shuffle: &Shuffle, value: Value| {
        shuffle.len() == 2 * shuffle.count
            && follows(&shuffle.mask, |lane| lane)
            && !shuffle.sources.iter().any(|&source| is_undefined(function, source))
            && function.has_one_use(value)
    };
    // A poison lane in the mask of a divisor is undefined behaviour already, so no lane is divided anew.
    if a.mask != b.mask || !is_concatenation(&a, left) || !is_concatenation(&b, right) {
        return None;
    }
    let halves = [0, 1].map(|half| combiner.rebuild(inst, &[a.sources[half], b.sources[half]]));
    Some(Rewrite::Replace(combiner.build_shuffle(halves, &a.mask)))
}

/// `splat(x) op (y op z)`, where `y` is a splat too, is `splat(x op y) op z`.
pub fn splats_together(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let opcode = combiner[inst].opcode;
    let [left, right] = function.operands_of(inst.into(), opcode)?;
    if !opcode.is_commutative() {
        return None;
    }
    let (spread, nested) =
        if function.opcode(right) == Some(Opcode::ShuffleVector) { (right, left) } else { (left, right) };
    let shuffle = Shuffle::unary(function, spread).filter(|shuffle| shuffle.len() == shuffle.count)?;
    let lane = only_lane(&shuffle.mask)?;
    let [a, b] = function.operands_of(nested, opcode)?;
    let (uniform, rest) = [(b, a), (a, b)].into_iter().find(|&(uniform, _)| is_splat(function, uniform, Some(lane)))?;
    let flags = function[inst].flags & function.flags(nested) & Flags::FAST;
    let may_regroup = !matches!(opcode, Opcode::FAdd | Opcode::FMul) || flags.contains(Flags::REASSOC | Flags::NSZ);
    if !may_regroup || !function.has_one_use(spread) || !function.has_one_use(nested) {
        return None;
    }
    let joined = combiner.build_binary(opcode, flags, shuffle.sources[0], uniform);
    let spread = combiner.build_permutation(joined, &shuffle.mask.iter().map(|_| lane).collect::<Mask>());
    Some(Rewrite::Replace(combiner.build_binary(opcode, flags, spread, rest)))
}
