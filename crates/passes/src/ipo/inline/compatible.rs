//! Whether a callee's code means the same inside its caller, and what the caller must then take over from it.

use sloyd_analysis::Heap;
use sloyd_ir::{Attr, AttrKind, AttrSet, Context, Function, Inst, Opcode};

use super::cost::Callee;
use super::funclets::enclosing_pad;

/// Both must have each of these, or neither.
#[rustfmt::skip]
const ALIKE: [AttrKind; 11] = {
    use AttrKind::*;
    [
        SanitizeAddress, SanitizeHWAddress, SanitizeMemTag, SanitizeMemory, SanitizeThread, SanitizeType,
        SanitizeNumericalStability, SanitizeAllocToken, SafeStack, ShadowCallStack, NoProfile,
    ]
};

const ALIKE_KEYS: [&str; 3] = ["target-cpu", "use-soft-float", "sign-return-address"];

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

/// What the function attributes of a caller and a callee say of inlining. A module has few such pairs.
#[derive(Clone, Copy)]
pub struct Pairing {
    /// Whether the callee's code can run in the caller at all.
    is_possible: bool,
    /// Whether the two are compiled alike, but perhaps for features that only the caller has.
    is_alike: bool,
    has_same_features: bool,
    /// The caller's attributes once it holds the callee's code.
    pub merged: AttrSet,
}

impl Pairing {
    pub fn new(cx: &Context, outer: AttrSet, inner: AttrSet) -> Self {
        let [outer_features, inner_features] =
            [outer, inner].map(|set| cx.string_attr(set, "target-features").unwrap_or_default());
        Self {
            is_possible: share_modes(cx, outer, inner)
                && (cx.has_attr(outer, AttrKind::StrictFP) || !cx.has_attr(inner, AttrKind::StrictFP)),
            is_alike: are_compiled_alike(cx, outer, inner) && has_features_of(outer_features, inner_features),
            has_same_features: outer_features == inner_features,
            merged: merge_attrs(cx, outer, inner),
        }
    }
}

/// What holds even for `alwaysinline`.
pub fn may_inline(caller: Function<'_>, inst: Inst, callee: Callee<'_>) -> bool {
    let Some(call) = caller.call(inst) else { return false };
    let outer = caller.header();
    let inner = callee.function.header();
    let is_copied_off_the_stack = |index: usize| {
        call.has_param_attr(index, AttrKind::ByVal)
            && caller.type_of(call.args[index]).address_space() != Some(caller.cx.layout().alloca_address_space)
    };
    callee.summary.is_inlinable
        && caller[inst].opcode != Opcode::CallBr
        && call.bundles().all(|(tag, _)| caller.cx.bytes(tag) == b"funclet")
        && call.info.convention == inner.convention
        && !(0..call.args.len()).any(is_copied_off_the_stack)
        && outer.personality.zip(inner.personality).is_none_or(|(a, b)| a == b)
        && outer.gc.zip(inner.gc).is_none_or(|(a, b)| a == b)
        && !(callee.summary.has_funclets && cannot_hold_handlers(caller, inst, callee.function))
        && callee.pairing.is_possible
        && (!caller.has_attr(AttrKind::PresplitCoroutine) || may_precede_split(callee.function))
}

/// Any other callee is inlined into a coroutine once that is split.
fn may_precede_split(callee: Function<'_>) -> bool {
    callee.all_insts().all(|inst| sloyd_transform::fits_coroutine(callee, inst))
}

/// Microsoft's runtimes have no tables for a handler inside a cleanup, nor for any funclet inside one of SEH.
fn cannot_hold_handlers(caller: Function<'_>, inst: Inst, callee: Function<'_>) -> bool {
    let Some(pad) = enclosing_pad(caller, inst) else { return false };
    let personality = caller.header().personality.and_then(|routine| caller.cx.as_global(routine));
    match personality.map(|id| caller.cx.global_name(id)) {
        Some(b"__CxxFrameHandler3") => {
            caller[pad].opcode == Opcode::CleanupPad
                && callee.all_insts().any(|inst| callee[inst].opcode == Opcode::CatchSwitch)
        }
        Some(b"__C_specific_handler" | b"_except_handler3" | b"_except_handler4") => true,
        _ => false,
    }
}

/// The starts of the attributes that set modes of the processor, such as streaming or the treatment of NaNs.
const MODE_KEYS: [&str; 4] = ["aarch64_", "amdgpu-ieee", "amdgpu-dx10-clamp", "cmse_nonsecure_entry"];
/// With these, a function's own prologue enters the mode.
const ENTERING_KEYS: [&str; 2] = ["aarch64_new_", "aarch64_pstate_sm_body"];

fn share_modes(cx: &Context, outer: AttrSet, inner: AttrSet) -> bool {
    let starting = |set, starts: &'static [&str]| {
        let has_start = move |key| starts.iter().any(|start| cx.bytes(key).starts_with(start.as_bytes()));
        cx.attrs(set).iter().filter(move |attr| matches!(**attr, Attr::String(key, _) if has_start(key)))
    };
    starting(inner, &ENTERING_KEYS).next().is_none()
        && (outer == inner || starting(outer, &MODE_KEYS).eq(starting(inner, &MODE_KEYS)))
}

/// What holds where the choice is the inliner's.
pub fn may_inline_freely(
    caller: Function<'_>,
    inst: Inst,
    Callee { function: callee, pairing, .. }: Callee<'_>,
) -> bool {
    let Some(call) = caller.call(inst) else { return false };
    pairing.is_alike
    && (pairing.has_same_features || !passes_vectors(callee))
    && !call.has_attr(AttrKind::NoInline)
    && !call.pops_arguments()
    && !callee.is_interposable()
    // Were only one of an allocation and its release inlined, the other could be removed alone.
    && !caller.is_heap_operation(inst)
}

fn are_compiled_alike(cx: &Context, outer: AttrSet, inner: AttrSet) -> bool {
    let keeps_builtins = |attr: &Attr| {
        !matches!(*attr, Attr::String(key, _) if cx.bytes(key).starts_with(b"no-builtin"))
            || cx.attrs(outer).contains(attr)
    };
    !cx.has_attr(outer, AttrKind::OptNone)
        && !cx.has_any_attr(inner, [AttrKind::OptNone, AttrKind::ReturnsTwice])
        && ALIKE.into_iter().all(|kind| cx.has_attr(outer, kind) == cx.has_attr(inner, kind))
        && cx.subnormal_modes(outer) == cx.subnormal_modes(inner)
        && ALIKE_KEYS.into_iter().all(|key| cx.string_attr(outer, key) == cx.string_attr(inner, key))
        && (cx.has_attr(outer, AttrKind::NullPointerIsValid) || !cx.has_attr(inner, AttrKind::NullPointerIsValid))
        && cx.attrs(inner).iter().all(keeps_builtins)
}

/// Each is a `target-features` list.
fn has_features_of(outer: &[u8], inner: &[u8]) -> bool {
    fn features(list: &[u8]) -> impl Iterator<Item = &[u8]> {
        list.split(|&byte| byte == b',').filter(|feature| !feature.is_empty())
    }
    let has = |list: &[u8], needed: &[u8]| features(list).any(|feature| feature == needed);
    // What the caller turns off may be on by default in the callee. Two of ARM's features are not abilities.
    let restricts =
        |feature: &&[u8]| feature.starts_with(b"-") || [&b"+thumb-mode"[..], b"+execute-only"].contains(feature);
    outer == inner
        || features(inner).all(|needed| has(outer, needed))
            && features(outer).filter(restricts).all(|limit| has(inner, limit))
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

fn merge_attrs(cx: &Context, mut set: AttrSet, inner: AttrSet) -> AttrSet {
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
    set
}
