//! Starts one child process, forwards its output and waits for it to exit.
//!
//! After one interrupt, Terraform saves its state and exits. After a second interrupt, it exits without saving. Each
//! platform's `Leash` makes sure that a cancelled child gets exactly one interrupt.

#[cfg(unix)]
mod group;
#[cfg(unix)]
mod guardian;
mod last_resort;
#[cfg(unix)]
mod lifeline;
mod lines;
mod output;
#[cfg(unix)]
mod parent;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod roster;
mod straight;
#[cfg(unix)]
mod terragrunt;
mod user;
mod utf8;

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result};
use tokio::process::{Child, Command};
use tokio::sync::SetOnce;

#[cfg(unix)]
pub use self::guardian::Guardian;
pub use self::last_resort::end_terragrunt;
#[cfg(unix)]
pub use self::lifeline::Report;
pub use self::output::Destination;
#[cfg(unix)]
pub use self::parent::Parent;
use self::platform::Leash;
pub use self::platform::Signals;
#[cfg(windows)]
pub use self::platform::{Parent, Terragrunt};
pub use self::roster::Roster;
pub use self::straight::TerragruntsStdout;
#[cfg(unix)]
pub use self::terragrunt::Terragrunt;
use self::user::open_terminal;
pub use self::user::tell_user;
use crate::caller::{Caller, Stream};
use crate::environment::Environment;

pub struct Invocation<'a> {
    pub program: &'a Path,
    pub arguments: &'a [String],
    pub folder: &'a Path,
    pub environment: &'a Environment,
    pub terminal: Terminal,
}

/// How much of Terragrunt's terminal, if it has one, the child gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Terminal {
    /// The child gets stdin, but none of the terminal's signals. This is the safest for the state.
    InputOnly,
    /// The child can also open `/dev/tty`, where git and ssh ask for passwords.
    ForPrompts,
    /// The child also writes its stdout and stderr to the terminal.
    Whole,
}

/// Returns the child's exit code, once it has exited and all of its output is handed over.
pub async fn run(invocation: &Invocation<'_>, destination: Destination, caller: &impl Caller) -> Result<i32> {
    let program = invocation.program.display();
    let (mut child, mut leash) = spawn(invocation).with_context(|| format!("cannot start `{program}`"))?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let (exited, drained) = (SetOnce::new(), SetOnce::new());
    let lifetime = async {
        let status = wait(&mut child, &mut leash, caller).await;
        // An interrupt can end a wrapper at once, while Terraform behind it is still saving its state.
        tokio::select! {
            () = leash.all_interrupted_have_exited() => {}
            _ = drained.wait() => {}
        }
        let _ = exited.set(());
        leash.release();
        status
    };
    let output = async {
        let results = tokio::join!(
            output::forward(stdout, Stream::Stdout, destination, &exited, caller),
            output::forward(stderr, Stream::Stderr, Destination::Log, &exited, caller),
        );
        let _ = drained.set(());
        results
    };
    // `try_join!` would stop waiting for the child if reading its output failed.
    let (status, (stdout, stderr)) = tokio::join!(lifetime, output);
    let status = status.with_context(|| format!("cannot wait for `{program}`"))?;
    stdout.and(stderr).with_context(|| format!("`{program}` has ended ({status}), but some of its output was lost"))?;
    status.code().with_context(|| {
        format!("`{program}` was killed ({status}); check the unit's state and its state lock before you run it again")
    })
}

fn spawn(invocation: &Invocation<'_>) -> io::Result<(Child, Leash)> {
    let output = || {
        let terminal = (invocation.terminal == Terminal::Whole).then(open_terminal).flatten();
        terminal.map_or_else(Stdio::piped, Stdio::from)
    };
    let mut command = Command::new(invocation.program);
    command
        .args(invocation.arguments)
        .current_dir(invocation.folder)
        .env_clear()
        .envs(invocation.environment.iter())
        // The engine protocol cannot carry input, but the engine's stdin is Terragrunt's stdin.
        .stdin(Stdio::inherit())
        .stdout(output())
        .stderr(output());
    Leash::spawn(&mut command, invocation.terminal != Terminal::InputOnly && open_terminal().is_some())
}

async fn wait(child: &mut Child, leash: &mut Leash, caller: &impl Caller) -> io::Result<ExitStatus> {
    tokio::select! {
        status = child.wait() => return status,
        Err(error) = leash.interrupt_when(caller.cancelled()) => {
            let text = format!("cannot interrupt the run, so it continues until it finishes: {error}\n");
            caller.output(Stream::Stderr, text).await;
        }
    }
    child.wait().await
}
