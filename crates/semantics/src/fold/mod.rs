//! Constant folding: the semantics, run on the constants of a module.
//!
//! Each function gives `None` where the result is not a constant that the IR can spell. A result always refines the
//! operation. Where there is a choice it is LLVM's: flags are ignored, so an overflowing `add nsw` wraps, and each
//! operation has its customary answer for `undef`.

mod intrinsic;
mod lanes;
mod memory;
mod pointer;
mod target;
mod undef;

use sloyd_ir::{Const, ConstKind, Context, Detail, Flags, OpClass, Opcode, Predicate, Type};
use smallvec::SmallVec;

use crate::Operation;
pub use intrinsic::intrinsic;
pub use lanes::map as map_lanes;
pub use memory::{bytes_at, load, load_from};
pub use pointer::gep;

/// An instruction with these constant operands and a result of type `ty`. Calls are for [`intrinsic`].
pub fn instruction(
    cx: &Context,
    opcode: Opcode,
    flags: Flags,
    detail: Detail,
    ty: Type,
    operands: &[Const],
) -> Option<Const> {
    match (opcode, detail, operands) {
        (_, Detail::Compare(predicate), &[left, right]) => compare(cx, predicate, left, right),
        (_, _, &[left, right]) if opcode.is_binary() => binary(cx, opcode, left, right),
        (_, _, &[value]) if opcode.is_cast() => cast(cx, opcode, value, ty),
        (Opcode::FNeg, ..) => lanes::operation(cx, Operation::Opcode(opcode), ty, operands),
        (Opcode::Select, _, &[condition, if_true, if_false]) => select(cx, condition, if_true, if_false),
        (Opcode::Freeze, _, &[value]) => is_well_defined(cx, value).then_some(value),
        // The lanes all start from one choice of an undef base, so they are not each undef.
        (_, Detail::Gep(_), &[base, ..]) if cx.const_type(base) != ty && cx.is_undef_or_poison(base) => {
            cx.is_poison(base).then(|| cx.poison(ty))
        }
        (_, Detail::Gep(source), _) => cx.has_const_gep(source).then(|| gep(cx, source, flags, operands, None)),
        (Opcode::Load, _, &[pointer]) if !flags.contains(Flags::VOLATILE) => load(cx, pointer, ty),
        (Opcode::ExtractElement | Opcode::InsertElement, _, &[vector, .., index])
            if cx.is_undef_or_poison(index) && !is_bad_lane(cx, cx.const_type(vector), index) =>
        {
            let first = [&operands[..operands.len() - 1], &[cx.zero(cx.const_type(index))]].concat();
            instruction(cx, opcode, flags, detail, ty, &first)
        }
        (Opcode::ExtractElement, _, &[vector, index]) => Some(cx.const_extract_element(vector, index)),
        (Opcode::InsertElement, _, &[vector, lane, index]) => Some(cx.const_insert_element(vector, lane, index)),
        (Opcode::ShuffleVector, Detail::Indices(mask), &[a, b]) => Some(cx.const_shuffle(a, b, cx.indices(mask))),
        (Opcode::ExtractValue, Detail::Indices(path), &[whole]) => extract_value(cx, whole, cx.indices(path)),
        (Opcode::InsertValue, Detail::Indices(path), &[whole, part]) => insert_value(cx, whole, part, cx.indices(path)),
        _ => None,
    }
}

/// Folds the expressions inside a constant, as far as the data layout allows.
pub fn constant(cx: &Context, value: Const) -> Const {
    simplify(cx, value, 16)
}

fn simplify(cx: &Context, value: Const, depth: u32) -> Const {
    if value.is_inline() || depth == 0 {
        return value;
    }
    let ty = cx.const_type(value);
    let operands = || -> SmallVec<[_; 4]> {
        cx.const_operands(value).iter().map(|&operand| simplify(cx, operand, depth - 1)).collect()
    };
    match cx.const_kind(value) {
        ConstKind::Splat(_) => cx.splat(ty, operands()[0]),
        ConstKind::Aggregate(_) if ty.is_vector() => cx.aggregate(ty, &operands()),
        ConstKind::Expr(expr) => match expr.source {
            Some(source) => gep(cx, source, expr.flags, &operands(), expr.in_range.clone()),
            None => instruction(cx, expr.opcode, expr.flags, Detail::None, ty, &operands()).unwrap_or(value),
        },
        _ => value,
    }
}

pub fn binary(cx: &Context, opcode: Opcode, left: Const, right: Const) -> Option<Const> {
    let ty = cx.const_type(left);
    lanes::operation(cx, Operation::Opcode(opcode), ty, &[left, right]).or_else(|| {
        let is_int = opcode.class() == OpClass::IntBinary;
        is_int.then(|| pointer::binary(cx, opcode, left, right))?
    })
}

pub fn compare(cx: &Context, predicate: Predicate, left: Const, right: Const) -> Option<Const> {
    let ty = cx.with_scalar(cx.const_type(left), Type::I1);
    if matches!(predicate, Predicate::FFalse | Predicate::FTrue) {
        return Some(cx.splat(ty, Const::bool(predicate == Predicate::FTrue)));
    }
    lanes::map(cx, ty, &[left, right], &|lane| {
        let by_value = lanes::scalar(cx, Operation::Compare(predicate), Type::I1, lane);
        by_value.or_else(|| pointer::compare(cx, predicate, lane[0], lane[1]).map(Const::bool))
    })
}

pub fn cast(cx: &Context, opcode: Opcode, value: Const, to: Type) -> Option<Const> {
    let folded = match opcode {
        Opcode::BitCast => memory::reinterpret(cx, value, to),
        Opcode::AddrSpaceCast => None,
        Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr => pointer::cast(cx, opcode, value, to),
        _ => lanes::operation(cx, Operation::Opcode(opcode), to, &[value]),
    };
    folded.or_else(|| opcode.has_const_expr().then(|| cx.const_cast(opcode, value, to)))
}

pub fn select(cx: &Context, condition: Const, if_true: Const, if_false: Const) -> Option<Const> {
    let ty = cx.const_type(if_true);
    match cx.const_kind(cx.splat_value(condition).unwrap_or(condition)) {
        ConstKind::Int(value) => Some(if value.is_one() { if_true } else { if_false }),
        ConstKind::Poison => Some(cx.poison(ty)),
        ConstKind::Undef => Some(if cx.is_undef_or_poison(if_true) { if_true } else { if_false }),
        ConstKind::Aggregate(_) => {
            lanes::map(cx, ty, &[condition, if_true, if_false], &|lane| select(cx, lane[0], lane[1], lane[2]))
        }
        _ if if_true == if_false || cx.is_poison(if_true) => Some(if_false),
        _ if cx.is_poison(if_false) => Some(if_true),
        _ if cx.is_undef_or_poison(if_true) && is_well_defined(cx, if_false) => Some(if_false),
        _ if cx.is_undef_or_poison(if_false) && is_well_defined(cx, if_true) => Some(if_true),
        _ => None,
    }
}

/// Whether an index into a vector of this type gives poison. An undef does if it is wide enough to be out of range.
pub fn is_bad_lane(cx: &Context, vector: Type, index: Const) -> bool {
    let Some((lanes, width)) = cx.lanes(vector).zip(cx.const_type(index).int_width()) else { return false };
    match cx.const_kind(index) {
        ConstKind::Poison => true,
        ConstKind::Undef => width >= 32 || !lanes.scalable && 1 << width > lanes.count,
        ConstKind::Int(lane) => !lanes.scalable && lane.clamp_to(lanes.count) == lanes.count,
        _ => false,
    }
}

pub fn extract_value(cx: &Context, whole: Const, path: &[u32]) -> Option<Const> {
    path.iter().try_fold(whole, |outer, &index| cx.element(outer, index.into()))
}

pub fn insert_value(cx: &Context, whole: Const, part: Const, path: &[u32]) -> Option<Const> {
    let Some((&index, rest)) = path.split_first() else { return Some(part) };
    let ty = cx.const_type(whole);
    // `zeroinitializer` may stand for more elements than there is memory to list.
    let mut elements = cx.element_count(ty).filter(|&count| count <= 1 << 20).and_then(|_| cx.elements(whole))?;
    elements[index as usize] = insert_value(cx, elements[index as usize], part, rest)?;
    Some(cx.aggregate(ty, &elements))
}

/// Whether no part of it is, or could turn out to be, poison or undef.
pub fn is_well_defined(cx: &Context, value: Const) -> bool {
    let mut pending = SmallVec::<[_; 8]>::from_elem(value, 1);
    while let Some(part) = pending.pop() {
        let may_be_poison = cx.as_expr(part).is_some_and(|expr| {
            let is_total = expr.opcode.is_cast() || expr.opcode.is_binary() || expr.source.is_some();
            !is_total || expr.flags.intersects(Flags::POISON) || expr.in_range.is_some()
        });
        if may_be_poison || cx.is_undef_or_poison(part) {
            return false;
        }
        pending.extend_from_slice(cx.const_operands(part));
    }
    true
}
