//! Keeps OpenTofu from running on a lock file that Terraform wrote, and the other way round.

use anyhow::{Context, Result, bail};
use tf_config::LOCK_FILE;
use tf_versions::Tool;

use super::chooser::{Choice, Chooser, setting_for};

/// How the user chose the tool. The advice in a refusal must work there.
#[derive(Clone, Copy)]
pub enum ChosenBy {
    Settings,
    Link,
}

/// `chosen` may have to start a program, so it is called only if there is a lock file to compare with.
pub fn refuse_switch(chooser: &Chooser<'_>, by: ChosenBy, chosen: impl FnOnce() -> Result<Tool>) -> Result<()> {
    if chooser.settings.allow_tool_switch {
        return Ok(());
    }
    let evidence = chooser.evidence_here();
    if let Some(error) = evidence.unreadable_lock {
        return Err(error.into());
    }
    let Some(writer) = evidence.lock_file().map(|sign| sign.tool) else { return Ok(()) };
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
        let afterwards = match evidence.lock_header {
            Some(_) => format!("If the first line of the lock file still names {writer} after that, edit that line"),
            None => format!(
                "The file has no header, so only the host {from} shows its writer. If {chosen} wrote it, begin the file \
                 with the line `# This file is maintained automatically by \"{} init\".`",
                chosen.program()
            ),
        };
        bail!(
            "{LOCK_FILE} was last written by {writer}, but {chosen} would run; nothing was run. Switching tools moves \
             provider addresses from {from} to {to} in the lock file and in the state, and drops the locked \
             checksums. To stay with {writer}, {stay}. To switch, back up the state and set {switch} for one `init`. \
             {afterwards}"
        );
    }
    Ok(())
}

/// Finds out which tool a wrapper script runs, from the output of `-version`. Terragrunt does the same.
pub fn ask_wrapper(choice: &Choice, chooser: &Chooser<'_>) -> Result<Tool> {
    let version = choice.ask_version(chooser.folder, chooser.environment)?;
    Tool::BOTH.into_iter().find(|tool| version.contains(&format!("{tool} v"))).with_context(|| {
        let program = choice.program.display();
        format!(
            "cannot tell whether `{program}` is the tool that wrote {LOCK_FILE}, because its `-version` names neither \
             Terraform nor OpenTofu. Set `tool` beside `binary`"
        )
    })
}
