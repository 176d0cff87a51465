//! Interrupting a process group, which both the worker and its guardian do.

use std::io;

use rustix::process::{Pid, Signal, kill_process_group};

/// The whole group, as Ctrl-C would, so that Terraform is reached behind a wrapper script too.
pub fn interrupt_group(group: Pid) -> io::Result<()> {
    kill_process_group(group, Signal::INT)?;
    // It may have been suspended, and may be gone already.
    let _ = kill_process_group(group, Signal::CONT);
    Ok(())
}
