//! Terragrunt's process, as the engine sees it from outside on Linux and macOS.

use std::fs::File;
use std::io;
use std::sync::OnceLock;

use rustix::process::{Pid, Signal, kill_process};

use super::straight::TerragruntsStdout;

pub struct Terragrunt {
    id: Pid,
    arguments: OnceLock<Option<Vec<String>>>,
}

impl Terragrunt {
    pub fn at(id: Pid) -> Self {
        Self { id, arguments: OnceLock::new() }
    }

    pub fn id(&self) -> u32 {
        self.id.as_raw_nonzero().get().unsigned_abs()
    }

    /// The command line, with the program's name first. `None` if the system does not show it.
    pub fn arguments(&self) -> Option<&[String]> {
        self.arguments.get_or_init(|| arguments_of(self.id())).as_deref()
    }

    /// The system may have given the id to another process, which then has another command line.
    pub fn is_running(&self) -> bool {
        rustix::process::test_kill_process(self.id).is_ok() && arguments_of(self.id()).as_deref() == self.arguments()
    }

    /// Terragrunt catches SIGINT and SIGTERM, and then exits 0.
    pub fn end(&self) -> io::Result<()> {
        // The kernel keeps SIGKILL from a container's first process. Go ends that process itself at SIGQUIT.
        Ok(kill_process(self.id, if self.id.is_init() { Signal::QUIT } else { Signal::KILL })?)
    }

    /// Only Linux lets another process open it.
    pub(super) fn stderr(&self) -> Option<File> {
        File::options().append(true).open(format!("/proc/{}/fd/2", self.id())).ok()
    }

    #[cfg(target_os = "linux")]
    pub fn stdout(&self) -> TerragruntsStdout {
        use std::io::IsTerminal;
        use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

        let path = format!("/proc/{}/fd/1", self.id());
        let open = || -> io::Result<TerragruntsStdout> {
            let kind = std::fs::metadata(&path)?.file_type();
            if !kind.is_fifo() && !kind.is_char_device() {
                return Ok(TerragruntsStdout::Unsafe);
            }
            // Opening a named pipe would wait for ever if its reader has gone.
            let stdout = File::options().write(true).custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK).open(&path)?;
            rustix::io::ioctl_fionbio(&stdout, false)?;
            let is_safe = kind.is_fifo() || stdout.is_terminal() || super::straight::is_null(&stdout);
            Ok(if is_safe { TerragruntsStdout::Open(stdout) } else { TerragruntsStdout::Unsafe })
        };
        open().unwrap_or(TerragruntsStdout::OutOfReach)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn stdout(&self) -> TerragruntsStdout {
        TerragruntsStdout::OutOfReach
    }
}

#[cfg(target_os = "linux")]
fn arguments_of(id: u32) -> Option<Vec<String>> {
    let bytes = std::fs::read(format!("/proc/{id}/cmdline")).ok().filter(|bytes| !bytes.is_empty())?;
    Some(String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect())
}

/// `ps` does not quote, so an argument that holds a space reads as two.
#[cfg(not(target_os = "linux"))]
fn arguments_of(id: u32) -> Option<Vec<String>> {
    let listed = std::process::Command::new("/bin/ps").args(["-ww", "-o", "args=", "-p", &id.to_string()]).output();
    let listed = listed.ok().filter(|listed| listed.status.success())?;
    Some(String::from_utf8_lossy(&listed.stdout).split_whitespace().map(String::from).collect())
}
