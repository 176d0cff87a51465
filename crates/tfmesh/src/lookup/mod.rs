//! Asking sources for their versions: each once, and side by side.

mod git;
mod git_token;
mod registry;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use tf_install::Mirror;
use tf_install::http::Client;
use tf_versions::{Tool, Version};

use self::registry::Registries;
use crate::options::{Options, WrongUsage};
use crate::pin::{Pin, Spelled};
use crate::source::{Source, redacted};
use crate::threads::side_by_side;

/// Hosts take more than this at once for abuse.
const AT_ONCE: usize = 16;

/// What a source has.
pub enum Published {
    Versions(Vec<Version>),
    Refs { tags: Vec<Spelled>, branches: HashSet<String> },
}

/// The answers for some pins, in the pins' order. A failure is one pin's, and never the others'.
pub struct Answers {
    by_pin: Vec<Result<usize, String>>,
    by_source: Vec<Result<Published, String>>,
}

impl Answers {
    pub fn ask(pins: &[&Pin], options: &Options<'_>) -> Result<Self> {
        let (chosen, mut tools, mut sources) = (options.value::<Tool>("tool")?, HashMap::new(), HashMap::new());
        let by_pin = Vec::from_iter(pins.iter().map(|pin| {
            let tool =
                chosen.unwrap_or_else(|| *tools.entry(pin.file.folder()).or_insert_with(|| tool_of(pin.file.folder())));
            let next = sources.len();
            Source::of(pin, tool)
                .map(|source| *sources.entry(source).or_insert(next))
                .map_err(|error| error.to_string())
        }));
        let mut sources = Vec::from_iter(sources);
        sources.sort_unstable_by_key(|(_, index)| *index);

        let variables = &options.variables;
        let mirror = mirror(options)?;
        let client = Client::new(&|name| variables.owned(name))?;
        let registries = Registries::new(&client, variables);
        let ask = |source: &Source| match source {
            Source::Releases(tool) => Ok(Published::Versions(tf_install::published(*tool, mirror.as_ref(), &client)?)),
            Source::Registry { host, service, path } => {
                registries.versions(host, *service, path).map(Published::Versions)
            }
            Source::Git(repository) => git::refs(repository, variables),
        };
        let by_source =
            side_by_side(&sources, AT_ONCE, |(source, _)| ask(source).map_err(|error| redacted(&format!("{error:#}"))));
        Ok(Self { by_pin, by_source })
    }

    pub fn iter(&self) -> impl Iterator<Item = Result<&Published, &String>> {
        self.by_pin.iter().map(|source| self.by_source[*source.as_ref()?].as_ref())
    }
}

impl Published {
    /// What a pin could become, newest first. Of a repository's tags, only those with its prefix count.
    pub fn choices(&self, current: Option<&Spelled>) -> Vec<Spelled> {
        let prefix = current.map(|current| current.prefix.as_str());
        let mut choices: Vec<Spelled> = match self {
            Self::Versions(all) => all
                .iter()
                .map(|version| Spelled { prefix: prefix.unwrap_or_default().into(), version: version.clone() })
                .collect(),
            Self::Refs { tags, .. } => {
                let prefix = prefix.map(|prefix| percent_encoding::percent_decode_str(prefix).decode_utf8_lossy());
                // git takes a tag by any of these names.
                let is_ours = |prefix: &str, tag: &Spelled| {
                    ["", "tags/", "refs/tags/"].iter().any(|full| prefix.strip_prefix(full) == Some(&tag.prefix))
                };
                let ours = tags.iter().filter(|tag| prefix.as_ref().is_none_or(|prefix| is_ours(prefix, tag)));
                ours.map(|tag| current.unwrap_or(tag).with(&tag.version)).collect()
            }
        };
        // Of `v1.2.0` and `v1.2`, the shorter tag is the one that moves.
        choices.sort_by(|one, other| {
            (&other.version, other.version.numbers().len()).cmp(&(&one.version, one.version.numbers().len()))
        });
        choices
    }

    /// Tags that would count, had the repository not added or dropped a `v`.
    pub fn respelled(&self, current: &Spelled) -> Vec<Spelled> {
        let prefix = current.prefix.strip_suffix('v').map_or_else(|| format!("{}v", current.prefix), String::from);
        if matches!(self, Self::Refs { .. }) {
            self.choices(Some(&Spelled { prefix, ..current.clone() }))
        } else {
            Vec::new()
        }
    }

    /// A branch can be named like a version.
    pub fn has_only_a_branch(&self, current: &Spelled) -> bool {
        matches!(self, Self::Refs { tags, branches } if branches.contains(&current.to_string()) && !tags.contains(current))
    }
}

fn mirror(options: &Options<'_>) -> Result<Option<Mirror>> {
    if let Some(own) = options.value("mirror")? {
        return Ok(Some(own));
    }
    let engines = options.variables.get("TF_ENGINE_MIRROR").map(str::parse).transpose();
    Ok(engines.map_err(|cause| WrongUsage(format!("bad value for TF_ENGINE_MIRROR: {cause}")))?)
}

fn tool_of(folder: &Path) -> Tool {
    let is_opentofus = |name: &str| name == ".opentofu-version" || name.trim_end_matches(".json").ends_with(".tofu");
    let mut entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let by_files = entries.any(|entry| is_opentofus(&entry.file_name().to_string_lossy())).then_some(Tool::OpenTofu);
    tf_config::lock_file_writer(folder).ok().flatten().or(by_files).unwrap_or(Tool::Terraform)
}
