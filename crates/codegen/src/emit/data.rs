//! Bytes with fixups.

use gimli::leb128::write::Leb128;

use super::{SectionId, SymbolId};
use crate::DataRelocation;

/// An address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    Symbol(SymbolId),
    /// An offset in this module's own code for a function, whichever definition of its symbol the linker takes.
    Code(SymbolId, u32),
    /// The start of a section.
    Section(SectionId),
}

/// A field that holds `label - minus + addend`, in the way that `kind` says.
#[derive(Clone, Copy, Debug)]
pub struct Fixup {
    pub offset: u32,
    pub size: u8,
    pub kind: DataRelocation,
    pub label: Label,
    /// Only with [`DataRelocation::Absolute`].
    pub minus: Option<Label>,
    pub addend: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Data {
    pub bytes: Vec<u8>,
    /// Their fields are zero.
    pub fixups: Vec<Fixup>,
}

impl Data {
    pub fn of(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), fixups: Vec::new() }
    }

    pub fn push_address(&mut self, kind: DataRelocation, size: u8, label: Label, addend: i64) {
        self.push_fixup(Fixup { offset: self.bytes.len() as u32, size, kind, label, minus: None, addend });
    }

    /// Appends `label - minus` in 32 bits.
    pub fn push_difference(&mut self, label: Label, minus: Label) {
        let offset = self.bytes.len() as u32;
        self.push_fixup(Fixup {
            offset,
            size: 4,
            kind: DataRelocation::Absolute,
            label,
            minus: Some(minus),
            addend: 0,
        });
    }

    fn push_fixup(&mut self, fixup: Fixup) {
        self.bytes.resize(self.bytes.len() + usize::from(fixup.size), 0);
        self.fixups.push(fixup);
    }

    pub fn push_unsigned(&mut self, number: u64) {
        self.bytes.extend_from_slice(Leb128::unsigned(number).bytes());
    }

    pub fn push_signed(&mut self, number: i64) {
        self.bytes.extend_from_slice(Leb128::signed(number).bytes());
    }

    pub fn append(&mut self, other: &Self) {
        let start = self.bytes.len() as u32;
        self.fixups.extend(other.fixups.iter().map(|fixup| Fixup { offset: start + fixup.offset, ..*fixup }));
        self.bytes.extend_from_slice(&other.bytes);
    }
}
