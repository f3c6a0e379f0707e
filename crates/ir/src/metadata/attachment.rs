//! The kinds under which metadata is attached to instructions and globals.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::Context;
use crate::intern::{Interner, hash_of};

/// The `!name` of an attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MdKind(u32);

macro_rules! fixed_kinds {
    ($($constant:ident = $name:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Fixed { $($constant,)* }

        const FIXED_NAMES: &[&str] = &[$($name,)*];

        impl MdKind {
            $(pub const $constant: Self = Self(Fixed::$constant as u32);)*
        }
    };
}

// In printing order.
fixed_kinds! {
    DBG = "dbg",
    TBAA = "tbaa",
    PROF = "prof",
    FPMATH = "fpmath",
    RANGE = "range",
    TBAA_STRUCT = "tbaa.struct",
    INVARIANT_LOAD = "invariant.load",
    ALIAS_SCOPE = "alias.scope",
    NOALIAS = "noalias",
    NONTEMPORAL = "nontemporal",
    PARALLEL_LOOP_ACCESS = "llvm.mem.parallel_loop_access",
    NONNULL = "nonnull",
    DEREFERENCEABLE = "dereferenceable",
    DEREFERENCEABLE_OR_NULL = "dereferenceable_or_null",
    MAKE_IMPLICIT = "make.implicit",
    UNPREDICTABLE = "unpredictable",
    INVARIANT_GROUP = "invariant.group",
    ALIGN = "align",
    LOOP = "llvm.loop",
    TYPE = "type",
    SECTION_PREFIX = "section_prefix",
    ABSOLUTE_SYMBOL = "absolute_symbol",
    ASSOCIATED = "associated",
    CALLEES = "callees",
    IRR_LOOP = "irr_loop",
    ACCESS_GROUP = "llvm.access.group",
    CALLBACK = "callback",
    PRESERVE_ACCESS_INDEX = "llvm.preserve.access.index",
    VCALL_VISIBILITY = "vcall_visibility",
    NOUNDEF = "noundef",
    ANNOTATION = "annotation",
    NOSANITIZE = "nosanitize",
    FUNC_SANITIZE = "func_sanitize",
    EXCLUDE = "exclude",
    MEMPROF = "memprof",
    CALLSITE = "callsite",
    KCFI_TYPE = "kcfi_type",
    PCSECTIONS = "pcsections",
    ASSIGN_ID = "DIAssignID",
    CORO_OUTSIDE_FRAME = "coro.outside.frame",
    MMRA = "mmra",
    NOALIAS_ADDRSPACE = "noalias.addrspace",
    CALLEE_TYPE = "callee_type",
    NOFREE = "nofree",
    CAPTURES = "captures",
    ALLOC_TOKEN = "alloc_token",
    IMPLICIT_REF = "implicit.ref",
}

/// Each name, with the earliest position at which it was asked for.
pub(super) type CustomKinds = Interner<(Box<[u8]>, AtomicU64)>;

impl Context {
    /// The kind with this name. Kinds that LLVM does not define are printed in order of first appearance, which
    /// threads cannot agree on by timing: so each request gives its `position` in the source, or `u64::MAX`.
    pub fn md_kind(&self, name: &[u8], position: u64) -> MdKind {
        if let Some(index) = FIXED_NAMES.iter().position(|fixed| fixed.as_bytes() == name) {
            return MdKind(index as u32);
        }
        let kinds = &self.metadata.custom_kinds;
        let store = |name: &[u8]| kinds.items.push((name.into(), AtomicU64::new(position)));
        let index = kinds.find_or(hash_of(name), name, |(known, _), name| **known == **name, store);
        kinds.get(index).1.fetch_min(position, Ordering::Relaxed);
        MdKind(FIXED_NAMES.len() as u32 + index)
    }

    #[inline]
    pub fn md_kind_name(&self, kind: MdKind) -> &[u8] {
        match FIXED_NAMES.get(kind.0 as usize) {
            Some(name) => name.as_bytes(),
            None => &self.metadata.custom_kinds.get(kind.0 - FIXED_NAMES.len() as u32).0,
        }
    }

    /// Sorting by this puts attachments in printing order.
    pub fn md_kind_order(&self, kind: MdKind) -> impl Ord + '_ {
        let custom = kind.0.checked_sub(FIXED_NAMES.len() as u32).map(|index| self.metadata.custom_kinds.get(index));
        let position = custom.map(|(name, position)| (position.load(Ordering::Relaxed), name));
        (position, kind.0)
    }
}
