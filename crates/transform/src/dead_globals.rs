//! Removing the globals that nothing needs, by marking from those that must stay.

use rustc_hash::FxHashMap;

use sloyd_ir::{Global, GlobalId, MdKind, Module, References, Symbol};

/// Whether a global may go if nothing in the module refers to it.
fn is_discardable(global: &Global) -> bool {
    global.is_declaration() || global.linkage.is_discardable()
}

/// Removes those of the globals that `may_go` which are not needed, and gives their number.
pub fn remove_unused(module: &mut Module, may_go: impl Fn(GlobalId) -> bool) -> usize {
    remove_unused_by(module, &References::of_globals(module), may_go)
}

/// The same, where the uses are at hand.
pub fn remove_unused_by(module: &mut Module, references: &References, may_go: impl Fn(GlobalId) -> bool) -> usize {
    let cx = &module.cx;
    let mut comdats: FxHashMap<Symbol, Vec<GlobalId>> = FxHashMap::default();
    for &id in cx.globals() {
        if let Some(comdat) = cx.global(id).comdat {
            comdats.entry(comdat.name).or_default().push(id);
        }
    }
    let mut pending: Vec<GlobalId> =
        cx.globals().iter().copied().filter(|&id| !is_discardable(cx.global(id)) || !may_go(id)).collect();
    let mut is_needed = vec![false; cx.global_slots()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut is_needed[id.index()], true) {
            let global = cx.global(id);
            pending.extend(references.named_by(id));
            // The linker keeps or drops a comdat whole.
            pending.extend(global.comdat.and_then(|comdat| comdats.remove(&comdat.name)).unwrap_or_default());
            let ties =
                global.attachments.iter().filter(|(kind, _)| [MdKind::ASSOCIATED, MdKind::IMPLICIT_REF].contains(kind));
            let tied = ties.flat_map(|&(_, node)| cx.md_fields(node)).filter_map(|field| field.as_const());
            pending.extend(tied.flat_map(|constant| cx.globals_in(constant)));
        }
    }
    let dead: Vec<GlobalId> = cx.globals().iter().copied().filter(|id| !is_needed[id.index()]).collect();
    module.discard_globals(&dead);
    dead.len()
}
