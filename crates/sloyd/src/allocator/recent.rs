//! The small blocks that a thread has freed last, which it takes again first.
//!
//! Mimalloc goes through all of a page's free blocks before it comes back to one, by when that has left the cache.
//! Passes make and drop small tables all the time, and would wait for memory at each.

use std::alloc::Layout;
use std::cell::Cell;

/// The largest block that mimalloc puts in its runs of 64 KiB.
const LARGEST: usize = 10 << 10;
/// What `malloc` gives a block whose size is a multiple of it.
const ALIGN: usize = 16;
const CLASSES: usize = Class::of_size(LARGEST).index() + 1;
/// A thread that ends leaves its blocks unused: under a megabyte.
const KEPT: usize = 15;

struct Stack {
    height: Cell<usize>,
    blocks: [Cell<*mut u8>; KEPT],
}

thread_local! {
    // It has no destructor, so reaching it neither allocates nor fails.
    static STACKS: [Stack; CLASSES] = const {
        [const { Stack { height: Cell::new(0), blocks: [const { Cell::new(std::ptr::null_mut()) }; KEPT] } }; CLASSES]
    };
}

/// The sizes that round up to the same number of steps. Like mimalloc, it has four classes to each doubling.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Class {
    step_bits: u32,
    /// One less than their number.
    last_step: usize,
}

impl Class {
    /// None for a block that is not small.
    #[inline]
    pub fn of(layout: Layout) -> Option<Self> {
        ((1..=LARGEST).contains(&layout.size()) && layout.align() <= ALIGN).then(|| Self::of_size(layout.size()))
    }

    #[inline]
    const fn of_size(size: usize) -> Self {
        let step_bits = ((size - 1) | (4 * ALIGN)).ilog2() - 2;
        Self { step_bits, last_step: (size - 1) >> step_bits }
    }

    #[inline]
    pub fn size(self) -> usize {
        (self.last_step + 1) << self.step_bits
    }

    #[inline]
    const fn index(self) -> usize {
        4 * (self.step_bits - ALIGN.ilog2()) as usize + self.last_step
    }

    #[inline]
    pub fn take(self) -> Option<*mut u8> {
        STACKS.with(|stacks| {
            let Stack { height, blocks } = stacks.get(self.index())?;
            let block = blocks.get(height.get().wrapping_sub(1))?;
            height.set(height.get() - 1);
            Some(block.get())
        })
    }

    /// False if there is no room for it.
    #[inline]
    pub fn keep(self, block: *mut u8) -> bool {
        let push = |stacks: &[Stack; CLASSES]| {
            let Stack { height, blocks } = stacks.get(self.index())?;
            blocks.get(height.get())?.set(block);
            height.set(height.get() + 1);
            Some(())
        };
        STACKS.with(push).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_holds_blocks_of_one_size_that_suit_all_who_take_them() {
        let mut sizes = [None; CLASSES];
        for size in 1..=LARGEST {
            let class = Class::of(Layout::from_size_align(size, ALIGN).unwrap()).unwrap();
            assert!((size..=size + ALIGN.max(size / 4)).contains(&class.size()) && class.size().is_multiple_of(ALIGN));
            assert_eq!(*sizes[class.index()].get_or_insert(class.size()), class.size());
        }
        assert!(sizes.iter().flatten().sum::<usize>() * KEPT < 1 << 20);
        assert_eq!(Class::of(Layout::from_size_align(LARGEST + 1, 1).unwrap()), None);
        assert_eq!(Class::of(Layout::from_size_align(64, 2 * ALIGN).unwrap()), None);
    }
}
