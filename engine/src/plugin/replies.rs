//! The stream that answers one call.

use anyhow::Result;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::wire::{ExitResult, Kind, Level, Log, Reply, Text};
use crate::caller::{Notice, Stream};
use crate::stamp::NAME;

const FAILURE: i32 = 1;

/// How many replies may wait for a slow reader before the child has to.
const CAPACITY: usize = 4;

pub type ReplyStream = ReceiverStream<Result<Reply, Status>>;

#[derive(Clone)]
pub struct Replies(mpsc::Sender<Result<Reply, Status>>);

impl Replies {
    pub fn open() -> (Self, ReplyStream) {
        let (sender, receiver) = mpsc::channel(CAPACITY);
        (Self(sender), ReceiverStream::new(receiver))
    }

    /// Makes a run count as failed until `finish` says otherwise.
    ///
    /// To Terragrunt, a stream that breaks off without an exit result is a success, and a Run's last result
    /// counts. Init and Shutdown can't use this: they fail at their first result that isn't 0.
    pub async fn presume_failure(&self) {
        self.exit(FAILURE).await;
        // Lets the connection take the result and write it before anything can bring this process down.
        drop(self.0.reserve_many(CAPACITY).await);
        tokio::task::yield_now().await;
    }

    /// Gives the text back if Terragrunt no longer listens.
    pub async fn output(&self, stream: Stream, content: String) -> Result<(), String> {
        let Ok(slot) = self.0.reserve().await else { return Err(content) };
        let kind = match stream {
            Stream::Stdout => Kind::Stdout(Text { content }),
            Stream::Stderr => Kind::Stderr(Text { content }),
        };
        slot.send(Ok(Reply { kind: Some(kind) }));
        Ok(())
    }

    /// For a thread outside the event loop. Returns false if Terragrunt no longer listens.
    pub fn blocking_stderr(&self, content: String) -> bool {
        self.0.blocking_send(Ok(Reply { kind: Some(Kind::Stderr(Text { content })) })).is_ok()
    }

    pub async fn notify(&self, notice: Notice) {
        let (level, content) = match notice {
            Notice::Info(content) => (Level::Info, content),
            Notice::Warning(content) => (Level::Warn, content),
        };
        self.send(Kind::Log(Log { level: level.into(), content })).await;
    }

    /// Ends the stream with an exit code, or with an error and a failure.
    pub async fn finish(self, outcome: Result<i32>) {
        match outcome {
            Ok(code) => self.exit(code).await,
            Err(error) => {
                // On stderr rather than as a log, since that is what Terragrunt quotes in its own error.
                let _ = self.output(Stream::Stderr, format!("{NAME}: {error:#}\n")).await;
                self.exit(FAILURE).await;
            }
        }
    }

    /// Resolves when Terragrunt has cancelled the call or is gone.
    pub async fn cancelled(&self) {
        self.0.closed().await;
    }

    async fn exit(&self, code: i32) {
        self.send(Kind::ExitResult(ExitResult { code })).await;
    }

    async fn send(&self, kind: Kind) {
        // A cancelled call has nobody left to tell.
        let _ = self.0.send(Ok(Reply { kind: Some(kind) })).await;
    }
}
