//! `coro-cleanup`: lowers what was kept for `coro-elide`. A frame that has not been elided by now is on the heap.

use sloyd_ir::{Editor, Inst, Intrinsic, Module};
use sloyd_transform::{remove_unreachable, remove_unused};

use super::abi::{self, ID_PARTS, Part};
use super::shape::Shape;
use super::{calls_of, involved_functions, is_coroutine_intrinsic, is_dead_marker, settle_on_heap};
use crate::{Report, Settings};

pub fn run(module: &mut Module, _: &Settings, _: &mut Report) {
    let involved = involved_functions(module);
    if involved.is_empty() {
        return;
    }
    // What only the intrinsics may have kept: the tables of parts, those parts, and the declarations.
    let mut is_spent = vec![false; module.cx.global_slots()];
    for id in involved {
        let mut editor = module.edit(id).expect("a definition");
        let function = editor.function();
        if !matches!(Shape::of(function), Ok(Shape::Plain)) {
            continue;
        }
        for id in calls_of(function, Intrinsic::CoroId) {
            let table = function.operand(id, ID_PARTS).as_const().and_then(|table| function.cx.as_global(table));
            let parts = table.and_then(|table| function.cx.global(table).operands().next());
            for global in table.into_iter().chain(parts.into_iter().flat_map(|parts| function.cx.globals_in(parts))) {
                is_spent[global.index()] = true;
            }
        }
        lower(&mut editor);
    }
    for &id in module.cx.globals() {
        is_spent[id.index()] |= is_coroutine_intrinsic(&module.cx, id);
    }
    remove_unused(module, |id| is_spent[id.index()]);
}

fn lower(editor: &mut Editor<'_>) {
    let has_ids = !calls_of(editor.function(), Intrinsic::CoroId).is_empty();
    for inst in editor.all_insts().collect::<Vec<Inst>>() {
        if editor.is_erased(inst) {
            continue;
        }
        match editor.function().intrinsic(inst) {
            Some(Intrinsic::CoroId) => settle_on_heap(editor, inst),
            Some(Intrinsic::CoroFree) => editor.replace(inst, editor.operand(inst, 1)),
            Some(Intrinsic::CoroSubfnAddr) => {
                let is_resume = editor.function().as_u64(editor.operand(inst, 1)) == Some(Part::Resume as u64);
                editor.build_before(inst);
                let part = if is_resume { Part::Resume } else { Part::Destroy };
                let entry = abi::load_entry(editor, editor.operand(inst, 0), part);
                editor.replace(inst, entry);
            }
            _ if is_dead_marker(editor.function(), inst) => editor.erase(inst),
            _ => {}
        }
    }
    if has_ids {
        remove_unreachable(editor);
    }
}
