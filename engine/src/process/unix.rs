//! Processes and signals on Linux and macOS.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, setsid, test_kill_process_group};
use tokio::process::{Child, Command};
use tokio::signal::unix::{self, SignalKind, signal};
use tokio::time::sleep;

use super::group::interrupt_group;
use super::lifeline::Report;

pub const TERMINAL: &str = "/dev/tty";

const EXIT_POLL: Duration = Duration::from_millis(250);
/// How long to wait for a signal after a cancellation. Terragrunt's cancellation can arrive before the signal that
/// caused it, and the child must not get both that signal and the engine's interrupt.
const SIGNAL_LAG: Duration = Duration::from_millis(300);

/// While this value lives, the engine survives the signals that are sent to Terragrunt's whole process group.
pub struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    _others: [unix::Signal; 2],
}

impl Signals {
    /// The signals are caught and not ignored, because a child would inherit an ignored signal.
    pub fn catch() -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            _others: [signal(SignalKind::hangup())?, signal(SignalKind::quit())?],
        })
    }
}

/// Starts a child, and makes sure that the child gets exactly one interrupt if the run is cancelled.
pub struct Leash {
    child: Pid,
    place: Place,
    has_interrupted: bool,
}

enum Place {
    /// The child has a session of its own, so only the engine's signals reach it.
    Apart { suspend: unix::Signal, resume: unix::Signal },
    /// The child is in Terragrunt's process group, and gets every signal that the engine gets.
    Beside(Signals),
}

impl Leash {
    pub fn spawn(command: &mut Command, wants_terminal: bool) -> io::Result<(Child, Self)> {
        let (child, place) = if wants_terminal {
            let signals = Signals::catch()?;
            (command.spawn()?, Place::Beside(signals))
        } else {
            let catch = |kind: Signal| signal(kind.as_raw().into());
            let (suspend, resume) = (catch(Signal::TSTP)?, catch(Signal::CONT)?);
            start_in_own_session(command);
            (command.spawn()?, Place::Apart { suspend, resume })
        };
        let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).ok_or(io::ErrorKind::InvalidData)?;
        if let (Place::Apart { .. }, Some(stdout), Some(stderr)) = (&place, &child.stdout, &child.stderr) {
            Report::Started(id).send(&[stdout.as_fd(), stderr.as_fd()]);
        }
        Ok((child, Self { child: id, place, has_interrupted: false }))
    }

    pub async fn interrupt_when(&mut self, cancelled: impl Future<Output = ()>) -> io::Result<()> {
        match &mut self.place {
            Place::Apart { suspend, resume } => {
                tokio::select! {
                    () = cancelled => {}
                    () = relay_job_control(self.child, suspend, resume) => {}
                }
                // Once told, the guardian sends no second interrupt.
                Report::Interrupted(self.child).send(&[]);
                self.has_interrupted = true;
                interrupt_group(self.child)
            }
            Place::Beside(signals) => {
                cancelled.await;
                tokio::select! {
                    biased;
                    _ = signals.interrupt.recv() => Ok(()),
                    _ = signals.terminate.recv() => Ok(()),
                    () = sleep(SIGNAL_LAG) => Ok(kill_process(self.child, Signal::INT)?),
                }
            }
        }
    }

    pub async fn all_interrupted_have_exited(&self) {
        while self.has_interrupted && test_kill_process_group(self.child).is_ok() {
            sleep(EXIT_POLL).await;
        }
    }

    pub fn release(self) {
        Report::Ended(self.child).send(&[]);
    }
}

/// Suspends and resumes the child along with Terragrunt, and never returns. Otherwise the child would keep running
/// after Ctrl-Z, and read what the user types to the shell as the answer to a prompt.
async fn relay_job_control(group: Pid, suspend: &mut unix::Signal, resume: &mut unix::Signal) {
    loop {
        let _ = tokio::select! {
            biased;
            _ = suspend.recv() => kill_process_group(group, Signal::STOP),
            _ = resume.recv() => kill_process_group(group, Signal::CONT),
        };
    }
}

/// A new process group would not be enough: the system stops a background group that reads from the terminal.
#[expect(unsafe_code, reason = "std has no stable setsid")]
fn start_in_own_session(command: &mut Command) {
    // SAFETY: between fork and exec this makes one async-signal-safe call and allocates nothing.
    unsafe { command.pre_exec(|| setsid().map(drop).map_err(io::Error::from)) };
}
