//! Runs the tool as a child on Windows, where no process can replace itself.

use std::io;

use tokio::process::Command;

use crate::process::Signals;

/// Ctrl-C reaches the tool directly. The engine survives Ctrl-C, so that it can return the tool's exit code.
pub async fn run(mut tool: Command) -> io::Result<i32> {
    let _signals = Signals::catch()?;
    Ok(tool.status().await?.code().unwrap_or(1))
}
