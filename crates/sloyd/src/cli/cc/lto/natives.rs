//! The native objects of a trial link, found from the linker's trace.
//!
//! Their own symbol tables show what they refer to. The linker's cross references would not do: GNU ld leaves out weak
//! definitions that lose, and lld hidden symbols.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectKind, ObjectSymbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::stub::MARKER;
use crate::cli::archive::{self, Extracted, file_name};
use crate::cli::input;

pub const UNCLEAR: &str = "a linker that does not tell what it has done";

/// The loaded native members of an archive, of which one defines a name that a module does too. That name may be why it
/// was loaded, and the real link finds it defined already. So they must be forced in, for the sake of their constructors.
pub struct Forced {
    pub archive: PathBuf,
    pub members: Vec<Extracted>,
}

#[derive(Default)]
pub struct Natives {
    /// Of the names that the modules define, those that a native object defines or refers to. Members of archives count
    /// even if they are not loaded, which can only keep more names.
    pub shared_names: FxHashSet<Vec<u8>>,
    pub forced: Vec<Forced>,
    pub stub_count: usize,
    /// By archive, the names of its members that are loaded.
    loaded: Vec<(PathBuf, FxHashSet<String>)>,
}

/// A line of the trace.
struct Traced<'a> {
    file: &'a Path,
    member: Option<&'a [u8]>,
}

impl<'a> Traced<'a> {
    /// It is `file`, `archive(member)`, or from GNU ld `(archive)member`.
    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut readings = vec![(line, None)];
        if let Some(rest) = line.strip_suffix(b")") {
            readings.extend(memchr::memchr_iter(b'(', rest).map(|at| (&rest[..at], Some(&rest[at + 1..]))));
        }
        if let Some(rest) = line.strip_prefix(b"(") {
            readings.extend(memchr::memchr_iter(b')', rest).map(|at| (&rest[..at], Some(&rest[at + 1..]))));
        }
        let mut readings =
            readings.into_iter().map(|(file, member)| Self { file: OsStr::from_bytes(file).as_ref(), member });
        readings.find(|traced| traced.file.is_file())
    }
}

pub fn is_same_file(left: &Path, right: &Path) -> bool {
    left.file_name() == right.file_name() && left.canonicalize().ok() == right.canonicalize().ok()
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty())
}

/// What an object is to the modules.
#[derive(PartialEq)]
enum Relation {
    Stub,
    /// It defines a name that one of them does too.
    Rival,
    Other,
}

impl Natives {
    /// Gold writes its trace among its `messages`, and the others have `printed` it. `defined` has the names that the
    /// loaded modules define. An error is the reason to go to LLVM.
    pub fn read(printed: &[u8], messages: &[u8], defined: &FxHashSet<&[u8]>) -> Result<Self, String> {
        let mut trace: Vec<Traced<'_>> = lines(printed).map(Traced::parse).collect::<Option<_>>().ok_or(UNCLEAR)?;
        trace.extend(lines(messages).filter_map(Traced::parse));
        let mut natives = Self::default();
        let mut seen = FxHashSet::default();
        for path in trace.iter().map(|traced| traced.file).filter(|&path| seen.insert(path)) {
            let bytes = input::contents(path).map_err(|_| UNCLEAR)?;
            if archive::is_archive(&bytes) {
                natives.add_archive(path, &bytes, &trace, defined)?;
            } else {
                natives.add_object(path, &bytes, defined)?;
            }
        }
        Ok(natives)
    }

    fn add_archive(
        &mut self,
        path: &Path,
        bytes: &[u8],
        trace: &[Traced<'_>],
        defined: &FxHashSet<&[u8]>,
    ) -> Result<(), String> {
        let is_thin = archive::is_thin(bytes);
        // By a member's name, the lines that show one being loaded.
        let mut loads: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for (line, traced) in trace.iter().enumerate() {
            if let Some(name) = traced.member.filter(|_| traced.file == path) {
                loads.entry(file_name(&String::from_utf8_lossy(name)).into()).or_default().push(line);
            }
        }
        let (mut loaded, mut has_rival, mut is_ambiguous) = (Vec::new(), false, false);
        for member in archive::extract(path, bytes, |_| true)? {
            let relation = self.add_object(path, &member.bytes, defined)?;
            let line = match loads.get_mut(file_name(&member.name)) {
                Some(lines) => {
                    is_ambiguous |= lines.is_empty();
                    Some(lines.pop().unwrap_or_default())
                }
                // GNU ld names only the member's own file.
                None if is_thin => trace.iter().position(|traced| traced.file == path.with_file_name(&member.name)),
                None => None,
            };
            if let Some(line) = line.filter(|_| relation != Relation::Stub) {
                has_rival |= relation == Relation::Rival;
                loaded.push((line, member));
            }
        }
        self.loaded.push((path.into(), loaded.iter().map(|(_, member)| file_name(&member.name).into()).collect()));
        if has_rival && is_ambiguous {
            return Err(format!("members of {} that have the same name", path.display()));
        }
        if has_rival {
            loaded.sort_by_key(|&(line, _)| line);
            self.forced
                .push(Forced { archive: path.into(), members: loaded.into_iter().map(|(_, member)| member).collect() });
        }
        Ok(())
    }

    /// A wanted name that a member of this file defines, if the file is an archive and the member is not loaded.
    pub fn passed_over(&self, path: &Path, wanted: &FxHashSet<Vec<u8>>) -> Option<String> {
        let bytes = input::contents(path).ok().filter(|bytes| archive::is_archive(bytes))?;
        let loaded = self.loaded.iter().find(|(known, _)| is_same_file(known, path));
        for member in archive::extract(path, &bytes, |_| true).ok()? {
            if loaded.is_some_and(|(_, names)| names.contains(file_name(&member.name))) {
                continue;
            }
            let Ok(file) = ElfFile64::<Endianness>::parse(&member.bytes[..]) else { continue };
            // A stub's module is not in the real link at all.
            for symbol in file.symbols().take_while(|symbol| !symbol.name().is_ok_and(|name| name.starts_with(MARKER)))
            {
                let Ok(name) = symbol.name_bytes() else { continue };
                if !symbol.is_local() && !symbol.is_undefined() && wanted.contains(name) {
                    return Some(String::from_utf8_lossy(name).into());
                }
            }
        }
        None
    }

    fn add_object(&mut self, path: &Path, bytes: &[u8], defined: &FxHashSet<&[u8]>) -> Result<Relation, String> {
        if sloyd_bitcode::is_bitcode(bytes) {
            return Err(format!("the bitcode in {}, which its command does not name", path.display()));
        }
        let mut relation = Relation::Other;
        let Ok(file) = ElfFile64::<Endianness>::parse(bytes) else { return Ok(relation) };
        if file.kind() != ObjectKind::Relocatable {
            return Ok(relation);
        }
        // Local symbols come first.
        for symbol in file.symbols() {
            let Ok(name) = symbol.name_bytes() else { continue };
            if symbol.is_local() && name.starts_with(MARKER.as_bytes()) {
                self.stub_count += 1;
                return Ok(Relation::Stub);
            }
            let name = name.split(|&byte| byte == b'@').next().unwrap_or(name);
            if !symbol.is_local() && defined.contains(name) {
                self.shared_names.insert(name.into());
                if !symbol.is_undefined() {
                    relation = Relation::Rival;
                }
            }
        }
        Ok(relation)
    }
}
