//! `@FILE`: arguments in a file, in the syntax that clang and LLVM's tools share.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use super::diagnostic::Error;
use super::text_file;

/// Puts each file's words in its place. A word that names no file stays, as it may be the name of a function.
pub fn expand(words: &[OsString]) -> Result<Vec<OsString>, Error> {
    const MAX_DEPTH: u32 = 32;
    let mut pending: Vec<(OsString, u32)> = words.iter().rev().map(|word| (word.clone(), 0)).collect();
    let mut expanded = Vec::new();
    while let Some((word, depth)) = pending.pop() {
        let path = word.as_bytes().strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name)));
        let Some(path) = path.filter(|path| path.exists()) else {
            expanded.push(word);
            continue;
        };
        if depth == MAX_DEPTH {
            return Err(Error::new(format!("the file of arguments {} includes itself", path.display())));
        }
        pending.extend(split(&as_utf8(&text_file::read_bytes(path)?)).into_iter().rev().map(|word| (word, depth + 1)));
    }
    Ok(expanded)
}

/// Clang takes a response file for UTF-16 if its byte-order mark says so.
pub fn as_utf8(text: &[u8]) -> Cow<'_, [u8]> {
    let unit = match text {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).into(),
    };
    let units: Vec<u16> = text[2..].as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units).into_bytes().into()
}

/// The words of a response file. Blanks part them, but not inside either kind of quotes, nor after a backslash.
pub fn split(text: &[u8]) -> Vec<OsString> {
    let mut bytes = text.iter().copied();
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
            (b' ' | b'\t' | b'\r' | b'\n', None) => words.extend(word.take().map(OsString::from_vec)),
            (b'"' | b'\'', None) => {
                word.get_or_insert_default();
                quote = Some(byte);
            }
            _ if quote == Some(byte) => quote = None,
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    words
}
