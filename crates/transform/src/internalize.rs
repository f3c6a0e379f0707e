//! Making local the definitions that nothing outside the module refers to.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{ComdatKind, Context, DllStorage, GlobalId, GlobalKind, Linkage, Module, Symbol};

/// The code generator refers to them by name.
const STACK_PROTECTOR: [&[u8]; 2] = [b"__stack_chk_fail", b"__stack_chk_guard"];

/// The variable or function that a global is, or that it is an alias of.
pub fn base_object(cx: &Context, mut id: GlobalId) -> GlobalId {
    while let GlobalKind::Alias(target) = cx.global(id).kind
        && let Some(next) = cx.globals_in(target).last()
    {
        id = next;
    }
    id
}

/// Gives internal linkage to the definitions that are not `is_public`, and counts them. Those in `llvm.used` stay as they
/// are, and so does all of a comdat of which one member must.
pub fn internalize(module: &mut Module, is_public: impl Fn(&Context, GlobalId) -> bool) -> usize {
    let cx = &module.cx;
    let used_list = cx.find_global("llvm.used").and_then(|id| cx.global(id).as_variable()?.initializer);
    let used: FxHashSet<GlobalId> = used_list.into_iter().flat_map(|list| cx.globals_in(list)).collect();
    let mut candidates = Vec::new();
    // Whether each comdat is seen from outside, and how many members it has.
    let mut comdats: FxHashMap<Symbol, (bool, usize)> = FxHashMap::default();
    for &id in cx.globals() {
        let (global, name) = (cx.global(id), cx.global_name(id));
        let must_stay = !global.linkage.is_local()
            && (global.is_declaration()
                || global.linkage == Linkage::AvailableExternally
                || global.dll_storage == Some(DllStorage::Export)
                || global.as_variable().is_some_and(|variable| variable.externally_initialized)
                || name.starts_with(b"llvm.")
                || STACK_PROTECTOR.contains(&name)
                || used.contains(&id)
                || is_public(cx, id));
        let comdat = cx.global(base_object(cx, id)).comdat.map(|comdat| comdat.name);
        if let Some(name) = comdat {
            let (is_seen, members) = comdats.entry(name).or_default();
            *is_seen |= must_stay;
            *members += 1;
        }
        if !must_stay {
            candidates.push((id, comdat));
        }
    }
    let mut count = 0;
    for (id, comdat) in candidates {
        let (is_seen, members) = comdat.map_or((false, 1), |name| comdats[&name]);
        if is_seen {
            continue;
        }
        let global = module.cx.global_mut(id);
        match &mut global.comdat {
            // They still stay or go together, but no group of another object may take their place.
            Some(comdat) if members > 1 => comdat.kind = ComdatKind::NoDeduplicate,
            comdat => *comdat = None,
        }
        if !global.linkage.is_local() {
            global.set_linkage(Linkage::Internal);
            count += 1;
        }
    }
    count
}
