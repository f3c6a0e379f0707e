//! Append-only storage that many threads extend at once.
//!
//! Indices depend on scheduling, so nothing may be ordered by them.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry::{Occupied, Vacant};
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use crate::{map_tasks, share_jobs};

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

fn shard_of(hash: u32) -> usize {
    (hash >> 27) as usize % SHARDS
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
        &self.shards[shard_of(hash)].0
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

    /// Spares the tables their growth, where about this many more items are to come.
    pub fn expect(&self, count: usize) {
        self.shards.iter().for_each(|shard| shard.0.lock().reserve(count / SHARDS, |entry| spread(entry.hash)));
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

impl<T: Hash + Eq + Sync + Send> Interner<T> {
    /// Makes findable the settled items from `start` on that `is_wanted` picks. Of equal items only the first is: the
    /// others are returned, each with that one. One shard is filled at a time, so its table stays in one core's cache.
    pub fn register_from(&self, start: usize, is_wanted: impl Fn(&T) -> bool + Sync + Send) -> Vec<(u32, u32)> {
        const RUN: usize = 4096;
        let runs = self.items.settled[start..].chunks(RUN).zip((start as u32..).step_by(RUN)).collect();
        let runs = map_tasks(runs, |(run, first): (&[T], u32)| {
            let mut by_shard: [Vec<Entry>; SHARDS] = Default::default();
            for (item, index) in run.iter().zip(first..).filter(|(item, _)| is_wanted(item)) {
                let hash = hash_of(item);
                by_shard[shard_of(hash)].push(Entry { hash, index });
            }
            by_shard
        });
        let fill = |mut repeats: Vec<_>, shard: usize| {
            let mut table = self.shards[shard].0.lock();
            table.reserve(runs.iter().map(|run| run[shard].len()).sum(), |entry| spread(entry.hash));
            for &new in runs.iter().flat_map(|run| &run[shard]) {
                let is_equal = |old: &Entry| old.hash == new.hash && self.get(old.index) == self.get(new.index);
                match table.entry(spread(new.hash), is_equal, |entry| spread(entry.hash)) {
                    Vacant(place) => _ = place.insert(new),
                    Occupied(old) => repeats.push((new.index, old.get().index)),
                }
            }
            repeats
        };
        share_jobs(SHARDS, runs.len() > 2, |shards| shards.fold(Vec::new(), fill)).concat()
    }
}

impl<T: Hash + Eq + Clone> Interner<Box<[T]>> {
    pub fn intern_slice(&self, slice: &[T]) -> u32 {
        self.find_or(hash_of(slice), slice, |item, key| **item == **key, |key| self.items.push(key.into()))
    }
}
