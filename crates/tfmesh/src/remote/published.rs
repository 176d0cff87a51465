//! The versions or tags that a source has, and which of them a pin could take.

use std::collections::HashMap;

use tf_versions::Version;

use crate::pin::Spelled;

/// What a source has.
pub enum Published {
    Versions {
        all: Vec<Version>,
        /// A provider's versions that list only plugin protocols which the tools lack.
        unrunnable: Vec<Version>,
    },
    Refs {
        tags: Vec<Spelled>,
        /// The commit of each tag and branch, by its full name.
        commits: HashMap<String, String>,
    },
}

impl Published {
    /// The versions that a pin could take, newest first. Of a repository's tags, only those with the pin's prefix
    /// count.
    pub fn choices(&self, current: Option<&Spelled>) -> Vec<Spelled> {
        let prefix = current.map(|current| current.prefix.as_str());
        let mut choices: Vec<Spelled> = match self {
            Self::Versions { all, .. } => all
                .iter()
                .map(|version| Spelled { prefix: prefix.unwrap_or_default().into(), version: version.clone() })
                .collect(),
            Self::Refs { tags, .. } => {
                let prefix = current.map(|current| current.decoded().prefix);
                // git accepts a tag under any of these names.
                let is_ours = |prefix: &str, tag: &Spelled| {
                    ["", "tags/", "refs/tags/"].iter().any(|full| prefix.strip_prefix(full) == Some(&tag.prefix))
                };
                let ours = tags.iter().filter(|tag| prefix.as_ref().is_none_or(|prefix| is_ours(prefix, tag)));
                ours.map(|tag| current.unwrap_or(tag).with(&tag.version)).collect()
            }
        };
        // `v1.2.0` sorts before `v1.2`, because the shorter tag is usually one that the maintainers move.
        choices.sort_by(|one, other| {
            (&other.version, other.version.numbers().len()).cmp(&(&one.version, one.version.numbers().len()))
        });
        choices
    }

    /// The tags whose prefix differs from the pin's only by a final `v`, such as `v2.0.0` for the pin `1.0.0`.
    pub fn respelled(&self, current: &Spelled) -> Vec<Spelled> {
        let prefix = current.prefix.strip_suffix('v').map_or_else(|| format!("{}v", current.prefix), String::from);
        if matches!(self, Self::Refs { .. }) {
            self.choices(Some(&Spelled { prefix, ..current.clone() }))
        } else {
            Vec::new()
        }
    }

    /// Whether the pin's ref is a branch and not a tag. A branch can be named like a version.
    pub fn has_only_a_branch(&self, current: &Spelled) -> bool {
        let current = &current.decoded();
        matches!(self, Self::Refs { tags, commits }
            if commits.contains_key(&format!("refs/heads/{current}")) && !tags.contains(current))
    }

    pub fn can_run(&self, version: &Version) -> bool {
        !matches!(self, Self::Versions { unrunnable, .. } if unrunnable.contains(version))
    }

    /// The full name and the commit of a ref. A tag comes before a branch of the same name, as it does for git.
    pub fn find_ref(&self, name: &str) -> Option<(&String, &String)> {
        let Self::Refs { commits, .. } = self else { return None };
        let full_names = ["", "refs/", "refs/tags/", "refs/heads/"].map(|start| format!("{start}{name}"));
        full_names.iter().find_map(|full| commits.get_key_value(full))
    }
}
