//! `coro-cleanup`: lowers what was kept for `coro-elide`. A frame that has not been elided by now is on the heap.

use sloyd_ir::{Block, Const, Editor, Inst, Intrinsic, Module, Opcode};
use sloyd_transform::{fold_terminator, remove_unreachable, remove_unused};

use super::abi::{self, ID_PARTS, Part};
use super::shape::Shape;
use super::{involved_functions, is_coroutine_intrinsic, is_dead_marker};
use crate::{Report, Settings};

pub fn run(module: &mut Module, _: &Settings, _: &mut Report) {
    let involved = involved_functions(module);
    if involved.is_empty() {
        return;
    }
    let mut is_spent = vec![false; module.cx.global_slots()];
    for id in involved {
        let mut editor = module.edit(id).expect("a definition");
        let function = editor.function();
        if !matches!(Shape::of(function), Ok(Shape::Plain)) {
            continue;
        }
        for id in super::calls_of(function, Intrinsic::CoroId) {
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
    let mut ids = Vec::new();
    let mut allocs = Vec::new();
    for inst in editor.all_insts().collect::<Vec<Inst>>() {
        match editor.function().intrinsic(inst) {
            Some(Intrinsic::CoroId) => ids.push(inst),
            Some(Intrinsic::CoroAlloc) => allocs.push(inst),
            Some(Intrinsic::CoroBegin | Intrinsic::CoroFree) => editor.replace(inst, editor.operand(inst, 1)),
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
    let branches: Vec<Block> =
        allocs.iter().flat_map(|&alloc| editor.users(alloc)).map(|user| editor.block_of(user)).collect();
    for alloc in allocs {
        // No combiner follows at `-O0`, and the choice of a destroy function would keep both.
        let is_choice = |&user: &Inst| editor[user].opcode == Opcode::Select && editor[user].ty.is_ptr();
        for choice in editor.users(alloc).filter(is_choice).collect::<Vec<Inst>>() {
            editor.replace(choice, editor.operand(choice, 1));
        }
        editor.replace(alloc, Const::TRUE);
    }
    for id in ids {
        editor.erase(id);
    }
    for &block in &branches {
        fold_terminator(editor, block);
    }
    if !branches.is_empty() {
        remove_unreachable(editor);
    }
}
