//! Running `sloyd` and LLVM's tools from tests.
#![allow(dead_code, reason = "each test binary uses a part")]

mod folder;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[allow(unused_imports, reason = "each test binary uses a part")]
pub use folder::Folder;

pub const SLOYD: &str = env!("CARGO_BIN_EXE_sloyd");

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.err);
        self.out
    }
}

pub fn run(program: impl AsRef<OsStr>, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
    let program = program.as_ref();
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|cause| panic!("{program:?}: {cause}; tools/test installs it"));
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
    // A program that fails early does not read its input.
    let feeder = std::thread::spawn(move || drop(stdin.write_all(&input)));
    let output = child.wait_with_output().unwrap();
    feeder.join().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { status: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
}

pub fn opt(arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
    run(SLOYD, &[&["opt"], arguments].concat(), input)
}

/// The file that a program writes when it is told to with `-o`.
#[track_caller]
pub fn product(program: &str, arguments: &[&str], input: impl AsRef<[u8]>) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("product");
    let ran = run(program, &[arguments, &["-o", path.to_str().unwrap()]].concat(), input);
    assert_eq!((ran.status, ran.err.as_str()), (Some(0), ""), "{program} {arguments:?}");
    std::fs::read(path).unwrap()
}

/// What the program prints that a compiler makes of a module of bitcode.
pub fn output_of(linker: &str, arguments: &[&str], module: &[u8]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let [input, program] = ["module.bc", "program"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    std::fs::write(&input, module).unwrap();
    run(linker, &[&["-w", &input, "-o", &program], arguments].concat(), "").ok();
    run(program, &[], "").ok()
}

/// The files in a folder under `tests/` that have one of these extensions.
pub fn files(folder: &str, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| extensions.iter().any(|extension| file.extension() == Some(extension.as_ref())));
    assert!(!files.is_empty(), "no files in {folder}");
    files.sort();
    files
}

#[track_caller]
pub fn assert_same_text(actual: &str, expected: &str, what: impl std::fmt::Debug) {
    for (number, (actual, expected)) in actual.lines().zip(expected.lines()).enumerate() {
        assert_eq!(actual, expected, "{what:?}, line {}", number + 1);
    }
    assert_eq!(actual.len(), expected.len(), "{what:?}: one text is longer");
}

/// The seeds that `SLOYD_FUZZ=FIRST..END` names, or else the usual ones.
pub fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("SLOYD_FUZZ") else { return usual };
    let (first, end) = range.split_once("..").expect("SLOYD_FUZZ is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}
