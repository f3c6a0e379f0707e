//! `atomicrmw`, `cmpxchg` and `fence`.

use sloyd_analysis::Inspect;
use sloyd_ir::{Access, Detail, Flags, Float, Function, Inst, Opcode, Ordering, Predicate, RmwOp, SyncScope, Value};

use super::store::erase;
use crate::combiner::{Combiner, Rewrite};

/// Whether the operation leaves memory as it is, and whether it stores its operand whatever was there.
fn classify(function: Function<'_>, op: RmwOp, operand: Value) -> Option<(bool, bool)> {
    use RmwOp::*;
    if let Some(float) = function.float(operand) {
        let is_infinite = |negative| float.is_infinite() && float.is_negative() == negative;
        return match op {
            FAdd | FSub => Some((float.is_zero() && float.is_negative() == (op == FAdd), false)),
            FMax | FMin => Some((false, is_infinite(op == FMin))),
            _ => None,
        };
    }
    let int = function.as_int(operand)?;
    match op {
        Add | Sub | Xor => Some((int.is_zero(), false)),
        Or | UMax => Some((int.is_zero(), int.is_all_ones())),
        And | UMin => Some((int.is_all_ones(), int.is_zero())),
        Max => Some((int.is_signed_min(), int.is_signed_max())),
        Min => Some((int.is_signed_max(), int.is_signed_min())),
        _ => None,
    }
}

/// An update that changes nothing is spelled `or 0` or `fadd -0.0`, and one that ignores the old value `xchg`.
pub fn canonical_update(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (cx, ty, Detail::Rmw(access, op)) = (combiner.cx, combiner[inst].ty, combiner[inst].detail) else {
        return None;
    };
    if combiner[inst].flags.contains(Flags::VOLATILE) {
        return None;
    }
    let operand = combiner.operand(inst, 1);
    let (new_op, new_operand) = match (classify(combiner.function(), op, operand)?, ty.float_format()) {
        ((_, true), _) => (RmwOp::Xchg, operand),
        ((true, _), Some(format)) => (RmwOp::FAdd, cx.float(Float::zero(format).negate()).into()),
        ((true, _), None) if ty.is_int() => (RmwOp::Or, cx.zero(ty).into()),
        _ => return None,
    };
    if new_op == op {
        return None;
    }
    combiner.set_detail(inst, Detail::Rmw(access, new_op));
    combiner.set_operand(inst, 1, new_operand);
    Some(Rewrite::Changed)
}

/// A fence beside one that is at least as strong.
pub fn covered_fence(combiner: &mut Combiner<'_, '_>, fence: Inst) -> Option<Rewrite> {
    let own = combiner.access(fence)?;
    let covers = |other: Access| {
        let is_stronger = other.ordering > own.ordering && other.ordering >= Ordering::AcqRel;
        let is_portable = [SyncScope::SYSTEM, SyncScope::SINGLE_THREAD].contains(&own.scope);
        other.scope == own.scope && (other.ordering == own.ordering || is_stronger && is_portable)
    };
    let neighbours = [combiner.next(fence), combiner.previous(fence)].into_iter().flatten();
    let mut fences = neighbours
        .filter(|&inst| combiner[inst].opcode == Opcode::Fence && combiner.attachments(inst).next().is_none());
    if !fences.any(|other| combiner.access(other).is_some_and(covers)) {
        return None;
    }
    Some(erase(combiner, fence))
}

/// The `cmpxchg` of whose result a value is this field.
fn exchange_of(function: Function<'_>, value: Value, field: u32) -> Option<Inst> {
    let extract =
        function.as_op(value, Opcode::ExtractValue).filter(|&extract| function.indices(extract) == [field])?;
    function.as_op(function.operand(extract, 0), Opcode::CmpXchg)
}

/// A strong `cmpxchg` succeeds just when it finds what it expects.
pub fn exchanged(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (Predicate::Eq, left, right) = function.as_icmp(compare.into())? else { return None };
    let exchange = [(left, right), (right, left)].into_iter().find_map(|(found, expected)| {
        exchange_of(function, found, 0).filter(|&exchange| function.operand(exchange, 1) == expected)
    })?;
    if function[exchange].flags.contains(Flags::WEAK) {
        return None;
    }
    Some(Rewrite::Replace(combiner.extract_value(exchange, &[1]).into()))
}

/// Where a `cmpxchg` has succeeded, the integer that it found is the one that it expected.
pub fn expected_or_found(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [succeeded, if_true, if_false] = function.operands_of(select.into(), Opcode::Select)?;
    let exchange = exchange_of(function, succeeded, 1).filter(|_| function[select].ty.is_int())?;
    let are_both = |found, expected| {
        exchange_of(function, found, 0) == Some(exchange) && expected == function.operand(exchange, 1)
    };
    (are_both(if_true, if_false) || are_both(if_false, if_true)).then_some(Rewrite::Replace(if_false))
}
