//! Text as editors save it, and the files that are given for it by mistake.

use std::io::Read;
use std::path::Path;

use super::diagnostic::Error;

/// How messages name a file.
pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() }
}

/// `-` is standard input.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = if path == Path::new("-") {
        std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        std::fs::read(path)
    };
    read.map_err(|cause| Error::new(format!("cannot read {}: {cause}", name_of(path))))
}

/// The text of a file that is not IR, with `\n` to end its lines, no blanks before that, and no byte-order mark. Bytes
/// that are not UTF-8, as in a comment, become U+FFFD.
pub fn read(path: &Path, expected: &str) -> Result<String, Error> {
    let (name, bytes) = (name_of(path), read_bytes(path)?);
    refuse_foreign(&name, &bytes, expected)?;
    if sloyd_bitcode::is_bitcode(&bytes) {
        return Err(Error::new(format!("{name} is LLVM bitcode, not {expected}")));
    }
    let text = String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
    Ok(text.lines().flat_map(|line| line.split('\r')).flat_map(|line| [line.trim_end(), "\n"]).collect())
}

/// Names the format of a file that plainly is not the `expected` one.
pub fn refuse_foreign(name: &str, bytes: &[u8], expected: &str) -> Result<(), Error> {
    let format = match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..0x80, 0, 1..0x80, 0, ..] | [0, 1..0x80, 0, 1..0x80, ..] => {
            return Err(Error::new(format!("{name} is UTF-16 text: save it as UTF-8")));
        }
        [0x7f, b'E', b'L', b'F', ..]
        | [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..]
        | [b'M', b'Z', 0x90, 0, ..]
        | [0x64, 0x86, ..] => "an object file or a program",
        [b'!', b'<', b'a', b'r', b'c', b'h', b'>', ..] => "a static library",
        [0x1f, 0x8b, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [b'P', b'K', 3, 4, ..] => "compressed",
        _ => return Ok(()),
    };
    Err(Error::new(format!("{name} is {format}, not {expected}")))
}

#[derive(Clone, Copy)]
enum Language {
    C,
    Rust,
    Ir,
}

/// What a file's name or its lines say that it is. This is only a guess, so it is asked once the file has not parsed.
fn language(name: &str, bytes: &[u8]) -> Option<Language> {
    let has_line = |start: &[u8]| bytes.split(|&byte| byte == b'\n').take(200).any(|line| line.starts_with(start));
    match Path::new(name).extension().and_then(|extension| extension.to_str()) {
        Some("rs") => Some(Language::Rust),
        extension if matches!(extension, Some("c" | "h" | "cc" | "cpp" | "cxx")) || has_line(b"#include") => {
            Some(Language::C)
        }
        extension if extension == Some("ll") || has_line(b"define ") => Some(Language::Ir),
        _ => None,
    }
}

/// For a file that did not parse as IR: how to make IR of it, if it is source code.
pub fn advice_for_source(name: &str, bytes: &[u8]) -> Option<&'static str> {
    match language(name, bytes)? {
        Language::C => {
            Some("C or C++ source, not LLVM IR: compile it with `sloyd cc`, or make IR with `clang -S -emit-llvm`")
        }
        Language::Rust => Some("Rust source, not LLVM IR: `rustc --emit=llvm-bc` makes that"),
        Language::Ir => None,
    }
}

/// Adds to the error in a file what that seems to be instead of the `expected` one.
pub fn with_guess(error: Error, name: &str, text: &str, expected: &str) -> Error {
    let guess = match language(name, text.as_bytes()) {
        Some(Language::C) => "C or C++ source",
        Some(Language::Rust) => "Rust source",
        Some(Language::Ir) => "LLVM IR",
        None => return error,
    };
    error.with_note(&format!("this looks like {guess}, not {expected}"))
}
