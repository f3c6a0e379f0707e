//! Keeping only some definitions of a module, in such a way that the part links with the rest.

use rustc_hash::FxHashSet;
use sloyd_ir::{Global, GlobalId, GlobalKind, Linkage, Module, Symbol, Visibility};

use crate::remove_unused;

/// Makes declarations of the definitions that do not stay, and removes those that nothing needs. A local name becomes a hidden
/// one, since the other part may refer to it.
pub fn extract_definitions(module: &mut Module, stays: impl Fn(GlobalId) -> bool) {
    let mut was_declared = vec![false; module.cx.global_slots()];
    // The linker would keep only one part's share of these.
    let leaving = module.cx.globals().iter().filter(|&&id| !stays(id));
    let split: FxHashSet<Symbol> = leaving.filter_map(|&id| Some(module.cx.global(id).comdat?.name)).collect();
    for (position, id) in module.cx.globals().to_vec().into_iter().enumerate() {
        was_declared[id.index()] = module.cx.global(id).is_declaration();
        if was_declared[id.index()] {
            continue;
        }
        if !stays(id) {
            module.set_body(id, None);
        }
        // Each part would number it in its own way.
        if module.cx.global(id).name.is_none() {
            module.rename(id, Some(module.cx.symbol(format!("__unnamed.{position}"))));
        }
        let global = module.cx.global_mut(id);
        global.comdat.take_if(|comdat| split.contains(&comdat.name));
        if global.linkage.is_local() {
            (global.linkage, global.visibility) = (Linkage::External, Visibility::Hidden);
        }
        if !stays(id) {
            make_declaration(global);
        }
        global.linkage = match global.linkage {
            Linkage::LinkOnce => Linkage::Weak,
            Linkage::LinkOnceOdr => Linkage::WeakOdr,
            other => other,
        };
    }
    remove_unused(module, |id| was_declared[id.index()] || !stays(id));
}

fn make_declaration(global: &mut Global) {
    match &mut global.kind {
        GlobalKind::Variable(variable) => variable.initializer = None,
        GlobalKind::Function(header) => (header.personality, header.prefix, header.prologue) = (None, None, None),
        kind if global.value_type.is_function() => *kind = GlobalKind::Function(Default::default()),
        kind => *kind = GlobalKind::Variable(Default::default()),
    }
    (global.linkage, global.comdat) = (Linkage::External, None);
    global.attachments.clear();
}
