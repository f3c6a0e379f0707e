//! The program's allocator: mimalloc for small blocks, and the system's for the rest.
//!
//! Mimalloc's threads do not contend, and it asks for huge pages, which save most page faults. But it sets aside up to
//! 4 MiB for each size of larger block in each thread. In huge pages all of that would count as memory in use.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

/// The largest block that mimalloc puts in its runs of 64 KiB.
const SMALL: usize = 10 << 10;

pub struct BySize;

// SAFETY: a block's size says which allocator it came from, and callers give that size back. A block whose size crosses
// the line is moved. Each allocator gets the arguments that its caller has vouched for.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for BySize {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { if layout.size() <= SMALL { MiMalloc.alloc(layout) } else { System.alloc(layout) } }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { if layout.size() <= SMALL { MiMalloc.alloc_zeroed(layout) } else { System.alloc_zeroed(layout) } }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { if layout.size() <= SMALL { MiMalloc.dealloc(block, layout) } else { System.dealloc(block, layout) } }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            if layout.size().min(size) > SMALL {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
