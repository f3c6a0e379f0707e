//! Float arithmetic and comparisons that are exact, and so can be done another way.
//!
//! ```text
//! sitofp(x) < 2.5          =>   x < 3
//! sitofp(a) + sitofp(b)    =>   sitofp(a + b)     if nothing rounds or overflows
//! ```

use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Const, Flags, Float, FloatClass, FloatFormat, Inst, Opcode, Predicate, Round, Type, Value};
use sloyd_semantics::fold;

use crate::combiner::{Combiner, Rewrite};

fn format_of(facts: Facts<'_>, value: Value) -> Option<FloatFormat> {
    let found = facts.format(value)?;
    if facts.keeps_subnormals() { Some(found) } else { None }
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
    let (int, signed) = converted(facts, left)?;
    let bound = facts.float(right)?;
    let format = format_of(facts, left)?;
    // Conversion keeps the order, and where integers are all exact it keeps them apart too.
    let is_blurred =
        (format.precision() as i32..=facts.width(int) as i32 - i32::from(signed)).contains(&bound.exponent());
    let may_overflow = facts.width(int) as i32 > format.max_exponent() && bound.exponent() >= format.precision() as i32;
    if !bound.is_finite() || (is_blurred || may_overflow) && !is_exact(facts, int, signed, format) {
        return None;
    }
    let width = facts.width(int);
    let outcomes = predicate as usize & 7;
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

/// A rounded number is ordered against a constant as it was, before rounding, against the last that rounds to that.
pub fn compare_rounded(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let (predicate, left, right) = facts.as_compare(compare.into())?;
    let [source] = facts.operands_of(left, Opcode::FpTrunc)?;
    let bound = facts.float(right).filter(|bound| bound.is_finite())?;
    let wide = format_of(facts, source)
        .filter(|&wide| includes(wide, bound.format()) && wide.precision() > bound.format().precision())?;
    // The edge above the bound is found; that below is the mirror image of the one above its negation.
    let is_below = match Predicate::FLOAT[predicate as usize & 7] {
        Predicate::FOlt | Predicate::FOge => true,
        Predicate::FOgt | Predicate::FOle => false,
        _ => return None,
    };
    let mirror = |number: Float| if is_below { number.negate() } else { number };
    let low = mirror(bound);
    let down = |number: Float| number.negate().next_up().negate();
    let widen = |number: Float| number.convert(wide).0;
    let gap = if low.next_up().is_finite() { widen(low.next_up()) - widen(low) } else { widen(low) - widen(down(low)) };
    let middle = widen(low) + gap.scale(-1);
    let edge = if middle.convert(low.format()).0.compare(Predicate::FOeq, low) { middle } else { down(middle) };
    let edge = combiner.cx.splat(combiner.type_of(source), combiner.cx.float(mirror(edge)));
    combiner.set_operands(compare, &[source, edge.into()]);
    Some(Rewrite::Changed)
}

/// A sum, difference or product of exactly converted integers that does not overflow is done on the integers.
pub fn arithmetic(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let left = combiner.operand(inst, 0);
    let right = combiner.operand(inst, 1);
    let (first, _) = converted(facts, left)?;
    let format = format_of(facts, left)?;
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
        if combiner.type_of(int) != combiner.type_of(first)
            || !int.is_const() && !is_exact(facts, int, signed, format)
            || !keeps_sign
        {
            return None;
        }
        Some(int)
    };
    let (a, b, signed) = [false, true].into_iter().find_map(|signed| {
        let (a, b) = (as_int(left, signed)?, as_int(right, signed)?);
        if facts.overflow(opcode, signed, a, b) == Some(false) { Some((a, b, signed)) } else { None }
    })?;
    let ty = combiner[inst].ty;
    let result = combiner.build_binary(opcode, if signed { Flags::NSW } else { Flags::NUW }, a, b);
    Some(Rewrite::Replace(combiner.build_cast(if signed { Opcode::SiToFp } else { Opcode::UiToFp }, result, ty)))
}

/// Dividing by a power of two is multiplying by its inverse, and `arcp` allows that for any number.
pub fn reciprocal(combiner: &mut Combiner<'_, '_>, division: Inst) -> Option<Rewrite> {
    let dividend = combiner.operand(division, 0);
    let flags = combiner[division].flags;
    let cx = combiner.cx;
    let divisor = combiner.operand(division, 1).as_const()?;
    let is_normal = |float: &Float| float.class().intersects(FloatClass::NORMAL);
    let factor = fold::map_lanes(cx, combiner[division].ty, &[divisor], &|lane| {
        let divisor = cx.as_float(lane[0]).filter(is_normal)?;
        let rounded = || flags.contains(Flags::ARCP).then(|| Float::one(divisor.format()) / divisor);
        Some(cx.float(divisor.exact_inverse().or_else(rounded).filter(is_normal)?))
    })?;
    Some(Rewrite::Replace(combiner.build_binary(Opcode::FMul, flags, dividend, factor.into())))
}

/// The narrowest of `half`, `float` and `double` that is known to hold a value, or else the value's own format.
fn least_format(facts: Facts<'_>, value: Value, prefers_bfloat: bool) -> Option<FloatFormat> {
    if let Some([source]) = facts.operands_of(value, Opcode::FpExt) {
        return format_of(facts, source);
    }
    let cx = facts.function.cx;
    let ty = facts.function.type_of(value);
    let constant = value.as_const()?;
    let lanes = cx
        .splat_value(constant)
        .map(|lane| vec![lane])
        .or_else(|| if ty.is_fixed_vector() { cx.elements(constant) } else { None })?;
    let holds = |&format: &FloatFormat| {
        lanes.iter().all(|&lane| {
            cx.is_poison(lane) || cx.as_float(lane).is_some_and(|number| !number.is_nan() && number.convert(format).1)
        })
    };
    let smallest = if prefers_bfloat { FloatFormat::BFloat } else { FloatFormat::Half };
    [smallest, FloatFormat::Single, FloatFormat::Double].into_iter().find(holds)
}

fn includes(wide: FloatFormat, narrow: FloatFormat) -> bool {
    wide.precision() >= narrow.precision() && wide.exponent_bits() >= narrow.exponent_bits()
}

/// `fptrunc(op(fpext a, fpext b))` is `op(a, b)` where the wide result is exact, or so precise that rounding it again
/// does no harm.
pub fn narrow(combiner: &mut Combiner<'_, '_>, trunc: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let ty = combiner[trunc].ty;
    let wide = combiner.operand(trunc, 0);
    let opcode = facts.opcode(wide).filter(|opcode| opcode.is_binary() && combiner.has_one_use(wide))?;
    let operands = facts.operands_of::<2>(wide, opcode)?;
    let from = format_of(facts, wide)?;
    let to = format_of(facts, trunc.into())?;
    let [a, b] = operands.map(|operand| least_format(facts, operand, to == FloatFormat::BFloat));
    let a = a?;
    let b = b?;
    let has_room = from.exponent_bits() > to.exponent_bits() && includes(to, a) && includes(to, b);
    let work = match opcode {
        Opcode::FRem => [(a, b), (b, a)].into_iter().find(|&(wide, narrow)| includes(wide, narrow) && wide != from)?.0,
        Opcode::FMul if has_room && from.precision() >= a.precision() + b.precision() => to,
        _ => (has_room && from.precision() >= 2 * to.precision() + 2).then_some(to)?,
    };
    let resize = |from: FloatFormat, to: FloatFormat| {
        if includes(to, from) { Some(Opcode::FpExt) } else { (from.bits() > to.bits()).then_some(Opcode::FpTrunc) }
    };
    let last = resize(work, to)?;
    let work_type = combiner.cx.with_scalar(ty, Type::float(work));
    let flags =
        facts.flags(wide) - if combiner[trunc].flags.contains(Flags::NINF) { Flags::empty() } else { Flags::NINF };
    let [a, b] = operands.map(|operand| match combiner.function().operands_of(operand, Opcode::FpExt) {
        Some([source]) => combiner.build_cast(Opcode::FpExt, source, work_type),
        None => combiner.build_cast(Opcode::FpTrunc, operand, work_type),
    });
    let result = combiner.build_binary(opcode, flags, a, b);
    Some(Rewrite::Replace(combiner.build_cast(last, result, ty)))
}

/// A conversion to an integer need be no wider than the format's greatest number.
pub fn narrow_conversion(combiner: &mut Combiner<'_, '_>, trunc: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let ty = combiner[trunc].ty;
    let wide = combiner.operand(trunc, 0);
    let opcode = facts.opcode(wide).filter(|opcode| matches!(opcode, Opcode::FpToSi | Opcode::FpToUi))?;
    let [source] = facts.operands_of(wide, opcode)?;
    if !combiner.has_one_use(wide) {
        return None;
    }
    let needed = format_of(facts, source)?.max_exponent() as u32 + 1 + u32::from(opcode == Opcode::FpToSi);
    if facts.width(trunc.into()) < needed {
        return None;
    }
    Some(Rewrite::Replace(combiner.build_cast(opcode, source, ty)))
}
