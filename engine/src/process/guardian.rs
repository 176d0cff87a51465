//! On Linux and macOS the engine is two processes. The process that Terragrunt started forks a worker, which serves
//! the calls, and then sleeps as the worker's guardian. There are two reasons:
//!
//! - Terraform dies at its first write to a pipe that nobody reads, with its state unsaved. Both processes hold
//!   Terraform's pipes, so either process can be killed and the other still lets Terraform finish.
//! - After Shutdown, Terragrunt sleeps 50 ms unless the process that it started has exited already. The guardian can
//!   exit while the worker is still answering Shutdown.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;
use std::{io, thread};

use rustix::process::{Pid, WaitOptions, getppid, setsid, waitpid};

use super::group::interrupt_group;
use super::last_resort::end_terragrunt;
use super::lifeline::{Report, WORKERS_END};
use super::roster::Roster;
use super::terragrunt::Terragrunt;
use super::user::tell_user;

const TERRAGRUNT_POLL: Duration = Duration::from_millis(250);

pub struct Guardian {
    terragrunt: Option<Pid>,
    worker: Pid,
    lifeline: UnixStream,
    socket: Option<String>,
    children: HashMap<Pid, RunningChild>,
}

struct RunningChild {
    pipes: Vec<OwnedFd>,
    was_interrupted: bool,
}

enum Ending {
    ShutDown,
    WorkerIsGone,
}

impl Guardian {
    /// Returns twice: with the guardian in this process, and with `None` in the worker. No thread may exist yet.
    pub fn fork_worker() -> io::Result<Option<Self>> {
        let (terragrunt, (lifeline, workers_end)) = (getppid(), UnixStream::pair()?);
        lifeline.set_read_timeout(Some(TERRAGRUNT_POLL))?;
        let Some(worker) = fork()? else {
            WORKERS_END.get_or_init(|| workers_end);
            return Ok(None);
        };
        Ok(Some(Self { terragrunt, worker, lifeline, socket: None, children: HashMap::new() }))
    }

    pub fn stand_by(mut self) -> ExitCode {
        // The worker stays in Terragrunt's group, so a SIGKILL to that group must miss the guardian.
        // This fails if the engine was started as a group's leader, which Terragrunt doesn't do.
        let _ = setsid();
        ignore_requests_to_stop();

        let ending = self.follow_reports();
        let folder = self.socket.as_deref().and_then(|socket| Some(Path::new(socket).parent()?.to_owned()));
        let code = match ending {
            Ending::ShutDown => ExitCode::SUCCESS,
            Ending::WorkerIsGone => self.take_over(folder.as_deref()),
        };
        let _ = folder.map(fs::remove_dir_all);
        code
    }

    fn follow_reports(&mut self) -> Ending {
        loop {
            match Report::receive(&self.lifeline) {
                Ok((Report::Listening(socket), _)) => self.socket = Some(socket),
                Ok((Report::Started(id), pipes)) => {
                    self.children.insert(id, RunningChild { pipes, was_interrupted: false });
                }
                Ok((Report::Interrupted(id), _)) => {
                    self.children.entry(id).and_modify(|child| child.was_interrupted = true);
                }
                Ok((Report::Ended(id), _)) => drop(self.children.remove(&id)),
                Ok((Report::ShutDown, _)) => return Ending::ShutDown,
                Err(error) if matches!(error.kind(), WouldBlock | TimedOut | Interrupted) => {}
                Err(_) => return Ending::WorkerIsGone,
            }
            // A new parent means that Terragrunt has died. Closing one direction of the lifeline tells the worker to
            // stop.
            if getppid() != self.terragrunt {
                let _ = self.lifeline.shutdown(Shutdown::Write);
            }
        }
    }

    /// Interrupts any children that the worker left, and reads their pipes until they exit. Returns the worker's
    /// result.
    fn take_over(self, folder: Option<&Path>) -> ExitCode {
        // Should the worker be alive after all, this tells it to stop.
        drop(self.lifeline);
        let status = waitpid(Some(self.worker), WaitOptions::empty()).ok().flatten();
        for (id, _) in self.children.iter().filter(|(_, child)| !child.was_interrupted) {
            let _ = interrupt_group(*id);
        }
        // Terragrunt kills this process after 5 s, which may be too soon for Terraform. So a forked copy of this
        // process reads the pipes.
        let forked = (!self.children.is_empty()).then(fork);
        if let Some(Ok(None) | Err(_)) = forked {
            close_output();
            thread::scope(|scope| {
                for pipe in self.children.into_values().flat_map(|child| child.pipes) {
                    scope.spawn(|| drain(pipe));
                }
            });
        }
        if let Some(Ok(None)) = forked {
            std::process::exit(0);
        }
        // Terragrunt takes a dead engine's `plan -detailed-exitcode` for a success.
        if let Some(roster) = folder.and_then(Roster::with_a_loss).filter(|_| getppid() == self.terragrunt)
            && let Some(terragrunt) =
                i32::try_from(roster.terragrunt()).ok().and_then(Pid::from_raw).map(Terragrunt::at)
        {
            end_terragrunt(&terragrunt, &roster, None, |text| tell_user(&terragrunt, &text));
        }
        match status.and_then(|(_, status)| status.exit_status()) {
            Some(0) => ExitCode::SUCCESS,
            _ => ExitCode::FAILURE,
        }
    }
}

/// Terragrunt counts an engine as running for as long as any process holds the engine's stdout or stderr.
pub(super) fn close_output() {
    if let Ok(null) = File::options().write(true).open("/dev/null") {
        let _ = (rustix::stdio::dup2_stdout(&null), rustix::stdio::dup2_stderr(&null));
    }
}

fn drain(pipe: OwnedFd) -> io::Result<u64> {
    // The worker's event loop had made the pipe non-blocking.
    rustix::io::ioctl_fionbio(&pipe, false)?;
    io::copy(&mut File::from(pipe), &mut io::sink())
}

/// Returns the new process's id, or `None` in the new process. A re-exec would be slower, and fails under qemu-user.
#[expect(unsafe_code, reason = "std has no fork")]
fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: both callers run before the process has started a thread, so the copy inherits no held lock.
    match unsafe { libc::fork() } {
        ..0 => Err(io::Error::last_os_error()),
        id => Ok(Pid::from_raw(id)),
    }
}

/// A service manager sends these signals to every process of a job, and Terragrunt then stops the engine in order.
#[expect(unsafe_code, reason = "std cannot ignore a signal")]
fn ignore_requests_to_stop() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT] {
        // SAFETY: ignoring a signal installs no handler.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}
