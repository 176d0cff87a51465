//! A release's version.

use std::fmt;

use anyhow::{Result, anyhow};
use serde::Serialize;

/// A release tag, such as `v1.2.3` for the engine or `tfmesh-v1.2.3` for another product. A tag contains no character
/// that is special in a file path, in a URL's path or to a shell.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
pub struct Tag {
    product: Option<String>,
    pub version: semver::Version,
}

/// Asset names hold the version, and file systems limit a name to 255 bytes.
const MAX_LENGTH: usize = 100;

impl Tag {
    pub fn parse(text: &str) -> Result<Self> {
        let (product, rest) = split_product(text);
        let parsed = match rest.strip_prefix('v') {
            _ if text.len() > MAX_LENGTH => Err(format!("the tag is longer than {MAX_LENGTH} characters")),
            Some(version) => version.parse().map_err(|error: semver::Error| error.to_string()),
            None => Err("the version does not start with a lower-case v".to_owned()),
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

    /// The previous release: the highest lower version of the same product. A stable release prefers a stable
    /// predecessor, so that its notes also cover the changes of its pre-releases.
    pub fn previous_among(&self, published: impl Iterator<Item = Self>) -> Option<Self> {
        let earlier = published.filter(|other| other.product == self.product && other.version < self.version);
        earlier.max_by_key(|other| (self.is_prerelease() || !other.is_prerelease(), other.version.clone()))
    }

    pub fn is_prerelease(&self) -> bool {
        !self.version.pre.is_empty()
    }

    /// Only such a release may be GitHub's "latest", because Terragrunt assumes that the latest release is the engine.
    pub fn is_stable_engine(&self) -> bool {
        self.product.is_none() && !self.is_prerelease()
    }

    pub fn is_higher_than(&self, other: &Self) -> bool {
        self.version.cmp_precedence(&other.version).is_gt()
    }

    /// Whether this is the next patch, minor or major version after `other`, or has the same numbers. A suffix makes no
    /// difference.
    pub fn follows(&self, other: &Self) -> bool {
        let numbers = |tag: &Self| [tag.version.major, tag.version.minor, tag.version.patch].map(u128::from);
        let [major, minor, patch] = numbers(other);
        [[major, minor, patch], [major, minor, patch + 1], [major, minor + 1, 0], [major + 1, 0, 0]]
            .contains(&numbers(self))
    }
}

/// A product's name may contain `-v`, as `tf-vault` does. The version therefore starts at the first `-v` that is
/// followed by a number and a dot.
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

    #[test]
    fn a_version_follows_in_one_step() {
        let follows = |tag: &str| Tag::parse(tag).unwrap().follows(&Tag::parse("v1.3.1-rc1").unwrap());
        assert!(["v1.3.1", "v1.3.1-rc2", "v1.3.2", "v1.4.0-beta.1", "v2.0.0+build"].into_iter().all(follows));
        assert!(!["v1.3.3", "v1.4.1", "v1.5.0", "v2.0.1", "v2.3.1", "v3.0.0", "v13.2.0"].into_iter().any(follows));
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
