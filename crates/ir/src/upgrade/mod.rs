//! Brings IR that older versions of LLVM wrote up to date. Readers call this before anyone sees the module.

mod attributes;
mod expressions;
mod imports;
mod intrinsics;
mod layout;
mod metadata;

pub use attributes::older_memory_attribute;
pub use expressions::Expansion;
pub use imports::upgrade_local_imports;
pub use intrinsics::can_upgrade;
pub use layout::upgrade_layout;

use crate::{Context, IntrinsicInfo, Module};

/// Upgrades intrinsics and metadata, and gives each intrinsic's declaration its proper name and attributes.
pub fn upgrade(module: &mut Module) {
    intrinsics::upgrade(module);
    metadata::upgrade(module);
}

/// Whether a function is declared that is an intrinsic only in an older form, so that [`upgrade`] rewrites its calls.
pub fn has_outdated_intrinsics(cx: &Context) -> bool {
    cx.globals().iter().filter(|&&id| cx.global(id).as_function().is_some()).any(|&id| {
        let (name, ty) = (cx.global_name(id), cx.global(id).value_type);
        let proper = IntrinsicInfo::lookup(name).and_then(|info| info.name_for(cx, ty));
        (proper.as_deref() != Some(name) || name.starts_with(b"llvm.dbg.")) && can_upgrade(cx, name, ty)
    })
}
