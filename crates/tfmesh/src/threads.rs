//! Work on many things at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, panic, thread};

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The results, in the items' order.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_one = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(items.get(index)?)))
    };
    let mut results: Vec<(usize, R)> = thread::scope(|scope| {
        let start = |_| scope.spawn(|| iter::from_fn(take_one).collect::<Vec<_>>());
        let workers: Vec<_> = (0..threads.min(items.len())).map(start).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect()
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
