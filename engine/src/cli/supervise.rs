//! Runs the tool as a child on Linux and macOS, when the engine must outlive the tool to record its exit code or to
//! hold the plugin cache.
//!
//! The tool stays in the engine's process group, so it keeps the terminal and gets every signal that the group gets. A
//! signal to the engine alone must be passed on. A signal to the group must not, because Terraform exits without saving
//! its state after a second interrupt.

use std::future::{pending, poll_fn};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::task::Poll;
use std::time::Duration;
use std::{io, mem, ptr};

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, ChildStdin, Command};
use tokio::signal::unix::{self, signal};
use tokio::time::timeout;

const STOP_SIGNALS: [Signal; 4] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT];
/// How long to wait for the group's signal. `timeout`, for one, signals the engine first and then the group.
const SIGNAL_LAG: Duration = Duration::from_millis(300);

/// Returns the tool's exit code. As in a shell, that is 128 plus the signal's number if a signal ended the tool.
pub async fn run(mut tool: Command) -> io::Result<i32> {
    // Under `nohup`, the tool must inherit the ignored signal.
    let to_catch = STOP_SIGNALS.into_iter().filter(|kind| *kind != Signal::HUP || !is_ignored(*kind));
    let mut signals = to_catch.map(|kind| signal(kind.as_raw().into())).collect::<io::Result<Vec<_>>>()?;
    let mut tool = tool.spawn()?;
    let id = tool.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).ok_or(io::ErrorKind::InvalidData)?;
    let mut witness = Witness::start(id).ok();
    let interrupt_once = async {
        any_of(&mut signals).await;
        let has_reached_the_tool = match &mut witness {
            Some(witness) => witness.was_signalled().await,
            // Without a shell there is no witness. On a terminal, the signal is most likely Ctrl-C.
            None => io::IsTerminal::is_terminal(&io::stdin()),
        };
        if let Some(witness) = witness.take() {
            witness.dismiss().await;
        }
        if !has_reached_the_tool {
            // This fails only if the tool has exited.
            let _ = kill_process(id, Signal::INT);
        }
        pending().await
    };
    let status = tokio::select! {
        biased;
        status = tool.wait() => status?,
        never = interrupt_once => never,
    };
    if let Some(witness) = witness {
        witness.dismiss().await;
    }
    Ok(status.code().or(status.signal().map(|number| 128 + number)).unwrap_or(1))
}

async fn any_of(signals: &mut [unix::Signal]) {
    poll_fn(|context| match signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await;
}

/// An idle shell in the same process group. A process cannot see whether a signal was sent to its whole group, but only
/// such a signal ends this shell too. If the engine is killed, the shell's input ends, and it interrupts the tool.
struct Witness {
    shell: Child,
    _input: Option<ChildStdin>,
}

impl Witness {
    fn start(tool: Pid) -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"read -r line || kill -INT "$0""#, &tool.as_raw_nonzero().to_string()]).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
        let mut shell = command.spawn()?;
        // `Child::wait` would close the input.
        Ok(Self { _input: shell.stdin.take(), shell })
    }

    async fn was_signalled(&mut self) -> bool {
        timeout(SIGNAL_LAG, self.shell.wait()).await.is_ok()
    }

    async fn dismiss(mut self) {
        let _ = self.shell.kill().await;
    }
}

#[expect(unsafe_code, reason = "std cannot tell how a signal is handled")]
fn is_ignored(kind: Signal) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only writes to `current`.
    unsafe {
        let mut current: libc::sigaction = mem::zeroed();
        libc::sigaction(kind.as_raw(), ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
