//! Before LLVM 17, a compile unit listed what its functions import. Now each function's subprogram does.

use crate::{Context, Md, NodeKind};

/// LLVM does this when it reads bitcode, and leaves text alone.
pub fn upgrade_local_imports(cx: &mut Context) {
    for unit in cx.named_metadata("llvm.dbg.cu").to_vec() {
        let Some(node) = cx.node(unit).filter(|node| node.kind == NodeKind::CompileUnit && node.distinct) else {
            continue;
        };
        let imports = cx.md_fields(node.get("imports")).iter().map(|&import| (import, importer(cx, import)));
        let (local, kept): (Vec<_>, Vec<_>) = imports.partition(|(_, importer)| importer.is_some());
        if local.is_empty() {
            continue;
        }
        set_list(cx, unit, "imports", &kept.into_iter().map(|(import, _)| import).collect::<Vec<_>>());
        for (import, subprogram) in local.into_iter().filter_map(|(import, importer)| Some((import, importer?))) {
            let retained = cx.node(subprogram).map_or(&[][..], |node| cx.md_fields(node.get("retainedNodes")));
            if !retained.contains(&import) {
                set_list(cx, subprogram, "retainedNodes", &[retained, &[import]].concat());
            }
        }
    }
}

/// The definition in whose scope an import lies.
fn importer(cx: &Context, import: Md) -> Option<Md> {
    let scopes = std::iter::successors(Some(import), |&inner| cx.node(inner).map(|node| node.get("scope"))).skip(1);
    // Nothing is verified yet, so scopes may form a cycle.
    let mut local =
        scopes.take(cx.node_count()).take_while(|&scope| cx.node_kind(scope).is_some_and(NodeKind::is_local_scope));
    local.find(|&scope| cx.node(scope).is_some_and(|node| node.kind == NodeKind::Subprogram && node.distinct))
}

fn set_list(cx: &mut Context, owner: Md, field: &str, list: &[Md]) {
    let index = cx.node_kind(owner).and_then(|kind| kind.field_index(field)).expect("a field of the schema");
    cx.set_node_field(owner, index, cx.tuple(list));
}
