//! The `strip` family: removing what only people and debuggers read.

use sloyd_ir::{GlobalId, Inst, Module, RecordKind, Value, strip_debug_info};
use sloyd_transform::remove_unused;

/// `strip`
pub fn all(module: &mut Module) {
    strip_debug_info(module);
    names(module);
}

/// `strip-nondebug`: the names that no linker needs.
pub fn names(module: &mut Module) {
    let (cx, used) = (&module.cx, module.cx.used_globals());
    let is_needless = |id: &GlobalId| {
        let global = cx.global(*id);
        // A comdat is found by the name of its key.
        global.linkage.is_local()
            && !used.contains(id)
            && global.comdat.is_none_or(|comdat| Some(comdat.name) != global.name)
    };
    for id in cx.globals().iter().copied().filter(is_needless).collect::<Vec<_>>() {
        module.rename(id, None);
    }
    for mut editor in module.edit_all() {
        let mut values: Vec<Value> = editor.args().map(Value::from).chain(editor.blocks().map(Value::from)).collect();
        values.extend(editor.all_insts().map(Value::from));
        values.into_iter().for_each(|value| editor.clear_name(value));
    }
    module.cx.clear_struct_names();
}

/// `strip-dead-prototypes`
pub fn dead_prototypes(module: &mut Module) {
    let is_declaration: Vec<bool> = (0..module.cx.global_slots())
        .map(|index| module.cx.global(GlobalId::from_index(index)).is_declaration())
        .collect();
    remove_unused(module, |id| is_declaration[id.index()]);
}

/// `strip-debug-declare`
pub fn declares(module: &mut Module) {
    for mut editor in module.edit_all() {
        let records = editor.all_insts().flat_map(|inst: Inst| editor.records(inst));
        let declares: Vec<_> = records.filter(|&record| editor.record(record).kind == RecordKind::Declare).collect();
        declares.into_iter().for_each(|record| editor.erase_record(record));
    }
}
