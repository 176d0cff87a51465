//! The child's true exit code in a file, since Terragrunt drops it for `plan -detailed-exitcode` through any engine.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::job::Job;

/// Holds 1 until the child has exited, so that no kind of failure leaves an older success behind.
pub struct ExitRecord(Option<PathBuf>);

impl ExitRecord {
    pub fn begin(job: &Job) -> Result<Self> {
        // Terragrunt runs these by itself, around the user's command and for the units that depend on this one.
        let is_side_run =
            matches!(job.subcommand(), "init" | "output" | "show") || job.environment.get("TG_CTX_HOOK_NAME").is_some();
        Self::at(job.settings.exit_code_file.as_deref().filter(|_| !is_side_run), &job.folder)
    }

    /// A relative `file` is in `folder`, where the unit's hooks run too.
    pub fn at(file: Option<&Path>, folder: &Path) -> Result<Self> {
        let record = Self(file.map(|file| folder.join(file)));
        record.finish(1)?;
        Ok(record)
    }

    pub fn finish(&self, code: i32) -> Result<()> {
        let Some(path) = &self.0 else { return Ok(()) };
        fs::write(path, format!("{code}\n"))
            .with_context(|| format!("cannot write `exit_code_file`, {}; check that its folder exists", path.display()))
    }
}

pub fn warning(job: &Job) -> Option<String> {
    (job.settings.exit_code_file.is_none() && job.has_flag("detailed-exitcode")).then(|| {
        "through an engine, Terragrunt exits 0 for -detailed-exitcode even if the plan has changes or fails. To get the \
         true code, set `exit_code_file` in the engine block's meta, and add the hook from the engine's docs/engine.md"
            .to_owned()
    })
}
