//! Locking.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning, so that one failed assertion does not hide behind the panics that would follow it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
