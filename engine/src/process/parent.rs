//! The worker's view of Terragrunt on Linux and macOS. Terragrunt is the guardian's parent, and the guardian is the
//! worker's.

use std::future::pending;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{Pid, getpid, getppid, setsid, test_kill_process};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;

use super::guardian::close_output;
use super::lifeline::{Report, WORKERS_END};
use super::terragrunt::Terragrunt;

/// Waiting longer for Terragrunt to notice the guardian's exit would cost more than the sleep that it saves.
const NOTICE_LIMIT: Duration = Duration::from_millis(50);
const NOTICE_POLL: Duration = Duration::from_micros(100);

/// The process that started the engine.
pub struct Parent {
    id: Pid,
    terragrunt: OnceLock<Arc<Terragrunt>>,
    /// The engine's first process, which becomes the guardian.
    guardian: Pid,
    is_released: AtomicBool,
}

impl Parent {
    /// Must be called before the worker is forked.
    pub fn find() -> io::Result<Self> {
        let id = getppid().ok_or(io::ErrorKind::NotFound)?;
        Ok(Self { id, terragrunt: OnceLock::new(), guardian: getpid(), is_released: AtomicBool::new(false) })
    }

    /// The first client is Terragrunt, even if a wrapper script stands between Terragrunt and the engine.
    pub fn note_client(&self, connection: &UnixStream) {
        let client = connection.peer_cred().ok().and_then(|client| Pid::from_raw(client.pid()?));
        self.terragrunt.get_or_init(|| Arc::new(Terragrunt::at(client.unwrap_or(self.id))));
    }

    pub fn terragrunt(&self) -> Arc<Terragrunt> {
        self.terragrunt.get_or_init(|| Arc::new(Terragrunt::at(self.id))).clone()
    }

    /// Resolves when Terragrunt has exited, or has killed the guardian.
    pub async fn exited(&self) {
        if lifeline_closed().await.is_err() || self.is_released.load(Ordering::Relaxed) {
            return pending().await;
        }
        close_output();
        // The worker may now be the only reader of Terraform's pipes, so a SIGKILL to Terragrunt's group must miss it.
        let _ = setsid();
    }

    /// Lets the guardian exit, and returns once Terragrunt has reaped the guardian. No child may be running.
    pub fn release(&self) {
        self.is_released.store(true, Ordering::Relaxed);
        close_output();
        Report::ShutDown.send(&[]);
        // This blocks the event loop, which has nothing else to do and whose timers take a millisecond at least.
        let start = Instant::now();
        while test_kill_process(self.guardian).is_ok() && start.elapsed() < NOTICE_LIMIT {
            thread::sleep(NOTICE_POLL);
        }
    }
}

async fn lifeline_closed() -> io::Result<()> {
    let lifeline = WORKERS_END.get().ok_or(io::ErrorKind::NotConnected)?.try_clone()?;
    lifeline.set_nonblocking(true)?;
    // The guardian never writes, so the read ends only when the connection does.
    let _ = UnixStream::from_std(lifeline)?.read_u8().await;
    Ok(())
}
