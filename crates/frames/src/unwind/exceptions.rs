//! The tables in `.gcc_except_table`, which say where an exception that passes through a call lands.

use std::ops::Range;

use gimli::{DwEhPe, Error, LittleEndian, Reader, Result, constants as dw};

use super::encoding::{Bytes, pointer, pointer_size, push_uleb, read_number, read_pointer};

#[derive(Clone, Debug)]
pub struct ExceptionTable {
    /// In order, and disjoint.
    pub sites: Vec<CallSite>,
    pub handlers: Handlers,
}

#[derive(Clone, Debug)]
pub struct CallSite {
    pub range: Range<u64>,
    pub landing_pad: Option<u64>,
    /// One more than an offset in the actions, or 0 for none.
    pub action: u64,
}

/// What is caught. Nothing here depends on where the code lies.
#[derive(Clone, Debug)]
pub struct Handlers {
    actions: Vec<u8>,
    type_encoding: DwEhPe,
    /// From type 1 on.
    types: Vec<u64>,
    specifications: Vec<u8>,
}

impl Handlers {
    /// A table is read only as far as its sites refer, so one with fewer sites gives less.
    pub fn begins_with(&self, other: &Self) -> bool {
        self.type_encoding == other.type_encoding
            && self.actions.starts_with(&other.actions)
            && self.types.starts_with(&other.types)
            && self.specifications.starts_with(&other.specifications)
    }
}

impl ExceptionTable {
    pub fn site_at(&self, address: u64) -> Option<&CallSite> {
        let site = self.sites.get(self.sites.partition_point(|site| site.range.end <= address));
        site.filter(|site| site.range.contains(&address))
    }

    /// Reads the table with which `bytes` begin, at `address`, for the code at `code`.
    pub fn read(bytes: &[u8], address: u64, code: u64) -> Result<Self> {
        let whole = Bytes::new(bytes, LittleEndian);
        let mut rest = whole;
        let pad_base = match DwEhPe(rest.read_u8()?) {
            dw::DW_EH_PE_omit => code,
            encoding => read_pointer(&mut rest, encoding, address + 1)?,
        };
        let type_encoding = DwEhPe(rest.read_u8()?);
        let mut after_types = rest;
        if type_encoding != dw::DW_EH_PE_omit {
            let distance = rest.read_uleb128()?;
            after_types = skipped(rest, distance)?;
        }
        let site_encoding = DwEhPe(rest.read_u8()?);
        let length = rest.read_uleb128()?;
        let (mut table, mut sites) = (rest.split(length as usize)?, Vec::new());
        while !table.is_empty() {
            let start = code.wrapping_add(read_number(&mut table, site_encoding)?);
            let end = start.wrapping_add(read_number(&mut table, site_encoding)?);
            // A personality routine stops at the first site that ends beyond the call, so that hides any later one.
            let start = sites.last().map_or(start, |last: &CallSite| start.max(last.range.end));
            let range = start..end.max(start);
            let pad = read_number(&mut table, site_encoding)?;
            let landing_pad = (pad != 0).then(|| pad_base.wrapping_add(pad));
            sites.push(CallSite { range, landing_pad, action: table.read_uleb128()? });
        }

        let Extents { actions, types, specifications } = Extents::of(&sites, rest, after_types)?;
        let types = (1..=types).map(|number| {
            let distance = pointer_size(type_encoding)? * number as usize;
            let offset =
                after_types.offset_from(whole).checked_sub(distance).ok_or(Error::OffsetOutOfBounds(number))?;
            read_pointer(&mut skipped(whole, offset as u64)?, type_encoding, address + offset as u64)
        });
        let (actions, specifications) = (rest[..actions].to_vec(), after_types[..specifications].to_vec());
        Ok(Self {
            sites,
            handlers: Handlers { actions, type_encoding, types: types.collect::<Result<_>>()?, specifications },
        })
    }

    /// The bytes to lie at `address`, for the code at `code`. Their number depends on neither.
    pub fn encode(&self, address: u64, code: u64) -> Result<Vec<u8>> {
        let Handlers { actions, type_encoding, types, specifications } = &self.handlers;
        let mut sites = Vec::new();
        for CallSite { range, landing_pad, action } in &self.sites {
            let fields =
                [range.start - code, range.end - range.start, landing_pad.map_or(0, |pad| pad - code), *action];
            fields.into_iter().for_each(|field| push_uleb(&mut sites, field));
        }
        let mut middle = vec![dw::DW_EH_PE_uleb128.0];
        push_uleb(&mut middle, sites.len() as u64);
        middle.extend(sites.iter().chain(actions));

        let mut out = vec![dw::DW_EH_PE_omit.0, type_encoding.0];
        if *type_encoding != dw::DW_EH_PE_omit {
            push_uleb(&mut out, (middle.len() + types.len() * pointer_size(*type_encoding)?) as u64);
        }
        out.extend(middle);
        for &target in types.iter().rev() {
            out.extend(pointer(target, *type_encoding, address + out.len() as u64)?);
        }
        out.extend(specifications);
        Ok(out)
    }

    /// Whether its types would need the dynamic linker, in a program that may be loaded anywhere.
    pub fn has_absolute_pointers(&self) -> bool {
        !self.handlers.types.is_empty() && self.handlers.type_encoding.application() == dw::DW_EH_PE_absptr
    }
}

fn skipped(mut bytes: Bytes, count: u64) -> Result<Bytes> {
    bytes.skip(count as usize).map(|()| bytes)
}

/// The table does not give the sizes of its last parts; they reach as far as anything refers.
#[derive(Default)]
struct Extents {
    actions: usize,
    types: u64,
    specifications: usize,
}

impl Extents {
    fn of(sites: &[CallSite], actions: Bytes, specifications: Bytes) -> Result<Self> {
        let mut extents = Self::default();
        let mut seen = rustc_hash::FxHashSet::default();
        for site in sites {
            let mut next = site.action.checked_sub(1);
            while let Some(offset) = next.filter(|&offset| seen.insert(offset)) {
                let mut record = skipped(actions, offset)?;
                let filter = record.read_sleb128()?;
                let (link, distance) = (record.offset_from(actions) as u64, record.read_sleb128()?);
                next = (distance != 0).then(|| link.wrapping_add_signed(distance));
                extents.actions = extents.actions.max(record.offset_from(actions));
                if filter >= 0 {
                    extents.types = extents.types.max(filter as u64);
                    continue;
                }
                let mut list = skipped(specifications, !filter as u64)?;
                while let number @ 1.. = list.read_uleb128()? {
                    extents.types = extents.types.max(number);
                }
                extents.specifications = extents.specifications.max(list.offset_from(specifications));
            }
        }
        Ok(extents)
    }
}
