//! `elim-avail-extern`: an `available_externally` definition was only lent for inlining, and becomes a declaration.

use sloyd_ir::{GlobalKind, Linkage, Module};

use crate::{Report, Settings};

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    for id in module.cx.globals().to_vec() {
        let is_named_inside =
            module.body(id).is_some_and(|body| body.blocks().any(|block| body.is_address_taken(block)));
        let global = module.cx.global_mut(id);
        match &mut global.kind {
            _ if global.linkage != Linkage::AvailableExternally || is_named_inside => continue,
            GlobalKind::Variable(variable) => variable.initializer = None,
            GlobalKind::Function(header) => {
                (header.personality, header.prefix, header.prologue) = (None, None, None);
                global.attachments.clear();
            }
            _ => continue,
        }
        (global.linkage, global.comdat) = (Linkage::External, None);
        module.set_body(id, None);
        report.count("elim-avail-extern", "definitions dropped", 1);
    }
}
