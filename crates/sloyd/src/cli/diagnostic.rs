//! Errors as the user sees them.

use std::io::Write;
use std::process::ExitCode;

/// Ends the message of an internal error.
pub const HOW_TO_REPORT: &str =
    "Please send this message, the command and its input to the maintainers, at the place where you got Sloyd.";

/// A finished message, of one or more lines.
#[derive(Debug)]
pub struct Error(String);

impl Error {
    pub fn new(cause: impl std::fmt::Display) -> Self {
        Self(format!("sloyd: error: {cause}"))
    }

    /// A message that already names its place.
    pub fn finished(message: impl std::fmt::Display) -> Self {
        Self(message.to_string())
    }

    /// `name:line:column: error: cause`, then the line with a caret under the byte at `offset`.
    pub fn at(name: &str, source: &[u8], offset: usize, cause: &str) -> Self {
        /// How much of a long line is shown on each side of the caret.
        const CONTEXT: usize = 100;
        let (before, after) = source.split_at(offset.min(source.len()));
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        let head = &before[memchr::memrchr(b'\n', before).map_or(0, |end| end + 1)..];
        let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
        let tail = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let shown = |text: &[u8]| String::from_utf8_lossy(text).replace(|c: char| c.is_control() && c != '\t', "?");
        let cut = |text: &[u8]| if text.len() > CONTEXT { "..." } else { "" };
        let left = cut(head).to_owned() + &shown(&head[head.len().saturating_sub(CONTEXT)..]);
        let right = shown(&tail[..tail.len().min(CONTEXT)]) + cut(tail);
        let indent = left.replace(|c: char| c != '\t', " ");
        Self(format!("{name}:{line}:{}: error: {cause}\n{left}{right}\n{indent}^", head.len() + 1))
    }

    pub fn with_note(self, note: &str) -> Self {
        Self(format!("{}\nnote: {note}", self.0))
    }

    /// What went wrong, for a message that is no error.
    pub fn first_line(&self) -> &str {
        self.0.trim_start_matches("sloyd: error: ").lines().next().unwrap_or_default()
    }

    pub fn show(self, status: u8) -> ExitCode {
        tell(&format!("{}\n", self.0));
        ExitCode::from(status)
    }
}

/// Writes to standard error, without the panic that `eprint!` has for a closed one.
pub fn tell(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
