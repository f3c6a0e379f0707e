//! Folds of `llvm.ptrmask`, from the known bits of the pointer and of the mask.

use sloyd_analysis::{Inspect, Pointers};
use sloyd_ir::{Align, Attr, AttrKind, Flags, Function, Inst, Int, Intrinsic, Opcode, Value};

use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

fn parts(function: Function<'_>, value: Value) -> Option<(Value, Value)> {
    match function.as_intrinsic(value)? {
        (Intrinsic::Ptrmask, &[pointer, mask]) => Some((pointer, mask)),
        _ => None,
    }
}

/// A mask that clears nothing. One that clears everything does not give null: the result still points into its object.
pub fn idle(simplifier: Simplifier<'_, '_>, call: Inst) -> Option<Value> {
    let facts = simplifier.facts;
    let function = simplifier.facts.function;
    let cx = simplifier.facts.function.cx;
    let (pointer, mask) = parts(function, call.into())?;
    let is = |value: Value, test: fn(&sloyd_ir::Context, sloyd_ir::Const) -> bool| {
        value.as_const().is_some_and(|it| test(cx, it))
    };
    if is(pointer, sloyd_ir::Context::is_poison) || is(mask, sloyd_ir::Context::is_poison) {
        return Some(cx.poison(function[call].ty).into());
    }
    if function.is_zero(pointer) || is(pointer, sloyd_ir::Context::is_undef_or_poison) {
        return Some(cx.zero(function[call].ty).into());
    }
    let (kept, present) = (facts.known_bits(mask), facts.known_bits(pointer));
    let is_idle = present.zeros.trunc(kept.width()).or(&kept.ones).is_all_ones()
        || is(mask, sloyd_ir::Context::is_undef_or_poison)
        || function.operands_of(mask, Opcode::PtrToInt) == Some([pointer]);
    is_idle.then_some(pointer)
}

pub fn refine(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (pointer, mask) = parts(function, call.into())?;
    if let Some((inner, first)) = parts(function, pointer)
        && function.has_one_use(pointer)
    {
        let both = combiner.build_binary(Opcode::And, Flags::empty(), mask, first);
        combiner.set_operand(call, 0, inner);
        combiner.set_operand(call, 1, both);
        return Some(Rewrite::Changed);
    }
    shrink_mask(combiner, call, pointer, mask)
        .or_else(|| shrink_step(combiner, call, pointer, mask))
        .or_else(|| describe_result(combiner, call))
}

/// The mask need not keep bits that are clear anyway.
fn shrink_mask(combiner: &mut Combiner<'_, '_>, call: Inst, pointer: Value, mask: Value) -> Option<Rewrite> {
    let mask_bits = combiner.function().int(mask)?;
    let needed = mask_bits.and_not(&combiner.known_bits(pointer).zeros.trunc(mask_bits.width()));
    if needed == mask_bits {
        return None;
    }
    let needed = combiner.int_like(mask, needed);
    combiner.set_operand(call, 1, needed);
    Some(Rewrite::Changed)
}

/// The low bits of a step from an aligned pointer carry nowhere, so those that the mask clears do not matter.
fn shrink_step(combiner: &mut Combiner<'_, '_>, call: Inst, pointer: Value, mask: Value) -> Option<Rewrite> {
    let function = combiner.function();
    let mask = function.int(mask)?;
    let gep = function.as_gep(pointer)?;
    pointer.as_inst()?;
    let offset = Int::from_i64(mask.width(), function.constant_offset(&gep)?);
    let aligned = Int::low_mask(mask.width(), combiner.known_bits(gep.base).trailing_zeros().min(mask.width()));
    let shorter =
        offset.and_not(&aligned.and_not(&mask)).to_i64().filter(|&shorter| Some(shorter) != offset.to_i64())?;
    let moved = combiner.build_offset(gep.base, shorter, if shorter >= 0 { gep.flags } else { Flags::empty() });
    combiner.set_operand(call, 0, moved);
    Some(Rewrite::Changed)
}

fn describe_result(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let cx = combiner.cx;
    let known = combiner.known_bits(call.into());
    let old = combiner.function().call(call)?.info.attrs.result;
    let align = Align::from_log2(known.trailing_zeros().min(32));
    let mut new = old;
    if cx.align_attr(old).unwrap_or(Align::ONE) < align {
        new = cx.with_attr(new, Attr::align(align));
    }
    if !known.ones.is_zero() && combiner[call].ty.is_ptr() {
        new = cx.with_attr(new, Attr::Flag(AttrKind::NonNull));
    }
    if new == old {
        return None;
    }
    combiner.update_call(call, |info| info.attrs.result = new);
    Some(Rewrite::Changed)
}

/// The address of a masked pointer is the masked address.
pub fn address(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let ty = combiner[cast].ty;
    let masked = combiner.operand(cast, 0);
    let (pointer, mask) =
        parts(function, masked).filter(|&(_, mask)| function.type_of(mask) == ty && function.has_one_use(masked))?;
    combiner.cx.int_ptr_type(function.type_of(pointer)).filter(|&whole| whole == ty)?;
    let address = combiner.build_cast(Opcode::PtrToInt, pointer, ty);
    Some(Rewrite::Replace(combiner.build_binary(Opcode::And, Flags::empty(), address, mask)))
}
