//! Running an instruction where it did not run before, or once in place of several.

use sloyd_analysis::{Effects, Pointers};
use sloyd_ir::{Access, AttrKind, Detail, Editor, Function, Inst, Intrinsic, Md, MdKind, Opcode, Position};

/// Whether an instruction is harmless wherever its operands are available. A load may then give something else.
pub(crate) fn may_speculate(function: Function<'_>, inst: Inst) -> bool {
    if function[inst].opcode != Opcode::Load {
        return function.is_speculatable(inst);
    }
    let is_watched = [AttrKind::SanitizeAddress, AttrKind::SanitizeHWAddress, AttrKind::SanitizeThread]
        .into_iter()
        .any(|kind| function.has_attr(kind));
    let bytes = function.cx.store_size(function[inst].ty).and_then(|size| size.fixed());
    let is_safe =
        |(bytes, access): (u64, Access)| function.is_dereferenceable(function.operand(inst, 0), bytes, access.align);
    function.is_unordered(inst) && !is_watched && bytes.zip(function.access(inst)).is_some_and(is_safe)
}

/// Drops what was promised of an instruction only where it stood, and would be undefined to break.
pub(crate) fn drop_binding_promises(editor: &mut Editor<'_>, inst: Inst) {
    let only_poisons = [MdKind::RANGE, MdKind::NONNULL, MdKind::ALIGN, MdKind::ANNOTATION, MdKind::FPMATH];
    editor.retain_attachments(inst, |kind| only_poisons.contains(&kind));
}

/// Moves an instruction that [may be speculated](may_speculate) to just before another.
pub(crate) fn speculate(editor: &mut Editor<'_>, inst: Inst, before: Inst) {
    editor.move_inst(inst, Position::Before(before));
    editor.set_location(inst, editor.location(before));
    drop_binding_promises(editor, inst);
}

/// About how many simple machine instructions it takes.
pub(crate) fn cost(function: Function<'_>, inst: Inst) -> u32 {
    use Opcode::*;
    match function[inst].opcode {
        Phi | BitCast | PtrToInt | IntToPtr | Freeze | ExtractValue => 0,
        Trunc => function[inst].ty.int_width().is_none_or(|width| !function.cx.layout().is_native_width(width)).into(),
        GetElementPtr => function.operands(inst)[1..].iter().any(|index| !index.is_const()).into(),
        UDiv | SDiv | URem | SRem | FDiv | FRem => 4,
        Call if function.intrinsic(inst).is_some_and(is_marker) => 0,
        _ => 1,
    }
}

/// Whether an intrinsic only tells the optimizer something, and becomes no code.
pub(crate) fn is_marker(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        Assume
            | LifetimeStart
            | LifetimeEnd
            | InvariantStart
            | InvariantEnd
            | ExperimentalNoaliasScopeDecl
            | Sideeffect
            | Pseudoprobe
            | Expect
            | IsConstant
            | Objectsize
            | LaunderInvariantGroup
            | StripInvariantGroup
            | Annotation
            | VarAnnotation
            | PtrAnnotation
            | Donothing
    )
}

/// Whether two instructions do the same to their operands, so that one could run for both.
pub(crate) fn are_same_operation(function: Function<'_>, a: Inst, b: Inst) -> bool {
    let without_align = |inst: Inst| match function[inst].detail {
        Detail::Access(access) => Detail::Access(Access { align: sloyd_ir::Align::ONE, ..access }),
        detail => detail,
    };
    let types = |inst| function.operands(inst).iter().map(|&operand| function.type_of(operand));
    let must_stay_apart = |call: sloyd_ir::Call<'_>| {
        call.has_attr(AttrKind::NoMerge)
            || call.has_attr(AttrKind::Convergent)
            || call.returns_twice()
            || call.info.tail == sloyd_ir::TailKind::MustTail
    };
    let fixed = sloyd_ir::Flags::VOLATILE | sloyd_ir::Flags::WEAK;
    (function[a].opcode, function[a].ty, function[a].flags & fixed)
        == (function[b].opcode, function[b].ty, function[b].flags & fixed)
        && without_align(a) == without_align(b)
        && types(a).eq(types(b))
        && !function[a].opcode.is_pad()
        && !function.changes_stack(a)
        && !function.cx.is_token_like(function[a].ty)
        && ![a, b].into_iter().any(|inst| function.call(inst).is_some_and(must_stay_apart))
}

/// Makes the first of these [like instructions](are_same_operation) fit to run in place of any of them.
pub(crate) fn stand_for_all(editor: &mut Editor<'_>, insts: &[Inst]) {
    let (kept, shared) = (insts[0], sloyd_combine::shared_attachments(editor.function(), insts));
    editor.retain_attachments(kept, |_| false);
    shared.into_iter().for_each(|(kind, node)| editor.set_attachment(kept, kind, node));
    for &other in &insts[1..] {
        editor.set_flags(kept, editor[kept].flags & editor[other].flags);
        if let (Detail::Access(own), Some(theirs)) = (editor[kept].detail, editor.access(other)) {
            editor.set_detail(kept, Detail::Access(Access { align: own.align.min(theirs.align), ..own }));
        }
        if editor.location(kept) != editor.location(other) {
            editor.set_location(kept, without_line(editor.cx, editor.location(kept)));
        }
    }
}

/// A location in the same scope that is on no line of the source.
pub(crate) fn without_line(cx: &sloyd_ir::Context, location: Md) -> Md {
    let Some(node) = cx.node(location) else { return location };
    let fields = [Md::NULL, Md::NULL, node.get("scope"), node.get("inlinedAt")];
    cx.add_node(sloyd_ir::Node::new(sloyd_ir::NodeKind::Location, false, &fields))
}
