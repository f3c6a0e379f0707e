//! Type-based alias analysis, on the struct-path tags of `!tbaa`. [`super::mod_ref`] says what a tag can show.

use sloyd_ir::{Context, Function, Inst, Md, MdKind, Opcode};

/// How far the types of `!tbaa` are followed.
const MAX_TYPE_DEPTH: usize = 64;

/// The type of which a scalar type is a kind.
fn parent_type(cx: &Context, ty: Md) -> Option<Md> {
    match *cx.md_fields(ty) {
        [name, parent] | [name, parent, _] if name.as_string().is_some() => Some(parent),
        _ => None,
    }
}

/// Whether `write`, which stores the bytes that are there already, also leaves them with a type that every later read
/// can do with. `earlier` is the load or the store that shows those bytes.
pub fn keeps_type(function: Function<'_>, earlier: Inst, write: Inst) -> bool {
    let cx = function.cx;
    if !cx.has_type_tags() {
        return true;
    }
    let known = function.attachment(earlier, MdKind::TBAA);
    let given = function.attachment(write, MdKind::TBAA);
    if function[earlier].opcode != Opcode::Load {
        return known.is_none() || known == given;
    }
    // A load without a tag can read any type, and so can one of `char`, which lies just below the root.
    let Some(&accessed) = known.and_then(|tag| cx.md_fields(tag).get(1)) else { return false };
    known == given && parent_type(cx, accessed).and_then(|parent| parent_type(cx, parent)).is_some()
}

/// A `!tbaa` for an access that stands for two: that of the nearest scalar type of which both their types are kinds.
pub fn common_access_tag(cx: &Context, a: Md, b: Md) -> Option<Md> {
    if a == b {
        return Some(a);
    }
    let parent = |ty: Md| parent_type(cx, ty);
    let kinds =
        |tag: Md| std::iter::successors(cx.md_fields(tag).get(1).copied(), move |&ty| parent(ty)).take(MAX_TYPE_DEPTH);
    // The root is no type that can be accessed.
    let common = kinds(a).find(|&ty| kinds(b).any(|other| other == ty)).filter(|&ty| parent(ty).is_some())?;
    Some(cx.tuple(&[common, common, cx.zero(sloyd_ir::Type::I64).into()]))
}

/// Two tags are compatible only if one's path of fields leads through the other's base type.
pub(super) fn types_differ(cx: &Context, a: Md, b: Md) -> bool {
    if cx.ignores_type_tags {
        return false;
    }
    /// Whether the path from one tag leads through the other's base type, and else the root that it ends in.
    fn follow(cx: &Context, from: Md, to: Md) -> Option<Result<bool, Md>> {
        let number = |md: Md| cx.as_u64(md.as_const()?);
        let (&[mut ty, _, offset, ..], &[target, _, target_offset, ..]) = (cx.md_fields(from), cx.md_fields(to)) else {
            return None;
        };
        let mut offset = number(offset)?;
        for _ in 0..MAX_TYPE_DEPTH {
            if ty == target {
                return Some(Ok(offset == number(target_offset)?));
            }
            // A type that does not start with its name is of the newer format, with sizes.
            let fields = cx.md_fields(ty).split_first().filter(|(name, _)| name.as_string().is_some())?.1;
            // Fields are in the order of their offsets. A scalar type may name its parent without one.
            let (pairs, parent) = fields.as_chunks();
            let before = pairs.partition_point(|&[_, start]| number(start).is_some_and(|start| start <= offset));
            (ty, offset) = match (pairs[..before].last(), parent) {
                (_, &[parent]) => (parent, offset),
                (Some(&[field, start]), _) => (field, offset.checked_sub(number(start)?)?),
                (None, _) => return fields.is_empty().then_some(Err(ty)),
            };
        }
        None
    }
    match (follow(cx, a, b), follow(cx, b, a)) {
        (Some(Err(one_root)), Some(Err(other_root))) => one_root == other_root,
        (Some(Ok(false)), Some(Ok(false) | Err(_))) | (Some(Err(_)), Some(Ok(false))) => true,
        _ => false,
    }
}
