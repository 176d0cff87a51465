//! Running one child to its end.
//!
//! The child is kept out of reach of the signals that Terragrunt's process group receives. That makes this
//! module its only source of interrupts, which matters because a second one stops Terraform from saving state.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod utf8;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};

pub use self::platform::{Parent, survive_signals};
use self::utf8::Decoder;
use crate::environment::Environment;

const READ_SIZE: usize = 32 * 1024;

pub struct Invocation {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    pub environment: Environment,
}

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Whoever asked for the run.
pub trait Caller {
    /// Takes a piece of output. Waiting here slows the child down, which keeps memory flat.
    async fn output(&self, stream: Stream, text: String);

    /// Resolves when the run is no longer wanted.
    async fn cancelled(&self);
}

/// Starting a child in a missing folder fails just as a missing program does, so it is checked apart.
pub fn existing_folder(path: &str) -> Result<PathBuf> {
    if !Path::new(path).is_dir() {
        bail!("the working folder `{path}` does not exist; check that no hook or other run removes it");
    }
    Ok(path.into())
}

/// Returns the child's exit code, once it has exited and all of its output is handed over.
pub async fn run(invocation: &Invocation, caller: &impl Caller) -> Result<i32> {
    let program = invocation.program.display();
    let mut child = spawn(invocation).with_context(|| format!("cannot start `{program}`"))?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    // Not `try_join!`: the child is waited for even if reading from it fails.
    let (status, stdout, stderr) = tokio::join!(
        wait(&mut child, caller),
        forward(stdout, Stream::Stdout, caller),
        forward(stderr, Stream::Stderr, caller),
    );
    stdout.and(stderr).with_context(|| format!("cannot read the output of `{program}`"))?;
    let status = status.with_context(|| format!("cannot wait for `{program}`"))?;
    status
        .code()
        .with_context(|| format!("`{program}` was killed ({status}); check its state and lock before retrying"))
}

fn spawn(invocation: &Invocation) -> io::Result<Child> {
    let mut command = Command::new(&invocation.program);
    command
        .args(&invocation.arguments)
        .current_dir(&invocation.folder)
        .env_clear()
        .envs(invocation.environment.iter())
        // The protocol carries no input, but our stdin is Terragrunt's.
        .stdin(Stdio::inherit())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    platform::isolate(&mut command);
    command.spawn()
}

async fn wait(child: &mut Child, caller: &impl Caller) -> io::Result<ExitStatus> {
    tokio::select! {
        status = child.wait() => return status,
        () = caller.cancelled() => {}
    }
    if let Some(Err(error)) = child.id().map(platform::interrupt) {
        caller.output(Stream::Stderr, format!("cannot interrupt the run, so it goes on to its end: {error}\n")).await;
    }
    child.wait().await
}

async fn forward(pipe: Option<impl AsyncRead + Unpin>, stream: Stream, caller: &impl Caller) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let mut decoder = Decoder::default();
    let mut bytes = Vec::with_capacity(READ_SIZE);
    loop {
        bytes.clear();
        let ended = pipe.read_buf(&mut bytes).await? == 0;
        let text = if ended { decoder.finish() } else { decoder.decode(&bytes) };
        if !text.is_empty() {
            caller.output(stream, text).await;
        }
        if ended {
            return Ok(());
        }
    }
}
