//! The bitstream: blocks, abbreviations and records.
//!
//! Bits past the end read as zeros, and each entry is checked to have ended within its block, so reading a field
//! cannot fail. No count is believed unless the block has that many bits left.

use super::record::Record;
use super::{Fault, Result};
use crate::codes::{entry, record};

#[derive(Clone, Copy)]
struct Bits<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Bits<'_> {
    const PEEKED: u32 = 57;

    /// At least the next [`Self::PEEKED`] bits.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = self.at / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(word) => u64::from_le_bytes(word.try_into().expect("eight bytes")),
            None => self.last_word(),
        };
        word >> (self.at % 8)
    }

    #[cold]
    fn last_word(self) -> u64 {
        self.bytes.iter().skip(self.at / 8).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }

    /// `width` is at most 32.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.at += width as usize;
        value
    }

    /// A number in chunks of `width` bits, whose highest says that another follows. Bits beyond 64 are dropped.
    #[inline(always)]
    fn variable(&mut self, width: u32) -> u64 {
        let (more, mut word) = (1 << (width - 1), self.peek());
        let (mut value, mut shift, mut taken) = (word & (more - 1), width - 1, width);
        while word & more != 0 && shift < 64 {
            word >>= width;
            if taken + width > Self::PEEKED {
                self.at += std::mem::take(&mut taken) as usize;
                word = self.peek();
            }
            value |= (word & (more - 1)) << shift;
            (shift, taken) = (shift + width - 1, taken + width);
        }
        self.at += taken as usize;
        value
    }

    /// Appends a field for each item. Taken by value, the position stays in a register.
    #[inline(always)]
    fn read_into<T>(
        mut self,
        fields: &mut Vec<u64>,
        items: impl Iterator<Item = T>,
        read: impl Fn(&mut Self, T) -> u64,
    ) -> Self {
        for item in items {
            fields.push(read(&mut self, item));
        }
        self
    }

    fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }

    #[inline(always)]
    fn scalar(&mut self, encoding: Scalar) -> u64 {
        const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Scalar::Literal(value) => value,
            Scalar::Fixed(width) => self.fixed(width),
            Scalar::Variable(width) => self.variable(width),
            Scalar::Char6 => CHAR6[self.fixed(6) as usize].into(),
        }
    }
}

/// The numbers that a blob holds in chunks of six bits. After its end they are zeros.
pub(super) fn packed_numbers(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let mut bits = Bits { bytes, at: 0 };
    std::iter::repeat_with(move || bits.variable(6))
}

#[derive(Clone, Copy)]
enum Scalar {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Scalar),
    Blob,
    /// No record can have this shape. Defining it is harmless, and Zig's writer does.
    Unusable,
}

#[derive(Clone)]
struct Abbreviation {
    code: Scalar,
    fields: Box<[Scalar]>,
    tail: Tail,
}

/// Where a block's contents lie, in bits.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub id: u32,
    width: u32,
    /// How many BLOCKINFO blocks come before it. The last of them holds for it, however late it is read.
    infos: usize,
    start: usize,
    end: usize,
}

impl Span {
    /// In bytes.
    pub fn offset(self) -> usize {
        self.start / 8
    }

    pub fn bits(self) -> usize {
        self.end - self.start
    }
}

pub(super) enum Entry<'r> {
    Record(Record<'r>),
    /// A block, which the cursor has stepped over.
    Block(Span),
}

/// A file's bits, and the abbreviations that all blocks of a kind have.
pub(super) struct Stream<'a> {
    pub bytes: &'a [u8],
    /// For each BLOCKINFO block so far, by block id.
    shared: Vec<Vec<Vec<Abbreviation>>>,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, shared: Vec::new() }
    }

    /// The blocks at the top level, after the magic number. Only padding may follow the last.
    pub fn outermost_blocks(&self) -> Result<Vec<Span>> {
        let mut cursor = self.open(Span { id: u32::MAX, width: 2, infos: 0, start: 32, end: 8 * self.bytes.len() });
        let mut spans = Vec::new();
        while cursor.bits.at + 64 <= cursor.end && cursor.bits.fixed(2) == entry::ENTER_BLOCK.into() {
            let offset = cursor.bits.at / 8;
            spans.push(cursor.step_over_block().map_err(|fault| fault.at(offset))?);
        }
        let end = spans.last().map_or(self.bytes.len(), |last| last.end / 8);
        super::require_padding(self.bytes, end).map(|()| spans)
    }

    /// The same block, met after all the abbreviations that have been learnt so far.
    pub fn met_now(&self, span: Span) -> Span {
        Span { infos: self.shared.len(), ..span }
    }

    pub fn open(&self, span: Span) -> Cursor<'_> {
        let info = self.shared[..span.infos].last();
        let shared = info.and_then(|info| info.get(span.id as usize)).map_or(&[][..], Vec::as_slice);
        let bits = Bits { bytes: self.bytes, at: span.start };
        Cursor {
            bits,
            start: span.start,
            end: span.end,
            width: span.width,
            infos: span.infos,
            shared,
            own: Vec::new(),
            fields: Vec::new(),
        }
    }

    /// Visits a block's records, and ignores the blocks inside it.
    #[inline]
    pub fn records(&self, span: Span, mut visit: impl FnMut(Record<'_>) -> Result<()>) -> Result<()> {
        self.open(span).each(|entry| if let Entry::Record(record) = entry { visit(record) } else { Ok(()) })
    }

    /// Reads the block that gives other blocks their abbreviations.
    pub fn learn_abbreviations(&mut self, span: Span) -> Result<()> {
        const KNOWN_BLOCKS: usize = 32;
        let (mut shared, mut target) = (vec![Vec::new(); KNOWN_BLOCKS], usize::MAX);
        let mut cursor = self.open(span);
        loop {
            let next = cursor.next()?.map(|entry| match entry {
                Entry::Record(mut record) if record.code == record::SET_BLOCK => record.optional(),
                _ => None,
            });
            let defined = std::mem::take(&mut cursor.own);
            if let Some(known) = shared.get_mut(target) {
                known.extend(defined);
            }
            let Some(next) = next else { break };
            target = next.map_or(target, |id| id as usize);
        }
        self.shared.push(shared);
        Ok(())
    }
}

/// A place in a block.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    bits: Bits<'a>,
    /// Where the latest entry starts.
    start: usize,
    end: usize,
    width: u32,
    infos: usize,
    shared: &'a [Abbreviation],
    own: Vec<Abbreviation>,
    fields: Vec<u64>,
}

const OVERRUN: &str = "a record runs past the end of its block";

impl Cursor<'_> {
    /// Visits the remaining entries. A fault of the visitor's gets the offset of its entry.
    #[inline]
    pub fn each(&mut self, mut visit: impl FnMut(Entry<'_>) -> Result<()>) -> Result<()> {
        while let Some(entry) = self.next()? {
            visit(entry).map_err(|fault| self.locate(fault))?;
        }
        Ok(())
    }

    /// Gives a fault the offset of the latest entry, unless it has one.
    pub fn locate(&self, fault: Fault) -> Fault {
        fault.at(self.start / 8)
    }

    /// `None` at the end of the block.
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<Entry<'_>>> {
        loop {
            self.start = self.bits.at;
            let (code, blob) = match self.bits.fixed(self.width) as u32 {
                entry::END_BLOCK if self.bits.at.next_multiple_of(32) == self.end => return Ok(None),
                entry::END_BLOCK => return Err(self.locate("a block does not have its stated length".into())),
                entry::ENTER_BLOCK => {
                    return self
                        .step_over_block()
                        .map(|span| Some(Entry::Block(span)))
                        .map_err(|fault| self.locate(fault));
                }
                entry::DEFINE_ABBREVIATION => {
                    let abbreviation =
                        self.abbreviation().ok_or_else(|| self.locate("an abbreviation is malformed".into()))?;
                    self.own.push(abbreviation);
                    continue;
                }
                id => self.record(id).map_err(|cause| self.locate(cause.into()))?,
            };
            let (blob, offset) = ((blob.start, blob.end), self.start / 8);
            return Ok(Some(Entry::Record(Record { code, fields: &self.fields, blob, offset })));
        }
    }

    #[inline(never)]
    fn step_over_block(&mut self) -> Result<Span> {
        let (id, width) = (self.bits.variable(8), self.bits.variable(4));
        self.bits.align();
        let length = 32 * self.bits.fixed(32) as usize;
        let span = Span {
            id: id.min(u32::MAX.into()) as u32,
            width: width as u32,
            infos: self.infos,
            start: self.bits.at,
            end: self.bits.at + length,
        };
        self.bits.at = span.end;
        match width {
            _ if span.end > 8 * self.bits.bytes.len() => {
                Err("the file ends in the middle of a block: it is cut short".into())
            }
            2..=32 if span.end <= self.end => Ok(span),
            _ => Err("a block's header is malformed".into()),
        }
    }

    #[cold]
    fn abbreviation(&mut self) -> Option<Abbreviation> {
        /// LLVM's own have a few dozen at most. Literals take no bits, so this bounds what a bit of input can cost.
        const MAX_OPERANDS: u64 = 256;
        let bits = &mut self.bits;
        let count = Some(bits.variable(5)).filter(|count| (1..=MAX_OPERANDS).contains(count))?;
        let (mut scalars, mut tail) = (Vec::new(), Tail::None);
        let mut is_usable = true;
        for remaining in (0..count).rev() {
            if bits.fixed(1) == 1 {
                scalars.push(Scalar::Literal(bits.variable(8)));
                continue;
            }
            match (bits.fixed(3), remaining) {
                (kind @ (1 | 2), _) => match (kind, bits.variable(5)) {
                    (_, 0) => scalars.push(Scalar::Literal(0)),
                    (_, 33..) => return None,
                    (1, width) => scalars.push(Scalar::Fixed(width as u32)),
                    (_, 1) => is_usable = false,
                    (_, width) => scalars.push(Scalar::Variable(width as u32)),
                },
                (3, 1) => tail = Tail::Array(Scalar::Char6),
                (4, _) => scalars.push(Scalar::Char6),
                (5, 0) if matches!(tail, Tail::None) => tail = Tail::Blob,
                (3 | 5, _) => is_usable = false,
                _ => return None,
            }
        }
        if let Tail::Array(element) = &mut tail
            && let Some(last) = scalars.pop()
        {
            *element = last;
        }
        if bits.at > self.end {
            return None;
        }
        Some(match scalars.split_first() {
            Some((&code, fields)) if is_usable => Abbreviation { code, fields: fields.into(), tail },
            _ => Abbreviation { code: Scalar::Literal(0), fields: Box::default(), tail: Tail::Unusable },
        })
    }

    /// Reads a record's fields, and returns its code and where its blob lies.
    #[inline(always)]
    fn record(&mut self, id: u32) -> std::result::Result<(u32, std::ops::Range<usize>), &'static str> {
        let (mut bits, mut blob) = (self.bits, 0..0);
        self.fields.clear();
        let (code, tail) = match id.checked_sub(entry::FIRST_ABBREVIATION).map(|index| index as usize) {
            None => (bits.variable(6), Tail::Array(Scalar::Variable(6))),
            Some(index) => {
                let own = || self.own.get(index - self.shared.len());
                let abbreviation =
                    self.shared.get(index).or_else(own).ok_or("a record's abbreviation is not defined")?;
                let code = bits.scalar(abbreviation.code);
                bits = bits.read_into(&mut self.fields, abbreviation.fields.iter(), |bits, &field| bits.scalar(field));
                (code, abbreviation.tail)
            }
        };
        if !matches!(tail, Tail::None) {
            let length = bits.variable(6);
            if length > self.end.saturating_sub(bits.at) as u64 {
                return Err(OVERRUN);
            }
            let elements = 0..length as usize;
            let fields = &mut self.fields;
            match tail {
                Tail::Array(Scalar::Variable(6)) => bits = bits.read_into(fields, elements, |bits, _| bits.variable(6)),
                Tail::Array(Scalar::Fixed(width)) => {
                    bits = bits.read_into(fields, elements, |bits, _| bits.fixed(width))
                }
                Tail::Array(Scalar::Literal(_)) if length > 0 => return Err("an array's elements take no bits"),
                Tail::Array(element) => bits = bits.read_into(fields, elements, |bits, _| bits.scalar(element)),
                Tail::Unusable => return Err("a record's abbreviation is malformed"),
                Tail::Blob | Tail::None => {
                    bits.align();
                    blob = bits.at / 8..bits.at / 8 + elements.end;
                    bits.at = 8 * blob.end;
                    bits.align();
                }
            }
        }
        self.bits = bits;
        if bits.at <= self.end { Ok((code.min(u32::MAX.into()) as u32, blob)) } else { Err(OVERRUN) }
    }
}
