//! Running out of memory, which is an error like any other. Rust's own answer is to abort, and has no stable hook.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::time::Duration;

use signal_hook::low_level::exit;

static STATUS: AtomicU8 = AtomicU8::new(1);

/// Sets the status with which the process ends if memory runs out.
pub fn set_exhausted_status(status: u8) {
    STATUS.store(status, Ordering::Relaxed);
}

#[inline]
pub fn or_exit(block: *mut u8) -> *mut u8 {
    if block.is_null() { exhausted() } else { block }
}

#[cold]
fn exhausted() -> ! {
    static IS_REPORTED: AtomicBool = AtomicBool::new(false);
    thread_local!(static IS_CLEANING_UP: Cell<bool> = const { Cell::new(false) });
    if !IS_CLEANING_UP.replace(true) {
        if IS_REPORTED.swap(true, Ordering::SeqCst) {
            // Another thread is ending the process.
            loop {
                std::thread::sleep(Duration::from_secs(1));
            }
        }
        // Not through the standard library, whose lock a sleeping thread may hold.
        _ = rustix::io::write(std::io::stderr(), b"sloyd: error: out of memory\n");
        crate::cli::before_exit();
    }
    exit(STATUS.load(Ordering::Relaxed).into())
}
