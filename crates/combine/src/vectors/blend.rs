//! Blends, which choose each lane from one of two vectors: of operations with constants, and spelled as `select`.

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Context, Flags, Float, FloatClass, Function, Inst, Opcode, Type, Value};
use sloyd_semantics::fold;

use super::mask::{Mask, Shuffle};
use super::{constant_lane, lane_count};
use crate::combiner::{Combiner, Rewrite};

/// A binary operation of a vector and a constant.
#[derive(Clone, Copy)]
struct WithConstant {
    opcode: Opcode,
    flags: Flags,
    variable: Value,
    constant: Const,
    is_constant_first: bool,
}

impl WithConstant {
    fn of(function: Function<'_>, value: Value) -> Option<Self> {
        let opcode = function.opcode(value).filter(|opcode| opcode.is_binary())?;
        let [left, right] = function.operands_of(value, opcode)?;
        let is_constant_first = !right.is_const();
        let (variable, constant) = if is_constant_first { (right, left) } else { (left, right) };
        if !function.is_immediate(constant) {
            return None;
        }
        let constant = constant.as_const()?;
        Some(Self { opcode, flags: function.flags(value), variable, constant, is_constant_first })
    }

    /// The same as a product or a sum, which may then match its neighbour.
    fn respelled(self, function: Function<'_>) -> Option<Self> {
        let cx = function.cx;
        let ty = function.type_of(self.variable);
        let (opcode, flags, constant) = match (self.opcode, self.is_constant_first) {
            (Opcode::Shl, false) => {
                (Opcode::Mul, self.flags - Flags::NSW, fold::binary(cx, Opcode::Shl, cx.int_of(ty, 1), self.constant)?)
            }
            (Opcode::Sub, true) if function.is_zero(self.constant.into()) => {
                (Opcode::Mul, self.flags, cx.int_of(ty, -1))
            }
            (Opcode::Or, false) if self.flags.contains(Flags::DISJOINT) => (Opcode::Add, Flags::NO_WRAP, self.constant),
            _ => return None,
        };
        Some(Self { opcode, flags, constant, is_constant_first: false, ..self })
    }

    /// An operation like this one that leaves its variable as it is.
    fn idle(self, combiner: &Combiner<'_, '_>) -> Option<Self> {
        let facts = combiner.facts();
        let ty = combiner.type_of(self.variable);
        let constant = neutral(combiner.cx, self.opcode, ty)?;
        if self.is_constant_first {
            return None;
        }
        if !combiner.cx.scalar_type(ty).is_float() {
            return Some(Self { constant, ..self });
        }
        // Arithmetic may change a NaN's bits, and the flags promise nothing of lanes that did not go through it.
        let known = facts.known_float(self.variable);
        let unproved = |flag, classes| if known.never(classes) { Flags::empty() } else { flag };
        let flags = self.flags - unproved(Flags::NINF, FloatClass::INFINITY) - unproved(Flags::NSZ, FloatClass::ZERO);
        if !known.never(FloatClass::NAN) || !facts.keeps_subnormals() {
            return None;
        }
        Some(Self { constant, flags, ..self })
    }

    fn is_like(self, other: Self) -> bool {
        (self.opcode, self.is_constant_first) == (other.opcode, other.is_constant_first)
    }
}

/// The `c` for which `x opcode c` is `x`.
fn neutral(cx: &Context, opcode: Opcode, ty: Type) -> Option<Const> {
    let float = |make: fn(_) -> Float| Some(cx.splat(ty, cx.float(make(cx.scalar_type(ty).float_format()?))));
    match opcode {
        Opcode::URem | Opcode::SRem | Opcode::FRem => None,
        Opcode::Mul | Opcode::UDiv | Opcode::SDiv => Some(cx.int_of(ty, 1)),
        Opcode::And => Some(cx.int_of(ty, -1)),
        Opcode::FAdd => float(|format| Float::zero(format).negate()),
        Opcode::FMul | Opcode::FDiv => float(Float::one),
        _ => Some(cx.zero(ty)),
    }
}

/// An operand of a division or a shift, with a harmless number in each undefined lane.
pub(super) fn made_safe(cx: &Context, opcode: Opcode, constant: Const, is_first: bool) -> Option<Const> {
    let ty = cx.const_type(constant);
    let harmless = cx.int_of(cx.scalar_type(ty), i64::from(opcode.is_int_division() && !is_first));
    let safe = |lane| if cx.is_undef_or_poison(lane) { harmless } else { lane };
    Some(cx.aggregate(ty, &cx.elements(constant)?.into_iter().map(safe).collect::<Vec<_>>()))
}

/// A blend of two like operations with constants is one operation with a blend of the constants. A vector that is
/// blended with an operation on itself counts as that operation with the neutral constant.
pub fn of_operations(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let blend = Shuffle::fixed(function, inst.into()).filter(Shuffle::is_blend)?;
    let [left, right] = blend.sources;
    let (a, b) = match blend.sources.map(|source| WithConstant::of(function, source)) {
        [Some(a), _] if a.variable == right => (a, a.idle(combiner)?),
        [_, Some(b)] if b.variable == left => (b.idle(combiner)?, b),
        [a, b] => {
            let [a, b] = [a?, b?].map(|operation| [Some(operation), operation.respelled(function)]);
            [(a[0], b[0]), (a[1], b[0]), (a[0], b[1])]
                .into_iter()
                .find_map(|(a, b)| a.zip(b).filter(|(a, b)| a.is_like(*b)))?
        }
    };
    let mut constant = cx.const_shuffle(a.constant, b.constant, &blend.mask);
    let mut flags = a.flags & b.flags;
    let is_fragile = blend.has_poison() && (a.opcode.is_int_division() || a.opcode.is_shift());
    if is_fragile {
        constant = made_safe(cx, a.opcode, constant, a.is_constant_first)?;
    } else if blend.has_poison() {
        flags -= Flags::POISON;
    }
    let variable = if a.variable == b.variable {
        a.variable
    } else if is_fragile && a.is_constant_first || !function.has_one_use(left) && !function.has_one_use(right) {
        return None;
    } else {
        combiner.build_shuffle([a.variable, b.variable], &blend.mask)
    };
    let (first, second) = if a.is_constant_first { (constant.into(), variable) } else { (variable, constant.into()) };
    Some(Rewrite::Replace(combiner.build_binary(a.opcode, flags, first, second)))
}

/// A `select` on a constant vector is a blend.
pub fn constant_condition(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let &[condition, if_true, if_false] = combiner.operands(select) else { return None };
    let truths = condition.as_const()?;
    let count = lane_count(combiner.function(), condition)?;
    let pick = |lane: u32| {
        Some(if combiner.cx.as_u64(combiner.cx.element(truths, lane.into())?)? == 1 { lane } else { count + lane })
    };
    let mask: Mask = (0..count).map(pick).collect::<Option<_>>()?;
    Some(Rewrite::Replace(combiner.build_shuffle([if_true, if_false], &mask)))
}

/// A choice between vectors by one lane of another is a choice by a splat of that lane.
pub fn extracted_condition(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let extract =
        function.as_op(function.operand(select, 0), Opcode::ExtractElement).filter(|&e| function.has_one_use(e))?;
    let truths = function.operand(extract, 0);
    let lane = constant_lane(function, extract)?;
    // Copies of an undef lane need not agree.
    let count = lane_count(function, truths).and(lane_count(function, select.into()))?;
    if !combiner.facts().is_not_undef(truths) {
        return None;
    }
    let condition = combiner.build_permutation(truths, &vec![lane; count as usize]);
    combiner.set_operand(select, 0, condition);
    Some(Rewrite::Changed)
}

/// A `select` between a vector and a blend of it need only choose in the lanes of the blend's other source.
pub fn select_of_blend(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let operands: [Value; 3] = function.operands_of(select.into(), Opcode::Select)?;
    let (arm, mut blend, other) = [1, 2].into_iter().find_map(|arm| {
        let blend = Shuffle::fixed(function, operands[arm]).filter(|blend| blend.is_blend() && !blend.has_poison())?;
        let shared = blend.sources.iter().position(|&source| source == operands[3 - arm])?;
        function.has_one_use(operands[arm]).then_some((arm, blend, 1 - shared))
    })?;
    let mut narrower = operands;
    narrower[arm] = blend.sources[other];
    blend.sources[other] = combiner.build_select_like(select, narrower[1], narrower[2]);
    Some(Rewrite::Replace(combiner.build_shuffle(blend.sources, &blend.mask)))
}
