//! Intrinsics that mark or ask rather than compute: lifetimes, stack saves, scopes, invariant groups and object sizes.

use rustc_hash::FxHashSet;
use sloyd_analysis::{Effects, Extents, Inspect, Pointers};
use sloyd_ir::{Attr, Function, Inst, Int, Intrinsic, Md, MdKind, Opcode, Value};

use super::load::is_sanitized;
use super::store::erase;
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// How many instructions are searched for the other half of a pair.
const MAX_DISTANCE: usize = 64;

/// A lifetime or a `va_list` that ends with nothing done since it started.
pub fn empty_range(combiner: &mut Combiner<'_, '_>, end: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let closing = function.intrinsic(end)?;
    let opening: &[Intrinsic] = match closing {
        Intrinsic::LifetimeEnd if !is_sanitized(function) => &[Intrinsic::LifetimeStart],
        Intrinsic::VaEnd => &[Intrinsic::VaStart, Intrinsic::VaCopy],
        _ => return None,
    };
    let is_opening = |inst: Inst| function.intrinsic(inst).is_some_and(|kind| opening.contains(&kind));
    let start = std::iter::successors(function.previous(end), |&inst| function.previous(inst))
        .take(MAX_DISTANCE)
        .take_while(|&inst| match function.intrinsic(inst) {
            // A copy reads the list that it copies.
            Some(Intrinsic::VaCopy) => function.operand(inst, 0) == function.operand(end, 0),
            kind => kind == Some(closing) || is_opening(inst),
        })
        .find(|&inst| is_opening(inst) && function.operand(inst, 0) == function.operand(end, 0))?;
    combiner.erase(start);
    Some(erase(combiner, end))
}

/// A `stackrestore` that frees nothing, or frees what the next restore or the return frees before anything can tell.
pub fn idle_restore(combiner: &mut Combiner<'_, '_>, restore: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    // An `inalloca` argument is popped by the call that takes it.
    let minds_stack = |inst: Inst| {
        function.changes_stack(inst)
            || function.call(inst).is_some() && (function.intrinsic(inst).is_none() || function.has_side_effects(inst))
    };
    let before = std::iter::successors(function.previous(restore), |&inst| function.previous(inst));
    let after = std::iter::successors(function.next(restore), |&inst| function.next(inst));
    let ends_function = |inst: Inst| matches!(function[inst].opcode, Opcode::Ret | Opcode::Resume);
    let is_idle = before.take(MAX_DISTANCE).find(|&inst| minds_stack(inst)).is_some_and(|save| {
        function.operand(restore, 0) == save && function.intrinsic(save) == Some(Intrinsic::Stacksave)
    }) || after
        .take(MAX_DISTANCE)
        .find(|&inst| minds_stack(inst) || ends_function(inst))
        .is_some_and(|next| ends_function(next) || function.intrinsic(next) == Some(Intrinsic::Stackrestore));
    is_idle.then(|| erase(combiner, restore))
}

/// An assumption that a pointer has an alignment of one, or no bytes at it, says nothing. One that two pointers are to
/// separate objects need not keep the steps into those alive.
pub fn idle_bundles(combiner: &mut Combiner<'_, '_>, assume: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (tag, inputs) = function.call(assume).filter(|call| call.info.bundles.len() == 1)?.bundles().next()?;
    let is_idle = match (function.cx.bytes(tag), inputs) {
        (b"align", &[_, align]) => function.as_u64(align) == Some(1),
        (b"dereferenceable", &[_, bytes]) => function.is_zero(bytes),
        (b"separate_storage", _) => {
            let (index, gep) =
                inputs.iter().enumerate().find_map(|(at, &input)| Some((at, function.as_gep(input)?)))?;
            combiner.editor.set_operand(assume, 1 + index, gep.base);
            return Some(Rewrite::Changed);
        }
        _ => false,
    };
    (is_idle && function.is_all_ones(function.operand(assume, 0))).then(|| erase(combiner, assume))
}

/// The alias scopes that some access is in, and those that some access is outside.
#[derive(Default)]
pub struct UsedScopes([FxHashSet<Md>; 2]);

impl UsedScopes {
    fn new(function: Function<'_>) -> Self {
        let of = |kind| {
            let lists: FxHashSet<Md> =
                function.all_insts().filter_map(|inst| function.attachment(inst, kind)).collect();
            lists.into_iter().flat_map(|list| function.cx.md_fields(list)).copied().collect()
        };
        Self([of(MdKind::ALIAS_SCOPE), of(MdKind::NOALIAS)])
    }
}

/// A scope says something only if there are accesses on both sides of it.
pub fn unused_scope(combiner: &mut Combiner<'_, '_>, declaration: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let &[scope] = function.cx.md_fields(function.operand_md(function.operand(declaration, 0))?) else { return None };
    let used = combiner.used_scopes.get_or_init(|| UsedScopes::new(function));
    if used.0.iter().all(|side| side.contains(&scope)) {
        return None;
    }
    Some(erase(combiner, declaration))
}

fn regrouped(function: Function<'_>, value: Value) -> Option<Value> {
    match function.as_intrinsic(value)? {
        (Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup, &[pointer]) => Some(pointer),
        _ => None,
    }
}

/// Null and undef are in no invariant group.
pub fn group_of_nothing(simplifier: Simplifier<'_, '_>, call: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let pointer = regrouped(function, call.into())?;
    let is_null = function.is_zero(pointer) && !function.null_is_valid(function.type_of(pointer).address_space()?);
    if is_null || function.cx.is_undef_or_poison(pointer.as_const()?) { Some(pointer) } else { None }
}

/// Only the last change of invariant group counts.
pub fn last_group(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let original = regrouped(combiner.function(), combiner.operand(call, 0)).filter(|&original| original != call)?;
    combiner.set_operand(call, 0, original);
    Some(Rewrite::Changed)
}

/// A change of invariant group does not change whether a pointer is null.
pub fn group_null_test(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (_, subject, _) = function.as_icmp(compare.into()).filter(|&(_, _, bound)| function.is_zero(bound))?;
    let original = regrouped(function, subject)?;
    if function.null_is_valid(function.type_of(subject).address_space()?) {
        return None;
    }
    combiner.set_operand(compare, 0, original);
    Some(Rewrite::Changed)
}

/// `llvm.objectsize`, where the answer is exact.
pub fn object_size(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let ty = combiner[call].ty;
    let pointer = function.operand(call, 0);
    let width = ty.int_width()?;
    let is_nothing = pointer.as_const().is_some_and(|constant| function.cx.is_undef_or_poison(constant))
        || function.is_zero(pointer)
            && function.is_zero(function.operand(call, 2))
            && function.type_of(pointer).address_space() == Some(0);
    let size = if is_nothing { 0 } else { function.bytes_left(pointer)? };
    if width < 64 && size >> width != 0 {
        return None;
    }
    Some(Rewrite::Replace(combiner.cx.int(Int::new(width, size)).into()))
}

/// Each thread's copy of a variable is aligned as the variable is.
pub fn thread_local_align(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let align = function.known_align(function.operand(call, 0));
    if function.known_align(call.into()) >= align {
        return None;
    }
    combiner.update_call(call, |info| info.attrs.result = cx.with_attr(info.attrs.result, Attr::align(align)));
    Some(Rewrite::Changed)
}
