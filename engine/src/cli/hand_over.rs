//! Running Terraform or OpenTofu in place of this process, for `exec` and for the links.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::{self, Command, ExitCode};

use anyhow::{Context, Result, ensure};

use crate::choice::Choice;
use crate::process::Signals;
use crate::run::ExitRecord;

/// This variable counts how often the engine has started a program that started the engine again. Only a count can end
/// such a loop, because the engine cannot recognize a wrapper script or another copy of itself on PATH.
pub const DEPTH: &str = "ENGINE_HAND_OVERS";
const MAX_DEPTH: u32 = 16;

pub fn to(choose: impl FnOnce() -> Result<Choice>, arguments: &[OsString], record: Option<&Path>) -> Result<ExitCode> {
    let exit_record = ExitRecord::at(record, Path::new(""))?;
    let program = choose()?.program;
    let depth = env::var(DEPTH).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
    ensure!(
        depth < MAX_DEPTH,
        "`{}` leads back to this engine in an endless loop. Take that program off PATH, or set TF_ENGINE_VERSION to \
         the version to run",
        program.display()
    );
    let mut command = Command::new(&program);
    command.args(arguments).env(DEPTH, (depth + 1).to_string());
    let cannot_start = || format!("cannot start `{}`", program.display());

    #[cfg(unix)]
    if record.is_none() {
        return Err(std::os::unix::process::CommandExt::exec(&mut command)).with_context(cannot_start);
    }
    // Ctrl-C reaches the tool directly. The engine must survive Ctrl-C, so that it can pass on the tool's exit code.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let _signals = runtime.block_on(async { Signals::catch() })?;
    let code = command.status().with_context(cannot_start)?.code().unwrap_or(1);
    exit_record.finish(code)?;
    // Windows has codes that `ExitCode` cannot hold.
    process::exit(code)
}
