//! A map for the few keys of a typical expression, which still scales to millions.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::hash::Hash;

const INLINE: usize = 12;

/// The first entries are searched in a list, which needs no allocation and no hashing.
pub(super) struct Table<K> {
    first: SmallVec<[(K, u32); INLINE]>,
    rest: FxHashMap<K, u32>,
}

impl<K> Default for Table<K> {
    fn default() -> Self {
        Self { first: SmallVec::new(), rest: FxHashMap::default() }
    }
}

impl<K: Copy + Eq + Hash> Table<K> {
    #[inline(always)]
    pub fn get(&self, key: &K) -> Option<u32> {
        let listed = self.first.iter().find(|entry| entry.0 == *key);
        listed
            .map(|entry| entry.1)
            .or_else(|| if self.rest.is_empty() { None } else { self.spilled(key) })
    }

    #[cold]
    fn spilled(&self, key: &K) -> Option<u32> {
        self.rest.get(key).copied()
    }

    /// `key` must be new.
    #[inline(always)]
    pub fn insert(&mut self, key: K, value: u32) {
        if self.first.len() < INLINE {
            self.first.push((key, value));
        } else {
            self.spill(key, value);
        }
    }

    #[cold]
    fn spill(&mut self, key: K, value: u32) {
        self.rest.insert(key, value);
    }

    #[inline(always)]
    pub fn get_or_insert(&mut self, key: K, value: u32) -> u32 {
        self.get(&key).unwrap_or_else(|| {
            self.insert(key, value);
            value
        })
    }
}
