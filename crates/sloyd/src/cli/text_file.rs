//! Text as editors save it, and the files that are given for it by mistake.

use std::path::Path;

use super::diagnostic::Error;

/// The text of a file, without a byte-order mark. Bytes that are not UTF-8, as in a comment, become U+FFFD.
pub fn read(path: &Path, expected: &str) -> Result<String, Error> {
    let name = path.display().to_string();
    let bytes = std::fs::read(path).map_err(|cause| Error::new(format!("cannot read {name}: {cause}")))?;
    refuse_foreign(&name, &bytes, expected)?;
    Ok(String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).into_owned())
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

/// For a file that did not parse as IR: how to make IR of it, if its name or its lines say that it is source code.
pub fn advice_for_source(name: &str, bytes: &[u8]) -> Option<&'static str> {
    let includes = || bytes.split(|&byte| byte == b'\n').take(200).any(|line| line.starts_with(b"#include"));
    match Path::new(name).extension().and_then(|extension| extension.to_str()) {
        Some("rs") => Some("Rust source, not LLVM IR: `rustc --emit=llvm-bc` makes that"),
        extension if matches!(extension, Some("c" | "h" | "cc" | "cpp" | "cxx")) || includes() => {
            Some("C or C++ source, not LLVM IR: compile it with `sloyd cc`, or make IR with `clang -S -emit-llvm`")
        }
        _ => None,
    }
}
