//! Decides between Terraform and OpenTofu.

use std::path::Path;

use anyhow::{Result, bail};
use tf_config::{Error, Evidence, Sign};
use tf_versions::Tool;

use super::chooser::Chooser;
use crate::settings::Settings;

/// How the user named the program to run. An earlier variant overrides a later one.
#[derive(Debug, PartialEq)]
pub enum Preference<'a> {
    Binary(&'a Path),
    Tool(Tool),
    Command(&'a str),
    /// Outside Terragrunt, the unit's `terraform_binary` names OpenTofu.
    UnitsOpenTofu,
    Default,
}

impl Chooser<'_> {
    pub(super) fn preference(&self) -> Preference<'_> {
        // Terragrunt asks for `tofu` by default wherever OpenTofu is installed. So `tofu` counts as the user's choice
        // only if one of Terragrunt's variables names it.
        let is_default = self.command == "tofu" && self.path_variable() != Some("tofu");
        let names_opentofu = |evidence: &Evidence| is_for(&evidence.binary, Tool::OpenTofu);
        match self.settings {
            Settings { binary: Some(path), .. } => Preference::Binary(path),
            Settings { tool: Some(tool), .. } => Preference::Tool(*tool),
            _ if self.command.is_empty() && self.evidence().iter().all(names_opentofu) => Preference::UnitsOpenTofu,
            _ if is_default || self.command.is_empty() => Preference::Default,
            _ => Preference::Command(self.command),
        }
    }

    /// The tool that the user means, provided that `binary` is not set.
    pub(super) fn tool(&self) -> Tool {
        match self.preference() {
            Preference::Tool(tool) => tool,
            Preference::Command(command) => Tool::of_program(command).unwrap_or(Tool::Terraform),
            Preference::UnitsOpenTofu => Tool::OpenTofu,
            Preference::Binary(_) | Preference::Default => Tool::Terraform,
        }
    }

    /// Fails if Terraform would run only because it is the default, in a unit that shows signs of OpenTofu. Terraform
    /// would rewrite that unit's state.
    pub(super) fn refuse_opentofus_unit(&self) -> Result<()> {
        // With the flag `--tf-path`, Terragrunt's variables have TG_TF_PATH, and the run's variables do not.
        let flag = self.terragrunt.get("TG_TF_PATH");
        let is_only_the_default = match self.preference() {
            Preference::Default => true,
            // Terragrunt also asks for `terraform` by default, where OpenTofu is not installed.
            Preference::Command("terraform") => flag.is_none(),
            _ => false,
        };
        if !is_only_the_default
            || self.path_variable().is_some_and(|path| Tool::of_program(path) != Some(Tool::OpenTofu))
        {
            return Ok(());
        }
        let is_unsettled = |evidence: &&Evidence| {
            evidence.lock_file().into_iter().chain(&evidence.binary).all(|sign| sign.tool != Tool::Terraform)
        };
        // A hook or a wrapper script may run `exec` below a Terragrunt whose flag names any program.
        let flagged = flag.and_then(Tool::of_program);
        if flagged == Some(Tool::Terraform) {
            return Ok(());
        }
        let by_flag = || flagged.map(|_| "Terragrunt's `--tf-path` names OpenTofu".to_owned());
        let mut unsettled = self.evidence().iter().filter(is_unsettled);
        if let Some(sign) = unsettled.find_map(|evidence| by_flag().or_else(|| self.sign_of_opentofu(evidence))) {
            bail!(
                "{sign}, but Terraform would run, because it is the default; nothing was run. Terraform would rewrite \
                 the provider addresses in OpenTofu's state. Set `tool` (TF_ENGINE_TOOL, --tool) to opentofu or to \
                 terraform. In an `engine` block, that is `meta = {{ tool = \"opentofu\" }}`"
            );
        }
        Ok(())
    }

    fn sign_of_opentofu(&self, evidence: &Evidence) -> Option<String> {
        if let Some(binary) = &evidence.binary {
            return Some(format!("`terraform_binary` at {} names OpenTofu", self.shown(&binary.place)));
        }
        if let Some(error) = evidence.unknown_binary.as_ref().filter(|_| self.command != "terraform") {
            return Some(format!("`terraform_binary` may name OpenTofu ({error})"));
        }
        if let Some(error) = (self.command == "tofu").then(|| self.unreadable_binary()).flatten() {
            return Some(format!(
                "a file that the engine cannot read may set `terraform_binary` to OpenTofu ({error})"
            ));
        }
        if let Some(place) = &evidence.lone_tofu_file {
            let name = place.path.file_name().unwrap_or_default().display();
            return Some(format!("{name} holds code that only OpenTofu reads"));
        }
        let file = evidence.nearest_version_file().filter(|sign| sign.tool == Tool::OpenTofu)?;
        Some(format!("{} names a version of OpenTofu", self.shown(&file.place)))
    }

    /// Why the engine cannot read the unit's file, or an include that could set `terraform_binary`.
    fn unreadable_binary(&self) -> Option<Error> {
        self.locations().ok()?.iter().find_map(|location| {
            self.unit_at(location).transpose()?.and_then(|unit| unit.attribute("terraform_binary")).err()
        })
    }

    fn path_variable(&self) -> Option<&str> {
        self.environment.get("TG_TF_PATH").or(self.environment.get("TERRAGRUNT_TFPATH"))
    }
}

fn is_for(sign: &Option<Sign>, tool: Tool) -> bool {
    sign.as_ref().is_some_and(|sign| sign.tool == tool)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::choice::Purpose;
    use crate::environment::Environment;

    #[test]
    fn the_first_thing_that_the_user_said_decides() {
        let (nothing, tofu) = (Settings::default(), Settings { tool: Some(Tool::OpenTofu), ..Settings::default() });
        let both = Settings { binary: Some("/opt/tf".into()), ..tofu.clone() };
        for (settings, command, tf_path, expected) in [
            (&both, "terraform", "terraform", Preference::Binary(Path::new("/opt/tf"))),
            (&tofu, "terraform", "terraform", Preference::Tool(Tool::OpenTofu)),
            (&nothing, "terraform", "", Preference::Command("terraform")),
            (&nothing, "/opt/tofu", "", Preference::Command("/opt/tofu")),
            (&nothing, "tofu", "tofu", Preference::Command("tofu")),
            (&nothing, "tofu", "", Preference::Default),
            (&nothing, "", "", Preference::Default),
        ] {
            let (environment, folder) = (&Environment::of(&[("TG_TF_PATH", tf_path)]), Path::new("."));
            let chooser = Chooser {
                settings,
                command,
                is_engine: true,
                folder,
                environment,
                terragrunt: environment,
                progress: &drop,
                purpose: Purpose::Show,
                read: Default::default(),
            };
            assert_eq!(chooser.preference(), expected);
        }
    }
}
