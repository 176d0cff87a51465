//! The version that Terragrunt has checked through a link.
//!
//! Terragrunt asks the link for its version, and stops unless the answer satisfies `terraform_version_constraint`. So
//! where the engine cannot evaluate that constraint, the link records its answer, and the unit runs that very version.

use std::fs;
use std::path::{Path, PathBuf};

use tf_versions::{Tool, Version};

use super::chooser::Chooser;
use crate::{ancestor, unit};

/// One unit's record, for the Terragrunt that is running now.
pub struct Record {
    path: PathBuf,
    terragrunt: String,
}

impl Record {
    /// Returns None if no Terragrunt has started this process, or if that Terragrunt checks another program.
    pub fn of(chooser: &Chooser<'_>, unit: &Path, tool: Tool) -> Option<Self> {
        // Terragrunt also asks a `tofu` on PATH for its version, only to see whether OpenTofu is installed.
        if !chooser.command.is_empty() && !chooser.command_is_the_link_of(tool) {
            return None;
        }
        // The folder does not depend on `install_dir`, because a link cannot read `meta`.
        let folder = chooser.default_store().ok()?.join("checked");
        let name = format!("{}-{}", tool.name(), unit::hash_of(&unit.canonicalize().ok()?.to_string_lossy()));
        Some(Self { path: folder.join(name), terragrunt: ancestor::terragrunt()?.identity })
    }

    pub fn read(&self) -> Option<Version> {
        let text = fs::read_to_string(&self.path).ok()?;
        // The line end shows that the file is whole.
        let (terragrunt, version) = text.strip_suffix('\n')?.split_once('\t')?;
        version.parse().ok().filter(|_| terragrunt == self.terragrunt)
    }

    /// If this fails, the unit's run is refused later, with the advice to pin a version.
    pub fn write(&self, version: &Version) {
        let _ = self.path.parent().map(fs::create_dir_all);
        let _ = fs::write(&self.path, format!("{}\t{version}\n", self.terragrunt));
    }
}
