//! Float arithmetic and comparisons that are exact, and so can be done another way.

use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Const, Flags, Float, FloatClass, FloatFormat, Inst, Opcode, Predicate, Round, Value};
use sloyd_rules::Op;

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

fn format_of(facts: Facts<'_>, value: Value) -> Option<FloatFormat> {
    let format = facts.function.cx.scalar_type(facts.function.type_of(value)).float_format();
    format.filter(|&format| format != FloatFormat::PpcDoubleDouble && facts.keeps_subnormals())
}

/// The integer that a value converts, and whether that is signed.
fn converted(facts: Facts<'_>, value: Value) -> Option<(Value, bool)> {
    let signed = facts.operands_of(value, Opcode::SiToFp).map(|[int]| (int, true));
    signed.or_else(|| facts.operands_of(value, Opcode::UiToFp).map(|[int]| (int, false)))
}

/// Whether every value that the integer may have is a number of the format.
fn is_exact(facts: Facts<'_>, int: Value, signed: bool, format: FloatFormat) -> bool {
    let spare = if signed { facts.sign_bits(int) } else { facts.known_bits(int).leading_zeros() };
    facts.width(int) - spare <= format.precision()
}

/// A converted integer compared with a constant is the integer compared with the nearest one.
pub fn compare(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let (predicate, left, right) = facts.as_compare(compare.into())?;
    let ((int, signed), bound, format) = (converted(facts, left)?, facts.float(right)?, format_of(facts, left)?);
    // Conversion keeps the order, and where integers are all exact it keeps them apart too.
    if !bound.is_finite() || !is_exact(facts, int, signed, format) && bound.exponent() >= format.precision() as i32 - 1
    {
        return None;
    }
    let (width, outcomes) = (facts.width(int), predicate as usize & 7);
    let Some(floor) = bound.round_to_integral(Round::TowardNegative).to_int(width, signed) else {
        let holds = Float::zero(format).compare(predicate, bound);
        return Some(Rewrite::Replace(combiner.cx.splat(combiner[compare].ty, Const::bool(holds)).into()));
    };
    // Against a fraction, being equal to its floor is being less than it.
    let outcomes = if bound.is_integer() { outcomes } else { outcomes & 6 | outcomes >> 2 };
    let predicates = [Predicate::Eq, Predicate::Ugt, Predicate::Uge, Predicate::Ult, Predicate::Ule, Predicate::Ne];
    Some(Rewrite::Replace(match predicates.get(outcomes.wrapping_sub(1)) {
        Some(&predicate) => combiner.build_compare(
            if signed { predicate.to_signed() } else { predicate },
            int,
            combiner.int_like(int, floor),
        ),
        None => combiner.cx.splat(combiner[compare].ty, Const::bool(outcomes != 0)).into(),
    }))
}

/// A sum, difference or product of exactly converted integers that does not overflow is done on the integers.
pub fn arithmetic(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (facts, left, right) = (combiner.facts(), combiner.operand(inst, 0), combiner.operand(inst, 1));
    let ((first, _), format) = (converted(facts, left)?, format_of(facts, left)?);
    let opcode = [(Opcode::FAdd, Opcode::Add), (Opcode::FSub, Opcode::Sub), (Opcode::FMul, Opcode::Mul)]
        .into_iter()
        .find(|pair| pair.0 == combiner[inst].opcode)?
        .1;
    let as_int = |value: Value, signed: bool| {
        let int = match (converted(facts, value), facts.float(value)) {
            (Some((int, own)), _) => {
                (own == signed || facts.is_non_negative(int) || facts.flags(value).contains(Flags::NNEG))
                    .then_some(int)?
            }
            (_, float) => combiner.int_like(
                first,
                float.filter(|float| float.is_integer() && !float.is_zero())?.to_int(facts.width(first), signed)?,
            ),
        };
        // Zero times a negative number is a zero that no integer converts to.
        let keeps_sign = opcode != Opcode::Mul || !signed || facts.is_nonzero(int);
        (combiner.type_of(int) == combiner.type_of(first) && is_exact(facts, int, signed, format) && keeps_sign)
            .then_some(int)
    };
    let (a, b, signed) = [false, true].into_iter().find_map(|signed| {
        let (a, b) = (as_int(left, signed)?, as_int(right, signed)?);
        (facts.overflow(opcode, signed, a, b) == Some(false)).then_some((a, b, signed))
    })?;
    let ty = combiner[inst].ty;
    let result = combiner.build_binary(opcode, if signed { Flags::NSW } else { Flags::NUW }, a, b);
    Some(Rewrite::Replace(combiner.build_cast(if signed { Opcode::SiToFp } else { Opcode::UiToFp }, result, ty)))
}

/// Dividing by a power of two is multiplying by its inverse, and `arcp` allows that for any number.
pub fn reciprocal(combiner: &mut Combiner<'_, '_>, division: Inst) -> Option<Rewrite> {
    let (dividend, flags) = (combiner.operand(division, 0), combiner[division].flags);
    let divisor = combiner.function().float(combiner.operand(division, 1))?;
    let rounded = || flags.contains(Flags::ARCP).then(|| Float::one(divisor.format()) / divisor);
    let is_normal = |float: &Float| float.class().intersects(FloatClass::NORMAL);
    let inverse =
        divisor.exact_inverse().or_else(rounded).filter(|inverse| is_normal(inverse) && is_normal(&divisor))?;
    let factor = combiner.cx.splat(combiner[division].ty, combiner.cx.float(inverse));
    Some(Rewrite::Replace(combiner.build_binary(Opcode::FMul, flags, dividend, factor.into())))
}

/// `fptrunc(op(fpext a, fpext b))` is `op(a, b)` where the wide format is so precise that rounding twice does no harm.
pub fn narrow(combiner: &mut Combiner<'_, '_>, trunc: Inst) -> Option<Rewrite> {
    let (facts, ty, wide) = (combiner.facts(), combiner[trunc].ty, combiner.operand(trunc, 0));
    let expr = Expr::of(facts.function, wide)
        .filter(|expr| matches!(expr.op.opcode(), Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv))?;
    let (from, to) = (format_of(facts, wide)?, format_of(facts, trunc.into())?);
    if !combiner.has_one_use(wide)
        || from.precision() < 2 * to.precision() + 2
        || from.exponent_bits() <= to.exponent_bits()
    {
        return None;
    }
    let narrowed = |value: Value| match facts.operands_of(value, Opcode::FpExt) {
        Some([source]) => format_of(facts, source)
            .filter(|own| own.precision() <= to.precision() && own.exponent_bits() <= to.exponent_bits())
            .map(|_| source),
        None => {
            let constant: Value = Expr::new(Op::Inst(Opcode::FpTrunc), ty, &[value]).fold(combiner.cx)?.into();
            (Expr::new(Op::Inst(Opcode::FpExt), expr.ty, &[constant]).fold(combiner.cx) == value.as_const())
                .then_some(constant)
        }
    };
    let (a, b) = (narrowed(expr.operands()[0])?, narrowed(expr.operands()[1])?);
    let flags = if combiner[trunc].flags.contains(Flags::NINF) { expr.flags } else { expr.flags - Flags::NINF };
    let [a, b] = [a, b].map(|operand| combiner.build_cast(Opcode::FpExt, operand, ty));
    Some(Rewrite::Replace(combiner.build_binary(expr.op.opcode(), flags, a, b)))
}
