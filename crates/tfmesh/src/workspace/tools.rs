//! Decides whether a root, and each pin, is for Terraform or for OpenTofu.

use std::collections::HashMap;
use std::path::Path;

use tf_config::{Evidence, Location, Sign};
use tf_versions::Tool;

use super::reader::is_unit;
use super::{Roots, Workspace};
use crate::pin::Pin;

impl Workspace<'_> {
    /// The tool to load a root for. A lock file keeps its writer, whatever `--tool` says. None if nothing names a tool.
    pub(super) fn tool_of(&self, folder: &Path, evidence: &Evidence) -> Option<Tool> {
        let tool = |sign: &Sign| sign.tool;
        let by_names = || {
            let own_file = folder.join(".opentofu-version");
            let has_own_file = evidence.version_files.iter().flatten().any(|sign| sign.place.path == own_file);
            (evidence.tofu_file.is_some() || has_own_file).then_some(Tool::OpenTofu)
        };
        // A file above the repository is personal, and must not decide what gets committed.
        let is_shared = |sign: &&Sign| self.base.repository.as_ref().is_none_or(|top| sign.place.path.starts_with(top));
        let by_version_files = || {
            let name_one_tool = evidence.version_files.iter().filter(|signs| signs.len() == 1);
            name_one_tool.flatten().find(is_shared).map(tool)
        };
        let of_unit = evidence.engine_tool.as_ref().or(evidence.binary.as_ref()).map(tool);
        evidence.lock_file().map(tool).or(self.selection.tool).or(of_unit).or_else(by_names).or_else(by_version_files)
    }

    /// Gives each pin the tool of the roots that use it. A pin that both tools use becomes two pins, so that its new
    /// version must be published for both.
    pub(super) fn with_tools(&self, pins: Vec<Pin>, roots: &Roots) -> Vec<Pin> {
        let by_folder = roots.tools_by_folder();
        let mut by_file = HashMap::new();
        let mut all = Vec::with_capacity(pins.len());
        for pin in pins {
            let file = &pin.file;
            // An include that no unit uses belongs to no root, and names its own tool.
            let is_include = file.is_evaluated && !is_unit(&file.path);
            let users = pin.units.iter().chain((pin.units.is_empty() && !is_include).then_some(file));
            let used = Vec::from_iter(users.filter_map(|user| by_folder.get(user.real_folder())).flatten());
            let own_tool = || {
                let config = is_include.then(|| file.absolute.clone());
                let location = Location { config, ..Location::of_folder(file.real_folder()) };
                let detect = |location: &Location| self.tool_of(&location.folder, &self.loader.evidence(location));
                by_file.entry(location).or_insert_with_key(detect).unwrap_or(Tool::Terraform)
            };
            let tool = pin.tool.or(self.selection.tool).or(used.first().map(|tool| **tool)).unwrap_or_else(own_tool);
            let is_for_both = pin.tool.or(self.selection.tool).is_none() && used.contains(&&tool.other());
            let twin =
                (is_for_both && pin.depends_on_the_tool()).then(|| Pin { folder_tool: tool.other(), ..pin.clone() });
            all.push(Pin { folder_tool: tool, ..pin });
            all.extend(twin);
        }
        all
    }

    /// Whether a root's files leave it open that `tool` runs there, although tfmesh chose the other tool.
    pub(super) fn may_also_run(&self, tool: Tool, evidence: &Evidence) -> bool {
        let explicit = || evidence.lock_file().into_iter().chain(&evidence.engine_tool).chain(&evidence.binary);
        if explicit().next().is_some() {
            return explicit().any(|sign| sign.tool == tool);
        }
        // The engine's default is Terraform, and the engine knows nothing of `--tool`.
        let is_in_doubt = evidence.tofu_file.is_some() || self.selection.tool.is_some();
        (tool == Tool::Terraform && is_in_doubt) || evidence.version_files.iter().flatten().any(|it| it.tool == tool)
    }
}
