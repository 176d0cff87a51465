//! Waits for another program, and can end it together with everything that it has started.
//!
//! The program stays in tfmesh's process group, because ssh must be able to ask for a passphrase on the terminal.

#[cfg(unix)]
mod unix;

use std::process::Output;
use std::time::Duration;

use anyhow::Result;
use duct::Handle;

#[cfg(unix)]
use self::unix::kill_tree;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Calls `may_go_on` now and then. Its first error ends the program, and is returned.
pub fn wait(running: &Handle, mut may_go_on: impl FnMut() -> Result<()>) -> Result<Output> {
    loop {
        if let Some(output) = running.wait_timeout(POLL_INTERVAL)? {
            return Ok(output.clone());
        }
        if let Err(reason) = may_go_on() {
            running.pids().into_iter().for_each(kill_tree);
            running.kill()?;
            return Err(reason);
        }
    }
}

#[cfg(windows)]
fn kill_tree(id: u32) {
    let _ = duct::cmd!("taskkill", "/T", "/F", "/PID", id.to_string()).stdout_null().stderr_null().run();
}
