//! Choosing the binary to run. The engine never falls back from Terraform to OpenTofu or the other way round, because
//! the other tool would rewrite the unit's provider addresses.

mod in_use;
mod installed;
mod lock_file;
mod on_disk;
mod pinned;
mod question;

use std::path::Path;

use anyhow::{Context, Result};
use tf_versions::Tool;

use self::lock_file::ChosenBy;
pub use self::question::{Choice, Question};
use crate::settings::{Settings, Wanted};

/// How the user named the program to run. An earlier variant overrides a later one.
#[derive(Debug, PartialEq)]
enum Wish<'a> {
    Binary(&'a Path),
    Tool(Tool),
    Command(&'a str),
    Default,
}

impl Question<'_> {
    /// Finds the binary, and fails if the other tool wrote the unit's lock file.
    pub fn choose(&self) -> Result<Choice> {
        if self.settings.version.is_some() && self.settings.binary.is_none() {
            // The lock file is checked first, so that nothing is downloaded for a run that would be refused.
            lock_file::refuse_switch(self, ChosenBy::Settings, || Ok(self.tool()))?;
            return self.find();
        }
        let choice = self.find()?;
        lock_file::refuse_switch(self, ChosenBy::Settings, || {
            choice.tool.map_or_else(|| lock_file::ask_wrapper(&choice, self), Ok)
        })?;
        Ok(choice)
    }

    /// Like [`Self::choose`], for the link of `tool`.
    pub fn choose_for_link(&self, tool: Tool) -> Result<Choice> {
        lock_file::refuse_switch(self, ChosenBy::Link, || Ok(tool))?;
        let choice = self.find_for_link(tool)?;
        // The next `terraform` on PATH may itself be a link to OpenTofu.
        lock_file::refuse_switch(self, ChosenBy::Link, || Ok(choice.tool.unwrap_or(tool)))?;
        Ok(choice)
    }

    /// Like [`Self::find`], for the link of `tool`.
    pub fn find_for_link(&self, tool: Tool) -> Result<Choice> {
        if self.settings.version.is_some() { self.find() } else { self.as_link(tool) }
    }

    /// Finds the binary, and installs it if need be, without a look at the lock file.
    pub fn find(&self) -> Result<Choice> {
        let asked_for = "Terragrunt asks for it, by TG_TF_PATH, --tf-path or terraform_binary";
        match (self.wish(), &self.settings.version) {
            (Wish::Binary(path), _) => self.executable(path, "`binary` names it").context("cannot run `binary`"),
            (_, Some(Wanted::Named(request))) => self.installed(self.tool(), request, "`version`"),
            (_, Some(Wanted::Auto)) => self.auto(self.tool()),
            (Wish::Tool(tool), None) => self.on_path(tool, &format!("`tool` is {tool}")),
            (Wish::Command("terraform" | "tofu"), None) => self.on_path(self.tool(), asked_for),
            (Wish::Command(command), None) => self.executable(Path::new(command), asked_for),
            (Wish::Default, None) => self.on_path(Tool::Terraform, "Terraform is the default"),
        }
    }

    /// The tool that the user means, provided that `binary` is not set.
    fn tool(&self) -> Tool {
        match self.wish() {
            Wish::Tool(tool) => tool,
            Wish::Command(command) => on_disk::tool_named(Path::new(command)).unwrap_or(Tool::Terraform),
            Wish::Binary(_) | Wish::Default => Tool::Terraform,
        }
    }

    fn wish(&self) -> Wish<'_> {
        // Terragrunt asks for `tofu` by default wherever OpenTofu is installed. So `tofu` counts as the user's choice
        // only if one of Terragrunt's variables names it.
        let is_set = |variable| self.environment.get(variable) == Some("tofu");
        let is_default = self.command == "tofu" && !is_set("TG_TF_PATH") && !is_set("TERRAGRUNT_TFPATH");
        match self.settings {
            Settings { binary: Some(path), .. } => Wish::Binary(path),
            Settings { tool: Some(tool), .. } => Wish::Tool(*tool),
            _ if is_default || self.command.is_empty() => Wish::Default,
            _ => Wish::Command(self.command),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::environment::Environment;

    #[test]
    fn the_first_thing_that_the_user_said_decides() {
        let (nothing, tofu) = (Settings::default(), Settings { tool: Some(Tool::OpenTofu), ..Settings::default() });
        let both = Settings { binary: Some("/opt/tf".into()), ..tofu.clone() };
        for (settings, command, tf_path, expected) in [
            (&both, "terraform", "terraform", Wish::Binary(Path::new("/opt/tf"))),
            (&tofu, "terraform", "terraform", Wish::Tool(Tool::OpenTofu)),
            (&nothing, "terraform", "", Wish::Command("terraform")),
            (&nothing, "/opt/tofu", "", Wish::Command("/opt/tofu")),
            (&nothing, "tofu", "tofu", Wish::Command("tofu")),
            (&nothing, "tofu", "", Wish::Default),
            (&nothing, "", "", Wish::Default),
        ] {
            let (environment, folder) = (&Environment::of(&[("TG_TF_PATH", tf_path)]), Path::new("."));
            let question = Question { settings, command, folder, environment, progress: &drop, may_download: false };
            assert_eq!(question.wish(), expected);
        }
    }
}
