//! Init, Run and Shutdown. None returns a gRPC error, because Terragrunt ignores those.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tonic::{Request, Response, Status};

use super::replies::{Replies, ReplyStream};
use super::session::Session;
use super::wire::engine_server::Engine;
use super::wire::{RunRequest, SessionRequest};
use crate::binary;
use crate::process::{self, Caller, Invocation, Stream};

type Answer = Result<Response<ReplyStream>, Status>;

pub struct Service {
    session: Arc<Session>,
}

impl Service {
    pub fn new(session: Arc<Session>) -> Self {
        Self { session }
    }
}

#[tonic::async_trait]
impl Engine for Service {
    type InitStream = ReplyStream;
    type RunStream = ReplyStream;
    type ShutdownStream = ReplyStream;

    async fn init(&self, _: Request<SessionRequest>) -> Answer {
        let (replies, stream) = Replies::open();
        tokio::spawn(replies.finish(Ok(0)));
        Ok(Response::new(stream))
    }

    async fn run(&self, request: Request<RunRequest>) -> Answer {
        let (replies, stream) = Replies::open();
        let call = RunCall { replies, session: self.session.clone() };
        // A task of its own, so that it outlives a cancelled call and sees the child out.
        tokio::spawn(async move {
            let outcome = call.execute(request.into_inner()).await;
            call.replies.finish(outcome).await;
        });
        Ok(Response::new(stream))
    }

    async fn shutdown(&self, _: Request<SessionRequest>) -> Answer {
        let (replies, stream) = Replies::open();
        let session = self.session.clone();
        tokio::spawn(async move {
            session.stop_runs().await;
            for (stream, text) in session.take_late_output() {
                let _ = replies.output(stream, text).await;
            }
            replies.finish(Ok(0)).await;
            session.close();
        });
        Ok(Response::new(stream))
    }
}

struct RunCall {
    replies: Replies,
    session: Arc<Session>,
}

impl RunCall {
    async fn execute(&self, request: RunRequest) -> Result<i32> {
        self.replies.presume_failure().await;
        let _running = self.session.begin_run().context("nothing was run, as the engine is shutting down")?;
        let folder = process::existing_folder(&request.working_dir)?;
        let environment = request.env_vars.into();
        let program = binary::choose(&request.command, &environment, &folder)?;
        ensure!(!self.replies.is_cancelled(), "nothing was run, as Terragrunt cancelled the call");
        process::run(&Invocation { program, arguments: request.args, folder, environment }, self).await
    }
}

impl Caller for RunCall {
    async fn output(&self, stream: Stream, text: String) {
        if let Err(text) = self.replies.output(stream, text).await {
            self.session.keep_late_output(stream, text);
        }
    }

    async fn cancelled(&self) {
        tokio::select! {
            () = self.replies.cancelled() => {}
            () = self.session.stopping() => {}
        }
    }
}
