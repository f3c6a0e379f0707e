//! The program's allocator: mimalloc for small blocks, and the system's for the rest.
//!
//! Mimalloc's threads do not contend, and it asks for huge pages, which save most page faults. But it sets aside up to
//! 4 MiB for each size of larger block in each thread. In huge pages all of that would count as memory in use.

mod exhausted;
mod huge_pages;
mod recent;

use std::alloc::{GlobalAlloc, Layout, System};

use libmimalloc_sys::{mi_free, mi_malloc};

use exhausted::or_exit;
pub use exhausted::set_exhausted_status;
pub use huge_pages::prefer_huge_pages;
use recent::Class;

pub struct BySize;

// SAFETY: a block's layout says which allocator it came from, and callers give that layout back. A small block has the
// full size of its class, and so serves any layout of that class. One whose class changes is moved. The system's
// allocator gets the arguments that our caller has vouched for. No block is null: the process ends instead.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for BySize {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match Class::of(layout) {
            Some(class) => class.take().unwrap_or_else(|| or_exit(unsafe { mi_malloc(class.size()) }.cast())),
            None => or_exit(unsafe { System.alloc(layout) }),
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if Class::of(layout).is_none() {
            return or_exit(unsafe { System.alloc_zeroed(layout) });
        }
        let block = unsafe { self.alloc(layout) };
        unsafe { block.write_bytes(0, layout.size()) };
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match Class::of(layout) {
            Some(class) if class.keep(block) => {}
            Some(_) => unsafe { mi_free(block.cast()) },
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let wanted = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        match (Class::of(layout), Class::of(wanted)) {
            (None, None) => or_exit(unsafe { System.realloc(block, layout, size) }),
            (old, new) if old == new => block,
            _ => unsafe {
                let moved = self.alloc(wanted);
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
                moved
            },
        }
    }
}
