//! Keeps OpenTofu from running on a lock file that Terraform wrote, and the other way round.

use anyhow::{Context, Result, bail};
use tf_config::LOCK_FILE;
use tf_versions::Tool;

use super::question::{Choice, Question, setting_for};

/// How the user chose the tool. The advice in a refusal must work there.
#[derive(Clone, Copy)]
pub enum ChosenBy {
    Settings,
    Link,
}

/// `chosen` may have to start a program, so it is called only if there is a lock file to compare with.
pub fn refuse_switch(question: &Question<'_>, by: ChosenBy, chosen: impl FnOnce() -> Result<Tool>) -> Result<()> {
    if question.settings.allow_tool_switch {
        return Ok(());
    }
    let Some(writer) = tf_config::lock_file_writer(question.folder)? else { return Ok(()) };
    let chosen = chosen()?;
    if chosen != writer {
        let (from, to) = (writer.registry(), chosen.registry());
        let (stay, switch) = match by {
            ChosenBy::Settings => (format!("set {}", setting_for(writer)), "`allow_tool_switch = true`"),
            ChosenBy::Link => (
                format!("run {writer}'s own `{}` or the link of that name, also in TG_TF_PATH", writer.program()),
                "TF_ENGINE_ALLOW_TOOL_SWITCH=true",
            ),
        };
        bail!(
            "{LOCK_FILE} was last written by {writer}, but {chosen} would run; nothing was run. Switching tools moves \
             provider addresses from {from} to {to} in the lock file and in the state, and drops the locked \
             checksums. To stay with {writer}, {stay}. To switch, back up the state and set {switch} for one `init`. \
             If the first line of the lock file still names {writer} after that, edit that line"
        );
    }
    Ok(())
}

/// Finds out which tool a wrapper script runs, from the output of `-version`. Terragrunt does the same.
pub fn ask_wrapper(choice: &Choice, question: &Question<'_>) -> Result<Tool> {
    let version = choice.ask_version(question.folder, question.environment)?;
    Tool::BOTH.into_iter().find(|tool| version.contains(&format!("{tool} v"))).with_context(|| {
        let program = choice.program.display();
        format!(
            "cannot tell whether `{program}` is the tool that wrote {LOCK_FILE}, because its `-version` names neither \
             Terraform nor OpenTofu. Set `tool` beside `binary`"
        )
    })
}
