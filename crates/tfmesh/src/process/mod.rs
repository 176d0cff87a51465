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

#[cfg(all(test, unix))]
mod tests {
    use std::io::{self, BufRead, BufReader, Read};

    use anyhow::anyhow;

    use super::*;

    #[test]
    fn a_program_that_is_stopped_leaves_no_descendant() {
        let (reader, writer) = io::pipe().unwrap();
        let script = "sh -c 'echo started; sleep 60; echo survived' & wait";
        let running = duct::cmd!("sh", "-c", script).stdout_file(writer).unchecked().start().unwrap();
        let (mut reader, mut text) = (BufReader::new(reader), String::new());
        reader.read_line(&mut text).unwrap();

        assert_eq!(wait(&running, || Err(anyhow!("too long"))).unwrap_err().to_string(), "too long");
        // The pipe ends only when every process that holds it has ended.
        reader.read_to_string(&mut text).unwrap();
        assert_eq!(text, "started\n");
    }
}
