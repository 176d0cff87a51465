//! The version that a unit's files ask for.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use tf_config::terragrunt::Configs;
use tf_config::{Error, Place, Wanted};
use tf_versions::{Request, Tool};

use super::question::{Choice, Question, is_this_program};
use crate::unit;

/// One engine serves a unit's `init` and its `plan`, and warns only the first time.
static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

impl Question<'_> {
    /// For `version = "auto"`.
    pub(super) fn auto(&self, tool: Tool) -> Result<Choice> {
        let is_a_link = || self.environment.get("TG_TF_PATH").is_some_and(|path| is_this_program(Path::new(path)));
        if tool == Tool::Terraform && self.settings.tool.is_none() && !is_a_link() {
            self.refuse_opentofus_unit()?;
        }
        self.pinned(tool)?.with_context(|| self.no_pin(tool))
    }

    /// What the unit's files ask for, if they do.
    pub(super) fn pinned(&self, tool: Tool) -> Result<Option<Choice>> {
        let Some(Wanted { request, places, .. }) = self.wanted(tool)? else { return Ok(None) };
        let places: Vec<String> = places.iter().map(|place| self.shown(place)).collect();
        self.installed(tool, &request, &places.join(" with ")).map(Some)
    }

    fn wanted(&self, tool: Tool) -> Result<Option<Wanted>> {
        let configs = Configs::default();
        let warn = |warning: String| {
            if WARNED.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone()) {
                (self.progress)(format!("warning: {warning}"));
            }
        };
        let ask = |unit: &Path| -> Result<Option<Wanted>> {
            let wanted = tf_config::wanted_with(tool, unit, unit, configs.unit(unit), &warn)?;
            if let Some(Wanted { request, unread_source: Some(place), .. }) = &wanted
                && !matches!(request, Request::Exact(_))
            {
                warn(format!(
                    "until a dependency has a cache, its outputs are read without its `source` at {place}, so the \
                     version is chosen by `{request}` alone. Pin an exact version for it, in a version file or in \
                     `terraform_version_constraint`"
                ));
            }
            Ok(wanted)
        };
        let owners = unit::scratch_owners(self.folder, self.environment)?;
        let Some((first, others)) = owners.split_first() else {
            let unit = unit::own_folder(self.folder, self.environment)?;
            let config = match unit::other_config(&unit, self.environment)? {
                Some(file) => configs.unit_of_file(&file).map(Some),
                None => configs.unit(&unit),
            };
            if unit != self.folder && matches!(config, Ok(None)) {
                warn(format!(
                    "{} has no terragrunt.hcl, so the version is chosen without any `terraform_version_constraint`. \
                     Name the unit's file in TG_CONFIG, since only Terragrunt sees `--config`",
                    unit.display()
                ));
            }
            if let Ok(Some(config)) = &config
                && unit != self.folder
            {
                // Terragrunt hides what is said in a scratch folder, so the unit that depends on it repeats the warnings.
                unit::uncached_dependencies(config, &configs).for_each(|dependency| drop(ask(&dependency)));
            }
            return Ok(tf_config::wanted_with(tool, &unit, self.folder, config, &warn)?);
        };
        let wanted = ask(first)?;
        let request = |wanted: &Option<Wanted>| wanted.as_ref().map(|wanted| wanted.request.to_string());
        for other in others {
            if request(&ask(other)?) != request(&wanted) {
                bail!(
                    "cannot tell whether Terragrunt is reading the outputs of {} or of {}, which ask for different \
                     versions; run `terragrunt init` in both first, or leave `download_dir` at its default",
                    first.display(),
                    other.display()
                );
            }
        }
        Ok(wanted)
    }

    /// `required_version` names no tool, so it would install Terraform for a unit that only OpenTofu has ever run.
    fn refuse_opentofus_unit(&self) -> Result<()> {
        let unit = unit::own_folder(self.folder, self.environment)?;
        let place = match tf_config::version_file(&unit, Tool::OpenTofu) {
            Ok(Some(entry)) => entry.place,
            Err(Error::Invalid { place, .. }) => place,
            Ok(None) | Err(_) => return Ok(()),
        };
        if tf_config::version_file(&unit, Tool::Terraform)?.is_none() {
            bail!(
                "{} names a version of OpenTofu, and no version file names one of Terraform, which is the default. Set \
                 `tool` (TF_ENGINE_TOOL, --tool) to opentofu, or to terraform if that is meant",
                self.shown(&place)
            );
        }
        Ok(())
    }

    pub(super) fn no_pin(&self, tool: Tool) -> String {
        let name = tool.name();
        match unit::scratch_owners(self.folder, self.environment).unwrap_or_default().first() {
            Some(owner) => format!(
                "nothing names a version of {tool} for the dependency {}, whose outputs are read without downloading \
                 its source; add .{name}-version or `terraform_version_constraint` to it",
                owner.display()
            ),
            None => format!(
                "nothing names a version of {tool} for this folder; add `required_version`, .{name}-version or a line \
                 in .tool-versions or mise.toml, or set `version` (TF_ENGINE_VERSION) to one"
            ),
        }
    }

    fn shown(&self, place: &Place) -> String {
        format!("{}:{}", place.path.strip_prefix(self.folder).unwrap_or(&place.path).display(), place.line)
    }
}
