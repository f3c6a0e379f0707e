//! Inline assembly that is only instructions is assembled by itself, and becomes bytes of its functions. The rest of the
//! module then need not go through the assembler, which takes longer than compiling it.
//!
//! Each statement gets a section of its own. One that names a symbol shows as a symbol or a relocation, and one with a
//! directive or with another statement's label is not tried. Either way all statements of the module are left as text.

use std::io::Write;

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;

use crate::Machine;
use crate::assembler::Assembler;
use crate::compiled::{AssemblyPiece, InlineAssembly};
use crate::emit::blank_line_comments;

/// The directives whose effect ends with their statement, and does not depend on where that is.
const HARMLESS: [&[u8]; 3] = [b"att_syntax", b"byte", b"intel_syntax"];

/// The code of statements, by their text.
#[derive(Default)]
pub struct Statements(FxHashMap<Vec<u8>, Vec<u8>>);

impl Statements {
    pub(crate) fn assemble<'a>(
        statements: impl Iterator<Item = &'a InlineAssembly>,
        machine: &Machine,
        assembler: Assembler,
    ) -> Option<Self> {
        let mut texts = statements.map(plain_text).collect::<Option<Vec<_>>>().filter(|texts| !texts.is_empty())?;
        texts.sort_unstable();
        texts.dedup();
        let mut source = Vec::new();
        for (number, text) in texts.iter().enumerate() {
            _ = writeln!(source, "\t.section .statement{number}, \"ax\"");
            let start = source.len();
            (machine.write_module_assembly)(&[b"\t", &text[..], b"\n"].concat(), &mut source);
            blank_line_comments(&mut source[start..]);
        }
        // Whatever it has to say is said when the whole module is assembled.
        let (bytes, _) = assembler(&source).ok().filter(|(_, warnings)| warnings.is_empty())?;
        let file = object::File::parse(&bytes[..]).ok()?;
        if file.symbols().any(|symbol| !matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File)) {
            return None;
        }
        let mut sections =
            file.sections().filter(|section| section.name().is_ok_and(|name| name.starts_with(".statement")));
        let mut codes = FxHashMap::default();
        for text in texts {
            let section = sections.next().filter(|section| section.relocations().next().is_none())?;
            codes.insert(text, section.data().ok()?.to_vec());
        }
        Some(Self(codes))
    }

    pub fn code_of(&self, statement: &InlineAssembly) -> Option<&[u8]> {
        self.0.get(&plain_text(statement)?).map(Vec::as_slice)
    }
}

fn plain_text(statement: &InlineAssembly) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    for piece in &statement.pieces {
        let AssemblyPiece::Text(piece) = piece else { return None };
        text.extend(piece);
    }
    let is_harmless = |after_dot: &[u8]| {
        let name = after_dot.split(u8::is_ascii_whitespace).next();
        name.is_some_and(|name| HARMLESS.contains(&name))
    };
    // An assignment need leave no symbol, and so could go unseen.
    let is_plain = !text.contains(&b'=') && text.split(|&byte| byte == b'.').skip(1).all(is_harmless);
    (is_plain && defines_its_labels(&text)).then_some(text)
}

/// Whether each `1b` and `1f` has its `1:` in the same text. The distance between two labels of another statement would
/// leave no relocation.
fn defines_its_labels(text: &[u8]) -> bool {
    let (mut defined, mut awaited) = (Vec::new(), Vec::new());
    let is_number = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_digit);
    let ends_word = |byte: &u8| !byte.is_ascii_alphanumeric() && *byte != b'_';
    for piece in text.split_inclusive(ends_word) {
        let word = piece.split(ends_word).next().unwrap_or_default();
        match word {
            _ if is_number(word) && piece.ends_with(b":") => {
                defined.push(word);
                awaited.retain(|&label| label != word);
            }
            [label @ .., b'b'] if is_number(label) && !defined.contains(&label) => return false,
            [label @ .., b'f'] if is_number(label) => awaited.push(label),
            _ => {}
        }
    }
    awaited.is_empty()
}
