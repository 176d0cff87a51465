//! The lock file's first line is the only record of which tool a unit belongs to.

use std::fs::File;
use std::io::{self, Read};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use tf_versions::Tool;

use super::{Choice, Question, setting_for};

const NAME: &str = ".terraform.lock.hcl";
/// Room for a licence header above the line.
const HEAD: u64 = 8 << 10;

/// `chosen` is asked only if there is a lock file to compare with.
pub fn refuse_switch(question: &Question<'_>, chosen: impl FnOnce() -> Result<Tool>) -> Result<()> {
    if question.settings.allow_tool_switch {
        return Ok(());
    }
    let path = question.folder.join(NAME);
    let mut head = Vec::new();
    match File::open(&path).and_then(|file| file.take(HEAD).read_to_end(&mut head)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let Some(writer) = last_writer(&String::from_utf8_lossy(&head)) else { return Ok(()) };
    let chosen = chosen()?;
    if chosen != writer {
        let (from, to) = (writer.registry(), chosen.registry());
        bail!(
            "{NAME} was last written by {writer}, but {chosen} would run; nothing was run. A switch silently moves \
             provider addresses from {from} to {to} in the lock file and in the state, and drops the locked checksums. \
             To stay with {writer}, set {}. To switch, back up the state and set `allow_tool_switch = true` for one `init`; \
             if the first line of the lock file still names {writer} then, edit it",
            setting_for(writer)
        );
    }
    Ok(())
}

fn last_writer(head: &str) -> Option<Tool> {
    let line = head.lines().find(|line| line.contains("maintained automatically by"))?;
    Tool::BOTH.into_iter().find(|tool| line.contains(&format!("\"{} init\"", tool.program())))
}

/// As Terragrunt asks its own binary.
pub fn ask_wrapper(choice: &Choice, question: &Question<'_>) -> Result<Tool> {
    let mut command = Command::new(&choice.program);
    command.arg("-version").current_dir(question.folder).env_clear().envs(question.environment.iter());
    let output = command.env("CHECKPOINT_DISABLE", "1").stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot start `{}`", choice.program.display()))?;
    let version = String::from_utf8_lossy(&output.stdout);
    Tool::BOTH.into_iter().find(|tool| version.contains(&format!("{tool} v"))).with_context(|| {
        let program = choice.program.display();
        format!("cannot tell whether `{program}` is the tool that wrote {NAME}; set `tool` beside `binary`")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_writer_is_read_however_the_file_was_saved() {
        let line = r#"# This file is maintained automatically by "tofu init"."#;
        for head in [format!("{line}\n"), format!("\u{feff}{line}\r\n"), format!("# Run \"terraform init\"\n\n{line}")]
        {
            assert_eq!(last_writer(&head), Some(Tool::OpenTofu), "{head:?}");
        }
        assert_eq!(last_writer("provider \"a/b/c\" {}"), None);
    }
}
