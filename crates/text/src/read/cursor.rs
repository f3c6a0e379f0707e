//! Tokens, taken straight from the bytes as the grammar asks for them.
//!
//! Between calls the position is always at the start of a token: each method skips the blanks after what it takes.

use std::borrow::Cow;

use super::{Parser, ReadError, Result};
use crate::digits::short_number;

/// What follows a sigil, or precedes a label's colon.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => String::from_utf8_lossy(text).fmt(f),
        }
    }
}

const WORD: u8 = 1;
const NAME: u8 = 2;
const BLANK: u8 = 4;

static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => WORD | NAME,
            b'-' | b'$' | b'.' => NAME,
            b' ' | b'\t' | b'\n' | b'\r' | 0 | b';' | b'/' => BLANK,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline]
fn span(source: &[u8], mut at: usize, class: u8) -> usize {
    while source.get(at).is_some_and(|&byte| CLASSES[byte as usize] & class != 0) {
        at += 1;
    }
    at
}

/// The end of the unquoted name that starts at `at`.
#[inline]
pub(super) fn name_end(source: &[u8], mut at: usize) -> usize {
    while source.get(at..).and_then(|rest| rest.first_chunk()).is_some_and(is_plain_run) {
        at += 16;
    }
    span(source, at, NAME)
}

/// Whether all are letters, digits, `_`, `.` or `-`. Mangled names are long, and this is a few vector instructions.
#[inline]
pub(crate) fn is_plain_run(bytes: &[u8; 16]) -> bool {
    let is_plain = |byte: u8| {
        ((byte | 0x20).wrapping_sub(b'a') < 26)
            | (byte.wrapping_sub(b'0') < 10)
            | (byte.wrapping_sub(b'-') < 2)
            | (byte == b'_')
    };
    bytes.iter().fold(true, |all, &byte| all & is_plain(byte))
}

/// The start of the next token, past blanks and comments.
#[inline]
pub(super) fn skip_blanks(source: &[u8], mut at: usize) -> usize {
    while let Some(&byte) = source.get(at).filter(|&&byte| CLASSES[byte as usize] & BLANK != 0) {
        at += match byte {
            b';' => memchr::memchr2(b'\n', b'\r', &source[at..]).unwrap_or(source.len() - at),
            b'/' => match source[at..].strip_prefix(b"/*").and_then(|rest| memchr::memmem::find(rest, b"*/")) {
                Some(length) => length + 4,
                None => break,
            },
            _ => 1,
        };
    }
    at
}

/// [`skip_blanks`], quicker for the end of a line and the usual indentation of the next.
#[inline(never)]
fn next_line(source: &[u8], at: usize) -> usize {
    match source.get(at..at + 4) {
        Some(&[b'\n', b' ', b' ', next]) if CLASSES[next as usize] & BLANK == 0 => at + 3,
        _ => skip_blanks(source, at),
    }
}

/// Resolves `\\` and `\XX`. Any other backslash stands for itself.
pub(super) fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', text).is_none() {
        return text.into();
    }
    let digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or(0) as u8;
    let (mut plain, mut rest) = (Vec::with_capacity(text.len()), text);
    loop {
        let byte;
        (byte, rest) = match *rest {
            [b'\\', b'\\', ..] => (b'\\', &rest[2..]),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (digit(high) << 4 | digit(low), &rest[3..])
            }
            [byte, ..] => (byte, &rest[1..]),
            [] => return plain.into(),
        };
        plain.push(byte);
    }
}

impl<'a> Parser<'a> {
    #[cold]
    pub(super) fn fail_at<T>(&self, offset: usize, message: impl Into<String>) -> Result<T> {
        Err(Box::new(ReadError { offset, message: message.into() }))
    }

    #[cold]
    pub(super) fn expected<T>(&self, what: &str) -> Result<T> {
        self.fail_at(self.at, format!("expected {what}"))
    }

    /// The next byte; 0 at the end.
    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    #[inline]
    pub(super) fn byte(&self, at: usize) -> u8 {
        self.source.get(at).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn move_to(&mut self, end: usize) {
        let at = end + usize::from(self.byte(end) == b' ');
        self.at = if CLASSES[self.byte(at) as usize] & BLANK == 0 { at } else { next_line(self.source, at) };
    }

    #[inline]
    pub(super) fn advance(&mut self, length: usize) {
        self.move_to(self.at + length);
    }

    #[inline]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub(super) fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { self.expected_byte(byte) }
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Result<()> {
        self.expected(&format!("'{}'", char::from(byte)))
    }

    /// The keyword or number here; empty if there is none.
    #[inline]
    pub(super) fn peek_word(&self) -> &'a [u8] {
        &self.source[self.at..span(self.source, self.at, WORD)]
    }

    #[inline]
    pub(super) fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// Takes exactly this text, for shortcuts. Unlike the other methods, it leaves any blanks after it.
    #[inline(always)]
    pub(super) fn eat_text(&mut self, text: &str) -> bool {
        let found = self.source.get(self.at..self.at + text.len()) == Some(text.as_bytes());
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Takes a keyword, but not a label of that name.
    #[inline(always)]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let end = self.at + word.len();
        let found = self.source.get(self.at..end) == Some(word.as_bytes())
            && (word == "..." || CLASSES[self.byte(end) as usize] & NAME == 0 && self.byte(end) != b':');
        if found {
            self.move_to(end);
        }
        found
    }

    #[inline(always)]
    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(&["'", word, "'"].concat()) }
    }

    /// Takes the next word if `meaning` knows it.
    #[inline]
    pub(super) fn keyword<T>(&mut self, meaning: impl FnOnce(&'a [u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let found = Some(word).filter(|word| !word.is_empty()).and_then(meaning)?;
        self.advance(word.len());
        Some(found)
    }

    pub(super) fn expect_keyword<T>(&mut self, what: &str, meaning: impl FnOnce(&'a [u8]) -> Option<T>) -> Result<T> {
        self.keyword(meaning).map_or_else(|| self.expected(what), Ok)
    }

    #[inline(always)]
    pub(super) fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let (end, value) = match short_number(self.source, self.at) {
            Some((end, value)) => (end, value.into()),
            None => self.unusual_number()?,
        };
        let Ok(value) = T::try_from(value) else { return self.fail_at(self.at, "this number is too large") };
        self.move_to(end);
        Ok(value)
    }

    /// The end and the value of a number that is long, or hexadecimal, or near the end of the file.
    #[cold]
    fn unusual_number(&self) -> Result<(usize, u64)> {
        let word = str::from_utf8(self.peek_word()).unwrap_or_default();
        let (length, value) = match (word.strip_prefix("u0x"), word.bytes().take_while(u8::is_ascii_digit).count()) {
            (Some(digits), _) => (word.len(), u64::from_str_radix(digits, 16)),
            (None, 0) => return self.expected("a number"),
            (None, length) => (length, word[..length].parse()),
        };
        value.map(|value| (self.at + length, value)).or_else(|_| self.fail_at(self.at, "this number is too large"))
    }

    pub(super) fn signed_number(&mut self) -> Result<i64> {
        let start = self.at;
        let negative = self.peek() == b'-';
        self.at += usize::from(negative);
        let magnitude = i128::from(self.number::<u64>()?);
        i64::try_from(if negative { -magnitude } else { magnitude })
            .or_else(|_| self.fail_at(start, "this number is too large"))
    }

    pub(super) fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        if self.peek() != b'"' {
            return self.expected("a string");
        }
        let rest = &self.source[self.at + 1..];
        let Some(length) = memchr::memchr(b'"', rest) else { return self.fail_at(self.at, "this string never ends") };
        self.advance(length + 2);
        Ok(unescape(&rest[..length]))
    }

    /// A sigil and the name after it.
    #[inline(always)]
    pub(super) fn name(&mut self, sigil: u8) -> Result<Name<'a>> {
        if self.peek() != sigil {
            return self.expected(&format!("a name that starts with '{}'", char::from(sigil)));
        }
        self.at += 1;
        if self.peek().is_ascii_digit() { Ok(Name::Number(self.number()?)) } else { self.text_name() }
    }

    fn text_name(&mut self) -> Result<Name<'a>> {
        let start = self.at;
        if self.peek() == b'"' {
            let text = self.string()?;
            return if text.contains(&0) {
                self.fail_at(start, "a name cannot hold a NUL")
            } else {
                Ok(Name::Text(text))
            };
        }
        let end = name_end(self.source, start);
        if end == start {
            return self.expected("a name");
        }
        self.move_to(end);
        Ok(Name::Text(self.source[start..end].into()))
    }

    /// `name:`, if it stands here.
    pub(super) fn label(&mut self) -> Result<Option<Name<'a>>> {
        let end = name_end(self.source, self.at);
        let name = match self.peek() {
            b'"' => self.text_name()?,
            _ if self.byte(end) != b':' => return Ok(None),
            _ if self.source[self.at..end].iter().all(u8::is_ascii_digit) => Name::Number(self.number()?),
            _ => self.text_name()?,
        };
        if self.peek() != b':' {
            return self.expected("':'");
        }
        // The comment that lists the predecessors comes after a long run of spaces.
        let runs = self.source[self.at + 1..].as_chunks().0.iter().take_while(|&run| run == b"        ").count();
        self.advance(1 + 8 * runs);
        Ok(Some(name))
    }

    /// `!name`, which may hold escapes without quotes.
    #[inline]
    pub(super) fn metadata_name(&mut self) -> Result<Cow<'a, [u8]>> {
        let start = self.at + 1;
        let mut end = name_end(self.source, start);
        let escaped = self.byte(end) == b'\\';
        while self.byte(end) == b'\\' {
            end = name_end(self.source, end + 1);
        }
        if self.peek() != b'!' || end == start || self.byte(start).is_ascii_digit() {
            return self.expected("a metadata name");
        }
        self.move_to(end);
        Ok(if escaped { unescape(&self.source[start..end]) } else { self.source[start..end].into() })
    }

    /// Comma-separated items up to `close`, whose opening bracket is already taken.
    #[inline]
    pub(super) fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.expect(close);
            }
        }
    }

    #[inline]
    pub(super) fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(b'(')?;
        let found = inside(self)?;
        self.expect(b')')?;
        Ok(found)
    }

    /// Bounds recursion, so that no input overflows the stack.
    #[inline]
    pub(super) fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= sloyd_ir::MAX_NESTING {
            return self.fail_at(self.at, format!("nested more than {} deep", sloyd_ir::MAX_NESTING));
        }
        self.depth += 1;
        let found = inside(self);
        self.depth -= 1;
        found
    }
}
