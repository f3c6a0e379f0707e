//! Folds of `alloca`: a constant count becomes an array type, and a copy of a constant that is only read becomes that
//! constant.

use sloyd_analysis::{Dereferenceability, Effects, Pointers, points_to_constant_memory};
use sloyd_ir::{Align, AttrKind, Detail, Flags, Function, GlobalId, Inst, Intrinsic, Opcode, Type, Value};

use super::store::erase;
use super::unobserved::{Users, keeps_no_copy, plain_intrinsic, users};
use crate::combiner::{Combiner, Rewrite};

/// A constant count becomes part of the type, and another is as wide as an index.
pub fn count(combiner: &mut Combiner<'_, '_>, alloca: Inst) -> Option<Rewrite> {
    let (cx, count, Detail::Alloca(ty, align)) = (combiner.cx, combiner.operand(alloca, 0), combiner[alloca].detail)
    else {
        return None;
    };
    let one = cx.int_of(Type::I32, 1);
    if !count.is_const() {
        let index = cx.index_type(combiner[alloca].ty).filter(|&index| index != combiner.type_of(count))?;
        let resized = combiner.build_resize(count, index, false);
        combiner.set_operand(alloca, 0, resized);
        return Some(Rewrite::Changed);
    }
    if count == one || cx.alloc_size(ty)?.scalable || ty == Type::X86_AMX {
        return None;
    }
    let count = combiner.function().as_u64(count)?;
    combiner.set_detail(alloca, Detail::Alloca(if count == 1 { ty } else { cx.array_type(ty, count) }, align));
    combiner.set_operand(alloca, 0, one);
    Some(Rewrite::Changed)
}

/// The one copy that fills a slot that is otherwise only read, and all the slot's users.
fn only_copy(function: Function<'_>, alloca: Inst) -> Option<(Inst, Users)> {
    let mut copy = None;
    let all = users(function, alloca, |user, index| match (plain_intrinsic(function, user), function.call(user)) {
        (Some(Intrinsic::Memcpy | Intrinsic::Memmove), _) if index == 0 => {
            let target = function.operand(user, 0);
            function.without_cast(target).unwrap_or(target) == alloca && copy.replace(user).is_none()
        }
        (Some(intrinsic), _) => intrinsic != Intrinsic::Memset,
        (None, Some(call)) if index < call.args.len() && !call.has_param_attr(index, AttrKind::InAlloca) => {
            let only_reads = !function.may_write_memory(user) || call.has_param_attr(index, AttrKind::ReadOnly);
            call.has_param_attr(index, AttrKind::ByVal) || only_reads && keeps_no_copy(function, &call, index)
        }
        _ if matches!(function[user].opcode, Opcode::Phi | Opcode::Select) => true,
        _ => function[user].opcode == Opcode::Load && function.is_simple_access(user),
    })?;
    Some((copy?, all))
}

/// The variable, defined here for good, whose alignment can be raised so that `pointer` has `align`.
fn realignable(function: Function<'_>, pointer: Value, align: Align) -> Option<GlobalId> {
    let displaced = function.displaced(pointer);
    let id = function.cx.as_global(displaced.base.as_const()?)?;
    let global = function.cx.global(id);
    let is_own = global.linkage.is_local() && global.section.is_none() && global.as_variable().is_some();
    if is_own && align.at_offset(displaced.offset as u64) == align { Some(id) } else { None }
}

/// A slot that is filled once from constant memory, and otherwise only read, is that memory.
pub fn copy_of_constant(combiner: &mut Combiner<'_, '_>, alloca: Inst) -> Option<Rewrite> {
    let (function, Detail::Alloca(_, align)) = (combiner.function(), combiner[alloca].detail) else { return None };
    let (copy, all) = only_copy(function, alloca)?;
    if function[alloca].flags.contains(Flags::INALLOCA) {
        return None;
    }
    let source = Some(function.operand(copy, 1)).filter(|&source| source.as_inst().is_none())?;
    let source = function.without_cast(source).unwrap_or(source);
    let size = function.object_size(alloca.into())?;
    let from = function.displaced(source);
    let is_large_enough = function.is_dereferenceable(source, size, Align::ONE)
        || u64::try_from(from.offset)
            .is_ok_and(|offset| function.dereferenceable(from.base).certain_bytes().saturating_sub(offset) >= size);
    if !points_to_constant_memory(function, source) || !is_large_enough {
        return None;
    }
    let realigned =
        if function.known_align(source) < align { Some(realignable(function, source, align)?) } else { None };
    let is_marker =
        |user: &Inst| matches!(function.intrinsic(*user), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd));
    let (gone, kept): (Users, Users) = all.into_iter().partition(|user| is_marker(user) || *user == copy);
    let ty = function.type_of(source);
    if ty != function[alloca].ty && !kept.iter().all(|&user| can_change_space(function, user, alloca, &kept)) {
        return None;
    }
    if let Some(id) = realigned {
        combiner.raise_global_align(id, align);
    }
    for inst in gone {
        combiner.erase(inst);
    }
    if ty == combiner[alloca].ty {
        return Some(Rewrite::Replace(source));
    }
    combiner.replace_uses_if(alloca, source, |_, _| true);
    for user in kept {
        change_space(combiner, user, ty);
    }
    Some(erase(combiner, alloca))
}

fn can_change_space(function: Function<'_>, user: Inst, alloca: Inst, all: &[Inst]) -> bool {
    let is_inside = |value: &Value| value.as_inst().is_some_and(|inst| inst == alloca || all.contains(&inst));
    match function[user].opcode {
        Opcode::Load | Opcode::GetElementPtr => true,
        Opcode::Phi => function.operands(user).iter().all(is_inside),
        Opcode::Select => function.operands(user)[1..].iter().all(is_inside),
        _ => plain_intrinsic(function, user).is_some(),
    }
}

/// Makes an instruction agree with pointer operands that now have the type `ty`.
fn change_space(combiner: &mut Combiner<'_, '_>, user: Inst, ty: Type) {
    if let Some(intrinsic) = combiner.function().intrinsic(user) {
        let cx = combiner.cx;
        let operands = combiner.operands(user);
        let params = [combiner.type_of(operands[0]), ty, combiner.type_of(operands[2]), Type::I1];
        let callee = combiner.declare_intrinsic(intrinsic, Type::VOID, &params);
        combiner.update_call(user, |info| {
            info.function_type = cx.global(callee).value_type;
            info.attrs.set_param(1, cx.without_attr(info.attrs.param(1), AttrKind::NonNull));
        });
        combiner.set_operand(user, 4, cx.address_of(callee));
    } else if combiner[user].opcode != Opcode::Load {
        combiner.set_type(user, ty);
    }
}
