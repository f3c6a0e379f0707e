//! Reassociation: the canonical order and grouping of the operands of commutative operations.

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, Inst, Opcode, Value};
use sloyd_rules::Op;

use super::term::{Placement, Term};
use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

/// Whether the first two operands of an instruction may be exchanged.
pub fn is_commutative(combiner: &Combiner<'_, '_>, inst: Inst) -> bool {
    use sloyd_ir::Intrinsic::{SmulFix, SmulFixSat, UmulFix, UmulFixSat};
    matches!(combiner.function().intrinsic(inst), Some(SmulFix | SmulFixSat | UmulFix | UmulFixSat))
        || combiner.facts().checked_arithmetic(inst.into()).is_some_and(|(opcode, ..)| opcode.is_commutative())
        || Expr::of(combiner.function(), inst.into()).is_some_and(|expr| expr.op.commuted() == Some(expr.op))
}

/// A constant goes second in the calls and the float types of which rules cannot speak, too.
pub fn constant_second(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let operands = combiner.function().call(inst).map_or(combiner.operands(inst), |call| call.args);
    let &[first, second, ..] = operands else { return None };
    if !first.is_const() || second.is_const() || !combiner[inst].opcode.is_compare() && !is_commutative(combiner, inst)
    {
        return None;
    }
    combiner.commute(inst);
    Some(Rewrite::Changed)
}

/// `(a op b) op c` becomes `a op (b op c)`, or the like, where the new pair simplifies. Rules join constants
/// that have no undef lane.
pub fn regroup(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let opcode = combiner[inst].opcode;
    let function = combiner.function();
    let [left, right] = function.operands_of(inst.into(), opcode)?;
    let is_for_rules = |value: Value| value.is_const() && combiner.facts().is_not_undef(value);
    let (kept, joined, inner) = [(left, right), (right, left)].into_iter().find_map(|(inner, c)| {
        let [a, b] = function.operands_of(inner, opcode)?;
        let mut pairs = [(a, b), (b, a)].into_iter().filter(|&(_, joined)| !is_for_rules(joined) || !is_for_rules(c));
        pairs.find_map(|(kept, joined)| Some((kept, combiner.simplifier().binary(opcode, joined, c)?, inner)))
    })?;
    let flags =
        combiner[inst].flags & function.flags(inner) & if opcode == Opcode::Add { Flags::NUW } else { Flags::empty() };
    Some(Rewrite::Replace(combiner.build_binary(opcode, flags, kept, joined)))
}

/// `(a over b) op c` becomes `(a op c) over (b op c)` where that leaves one instruction.
pub fn distribute(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    use Opcode::*;
    let opcode = combiner[inst].opcode;
    let function = combiner.function();
    let [left, right] = function.operands_of(inst.into(), opcode)?;
    let (opcode, x, y) = [(left, right), (right, left)].into_iter().find_map(|(inner, c)| {
        let over = function
            .opcode(inner)
            .filter(|&over| matches!((opcode, over), (And, Or | Xor) | (Or, And) | (Mul, Add)))?;
        let [a, b] = function.operands_of(inner, over)?;
        if c.is_const() && !combiner.facts().is_not_undef(c) {
            return None;
        }
        let vanishes = |value| if over == And { function.is_all_ones(value) } else { function.is_zero(value) };
        let in_order = |kept| if c == right { (opcode, kept, c) } else { (opcode, c, kept) };
        match [a, b].map(|term| combiner.simplifier().binary(opcode, term, c)) {
            [Some(x), Some(y)] => Some((over, x, y)),
            [Some(x), None] if vanishes(x) => Some(in_order(b)),
            [None, Some(y)] if vanishes(y) => Some(in_order(a)),
            _ => None,
        }
    })?;
    Some(Rewrite::Replace(combiner.build_binary(opcode, Flags::empty(), x, y)))
}

/// In `x & f(x)`, only the set bits of `x` matter to a bitwise `f`; and in `x | f(x)` only the clear ones.
pub fn absorb(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (opcode, &[left, right]) = (combiner[inst].opcode, combiner.operands(inst)) else { return None };
    let of = |tree: Value, other: Value| {
        let (leaf, is_set) = combiner.function().as_not(other).map_or((other, true), |inner| (inner, false));
        let known = combiner.cx.int_of(combiner[inst].ty, if is_set == (opcode == Opcode::And) { -1 } else { 0 });
        if leaf.is_const() {
            return None;
        }
        replaced(combiner, tree, (leaf, known.into()), 3, true)
    };
    let terms = of(left, right).map(|term| [term, right.into()]).or_else(|| Some([left.into(), of(right, left)?]))?;
    let [left, right] = terms.map(|term| combiner.build_term(inst, term, Placement::Here));
    Some(Rewrite::Replace(combiner.build_binary(opcode, Flags::empty(), left, right)))
}

/// A tree of bitwise operations with `new` in place of `old`.
fn replaced(
    combiner: &Combiner<'_, '_>,
    value: Value,
    (old, new): (Value, Value),
    reach: u32,
    may_build: bool,
) -> Option<Term> {
    if value == old {
        return Some(new.into());
    }
    let is_bitwise = |&inst: &Inst| matches!(combiner[inst].opcode, Opcode::And | Opcode::Or | Opcode::Xor);
    let inst = value.as_inst().filter(|inst| reach > 0 && is_bitwise(inst))?;
    let opcode = combiner[inst].opcode;
    let may_build = may_build && combiner.has_one_use(inst);
    let operands = [combiner.operand(inst, 0), combiner.operand(inst, 1)];
    let [a, b] = operands.map(|operand| replaced(combiner, operand, (old, new), reach - 1, may_build));
    a.as_ref().or(b.as_ref())?;
    let terms = [a.unwrap_or(operands[0].into()), b.unwrap_or(operands[1].into())];
    let simplified = match terms {
        [Term::Value(a), Term::Value(b)] => combiner.simplifier().binary(opcode, a, b),
        _ => None,
    };
    simplified
        .map(Term::Value)
        .or_else(|| may_build.then(|| Term::like(combiner.function(), inst, Op::Inst(opcode), terms)))
}
