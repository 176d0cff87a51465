//! Choosing the binary to run. The engine never falls back from Terraform to OpenTofu or the other way round, because
//! the other tool would rewrite the unit's provider addresses.

mod checked;
mod chooser;
mod in_use;
mod installed;
mod link;
mod lock_file;
mod on_disk;
mod pinned;
mod special_files;
mod tool;
mod unit_files;

use std::path::Path;

use anyhow::{Context, Result};
use tf_versions::Tool;

pub use self::chooser::{Choice, Chooser, Purpose, Read};
pub use self::link::LinkName;
use self::lock_file::ChosenBy;
use self::tool::Preference;
use crate::settings::Wanted;

impl Chooser<'_> {
    /// Finds the binary, and fails if the unit rules out its tool or its version.
    pub fn choose(&self) -> Result<Choice> {
        self.refuse_special_files()?;
        self.refuse_opentofus_unit()?;
        let is_installed = self.settings.version.is_some() && self.settings.binary.is_none();
        if is_installed {
            // The lock file is checked first, so that nothing is downloaded for a run that would be refused.
            lock_file::refuse_switch(self, ChosenBy::Settings, || Ok(self.tool()))?;
        }
        let choice = self.find()?;
        // Under Terragrunt the link itself runs, because it must not see the settings in `meta`.
        if !self.is_engine
            && let Some(choice) = self.behind_link(&choice.program)
        {
            return choice;
        }
        if !is_installed || choice.version.is_none() {
            lock_file::refuse_switch(self, ChosenBy::Settings, || {
                choice.tool.map_or_else(|| lock_file::ask_wrapper(&choice, self), Ok)
            })?;
        }
        self.check_against_the_unit(&choice)?;
        Ok(choice)
    }

    /// For `install`. A version that the user names is installed whatever the folder's files allow.
    pub fn choose_to_install(&self) -> Result<Choice> {
        if matches!(self.settings.version, Some(Wanted::Auto)) {
            self.refuse_opentofus_unit()?;
        }
        self.find()
    }

    /// Like [`Self::choose`], for the link of `tool`.
    pub fn choose_for_link(&self, tool: Tool) -> Result<Choice> {
        self.refuse_special_files()?;
        let find = || if self.settings.version.is_some() { self.find() } else { self.as_link(tool) };
        // Terragrunt asks both tools for their versions, whichever it goes on to run, so that is never refused.
        if self.purpose.only_asks() {
            return find();
        }
        lock_file::refuse_switch(self, ChosenBy::Link, || Ok(tool))?;
        let choice = find()?;
        // The next `terraform` on PATH may itself be a link to OpenTofu.
        if choice.tool == Some(tool.other()) {
            lock_file::refuse_switch(self, ChosenBy::Link, || Ok(tool.other()))?;
        }
        self.check_against_the_unit(&choice)?;
        Ok(choice)
    }

    /// Finds the binary, and installs it if need be, without a look at the lock file.
    fn find(&self) -> Result<Choice> {
        let asked_for = "Terragrunt asks for it, by TG_TF_PATH, --tf-path or terraform_binary";
        match (self.preference(), &self.settings.version) {
            (Preference::Binary(path), _) => self.executable(path, "`binary` names it").context("cannot run `binary`"),
            (_, Some(Wanted::Named(request))) => self.named(self.tool(), request),
            (_, Some(Wanted::Auto)) => self.auto(self.tool()),
            (Preference::Tool(tool), None) => self.on_path(tool, &format!("`tool` is {tool}")),
            (Preference::Command("terraform" | "tofu"), None) => self.on_path(self.tool(), asked_for),
            (Preference::Command(command), None) => self.executable(Path::new(command), asked_for),
            (Preference::UnitsOpenTofu, None) => self.on_path(Tool::OpenTofu, "`terraform_binary` names OpenTofu"),
            (Preference::Default, None) => self.on_path(Tool::Terraform, "Terraform is the default"),
        }
    }
}
