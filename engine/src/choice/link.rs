//! What a link to the engine runs. Its name is `terraform`, `tofu` or, for example, `terraform1.8.2`.

use std::path::Path;

use anyhow::Result;
use tf_versions::{Request, Tool, Version};

use super::chooser::{Choice, Chooser, Read, is_this_program};
use crate::settings::{Settings, Wanted};
use crate::stamp::NAME;

pub struct LinkName {
    pub tool: Tool,
    version: Option<Version>,
}

impl LinkName {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_lowercase();
        let name = name.strip_suffix(".exe").unwrap_or(&name);
        Tool::BOTH.into_iter().find_map(|tool| match name.strip_prefix(tool.program())? {
            "" => Some(Self { tool, version: None }),
            version => Some(Self { tool, version: Some(version.parse().ok().filter(|_| !version.contains('+'))?) }),
        })
    }

    /// The user's settings, with what the link's name overrides.
    pub fn settings(&self, given: Settings) -> Settings {
        // A version that is set for the other tool says nothing about this one.
        let is_for_this_tool = given.tool.is_none_or(|tool| tool == self.tool);
        let named = self.version.clone().map(|version| Wanted::Named(Request::Exact(version)));
        let version = named.or(given.version.clone().filter(|_| is_for_this_tool));
        Settings { tool: Some(self.tool), binary: None, version, ..given }
    }
}

impl Chooser<'_> {
    /// If `program` is a link to an engine, the binary that the link would run.
    pub(super) fn behind_link(&self, program: &Path) -> Option<Result<Choice>> {
        let link = LinkName::of(program).filter(|_| leads_to_an_engine(program))?;
        let settings = &link.settings(self.settings.clone());
        let choice = Chooser { settings, command: "", read: Read::default(), ..*self }.choose_for_link(link.tool);
        let reason = |choice: &Choice| format!("{} is a link to the engine, and {}", program.display(), choice.reason);
        Some(choice.map(|choice| Choice { reason: reason(&choice), ..choice }))
    }
}

/// A link may lead to another copy of the engine than this one, which Terragrunt may have downloaded.
pub fn leads_to_an_engine(program: &Path) -> bool {
    let target = program.canonicalize().unwrap_or_default();
    target.file_name().is_some_and(|name| name.to_string_lossy().starts_with(NAME)) || is_this_program(program)
}
