//! Taking a record's fields in turn.

use sloyd_ir::{Align, Int, Type};

use super::{Fault, Result};
use crate::codes::{Coded, decode_signed};

#[derive(Clone, Copy)]
pub(super) struct Record<'r> {
    pub code: u32,
    /// Those not yet taken.
    pub fields: &'r [u64],
    /// Where its blob starts and ends in the stream, in bytes.
    pub blob: (usize, usize),
    /// In bytes from the start of the stream.
    pub offset: usize,
}

const TOO_SHORT: &str = "a record is too short";

#[cold]
pub(super) fn unknown(what: &str, code: impl std::fmt::Display) -> Fault {
    format!("there is no {what} with the code {code}").into()
}

#[inline]
pub(super) fn decode<T: Coded>(code: u64) -> Result<T> {
    T::from_code(code).ok_or_else(|| unknown(T::WHAT, code))
}

/// One more than the logarithm, or zero.
#[inline]
pub(super) fn decode_align(code: u64) -> Result<Option<Align>> {
    match code {
        0 => Ok(None),
        1..=33 => Ok(Some(Align::from_log2(code as u32 - 1))),
        _ => Err("an alignment is above 2^32".into()),
    }
}

pub(super) fn decode_width(width: u64) -> Result<u32> {
    let is_valid = (1..=Type::MAX_INT_WIDTH.into()).contains(&width);
    Ok(is_valid.then_some(width as u32).ok_or("an integer must be from 1 to 2^23 bits wide")?)
}

pub(super) fn decode_address_space(space: u64) -> Result<u32> {
    Ok((space <= Type::MAX_ADDRESS_SPACE.into()).then_some(space as u32).ok_or("an address space must fit 24 bits")?)
}

pub(super) fn decode_words(width: u32, words: &[u64]) -> Int {
    Int::from_words(width, &words.iter().map(|&word| decode_signed(word) as u64).collect::<Vec<_>>())
}

pub(super) fn to_bytes(fields: &[u64]) -> Vec<u8> {
    fields.iter().map(|&field| field as u8).collect()
}

/// The entry of a table that a field names.
#[inline]
pub(super) fn lookup<'t, T>(table: &'t [T], index: u64, what: &str) -> Result<&'t T> {
    #[cold]
    fn undefined(what: &str, index: u64) -> Fault {
        format!("{what} {index} is not defined").into()
    }
    usize::try_from(index).ok().and_then(|index| table.get(index)).ok_or_else(|| undefined(what, index))
}

/// The same, for a field that holds one more than the index, or zero.
#[inline]
pub(super) fn lookup_optional<'t, T>(table: &'t [T], field: u64, what: &str) -> Result<Option<&'t T>> {
    field.checked_sub(1).map(|index| lookup(table, index, what)).transpose()
}

impl<'r> Record<'r> {
    pub fn blob<'a>(&self, stream: &'a [u8]) -> &'a [u8] {
        &stream[self.blob.0..self.blob.1]
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        self.fields.split_off_first().copied()
    }

    /// A field that older releases, or short forms, leave out.
    #[inline]
    pub fn or_zero(&mut self) -> u64 {
        self.optional().unwrap_or(0)
    }

    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        Ok(self.optional().ok_or(TOO_SHORT)?)
    }

    #[inline]
    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.next()? != 0)
    }

    pub fn small(&mut self) -> Result<u32> {
        Ok(u32::try_from(self.next()?).ok().ok_or("a number does not fit 32 bits")?)
    }

    #[inline]
    pub fn coded<T: Coded>(&mut self) -> Result<T> {
        decode(self.next()?)
    }

    #[inline]
    pub fn ty(&mut self, types: &[Type]) -> Result<Type> {
        lookup(types, self.next()?, "type").copied()
    }

    pub fn take(&mut self, count: u64) -> Result<&'r [u64]> {
        Ok(self.fields.split_off(..count as usize).ok_or(TOO_SHORT)?)
    }

    #[inline]
    pub fn rest(&mut self) -> &'r [u64] {
        std::mem::take(&mut self.fields)
    }

    /// The rest, as a string.
    pub fn text(&mut self) -> Vec<u8> {
        to_bytes(self.rest())
    }

    /// A length, then a string.
    pub fn counted_text(&mut self) -> Result<Vec<u8>> {
        let length = self.next()?;
        self.take(length).map(to_bytes)
    }

    /// A string, then a zero.
    pub fn terminated_text(&mut self) -> Result<Vec<u8>> {
        let text = self.take(self.fields.iter().take_while(|&&field| field != 0).count() as u64)?;
        self.next().map(|_| to_bytes(text))
    }

    /// The two bounds of a range of integers.
    pub fn range(&mut self, width: u32) -> Result<(Int, Int)> {
        let counts = if width > 64 { self.next()? } else { 1 << 32 | 1 };
        let low = decode_words(width, self.take(counts & 0xffff_ffff)?);
        Ok((low, decode_words(width, self.take(counts >> 32)?)))
    }
}
