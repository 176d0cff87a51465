//! Processes and signals on Linux and macOS.

use std::io;
use std::time::Duration;

use rustix::process::{Pid, Signal, getppid, kill_process_group, setsid};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

const PARENT_POLL: Duration = Duration::from_millis(250);

/// Keeps the engine alive through signals meant for Terragrunt's whole group, while the result is held.
pub fn survive_signals() -> io::Result<impl Sized> {
    // Handled rather than ignored, since a child would inherit the ignoring.
    [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()]
        .into_iter()
        .map(signal)
        .collect::<io::Result<Vec<_>>>()
}

/// Gives the child a session of its own. In a mere background group it would be stopped on reading the terminal.
#[expect(unsafe_code, reason = "std has no stable setsid")]
pub fn isolate(command: &mut Command) {
    // SAFETY: between fork and exec this makes one async-signal-safe call and allocates nothing.
    unsafe { command.pre_exec(|| setsid().map(drop).map_err(io::Error::from)) };
}

/// Signals the child's whole group, as Ctrl-C would, so that Terraform is reached behind a wrapper script too.
pub fn interrupt(child: u32) -> io::Result<()> {
    let group = i32::try_from(child).ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(kill_process_group(group, Signal::INT)?)
}

/// The process that started this one.
pub struct Parent(Option<Pid>);

impl Parent {
    pub fn find() -> io::Result<Self> {
        Ok(Self(getppid()))
    }

    pub async fn exited(&self) {
        // An orphan is adopted by another process.
        while getppid() == self.0 {
            tokio::time::sleep(PARENT_POLL).await;
        }
    }
}
