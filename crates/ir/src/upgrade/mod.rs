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

use crate::{Context, IntrinsicInfo, Module, NEWEST_RELEASE, signed_release};

/// Upgrades intrinsics and metadata, and gives each intrinsic's declaration its proper name and attributes.
pub fn upgrade(module: &mut Module) {
    note_signed_release(&module.cx);
    intrinsics::upgrade(module);
    metadata::upgrade(module);
}

/// Text has no version of its own, but clang and flang sign what they write.
fn note_signed_release(cx: &Context) {
    let mut signatures =
        cx.named_metadata("llvm.ident").iter().filter_map(|&ident| cx.md_string(*cx.md_fields(ident).first()?));
    if signatures.any(|signature| signed_release(signature) >= Some(NEWEST_RELEASE)) {
        cx.note_llvm_23();
    }
}

/// Whether a function is declared that is an intrinsic only in an older form, so that [`upgrade`] rewrites its calls.
pub fn has_outdated_intrinsics(cx: &Context) -> bool {
    cx.globals().iter().filter(|&&id| cx.global(id).as_function().is_some()).any(|&id| {
        let (name, ty) = (cx.global_name(id), cx.global(id).value_type);
        let proper = IntrinsicInfo::lookup(name).and_then(|info| info.name_for(cx, ty));
        (proper.as_deref() != Some(name) || name.starts_with(b"llvm.dbg.")) && can_upgrade(cx, name, ty)
    })
}
