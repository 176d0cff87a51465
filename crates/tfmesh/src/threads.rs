//! Work that waits for the network, on more threads than there are cores. Rayon does the work that needs a core.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{iter, thread};

/// Returns the results in the items' order.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    side_by_side_gradually(items, threads, Duration::ZERO, work)
}

/// The same, but waits for `pause` after it starts each thread, and starts no more once every item is taken.
pub fn side_by_side_gradually<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    pause: Duration,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let (next, slots) = (AtomicUsize::new(0), Vec::from_iter(items.iter().map(|_| Mutex::new(None))));
    let take_all = || {
        let indices = iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for index in indices.take_while(|index| *index < items.len()) {
            let result = work(&items[index]);
            *slots[index].lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
        }
    };
    thread::scope(|scope| {
        for _ in (1..threads.min(items.len())).take_while(|_| next.load(Ordering::Relaxed) < items.len()) {
            let starter = thread::current();
            scope.spawn(move || {
                take_all();
                starter.unpark();
            });
            thread::park_timeout(pause);
        }
        take_all();
    });
    // Every slot is filled, because the scope panics if any of its threads has.
    slots.into_iter().filter_map(|slot| slot.into_inner().unwrap_or_else(PoisonError::into_inner)).collect()
}
