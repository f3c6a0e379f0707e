//! Which release of LLVM a module belongs to. Its output must be for the same one.

use std::sync::atomic::Ordering;

use crate::Context;

/// The release of LLVM whose IR this is, unless a module shows that it is from the newest.
pub const RELEASE: u32 = 22;
/// The newest release whose IR is read.
pub const NEWEST_RELEASE: u32 = 23;

impl Context {
    pub fn release(&self) -> u32 {
        if self.is_llvm_23() { NEWEST_RELEASE } else { RELEASE }
    }

    /// Whether the producer says so, or the module has a form that no earlier release knows. It is settled once the
    /// module is read.
    pub fn is_llvm_23(&self) -> bool {
        self.is_llvm_23.load(Ordering::Relaxed)
    }

    pub fn note_llvm_23(&self) {
        self.is_llvm_23.store(true, Ordering::Relaxed);
    }

    /// Whether a byte type may still be in use.
    pub fn has_byte_types(&self) -> bool {
        self.has_byte_types.load(Ordering::Relaxed)
    }

    /// Takes on what is known of a module that is being linked into this one.
    pub fn inherit_release(&self, other: &Self) {
        self.is_llvm_23.fetch_or(other.is_llvm_23(), Ordering::Relaxed);
        self.has_byte_types.fetch_or(other.has_byte_types(), Ordering::Relaxed);
    }
}

/// The release that clang or flang names in its signature, the last one in `text`.
pub fn signed_release(text: &[u8]) -> Option<u32> {
    const SIGNATURE: &[u8] = b"lang version ";
    let start = text.windows(SIGNATURE.len()).rposition(|window| window == SIGNATURE)? + SIGNATURE.len();
    str::from_utf8(text[start..].split(|byte| !byte.is_ascii_digit()).next()?).ok()?.parse().ok()
}
