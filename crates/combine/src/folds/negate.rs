//! Sinking a negation into an expression, by a bounded walk down its operands.
//!
//! ```text
//! x - (a - b)   =>   x + (b - a)
//! ```

use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Flags, Function, Inst, Int, Opcode, Value};
use sloyd_rules::{Builtin, Op};

use super::term::{Placement, Term};
use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

const MAX_DEPTH: u32 = 6;

pub fn subtrahend(combiner: &mut Combiner<'_, '_>, sub: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let left = combiner.operand(sub, 0);
    let right = combiner.operand(sub, 1);
    let is_alone = function.is_zero(left);
    // The negation in `c ? x : -x` is part of an absolute value, which is worth more.
    let is_in_abs =
        |user: Inst| function[user].opcode == Opcode::Select && function.operands(user)[1..].contains(&right);
    if is_alone && function.users(sub).any(is_in_abs) {
        return None;
    }
    let no_wrap = is_alone && combiner[sub].flags.contains(Flags::NSW);
    let term = Negator { function, facts: combiner.facts(), is_alone }.negated(right, no_wrap, 0)?;
    let negated = combiner.build_term(sub, term, Placement::AtModels(".neg"));
    Some(Rewrite::Replace(if is_alone {
        negated
    } else {
        combiner.build_binary(Opcode::Add, Flags::empty(), negated, left)
    }))
}

/// `x * -8` is `-x * 8`.
pub fn factor(combiner: &mut Combiner<'_, '_>, mul: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [value, factor] = function.operands_of(mul.into(), Opcode::Mul).filter(|[_, factor]| factor.is_const())?;
    let negator = Negator { function, facts: combiner.facts(), is_alone: true };
    let Term::Value(power) = negator.negated(factor, false, 0)? else { return None };
    if !function.has_one_use(value) || !negator.facts.is_pow2(power, false) || power == factor {
        return None;
    }
    // The product shows that the operand is not the least number, whose negation would wrap.
    let no_wrap =
        function[mul].flags.contains(Flags::NSW) && function.int(factor).is_some_and(|int| !int.is_signed_min());
    let term = negator.negated(value, no_wrap, 0)?;
    let negated = combiner.build_term(mul, term, Placement::AtModels(".neg"));
    let flags = if no_wrap { Flags::NSW } else { Flags::empty() };
    Some(Rewrite::Replace(combiner.build_binary(Opcode::Mul, flags, negated, power)))
}

#[derive(Clone, Copy)]
struct Negator<'a> {
    function: Function<'a>,
    facts: Facts<'a>,
    /// Whether a negation goes away, and not a subtraction, so that one more instruction may be spent.
    is_alone: bool,
}

impl Negator<'_> {
    fn negated(self, value: Value, no_wrap: bool, depth: u32) -> Option<Term> {
        let function = self.function;
        if value.is_const() {
            let negation = Expr::binary(function, Opcode::Sub, function.cx.zero(function.type_of(value)).into(), value);
            if !function.is_immediate(value) {
                return None;
            }
            return Some(Value::from(negation.fold(function.cx)?).into());
        }
        if let Some(inner) = function.as_neg(value).or((function.int_width(value) == Some(1)).then_some(value)) {
            return Some(inner.into());
        }
        let inst = value.as_inst()?;
        let is_last_use = function.has_one_use(value);
        if function[inst].opcode == Opcode::Phi && is_last_use && depth < MAX_DEPTH {
            // Round a loop, the negation would come back to this phi.
            let is_forward = |from| !self.facts.dominators().dominates(function.block_of(inst), from);
            let incoming = function.incoming(inst).map(|(value, from)| {
                if !value.is_const() && !is_forward(from) {
                    return None;
                }
                self.negated(value, no_wrap, depth + 1)
            });
            return Some(Term::Phi { ty: function[inst].ty, incoming: incoming.collect::<Option<_>>()?, model: inst });
        }
        let expr = Expr::of(function, value)?;
        if !is_last_use && !self.is_alone {
            return None;
        }
        let direct = self.directly(inst, expr, no_wrap, is_last_use);
        direct.or_else(|| {
            if !is_last_use || depth >= MAX_DEPTH {
                return None;
            }
            self.through_operands(inst, expr, no_wrap, depth + 1)
        })
    }

    /// In one instruction, whatever the operands are.
    fn directly(self, inst: Inst, expr: Expr, no_wrap: bool, is_last_use: bool) -> Option<Term> {
        use Opcode::*;
        let function = self.function;
        let operands = expr.operands();
        let first = operands[0];
        let last = operands[operands.len() - 1];
        let constant = function.int(last);
        let number = |value| Value::from(function.cx.int_of(expr.ty, value));
        let binary = |opcode, a: Value, b: Value| Term::like(function, inst, Op::Inst(opcode), [a.into(), b.into()]);
        let is_top = |amount: &Int| amount.to_u64() == Some(u64::from(amount.width()) - 1);
        Some(match expr.op {
            Op::Inst(Add) if constant.as_ref().is_some_and(Int::is_one) => binary(Xor, first, number(-1)),
            Op::Inst(Xor) if function.is_all_ones(last) => binary(Add, first, number(1)),
            Op::Inst(opcode @ (LShr | AShr)) if constant.as_ref().is_some_and(is_top) => {
                binary(if opcode == LShr { AShr } else { LShr }, first, last).with_flags(expr.flags)
            }
            Op::Inst(opcode @ (ZExt | SExt)) if function.int_width(first) == Some(1) => {
                Term::like(function, inst, Op::Inst(if opcode == ZExt { SExt } else { ZExt }), [first.into()])
            }
            Op::Inst(Select) if operands[1].is_const() && last.is_const() => {
                self.through_operands(inst, expr, false, MAX_DEPTH)?
            }
            Op::Inst(Sub) if is_last_use || function.is_immediate(first) => {
                binary(Sub, last, first).with_flags(if no_wrap { expr.flags & Flags::NSW } else { Flags::empty() })
            }
            Op::Inst(SDiv)
                if is_last_use && constant.as_ref().is_some_and(|by| !by.is_one() && !by.is_signed_min()) =>
            {
                Term::like(function, inst, expr.op, [first.into(), self.negated(last, false, 0)?])
                    .with_flags(expr.flags)
            }
            Op::Inst(And) if is_last_use && constant.as_ref().is_some_and(Int::is_one) => {
                self.spread_bit(inst, first)?
            }
            Op::Inst(Select) if is_last_use && self.are_opposite(operands[1], last) => {
                Term::like(function, inst, expr.op, [first.into(), last.into(), operands[1].into()])
            }
            Op::Call(Builtin::SCmp | Builtin::UCmp) if is_last_use => {
                Term::like(function, inst, expr.op, [last.into(), first.into()])
            }
            _ => return None,
        })
    }

    /// Whether each is the negation of the other, and is poison only if the other is.
    fn are_opposite(self, a: Value, b: Value) -> bool {
        let negates = |a: Value, b: Value| {
            let is_plain = |zero| self.facts.is_well_defined(zero) && self.function.is_zero(zero);
            self.function.operands_of(a, Opcode::Sub).is_some_and(|[zero, of]| of == b && is_plain(zero))
                && self.function.flags(a).is_empty()
        };
        negates(a, b) || negates(b, a)
    }

    /// The negation of `and`, which takes the low bit of `source`: that bit, shifted to the top and back.
    fn spread_bit(self, and: Inst, source: Value) -> Option<Term> {
        let function = self.function;
        let truncated = function.operands_of(source, Opcode::Trunc).map(|[wide]| wide);
        let shift = truncated.unwrap_or(source).as_inst()?;
        if !function.has_one_use(source) {
            return None;
        }
        let (whole, by) = function.with_constant(shift.into(), Opcode::LShr)?;
        let top = Int::new(by.width(), u64::from(by.width()) - 1);
        let apply = |opcode, value: Term, amount: Int| {
            let amount = Value::from(function.cx.splat(function[shift].ty, function.cx.int(amount)));
            Term::like(function, shift, Op::Inst(opcode), [value, amount.into()])
        };
        if !by.ule(&top) {
            return None;
        }
        let spread = apply(Opcode::AShr, apply(Opcode::Shl, whole.into(), top.sub(&by)), top.clone());
        Some(if truncated.is_some() { Term::like(function, and, Op::Inst(Opcode::Trunc), [spread]) } else { spread })
    }

    fn through_operands(self, inst: Inst, expr: Expr, no_wrap: bool, depth: u32) -> Option<Term> {
        use Opcode::*;
        let function = self.function;
        let operands = expr.operands();
        let of = |index: usize| self.negated(operands[index], false, depth);
        let kept = |index: usize| Term::Value(operands[index]);
        let binary = |opcode, a, b| Term::like(function, inst, Op::Inst(opcode), [a, b]);
        let number = |value| Term::Value(function.cx.int_of(expr.ty, value).into());
        let signed = if no_wrap { expr.flags & Flags::NSW } else { Flags::empty() };
        let opcode = if expr.flags.contains(Flags::DISJOINT) { Add } else { expr.op.opcode() };
        Some(match opcode {
            Select => {
                let arm = |index: usize| self.negated(operands[index], no_wrap, depth);
                Term::like(function, inst, expr.op, [kept(0), arm(1)?, arm(2)?])
            }
            Trunc | Freeze => Term::like(function, inst, expr.op, [of(0)?]),
            Shl => match self.negated(operands[0], !signed.is_empty(), depth) {
                Some(negated) => binary(Shl, negated, kept(1)).with_flags(signed),
                None if self.is_alone && function.is_immediate(operands[1]) => {
                    binary(Mul, kept(0), binary(Shl, number(-1), kept(1))).with_flags(signed)
                }
                None => return None,
            },
            Add => match (of(0), of(1)) {
                (Some(a), Some(b)) => binary(Add, a, b),
                (Some(a), None) if self.is_alone => binary(Sub, a, kept(1)),
                (None, Some(b)) if self.is_alone => binary(Sub, b, kept(0)),
                _ => return None,
            },
            Xor if self.is_alone && function.is_immediate(operands[1]) => {
                binary(Add, binary(Xor, kept(0), binary(Xor, kept(1), number(-1))), number(1))
            }
            Mul => of(1)
                .map(|b| binary(Mul, b, kept(0)))
                .or_else(|| of(0).map(|a| binary(Mul, a, kept(1))))?
                .with_flags(signed),
            _ => return None,
        })
    }
}
