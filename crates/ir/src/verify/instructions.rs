//! The types and flags of instructions other than calls and exception handling.

use rustc_hash::FxHashSet;

use super::{Checked, require};
use crate::{
    Access, Arch, AttrKind, Context, Detail, Flags, Function, Inst, OpClass, Opcode, Ordering, POISON_LANE, RmwOp,
    SyncScope, Type, Value,
};

#[inline]
pub(super) fn check(function: Function<'_>, inst: Inst) -> Checked {
    let (cx, data, operands) = (function.cx, &function[inst], function.operands(inst));
    let (opcode, ty) = (data.opcode, data.ty);
    let type_of = |value: Value| function.type_of(value);
    if !data.flags.is_empty() {
        require!(opcode.stated_flags().contains(data.flags), "'{opcode}' cannot have these flags");
        let is_float = !data.flags.intersects(Flags::FAST) || opcode == Opcode::FCmp || cx.takes_fast_math(ty);
        require!(is_float, "fast-math flags need a floating-point result");
    }
    let is_valid = match (opcode, data.detail, operands) {
        (Opcode::Load, Detail::Access(access), &[pointer]) => {
            return load_or_store(function, opcode, ty, pointer, access);
        }
        (Opcode::Store, Detail::Access(access), &[value, pointer]) => {
            return load_or_store(function, opcode, type_of(value), pointer, access);
        }
        (Opcode::Call | Opcode::Invoke | Opcode::CallBr, Detail::Call(_), [.., _]) => true,
        (Opcode::GetElementPtr, Detail::Gep(source), _) => {
            cx.check_gep(source, operands, type_of)?;
            ty == cx.gep_result_type(operands.iter().copied().map(type_of))
        }
        (Opcode::Br, _, &[target]) => target.as_block().is_some(),
        (Opcode::Br, _, &[condition, yes, no]) => {
            type_of(condition) == Type::I1 && yes.as_block().and(no.as_block()).is_some()
        }
        (Opcode::Ret, _, [] | [_]) => {
            let returned = operands.first().map_or(Type::VOID, |&value| type_of(value));
            require!(returned == function.signature().result, "this is not the type that the function returns");
            true
        }
        (Opcode::Alloca, Detail::Alloca(allocated, _), &[count]) => return alloca(function, inst, allocated, count),
        (Opcode::Switch, _, &[value, _, ..]) => return switch(function, type_of(value), operands),
        (Opcode::IndirectBr, _, [address, targets @ ..]) => {
            type_of(*address).is_ptr() && targets.iter().all(|target| target.as_block().is_some())
        }
        (Opcode::Phi, ..) => {
            ty.is_first_class()
                && ty != Type::LABEL
                && !cx.is_token_like(ty)
                && operands.iter().all(|&value| type_of(value) == ty)
        }
        (Opcode::ICmp | Opcode::FCmp, Detail::Compare(predicate), &[left, right]) => {
            let (compared, scalar) = (type_of(left), cx.scalar_type(type_of(left)));
            let is_comparable =
                if opcode == Opcode::FCmp { scalar.is_float() } else { scalar.is_int() || scalar.is_ptr() };
            is_comparable
                && predicate.opcode() == opcode
                && type_of(right) == compared
                && ty == cx.with_scalar(compared, Type::I1)
        }
        (_, Detail::None, &[left, right]) if opcode.is_binary() => {
            let scalar = cx.scalar_type(ty);
            type_of(left) == ty
                && type_of(right) == ty
                && if opcode.class() == OpClass::IntBinary { scalar.is_int() } else { scalar.is_float() }
        }
        (Opcode::PtrToAddr, _, &[pointer]) => cx.index_type(type_of(pointer)) == Some(ty),
        (_, Detail::None, &[operand]) if opcode.is_cast() => cx.is_valid_cast(opcode, type_of(operand), ty),
        (Opcode::FNeg, _, &[operand]) => type_of(operand) == ty && cx.scalar_type(ty).is_float(),
        (Opcode::Freeze, _, &[operand]) => type_of(operand) == ty,
        (Opcode::Select, _, &[condition, yes, no]) => {
            let is_condition = type_of(condition) == Type::I1 || type_of(condition) == cx.with_scalar(ty, Type::I1);
            is_condition && type_of(yes) == ty && type_of(no) == ty && !cx.is_token_like(ty)
        }
        (Opcode::VaArg, _, [_]) => ty.is_first_class(),
        (Opcode::ExtractElement, _, &[vector, index]) => {
            cx.as_vector(type_of(vector)).is_some_and(|(element, _)| element == ty) && type_of(index).is_int()
        }
        (Opcode::InsertElement, _, &[vector, element, index]) => {
            ty.is_vector() && type_of(vector) == ty && type_of(element) == cx.scalar_type(ty) && type_of(index).is_int()
        }
        (Opcode::ShuffleVector, Detail::Indices(mask), &[left, right]) => {
            type_of(left) == type_of(right) && is_shuffle(cx, type_of(left), cx.indices(mask), ty)
        }
        (Opcode::ExtractValue, Detail::Indices(path), &[aggregate]) => {
            cx.extracted_type(type_of(aggregate), cx.indices(path)) == Some(ty)
        }
        (Opcode::InsertValue, Detail::Indices(path), &[aggregate, element]) => {
            type_of(aggregate) == ty && cx.extracted_type(ty, cx.indices(path)) == Some(type_of(element))
        }
        (Opcode::Fence, Detail::Access(access), []) => {
            require!(access.ordering > Ordering::Monotonic, "a fence must be acquire, release, acq_rel or seq_cst");
            true
        }
        (Opcode::CmpXchg, Detail::CmpXchg(access, failure), &[pointer, expected, new]) => {
            let is_ordered = access.ordering.min(failure) >= Ordering::Monotonic
                && !matches!(failure, Ordering::Release | Ordering::AcqRel);
            require!(is_ordered, "'cmpxchg' cannot have these orderings");
            atomic_size(cx, type_of(new))?;
            type_of(pointer).is_ptr()
                && type_of(expected) == type_of(new)
                && (type_of(new).is_int() || type_of(new).is_ptr())
        }
        (Opcode::AtomicRmw, Detail::Rmw(access, operation), &[pointer, value]) => {
            require!(access.ordering >= Ordering::Monotonic, "'atomicrmw' must be at least monotonic");
            let is_elementwise = data.flags.contains(Flags::ELEMENTWISE);
            require!(!is_elementwise || ty.is_fixed_vector(), "'elementwise' needs a fixed vector");
            let unit = if is_elementwise { cx.scalar_type(ty) } else { ty };
            atomic_size(cx, unit)?;
            let fits = match operation {
                RmwOp::Xchg => unit.is_int() || unit.is_float() || unit.is_ptr(),
                _ if operation.is_float() => cx.scalar_type(ty).is_float(),
                _ => unit.is_int(),
            };
            fits && type_of(pointer).is_ptr() && type_of(value) == ty
        }
        (Opcode::Unreachable, _, [])
        | (Opcode::Resume, _, [_])
        | (Opcode::CleanupRet, _, [_] | [_, _])
        | (Opcode::CatchRet, _, [_, _]) => true,
        (Opcode::LandingPad, ..)
        | (Opcode::CatchPad | Opcode::CleanupPad, _, [_, ..])
        | (Opcode::CatchSwitch, Detail::CatchSwitch { .. }, [_, ..]) => true,
        _ => false,
    };
    require!(is_valid, "the types of these operands do not fit '{opcode}'");
    Ok(())
}

#[inline]
fn load_or_store(function: Function<'_>, opcode: Opcode, ty: Type, pointer: Value, access: Access) -> Checked {
    let cx = function.cx;
    require!(function.type_of(pointer).is_ptr(), "the address of a '{opcode}' must be a pointer");
    require!(cx.is_sized(ty), "'{opcode}' needs a type of known size");
    if !access.is_atomic() {
        require!(access.scope == SyncScope::SYSTEM, "only an atomic access has a scope");
        return Ok(());
    }
    let wrong_way = if opcode == Opcode::Load { Ordering::Release } else { Ordering::Acquire };
    require!(
        access.ordering != wrong_way && access.ordering != Ordering::AcqRel,
        "a '{opcode}' cannot be '{}'",
        access.ordering
    );
    atomic_size(cx, ty)
}

fn atomic_size(cx: &Context, ty: Type) -> Checked {
    let bits = cx.bit_size(ty).and_then(|size| size.fixed()).filter(|_| cx.scalar_type(ty).is_primitive());
    require!(
        bits.is_some_and(|bits| bits >= 8 && bits.is_power_of_two()),
        "an atomic access must be of numbers or pointers, a power of two bytes in all"
    );
    Ok(())
}

fn alloca(function: Function<'_>, inst: Inst, allocated: Type, count: Value) -> Checked {
    let (cx, ty) = (function.cx, function[inst].ty);
    require!(cx.is_sized(allocated), "'alloca' needs a type of known size");
    require!(function.type_of(count).is_int() && ty.is_ptr(), "the count of an 'alloca' must be an integer");
    let is_gpu = cx.triple.arch() == Arch::AmdGpu;
    require!(!is_gpu || ty == Type::ptr(5), "on AMDGPU, an 'alloca' must be in address space 5");
    if !function[inst].flags.contains(Flags::SWIFTERROR) {
        return Ok(());
    }
    require!(allocated.is_ptr() && function.as_u64(count) == Some(1), "a swifterror 'alloca' holds one pointer");
    check_swift_error(function, inst.into())
}

pub(super) fn check_swift_error(function: Function<'_>, value: Value) -> Checked {
    for slot in function.uses(value) {
        let (user, index) = (function.user(slot), function.operand_index(slot));
        let is_allowed = match function.call(user) {
            Some(call) => call.has_param_attr(index, AttrKind::SwiftError),
            None => matches!((function[user].opcode, index), (Opcode::Load, 0) | (Opcode::Store, 1)),
        };
        require!(is_allowed, "a swifterror value can only be loaded from, stored to, or passed as swifterror");
    }
    Ok(())
}

fn switch(function: Function<'_>, ty: Type, operands: &[Value]) -> Checked {
    require!(ty.is_int() && operands.len().is_multiple_of(2), "a 'switch' needs an integer");
    require!(
        operands.iter().skip(1).step_by(2).all(|target| target.as_block().is_some()),
        "the targets of a 'switch' must be blocks"
    );
    let mut seen = FxHashSet::default();
    for &case in operands.iter().step_by(2).skip(1) {
        require!(
            function.type_of(case) == ty && function.as_int(case).is_some(),
            "each case must be a number of the condition's type"
        );
        require!(seen.insert(case), "a 'switch' has the same case twice");
    }
    Ok(())
}

fn is_shuffle(cx: &Context, input: Type, mask: &[u32], result: Type) -> bool {
    let (Some((element, inputs)), Some((result_element, outputs))) = (cx.as_vector(input), cx.as_vector(result)) else {
        return false;
    };
    let in_range = |&lane: &u32| {
        if inputs.scalable {
            lane == mask[0] && matches!(lane, 0 | POISON_LANE)
        } else {
            lane == POISON_LANE || lane / 2 < inputs.count
        }
    };
    element == result_element
        && inputs.scalable == outputs.scalable
        && outputs.count as usize == mask.len()
        && mask.iter().all(in_range)
}
