//! `load`.

use sloyd_analysis::{Aliases, Effects, Inspect, Pointers};
use sloyd_ir::{Context, Flags, Function, Inst, Int, Intrinsic, MdKind, Opcode, Ordering, Type, Value};
use sloyd_semantics::fold;

use crate::combiner::{Combiner, Rewrite};

/// How many instructions are searched for an earlier access of the same address.
pub(super) const SEARCH_LENGTH: usize = 6;

/// The attachments that describe the access, and so hold for any type and any part of it.
pub(super) fn describes_access(kind: MdKind) -> bool {
    [
        MdKind::ALIAS_SCOPE,
        MdKind::NOALIAS,
        MdKind::NONTEMPORAL,
        MdKind::ACCESS_GROUP,
        MdKind::PARALLEL_LOOP_ACCESS,
        MdKind::INVARIANT_LOAD,
    ]
    .contains(&kind)
}

/// Neither volatile nor ordered with other accesses.
pub(super) fn is_unordered(function: Function<'_>, access: Inst) -> bool {
    !function[access].flags.contains(Flags::VOLATILE)
        && function.access(access).is_some_and(|access| access.ordering <= Ordering::Unordered)
}

/// Whether no access through the pointer is defined, since it is based on null.
pub(super) fn is_based_on_null(function: Function<'_>, pointer: Value) -> bool {
    let base = function.as_op(pointer, Opcode::GetElementPtr).map_or(pointer, |gep| function.operand(gep, 0));
    function.is_zero(base)
        && function.type_of(pointer).address_space().is_some_and(|space| !function.null_is_valid(space))
}

/// Whether memory holds the two types alike, so that a `bitcast` can stand for a store of one and a load of the other.
pub(super) fn is_stored_alike(cx: &Context, a: Type, b: Type) -> bool {
    a != Type::X86_AMX && b != Type::X86_AMX && cx.is_valid_cast(Opcode::BitCast, a, b)
}

pub fn nowhere(combiner: &mut Combiner<'_, '_>, load: Inst) -> Option<Rewrite> {
    let (function, pointer) = (combiner.function(), combiner.operand(load, 0));
    let is_undefined = pointer.as_const().is_some_and(|address| function.cx.is_undef_or_poison(address))
        || is_based_on_null(function, pointer);
    let is_empty = || function.cx.store_size(function[load].ty).is_some_and(|size| size.min == 0);
    (is_undefined && is_unordered(function, load) && !is_empty()).then(|| {
        combiner.build_unreachable_marker();
        Rewrite::Replace(combiner.cx.poison(combiner[load].ty).into())
    })
}

/// What an earlier instruction shows to be at the address that `load` reads.
fn content(function: Function<'_>, earlier: Inst, load: Inst) -> Option<Value> {
    let (cx, pointer, ty) = (function.cx, function.operand(load, 0), function[load].ty);
    let is_atomic = |access: Inst| function.access(access).is_some_and(|access| access.is_atomic());
    let is_same = |other: Value| {
        let twins = other
            .as_inst()
            .zip(pointer.as_inst())
            .filter(|&(a, b)| function[a].opcode == Opcode::GetElementPtr && function[a].detail == function[b].detail);
        other == pointer || twins.is_some_and(|(a, b)| function.operands(a) == function.operands(b))
    };
    let value = match function[earlier].opcode {
        Opcode::Load if is_same(function.operand(earlier, 0)) => earlier.into(),
        Opcode::Store if is_same(function.operand(earlier, 1)) => function.operand(earlier, 0),
        Opcode::Call
            if function.intrinsic(earlier) == Some(Intrinsic::Memset)
                && function.operand(earlier, 0) == pointer
                && !is_atomic(load) =>
        {
            let (byte, length) =
                (function.as_int(function.operand(earlier, 1))?, function.as_u64(function.operand(earlier, 2))?);
            let bits = cx
                .primitive_bits(ty)
                .filter(|&(bits, scalable)| !scalable && bits.is_multiple_of(8) && bits / 8 <= length.min(64))?
                .0;
            return Some(cx.int(Int::from_words(bits as u32, &[byte.low_u64() * (u64::MAX / 0xff); 8])).into())
                .filter(|_| ty != Type::X86_AMX);
        }
        _ => return None,
    };
    let held = function.type_of(value);
    if is_atomic(load) && !is_atomic(earlier) {
        return None;
    }
    if held == ty || is_stored_alike(cx, held, ty) {
        return Some(value);
    }
    let is_covered = cx.store_size(ty)?.fixed()? <= cx.store_size(held)?.fixed()?;
    fold::load_from(cx, value.as_const().filter(|_| is_covered)?, 0, ty).map(Value::from)
}

/// A load of what was just stored or loaded.
pub fn forward(combiner: &mut Combiner<'_, '_>, load: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let before = || std::iter::successors(function.previous(load), |&inst| function.previous(inst));
    let (distance, earlier, value) = before()
        .take(SEARCH_LENGTH)
        .enumerate()
        .find_map(|(distance, earlier)| Some((distance, earlier, content(function, earlier, load)?)))?;
    let place = function.place(load).filter(|_| is_unordered(function, load))?;
    if before().take(distance).any(|between| function.may_clobber(between, place)) {
        return None;
    }
    if value == earlier && function.attachment(earlier, MdKind::NOUNDEF).is_none() {
        // The earlier load's promises could make poison of what the later one read soundly.
        let is_shared = |kind| function.attachment(earlier, kind) == function.attachment(load, kind);
        let dropped = [MdKind::RANGE, MdKind::NONNULL, MdKind::ALIGN].map(|kind| (!is_shared(kind)).then_some(kind));
        combiner.retain_attachments(earlier, |kind| !dropped.contains(&Some(kind)));
    }
    Some(Rewrite::Replace(combiner.build_cast(Opcode::BitCast, value, combiner[load].ty)))
}

/// A value that is only loaded to be cast is loaded as the type that is wanted.
pub fn retype(combiner: &mut Combiner<'_, '_>, load: Inst) -> Option<Rewrite> {
    let cast =
        Some(combiner.user(combiner.single_use(load)?)).filter(|&user| combiner[user].opcode == Opcode::BitCast)?;
    let (from, to) = (combiner[load].ty, combiner[cast].ty);
    if from == to || !combiner.is_simple_access(load) || !is_stored_alike(combiner.cx, from, to) {
        return None;
    }
    let (pointer, align) = (combiner.operand(load, 0), combiner.access(load)?.align);
    let retyped = combiner.load(to, pointer, align);
    combiner.copy_attachments(load, retyped, |kind| {
        describes_access(kind) || kind == MdKind::TBAA || kind == MdKind::NOUNDEF
    });
    combiner.replace(cast, retyped);
    Some(Rewrite::Replace(combiner.cx.poison(from).into()))
}

/// The offset and type of each element, where an aggregate is small and has no padding that splitting would hide.
pub(super) fn elements(cx: &Context, ty: Type) -> Option<Vec<(u64, Type)>> {
    const MAX_ELEMENTS: u64 = 1024;
    let count = cx.element_count(ty).filter(|count| ty.is_aggregate() && (1..=MAX_ELEMENTS).contains(count))?;
    let mut end = 0;
    let element = |index: u64| {
        let (start, element) = (end, cx.element_type(ty, index)?);
        end += cx.alloc_size(element)?.fixed()?;
        Some((start, element))
    };
    let all: Vec<_> = (0..count).map(element).collect::<Option<_>>()?;
    (count == 1 || cx.alloc_size(ty)?.fixed()? == end).then_some(all)
}

/// An aggregate is loaded element by element.
pub fn unpack(combiner: &mut Combiner<'_, '_>, load: Inst) -> Option<Rewrite> {
    let ty = Some(combiner[load].ty).filter(|ty| ty.is_aggregate() && combiner.is_simple_access(load))?;
    let (pointer, align) = (combiner.operand(load, 0), combiner.access(load)?.align);
    let mut whole = combiner.cx.poison(ty).into();
    for ((offset, element), index) in elements(combiner.cx, ty)?.into_iter().zip(0..) {
        let address = combiner.build_offset(pointer, offset as i64, Flags::GEP);
        let part = combiner.load(element, address, align.at_offset(offset));
        combiner.copy_attachments(load, part, describes_access);
        whole = combiner.insert_value(whole, part, &[index]).into();
    }
    Some(Rewrite::Replace(whole))
}

/// A load through a choice of pointers: of which one is null, or both can be read.
pub fn of_select(combiner: &mut Combiner<'_, '_>, load: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let select = function
        .as_op(function.operand(load, 0), Opcode::Select)
        .filter(|&select| function.has_one_use(select) && function.is_simple_access(load))?;
    let (arms, ty, align) =
        ([1, 2].map(|index| function.operand(select, index)), function[load].ty, function.access(load)?.align);
    let bytes = function.cx.store_size(ty)?.fixed().filter(|&bytes| bytes > 0)?;
    if let Some(null) = arms.iter().position(|&arm| is_based_on_null(function, arm)) {
        combiner.set_operand(load, 0, arms[1 - null]);
        return Some(Rewrite::Changed);
    }
    let is_safe = arms.iter().all(|&arm| function.is_dereferenceable(arm, bytes, align))
        && !is_sanitized(function)
        && function.is_removable(load);
    is_safe.then(|| {
        let [if_true, if_false] = arms.map(|arm| combiner.load(ty, arm, align).into());
        Rewrite::Replace(combiner.build_select_like(select, if_true, if_false))
    })
}

/// Whether a sanitizer watches the function's accesses, and would report those that the program did not make.
pub(super) fn is_sanitized(function: Function<'_>) -> bool {
    use sloyd_ir::AttrKind::*;
    [SanitizeAddress, SanitizeHWAddress, SanitizeMemory, SanitizeMemTag, SanitizeThread]
        .into_iter()
        .any(|kind| function.has_attr(kind))
}
