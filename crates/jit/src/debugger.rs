//! Telling gdb and perf of loaded code, through GDB's JIT interface and perf's map files.
#![allow(unsafe_code)]

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::ptr::null_mut;

use parking_lot::Mutex;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    length: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    subject: *mut Entry,
    first: *mut Entry,
}

const ADDED: u32 = 1;
const REMOVED: u32 = 2;

#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor = Descriptor { version: 1, action: 0, subject: null_mut(), first: null_mut() };
/// Guards the descriptor and all entries.
static LIST: Mutex<()> = Mutex::new(());

/// The debugger has a breakpoint here.
#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn notify() {
    std::hint::black_box(&raw const DESCRIPTOR);
}

/// An object that a debugger knows of for as long as this lives.
pub struct Announcement {
    /// The address of its entry.
    entry: usize,
    _object: Vec<u8>,
}

impl Announcement {
    /// The headers of the object's sections must have the addresses at which they are loaded.
    pub fn new(object: Vec<u8>) -> Self {
        let _guard = LIST.lock();
        // SAFETY: the lock is held, and every entry in the list is alive.
        unsafe {
            let (next, length) = (DESCRIPTOR.first, object.len() as u64);
            let entry = Box::into_raw(Box::new(Entry { next, previous: null_mut(), object: object.as_ptr(), length }));
            if !next.is_null() {
                (*next).previous = entry;
            }
            (DESCRIPTOR.first, DESCRIPTOR.subject, DESCRIPTOR.action) = (entry, entry, ADDED);
            notify();
            Self { entry: entry.expose_provenance(), _object: object }
        }
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        let (_guard, entry) = (LIST.lock(), self.entry as *mut Entry);
        // SAFETY: as in `new`, where the entry was boxed.
        unsafe {
            let Entry { next, previous, .. } = *entry;
            if !next.is_null() {
                (*next).previous = previous;
            }
            if previous.is_null() {
                DESCRIPTOR.first = next;
            } else {
                (*previous).next = next;
            }
            (DESCRIPTOR.subject, DESCRIPTOR.action) = (entry, REMOVED);
            notify();
            drop(Box::from_raw(entry));
        }
    }
}

/// Perf knows only this place. Anyone may write to the folder, so a link there is not followed.
pub fn open_perf_map() -> io::Result<File> {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    OpenOptions::new().create(true).append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW).open(path)
}

/// Each function is an address, a size and a name.
pub fn list_functions<'a>(map: &mut File, functions: impl Iterator<Item = (usize, u64, &'a [u8])>) -> io::Result<()> {
    let line = |(address, size, name): (usize, u64, &[u8])| {
        format!("{address:x} {size:x} {}\n", String::from_utf8_lossy(name).replace('\n', "\\n"))
    };
    map.write_all(functions.map(line).collect::<String>().as_bytes())
}
