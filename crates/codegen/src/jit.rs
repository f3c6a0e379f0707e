//! What a module must not assume if it is to be loaded into a running process.

use sloyd_ir::{Module, TlsModel, Visibility};

/// Other modules and the host may lie at any distance, and thread-local variables at none from the thread pointer. But
/// nothing can take the place of a strong definition. The code must be position-independent.
pub fn prepare_for_jit(module: &mut Module) {
    let cx = &mut module.cx;
    cx.remove_module_flags(&["PIE Level"]);
    for id in cx.globals().to_vec() {
        let global = cx.global_mut(id);
        global.dso_local = !global.is_declaration() && !global.linkage.is_replaceable();
        (global.visibility, global.dll_storage) = (Visibility::Default, None);
        global.thread_local = global.thread_local.and(Some(TlsModel::GeneralDynamic));
    }
}
