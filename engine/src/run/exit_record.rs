//! Writes the child's exit code to `exit_code_file`. With any engine, Terragrunt drops the exit code of `plan
//! -detailed-exitcode`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::job::Job;

/// The file holds 1 until the child has exited, so that a failed run never leaves an earlier run's 0 in the file.
pub struct ExitRecord(Option<PathBuf>);

impl ExitRecord {
    pub fn begin(job: &Job) -> Result<Self> {
        // Terragrunt starts these runs by itself, before and after the user's command and for the units that depend on
        // this one. They must not overwrite the exit code of the user's command.
        let is_side_run = matches!(job.subcommand(), "init" | "output" | "show") || job.hook().is_some();
        Self::at(job.settings.exit_code_file.as_deref().filter(|_| !is_side_run), &job.folder)
    }

    /// A relative `file` starts at `folder`, where the unit's hooks run too.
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
