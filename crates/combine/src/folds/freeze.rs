//! Moves a `freeze` towards the source of poison, so that what follows is free to fold.

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Flags, Inst, Opcode, Position, Value};
use smallvec::SmallVec;

use crate::combiner::{Combiner, Rewrite};

/// Frozen undef may be anything, so it is what its users like best.
pub fn constant(combiner: &mut Combiner<'_, '_>, freeze: Inst) -> Option<Rewrite> {
    let (function, cx, ty) = (combiner.function(), combiner.cx, combiner[freeze].ty);
    let constant = function.operand(freeze, 0).as_const().filter(|&constant| function.is_immediate(constant.into()))?;
    let scalar = cx.scalar_type(ty);
    let liked = |user: Inst| match (function[user].opcode, function.operands(user)) {
        (Opcode::Or, _) => cx.int_of(scalar, -1),
        (Opcode::Select, &[condition, if_true, _]) if condition == freeze && if_true.is_const() => Const::TRUE,
        _ => cx.zero(scalar),
    };
    let choice = function.users(freeze).map(liked).reduce(|a, b| if a == b { a } else { cx.zero(scalar) })?;
    if cx.is_undef_or_poison(constant) {
        return (!ty.is_target()).then(|| Rewrite::Replace(cx.splat(ty, choice).into()));
    }
    let lanes = cx.elements(constant).filter(|_| ty.is_vector())?;
    let lanes: Vec<_> = lanes.into_iter().map(|lane| if cx.is_undef_or_poison(lane) { choice } else { lane }).collect();
    Some(Rewrite::Replace(cx.aggregate(ty, &lanes).into()))
}

/// `freeze(op x, y)` is `op (freeze x), (freeze y)` where the operation, without its flags, makes no poison itself.
pub fn push(combiner: &mut Combiner<'_, '_>, freeze: Inst) -> Option<Rewrite> {
    let (facts, function) = (combiner.facts(), combiner.function());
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
    combiner.drop_poison_annotations(inst);
    combiner.build_before(inst);
    for index in doubtful {
        let operand = combiner.operand(inst, index);
        let earlier = combiner.operands(inst)[..index]
            .iter()
            .copied()
            .find(|&other| combiner.function().operands_of(other, Opcode::Freeze) == Some([operand]));
        let frozen = earlier.unwrap_or_else(|| build_freeze(combiner, operand));
        combiner.set_operand(inst, index, frozen);
    }
    Some(Rewrite::Replace(inst.into()))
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
        let (user, block) = (combiner.user(slot), combiner.block_of(place));
        let is_before = combiner.block_of(user) == block
            && combiner[user].opcode != Opcode::Phi
            && combiner.comes_before(user, place);
        user != freeze && !is_before && dominators.dominates(block, combiner.use_block(slot))
    };
    let uses: SmallVec<[_; 8]> = combiner.uses(value).filter(is_later).collect();
    if place != freeze && !uses.is_empty() {
        combiner.move_inst(freeze, Position::Before(place));
    }
    uses.iter().for_each(|&slot| combiner.set_use(slot, freeze));
    (!uses.is_empty()).then_some(Rewrite::Changed)
}
