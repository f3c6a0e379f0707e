//! Folds of masked loads, stores, gathers and scatters: under a constant mask they become plain accesses, or nothing.

use sloyd_analysis::{Dereferenceability, Inspect};
use sloyd_ir::{Align, Const, Flags, Function, Inst, Intrinsic, MdKind, Opcode, Value};

use super::demanded::{lanes_that_may_be, operand_lanes};
use super::mask::splat_scalar;
use super::{forbids_poison, lane_count};
use crate::combiner::{Combiner, Rewrite};

/// Whether each lane of a mask is `outcome`, or is undefined and may be taken to be.
pub(super) fn is_all(function: Function<'_>, mask: Value, outcome: bool) -> bool {
    let cx = function.cx;
    let fits = |lane: Const| lane == Const::bool(outcome) || cx.is_undef_or_poison(lane);
    mask.as_const().is_some_and(|mask| match cx.splat_value(mask) {
        Some(lane) => fits(lane),
        None => cx.as_expr(mask).is_none() && cx.const_operands(mask).iter().copied().all(fits),
    })
}

fn alignment(function: Function<'_>, call: Inst, index: usize) -> Option<Align> {
    Some(function.call(call)?.stated_align(index))
}

/// A masked load or gather that may as well read every lane.
pub fn read(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let ty = combiner[call].ty;
    let (intrinsic, &[address, mask, default]) = function.as_intrinsic(call.into())? else { return None };
    let align = alignment(function, call, 0)?;
    let is_whole = is_all(function, mask, true);
    if intrinsic == Intrinsic::MaskedGather {
        let pointer = splat_scalar(function, address)?;
        if !is_whole {
            return None;
        }
        let (element, lanes) = function.cx.as_vector(ty)?;
        let scalar = combiner.load(element, pointer, align);
        return Some(Rewrite::Replace(combiner.build_splat(scalar.into(), lanes)));
    }
    let size = || function.cx.store_size(ty)?.fixed();
    if !is_whole && !size().is_some_and(|bytes| function.is_dereferenceable(address, bytes, align)) {
        return None;
    }
    let load = combiner.load(ty, address, align);
    combiner.copy_attachments(call, load, |_| true);
    Some(Rewrite::Replace(if is_whole { load } else { combiner.select(mask, load, default) }.into()))
}

/// A masked store or scatter under a constant mask.
pub fn write(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (intrinsic, &[value, address, mask]) = function.as_intrinsic(call.into())? else { return None };
    let align = alignment(function, call, 1)?;
    let truths = mask.as_const()?;
    if is_all(function, mask, false) {
        combiner.erase(call);
        return Some(Rewrite::Changed);
    }
    let is_whole = is_all(function, mask, true);
    let writes =
        is_whole || function.cx.const_operands(truths).contains(&Const::TRUE) && function.cx.as_expr(truths).is_none();
    // Lanes are scattered in order, so at one address the last wins.
    let (stored, pointer) =
        match (splat_scalar(function, address), splat_scalar(function, value), lane_count(function, value)) {
            _ if intrinsic == Intrinsic::MaskedStore && is_whole => (value, address),
            (Some(pointer), Some(scalar), _) if intrinsic == Intrinsic::MaskedScatter && writes => (scalar, pointer),
            (Some(pointer), _, Some(count)) if intrinsic == Intrinsic::MaskedScatter && is_whole => {
                (combiner.build_extract(value, count - 1), pointer)
            }
            _ => {
                let written = lanes_that_may_be(function, mask, true)?;
                if forbids_poison(function, call) {
                    return None;
                }
                let mut vectors = 0..if intrinsic == Intrinsic::MaskedScatter { 2 } else { 1 };
                return vectors.find_map(|index| operand_lanes(combiner, call, index, &written));
            }
        };
    let store = combiner.store(stored, pointer, align);
    combiner.copy_attachments(call, store, |_| true);
    combiner.erase(call);
    Some(Rewrite::Changed)
}

/// A `select` that zeroes the lanes which a masked load or gather leaves out becomes that one's default.
pub fn zeroed_elsewhere(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let [condition, if_true, if_false] = function.operands_of(select.into(), Opcode::Select)?;
    // Any other value can become the default too, if the select is all that sees it.
    if let Some((Intrinsic::MaskedLoad | Intrinsic::MaskedGather, &[_, mask, _])) = function.as_intrinsic(if_true)
        && let Some(call) = if_true.as_inst().filter(|&call| mask == condition && function.has_one_use(call))
        && combiner.facts().dominators().value_dominates(&function, if_false, call)
        && !forbids_poison(function, call)
    {
        return Some(with_default(combiner, call, if_false));
    }
    let is_zero = |value: Value| value.as_const().is_some_and(|constant| function.cx.is_zero(constant));
    let (read, zero) =
        if is_zero(if_false) { (if_true, if_false) } else { is_zero(if_true).then_some((if_false, if_true))? };
    let (Intrinsic::MaskedLoad | Intrinsic::MaskedGather, &[_, mask, default]) = function.as_intrinsic(read)? else {
        return None;
    };
    let is_opposite = function.as_not(mask) == Some(condition) || function.as_not(condition) == Some(mask);
    let is_free = default == zero || super::is_undefined(function, default);
    if !is_free || !if read == if_true { mask == condition } else { is_opposite } {
        return None;
    }
    Some(with_default(combiner, read.as_inst()?, zero))
}

fn with_default(combiner: &mut Combiner<'_, '_>, call: Inst, default: Value) -> Rewrite {
    combiner.set_operand(call, 2, default);
    // What it promised of its result need not hold of the new lanes.
    combiner.update_call(call, |info| info.attrs.result = Default::default());
    combiner.set_flags(call, Flags::empty());
    combiner.retain_attachments(call, |kind| kind != MdKind::RANGE);
    Rewrite::Replace(call.into())
}
