//! The steps of one run: choose the binary, wait for the plugin cache, choose where stdout goes, run the child and
//! record its exit code.

mod destination;
mod exit_record;
mod hook;
mod job;
mod plugin_cache;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use tokio::sync::mpsc;

pub use self::exit_record::ExitRecord;
pub use self::job::Job;
pub use self::plugin_cache::Turn;
use crate::caller::{Caller, Notice};
use crate::choice::{Chooser, Purpose, Read};
use crate::process::{self, Destination, Invocation};
use crate::stamp::NAME;

/// Returns the child's exit code.
pub async fn run(job: Job, caller: &impl Caller) -> Result<i32> {
    // The system gives the same error for a missing folder as for a missing program, so the folder is checked first.
    ensure!(
        job.folder.is_dir(),
        "the working folder `{}` does not exist; check that no hook or other run removes it",
        job.folder.display()
    );
    let record = ExitRecord::begin(&job)?;

    let job = Arc::new(job);
    let (program, stdout, turn) = prepare_unless_cancelled(job.clone(), caller).await?;
    let invocation = Invocation {
        program: &program,
        arguments: &job.arguments,
        folder: &job.folder,
        environment: &job.environment.with(turn.as_ref().map(Turn::variable)),
        terminal: job.terminal(),
    };
    let code = process::run(&invocation, stdout, caller).await?;
    record.finish(code)?;
    // The run is not refused beforehand, because it succeeds in a unit that needs no provider from the server.
    ensure!(
        code == 0 || !job.asks_the_provider_cache(),
        "`{}` failed. If the error above says \"423 Locked\", the cause is Terragrunt's provider cache \
         (--provider-cache, TG_PROVIDER_CACHE), which works through no engine. To keep that cache, add --no-engine and \
         set TG_TF_PATH to the engine's link, which `{NAME} link DIR` makes. To keep the engine, turn that cache off \
         and set TF_PLUGIN_CACHE_DIR",
        job.subcommand()
    );
    Ok(code)
}

/// The program, the destination of its stdout, and its turn at the plugin cache.
type Prepared = (PathBuf, Destination, Option<Turn>);

/// Prepares on another thread, because a download or a lock may take long, and Terragrunt must be answered meanwhile.
async fn prepare_unless_cancelled(job: Arc<Job>, caller: &impl Caller) -> Result<Prepared> {
    let (sender, mut notices) = mpsc::unbounded_channel();
    let prepared = tokio::task::spawn_blocking(move || prepare(&job, &|notice| drop(sender.send(notice))));
    let relayed = async {
        while let Some(notice) = notices.recv().await {
            caller.notify(notice).await;
        }
        prepared.await?
    };
    tokio::select! {
        biased;
        () = caller.cancelled() => bail!("nothing was run, because Terragrunt cancelled the call"),
        prepared = relayed => prepared,
    }
}

fn prepare(job: &Job, notify: &dyn Fn(Notice)) -> Result<Prepared> {
    let Job { settings, command, folder, environment, .. } = job;
    let progress = &|line: String| match line.strip_prefix("warning: ") {
        Some(warning) => notify(Notice::Warning(warning.to_owned())),
        None => notify(Notice::Info(line)),
    };
    let terragrunt = &job.command_line.variables;
    let chooser = Chooser {
        settings,
        command,
        is_engine: true,
        folder,
        environment,
        terragrunt,
        progress,
        purpose: Purpose::Run,
        read: Read::default(),
    };
    let choice = chooser.choose()?;
    let stdout = destination::choose(job, &choice.program, notify)?;
    let turn = Turn::wait_for(&choice, &job.arguments, folder, environment, progress)?;
    Ok((choice.program, stdout, turn))
}
