//! A dynamic linker for relocatable x86-64 objects that lie in memory. It knows no IR.
//!
//! An object is laid out, mapped, bound and protected in one step, which runs none of its code. Its constructors and the
//! resolvers of its ifuncs wait for [`Linker::initialize`].

mod debugger;
mod host;
mod image;
mod layout;
mod memory;
mod relocate;
mod thread_destructors;
mod thread_locals;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use host::open_library;
use image::Image;
use parking_lot::{Mutex, ReentrantMutex};
use rustc_hash::FxHashMap;
use thread_locals::ThreadLocal;

#[derive(Debug)]
pub enum LinkError {
    Unresolved(String),
    Duplicate(String),
    /// Another object refers to the one that was to be removed.
    InUse,
    NoSuchObject,
    Io(std::io::Error),
    /// What the object has that cannot be loaded.
    Unsupported(String),
}

impl std::fmt::Display for LinkError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unresolved(symbol) => write!(f, "nothing defines the symbol '{symbol}'"),
            Self::Duplicate(symbol) => write!(f, "the symbol '{symbol}' is defined twice"),
            Self::InUse => f.write_str("a later object refers to this one"),
            Self::NoSuchObject => f.write_str("this object is not loaded"),
            Self::Io(cause) => write!(f, "cannot load the code: {cause}"),
            Self::Unsupported(what) => write!(f, "cannot load {what}"),
        }
    }
}

impl From<object::Error> for LinkError {
    fn from(cause: object::Error) -> Self {
        Self::Unsupported(cause.to_string())
    }
}

fn text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}

/// What a name stands for.
#[derive(Clone)]
enum Definition {
    Address(usize),
    ThreadLocal(ThreadLocal),
}

/// No two objects in a process have the same. Later ones are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(usize);

struct Loaded {
    image: Arc<Image>,
    names: Vec<Box<[u8]>>,
    /// The earlier objects that it refers to.
    needs: Vec<ObjectId>,
    /// How many later ones refer to it.
    users: usize,
}

#[derive(Default)]
struct Tables {
    /// Each with the object that defines it, unless the host does.
    symbols: FxHashMap<Box<[u8]>, (Definition, Option<ObjectId>)>,
    objects: BTreeMap<ObjectId, Loaded>,
    uninitialized: VecDeque<(ObjectId, Arc<Image>)>,
    perf_map: Option<std::fs::File>,
}

/// A set of loaded objects, with the names that they share.
#[derive(Default)]
pub struct Linker {
    tables: Mutex<Tables>,
    /// Held while constructors run, which may call back into the linker.
    initializing: ReentrantMutex<()>,
    /// How many objects have initialization to begin or to finish.
    unready: AtomicUsize,
}

impl Linker {
    /// From now on, lists the functions of new objects in the file where `perf` looks for them.
    pub fn write_perf_map(&self) -> std::io::Result<()> {
        self.tables.lock().perf_map = Some(debugger::open_perf_map()?);
        Ok(())
    }

    /// Binds a name for the objects to come. It hides a symbol of the process.
    pub fn define(&self, name: &[u8], address: usize) -> Result<(), LinkError> {
        let mut tables = self.tables.lock();
        if tables.symbols.contains_key(name) {
            return Err(LinkError::Duplicate(text(name)));
        }
        tables.symbols.insert(name.into(), (Definition::Address(address), None));
        Ok(())
    }

    /// Loads a position-independent object. Its references are bound now, to the names known so far and then to those of
    /// the process. A weak definition yields to an earlier one.
    pub fn add(&self, object: Vec<u8>) -> Result<ObjectId, LinkError> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let tables = &mut *self.tables.lock();
        let mut needs = Vec::new();
        let mut find = |name: &[u8]| {
            let (definition, owner) = tables.symbols.get(name)?;
            needs.extend(*owner);
            Some(definition.clone())
        };
        let (image, exports) = Image::load(object, &mut find, tables.perf_map.as_mut())?;

        let (id, image) = (ObjectId(NEXT.fetch_add(1, Ordering::Relaxed)), Arc::new(image));
        needs.sort_unstable();
        needs.dedup();
        for needed in &needs {
            tables.objects.get_mut(needed).expect("it has a name").users += 1;
        }
        let names = exports.iter().map(|(name, _)| name.clone()).collect();
        tables.symbols.extend(exports.into_iter().map(|(name, definition)| (name, (definition, Some(id)))));
        if image.needs_initialization() {
            tables.uninitialized.push_back((id, image.clone()));
            self.unready.fetch_add(1, Ordering::Release);
        }
        tables.objects.insert(id, Loaded { image, names, needs, users: 0 });
        Ok(id)
    }

    /// The address of a symbol, and the object that defines it. That of a thread-local variable is this thread's.
    pub fn find(&self, name: &[u8]) -> Option<(usize, Option<ObjectId>)> {
        let (definition, owner) = self.tables.lock().symbols.get(name)?.clone();
        match definition {
            Definition::Address(address) => Some((address, owner)),
            Definition::ThreadLocal(variable) => Some((variable.address(), owner)),
        }
    }

    /// Runs what is left to run of the objects' ifunc resolvers and constructors, in the order of loading. As from
    /// the C library, constructors get the arguments of `main`: `words` is its `argv`.
    ///
    /// # Safety
    ///
    /// `words` must end in null, and outlast the objects. Their code must be sound to run now, and their destructors when
    /// they are removed or the process exits.
    #[inline]
    #[allow(unsafe_code)]
    pub unsafe fn initialize(&self, words: &[*mut std::ffi::c_char]) {
        if self.unready.load(Ordering::Acquire) == 0 {
            return;
        }
        let _only_this_thread = self.initializing.lock();
        loop {
            let Some((_, image)) = self.tables.lock().uninitialized.pop_front() else { return };
            // SAFETY: the caller vouches for the code.
            unsafe { image.initialize(words) };
            self.unready.fetch_sub(1, Ordering::Release);
        }
    }

    /// Runs the destructors that the object has registered, and frees it.
    pub fn remove(&mut self, id: ObjectId) -> Result<(), LinkError> {
        let tables = self.tables.get_mut();
        if tables.objects.get(&id).ok_or(LinkError::NoSuchObject)?.users > 0 {
            return Err(LinkError::InUse);
        }
        let loaded = tables.objects.remove(&id).expect("it was just found");
        for name in &loaded.names {
            tables.symbols.remove(name);
        }
        for needed in &loaded.needs {
            tables.objects.get_mut(needed).expect("it had a user").users -= 1;
        }
        if let Some(position) = tables.uninitialized.iter().position(|&(waiting, _)| waiting == id) {
            tables.uninitialized.remove(position);
            *self.unready.get_mut() -= 1;
        }
        Ok(())
    }
}

impl Drop for Linker {
    /// The destructors of a later object may call into an earlier one.
    fn drop(&mut self) {
        let tables = self.tables.get_mut();
        tables.uninitialized.clear();
        while let Some((_, loaded)) = tables.objects.pop_last() {
            drop(loaded.image);
        }
    }
}
