//! Logic and choices, which do not care where lanes begin, move across a `bitcast` to where that saves one.

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, Function, Inst, Opcode, Type, Value};

use super::lane_bits;
use super::mask::Mask;
use crate::combiner::{Combiner, Rewrite};

/// The operand of a `bitcast` that has no other user.
fn solely_cast(function: Function<'_>, value: Value) -> Option<Value> {
    let [source] = function.operands_of(value, Opcode::BitCast)?;
    if function.has_one_use(value) && !source.is_const() { Some(source) } else { None }
}

/// Logic on two vectors that were reinterpreted from one integer type is done in that type.
pub fn of_casts(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (left, right) = (function.operand(inst, 0), function.operand(inst, 1));
    let [a] = function.operands_of(left, Opcode::BitCast)?;
    let [b] = function.operands_of(right, Opcode::BitCast)?;
    let is_integer = function.type_of(a) == function.type_of(b) && function.int_width(a).is_some();
    if !is_integer || !function.has_one_use(left) && !function.has_one_use(right) {
        return None;
    }
    let opcode = function[inst].opcode;
    let ty = function[inst].ty;
    let logic = combiner.build_binary(opcode, Flags::empty(), a, b);
    Some(Rewrite::Replace(combiner.build_bitcast(logic, ty)))
}

/// A `bitcast` of logic on vectors.
pub fn of_logic(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[cast].ty;
    let logic = function.operand(cast, 0);
    let opcode = function.opcode(logic).filter(|opcode| opcode.is_bitwise() && function.has_one_use(logic))?;
    let [left, right] = function.operands_of(logic, opcode)?;
    if !ty.is_vector() || !function.type_of(logic).is_vector() {
        return None;
    }
    let [a, b] = [left, right].map(|operand| solely_cast(function, operand).map(|source| function.type_of(source)));
    let is_float = |ty: Type| cx.scalar_type(ty).is_float();
    let (work, first, second) = match (a, b) {
        _ if !is_float(ty) && b == Some(ty) => (ty, right, left),
        _ if !is_float(ty) && (a == Some(ty) || right.is_const()) => (ty, left, right),
        (Some(a), Some(b)) if is_float(ty) && is_float(a) != is_float(b) => {
            (if is_float(a) { b } else { a }, left, right)
        }
        _ => return None,
    };
    // Poison must not spread through lanes that are wider than any that it met before.
    let width = lane_bits(cx, work)?;
    if !work.is_vector() {
        return None;
    }
    [ty, function.type_of(logic)].into_iter().find(|&met| lane_bits(cx, met).is_some_and(|met| met % width == 0))?;
    let [first, second] = [first, second].map(|operand| {
        let source = solely_cast(combiner.function(), operand).filter(|&source| combiner.type_of(source) == work);
        source.unwrap_or_else(|| combiner.build_bitcast(operand, work))
    });
    let result = combiner.build_binary(opcode, Flags::empty(), first, second);
    Some(Rewrite::Replace(combiner.build_bitcast(result, ty)))
}

/// A `bitcast` of a `select`, one of whose arms had the wanted type.
pub fn of_select(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[cast].ty;
    let select =
        function.as_op(function.operand(cast, 0), Opcode::Select).filter(|&select| function.has_one_use(select))?;
    let &[condition, if_true, if_false] = function.operands(select) else { return None };
    let originals =
        [if_true, if_false].map(|arm| solely_cast(function, arm).filter(|&source| function.type_of(source) == ty));
    if originals == [None; 2]
        || ty.is_vector() != function[select].ty.is_vector()
        || cx.lanes(function.type_of(condition)).is_some_and(|lanes| cx.lanes(ty) != Some(lanes))
    {
        return None;
    }
    let [if_true, if_false] = [(originals[0], if_true), (originals[1], if_false)]
        .map(|(original, arm)| original.unwrap_or_else(|| combiner.build_bitcast(arm, ty)));
    Some(Rewrite::Replace(combiner.build_select_like(select, if_true, if_false)))
}

/// Truth values, each spread over a lane of some type and then reinterpreted, and whether they were inverted.
fn as_mask(function: Function<'_>, mut value: Value) -> Option<(Value, Type, bool)> {
    let mut is_inverted = false;
    let mut lanes = None;
    for _ in 0..6 {
        if let Some(inverse) = function.as_not(value) {
            (value, is_inverted) = (inverse, !is_inverted);
        } else if let Some([source]) = function.operands_of(value, Opcode::BitCast)
            && lanes.is_none()
        {
            value = source;
        } else if let Some([source]) = function.operands_of(value, Opcode::SExt) {
            (lanes, value) = (lanes.or(Some(function.type_of(value))), source);
        }
    }
    if function.int_width(value) != Some(1) {
        return None;
    }
    Some((value, lanes.unwrap_or(function.type_of(value)), is_inverted))
}

/// `(a & mask) | (b & ~mask)`, where the mask is constant in each lane or has lanes of its own, is a choice.
pub fn masked_merge(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[inst].ty;
    let [left, right] = function.operands_of(inst.into(), Opcode::Or)?;
    let [a, b] = function.operands_of(left, Opcode::And)?;
    let [c, d] = function.operands_of(right, Opcode::And)?;
    if !function.has_one_use(left) && !function.has_one_use(right) {
        return None;
    }
    if let Some((first, second)) = b.as_const().zip(d.as_const())
        && ty.is_fixed_vector()
    {
        let (first, second) = (cx.elements(first)?, cx.elements(second)?);
        let is_kept = |lane| cx.as_int(lane).filter(|int| int.is_zero() || int.is_all_ones()).map(|int| !int.is_zero());
        let pick = |lane: usize| {
            let is_first = is_kept(first[lane]).filter(|&is_first| is_kept(second[lane]) == Some(!is_first))?;
            Some((lane + if is_first { 0 } else { first.len() }) as u32)
        };
        let mask: Mask = (0..first.len()).map(pick).collect::<Option<_>>()?;
        return Some(Rewrite::Replace(combiner.build_shuffle([a, c], &mask)));
    }
    let pairings = [(a, b, c, d), (a, b, d, c), (b, a, c, d), (b, a, d, c)];
    let (condition, work, arms) = pairings.into_iter().find_map(|(x, mask, y, other)| {
        let (condition, work, is_inverted) =
            as_mask(function, mask).filter(|&(_, work, _)| work != ty && work.is_vector())?;
        if as_mask(function, other)? != (condition, work, !is_inverted) {
            return None;
        }
        Some((condition, work, if is_inverted { [y, x] } else { [x, y] }))
    })?;
    if lane_bits(cx, ty)? % lane_bits(cx, work)? != 0 || !function.has_one_use(left) || !function.has_one_use(right) {
        return None;
    }
    let [if_true, if_false] = arms.map(|arm| combiner.build_bitcast(arm, work));
    let chosen = combiner.select(condition, if_true, if_false);
    Some(Rewrite::Replace(combiner.build_bitcast(chosen.into(), ty)))
}

/// Phis that only carry values of another type, reinterpreted on the way in and back on the way out, take that type.
pub fn of_phis(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    const MAX_PHIS: usize = 32;
    let function = combiner.function();
    let ty = combiner[cast].ty;
    let mut web = vec![function.as_op(function.operand(cast, 0), Opcode::Phi)?];
    let original = |value: Value| {
        function
            .operands_of(value, Opcode::BitCast)
            .map(|[source]| source)
            .filter(|&source| function.type_of(source) == ty)
    };
    for index in 0.. {
        let Some(&phi) = web.get(index) else { break };
        for &value in function.operands(phi) {
            match function.as_op(value, Opcode::Phi) {
                Some(next) if web.contains(&next) => {}
                Some(next) if web.len() < MAX_PHIS => web.push(next),
                _ if function.is_immediate(value) && combiner.facts().is_not_poison(value) => {}
                _ => original(value).map(drop)?,
            }
        }
    }
    let exits: Vec<(Inst, Inst)> = web
        .iter()
        .flat_map(|&phi| function.users(phi).map(move |user| (phi, user)))
        .filter(|(_, user)| !web.contains(user))
        .collect();
    let is_welcome = |&(_, user): &(Inst, Inst)| match function[user].opcode {
        Opcode::Store => function.is_simple_access(user),
        opcode => opcode == Opcode::BitCast && function[user].ty == ty,
    };
    // A store takes the type of what is cast for it, which would bring these casts back.
    if !exits.iter().all(is_welcome)
        || ty.is_target()
        || function[web[0]].ty.is_ptr()
        || function.users(cast).all(|user| function[user].opcode == Opcode::Store)
    {
        return None;
    }
    let twins: Vec<Inst> = web
        .iter()
        .map(|&phi| {
            combiner.build_before(phi);
            combiner.phi(ty, &[])
        })
        .collect();
    let twin_of = |value: Value| web.iter().position(|&phi| value == phi).map(|index| Value::from(twins[index]));
    for (&phi, &twin) in web.iter().zip(&twins) {
        for (value, from) in combiner.incoming(phi).collect::<Vec<_>>() {
            let uncast = twin_of(value).or(value.as_inst().map(|inst| combiner.operand(inst, 0)));
            let value = uncast.unwrap_or_else(|| combiner.build_bitcast(value, ty));
            combiner.add_incoming(twin, value, from);
        }
    }
    for (phi, user) in exits.into_iter().filter(|&(_, user)| user != cast) {
        let twin = twin_of(phi.into())?;
        let old = combiner[phi].ty;
        if combiner[user].opcode == Opcode::Store {
            combiner.build_before(user);
            let stored = combiner.build_bitcast(twin, old);
            combiner.set_operand(user, 0, stored);
        } else {
            combiner.replace_uses(user, twin);
            combiner.revisit(user);
        }
    }
    Some(Rewrite::Replace(twins[0].into()))
}
