//! `constmerge`: constant variables with equal contents become one, where at most one has an address that matters.
//!
//! Constants are interned, so equal contents have equal handles. Merging may make tables of addresses equal in turn.

use rustc_hash::FxHashMap;
use sloyd_ir::{Const, Context, Global, GlobalId, MdKind, Module, UnnamedAddr};

use crate::{Report, Settings};

const MAX_ROUNDS: usize = 4;

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    for _ in 0..MAX_ROUNDS {
        let merged = merge(module);
        if merged == 0 {
            break;
        }
        report.count("constmerge", "constants merged", merged);
    }
}

/// The contents of a variable of which nothing else matters, but perhaps its address.
fn contents(cx: &Context, global: &Global) -> Option<Const> {
    let variable = global.as_variable()?;
    let is_special = global.linkage.is_replaceable()
        || global.linkage == sloyd_ir::Linkage::Appending
        || global.section.is_some()
        || global.partition.is_some()
        || global.comdat.is_some()
        || global.thread_local.is_some()
        || global.address_space != 0
        || global.attachments.iter().any(|(kind, _)| *kind != MdKind::DBG)
        || variable.code_model.is_some()
        || !variable.sanitizers.is_empty()
        || !variable.attrs.is_empty();
    if is_special { None } else { cx.constant_value(global) }
}

fn merge(module: &mut Module) -> usize {
    let cx = &module.cx;
    let used = cx.used_globals();
    let mut candidates: Vec<(GlobalId, Const)> =
        cx.globals().iter().filter_map(|&id| Some((id, contents(cx, cx.global(id))?))).collect();
    candidates.retain(|(id, _)| !used.contains(id));
    // Only a local one can go, so the others are the first to be kept.
    candidates.sort_by_key(|&(id, _)| cx.global(id).linkage.is_local());

    let mut kept: FxHashMap<Const, GlobalId> = FxHashMap::default();
    let mut replacements: Vec<(Const, Const)> = Vec::new();
    let mut gone = Vec::new();
    for (id, value) in candidates {
        let first = *kept.entry(value).or_insert(id);
        let cx = &module.cx;
        let is_nameless = |id: GlobalId| cx.global(id).unnamed_addr == Some(UnnamedAddr::Global);
        if first == id || !cx.global(id).linkage.is_local() || !is_nameless(id) && !is_nameless(first) {
            continue;
        }
        let address_matters = !is_nameless(id);
        let align = cx.variable_align(cx.global(id)).max(cx.variable_align(cx.global(first)));
        let is_aligned = cx.global(id).align.is_some() || cx.global(first).align.is_some();
        let descriptions = cx.global(id).attachments.clone();
        replacements.push((cx.address_of(id), cx.address_of(first)));
        gone.push(id);
        let global = module.cx.global_mut(first);
        global.attachments.extend(descriptions);
        if is_aligned {
            global.align = align;
        }
        if address_matters {
            global.unnamed_addr = None;
        }
    }
    if !gone.is_empty() {
        module.replace_constants(&replacements);
        module.remove_globals(&gone);
    }
    gone.len()
}
