//! The metadata on instructions that optimizations rely on.

use super::function::Seen;
use super::{Checked, require};
use crate::{Context, Function, Inst, Int, Md, MdKind, NodeKind, Opcode, Type};

#[inline]
pub(super) fn check(function: Function<'_>, inst: Inst, kind: MdKind, node: Md, seen: &mut Seen) -> Checked {
    let (cx, opcode, ty) = (function.cx, function[inst].opcode, function[inst].ty);
    let (fields, is_load) = (cx.md_fields(node), opcode == Opcode::Load);
    let is_access = || function.accessed_pointer(inst).is_some() || opcode.is_call();
    let one_number =
        || if let [only] = *fields { cx.md_int(only).filter(|number| number.width() == 64)?.to_u64() } else { None };
    let is_valid = match kind {
        MdKind::TBAA => {
            (is_access() || opcode == Opcode::VaArg) && (!seen.nodes.insert((kind, node)) || is_access_tag(cx, fields))
        }
        MdKind::ALIAS_SCOPE | MdKind::NOALIAS => {
            !seen.nodes.insert((kind, node)) || fields.iter().all(|&scope| is_alias_scope(cx, scope))
        }
        MdKind::RANGE => {
            (is_load || opcode.is_call()) && cx.scalar_width(ty).is_some_and(|width| are_ranges(cx, fields, width))
        }
        MdKind::NOALIAS_ADDRSPACE => is_access() && are_ranges(cx, fields, 32),
        MdKind::NONNULL => is_load && ty.is_ptr() && fields.is_empty(),
        MdKind::ALIGN => is_load && ty.is_ptr() && one_number().and_then(crate::Align::new).is_some(),
        MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
            (is_load || opcode == Opcode::IntToPtr) && ty.is_ptr() && one_number().is_some()
        }
        MdKind::INVARIANT_GROUP => is_load || opcode == Opcode::Store,
        MdKind::FPMATH => {
            let accuracy = if let [only] = *fields {
                only.as_const().filter(|&c| cx.const_type(c) == Type::FLOAT).and_then(|c| cx.as_float(c))
            } else {
                None
            };
            cx.scalar_type(ty).is_float()
                && accuracy
                    .is_some_and(|ulps| !(ulps.is_negative() || ulps.is_zero() || ulps.is_nan() || ulps.is_infinite()))
        }
        MdKind::PROF => is_profile(function, inst, fields),
        MdKind::ANNOTATION => {
            !fields.is_empty()
                && fields.iter().all(|&note| note.as_string().is_some() || cx.node_kind(note) == Some(NodeKind::Tuple))
        }
        MdKind::MEMPROF | MdKind::CALLSITE => opcode.is_call() && !fields.is_empty(),
        MdKind::MMRA => is_access() || opcode == Opcode::Fence,
        _ => true,
    };
    require!(
        is_valid,
        "this '!{}' is malformed, or does not apply to this instruction",
        String::from_utf8_lossy(cx.md_kind_name(kind))
    );
    Ok(())
}

/// Pairs of bounds: each neither empty nor full, in rising order, and apart from the one before.
pub(super) fn are_ranges(cx: &Context, fields: &[Md], width: u32) -> bool {
    let bounds: Option<smallvec::SmallVec<[Int; 4]>> =
        fields.iter().map(|&field| cx.md_int(field).filter(|bound| bound.width() == width)).collect();
    let Some(bounds) = bounds.filter(|bounds| !bounds.is_empty() && bounds.len().is_multiple_of(2)) else {
        return false;
    };
    // Seen from the first bound, going round once, the bounds must rise.
    let distances = bounds.iter().map(|bound| bound.sub(&bounds[0]));
    distances.is_sorted_by(|a, b| a.ult(b)) && bounds.iter().step_by(2).is_sorted_by(|a, b| a.slt(b))
}

fn is_access_tag(cx: &Context, fields: &[Md]) -> bool {
    let [base, access, offset, ref rest @ ..] = *fields else { return false };
    let is_sized_form = cx.md_fields(access).first().is_some_and(|parent| parent.node_index().is_some());
    let is_scalar = || match *cx.md_fields(access) {
        [name, parent] | [name, parent, _] => name.as_string().is_some() && parent.node_index().is_some(),
        _ => false,
    };
    base.node_index().is_some()
        && cx.md_int(offset).is_some()
        && rest.len() <= 1 + usize::from(is_sized_form)
        && (is_sized_form || is_scalar())
}

fn is_alias_scope(cx: &Context, scope: Md) -> bool {
    let has_identity =
        |node: Md| cx.md_fields(node).first().is_some_and(|&first| first == node || first.as_string().is_some());
    match *cx.md_fields(scope) {
        [_, domain] | [_, domain, _] => has_identity(scope) && has_identity(domain) && cx.md_fields(domain).len() <= 2,
        _ => false,
    }
}

fn is_profile(function: Function<'_>, inst: Inst, fields: &[Md]) -> bool {
    let cx = function.cx;
    let Some((name, rest)) = fields.split_first().and_then(|(&name, rest)| Some((cx.md_string(name)?, rest))) else {
        return false;
    };
    if name != b"branch_weights" {
        return matches!(name, b"VP" | b"unknown");
    }
    let weights = &rest[usize::from(rest.first().is_some_and(|&origin| cx.md_string(origin) == Some(b"expected")))..];
    let count_fits = match function[inst].opcode {
        Opcode::Invoke => matches!(weights.len(), 1 | 2),
        Opcode::Call => weights.len() == 1,
        Opcode::Select => weights.len() == 2,
        Opcode::Br | Opcode::Switch | Opcode::IndirectBr | Opcode::CallBr => {
            weights.len() == function.successors(function.block_of(inst)).count()
        }
        _ => false,
    };
    count_fits && weights.iter().all(|&weight| cx.md_int(weight).is_some())
}
