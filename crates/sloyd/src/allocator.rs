//! The program's allocator: mimalloc for small blocks, and the system's for the rest.
//!
//! Mimalloc's threads do not contend, and it asks for huge pages, which save most page faults. But it sets aside up to
//! 4 MiB for each size of larger block in each thread. In huge pages all of that would count as memory in use.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

/// The largest block that mimalloc puts in its runs of 64 KiB.
const SMALL: usize = 10 << 10;

pub struct BySize;

/// Has the system's allocator take its first blocks from huge pages too. A fault for every 4 KiB of a reader's tables
/// takes a tenth of a run. Call it before threads start, and only for input that is worth a huge page.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn prefer_huge_pages() {
    /// Only what is used of it takes memory.
    const STRETCH: usize = 256 << 20;
    const FIRST_BLOCK: usize = 256 << 10;
    const HUGE_PAGE: usize = 2 << 20;
    /// The most that glibc lets come from its heap.
    const LARGEST_BLOCK: i32 = 32 << 20;
    // SAFETY: the options only tune the allocator, and the advice changes no byte of the heap that it is given for.
    #[allow(unsafe_code)]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_BLOCK);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        // The heap grows by the whole stretch for a block that does not fit it. Neither block here is ever touched.
        let start = libc::sbrk(0).map_addr(|address| address.next_multiple_of(4096));
        libc::mallopt(libc::M_TOP_PAD, STRETCH as i32);
        let end = std::hint::black_box(libc::malloc(FIRST_BLOCK)).addr() + FIRST_BLOCK;
        libc::mallopt(libc::M_TOP_PAD, HUGE_PAGE as i32);
        libc::madvise(start, libc::sbrk(0).addr().saturating_sub(start.addr()), libc::MADV_HUGEPAGE);
        // What is left of a huge page that has small ones already can only be small pages.
        std::hint::black_box(libc::malloc(end.next_multiple_of(HUGE_PAGE) - end));
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prefer_huge_pages() {}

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
