//! The input and the result of choosing a binary.

use std::cell::OnceCell;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use tf_config::{Evidence, Loader, Location};
use tf_install::Progress;
use tf_versions::{Tool, Version};

use crate::environment::Environment;
use crate::settings::Settings;
use crate::unit;

/// Everything that decides which binary runs. The other files of `choice` hold its methods.
pub struct Chooser<'a> {
    pub settings: &'a Settings,
    /// What Terragrunt would run without an engine; empty if there is no Terragrunt.
    pub command: &'a str,
    /// False for a link or a command. There, `command` comes from TG_TF_PATH, and no Terragrunt need have checked it.
    pub is_engine: bool,
    /// Where the tool will run.
    pub folder: &'a Path,
    pub environment: &'a Environment,
    /// Terragrunt's variables, with each flag that can be seen in place of its variable.
    pub terragrunt: &'a Environment,
    pub progress: Progress<'a>,
    pub purpose: Purpose,
    pub read: Read,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Run,
    /// For `which`. The choice may name a binary that is not installed yet.
    Show,
    Install,
    /// The tool will only print its version or its help.
    Answer,
    /// Like `Answer`, for the `-version` that Terragrunt checks a unit's constraint against.
    Probe,
}

impl Purpose {
    pub fn only_asks(self) -> bool {
        matches!(self, Self::Answer | Self::Probe)
    }
}

/// What has been read of the unit. Nothing is read until it is needed, because finding the unit can take a search.
#[derive(Default)]
pub struct Read {
    pub(super) loader: OnceCell<Loader>,
    pub(super) locations: OnceCell<Result<Vec<Location>, String>>,
    pub(super) evidence: OnceCell<Vec<Evidence>>,
}

#[derive(Clone)]
pub struct Choice {
    pub program: PathBuf,
    /// `None` for a wrapper script whose name is neither Terraform's nor OpenTofu's.
    pub tool: Option<Tool>,
    /// `None` for a binary that the engine has not installed.
    pub version: Option<Version>,
    /// What `which` prints after "because".
    pub reason: String,
}

impl Choice {
    /// What the program prints for `-version`.
    pub fn ask_version(&self, folder: &Path, environment: &Environment) -> Result<String> {
        let mut command = Command::new(&self.program);
        command.arg("-version").current_dir(folder).env_clear().envs(environment.iter());
        // If a wrapper starts the engine again, TF_ENGINE_ALLOW_TOOL_SWITCH keeps that engine from asking the wrapper
        // too, which would never end.
        command.env("CHECKPOINT_DISABLE", "1").env("TF_ENGINE_ALLOW_TOOL_SWITCH", "true").stdin(Stdio::null());
        let output = command.output().with_context(|| format!("cannot start `{}`", self.program.display()))?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

impl Chooser<'_> {
    /// Expands `~`, and makes a relative path start at the folder of terragrunt.hcl, not at Terragrunt's working copy.
    pub(super) fn beside_the_unit(&self, path: &Path) -> Result<PathBuf> {
        match (path.strip_prefix("~"), self.environment.get("HOME").or(self.environment.get("USERPROFILE"))) {
            (Ok(rest), Some(home)) => Ok(Path::new(home).join(rest)),
            _ if path.is_absolute() => Ok(path.to_owned()),
            _ => Ok(unit::own_folder(self.folder, self.terragrunt)?.join(path)),
        }
    }
}

/// How a user chooses this tool, for error messages.
pub fn setting_for(tool: Tool) -> String {
    format!("`tool = \"{}\"` in the engine block's meta", tool.name())
}

pub fn is_this_program(path: &Path) -> bool {
    env::current_exe().and_then(|own| same_file::is_same_file(own, path)).unwrap_or(false)
}
