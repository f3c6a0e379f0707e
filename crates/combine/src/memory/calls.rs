//! What holds of any call: what its callee and attributes say of its result, and what can be said of its pointers.

use sloyd_analysis::{Heap, Inspect, Library, MemIntrinsic};
use sloyd_ir::{Align, Attr, AttrKind, CallingConv, Const, Function, Inst, Opcode, TailKind, Type, Value};
use sloyd_target::LibFunc;
use smallvec::SmallVec;

use super::store::erase;
use crate::combiner::{Combiner, Rewrite};
use crate::library::text;
use crate::simplify::Simplifier;

fn is_no_function(function: Function<'_>, callee: Const) -> bool {
    let cx = function.cx;
    let is_null_invalid = || cx.const_type(callee).address_space().is_some_and(|space| !function.null_is_valid(space));
    cx.is_undef_or_poison(callee) || cx.is_zero(callee) && is_null_invalid()
}

/// The result of a call of null or undef.
pub fn never_returned(simplifier: Simplifier<'_, '_>, inst: Inst) -> Option<Value> {
    let (function, ty) = (simplifier.facts.function, simplifier.facts.function[inst].ty);
    let call = function.call(inst)?;
    let is_undefined = is_no_function(function, call.callee.as_const()?);
    let may_replace = call.info.tail != TailKind::MustTail && !function.cx.is_token_like(ty);
    (is_undefined && may_replace).then(|| function.cx.poison(ty).into())
}

/// A call of null or undef, or of a definition with another convention, never returns.
pub fn undefined(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let ty = combiner[inst].ty;
    let call = function.call(inst).filter(|call| call.info.tail != TailKind::MustTail && !cx.is_token_like(ty))?;
    let callee = call.callee.as_const()?;
    let is_undefined = match call.callee_header() {
        // Targets have conventions of their own that are the same as C's.
        Some(header) => {
            let conventions = [header.convention, call.info.convention];
            let is_portable = |convention| [CallingConv::C, CallingConv::FAST, CallingConv::COLD].contains(&convention);
            conventions[0] != conventions[1]
                && header.defined
                && conventions.into_iter().all(is_portable)
                && !cx.is_interposable(cx.global(call.direct_callee()?))
        }
        None => is_no_function(function, callee),
    };
    if !is_undefined {
        return None;
    }
    combiner.build_unreachable_marker();
    combiner.mark_unreachable_from(inst);
    Some(Rewrite::Changed)
}

pub fn returned_argument(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let ty = combiner[inst].ty;
    let call = function.call(inst).filter(|call| !function.is_unused(inst) && call.info.tail != TailKind::MustTail)?;
    let argument = call.args[(0..call.args.len()).find(|&index| call.has_param_attr(index, AttrKind::Returned))?];
    let from = function.type_of(argument);
    if argument == inst || from != ty && !combiner.cx.is_valid_cast(Opcode::BitCast, from, ty) {
        return None;
    }
    Some(Rewrite::Replace(combiner.build_cast(Opcode::BitCast, argument, ty)))
}

pub fn nonnull_arguments(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let call = function.call(inst)?;
    if MemIntrinsic::of(function, inst).is_some_and(|copy| copy.is_volatile) {
        return None;
    }
    let is_news = |&index: &usize| {
        function.type_of(call.args[index]).is_ptr()
            && !call.has_param_attr(index, AttrKind::NonNull)
            && combiner.facts().is_nonzero(call.args[index])
    };
    let known: SmallVec<[usize; 4]> = (0..call.args.len()).filter(is_news).collect();
    if known.is_empty() {
        return None;
    }
    combiner.update_call(inst, |info| {
        for index in known {
            info.attrs.set_param(index, cx.with_attr(info.attrs.param(index), Attr::Flag(AttrKind::NonNull)));
        }
    });
    Some(Rewrite::Changed)
}

/// An allocator's result has the size and the alignment that were asked for.
pub fn allocated_extent(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let call = function.call(inst)?;
    if !function[inst].ty.is_ptr() {
        return None;
    }
    let name = function.library_function(inst);
    let size = match name {
        Some(LibFunc::Strdup | LibFunc::Strndup) => text::length(function, call.args[0], 1)
            .and_then(|length| call.args.get(1).map_or(Some(length), |&most| Some(function.as_u64(most)?.min(length))))
            .map(|length| length + 1),
        None if !call.has_attr(AttrKind::AllocSize) && !call.has_attr(AttrKind::AllocKind) => return None,
        _ => function.allocated_size(inst),
    };
    let old = call.info.attrs.result;
    let is_nonnull = call.has_result_attr(AttrKind::NonNull);
    let kind = if is_nonnull { AttrKind::Dereferenceable } else { AttrKind::DereferenceableOrNull };
    let mut new = old;
    if let Some(size) = size.filter(|&size| size > 0 && !cx.has_attr(old, kind)) {
        new = cx.with_attr(new, Attr::Int(kind, size));
    }
    let align = function.requested_align(inst).and_then(|align| Align::new(function.as_u64(align)?));
    if let Some(align) = align.filter(|&align| align > cx.align_attr(old).unwrap_or(Align::ONE)) {
        new = cx.with_attr(new, Attr::align(align));
    }
    if new == old {
        return None;
    }
    combiner.update_call(inst, |info| info.attrs.result = new);
    Some(Rewrite::Changed)
}

/// Freeing null does nothing, and freeing what was only just moved may as well free the original.
pub fn free(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let &[first, _, ..] = function.operands(inst) else { return None };
    let moved = function.as_op(first, Opcode::Call).filter(|&call| function.has_one_use(call));
    if function[inst].ty != Type::VOID || !first.is_const() && moved.is_none() {
        return None;
    }
    let (pointer, family) = function.deallocation(inst)?;
    function.library_function(inst)?;
    if let Some(moved) = moved {
        let (original, _) =
            function.reallocation(moved).filter(|(_, own)| *own == family && function.operands(inst).len() == 2)?;
        combiner.replace(moved, original);
        return Some(Rewrite::Changed);
    }
    let is_undefined = function.cx.is_undef_or_poison(pointer.as_const()?);
    if is_undefined {
        combiner.build_unreachable_marker();
    }
    if !is_undefined && !combiner.function().is_zero(pointer) {
        return None;
    }
    Some(erase(combiner, inst))
}
