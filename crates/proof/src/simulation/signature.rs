//! What the two functions say of themselves must be the same, or be less in the target.

use sloyd_ir::{Attr, AttrKind, AttrSet, Context};

use super::{Proof, fail};
use crate::machine::{Subject, World, added_promise};
use crate::term::Digest;

/// Attributes that restrict nothing that a function does, or whose promises are checked where it returns.
#[rustfmt::skip]
const HARMLESS: [AttrKind; 10] = {
    use AttrKind::*;
    [AlwaysInline, Cold, Hot, InlineHint, MinSize, NoInline, OptSize, UWTable, OptNone, NoBuiltin]
};

#[rustfmt::skip]
const OF_RESULT: [AttrKind; 5] = [AttrKind::NoUndef, AttrKind::NonNull, AttrKind::Align, AttrKind::Range, AttrKind::NoFPClass];

pub fn compare(source: &Subject<'_>, target: &Subject<'_>) -> Proof {
    let [from, to] = [source.function.cx, target.function.cx];
    if !crate::check::have_same_type(source.function, target.function) || from.layout().as_str() != to.layout().as_str()
    {
        return fail("functions of different types");
    }
    if from.layout().pointer(0).bits != 64 || from.layout().pointer(0).index_bits != 64 {
        return fail("a pointer of other than 64 bits");
    }
    for function in source.functions().chain([target.function]) {
        let flushes = function.cx.subnormal_modes(function.header().attrs.function) != sloyd_ir::SubnormalModes::IEEE;
        if flushes || function.null_is_valid(0) || function.has_attr(AttrKind::PresplitCoroutine) {
            return fail("a function that flushes subnormals, may access null, or is a coroutine");
        }
    }
    if let Some(promise) = added_promise((source.function, source.attrs), (target.function, target.attrs)) {
        return fail(format!("the target's {promise}"));
    }
    let parameters =
        (0..source.function.args().len()).map(|index| (source.attrs.param(index), target.attrs.param(index)));
    let places = parameters.map(|sets| (sets, &[][..])).chain([
        ((source.attrs.function, target.attrs.function), &HARMLESS[..]),
        ((source.attrs.result, target.attrs.result), &OF_RESULT[..]),
    ]);
    for ((old, new), excused) in places {
        let known = digests(from, old);
        for (attr, digest) in to.attrs(new).iter().zip(digests(to, new)) {
            if let Some(kind) = attr.kind().filter(|kind| !known.contains(&digest) && !excused.contains(kind)) {
                return fail(format!("the target's `{kind}`"));
            }
        }
    }
    if !std::ptr::eq(from, to)
        && !World::new([source.clone(), target.clone()], false, false).is_ok_and(|world| !world.changes_a_constant())
    {
        return fail("a global that differs between the modules");
    }
    Ok(())
}

fn digests(cx: &Context, set: AttrSet) -> Vec<u128> {
    let digest = |attr: &Attr| match *attr {
        Attr::Type(kind, ty) => Digest::of((kind, cx.alloc_size(ty).map(|size| size.min), cx.abi_align(ty))),
        Attr::Range(low, high) => Digest::of((cx.as_int(low), cx.as_int(high))),
        _ => Digest::of(attr),
    };
    cx.attrs(set).iter().map(digest).collect()
}
