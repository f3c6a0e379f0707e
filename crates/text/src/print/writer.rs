//! One thread's output buffer, and the smallest things written to it.

use std::io::Write;

use rustc_hash::FxHashMap;
use sloyd_ir::{AttrSet, Context, Function, GlobalId, Module, Type};

use super::function::Slots;
use super::numbering::Numbering;
use super::types::ShortTypes;
use crate::digits;

/// Methods return the writer, so that a line of text reads as a line of code.
pub(super) struct Writer<'a> {
    pub out: Vec<u8>,
    pub cx: &'a Context,
    /// Absent when only a fragment is printed.
    pub module: Option<&'a Module>,
    pub numbering: &'a Numbering,
    pub current: Option<Function<'a>>,
    pub slots: Slots,
    /// Those of other functions, whose blocks a `blockaddress` names.
    pub foreign_slots: FxHashMap<GlobalId, Slots>,
    /// Text that is needed again and again. A type of under eight bytes is found without hashing.
    pub short_types: ShortTypes,
    pub type_texts: FxHashMap<Type, Box<[u8]>>,
    pub attr_texts: FxHashMap<AttrSet, Box<[u8]>>,
}

const NAME_BYTES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 256 {
        table[byte] = matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'.' | b'_');
        byte += 1;
    }
    table
};

impl<'a> Writer<'a> {
    pub fn new(cx: &'a Context, module: Option<&'a Module>, numbering: &'a Numbering) -> Self {
        let (out, slots, foreign_slots, type_texts, attr_texts) = Default::default();
        let short_types = std::array::from_fn(|_| Default::default());
        Self { out, cx, module, numbering, current: None, slots, foreign_slots, short_types, type_texts, attr_texts }
    }

    #[inline(always)]
    pub fn text(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(text.as_ref());
        self
    }

    #[inline(always)]
    pub fn text_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.text(text) } else { self }
    }

    /// A keyword and a space, if there is a keyword.
    pub fn word(&mut self, word: Option<&str>) -> &mut Self {
        word.into_iter().for_each(|word| _ = self.text(word).text(" "));
        self
    }

    #[inline(never)]
    pub fn display(&mut self, value: impl std::fmt::Display) -> &mut Self {
        write!(self.out, "{value}").expect("a vector takes all that is written");
        self
    }

    #[inline]
    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        let number = number.into();
        if number >= digits::SPELLED_BELOW {
            return self.display(number);
        }
        let (digits, length) = digits::spell(number);
        self.start_of(digits, length)
    }

    /// A copy of fixed size is cheaper than one of the right size.
    #[inline(always)]
    pub fn start_of<const N: usize>(&mut self, text: [u8; N], length: usize) -> &mut Self {
        let end = self.out.len() + length;
        self.text(text).out.truncate(end);
        self
    }

    #[inline]
    pub fn signed(&mut self, number: i64) -> &mut Self {
        self.text_if(number < 0, "-").number(number.unsigned_abs())
    }

    pub fn number_or_unknown(&mut self, number: Option<u32>) -> &mut Self {
        match number {
            Some(number) => self.number(number),
            None => self.text("?"),
        }
    }

    fn escape(&mut self, byte: u8) {
        const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
        self.text([b'\\', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]);
    }

    pub fn quoted(&mut self, text: &[u8]) -> &mut Self {
        let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\');
        self.text("\"");
        // Without an early exit, the test is vectorized.
        if text.iter().fold(true, |plain, &byte| plain & is_plain(byte)) {
            return self.text(text).text("\"");
        }
        for &byte in text {
            match byte {
                b'\\' => _ = self.text("\\\\"),
                _ if is_plain(byte) => self.out.push(byte),
                _ => self.escape(byte),
            }
        }
        self.text("\"")
    }

    /// A name after its sigil, in quotes if it needs them.
    #[inline]
    pub fn name(&mut self, name: &[u8]) -> &mut Self {
        let (runs, rest) = name.as_chunks();
        let is_bare = !name.first().is_some_and(u8::is_ascii_digit)
            && runs.iter().all(crate::read::is_plain_run)
            && rest.iter().all(|&byte| NAME_BYTES[usize::from(byte)]);
        if is_bare { self.text(name) } else { self.quoted(name) }
    }

    /// `!name`, which is escaped but never quoted.
    pub fn metadata_name(&mut self, name: &[u8]) -> &mut Self {
        self.text("!");
        for (index, &byte) in name.iter().enumerate() {
            let is_plain = (NAME_BYTES[usize::from(byte)] || byte == b'$') && !(index == 0 && byte.is_ascii_digit());
            if is_plain { self.out.push(byte) } else { self.escape(byte) }
        }
        self
    }

    #[inline]
    pub fn separated<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            write(self.text_if(index > 0, separator), item);
        }
        self
    }

    #[inline]
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        self.separated(", ", items, write)
    }

    /// The names of the groups that make up `bits`, each group taken as soon as all of it is there.
    pub fn bit_names<B: Copy + Into<u64>>(
        &mut self,
        separator: &str,
        bits: B,
        names: impl IntoIterator<Item = (B, &'static str)>,
    ) -> &mut Self {
        let mut rest: u64 = bits.into();
        let present = names.into_iter().filter(|&(group, _)| {
            let is_present = rest & group.into() == group.into();
            rest &= if is_present { !group.into() } else { !0 };
            is_present
        });
        self.separated(separator, present, |writer, (_, name)| writer.text(name))
    }
}
