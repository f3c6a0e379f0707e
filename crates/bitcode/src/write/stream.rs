//! The bitstream: blocks, abbreviations and records.

use crate::codes::{block, entry, record};

/// The width of the number that starts each entry, in every block but the outermost.
const ENTRY_WIDTH: u32 = 4;
/// The most bits that are written in one step.
const WIDEST: u32 = 56;

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Fixed(u32),
    Variable(u32),
}

/// A shorter form for the records of one code that fit it.
pub(super) struct Abbreviation {
    pub code: u32,
    pub fields: &'static [Encoding],
    pub tail: Tail,
}

#[derive(Clone, Copy)]
pub(super) enum Tail {
    None,
    Array(Encoding),
    Blob,
}

/// A kind of block, with the abbreviations that all of that kind have.
#[derive(Clone, Copy)]
pub(super) struct BlockKind(pub u32, pub &'static [Abbreviation]);

impl BlockKind {
    /// The first for records of this code, and its position.
    pub const fn abbreviation(self, code: u32) -> (usize, &'static Abbreviation) {
        let mut index = 0;
        while self.1[index].code != code {
            index += 1;
        }
        (index, &self.1[index])
    }
}

impl Encoding {
    #[inline]
    fn holds(self, value: u64) -> bool {
        matches!(self, Self::Variable(_)) || self.is_short(value)
    }

    /// Whether a value fits two chunks, or the fixed width.
    #[inline(always)]
    fn is_short(self, value: u64) -> bool {
        match self {
            Self::Fixed(width) => value >> width == 0,
            Self::Variable(width) => value >> (2 * (width - 1)) == 0,
        }
    }

    /// The bits of a short value and their number, without a branch on whether it takes one chunk or two.
    #[inline(always)]
    fn short_form(self, value: u64) -> (u64, u32) {
        match self {
            Self::Fixed(width) => (value, width),
            Self::Variable(width) => {
                let (payload, more) = (width - 1, 1 << (width - 1));
                let (high, has_two) = (value >> payload, value >= more);
                (value & (more - 1) | u64::from(has_two) << payload | high << width, width << u32::from(has_two))
            }
        }
    }

    /// The most bits that a short value takes.
    #[inline(always)]
    fn short_width(self) -> u32 {
        match self {
            Self::Fixed(width) => width,
            Self::Variable(width) => 2 * width,
        }
    }
}

impl Abbreviation {
    #[inline(always)]
    fn fits(&self, fields: &[u64]) -> bool {
        let Some((head, rest)) = fields.split_at_checked(self.fields.len()) else { return false };
        let is_rest_held = match self.tail {
            Tail::Array(element) => rest.iter().all(|&field| element.holds(field)),
            Tail::None | Tail::Blob => rest.is_empty(),
        };
        is_rest_held && self.fields.iter().zip(head).all(|(encoding, &field)| encoding.holds(field))
    }
}

/// A stretch of the stream. Stretches that threads wrote side by side are joined afterwards.
pub(super) struct Stream {
    bytes: Vec<u8>,
    /// The bits that are not in `bytes` yet, and their number, which is below 8.
    pending: u64,
    filled: u32,
    entry_width: u32,
    abbreviations: &'static [Abbreviation],
}

impl Stream {
    /// A stretch at the top level.
    pub fn outermost() -> Self {
        Self { bytes: Vec::new(), pending: 0, filled: 0, entry_width: 2, abbreviations: &[] }
    }

    /// A stretch inside a block.
    pub fn inside(kind: BlockKind) -> Self {
        Self { entry_width: ENTRY_WIDTH, abbreviations: kind.1, ..Self::outermost() }
    }

    /// Pads to a whole word.
    pub fn into_bytes(mut self) -> Vec<u8> {
        self.align();
        self.bytes
    }

    /// `value` must fit `width`, which is at most [`WIDEST`].
    #[inline(always)]
    pub fn fixed(&mut self, value: u64, width: u32) {
        let (pending, filled) = (self.pending | value << self.filled, self.filled + width);
        // How many bytes fill up cannot be foreseen, so all are written, and only the full ones kept.
        let kept = self.bytes.len() + (filled / 8) as usize;
        self.bytes.extend_from_slice(&pending.to_le_bytes());
        self.bytes.truncate(kept);
        (self.pending, self.filled) = (pending >> (filled & !7), filled % 8);
    }

    #[inline(always)]
    pub fn variable(&mut self, value: u64, width: u32) {
        if !Encoding::Variable(width).is_short(value) {
            return self.long_variable(value, width);
        }
        let (bits, length) = Encoding::Variable(width).short_form(value);
        self.fixed(bits, length);
    }

    /// Fields that are all short, and that take [`WIDEST`] bits at most.
    #[inline(always)]
    fn short_fields(&mut self, fields: impl Iterator<Item = (u64, Encoding)>) {
        let (bits, length) = fields.fold((0, 0), |(bits, length), (value, encoding)| {
            let (own, width) = encoding.short_form(value);
            (bits | own << length, length + width)
        });
        self.fixed(bits, length);
    }

    /// No chunk is wider than a byte, so four are written at once.
    #[inline(never)]
    fn long_variable(&mut self, mut value: u64, width: u32) {
        let (payload, more) = (width - 1, 1 << (width - 1));
        let (mut chunks, mut length) = (0, 0);
        while value >= more {
            (chunks, length, value) =
                (chunks | (value & (more - 1) | more) << length, length + width, value >> payload);
            if length == 4 * width {
                self.fixed(std::mem::take(&mut chunks), std::mem::take(&mut length));
            }
        }
        self.fixed(chunks | value << length, length + width);
    }

    #[inline(always)]
    fn field(&mut self, value: u64, encoding: Encoding) {
        match encoding {
            Encoding::Fixed(width) => self.fixed(value, width),
            Encoding::Variable(width) => self.variable(value, width),
        }
    }

    fn align(&mut self) {
        self.fixed(0, (8 * (self.bytes.len() % 4) as u32 + self.filled).wrapping_neg() % 32);
    }

    /// Appends a stretch that holds only records without blobs, and so can start at any bit.
    pub fn append(&mut self, other: &Self) {
        self.bytes.reserve(other.bytes.len());
        let (words, rest) = other.bytes.as_chunks();
        words.iter().for_each(|&word| self.fixed(u32::from_le_bytes(word).into(), 32));
        rest.iter().for_each(|&byte| self.fixed(byte.into(), 8));
        self.fixed(other.pending, other.filled);
    }

    /// Starts a block whose length is known.
    pub fn enter(&mut self, id: u32, bytes: usize) {
        self.fixed(entry::ENTER_BLOCK.into(), self.entry_width);
        self.variable(id.into(), 8);
        self.variable(ENTRY_WIDTH.into(), 4);
        self.align();
        self.fixed(bytes as u64 / 4, 32);
    }

    pub fn end(&mut self) {
        self.fixed(entry::END_BLOCK.into(), self.entry_width);
        self.align();
    }

    /// Starts a block that [`Stream::close`] ends.
    pub fn open(&mut self, kind: BlockKind) -> OpenBlock {
        self.enter(kind.0, 0);
        let outer = (self.entry_width, self.abbreviations);
        (self.entry_width, self.abbreviations) = (ENTRY_WIDTH, kind.1);
        OpenBlock { start: self.bytes.len(), outer }
    }

    /// Ends a block, and fills in its length.
    pub fn close(&mut self, block: OpenBlock) {
        self.end();
        let words = (self.bytes.len() - block.start) as u32 / 4;
        self.bytes[block.start - 4..block.start].copy_from_slice(&words.to_le_bytes());
        (self.entry_width, self.abbreviations) = block.outer;
    }

    pub fn block(&mut self, kind: BlockKind, fill: impl FnOnce(&mut Self)) {
        let block = self.open(kind);
        fill(self);
        self.close(block);
    }

    /// Writes a record, in the first abbreviation that it fits.
    pub fn record(&mut self, code: u32, fields: &[u64]) {
        match self.abbreviations.iter().position(|known| known.code == code && known.fits(fields)) {
            Some(index) => self.abbreviated(index, &self.abbreviations[index], fields),
            None => {
                self.fixed(entry::UNABBREVIATED.into(), self.entry_width);
                self.variable(code.into(), 6);
                self.array(fields, Encoding::Variable(6));
            }
        }
    }

    /// The same, trying first what [`BlockKind::abbreviation`] gave, which must have no tail. With a constant, it
    /// compiles to just these fields.
    #[inline(always)]
    pub fn record_as<const N: usize>(&mut self, (index, abbreviation): (usize, &Abbreviation), fields: [u64; N]) {
        let id = (u64::from(entry::FIRST_ABBREVIATION) + index as u64, Encoding::Fixed(ENTRY_WIDTH));
        let encoded = || fields.iter().copied().zip(abbreviation.fields.iter().copied());
        let most = ENTRY_WIDTH + encoded().map(|(_, encoding)| encoding.short_width()).sum::<u32>();
        if !abbreviation.fits(&fields) {
            self.record(abbreviation.code, &fields);
        } else if most <= WIDEST && encoded().fold(true, |all, (field, encoding)| all & encoding.is_short(field)) {
            self.short_fields([id].into_iter().chain(encoded()));
        } else {
            self.abbreviated(index, abbreviation, &fields);
        }
    }

    #[inline(always)]
    fn abbreviated(&mut self, index: usize, abbreviation: &Abbreviation, fields: &[u64]) {
        self.fixed(u64::from(entry::FIRST_ABBREVIATION) + index as u64, self.entry_width);
        for (&encoding, &field) in abbreviation.fields.iter().zip(fields) {
            self.field(field, encoding);
        }
        if let Tail::Array(element) = abbreviation.tail {
            self.array(&fields[abbreviation.fields.len()..], element);
        }
    }

    fn array(&mut self, elements: &[u64], encoding: Encoding) {
        self.variable(elements.len() as u64, 6);
        match encoding {
            Encoding::Variable(6) => elements.iter().for_each(|&element| self.variable(element, 6)),
            Encoding::Fixed(width @ ..=8) => {
                let pack = |run: &[u64]| run.iter().rev().fold(0, |packed, element| packed << width | element);
                elements.chunks(4).for_each(|run| self.fixed(pack(run), width * run.len() as u32));
            }
            _ => elements.iter().for_each(|&element| self.field(element, encoding)),
        }
    }

    /// A record of some numbers and then a string.
    pub fn text(&mut self, code: u32, head: &[u64], text: &[u8]) {
        let fields: smallvec::SmallVec<[u64; 64]> =
            head.iter().copied().chain(text.iter().map(|&byte| byte.into())).collect();
        self.record(code, &fields);
    }

    /// A record whose abbreviation ends in a blob.
    pub fn blob<'p>(&mut self, code: u32, fields: &[u64], parts: impl Iterator<Item = &'p [u8]> + Clone) {
        let length: usize = parts.clone().map(<[u8]>::len).sum();
        self.record(code, fields);
        self.variable(length as u64, 6);
        self.align();
        self.bytes.reserve(length + 64);
        parts.for_each(|part| self.bytes.extend_from_slice(part));
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    /// Defines the abbreviations of the block that is being written, where no block of information has.
    pub fn define_own_abbreviations(&mut self) {
        self.abbreviations.iter().for_each(|abbreviation| self.define(abbreviation));
    }

    /// The block that defines the abbreviations of these kinds of block.
    pub fn define_shared_abbreviations(&mut self, kinds: &[BlockKind]) {
        self.block(BlockKind(block::INFO, &[]), |stream| {
            for BlockKind(id, abbreviations) in kinds {
                assert!(entry::FIRST_ABBREVIATION + abbreviations.len() as u32 <= 1 << ENTRY_WIDTH);
                stream.record(record::SET_BLOCK, &[(*id).into()]);
                abbreviations.iter().for_each(|abbreviation| stream.define(abbreviation));
            }
        });
    }

    fn define(&mut self, abbreviation: &Abbreviation) {
        // Each operand starts with a bit for "literal", which the kinds here have below them.
        const FIXED: u64 = 1 << 1;
        const VARIABLE: u64 = 2 << 1;
        const ARRAY: u64 = 3 << 1;
        const BLOB: u64 = 5 << 1;
        let scalar = |stream: &mut Self, encoding| {
            let (Encoding::Fixed(width) | Encoding::Variable(width)) = encoding;
            stream.fixed(if matches!(encoding, Encoding::Fixed(_)) { FIXED } else { VARIABLE }, 4);
            stream.variable(width.into(), 5);
        };
        let tail_operands = match abbreviation.tail {
            Tail::None => 0,
            Tail::Blob => 1,
            Tail::Array(_) => 2,
        };
        self.fixed(entry::DEFINE_ABBREVIATION.into(), self.entry_width);
        self.variable(1 + abbreviation.fields.len() as u64 + tail_operands, 5);
        self.fixed(1, 1);
        self.variable(abbreviation.code.into(), 8);
        abbreviation.fields.iter().for_each(|&field| scalar(self, field));
        match abbreviation.tail {
            Tail::None => {}
            Tail::Blob => self.fixed(BLOB, 4),
            Tail::Array(element) => {
                self.fixed(ARRAY, 4);
                scalar(self, element);
            }
        }
    }
}

#[must_use]
pub(super) struct OpenBlock {
    start: usize,
    outer: (u32, &'static [Abbreviation]),
}
