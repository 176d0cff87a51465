//! A version together with the prefix of its tag, such as `network/v1.2.0`.

use std::fmt;
use std::ops::Range;

use percent_encoding::percent_decode;
use tf_versions::Version;

#[derive(Clone, PartialEq)]
pub struct Spelled {
    /// Such as `v` or `network/v`. Only tags with the same prefix are versions of the same thing.
    pub prefix: String,
    pub version: Version,
}

impl Spelled {
    pub fn plain(text: &str) -> Option<Self> {
        let (prefix, rest) = text.strip_prefix('v').map_or(("", text), |rest| ("v", rest));
        Some(Self { prefix: prefix.into(), version: rest.parse().ok().filter(|_| !rest.starts_with('v'))? })
    }

    /// Splits a tag into prefix and version. The version must have a dot. That tells it from a commit, from a moving
    /// tag such as `v1`, and from the 2 in `ec2-1.0.0`.
    ///
    /// The text may be percent-encoded. The prefix then keeps that spelling.
    pub fn tag(text: &str) -> Option<Self> {
        let mut at = 0;
        let mut follows_a_number = false;
        while let Some(rest) = text.as_bytes().get(at..).filter(|rest| !rest.is_empty()) {
            let byte = percent_decode(rest).next()?;
            if byte.is_ascii_digit()
                && !follows_a_number
                && let Ok(version) = percent_decode(rest).decode_utf8().ok()?.parse::<Version>()
                && version.numbers().len() > 1
            {
                return Some(Self { prefix: text[..at].into(), version });
            }
            follows_a_number = byte.is_ascii_digit() || byte == b'.';
            let is_escape =
                matches!(rest, [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit());
            at += if is_escape { 3 } else { 1 };
        }
        None
    }

    /// The tag as the repository spells it.
    pub fn decoded(&self) -> Self {
        Self {
            prefix: percent_decode(self.prefix.as_bytes()).decode_utf8_lossy().into(),
            version: self.version.clone(),
        }
    }

    /// Whether the suffix may name a component, as in `v1.0.0-vpc`, where the next tag may be `v3.0.0-eks`. A true
    /// prerelease suffix holds only stages such as `rc`, numbers and commits.
    pub fn has_component_suffix(&self) -> bool {
        const STAGES: &str = "alpha beta rc pre preview prerelease dev devel develop next canary nightly snapshot";
        if !self.version.is_prerelease() {
            return false;
        }
        let shown = self.version.to_string().to_lowercase();
        let is_commit = |part: &str| {
            let digits = part.strip_prefix('g').unwrap_or(part);
            digits.len() >= 7 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let is_stage = |word: &str| STAGES.split(' ').any(|stage| stage == word);
        let mut has_stage = false;
        for part in shown.split(['.', '-', '~']) {
            if has_stage && is_commit(part) {
                continue;
            }
            for word in part.split(|each: char| each.is_ascii_digit()).filter(|word| !word.is_empty()) {
                if !is_stage(word) {
                    return true;
                }
                has_stage = true;
            }
        }
        false
    }

    /// Whether a number has a leading zero and a different width from `other`'s, as `v1.03` has beside `v1.0.2`. Such a
    /// tag is probably a typo. `2025.01` beside `2024.12` is fine, because the width is the same.
    pub fn is_padded_unlike(&self, other: &Self) -> bool {
        let mut widths = other.written_numbers().map(str::len);
        self.written_numbers()
            .any(|number| widths.next() != Some(number.len()) && number.len() > 1 && number.starts_with('0'))
    }

    fn written_numbers(&self) -> impl Iterator<Item = &str> {
        let text = self.version.as_str().trim_start_matches('v');
        text.split(|each: char| !each.is_ascii_digit()).take(self.version.numbers().len())
    }

    pub fn with(&self, version: &Version) -> Self {
        Self { prefix: self.prefix.clone(), version: version.clone() }
    }
}

impl fmt::Display for Spelled {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.prefix, self.version.as_str().trim_start_matches('v'))
    }
}

/// The span of the version in a `version` attribute. It excludes surrounding spaces and a lone `=`, which an edit
/// keeps.
pub fn version_span(text: &str) -> Range<usize> {
    let rest = text.trim_start();
    let rest = rest.strip_prefix('=').filter(|_| !text.contains(',')).map_or(rest, str::trim_start);
    let start = text.len() - rest.len();
    start..start + rest.trim_end().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_splits_into_its_prefix_and_its_version() {
        for (tag, expected) in [
            ("1.1.1", Some("|1.1.1")),
            ("version1.0.0-pre001", Some("version|1.0.0-pre001")),
            ("ec2-1.0.0", Some("ec2-|1.0.0")),
            ("modules/s3/v10.2", Some("modules/s3/v|10.2")),
            ("v1.0.0%2Bbuild", Some("v|1.0.0+build")),
            ("net%401.0.0", Some("net%40|1.0.0")),
            ("latest", None),
            ("v1", None),
            ("1234567", None),
            ("1.x", None),
        ] {
            let found = Spelled::tag(tag).map(|found| format!("{}|{}", found.prefix, found.version.as_str()));
            assert_eq!(found.as_deref(), expected);
        }
    }
}
