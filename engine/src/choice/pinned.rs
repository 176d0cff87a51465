//! The version that a unit's files ask for.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use tf_config::{Cause, Inputs, Loader, Location, Part, Place, Wanted};
use tf_versions::{Request, Tool};

use super::question::{Choice, Question, is_this_program};
use crate::unit;

/// The warnings that were given. One engine serves a unit's `init` and its `plan`, and should warn only once.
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

    /// The version that the unit's files ask for, or `None` if they name no version.
    pub(super) fn pinned(&self, tool: Tool) -> Result<Option<Choice>> {
        let Some(Wanted { request, places, .. }) = self.wanted(tool)? else { return Ok(None) };
        let places: Vec<String> = places.iter().map(|place| self.shown(place)).collect();
        self.installed(tool, &request, &places.join(" with ")).map(Some)
    }

    fn wanted(&self, tool: Tool) -> Result<Option<Wanted>> {
        let loader = Loader::new(Inputs::default());
        let warn = |warning: String| {
            if WARNED.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone()) {
                (self.progress)(format!("warning: {warning}"));
            }
        };
        let wanted_at = |location: &Location| -> Result<Option<Wanted>> {
            let root = loader.load(location, |_| tool);
            let wanted = root.wanted()?;
            let is_exact = matches!(wanted, Some(Wanted { request: Request::Exact(_), .. }));
            for unknown in root.unknowns().filter(|unknown| unknown.affects.tool_version()) {
                match unknown.part {
                    Part::VersionFile => bail!("{unknown}"),
                    Part::File if !is_exact => bail!("{unknown}"),
                    Part::File | Part::Call | Part::RemoteFile => {}
                    _ if is_exact || unknown.cause == Cause::NotFetched => {}
                    _ => warn(format!("the version is chosen without a part that cannot be worked out: {unknown}")),
                }
            }
            Ok(wanted)
        };
        let ask = |unit: &Path| wanted_at(&Location::of_folder(unit));
        let owners = unit::scratch_owners(self.folder, self.environment)?;
        let Some((first, others)) = owners.split_first() else {
            let unit = unit::own_folder(self.folder, self.environment)?;
            let config = unit::other_config(&unit, self.environment)?;
            let working_copy = (unit != self.folder).then(|| self.folder.to_owned());
            if let Ok(Some(config)) = loader.configs().unit(&unit) {
                unit::uncached_dependencies(&config, loader.configs()).for_each(|dependency| drop(ask(&dependency)));
            }
            return wanted_at(&Location { config, working_copy, ..Location::of_folder(unit) });
        };
        let wanted = ask(first)?;
        let request = |wanted: &Option<Wanted>| wanted.as_ref().map(|wanted| wanted.request.to_string());
        for other in others {
            if request(&ask(other)?) != request(&wanted) {
                bail!(
                    "cannot tell whether Terragrunt is reading the outputs of {} or of {}, and these units ask for \
                     different versions. Run `terragrunt init` in both units first, or leave `download_dir` at its \
                     default",
                    first.display(),
                    other.display()
                );
            }
        }
        Ok(wanted)
    }

    /// Fails if the unit has a version file for OpenTofu and none for Terraform. `required_version` names no tool, so
    /// the engine would otherwise install Terraform, the default, for a unit that only OpenTofu has ever run.
    fn refuse_opentofus_unit(&self) -> Result<()> {
        let unit = unit::own_folder(self.folder, self.environment)?;
        let evidence = Loader::new(Inputs::default()).evidence(&Location::of_folder(unit));
        if let Some(sign) = evidence.nearest_version_file().filter(|sign| sign.tool == Tool::OpenTofu) {
            bail!(
                "{} names a version of OpenTofu, but the default tool is Terraform, and no version file names a \
                 version of Terraform. Set `tool` (TF_ENGINE_TOOL, --tool) to opentofu or to terraform",
                self.shown(&sign.place)
            );
        }
        Ok(())
    }

    /// The error message for a unit whose files name no version.
    pub(super) fn no_pin(&self, tool: Tool) -> String {
        let name = tool.name();
        match unit::scratch_owners(self.folder, self.environment).unwrap_or_default().first() {
            Some(owner) => format!(
                "nothing names a version of {tool} for the dependency {}. Terragrunt reads that dependency's outputs \
                 without downloading its source, so add .{name}-version or `terraform_version_constraint` to the \
                 dependency",
                owner.display()
            ),
            None => format!(
                "nothing names a version of {tool} for this folder. Add `required_version`, .{name}-version or a line \
                 in .tool-versions or mise.toml, or set `version` (TF_ENGINE_VERSION) to a version"
            ),
        }
    }

    fn shown(&self, place: &Place) -> String {
        format!("{}:{}", place.path.strip_prefix(self.folder).unwrap_or(&place.path).display(), place.line)
    }
}
