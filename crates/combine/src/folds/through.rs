//! Folding an operation into a select or a phi: it moves onto the values that are chosen from, if it simplifies there.
//!
//! ```text
//! (c ? 1 : x) * 4   =>   c ? 4 : x * 4
//! ```

use sloyd_analysis::{Effects, Inspect};
use sloyd_ir::{Block, Flags, Function, Inst, Intrinsic, Opcode, Predicate, Value};
use sloyd_rules::Op;
use smallvec::SmallVec;

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;
use crate::matcher::{is_min_max_pattern, should_retype};

/// A binary operation of a select or a phi and a constant.
pub fn with_constant(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, &[left, right]) = (combiner.function(), combiner.operands(inst)) else { return None };
    let (chosen, constant) = if right.is_const() { (left, right) } else { (right, left) };
    if !matches!(function.opcode(chosen), Some(Opcode::Select | Opcode::Phi)) || !function.is_immediate(constant) {
        return None;
    }
    into_choice(combiner, inst, chosen)
}

/// A binary operation of a phi and any other value.
pub fn first_phi(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    into_phi(combiner, inst, combiner.as_op(combiner.operand(inst, 0), Opcode::Phi)?)
}

fn into_choice(combiner: &mut Combiner<'_, '_>, inst: Inst, choice: Value) -> Option<Rewrite> {
    let choice = choice.as_inst()?;
    match combiner[choice].opcode {
        Opcode::Select => into_select(combiner, inst, choice),
        Opcode::Phi => into_phi(combiner, inst, choice),
        _ => None,
    }
}

/// A cast or a `freeze`.
pub fn cast(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let source = combiner.operand(inst, 0);
    let widths = function.type_of(source).int_width().zip(combiner[inst].ty.int_width());
    let is_welcome = || widths.is_none_or(|(from, to)| from == to || should_retype(function.cx, from, to));
    let fits = match function.opcode(source)? {
        Opcode::Phi => is_welcome(),
        Opcode::Select if combiner[inst].opcode != Opcode::Freeze => {
            // A select does best to stay as wide as what its condition compares.
            let lane = |value| function.cx.scalar_type(function.type_of(value));
            let compared = function.as_compare(function.operand(source.as_inst()?, 0)).map(|(_, left, _)| lane(left));
            function.cx.lanes(function.type_of(source)) == function.cx.lanes(combiner[inst].ty)
                && (compared != Some(lane(source))
                    || combiner[inst].opcode == Opcode::Trunc && widths.is_some() && is_welcome())
        }
        _ => false,
    };
    if !fits {
        return None;
    }
    into_choice(combiner, inst, source)
}

pub fn compare(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, &[left, right]) = (combiner.function(), combiner.operands(inst)) else { return None };
    if right.is_const() || function[inst].opcode == Opcode::ICmp {
        let into = |operand| into_phi(combiner, inst, combiner.as_op(operand, Opcode::Phi)?);
        if let Some(rewrite) = [left, right].into_iter().find_map(into) {
            return Some(rewrite);
        }
    }
    let function = combiner.function();
    let select = [left, right].into_iter().find_map(|operand| function.as_op(operand, Opcode::Select))?;
    if function[inst].opcode != Opcode::ICmp && !right.is_const() {
        return None;
    }
    let expr = Expr::of(function, inst.into())?;
    if is_min_max_pattern(combiner.facts(), inst.into()) {
        return None;
    }
    let expr = if left == select { expr } else { expr.commuted()? };
    let arms = simplified_arms(combiner, expr, select);
    let is_constant = |arm: Option<Value>| arm.is_some_and(Value::is_const);
    let pays = arms.iter().all(Option::is_some)
        || combiner.has_one_use(select)
            && (arms.iter().copied().any(is_constant) || !right.is_const() && arms != [None; 2]);
    pays.then(|| rebuild_select(combiner, expr, select, arms))
}

/// A select whose condition is a phi.
pub fn condition(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    into_phi(combiner, select, combiner.as_op(combiner.operand(select, 0), Opcode::Phi)?)
}

pub fn intrinsic(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let expr = Expr::of(combiner.function(), call.into())?;
    expr.operands().iter().find_map(|&operand| into_choice(combiner, call, operand))
}

/// The operation on one arm. Other operands that select on the condition, or extend it, are decided with it.
fn on_arm(combiner: &Combiner<'_, '_>, expr: Expr, select: Inst, outcome: bool) -> Expr {
    let function = combiner.function();
    let condition = combiner.operand(select, 0);
    expr.map(|operand| match function.operands_of(operand, Opcode::Select) {
        Some([same, if_true, if_false]) if same == condition => {
            if outcome {
                if_true
            } else {
                if_false
            }
        }
        _ => {
            let cast = function.opcode(operand).filter(|opcode| matches!(opcode, Opcode::ZExt | Opcode::SExt));
            let source = cast.and_then(|cast| function.operands_of(operand, cast)).map(|[source]| source);
            match source.filter(|&source| source == condition || function.as_not(source) == Some(condition)) {
                Some(source) => {
                    let if_set = if cast == Some(Opcode::ZExt) { 1 } else { -1 };
                    function
                        .cx
                        .int_of(function.type_of(operand), if (source == condition) == outcome { if_set } else { 0 })
                        .into()
                }
                None => operand,
            }
        }
    })
}

fn simplified_arms(combiner: &Combiner<'_, '_>, expr: Expr, select: Inst) -> [Option<Value>; 2] {
    let facts = combiner.facts();
    let condition = combiner.operand(select, 0);
    [true, false].map(|outcome| {
        let arm = on_arm(combiner, expr, select, outcome);
        let equal = facts.as_icmp(condition).filter(|&(predicate, _, bound)| {
            predicate == (if outcome { Predicate::Eq } else { Predicate::Ne })
                && facts.int(bound).is_some()
                && facts.is_well_defined(bound)
        });
        let implied = || {
            let Op::Compare(predicate) = arm.op else { return None };
            let comparison = (predicate, arm.operands()[0], arm.operands()[1]);
            let outcome = facts.implies_comparison(condition, outcome, comparison)?;
            Some(combiner.cx.splat(arm.ty, sloyd_ir::Const::bool(outcome)).into())
        };
        let known =
            arm.map(|operand| equal.filter(|&(_, subject, _)| subject == operand).map_or(operand, |(.., bound)| bound));
        combiner.simplifier().expr(known).or_else(implied)
    })
}

fn rebuild_select(combiner: &mut Combiner<'_, '_>, expr: Expr, select: Inst, arms: [Option<Value>; 2]) -> Rewrite {
    let [if_true, if_false] = [(arms[0], true), (arms[1], false)].map(|(arm, outcome)| {
        arm.unwrap_or_else(|| {
            let expr = on_arm(combiner, expr, select, outcome);
            combiner.build(expr)
        })
    });
    Rewrite::Replace(combiner.build_select_like(select, if_true, if_false))
}

fn into_select(combiner: &mut Combiner<'_, '_>, inst: Inst, select: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let function = combiner.function();
    let expr = Expr::of(function, inst.into())?;
    let condition = function.operand(select, 0);
    let has_constant_arms = function.operands(select)[1..].iter().all(|&arm| function.is_immediate(arm));
    let is_float_min_max = function.opcode(condition) == Some(Opcode::FCmp)
        && function.has_one_use(condition)
        && is_min_max_pattern(facts, select.into());
    let may_share = has_constant_arms && function[inst].opcode.is_int_division() && function.operand(inst, 1) == select;
    let fits_condition = !function.type_of(condition).is_vector()
        || function.cx.lanes(expr.ty) == function.cx.lanes(function.type_of(condition));
    if !function.has_one_use(select) && !may_share
        || function.int_width(select.into()) == Some(1)
        || is_float_min_max
        || !fits_condition
    {
        return None;
    }
    let arms = simplified_arms(combiner, expr, select);
    let is_possible = arms.iter().all(Option::is_some) || arms != [None; 2] && function.is_speculatable(inst);
    is_possible.then(|| rebuild_select(combiner, expr, select, arms))
}

/// A binary operation that simplifies on both arms of a select, or on one arm of two selects on the same condition.
pub fn selects(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [left, right] = [0, 1].map(|index| function.as_op(function.operand(inst, index), Opcode::Select));
    left.or(right)?;
    let expr = Expr::of(function, inst.into()).map(|expr| expr.with_flags(expr.flags & Flags::FAST))?;
    let are_twins = left.zip(right).is_some_and(|(a, b)| function.operand(a, 0) == function.operand(b, 0));
    let is_sole = |select: &Inst| function.has_one_use(*select);
    let (select, arms) =
        [left, right].into_iter().flatten().filter(|select| are_twins || is_sole(select)).find_map(|select| {
            let arms = [true, false].map(|outcome| combiner.simplifier().expr(on_arm(combiner, expr, select, outcome)));
            let needed = if are_twins && [left, right].iter().flatten().all(is_sole) { 1 } else { 2 };
            if arms.iter().flatten().count() >= needed { Some((select, arms)) } else { None }
        })?;
    let rewrite = rebuild_select(combiner, expr, select, arms);
    // What float arithmetic promised of its result holds of the select that now gives it.
    if let Rewrite::Replace(result) = rewrite
        && let Some(result) = result.as_inst()
        && are_twins
        && !expr.flags.is_empty()
    {
        combiner.set_flags(result, expr.flags);
    }
    Some(rewrite)
}

/// A binary operation on two phis of its block, where each way in gives one of them the neutral element.
pub fn phis(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let own_phi = |index| {
        let phi = function.as_op(function.operand(inst, index), Opcode::Phi)?;
        if function.has_one_use(phi) && function.block_of(phi) == function.block_of(inst) { Some(phi) } else { None }
    };
    let left = own_phi(0)?;
    let right = own_phi(1)?;
    let expr = Expr::of(function, inst.into())?;
    let result = |(a, from): (Value, Block)| {
        let b = function.incoming_from(right, from)?;
        let simplified =
            combiner.simplifier().expr_at(function.terminator(from)?, Expr::new(expr.op, expr.ty, &[a, b]));
        Some((
            simplified
                .filter(|&value| (a.is_const() || b.is_const()) && (value == a || value == b || value.is_const()))?,
            from,
        ))
    };
    let Some(incoming) = function.incoming(left).map(result).collect::<Option<Vec<_>>>() else {
        let has_constant_pair = function
            .incoming(left)
            .any(|(a, from)| a.is_const() && function.incoming_from(right, from).is_some_and(Value::is_const));
        return has_constant_pair.then(|| into_phi(combiner, inst, left))?;
    };
    combiner.build_before(left);
    Some(Rewrite::Replace(combiner.phi(expr.ty, &incoming).into()))
}

/// Whether a comparison with a constant will take the place of its operand, a widened or a three-way comparison.
fn merges_with_operand(function: Function<'_>, expr: Expr) -> bool {
    let (Op::Compare(predicate), &[value, bound]) = (expr.op, expr.operands()) else { return false };
    let is_bool = |[source]: [Value; 1]| function.int_width(source) == Some(1);
    let is_truth = predicate.is_equality()
        && function.is_zero(bound)
        && function.operands_of(value, Opcode::ZExt).is_some_and(is_bool);
    let is_three_way = matches!(function.as_intrinsic(value), Some((Intrinsic::Scmp | Intrinsic::Ucmp, _)));
    (is_truth || is_three_way && bound.is_const()) && function.has_one_use(value)
}

/// The operation goes to the ends of the phi's predecessors. It must come free in all but one of them.
fn into_phi(combiner: &mut Combiner<'_, '_>, inst: Inst, phi: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let simplifier = combiner.simplifier();
    let block = combiner.block_of(phi);
    let expr = Expr::of(function, inst.into())?;
    let is_twin = |user: Inst| user == inst || Expr::of(function, user.into()) == Some(expr);
    let local_phi = |value| function.as_op(value, Opcode::Phi).filter(|&other| function.block_of(other) == block);
    let is_known_early =
        |&operand: &Value| local_phi(operand).is_some() || simplifier.is_available_at_phi(operand, phi);
    // A test of a choice among constants is worth a phi of its own.
    let is_decided = || {
        function[inst].opcode == Opcode::ICmp
            && expr.operands()[1].is_const()
            && function.incoming(phi).all(|(value, _)| function.is_immediate(value))
    };
    let is_replaced = function.users(phi).all(is_twin);
    if !is_replaced && !is_decided() || !expr.operands().iter().all(is_known_early) {
        return None;
    }
    let on_edge = |from| {
        expr.map(|operand| local_phi(operand).and_then(|phi| function.incoming_from(phi, from)).unwrap_or(operand))
    };
    let mut ways = SmallVec::<[_; 4]>::new();
    let mut has_leftover = false;
    for (_, from) in function.incoming(phi) {
        let end = function.terminator(from)?;
        let edge = on_edge(from);
        let simplified = simplify_on_edge(combiner, edge, end, block).filter(|&value| value != phi && value != end);
        if simplified.is_none() {
            let is_plain_jump = function[end].opcode == Opcode::Br && function.operands(end).len() == 1;
            // Moving it along a back edge would only bring it round to this phi again.
            if !merges_with_operand(function, edge) && std::mem::replace(&mut has_leftover, true)
                || !is_plain_jump
                || !function.is_speculatable(inst) && !always_runs(function, block, inst)
                || combiner.is_back_edge(from, block)
            {
                return None;
            }
        }
        ways.push((simplified, edge, end, from));
    }
    let twins: SmallVec<[Inst; 2]> = function.users(phi).filter(|&user| user != inst && is_twin(user)).collect();
    let location = combiner.location(inst);
    let value_on = |(simplified, edge, end, from): (Option<Value>, Expr, Inst, Block)| {
        let value = simplified.unwrap_or_else(|| {
            combiner.build_at(sloyd_ir::Position::Before(end), location);
            combiner.build(edge)
        });
        (value, from)
    };
    let incoming: SmallVec<[_; 4]> = ways.into_iter().map(value_on).collect();
    combiner.build_before(phi);
    let merged = combiner.phi(expr.ty, &incoming);
    if is_replaced {
        combiner.take_name(merged, phi);
    }
    for twin in twins {
        combiner.replace_uses(twin, merged);
    }
    Some(Rewrite::Replace(merged.into()))
}

/// Whether `inst` is bound to run soon after `block` is entered.
fn always_runs(function: sloyd_ir::Function<'_>, block: Block, inst: Inst) -> bool {
    function.insts(block).take(32).find(|&other| other == inst || !function.always_continues(other)) == Some(inst)
}

fn simplify_on_edge(combiner: &Combiner<'_, '_>, expr: Expr, end: Inst, to: Block) -> Option<Value> {
    let facts = combiner.facts();
    let cx = combiner.cx;
    let simplified = combiner.simplifier().expr_at(end, expr);
    simplified.filter(|value| value.as_const().is_none_or(|constant| cx.as_expr(constant).is_none())).or_else(|| {
        let (Op::Compare(predicate), &[left, right]) = (expr.op, expr.operands()) else { return None };
        let (condition, holds) = facts.edge_condition(combiner.block_of(end), to)?;
        Some(
            cx.splat(
                expr.ty,
                sloyd_ir::Const::bool(facts.implies_comparison(condition, holds, (predicate, left, right))?),
            )
            .into(),
        )
    })
}

/// A commutative operation on two phis that choose between the same two values, each the other way. So too on selects,
/// for the calls of which rules cannot speak.
pub fn symmetric(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let left = function.operands(inst).first()?.as_inst()?;
    let right = function.operands(inst).get(1)?.as_inst()?;
    let (a, b) = match (function[left].opcode, function.operands(left), function.operands(right)) {
        (opcode, ..) if opcode != function[right].opcode => return None,
        (Opcode::Select, &[condition, a, b], others) if others == [condition, b, a] => (a, b),
        (Opcode::Phi, &[a, ..], _) if function.block_of(left) == function.block_of(right) => {
            let b = function.incoming_from(right, function.incoming_block(left, 0))?;
            let is_pair =
                |(x, from)| function.incoming_from(right, from).is_some_and(|y| (x, y) == (a, b) || (x, y) == (b, a));
            let is_early = |value| combiner.simplifier().is_available_at_phi(value, left);
            (function.incoming(left).all(is_pair) && is_early(a) && is_early(b)).then_some((a, b))?
        }
        _ => return None,
    };
    if !super::associate::is_commutative(combiner, inst) {
        return None;
    }
    combiner.set_operand(inst, 0, a);
    combiner.set_operand(inst, 1, b);
    Some(Rewrite::Changed)
}
