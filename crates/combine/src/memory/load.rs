//! Folds of `load`: from constants, by store-to-load forwarding within a block, through a `select` of addresses, to the
//! type that its user wants, and of an aggregate into its elements.

use sloyd_analysis::{Dereferenceability, Effects, Inspect, MemIntrinsic, MemoryLocation, Pointers};
use sloyd_ir::{Align, Context, Flags, Function, Inst, Int, Intrinsic, MdKind, Opcode, Type, Value};
use sloyd_semantics::fold;

use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// How many instructions are searched for an earlier access of the same address.
pub(super) const SEARCH_LENGTH: usize = 6;

/// The attachments that describe the access, and so hold for any type and any part of it.
pub(super) fn describes_access(kind: MdKind) -> bool {
    [
        MdKind::ALIAS_SCOPE,
        MdKind::NOALIAS,
        MdKind::NOALIAS_ADDRSPACE,
        MdKind::NONTEMPORAL,
        MdKind::ACCESS_GROUP,
        MdKind::PARALLEL_LOOP_ACCESS,
        MdKind::INVARIANT_LOAD,
    ]
    .contains(&kind)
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

/// The size of a scalar that uses every bit of its bytes.
pub(super) fn scalar_bytes(cx: &Context, ty: Type) -> Option<u64> {
    let bytes = cx.store_size(ty)?.fixed()?;
    if !ty.is_int() && !ty.is_ptr() && !ty.is_float() {
        return None;
    }
    (cx.bit_size(ty)?.min == 8 * bytes).then_some(bytes)
}

/// Any load from a constant that is all zeros, undef or poison, and one through casts from any constant.
pub fn uniform(simplifier: Simplifier<'_, '_>, load: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let cx = simplifier.facts.function.cx;
    let pointer = function.operand(load, 0);
    let ty = function[load].ty;
    let object = function.underlying_object(pointer).as_const()?;
    let contents = cx.constant_value(cx.global(cx.as_global(object)?))?;
    if !function.is_unordered(load) {
        return None;
    }
    if cx.is_undef_or_poison(contents) || cx.is_zero(contents) {
        return fold::load_from(cx, contents, 0, ty).map(Value::from);
    }
    let outer = function.displaced(pointer);
    let inner = function.displaced(function.without_cast(outer.base)?);
    if inner.base != object {
        return None;
    }
    fold::load_from(cx, contents, outer.offset.checked_add(inner.offset)?, ty).map(Value::from)
}

/// A load of all that a short copy has just written reads the copy's source instead, as the type that is wanted.
pub fn of_copy(combiner: &mut Combiner<'_, '_>, load: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[load].ty;
    let before = || std::iter::successors(function.previous(load), |&inst| function.previous(inst));
    let fills = |inst: Inst| {
        let copy = MemIntrinsic::of(function, inst).filter(|copy| copy.target == function.operand(load, 0))?;
        let is_exact = function.as_u64(copy.length).is_some_and(|length| Some(length) == scalar_bytes(cx, ty));
        if is_exact && copy.kind != Intrinsic::Memset && !copy.is_volatile { Some(copy) } else { None }
    };
    let (distance, inst, copy) =
        before().take(SEARCH_LENGTH).enumerate().find_map(|(distance, inst)| Some((distance, inst, fills(inst)?)))?;
    let location = MemoryLocation::of(function, load)?;
    if !function.is_simple_access(load)
        || before().take(distance).any(|between| combiner.aliases().may_clobber(between, &location))
    {
        return None;
    }
    let align = cx.align_attr(function.call(inst)?.info.attrs.param(1)).unwrap_or(Align::ONE);
    combiner.build_before(inst);
    Some(Rewrite::Replace(combiner.load(ty, copy.source, align).into()))
}

pub fn nowhere(combiner: &mut Combiner<'_, '_>, load: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let pointer = combiner.operand(load, 0);
    let is_undefined = pointer.as_const().is_some_and(|address| function.cx.is_undef_or_poison(address))
        || is_based_on_null(function, pointer);
    let is_empty = || function.cx.store_size(function[load].ty).is_some_and(|size| size.min == 0);
    if !is_undefined || !function.is_unordered(load) || is_empty() {
        return None;
    }
    combiner.build_unreachable_marker();
    Some(Rewrite::Replace(combiner.cx.poison(combiner[load].ty).into()))
}

/// What an earlier instruction shows to be at the address that `load` reads.
fn content(function: Function<'_>, earlier: Inst, load: Inst) -> Option<Value> {
    let cx = function.cx;
    let pointer = function.operand(load, 0);
    let ty = function[load].ty;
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
        Opcode::Call if !function.is_atomic(load) => return filled(function, earlier, pointer, ty),
        _ => return None,
    };
    let held = function.type_of(value);
    if function.is_atomic(load) && !function.is_atomic(earlier) {
        return None;
    }
    if held == ty || is_stored_alike(cx, held, ty) {
        // A load spreads one poison byte over its whole lane, which a narrower lane might not have read.
        let lane_bits = |ty: Type| Some(cx.bit_size(cx.scalar_type(ty))?.min);
        return (held == ty || value != earlier || lane_bits(ty)?.is_multiple_of(lane_bits(held)?)).then_some(value);
    }
    let is_covered = cx.store_size(ty)?.fixed()? <= cx.store_size(held)?.fixed()?;
    if !is_covered {
        return None;
    }
    fold::load_from(cx, value.as_const()?, 0, ty).map(Value::from)
}

/// What a `memset` leaves at `pointer`, as an integer of the size of `ty`, or as null.
fn filled(function: Function<'_>, inst: Inst, pointer: Value, ty: Type) -> Option<Value> {
    let cx = function.cx;
    let fill = MemIntrinsic::of(function, inst).filter(|fill| fill.kind == Intrinsic::Memset)?;
    let byte = function.as_int(fill.source)?;
    let length = function.as_u64(fill.length)?;
    let start = function.displaced(fill.target);
    let place = function.displaced(pointer);
    let offset = u64::try_from(place.offset.checked_sub(start.offset)?).ok()?;
    if start.base != place.base {
        return None;
    }
    let size =
        cx.store_size(ty)?.fixed().filter(|&size| size <= 64 && offset + size <= length && ty != Type::X86_AMX)?;
    let bits = cx.primitive_bits(ty).map(|(bits, _)| bits).filter(|&bits| bits == 8 * size || ty.is_int());
    match bits {
        Some(bits @ 1..) => Some(cx.int(Int::from_words(bits as u32, &[byte.low_u64() * (u64::MAX / 0xff); 8])).into()),
        _ => (byte.is_zero() && ty == Type::PTR).then(|| cx.zero(ty).into()),
    }
}

/// A load of what was just stored or loaded.
pub fn forward(combiner: &mut Combiner<'_, '_>, load: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let before = || std::iter::successors(function.previous(load), |&inst| function.previous(inst));
    let (distance, earlier, value) = before()
        .take(SEARCH_LENGTH)
        .enumerate()
        .find_map(|(distance, earlier)| Some((distance, earlier, content(function, earlier, load)?)))?;
    let location = MemoryLocation::of(function, load)?;
    if !function.is_unordered(load)
        || before().take(distance).any(|between| combiner.aliases().may_clobber(between, &location))
    {
        return None;
    }
    if value == earlier {
        sloyd_transform::intersect_flags_and_metadata(combiner, earlier, load);
    }
    Some(Rewrite::Replace(combiner.build_cast(Opcode::BitCast, value, combiner[load].ty)))
}

/// A value that is only loaded to be cast is loaded as the type that is wanted.
pub fn retype(combiner: &mut Combiner<'_, '_>, load: Inst) -> Option<Rewrite> {
    let cast =
        Some(combiner.user(combiner.single_use(load)?)).filter(|&user| combiner[user].opcode == Opcode::BitCast)?;
    let from = combiner[load].ty;
    let to = combiner[cast].ty;
    if from == to || !combiner.is_simple_access(load) || !is_stored_alike(combiner.cx, from, to) {
        return None;
    }
    let pointer = combiner.operand(load, 0);
    let align = combiner.access(load)?.align;
    let retyped = combiner.load(to, pointer, align);
    combiner.copy_attachments(load, retyped, |kind| {
        describes_access(kind) || kind == MdKind::TBAA || kind == MdKind::NOUNDEF
    });
    combiner.replace(cast, retyped);
    Some(Rewrite::Replace(combiner.cx.poison(from).into()))
}

/// An aggregate with more scalars than this is accessed whole.
pub(super) const MAX_LEAVES: u64 = 1024;

/// The number of scalars in a type, if that is at most [`MAX_LEAVES`]; otherwise some greater number.
fn count_leaves(cx: &Context, ty: Type) -> u64 {
    let count = if ty.is_aggregate() { cx.element_count(ty).unwrap_or(0) } else { 0 };
    let mut leaves = 0;
    for index in 0..count {
        leaves += cx.element_type(ty, index).map_or(1, |element| count_leaves(cx, element));
        if leaves > MAX_LEAVES {
            break;
        }
    }
    leaves.max(1)
}

/// The offset and type of each element, where an aggregate is small and has no padding that splitting would hide.
pub(super) fn elements(cx: &Context, ty: Type) -> Option<Vec<(u64, Type)>> {
    let count = cx.element_count(ty).filter(|&count| ty.is_aggregate() && count > 0)?;
    if count_leaves(cx, ty) > MAX_LEAVES {
        return None;
    }
    let mut end = 0;
    let element = |index: u64| {
        let start = end;
        let element = cx.element_type(ty, index)?;
        end += cx.alloc_size(element)?.fixed()?;
        Some((start, element))
    };
    let all: Vec<_> = (0..count).map(element).collect::<Option<_>>()?;
    if count == 1 || cx.alloc_size(ty)?.fixed()? == end { Some(all) } else { None }
}

/// An aggregate is loaded element by element.
pub fn unpack(combiner: &mut Combiner<'_, '_>, load: Inst) -> Option<Rewrite> {
    let ty = Some(combiner[load].ty).filter(|ty| ty.is_aggregate() && combiner.is_simple_access(load))?;
    let pointer = combiner.operand(load, 0);
    let align = combiner.access(load)?.align;
    let mut whole = combiner.cx.poison(ty).into();
    for ((offset, element), index) in elements(combiner.cx, ty)?.into_iter().zip(0..) {
        let address = combiner.build_offset(pointer, offset as i64, Flags::GEP);
        let part = combiner.load(element, address, align.at_offset(offset));
        combiner.copy_attachments(load, part, describes_access);
        whole = combiner.insert_value(whole, part, &[index]).into();
        combiner.add_fuel(1);
    }
    Some(Rewrite::Replace(whole))
}

/// An access through a choice of which one pointer is null goes through the other.
pub(super) fn past_null_choice(combiner: &mut Combiner<'_, '_>, access: Inst, index: usize) -> Option<Rewrite> {
    const MAX_STEPS: usize = 3;
    let function = combiner.function();
    let step_before = |&(user, index): &(Inst, usize)| {
        let step = function.as_op(function.operand(user, index), Opcode::GetElementPtr)?;
        function.has_one_use(step).then_some((step, 0))
    };
    let (user, index) = std::iter::successors(Some((access, index)), step_before).take(MAX_STEPS + 1).last()?;
    let [_, a, b] = function.operands_of(function.operand(user, index), Opcode::Select)?;
    let other = [(a, b), (b, a)].into_iter().find(|&(null, _)| is_based_on_null(function, null))?.1;
    if !function.is_unordered(access) {
        return None;
    }
    combiner.set_operand(user, index, other);
    Some(Rewrite::Changed)
}

/// Whether an access just before `load` shows that as much can be read at `pointer`.
pub fn was_accessed(function: Function<'_>, load: Inst, pointer: Value, align: Align) -> bool {
    let before = std::iter::successors(function.previous(load), |&inst| function.previous(inst));
    let size = |access: Inst| MemoryLocation::of(function, access)?.size();
    let may_free = |inst: Inst| {
        function.may_write_memory(inst)
            && !function.is_simple_access(inst)
            && function.intrinsic(inst) != Some(sloyd_ir::Intrinsic::LifetimeStart)
    };
    before.take(2 * SEARCH_LENGTH).take_while(|&inst| !may_free(inst)).any(|inst| {
        function.accessed_pointer(inst) == Some(pointer)
            && function.access(inst).is_some_and(|access| access.align >= align)
            && size(inst) >= size(load)
    })
}

/// A load through a choice of pointers: of which one is null, or both can be read.
pub fn of_select(combiner: &mut Combiner<'_, '_>, load: Inst) -> Option<Rewrite> {
    if let Some(done) = past_null_choice(combiner, load, 0) {
        return Some(done);
    }
    let function = combiner.function();
    let select = function
        .as_op(function.operand(load, 0), Opcode::Select)
        .filter(|&select| function.has_one_use(select) && function.is_simple_access(load))?;
    let arms = [1, 2].map(|index| function.operand(select, index));
    let ty = function[load].ty;
    let align = function.access(load)?.align;
    let bytes = function.cx.store_size(ty)?.fixed().filter(|&bytes| bytes > 0)?;
    let is_readable =
        |&arm: &Value| function.is_dereferenceable(arm, bytes, align) || was_accessed(function, load, arm, align);
    if !arms.iter().all(is_readable) || is_sanitized(function) {
        return None;
    }
    let [if_true, if_false] = arms.map(|arm| {
        let speculated = combiner.load(ty, arm, align);
        combiner
            .copy_attachments(load, speculated, |kind| [MdKind::RANGE, MdKind::NONNULL, MdKind::ALIGN].contains(&kind));
        speculated.into()
    });
    Some(Rewrite::Replace(combiner.build_select_like(select, if_true, if_false)))
}

/// Whether a sanitizer watches the function's accesses, and would report those that the program did not make.
pub fn is_sanitized(function: Function<'_>) -> bool {
    use sloyd_ir::AttrKind::*;
    [SanitizeAddress, SanitizeHWAddress, SanitizeMemory, SanitizeMemTag, SanitizeThread]
        .into_iter()
        .any(|kind| function.has_attr(kind))
}
