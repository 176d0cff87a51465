//! Processes and signals on Linux and macOS.

use std::io;
use std::time::Duration;

use rustix::process::{Pid, Signal, getppid, kill_process, kill_process_group, setsid};
use tokio::process::{Child, Command};
use tokio::signal::unix::{self, SignalKind, signal};

use super::guardian::Guardian;

pub const TERMINAL: &str = "/dev/tty";

const PARENT_POLL: Duration = Duration::from_millis(250);
/// Terragrunt's cancellation can overtake the signal that caused it.
const SIGNAL_LAG: Duration = Duration::from_millis(300);

/// While it is held, the engine survives the signals meant for Terragrunt's whole group.
pub struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    _others: [unix::Signal; 2],
}

impl Signals {
    /// Caught rather than ignored, since a child would inherit the ignoring.
    pub fn catch() -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            _others: [signal(SignalKind::hangup())?, signal(SignalKind::quit())?],
        })
    }
}

/// Gives one child one interrupt.
pub enum Leash {
    /// The child has a session of its own, so no signal reaches it but ours.
    Apart(Option<Guardian>),
    /// The child is in Terragrunt's group, and gets every signal that we get.
    Beside(Signals),
}

impl Leash {
    pub fn spawn(command: &mut Command, wants_terminal: bool) -> io::Result<(Child, Self)> {
        if wants_terminal {
            let signals = Signals::catch()?;
            return Ok((command.spawn()?, Self::Beside(signals)));
        }
        start_in_own_session(command);
        let child = command.spawn()?;
        // The child is running by now; a spare that can't be had is no reason to abandon it.
        let guardian = Guardian::spawn(&child).ok();
        Ok((child, Self::Apart(guardian)))
    }

    pub async fn interrupt(&mut self, child: u32) -> io::Result<()> {
        let child = i32::try_from(child).ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?;
        match self {
            Self::Apart(guardian) => {
                if let Some(guardian) = guardian {
                    guardian.note_interrupt().await;
                }
                // The whole group, as Ctrl-C would, so that Terraform is reached behind a wrapper script too.
                Ok(kill_process_group(child, Signal::INT)?)
            }
            Self::Beside(signals) => tokio::select! {
                biased;
                _ = signals.interrupt.recv() => Ok(()),
                _ = signals.terminate.recv() => Ok(()),
                () = tokio::time::sleep(SIGNAL_LAG) => Ok(kill_process(child, Signal::INT)?),
            },
        }
    }

    pub async fn release(self) {
        if let Self::Apart(Some(guardian)) = self {
            guardian.dismiss().await;
        }
    }
}

/// In a mere background group, the child would be stopped on reading the terminal.
#[expect(unsafe_code, reason = "std has no stable setsid")]
fn start_in_own_session(command: &mut Command) {
    // SAFETY: between fork and exec this makes one async-signal-safe call and allocates nothing.
    unsafe { command.pre_exec(|| setsid().map(drop).map_err(io::Error::from)) };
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
