//! Folds of `br` and `switch` that change the condition or the cases, and no edge.
//!
//! ```text
//! switch (x + 4) { case 5: }   =>   switch (x) { case 1: }
//! ```

use sloyd_analysis::{Inspect, Range};
use sloyd_ir::{Const, Inst, Int, Opcode, Type, Value};
use smallvec::SmallVec;

use super::invert;
use crate::combiner::{Combiner, Rewrite};
use crate::matcher::should_retype;

pub fn condition(combiner: &mut Combiner<'_, '_>, branch: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [condition, if_true, if_false] =
        function.operands_of(branch.into(), Opcode::Br).filter(|[condition, _, _]| !condition.is_const())?;
    let is_sole = function.has_one_use(condition);
    let guarded_not = function
        .operands_of(condition, Opcode::Select)
        .filter(|&[_, second, otherwise]| is_sole && function.is_zero(otherwise) && function.has_one_use(second));
    let opposite = if let Some(inner) = function.as_not(condition) {
        inner
    } else if let Some((first, second)) =
        guarded_not.and_then(|[first, second, _]| Some((first, function.as_not(second)?)))
    {
        let first = combiner.build_not(first);
        combiner.select(first, Const::TRUE, second).into()
    } else if if_true == if_false {
        combiner.set_operand(branch, 0, Const::FALSE);
        return Some(Rewrite::Changed);
    } else if let Some(compare) = function
        .as_op(condition, Opcode::FCmp)
        .filter(|&compare| is_sole && function.predicate(compare).is_some_and(|p| !invert::is_canonical(p)))
    {
        invert::invert_compare(combiner, compare, None);
        return Some(Rewrite::Changed);
    } else {
        return (!is_sole).then(|| settle_other_uses(combiner, branch, condition))?;
    };
    combiner.set_operand(branch, 0, opposite);
    combiner.swap_operands(branch, 1, 2);
    combiner.swap_weights(branch);
    Some(Rewrite::Changed)
}

/// Uses of the condition that only one way of the branch leads to know its value.
fn settle_other_uses(combiner: &mut Combiner<'_, '_>, branch: Inst, condition: Value) -> Option<Rewrite> {
    let function = combiner.function();
    let fork = combiner.block_of(branch);
    let outcome = |slot| {
        let block = function.use_block(slot);
        let user = function.user(slot);
        let is_via = |index: usize| {
            function.operand(branch, index).as_block().is_some_and(|to| {
                let is_edge = function[user].opcode == Opcode::Phi && (block, function.block_of(user)) == (fork, to);
                is_edge || block != fork && combiner.facts().dominators().edge_dominates(&function, fork, to, block)
            })
        };
        [1, 2].into_iter().find(|&index| is_via(index)).map(|index| (slot, Const::bool(index == 1)))
    };
    let settled: SmallVec<[_; 4]> = function.uses(condition).filter_map(outcome).collect();
    for &(slot, outcome) in settled.iter() {
        combiner.set_use(slot, outcome);
    }
    (!settled.is_empty()).then_some(Rewrite::Changed)
}

fn cases(combiner: &Combiner<'_, '_>, switch: Inst) -> Vec<Int> {
    combiner.operands(switch)[2..].iter().step_by(2).filter_map(|&case| combiner.function().as_int(case)).collect()
}

fn retarget(combiner: &mut Combiner<'_, '_>, switch: Inst, operand: Value, cases: Vec<Int>) -> Rewrite {
    combiner.set_operand(switch, 0, operand);
    for (number, case) in cases.into_iter().enumerate() {
        let constant = combiner.cx.int(case);
        combiner.set_operand(switch, 2 + 2 * number, constant);
    }
    Rewrite::Changed
}

/// An operation that can be undone moves from the operand of a switch to its cases.
pub fn switch_operand(combiner: &mut Combiner<'_, '_>, switch: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let inst = function.operand(switch, 0).as_inst()?;
    let opcode = function[inst].opcode;
    let flags = function[inst].flags;
    let operands = function.operands(inst);
    let constant = |index: usize| function.as_int(*operands.get(index)?);
    let undo = |case: Int| match opcode {
        Opcode::Add => Some(case.sub(&constant(1)?)),
        Opcode::Sub => Some(constant(0)?.sub(&case)),
        Opcode::Xor => Some(case.xor(&constant(1)?)),
        Opcode::Shl if !flags.is_empty() => {
            let amount = constant(1)?.clamp_to(case.width());
            (case.trailing_zeros() >= amount)
                .then(|| if flags.contains(sloyd_ir::Flags::NUW) { case.lshr(amount) } else { case.ashr(amount) })
        }
        Opcode::ZExt | Opcode::SExt => {
            let needed = if opcode == Opcode::ZExt { case.active_bits() } else { case.significant_bits() };
            function.int_width(operands[0]).filter(|&width| needed <= width).map(|width| case.trunc(width))
        }
        _ => None,
    };
    undo(Int::zero(function.int_width(inst.into())?))?;
    let source = operands[usize::from(opcode == Opcode::Sub)];
    let cases = cases(combiner, switch).into_iter().map(undo).collect::<Option<_>>()?;
    Some(retarget(combiner, switch, source, cases))
}

/// A switch on `x << n` looks at the low bits of `x`.
pub fn shifted_switch(combiner: &mut Combiner<'_, '_>, switch: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let operand = combiner.operand(switch, 0);
    let (source, amount) = function.with_constant(operand, Opcode::Shl)?;
    if !function.has_one_use(operand) {
        return None;
    }
    let width = amount.width();
    let amount = amount.clamp_to(amount.width());
    let undo = |case: Int| (amount < width && case.trailing_zeros() >= amount).then(|| case.lshr(amount));
    let cases = cases(combiner, switch).into_iter().map(undo).collect::<Option<_>>()?;
    let low = combiner.build_with_int(Opcode::And, source, Int::low_mask(width, width - amount));
    Some(retarget(combiner, switch, low, cases))
}

/// `switch (x < 10 ? x : 100)` is `switch x` if all cases are below 10 and 100 takes the default.
pub fn selected_switch(combiner: &mut Combiner<'_, '_>, switch: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [condition, if_true, if_false] = function.operands_of(function.operand(switch, 0), Opcode::Select)?;
    let (predicate, value, bound) = function.as_icmp(condition)?;
    let (predicate, other) = if value == if_true {
        (predicate, if_false)
    } else {
        if value != if_false {
            return None;
        }
        (predicate.inverse(), if_true)
    };
    let passed = Range::satisfying(predicate, &function.int(bound)?)?;
    let other = function.int(other)?;
    let cases = cases(combiner, switch);
    // A branch on undef is undefined, which a select that picks the constant would have hidden.
    let applies =
        cases.iter().all(|case| passed.contains(case) && *case != other) && combiner.facts().is_not_undef(value);
    applies.then(|| retarget(combiner, switch, value, cases))
}

/// Leading bits that the operand and all cases share need not be compared.
pub fn narrow_switch(combiner: &mut Combiner<'_, '_>, switch: Inst) -> Option<Rewrite> {
    let operand = Some(combiner.operand(switch, 0)).filter(|operand| !operand.is_const())?;
    let known = Some(combiner.known_bits(operand)).filter(|known| !known.is_unknown())?;
    let cases = cases(combiner, switch);
    let zeros = cases.iter().map(Int::leading_zeros).fold(known.leading_zeros(), u32::min);
    let ones = cases.iter().map(Int::leading_ones).fold(known.ones.leading_ones(), u32::min);
    let width = known.width() - zeros.max(ones);
    if width == 0 || width == known.width() || !should_retype(combiner.cx, known.width(), width) {
        return None;
    }
    let narrow = combiner.build_cast(Opcode::Trunc, operand, Type::int(width));
    Some(retarget(combiner, switch, narrow, cases.iter().map(|case| case.trunc(width)).collect()))
}
