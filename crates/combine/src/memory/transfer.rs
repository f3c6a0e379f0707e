//! Folds of `memcpy`, `memmove` and `memset`: those that do nothing go, and short ones of known bytes become a store.

use sloyd_analysis::{AliasAnalysis, Inspect, MemIntrinsic, MemoryLocation, points_to_constant_memory};
use sloyd_ir::{
    Access, Align, Attr, Detail, Function, Inst, Int, Intrinsic, MdKind, Opcode, Ordering, Predicate, Type, Value,
};
use sloyd_semantics::fold;

use super::load::{SEARCH_LENGTH, describes_access, scalar_bytes};
use super::store::erase;
use crate::combiner::{Combiner, Rewrite};

/// Also takes the forms that are atomic by the element, and those that must not become calls.
fn in_any_form(function: Function<'_>, inst: Inst) -> Option<MemIntrinsic> {
    let kind = match function.intrinsic(inst)? {
        Intrinsic::MemcpyInline => Intrinsic::Memcpy,
        Intrinsic::MemsetInline => Intrinsic::Memset,
        _ => return MemIntrinsic::even_atomic(function, inst),
    };
    let &[target, source, length, volatile, _] = function.operands(inst) else { return None };
    Some(MemIntrinsic { kind, target, source, length, is_volatile: !function.is_zero(volatile) })
}

/// One that can change nothing, or can only be defined if it is empty.
pub fn idle(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let transfer = in_any_form(function, inst)?;
    let MemIntrinsic { kind, target, source, length, is_volatile } = transfer;
    let is_nowhere = |&index: &usize| {
        let pointer = function.operand(inst, index);
        function.is_zero(pointer)
            && function.type_of(pointer).address_space().is_some_and(|space| !function.null_is_valid(space))
    };
    if !is_volatile && !function.is_zero(length) && transfer.pointers().iter().any(is_nowhere) {
        let is_empty = combiner.build_compare(Predicate::Eq, length, cx.zero(combiner.type_of(length)).into());
        combiner.call_intrinsic(Intrinsic::Assume, Type::VOID, &[is_empty]);
        return Some(erase(combiner, inst));
    }
    let is_poison = kind == Intrinsic::Memset && source.as_const().is_some_and(|byte| cx.is_poison(byte));
    // A copy onto itself lets memory be read as any type.
    let is_pointless = source == target && !cx.has_type_tags()
        || is_poison
        || target.is_const() && points_to_constant_memory(function, target);
    if !function.is_zero(length) && (is_volatile || !is_pointless) {
        return None;
    }
    Some(erase(combiner, inst))
}

/// What is written does not overlap a constant.
pub fn cannot_overlap(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let transfer = MemIntrinsic::of(function, inst).filter(|transfer| transfer.kind == Intrinsic::Memmove)?;
    if transfer.is_volatile || !points_to_constant_memory(function, transfer.source) {
        return None;
    }
    let params = function.cx.signature(function.call(inst)?.info.function_type).params.to_vec();
    let cx = combiner.cx;
    let callee = combiner.declare_intrinsic(Intrinsic::Memcpy, Type::VOID, &params);
    combiner.set_operand(inst, 4, cx.address_of(callee));
    Some(Rewrite::Changed)
}

fn stated_align(function: Function<'_>, inst: Inst, index: usize) -> Option<Align> {
    function.cx.align_attr(function.call(inst)?.info.attrs.param(index))
}

pub fn align(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let known = |index| Align::from_log2(combiner.known_bits(function.operand(inst, index)).trailing_zeros().min(32));
    let mut found = MemIntrinsic::of(function, inst)
        .filter(|transfer| !transfer.is_volatile)?
        .pointers()
        .iter()
        .map(|&index| (index, known(index)));
    let (index, known) = found.find(|&(index, known)| stated_align(function, inst, index) < Some(known))?;
    combiner.update_call(inst, |info| {
        info.attrs.set_param(index, cx.with_attr(info.attrs.param(index), Attr::align(known)))
    });
    Some(Rewrite::Changed)
}

/// A short transfer of known bytes, or of a value that was just stored, is a store.
///
/// Other short copies stay. LLVM makes them a load and a store of an integer, which spreads one poison byte over the
/// others and loses what a copied pointer is based on.
pub fn as_store(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let transfer @ MemIntrinsic { kind, target, source, length, is_volatile } = in_any_form(function, inst)?;
    let bytes = function.as_u64(length).filter(|bytes| !is_volatile && matches!(bytes, 1 | 2 | 4 | 8))?;
    let align = stated_align(function, inst, 0).unwrap_or(Align::ONE);
    // The last argument of an atomic one is the size of an element, and that of any other the flag for volatile.
    let is_atomic = function.type_of(function.operand(inst, 3)) != Type::I1;
    if is_atomic && (kind != Intrinsic::Memset || align.bytes() < bytes) {
        return None;
    }
    let width = 8 * bytes as u32;
    let value = match (kind, function.as_int(source), source.as_const()) {
        (Intrinsic::Memset, Some(byte), _) => cx.int(Int::new(width, byte.low_u64() * (u64::MAX / 0xff))).into(),
        (Intrinsic::Memset, None, _) => {
            if bytes != 1 {
                return None;
            }
            source
        }
        (_, _, Some(address)) if points_to_constant_memory(function, source) => {
            fold::load(cx, address, Type::int(width)).filter(|&value| cx.as_int(value).is_some())?.into()
        }
        _ => just_stored(combiner.aliases(), inst, transfer.read(function, inst))?,
    };
    let store = combiner.store(value, target, align);
    if is_atomic {
        let access = Access { ordering: Ordering::Unordered, ..combiner.access(store).expect("a store") };
        combiner.set_detail(store, Detail::Access(access));
    }
    combiner.copy_attachments(inst, store, |kind| {
        describes_access(kind) || [MdKind::ASSIGN_ID, MdKind::ANNOTATION].contains(&kind)
    });
    Some(erase(combiner, inst))
}

/// The value that fills a location exactly, by a store shortly before `inst`.
fn just_stored(aliases: AliasAnalysis<'_>, inst: Inst, location: MemoryLocation) -> Option<Value> {
    let function = aliases.function;
    let before = std::iter::successors(function.previous(inst), |&inst| function.previous(inst));
    let writer = before.take(2 * SEARCH_LENGTH).find(|&earlier| aliases.may_clobber(earlier, &location))?;
    let [value, pointer] = function.operands_of(writer.into(), Opcode::Store)?;
    if !function.is_simple_access(writer) {
        return None;
    }
    if pointer != location.pointer || scalar_bytes(function.cx, function.type_of(value)) != location.size() {
        return None;
    }
    Some(value)
}

/// A transfer accesses all the bytes that it names.
pub fn accessed_bytes(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let transfer = MemIntrinsic::of(combiner.function(), inst).filter(|transfer| !transfer.is_volatile)?;
    let before = combiner.version();
    combiner.promise_sized_access(inst, transfer.pointers(), transfer.length);
    (combiner.version() != before).then_some(Rewrite::Changed)
}
