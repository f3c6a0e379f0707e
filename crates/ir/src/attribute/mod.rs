//! Attributes of functions, parameters, results and calls.

mod kind;
mod payload;
mod subnormals;

pub use kind::{AttrKind, AttrPlaces, AttrShape};
pub use payload::{AllocKind, Capture, Captures, MemoryEffects, MemoryKind, ModRef};
use smallvec::SmallVec;
pub use subnormals::{SubnormalModes, Subnormals};

use crate::{Align, Const, Context, Symbol, Type};

/// One attribute, in the variant that its kind's [`AttrShape`] names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attr {
    Flag(AttrKind),
    Type(AttrKind, Type),
    /// Alignments and sizes are in bytes; `memory`, `captures`, `nofpclass` and `allockind` hold the bits of their
    /// types; `allocsize` and `vscale_range` hold a [pair](Attr::pair); `uwtable` is 1 for sync and 2 for async.
    /// `dead_on_return` is a flag, but has this form if it is only so many bytes that are dead.
    Int(AttrKind, u64),
    /// `range`: from the first integer up to the second, wrapping.
    Range(Const, Const),
    /// `initializes`: sorted, disjoint byte ranges.
    Initializes(Box<[(i64, i64)]>),
    /// `"key"="value"`; the value may be empty.
    String(Symbol, Symbol),
}

impl Attr {
    /// `None` for a string attribute.
    pub fn kind(&self) -> Option<AttrKind> {
        match *self {
            Self::Flag(kind) | Self::Type(kind, _) | Self::Int(kind, _) => Some(kind),
            Self::Range(..) => Some(AttrKind::Range),
            Self::Initializes(_) => Some(AttrKind::Initializes),
            Self::String(..) => None,
        }
    }

    /// Whether no release before LLVM 23 knows it.
    pub fn is_from_llvm_23(&self) -> bool {
        use AttrKind::*;
        matches!(self, Self::Flag(Flatten | NoIpa | NoOutline) | Self::Int(DeadOnReturn | DenormalFpEnv, _))
    }

    /// `allocsize(first, second)`, where `u32::MAX` is no second, or `vscale_range(first, second)`.
    pub fn pair(kind: AttrKind, first: u32, second: u32) -> Self {
        Self::Int(kind, u64::from(first) << 32 | u64::from(second))
    }

    pub fn unpair(bits: u64) -> (u32, u32) {
        ((bits >> 32) as u32, bits as u32)
    }

    pub fn align(align: Align) -> Self {
        Self::Int(AttrKind::Align, align.bytes())
    }

    pub fn memory(effects: MemoryEffects) -> Self {
        Self::Int(AttrKind::Memory, effects.bits())
    }

    pub fn captures(captures: Captures) -> Self {
        Self::Int(AttrKind::Captures, captures.bits())
    }
}

/// An interned set of attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrSet(u32);

impl AttrSet {
    pub const EMPTY: Self = Self(0);

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct AttrSetData {
    /// One bit for each built-in attribute present.
    kinds: u128,
    sorted: Box<[Attr]>,
}

const _: () = assert!(AttrKind::ALL.len() <= 128);

/// The attributes of a function or a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrList {
    pub function: AttrSet,
    pub result: AttrSet,
    /// Never ends in an empty set, so that equal lists compare equal.
    params: SmallVec<[AttrSet; 4]>,
}

impl AttrList {
    #[inline]
    pub fn param(&self, index: usize) -> AttrSet {
        self.params.get(index).copied().unwrap_or_default()
    }

    /// The sets of the parameters, up to the last that has any attribute.
    pub fn params(&self) -> &[AttrSet] {
        &self.params
    }

    pub fn set_param(&mut self, index: usize, set: AttrSet) {
        if index >= self.params.len() {
            if set.is_empty() {
                return;
            }
            self.params.resize(index + 1, AttrSet::EMPTY);
        }
        self.params[index] = set;
        while self.params.last() == Some(&AttrSet::EMPTY) {
            self.params.pop();
        }
    }
}

impl Context {
    /// The set of these attributes. Of two with one kind or key, the later wins.
    pub fn attr_set(&self, attrs: impl IntoIterator<Item = Attr>) -> AttrSet {
        let mut attrs: Vec<Attr> = attrs.into_iter().collect();
        if attrs.is_empty() {
            return AttrSet::EMPTY;
        }
        let key = |attr: &Attr| match *attr {
            Attr::String(key, _) => (usize::MAX, self.bytes(key)),
            _ => (attr.kind().map_or(0, |kind| kind as usize), &[][..]),
        };
        attrs.reverse();
        attrs.sort_by_key(key);
        attrs.dedup_by_key(|attr| key(attr));
        let kinds = attrs.iter().filter_map(Attr::kind).fold(0, |kinds, kind| kinds | 1 << kind as u32);
        AttrSet(self.attr_sets.intern(AttrSetData { kinds, sorted: attrs.into() }) + 1)
    }

    /// The attributes of a set, in printing order.
    #[inline]
    pub fn attrs(&self, set: AttrSet) -> &[Attr] {
        if set.is_empty() { &[] } else { &self.attr_sets.get(set.0 - 1).sorted }
    }

    #[inline]
    pub fn has_attr(&self, set: AttrSet, kind: AttrKind) -> bool {
        !set.is_empty() && self.attr_sets.get(set.0 - 1).kinds >> kind as u32 & 1 != 0
    }

    #[inline]
    pub fn has_any_attr<const N: usize>(&self, set: AttrSet, kinds: [AttrKind; N]) -> bool {
        let wanted = kinds.into_iter().fold(0, |all: u128, kind| all | 1 << kind as u32);
        !set.is_empty() && self.attr_sets.get(set.0 - 1).kinds & wanted != 0
    }

    #[inline]
    pub fn attr(&self, set: AttrSet, kind: AttrKind) -> Option<&Attr> {
        if !self.has_attr(set, kind) {
            return None;
        }
        let data = self.attr_sets.get(set.0 - 1);
        Some(&data.sorted[(data.kinds & ((1 << kind as u32) - 1)).count_ones() as usize])
    }

    pub fn int_attr(&self, set: AttrSet, kind: AttrKind) -> Option<u64> {
        match *self.attr(set, kind)? {
            Attr::Int(_, value) => Some(value),
            _ => None,
        }
    }

    pub fn type_attr(&self, set: AttrSet, kind: AttrKind) -> Option<Type> {
        match *self.attr(set, kind)? {
            Attr::Type(_, ty) => Some(ty),
            _ => None,
        }
    }

    pub fn string_attr(&self, set: AttrSet, key: &str) -> Option<&[u8]> {
        self.attrs(set).iter().find_map(|attr| match *attr {
            Attr::String(known, value) if self.bytes(known) == key.as_bytes() => Some(self.bytes(value)),
            _ => None,
        })
    }

    pub fn align_attr(&self, set: AttrSet) -> Option<Align> {
        Align::new(self.int_attr(set, AttrKind::Align)?)
    }

    /// What the set's `memory` attribute allows: everything, where it has none.
    pub fn memory_attr(&self, set: AttrSet) -> MemoryEffects {
        self.int_attr(set, AttrKind::Memory).map_or(MemoryEffects::UNKNOWN, MemoryEffects::from_bits)
    }

    /// What the set's `captures` attribute allows: everything, where it has none.
    pub fn captures_attr(&self, set: AttrSet) -> Captures {
        self.int_attr(set, AttrKind::Captures).map_or(Captures::ALL, Captures::from_bits)
    }

    /// `set` with `attr` added or replaced.
    pub fn with_attr(&self, set: AttrSet, attr: Attr) -> AttrSet {
        let Some(kind) = attr.kind() else { return self.attr_set(self.attrs(set).iter().cloned().chain([attr])) };
        let (kinds, bit) = (if set.is_empty() { 0 } else { self.attr_sets.get(set.0 - 1).kinds }, 1 << kind as u32);
        let (before, rest) = self.attrs(set).split_at((kinds & (bit - 1)).count_ones() as usize);
        let sorted = [before, &[attr], &rest[usize::from(kinds & bit != 0)..]].concat().into();
        AttrSet(self.attr_sets.intern(AttrSetData { kinds: kinds | bit, sorted }) + 1)
    }

    /// `set` with only the attributes that `keep` accepts.
    pub fn retain_attrs(&self, set: AttrSet, keep: impl Fn(&Attr) -> bool) -> AttrSet {
        if self.attrs(set).iter().all(&keep) {
            return set;
        }
        self.attr_set(self.attrs(set).iter().filter(|attr| keep(attr)).cloned())
    }

    pub fn without_attr(&self, set: AttrSet, kind: AttrKind) -> AttrSet {
        self.retain_attrs(set, |attr| attr.kind() != Some(kind))
    }

    /// Whether a parameter or result of type `ty` may have `attr`.
    pub fn attr_fits_type(&self, attr: &Attr, ty: Type) -> bool {
        use AttrKind::*;
        let Some(kind) = attr.kind() else { return true };
        match kind {
            AllocAlign => ty.is_int(),
            SExt | ZExt => ty.is_int() || ty.is_byte(),
            Range => matches!(*attr, Attr::Range(low, _) if self.const_type(low) == self.scalar_type(ty)),
            NoAlias | NonNull | ReadNone | ReadOnly | Dereferenceable | DereferenceableOrNull | Writable => ty.is_ptr(),
            DeadOnUnwind | DeadOnReturn | Initializes | Captures | Nest | SwiftError | Preallocated => ty.is_ptr(),
            InAlloca | ByVal | StructRet | ByRef | ElementType | AllocatedPointer => ty.is_ptr(),
            Align => self.scalar_type(ty).is_ptr(),
            NoFPClass => self.takes_fast_math(ty),
            NoUndef => ty != Type::VOID,
            _ => true,
        }
    }
}
