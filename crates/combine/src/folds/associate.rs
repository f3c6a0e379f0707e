//! The order and the grouping of the operands of commutative operations.

use sloyd_analysis::Inspect;
use sloyd_ir::{Detail, Flags, Function, Inst, Opcode, Value};

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

/// Operands stand in falling order of this: other values, then casts and negations, then constants, then undef.
fn rank(function: Function<'_>, value: Value) -> u8 {
    match (value.as_const(), function.opcode(value)) {
        (Some(constant), _) => u8::from(!function.cx.is_undef_or_poison(constant)),
        (_, Some(opcode)) if opcode.is_cast() || opcode == Opcode::FNeg => 2,
        _ if function.as_not(value).or_else(|| function.as_neg(value)).is_some() => 2,
        _ => 3,
    }
}

pub fn order_operands(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let rank = |index| rank(combiner.function(), combiner.operand(inst, index));
    if rank(0) >= rank(1) {
        return None;
    }
    combiner.swap_operands(inst, 0, 1);
    if let Some(predicate) = combiner.predicate(inst) {
        combiner.set_detail(inst, Detail::Compare(predicate.swapped()));
    }
    Some(Rewrite::Changed)
}

/// A commutative intrinsic has its constant second.
pub fn order_arguments(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let (_, &[first, second, ..]) = combiner.function().as_intrinsic(call.into())? else { return None };
    let is_commutative = || match combiner.facts().checked_arithmetic(call.into()) {
        Some((opcode, ..)) => opcode.is_commutative(),
        None => Expr::of(combiner.function(), call.into()).is_some_and(|expr| expr.op.commuted().is_some()),
    };
    if !first.is_const() || second.is_const() || !is_commutative() {
        return None;
    }
    combiner.swap_operands(call, 0, 1);
    combiner.update_call(call, |info| {
        let (first, second) = (info.attrs.param(0), info.attrs.param(1));
        info.attrs.set_param(0, second);
        info.attrs.set_param(1, first);
    });
    Some(Rewrite::Changed)
}

/// `(a op b) op c` becomes `a op (b op c)`, or the like, where the new pair simplifies. Rules join constants.
pub fn regroup(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (opcode, function) = (combiner[inst].opcode, combiner.function());
    let [left, right] = function.operands_of(inst.into(), opcode)?;
    let (kept, joined, inner) = [(left, right), (right, left)].into_iter().find_map(|(inner, c)| {
        let [a, b] = function.operands_of(inner, opcode)?;
        let mut pairs = [(a, b), (b, a)].into_iter().filter(|&(_, joined)| !joined.is_const() || !c.is_const());
        pairs.find_map(|(kept, joined)| Some((kept, combiner.simplifier().binary(opcode, joined, c)?, inner)))
    })?;
    let flags =
        combiner[inst].flags & function.flags(inner) & if opcode == Opcode::Add { Flags::NUW } else { Flags::empty() };
    Some(Rewrite::Replace(combiner.build_binary(opcode, flags, kept, joined)))
}

/// `(a over b) op c` becomes `(a op c) over (b op c)` where that leaves one instruction.
pub fn distribute(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    use Opcode::*;
    let (opcode, function) = (combiner[inst].opcode, combiner.function());
    let [left, right] = function.operands_of(inst.into(), opcode)?;
    let (opcode, x, y) = [(left, right), (right, left)].into_iter().find_map(|(inner, c)| {
        let over = function
            .opcode(inner)
            .filter(|&over| matches!((opcode, over), (And, Or | Xor) | (Or, And) | (Mul, Add)))?;
        let [a, b] = function.operands_of(inner, over).filter(|_| !c.is_const() || combiner.facts().is_not_undef(c))?;
        let vanishes = |value| if over == And { function.is_all_ones(value) } else { function.is_zero(value) };
        match [a, b].map(|term| combiner.simplifier().binary(opcode, term, c)) {
            [Some(x), Some(y)] => Some((over, x, y)),
            [Some(x), None] if vanishes(x) => Some((opcode, b, c)),
            [None, Some(y)] if vanishes(y) => Some((opcode, a, c)),
            _ => None,
        }
    })?;
    Some(Rewrite::Replace(combiner.build_binary(opcode, Flags::empty(), x, y)))
}
