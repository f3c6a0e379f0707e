//! Reading what the system's linker has decided in a trial link, in which a stub stood for each module.
//!
//! The output's symbol table shows which modules were loaded, in what order, and whose definitions prevailed. Its dynamic
//! symbols show what is exported. The linker's trace names the native objects, whose own tables show what they refer to.
//! Its cross references would not do: GNU ld leaves out weak definitions that lose, and lld hidden symbols.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectKind, ObjectSymbol, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::stub::MARKER;
use crate::cli::{archive, input};

/// What a trial link must be told, after all else.
pub const FLAGS: [&str; 5] =
    ["--trace", "--no-gc-sections", "--no-fatal-warnings", "--unresolved-symbols=ignore-all", "--build-id=none"];

/// The options that would hide what it is asked, print, or write files.
#[rustfmt::skip]
pub const OPTIONS_TO_OMIT: &[&str] = &[
    "o", "output", "s", "strip-all", "x", "discard-all", "retain-symbols-file", "M", "print-map", "Map", "out-implib",
    "dependency-file", "why-extract", "print-archive-stats", "t", "trace", "y", "trace-symbol", "v", "V", "verbose",
    "cref", "stats", "print-memory-usage", "print-icf-sections",
];

pub struct Trial<'a> {
    /// The modules that are in the link, in its order.
    pub loaded: Vec<usize>,
    /// For each name that the output defines, the module whose definition it has, if any.
    definitions: FxHashMap<&'a [u8], Option<usize>>,
    dynamic: FxHashSet<&'a [u8]>,
    /// Of the names that it defines, those that a native object has too.
    native: FxHashSet<Vec<u8>>,
}

impl<'a> Trial<'a> {
    /// Gold writes its trace among its messages, and the others to `printed`. An error is the reason to go to LLVM.
    pub fn read(output: &'a [u8], printed: &[u8], messages: &[u8]) -> Result<Self, String> {
        const UNCLEAR: &str = "a linker that does not tell what it has done";
        let mut trial = Self::of_output(output).ok_or(UNCLEAR)?;
        let mut files = Vec::new();
        for line in lines(printed) {
            files.push(traced_file(line).ok_or(UNCLEAR)?);
        }
        files.extend(lines(messages).filter_map(traced_file));
        let mut seen = FxHashSet::default();
        let mut stubs = 0;
        for path in files.into_iter().filter(|&path| seen.insert(path)) {
            let bytes = input::contents(path).map_err(|_| UNCLEAR)?;
            let mut has_bitcode = false;
            let mut visit = |object: &[u8]| {
                has_bitcode |= sloyd_bitcode::is_bitcode(object);
                stubs += usize::from(trial.add_object(object));
                false
            };
            // Members that are not loaded count too. That can only keep more names.
            if archive::is_archive(&bytes) {
                archive::members(path, &bytes, visit)?;
            } else {
                visit(&bytes);
            }
            if has_bitcode {
                return Err(format!("the bitcode in {}, which its command does not name", path.display()));
            }
        }
        if stubs < trial.loaded.len() { Err(UNCLEAR.into()) } else { Ok(trial) }
    }

    /// Notes the names of a native object. Says whether it is a stub instead.
    fn add_object(&mut self, bytes: &[u8]) -> bool {
        let Ok(file) = ElfFile64::<Endianness>::parse(bytes) else { return false };
        if file.kind() != ObjectKind::Relocatable {
            return false;
        }
        // Local symbols come first.
        for symbol in file.symbols() {
            let Ok(name) = symbol.name_bytes() else { continue };
            if symbol.is_local() && name.starts_with(MARKER.as_bytes()) {
                return true;
            }
            let name = name.split(|&byte| byte == b'@').next().unwrap_or(name);
            if !symbol.is_local() && self.definitions.contains_key(name) {
                self.native.insert(name.into());
            }
        }
        false
    }

    fn of_output(output: &'a [u8]) -> Option<Self> {
        let file = ElfFile64::<Endianness>::parse(output).ok()?;
        let mut markers = FxHashMap::default();
        let mut loaded = Vec::new();
        for symbol in file.symbols().filter(|symbol| symbol.is_local()) {
            if let Some(unit) = symbol.name().ok().and_then(|name| name.strip_prefix(MARKER)?.parse::<usize>().ok()) {
                markers.insert((symbol.section_index(), symbol.address()), unit);
                if symbol.kind() != SymbolKind::Tls {
                    loaded.push((symbol.address(), unit));
                }
            }
        }
        loaded.sort_unstable();
        let mut seen = FxHashSet::default();
        let loaded = loaded.into_iter().map(|(_, unit)| unit).filter(|&unit| seen.insert(unit)).collect();

        // Hidden symbols have become local, so a name may come more than once.
        let mut definitions = FxHashMap::default();
        for symbol in file.symbols().filter(|symbol| !symbol.is_undefined() && symbol.kind() != SymbolKind::File) {
            let unit = markers.get(&(symbol.section_index(), symbol.address())).copied();
            let known: &mut Option<usize> = definitions.entry(symbol.name_bytes().ok()?).or_default();
            *known = known.or(unit);
        }
        let dynamic = file.dynamic_symbols().filter_map(|symbol| symbol.name_bytes().ok()).collect();
        Some(Self { loaded, definitions, dynamic, native: FxHashSet::default() })
    }

    /// Whether a definition other than that of this module has prevailed.
    pub fn is_preempted(&self, name: &[u8], unit: usize) -> bool {
        self.definitions.get(name).is_some_and(|&winner| winner != Some(unit))
    }

    pub fn is_defined_natively(&self, name: &[u8]) -> bool {
        self.definitions.get(name) == Some(&None)
    }

    pub fn is_dynamic(&self, name: &[u8]) -> bool {
        self.dynamic.contains(name)
    }

    /// Whether a native object defines it or refers to it. One that the output lacks is supposed to be so.
    pub fn is_known_natively(&self, name: &[u8]) -> bool {
        self.native.contains(name) || !self.definitions.contains_key(name)
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty())
}

/// A line is a file's name, or that of an archive with a member's after it in parentheses.
fn traced_file(line: &[u8]) -> Option<&Path> {
    let ends = [line.len()].into_iter().chain(memchr::memrchr_iter(b'(', line));
    ends.map(|end| Path::new(OsStr::from_bytes(&line[..end]))).find(|path| path.is_file())
}
