//! Work that waits for the network. It gets a pool of its own, whose size does not depend on the number of cores.

use std::{panic, thread};

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

/// Returns the results in the items' order. One thread does all the work if the system refuses to start more.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let pool = (items.len() > 1).then(|| ThreadPoolBuilder::new().num_threads(threads.min(items.len())).build());
    let Some(Ok(pool)) = pool else { return items.iter().map(work).collect() };
    let run = || pool.install(|| items.par_iter().with_max_len(1).map(&work).collect());
    // A pool's thread that waits in `install` starts further items of its own pool. Such an item could wait for a
    // download that the same thread has begun, and never end. So a plain thread does the waiting.
    thread::scope(|scope| scope.spawn(run).join()).unwrap_or_else(|cause| panic::resume_unwind(cause))
}

#[cfg(test)]
mod tests {
    use std::sync::OnceLock;

    use super::*;

    #[test]
    fn items_may_wait_for_one_result_that_needs_threads_itself() {
        let items = Vec::from_iter(0..100);
        let sum = OnceLock::new();
        let add_up = || side_by_side(&items, 4, |item| *item).iter().sum::<i32>();
        assert_eq!(side_by_side(&items, 4, |item| item + sum.get_or_init(add_up)), Vec::from_iter(4950..5050));
    }
}
