//! `getelementptr`. In canonical form each adds one thing: a constant number of bytes, or one scaled index.

use sloyd_analysis::{Gep, Inspect, Pointers, Step};
use sloyd_ir::{Detail, Flags, Inst, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

impl Combiner<'_, '_> {
    pub(crate) fn build_gep(&mut self, source: Type, flags: Flags, base: Value, indices: &[Value]) -> Value {
        let operands: SmallVec<[Value; 4]> = [base].into_iter().chain(indices.iter().copied()).collect();
        self.gep(source, flags, &operands).into()
    }

    /// The scalar pointer `bytes` past `base`.
    pub(crate) fn build_offset(&mut self, base: Value, bytes: i64, flags: Flags) -> Value {
        let index = self.cx.index_type(self.type_of(base)).map(|ty| self.cx.int_of(ty, bytes).into());
        index.filter(|_| bytes != 0).map_or(base, |index| self.build_gep(Type::I8, flags, base, &[index]))
    }
}

/// An address that is its base, or poison.
pub fn identity(simplifier: Simplifier<'_, '_>, inst: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let (cx, operands, ty) = (function.cx, function.operands(inst), function[inst].ty);
    if operands.iter().any(|operand| operand.as_const().is_some_and(|constant| cx.is_poison(constant))) {
        return Some(cx.poison(ty).into());
    }
    let is_empty = || matches!(function[inst].detail, Detail::Gep(source) if operands.len() == 2 && cx.alloc_size(source).is_some_and(|size| size.min == 0));
    let stays = operands[1..].iter().all(|&index| function.is_zero(index)) || is_empty();
    (stays && function.type_of(operands[0]) == ty).then_some(operands[0])
}

/// Indices are as wide as the pointer's offsets, so that the conversion is in the open.
pub fn index_width(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, cx) = (combiner.function(), combiner.cx);
    let wanted = cx.scalar_type(cx.index_type(function[inst].ty)?);
    let is_other = |&index: &Value| cx.scalar_type(function.type_of(index)) != wanted;
    if !function.operands(inst)[1..].iter().any(is_other) {
        return None;
    }
    let steps = function.steps(&function.as_gep(inst.into())?);
    let position = steps.iter().position(|(index, step)| matches!(step, Step::Stride(_)) && is_other(index))?;
    let index = steps[position].0;
    let resized = combiner.build_resize(index, cx.with_scalar(combiner.type_of(index), wanted), true);
    combiner.set_operand(inst, position + 1, resized);
    Some(Rewrite::Changed)
}

pub fn byte_offset(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let gep = combiner.function().as_gep(inst.into()).filter(|gep| gep.source != Type::I8)?;
    let offset = combiner.function().constant_offset(&gep)?;
    if offset == 0 {
        return Some(Rewrite::Replace(gep.base));
    }
    // This is the commonest rewrite of all, so it is done in place, flags included.
    let index = combiner.cx.int_of(combiner.cx.index_type(combiner[inst].ty)?, offset);
    let is_forward = offset > 0 && gep.flags.contains(Flags::NUSW);
    combiner.set_operands(inst, &[gep.base, index.into()]);
    combiner.set_detail(inst, Detail::Gep(Type::I8));
    combiner.set_flags(inst, if is_forward { gep.flags | Flags::NUW } else { gep.flags });
    Some(Rewrite::Changed)
}

/// Zero indices at either end say nothing.
pub fn trim(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, cx) = (combiner.function(), combiner.cx);
    let gep = function.as_gep(inst.into()).filter(|gep| gep.indices.len() > 1)?;
    let is_scalar_zero = |&index: &Value| function.is_zero(index) && function.type_of(index).is_int();
    let (source, indices) = match &gep.indices[..] {
        [rest @ .., last] if is_scalar_zero(last) => (gep.source, rest),
        [first, rest @ ..] if is_scalar_zero(first) && gep.source.is_array() => {
            (cx.step_into(gep.source, rest[0])?, rest)
        }
        _ => return None,
    };
    Some(Rewrite::Replace(combiner.build_gep(source, gep.flags, gep.base, indices)))
}

/// Where two indices both move the pointer, the first gets an instruction of its own.
pub fn split(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, cx) = (combiner.function(), combiner.cx);
    let gep = function.as_gep(inst.into()).filter(|gep| gep.indices.len() > 1 && function[inst].ty.is_ptr())?;
    let moving = gep.indices.iter().position(|&index| !function.is_zero(index))?;
    let (front, back) = gep.indices.split_at(moving + 1);
    let inner = cx.gep_indexed_type(gep.source, front.iter().copied()).filter(|_| !back.is_empty())?;
    let zero = cx.zero(cx.index_type(function[inst].ty)?).into();
    let base = combiner.build_gep(gep.source, gep.flags, gep.base, front);
    combiner.set_name_after_if_named(base, inst, ".split");
    Some(Rewrite::Replace(combiner.build_gep(inner, gep.flags, base, &[&[zero], back].concat())))
}

impl Combiner<'_, '_> {
    fn set_name_after_if_named(&mut self, value: Value, model: Inst, suffix: &str) {
        if !self.name(model).is_empty() {
            self.set_name_after(value, model, suffix);
        }
    }
}

/// The flags of one step that does the work of two. Without `inbounds`, the sum of two offsets may wrap.
fn merged_flags(first: Flags, second: Flags) -> Flags {
    let both = first & second;
    if both.contains(Flags::INBOUNDS) { both } else { both - Flags::NUSW }
}

/// Two constant steps become one, also across a variable step between them.
pub fn merge(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let outer = function.as_gep(inst.into())?;
    let inner = function.as_gep(outer.base).filter(|_| outer.base.as_inst().is_some())?;
    let offset = function.constant_offset(&outer)?;
    let flags = merged_flags(inner.flags, outer.flags);
    let width = combiner.cx.index_type(function[inst].ty)?.int_width()?.min(64);
    let sum = |other: i64| other.checked_add(offset).filter(|&sum| sum << (64 - width) >> (64 - width) == sum);
    if let Some(first) = function.constant_offset(&inner) {
        return Some(Rewrite::Replace(combiner.build_offset(inner.base, sum(first)?, flags)));
    }
    let innermost =
        function.as_gep(inner.base).filter(|_| function.has_one_use(outer.base) && function.has_one_use(inner.base))?;
    let total = sum(function.constant_offset(&innermost)?)?;
    // Steps can change places only if none goes backwards.
    let flags = Some(flags & innermost.flags)
        .filter(|flags| flags.contains(Flags::NUW))
        .map_or(Flags::empty(), |flags| merged_flags(flags, flags));
    let moved = combiner.build_offset(innermost.base, total, flags);
    Some(Rewrite::Replace(combiner.build_gep(inner.source, flags, moved, &inner.indices)))
}

/// `p[x + c]` is `p[x]` and then a constant step, which neighbouring addresses can share.
pub fn constant_last(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, facts) = (combiner.function(), combiner.facts());
    let Gep { source, flags, base, indices } = function.as_gep(inst.into())?;
    let &[index] = &indices[..] else { return None };
    let extended = function.as_op(index, Opcode::SExt).map(|cast| function.operand(cast, 0));
    let sum =
        extended.unwrap_or(index).as_inst().filter(|&sum| function.has_one_use(sum) && function.has_one_use(index))?;
    let is_disjoint = function[sum].flags.contains(Flags::DISJOINT);
    let wrap = if is_disjoint { Flags::NO_WRAP } else { function[sum].flags };
    let ty = function.type_of(index);
    if function[sum].opcode != Opcode::Add && !is_disjoint || Some(ty) != function.cx.index_type(function[inst].ty) {
        return None;
    }
    let (left, right) = (function.operand(sum, 0), function.operand(sum, 1));
    if extended.is_some() && !(wrap.contains(Flags::NSW) && function.as_int(right).is_some()) {
        return None;
    }
    let keeps_unsigned = flags.contains(Flags::NUW) && wrap.contains(Flags::NUW) && extended.is_none();
    let both_rise = || wrap.contains(Flags::NSW) && facts.is_non_negative(left) && facts.is_non_negative(right);
    let flags = if keeps_unsigned {
        flags
    } else if both_rise() {
        flags - Flags::NUW
    } else {
        Flags::empty()
    };
    let (left, right) = (combiner.build_resize(left, ty, true), combiner.build_resize(right, ty, true));
    let first = combiner.build_gep(source, flags, base, &[left]);
    Some(Rewrite::Replace(combiner.build_gep(source, flags, first, &[right])))
}

/// Whether no step is negative. A size is cut to the width of an index and read as signed, so a huge one is.
fn goes_forward(combiner: &Combiner<'_, '_>, inst: Inst) -> bool {
    let function = combiner.function();
    let width = function.cx.index_type(function[inst].ty).and_then(|ty| function.cx.scalar_width(ty)).unwrap_or(1);
    let is_forward = |&(index, step): &(Value, Step)| match step {
        Step::Field(bytes) | Step::Stride(bytes) => {
            bytes >> (width.min(64) - 1) == 0 && combiner.facts().is_non_negative(index)
        }
        Step::Scalable => false,
    };
    function.as_gep(inst.into()).is_some_and(|gep| function.steps(&gep).iter().all(is_forward))
}

pub fn infer_flags(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, mut flags) = (combiner.function(), combiner[inst].flags);
    let indices = &function.operands(inst)[1..];
    if !flags.contains(Flags::INBOUNDS) && indices.iter().all(|index| index.is_const()) {
        let (start, end) = (function.displaced(function.operand(inst, 0)), function.displaced(inst.into()));
        let size = function.object_size(end.base).filter(|_| start.base == end.base);
        if size.is_some_and(|size| {
            [start.offset, end.offset].iter().all(|&offset| u64::try_from(offset).is_ok_and(|offset| offset <= size))
        }) && indices.len() == 1
        {
            flags |= Flags::INBOUNDS | Flags::NUSW;
        }
    }
    if flags & (Flags::NUSW | Flags::NUW) == Flags::NUSW && goes_forward(combiner, inst) {
        flags |= Flags::NUW;
    }
    (flags != combiner[inst].flags).then(|| {
        combiner.set_flags(inst, flags);
        Rewrite::Changed
    })
}
