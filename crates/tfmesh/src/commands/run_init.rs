//! Runs the real `init` in one root. That runs the repository's hooks and commands too.

use anyhow::{Context, Result, bail};
use tf_config::Root;
use tf_versions::Tool;

use crate::output::{note, redacted};
use crate::process;
use crate::settings::variables::Variables;

const INIT: [&str; 5] = ["init", "-upgrade", "-backend=false", "-input=false", "-no-color"];
const TOOL_PATH: &str = "TG_TF_PATH";
/// How much of a failed run's output is shown.
const LAST_LINES: usize = 40;

/// `may_go_on` is called now and then. Its first error ends the run.
pub fn run(root: &Root, variables: &Variables, may_go_on: &dyn Fn() -> Result<()>) -> Result<()> {
    // The user's own path for this tool may be the engine's link, which runs the pinned version.
    let own = variables.get(TOOL_PATH).filter(|path| Tool::of_program(path) == Some(root.tool));
    let tool = own.unwrap_or(root.tool.program());
    // With the user's .terraform, `init` would read the state of the backend that is recorded there. Terragrunt cannot
    // have another folder, because it would use that one for the unit's dependencies too.
    let data = tempfile::tempdir().context("cannot make a temporary folder")?;
    let (program, mut command) = match root.is_unit {
        true => (
            "terragrunt",
            duct::cmd("terragrunt", [&["run", "--non-interactive", "--no-color", "--"][..], &INIT].concat())
                .env(TOOL_PATH, tool),
        ),
        false => (tool, duct::cmd(tool, INIT).env("TF_DATA_DIR", data.path())),
    };
    for name in variables.names().filter(|name| name.starts_with("TFMESH_")) {
        command = command.env_remove(name);
    }
    let command = command.dir(&root.location.folder).stdin_null().stderr_to_stdout().stdout_capture().unchecked();
    let running = command.start().with_context(|| format!("cannot run {program}; put it on PATH"))?;
    let output = process::wait(&running, may_go_on)?;
    if !output.status.success() {
        may_go_on()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
        lines[lines.len().saturating_sub(LAST_LINES)..].iter().for_each(|line| note(&format!("  {}", redacted(line))));
        bail!("`{program} init` failed there, with the output above");
    }
    Ok(())
}
