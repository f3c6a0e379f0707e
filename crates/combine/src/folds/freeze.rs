//! Moves a `freeze` towards the source of poison, so that what follows is free to fold.
//!
//! ```text
//! freeze(x + 1)   =>   freeze(x) + 1
//! ```

use sloyd_analysis::Inspect;
use sloyd_ir::{AttrKind, Const, Flags, Inst, Opcode, Position, Value};
use smallvec::SmallVec;

use crate::combiner::{Combiner, Rewrite};

/// How many instructions may lie on the way round a loop.
const MAX_CYCLE: usize = 32;

/// Frozen undef may be anything, so it is what its users like best.
pub fn constant(combiner: &mut Combiner<'_, '_>, freeze: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[freeze].ty;
    let constant = function.operand(freeze, 0).as_const().filter(|&constant| function.is_immediate(constant.into()))?;
    let zero = Value::from((!ty.is_target()).then(|| cx.zero(ty))?);
    let liked = |user: Inst| match (function[user].opcode, function.operands(user)) {
        (Opcode::Or, _) => cx.int_of(ty, -1).into(),
        (Opcode::Select, &[condition, if_true, _]) if condition == freeze && if_true.is_const() => {
            cx.splat(ty, Const::TRUE).into()
        }
        (Opcode::Select, &[condition, a, b]) if condition != freeze => {
            let other = if a == freeze { b } else { a };
            if other.as_inst().is_none() && combiner.facts().at(freeze).is_well_defined(other) { other } else { zero }
        }
        _ => zero,
    };
    if cx.is_undef_or_poison(constant) {
        return function.users(freeze).map(liked).reduce(|a, b| if a == b { a } else { zero }).map(Rewrite::Replace);
    }
    let lanes = cx.elements(constant)?;
    if !ty.is_vector() {
        return None;
    }
    let choice =
        lanes.iter().copied().find(|&lane| !cx.is_undef_or_poison(lane)).unwrap_or_else(|| cx.zero(cx.scalar_type(ty)));
    let lanes: Vec<_> = lanes.into_iter().map(|lane| if cx.is_undef_or_poison(lane) { choice } else { lane }).collect();
    Some(Rewrite::Replace(cx.aggregate(ty, &lanes).into()))
}

/// `freeze(op x, y)` is `op (freeze x), y` where neither `y` nor the operation, without its flags, makes poison.
pub fn push(combiner: &mut Combiner<'_, '_>, freeze: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let function = combiner.function();
    let inst = function
        .operand(freeze, 0)
        .as_inst()
        .filter(|&inst| function.has_one_use(inst) && function[inst].opcode != Opcode::Phi)?;
    if !facts.is_computation(inst) || facts.can_make_poison(inst) {
        return None;
    }
    let count = function.call(inst).map_or(function.operands(inst).len(), |call| call.args.len());
    let doubtful: SmallVec<[usize; 3]> =
        (0..count).filter(|&index| !facts.at(inst).is_well_defined(function.operand(inst, index))).collect();
    if doubtful.iter().any(|&index| function.operand(inst, index) != function.operand(inst, doubtful[0])) {
        return None;
    }
    // `noundef` on an argument makes no poison, and stays true.
    let only_noundef = function.call(inst).is_some_and(|call| {
        let is_harmless = |&set| function.cx.attrs(set).iter().all(|attr| attr.kind() == Some(AttrKind::NoUndef));
        call.info.attrs.params().iter().all(is_harmless)
    });
    let kept = if only_noundef { function.call(inst).map(|call| call.info.attrs.params().to_vec()) } else { None };
    combiner.drop_poison_annotations(inst);
    if let Some(kept) = kept {
        combiner.update_call(inst, |info| {
            for (index, set) in kept.into_iter().enumerate() {
                info.attrs.set_param(index, set);
            }
        });
    }
    combiner.build_before(inst);
    for index in doubtful {
        let operand = combiner.operand(inst, index);
        let earlier = combiner.operands(inst)[..index]
            .iter()
            .copied()
            .find(|&other| combiner.function().operands_of(other, Opcode::Freeze) == Some([operand]));
        let frozen = earlier.unwrap_or_else(|| build_freeze(combiner, operand));
        combiner.editor.set_operand(inst, index, frozen);
    }
    Some(Rewrite::Replace(inst.into()))
}

/// A frozen phi of a loop needs only its start frozen, if the way round the loop makes no poison without its flags.
pub fn recurrence(combiner: &mut Combiner<'_, '_>, freeze: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let function = combiner.function();
    let phi = function.as_op(function.operand(freeze, 0), Opcode::Phi)?;
    let comes_round =
        |&index: &usize| facts.dominators().dominates(function.block_of(phi), function.incoming_block(phi, index));
    let (steps, starts): (SmallVec<[usize; 2]>, SmallVec<[usize; 2]>) =
        (0..function.operands(phi).len()).partition(comes_round);
    let (&[start], false) = (&starts[..], steps.is_empty()) else { return None };
    let first = function.operand(phi, start);
    let end = function.terminator(function.incoming_block(phi, start))?;
    let mut pending: SmallVec<[Value; 8]> = steps.iter().map(|&index| function.operand(phi, index)).collect();
    let mut cycle: SmallVec<[Inst; 8]> = SmallVec::new();
    while let Some(value) = pending.pop() {
        if value != phi && !cycle.iter().any(|&inst| value == inst) && !facts.at(phi).is_well_defined(value) {
            let is_harmless = |&inst: &Inst| {
                function[inst].opcode != Opcode::Call && facts.is_computation(inst) && !facts.can_make_poison(inst)
            };
            let inst = value.as_inst().filter(|inst| cycle.len() < MAX_CYCLE && is_harmless(inst))?;
            cycle.push(inst);
            pending.extend_from_slice(function.operands(inst));
        }
    }
    if !facts.at(end).is_well_defined(first) {
        combiner.build_before(Some(end).filter(|&end| first != end)?);
        let frozen = build_freeze(combiner, first);
        combiner.set_operand(phi, start, frozen);
    }
    for inst in cycle.into_iter().chain([phi]) {
        combiner.drop_poison_annotations(inst);
    }
    Some(Rewrite::Replace(phi.into()))
}

fn build_freeze(combiner: &mut Combiner<'_, '_>, value: Value) -> Value {
    let frozen = combiner.unary(Opcode::Freeze, Flags::empty(), value);
    if !value.is_const() && !combiner.name(value).is_empty() {
        combiner.set_name_after(frozen, value, ".fr");
    }
    frozen.into()
}

/// Once a value is frozen, all its uses may as well share the frozen one.
pub fn share(combiner: &mut Combiner<'_, '_>, freeze: Inst) -> Option<Rewrite> {
    let value = Some(combiner.operand(freeze, 0)).filter(|&value| !value.is_const() && !combiner.has_one_use(value))?;
    let place = match value.as_inst() {
        Some(inst) if combiner[inst].opcode.is_terminator() => return None,
        Some(inst) if combiner[inst].opcode == Opcode::Phi => {
            combiner.first_insertion_point(combiner.block_of(inst))?
        }
        Some(inst) => combiner.next(inst)?,
        None => combiner.insts(combiner.entry()).find(|&inst| combiner[inst].opcode != Opcode::Alloca)?,
    };
    let dominators = combiner.facts().dominators();
    let is_later = |&slot: &sloyd_ir::Use| {
        let user = combiner.user(slot);
        let block = combiner.block_of(place);
        let is_before = combiner.block_of(user) == block
            && combiner[user].opcode != Opcode::Phi
            && combiner.comes_before(user, place);
        user != freeze && !is_before && dominators.dominates(block, combiner.use_block(slot))
    };
    let uses: SmallVec<[_; 8]> = combiner.uses(value).filter(is_later).collect();
    if place != freeze && !uses.is_empty() {
        combiner.move_inst(freeze, Position::Before(place));
    }
    for &slot in uses.iter() {
        combiner.set_use(slot, freeze);
    }
    (!uses.is_empty()).then_some(Rewrite::Changed)
}
