//! The destructors of thread-local variables, which must not outlast their code.
//!
//! The C library keeps a shared object loaded while one is pending, but knows nothing of ours. So it is given a function
//! that stays, and that calls the destructor unless its object has gone.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::thread_locals::{new_id, this_thread};

unsafe extern "C" {
    fn __cxa_thread_atexit_impl(function: Function, argument: usize, owner: usize) -> i32;
}

type Function = unsafe extern "C" fn(usize);
/// The object's `__dso_handle`, and a number that grows.
type Key = (usize, u64);

struct Destructor {
    key: Key,
    thread: u64,
    /// Locked while it runs, and empty afterwards.
    call: Mutex<Option<(Function, usize)>>,
}

static PENDING: Mutex<BTreeMap<Key, Arc<Destructor>>> = Mutex::new(BTreeMap::new());

impl Destructor {
    /// On another thread than its own, this only waits for it or cancels it.
    fn settle(&self) {
        let mut call = self.call.lock();
        if let Some((function, argument)) = call.take().filter(|_| self.thread == this_thread()) {
            // SAFETY: code that someone has vouched for asked for this call, and its object waits for the lock.
            unsafe { function(argument) };
        }
        PENDING.lock().remove(&self.key);
    }
}

/// Stands in for `__cxa_thread_atexit`.
pub extern "C" fn register(function: Function, argument: usize, handle: usize) -> i32 {
    let (key, call) = ((handle, new_id()), Mutex::new(Some((function, argument))));
    let destructor = Arc::new(Destructor { key, thread: this_thread(), call });
    PENDING.lock().insert(key, destructor.clone());
    let owner = (&raw const PENDING).addr();
    // SAFETY: the function is called once, with the reference that is given up here.
    unsafe { __cxa_thread_atexit_impl(thread_ends, Arc::into_raw(destructor).expose_provenance(), owner) }
}

unsafe extern "C" fn thread_ends(destructor: usize) {
    // SAFETY: see `register`.
    unsafe { Arc::from_raw(destructor as *const Destructor) }.settle();
}

/// Runs this thread's destructors in an object, the latest first, and cancels those of other threads.
pub fn finish(handle: usize) {
    let latest = || PENDING.lock().range((handle, 0)..=(handle, u64::MAX)).next_back().map(|(_, found)| found.clone());
    while let Some(destructor) = latest() {
        destructor.settle();
    }
}
