//! Writing pieces in order that threads finish in any order.

use std::collections::BTreeMap;
use std::io::{self, Write};

use parking_lot::Mutex;

/// No thread waits for its turn: it leaves an early piece here, for the one that finishes the piece before it.
pub(super) struct InOrder<'a, W: ?Sized> {
    queue: Mutex<Queue>,
    out: Mutex<(&'a mut W, io::Result<()>)>,
}

#[derive(Default)]
struct Queue {
    /// The piece that is being written, or is the next to be.
    next: usize,
    early: BTreeMap<usize, Vec<u8>>,
    spare: Vec<Vec<u8>>,
}

impl<'a, W: Write + ?Sized> InOrder<'a, W> {
    pub fn new(out: &'a mut W) -> Self {
        Self { queue: Mutex::default(), out: Mutex::new((out, Ok(()))) }
    }

    /// Takes the piece with this number, and gives an empty buffer for another. Pieces are numbered from zero.
    pub fn put(&self, number: usize, piece: Vec<u8>) -> Vec<u8> {
        /// Past this, an output slower than the threads holds them up, so that it is not all kept in memory.
        const MOST_EARLY: usize = 64;
        let mut queue = self.queue.lock();
        queue.early.insert(number, piece);
        while let Some(mut piece) = queue.take_next() {
            drop(queue);
            let (out, result) = &mut *self.out.lock();
            if result.is_ok() {
                *result = out.write_all(&piece);
            }
            piece.clear();
            queue = self.queue.lock();
            queue.next += 1;
            queue.spare.push(piece);
        }
        let (spare, is_crowded) = (queue.spare.pop().unwrap_or_default(), queue.early.len() > MOST_EARLY);
        drop(queue);
        if is_crowded {
            drop(self.out.lock());
        }
        spare
    }

    /// The first error in writing, after which nothing more was written.
    pub fn finish(self) -> io::Result<()> {
        self.out.into_inner().1
    }
}

impl Queue {
    fn take_next(&mut self) -> Option<Vec<u8>> {
        self.early.remove(&self.next)
    }
}

#[test]
fn pieces_come_out_in_order_until_one_fails() {
    let mut room = [0; 5];
    let mut rest = &mut room[..];
    let out = InOrder::new(&mut rest);
    for (number, text) in [(2, "cd"), (1, "b"), (4, "g"), (0, "a"), (3, "ef")] {
        assert!(out.put(number, text.into()).is_empty());
    }
    assert_eq!(out.finish().unwrap_err().kind(), io::ErrorKind::WriteZero);
    assert_eq!(&room, b"abcde");
}
