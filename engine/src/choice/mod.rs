//! Choosing the binary to run. One tool never stands in for the other, as that rewrites a unit's provider addresses.

mod lock_file;
mod tool;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub use self::tool::Tool;
use crate::environment::Environment;
use crate::settings::Settings;
use crate::unit;

pub struct Question<'a> {
    pub settings: &'a Settings,
    /// What Terragrunt would run without an engine; empty if there is no Terragrunt.
    pub command: &'a str,
    /// Where the tool will run.
    pub folder: &'a Path,
    pub environment: &'a Environment,
}

pub struct Choice {
    pub program: PathBuf,
    /// None for a wrapper whose name doesn't tell.
    pub tool: Option<Tool>,
    pub reason: String,
}

/// What decided, in order of precedence.
#[derive(Debug, PartialEq)]
enum Wish<'a> {
    Binary(&'a Path),
    Tool(Tool),
    Command(&'a str),
    Default,
}

impl Question<'_> {
    pub fn choose(&self) -> Result<Choice> {
        let (program, reason) = match self.wish() {
            Wish::Binary(path) => (self.find_binary(path).context("cannot run `binary`")?, "`binary` names it".into()),
            Wish::Tool(tool) => (self.find_tool(tool)?, format!("`tool` is {tool}, and this is the first on PATH")),
            Wish::Command(command) => {
                let program =
                    Tool::with_program(command).map_or_else(|| self.find(command), |tool| self.find_tool(tool));
                (program?, "Terragrunt asks for it, by TG_TF_PATH, --tf-path or terraform_binary".into())
            }
            Wish::Default => {
                (self.find_tool(Tool::Terraform)?, "Terraform is the default, and this is the first on PATH".into())
            }
        };
        let choice = Choice { tool: Tool::of_file(&program).or(self.settings.tool), program, reason };
        if !self.settings.allow_tool_switch {
            lock_file::refuse_switch(&choice, self)?;
        }
        Ok(choice)
    }

    fn wish(&self) -> Wish<'_> {
        // Terragrunt asks for `tofu` wherever that is installed, so the name is a choice only with a variable behind it.
        let is_set = |variable| self.environment.get(variable) == Some("tofu");
        let is_default = self.command == "tofu" && !is_set("TG_TF_PATH") && !is_set("TERRAGRUNT_TFPATH");
        match self.settings {
            Settings { binary: Some(path), .. } => Wish::Binary(path),
            Settings { tool: Some(tool), .. } => Wish::Tool(*tool),
            _ if is_default || self.command.is_empty() => Wish::Default,
            _ => Wish::Command(self.command),
        }
    }

    /// A relative path means what it seems to beside terragrunt.hcl, not in Terragrunt's working copy.
    fn find_binary(&self, path: &Path) -> Result<PathBuf> {
        if path.is_relative() && path.components().count() > 1 {
            return self.find(unit::own_folder(self.folder, self.environment)?.join(path));
        }
        self.find(path)
    }

    fn find_tool(&self, tool: Tool) -> Result<PathBuf> {
        let other = tool.other();
        self.find(tool.program()).or_else(|error| {
            bail!("{error}. {other} never runs in place of {tool}; if this unit is {other}'s, set {}", other.setting())
        })
    }

    fn find(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let name = name.as_ref();
        which::which_in(name, self.environment.get("PATH"), self.folder).or_else(|_| match name.components().count() {
            1 => bail!("`{}` is not on PATH; install it", name.display()),
            _ => bail!("`{}` is not an executable file; check its path and its mode", name.display()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_thing_that_the_user_said_decides() {
        let (nothing, tofu) = (Settings::default(), Settings { tool: Some(Tool::OpenTofu), ..Settings::default() });
        let both = Settings { binary: Some("/opt/tf".into()), tool: Some(Tool::OpenTofu), ..Settings::default() };
        for (settings, command, tf_path, expected) in [
            (&both, "terraform", "terraform", Wish::Binary(Path::new("/opt/tf"))),
            (&tofu, "terraform", "terraform", Wish::Tool(Tool::OpenTofu)),
            (&nothing, "terraform", "", Wish::Command("terraform")),
            (&nothing, "/opt/tofu", "", Wish::Command("/opt/tofu")),
            (&nothing, "tofu", "tofu", Wish::Command("tofu")),
            (&nothing, "tofu", "", Wish::Default),
            (&nothing, "", "", Wish::Default),
        ] {
            let environment = &Environment::of(&[("TG_TF_PATH", tf_path)]);
            assert_eq!(Question { settings, command, folder: Path::new("."), environment }.wish(), expected);
        }
    }
}
