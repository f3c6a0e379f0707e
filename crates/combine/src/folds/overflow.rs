//! Arithmetic that reports overflow, to and from plain arithmetic.

use sloyd_analysis::{Inspect, Range};
use sloyd_ir::{Const, Flags, Function, Inst, Int, Intrinsic, Opcode, Predicate, Type, Value};

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;
use crate::simplify::Simplifier;

/// `x - x` and `x * 0`, and operations on undef.
pub fn constant_pair(simplifier: Simplifier<'_, '_>, call: Inst) -> Option<Value> {
    let facts = simplifier.facts;
    let cx = simplifier.facts.function.cx;
    let (opcode, _, left, right) = facts.checked_arithmetic(call.into())?;
    let ty = facts.function[call].ty;
    let any = |test: &dyn Fn(Const) -> bool| [left, right].iter().filter_map(|value| value.as_const()).any(test);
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
    let facts = combiner.facts();
    let cx = combiner.cx;
    let ty = combiner[call].ty;
    let (opcode, signed, left, right) = facts.checked_arithmetic(call.into())?;
    let function = combiner.function();
    let is_flag = |&user: &Inst| function[user].opcode == Opcode::ExtractValue && function.indices(user) == [1];
    let assumed = || facts.settled_outcome(function.users(call).take(4).find(is_flag)?.into());
    let overflows =
        facts.overflow(opcode, signed, left, right).or_else(|| assumed().filter(|&overflows| !overflows))?;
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

/// A constant is added rather than subtracted, and joins one that has been added without overflow.
pub fn constant_operand(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let function = combiner.function();
    let ty = combiner[call].ty;
    let (opcode, signed, left, right) = facts.checked_arithmetic(call.into()).filter(|(.., right)| right.is_const())?;
    let (left, right) = match (opcode, signed) {
        (Opcode::Sub, true) => {
            let zero = function.cx.zero(function.type_of(right)).into();
            let negates = facts.is_well_defined(right) && facts.overflow(Opcode::Sub, true, zero, right) == Some(false);
            if !negates {
                return None;
            }
            (left, Expr::binary(function, Opcode::Sub, zero, right).fold(function.cx)?.into())
        }
        (Opcode::Add, _) => {
            let is_exact =
                function.flags(left).intersects(Flags::DISJOINT | if signed { Flags::NSW } else { Flags::NUW });
            let inner = function.with_constant(left, Opcode::Add).or_else(|| function.with_constant(left, Opcode::Or));
            let (base, first) = inner?;
            if !is_exact {
                return None;
            }
            let second = function.int(right)?;
            let (sum, overflows) = if signed { first.sadd_overflow(&second) } else { first.uadd_overflow(&second) };
            (base, (!overflows).then(|| combiner.int_like(left, sum))?)
        }
        _ => return None,
    };
    let intrinsic = if signed { Intrinsic::SaddWithOverflow } else { Intrinsic::UaddWithOverflow };
    Some(Rewrite::Replace(combiner.call_intrinsic(intrinsic, ty, &[left, right]).into()))
}

/// A comparison that asks whether arithmetic overflows, where its operand is arithmetic that could say so itself.
pub fn from_compare(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let (predicate, left, right) = combiner.function().as_icmp(compare.into())?;
    [(predicate, left, right), (predicate.swapped(), right, left)].into_iter().find_map(
        |(predicate, subject, bound)| {
            let inst = subject.as_inst()?;
            let (overflow, holds) = match combiner[inst].opcode {
                Opcode::ExtractValue => (reported(combiner, predicate, inst, bound)?, true),
                Opcode::UDiv | Opcode::SDiv if predicate.is_equality() => {
                    (undone_product(combiner, inst, bound)?, predicate == Predicate::Ne)
                }
                Opcode::Mul => wide_product(combiner, compare, inst)?,
                Opcode::Add => wide_sum(combiner, compare, inst)?,
                _ => return None,
            };
            Some(Rewrite::Replace(if holds { overflow } else { combiner.build_not(overflow) }))
        },
    )
}

/// `sum < x`, where `sum` is the result of an unsigned addition to `x` that already reports its overflow.
fn reported(combiner: &mut Combiner<'_, '_>, predicate: Predicate, sum: Inst, bound: Value) -> Option<Value> {
    let function = combiner.function();
    let pair = combiner.operand(sum, 0);
    if function.indices(sum) != [0] {
        return None;
    }
    let (Intrinsic::UaddWithOverflow, &[a, b]) = function.as_intrinsic(pair)? else {
        return None;
    };
    let asks = match predicate {
        Predicate::Ult => bound == a || bound == b,
        Predicate::Eq => function.is_zero(bound) && function.int(b).is_some_and(|step| step.is_one()),
        Predicate::Ne => function.is_all_ones(bound) && function.is_all_ones(b),
        _ => false,
    };
    asks.then(|| combiner.extract_value(pair, &[1]).into())
}

/// Builds checked arithmetic before `place`, and gives its result and its overflow.
fn build_checked(
    combiner: &mut Combiner<'_, '_>,
    place: Inst,
    intrinsic: Intrinsic,
    operands: [Value; 2],
) -> (Value, Inst) {
    let cx = combiner.cx;
    let ty = combiner.type_of(operands[0]);
    combiner.build_before(place);
    let pair =
        combiner.call_intrinsic(intrinsic, cx.struct_type(&[ty, cx.with_scalar(ty, Type::I1)], false), &operands);
    (combiner.extract_value(pair, &[0]).into(), pair)
}

/// `x * y / x` is not `y`, where the product has other users. They take it from the checked multiplication.
fn undone_product(combiner: &mut Combiner<'_, '_>, quotient: Inst, factor: Value) -> Option<Value> {
    let (function, &[product, divisor]) = (combiner.function(), combiner.operands(quotient)) else { return None };
    function
        .other_operand(product, Opcode::Mul, divisor)
        .filter(|&other| other == factor && function.has_one_use(quotient))?;
    let is_signed = function[quotient].opcode == Opcode::SDiv;
    let intrinsic = if is_signed { Intrinsic::SmulWithOverflow } else { Intrinsic::UmulWithOverflow };
    let (result, pair) = build_checked(combiner, product.as_inst()?, intrinsic, [divisor, factor]);
    let overflow = combiner.extract_value(pair, &[1]);
    combiner.replace_uses(product, result);
    Some(overflow.into())
}

/// Whether all users of `wide` but `except` want no more than its low `width` bits.
fn wants_low_bits(function: Function<'_>, wide: Inst, except: Inst, width: u32) -> bool {
    function.users(wide).all(|user| match function[user].opcode {
        _ if user == except => true,
        Opcode::Trunc => function.int_width(user.into()) <= Some(width) && function[user].flags.is_empty(),
        _ => function.with_constant(user.into(), Opcode::And).is_some_and(|(_, mask)| mask.active_bits() <= width),
    })
}

/// The values that a comparison with a constant accepts.
fn accepted(function: Function<'_>, compare: Inst) -> Option<Range> {
    let (predicate, _, bound) = function.as_icmp(compare.into())?;
    Range::satisfying(predicate, &function.int(bound)?)
}

/// Replaces `wide` by checked arithmetic on narrow operands. Gives the overflow, just before `compare`.
fn narrow(
    combiner: &mut Combiner<'_, '_>,
    (wide, intrinsic, operands): (Inst, Intrinsic, [Value; 2]),
    compare: Inst,
) -> Value {
    let (result, pair) = build_checked(combiner, wide, intrinsic, operands);
    let extended = combiner.build_cast(Opcode::ZExt, result, combiner[wide].ty);
    combiner.replace_uses(wide, extended);
    combiner.build_before(compare);
    combiner.extract_value(pair, &[1]).into()
}

/// `zext(x) * zext(y) > 0xffff`
fn wide_product(combiner: &mut Combiner<'_, '_>, compare: Inst, product: Inst) -> Option<(Value, bool)> {
    let function = combiner.function();
    let [[a], [b]] = [
        function.operands_of(function.operand(product, 0), Opcode::ZExt)?,
        function.operands_of(function.operand(product, 1), Opcode::ZExt)?,
    ];
    let wide = function[product].ty.int_width()?;
    let widths = [function.int_width(a)?, function.int_width(b)?];
    let width = widths[0].max(widths[1]);
    let fitting = Range::new(Int::zero(wide), Int::low_mask(wide, width));
    let asked = accepted(function, compare)?;
    let is_exact = widths[0] + widths[1] <= wide || function[product].flags.contains(Flags::NUW);
    if asked != fitting && asked.complement()? != fitting
        || !is_exact
        || !wants_low_bits(function, product, compare, width)
    {
        return None;
    }
    combiner.build_before(product);
    let operands = [a, b].map(|operand| combiner.build_resize(operand, Type::int(width), false));
    Some((narrow(combiner, (product, Intrinsic::UmulWithOverflow, operands), compare), asked != fitting))
}

/// `sext(x) + sext(y) + 0x80 > 0xff`
fn wide_sum(combiner: &mut Combiner<'_, '_>, compare: Inst, biased: Inst) -> Option<(Value, bool)> {
    let facts = combiner.facts();
    let function = combiner.function();
    let (sum, bias) = function.with_constant(biased.into(), Opcode::Add)?;
    if !function.has_one_use(biased) {
        return None;
    }
    let sum = function.as_op(sum, Opcode::Add)?;
    let wide = function[biased].ty.int_width()?;
    let fitting = accepted(function, compare)?.offset(&bias.neg()).complement()?;
    let width = fitting.last().active_bits() + 1;
    let fits = |index| facts.at(sum).sign_bits(function.operand(sum, index)) > wide - width;
    let is_signed_range = fitting.last().is_mask() && *fitting.first() == fitting.last().not();
    if !is_signed_range
        || !matches!(width, 8 | 16 | 32)
        || width >= wide
        || !wants_low_bits(function, sum, biased, width)
        || !fits(0)
        || !fits(1)
    {
        return None;
    }
    combiner.build_before(sum);
    let operands =
        [0, 1].map(|index| combiner.build_cast(Opcode::Trunc, combiner.operand(sum, index), Type::int(width)));
    Some((narrow(combiner, (sum, Intrinsic::SaddWithOverflow, operands), compare), true))
}
