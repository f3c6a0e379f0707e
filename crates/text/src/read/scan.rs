//! Finds the top-level items of a file, so that they can be parsed side by side.
//!
//! [`guess`] assumes that items start lines, as printers write them. Strings can hold newlines, so it can be wrong;
//! but if each guessed item parses and ends where the next begins, the guess was right. Otherwise [`exact`] decides.

use rayon::prelude::*;

use super::cursor::{name_end, skip_blanks};

/// Below this size, a file is read on one thread.
pub(super) const SMALL_FILE: usize = 200 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// `target`, `source_filename` or `module asm`; also text that starts no item at all.
    Setting,
    Type,
    Comdat,
    Attributes,
    /// A variable, alias or ifunc.
    Global,
    Declaration,
    Definition,
    Node,
    NamedMetadata,
    UseListOrder,
    /// An entry of a ThinLTO summary, which `opt` drops too.
    Summary,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Item {
    pub kind: Kind,
    /// A node's own. One that is too large is reported when the node is parsed.
    pub number: u32,
    pub start: usize,
    pub end: usize,
}

fn sigil_kind(source: &[u8], at: usize) -> Option<Kind> {
    Some(match source[at] {
        b'!' if source.get(at + 1).is_some_and(u8::is_ascii_digit) => Kind::Node,
        b'!' => Kind::NamedMetadata,
        b'%' => Kind::Type,
        b'$' => Kind::Comdat,
        b'@' => Kind::Global,
        b'^' => Kind::Summary,
        _ => return None,
    })
}

fn keyword_kind(word: &[u8]) -> Option<Kind> {
    Some(match word {
        b"define" => Kind::Definition,
        b"declare" => Kind::Declaration,
        b"attributes" => Kind::Attributes,
        b"source_filename" | b"module" | b"target" => Kind::Setting,
        b"uselistorder" | b"uselistorder_bb" => Kind::UseListOrder,
        _ => return None,
    })
}

/// A file's items, each list in source order.
#[derive(Default)]
pub(super) struct Items {
    /// Numbered metadata, which can outnumber all else a hundredfold.
    pub nodes: Vec<Item>,
    pub others: Vec<Item>,
    last_is_node: bool,
}

impl Items {
    /// Starts an item here if `kind` is one, or if nothing else would take the text.
    #[inline]
    fn begin(&mut self, kind: Option<Kind>, start: usize, source: &[u8]) {
        let last = if self.last_is_node { self.nodes.last_mut() } else { self.others.last_mut() };
        let Some(kind) = kind.or(last.is_none().then_some(Kind::Setting)) else { return };
        last.into_iter().for_each(|last| last.end = start);
        self.last_is_node = kind == Kind::Node;
        let digits = source[start + 1..].iter().take_while(|byte| byte.is_ascii_digit());
        let number = digits.fold(0_u32, |number, digit| number.wrapping_mul(10).wrapping_add((digit - b'0').into()));
        if self.last_is_node { &mut self.nodes } else { &mut self.others }.push(Item {
            kind,
            number,
            start,
            end: source.len(),
        });
    }
}

pub(super) fn guess(source: &[u8]) -> Items {
    const STRETCH: usize = SMALL_FILE;
    if source.len() < 2 * STRETCH {
        return guess_from(source, 0);
    }
    let _fork = sloyd_ir::trace::even_fork(source.len() / STRETCH);
    let starts = (1..source.len() / STRETCH).into_par_iter().filter_map(|index| {
        let stretch = &source[index * STRETCH..][..STRETCH];
        let starts_item =
            |&at: &usize| matches!(stretch[at..], [b'!' | b'@', ..]) || stretch[at..].starts_with(b"define ");
        memchr::memchr_iter(b'\n', stretch).map(|at| at + 1).find(starts_item).map(|at| index * STRETCH + at)
    });
    let bounds: Vec<usize> = [0].into_par_iter().chain(starts).chain([source.len()]).collect();
    let parts: Vec<Items> = bounds.par_windows(2).map(|part| guess_from(&source[..part[1]], part[0])).collect();
    let join = |list: fn(&Items) -> &[Item]| parts.iter().map(list).collect::<Vec<_>>().concat();
    let (nodes, others) = rayon::join(|| join(|part| &part.nodes), || join(|part| &part.others));
    Items { nodes, others, last_is_node: false }
}

fn guess_from(source: &[u8], start: usize) -> Items {
    let body_end = memchr::memmem::Finder::new(b"\n}");
    let (mut items, mut at) = (Items::default(), skip_blanks(source, start));
    while at < source.len() {
        let kind = sigil_kind(source, at).or_else(|| keyword_kind(&source[at..name_end(source, at)]));
        items.begin(kind, at, source);
        let rest = &source[at..];
        let length = if kind == Some(Kind::Definition) { body_end.find(rest) } else { memchr::memchr(b'\n', rest) };
        at += length.map_or(rest.len(), |length| length + 1);
    }
    items
}

/// The end of the token at `at`, as far as finding items needs.
fn token_end(source: &[u8], at: usize) -> usize {
    let mut end = at + usize::from(sigil_kind(source, at).is_some());
    if source.get(end) == Some(&b'"') {
        return memchr::memchr(b'"', &source[end + 1..]).map_or(source.len(), |length| end + length + 2);
    }
    end = name_end(source, end);
    while source.get(end) == Some(&b'\\') {
        end = name_end(source, end + 1);
    }
    end.max(at + 1)
}

pub(super) fn exact(source: &[u8]) -> Items {
    let (mut items, mut at, mut depth) = (Items::default(), skip_blanks(source, 0), 0_usize);
    while at < source.len() {
        let end = token_end(source, at);
        let next = skip_blanks(source, end);
        let kind = match source[at] {
            _ if depth > 0 => None,
            _ if source.get(next) == Some(&b'=') && sigil_kind(source, at).is_some() => sigil_kind(source, at),
            // `target(` starts a type, and `module:` is a kind of summary entry.
            _ if matches!(source.get(next), Some(b'(' | b':')) => None,
            _ => keyword_kind(&source[at..end]),
        };
        items.begin(kind, at, source);
        match source[at] {
            b'(' | b'{' | b'[' => depth += 1,
            b')' | b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at = next;
    }
    items
}

/// Where a function's name stands in its item: at the first `@` outside strings and comments.
pub(super) fn function_name(source: &[u8], item: Item) -> usize {
    let mut at = item.start;
    while at < item.end && source[at] != b'@' {
        at = skip_blanks(source, token_end(source, at));
    }
    at
}

/// The name at `offset`, if it is a global's that is neither a number nor in quotes.
pub(super) fn plain_global_name(source: &[u8], offset: usize) -> Option<&[u8]> {
    let name = source.get(offset..name_end(source, offset + 1))?.strip_prefix(b"@")?;
    name.first().is_some_and(|first| !first.is_ascii_digit()).then_some(name)
}
