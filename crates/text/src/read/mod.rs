//! The reader.
//!
//! One scan finds the top-level items, and every name gets its id in source order, so nothing at the top level is ever
//! a forward reference. Metadata, then the headers of globals, then function bodies are each parsed in parallel.

mod attributes;
mod calls;
mod constants;
mod cursor;
mod floats;
mod function;
mod globals;
mod instructions;
mod metadata;
mod module;
mod printed;
mod retired;
mod scan;
mod summary;
mod types;

use cursor::Name;
pub(crate) use cursor::is_plain_run;
use rustc_hash::FxHashMap;
use sloyd_ir::{
    Attr, AttrSet, CallInfo, CallSite, Comdat, Context, GlobalId, Md, Module, NEWEST_RELEASE, ReadError, ReadOptions,
    Site, Symbol, Type, signed_release,
};

// Boxed, so that results stay in registers.
type Result<T> = std::result::Result<T, Box<ReadError>>;

/// Reads a module and upgrades older IR in it. It does not verify. Of several errors, the first in the file is given.
pub fn read(source: &[u8], options: &ReadOptions) -> std::result::Result<Module, ReadError> {
    let explain = |mut error: Box<ReadError>| {
        if let Some(release) = signed_release(source).filter(|&release| release > NEWEST_RELEASE) {
            error.message += &format!(
                "; this file is from LLVM {release}, but Sloyd reads the IR of LLVM 15 to {NEWEST_RELEASE}. \
                 Make it with one of those, or use a newer Sloyd"
            );
        }
        *error
    };
    Ok(module::read(source, options, None).map_err(explain)?.0)
}

/// [`read`] with no options.
pub fn parse(source: impl AsRef<[u8]>) -> std::result::Result<Module, ReadError> {
    read(source.as_ref(), &ReadOptions::default())
}

/// Where something in the module that [`read`] gives stands in the source. Positions are not kept, so this reads again.
pub fn locate(source: &[u8], options: &ReadOptions, site: Site) -> Option<usize> {
    module::read(source, options, Some(site)).ok()?.1
}

/// A map from names, in which the numbers that printers give out are a plain index.
struct NameMap<'a, T> {
    dense: Vec<Option<T>>,
    other: FxHashMap<Name<'a>, T>,
    /// Whether `other` holds any number.
    has_far_numbers: bool,
}

impl<T> Default for NameMap<'_, T> {
    fn default() -> Self {
        Self { dense: Vec::new(), other: FxHashMap::default(), has_far_numbers: false }
    }
}

impl<'a, T: Copy> NameMap<'a, T> {
    #[inline(always)]
    fn get(&self, name: &Name<'a>) -> Option<T> {
        match *name {
            Name::Number(number) => self.dense.get(number as usize).copied().flatten().or_else(|| self.far(number)),
            _ => self.other.get(name).copied(),
        }
    }

    #[inline]
    fn far(&self, number: u32) -> Option<T> {
        self.has_far_numbers.then(|| self.other.get(&Name::Number(number)).copied())?
    }

    /// Returns what the name stood for before.
    #[inline(always)]
    fn insert(&mut self, name: Name<'a>, value: T) -> Option<T> {
        /// Room is made for this many numbers at once.
        const STRIDE: usize = 32;
        const MAX_GAP: usize = 4096;
        match name {
            Name::Number(number) if (number as usize) < self.dense.len() + MAX_GAP => {
                if self.dense.len() <= number as usize {
                    self.dense.resize(number as usize + STRIDE, None);
                }
                let old = self.dense[number as usize].replace(value);
                if self.has_far_numbers { old.or_else(|| self.other.remove(&name)) } else { old }
            }
            _ => {
                self.has_far_numbers |= matches!(name, Name::Number(_));
                self.other.insert(name, value)
            }
        }
    }
}

/// What the top-level names stand for.
#[derive(Default)]
struct Tables<'a> {
    types: NameMap<'a, Type>,
    globals: NameMap<'a, GlobalId>,
    nodes: NameMap<'a, Md>,
    comdats: FxHashMap<Symbol, Comdat>,
    attribute_groups: FxHashMap<u32, Vec<Attr>>,
}

/// What can only be checked once other parts of the file are read.
enum Deferred {
    AddressSpace(GlobalId, u32),
    Function(GlobalId),
    BlockAddress(GlobalId, Name<'static>),
    /// An intrinsic used without a declaration, under this name.
    Undeclared(GlobalId, Name<'static>),
    /// The site that [`locate`] looks for.
    Located,
}

/// One thread's position and scratch space.
struct Parser<'a> {
    source: &'a [u8],
    at: usize,
    depth: u32,
    cx: &'a Context,
    tables: &'a Tables<'a>,
    /// Whether the context has the globals' headers yet.
    headers_known: bool,
    /// Whether the latest error is at an operation that older releases allowed in constants.
    met_retired: bool,
    /// Each with its offset.
    deferred: Vec<(usize, Deferred)>,
    /// These three spare the shared interners most of their traffic. Attribute sets, those of values and those of
    /// functions, are found by the text that they start, and come with their length in it.
    attr_sets: [FxHashMap<&'a [u8], (AttrSet, usize)>; 2],
    group_sets: FxHashMap<u32, AttrSet>,
    call_sites: FxHashMap<CallInfo, CallSite>,
    only_noundef: Option<AttrSet>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a [u8], cx: &'a Context, tables: &'a Tables<'a>, at: usize) -> Self {
        let (deferred, attr_sets, group_sets, call_sites) = Default::default();
        Self {
            source,
            at,
            depth: 0,
            cx,
            tables,
            headers_known: cx.global_slots() > 0,
            met_retired: false,
            deferred,
            attr_sets,
            group_sets,
            call_sites,
            only_noundef: None,
        }
    }

    fn show(&self, ty: Type) -> String {
        crate::type_to_string(self.cx, ty)
    }
}

impl Name<'_> {
    /// The same name, for keeping after the parser is gone.
    fn detached(self) -> Name<'static> {
        match self {
            Name::Number(number) => Name::Number(number),
            Name::Text(text) => Name::Text(text.into_owned().into()),
        }
    }
}
