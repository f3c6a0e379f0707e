//! Transfer functions: the range of an instruction's result, from the ranges of its operands.

use sloyd_ir::{Const, ConstKind, Context, Flags, Float, Inst, Int, Intrinsic, OpClass, Opcode, Value};

use super::implied_range;
use crate::{Facts, Inspect, Range, uniform_lane};

/// The range of an integer constant, or of those lanes of a vector that are not poison. None stands for any number.
#[inline]
pub(crate) fn constant_range(cx: &Context, constant: Const) -> Option<Range> {
    if constant.is_inline() {
        return cx.as_int(constant).map(Range::single);
    }
    cx.scalar_width(cx.const_type(constant))?;
    if let Some(lane) = uniform_lane(cx, constant) {
        return cx.as_int(lane).map(Range::single);
    }
    let ConstKind::Aggregate(lanes) = cx.const_kind(constant) else { return None };

    let mut numbers = lanes.iter().filter(|&&lane| !cx.is_poison(lane)).map(|&lane| cx.as_int(lane).map(Range::single));
    let first = numbers.next()??;
    numbers.try_fold(first, |all, number| Some(all.union(&number?)))
}

/// The range of an instruction other than a phi. `range_of` gives those of integer operands. In both, None stands for
/// any number.
#[inline]
pub(crate) fn transfer(facts: Facts<'_>, inst: Inst, range_of: &impl Fn(Value) -> Option<Range>) -> Option<Range> {
    let function = facts.function;
    let data = &function[inst];
    let operands = function.body.operands(inst);
    let width = facts.int_width(inst.into())?;
    match data.opcode {
        opcode if opcode.class() == OpClass::IntBinary => {
            let [left, right] = operand_ranges([operands[0], operands[1]], range_of)?;
            Some(left.binary(opcode, data.flags, &right))
        }
        Opcode::Trunc => Some(range_of(operands[0])?.resize(width, false)),
        opcode @ (Opcode::ZExt | Opcode::SExt) => {
            let source = range_of(operands[0]).unwrap_or_else(|| Range::full(facts.width(operands[0])));
            Some(source.resize(width, opcode == Opcode::SExt))
        }
        opcode @ (Opcode::FpToSi | Opcode::FpToUi) => {
            let format = function.cx.scalar_type(function.type_of(operands[0])).float_format()?;
            let greatest = Float::largest(format).to_int(width, opcode == Opcode::FpToSi)?;
            Some(Range::new(if opcode == Opcode::FpToSi { greatest.neg() } else { Int::zero(width) }, greatest))
        }
        Opcode::ICmp => {
            facts.int_width(operands[0])?;
            let [left, right] = operand_ranges([operands[0], operands[1]], range_of)?;
            Some(Range::single(Int::from_bool(left.compare(function.predicate(inst)?, &right)?)))
        }
        Opcode::Select => {
            let if_true = arm_range(facts, operands[0], true, operands[1], range_of)?;
            Some(if_true.union(&arm_range(facts, operands[0], false, operands[2], range_of)?))
        }
        Opcode::ExtractValue => checked_field_range(facts, inst, range_of),
        Opcode::Call => intrinsic_range(facts, inst, width, range_of),
        _ => None,
    }
}

/// The ranges of two operands of one type, unless nothing is known of either.
#[inline]
fn operand_ranges(operands: [Value; 2], range_of: &impl Fn(Value) -> Option<Range>) -> Option<[Range; 2]> {
    match (range_of(operands[0]), range_of(operands[1])) {
        (Some(left), Some(right)) => Some([left, right]),
        (Some(left), None) => {
            let right = Range::full(left.width());
            Some([left, right])
        }
        (None, Some(right)) => Some([Range::full(right.width()), right]),
        (None, None) => None,
    }
}

/// The range of an arm of a select, which may be the value that the condition tests, or its negation.
fn arm_range(
    facts: Facts<'_>,
    condition: Value,
    outcome: bool,
    arm: Value,
    range_of: &impl Fn(Value) -> Option<Range>,
) -> Option<Range> {
    let own = range_of(arm);
    if arm.is_const() {
        return own;
    }
    // Unlike a branch, a select may be on undef, and its arm may then be another value than the one that was tested.
    let tested = |value: Value| {
        let range = implied_range(facts.function, value, condition, outcome, &|_| None)?;
        facts.is_stable(value).then_some(range)
    };
    let negated = || {
        let range = tested(facts.as_neg(arm)?)?;
        Some(Range::single(Int::zero(range.width())).binary(Opcode::Sub, facts.flags(arm), &range))
    };
    Range::both(tested(arm).or_else(negated), own)
}

/// The operation of an `llvm.*.with.overflow`, and whether it is signed.
pub(crate) fn checked_operation(intrinsic: Intrinsic) -> Option<(Opcode, bool)> {
    Some(match intrinsic {
        Intrinsic::UaddWithOverflow => (Opcode::Add, false),
        Intrinsic::SaddWithOverflow => (Opcode::Add, true),
        Intrinsic::UsubWithOverflow => (Opcode::Sub, false),
        Intrinsic::SsubWithOverflow => (Opcode::Sub, true),
        Intrinsic::UmulWithOverflow => (Opcode::Mul, false),
        Intrinsic::SmulWithOverflow => (Opcode::Mul, true),
        _ => return None,
    })
}

/// The result, or the overflow bit, of checked arithmetic.
fn checked_field_range(facts: Facts<'_>, extract: Inst, range_of: &impl Fn(Value) -> Option<Range>) -> Option<Range> {
    let (intrinsic, arguments) = facts.as_intrinsic(facts.function.operand(extract, 0))?;
    let (opcode, signed) = checked_operation(intrinsic)?;
    let [left, right] = operand_ranges([arguments[0], arguments[1]], range_of)?;
    if facts.function.indices(extract) == [0] {
        return Some(left.binary(opcode, Flags::empty(), &right));
    }
    Some(Range::single(Int::from_bool(left.overflows(opcode, signed, &right)?)))
}

/// The function of an intrinsic that is monotonic in each of its two operands.
pub(crate) fn monotonic(intrinsic: Intrinsic) -> Option<fn(&Int, &Int) -> Int> {
    Some(match intrinsic {
        Intrinsic::Umin => Int::umin,
        Intrinsic::Umax => Int::umax,
        Intrinsic::Smin => Int::smin,
        Intrinsic::Smax => Int::smax,
        Intrinsic::UaddSat => Int::uadd_sat,
        Intrinsic::SaddSat => Int::sadd_sat,
        Intrinsic::UsubSat => Int::usub_sat,
        Intrinsic::SsubSat => Int::ssub_sat,
        _ => return None,
    })
}

fn intrinsic_range(
    facts: Facts<'_>,
    call: Inst,
    width: u32,
    range_of: &impl Fn(Value) -> Option<Range>,
) -> Option<Range> {
    use Intrinsic::*;
    let (intrinsic, arguments) = facts.as_intrinsic(call.into())?;
    let first = || range_of(arguments[0]).unwrap_or_else(|| Range::full(width));
    match intrinsic {
        Abs => Some(first().abs(facts.is_all_ones(arguments[1]))),
        Ctlz => {
            let (low, high) = first().bounds(false);
            let most = low.leading_zeros().min(width - u32::from(facts.is_all_ones(arguments[1])));
            let by_range =
                Range::new(Int::new(width, high.leading_zeros().min(most).into()), Int::new(width, most.into()));
            Range::both(facts.count_range(call.into()), Some(by_range))
        }
        Ctpop | Cttz => facts.count_range(call.into()),
        Scmp | Ucmp => Some(Range::new(Int::all_ones(width), Int::one(width))),
        Vscale => facts.vscale_range(width),
        _ => {
            let operation = monotonic(intrinsic)?;
            let [left, right] = operand_ranges([arguments[0], arguments[1]], range_of)?;
            Some(left.corners(&right, matches!(intrinsic, Smin | Smax | SaddSat | SsubSat), operation))
        }
    }
}
