//! Huge pages for the system's allocator.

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
