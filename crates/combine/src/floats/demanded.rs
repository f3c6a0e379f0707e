//! Demanded classes: a float that is poison in some classes, by `nofpclass`, need not be computed for those.
//!
//! It is demanded bits for floats: a walk down the operands with the set of classes that still matter.

use sloyd_analysis::Inspect;
use sloyd_ir::{AttrKind, Flags, Float, FloatClass, Inst, Intrinsic, Opcode, Value};

use crate::combiner::{Combiner, Rewrite};

const MAX_DEPTH: u32 = 6;

pub fn returned(combiner: &mut Combiner<'_, '_>, ret: Inst) -> Option<Rewrite> {
    let excluded = combiner.cx.int_attr(combiner.function().header().attrs.result, AttrKind::NoFPClass)?;
    demand(combiner, (ret, 0), !FloatClass::from_bits_truncate(excluded as u16), 0)
}

/// Simplifies an operand of which only values in the `wanted` classes matter.
fn demand(
    combiner: &mut Combiner<'_, '_>,
    (user, index): (Inst, usize),
    wanted: FloatClass,
    depth: u32,
) -> Option<Rewrite> {
    let value = combiner.operand(user, index);
    if let Some(simpler) = stand_in(combiner, value, wanted).filter(|&simpler| simpler != value) {
        combiner.set_operand(user, index, simpler);
        return Some(Rewrite::Changed);
    }
    // With `nsz`, a zero that is wanted may come from one that is not.
    let inst = value.as_inst().filter(|&inst| {
        depth < MAX_DEPTH && combiner.has_one_use(inst) && !combiner[inst].flags.contains(Flags::NSZ)
    })?;
    let opcode = combiner[inst].opcode;
    let intrinsic = combiner.function().intrinsic(inst);
    let positive = wanted - FloatClass::NEGATIVE;
    let is_strict = combiner
        .function()
        .call(inst)
        .is_some_and(|call| call.has_param_attr(0, AttrKind::NoUndef) || call.has_result_attr(AttrKind::NoUndef));
    let mut operand = |index, wanted| demand(combiner, (inst, index), wanted, depth + 1);
    match (opcode, intrinsic) {
        _ if is_strict => None,
        (Opcode::FNeg, _) => operand(0, wanted.negated()),
        (Opcode::Select, _) => operand(1, wanted).or_else(|| operand(2, wanted)),
        (_, Some(Intrinsic::Fabs)) => operand(0, positive | positive.negated()),
        (_, Some(Intrinsic::ArithmeticFence)) => operand(0, wanted),
        (_, Some(Intrinsic::Copysign)) => {
            operand(0, wanted | wanted.negated()).or_else(|| settle_sign(combiner, inst, wanted))
        }
        _ => None,
    }
}

/// A `copysign` of which only one sign is wanted always gives that one.
fn settle_sign(combiner: &mut Combiner<'_, '_>, copysign: Inst, mut wanted: FloatClass) -> Option<Rewrite> {
    let cx = combiner.cx;
    let sign = Some(combiner.operand(copysign, 1)).filter(|sign| !sign.is_const())?;
    wanted &= combiner.facts().known_float(copysign.into()).classes;
    let sides = [FloatClass::POSITIVE, FloatClass::NEGATIVE];
    let is_negative = sides.into_iter().find(|side| side.contains(wanted))? == FloatClass::NEGATIVE;
    let ty = combiner.type_of(sign);
    let one = Float::one(cx.scalar_type(ty).float_format()?).with_sign(is_negative);
    combiner.set_operand(copysign, 1, cx.splat(ty, cx.float(one)));
    Some(Rewrite::Changed)
}

/// Poison if the value is in no wanted class, and a constant if the one that it may be in has one member.
fn stand_in(combiner: &Combiner<'_, '_>, value: Value, wanted: FloatClass) -> Option<Value> {
    let cx = combiner.cx;
    let ty = combiner.type_of(value);
    let format = cx.scalar_type(ty).float_format().filter(|format| format.is_ieee())?;
    let possible = combiner.facts().known_float(value).classes & wanted;
    let mut singletons =
        [Float::zero(format), Float::infinity(format)].into_iter().flat_map(|float| [float, float.negate()]);
    let only = if combiner.function().float(value).is_none() {
        singletons.find(|float| float.class() == possible)
    } else {
        None
    };
    if possible.is_empty() { Some(cx.poison(ty).into()) } else { only.map(|only| cx.splat(ty, cx.float(only)).into()) }
}
