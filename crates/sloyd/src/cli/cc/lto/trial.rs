//! Reading what the system's linker has decided in a trial link, in which a stub stood for each module.
//!
//! The output's symbol table shows which modules were loaded, in what order, and whose definitions prevailed. Its dynamic
//! symbols show what is exported, and the cross references of its map what native objects refer to.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::stub::MARKER;

/// The end of the name of each stub, whether a file or a member.
pub const STUB_SUFFIX: &str = ".sloyd-stub";

/// What a trial link must be told, after all else.
pub const FLAGS: [&str; 6] = [
    "--cref",
    "--no-demangle",
    "--no-gc-sections",
    "--no-fatal-warnings",
    "--unresolved-symbols=ignore-all",
    "--build-id=none",
];

/// The options that would hide what it is asked, or write files.
#[rustfmt::skip]
pub const OPTIONS_TO_OMIT: &[&str] = &[
    "o", "output", "s", "strip-all", "x", "discard-all", "retain-symbols-file", "M", "print-map", "Map", "out-implib",
    "dependency-file", "why-extract", "print-archive-stats",
];

pub struct Trial<'a> {
    /// The modules that are in the link, in its order.
    pub loaded: Vec<usize>,
    /// For each name that the output defines, the module whose definition it has, if any.
    definitions: FxHashMap<&'a [u8], Option<usize>>,
    dynamic: FxHashSet<&'a [u8]>,
    /// The names that only stubs define or refer to.
    confined: FxHashSet<&'a [u8]>,
}

impl<'a> Trial<'a> {
    /// None unless the linker has written what it was asked for.
    pub fn read(output: &'a [u8], map: &'a [u8]) -> Option<Self> {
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
        Some(Self { loaded, definitions, dynamic, confined: confined_names(map)? })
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

    pub fn is_known_natively(&self, name: &[u8]) -> bool {
        !self.confined.contains(name)
    }
}

/// The table has a line with a name and a file, and then an indented line for each other file.
fn confined_names(map: &[u8]) -> Option<FxHashSet<&[u8]>> {
    let table = &map[memchr::memmem::rfind(map, b"Cross Reference Table")?..];
    let (mut confined, mut shared) = (FxHashSet::default(), FxHashSet::default());
    let mut name: &[u8] = &[];
    for line in table.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
        if !line.starts_with(b" ") {
            // A name may have its version after it.
            name = line.split(|byte| b" @".contains(byte)).next()?;
        }
        let is_stub = line.strip_suffix(b")").unwrap_or(line).ends_with(STUB_SUFFIX.as_bytes());
        if is_stub { &mut confined } else { &mut shared }.insert(name);
    }
    confined.retain(|name| !shared.contains(name));
    Some(confined)
}
