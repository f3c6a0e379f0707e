//! Pairs of float tests, which are sets of classes and combine as sets do.

use std::ops::{BitAnd, BitOr, BitXor};

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, Inst, Opcode, Type, Value};
use sloyd_rules::{Builtin, Op};

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

fn join<T: BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T>>(opcode: Opcode, a: T, b: T) -> T {
    match opcode {
        Opcode::And => a & b,
        Opcode::Or => a | b,
        _ => a ^ b,
    }
}

pub fn pair(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let exclusive = || function.operands_of(inst.into(), Opcode::Xor).map(|[left, right]| (Opcode::Xor, left, right));
    let (opcode, left, right) = function.as_logical(inst.into()).or_else(exclusive)?;
    if ![left, right].into_iter().all(|test| matches!(function.opcode(test), Some(Opcode::FCmp | Opcode::Call))) {
        return None;
    }
    let merged = classes(combiner, opcode, left, right)?;
    Some(Rewrite::Replace(combiner.build(merged)))
}

/// `(a & rest) & b`, where a rule makes one comparison of `a` and `b`.
pub fn nested_pair(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let opcode = combiner[inst].opcode;
    let [left, right] = function.operands_of(inst.into(), opcode)?;
    let (last, nested) =
        [(left, right), (right, left)].into_iter().find(|&(last, _)| function.opcode(last) == Some(Opcode::FCmp))?;
    let mut parts = function.operands_of::<2>(nested, opcode)?;
    if !function.has_one_use(nested) {
        return None;
    }
    let (side, merged) = (0..2).find_map(|side| {
        combiner.as_op(parts[side], Opcode::FCmp)?;
        Some((side, combiner.merge_by_rules(inst, Expr::binary(combiner.function(), opcode, last, parts[side]))?))
    })?;
    parts[side] = merged;
    Some(Rewrite::Replace(combiner.build_binary(opcode, Flags::empty(), parts[0], parts[1])))
}

/// Two tests of the class of one value.
fn classes(combiner: &Combiner<'_, '_>, opcode: Opcode, left: Value, right: Value) -> Option<Expr> {
    let facts = combiner.facts();
    let exact = |test| {
        facts
            .class_test(test)
            .filter(|&(_, if_true, if_false)| !if_true.intersects(if_false) && combiner.has_one_use(test))
    };
    let ((value, first, _), (_, second, _)) = exact(left).zip(exact(right)).filter(|(a, b)| a.0 == b.0)?;
    let mask = combiner.cx.int_of(Type::I32, join(opcode, first, second).bits().into());
    Some(Expr::new(Op::Call(Builtin::IsFpClass), combiner.type_of(left), &[value, mask.into()]))
}
