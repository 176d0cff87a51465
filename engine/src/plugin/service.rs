//! The calls Init, Run and Shutdown. A failure is sent as an exit result, because Terragrunt ignores gRPC errors.

use std::collections::HashMap;
use std::env;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::replies::{Replies, ReplyStream};
use super::session::Session;
use super::wire::{MetaValue, RunRequest, SessionRequest};
use crate::caller::{Caller, Notice, Stream};
use crate::process::{self, Parent};
use crate::run::{self, Job};
use crate::settings::{self, Settings};
use crate::stamp::NAME;

pub struct Service {
    session: Arc<Session>,
    terragrunt: Arc<Parent>,
}

impl Service {
    pub fn new(session: Arc<Session>, terragrunt: Arc<Parent>) -> Self {
        Self { session, terragrunt }
    }

    pub fn init(&self, request: SessionRequest) -> ReplyStream {
        let (replies, stream) = Replies::open();
        let SessionRequest { meta, env_vars, .. } = request;
        tokio::spawn(async move {
            for warning in settings::unknown_keys(meta.keys()) {
                replies.notify(Notice::Warning(warning)).await;
            }
            // Bad settings fail here already, because under -detailed-exitcode Terragrunt ignores a failure of Run.
            let checked = Settings::from_meta(json_texts(&meta), &env_vars.into()).map(|_| 0);
            replies.finish(checked).await;
        });
        stream
    }

    pub fn run(&self, request: RunRequest) -> ReplyStream {
        let (replies, stream) = Replies::open();
        let call = RunCall { replies, session: self.session.clone(), terragrunt: self.terragrunt.clone() };
        // The run gets its own task, so that it can wait for the child even after Terragrunt has cancelled the call.
        tokio::spawn(async move {
            let outcome = call.execute(request).await;
            call.replies.finish(outcome).await;
        });
        stream
    }

    pub fn shutdown(&self, _: SessionRequest) -> ReplyStream {
        let (replies, stream) = Replies::open();
        let (session, terragrunt) = (self.session.clone(), self.terragrunt.clone());
        tokio::spawn(async move {
            session.stop_runs().await;
            for (stream, text) in session.take_late_output() {
                let _ = replies.output(stream, text).await;
            }
            // As soon as this stream ends, Terragrunt checks whether the engine has exited. So the guardian exits
            // first.
            terragrunt.release();
            replies.finish(Ok(0)).await;
            session.close();
        });
        stream
    }
}

struct RunCall {
    replies: Replies,
    session: Arc<Session>,
    terragrunt: Arc<Parent>,
}

impl RunCall {
    async fn execute(&self, request: RunRequest) -> Result<i32> {
        self.replies.presume_failure().await;
        let _running = self.session.begin_run().context("nothing was run, because the engine is shutting down")?;
        let environment = request.env_vars.into();
        let job = Job {
            settings: Settings::from_meta(json_texts(&request.meta), &environment)?,
            command: request.command,
            arguments: request.args,
            folder: request.working_dir.into(),
            environment,
            is_interactive: request.allocate_pseudo_tty,
        };
        run::run(job, self).await
    }
}

impl Caller for RunCall {
    async fn output(&self, stream: Stream, text: String) {
        if let Err(text) = self.replies.output(stream, text).await {
            self.session.keep_late_output(stream, text);
        }
    }

    async fn notify(&self, notice: Notice) {
        self.replies.notify(notice).await;
    }

    async fn warn_loudly(&self, warning: String) {
        // Terragrunt sets this under --log-disable, where it shows nothing that an engine sends.
        if env::var_os("TG_ENGINE_LOG_LEVEL").is_some_and(|level| level == "off") {
            process::tell_user(&self.terragrunt, &format!("{NAME}: warning: {warning}\n"));
        }
        self.notify(Notice::Warning(warning)).await;
    }

    async fn cancelled(&self) {
        tokio::select! {
            () = self.replies.cancelled() => {}
            () = self.session.stopping() => {}
        }
    }
}

fn json_texts(meta: &HashMap<String, MetaValue>) -> impl Iterator<Item = (&str, &str)> {
    meta.iter().map(|(key, any)| (key.as_str(), any.value.as_ref().map_or("", |value| value.json.as_str())))
}
