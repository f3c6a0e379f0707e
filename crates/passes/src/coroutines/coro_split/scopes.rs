//! Gives a part a subprogram of its own, with copies of the ramp's scopes, variables and locations.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use sloyd_ir::{Body, Context, Editor, GlobalId, Inst, Md, MdKind, Node, NodeKind};

pub fn give_own_subprogram(cx: &mut Context, ramp: GlobalId, part: GlobalId, body: &mut Body) {
    let Some(old) = cx.global(ramp).attachment(MdKind::DBG) else { return };
    let Some(node) = cx.node(old) else { return };
    let field = |name: &str| NodeKind::Subprogram.field_index(name).expect("a field of a subprogram");
    let name = cx.global(part).name.map_or(Md::NULL, Md::string);
    let renamed = |node: &Node| node.with_field(field("linkageName"), name);
    // A member function's name is that of its declaration.
    let declaration = cx.node(node.get("declaration")).map_or(Md::NULL, |node| cx.add_node(renamed(node)));
    let new = cx.add_node(renamed(node).with_field(field("declaration"), declaration));

    let mut copier = Copier { cx, copies: FxHashMap::from_iter([(old, new)]) };
    let retained = cx.md_fields(node.get("retainedNodes")).iter().filter(|&&md| !links(cx, md).is_empty());
    let retained: Vec<Md> = retained.map(|&md| copier.copy(md)).collect();
    let mut editor = Editor::new(cx, part, body);
    for inst in editor.all_insts().collect::<Vec<Inst>>() {
        copier.adapt(&mut editor, inst);
    }
    cx.set_node_field(new, field("retainedNodes"), cx.tuple(&retained));
    cx.global_mut(part).attachments.push((MdKind::DBG, new));
}

/// The fields by which a node belongs to a subprogram.
fn links(cx: &Context, md: Md) -> &'static [&'static str] {
    use NodeKind::*;
    match cx.node_kind(md) {
        Some(Location) => &["scope", "inlinedAt"],
        Some(LexicalBlock | LexicalBlockFile | LocalVariable | Label | ImportedEntity) => &["scope"],
        _ => &[],
    }
}

struct Copier<'a> {
    cx: &'a Context,
    /// A node that does not belong to the ramp is its own copy.
    copies: FxHashMap<Md, Md>,
}

impl Copier<'_> {
    fn adapt(&mut self, editor: &mut Editor<'_>, inst: Inst) {
        editor.set_location(inst, self.copy(editor.location(inst)));
        for id in editor.records(inst).collect::<Vec<_>>() {
            let mut record = *editor.record(id);
            (record.variable, record.location) = (self.copy(record.variable), self.copy(record.location));
            editor.set_record(id, record);
        }
        editor.retain_attachments(inst, |kind| kind != MdKind::ASSIGN_ID);
        if let Some(hints) = editor.attachment(inst, MdKind::LOOP) {
            if !self.copies.contains_key(&hints) {
                let fields: Vec<Md> = self.cx.md_fields(hints).iter().skip(1).map(|&field| self.copy(field)).collect();
                self.copies.insert(hints, self.cx.self_referential_tuple(&fields));
            }
            editor.set_attachment(inst, MdKind::LOOP, self.copies[&hints]);
        }
    }

    fn copy(&mut self, root: Md) -> Md {
        let cx = self.cx;
        // Each node comes twice, the second time when those that it links to are done.
        let mut pending = vec![(root, false)];
        while let Some((md, is_ready)) = pending.pop() {
            let Some(node) = cx.node(md) else { continue };
            let fields = links(cx, md).iter().filter_map(|name| node.kind.field_index(name));
            if is_ready {
                let mut copy = node.clone();
                for field in fields {
                    copy = copy.with_field(field, self.copy_of(node.field(field)));
                }
                if copy.fields() != node.fields() {
                    self.copies.insert(md, cx.add_node(copy));
                }
            } else if let Entry::Vacant(entry) = self.copies.entry(md) {
                entry.insert(md);
                pending.push((md, true));
                pending.extend(fields.map(|field| (node.field(field), false)));
            }
        }
        self.copy_of(root)
    }

    fn copy_of(&self, md: Md) -> Md {
        self.copies.get(&md).copied().unwrap_or(md)
    }
}
