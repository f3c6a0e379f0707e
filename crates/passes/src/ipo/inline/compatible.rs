//! Whether a callee's code means the same inside its caller, and what the caller must then take over from it.

use sloyd_analysis::Heap;
use sloyd_ir::{Attr, AttrKind, Context, Function, FunctionHeader, Inst, Opcode, TailKind};

/// Both must have each of these, or neither.
#[rustfmt::skip]
const ALIKE: [AttrKind; 11] = {
    use AttrKind::*;
    [
        SanitizeAddress, SanitizeHWAddress, SanitizeMemTag, SanitizeMemory, SanitizeThread, SanitizeType,
        SanitizeNumericalStability, SanitizeAllocToken, SafeStack, ShadowCallStack, NoProfile,
    ]
};

/// A caller gets each of these that its callee has.
const CATCHING: [AttrKind; 3] =
    [AttrKind::NullPointerIsValid, AttrKind::NoImplicitFloat, AttrKind::SpeculativeLoadHardening];
const CATCHING_KEYS: [&str; 4] = ["no-jump-tables", "probe-stack", "stack-probe-size", "split-stack"];
/// A caller keeps each of these only if its callee has it too.
const FRAGILE_KEYS: [&str; 6] = [
    "no-infs-fp-math",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "unsafe-fp-math",
    "approx-func-fp-math",
    "less-precise-fpmad",
];
/// From the weakest to the strongest.
const PROTECTORS: [AttrKind; 3] = [AttrKind::StackProtect, AttrKind::StackProtectStrong, AttrKind::StackProtectReq];

/// What holds even for `alwaysinline`.
pub fn may_inline(caller: Function<'_>, header: &FunctionHeader, inst: Inst, callee: Function<'_>) -> bool {
    let (Some(call), own) = (caller.call(inst), callee.header()) else { return false };
    let is_special = |index| {
        [AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftError]
            .into_iter()
            .any(|kind| call.has_param_attr(index, kind))
    };
    let is_on_stack = |index: usize| {
        caller.type_of(call.args[index]).address_space() == Some(caller.cx.layout().alloca_address_space)
    };
    let unwinds_to_funclet = caller
        .unwind_target(inst)
        .and_then(|pad| caller.first_non_phi(pad))
        .is_some_and(|pad| caller[pad].opcode != Opcode::LandingPad);
    caller[inst].opcode != Opcode::CallBr
        && call.info.bundles.is_empty()
        && call.info.tail != TailKind::MustTail
        && call.info.convention == own.convention
        && !unwinds_to_funclet
        && !(0..call.args.len())
            .any(|index| is_special(index) || call.has_param_attr(index, AttrKind::ByVal) && !is_on_stack(index))
        && header.personality.zip(own.personality).is_none_or(|(a, b)| a == b)
        && header.gc.zip(own.gc).is_none_or(|(a, b)| a == b)
        && caller.has_attr(AttrKind::StrictFP) == callee.has_attr(AttrKind::StrictFP)
        && !callee.is_interposable()
        && share_modes(caller, callee)
}

/// The starts of the attributes that set modes of the processor, such as streaming or the treatment of NaNs.
const MODE_KEYS: [&str; 4] = ["aarch64_", "amdgpu-ieee", "amdgpu-dx10-clamp", "cmse_nonsecure_entry"];
/// With these, a function's own prologue enters the mode.
const ENTERING_KEYS: [&str; 2] = ["aarch64_new_", "aarch64_pstate_sm_body"];

fn share_modes(caller: Function<'_>, callee: Function<'_>) -> bool {
    let (cx, [outer, inner]) = (caller.cx, [caller, callee].map(|function| function.header().attrs.function));
    let starting = |set, starts: &'static [&str]| {
        let has_start = move |key| starts.iter().any(|start| cx.bytes(key).starts_with(start.as_bytes()));
        cx.attrs(set).iter().filter(move |attr| matches!(**attr, Attr::String(key, _) if has_start(key)))
    };
    starting(inner, &ENTERING_KEYS).next().is_none()
        && (outer == inner || starting(outer, &MODE_KEYS).eq(starting(inner, &MODE_KEYS)))
}

/// What holds where the choice is the inliner's.
pub fn may_inline_freely(caller: Function<'_>, inst: Inst, callee: Function<'_>) -> bool {
    let (cx, [outer, inner]) = (caller.cx, [caller, callee].map(|function| function.header().attrs.function));
    let is_same = |key: &str| cx.string_attr(outer, key) == cx.string_attr(inner, key);
    let features = |set| {
        cx.string_attr(set, "target-features")
            .unwrap_or_default()
            .split(|&byte| byte == b',')
            .filter(|feature| !feature.is_empty())
    };
    let has_features = || {
        let all_have = |needed: &[u8], set| features(set).any(|feature| feature == needed);
        // What the caller turns off may be on by default in the callee. Two of ARM's features are not abilities.
        let restricts =
            |feature: &&[u8]| feature.starts_with(b"-") || [&b"+thumb-mode"[..], b"+execute-only"].contains(feature);
        is_same("target-features")
            || features(inner).all(|needed| all_have(needed, outer))
                && features(outer).filter(restricts).all(|limit| all_have(limit, inner))
                && !passes_vectors(callee)
    };
    let keeps_builtins = |attr: &Attr| {
        !matches!(*attr, Attr::String(key, _) if cx.bytes(key).starts_with(b"no-builtin"))
            || cx.attrs(outer).contains(attr)
    };
    caller.call(inst).is_some_and(|call| !call.has_attr(AttrKind::NoInline))
        // Were only one of an allocation and its release inlined, the other could be removed alone.
&& !caller.is_heap_operation(inst)
&& !caller.has_attr(AttrKind::OptNone)
        && !callee.has_attr(AttrKind::OptNone)
        && (outer == inner
            || ALIKE.into_iter().all(|kind| cx.has_attr(outer, kind) == cx.has_attr(inner, kind))
                && ["target-cpu", "denormal-fp-math", "denormal-fp-math-f32", "use-soft-float", "sign-return-address"]
                    .into_iter()
                    .all(is_same)
                && has_features()
                && cx.attrs(inner).iter().all(keeps_builtins))
}

/// More features in the caller would change the registers in which the callee's own calls pass vectors.
fn passes_vectors(function: Function<'_>) -> bool {
    let is_wide = |ty: sloyd_ir::Type| !ty.is_primitive();
    function.all_insts().any(|inst| {
        function.call(inst).is_some_and(|call| {
            call.intrinsic().is_none()
                && (is_wide(function[inst].ty) || call.args.iter().any(|&arg| is_wide(function.type_of(arg))))
        })
    })
}

pub fn merge_headers(cx: &Context, caller: &mut FunctionHeader, callee: &FunctionHeader) {
    (caller.personality, caller.gc) = (caller.personality.or(callee.personality), caller.gc.or(callee.gc));
    let (mut set, inner) = (caller.attrs.function, callee.attrs.function);
    if set == inner {
        return;
    }
    let string = |key: &str, value: &[u8]| Attr::String(cx.symbol(key), cx.symbol(value));
    for kind in CATCHING.into_iter().filter(|&kind| cx.has_attr(inner, kind)) {
        set = cx.with_attr(set, Attr::Flag(kind));
    }
    for key in CATCHING_KEYS {
        if let (Some(value), None | Some(b"false")) = (cx.string_attr(inner, key), cx.string_attr(set, key)) {
            set = cx.with_attr(set, string(key, value));
        }
    }
    for key in FRAGILE_KEYS.into_iter().filter(|key| cx.string_attr(inner, key) != Some(b"true")) {
        if cx.string_attr(set, key) == Some(b"true") {
            set = cx.with_attr(set, string(key, b"false"));
        }
    }
    let protector = |set| PROTECTORS.iter().rposition(|&kind| cx.has_attr(set, kind));
    if let Some((own, stronger)) = protector(set).zip(protector(inner)).filter(|(own, theirs)| own < theirs) {
        set = cx.with_attr(cx.without_attr(set, PROTECTORS[own]), Attr::Flag(PROTECTORS[stronger]));
    }
    const WIDTH: &str = "min-legal-vector-width";
    let width = |set| str::from_utf8(cx.string_attr(set, WIDTH)?).ok()?.parse::<u32>().ok();
    match (width(set), width(inner)) {
        (Some(own), Some(wider)) if own < wider => set = cx.with_attr(set, string(WIDTH, wider.to_string().as_bytes())),
        (Some(_), None) => {
            set =
                cx.retain_attrs(set, |attr| !matches!(*attr, Attr::String(key, _) if cx.bytes(key) == WIDTH.as_bytes()))
        }
        _ => {}
    }
    // A loop of the callee may be meant never to end.
    if !cx.has_attr(inner, AttrKind::MustProgress) && !cx.has_attr(inner, AttrKind::WillReturn) {
        set = cx.without_attr(set, AttrKind::MustProgress);
    }
    caller.attrs.function = set;
}
