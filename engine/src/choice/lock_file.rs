//! Keeps OpenTofu from running on a lock file that Terraform wrote, and the other way round.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use tf_config::LOCK_FILE;
use tf_versions::Tool;

use super::question::{Choice, Question, setting_for};

/// `chosen` may have to start a program, so it is called only if there is a lock file to compare with.
pub fn refuse_switch(question: &Question<'_>, chosen: impl FnOnce() -> Result<Tool>) -> Result<()> {
    if question.settings.allow_tool_switch {
        return Ok(());
    }
    let Some(writer) = tf_config::lock_file_writer(question.folder)? else { return Ok(()) };
    let chosen = chosen()?;
    if chosen != writer {
        let (from, to) = (writer.registry(), chosen.registry());
        bail!(
            "{LOCK_FILE} was last written by {writer}, but {chosen} would run; nothing was run. Switching tools moves \
             provider addresses from {from} to {to} in the lock file and in the state, and drops the locked \
             checksums. To stay with {writer}, set {}. To switch, back up the state and set `allow_tool_switch = \
             true` for one `init`. If the first line of the lock file still names {writer} after that, edit that line",
            setting_for(writer)
        );
    }
    Ok(())
}

/// A link only warns, because the user chose the tool by the link's name. If the lock file cannot be read, the tool
/// itself will say so.
pub fn warn_of_switch(question: &Question<'_>, chosen: Tool) {
    let writer = tf_config::lock_file_writer(question.folder).ok().flatten();
    if let Some(writer) = writer.filter(|writer| *writer != chosen && !question.settings.allow_tool_switch) {
        (question.progress)(format!(
            "warning: {LOCK_FILE} was last written by {writer}, but this link runs {chosen}, which moves provider \
             addresses to {}. To stay with {writer}, run `{}`. TF_ENGINE_ALLOW_TOOL_SWITCH=true silences this warning",
            chosen.registry(),
            writer.program()
        ));
    }
}

/// Finds out which tool a wrapper script runs, from the output of `-version`. Terragrunt does the same.
pub fn ask_wrapper(choice: &Choice, question: &Question<'_>) -> Result<Tool> {
    let mut command = Command::new(&choice.program);
    command.arg("-version").current_dir(question.folder).env_clear().envs(question.environment.iter());
    // If the wrapper starts the engine again, TF_ENGINE_ALLOW_TOOL_SWITCH keeps that engine from asking the wrapper
    // too, which would never end.
    let output =
        command.env("CHECKPOINT_DISABLE", "1").env("TF_ENGINE_ALLOW_TOOL_SWITCH", "true").stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot start `{}`", choice.program.display()))?;
    let version = String::from_utf8_lossy(&output.stdout);
    Tool::BOTH.into_iter().find(|tool| version.contains(&format!("{tool} v"))).with_context(|| {
        let program = choice.program.display();
        format!(
            "cannot tell whether `{program}` is the tool that wrote {LOCK_FILE}, because its `-version` names neither \
             Terraform nor OpenTofu. Set `tool` beside `binary`"
        )
    })
}
