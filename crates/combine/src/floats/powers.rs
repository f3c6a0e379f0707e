//! Powers, exponentials and roots: `pow` by cheaper means, and the laws of exponents where `reassoc` allows them.

use sloyd_analysis::{Effects, Inspect, MathCall};
use sloyd_ir::Intrinsic::{Cos, Exp, Exp2, Exp10, Fabs, Log2, Pow, Powi, Sin, Sqrt, Tan};
use sloyd_ir::Opcode::{Add, FAdd, FDiv, FMul, FSub};
use sloyd_ir::{Flags, Float, FloatClass, Inst, Int, Intrinsic, Opcode, Predicate, Round, Value};
use sloyd_rules::Op;
use sloyd_semantics::Math;
use sloyd_target::int_type;

use super::emit::{Emitter, convert, is_number, licensed, licensed_call, private};
use super::library::{absorb, unsigned};
use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

/// An integer that was converted to a float and fits C's `int`, and whether it is signed.
fn converted_int(combiner: &Combiner<'_, '_>, value: Value) -> Option<(Value, bool)> {
    let function = combiner.function();
    let opcode = function.opcode(value).filter(|opcode| matches!(opcode, Opcode::SiToFp | Opcode::UiToFp))?;
    let [int] = function.operands_of(value, opcode)?;
    let signed = opcode == Opcode::SiToFp;
    let spare = u32::from(!signed && !function.flags(value).contains(Flags::NNEG));
    if function.int_width(int)? + spare <= int_type(function.cx).int_width()? { Some((int, signed)) } else { None }
}

fn widened(combiner: &mut Combiner<'_, '_>, (int, signed): (Value, bool)) -> Value {
    let ty = combiner.cx.with_scalar(combiner.type_of(int), int_type(combiner.cx));
    combiner.build_resize(int, ty, signed)
}

/// Two to the power of a converted integer scales one. One too great to convert exactly is out of range anyway.
pub fn power_of_two(combiner: &mut Combiner<'_, '_>, call: &MathCall, exponent: Value) -> Option<Rewrite> {
    let int = converted_int(combiner, exponent)?;
    let mut emit = Some(Emitter::new(combiner, call.inst)).filter(|emit| emit.has_math(call, Math::Ldexp))?;
    let arguments = [emit.number(1.0), widened(emit.combiner, int)];
    let scaled = emit.math(call, Math::Ldexp, &arguments)?;
    emit.in_tail_position(scaled);
    emit.finish(scaled)
}

pub fn pow(combiner: &mut Combiner<'_, '_>, call: &MathCall) -> Option<Rewrite> {
    let &[base, exponent] = &call.arguments[..] else { return None };
    let is = |value, number| is_number(combiner.function(), value, number);
    let power = [0.0, 1.0, 2.0, -1.0].into_iter().find(|&number| is(exponent, number)).or(is(base, 1.0).then_some(0.0));
    let Some(power) = power else {
        return of_exponential(combiner, call, base, exponent)
            .or_else(|| constant_base(combiner, call, base, exponent))
            .or_else(|| square_root(combiner, call, base, exponent))
            .or_else(|| by_multiplying(combiner, call, base, exponent));
    };
    // A square may overflow and a reciprocal has a pole, and the library says so in `errno`.
    if may_report(combiner, call) && (power == 2.0 || power == -1.0) {
        return None;
    }
    let mut emit = Emitter::new(combiner, call.inst);
    let result = match power {
        0.0 => emit.number(1.0),
        1.0 => base,
        2.0 => emit.square(base),
        _ => emit.reciprocal(base),
    };
    emit.finish(result)
}

fn may_report(combiner: &Combiner<'_, '_>, call: &MathCall) -> bool {
    combiner.function().may_write_memory(call.inst) && !combiner[call.inst].flags.contains(Flags::NINF)
}

/// `pow(exp(x), y)` is `exp(x * y)`, which overflows in other places.
fn of_exponential(combiner: &mut Combiner<'_, '_>, call: &MathCall, base: Value, exponent: Value) -> Option<Rewrite> {
    let function = combiner.function();
    let inner =
        MathCall::of(function, base).filter(|inner| matches!(inner.math, Math::Exp | Math::Exp2 | Math::Exp10))?;
    let is_fast =
        (function.flags(base) & function[call.inst].flags).contains(Flags::FAST) && function.has_one_use(base);
    let mut emit =
        Some(Emitter::new(combiner, call.inst)).filter(|emit| is_fast && emit.has_math(&inner, inner.math))?;
    let product = emit.apply(inner.arguments[0], FMul, exponent);
    let result = emit.math(&inner, inner.math, &[product])?;
    absorb(&mut emit, result, inner.inst)
}

/// `pow(c, x)` is `exp2(log2(c) * x)`. Without `afn` the product must be exact.
fn constant_base(combiner: &mut Combiner<'_, '_>, call: &MathCall, base: Value, exponent: Value) -> Option<Rewrite> {
    let function = combiner.function();
    let flags = combiner[call.inst].flags;
    let number = function.float(base).filter(|number| number.class() == FloatClass::POSITIVE_NORMAL)?;
    let one = Float::one(number.format());
    let whole = number.exponent();
    let is_integer = matches!(function.opcode(exponent), Some(Opcode::SiToFp | Opcode::UiToFp));
    let logarithm = if one.scale(whole) == number {
        // The product may overflow, and `exp2` reports no error for an infinity.
        let is_short = |conversion: Inst| function.type_of(function.operand(conversion, 0)).int_width() <= Some(64);
        let loses_error =
            may_report(combiner, call) && whole.abs() != 1 && !(is_integer && exponent.as_inst().is_some_and(is_short));
        let is_exact = (whole.unsigned_abs().is_power_of_two() || is_integer) && !loses_error;
        (is_exact || flags.contains(Flags::AFN)).then(|| convert(whole.into(), number.format()))?
    } else {
        if !flags.contains(Flags::AFN | Flags::NNAN) {
            return None;
        }
        Math::Log2.evaluate(&[number])?.value
    };
    if logarithm == one
        && let Some(scaled) = power_of_two(combiner, call, exponent)
    {
        return Some(scaled);
    }
    let mut emit = Some(Emitter::new(combiner, call.inst)).filter(|emit| emit.has_math(call, Math::Exp2))?;
    let product = emit.apply(exponent, FMul, emit.constant(logarithm));
    let result = emit.math(call, Math::Exp2, &[product])?;
    emit.in_tail_position(result);
    emit.finish(result)
}

/// `pow(x, 0.5)` is `sqrt(x)`, except that it gives +0 for -0, and +inf with no error for -inf.
fn square_root(combiner: &mut Combiner<'_, '_>, call: &MathCall, base: Value, exponent: Value) -> Option<Rewrite> {
    let facts = combiner.facts();
    let flags = combiner[call.inst].flags;
    let ty = combiner[call.inst].ty;
    let is_inverse = is_number(facts, exponent, -0.5) && flags.intersects(Flags::AFN | Flags::REASSOC);
    let is_finite = flags.contains(Flags::NINF) || facts.known_float(base).never(FloatClass::NEGATIVE_INFINITY);
    if !is_inverse && !is_number(facts, exponent, 0.5) || !is_finite && facts.function.may_write_memory(call.inst) {
        return None;
    }
    let mut emit = Emitter::new(combiner, call.inst);
    let mut root = emit.math(call, Math::Sqrt, &[base])?;
    if !flags.contains(Flags::NSZ) {
        root = emit.intrinsic(Fabs, &[root]);
    }
    if !is_finite {
        let infinity = emit.number(f64::INFINITY);
        let lowest = emit.number(f64::NEG_INFINITY);
        let test = Expr::compare(emit.combiner.function(), Predicate::FOeq, base, lowest).with_flags(flags);
        let is_lowest = emit.combiner.build(test);
        root = emit
            .combiner
            .build(Expr::new(Op::Inst(Opcode::Select), ty, &[is_lowest, infinity, root]).with_flags(flags));
    }
    let result = if is_inverse { emit.reciprocal(root) } else { root };
    emit.finish(result)
}

/// With `afn`, a whole power is `llvm.powi`, and half a power more is a square root.
fn by_multiplying(combiner: &mut Combiner<'_, '_>, call: &MathCall, base: Value, exponent: Value) -> Option<Rewrite> {
    let function = combiner.function();
    let flags = combiner[call.inst].flags;
    if !flags.contains(Flags::AFN) {
        return None;
    }
    let (whole, has_half) = match function.float(exponent) {
        Some(number) => {
            let floor = number.round_to_integral(Round::TowardNegative);
            let whole = floor.to_int(int_type(function.cx).int_width()?, true)?;
            if !(number + number).is_integer() {
                return None;
            }
            (function.cx.int(whole).into(), !number.is_integer())
        }
        None => {
            let int = converted_int(combiner, exponent).filter(|&(int, _)| !function.type_of(int).is_vector())?;
            (widened(combiner, int), false)
        }
    };
    // The root of -0 or of -inf would spoil the product.
    if has_half && !flags.contains(Flags::NINF | Flags::NSZ) {
        return None;
    }
    let mut emit = Emitter::new(combiner, call.inst);
    let root = if has_half { Some(emit.math(call, Math::Sqrt, &[base])?) } else { None };
    let power = emit.intrinsic(Powi, &[base, whole]);
    emit.in_tail_position(power);
    let result = root.map_or(power, |root| emit.apply(power, FMul, root));
    emit.finish(result)
}

/// `llvm.powi` with a constant exponent.
pub fn integer_power(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (Powi, &[base, exponent]) = function.as_intrinsic(call.into())? else { return None };
    Some(match function.as_int(exponent)?.to_i64()? {
        -1 => Rewrite::Replace(Emitter::new(combiner, call).reciprocal(base)),
        2 => Rewrite::Replace(Emitter::new(combiner, call).square(base)),
        power => {
            let magnitude = unsigned(function, base)?;
            if power % 2 != 0 {
                return None;
            }
            combiner.set_operand(call, 0, magnitude);
            Rewrite::Changed
        }
    })
}

/// The base and the exponent of `llvm.powi`, and `step` as the exponent's type, if their sum does not overflow.
fn steppable(combiner: &Combiner<'_, '_>, power: Value, step: i64) -> Option<(Value, Value, Value)> {
    let [base, exponent] = licensed_call(combiner, power, Powi)?;
    if !combiner.has_one_use(power) {
        return None;
    }
    let step = combiner
        .int_like(exponent, Int::from_i64(combiner.function().int_width(exponent).filter(|&width| width > 1)?, step));
    if combiner.facts().overflow(Add, true, exponent, step) != Some(false) {
        return None;
    }
    Some((base, exponent, step))
}

impl Emitter<'_, '_, '_> {
    fn powi_of_sum(&mut self, (base, a, b): (Value, Value, Value)) -> Value {
        let exponent = self.combiner.build_binary(Add, Flags::empty(), a, b);
        self.intrinsic(Powi, &[base, exponent])
    }

    fn pow_stepped(&mut self, [base, exponent]: [Value; 2], step: f64) -> Option<Rewrite> {
        let exponent = self.apply(exponent, FAdd, self.number(step));
        Some(Rewrite::Replace(self.intrinsic(Pow, &[base, exponent])))
    }
}

pub fn product(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let [left, right] = [0, 1].map(|index| combiner.operand(inst, index));
    let with_any = |(call, other)| {
        combiner.function().as_intrinsic(call)?;
        times_base(combiner, inst, call, other).or_else(|| tangent_times_cosine(combiner, inst, call, other))
    };
    [(left, right), (right, left)].into_iter().find_map(with_any).or_else(|| of_like_calls(combiner, inst))
}

/// `pow(x, y) * x`, and `log2(x * 0.5) * y`.
fn times_base(combiner: &mut Combiner<'_, '_>, inst: Inst, call: Value, other: Value) -> Option<Rewrite> {
    let function = combiner.function();
    licensed(combiner, inst.into(), FMul)?;
    if !function.has_one_use(call) {
        return None;
    }
    if let Some(arguments) = licensed_call(combiner, call, Pow).filter(|&[base, _]| base == other) {
        return Emitter::sharing(combiner, inst, &[call]).pow_stepped(arguments, 1.0);
    }
    if let Some(sum) = steppable(combiner, call, 1).filter(|&(base, ..)| base == other) {
        return Some(Rewrite::Replace(Emitter::sharing(combiner, inst, &[call]).powi_of_sum(sum)));
    }
    let [halved] = licensed_call(combiner, call, Log2)?;
    if !function[inst].flags.contains(Flags::FAST) {
        return None;
    }
    let [x, _] = private(combiner, halved, FMul).filter(|&[_, half]| is_number(function, half, 0.5))?;
    let mut emit = Emitter::sharing(combiner, inst, &[call, halved]);
    let logarithm = emit.intrinsic(Log2, &[x]);
    emit.nested((logarithm, FMul, other), FSub, other)
}

fn tangent_times_cosine(combiner: &mut Combiner<'_, '_>, inst: Inst, tangent: Value, cosine: Value) -> Option<Rewrite> {
    let function = combiner.function();
    let ((Tan, &[x]), (Cos, &[y])) = (function.as_intrinsic(tangent)?, function.as_intrinsic(cosine)?) else {
        return None;
    };
    let may_contract =
        [inst.into(), tangent, cosine].into_iter().all(|part| function.flags(part).contains(Flags::CONTRACT));
    if x != y || !may_contract || !function.has_one_use(tangent) || !function.has_one_use(cosine) {
        return None;
    }
    Some(Rewrite::Replace(Emitter::sharing(combiner, inst, &[tangent, cosine]).intrinsic(Sin, &[x])))
}

/// A product of two powers, exponentials or roots is one.
fn of_like_calls(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [left, right] = licensed(combiner, inst.into(), FMul)?;
    let (intrinsic, first) = function.as_intrinsic(left)?;
    let (other, second) = function.as_intrinsic(right)?;
    let dies = |call: Value| function.users(call).all(|user| user == inst);
    let is_licensed = (function.flags(left) & function.flags(right)).contains(Flags::REASSOC);
    if intrinsic != other || !is_licensed || !dies(left) && !dies(right) {
        return None;
    }
    let (position, opcode, mut arguments) = match (intrinsic, first, second) {
        (Exp | Exp2 | Exp10, &[x], &[y]) => (0, FAdd, vec![x, y]),
        // Two negative numbers have a product that has a root.
        (Sqrt, &[x], &[y]) if function[inst].flags.contains(Flags::NNAN) && dies(left) && dies(right) => {
            (0, FMul, vec![x, y])
        }
        (Pow, &[x, m], &[y, n]) if x == y => (1, FAdd, vec![x, m, n]),
        (Pow, &[x, m], &[y, n]) if m == n => (0, FMul, vec![x, y, m]),
        (Powi, &[x, m], &[y, n]) if x == y && function.type_of(m) == function.type_of(n) => {
            (combiner.facts().overflow(Add, true, m, n) == Some(false)).then_some((1, Add, vec![x, m, n]))?
        }
        _ => return None,
    };
    let mut emit = Emitter::sharing(combiner, inst, &[left, right]);
    let second = arguments.remove(position + 1);
    arguments[position] = emit.apply(arguments[position], opcode, second);
    Some(Rewrite::Replace(emit.intrinsic(intrinsic, &arguments)))
}

pub fn quotient(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let [left, right] = licensed(combiner, inst.into(), FDiv)?;
    let function = combiner.function();
    let flags = combiner[inst].flags;
    if let Some(arguments) =
        licensed_call(combiner, left, Pow).filter(|&[base, _]| base == right && function.has_one_use(left))
    {
        return Emitter::sharing(combiner, inst, &[left]).pow_stepped(arguments, -1.0);
    }
    if let Some(sum) = steppable(combiner, left, -1)
        && flags.contains(Flags::NNAN)
    {
        let rest = licensed(combiner, right, FMul).and(function.other_operand(right, FMul, sum.0));
        if right == sum.0 || rest.is_some() {
            let mut emit = Emitter::sharing(combiner, inst, &[left]);
            let power = emit.powi_of_sum(sum);
            return Some(Rewrite::Replace(rest.map_or(power, |rest| emit.apply(power, FDiv, rest))));
        }
    }
    tangent(combiner, inst, left, right).or_else(|| by_power(combiner, inst, left, right))
}

/// `sin(x) / cos(x)`, or its reciprocal.
fn tangent(combiner: &mut Combiner<'_, '_>, inst: Inst, left: Value, right: Value) -> Option<Rewrite> {
    let argument =
        |call, intrinsic| if combiner.has_one_use(call) { licensed_call(combiner, call, intrinsic) } else { None };
    let (sine, [x]) = [(left, right), (right, left)]
        .into_iter()
        .find_map(|(sine, cosine)| Some((sine, argument(sine, Sin).filter(|&x| argument(cosine, Cos) == Some(x))?)))?;
    let mut emit = Emitter::sharing(combiner, inst, &[left, right]);
    let tangent = emit.library(sine.as_inst()?, Math::Tan, &[x])?;
    Some(Rewrite::Replace(if sine == left { tangent } else { emit.reciprocal(tangent) }))
}

/// Dividing by a power is multiplying by the opposite power.
fn by_power(combiner: &mut Combiner<'_, '_>, inst: Inst, dividend: Value, power: Value) -> Option<Rewrite> {
    let function = combiner.function();
    let (intrinsic @ (Pow | Powi | Exp | Exp2), arguments): (Intrinsic, _) = function.as_intrinsic(power)? else {
        return None;
    };
    let mut arguments = arguments.to_vec();
    let flags = function[inst].flags & function.flags(power);
    // The least integer is its own opposite, but such a power is 0, 1 or infinite.
    let needed = Flags::REASSOC | Flags::ARCP | if intrinsic == Powi { Flags::NINF } else { Flags::empty() };
    let exponent = arguments.pop()?;
    if !flags.contains(needed) || !function.has_one_use(power) {
        return None;
    }
    let zero = function.cx.zero(function.type_of(exponent)).into();
    let mut emit = Emitter::sharing(combiner, inst, &[power]);
    arguments.push(if intrinsic == Powi { emit.apply(zero, Opcode::Sub, exponent) } else { emit.negate(exponent) });
    let inverse = emit.intrinsic(intrinsic, &arguments);
    Some(Rewrite::Replace(emit.apply(dividend, FMul, inverse)))
}
