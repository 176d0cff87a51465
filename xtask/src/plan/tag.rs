//! A release's version.

use std::fmt;

use anyhow::{Result, anyhow};
use serde::Serialize;

/// `v` and a strict semantic version. It holds nothing that a path, a URL's path or a shell would misread.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
pub struct Tag(semver::Version);

/// Asset names hold the version, and file systems allow a name 255 bytes.
const MAX_LENGTH: usize = 100;

impl Tag {
    pub fn parse(text: &str) -> Result<Self> {
        let parsed = match text.strip_prefix('v') {
            _ if text.len() > MAX_LENGTH => Err(format!("it is longer than {MAX_LENGTH} characters")),
            Some(version) => version.parse().map_err(|error: semver::Error| error.to_string()),
            None => Err("it does not start with a lower-case v".to_owned()),
        };
        parsed.map(Self).map_err(|cause| {
            anyhow!(
                "{text:?} is not a release version: {cause}. Use `v` and a semantic version, such as v1.2.3, \
                 v1.2.3-alpha.1, v1.2.3-beta.1 or v1.2.3-rc1"
            )
        })
    }

    pub fn is_prerelease(&self) -> bool {
        !self.0.pre.is_empty()
    }

    /// Whether this should become "latest" beside the published stable releases. A back-port should not.
    pub fn is_latest_among(&self, mut stable: impl Iterator<Item = Self>) -> bool {
        !self.is_prerelease() && stable.all(|other| other.is_prerelease() || other.0.cmp_precedence(&self.0).is_le())
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "v{}", self.0)
    }
}

impl From<Tag> for String {
    fn from(tag: Tag) -> Self {
        tag.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_latest(tag: &str, others: &[&str]) -> bool {
        Tag::parse(tag).unwrap().is_latest_among(others.iter().map(|other| Tag::parse(other).unwrap()))
    }

    #[test]
    fn only_the_highest_stable_version_is_latest() {
        assert!(is_latest("v0.1.0", &[]));
        assert!(is_latest("v0.10.0", &["v0.9.0", "v1.0.0-rc1"]));
        assert!(!is_latest("v0.9.1", &["v0.9.0", "v0.10.0"]));
        assert!(!is_latest("v2.0.0-beta.1", &["v1.0.0"]));
    }
}
