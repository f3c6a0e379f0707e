//! Letting one instruction stand for a later one that computes the same.
//!
//! It keeps only the flags, attributes and metadata that hold for both.

use sloyd_analysis::{Inspect, Range, common_access_tag};
use sloyd_ir::{Attr, AttrKind, AttrSet, Context, Editor, Flags, Function, Inst, Md, MdKind, Opcode};

/// Whether an attribute of an argument or a result only promises something, so that it may be dropped.
pub fn is_promise(attr: &Attr) -> bool {
    use AttrKind::*;
    matches!(
        attr.kind(),
        Some(NonNull | NoUndef | Align | Dereferenceable | DereferenceableOrNull | Range | NoFPClass | NoAlias)
    )
}

/// Removes the flags, attributes and metadata by which an instruction promises something of its operands.
pub fn drop_poison_annotations(editor: &mut Editor<'_>, inst: Inst) {
    editor.set_flags(inst, editor[inst].flags - Flags::POISON);
    if editor[inst].opcode == Opcode::Call {
        let cx = editor.cx;
        editor.update_call(inst, |info| {
            info.attrs.result = AttrSet::default();
            for index in 0..info.attrs.params().len() {
                let kept = cx.retain_attrs(info.attrs.param(index), |attr| attr.kind() == Some(AttrKind::ImmArg));
                info.attrs.set_param(index, kept);
            }
        });
        editor.retain_attachments(inst, |kind| kind != MdKind::RANGE);
    }
}

/// Whether two calls pass their arguments and results in the same way. Other instructions always do.
pub fn may_replace_call(function: Function<'_>, kept: Inst, gone: Inst) -> bool {
    let Some((a, b)) = function.call(kept).zip(function.call(gone)) else { return true };
    let passing = |set: AttrSet| function.cx.retain_attrs(set, |attr| !is_promise(attr));
    let first = &a.info.attrs;
    let second = &b.info.attrs;
    first == second
        || first.function == second.function
            && passing(first.result) == passing(second.result)
            && (0..a.args.len()).all(|index| {
                passing(first.param(index)) == passing(second.param(index))
                    && (first.param(index) == second.param(index) || !a.has_param_attr(index, AttrKind::ByVal))
            })
}

/// The attachments that are true of an instruction that runs in place of whichever of these would have.
pub fn shared_attachments(function: Function<'_>, insts: &[Inst]) -> Vec<(MdKind, Md)> {
    let shared = |(kind, first): (MdKind, Md)| {
        let join = |so_far: Md, &inst: &Inst| match function.attachment(inst, kind)? {
            node if kind == MdKind::TBAA => common_access_tag(function.cx, so_far, node),
            node if node == so_far => Some(node),
            node => weaker(function.cx, kind, [so_far, node]),
        };
        Some((kind, insts[1..].iter().try_fold(first, join)?))
    };
    function.attachments(insts[0]).filter_map(shared).collect()
}

fn common(cx: &Context, kept: AttrSet, gone: AttrSet) -> AttrSet {
    cx.retain_attrs(kept, |attr| cx.attrs(gone).contains(attr))
}

/// Drops what `kept` promises and `gone` does not, since that could make poison of what `gone` gave soundly.
pub fn intersect_flags_and_metadata(editor: &mut Editor<'_>, kept: Inst, gone: Inst) {
    let cx = editor.cx;
    if editor[kept].opcode != sloyd_ir::Opcode::Load {
        editor.set_flags(kept, editor[kept].flags & editor[gone].flags);
    }
    if let Some(other) = editor.function().call(gone).map(|call| &call.info.attrs).cloned() {
        editor.update_call(kept, |info| {
            info.attrs.result = common(cx, info.attrs.result, other.result);
            for index in 0..info.attrs.params().len() {
                info.attrs.set_param(index, common(cx, info.attrs.param(index), other.param(index)));
            }
        });
    }
    // With `!noundef`, a broken promise is not poison but undefined behaviour, which has then already happened.
    let is_binding = editor.attachment(kept, MdKind::NOUNDEF).is_some();
    let kinds = [MdKind::FPMATH, MdKind::NONTEMPORAL, MdKind::RANGE, MdKind::NONNULL, MdKind::ALIGN];
    for &kind in &kinds[..if is_binding { 2 } else { kinds.len() }] {
        let own = editor.attachment(kept, kind);
        let other = if editor[kept].ty == editor[gone].ty { editor.attachment(gone, kind) } else { None };
        if let Some(own) = own.filter(|&own| Some(own) != other) {
            editor.set_attachment(
                kept,
                kind,
                other.and_then(|other| weaker(cx, kind, [own, other])).unwrap_or(Md::NULL),
            );
        }
    }
}

/// An attachment that is true wherever one of these two is, and still says something.
fn weaker(cx: &Context, kind: MdKind, nodes: [Md; 2]) -> Option<Md> {
    match kind {
        MdKind::RANGE => {
            let mut all: Option<Range> = None;
            for ends in nodes.into_iter().flat_map(|node| cx.md_fields(node).chunks(2)) {
                let range = Range::half_open(cx.md_int(ends[0])?, &cx.md_int(*ends.get(1)?)?);
                all = Some(match all {
                    Some(all) => all.union(&range),
                    None => range,
                });
            }
            let all = all.filter(|all| !all.is_full())?;
            let end = all.last().add(&sloyd_ir::Int::one(all.width()));
            Some(cx.tuple(&[all.first().clone(), end].map(|number| cx.int(number).into())))
        }
        // The smaller error is allowed to both.
        MdKind::FPMATH => {
            let [first, second] = nodes.map(|node| cx.as_float(cx.md_fields(node).first()?.as_const()?));
            Some(if first?.order(second?)?.is_le() { nodes[0] } else { nodes[1] })
        }
        MdKind::ALIGN | MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
            let [first, second] = nodes.map(|node| cx.md_int(*cx.md_fields(node).first()?)?.to_u64());
            Some(if first? <= second? { nodes[0] } else { nodes[1] })
        }
        _ => None,
    }
}

/// Lets `kept` stand for `gone`, which has the same key.
pub fn merge_expressions(editor: &mut Editor<'_>, kept: Inst, gone: Inst) {
    // Two routes to one address may leave the object at different places.
    let takes_another_route = editor[kept].opcode == Opcode::GetElementPtr
        && (editor[kept].detail, editor.operands(kept)) != (editor[gone].detail, editor.operands(gone))
        && editor.operands(kept)[1..]
            .iter()
            .any(|&index| editor.function().int(index).is_none_or(|index| index.is_negative()));
    crate::intersect_flags_and_metadata(editor, kept, gone);
    if takes_another_route {
        editor.set_flags(kept, Flags::empty());
    }
}
