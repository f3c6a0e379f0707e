//! Memory intrinsics, markers that come in pairs, and what a call can be told about its pointers.

use sloyd_analysis::{Inspect, Pointers};
use sloyd_ir::{Attr, AttrKind, Inst, Int, Intrinsic, MdKind, Type};
use sloyd_semantics::fold;

use super::load::{describes_access, is_sanitized};
use super::store::erase;
use crate::combiner::{Combiner, Rewrite};

/// `memcpy`, `memmove` and `memset`.
///
/// A short copy of unknown bytes stays one. LLVM makes it a load and a store of an integer, which spreads one poison
/// byte over the others and loses what a copied pointer is based on.
pub fn intrinsic(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, cx) = (combiner.function(), combiner.cx);
    let kind = function
        .intrinsic(inst)
        .filter(|kind| matches!(kind, Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset))?;
    let (call, &[target, source, length, volatile, ..]) = (function.call(inst)?, function.operands(inst)) else {
        return None;
    };
    let is_plain = function.is_zero(volatile);
    if function.is_zero(length) || is_plain && source == target {
        return Some(erase(combiner, inst));
    }
    let stated = |index: usize| cx.align_attr(call.info.attrs.param(index));
    for (index, pointer) in
        [target, source].into_iter().enumerate().filter(|&(_, pointer)| function.type_of(pointer).is_ptr())
    {
        let known = function.known_align(pointer);
        if stated(index) < Some(known) {
            combiner.update_call(inst, |info| {
                info.attrs.set_param(index, cx.with_attr(info.attrs.param(index), Attr::align(known)))
            });
            return Some(Rewrite::Changed);
        }
    }
    let bytes = function.as_u64(length).filter(|bytes| is_plain && matches!(bytes, 1 | 2 | 4 | 8))?;
    let (align, width) = (stated(0)?, 8 * bytes as u32);
    let value = match (kind, function.as_int(source)) {
        (Intrinsic::Memset, Some(byte)) => cx.int(Int::new(width, byte.low_u64() * (u64::MAX / 0xff))).into(),
        (Intrinsic::Memset, None) => Some(source).filter(|_| bytes == 1)?,
        _ => fold::load(cx, source.as_const()?, Type::int(width)).filter(|&value| cx.as_int(value).is_some())?.into(),
    };
    let store = combiner.store(value, target, align);
    combiner.copy_attachments(inst, store, |kind| describes_access(kind) || kind == MdKind::ASSIGN_ID);
    Some(erase(combiner, inst))
}

/// A memory intrinsic accesses all the bytes that it names.
pub fn accessed_bytes(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let pointers: &[usize] = match combiner.function().intrinsic(inst)? {
        Intrinsic::Memcpy | Intrinsic::Memmove => &[0, 1],
        Intrinsic::Memset => &[0],
        _ => return None,
    };
    let (before, length) = (combiner.version(), combiner.operand(inst, 2));
    if combiner.function().is_zero(combiner.operand(inst, 3)) {
        combiner.promise_sized_access(inst, pointers, length);
    }
    (combiner.version() != before).then_some(Rewrite::Changed)
}

/// A lifetime or a `va_list` that ends with nothing done since it started.
pub fn empty_range(combiner: &mut Combiner<'_, '_>, end: Inst) -> Option<Rewrite> {
    const MAX_MARKERS: usize = 32;
    let function = combiner.function();
    let closing = function.intrinsic(end)?;
    let opening: &[Intrinsic] = match closing {
        Intrinsic::LifetimeEnd if !is_sanitized(function) => &[Intrinsic::LifetimeStart],
        Intrinsic::VaEnd => &[Intrinsic::VaStart, Intrinsic::VaCopy],
        _ => return None,
    };
    let is_opening = |inst: Inst| function.intrinsic(inst).is_some_and(|kind| opening.contains(&kind));
    let start = std::iter::successors(function.previous(end), |&inst| function.previous(inst))
        .take(MAX_MARKERS)
        .take_while(|&inst| match function.intrinsic(inst) {
            // A copy reads the list that it copies.
            Some(Intrinsic::VaCopy) => function.operand(inst, 0) == function.operand(end, 0),
            kind => kind == Some(closing) || is_opening(inst),
        })
        .find(|&inst| is_opening(inst) && function.operand(inst, 0) == function.operand(end, 0))?;
    combiner.erase(start);
    Some(erase(combiner, end))
}

pub fn nonnull_arguments(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let (function, cx) = (combiner.function(), combiner.cx);
    let call = function.call(inst)?;
    let is_news = |&index: &usize| {
        let is_implied = || !function.null_is_valid(0) && call.has_param_attr(index, AttrKind::Dereferenceable);
        function.type_of(call.args[index]).is_ptr()
            && !call.has_param_attr(index, AttrKind::NonNull)
            && !is_implied()
            && combiner.facts().is_nonzero(call.args[index])
    };
    let known: smallvec::SmallVec<[usize; 4]> = (0..call.args.len()).filter(is_news).collect();
    (!known.is_empty()).then(|| {
        combiner.update_call(inst, |info| {
            known.into_iter().for_each(|index| {
                info.attrs.set_param(index, cx.with_attr(info.attrs.param(index), Attr::Flag(AttrKind::NonNull)))
            });
        });
        Rewrite::Changed
    })
}
