//! Code motion: speculating an instruction, merging like ones, and moving one down, with the metadata and debug records
//! that must then change.

use sloyd_analysis::{Dereferenceability, Effects};
use sloyd_ir::{Access, AttrKind, Block, Detail, DomTree, Editor, Function, Inst, Md, MdKind, Opcode, Position};

/// Whether an instruction is harmless wherever its operands are available. A load may then give something else.
pub fn may_speculate(function: Function<'_>, inst: Inst) -> bool {
    if function[inst].opcode != Opcode::Load {
        return function.is_speculatable(inst);
    }

    let bytes = function.cx.store_size(function[inst].ty).and_then(|size| size.fixed());
    let is_safe =
        |(bytes, access): (u64, Access)| function.is_dereferenceable(function.operand(inst, 0), bytes, access.align);
    function.is_unordered(inst)
        && may_speculate_loads(function)
        && bytes.zip(function.access(inst)).is_some_and(is_safe)
}

/// False if a sanitizer would report a load that the program does not make.
pub fn may_speculate_loads(function: Function<'_>) -> bool {
    let sanitizers = [AttrKind::SanitizeAddress, AttrKind::SanitizeHWAddress, AttrKind::SanitizeThread];
    !sanitizers.into_iter().any(|kind| function.has_attr(kind))
}

/// Drops what was promised of an instruction only where it stood, and would be undefined to break.
pub fn drop_ub_implying_metadata(editor: &mut Editor<'_>, inst: Inst) {
    let only_poisons = [MdKind::RANGE, MdKind::NONNULL, MdKind::ALIGN, MdKind::ANNOTATION, MdKind::FPMATH];
    editor.retain_attachments(inst, |kind| only_poisons.contains(&kind));
}

/// Moves an instruction that [may be speculated](may_speculate) to just before another.
pub fn speculate(editor: &mut Editor<'_>, inst: Inst, before: Inst) {
    editor.move_inst(inst, Position::Before(before));
    editor.set_location(inst, editor.location(before));
    drop_ub_implying_metadata(editor, inst);
}

/// Whether two instructions do the same to their operands, so that one could run for both.
pub fn are_same_operation(function: Function<'_>, a: Inst, b: Inst) -> bool {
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
pub fn merge_into_first(editor: &mut Editor<'_>, insts: &[Inst]) {
    let kept = insts[0];
    let shared = crate::shared_attachments(editor.function(), insts);
    editor.retain_attachments(kept, |_| false);
    for (kind, node) in shared {
        editor.set_attachment(kept, kind, node);
    }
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
pub fn without_line(cx: &sloyd_ir::Context, location: Md) -> Md {
    let Some(node) = cx.node(location) else { return location };
    let fields = [Md::NULL, Md::NULL, node.get("scope"), node.get("inlinedAt")];
    cx.add_node(sloyd_ir::Node::new(sloyd_ir::NodeKind::Location, false, &fields))
}

/// Moves an instruction to the start of a block that its own dominates. Debug records that it then no longer dominates
/// lose their value. One that still held at the end of the only block before is said again at the new place.
pub fn move_down(editor: &mut Editor<'_>, dominators: &DomTree, inst: Inst, target: Block) {
    let source = editor.block_of(inst);
    let place = editor.first_insertion_point(target).expect("the block can take code");
    editor.move_inst(inst, editor.previous(place).map_or(Position::Start(target), Position::After));
    let mut records: Vec<_> = editor.records_of(inst.into()).collect();
    records.dedup();
    for id in records {
        let Some(block) = editor.record_anchor(id).map(|anchor| editor.block_of(anchor)) else { continue };
        if dominators.dominates(target, block) {
            continue;
        }
        let mut record = *editor.record(id);
        let poison = editor.cx.poison(editor[inst].ty);
        let stale = record.value;
        let still_holds = || {
            let later =
                editor.insts(source).flat_map(|inst| editor.records(inst)).skip_while(|&other| other != id).skip(1);
            editor.predecessors(target).all(|from| from == source)
                && later.map(|other| editor.record(other).variable).all(|variable| variable != record.variable)
        };
        if block == source
            && still_holds()
            && record.kind == sloyd_ir::RecordKind::Value
            && matches!(stale, sloyd_ir::Tracked::Value(_))
        {
            record.value = editor.track(inst.into());
            editor.insert_record(Position::After(inst), record);
        }
        while let Some(index) = editor.tracked_values(stale).iter().position(|&value| value == inst) {
            editor.set_tracked_value(stale, index, poison.into());
        }
    }
}
