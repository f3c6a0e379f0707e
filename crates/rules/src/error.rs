//! Places in rule files, and errors that point at them.

use std::fmt;

/// Where something is written. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A mistake in a rule file. It displays as the place, the cause, and the line with a caret.
#[derive(Clone, Debug)]
pub struct Error {
    pub place: Place,
    pub message: String,
    pub source_line: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// How much of a long line is shown on each side of the caret.
        const CONTEXT: usize = 100;
        let before = (self.place.column as usize).saturating_sub(1);
        let skipped = before.saturating_sub(CONTEXT);
        let mut letters = self.source_line.chars().skip(skipped);
        let shown: String = letters.by_ref().take(before - skipped + CONTEXT).collect();
        let [head, tail] = [skipped > 0, letters.next().is_some()].map(|is_cut| if is_cut { "..." } else { "" });
        let blank = |letter| if letter == '\t' { letter } else { ' ' };
        let indent: String = head.chars().chain(shown.chars().take(before - skipped)).map(blank).collect();
        write!(f, "{}: error: {}\n{head}{shown}{tail}\n{indent}^", self.place, self.message)
    }
}

impl std::error::Error for Error {}

/// A mistake at a byte offset of the file being read.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub at: usize,
    pub message: String,
}

pub(crate) type Outcome<T> = Result<T, Mistake>;

pub(crate) fn mistake<T>(at: usize, message: impl Into<String>) -> Outcome<T> {
    Err(Mistake { at, message: message.into() })
}

pub(crate) fn place_of(file: &str, text: &str, at: usize) -> Place {
    let before = &text[..at];
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let line = before.bytes().filter(|&byte| byte == b'\n').count() as u32 + 1;
    Place { file: file.to_owned(), line, column: before[line_start..].chars().count() as u32 + 1 }
}

impl Mistake {
    pub(crate) fn locate(self, file: &str, text: &str) -> Error {
        let place = place_of(file, text, self.at);
        let source_line = text.lines().nth(place.line as usize - 1).unwrap_or_default().to_owned();
        Error { place, message: self.message, source_line }
    }
}
