//! Attributes: where they stand, what types they go with, and which exclude each other.

use super::{Checked, require};
use crate::AttrKind::{self, *};
use crate::{Attr, AttrList, AttrPlaces, AttrSet, Context, FunctionType, MemoryKind, Type};

const EXCLUSIVE_ON_VALUES: &[&[AttrKind]] = &[
    &[ByVal, InAlloca, Preallocated, Nest, ByRef, StructRet],
    &[ByVal, InAlloca, Preallocated, Nest, ByRef, InReg],
    &[InAlloca, ReadOnly],
    &[StructRet, Returned],
    &[ZExt, SExt, NoExt],
    &[ReadNone, ReadOnly, WriteOnly],
    &[Writable, ReadNone, ReadOnly],
];

const EXCLUSIVE_ON_FUNCTIONS: &[&[AttrKind]] = &[
    &[NoInline, AlwaysInline],
    &[OptNone, OptSize, OptDebug],
    &[OptNone, MinSize, OptDebug],
    &[SanitizeRealtime, SanitizeRealtimeBlocking],
];

const ON_ONE_PARAMETER: [AttrKind; 6] = [Nest, Returned, StructRet, SwiftSelf, SwiftAsync, SwiftError];

const BOOLEAN: &[&str] = &["", "true", "false"];
const DENORMAL_MODES: [&[u8]; 5] = [b"", b"ieee", b"preserve-sign", b"positive-zero", b"dynamic"];

/// The values that a string attribute may have, where they are few.
fn choices(key: &[u8]) -> Option<&'static [&'static str]> {
    Some(match key {
        b"less-precise-fpmad"
        | b"no-infs-fp-math"
        | b"no-inline-line-tables"
        | b"no-jump-tables"
        | b"no-nans-fp-math" => BOOLEAN,
        b"no-signed-zeros-fp-math" | b"profile-sample-accurate" | b"use-sample-profile" => BOOLEAN,
        b"branch-target-enforcement" | b"branch-protection-pauth-lr" | b"guarded-control-stack" => BOOLEAN,
        b"frame-pointer" => &["all", "non-leaf", "non-leaf-no-reserve", "none", "reserved"],
        b"sign-return-address" => &["none", "all", "non-leaf"],
        b"sign-return-address-key" => &["a_key", "b_key"],
        _ => return None,
    })
}

fn exclusive(cx: &Context, set: AttrSet, groups: &[&[AttrKind]]) -> Checked {
    for group in groups.iter().filter(|_| cx.attrs(set).len() > 1) {
        let mut present = group.iter().filter(|&&kind| cx.has_attr(set, kind));
        if let (Some(first), Some(second)) = (present.next(), present.next()) {
            require!(false, "the attributes '{first}' and '{second}' exclude each other");
        }
    }
    Ok(())
}

pub(super) fn check_value(cx: &Context, set: AttrSet, ty: Type, place: AttrPlaces) -> Checked {
    for attr in cx.attrs(set) {
        let Some(kind) = attr.kind() else { continue };
        require!(kind.places().contains(place), "the attribute '{kind}' does not apply here");
        require!(cx.attr_fits_type(attr, ty), "the attribute '{kind}' does not apply to this type");
        if let &Attr::Type(ByVal | ByRef | InAlloca | Preallocated, pointee) = attr {
            require!(
                cx.alloc_size(pointee).is_some_and(|size| size.min < 1 << 32),
                "'{kind}' needs a type of known size, below 4 GiB"
            );
        }
        require!(
            !cx.has_attr(set, ImmArg) || matches!(kind, ImmArg | Range),
            "'immarg' goes with no attribute but 'range'"
        );
    }
    exclusive(cx, set, EXCLUSIVE_ON_VALUES)
}

/// The attributes of a function or call of this type. Those of variable arguments are the caller's to check.
pub(super) fn check_list(cx: &Context, attrs: &AttrList, signature: &FunctionType) -> Checked {
    check_value(cx, attrs.result, signature.result, AttrPlaces::RETURN)?;
    let writes_arguments = cx.memory_attr(attrs.function).at(MemoryKind::Arguments).writes();
    for (index, (&set, &ty)) in
        attrs.params().iter().zip(&signature.params).enumerate().filter(|(_, (set, _))| !set.is_empty())
    {
        check_value(cx, set, ty, AttrPlaces::PARAM)?;
        for kind in ON_ONE_PARAMETER.into_iter().filter(|&kind| cx.has_attr(set, kind)) {
            require!(
                !attrs.params()[index + 1..].iter().any(|&later| cx.has_attr(later, kind)),
                "only one parameter can be '{kind}'"
            );
        }
        let is_returnable =
            || ty == signature.result || ty.is_vector() && cx.primitive_bits(ty) == cx.primitive_bits(signature.result);
        require!(!cx.has_attr(set, Returned) || is_returnable(), "a 'returned' parameter must have the result's type");
        require!(!cx.has_attr(set, StructRet) || index < 2, "'sret' must be on the first or second parameter");
        require!(
            !cx.has_attr(set, InAlloca) || index + 1 == signature.params.len(),
            "'inalloca' must be on the last parameter"
        );
        require!(
            !cx.has_attr(set, Writable) || writes_arguments,
            "'writable' needs a function that may write through its arguments"
        );
    }
    exclusive(cx, attrs.function, EXCLUSIVE_ON_FUNCTIONS)?;
    cx.attrs(attrs.function).iter().try_for_each(|attr| function_attribute(cx, attr, attrs.function, signature))
}

fn function_attribute(cx: &Context, attr: &Attr, set: AttrSet, signature: &FunctionType) -> Checked {
    if let Some(kind) = attr.kind() {
        require!(kind.places().contains(AttrPlaces::FUNCTION), "the attribute '{kind}' does not apply to functions");
    }
    match *attr {
        Attr::Flag(OptNone) => require!(cx.has_attr(set, NoInline), "'optnone' needs 'noinline'"),
        Attr::Int(AllocSize, bits) => {
            let is_int = |index: u32| signature.params.get(index as usize).is_some_and(|ty| ty.is_int());
            let (size, count) = Attr::unpair(bits);
            require!(is_int(size) && (count == u32::MAX || is_int(count)), "'allocsize' must name integer parameters");
        }
        Attr::Int(AllocKind, bits) => {
            use crate::AllocKind as Kind;
            let (kind, actions) = (Kind::from_bits_truncate(bits as u8), Kind::ALLOC | Kind::REALLOC | Kind::FREE);
            require!(
                (kind & actions).bits().is_power_of_two(),
                "'allockind' needs exactly one of alloc, realloc and free"
            );
            require!(kind == Kind::FREE || !kind.contains(Kind::FREE), "'allockind(\"free\")' takes no modifier");
            require!(
                !kind.contains(Kind::ZEROED | Kind::UNINITIALIZED),
                "memory cannot be both zeroed and uninitialized"
            );
        }
        Attr::Int(VScaleRange, bits) => {
            let (low, high) = Attr::unpair(bits);
            require!(
                low.is_power_of_two() && (high == 0 || high.is_power_of_two() && low <= high),
                "'vscale_range' needs rising powers of two"
            );
        }
        Attr::String(key, value) => {
            let text = cx.bytes(value);
            let is_valid = match cx.bytes(key) {
                b"patchable-function-prefix" | b"patchable-function-entry" | b"warn-stack-size" => {
                    cx.text(value).parse::<u32>().is_ok()
                }
                b"denormal-fp-math" | b"denormal-fp-math-f32" => {
                    text.splitn(2, |&byte| byte == b',').all(|mode| DENORMAL_MODES.contains(&mode))
                }
                b"alloc-variant-zeroed" | b"patchable-function-entry-section" => !text.is_empty(),
                key => choices(key).is_none_or(|choices| choices.iter().any(|choice| choice.as_bytes() == text)),
            };
            require!(is_valid, "\"{}\" is no value for the attribute \"{}\"", cx.text(value), cx.text(key));
        }
        _ => {}
    }
    Ok(())
}
