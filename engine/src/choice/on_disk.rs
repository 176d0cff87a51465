//! Binaries that the user installed, as opposed to those in the engine's store.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tf_versions::Tool;

use super::question::{Choice, Question, is_this_program, setting_for};

impl Question<'_> {
    /// A bare name is looked up on PATH.
    pub(super) fn executable(&self, name: &Path, reason: &str) -> Result<Choice> {
        let is_bare = name.components().count() == 1;
        let path = if is_bare { name.to_owned() } else { self.beside_the_unit(name)? };
        let Some(program) = self.candidates(&path).next() else {
            let problem = if is_bare {
                "is not on PATH; install it"
            } else {
                "is not an executable file; check the path and the file's permissions"
            };
            bail!("`{}` {problem}", path.display())
        };
        self.choice_of(program, reason.into())
    }

    pub(super) fn on_path(&self, tool: Tool, reason: &str) -> Result<Choice> {
        let mut candidates = self.candidates(Path::new(tool.program())).peekable();
        // A link to the engine would run the version that the folder's files ask for, so choose that version here.
        if candidates.peek().is_some_and(|first| is_this_program(first)) {
            return self.as_link(tool);
        }
        let program = candidates.next().with_context(|| {
            let other = tool.other();
            format!(
                "`{}` is not on PATH; install it, or set `version` to have the engine install it. {other} never runs \
                 in place of {tool}. If this unit uses {other}, set {}",
                tool.program(),
                setting_for(other)
            )
        })?;
        self.choice_of(program, format!("{reason}, and this is the first on PATH"))
    }

    /// The version that the folder's files ask for. If they ask for none, the next program on PATH after the link.
    pub(super) fn as_link(&self, tool: Tool) -> Result<Choice> {
        if let Some(choice) = self.pinned(tool)? {
            return Ok(choice);
        }
        let program = self.candidates(Path::new(tool.program())).find(|candidate| !is_this_program(candidate));
        let program = program.with_context(|| {
            let (no_pin, name) = (self.no_pin(tool), tool.program());
            format!(
                "{no_pin}. `{name}` is a link to the engine, and no other is on PATH. A link reads the TF_ENGINE_ \
                 variables, but cannot read the engine block's `meta`"
            )
        })?;
        self.choice_of(program, "no file names a version, and this is the next on PATH after the engine's link".into())
    }

    fn candidates<'a>(&'a self, name: &'a Path) -> impl Iterator<Item = PathBuf> {
        which::which_in_all(name, self.environment.get("PATH"), self.folder).into_iter().flatten()
    }

    fn choice_of(&self, program: PathBuf, reason: String) -> Result<Choice> {
        // The system would hand an empty file to the shell, which does nothing and exits 0.
        let is_empty = cfg!(unix) && program.metadata().is_ok_and(|file| file.len() == 0);
        ensure!(!is_empty, "`{}` is an empty file; install it again", program.display());
        // The name of a link's target counts first, because `terraform` is often a link to OpenTofu.
        let by_target = program.canonicalize().ok().and_then(|target| tool_named(&target));
        Ok(Choice { tool: by_target.or_else(|| tool_named(&program)).or(self.settings.tool), program, reason })
    }
}

/// The tool of a file such as `tofu`, `terraform.exe` or `terraform_v1.5.7`.
pub fn tool_named(path: &Path) -> Option<Tool> {
    let name = path.file_stem()?.to_str()?;
    name.trim_end_matches(|character: char| !character.is_alphabetic() || character == 'v').parse().ok()
}
