//! Keeps each answer for the run, also a failure.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Result, anyhow};

use crate::output::redacted;

/// Computes each answer once, however many threads ask for it at the same time.
pub struct Memo<K, V>(Mutex<HashMap<K, Answer<V>>>);
type Answer<V> = Arc<OnceLock<Result<V, String>>>;

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, work: impl FnOnce() -> Result<V>) -> Result<V> {
        let answer = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let answer = answer.get_or_init(|| work().map_err(|error| redacted(&format!("{error:#}"))));
        answer.clone().map_err(|cause| anyhow!(cause))
    }
}
