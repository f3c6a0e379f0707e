//! Pages that are first writable, and may then become executable instead.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;

pub const PAGE: usize = 4096;

#[derive(Clone, Copy)]
pub enum Protection {
    Executable,
    ReadOnly,
}

/// Zeroed memory that is still being filled.
pub struct Writable(Pages);

/// Memory that only generated code touches.
pub struct Pages {
    mapping: Range<usize>,
    /// The aligned part of the mapping.
    used: Range<usize>,
}

impl Writable {
    pub fn new(size: usize, align: usize) -> io::Result<Self> {
        let length = size + align.saturating_sub(PAGE);
        let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping overlaps nothing.
        let mapped = unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) };
        if mapped == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let first = mapped.expose_provenance();
        let start = first.next_multiple_of(align);
        Ok(Self(Pages { mapping: first..first + length, used: start..start + size }))
    }

    pub fn start(&self) -> usize {
        self.0.used.start
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the pages are mapped and writable for as long as this lives, and nothing else refers to them yet.
        unsafe { std::slice::from_raw_parts_mut(self.start() as *mut u8, self.0.used.len()) }
    }

    /// Each range has offsets that are multiples of a page. The rest stays writable.
    pub fn protect(self, parts: [(Range<usize>, Protection); 2]) -> io::Result<Pages> {
        for (part, protection) in parts.into_iter().filter(|(part, _)| !part.is_empty()) {
            assert!(part.end <= self.0.used.len());
            let protection = match protection {
                Protection::Executable => libc::PROT_READ | libc::PROT_EXEC,
                Protection::ReadOnly => libc::PROT_READ,
            };
            // SAFETY: the part lies within the mapping, to which no slice refers any more.
            if unsafe { libc::mprotect((self.start() + part.start) as *mut _, part.len(), protection) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(self.0)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.mapping.start as *mut _, self.mapping.len()) };
    }
}
