//! Comparisons and differences of pointers, which become those of their offsets from a common base.
//!
//! ```text
//! &p[i] < &p[j]   =>   i < j     with `inbounds`
//! ```

use sloyd_analysis::{Extents, Inspect, Pointers};
use sloyd_ir::{Const, Flags, Function, Inst, Int, Opcode, Predicate, Type, Value};

use super::offsets::paths_from_common_base;
use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;
use crate::simplify::Simplifier;

/// Pointers at constant distances from one base, or inside two different objects.
pub fn decided(simplifier: Simplifier<'_, '_>, compare: Inst) -> Option<Value> {
    let (function, cx) = (simplifier.facts.function, simplifier.facts.function.cx);
    let (predicate, left, right) = function.as_icmp(compare.into())?;
    let pointer = |value: Value| {
        let ty = function.type_of(value);
        if ty.is_ptr() {
            return Some(value);
        }
        let [pointer] = function.operands_of(value, Opcode::PtrToInt)?;
        (ty.is_int() && cx.int_ptr_type(function.type_of(pointer)) == Some(ty)).then_some(pointer)
    };
    let (left, right) = (pointer(left)?, pointer(right)?);
    if function.type_of(left) != function.type_of(right) {
        return None;
    }
    let (a, b) = (function.displaced(left), function.displaced(right));
    if !predicate.is_equality() && (a.base, a.offset) == (b.base, b.offset) {
        return Some(Const::bool(Int::zero(1).compare(predicate, &Int::zero(1))).into());
    }
    let order = a.offset.cmp(&b.offset);
    let outcome = match predicate {
        Predicate::Eq | Predicate::Ne if a.base == b.base => order.is_eq() == (predicate == Predicate::Eq),
        Predicate::Eq | Predicate::Ne => {
            // The addresses are equal only if the objects start this far apart, and then they would overlap.
            let distance = i128::from(a.offset) - i128::from(b.offset);
            let is_copy = |base: Value| base.as_arg().is_some() && function.bytes_left(base).is_some();
            let size = |base| {
                let size = if is_copy(base) { function.bytes_left(base) } else { function.object_size(base) };
                size.filter(|&size| size > 0)
            };
            let would_overlap = -i128::from(size(b.base)?) < distance && distance < size(a.base)?.into();
            // Slots whose lifetimes do not overlap can share an address, and so can constants.
            let is_lasting = |base: Value| {
                is_copy(base)
                    || function.as_op(base, Opcode::Alloca).is_some_and(|slot| {
                        function.block_of(slot) == function.entry()
                            && function
                                .users(slot)
                                .all(|user| function.intrinsic(user) != Some(sloyd_ir::Intrinsic::LifetimeStart))
                    })
            };
            let are_apart = would_overlap
                && (is_lasting(a.base) && (is_lasting(b.base) || b.base.is_const())
                    || is_lasting(b.base) && a.base.is_const());
            are_apart.then_some(predicate == Predicate::Ne)?
        }
        _ if a.base != b.base || !(a.flags & b.flags).contains(Flags::INBOUNDS) => return None,
        Predicate::Ult => order.is_lt(),
        Predicate::Ule => order.is_le(),
        Predicate::Ugt => order.is_gt(),
        Predicate::Uge => order.is_ge(),
        _ => return None,
    };
    Some(Const::bool(outcome).into())
}

/// The operand of a `ptrtoint`, whether an instruction or a constant.
fn converted_pointer(function: Function<'_>, value: Value) -> Option<Value> {
    let of_constant = || function.cx.as_expr(value.as_const()?).filter(|expr| expr.opcode == Opcode::PtrToInt);
    function
        .operands_of(value, Opcode::PtrToInt)
        .map(|[pointer]| pointer)
        .or_else(|| Some(of_constant()?.operands[0].into()))
}

/// The pointers whose addresses a `sub` subtracts, if it is no wider than their offsets.
fn subtracted(function: Function<'_>, sub: Inst) -> Option<(Value, Value)> {
    let pointer = |index: usize| {
        let value = function.operand(sub, index);
        let whole = function.operands_of(value, Opcode::Trunc).map_or(value, |[wide]| wide);
        converted_pointer(function, whole)
    };
    let (left, right) = (pointer(0)?, pointer(1)?);
    let ty = Some(function.type_of(left)).filter(|&ty| ty.is_ptr() && ty == function.type_of(right))?;
    if function.cx.index_type(ty)?.int_width() >= function[sub].ty.int_width() { Some((left, right)) } else { None }
}

pub fn constant_distance(simplifier: Simplifier<'_, '_>, sub: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let (left, right) = subtracted(function, sub)?;
    let (a, b) = (function.displaced(left), function.displaced(right));
    if a.base != b.base {
        return None;
    }
    Some(function.cx.int_of(function[sub].ty, a.offset.checked_sub(b.offset)?).into())
}

/// Two addresses from one base compare as their offsets do. An address in bounds is null only if its base is.
pub fn offsets(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (predicate, left, right) = function.as_icmp(compare.into()).filter(|(predicate, ..)| !predicate.is_signed())?;
    let space = function.type_of(left).address_space()?;
    let has_order = |flags: Flags| predicate.is_equality() || !flags.is_empty();
    let bases = match (function.as_gep(left), function.as_gep(right)) {
        (None, None) => return None,
        (Some(gep), _) if function.is_zero(right) => {
            let stays_away = gep.flags.contains(Flags::INBOUNDS) && !function.null_is_valid(space);
            if predicate.is_equality() && stays_away { Some((gep.base, right)) } else { None }
        }
        _ => None,
    };
    if let Some((left, right)) = bases {
        return Some(Rewrite::Replace(combiner.build_compare(predicate, left, right)));
    }
    let (a, b) = paths_from_common_base(function, left, right)?;
    let flags = Some(a.flags(function) & b.flags(function)).filter(|&flags| has_order(flags))?;
    let ty = function.cx.index_type(Type::ptr(space))?;
    let (a, b) = (combiner.build_path_offset(&a, ty), combiner.build_path_offset(&b, ty));
    let predicate =
        if flags.contains(Flags::NUW) || predicate.is_equality() { predicate } else { predicate.to_signed() };
    let same_sign = if flags.contains(Flags::NUW | Flags::NUSW) && !predicate.is_equality() {
        Flags::SAMESIGN
    } else {
        Flags::empty()
    };
    Some(Rewrite::Replace(combiner.build(Expr::compare(combiner.function(), predicate, a, b).with_flags(same_sign))))
}

pub fn distance(combiner: &mut Combiner<'_, '_>, sub: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let result = combiner[sub].ty;
    let (left, right) = subtracted(function, sub)?;
    let (a, b) = paths_from_common_base(function, left, right)?;
    let ty = function.cx.index_type(function.type_of(left))?;
    let common = a.flags(function) & b.flags(function);
    let is_whole = function.cx.int_ptr_type(function.type_of(left)) == Some(result) && ty == result;
    let signed = if common.contains(Flags::INBOUNDS) { Flags::NSW } else { Flags::empty() };
    let unsigned = if is_whole { function[sub].flags & common & Flags::NUW } else { Flags::empty() };
    let first = combiner.build_path_offset(&a, ty);
    let second = combiner.build_path_offset(&b, ty);
    let distance =
        if b.is_empty() { first } else { combiner.build_binary(Opcode::Sub, signed | unsigned, first, second) };
    Some(Rewrite::Replace(combiner.build_resize(distance, result, true)))
}

/// The address of a step from null, or from an integer, is a sum.
pub fn address(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[cast].ty;
    let pointer = combiner.operand(cast, 0);
    let gep = function.as_gep(pointer)?;
    if !ty.is_int() || !function.has_one_use(pointer) {
        return None;
    }
    let pointer_type = function.type_of(pointer);
    let is_plain = !cx.layout().pointer(pointer_type.address_space()?).non_integral
        && [cx.index_type(pointer_type), cx.int_ptr_type(pointer_type)] == [Some(ty); 2];
    let start = match function.operands_of(gep.base, Opcode::IntToPtr) {
        Some([start]) => {
            Some(start).filter(|&start| function.type_of(start) == ty && function.has_one_use(gep.base))?
        }
        None => function.is_zero(gep.base).then(|| cx.zero(ty).into())?,
    };
    if !is_plain {
        return None;
    }
    let offset = combiner.build_gep_offset(&gep);
    Some(Rewrite::Replace(combiner.build_binary(Opcode::Add, gep.flags & Flags::NUW, start, offset)))
}

/// The `x` of `p + (x - p)`, as an integer.
fn destination(function: Function<'_>, pointer: Value) -> Option<Value> {
    let gep = function.as_gep(pointer).filter(|gep| gep.source == Type::I8 && gep.indices.len() == 1)?;
    let [end, start] = function.operands_of(gep.indices[0], Opcode::Sub)?;
    let ty = function.type_of(pointer);
    let cx = function.cx;
    let is_whole = [cx.index_type(ty), cx.int_ptr_type(ty)] == [Some(function.type_of(end)); 2];
    if is_whole && converted_pointer(function, start)? == gep.base { Some(end) } else { None }
}

pub fn address_reached(simplifier: Simplifier<'_, '_>, cast: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    destination(function, function.operand(cast, 0)).filter(|&end| function.type_of(end) == function[cast].ty)
}

/// A comparison sees only addresses, and that of `p + (q - p)` is `q`'s.
pub fn reached_operand(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (index, end) = function.operands(compare).iter().enumerate().find_map(|(index, &operand)| {
        let end = converted_pointer(function, destination(function, operand)?)?;
        (function.type_of(end) == function.type_of(operand)).then_some((index, end))
    })?;
    combiner.set_operand(compare, index, end);
    Some(Rewrite::Changed)
}

/// `p + (q - p)` is `q`, if the two point into the same object.
pub fn pointer_reached(simplifier: Simplifier<'_, '_>, gep: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let end = converted_pointer(function, destination(function, gep.into())?)?;
    if function.type_of(end) != function[gep].ty
        || function.underlying_object(end) != function.underlying_object(gep.into())
    {
        return None;
    }
    Some(end)
}
