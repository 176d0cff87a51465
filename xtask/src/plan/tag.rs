//! A release's version.

use std::fmt;

use anyhow::{Result, anyhow};
use serde::Serialize;

/// `v` and a strict semantic version, after `NAME-` for a product other than the engine. It holds nothing that a path,
/// a URL's path or a shell would misread.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
pub struct Tag {
    product: Option<String>,
    pub version: semver::Version,
}

/// Asset names hold the version, and file systems allow a name 255 bytes.
const MAX_LENGTH: usize = 100;

impl Tag {
    pub fn parse(text: &str) -> Result<Self> {
        let (product, rest) = split_product(text);
        let parsed = match rest.strip_prefix('v') {
            _ if text.len() > MAX_LENGTH => Err(format!("it is longer than {MAX_LENGTH} characters")),
            Some(version) => version.parse().map_err(|error: semver::Error| error.to_string()),
            None => Err("it does not start with a lower-case v".to_owned()),
        };
        parsed.map(|version| Self { product: product.map(str::to_owned), version }).map_err(|cause| {
            anyhow!(
                "{text:?} is not a release version: {cause}. Use `v` and a semantic version, such as v1.2.3, \
                 v1.2.3-alpha.1, v1.2.3-beta.1 or v1.2.3-rc1. A product's name goes first, as in tfmesh-v1.2.3"
            )
        })
    }

    /// None for the engine.
    pub fn product(&self) -> Option<&str> {
        self.product.as_deref()
    }

    /// For a URL's path, in which GitHub reads `+` as a space.
    pub fn in_url(&self) -> String {
        self.to_string().replace('+', "%2B")
    }

    /// The release that this one follows: the same product's highest lower version. A stable one's notes should also
    /// cover what its pre-releases brought.
    pub fn previous_among(&self, published: impl Iterator<Item = Self>) -> Option<Self> {
        let earlier = published.filter(|other| other.product == self.product && other.version < self.version);
        earlier.max_by_key(|other| (self.is_prerelease() || !other.is_prerelease(), other.version.clone()))
    }

    pub fn is_prerelease(&self) -> bool {
        !self.version.pre.is_empty()
    }

    /// Whether this should become "latest" beside the published stable releases. A back-port should not. Nor should a
    /// product, since Terragrunt takes the latest release for the engine.
    pub fn is_latest_among(&self, mut stable: impl Iterator<Item = Self>) -> bool {
        let competes = |tag: &Self| tag.product.is_none() && !tag.is_prerelease();
        competes(self) && stable.all(|other| !competes(&other) || other.version.cmp_precedence(&self.version).is_le())
    }
}

/// A name may hold `-v` too, as `tf-vault` does, so the version starts at the first `-v` that a number and a dot follow.
fn split_product(text: &str) -> (Option<&str>, &str) {
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    let mut dashes = text.match_indices("-v").map(|(at, _)| at);
    let is_version =
        |at: &usize| text[at + 2..].trim_start_matches(|next: char| next.is_ascii_digit()).starts_with('.');
    match dashes.find(is_version).filter(|at| is_name(&text[..*at])) {
        Some(at) => (Some(&text[..at]), &text[at + 1..]),
        None => (None, text),
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(product) = &self.product {
            write!(formatter, "{product}-")?;
        }
        write!(formatter, "v{}", self.version)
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
        assert!(is_latest("v0.1.0", &["tfmesh-v9.0.0"]));
        assert!(!is_latest("tfmesh-v9.0.0", &[]));
    }

    #[test]
    fn a_products_name_ends_where_the_version_starts() {
        for (text, product) in [
            ("tfmesh-v1.2.3", Some("tfmesh")),
            ("vault-v2-sync-v1.2.3-v4.5", Some("vault-v2-sync")),
            ("v1.2.3-v4.5.6", None),
        ] {
            let tag = Tag::parse(text).unwrap();
            assert_eq!((tag.product(), tag.version.patch, tag.to_string().as_str()), (product, 3, text));
        }
    }
}
