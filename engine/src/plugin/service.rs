//! The calls Init, Run and Shutdown. A failure is sent as an exit result, because Terragrunt ignores gRPC errors.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::lost_code::LostCode;
use super::replies::{Replies, ReplyStream};
use super::session::Session;
use super::wire::{MetaValue, RunRequest, SessionRequest};
use crate::caller::{Caller, Notice, Stream};
use crate::command_line::CommandLine;
use crate::environment::Environment;
use crate::process::{self, Parent, Roster};
use crate::run::{self, ExitRecord, Job};
use crate::settings::Settings;
use crate::stamp::NAME;
use crate::unit;

pub struct Service {
    session: Arc<Session>,
    parent: Arc<Parent>,
    /// The engine's private temporary folder.
    folder: PathBuf,
    command_line: OnceLock<Arc<CommandLine>>,
    lost_code: LostCode,
}

impl Service {
    pub fn new(session: Arc<Session>, parent: Arc<Parent>, folder: &Path) -> Self {
        Self { session, parent, folder: folder.into(), command_line: OnceLock::new(), lost_code: LostCode::default() }
    }

    /// Bad settings fail each Run instead. Under -detailed-exitcode Terragrunt ignores both failures, and only Run shows
    /// that flag.
    pub fn init(&self, _: SessionRequest) -> ReplyStream {
        let (replies, stream) = Replies::open();
        tokio::spawn(replies.finish(Ok(0)));
        stream
    }

    pub fn run(self: Arc<Self>, request: RunRequest) -> ReplyStream {
        let (replies, stream) = Replies::open();
        let call = RunCall { replies, service: self };
        // The run gets its own task, so that it can wait for the child even after Terragrunt has cancelled the call.
        tokio::spawn(async move {
            let outcome = call.execute(request).await;
            if let Err(error) = &outcome
                && call.service.command_line().hides_its_log()
            {
                process::tell_user(&call.service.parent.terragrunt(), &format!("{NAME}: {error:#}\n"));
            }
            call.replies.finish(outcome).await;
        });
        stream
    }

    pub fn shutdown(self: Arc<Self>, _: SessionRequest) -> ReplyStream {
        let (replies, stream) = Replies::open();
        tokio::spawn(async move {
            self.session.stop_runs().await;
            for (stream, text) in self.session.take_late_output() {
                let _ = replies.output(stream, text).await;
            }
            self.settle(Some(replies.clone())).await;
            // As soon as this stream ends, Terragrunt checks whether the engine has exited. So the guardian exits
            // first.
            self.parent.release();
            replies.finish(Ok(0)).await;
            self.session.close();
        });
        stream
    }

    /// Newer versions of Terragrunt give up on a slow Shutdown and kill the guardian, but would still exit 0 later.
    pub async fn settle_without_shutdown(&self) {
        self.settle(None).await;
    }

    async fn settle(&self, replies: Option<Replies>) {
        let terragrunt = self.parent.terragrunt();
        let tell = move |text: String| {
            if !replies.as_ref().is_some_and(|replies| replies.blocking_stderr(text.clone())) {
                process::tell_user(&terragrunt, &text);
            }
        };
        self.lost_code.settle(self.parent.terragrunt(), self.roster(), tell).await;
    }

    fn roster(&self) -> Roster {
        Roster::new(&self.folder, self.parent.terragrunt().id())
    }

    fn command_line(&self) -> &Arc<CommandLine> {
        // The engine inherits Terragrunt's own variables.
        let read = || CommandLine::new(self.parent.terragrunt().arguments(), &Environment::current());
        self.command_line.get_or_init(|| Arc::new(read()))
    }
}

struct RunCall {
    replies: Replies,
    service: Arc<Service>,
}

impl RunCall {
    async fn execute(&self, request: RunRequest) -> Result<i32> {
        let Service { session, parent, lost_code, .. } = &*self.service;
        self.replies.presume_failure().await;
        let _running = session.begin_run().context("nothing was run, because the engine is shutting down")?;
        let roster = self.service.roster();
        // Without the lock, another engine may end Terragrunt during this run, which then gets its one interrupt.
        let _listed = roster.begin_run().ok();

        let environment = request.env_vars.into();
        let (settings, refusal) = match Settings::from_meta(json_texts(&request.meta), &environment) {
            Ok(settings) => (settings, None),
            Err(refusal) => (Settings::for_a_refusal(json_texts(&request.meta), &environment), Some(refusal)),
        };
        let job = Job {
            settings,
            command: request.command,
            arguments: request.args,
            folder: request.working_dir.into(),
            environment,
            is_interactive: request.allocate_pseudo_tty,
            terragrunt: parent.terragrunt(),
            command_line: self.service.command_line().clone(),
        };
        let at_stake = job.loses_its_exit_code().then(|| unit::name(&job.folder));
        at_stake.iter().for_each(|unit| lost_code.begin(&roster, unit));
        let outcome = match refusal {
            Some(refusal) => ExitRecord::begin(&job).and(Err(refusal)),
            None => run::run(job, self).await,
        };
        at_stake.iter().for_each(|unit| lost_code.finish(&roster, unit, &outcome));
        outcome
    }
}

impl Caller for RunCall {
    async fn output(&self, stream: Stream, text: String) {
        if let Err(text) = self.replies.output(stream, text).await {
            self.service.session.keep_late_output(stream, text);
        }
    }

    async fn notify(&self, notice: Notice) {
        self.replies.notify(notice).await;
    }

    async fn cancelled(&self) {
        tokio::select! {
            () = self.replies.cancelled() => {}
            () = self.service.session.stopping() => {}
        }
    }
}

fn json_texts(meta: &HashMap<String, MetaValue>) -> impl Iterator<Item = (&str, &str)> {
    meta.iter().map(|(key, any)| (key.as_str(), any.value.as_ref().map_or("", |value| value.json.as_str())))
}
