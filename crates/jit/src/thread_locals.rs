//! Thread-local variables, in the general-dynamic and local-dynamic models.
//!
//! The C library makes room only for what it has loaded itself. So loaded code gets a `__tls_get_addr` of its own, whose
//! argument points to a [`ThreadLocal`].

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::host;

#[derive(Clone)]
pub enum ThreadLocal {
    /// At an offset in an object's block.
    Loaded(Arc<Block>, usize),
    /// One of the process's, by its name.
    Host(Box<[u8]>),
}

/// All thread-local variables of one object.
pub struct Block {
    id: u64,
    align: usize,
    initial: Mutex<Vec<u8>>,
    /// By thread. Each has room to spare for its alignment.
    copies: Mutex<FxHashMap<u64, Vec<u8>>>,
}

/// The blocks of which a thread has a copy, to free when it ends.
struct Visited(RefCell<Vec<Weak<Block>>>);

thread_local! {
    static THREAD: u64 = new_id();
    /// The block that was last asked for, and where this thread's copy is.
    static LATEST: Cell<(u64, usize)> = const { Cell::new((0, 0)) };
    static VISITED: Visited = const { Visited(RefCell::new(Vec::new())) };
}

fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Drop for Visited {
    fn drop(&mut self) {
        LATEST.set((0, 0));
        for block in self.0.get_mut().iter().filter_map(Weak::upgrade) {
            block.copies.lock().remove(&THREAD.with(|&id| id));
        }
    }
}

impl Block {
    pub fn new(align: usize) -> Arc<Self> {
        Arc::new(Self { id: new_id(), align, initial: Mutex::default(), copies: Mutex::default() })
    }

    /// They are known only after relocation, which needs the block.
    pub fn set_initial_bytes(&self, bytes: Vec<u8>) {
        *self.initial.lock() = bytes;
    }

    fn start(self: &Arc<Self>) -> usize {
        if let (id, start) = LATEST.get()
            && id == self.id
        {
            return start;
        }
        let mut copies = self.copies.lock();
        let copy = copies.entry(THREAD.with(|&id| id)).or_insert_with(|| self.new_copy());
        let start = copy.as_mut_ptr().expose_provenance().next_multiple_of(self.align);
        LATEST.set((self.id, start));
        start
    }

    fn new_copy(self: &Arc<Self>) -> Vec<u8> {
        // A copy that a thread makes while it ends stays until the block goes.
        _ = VISITED.try_with(|Visited(blocks)| {
            let mut blocks = blocks.borrow_mut();
            if blocks.len() == blocks.capacity() {
                blocks.retain(|block| block.strong_count() > 0);
            }
            blocks.push(Arc::downgrade(self));
        });
        let initial = self.initial.lock();
        let mut copy = vec![0; initial.len() + self.align];
        let start = copy.as_ptr().align_offset(self.align);
        copy[start..][..initial.len()].copy_from_slice(&initial);
        copy
    }
}

impl ThreadLocal {
    pub fn address(&self) -> usize {
        match self {
            Self::Loaded(block, offset) => block.start() + offset,
            Self::Host(name) => host::find(name).expect("it was found when the object was loaded"),
        }
    }
}

/// Stands in for `__tls_get_addr`. Its argument is the address of a slot in the object's GOT.
pub extern "C" fn address_in_this_thread(slot: &&ThreadLocal) -> usize {
    slot.address()
}
