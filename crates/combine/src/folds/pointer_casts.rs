//! Casts that rules cannot speak of, because they involve pointers or change the number of lanes.

use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Inst, Opcode, Type, Value};
use sloyd_semantics::fold;

use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// Whether converting between these types loses and invents no bits, and means the same each time.
fn is_exact(facts: Facts<'_>, pointer: Type, int: Type) -> bool {
    let cx = facts.function.cx;
    let spec = cx.scalar_type(pointer).address_space().map(|space| cx.layout().pointer(space));
    spec.is_some_and(|spec| !spec.non_integral && Some(spec.bits) == cx.scalar_width(int))
}

/// `ptrtoint(inttoptr x)`. The other way round does not give the same pointer: it may access other objects.
pub fn round_trip(simplifier: Simplifier<'_, '_>, cast: Inst) -> Option<Value> {
    let facts = simplifier.facts;
    let function = simplifier.facts.function;
    let [pointer] = facts.operands_of(cast.into(), Opcode::PtrToInt)?;
    let [int] = facts.operands_of(pointer, Opcode::IntToPtr)?;
    if function.type_of(int) != function[cast].ty || !is_exact(facts, function.type_of(pointer), function[cast].ty) {
        return None;
    }
    Some(int)
}

/// The integer side of a conversion is as wide as the pointer, and any change of width is a cast of its own.
pub fn through_pointer_width(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let source = combiner.operand(cast, 0);
    let to = combiner[cast].ty;
    let from = combiner.type_of(source);
    Some(Rewrite::Replace(if combiner[cast].opcode == Opcode::PtrToInt {
        let exact = combiner.cx.int_ptr_type(from).filter(|&exact| exact != to)?;
        let int = combiner.build_cast(Opcode::PtrToInt, source, exact);
        combiner.build_resize(int, to, false)
    } else {
        let exact = combiner.cx.int_ptr_type(to).filter(|&exact| exact != from)?;
        let int = combiner.build_resize(source, exact, false);
        combiner.build_cast(Opcode::IntToPtr, int, to)
    }))
}

/// A comparison looks through conversions that keep every bit.
pub fn compare(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let facts = combiner.facts();
    let function = combiner.function();
    let (predicate, left, right) = facts.as_icmp(compare.into())?;
    let original = |pointer: Value| {
        let [int] = facts.operands_of(pointer, Opcode::IntToPtr)?;
        let [source] = facts.operands_of(int, Opcode::PtrToInt)?;
        let ty = function.type_of(pointer);
        if function.type_of(source) == ty && is_exact(facts, ty, function.type_of(int)) { Some(source) } else { None }
    };
    if let (a, b) = (original(left), original(right))
        && a.or(b).is_some()
    {
        return Some(Rewrite::Replace(combiner.build_compare(predicate, a.unwrap_or(left), b.unwrap_or(right))));
    }
    let opcode = facts.opcode(left).filter(|opcode| matches!(opcode, Opcode::PtrToInt | Opcode::IntToPtr))?;
    let [source] = facts.operands_of(left, opcode)?;
    let (inner, outer) = (function.type_of(source), function.type_of(left));
    let (is_faithful, undo) = match opcode {
        Opcode::PtrToInt => (is_exact(facts, inner, outer), Opcode::IntToPtr),
        _ => (is_exact(facts, outer, inner), Opcode::PtrToInt),
    };
    let other = match right.as_const() {
        Some(constant) => fold::cast(function.cx, undo, constant, inner)?.into(),
        None => {
            facts.operands_of(right, opcode).map(|[other]| other).filter(|&other| function.type_of(other) == inner)?
        }
    };
    if !is_faithful {
        return None;
    }
    Some(Rewrite::Replace(combiner.build_compare(predicate, source, other)))
}

/// Two bit casts are one, whatever the lanes.
pub fn bitcast_twice(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let [source] = combiner.function().operands_of(combiner.operand(cast, 0), Opcode::BitCast)?;
    let ty = combiner[cast].ty;
    let is_valid =
        combiner.type_of(source) == ty || combiner.cx.is_valid_cast(Opcode::BitCast, combiner.type_of(source), ty);
    if !is_valid {
        return None;
    }
    Some(Rewrite::Replace(combiner.build_cast(Opcode::BitCast, source, ty)))
}

/// A bit cast that changes nothing.
pub fn same_type(simplifier: Simplifier<'_, '_>, cast: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    Some(function.operand(cast, 0)).filter(|&source| function.type_of(source) == function[cast].ty)
}

/// Two changes of address space are one.
pub fn space_twice(combiner: &mut Combiner<'_, '_>, cast: Inst) -> Option<Rewrite> {
    let [source] = combiner.function().operands_of(combiner.operand(cast, 0), Opcode::AddrSpaceCast)?;
    let ty = combiner[cast].ty;
    let direct =
        if combiner.type_of(source) == ty { source } else { combiner.cast(Opcode::AddrSpaceCast, source, ty).into() };
    Some(Rewrite::Replace(direct))
}
