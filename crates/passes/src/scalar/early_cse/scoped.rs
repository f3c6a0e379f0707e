//! A map whose entries are taken back, latest first, as a walk of the dominator tree leaves a subtree.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub struct Scoped<K, V> {
    map: FxHashMap<K, V>,
    /// Each key that was set, with what it held before.
    log: Vec<(K, Option<V>)>,
}

impl<K, V> Default for Scoped<K, V> {
    fn default() -> Self {
        Self { map: FxHashMap::default(), log: Vec::new() }
    }
}

impl<K: Clone + Eq + Hash, V: Copy> Scoped<K, V> {
    pub fn get(&self, key: &K) -> Option<V> {
        self.map.get(key).copied()
    }

    pub fn set(&mut self, key: K, value: V) {
        let before = self.map.insert(key.clone(), value);
        self.log.push((key, before));
    }

    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn rewind(&mut self, mark: usize) {
        // Clearing takes time for the table's capacity, which a larger function may have left.
        if mark == 0 && self.map.capacity() < 64 * self.log.len() {
            self.map.clear();
            self.log.clear();
        }
        for (key, before) in self.log.drain(mark..).rev() {
            match before {
                Some(value) => self.map.insert(key, value),
                None => self.map.remove(&key),
            };
        }
    }
}
