//! The state that the calls of one unit share: the runs in progress, and whether the engine is shutting down.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::{RwLock, RwLockReadGuard, SetOnce};

use crate::caller::Stream;

const LATE_OUTPUT_LIMIT: usize = 256 * 1024;

#[derive(Default)]
pub struct Session {
    /// Each run holds a read lock, so the write lock is free once all have ended.
    runs: RwLock<()>,
    stopping: SetOnce<()>,
    closed: SetOnce<()>,
    late_output: Mutex<LateOutput>,
}

/// What a child printed after its Run was cancelled. Past the limit, the oldest output is dropped, because the newest
/// output says whether the state was saved.
#[derive(Default)]
struct LateOutput {
    pieces: VecDeque<(Stream, String)>,
    bytes: usize,
}

impl Session {
    /// The engine doesn't exit while the returned guard lives. Returns `None` once `stop_runs` has been called.
    pub fn begin_run(&self) -> Option<RwLockReadGuard<'_, ()>> {
        self.runs.try_read().ok().filter(|_| !self.stopping.initialized())
    }

    /// Cancels every run and waits for them all, however long that takes.
    pub async fn stop_runs(&self) {
        let _ = self.stopping.set(());
        drop(self.runs.write().await);
    }

    pub async fn stopping(&self) {
        self.stopping.wait().await;
    }

    /// Lets the plugin exit.
    pub fn close(&self) {
        let _ = self.closed.set(());
    }

    pub fn is_closed(&self) -> bool {
        self.closed.initialized()
    }

    pub async fn closed(&self) {
        self.closed.wait().await;
    }

    pub fn keep_late_output(&self, stream: Stream, text: String) {
        let mut late = self.late_output();
        late.bytes += text.len();
        late.pieces.push_back((stream, text));
        while late.bytes > LATE_OUTPUT_LIMIT
            && let Some((_, oldest)) = late.pieces.pop_front()
        {
            late.bytes -= oldest.len();
        }
    }

    pub fn take_late_output(&self) -> VecDeque<(Stream, String)> {
        mem::take(&mut *self.late_output()).pieces
    }

    fn late_output(&self) -> MutexGuard<'_, LateOutput> {
        self.late_output.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_output_loses_its_oldest_part_first() {
        let session = Session::default();
        for text in ["x".repeat(LATE_OUTPUT_LIMIT), "state ".to_owned(), "saved".to_owned()] {
            session.keep_late_output(Stream::Stdout, text);
        }
        let kept: String = session.take_late_output().into_iter().map(|(_, text)| text).collect();
        assert_eq!(kept, "state saved");
    }

    #[tokio::test]
    async fn no_run_begins_after_the_others_were_stopped() {
        let session = Session::default();
        assert!(session.begin_run().is_some());
        session.stop_runs().await;
        assert!(session.begin_run().is_none());
    }
}
