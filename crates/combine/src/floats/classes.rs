//! Class tests that rules do not reach: those narrowed by what is known, strict ones, and those where subnormals flush.

use sloyd_analysis::{Facts, Inspect, Subnormals};
use sloyd_ir::{AttrKind, Const, Float, FloatClass, FloatFormat, Inst, Intrinsic, Opcode, Predicate, Type, Value};

use crate::combiner::{Combiner, Rewrite};

/// `llvm.is.fpclass`.
pub fn test(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let cx = combiner.cx;
    let (Intrinsic::IsFpclass, &[value, mask]) = facts.as_intrinsic(call.into())? else { return None };
    let classes = FloatClass::from_bits_truncate(facts.function.as_u64(mask)? as u16);
    let is_strict = facts.function.call(call)?.has_attr(AttrKind::StrictFP);
    if !is_strict && let Some(compared) = as_zero_compare(combiner, value, classes) {
        return Some(compared);
    }
    let facts = combiner.facts();
    let possible = facts.known_float(value).classes;
    let (subject, narrower) = match (facts.operands_of(value, Opcode::FNeg), facts.as_intrinsic(value)) {
        _ if classes.contains(possible) || !classes.intersects(possible) => {
            return Some(Rewrite::Replace(
                cx.splat(combiner[call].ty, Const::bool(classes.intersects(possible))).into(),
            ));
        }
        (Some([negated]), _) => (negated, classes.negated()),
        (_, Some((Intrinsic::Fabs, &[signed]))) => {
            let reached = classes - FloatClass::NEGATIVE;
            (signed, reached | reached.negated())
        }
        _ => (value, Some(classes & possible).filter(|&narrower| narrower != classes)?),
    };
    combiner.set_operand(call, 0, subject);
    combiner.set_operand(call, 1, cx.int_of(Type::I32, narrower.bits().into()));
    Some(Rewrite::Changed)
}

fn format_of(facts: Facts<'_>, value: Value) -> Option<FloatFormat> {
    facts.function.cx.scalar_type(facts.function.type_of(value)).float_format()
}

/// The comparison with zero that holds in just these classes, as this function treats subnormal operands.
fn as_zero_compare(combiner: &mut Combiner<'_, '_>, value: Value, classes: FloatClass) -> Option<Rewrite> {
    let facts = Some(combiner.facts()).filter(|facts| !facts.keeps_subnormals())?;
    let zero = Float::zero(format_of(facts, value)?);
    let is_exact = |&predicate: &Predicate| {
        facts.classes_satisfying(predicate, zero) == Some(classes)
            && facts.classes_satisfying(predicate.inverse(), zero) == Some(!classes)
    };
    let predicate = Predicate::FLOAT[1..15].iter().copied().find(is_exact)?;
    let zero = combiner.cx.zero(combiner.type_of(value));
    Some(Rewrite::Replace(combiner.build_compare(predicate, value, zero.into())))
}

/// Where subnormal operands count as zero, a magnitude below the least normal number is zero.
pub fn flushed_compare(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let (_, left, _) = facts.as_compare(compare.into())?;
    let (Intrinsic::Fabs, _) = facts.as_intrinsic(left)? else { return None };
    let (_, Subnormals::SignedZero | Subnormals::PositiveZero) = facts.subnormals(format_of(facts, left)?) else {
        return None;
    };
    let (value, if_true, _) = facts.class_test(compare.into()).filter(|&(_, yes, no)| !yes.intersects(no))?;
    as_zero_compare(combiner, value, if_true)
}
