//! Writes a child's data to Terragrunt's own stdout, past Terragrunt's logger.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

/// What Terragrunt's stdout is to the engine.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux lets another process open it"))]
pub enum TerragruntsStdout {
    /// A pipe, a terminal or /dev/null.
    Open(File),
    /// A regular file, where a second writer has its own position and overwrites data, or a socket.
    Unsafe,
    OutOfReach,
}

pub struct Straight {
    stdout: Arc<File>,
    failure: Option<io::Error>,
}

impl Straight {
    pub fn new(stdout: File) -> Self {
        Self { stdout: Arc::new(stdout), failure: None }
    }

    /// Under `run --all`, the engines of several units share the stdout. So each holds a lock on it from the start of a
    /// piece of output until `is_complete`. After a failure the bytes are dropped, so that the child can finish.
    pub async fn write(&mut self, bytes: Vec<u8>, is_complete: bool) {
        if self.failure.is_some() {
            return;
        }
        let stdout = self.stdout.clone();
        let written = tokio::task::spawn_blocking(move || {
            // The whole machine shares /dev/null, and nothing there needs to stay in order.
            if !is_null(&stdout) {
                stdout.lock()?;
            }
            let written = (&*stdout).write_all(&bytes);
            if is_complete || written.is_err() {
                stdout.unlock()?;
            }
            written
        });
        self.failure = written.await.unwrap_or_else(|error| Err(error.into())).err();
    }

    pub fn finish(self) -> io::Result<()> {
        self.failure.map_or(Ok(()), Err)
    }
}

#[cfg(unix)]
pub(super) fn is_null(file: &File) -> bool {
    use std::os::unix::fs::MetadataExt;

    matches!((file.metadata(), std::fs::metadata("/dev/null")), (Ok(one), Ok(null)) if one.rdev() == null.rdev())
}

#[cfg(windows)]
fn is_null(_: &File) -> bool {
    false
}
