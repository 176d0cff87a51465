//! Interrupting a process group, which both the worker and its guardian do.

use std::io;

use rustix::process::{Pid, Signal, kill_process_group};

/// Interrupts the whole group, as Ctrl-C would, so that the signal reaches Terraform behind a wrapper script too.
pub fn interrupt_group(group: Pid) -> io::Result<()> {
    kill_process_group(group, Signal::INT)?;
    // A suspended group must be resumed to act on the interrupt. This fails if the group has exited already.
    let _ = kill_process_group(group, Signal::CONT);
    Ok(())
}
