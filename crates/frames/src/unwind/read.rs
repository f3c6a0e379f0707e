//! Reading `.eh_frame`.

use std::ops::Range;

use gimli::{BaseAddresses, CfaRule, CieOrFde, EhFrame, LittleEndian, Pointer, RegisterRule, UnwindContext};
use gimli::{UnwindSection, UnwindTableRow};

use crate::x86::{CALLEE_SAVED, Place, REGISTERS, RSP};

/// Registers in the order of DWARF's numbers. The next number is the return address.
pub(super) const DWARF_REGISTERS: [Place; REGISTERS] = [0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15];

/// The description of one range of code.
pub struct Fde {
    pub range: Range<u64>,
    /// Of the description itself.
    pub address: u64,
    /// Each with its first address. `None` if they say something that [`Row`] cannot.
    pub rows: Option<Vec<(u64, Row)>>,
    pub personality: Option<Personality>,
    pub exception_table: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Personality {
    pub address: u64,
    pub is_indirect: bool,
}

/// How to find the caller's frame and registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// A register, and where it points as an offset from the return address.
    pub anchor: (u8, i32),
    /// For each callee-saved register its offset from the return address, or 0 while it holds the caller's value.
    saves: [i16; 6],
    /// Bytes of arguments that the unwinder pops before it enters a landing pad.
    pub pushed_arguments: u16,
}

impl Row {
    pub const ENTRY: Self = Self::at_depth(0);

    pub const fn at_depth(rsp: i32) -> Self {
        Self { anchor: (RSP as u8, rsp), saves: [0; 6], pushed_arguments: 0 }
    }

    pub fn is_frameless(&self) -> bool {
        self.anchor == Self::ENTRY.anchor
    }

    /// Every callee-saved register, with the slot that has the caller's value unless the register does.
    pub fn saves(&self) -> impl Iterator<Item = (Place, Option<i32>)> + use<> {
        CALLEE_SAVED.iter().zip(self.saves.map(|offset| (offset != 0).then_some(offset.into())))
    }

    pub fn with_save(mut self, register: Place, offset: i32) -> Option<Self> {
        self.saves[CALLEE_SAVED.iter().position(|saved| saved == register)?] = offset.try_into().ok()?;
        (offset < 0).then_some(self)
    }

    fn from_dwarf(row: &UnwindTableRow<usize>) -> Option<Self> {
        let place = |register: gimli::Register| DWARF_REGISTERS.get(usize::from(register.0)).copied();
        let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
        let mut result = Self {
            anchor: (place(register)? as u8, 8_i32.checked_sub(offset.try_into().ok()?)?),
            pushed_arguments: row.saved_args_size().try_into().ok()?,
            ..Self::ENTRY
        };
        if row.register(gimli::X86_64::RA) != Some(RegisterRule::Offset(-8)) {
            return None;
        }
        for (register, rule) in row.registers().filter(|(register, _)| *register != gimli::X86_64::RA) {
            match *rule {
                RegisterRule::SameValue => {}
                RegisterRule::Offset(offset) => {
                    result = result.with_save(place(*register)?, i32::try_from(offset).ok()?.checked_add(8)?)?;
                }
                _ => return None,
            }
        }
        Some(result)
    }
}

impl Fde {
    pub fn row_at(&self, address: u64) -> Option<Row> {
        let rows = self.rows.as_ref().filter(|_| self.range.contains(&address))?;
        rows[..rows.partition_point(|&(start, _)| start <= address)].last().map(|&(_, row)| row)
    }
}

pub fn read_fdes(bytes: &[u8], address: u64) -> gimli::Result<Vec<Fde>> {
    let mut section = EhFrame::new(bytes, LittleEndian);
    section.set_address_size(8);
    let bases = BaseAddresses::default().set_eh_frame(address);
    let (mut entries, mut context, mut fdes) = (section.entries(&bases), UnwindContext::new(), Vec::new());
    while let Some(entry) = entries.next()? {
        let CieOrFde::Fde(fde) = entry else { continue };
        let fde = fde.parse(EhFrame::cie_from_offset)?;
        let mut read_rows = || {
            let (mut table, mut rows) = (fde.rows(&section, &bases, &mut context).ok()?, Vec::new());
            while let Some(row) = table.next_row().ok()? {
                rows.push((row.start_address(), Row::from_dwarf(row)?));
            }
            (!fde.is_signal_trampoline()).then_some(rows)
        };
        let own_bytes = address + fde.offset() as u64..address + (fde.offset() + fde.entry_len() + 4) as u64;
        fdes.push(Fde {
            range: fde.initial_address()..fde.end_address(),
            address: own_bytes.start,
            rows: read_rows(),
            personality: fde.personality().map(|pointer| Personality {
                address: pointer.pointer(),
                is_indirect: matches!(pointer, Pointer::Indirect(_)),
            }),
            // A null that is relative to itself reads as its own address.
            exception_table: fde.lsda().map(Pointer::pointer).filter(|table| *table != 0 && !own_bytes.contains(table)),
        });
    }
    Ok(fdes)
}
