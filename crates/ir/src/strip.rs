//! Removing debug information.

use rustc_hash::FxHashMap;

use crate::{Context, Inst, Md, MdKind, Module, Node, NodeKind};

/// Removes debug records, locations and all metadata that describes the source.
pub fn strip_debug_info(module: &mut Module) {
    let mut named = std::mem::take(&mut module.cx.named_metadata);
    named
        .retain(|&(name, _)| !module.cx.bytes(name).starts_with(b"llvm.dbg.") && module.cx.bytes(name) != b"llvm.gcov");
    module.cx.named_metadata = named;
    let heap_site = module.cx.md_kind(b"heapallocsite", u64::MAX);
    let mut stripped_loops = FxHashMap::default();
    for id in module.cx.globals().to_vec() {
        module.cx.global_mut(id).attachments.retain(|&(kind, _)| kind != MdKind::DBG);
        let Some(mut editor) = module.edit(id) else { continue };
        let mut loops = Vec::new();
        for inst in editor.all_insts().collect::<Vec<Inst>>() {
            editor.records(inst).collect::<Vec<_>>().into_iter().for_each(|record| editor.erase_record(record));
            editor.set_location(inst, Md::NULL);
            editor.retain_attachments(inst, |kind| kind != MdKind::ASSIGN_ID && kind != heap_site);
            loops.extend(editor.attachment(inst, MdKind::LOOP).map(|node| (inst, node)));
        }
        for (inst, node) in loops {
            let stripped = *stripped_loops.entry(node).or_insert_with(|| without_locations(&mut module.cx, node));
            module.edit(id).expect("it has instructions").set_attachment(inst, MdKind::LOOP, stripped);
        }
    }
}

/// A loop's node without its source range; null if that leaves nothing.
fn without_locations(cx: &mut Context, node: Md) -> Md {
    let mut fields = cx.md_fields(node).to_vec();
    fields.retain(|&field| cx.node_kind(field) != Some(NodeKind::Location));
    match fields.len() {
        count if count == cx.md_fields(node).len() => node,
        0 | 1 => Md::NULL,
        _ => {
            let stripped = cx.add_node(Node::new(NodeKind::Tuple, true, &fields));
            cx.set_node_field(stripped, 0, stripped);
            stripped
        }
    }
}
