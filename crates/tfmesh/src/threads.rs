//! Work on many things at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{iter, panic, thread};

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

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
    let next = AtomicUsize::new(0);
    let take_one = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(items.get(index)?)))
    };
    let take_all = || Vec::from_iter(iter::from_fn(take_one));
    let mut results: Vec<(usize, R)> = thread::scope(|scope| {
        let mut others = Vec::new();
        while others.len() + 1 < threads.min(items.len()) && next.load(Ordering::Relaxed) < items.len() {
            let starter = thread::current();
            others.push(scope.spawn(move || {
                let results = take_all();
                starter.unpark();
                results
            }));
            thread::park_timeout(pause);
        }
        // This thread works too. If it only waited, the system might leave its core idle.
        let mut results = take_all();
        for other in others {
            results.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        results
    });
    // A stable sort, because it merges the threads' sorted runs in one pass.
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
