//! Other programs. No program that xtask starts gets a secret that it doesn't need.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use duct::Expression;

use super::{files, secrets};

pub fn command(program: impl AsRef<OsStr>, args: impl IntoIterator<Item = impl Into<OsString>>) -> Expression {
    let bare = duct::cmd(program.as_ref(), args).stdin_null().unchecked();
    secrets::all_names().fold(bare, |command, name| command.env_remove(name))
}

/// git in `folder`, also when xtask was started by a git hook that points at another repository.
pub fn git(folder: &Path, args: &[&str]) -> Expression {
    let locators = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];
    locators.iter().fold(command("git", args).dir(folder), |command, name| command.env_remove(name))
}

/// The command's stdout, trimmed. A failure gives its stderr.
pub fn read(command: Expression) -> Result<String> {
    let output = command.stdout_capture().stderr_capture().run()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Runs the command with all its output on stderr, since stdout is for results.
pub fn show(command: Expression, what: &str) -> Result<()> {
    let status = command.stdout_to_stderr().run().with_context(|| format!("cannot start {what}"))?.status;
    ensure!(status.success(), "{what} failed ({status}); its output is above");
    Ok(())
}

/// The folder in which mise installed `tool`, at the version that the mise.toml in `pinned_in` names.
pub fn pinned_tool(root: &Path, pinned_in: &Path, tool: &str) -> Result<PathBuf> {
    let pins = files::read_toml(&pinned_in.join("mise.toml"))?;
    let version = pins.get("tools").and_then(|tools| tools.get(tool)?.as_str());
    let pin = format!("{tool}@{}", version.with_context(|| format!("mise.toml pins no version of {tool}"))?);
    let mise = which::which("mise").unwrap_or_else(|_| root.join(".tools/node_modules/.bin/mise"));
    // Outside any project, so that mise has no configuration to ask trust for.
    let folder = read(command(mise, ["where", &pin]).dir("/").env("MISE_OFFLINE", "1"));
    folder.map(PathBuf::from).ok().with_context(|| format!("{pin} is not installed; run `make tools` at that commit"))
}

/// Terragrunt or Terraform: the one that the clone at `root` pins, else the one on PATH.
pub fn find_tool(root: Option<&Path>, name: &str) -> Option<PathBuf> {
    let pinned = root.and_then(|root| pinned_tool(root, root, &format!("conda:{name}")).ok());
    let pinned = pinned.and_then(|folder| which::which(folder.join("bin").join(name)).ok());
    pinned.or_else(|| which::which(name).ok())
}
