//! The symbols of the process and of the system's runtime libraries.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

/// What compiled code calls without being asked to, and a Rust program need not have loaded. Each is opened when a name is
/// first missed in all before it.
const RUNTIMES: [&CStr; 4] = [c"libm.so.6", c"libgcc_s.so.1", c"libstdc++.so.6", c"libatomic.so.1"];

/// For a thread-local variable, this is the calling thread's.
pub fn find(name: &[u8]) -> Option<usize> {
    static HANDLES: [OnceLock<usize>; RUNTIMES.len()] = [const { OnceLock::new() }; RUNTIMES.len()];
    let name = CString::new(name).ok()?;
    let look_in = |handle: usize| {
        // SAFETY: the handle is the default one, or that of a library which is never closed.
        let address = unsafe { libc::dlsym(handle as *mut _, name.as_ptr()) };
        (!address.is_null()).then(|| address.expose_provenance())
    };
    if let Some(address) = look_in(libc::RTLD_DEFAULT as usize) {
        return Some(address);
    }
    for (library, handle) in RUNTIMES.iter().zip(&HANDLES) {
        // SAFETY: these libraries may be loaded into any process.
        let handle = *handle.get_or_init(|| unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY) as usize });
        if let Some(address) = Some(handle).filter(|&handle| handle != 0).and_then(look_in) {
            return Some(address);
        }
    }
    None
}

/// Adds a shared library's symbols to those of the process.
///
/// # Safety
///
/// Its constructors must be sound to run.
pub unsafe fn open_library(path: &Path) -> Result<(), String> {
    let path = CString::new(path.as_os_str().as_bytes()).map_err(|cause| cause.to_string())?;
    // SAFETY: the caller vouches for the library, and after a failure `dlerror` gives this thread's message.
    unsafe {
        if libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL).is_null() {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned());
        }
    }
    Ok(())
}
