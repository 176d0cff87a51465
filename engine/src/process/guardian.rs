//! A spare copy of the engine that sees the child out if the engine is killed, as Terragrunt 1.1 does to a slow one.
//!
//! Terraform dies at its first write to a pipe that nobody reads, with its state unsaved. The guardian holds the pipes
//! as its stdout and stderr, and sleeps on its stdin, which closes when the engine dies.

use std::fs::{self, File};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::sync::OnceLock;
use std::{env, io, thread};

use anyhow::Result;
use rustix::process::Pid;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::group::interrupt_group;

const WARD: &str = "ENGINE_GUARDIAN_OF";

/// The engine's socket, which the guardian removes with its folder.
pub static SOCKET: OnceLock<String> = OnceLock::new();

pub struct Guardian(Child);

impl Guardian {
    pub fn spawn(child: &Child) -> io::Result<Self> {
        let (Some(id), Some(stdout), Some(stderr)) = (child.id(), &child.stdout, &child.stderr) else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        let mut command = Command::new(env::current_exe()?);
        command.args(SOCKET.get()).env_clear().env(WARD, id.to_string()).process_group(0).stdin(Stdio::piped());
        command.stdout(stdout.as_fd().try_clone_to_owned()?).stderr(stderr.as_fd().try_clone_to_owned()?);
        command.spawn().map(Self)
    }

    /// So that the guardian sends no second one.
    pub async fn note_interrupt(&mut self) {
        if let Some(lifeline) = &mut self.0.stdin {
            let _ = lifeline.write_all(b"!").await;
        }
    }

    pub async fn dismiss(mut self) {
        let _ = self.0.kill().await;
    }
}

/// The child to guard, if this process is a guardian.
pub fn ward() -> Option<Pid> {
    // To `kill`, group 1 would mean every process.
    Pid::from_raw(env::var(WARD).ok()?.parse().ok().filter(|id| *id > 1)?)
}

pub fn stand_by(child: Pid) -> Result<ExitCode> {
    let was_interrupted = io::copy(&mut io::stdin(), &mut io::sink())? > 0;
    if let Some(socket) = env::args_os().nth(1).map(PathBuf::from) {
        let _ = (fs::remove_file(&socket), socket.parent().map(fs::remove_dir));
    }
    if !was_interrupted {
        interrupt_group(child)?;
    }
    thread::scope(|scope| {
        scope.spawn(|| drain(rustix::stdio::stdout()));
        drain(rustix::stdio::stderr())
    })?;
    Ok(ExitCode::SUCCESS)
}

fn drain(pipe: BorrowedFd<'_>) -> io::Result<u64> {
    // The engine's event loop had made it non-blocking.
    rustix::io::ioctl_fionbio(pipe, false)?;
    io::copy(&mut File::from(pipe.try_clone_to_owned()?), &mut io::sink())
}
