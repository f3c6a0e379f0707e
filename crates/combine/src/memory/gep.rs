//! `getelementptr`. In canonical form each adds one thing: a constant number of bytes, or one scaled index.

use sloyd_analysis::{Dereferenceability, Gep, Inspect, Pointers, Step, fits_signed};
use sloyd_ir::{Detail, Flags, Inst, Int, Opcode, Type, Value};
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
        match index {
            Some(index) if bytes != 0 => self.build_gep(Type::I8, flags, base, &[index]),
            _ => base,
        }
    }
}

/// An address that is its base, or poison.
pub fn identity(simplifier: Simplifier<'_, '_>, inst: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let cx = function.cx;
    let operands = function.operands(inst);
    let ty = function[inst].ty;
    if operands.iter().any(|operand| operand.as_const().is_some_and(|constant| cx.is_poison(constant))) {
        return Some(cx.poison(ty).into());
    }
    if operands[0].as_const().is_some_and(|base| cx.is_undef_or_poison(base) && cx.const_type(base) == ty) {
        return Some(cx.undef(ty).into());
    }
    let is_empty = || matches!(function[inst].detail, Detail::Gep(source) if operands.len() == 2 && cx.alloc_size(source).is_some_and(|size| size.min == 0));
    let stays = operands[1..].iter().all(|&index| function.is_zero(index)) || is_empty();
    if stays && function.type_of(operands[0]) == ty { Some(operands[0]) } else { None }
}

/// Indices are as wide as the pointer's offsets, so that the conversion is in the open.
pub fn index_width(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let wanted = cx.scalar_type(cx.index_type(function[inst].ty)?);
    let is_other = |&index: &Value| cx.scalar_type(function.type_of(index)) != wanted;
    if !function.operands(inst)[1..].iter().any(is_other) {
        return None;
    }
    let steps = function.steps(&function.as_gep(inst.into())?);
    let position = steps.iter().position(|(index, step)| !matches!(step, Step::Field(_)) && is_other(index))?;
    let index = steps[position].0;
    let resized = combiner.build_index(index, cx.with_scalar(combiner.type_of(index), wanted), combiner[inst].flags);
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

/// A step is in bytes where its scale then merges with other arithmetic: a product in the index, `vscale`, or constants
/// that can join a constant base.
pub fn byte_index(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let gep = function.as_gep(inst.into()).filter(|gep| gep.source != Type::I8 && function[inst].ty.is_ptr())?;
    let is_product = |&index: &Value| {
        function.has_one_use(index)
            && [Opcode::Mul, Opcode::Shl].iter().any(|&scale| function.with_constant(index, scale).is_some())
    };
    // As in the difference of two pointers.
    let is_quotient = |index: Value| {
        let shifted = [Opcode::LShr, Opcode::AShr].iter().find_map(|&shift| function.with_constant(index, shift));
        let divided = [Opcode::UDiv, Opcode::SDiv].iter().find_map(|&divide| function.with_constant(index, divide));
        let divisor = shifted.map(|(_, by)| 1 << by.clamp_to(62)).or_else(|| divided?.1.to_u64());
        let stride = function.cx.alloc_size(gep.source).and_then(|size| size.fixed()).filter(|&stride| stride > 1);
        function.flags(index).contains(Flags::EXACT)
            && function.has_one_use(index)
            && divisor.zip(stride).is_some_and(|(divisor, stride)| divisor.is_multiple_of(stride))
    };
    let has_constant = || gep.indices.iter().any(|&index| index.is_const() && !function.is_zero(index));
    let pays = matches!(&gep.indices[..], [only] if is_product(only) || is_quotient(*only))
        || gep.base.is_const() && function.as_gep(gep.base).is_some() && has_constant()
        || !gep.source.is_struct() && function.cx.alloc_size(gep.source)?.scalable;
    if !pays {
        return None;
    }
    let offset = combiner.build_gep_offset(&gep);
    Some(Rewrite::Replace(combiner.build_gep(Type::I8, gep.flags, gep.base, &[offset])))
}

/// Zero indices at either end say nothing.
pub fn trim(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let gep = function.as_gep(inst.into()).filter(|gep| gep.indices.len() > 1)?;
    let is_scalar_zero = |&index: &Value| function.is_zero(index) && function.type_of(index).is_int();
    let (source, indices) = match &gep.indices[..] {
        [rest @ .., last] if is_scalar_zero(last) => (gep.source, rest),
        [first, rest @ ..] if is_scalar_zero(first) && (gep.source.is_array() || gep.source.is_vector()) => {
            let element = cx.step_into(gep.source, rest[0])?;
            if cx.element_stride(Some(gep.source), element) != cx.alloc_size(element) {
                return None;
            }
            (element, rest)
        }
        _ => return None,
    };
    Some(Rewrite::Replace(combiner.build_gep(source, gep.flags, gep.base, indices)))
}

/// Where two indices both move the pointer, the first gets an instruction of its own.
pub fn split(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let gep = function.as_gep(inst.into()).filter(|gep| gep.indices.len() > 1 && function[inst].ty.is_ptr())?;
    let moving = gep.indices.iter().position(|&index| !function.is_zero(index))?;
    let (front, back) = gep.indices.split_at(moving + 1);
    let inner = cx.gep_indexed_type(gep.source, front.iter().copied())?;
    if back.is_empty() {
        return None;
    }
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

/// Two steps become one where their sum is simple, and two constant steps also across variable ones between them.
pub fn merge(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    const MAX_BETWEEN: usize = 4;
    let function = combiner.function();
    let step = |pointer: Value| if pointer.as_inst().is_some() { function.as_gep(pointer) } else { None };
    let inner = step(function.operand(inst, 0))?;
    let outer = function.as_gep(inst.into())?;
    let width = combiner.cx.index_type(function[inst].ty)?.int_width()?;
    let mut flags = merged_flags(inner.flags, outer.flags);
    let Some(offset) = function.constant_offset(&outer) else {
        let (&[first], &[second]) = (&inner.indices[..], &outer.indices[..]) else { return None };
        let are_alike = inner.source == outer.source
            && [first, second].iter().all(|&index| function.int_width(index) == Some(width));
        if !are_alike {
            return None;
        }
        let sum = combiner.simplifier().binary(Opcode::Add, first, second)?;
        return Some(Rewrite::Replace(combiner.build_gep(outer.source, flags, inner.base, &[sum])));
    };
    let mut between = SmallVec::<[Gep; 2]>::new();
    let mut pointer = outer.base;
    let mut current = inner;
    let first = loop {
        let found = function.constant_offset(&current);
        if let Some(first) = found
            && (between.is_empty() || function.has_one_use(pointer))
        {
            break first;
        }
        if found.is_some() || !function.has_one_use(pointer) || between.len() == MAX_BETWEEN {
            return None;
        }
        pointer = current.base;
        between.push(std::mem::replace(&mut current, step(pointer)?));
        // Steps can change places only if none goes backwards.
        flags = Some(merged_flags(flags, current.flags)).filter(|flags| flags.contains(Flags::NUW)).unwrap_or_default();
    };
    let total = first.checked_add(offset).filter(|&total| fits_signed(total, width))?;
    let moved =
        between.iter().rev().fold(current.base, |base, gep| combiner.build_gep(gep.source, flags, base, &gep.indices));
    Some(Rewrite::Replace(combiner.build_offset(moved, total, flags)))
}

/// `(p + c)[x + d]` is `(p + e)[x]`.
pub fn constant_first(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let &[base, index] = function.operands(inst) else { return None };
    let extended = function.operands_of(index, Opcode::SExt).map(|[narrow]| narrow);
    let sum = extended.unwrap_or(index);
    let is_disjoint = function.flags(sum).contains(Flags::DISJOINT);
    let (variable, added) = function.with_constant(sum, if is_disjoint { Opcode::Or } else { Opcode::Add })?;
    let inner = function.as_gep(base)?;
    base.as_inst()?;
    let outer = function.as_gep(inst.into())?;
    let ty = function.cx.index_type(function[inst].ty).filter(|&ty| ty == function.type_of(index))?;
    let width = ty.int_width()?;
    let stride = function.cx.alloc_size(outer.source)?.fixed()?;
    let first = Int::from_i64(width, function.constant_offset(&inner)?);
    let total = first.add(&added.sext(width).mul(&Int::new(width, stride))).to_i64()?;
    let is_exact = extended.is_none() || is_disjoint || function.flags(sum).contains(Flags::NSW);
    if !is_exact || total != 0 && (!function.has_one_use(base) || !function.has_one_use(index)) {
        return None;
    }
    let moved = combiner.build_offset(inner.base, total, Flags::empty());
    let index = combiner.build_resize(variable, ty, true);
    Some(Rewrite::Replace(combiner.build_gep(outer.source, Flags::empty(), moved, &[index])))
}

/// `p[x + c]` is `p[x]` and then a constant step, which neighbouring addresses can share.
pub fn constant_last(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let facts = combiner.facts();
    let Gep { source, flags, base, indices } = function.as_gep(inst.into())?;
    let &[index] = &indices[..] else { return None };
    let extension = if function.flags(index).contains(Flags::NNEG) { Opcode::ZExt } else { Opcode::SExt };
    let extended = function.as_op(index, extension).map(|cast| function.operand(cast, 0));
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
    let left = combiner.build_resize(left, ty, true);
    let right = combiner.build_resize(right, ty, true);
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
        Step::Scalable(_) => false,
    };
    function.as_gep(inst.into()).is_some_and(|gep| function.steps(&gep).iter().all(is_forward))
}

pub fn infer_flags(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let mut flags = combiner[inst].flags;
    let indices = &function.operands(inst)[1..];
    if !flags.contains(Flags::INBOUNDS) && indices.iter().all(|index| index.is_const()) {
        let start = function.displaced(function.operand(inst, 0));
        let end = function.displaced(inst.into());
        let object = function.without_cast(end.base).unwrap_or(end.base);
        let size =
            Some(function.dereferenceable(object).certain_bytes()).filter(|&size| size > 0 && start.base == end.base);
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
    if flags == combiner[inst].flags {
        return None;
    }
    combiner.set_flags(inst, flags);
    Some(Rewrite::Changed)
}
