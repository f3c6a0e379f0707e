//! A product with a power of two, or a quotient by one, is a shift if the exponent can be read off.

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Flags, Function, Inst, Int, Opcode, Value};
use sloyd_rules::{Builtin, Op};

use super::term::{Placement, Term};
use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

const MAX_DEPTH: u32 = 6;

pub fn shift(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, &[left, right]) = (combiner.function(), combiner.operands(inst)) else { return None };
    let of = |power: Value, is_nonzero| (!power.is_const()).then(|| exponent(function, power, is_nonzero, 0))?;
    let (opcode, value, amount) = match function[inst].opcode {
        Opcode::UDiv => (Opcode::LShr, left, of(right, true)?),
        _ => (of(left, false).map(|amount| (Opcode::Shl, right, amount)))
            .or_else(|| Some((Opcode::Shl, left, of(right, false)?)))?,
    };
    let flags = function[inst].flags - Flags::NSW;
    let amount = combiner.build_term(inst, amount, Placement::Here);
    Some(Rewrite::Replace(combiner.build_binary(opcode, flags, value, amount)))
}

/// The `n` for which `value` is `1 << n`. If it `is_nonzero`, its bit cannot have been lost on the way.
fn exponent(function: Function<'_>, value: Value, is_nonzero: bool, depth: u32) -> Option<Term> {
    if let Some(constant) = value.as_const() {
        return Some(Value::from(constant_exponent(function, constant)?).into());
    }
    let inst = value.as_inst()?;
    if depth >= MAX_DEPTH {
        return None;
    }
    let expr = Expr::of(function, value)?;
    let operands = expr.operands();
    let of = |index: usize, is_nonzero| exponent(function, operands[index], is_nonzero, depth + 1);
    let moved = |opcode| Some(Term::like(function, inst, Op::Inst(opcode), [of(0, is_nonzero)?, operands[1].into()]));
    match expr.op {
        Op::Inst(Opcode::ZExt) => Some(Term::like(function, inst, expr.op, [of(0, is_nonzero)?])),
        Op::Inst(Opcode::Trunc) if is_nonzero || expr.flags.contains(Flags::NUW) => {
            Some(Term::like(function, inst, expr.op, [of(0, is_nonzero)?]).with_flags(expr.flags & Flags::NUW))
        }
        Op::Inst(Opcode::Shl) if is_nonzero || expr.flags.intersects(Flags::NO_WRAP) => moved(Opcode::Add),
        Op::Inst(Opcode::LShr) if is_nonzero || expr.flags.contains(Flags::EXACT) => moved(Opcode::Sub),
        Op::Inst(Opcode::And) if is_nonzero => of(0, true).or_else(|| of(1, true)),
        Op::Inst(Opcode::Select) => {
            Some(Term::like(function, inst, expr.op, [operands[0].into(), of(1, is_nonzero)?, of(2, is_nonzero)?]))
        }
        Op::Call(Builtin::UMin | Builtin::UMax) if function.has_one_use(value) => {
            Some(Term::like(function, inst, expr.op, [of(0, false)?, of(1, false)?]))
        }
        _ => None,
    }
}

fn constant_exponent(function: Function<'_>, constant: Const) -> Option<Const> {
    let cx = function.cx;
    let ty = function.cx.const_type(constant);
    let of = |int: Int| Some(cx.int(Int::new(int.width(), int.exact_log2()?.into())));
    match function.int(constant.into()) {
        Some(int) => Some(cx.splat(ty, of(int)?)),
        None => {
            let lanes = cx.elements(constant)?.into_iter().map(|lane| of(cx.as_int(lane)?));
            Some(cx.aggregate(ty, &lanes.collect::<Option<Vec<_>>>()?))
        }
    }
}
