//! Thread-local variables, in the general-dynamic and local-dynamic models.
//!
//! The C library makes room only for what it has loaded itself. So loaded code gets a `__tls_get_addr` of its own, whose
//! argument points to a [`ThreadLocal`].

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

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

thread_local! {
    static THREAD: u64 = new_id();
    /// The block that was last asked for, and where this thread's copy is.
    static LATEST: Cell<(u64, usize)> = const { Cell::new((0, 0)) };
    /// The blocks of which this thread has a copy. Rust's own destructors would run too early to free them.
    static VISITED: ManuallyDrop<RefCell<Vec<Weak<Block>>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

pub fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub fn this_thread() -> u64 {
    THREAD.with(|&id| id)
}

/// Has [`thread_ends`] called in the next round of the destructors of POSIX keys. Those run after the destructors of
/// thread-local variables, and never in `exit`, whose handlers may still read the variables.
#[allow(unsafe_code)]
fn await_round(round: usize) {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the destructor takes any value.
        (unsafe { libc::pthread_key_create(&mut key, Some(thread_ends)) } == 0).then_some(key)
    });
    // With no key to be had, the copies stay until their blocks go.
    if let Some(key) = *key {
        // SAFETY: the key is never deleted.
        unsafe { libc::pthread_setspecific(key, std::ptr::without_provenance(round)) };
    }
}

/// Frees the thread's copies, once the destructors of the program's own keys have had their turn.
extern "C" fn thread_ends(round: *mut c_void) {
    // There are four, and a thread that first uses a variable in such a destructor may have missed one.
    const LAST_ROUND: usize = 3;
    if round.addr() < LAST_ROUND {
        return await_round(round.addr() + 1);
    }
    LATEST.set((0, 0));
    for block in VISITED.with(|blocks| blocks.take()).iter().filter_map(Weak::upgrade) {
        block.copies.lock().remove(&this_thread());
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
        let copy = copies.entry(this_thread()).or_insert_with(|| self.new_copy());
        let start = copy.as_mut_ptr().expose_provenance().next_multiple_of(self.align);
        LATEST.set((self.id, start));
        start
    }

    fn new_copy(self: &Arc<Self>) -> Vec<u8> {
        VISITED.with(|blocks| {
            let mut blocks = blocks.borrow_mut();
            if blocks.is_empty() {
                await_round(1);
            }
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
