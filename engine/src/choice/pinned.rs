//! The version that a unit's files ask for, or allow.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tf_config::{Cause, Location, Part, Root, Unknown, VersionFile, Wanted};
use tf_versions::{Request, Tool};

use super::checked::Record;
use super::chooser::{Choice, Chooser, Purpose};
use super::special_files::refuse_if_special;
use super::unit_files::lacks_its_file;
use crate::unit;

/// The warnings that were given. One engine serves a unit's `init` and its `plan`, and should warn only once.
static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

impl Chooser<'_> {
    /// For `version = "auto"`.
    pub(super) fn auto(&self, tool: Tool) -> Result<Choice> {
        if let Some(choice) = self.pinned(tool)? {
            return Ok(choice);
        }
        match self.roots(tool)?.iter().find_map(unknown_constraint) {
            Some(unknown) => Err(refusal(&unknown, tool)),
            None => bail!(self.no_pin(tool)),
        }
    }

    /// The version that the unit's files ask for, or `None` if they name no version.
    pub(super) fn pinned(&self, tool: Tool) -> Result<Option<Choice>> {
        let roots = self.roots(tool)?;
        let (root, others) = roots.split_first().context("no unit")?;
        let wanted = self.wanted(root)?;
        let summary = |root: &Root, wanted: &Option<Wanted>| {
            (system_file(root).is_some(), wanted.as_ref().map(|wanted| wanted.request.to_string()))
        };
        for other in others {
            ensure!(
                summary(other, &self.wanted(other)?) == summary(root, &wanted),
                "cannot tell whether Terragrunt is reading the outputs of {} or of {}, and these units ask for different \
                 versions. Run `terragrunt init` in both units first, or leave `download_dir` at its default",
                root.location.folder.display(),
                other.location.folder.display()
            );
        }
        self.warn_for_dependencies(&root.location, tool);
        if let Some(file) = system_file(root) {
            let reason = format!("{} says `system`", self.shown(file.place()));
            let missing =
                || format!("{reason}, but no `{}` is on PATH, apart from links to the engine", tool.program());
            return self.next_on_path(tool, &reason)?.with_context(missing).map(Some);
        }
        let Some(Wanted { request, places }) = wanted else { return Ok(None) };
        let places: Vec<String> = places.iter().map(|place| self.shown(place)).collect();
        self.if_allowed(&roots, tool, &request, &places.join(" with ")).map(Some)
    }

    /// For a `version` other than `auto`. The tool checks `required_version` itself, but only Terragrunt knows of
    /// `terraform_version_constraint`, and Terragrunt checks that against a binary of its own choice.
    pub(super) fn named(&self, tool: Tool, request: &Request) -> Result<Choice> {
        let mut asker = "`version`".to_owned();
        let roots = match self.roots(tool) {
            _ if self.purpose == Purpose::Install => Vec::new(),
            Err(_) if matches!(request, Request::Exact(_)) || self.purpose.only_asks() => Vec::new(),
            roots => roots?,
        };
        let mut request = request.clone();
        for root in &roots {
            let Some(constraint) = &root.unit_constraint else { continue };
            let place = self.shown(&constraint.place);
            match root.within_unit_constraint(request.clone()) {
                Some(narrowed) if matches!(request, Request::Exact(_)) => request = narrowed,
                Some(narrowed) => (request, asker) = (narrowed, format!("{asker} with {place}")),
                // Terragrunt will reject the answer, and say why.
                None if self.purpose.only_asks() => {}
                None => bail!(
                    "`version` asks for {tool} `{request}`, but `terraform_version_constraint` at {place} is `{}`; \
                     nothing was run. Change one of them, or set `version` (TF_ENGINE_VERSION) to auto",
                    constraint.text
                ),
            }
        }
        self.if_allowed(&roots, tool, &request, &asker)
    }

    /// Installs the request. If a unit's constraint is unknown, only two versions may run: an exact pin, and the version
    /// that Terragrunt has checked.
    fn if_allowed(&self, roots: &[Root], tool: Tool, request: &Request, asker: &str) -> Result<Choice> {
        let unknown = roots.iter().find_map(|root| Some((&root.location, unknown_constraint(root)?)));
        let Some((location, unknown)) = unknown.filter(|_| !matches!(request, Request::Exact(_))) else {
            return self.installed(tool, request, asker);
        };
        let record = Record::of(self, &location.folder, tool).filter(|_| roots.len() == 1);
        if let Some(checked) = record.as_ref().and_then(Record::read) {
            ensure!(
                request.allows(&checked),
                "Terragrunt has checked {tool} {checked} against the unit's constraint, but {asker} asks for \
                 `{request}`; nothing was run. The engine cannot check another version: {unknown}. Pin an exact version \
                 in .{}-version",
                tool.name()
            );
            return self.installed(tool, &Request::Exact(checked), "the answer that Terragrunt has checked");
        }
        if !self.purpose.only_asks() {
            return Err(refusal(&unknown, tool));
        }
        let choice = self.installed(tool, request, asker)?;
        if let (Purpose::Probe, Some(record), Some(version)) = (self.purpose, record, &choice.version) {
            record.write(version);
        }
        Ok(choice)
    }

    /// What the known pins ask for. Fails, or warns, if an unknown part of the module or a version file may ask for more.
    fn wanted(&self, root: &Root) -> Result<Option<Wanted>> {
        if system_file(root).is_some() {
            return Ok(None);
        }
        let wanted = root.wanted();
        let is_exact = matches!(wanted, Ok(Some(Wanted { request: Request::Exact(_), .. })));
        for unknown in root.version_unknowns() {
            refuse_if_special(&unknown.place.path)?;
            let is_broken = unknown.cause == Cause::Broken;
            match unknown.part {
                Part::VersionFile if is_broken => bail!("{unknown}"),
                _ if is_exact => {}
                Part::File if is_broken => bail!("{unknown}"),
                Part::VersionFile | Part::File if !self.purpose.only_asks() => {
                    return Err(refusal(&unknown.to_string(), root.tool));
                }
                Part::Source | Part::Generate | Part::Include => self.warn_of(unknown, root, &wanted),
                _ => {}
            }
        }
        Ok(wanted?)
    }

    /// A warning is enough for these parts, because the tool refuses to run against a `required_version` in them.
    fn warn_of(&self, unknown: &Unknown, root: &Root, wanted: &Result<Option<Wanted>, tf_config::Error>) {
        let fix = "Pin an exact version in a version file or in `terraform_version_constraint`";
        let warning = match wanted {
            _ if unknown.cause != Cause::NotFetched => format!(
                "the version is chosen without any `required_version` that the unit's `source` or a `generate` block \
                 may add: {unknown}. {fix}"
            ),
            Ok(Some(Wanted { request, .. })) if self.is_for_a_dependency(&root.location) => format!(
                "until a dependency has a cache, Terragrunt reads its outputs without downloading its `source` at {}. \
                 The version is therefore chosen by `{request}` alone. {fix}, for that dependency",
                unknown.place
            ),
            _ => return,
        };
        if WARNED.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone()) {
            (self.progress)(format!("warning: {warning}"));
        }
    }

    /// Terragrunt hides the engine's log while it reads a dependency's outputs in a scratch folder. So the warnings for
    /// each dependency are repeated in the run of the unit that depends on it.
    fn warn_for_dependencies(&self, location: &Location, tool: Tool) {
        let configs = self.loader().configs();
        let unit = location.working_copy.as_ref().and_then(|_| self.unit_at(location).ok().flatten());
        for dependency in unit.iter().flat_map(|unit| unit::uncached_dependencies(unit, configs)) {
            let _ = self.wanted(&self.loader().load(&Location::of_folder(dependency), |_| tool));
        }
    }

    /// The error message for a unit whose files name no version.
    pub(super) fn no_pin(&self, tool: Tool) -> String {
        let name = tool.name();
        match self.locations().unwrap_or_default().iter().find(|location| self.is_for_a_dependency(location)) {
            Some(dependency) => format!(
                "nothing names a version of {tool} for the dependency {}. Terragrunt reads that dependency's outputs \
                 without downloading its source, so add .{name}-version or `terraform_version_constraint` to the \
                 dependency",
                dependency.folder.display()
            ),
            None => format!(
                "nothing names a version of {tool} for this folder. Add `required_version`, .{name}-version or a line \
                 in .tool-versions or mise.toml, or set `version` (TF_ENGINE_VERSION) to a version"
            ),
        }
    }
}

fn system_file(root: &Root) -> Option<&VersionFile> {
    root.version_file.as_ref().filter(|file| matches!(file, VersionFile::System(_)))
}

/// Why the unit may have a `terraform_version_constraint` that the engine has not read.
pub(super) fn unknown_constraint(root: &Root) -> Option<String> {
    if lacks_its_file(&root.location) {
        let folder = root.location.folder.display();
        return Some(format!(
            "{folder} has no terragrunt.hcl; if the unit's file has another name, give it in TG_CONFIG"
        ));
    }
    root.version_unknowns().find(|unknown| unknown.part == Part::UnitConstraint).map(ToString::to_string)
}

fn refusal(unknown: &str, tool: Tool) -> anyhow::Error {
    anyhow!(
        "cannot tell which versions of {tool} the unit allows, so nothing was run: {unknown}. Correct that file, \
         with a plain string in place of any computed value, or pin an exact version in .{}-version or in `version` (TF_ENGINE_VERSION)",
        tool.name()
    )
}
