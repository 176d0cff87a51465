//! The stream that answers one call.
//!
//! To Terragrunt, a stream that breaks off without an exit result is a success, and of several results the last
//! counts. So every stream opens with a failure, and only `finish` can replace it.

use anyhow::Result;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::wire::reply::Kind;
use super::wire::{ExitResult, Reply, Text};
use crate::NAME;
use crate::process::Stream;

const FAILURE: i32 = 1;

/// How many replies may wait for a slow reader before the child has to.
const CAPACITY: usize = 4;

pub type ReplyStream = ReceiverStream<Result<Reply, Status>>;

pub struct Replies(mpsc::Sender<Result<Reply, Status>>);

impl Replies {
    pub async fn open() -> (Self, ReplyStream) {
        let (sender, receiver) = mpsc::channel(CAPACITY);
        let replies = Self(sender);
        replies.exit(FAILURE).await;
        (replies, ReceiverStream::new(receiver))
    }

    /// Waits until the connection has taken every reply and had its turn to write them.
    pub async fn flush(&self) {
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

    /// Ends the stream with an exit code, or with the reason why there is none.
    pub async fn finish(self, outcome: Result<i32>) {
        match outcome {
            Ok(code) => self.exit(code).await,
            // On stderr rather than as a log, since that is what Terragrunt quotes in its own error.
            Err(error) => drop(self.output(Stream::Stderr, format!("{NAME}: {error:#}\n")).await),
        }
    }

    /// Resolves when Terragrunt has cancelled the call or is gone.
    pub async fn cancelled(&self) {
        self.0.closed().await;
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.is_closed()
    }

    async fn exit(&self, code: i32) {
        // A cancelled call has nobody left to tell.
        let _ = self.0.send(Ok(Reply { kind: Some(Kind::ExitResult(ExitResult { code })) })).await;
    }
}
