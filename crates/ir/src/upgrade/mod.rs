//! Brings IR that older versions of LLVM wrote up to date. Readers call this before anyone sees the module.

mod intrinsics;
mod metadata;

pub use intrinsics::can_upgrade;

use crate::Module;

/// Upgrades intrinsics and metadata, and gives each intrinsic's declaration its proper name and attributes.
pub fn upgrade(module: &mut Module) {
    intrinsics::upgrade(module);
    metadata::upgrade(module);
}
