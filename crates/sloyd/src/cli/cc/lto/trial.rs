//! Reading what the system's linker has decided in a trial link, in which a stub stood for each module.
//!
//! The output's symbol table shows which modules were loaded, in what order, and whose definitions prevailed. Its dynamic
//! symbols show what is exported.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::natives::{Natives, UNCLEAR};
use super::stub::{self, Definition, Entry, MARKER};

/// What a trial link must be told, after all else. GNU ld traces the members of archives when it is told twice.
pub const FLAGS: [&str; 5] = ["--trace", "--trace", "--no-gc-sections", "--no-fatal-warnings", "--build-id=none"];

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
    pub natives: Natives,
    /// The names that the loaded modules need from elsewhere.
    pub wanted: FxHashSet<Vec<u8>>,
}

impl<'a> Trial<'a> {
    /// `tables` has the symbols of each module. An error is the reason to go to LLVM.
    pub fn read(output: &'a [u8], printed: &[u8], messages: &[u8], tables: &[Vec<Entry>]) -> Result<Self, String> {
        let mut trial = Self::of_output(output, tables).ok_or(UNCLEAR)?;
        let entries = trial.loaded.iter().filter_map(|&unit| tables.get(unit)).flatten();
        let (references, definitions): (Vec<_>, Vec<_>) =
            entries.partition(|entry| entry.definition == Definition::None);
        let defined: FxHashSet<&[u8]> = definitions.iter().map(|entry| &entry.name[..]).collect();
        let wanted = references.iter().filter(|entry| !entry.is_weak && !defined.contains(&entry.name[..]));
        trial.wanted = wanted.map(|entry| entry.name.clone()).collect();
        trial.natives = Natives::read(printed, messages, &defined)?;
        if trial.natives.stub_count < trial.loaded.len() { Err(UNCLEAR.into()) } else { Ok(trial) }
    }

    fn of_output(output: &'a [u8], tables: &[Vec<Entry>]) -> Option<Self> {
        let file = ElfFile64::<Endianness>::parse(output).ok()?;
        // By section, address and name, the module whose definition that is.
        let mut owners = FxHashMap::default();
        let mut loaded = Vec::new();
        for symbol in file.symbols().filter(|symbol| symbol.is_local()) {
            if let Some(unit) = symbol.name().ok().and_then(|name| name.strip_prefix(MARKER)?.parse::<usize>().ok()) {
                let is_thread_local = symbol.kind() == SymbolKind::Tls;
                for (name, address) in stub::definitions(tables.get(unit)?, is_thread_local).zip(symbol.address()..) {
                    owners.insert((symbol.section_index(), address, name), unit);
                }
                if !is_thread_local {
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
            let name = symbol.name_bytes().ok()?;
            let unit = owners.get(&(symbol.section_index(), symbol.address(), name)).copied();
            let known: &mut Option<usize> = definitions.entry(name).or_default();
            *known = known.or(unit);
        }
        let dynamic = file.dynamic_symbols().filter_map(|symbol| symbol.name_bytes().ok()).collect();
        Some(Self { loaded, definitions, dynamic, natives: Natives::default(), wanted: FxHashSet::default() })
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
        self.natives.shared_names.contains(name) || !self.definitions.contains_key(name)
    }
}
