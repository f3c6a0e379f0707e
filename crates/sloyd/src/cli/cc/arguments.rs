//! Response files, and the few arguments on which clang's driver acts itself, so that its plan does not show them.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::cli::response_files::{as_utf8, split};
use crate::cli::scratch::Scratch;

/// The starts of the flags for which the driver writes a file or a report, but not when it is only asked for its plan.
const FLAGS_FOR_DRIVER: [&str; 4] = ["-MJ", "-gen-cdb-fragment-path", "-fproc-stat-report", "-gen-reproducer"];
const VARIABLES_FOR_DRIVER: [&str; 3] = ["CC_PRINT_OPTIONS", "CC_PRINT_PROC_STAT", "FORCE_CLANG_DIAGNOSTICS_CRASH"];

pub struct Arguments {
    /// What to give clang, any number of times.
    pub repeatable: Vec<OsString>,
    /// Whether they name a copy of a response file that could be read only once.
    pub has_copies: bool,
    /// All that the driver sees, wherever it is written.
    words: Vec<OsString>,
}

impl Arguments {
    pub fn read(given: &[OsString], scratch: &Scratch) -> io::Result<Self> {
        let mut reader = Reader { scratch, open: Vec::new(), words: Vec::new() };
        let repeatable = reader.expand(given)?;
        let mut words = reader.words;
        // Of its edits, `+` and `^` add a word, and `s/old/new/` changes one.
        let edits = std::env::var_os("CCC_OVERRIDE_OPTIONS").unwrap_or_default();
        words.extend(edits.as_bytes().split(|byte| b" #+^/".contains(byte)).map(|word| OsStr::from_bytes(word).into()));
        Ok(Self { has_copies: repeatable != given, repeatable, words })
    }

    /// Takes note of a configuration file, which the driver has read.
    pub fn add_configuration(&mut self, path: &Path) {
        const MOST_FILES: usize = 100;
        let mut files = vec![path.to_owned()];
        for _ in 0..MOST_FILES {
            let Some(path) = files.pop() else { break };
            let Ok(text) = std::fs::read(&path) else { continue };
            let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii_start().starts_with(b"#"));
            for word in lines.flat_map(split) {
                match word.as_bytes().strip_prefix(b"@").or(word.as_bytes().strip_prefix(b"--config=")) {
                    Some(name) => files.push(path.parent().unwrap_or(&path).join(OsStr::from_bytes(name))),
                    None => self.words.push(word),
                }
            }
        }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    /// Whether the driver, and not just the compiler, is given a working directory.
    pub fn moves_driver(&self) -> bool {
        let mut previous = OsStr::new("");
        for word in &self.words {
            if word.as_bytes().starts_with(b"-working-directory") && previous != "-Xclang" {
                return true;
            }
            previous = word;
        }
        false
    }

    /// The flag or the variable for whose sake the driver has to run the build itself.
    pub fn needs_driver(&self) -> Option<&'static str> {
        let is_given = |flag: &&str| self.words.iter().any(|word| word.as_bytes().starts_with(flag.as_bytes()));
        let is_set = |name: &&str| std::env::var_os(name).is_some();
        FLAGS_FOR_DRIVER.into_iter().find(is_given).or_else(|| VARIABLES_FOR_DRIVER.into_iter().find(is_set))
    }

    /// Whether clang, if it asked its standard error, would colour its messages.
    pub fn wants_colour(&self) -> bool {
        let is_about_colour = |word: &&str| {
            ["-fcolor-diagnostics", "-fno-color-diagnostics", "-fdiagnostics-color", "-fno-diagnostics-color"]
                .iter()
                .any(|flag| word.starts_with(flag))
        };
        let last = self.words.iter().filter_map(|word| word.to_str()).rfind(is_about_colour);
        last.is_none_or(|flag| flag == "-fdiagnostics-color=auto")
            && io::IsTerminal::is_terminal(&io::stderr())
            && std::env::var_os("TERM").is_some_and(|terminal| terminal != "dumb")
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
    }
}

struct Reader<'a> {
    scratch: &'a Scratch,
    /// The names of the response files that are being read, one inside another.
    open: Vec<OsString>,
    words: Vec<OsString>,
}

impl Reader<'_> {
    /// Collects the words that `given` stands for. Returns it with a copy in place of each response file that is a
    /// pipe, or leads to one. A file that cannot be read, or names itself, is left for clang to complain of.
    fn expand(&mut self, given: &[OsString]) -> io::Result<Vec<OsString>> {
        let mut repeatable = given.to_vec();
        for word in &mut repeatable {
            let Some(name) = word.as_bytes().strip_prefix(b"@") else {
                self.words.push(word.clone());
                continue;
            };
            if self.open.contains(word) {
                continue;
            }
            let path = Path::new(OsStr::from_bytes(name));
            let Ok(text) = std::fs::read(path) else { continue };
            let inner = split(&as_utf8(&text));
            self.open.push(word.clone());
            let repeatable_inner = self.expand(&inner)?;
            self.open.pop();
            if repeatable_inner != inner {
                *word = response_file(&join(&repeatable_inner), self.scratch)?;
            } else if !path.is_file() {
                *word = response_file(&text, self.scratch)?;
            }
        }
        Ok(repeatable)
    }
}

/// The same arguments, for a program whose command line the system finds too long.
pub fn shortened(arguments: &[OsString], scratch: &Scratch) -> io::Result<Vec<OsString>> {
    // Not every program reads an empty word from a file.
    let runs = arguments.chunk_by(|left, right| !left.is_empty() && !right.is_empty());
    runs.map(|run| if run[0].is_empty() { Ok(OsString::new()) } else { response_file(&join(run), scratch) }).collect()
}

/// The argument that stands for this text.
fn response_file(text: &[u8], scratch: &Scratch) -> io::Result<OsString> {
    let mut word = OsString::from("@");
    word.push(scratch.store(text)?);
    Ok(word)
}

fn join(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            if matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_survive_a_response_file() {
        assert_eq!(split(b" a\\ b 'c \"d'e\r\n\"f\\\"\" ''"), ["a b", "c \"de", "f\"", ""]);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let mut word = |length| (0..length).map(|_| *random.choice(b"a \n\\\"'\xff").unwrap()).collect::<Vec<_>>();
            let words = [3, 0, 5].map(|length| OsStr::from_bytes(&word(length)).to_owned());
            assert_eq!(split(&join(&words)), words);
        }
    }
}
