//! Takes what gimli writes as bytes and fixups.

use gimli::constants::{DW_EH_PE_pcrel, DW_OP_const8u};
use gimli::write::{Address, Error, Result, Sections, Writer};
use gimli::{DwEhPe, LittleEndian};
use object::elf::{self, SectionFlags};

use super::{Data, Fixup, Label, Object, SectionKey, SymbolId};
use crate::DataRelocation;

/// gimli knows a symbol as a number. Its low bits say how it is meant.
const TAG_BITS: u32 = 2;
const SYMBOL: usize = 0;
const CODE: usize = 1;
const TLS_OFFSET: usize = 2;

fn tagged(symbol: SymbolId, tag: usize, addend: i64) -> Address {
    Address::Symbol { symbol: (symbol.0 as usize) << TAG_BITS | tag, addend }
}

pub fn address_of(label: Label) -> Address {
    match label {
        Label::Symbol(symbol) => tagged(symbol, SYMBOL, 0),
        Label::Code(symbol, offset) => tagged(symbol, CODE, offset.into()),
        Label::Section(_) => unreachable!("gimli refers to sections by itself"),
    }
}

/// As the operand of `DW_OP_addr`, this makes a `DW_OP_const8u` of a thread-local variable's offset, which gimli cannot.
pub fn tls_offset_of(symbol: SymbolId) -> Address {
    tagged(symbol, TLS_OFFSET, 0)
}

impl SectionKey<'_> {
    pub fn of_dwarf(id: gimli::SectionId) -> Self {
        match id {
            gimli::SectionId::DebugStr | gimli::SectionId::DebugLineStr => Self::of_strings(id.name()),
            _ => Self::new(id.name(), elf::SHT_PROGBITS, SectionFlags(0)),
        }
    }
}

#[derive(Clone, Default)]
pub struct TableWriter {
    data: Data,
    /// The 32-bit fields that hold an offset in a section, each with that section and offset.
    offsets: Vec<(u32, gimli::SectionId, u32)>,
}

/// The sections of several units of DWARF, one unit after the other.
#[derive(Default)]
pub struct JoinedTables {
    pub tables: Vec<(gimli::SectionId, TableWriter)>,
}

impl JoinedTables {
    /// Adds a unit whose offsets count from the starts of its own sections.
    pub fn append(&mut self, mut unit: Sections<TableWriter>) -> std::result::Result<(), String> {
        let starts: Vec<_> = self.tables.iter().map(|(id, table)| (*id, table.len() as u32)).collect();
        let start_of = |id| starts.iter().find(|&&(known, _)| known == id).map_or(0, |&(_, start)| start);
        unit.for_each_mut(|id, added| {
            let Some((_, table)) = self.tables.iter_mut().find(|(known, _)| *known == id) else {
                self.tables.push((id, std::mem::take(added)));
                return Ok(());
            };
            if u32::try_from(table.len() + added.len()).is_err() {
                return Err(format!("cannot write debug information: {} would exceed 4 GiB", id.name()));
            }
            for &(field, target, offset) in &added.offsets {
                table.offsets.push((start_of(id) + field, target, start_of(target).wrapping_add(offset)));
            }
            table.data.append(&added.data);
            Ok(())
        })
    }
}

impl TableWriter {
    pub fn finish(mut self, object: &mut Object<'_>) -> Data {
        let mut known: Vec<(gimli::SectionId, Label)> = Vec::new();
        for (offset, section, value) in self.offsets {
            let label = known.iter().find(|(id, _)| *id == section).map(|&(_, label)| label).unwrap_or_else(|| {
                known.push((section, Label::Section(object.section_for(SectionKey::of_dwarf(section)))));
                known[known.len() - 1].1
            });
            let kind = DataRelocation::Absolute;
            self.data.fixups.push(Fixup { offset, size: 4, kind, label, minus: None, addend: value.into() });
        }
        self.data.fixups.sort_by_key(|fixup| fixup.offset);
        self.data
    }

    fn push(&mut self, address: Address, mut kind: DataRelocation, size: u8) -> Result<()> {
        let (number, mut addend) = match address {
            Address::Constant(value) => return self.write_udata(value, size),
            Address::Symbol { symbol, addend } => (symbol, addend),
        };
        let symbol = SymbolId((number >> TAG_BITS) as u32);
        let mut label = Label::Symbol(symbol);
        match number & ((1 << TAG_BITS) - 1) {
            CODE => label = Label::Code(symbol, std::mem::take(&mut addend) as u32),
            TLS_OFFSET => {
                *self.data.bytes.last_mut().expect("an operation comes first") = DW_OP_const8u.0;
                kind = DataRelocation::TlsOffset;
            }
            _ => {}
        }
        self.data.push_address(kind, size, label, addend);
        Ok(())
    }
}

impl Writer for TableWriter {
    type Endian = LittleEndian;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.data.bytes.len()
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.data.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.data.bytes.get_mut(offset..offset + bytes.len()).ok_or(Error::OffsetOutOfBounds)?.copy_from_slice(bytes);
        Ok(())
    }

    fn write_address(&mut self, address: Address, size: u8) -> Result<()> {
        self.push(address, DataRelocation::Absolute, size)
    }

    fn write_eh_pointer(&mut self, address: Address, encoding: DwEhPe, size: u8) -> Result<()> {
        if encoding.application() == DW_EH_PE_pcrel {
            self.push(address, DataRelocation::Relative, 4)
        } else {
            self.push(address, DataRelocation::Absolute, size)
        }
    }

    fn write_offset(&mut self, value: usize, section: gimli::SectionId, size: u8) -> Result<()> {
        self.write_offset_at(self.len(), value, section, size)?;
        self.write_udata(0, size)
    }

    fn write_offset_at(&mut self, offset: usize, value: usize, section: gimli::SectionId, size: u8) -> Result<()> {
        if size != 4 {
            return Err(Error::UnsupportedWordSize(size));
        }
        self.offsets.push((offset as u32, section, value.try_into().map_err(|_| Error::ValueTooLarge)?));
        Ok(())
    }
}
