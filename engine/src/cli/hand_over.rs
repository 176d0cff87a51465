//! Running Terraform or OpenTofu in place of this process, for `exec` and for the links.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::{self, Command, ExitCode};

use anyhow::{Context, Result, ensure};

use super::supervise;
use crate::choice::{Choice, Chooser};
use crate::run::{ExitRecord, Turn};

/// This variable counts how often the engine has started a program that started the engine again. Only a count can end
/// such a loop, because the engine cannot recognize a wrapper script or another copy of itself on PATH.
pub const DEPTH: &str = "ENGINE_HAND_OVERS";
const MAX_DEPTH: u32 = 16;

pub fn to(
    chooser: &Chooser<'_>,
    choose: impl FnOnce() -> Result<Choice>,
    arguments: &[OsString],
    record: Option<&Path>,
) -> Result<ExitCode> {
    let exit_record = ExitRecord::at(record, Path::new(""))?;
    let choice = choose()?;
    let program = &choice.program;
    let depth = env::var(DEPTH).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
    ensure!(
        depth < MAX_DEPTH,
        "`{}` leads back to this engine in an endless loop. Take that program off PATH, or set TF_ENGINE_VERSION to \
         the version to run",
        program.display()
    );
    let turn = Turn::wait_for(&choice, arguments, Path::new("."), chooser.environment, chooser.progress)?;
    let mut command = Command::new(program);
    command.args(arguments).env(DEPTH, (depth + 1).to_string()).envs(turn.as_ref().map(Turn::variable));
    let cannot_start = || format!("cannot start `{}`", program.display());

    // The tool must not inherit the turn, because a daemon that git starts during `init` would keep it for hours.
    #[cfg(unix)]
    if record.is_none() && turn.is_none() {
        return Err(std::os::unix::process::CommandExt::exec(&mut command)).with_context(cannot_start);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let code = runtime.block_on(supervise::run(command.into())).with_context(cannot_start)?;
    exit_record.finish(code)?;
    // Windows has codes that `ExitCode` cannot hold.
    process::exit(code)
}
