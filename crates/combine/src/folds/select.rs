//! Selects whose arms simplify in the light of the condition.
//!
//! ```text
//! x == 0 ? y + x : z   =>   x == 0 ? y : z
//! ```

use sloyd_analysis::{Effects, Inspect, Range};
use sloyd_ir::{Block, Const, Inst, Intrinsic, Opcode, Predicate, Value};

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

/// In the arm where `x` is `y`, uses whichever of them is simpler; or finds that the other arm would do there too.
pub fn substitute(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let simplifier = combiner.simplifier();
    let facts = combiner.facts();
    let expr = Expr::of(combiner.function(), select.into())?;
    if let Some((value, flagged)) = simplifier.redundant_select(&expr) {
        for inst in flagged {
            combiner.drop_poison_annotations(inst);
        }
        return Some(Rewrite::Replace(value));
    }
    let condition = expr.operands()[0];
    let pairs = || {
        [(1, true), (2, false)].into_iter().flat_map(|(index, outcome)| {
            simplifier.equalities(condition, outcome).into_iter().map(move |pair| (index, pair))
        })
    };
    let simpler = pairs().find_map(|(index, (old, new))| {
        let arm = expr.operands()[index];
        let value = simplifier.substituted(arm, (old, new))?;
        if arm == old && !new.is_const() {
            return None;
        }
        let is_progress = facts.is_immediate(value) && facts.is_not_undef(value)
            || new.is_const()
            || arm.as_inst().is_some_and(|arm| combiner.operands(arm).contains(&value)) && facts.is_not_undef(new);
        is_progress.then_some((select, index, value))
    });
    let (user, index, value) = simpler.or_else(|| {
        let mut constants =
            pairs().filter(|&(_, (old, new))| new.is_const() && !facts.function.type_of(old).is_vector());
        constants.find_map(|(index, (old, new))| {
            private_use(combiner, expr.operands()[index], old, 2).map(|(user, index)| (user, index, new))
        })
    })?;
    combiner.set_operand(user, index, value);
    Some(Rewrite::Changed)
}

/// A use of `old` among the instructions that exist only to compute `value`, and are harmless with any operands.
fn private_use(combiner: &Combiner<'_, '_>, value: Value, old: Value, reach: u32) -> Option<(Inst, usize)> {
    let function = combiner.function();
    let inst =
        value.as_inst().filter(|&inst| reach > 0 && function.has_one_use(inst) && function.is_speculatable(inst))?;
    Expr::of(function, value)
        .filter(|expr| expr.op.opcode() == function[inst].opcode && !expr.op.opcode().is_int_division())?;
    let operands = function.operands(inst);
    let own = operands.iter().position(|&operand| operand == old).map(|index| (inst, index));
    own.or_else(|| operands.iter().find_map(|&operand| private_use(combiner, operand, old, reach - 1)))
}

/// `x < 8 ? y : 7` is `x > 7 ? 7 : y`, which needs only one constant.
pub fn reuse_constant(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let condition = combiner.operand(select, 0);
    let (predicate, value, bound) = function.as_icmp(condition)?;
    if !function.has_one_use(condition) {
        return None;
    }
    let accepted = Range::satisfying(predicate, &function.int(bound)?)?;
    if predicate.is_equality() || !super::invert::is_canonical(predicate) {
        return None;
    }
    let neighbour =
        if matches!(predicate, Predicate::Ult | Predicate::Slt) { accepted.last() } else { accepted.first() };
    let arms = [1, 2].map(|index| function.int(function.operand(select, index)));
    if arms.contains(&function.int(bound))
        || !arms.contains(&Some(neighbour.clone()))
        || function.operands(select)[1..].contains(&value)
    {
        return None;
    }
    // A range test is canonically `<`.
    if function.with_constant(value, Opcode::Add).is_some() {
        return None;
    }
    let neighbour = combiner.int_like(value, neighbour.clone());
    let opposite = combiner.build_compare(predicate.swapped(), value, neighbour);
    combiner.set_operand(select, 0, opposite);
    combiner.swap_operands(select, 1, 2);
    combiner.swap_weights(select);
    Some(Rewrite::Changed)
}

/// An arm whose bits are all known once the condition has chosen it.
pub fn known_arm(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let condition = combiner.operand(select, 0);
    facts.int_width(select.into())?;
    if !matches!(facts.opcode(condition)?, Opcode::ICmp | Opcode::Trunc) {
        return None;
    }
    let (index, constant) = [(1, true), (2, false)].into_iter().find_map(|(index, outcome)| {
        let arm = Some(combiner.operand(select, index)).filter(|arm| !arm.is_const())?;
        Some((index, facts.bits_supposing(arm, condition, outcome).as_constant()?.clone()))
    })?;
    let constant = combiner.int_like(select.into(), constant);
    combiner.set_operand(select, index, constant);
    Some(Rewrite::Changed)
}

/// `x == 0 ? 32 : cttz(x, true)`, where the count has other users: it is made to allow for zero.
pub fn shared_count(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (predicate, tested, _) = function
        .as_icmp(function.operand(select, 0))
        .filter(|&(predicate, _, bound)| predicate.is_equality() && function.is_zero(bound))?;
    let (guarded, other) = if predicate == Predicate::Eq { (2, 1) } else { (1, 2) };
    let arm = function.operand(select, guarded);
    let width = function.int(function.operand(select, other))?;
    let count = function
        .operands_of(arm, Opcode::ZExt)
        .or(function.operands_of(arm, Opcode::Trunc))
        .map_or(arm, |[count]| count);
    let (Intrinsic::Ctlz | Intrinsic::Cttz, &[counted, promise]) = function.as_intrinsic(count)? else { return None };
    if counted != tested || function.is_zero(promise) || width.to_u64() != function.int_width(count).map(u64::from) {
        return None;
    }
    combiner.set_operand(count.as_inst()?, 1, Const::FALSE);
    for inst in [count, arm].into_iter().filter_map(Value::as_inst) {
        combiner.drop_poison_annotations(inst);
    }
    Some(Rewrite::Replace(arm))
}

/// A select on the condition by which control came to its block, or to that of an arm, is a phi.
pub fn as_phi(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let operands = combiner.operands(select);
    function.users(operands[0]).take(16).find(|&user| function[user].opcode == Opcode::Br)?;
    let arms = operands[1..].iter().filter_map(|&arm| function.as_op(arm, Opcode::Phi));
    let mut blocks = [select].into_iter().chain(arms).map(|inst| function.block_of(inst));
    let (block, incoming) = blocks.find_map(|block| Some((block, arrivals(combiner, select, block)?)))?;
    let ty = function[select].ty;
    let first = function.first_inst(block)?;
    combiner.build_before(first);
    Some(Rewrite::Replace(combiner.phi(ty, &incoming).into()))
}

/// The arm that a select is bound to choose, for each way into a block that dominates it.
fn arrivals(combiner: &Combiner<'_, '_>, select: Inst, block: Block) -> Option<Vec<(Value, Block)>> {
    let function = combiner.function();
    let dominators = combiner.facts().dominators();
    let [condition, if_true, if_false] = function.operands_of(select.into(), Opcode::Select)?;
    let fork = dominators.idom(block)?;
    let first = function.first_inst(block)?;
    let [_, then, otherwise] = function
        .operands_of(function.terminator(fork)?.into(), Opcode::Br)
        .filter(|&[tested, a, b]| tested == condition && a != b)?;
    let arrival = |from| {
        let is_via = |target: Value| {
            target.as_block().is_some_and(|to| {
                (from, block) == (fork, to) || from != fork && dominators.edge_dominates(&function, fork, to, from)
            })
        };
        let arm = if is_via(then) { if_true } else { is_via(otherwise).then_some(if_false)? };
        let local_phi = function.as_op(arm, Opcode::Phi).filter(|&phi| function.block_of(phi) == block);
        match local_phi {
            Some(phi) => Some((function.incoming_from(phi, from)?, from)),
            None => combiner.simplifier().is_available_at_phi(arm, first).then_some((arm, from)),
        }
    };
    match function[first].opcode {
        Opcode::Phi => function.incoming(first).map(|(_, from)| arrival(from)).collect(),
        _ => function.predecessors(block).map(arrival).collect(),
    }
}
