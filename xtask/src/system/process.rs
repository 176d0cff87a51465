//! Other programs. No program that xtask starts gets a secret that it doesn't need.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::sync::mpsc;
use std::time::Duration;
use std::{iter, thread};

use anyhow::{Context, Result, bail, ensure};
use duct::Expression;

use super::{files, secrets};

/// How long to wait for the rest of a program's output. A daemon that the program started may keep a pipe open for ever.
const DRAIN_TIME: Duration = Duration::from_secs(1);

pub fn command(program: impl AsRef<OsStr>, args: impl IntoIterator<Item = impl Into<OsString>>) -> Expression {
    command_with_stdin(program, args).stdin_null()
}

/// Like [`command`], but the caller sets stdin.
pub fn command_with_stdin(
    program: impl AsRef<OsStr>,
    args: impl IntoIterator<Item = impl Into<OsString>>,
) -> Expression {
    let bare = duct::cmd(program.as_ref(), args).unchecked().before_spawn(|command| {
        // The system's own error says "No such file or directory", and names nothing.
        let program = Path::new(command.get_program());
        if program.components().count() == 1 && which::which(program).is_err() {
            let cause = format!("{} is not installed, or is not on PATH", program.display());
            return Err(io::Error::new(io::ErrorKind::NotFound, cause));
        }
        Ok(())
    });
    secrets::all_names().fold(bare, |command, name| command.env_remove(name))
}

/// Runs git in `folder`. Git's location variables are removed, because a git hook sets them to its own repository.
pub fn git(folder: &Path, args: &[&str]) -> Expression {
    let locators = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];
    locators.iter().fold(command("git", args).dir(folder), |command, name| command.env_remove(name))
}

/// The command's stdout, trimmed. If the command fails, the error is its stderr.
pub fn read(command: Expression) -> Result<String> {
    let output = command.stdout_capture().stderr_capture().run()?;
    if !output.status.success() {
        match String::from_utf8_lossy(&output.stderr).trim() {
            "" => bail!("the program failed without a message ({})", output.status),
            message => bail!("{message}"),
        }
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Runs the command with all its output on stderr, since stdout is for results.
pub fn show(command: Expression, what: &str) -> Result<()> {
    let status =
        run_relaying_stderr(command.stdout_to_stderr()).with_context(|| format!("cannot start {what}"))?.status;
    ensure!(status.success(), "{what} failed ({status}). Its output is above");
    Ok(())
}

/// Relays the program's stderr through a pipe, so that the program does not fail if xtask's own stderr is closed. A
/// terminal is passed on directly, so that colours and prompts work.
pub fn run_relaying_stderr(command: Expression) -> io::Result<Output> {
    if io::stderr().is_terminal() {
        return command.run();
    }
    let ((mut reader, writer), (done, is_done)) = (io::pipe()?, mpsc::channel());
    thread::spawn(move || {
        let _ = io::copy(&mut reader, &mut io::stderr()).or_else(|_| io::copy(&mut reader, &mut io::sink()));
        done.send(())
    });
    let output = command.stderr_file(writer).run();
    let _ = is_done.recv_timeout(DRAIN_TIME);
    output
}

/// Like [`run_relaying_stderr`], and returns the first `limit` bytes of stdout. The pipe is closed at the limit, which
/// ends a program that would print for ever.
pub fn run_reading_at_most(command: Expression, limit: u64) -> io::Result<(ExitStatus, Vec<u8>)> {
    let ((reader, writer), (sender, chunks)) = (io::pipe()?, mpsc::channel());
    thread::spawn(move || {
        let (mut reader, mut chunk) = (reader.take(limit), [0; 8192]);
        while let Ok(length @ 1..) = reader.read(&mut chunk) {
            let _ = sender.send(chunk[..length].to_vec());
        }
    });
    let status = run_relaying_stderr(command.stdout_file(writer))?.status;
    Ok((status, iter::from_fn(|| chunks.recv_timeout(DRAIN_TIME).ok()).flatten().collect()))
}

/// The folder in which mise installed `tool`, at the version that the mise.toml in `pinned_in` names.
pub fn pinned_tool(root: &Path, pinned_in: &Path, tool: &str) -> Result<PathBuf> {
    let path = pinned_in.join("mise.toml");
    ensure!(path.is_file(), "the project has no mise.toml. Commit one that pins {tool} under [tools]");
    let pins = files::read_toml(&path)?;
    let entry = pins.get("tools").and_then(|tools| tools.get(tool));
    // A tool that is pinned for only some platforms has a table instead of a string.
    let version = entry.and_then(|entry| entry.get("version").unwrap_or(entry).as_str());
    let version = version
        .with_context(|| format!("mise.toml pins no version of {tool}. Commit {tool:?} = \"VERSION\" under [tools]"))?;
    let pin = format!("{tool}@{version}");
    let mise = which::which("mise").or_else(|_| which::which(root.join(".tools/node_modules/.bin/mise")));
    let mise = mise.ok().context("mise is not installed, or is not on PATH. Run `make tools`, or install mise")?;
    // mise runs outside any project, so that it does not ask whether to trust a configuration file.
    let folder = read(command(mise, ["where", &pin]).dir("/").env("MISE_OFFLINE", "1"));
    folder.map(PathBuf::from).ok().with_context(|| {
        format!("{pin} is not installed. Check out the commit that is being released, and run `make tools` or `mise install`")
    })
}

/// Finds Terragrunt or Terraform: the version that the clone at `root` pins, else the one on PATH.
pub fn find_tool(root: Option<&Path>, name: &str) -> Option<PathBuf> {
    // mise.toml takes each from conda-forge on amd64, and from its maker on arm64.
    let maker = if name == "terragrunt" { "gruntwork-io" } else { "hashicorp" };
    let pinned = [format!("conda:{name}"), format!("aqua:{maker}/{name}")].into_iter().find_map(|pin| {
        let folder = pinned_tool(root?, root?, &pin).ok()?;
        [folder.join("bin"), folder].into_iter().find_map(|folder| which::which(folder.join(name)).ok())
    });
    pinned.or_else(|| which::which(name).ok())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_gives_stderr_or_else_the_exit_status() {
        let error = |script| read(command("/bin/sh", ["-c", script])).unwrap_err().to_string();
        assert_eq!(error("echo why >&2; exit 3"), "why");
        assert!(error("exit 3").ends_with("(exit status: 3)"));
    }
}
