//! Answers that are worked out once, and shared between threads.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.locked().get(key).cloned()
    }

    /// If another thread was first, its value stays and is returned. So every caller gets the same value.
    pub fn keep(&self, key: K, value: V) -> V {
        self.locked().entry(key).or_insert(value).clone()
    }

    /// `work` runs without the lock, so it may ask this memo for other keys.
    pub fn get_or(&self, key: K, work: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| self.keep(key, work()))
    }

    fn locked(&self) -> MutexGuard<'_, HashMap<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
