//! Stack slots and heap allocations.

use sloyd_analysis::{Family, Heap, Inspect, Library, Pointers};
use sloyd_ir::{AttrKind, Const, Detail, Flags, Function, Inst, Intrinsic, Opcode, Predicate, Type, Value};
use smallvec::SmallVec;

use super::store::erase;
use crate::combiner::{Combiner, Rewrite};

type Users = SmallVec<[Inst; 8]>;

/// Every user of an object and of the addresses in it, each after its pointer, if `accept` takes all but those addresses.
fn users(function: Function<'_>, object: Inst, mut accept: impl FnMut(Inst, usize) -> bool) -> Option<Users> {
    let (mut found, mut pointers): (Users, Users) = (SmallVec::new(), smallvec::smallvec![object]);
    while let Some(pointer) = pointers.pop() {
        for slot in function.uses(pointer) {
            let user = function.user(slot);
            if function[user].opcode == Opcode::GetElementPtr {
                pointers.push(user);
            } else if !accept(user, function.operand_index(slot)) {
                return None;
            }
            found.push(user);
        }
    }
    Some(found)
}

/// The memory intrinsic or lifetime marker that a call is, unless it is volatile.
fn plain_intrinsic(function: Function<'_>, inst: Inst) -> Option<Intrinsic> {
    function.intrinsic(inst).filter(|intrinsic| match intrinsic {
        Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset => function.is_zero(function.operand(inst, 3)),
        _ => matches!(intrinsic, Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd),
    })
}

/// An object that is only written, freed and found not to be null need not exist.
pub fn unread(combiner: &mut Combiner<'_, '_>, object: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let family: Option<Family> = if function[object].opcode == Opcode::Alloca {
        None
    } else {
        Some(Some(function[object].ty).filter(|ty| ty.is_ptr()).and_then(|_| function.allocation(object))?)
    };
    // An aligned allocator fails for good on a bad alignment.
    let can_fail = || {
        function
            .call(object)
            .is_some_and(|call| (0..call.args.len()).any(|index| call.has_param_attr(index, AttrKind::AllocAlign)))
    };
    let all = users(function, object, |user, index| match function[user].opcode {
        Opcode::Store => index == 1 && !function[user].flags.contains(Flags::VOLATILE),
        Opcode::ICmp => {
            let is_null_test = function.operand(user, 0) == object && function.is_zero(function.operand(user, 1));
            is_null_test
                && function.predicate(user).is_some_and(Predicate::is_equality)
                && function[object].ty == Type::PTR
                && !function.null_is_valid(0)
                && !can_fail()
        }
        Opcode::Call => {
            index == 0 && plain_intrinsic(function, user).is_some()
                || family.is_some()
                    && function.is_unused(user)
                    && function
                        .deallocation(user)
                        .is_some_and(|(pointer, freeing)| pointer == object && Some(freeing) == family)
        }
        _ => false,
    })?;
    for user in all.into_iter().rev() {
        if let Some(predicate) = combiner.predicate(user) {
            combiner.replace_uses(user, Const::bool(predicate == Predicate::Ne));
        }
        if !combiner.is_erased(user) {
            combiner.erase(user);
        }
    }
    Some(erase(combiner, object))
}

pub fn free_null(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let is_null = function[call].ty == Type::VOID && function.is_zero(function.operand(call, 0));
    (is_null && function.library_function(call).is_some() && function.deallocation(call).is_some())
        .then(|| erase(combiner, call))
}

/// A constant count becomes part of the type.
pub fn array_type(combiner: &mut Combiner<'_, '_>, alloca: Inst) -> Option<Rewrite> {
    let (cx, count, Detail::Alloca(ty, align)) = (combiner.cx, combiner.operand(alloca, 0), combiner[alloca].detail)
    else {
        return None;
    };
    let one = cx.int_of(Type::I32, 1);
    let count = combiner
        .function()
        .as_u64(count)
        .filter(|_| count != one && cx.alloc_size(ty).is_some_and(|size| !size.scalable) && ty != Type::X86_AMX)?;
    combiner.set_detail(alloca, Detail::Alloca(if count == 1 { ty } else { cx.array_type(ty, count) }, align));
    combiner.set_operand(alloca, 0, one);
    Some(Rewrite::Changed)
}

/// A slot that is filled once from a constant, and otherwise only read, is that constant.
pub fn copy_of_constant(combiner: &mut Combiner<'_, '_>, alloca: Inst) -> Option<Rewrite> {
    let (function, cx, Detail::Alloca(_, align)) = (combiner.function(), combiner.cx, combiner[alloca].detail) else {
        return None;
    };
    let mut copy = None;
    let all = users(function, alloca, |user, index| match (plain_intrinsic(function, user), function.call(user)) {
        (Some(Intrinsic::Memcpy | Intrinsic::Memmove), _) if index == 0 => {
            function.operand(user, 0) == alloca && copy.replace(user).is_none()
        }
        (Some(intrinsic), _) => intrinsic != Intrinsic::Memset,
        (None, Some(call)) => index < call.args.len() && call.has_param_attr(index, AttrKind::ByVal),
        _ => function[user].opcode == Opcode::Load && function.is_simple_access(user),
    })?;
    let copy = copy?;
    let source: Value = Some(function.operand(copy, 1))
        .filter(|&source| source.is_const() && function.type_of(source) == function[alloca].ty)?;
    let global = cx.global(cx.as_global(function.underlying_object(source).as_const()?)?);
    if !global.as_variable()?.constant
        || !function.is_dereferenceable(source, function.object_size(alloca.into())?, align)
    {
        return None;
    }
    let is_marker =
        |user: &Inst| matches!(function.intrinsic(*user), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd));
    let markers: Users = all.into_iter().filter(is_marker).collect();
    markers.into_iter().chain([copy]).for_each(|inst| combiner.erase(inst));
    Some(Rewrite::Replace(source))
}
