//! Append-only storage that many threads extend at once.
//!
//! Indices depend on scheduling, so nothing may be ordered by them.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

/// A list that grows through a shared reference.
pub(crate) struct Arena<T> {
    /// Items that were present at the last exclusive access. They are the cheaper ones to reach.
    pub settled: Vec<T>,
    /// The index of the first fresh item.
    base: usize,
    fresh: boxcar::Vec<T>,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { settled: Vec::new(), base: 0, fresh: boxcar::Vec::new() }
    }
}

impl<T> Arena<T> {
    pub fn push(&self, item: T) -> u32 {
        (self.base + self.fresh.push(item)) as u32
    }

    /// For an item that holds its own index.
    pub fn push_with(&self, make: impl FnOnce(u32) -> T) -> u32 {
        (self.base + self.fresh.push_with(|index| make((self.base + index) as u32))) as u32
    }

    pub fn len(&self) -> usize {
        self.base + self.fresh.count()
    }

    #[inline]
    pub fn get(&self, index: u32) -> &T {
        let index = index as usize;
        self.settled.get(index).unwrap_or_else(|| &self.fresh[index - self.base])
    }

    /// All items, at unchanged indices.
    pub fn settle(&mut self) -> &mut [T] {
        if !self.fresh.is_empty() {
            self.settled.extend(std::mem::take(&mut self.fresh));
            self.base = self.settled.len();
        }
        &mut self.settled
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        self.settle();
        self.settled.extend(items);
        self.base = self.settled.len();
    }

    /// Leaves `count` indices of an empty arena unused, for the items that [`Arena::fill_reserved`] brings later.
    pub fn reserve(&mut self, count: usize) {
        assert_eq!(self.len(), 0, "indices are reserved before any is taken");
        self.base = count;
    }

    pub fn fill_reserved(&mut self, items: Vec<T>) {
        assert!(self.settled.is_empty() && items.len() == self.base, "one item for each reserved index");
        self.settled = items;
    }
}

const SHARDS: usize = 32;

/// Aligned so that threads in different shards do not contend for a cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<HashTable<Entry>>);

/// Keeping the hash lets a table grow without touching the items.
#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    index: u32,
}

pub(crate) fn hash_of(key: &(impl Hash + ?Sized)) -> u32 {
    let hash = FxBuildHasher.hash_one(key);
    (hash ^ (hash >> 32)) as u32
}

fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(20)
}

/// An arena in which equal items share one index.
pub(crate) struct Interner<T> {
    pub items: Arena<T>,
    shards: Box<[Shard; SHARDS]>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: Arena::default(), shards: Box::default() }
    }
}

impl<T> Interner<T> {
    #[inline]
    pub fn get(&self, index: u32) -> &T {
        self.items.get(index)
    }

    fn shard(&self, hash: u32) -> &Mutex<HashTable<Entry>> {
        &self.shards[(hash >> 27) as usize % SHARDS].0
    }

    pub fn find(&self, hash: u32, is_equal: impl Fn(&T) -> bool) -> Option<u32> {
        let table = self.shard(hash).lock();
        table.find(spread(hash), |entry| entry.hash == hash && is_equal(self.get(entry.index))).map(|entry| entry.index)
    }

    /// The index of the item that equals `key`; where there is none, `store` turns the key into an index.
    #[inline]
    pub fn find_or<K>(
        &self,
        hash: u32,
        key: K,
        is_equal: impl Fn(&T, &K) -> bool,
        store: impl FnOnce(K) -> u32,
    ) -> u32 {
        let mut table = self.shard(hash).lock();
        let known = table.find(spread(hash), |entry| entry.hash == hash && is_equal(self.get(entry.index), &key));
        if let Some(entry) = known {
            return entry.index;
        }
        let index = store(key);
        table.insert_unique(spread(hash), Entry { hash, index }, |entry| spread(entry.hash));
        index
    }

    /// Makes every item unfindable, for use before items are rewritten.
    pub fn forget_all(&mut self) {
        self.shards.iter_mut().for_each(|shard| shard.0.get_mut().clear());
    }
}

impl<T: Hash + Eq> Interner<T> {
    pub fn intern(&self, item: T) -> u32 {
        self.find_or(hash_of(&item), item, T::eq, |item| self.items.push(item))
    }
}

impl<T: Hash + Eq + Clone> Interner<Box<[T]>> {
    pub fn intern_slice(&self, slice: &[T]) -> u32 {
        self.find_or(hash_of(slice), slice, |item, key| **item == **key, |key| self.items.push(key.into()))
    }
}
