//! Arithmetic that reports overflow, to and from plain arithmetic.

use sloyd_analysis::{Inspect, Range};
use sloyd_ir::{Const, Flags, Inst, Int, Intrinsic, Opcode, Predicate, Type, Value};

use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// `x - x` and `x * 0`, and operations on undef.
pub fn constant_pair(simplifier: Simplifier<'_, '_>, call: Inst) -> Option<Value> {
    let (facts, cx) = (simplifier.facts, simplifier.facts.function.cx);
    let (opcode, _, left, right) = facts.checked_arithmetic(call.into())?;
    let (ty, any) = (facts.function[call].ty, |test: &dyn Fn(Const) -> bool| {
        [left, right].iter().filter_map(|value| value.as_const()).any(test)
    });
    let is_undef = any(&|constant| cx.is_undef_or_poison(constant));
    Some(Value::from(match opcode {
        _ if any(&|constant| cx.is_poison(constant)) => cx.poison(ty),
        Opcode::Add if is_undef => {
            cx.aggregate(ty, &[cx.int_of(facts.function.type_of(left), -1), cx.zero(cx.element_type(ty, 1)?)])
        }
        Opcode::Sub if is_undef || left == right => cx.zero(ty),
        Opcode::Mul if is_undef || any(&|constant| cx.is_zero(constant)) => cx.zero(ty),
        _ => return None,
    }))
}

/// An operation that is known to overflow, or not to.
pub fn decided(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let (facts, cx, ty) = (combiner.facts(), combiner.cx, combiner[call].ty);
    let (opcode, signed, left, right) = facts.checked_arithmetic(call.into())?;
    let overflows = facts.overflow(opcode, signed, left, right)?;
    let flags = if overflows {
        Flags::empty()
    } else if signed {
        Flags::NSW
    } else {
        Flags::NUW
    };
    let result = combiner.build_binary(opcode, flags, left, right);
    let rest = cx.aggregate(
        ty,
        &[cx.poison(cx.element_type(ty, 0)?), cx.splat(cx.element_type(ty, 1)?, Const::bool(overflows))],
    );
    Some(Rewrite::Replace(combiner.insert_value(rest, result, &[0]).into()))
}

/// An operation of which only the result or only the overflow is wanted.
pub fn one_half(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    let (facts, pair) = (combiner.facts(), combiner.operand(extract, 0));
    let (opcode, signed, left, right) = facts.checked_arithmetic(pair)?;
    let constant = facts.int(right);
    if facts.function.indices(extract) == [0] {
        let is_cheap =
            opcode == Opcode::Mul && constant.is_some_and(|factor| factor.is_all_ones() || factor.is_power_of_two());
        return (is_cheap || combiner.has_one_use(pair))
            .then(|| Rewrite::Replace(combiner.build_binary(opcode, Flags::empty(), left, right)));
    }
    if !combiner.has_one_use(pair) {
        return None;
    }
    if (opcode, signed) == (Opcode::Sub, false) {
        return Some(Rewrite::Replace(combiner.build_compare(Predicate::Ult, left, right)));
    }
    let (predicate, bound, offset) = safe_operands(opcode, signed, &constant?).complement()?.as_comparison();
    let left = if offset.is_zero() { left } else { combiner.build_with_int(Opcode::Add, left, offset) };
    Some(Rewrite::Replace(combiner.build_compare(predicate, left, combiner.int_like(left, bound))))
}

/// Exactly the `x` for which `x opcode constant` does not overflow.
fn safe_operands(opcode: Opcode, signed: bool, constant: &Int) -> Range {
    let full = Range::full(constant.width());
    let (least, greatest) = full.bounds(signed);
    let lowers = (signed && constant.is_negative()) != (opcode == Opcode::Sub);
    let step = if opcode == Opcode::Sub { constant.neg() } else { constant.clone() };
    match opcode {
        _ if constant.is_zero() => full,
        Opcode::Mul if !signed => Range::new(least, greatest.udiv(constant)),
        Opcode::Mul if constant.is_all_ones() => Range::new(least.add_i64(1), greatest),
        Opcode::Mul if lowers => Range::new(greatest.sdiv(constant), least.sdiv(constant)),
        Opcode::Mul => Range::new(least.sdiv(constant), greatest.sdiv(constant)),
        _ if lowers => Range::new(least.sub(&step), greatest),
        _ => Range::new(least, greatest.sub(&step)),
    }
}

/// `sum < x`, where `sum` is the result of an unsigned addition to `x` that already reports its overflow.
pub fn from_compare(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (sum, addend) = match function.as_icmp(compare.into())? {
        (Predicate::Ult, sum, addend) | (Predicate::Ugt, addend, sum) => (sum, addend),
        _ => return None,
    };
    let [pair] = function
        .operands_of(sum, Opcode::ExtractValue)
        .filter(|_| function.cx.scalar_type(function.type_of(sum)) != Type::I1)?;
    function
        .as_intrinsic(pair)
        .filter(|(intrinsic, arguments)| *intrinsic == Intrinsic::UaddWithOverflow && arguments.contains(&addend))?;
    Some(Rewrite::Replace(combiner.extract_value(pair, &[1]).into()))
}
